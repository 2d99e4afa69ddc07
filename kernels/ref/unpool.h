/* SPDX-License-Identifier: MIT */
/* A max pool that says where in its window each maximum was, and its inverse. */
#ifndef KERNELS_REF_UNPOOL_H
#define KERNELS_REF_UNPOOL_H

#include "kernels/ref/window.h"

/* A place is the tap's number plus a tenth, as a float. */
void ref_argmax_pool(const struct window *window, float min, float max, const float *in, float *out,
		     float *places);

/* The window is the pool's, so its "in" side is the output. A place outside either is dropped. */
void ref_unpool(const struct window *window, const float *in, const float *places, float *out);

#endif
