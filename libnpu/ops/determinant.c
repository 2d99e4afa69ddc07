// SPDX-License-Identifier: MIT
/* The determinants of a batch of matrices. */
#include "kernels/ref/determinant.h"

#include "kernels/ref/real.h"
#include "ops/geometry.h"

static int determinant_infer(struct node *node)
{
	const struct tensor *in = node->inputs[0];
	const uint32_t rank = in->shape.rank;

	if (rank < 2 || in->shape.dims[rank - 2] != in->shape.dims[rank - 1])
		return fail(-EINVAL, "tensor '%s' %s is not square", in->name,
			    shape_text(&in->shape).text);
	node->outputs[0]->shape = shape_without(&in->shape, 3u << (rank - 2));
	return check_same_type(node->outputs[0], in);
}

static int determinant_prepare(const struct node *node, struct arena *arena,
			       struct op_prepared *prepared)
{
	const size_t size = tensor_channels(node->inputs[0]);

	prepared->scratch_bytes = size * size * sizeof(double);
	return 0;
}

static int determinant_run(const struct op_call *call)
{
	const struct tensor *in = call->node->inputs[0];
	const size_t size = tensor_channels(in);
	double *matrix = call->scratch;

	for (size_t i = 0; i < tensor_elements(call->node->outputs[0]); i++) {
		for (size_t k = 0; k < size * size; k++)
			matrix[k] = real_load(operand_type(in), call->in[0], i * size * size + k);
		real_store(operand_type(in), call->out[0], i, ref_determinant(matrix, size));
	}
	return 0;
}

static const struct op rows[] = {
	{ OP_NAMED(DETERMINANT), OP_INPUTS(1, 1), .types = TYPES_FLOAT, .infer = determinant_infer,
	  .prepare = determinant_prepare, .run = determinant_run,
	  .note = "Not in TFLite. Of the last two axes." },
};

OP_FAMILY(determinant, rows);
