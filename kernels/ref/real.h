/* SPDX-License-Identifier: MIT */
/* Reads and writes floats of any format as doubles, which hold them all exactly. */
#ifndef KERNELS_REF_REAL_H
#define KERNELS_REF_REAL_H

#include "kernels/ref/number.h"

/* Complex numbers count. */
static inline bool number_is_float(enum number_type type)
{
	return type == NUMBER_FLOAT32 || type == NUMBER_FLOAT16 || type == NUMBER_FLOAT64 ||
	       (type >= NUMBER_BFLOAT16 && type <= NUMBER_FLOAT8_E5M2FNUZ);
}

double real_load_any(enum number_type type, const void *data, size_t at);
void real_store_any(enum number_type type, void *data, size_t at, double value);

/* An element of any type, integers too. Of a complex number it is the real part. */
static inline double real_load(enum number_type type, const void *data, size_t at)
{
	return type == NUMBER_FLOAT32 ? ((const float *)data)[at] : real_load_any(type, data, at);
}

/*
 * A float is the nearest, of two the even one, and past its range it is infinite, or else NaN. An
 * integer drops the fraction and saturates, but one of under a byte is the nearest and wraps.
 */
static inline void real_store(enum number_type type, void *data, size_t at, double value)
{
	if (type == NUMBER_FLOAT32)
		((float *)data)[at] = (float)value;
	else
		real_store_any(type, data, at, value);
}

/* For the types that arithmetic is done in: what storing and loading leave of a value. */
static inline double real_round(enum number_type type, double value)
{
	return type == NUMBER_FLOAT32 ? (float)value : value;
}

/* The largest finite value of a float8 type; infinity for any other. */
double float8_limit(enum number_type type);

#endif
