/* SPDX-License-Identifier: MIT */
/* Loops over two broadcast operands: plain integers, comparisons and powers. */
#ifndef KERNELS_SIMD_ARITHMETIC_H
#define KERNELS_SIMD_ARITHMETIC_H

#include "kernels/isa.h"
#include "kernels/ref/number.h"

enum arithmetic_op {
	ARITHMETIC_ADD,
	ARITHMETIC_SUB,
	ARITHMETIC_MUL,
	ARITHMETIC_MINIMUM,
	ARITHMETIC_MAXIMUM,
	/* An integer divisor must be positive. */
	ARITHMETIC_DIV,
	ARITHMETIC_FLOOR_DIV,
	ARITHMETIC_FLOOR_MOD,
	/* It may round the other way than the C library's, where the result is nearly halfway. */
	ARITHMETIC_POW,
	ARITHMETIC_EQUAL,
	ARITHMETIC_NOT_EQUAL,
	ARITHMETIC_LESS,
	ARITHMETIC_LESS_EQUAL,
	ARITHMETIC_OP_COUNT,
};

/* The result is dense. Along a row at least one operand moves, unless the row has one element. */
struct operand_rows {
	void *out;
	const void *in[2];
	bool moves[2];
	size_t strides[2]; /* from row to row, in elements */
	size_t rows, count;
	const int32_t (*keys)[256]; /* of compare_keys: what each operand's bytes stand for */
};

typedef void (*binary_fn)(const struct operand_rows *rows);

/* Each gives NULL if it has no such loop. */
struct arithmetic_kernels {
	const char *name;
	binary_fn (*binary)(enum arithmetic_op op, enum number_type type);
	binary_fn (*compare_keys)(enum arithmetic_op op);
};

SIMD_DECLARE(struct arithmetic_kernels, arithmetic_kernels);

#endif
