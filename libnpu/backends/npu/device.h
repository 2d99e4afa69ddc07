/* SPDX-License-Identifier: MIT */
/* An open device node, and the buffers that were made through it. */
#ifndef BACKENDS_NPU_DEVICE_H
#define BACKENDS_NPU_DEVICE_H

#include <drm/npu_accel.h>
#include <npu/device.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/queue.h>

#include "program/program.h"
#include "util/fork.h"

#define DEVICE_MAX_ENGINES 2

struct device_engine {
	enum drm_npu_engine number;
	const char *name;
	struct drm_npu_engine_info info;
	struct npu_program_capabilities capabilities;
	const char **operators;
	size_t operator_count;
};

struct npu_device {
	atomic_uint references;
	atomic_int fd; /* -1 in a child of fork(), until it needs a file of its own */
	const char *path;
	struct drm_npu_device_info info;
	struct device_engine engines[DEVICE_MAX_ENGINES];
	uint32_t engine_count;
	struct arena arena;
	pthread_mutex_t lock; /* of the buffers, and of the life of their handles */
	LIST_HEAD(, npu_buffer) buffers;
	struct fork_handler at_fork;
};

struct npu_buffer {
	struct npu_device *device; /* NULL if it belongs to none */
	LIST_ENTRY(npu_buffer) link;
	uint32_t handle; /* zero for memory that the device cannot reach */
	int dmabuf; /* of an import; else -1 */
	uint8_t *_Atomic data; /* set while others may be searching the list */
	size_t bytes;
	bool is_shared; /* its pages are the device's or a dma-buf's */
	struct fork_handler at_fork;
	void *snapshot; /* during a fork() */
	bool is_lost; /* in a child that got no copy */
};

/* Takes a reference, which npu_device_close() drops. */
struct npu_device *device_get(struct npu_device *device);

/* What a positive errno value means when the driver gives it. */
const char *device_error_text(int error);

/* Returns a negative errno value, with "WHAT: cause" as the message. */
int device_call(const struct npu_device *device, unsigned long request, void *argument,
		const char *what);

/* The number of the engine with that name, whether a device has it or not. */
int device_engine_number(const char *name);

/* As npu_buffer_create() and npu_buffer_import(). The device may be NULL. */
int buffer_create(struct npu_device *device, size_t bytes, struct npu_buffer **result);
int buffer_import(struct npu_device *device, int dmabuf, struct npu_buffer **result);

/* As npu_buffer_begin_access(), or its opposite. */
int buffer_sync(const struct npu_buffer *buffer, uint32_t access, bool is_end);

/* To the device for a job, or back from it, if it does not see the CPU's caches. */
int buffer_hand_over(const struct npu_buffer *buffer, uint32_t access, bool to_device);

/* -ENODATA if its contents went with the device. */
int buffer_check_intact(const struct npu_buffer *buffer);

/* Device memory or an error. A child of fork() gets no copy, and may only destroy it. */
int buffer_create_scratch(struct npu_device *device, size_t bytes, struct npu_buffer **result);

/* For scratch memory that the CPU is done with. */
void buffer_unmap(struct npu_buffer *buffer);

/* One that buffer_evacuate() takes. Once the device is unplugged or wedged, ordinary memory. */
int buffer_create_movable(struct npu_device *device, size_t bytes, struct npu_buffer **buffer);

/* The buffer that holds all these bytes, or NULL. */
struct npu_buffer *buffer_find(struct npu_device *device, const void *data, size_t bytes);

/*
 * Turns it into ordinary memory with the same address and contents, out of the device's reach.
 * -ENODEV if the contents went with the device.
 */
int buffer_evacuate(struct npu_buffer *buffer);

#endif
