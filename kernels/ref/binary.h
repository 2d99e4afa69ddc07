/* SPDX-License-Identifier: MIT */
/* Elementwise operators of two broadcast operands. */
#ifndef KERNELS_REF_BINARY_H
#define KERNELS_REF_BINARY_H

#include "kernels/fixed_point.h"
#include "kernels/ref/broadcast.h"
#include "kernels/ref/number.h"

enum ref_binary_kind {
	REF_ADD,
	REF_SUB,
	REF_MUL,
	REF_DIV,
	REF_FLOOR_DIV,
	REF_FLOOR_MOD,
	REF_POW,
	REF_MAXIMUM,
	REF_MINIMUM,
	REF_SQUARED_DIFFERENCE,
	REF_PRELU,
	REF_COMPARE,
	REF_REMAINDER,
	REF_ATAN2,
	REF_AND,
	REF_OR,
	REF_XOR,
	REF_LEFT_SHIFT,
	REF_RIGHT_SHIFT,
};

/* How two numbers compare. NaN is unordered. */
enum ref_order {
	REF_BELOW = 1 << 0,
	REF_SAME = 1 << 1,
	REF_ABOVE = 1 << 2,
	REF_UNORDERED = 1 << 3,
};

struct ref_binary {
	enum ref_binary_kind kind;
	uint32_t true_for; /* REF_COMPARE: a set of enum ref_order */
	struct broadcast broadcast;
	struct number_format in[2], out;
	float min, max; /* of a result that is not quantised */

	bool is_quantized;
	bool float_scaling; /* the real values are combined, and what follows is unused */
	/* Sums, differences and comparisons first bring both sides to one finer scale. */
	int32_t left_shift;
	struct multiplier in_scaling[2];
	struct multiplier out_scaling;
	struct multiplier negative_scaling; /* REF_PRELU */
};

/* Integers wrap. No integer divisor may be zero, and no integer exponent negative. */
void ref_binary(const struct ref_binary *binary, const void *a, const void *b, void *out);

/* For a comparison of 8-bit operands: by one's byte, a number that compares as the element does. */
void ref_comparison_keys(const struct ref_binary *binary, int operand, int32_t keys[256]);

#endif
