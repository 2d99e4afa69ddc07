// SPDX-License-Identifier: MIT
/* Finds the driver's nodes, opens them and asks what they are. */
#include "backends/npu/device.h"

#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>
#include <xf86drm.h>

#include "util/sized.h"

/* As DRM_IOCTL_VERSION gives it. */
#define DRIVER_MAJOR 1
#define OLDEST_DRIVER_MINOR 1

static const struct {
	const char *name;
	const char *backend;
} engine_names[DEVICE_MAX_ENGINES] = {
	[DRM_NPU_ENGINE_NPU] = { "npu", "npu" },
	[DRM_NPU_ENGINE_GPU] = { "gpu", "npu:gpu" },
};

int device_engine_number(const char *name)
{
	for (int i = 0; i < DEVICE_MAX_ENGINES; i++)
		if (!strcmp(name, engine_names[i].name))
			return i;
	return fail(-EINVAL, "no engine is called '%s'; there are npu and gpu", name);
}

const char *device_error_text(int error)
{
	switch (error) {
	case ENODEV:
		return "the device is gone";
	case EIO:
		return "the device has stopped responding";
	case ECANCELED:
		return "the driver has banned this plan, after one of its jobs hung or crashed";
	case ENODATA:
		return "the buffer's contents were lost when the device was removed";
	case ENOSPC:
		return "this user's quota is used up";
	default:
		return strerror(error);
	}
}

static int open_file(const char *path)
{
	int fd = open(path, O_RDWR | O_CLOEXEC | O_NOCTTY);

	if (fd < 0 && (errno == EACCES || errno == EPERM))
		return fail(-EACCES, "no permission to open %s; join the group that owns it", path);
	return fd < 0 ? fail(-errno, "%s: %m", path) : fd;
}

/* A child of fork() is a client of its own. Its threads may get here together. */
static int reopen(struct npu_device *device)
{
	int fd = open_file(device->path), none = -1;

	if (fd < 0)
		return fail_within(-ENODEV, "after fork()");
	if (!atomic_compare_exchange_strong(&device->fd, &none, fd))
		close(fd);
	return 0;
}

int device_call(const struct npu_device *device, unsigned long request, void *argument,
		const char *what)
{
	int error = device->fd < 0 ? reopen((struct npu_device *)device) : 0;

	if (error)
		return error;
	error = drmIoctl(device->fd, request, argument) ? errno : 0;
	return error ? fail(-error, "%s: %s", what, device_error_text(error)) : 0;
}

/* A child that kept the file would keep its parent's memory and programs in the device. */
static void leave_to_parent(void *object, enum fork_phase phase)
{
	struct npu_device *device = object;

	if (phase == FORK_PREPARE) {
		pthread_mutex_lock(&device->lock);
		return;
	}
	if (phase == FORK_CHILD && device->fd >= 0) {
		close(atomic_exchange(&device->fd, -1));
		for (struct npu_buffer *buffer = LIST_FIRST(&device->buffers); buffer;
		     buffer = LIST_NEXT(buffer, link))
			buffer->handle = 0;
	}
	pthread_mutex_unlock(&device->lock);
}

/* From sysfs, which needs no permission and wakes no other driver's hardware. */
static bool is_ours(const char *node)
{
	char link[64], driver[PATH_MAX];
	struct stat status;
	ssize_t length;

	if (stat(node, &status) || !S_ISCHR(status.st_mode))
		return false;
	snprintf(link, sizeof(link), "/sys/dev/char/%u:%u/device/driver", major(status.st_rdev),
		 minor(status.st_rdev));
	length = readlink(link, driver, sizeof(driver) - 1);
	if (length < 0)
		return false;
	driver[length] = '\0';
	return !strcmp(basename(driver), DRM_NPU_DRIVER_NAME);
}

static __thread int search_error;

/* For glob(). A folder that is absent or closed to us says nothing about the other. */
static int stops_search(const char *folder, int error)
{
	if (error == ENOENT || error == ENOTDIR || error == EACCES)
		return 0;
	search_error = fail(-error, "cannot look for devices in %s: %s", folder, strerror(error));
	return 1;
}

int npu_device_path(size_t index, char *path, size_t bytes)
{
	const char *found = NULL;
	glob_t nodes = {};
	size_t seen = 0;
	int error = 0;

	/* Kernels without the accel subsystem give the driver a render node. */
	search_error = 0;
	glob("/dev/{accel/accel,dri/renderD}*", GLOB_BRACE, stops_search, &nodes);
	for (size_t i = 0; !found && i < nodes.gl_pathc; i++)
		if (is_ours(nodes.gl_pathv[i]) && seen++ == index)
			found = nodes.gl_pathv[i];
	if (!found && search_error)
		error = search_error;
	else if (!found && seen)
		error = fail(-ENODEV, "there is no device %zu", index);
	else if (!found)
		error = fail(-ENODEV, "no device in /dev/accel or /dev/dri has the npu driver");
	else if ((size_t)snprintf(path, bytes, "%s", found) >= bytes)
		error = fail(-ERANGE, "%s does not fit in %zu bytes", found, bytes);
	globfree(&nodes);
	return error;
}

static int query(const struct npu_device *device, enum drm_npu_query_type type, uint32_t index,
		 void *answer, uint32_t size)
{
	struct drm_npu_query args = { type, index, size, .pointer = (uintptr_t)answer };

	return device_call(device, DRM_IOCTL_NPU_QUERY, &args, device->path);
}

