/* SPDX-License-Identifier: MIT */
/* What a worker may still do once it takes a guest's commands. */
#ifndef NPUD_SANDBOX_H
#define NPUD_SANDBOX_H

#include "config.h"

/* Whether the sandbox must be wide enough for an OpenCL driver. */
static inline bool sandbox_admits_opencl(const struct config *config)
{
	for (uint32_t i = 0; i < NPU_PROTO_ENGINES; i++)
		if (config_has_engine(config, i) && engine_kinds[i].uses_opencl)
			return true;
	return false;
}

/* For the server, as it starts: an error if this kernel cannot confine the workers. */
int sandbox_check(const struct config *config);

/* Before the worker has a second thread: gives up what can only be given up thread by thread. */
int sandbox_prepare(const struct config *config);

/*
 * Likewise: from now on, an mmap() of the descriptors for the guest's RAM waits for whoever holds
 * the listener that this returns.
 */
int sandbox_watch_ram(void);

/* Caps the process's memory and leaves its threads only the system calls that engines need. */
int sandbox_enter(const struct config *config);

#endif
