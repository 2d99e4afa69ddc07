/* SPDX-License-Identifier: MIT */
/* What the driver says outside its ioctls: in sysfs, and in the kernel's log. */
#ifndef CLI_DRIVER_H
#define CLI_DRIVER_H

#include <stdbool.h>

struct driver_line {
	char text[256]; /* empty if there is none */
};

/* The first line of a file in a PCI device's folder. */
struct driver_line driver_device_attribute(const char *folder, const char *name);

/* The same for the device behind a node. */
struct driver_line driver_node_attribute(const char *node, const char *name);

bool driver_node_is_wedged(const char *node);

/* Why the last probe of the device at this PCI address failed, if this user may read the log. */
struct driver_line driver_refusal(const char *address);

#endif
