/* SPDX-License-Identifier: MIT */
/* Kernels that move elements without looking at them. Strides count bytes. */
#ifndef KERNELS_MOVE_H
#define KERNELS_MOVE_H

#include <stddef.h>

#include "kernels/isa.h"
#include "kernels/macros.h"

#define MOVE_BLOCK_BYTES 16

/* Element (row, column) is at from + row * from_stride + column * size. */
struct matrix_move {
	uint8_t *to;
	const uint8_t *from;
	size_t to_stride, from_stride;
	size_t rows, columns;
	size_t size;
};

/* Each row of bytes gets a border on both sides, and the results follow each other. */
struct border {
	size_t before, bytes, after;
	uint64_t pattern; /* the element, repeated */
};

struct move_kernels {
	const char *copy_name, *pad_name, *transpose_name;
	size_t vector_bytes;
	void (*copy)(const struct matrix_move *move);
	/* copy() to rows that will not be read soon, while next's source comes into the cache. */
	void (*stream)(const struct matrix_move *move, const struct matrix_move *next);
	void (*fill)(uint8_t *to, size_t bytes, uint64_t pattern);
	void (*pad)(uint8_t *to, const uint8_t *from, size_t rows, const struct border *border);
	/* Item K of the output is the one at offsets[K]. */
	void (*gather)(uint8_t *to, const uint8_t *from, const uint32_t *offsets, size_t count,
		       size_t size);
	/*
	 * Vectors serve elements of 1, 2, 4 or 8 bytes if there are a vector of rows and a block
	 * of columns, or a vector along one side and no gaps between the other's short lines.
	 */
	void (*transpose)(const struct matrix_move *move);
};

SIMD_DECLARE(struct move_kernels, move_kernels);

/* A matrix that is too small for the widest vectors may suit narrower ones. */
static inline const struct move_kernels *move_kernels_to_transpose(isa_set isas,
								   const struct matrix_move *matrix)
{
	size_t height = matrix->rows * matrix->size;
	size_t length = height < MOVE_BLOCK_BYTES ? matrix->columns * matrix->size : height;

	while (SIMD_PICK(move_kernels, isas)->vector_bytes > MAX(length, MOVE_BLOCK_BYTES))
		isas = isa_without_highest(isas);
	return SIMD_PICK(move_kernels, isas);
}

#endif
