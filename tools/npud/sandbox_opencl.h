/* SPDX-License-Identifier: MIT */
/* The system calls of OpenCL drivers. They are safe only once the worker's files are restricted. */
#ifndef NPUD_SANDBOX_OPENCL_H
#define NPUD_SANDBOX_OPENCL_H

#include <stdbool.h>

#include "sandbox_filter.h"

/* Only then may the worker start processes. */
bool sandbox_opencl_needs_linker(void);

void sandbox_allow_opencl(struct filter *filter);

#endif
