// SPDX-License-Identifier: MIT
/* Padding is token 0 at the positions that follow, where no real token looks. */
#include "generate/inputs.h"

#include <math.h>
#include <string.h>

#include "runtime/runner.h"

#define HALF_MINUS_INFINITY 0xfc00

static const struct tensor *input_of(const struct npu_runner *runner, uint32_t input)
{
	return plan_entry(npu_runner_plan(runner))->inputs[input];
}

void store_integer(struct npu_runner *runner, uint32_t input, uint32_t index, int32_t value)
{
	void *data = npu_runner_input(runner, input);

	if (input_of(runner, input)->type == NPU_TYPE_INT64)
		((int64_t *)data)[index] = value;
	else if (input_of(runner, input)->type == NPU_TYPE_BOOL)
		((bool *)data)[index] = value;
	else
		((int32_t *)data)[index] = value;
}

static void store_mask_row(struct npu_runner *runner, uint32_t input, uint32_t row, size_t visible)
{
	const struct tensor *mask = input_of(runner, input);
	const size_t width = tensor_channels(mask), size = npu_type_size(mask->type);
	void *data = (char *)npu_runner_input(runner, input) + row * width * size;

	memset(data, mask->type == NPU_TYPE_BOOL, visible * size);
	switch (mask->type) {
	case NPU_TYPE_FLOAT32:
		for (size_t i = visible; i < width; i++)
			((float *)data)[i] = -INFINITY;
		break;
	case NPU_TYPE_FLOAT16:
		for (size_t i = visible; i < width; i++)
			((uint16_t *)data)[i] = HALF_MINUS_INFINITY;
		break;
	default:
		memset((bool *)data + visible, false, width - visible);
	}
}

static int store_embedding(struct npu_runner *runner, uint32_t input, uint32_t row, int32_t id,
			   struct npu_runner *embedder)
{
	const size_t width = tensor_channels(input_of(runner, input));
	int err;

	store_integer(embedder, 0, 0, id);
	err = npu_runner_run(embedder);
	if (err)
		return fail_within(err, "the embedder");
	memcpy((float *)npu_runner_input(runner, input) + row * width,
	       npu_runner_output(embedder, 0), width * sizeof(float));
	return 0;
}

int inputs_fill(struct npu_runner *runner, const struct signature *signature, struct chunk chunk,
		const int32_t *ids, struct npu_runner *embedder)
{
	int err = 0;

	for (uint32_t row = 0; !err && row < signature->tokens; row++) {
		const uint32_t position = chunk.first + row;
		const int32_t id = position < chunk.end ? ids[position] : 0;

		store_integer(runner, signature->positions, row, (int32_t)position);
		if (signature->mask != NO_PORT)
			store_mask_row(runner, signature->mask, row, position + 1);
		if (signature->ids != NO_PORT)
			store_integer(runner, signature->ids, row, id);
		else
			err = store_embedding(runner, signature->embeddings, row, id, embedder);
	}
	return err;
}
