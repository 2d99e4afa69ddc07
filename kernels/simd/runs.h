/* SPDX-License-Identifier: MIT */
/* Copies of evenly spaced runs of bytes, with a loop for each length and spacing. */
#ifndef KERNELS_SIMD_RUNS_H
#define KERNELS_SIMD_RUNS_H

#include <stddef.h>

#include "kernels/isa.h"

/* One loop serves all runs from this length on. */
#define LONG_RUN_BYTES 64

/* Rows of columns of runs. Strides count bytes, and the source's may be zero or negative. */
struct runs {
	size_t rows, columns, bytes;
	ptrdiff_t to_row, to_column;
	ptrdiff_t from_row, from_column;
};

typedef void (*runs_fn)(uint8_t *restrict to, const uint8_t *restrict from,
			const struct runs *runs);

struct runs_kernels {
	const char *name;
	/* The loop also serves fewer rows and columns. */
	runs_fn (*pick)(const struct runs *runs);
};

SIMD_DECLARE(struct runs_kernels, runs_kernels);

#endif
