/* SPDX-License-Identifier: MIT */
/* How a device is shown to QEMU. */
#ifndef NPUD_TRANSPORT_H
#define NPUD_TRANSPORT_H

#include <stdbool.h>

#define TRANSPORT_TICK_MS 1000

struct device;

/* Errors are negative, with the message set. -EPIPE says that QEMU has gone. */
struct transport {
	bool has_heap;
	/* For a new connection; not for one that is taken over. */
	int (*begin)(struct device *device);
	/* Takes what has come on the connection. Any error ends it. */
	int (*serve)(struct device *device);
	/* Called at least every TRANSPORT_TICK_MS, unless npud is stalled. Optional. */
	void (*tick)(struct device *device);
	/* Why the device may not touch memory, or NULL if it may. Optional. */
	const char *(*dma_obstacle)(const struct device *device);
};

extern const struct transport ivshmem_transport;
extern const struct transport vfio_user_transport;

#endif
