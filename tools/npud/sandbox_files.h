/* SPDX-License-Identifier: MIT */
/* The files that a worker with an OpenCL driver can reach, by Landlock. */
#ifndef NPUD_SANDBOX_FILES_H
#define NPUD_SANDBOX_FILES_H

#include <stdbool.h>

/* An error if the kernel cannot do it. Logs a warning if there is no place for a cache. */
int sandbox_files_check(void);

/* For this thread, and all that it starts. It points the drivers' caches into libnpu's. */
int sandbox_files_restrict(bool with_linker);

#endif
