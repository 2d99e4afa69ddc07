// SPDX-License-Identifier: MIT
#include "backends/gpu/state.h"

#include <inttypes.h>
#include <stdlib.h>

#include "backends/gpu/gpu.h"
#include "kernels/macros.h"

static bool is_inherited(const void *context)
{
	return opencl_is_inherited();
}

int gpu_state_check(const struct gpu_state *state)
{
	if (state->is_lost)
		return fail(-ENODATA, "the GPU has lost the cache");
	return opencl_check_owner();
}

/* Other queues use the buffer next, so nothing is left under way. */
static int complete(struct gpu_state *state, cl_int status, const char *action)
{
	const cl_int finished = opencl.Finish(state->queue);

	state->is_lost = status || finished;
	return opencl_check(status ?: finished, action);
}

static void destroy(struct device_state *base)
{
	struct gpu_state *state = gpu_state_of(base);

	if (state->buffer && !opencl_is_inherited())
		opencl.ReleaseMemObject(state->buffer);
	if (state->queue && !opencl_is_inherited())
		opencl.ReleaseCommandQueue(state->queue);
	free(state);
}

static int take_buffer(struct gpu_state *state, const struct gpu_device *device, size_t bytes)
{
	static const cl_uint4 zeros;
	const size_t whole = STATE_HEADER_BYTES + ROUND_UP(bytes, sizeof(zeros));
	cl_int status;

	if (bytes > device->largest_buffer || whole > device->largest_buffer)
		return fail(-ENOMEM, "the GPU's largest buffer has %" PRIu64 " bytes",
			    device->largest_buffer);
	state->queue = opencl.CreateCommandQueue(device->context, device->id, 0, &status);
	if (status)
		return opencl_check(status, "cannot create a queue");
	state->buffer =
		opencl.CreateBuffer(device->context, CL_MEM_READ_WRITE, whole, NULL, &status);
	if (!status)
		status = opencl.EnqueueFillBuffer(state->queue, state->buffer, &zeros,
						  sizeof(zeros), 0, whole, 0, NULL, NULL);
	return complete(state, status, "cannot hold it");
}

static int create(const void *context, size_t bytes, struct device_state **made)
{
	static _Atomic uint64_t last_id;
	const struct gpu *gpu = context;
	struct gpu_state *state = malloc(sizeof(*state));
	int err;

	if (!state)
		return fail_no_memory();
	*state = (struct gpu_state){ .base.ops = &gpu_state_ops, .id = ++last_id };
	err = take_buffer(state, gpu->device, bytes);
	if (err)
		destroy(&state->base);
	else
		*made = &state->base;
	return err;
}

static int transfer(struct device_state *base, size_t offset, void *data, size_t bytes,
		    bool is_inward)
{
	struct gpu_state *state = gpu_state_of(base);
	const size_t start = STATE_HEADER_BYTES + offset;
	int err = gpu_state_check(state);

	if (err || !bytes)
		return err;
	if (is_inward)
		return complete(state,
				opencl.EnqueueWriteBuffer(state->queue, state->buffer, CL_FALSE,
							  start, bytes, data, 0, NULL, NULL),
				"cannot upload the cache");
	return complete(state,
			opencl.EnqueueReadBuffer(state->queue, state->buffer, CL_FALSE, start,
						 bytes, data, 0, NULL, NULL),
			"cannot download the cache");
}

static int copy(struct device_state *to, size_t to_offset, struct device_state *from,
		size_t from_offset, size_t bytes)
{
	struct gpu_state *target = gpu_state_of(to);
	const struct gpu_state *source = gpu_state_of(from);
	int err = gpu_state_check(source);

	if (err)
		return err;
	return complete(target,
			opencl.EnqueueCopyBuffer(target->queue, source->buffer, target->buffer,
						 STATE_HEADER_BYTES + from_offset,
						 STATE_HEADER_BYTES + to_offset, bytes, 0, NULL,
						 NULL),
			"cannot copy the cache");
}

const struct state_ops gpu_state_ops = {
	.is_inherited = is_inherited,
	.create = create,
	.destroy = destroy,
	.transfer = transfer,
	.copy = copy,
};
