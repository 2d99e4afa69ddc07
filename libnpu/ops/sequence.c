// SPDX-License-Identifier: MIT
/* Reverses a batch of sequences that have different lengths. */
#include "ops/geometry.h"

struct sequence_params {
	int32_t seq_dim, batch_dim;
};

static const struct param sequence_params[] = {
	PARAM(sequence_params, seq_dim, INT, 0),
	PARAM(sequence_params, batch_dim, INT, 0),
	{},
};

static int reverse_infer(struct node *node)
{
	const struct sequence_params *params = node->params;
	const struct tensor *in = node->inputs[0];
	int err = check_same_type(node->outputs[0], in);

	if (err)
		return err;
	err = check_range("seq_dim", params->seq_dim, 0, (int64_t)in->shape.rank - 1);
	if (err)
		return err;
	err = check_range("batch_dim", params->batch_dim, 0, (int64_t)in->shape.rank - 1);
	if (err)
		return err;
	if (params->seq_dim == params->batch_dim)
		return fail(-EINVAL, "seq_dim and batch_dim are both %d", params->seq_dim);
	node->outputs[0]->shape = in->shape;
	return operand_indices(node->inputs[1], "lengths",
			       (size_t)in->shape.dims[params->batch_dim]);
}

static int reverse_run(const struct op_call *call)
{
	const struct sequence_params *params = call->node->params;
	const struct tensor *in = call->node->inputs[0];
	const uint32_t steps = (uint32_t)params->seq_dim, batches = (uint32_t)params->batch_dim;

	call_copy_input(call);
	for (int32_t batch = 0; batch < in->shape.dims[batches]; batch++) {
		int64_t length = call_operand_at(call, 1, (size_t)batch);
		int err = check_range("a sequence's length", length, 0, in->shape.dims[steps]);
		struct view to = tensor_view(in), from;

		if (err)
			return err;
		view_narrow(&to, batches, batch, 1, 1);
		from = to;
		view_narrow(&to, steps, 0, (size_t)length, 1);
		view_narrow(&from, steps, length - 1, (size_t)length, -1);
		view_copy(call->out[0], &to, call->in[0], &from, npu_type_size(in->type));
	}
	return 0;
}

static const struct op rows[] = {
	{ OP_NAMED(REVERSE_SEQUENCE), OP_INPUTS(2, 2), OP_PARAMS(sequence_params, sequence_params),
	  .types = TYPES_MOVABLE, .infer = reverse_infer, .run = reverse_run,
	  .note = "A length that is negative or past the axis fails the run." },
};

OP_FAMILY(sequence, rows);
