// SPDX-License-Identifier: MIT
#include "system.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <limits.h>
#include <npu_protocol.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define DRIVER "/sys/bus/pci/drivers/npu/"
#define DEVICES "/sys/bus/pci/devices/"
#define STATE DEBUGFS "npu_state"
#define STATE_SIZE 16384
#define CRASH_DUMP "/sys/class/devcoredump/devcd*/data"

void give_up(const char *file, int line, const char *what)
{
	fprintf(stderr, "# %s:%d: failed: %s (last error: %m)\n", file, line, what);
	abort();
}

int64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * SECOND + now.tv_nsec;
}

int64_t patient_deadline(void)
{
	return now_ns() + PATIENCE_MS * MILLISECOND;
}

static bool find_path(const char *pattern, char path[PATH_MAX])
{
	glob_t found;

	if (glob(pattern, GLOB_BRACE, NULL, &found))
		return false;
	snprintf(path, PATH_MAX, "%s", found.gl_pathv[0]);
	globfree(&found);
	return true;
}

int open_path(const char *pattern, int flags)
{
	char path[PATH_MAX];
	int fd;

	if (!find_path(pattern, path))
		return -ENOENT;
	fd = open(path, flags | O_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

int write_text(const char *pattern, const char *text)
{
	int fd = open_path(pattern, O_WRONLY), error;

	if (fd < 0)
		return fd;
	error = write(fd, text, strlen(text)) < 0 ? -errno : 0;
	close(fd);
	return error;
}

int read_text(const char *pattern, char *text, size_t size)
{
	int fd = open_path(pattern, O_RDONLY), error;
	ssize_t length;

	text[0] = '\0';
	if (fd < 0)
		return fd;
	length = read(fd, text, size - 1);
	error = length < 0 ? -errno : 0;
	if (length > 0)
		text[length] = '\0';
	close(fd);
	return error;
}

uint64_t number_after(const char *text, const char *key)
{
	const char *found = strstr(text, key);

	must(found);
	return strtoull(found + strlen(key), NULL, 0);
}

void set_parameter(const char *name, unsigned int value)
{
	char path[PATH_MAX], text[16];

	snprintf(path, sizeof(path), "/sys/module/npu/parameters/%s", name);
	snprintf(text, sizeof(text), "%u", value);
	must(!write_text(path, text));
}

void restore_parameters(void)
{
	set_parameter("job_timeout_ms", 2 * PATIENCE_MS);
	set_parameter("load_timeout_ms", 2 * PATIENCE_MS);
	set_parameter("reset_timeout_ms", PATIENCE_MS);
	set_parameter("stall_timeout_ms", 2 * PATIENCE_MS);
	set_parameter("quota_percent", 50);
}

/* Set by the guest script, because an unbound device is hard to find. */
static const char *pci_address(void)
{
	const char *address = getenv("NPU_PCI_ADDRESS");

	must(address);
	return address;
}

static const char *device_file(const char *name, char path[PATH_MAX])
{
	snprintf(path, PATH_MAX, DEVICES "%s/%s", pci_address(), name);
	return path;
}

int try_open_device(void)
{
	char pattern[PATH_MAX], found[PATH_MAX];

	if (find_path(device_file("accel/accel*", pattern), found))
		snprintf(pattern, sizeof(pattern), "/dev/accel%s", strrchr(found, '/'));
	else if (find_path(device_file("drm/renderD*", pattern), found))
		snprintf(pattern, sizeof(pattern), "/dev/dri%s", strrchr(found, '/'));
	else
		return -ENODEV;
	return open_path(pattern, O_RDWR);
}

int open_device(void)
{
	int fd = try_open_device();

	must(fd >= 0);
	return fd;
}

int open_device_as(uid_t user)
{
	const uid_t before = getuid(), same = -1;
	int fd;

	must(!setresuid(user, same, same));
	fd = open_device();
	must(!setresuid(before, same, same));
	return fd;
}

int open_device_memory(void)
{
	char path[PATH_MAX];

	return open_path(device_file("resource2", path), O_RDWR);
}

int try_read_attribute(const char *name, char *text, size_t size)
{
	char path[PATH_MAX];

	return read_text(device_file(name, path), text, size);
}

void read_attribute(const char *name, char *text, size_t size)
{
	must(!try_read_attribute(name, text, size));
}

bool has_dma(void)
{
	char id[16];

	read_attribute("device", id, sizeof(id));
	return strtoul(id, NULL, 0) == NPU_PCI_DEVICE_ID;
}

int try_bind(void)
{
	return write_text(DRIVER "bind", pci_address());
}

void unbind(void)
{
	must(!write_text(DRIVER "unbind", pci_address()));
}

void rebind(void)
{
	unbind();
	must(!try_bind());
}

void remove_from_bus(void)
{
	char path[PATH_MAX];

	must(!write_text(device_file("remove", path), "1"));
}

void revive_device(void)
{
	char path[PATH_MAX];

	if (access(device_file("", path), F_OK))
		must(!write_text("/sys/bus/pci/rescan", "1"));
	if (access(device_file("driver", path), F_OK))
		must(!try_bind());
	wait_until(!is_wedged());
}

uint64_t driver_state(const char *key)
{
	char text[STATE_SIZE];

	must(!read_text(STATE, text, sizeof(text)));
	return number_after(text, key);
}

bool state_mentions(const char *words)
{
	char text[STATE_SIZE];

	must(!read_text(STATE, text, sizeof(text)));
	return strstr(text, words);
}

bool device_holds(uint64_t guid)
{
	char words[32];

	snprintf(words, sizeof(words), "guid=0x%016" PRIx64, guid);
	return state_mentions(words);
}

bool is_wedged(void)
{
	char state[16];

	read_attribute("state", state, sizeof(state));
	return !strcmp(state, "wedged\n");
}

void wait_for_no_leak(void)
{
	wait_until(!driver_state("live_jobs:") && !driver_state("heap_used:"));
}

int open_log(void)
{
	const int log = open_path("/dev/kmsg", O_RDONLY | O_NONBLOCK);

	must(log >= 0 && lseek(log, 0, SEEK_END) >= 0);
	return log;
}

bool log_mentions(int log, const char *words)
{
	char line[2048];
	ssize_t length;

	while ((length = read(log, line, sizeof(line))) > 0)
		if (memmem(line, length, words, strlen(words)))
			return true;
	return false;
}

void discard_crash_dump(void)
{
	wait_until(write_text(CRASH_DUMP, "1") == -ENOENT);
}

void take_crash_dump(char *text, size_t size)
{
	wait_until(!read_text(CRASH_DUMP, text, size));
	discard_crash_dump();
}
