/* SPDX-License-Identifier: MIT */
#ifndef KERNELS_NEON_CORE_H
#define KERNELS_NEON_CORE_H

#include <stdbool.h>

/* Of the core that runs the caller now. The next call may be on another kind. */
bool core_is_in_order(void);

#endif
