/* SPDX-License-Identifier: MIT */
/*
 * Code that runs on the SME unit. It has no NEON and may call only its own kind, while all other
 * code must do without SVE, which such a core need not have.
 */
#ifndef KERNELS_SME_STREAMING_H
#define KERNELS_SME_STREAMING_H

#include <arm_sme.h>

#include "kernels/macros.h"

/* Follows the parameters of such a function. */
#define STREAMING __arm_streaming __arm_inout("za")

typedef void (*streaming_fn)(const void *work) STREAMING;

/* Switches modes around the function, which is slow: give it all the work that there is. */
void run_streaming(streaming_fn function, const void *work);

/* Intrinsics take the number of a tile, or of a vector in a group, only as a literal. */
#define EACH_OF_FOUR(X) X(0) X(1) X(2) X(3)
#define MAP_FOUR(X) svcreate4(X(0), X(1), X(2), X(3))

#endif
