// SPDX-License-Identifier: MIT
/* Changes of type and of precision. */
#include "ops/convert.h"

#include <math.h>
#include <string.h>

#include "kernels/ref/convert.h"
#include "kernels/ref/real.h"
#include "ops/geometry.h"
#include "ops/quant.h"

#define TYPES_SCALED (TYPES_QUANTIZED | TYPE_BIT(INT32))

struct cast_params {
	int32_t saturate;
};

struct quantize_params {
	int32_t float_scaling;
};

struct fake_quant_params {
	float min, max;
	int32_t num_bits, narrow_range;
};

struct round_params {
	int32_t row_length; /* 0: all but the first dimension */
	int32_t asymmetric;
};

struct ref_affine tensor_affine(const struct tensor *tensor)
{
	const struct quant *quant = &tensor->quant;
	struct number_format format = operand_format(tensor);
	uint32_t split = quant->count > 1 ? quant->axis + 1 : 0;

	if (quant->block_length) {
		split = MAX(tensor->shape.rank, 1) - 1;
		format.zero = type_middle(tensor->type);
	}
	return (struct ref_affine){
		.format = format,
		.runs = shape_span(&tensor->shape, 0, split),
		.run_length = shape_span(&tensor->shape, split, tensor->shape.rank),
		.channels = quant->count,
		.scales = quant->scales,
		.zero_points = quant->zero_points,
		.block_length = quant->block_length,
		.block_scale_type = (enum number_type)quant->block_scale_type,
		.block_scales = quant->block_scales,
	};
}

void tensor_read_reals(const struct tensor *tensor, const void *data, size_t first, size_t count,
		       float *out)
{
	const struct type_traits *traits = type_traits(tensor->type);
	const struct ref_affine affine = tensor_affine(tensor);

	if (traits->is_float)
		traits->to_float((const char *)data + type_bytes(tensor->type, first), out, count);
	else
		ref_dequantize(&affine, data, first, count, out);
}

static double scale_ratio(const struct node *node)
{
	return (double)tensor_scale(node->inputs[0]) / tensor_scale(node->outputs[0]);
}

static int infer_output(struct node *node, uint32_t types)
{
	node->outputs[0]->shape = node->inputs[0]->shape;
	return check_type(node->outputs[0], types);
}

static int quantize_infer(struct node *node)
{
	const struct tensor *in = node->inputs[0], *out = node->outputs[0];
	int err;

	if (in->type == NPU_TYPE_FLOAT32) {
		err = infer_output(node, TYPES_QUANTIZED);
		if (err)
			return err;
		return check_quantized_per_axis(out);
	}
	err = infer_output(node, TYPES_SCALED);
	if (err)
		return err;
	err = check_quantized(in);
	if (err)
		return err;
	err = check_quantized(out);
	if (err)
		return err;
	/* The largest multiplier saturates every other type. */
	if (out->type == NPU_TYPE_INT32 && !node_has_float_scaling(node) &&
	    scale_ratio(node) >= 0x1p30)
		return fail(-ENOTSUP,
			    "the scale of tensor '%s' is over 2^30 times finer than its input's",
			    out->name);
	return 0;
}

static int quantize_run(const struct op_call *call)
{
	const struct tensor *in = call->node->inputs[0];
	struct ref_affine to = tensor_affine(call->node->outputs[0]);
	struct number_format from = operand_format(in);

	if (in->type == NPU_TYPE_FLOAT32)
		ref_quantize(&to, node_has_float_scaling(call->node), call->in[0], call->out[0]);
	else if (node_has_float_scaling(call->node))
		ref_requantize_in_float(&from, &to.format, call->in[0], call->out[0],
					tensor_elements(in));
	else
		ref_requantize(&from, &to.format, multiplier_from_real(scale_ratio(call->node)),
			       call->in[0], call->out[0], tensor_elements(in));
	return 0;
}

static int table_infer(struct node *node)
{
	int err = check_elements(node->inputs[1], 256);

	if (err)
		return err;
	err = check_type(node->inputs[1], TYPES_8_BIT);
	if (err)
		return err;
	if (!node->inputs[1]->data)
		return fail(-ENOTSUP, "the table '%s' is not constant", node->inputs[1]->name);
	return infer_output(node, 1u << node->inputs[1]->type);
}

static int table_run(const struct op_call *call)
{
	const uint8_t *in = call->in[0], *table = call->in[1];
	uint8_t *out = call->out[0];

	for (size_t i = 0, count = tensor_elements(call->node->inputs[0]); i < count; i++)
		out[i] = table[in[i]];
	return 0;
}

static int cast_infer(struct node *node)
{
	return infer_output(node, TYPES_WHOLE_BYTE | TYPES_SUB_BYTE);
}

