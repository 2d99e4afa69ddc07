// SPDX-License-Identifier: MIT
/* Fourier transforms of any length. */
#include "kernels/ref/fft.h"
#include "ops/geometry.h"

#define MAX_LENGTH (1 << 24)

struct dft_params {
	int32_t length, is_inverse, is_onesided;
};

static const struct param dft_params[] = {
	PARAM(dft_params, length, INT, 0),
	PARAM(dft_params, is_inverse, BOOL, 0),
	PARAM(dft_params, is_onesided, BOOL, 0),
	{},
};

static struct dft dft_of(const struct node *node)
{
	const struct npu_shape *in = &node->inputs[0]->shape;
	const struct dft_params *params = node->params;

	return (struct dft){
		.type = operand_type(node->inputs[0]),
		.lines = shape_span(in, 0, in->rank - 2),
		.given = (size_t)in->dims[in->rank - 2],
		.parts = (size_t)in->dims[in->rank - 1],
		.length = (size_t)params->length,
		.is_inverse = params->is_inverse,
		.is_onesided = params->is_onesided,
	};
}

static int dft_infer(struct node *node)
{
	const struct tensor *in = node->inputs[0];
	const struct dft_params *params = node->params;
	struct npu_shape *shape = &node->outputs[0]->shape;
	int err = check_range("the length", params->length, 1, MAX_LENGTH);
	struct dft dft;

	if (err)
		return err;
	if (in->shape.rank < 2 || tensor_channels(in) < 1 || tensor_channels(in) > 2)
		return fail(-EINVAL, "tensor '%s' %s does not end in an axis of 1 or 2 parts",
			    in->name, shape_text(&in->shape).text);
	dft = dft_of(node);
	*shape = in->shape;
	shape->dims[shape->rank - 2] = (int32_t)dft_results(&dft);
	shape->dims[shape->rank - 1] = (int32_t)dft_result_parts(&dft);
	return check_same_type(node->outputs[0], in);
}

static int dft_prepare(const struct node *node, struct arena *arena, struct op_prepared *prepared)
{
	const struct dft dft = dft_of(node);

	prepared->scratch_bytes = dft_scratch_bytes(&dft);
	return 0;
}

static int dft_run(const struct op_call *call)
{
	const struct dft dft = dft_of(call->node);

	ref_dft(&dft, call->in[0], call->out[0], call->scratch);
	return 0;
}

static const struct op rows[] = {
	{ OP_NAMED(DFT), OP_INPUTS(1, 1), OP_PARAMS(dft_params, dft_params), .types = TYPES_FLOAT,
	  .infer = dft_infer, .prepare = dft_prepare, .run = dft_run,
	  .note = "Not in TFLite. ONNX's DFT along the last axis but one, of any length up to 2^24." },
};

OP_FAMILY(dft, rows);