static int add_engine(struct npu_device *device, enum drm_npu_engine number)
{
	struct device_engine *engine = &device->engines[device->engine_count++];
	int error =
		query(device, DRM_NPU_QUERY_ENGINE, number, &engine->info, sizeof(engine->info));

	engine->number = number;
	engine->name = engine_names[number].name;
	if (!error)
		error = query(device, DRM_NPU_QUERY_CAPABILITIES, number, &engine->capabilities,
			      sizeof(engine->capabilities));
	for (size_t i = 0; !error && op_at(i); i++)
		if (capabilities_have(&engine->capabilities, op_at(i)))
			error = arena_append(&device->arena, engine->operators,
					     engine->operator_count, op_at(i)->name);
	return error;
}

static int check_driver(const char *path, const drmVersion *version)
{
	if (!version || !version->name || strcmp(version->name, DRM_NPU_DRIVER_NAME) != 0)
		return fail(-ENODEV, "%s is not a device of the npu driver", path);
	if (version->version_major == DRIVER_MAJOR && version->version_minor >= OLDEST_DRIVER_MINOR)
		return 0;
	return fail(
		-ENODEV,
		"the npu driver of %s has version %d.%d, and libnpu %s needs %d.%d or a later %d.x; install the kernel module of libnpu's release and load it again",
		path, version->version_major, version->version_minor, npu_version(), DRIVER_MAJOR,
		OLDEST_DRIVER_MINOR, DRIVER_MAJOR);
}

static int open_node(struct npu_device *device)
{
	drmVersionPtr version;
	int error;

	device->fd = open_file(device->path);
	if (device->fd < 0)
		return device->fd;
	version = drmGetVersion(device->fd);
	error = check_driver(device->path, version);
	drmFreeVersion(version);
	return error;
}

static int open_path(const char *path, struct npu_device **result)
{
	struct npu_device *device = calloc(1, sizeof(*device));
	int error;

	if (!device)
		return fail_no_memory();
	device->references = 1;
	device->fd = -1;
	pthread_mutex_init(&device->lock, NULL);
	fork_handler_add(&device->at_fork, leave_to_parent, device);
	device->path = arena_printf(&device->arena, "%s", path);
	error = device->path ? open_node(device) : -ENOMEM;
	if (!error)
		error = query(device, DRM_NPU_QUERY_DEVICE, 0, &device->info, sizeof(device->info));
	for (uint32_t i = 0; !error && i < DEVICE_MAX_ENGINES; i++)
		if (device->info.engine_mask >> i & 1)
			error = add_engine(device, i);
	if (error)
		npu_device_close(device);
	else
		*result = device;
	return error;
}

int npu_device_open(const char *path, struct npu_device **device)
{
	char first[PATH_MAX], other[PATH_MAX];
	int error;

	if (path)
		return open_path(path, device);
	error = npu_device_path(0, first, sizeof(first));
	if (error || !open_path(first, device))
		return error;
	for (size_t i = 1; !npu_device_path(i, other, sizeof(other)); i++)
		if (!open_path(other, device))
			return 0;
	return open_path(first, device); /* for its reason */
}

struct npu_device *device_get(struct npu_device *device)
{
	device->references++;
	return device;
}

void npu_device_close(struct npu_device *device)
{
	if (!device || --device->references)
		return;
	fork_handler_remove(&device->at_fork);
	if (device->fd >= 0)
		close(device->fd);
	pthread_mutex_destroy(&device->lock);
	arena_free(&device->arena);
	free(device);
}

int npu_device_query(const struct npu_device *device, struct npu_device_info *info)
{
	struct drm_npu_device_info now;
	struct drm_npu_memory_info memory;
	struct npu_device_info answer;
	int error = query(device, DRM_NPU_QUERY_DEVICE, 0, &now, sizeof(now));

	if (!error)
		error = query(device, DRM_NPU_QUERY_MEMORY, 0, &memory, sizeof(memory));
	if (error)
		return error;
	answer = (struct npu_device_info){
		.path = device->path,
		.protocol_version = now.protocol_version,
		.engine_count = device->engine_count,
		.memory_bytes = memory.heap_size,
		.memory_used = memory.heap_used,
		.memory_quota = memory.heap_quota,
		.program_quota = memory.program_quota,
		.job_timeout_ms = now.job_timeout_ms,
		.reset_count = now.reset_count,
		.memory_charged = memory.user_heap_charged,
		.program_charged = memory.user_program_charged,
		.stall_timeout_ms = now.stall_timeout_ms,
	};
	return sized_write(info, &answer);
}

int npu_device_engine_info(const struct npu_device *device, size_t index,
			   struct npu_engine_info *info)
{
	const struct device_engine *engine;
	struct npu_engine_info answer;

	if (index >= device->engine_count)
		return fail(-EINVAL, "there is no engine %zu; the device has %u", index,
			    device->engine_count);
	engine = &device->engines[index];
	answer = (struct npu_engine_info){
		.name = engine->name,
		.backend = engine_names[engine->number].backend,
		.description = engine->info.description,
		.program_version = engine->capabilities.newest_version,
		.types = engine->capabilities.types,
		.operators = engine->operators,
		.operator_count = engine->operator_count,
	};
	return sized_write(info, &answer);
}
