// SPDX-License-Identifier: MIT
#include "backends/npu/queue.h"

#include <string.h>
#include <xf86drm.h>

#include "graph/limits.h"
#include "kernels/macros.h"

/* A range each way is kept for what has to be packed. */
#define MIN_RANGES (2 + DECODING_RANGES)

static int choose_engine(struct queue *queue, enum drm_npu_engine number, const char *name)
{
	const struct npu_device *device = queue->device;
	const struct npu_program_capabilities *capabilities;

	for (uint32_t i = 0; i < device->engine_count; i++)
		if (device->engines[i].number == number)
			queue->engine = &device->engines[i];
	if (!queue->engine)
		return fail(-ENODEV, "%s has no %s engine", device->path, name);
	capabilities = &queue->engine->capabilities;
	if (capabilities->oldest_version > NPU_PROGRAM_VERSION ||
	    capabilities->newest_version < NPU_PROGRAM_VERSION)
		return fail(-ENODEV, "%s reads program versions %u to %u, and libnpu writes %u",
			    device->path, capabilities->oldest_version,
			    capabilities->newest_version, NPU_PROGRAM_VERSION);
	if (device->info.max_ranges < MIN_RANGES)
		return fail(-ENODEV, "%s takes too few buffers in a job", device->path);
	return 0;
}

static int create_context(struct queue *queue)
{
	static const enum drm_npu_priority priorities[] = {
		[NPU_PRIORITY_NORMAL] = DRM_NPU_PRIORITY_NORMAL,
		[NPU_PRIORITY_LOW] = DRM_NPU_PRIORITY_LOW,
		[NPU_PRIORITY_HIGH] = DRM_NPU_PRIORITY_HIGH,
	};
	struct drm_npu_context_create args = { .engine = queue->engine->number };
	uint32_t priority = queue->config->options->priority;
	int error;

	if (priority >= ARRAY_SIZE(priorities))
		return fail(-EINVAL, "priority %u is not known", priority);
	args.priority = priorities[priority];
	error = device_call(queue->device, DRM_IOCTL_NPU_CONTEXT_CREATE, &args,
			    "cannot create a context");
	if (error == -EACCES)
		return fail(error, "high priority needs CAP_SYS_NICE");
	queue->context = args.context;
	return error ? -ENODEV : 0;
}

/* Takes the reference. */
static int open_in(struct queue *queue, struct weight_store *store, const struct queue *lender)
{
	const char *name = queue->config->variant ?: "npu";
	int error;

	queue->store = store;
	queue->device = weight_store_device(store);
	queue->engine = NULL;
	queue->is_borrowed = lender;
	if (lender)
		queue->context = lender->context;
	error = choose_engine(queue, device_engine_number(name), name);
	if (!error && !lender)
		error = create_context(queue);
	if (error)
		weight_store_put(store);
	return error;
}

static int open_with_model(struct queue *queue)
{
	const struct backend_config *config = queue->config;
	struct weight_store *store = weight_store_find(config->weights, config->options->device);
	int error = store ? open_in(queue, store, NULL) : -ENODEV;

	/* The file of the model's other plans may be full, or that of a device which has gone. */
	if (error != -ENODEV)
		return error;
	if (weight_store_open(config->weights, config->options->device, &store))
		return -ENODEV;
	return open_in(queue, store, NULL);
}

int queue_open(const struct backend_config *config, void **context)
{
	const struct queue *root = config->root_context;
	struct queue *queue = arena_new(config->arena, struct queue, 1);
	int number = device_engine_number(config->variant ?: "npu");

	if (!queue || number < 0)
		return queue ? number : -ENOMEM;
	queue->config = config;
	queue->generation = fork_generation();
	*context = queue;
	if (!root || queue_is_inherited(root))
		return open_with_model(queue);
	/* On one file, a runner's plans all reach its buffers, and in one context its cache. */
	return open_in(queue, weight_store_get(root->store), config->decoding ? root : NULL);
}

void queue_close(void *context)
{
	struct queue *queue = context;
	struct drm_npu_context_destroy args = { .context = queue->context };

	/* Others may keep the file open. Not device_call(): a caller's message must survive. */
	if (!queue_is_inherited(queue) && !queue->is_borrowed)
		drmIoctl(queue->device->fd, DRM_IOCTL_NPU_CONTEXT_DESTROY, &args);
	weight_store_put(queue->store);
}

int queue_load(const struct queue *queue, struct drm_npu_program_load args, uint32_t *handle)
{
	uint64_t engine_ns = 0;
	int error;

	args.context = queue->context;
	error = device_call(queue->device, DRM_IOCTL_NPU_PROGRAM_LOAD, &args,
			    "cannot load the program");
	if (error)
		return error;
	error = queue_wait(queue, args.seqno, &engine_ns);
	if (error)
		queue_unload(queue, args.program);
	else
		*handle = args.program;
	return error;
}

void queue_unload(const struct queue *queue, uint32_t handle)
{
	struct drm_npu_program_unload args = { .context = queue->context, .program = handle };

	if (!queue_is_inherited(queue))
		drmIoctl(queue->device->fd, DRM_IOCTL_NPU_PROGRAM_UNLOAD, &args);
}

int queue_wait(const struct queue *queue, uint64_t seqno, uint64_t *engine_ns)
{
	char message[DRM_NPU_MESSAGE_SIZE] = "";
	struct drm_npu_wait args = {
		.context = queue->context,
		.seqno = seqno,
		.deadline_ns = INT64_MAX,
		.message = (uintptr_t)message,
	};
	int error = device_call(queue->device, DRM_IOCTL_NPU_WAIT, &args, "cannot wait for a job");

	*engine_ns += args.engine_ns;
	if (error || !args.status)
		return error;
	if (args.status == -EINVAL && is_iteration_limit(message))
		args.status = -ETIME;
	return fail(args.status, "%s: %s", queue->device->path,
		    *message ? message : strerror(-args.status));
}
