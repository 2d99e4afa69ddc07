/* SPDX-License-Identifier: MIT */
/* Reductions over any set of axes. */
#ifndef KERNELS_REF_REDUCE_H
#define KERNELS_REF_REDUCE_H

#include <stdbool.h>

#include "kernels/fixed_point.h"
#include "kernels/ref/number.h"
#include "kernels/ref/view.h"

enum reduce_kind {
	REDUCE_SUM,
	REDUCE_MEAN,
	REDUCE_PRODUCT,
	REDUCE_MAX,
	REDUCE_MIN,
	REDUCE_ANY,
	REDUCE_ALL,
};

struct reduction {
	enum reduce_kind kind;
	enum number_type type;
	bool from_infinity; /* a float extreme starts there, and not at the largest number */
	/* The input's axes that stay and those that go, each merged, with one axis at least. */
	struct view kept, reduced;
	/*
	 * A quantised sum or mean is scale_int32(sum of (x - in_zero), scale) + out_zero, clamped.
	 * A mean's scale includes the division, so its value may be below 2^30. A quantised
	 * product is scaled after every factor.
	 */
	bool quantised;
	bool float_scaling; /* scale_in_float() takes the place of scale_int32() */
	int32_t in_zero, out_zero;
	struct multiplier scale;
};

/* Each output takes its inputs in C order, which decides how floats round. */
void ref_reduce(const struct reduction *reduction, const void *in, void *out);

#endif