static int cast_run(const struct op_call *call)
{
	const struct cast_params *params = call->node->params;
	const struct tensor *in = call->node->inputs[0];

	/* Its last byte may have bits to spare. */
	if (tensor_is_packed(call->node->outputs[0]))
		memset(call->out[0], 0, tensor_bytes(call->node->outputs[0]));
	ref_cast(operand_type(in), operand_type(call->node->outputs[0]), params->saturate,
		 call->in[0], call->out[0], tensor_elements(in));
	return 0;
}

/* The parts of a wider element are a last axis. */
static int bitcast_infer(struct node *node)
{
	const struct tensor *in = node->inputs[0];
	struct npu_shape *shape = &node->outputs[0]->shape;
	const size_t from = npu_type_size(in->type), to = npu_type_size(node->outputs[0]->type);
	int err = infer_output(node, TYPES_WHOLE_BYTE & ~TYPE_BIT(BOOL));

	if (err || from == to)
		return err;
	if (from > to)
		return shape_append(shape, (int64_t)(from / to));
	if (tensor_channels(in) != to / from)
		return fail(-EINVAL, "tensor '%s' of shape %s has no last dimension of %zu",
			    in->name, shape_text(shape).text, to / from);
	shape->dims[--shape->rank] = 0;
	return 0;
}

static int fake_quant_infer(struct node *node)
{
	const struct fake_quant_params *params = node->params;
	int err = check_range("num_bits", params->num_bits, 1 + params->narrow_range, 24);

	if (err)
		return err;
	if (!(params->min < params->max) || !isfinite(params->max - params->min))
		return fail(-EINVAL, "min %g and max %g are no finite range", params->min,
			    params->max);
	return infer_output(node, TYPE_BIT(FLOAT32));
}

static int fake_quant_run(const struct op_call *call)
{
	const struct fake_quant_params *params = call->node->params;
	const struct fake_quant range = { .min = params->min,
					  .max = params->max,
					  .lowest = (float)params->narrow_range,
					  .highest = (float)((1 << params->num_bits) - 1) };

	ref_fake_quant(&range, call->in[0], call->out[0], tensor_elements(call->node->inputs[0]));
	return 0;
}

static int dequantize_infer(struct node *node)
{
	const struct tensor *in = node->inputs[0];
	int err = infer_output(node, TYPE_BIT(FLOAT32));

	if (err)
		return err;
	return in->type == NPU_TYPE_FLOAT16 ? 0 : check_has_scales(in);
}

static int dequantize_run(const struct op_call *call)
{
	const struct tensor *in = call->node->inputs[0];

	tensor_read_reals(in, call->in[0], 0, tensor_elements(in), call->out[0]);
	return 0;
}

static int blocks_infer(struct node *node)
{
	const struct tensor *in = node->inputs[0], *zeros = node->inputs[1];
	int err = check_rank(in, 2, 2);

	if (err)
		return err;
	err = check_rank(zeros, 2, 2);
	if (err)
		return err;
	err = check_type(zeros, TYPES_NARROW | TYPE_BIT(FLOAT32));
	if (err)
		return err;
	if (!in->quant.block_length || zeros->quant.block_length ||
	    zeros->shape.dims[0] != in->shape.dims[0] ||
	    tensor_channels(zeros) < tensor_row_blocks(in))
		return fail(-EINVAL, "tensor '%s' %s has no zero point for each block of '%s'",
			    zeros->name, shape_text(&zeros->shape).text, in->name);
	return infer_output(node, TYPE_BIT(FLOAT32));
}

static int blocks_run(const struct op_call *call)
{
	const struct tensor *in = call->node->inputs[0], *zeros = call->node->inputs[1];
	const struct quant *quant = &in->quant;
	const size_t length = tensor_channels(in);
	float *out = call->out[0];

	for (size_t at = 0; at < tensor_elements(in); at++) {
		const size_t row = at / length, block = at % length / quant->block_length;
		const double zero = real_load(operand_type(zeros), call->in[1],
					      row * tensor_channels(zeros) + block);
		const double scale =
			real_load((enum number_type)quant->block_scale_type, quant->block_scales,
				  row * tensor_row_blocks(in) + block);

		out[at] = (float)((real_load(operand_type(in), call->in[0], at) - zero) * scale);
	}
	return 0;
}

static int round_infer(struct node *node)
{
	const struct round_params *params = node->params;
	const struct tensor *in = node->inputs[0];
	int err;

	if (params->row_length < 0 ||
	    (params->row_length && tensor_elements(in) % (size_t)params->row_length))
		return fail(-EINVAL, "tensor '%s' of shape %s has no rows of %d elements", in->name,
			    shape_text(&in->shape).text, params->row_length);
	err = check_rank(in, 1, NPU_MAX_RANK);
	if (err)
		return err;
	return infer_output(node, TYPE_BIT(FLOAT32));
}

