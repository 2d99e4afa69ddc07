/* SPDX-License-Identifier: MIT */
/*
 * The frame of layers that copy views of tensors to views of others. A streaming model or a decoder
 * runs a hundred small ones for each step, so all that can be is worked out beforehand.
 */
#ifndef BACKENDS_CPU_COPIES_H
#define BACKENDS_CPU_COPIES_H

#include "backends/cpu/split.h"
#include "kernels/ref/view.h"
#include "kernels/simd/runs.h"

struct copies {
	struct split split;
	const struct runs_kernels *kernels;
	struct copy *list;
	uint32_t count;
	size_t bytes;
	bool revisits_lines; /* of the cache, so the items are best done one by one */
};

/* With room for that many. NULL if there is no memory. */
struct copies *copies_create(const struct cpu *cpu, uint32_t most);

/* The views have equal dimensions. An empty one is passed over. */
int copies_add(struct copies *copies, const struct cpu *cpu, const struct tensor *to,
	       const struct view *to_view, const struct tensor *from, const struct view *from_view);

/* The last step of create(). */
int copies_finish(struct copies *copies, const struct cpu *cpu, struct workload *workload,
		  const void **layer);
int copies_execute(const struct cpu *cpu, const void *layer, const struct run *run);

#endif
