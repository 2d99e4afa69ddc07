/* SPDX-License-Identifier: MIT */
/* Pools. Padding takes no part, and every window holds at least one input. */
#ifndef KERNELS_REF_POOL_H
#define KERNELS_REF_POOL_H

#include "kernels/ref/number.h"
#include "kernels/ref/window.h"

enum ref_pool_kind {
	REF_POOL_AVERAGE,
	REF_POOL_MAX,
	REF_POOL_L2, /* float only */
};

struct ref_pool {
	enum ref_pool_kind kind;
	struct window window;
	struct number_format format; /* integers are pooled as stored, whatever their zero point */
	float min, max; /* of a float output */
	/* The real values of the input are averaged, in the order of its elements. */
	bool float_scaling;
	struct number_format in_format;
};

void ref_pool(const struct ref_pool *pool, const void *in, void *out);

#endif
