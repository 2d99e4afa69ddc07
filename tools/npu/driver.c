// SPDX-License-Identifier: MIT
#include "driver.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/klog.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "report.h"

/* From syslog(2). The C library has no names for them. */
#define SYSLOG_ACTION_READ_ALL 3
#define SYSLOG_ACTION_SIZE_BUFFER 10

/* The driver core's line, which follows the driver's own. */
#define PROBE_FAILED "probe with driver npu failed"

struct driver_line driver_device_attribute(const char *folder, const char *name)
{
	struct driver_line line = {};
	char path[PATH_MAX];
	FILE *file;

	snprintf(path, sizeof(path), "%s/%s", folder, name);
	file = fopen(path, "re");
	if (!file)
		return line;
	if (fgets(line.text, sizeof(line.text), file))
		line.text[strcspn(line.text, "\n")] = '\0';
	fclose(file);
	return line;
}

struct driver_line driver_node_attribute(const char *node, const char *name)
{
	struct stat status;
	char folder[64];

	if (stat(node, &status))
		return (struct driver_line){};
	snprintf(folder, sizeof(folder), "/sys/dev/char/%u:%u/device", major(status.st_rdev),
		 minor(status.st_rdev));
	return driver_device_attribute(folder, name);
}

bool driver_node_is_wedged(const char *node)
{
	return !strcmp(driver_node_attribute(node, "state").text, "wedged");
}

/* To be freed. Empty without permission. */
static char *read_kernel_log(void)
{
	int size = klogctl(SYSLOG_ACTION_SIZE_BUFFER, NULL, 0);
	char *log = allocate(size > 0 ? (size_t)size + 1 : 1, 1);

	if (size > 0)
		klogctl(SYSLOG_ACTION_READ_ALL, log, size);
	return log;
}

struct driver_line driver_refusal(const char *address)
{
	char *log = read_kernel_log(), *rest = log, prefix[64];
	const char *last = "", *before_last = "";
	struct driver_line refusal = {};

	snprintf(prefix, sizeof(prefix), "npu %s: ", address);
	while (rest) {
		const char *message = strstr(strsep(&rest, "\n"), prefix);

		if (!message)
			continue;
		before_last = last;
		last = message + strlen(prefix);
	}
	if (strstr(last, PROBE_FAILED) && !strstr(before_last, PROBE_FAILED))
		snprintf(refusal.text, sizeof(refusal.text), "%s", before_last);
	free(log);
	return refusal;
}
