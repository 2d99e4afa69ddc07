/* SPDX-License-Identifier: MIT */
/* What a worker may still do once it takes a guest's commands. */
#ifndef NPUD_SANDBOX_H
#define NPUD_SANDBOX_H

#include "config.h"

/* Before the worker has a second thread: gives up what can only be given up thread by thread. */
int sandbox_prepare(const struct config *config);

/*
 * Caps the process's memory and leaves its threads only the system calls that engines need. They
 * can read and write the descriptors that the worker has opened by now, so those must be harmless.
 */
int sandbox_enter(const struct config *config);

#endif
