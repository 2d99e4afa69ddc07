/* SPDX-License-Identifier: MIT */
/* The frame of layers whose work is a number of independent items, such as rows. */
#ifndef BACKENDS_CPU_SPLIT_H
#define BACKENDS_CPU_SPLIT_H

#include "backends/cpu/cpu.h"
#include "kernels/macros.h"

/* An item of an elementwise layer, so that threads write different cache lines. */
#define ITEM_ELEMENTS ((size_t)64)

/* One task: items [first, end). */
struct part {
	const struct run *run;
	const uint8_t *in; /* the first node's first input */
	uint8_t *out; /* the last node's first output */
	void *scratch; /* the worker's own, cache-line aligned */
	size_t first, end;
};

/* The first member of such a layer, which work() is given. */
struct split {
	void (*work)(const void *layer, const struct part *part);
	size_t items;
	uint64_t cycles; /* of all items, roughly */
	size_t scratch_bytes;

	/* Set by split_finish(). */
	uint32_t in, out;
	size_t tasks;
};

/* The last step of create(). */
int split_finish(struct split *split, const struct cpu *cpu, struct workload *workload,
		 const void **layer);
int split_execute(const struct cpu *cpu, const void *layer, const struct run *run);

#endif
