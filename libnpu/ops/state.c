// SPDX-License-Identifier: MIT
#include "ops/state.h"

#include "ops/check.h"

int infer_state(struct tensor *state, uint32_t types, size_t batches, size_t width)
{
	int err;

	if (!state->is_state)
		return fail(-EINVAL, "tensor '%s' must be state", state->name);
	if (state->reader_count == 1 && !state->is_output && !state->initial &&
	    state->shape.rank == 2 && tensor_channels(state) == width) {
		state->shape.dims[0] = (int32_t)batches;
		if (tensor_check_shape(state))
			return -E2BIG;
	}
	err = check_type(state, types);
	if (err)
		return err;
	err = check_elements(state, batches * width);
	if (err)
		return err;
	return check_real(state);
}
