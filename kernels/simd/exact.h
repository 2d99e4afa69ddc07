/* SPDX-License-Identifier: MIT */
/* Casts, and functions of one element that give the reference's very bits. */
#ifndef KERNELS_SIMD_EXACT_H
#define KERNELS_SIMD_EXACT_H

#include "kernels/isa.h"
#include "kernels/ref/number.h"

enum exact_function {
	EXACT_FLOOR,
	EXACT_CEIL,
	EXACT_ROUND,
	EXACT_SIGN,
	EXACT_NEG,
	EXACT_ABS,
	EXACT_NOT,
	EXACT_REAL,
	EXACT_IMAG,
	EXACT_FUNCTION_COUNT,
};

typedef void (*exact_fn)(void *restrict out, const void *restrict in, size_t count);

/* Each gives NULL if it has no such loop. */
struct exact_kernels {
	const char *name;
	exact_fn (*function)(enum exact_function function, enum number_type type);
	exact_fn (*cast)(enum number_type from, enum number_type to);
};

SIMD_DECLARE(struct exact_kernels, exact_kernels);

#endif
