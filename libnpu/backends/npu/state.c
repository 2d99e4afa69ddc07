// SPDX-License-Identifier: MIT
#include "backends/npu/state.h"

#include <stdlib.h>
#include <string.h>

#include "kernels/macros.h"

#define TRANSFER_BYTES ((size_t)4 << 20)

/* In a transfer's buffer, after the request. */
#define BYTES_OFFSET CACHE_LINE

static bool is_inherited(const void *context)
{
	return queue_is_inherited(context);
}

static int create(const void *context, size_t bytes, struct device_state **made)
{
	const struct queue *queue = context;
	const struct npu_state_program program = { .magic = NPU_STATE_MAGIC, .size = bytes };
	struct loaded_state *state = calloc(1, sizeof(*state));
	int error;

	if (!state)
		return fail_no_memory();
	state->base.ops = &loaded_state_ops;
	state->queue = queue;
	error = queue_load(queue,
			   (struct drm_npu_program_load){ .pointer = (uintptr_t)&program,
							  .size = sizeof(program) },
			   &state->handle);
	if (error)
		free(state);
	else
		*made = &state->base;
	return error;
}

static void destroy(struct device_state *base)
{
	struct loaded_state *state = loaded_state_of(base);

	queue_unload(state->queue, state->handle);
	free(state);
}

static int run_transfer(struct loaded_state *state, const struct npu_buffer *buffer, size_t bytes,
			bool is_inward)
{
	const struct drm_npu_range ranges[] = {
		{ .handle = buffer->handle,
		  .flags = DRM_NPU_RANGE_READ,
		  .size = sizeof(struct npu_state_transfer) },
		{ .handle = buffer->handle,
		  .flags = is_inward ? DRM_NPU_RANGE_READ : DRM_NPU_RANGE_WRITE,
		  .offset = BYTES_OFFSET,
		  .size = bytes },
	};
	struct drm_npu_submit args = {
		.context = state->queue->context,
		.program = state->handle,
		.state = state->handle,
		.ranges = { .pointer = (uintptr_t)ranges,
			    .count = ARRAY_SIZE(ranges),
			    .stride = sizeof(ranges[0]) },
	};
	uint64_t engine_ns = 0;
	int error = buffer_hand_over(buffer, NPU_ACCESS_READ | NPU_ACCESS_WRITE, true);

	if (!error)
		error = device_call(buffer->device, DRM_IOCTL_NPU_SUBMIT, &args,
				    buffer->device->path);
	if (!error)
		error = queue_wait(state->queue, args.seqno, &engine_ns);
	if (error)
		return error;
	state->serial++;
	return buffer_hand_over(buffer, NPU_ACCESS_READ | NPU_ACCESS_WRITE, false);
}

static int transfer(struct device_state *base, size_t offset, void *data, size_t bytes,
		    bool is_inward)
{
	struct loaded_state *state = loaded_state_of(base);
	struct npu_buffer *buffer;
	int error;

	if (queue_is_inherited(state->queue))
		return fail(-ECHILD, "the state was made before fork()");
	error = buffer_create_scratch(state->queue->device,
				      BYTES_OFFSET + MIN(bytes, TRANSFER_BYTES), &buffer);
	if (error)
		return error;
	for (size_t done = 0; !error && done < bytes; done += TRANSFER_BYTES) {
		const size_t count = MIN(bytes - done, TRANSFER_BYTES);

		*(struct npu_state_transfer *)buffer->data =
			(struct npu_state_transfer){ .serial = state->serial,
						     .offset = offset + done };
		if (is_inward)
			memcpy(buffer->data + BYTES_OFFSET, (char *)data + done, count);
		error = run_transfer(state, buffer, count, is_inward);
		if (!error && !is_inward)
			memcpy((char *)data + done, buffer->data + BYTES_OFFSET, count);
	}
	npu_buffer_destroy(buffer);
	return error;
}

const struct state_ops loaded_state_ops = {
	.is_inherited = is_inherited,
	.create = create,
	.destroy = destroy,
	.transfer = transfer,
};
