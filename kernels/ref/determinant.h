/* SPDX-License-Identifier: MIT */
/* The determinant, by elimination with partial pivoting. */
#ifndef KERNELS_REF_DETERMINANT_H
#define KERNELS_REF_DETERMINANT_H

#include <stddef.h>

/* It overwrites the matrix. */
double ref_determinant(double *matrix, size_t size);

#endif
