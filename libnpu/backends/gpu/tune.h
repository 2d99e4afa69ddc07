/* SPDX-License-Identifier: MIT */
/* The sizes of a kernel's tiles and groups: by rule, or as once measured on this device. */
#ifndef BACKENDS_GPU_TUNE_H
#define BACKENDS_GPU_TUNE_H

#include "backends/gpu/codegen.h"
#include "kernels/ref/window.h"

#define TILING_SIZES 6

/* A tile belongs to a work-item, or on tensor cores to a warp. */
union tiling {
	struct {
		uint32_t rows, columns; /* of a tile */
		uint32_t across, down, slices; /* tiles in a group */
		uint32_t unrolled_steps;
	};
	uint32_t sizes[TILING_SIZES];
};

/* Layers that agree in kernel, window and form share their measurement. */
struct tunable {
	const char *kernel;
	const struct window *window;
	const struct window *own_window; /* optional, if that one stands for a class of lengths */
	uint32_t form;
	/* Whether the kernel is right with these sizes, none of them 0, and worth a trial. */
	bool (*fits)(const void *layer, const union tiling *tiling);
	const void *layer;
};

/* What the search and the lowering of one launch tell each other. */
struct tuning {
	const union tiling *proposed; /* NULL outside a search */
	union tiling taken;
	XXH128_hash_t key;
	bool is_unmeasured;
};

/* The sizes to use; by_rule where none have been measured. */
union tiling tiling_pick(struct lowering *lowering, const struct tunable *tunable,
			 union tiling by_rule);

bool tiling_is_measured(const struct lowering *lowering, const struct tunable *tunable);

static inline uint32_t tiling_tiles(const union tiling *tiling)
{
	return tiling->across * tiling->down * tiling->slices;
}

#endif
