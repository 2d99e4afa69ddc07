/* SPDX-License-Identifier: MIT */
#ifndef KERNELS_REF_MULTIPLIER_H
#define KERNELS_REF_MULTIPLIER_H

#include "kernels/fixed_point.h"

/* A real number as TFLite holds it. From 2^30 on, it is the largest, which saturates as well. */
struct multiplier multiplier_from_real(double real);

#endif
