/* SPDX-License-Identifier: MIT */
/* Running sums and products along one axis. */
#ifndef KERNELS_REF_CUMSUM_H
#define KERNELS_REF_CUMSUM_H

#include <stdbool.h>

#include "kernels/ref/number.h"

enum running {
	RUNNING_SUM,
	RUNNING_PRODUCT,
	RUNNING_LOG_SUM_EXP, /* of floats */
};

struct cumsum {
	enum running kind;
	enum number_type type;
	size_t outer, length, inner;
	bool is_exclusive, is_reversed;
};

/* Integers wrap. */
void ref_cumsum(const struct cumsum *cumsum, const void *in, void *out);

#endif
