// SPDX-License-Identifier: MIT
#include "runtime/program_state.h"

#include <inttypes.h>
#include <npu_program.h>
#include <string.h>

#define MAX_STATE_BYTES (SIZE_MAX / 2)

enum {
	REQUEST_RANGE,
	BYTES_RANGE,
	TRANSFER_RANGES,
};

bool is_state_program(const void *data, size_t bytes)
{
	const uint64_t magic = NPU_STATE_MAGIC;

	return bytes >= sizeof(magic) && !memcmp(data, &magic, sizeof(magic));
}

int program_state_init(struct program_state *state, const void *data, size_t bytes)
{
	struct npu_state_program program;

	*state = (struct program_state){};
	if (bytes != sizeof(program))
		return fail(-ENOEXEC, "a state program has %zu bytes, not %zu", sizeof(program),
			    bytes);
	memcpy(&program, data, bytes);
	if (program.size > MAX_STATE_BYTES)
		return fail(-E2BIG, "%llu bytes of state are over the limit", program.size);
	return memory_alloc_sparse(&state->memory, (size_t)program.size);
}

void program_state_free(struct program_state *state)
{
	device_state_destroy(state->on_device);
	memory_free(state->memory);
}

int program_state_begin(struct program_state *state, uint64_t serial)
{
	uint64_t own;

	if (atomic_exchange(&state->is_in_use, true))
		return fail(-EINVAL, "another job has the state");
	own = state->serial;
	if (serial == own)
		return 0;
	state->is_in_use = false;
	return fail(-ENODATA, "the state has had %" PRIu64 " jobs, not %" PRIu64, own, serial);
}

void program_state_end(struct program_state *state, int error)
{
	state->serial += !error;
	state->is_in_use = false;
}

int program_state_move(struct program_state *state, const struct state_ops *ops,
		       const void *context)
{
	struct device_state *made;
	int error;

	if (state->on_device)
		return 0;
	error = ops->create(context, state->memory.bytes, &made);
	if (error)
		return fail_within(error, "a state of %zu bytes", state->memory.bytes);
	if (state->serial)
		error = ops->transfer(made, 0, state->memory.data, state->memory.bytes, true);
	if (error)
		device_state_destroy(made);
	else
		state->on_device = made;
	return error;
}

int program_state_transfer(struct program_state *state, const struct job_range *ranges,
			   uint32_t count)
{
	const size_t size = state->memory.bytes;
	struct npu_state_transfer transfer;
	const struct job_range *other;
	char *own;
	int error;

	if (count != TRANSFER_RANGES)
		return fail(-EINVAL, "a transfer takes %d ranges, not %u", TRANSFER_RANGES, count);
	other = &ranges[BYTES_RANGE];
	if (job_range_check(ranges, REQUEST_RANGE, sizeof(transfer), false) ||
	    job_range_check(ranges, BYTES_RANGE, 1, other->can_write))
		return -EINVAL;
	memcpy(&transfer, ranges[REQUEST_RANGE].data, sizeof(transfer));
	if (transfer.offset > size || other->bytes > size - transfer.offset)
		return fail(-EINVAL, "%zu bytes at %llu are not within the state's %zu",
			    other->bytes, transfer.offset, size);
	error = program_state_begin(state, transfer.serial);
	if (error)
		return error;
	own = (char *)state->memory.data + transfer.offset;
	state->mark = 0;
	if (state->on_device)
		error = state->on_device->ops->transfer(state->on_device, transfer.offset,
							other->data, other->bytes,
							!other->can_write);
	else if (other->can_write)
		memcpy(other->data, own, other->bytes);
	else
		memcpy(own, other->data, other->bytes);
	program_state_end(state, error);
	return error;
}
