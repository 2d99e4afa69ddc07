/* SPDX-License-Identifier: MIT */
/* A float matrix, as it is stored, times a vector. */
#ifndef KERNELS_SIMD_MATVEC_H
#define KERNELS_SIMD_MATVEC_H

#include "kernels/isa.h"
#include "kernels/ref/matvec.h"

struct matvec_kernel {
	const char *name;
	size_t lanes;
	matvec_fn run;
};

SIMD_DECLARE(struct matvec_kernel, matvec_kernel);

#endif
