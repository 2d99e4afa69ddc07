/* SPDX-License-Identifier: MIT */
/* Elements chosen by a condition. */
#ifndef KERNELS_REF_CHOOSE_H
#define KERNELS_REF_CHOOSE_H

#include "kernels/ref/view.h"

/* in[0] holds truth values, which pick from in[1] or else in[2]. The views have equal dimensions.
 */
void ref_select(const struct view views[3], void *const in[3], void *out, size_t element_bytes);

#endif
