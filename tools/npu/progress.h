/* SPDX-License-Identifier: MIT */
/* A bar on standard error, if that is a terminal. */
#ifndef CLI_PROGRESS_H
#define CLI_PROGRESS_H

#include <stddef.h>

void progress_show(size_t done, size_t total);

/* Clears its line, for other output. */
void progress_hide(void);

#endif
