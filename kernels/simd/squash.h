/* SPDX-License-Identifier: MIT */
/* The gates of recurrent layers. */
#ifndef KERNELS_SIMD_SQUASH_H
#define KERNELS_SIMD_SQUASH_H

#include "kernels/isa.h"
#include "kernels/ref/recurrence.h"

struct squash_kernel {
	squash_fn run;
};

SIMD_DECLARE(struct squash_kernel, squash_kernel);

#endif