static int round_run(const struct op_call *call)
{
	const struct round_params *params = call->node->params;
	const struct npu_shape *shape = &call->node->inputs[0]->shape;
	size_t length = (size_t)params->row_length ?: shape_span(shape, 1, shape->rank);

	for (size_t at = 0; at < tensor_elements(call->node->inputs[0]); at += length)
		ref_dynamic_round((const float *)call->in[0] + at, (float *)call->out[0] + at,
				  length, params->asymmetric);
	return 0;
}

static const struct param cast_params[] = { PARAM(cast_params, saturate, BOOL, 1), {} };

static const struct param fake_quant_params[] = {
	PARAM(fake_quant_params, min, FLOAT, 0),
	PARAM(fake_quant_params, max, FLOAT, 0),
	PARAM(fake_quant_params, num_bits, INT, 0),
	PARAM(fake_quant_params, narrow_range, BOOL, 0),
	{},
};

static const struct param round_params[] = {
	PARAM(round_params, row_length, INT, 0),
	PARAM(round_params, asymmetric, BOOL, 0),
	{},
};

static const struct param quantize_params[] = { PARAM(quantize_params, float_scaling, BOOL, 0),
						{} };

#define CONVERSION(id, stem)                                                           \
	OP_NAMED(id), OP_INPUTS(1, 1), .flags = OP_ELEMENTWISE, .infer = stem##_infer, \
				       .run = stem##_run

static const struct op rows[] = {
	{
		CONVERSION(QUANTIZE, quantize),
		OP_PARAMS(quantize_params, quantize_params),
		.types = TYPE_BIT(FLOAT32) | TYPES_SCALED,
		.note = "A float32 input may be quantised per axis. Values of any size saturate, and NaN gives the zero point.",
	},
	{
		OP_NAMED(DEQUANTIZE),
		OP_INPUTS(1, 1),
		.flags = OP_ELEMENTWISE | OP_BLOCKWISE,
		.infer = dequantize_infer,
		.run = dequantize_run,
		.types = TYPE_BIT(FLOAT16) | TYPES_QUANTIZED | TYPES_SUB_BYTE,
		.weight_inputs = 1 << 0,
		.note = "Per tensor, per axis or in blocks.",
	},
	{
		CONVERSION(CAST, cast),
		OP_PARAMS(cast_params, cast_params),
		.types = TYPES_WHOLE_BYTE | TYPES_SUB_BYTE,
		.note = " Floats round to the nearest even, and `saturate` holds float8 to its finite range. Floats outside an integer's range saturate, which TFLite promises only from float32 to uint8, int16 and int32. NaN gives 0, or the largest int32. Types of under a byte take the low bits of the nearest integer. A complex number gives its real part.",
	},
	{
		OP_NAMED(DEQUANTIZE_BLOCKS),
		OP_INPUTS(2, 2),
		.flags = OP_BLOCKWISE,
		.infer = blocks_infer,
		.run = blocks_run,
		.types = TYPES_NARROW,
		.weight_inputs = 1 << 0 | 1 << 1,
		.note = "Not in TFLite. For a matrix in blocks, with a row of their zero points in input 1 for each of its own.",
	},
	{
		OP_NAMED(TABLE),
		OP_INPUTS(2, 2),
		.flags = OP_ELEMENTWISE,
		.infer = table_infer,
		.run = table_run,
		.types = TYPES_8_BIT,
		.note = "Not in TFLite. Each byte, read as unsigned, picks one of input 1's 256 constant bytes.",
	},
	{
		OP_NAMED(BITCAST),
		OP_INPUTS(1, 1),
		.infer = bitcast_infer,
		.run = call_copy_input,
		.types = TYPES_WHOLE_BYTE,
		.note = "Not to bool. The parts of a wider element are a last axis.",
	},
	{
		CONVERSION(FAKE_QUANT, fake_quant),
		OP_PARAMS(fake_quant_params, fake_quant_params),
		.types = TYPE_BIT(FLOAT32),
	},
	{
		OP_NAMED(DYNAMIC_ROUND),
		OP_INPUTS(1, 1),
		OP_PARAMS(round_params, round_params),
		.infer = round_infer,
		.run = round_run,
		.types = TYPE_BIT(FLOAT32),
		.note = "Not in TFLite. Rounds each row, or by default each batch, to 8-bit steps that span its values.",
	},
};

OP_FAMILY(convert, rows);
