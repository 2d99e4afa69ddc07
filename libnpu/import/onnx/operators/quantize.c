// SPDX-License-Identifier: MIT
/* From real numbers to integers or float8, and back. */
#include "import/onnx/operators/quantize.h"

#include <inttypes.h>
#include <math.h>

/* The views and transposes that may follow a layer in its expansion. */
#define MAX_MOVES 4

static bool is_one(const struct tensor *values)
{
	return tensor_elements(values) == 1;
}

struct tensor *emit_aligned(struct expansion *x, struct tensor *values, const struct tensor *tensor,
			    const struct coding *coding)
{
	struct npu_shape shape;
	uint32_t axis;

	if (is_one(values))
		return emit_reshape(x, values, (struct npu_shape){});
	axis = checked_axis(x, coding->axis, rank_of(tensor));
	if (coding->block) {
		struct tensor *places = emit_iota(x, NPU_TYPE_INT64, dim_of(tensor, axis));

		require(x,
			coding->block > 0 && rank_of(values) == rank_of(tensor) &&
				dim_of(values, axis) ==
					(dim_of(tensor, axis) - 1) / coding->block + 1,
			"'%s' %s has no entry for each %" PRId64 " elements along axis %u of %s",
			values->name, shape_text(&values->shape).text, coding->block, axis,
			shape_text(&tensor->shape).text);
		places = emit_div(x, places, emit_number(x, places, (double)coding->block));
		values = emit_gather(x, values, places, axis);
	} else if (rank_of(values) == 1) {
		values = emit_unsqueeze(x, values, axis_bits(1, rank_of(tensor) - axis));
	}
	require(x,
		!broadcast_shapes(&values->shape, &tensor->shape, &shape) &&
			shape_equal(&shape, &tensor->shape),
		"the scales or zero points '%s' %s do not suit '%s' %s", values->name,
		shape_text(&values->shape).text, tensor->name, shape_text(&tensor->shape).text);
	return values;
}

static struct tensor *aligned_floats(struct expansion *x, struct tensor *values,
				     const struct tensor *tensor, const struct coding *coding)
{
	return emit_aligned(x, emit_cast(x, values, NPU_TYPE_FLOAT32), tensor, coding);
}

static bool are_positive(const float *scales, size_t count)
{
	bool all = true;

	for (size_t i = 0; i < count; i++)
		all &= scales[i] > 0 && scales[i] < INFINITY;
	return all;
}

/* Whether the coding can be a property of such a tensor, as which it then is in coded. */
static bool describe_coding(struct expansion *x, const struct tensor *tensor, struct coding coding,
			    struct tensor *coded)
{
	const size_t count = tensor_elements(coding.scale);
	const uint32_t axis = axis_resolve(coding.axis, rank_of(tensor));
	struct tensor *zeros = coding.zero;

	if (!tensor_has_type(coded, TYPES_QUANTIZED) || coding.scale->type != NPU_TYPE_FLOAT32 ||
	    !coding.scale->data || (zeros && (!zeros->data || tensor_elements(zeros) != count)))
		return false;
	if (count != 1 && (coding.block || rank_of(coding.scale) != 1 || axis >= rank_of(tensor) ||
			   (size_t)dim_of(tensor, axis) != count || is_channels_last(tensor)))
		return false;
	zeros = zeros ? emit_cast(x, zeros, NPU_TYPE_INT32) : NULL;
	if (!count || (zeros && !require_known(x, zeros)) || !require_known(x, coding.scale) ||
	    !are_positive(coding.scale->data, count))
		return false;
	coded->quant = (struct quant){
		.count = (uint32_t)count,
		.axis = count > 1 ? axis : 0,
		.scales = coding.scale->data,
		.zero_points = zeros ? zeros->data : arena_new(x->arena, int32_t, count),
	};
	return expansion_note(x, coded->quant.zero_points ? 0 : -ENOMEM);
}

/* The same bytes, with the quantisation of like. ONNX's own tensors have none. */
static struct tensor *emit_recoded(struct expansion *x, struct tensor *in,
				   const struct tensor *like)
{
	const struct node *view = made_by(in, OP_RESHAPE);
	const struct tensor *before = view ? view->inputs[0] : NULL;
	struct tensor *shape;
	int64_t dims[NPU_MAX_RANK];

	if (before && before->quant.count == 1 && like->quant.count == 1 &&
	    tensor_scale(before) == tensor_scale(like) &&
	    tensor_zero_point(before) == tensor_zero_point(like))
		return emit_reshape(x, view->inputs[0], in->shape);
	for (uint32_t i = 0; i < rank_of(in); i++)
		dims[i] = dim_of(in, i);
	shape = emit_ints(x, NPU_TYPE_INT32, (struct ints){ .at = dims, .count = rank_of(in) });
	return emit(x, OP_RESHAPE, like, OPERANDS(in, shape), NULL);
}

static struct tensor *dequantize_coded(struct expansion *x, struct tensor *in,
				       const struct tensor *coded)
{
	struct tensor *out = emit_tensor(x, OF_TYPE(NPU_TYPE_FLOAT32));

	/* Other expansions want a constant number as one. The passes want the rest as integers. */
	emit_node(x, OP_DEQUANTIZE, OPERANDS(emit_recoded(x, in, coded)), OPERANDS(out), NULL,
		  is_one(in) && rank_of(in) < 2);
	return x->err ? &x->failed : out;
}

static bool require_zero_type(struct expansion *x, const struct coding *coding, enum npu_type type)
{
	return require(x, !coding->zero || coding->zero->type == type,
		       "the zero point '%s' is not %s", coding->zero->name, npu_type_name(type));
}

struct tensor *emit_dequantize(struct expansion *x, struct tensor *in, struct coding coding)
{
	struct tensor coded = { .type = in->type }, *result;

	if (!require_zero_type(x, &coding, in->type))
		return &x->failed;
	result = emit_dequantize_blocks(x, in, coding);
	if (result)
		return result;
	if (tensor_is_packed(in))
		coded.type = NPU_TYPE_INT8;
	if (!describe_coding(x, in, coding, &coded)) {
		result = emit_cast(x, in, NPU_TYPE_FLOAT32);
		if (coding.zero)
			result = emit_sub(x, result, aligned_floats(x, coding.zero, in, &coding));
		return emit_mul(x, result, aligned_floats(x, coding.scale, in, &coding));
	}
	in = emit_cast(x, in, coded.type);
	if (!is_channels_last(in))
		return dequantize_coded(x, in, &coded);
	return from_channels_last(x, dequantize_coded(x, to_channels_last(x, in), &coded),
				  rank_of(in));
}

static struct tensor *quantize_coded(struct expansion *x, struct tensor *in,
				     const struct tensor *coded)
{
	in = emit(x, OP_QUANTIZE, coded, OPERANDS(in), PARAMS(SET(float_scaling, true)));
	return emit_recoded(x, in, OF_TYPE(coded->type));
}

static struct tensor *quantize_in_steps(struct expansion *x, struct tensor *in,
					const struct coding *coding, enum npu_type type)
{
	struct tensor *steps = emit_div(x, in, aligned_floats(x, coding->scale, in, coding));

	if (!type_traits(type)->is_float)
		steps = emit_unary(x, OP_ROUND, steps);
	if (coding->zero)
		steps = emit_add(x, steps, aligned_floats(x, coding->zero, in, coding));
	/* A cast to any other type saturates. */
	if (type_is_in(type, TYPES_SUB_BYTE)) {
		steps = emit_binary(x, OP_MAXIMUM, steps, emit_number(x, in, type_range(type).min));
		steps = emit_binary(x, OP_MINIMUM, steps, emit_number(x, in, type_range(type).max));
	}
	return emit_elementwise(x, OP_CAST, OF_TYPE(type), OPERANDS(steps),
				PARAMS(SET(saturate, !!int_attribute(x, "saturate", 1))));
}

struct tensor *emit_quantize(struct expansion *x, struct tensor *in, struct coding coding,
			     enum npu_type type)
{
	struct tensor coded = { .type = type };

	in = emit_cast(x, in, NPU_TYPE_FLOAT32);
	if (!require_zero_type(x, &coding, type))
		return &x->failed;
	if (!describe_coding(x, in, coding, &coded))
		return quantize_in_steps(x, in, &coding, type);
	if (!is_channels_last(in))
		return quantize_coded(x, in, &coded);
	return from_channels_last(x, quantize_coded(x, to_channels_last(x, in), &coded),
				  rank_of(in));
}

void allow_rounded_input(struct tensor *result)
{
	for (uint32_t i = 0; i <= MAX_MOVES && result->producer; i++) {
		const struct node *node = result->producer;
		const struct param *param = op_param(node->op, "quantize_input");

		if (param)
			param_store(param, node->params, true);
		if (node->op->code != OP_RESHAPE && node->op->code != OP_TRANSPOSE)
			return;
		result = node->inputs[0];
	}
}

static struct coding stated_coding(struct expansion *x)
{
	struct coding coding = coding_at(x, 1, int_attribute(x, "axis", 1));

	coding.block = int_attribute(x, "block_size", 0);
	return coding;
}

static void expand_quantize(struct expansion *x)
{
	x->out[0] = emit_quantize(x, x->in[0], stated_coding(x), x->node->outputs[0]->type);
}

static void expand_dequantize(struct expansion *x)
{
	x->out[0] = emit_dequantize(x, x->in[0], stated_coding(x));
}

/* The range includes 0. One of no width has a scale of 1, as in ONNX Runtime. */
static void expand_dynamic_quantize(struct expansion *x)
{
	struct tensor *in = x->in[0], *zero = emit_number(x, in, 0), *one = emit_number(x, in, 1);
	struct tensor *all = emit_reshape(x, in, SHAPE(x, (int64_t)tensor_elements(in)));
	struct tensor *min =
		emit_binary(x, OP_MINIMUM, emit_reduce(x, OP_REDUCE_MIN, all, 1, false), zero);
	struct tensor *max =
		emit_binary(x, OP_MAXIMUM, emit_reduce(x, OP_REDUCE_MAX, all, 1, false), zero);
	struct tensor *step = emit_div(x, emit_sub(x, max, min), emit_number(x, in, UINT8_MAX));
	struct coding coding = { .scale = emit_select(x, emit_compare(x, OP_EQUAL, min, max), one,
						      step) };

	coding.zero = emit_quantize(x, emit_unary(x, OP_NEG, min), coding, NPU_TYPE_UINT8);
	x->out[0] = emit_quantize(x, in, coding, NPU_TYPE_UINT8);
	set_output(x, 1, coding.scale);
	set_output(x, 2, coding.zero);
}

static enum npu_type gives_quantized(const struct node *node, uint32_t output)
{
	const struct tensor *zero = node_input(node, 2);

	return zero ? zero->type : node_type_attribute(node, "output_dtype", NPU_TYPE_UINT8);
}

static enum npu_type gives_dequantized(const struct node *node, uint32_t output)
{
	return node_type_attribute(node, "output_dtype", node->inputs[1]->type);
}

static enum npu_type gives_bytes_scale_and_zero(const struct node *node, uint32_t output)
{
	return output == 1 ? NPU_TYPE_FLOAT32 : NPU_TYPE_UINT8;
}

#define QUANTIZE                                                           \
	ONNX_OP(QuantizeLinear, 2, 3),                                     \
		.expand = expand_quantize, .output_type = gives_quantized, \
		.attributes = "axis block_size output_dtype precision saturate"
#define DEQUANTIZE                                                                                \
	ONNX_OP(DequantizeLinear, 2, 3), .op.weight_inputs = 1 << 0, .expand = expand_dequantize, \
					 .output_type = gives_dequantized,                        \
					 .attributes = "axis block_size output_dtype"

static const struct onnx_operator rows[] = {
	{ QUANTIZE },
	{ QUANTIZE, .domain = ONNX_MICROSOFT },
	{ DEQUANTIZE },
	{ DEQUANTIZE, .domain = ONNX_MICROSOFT },
	{ ONNX_OP(DynamicQuantizeLinear, 1, 1), .expand = expand_dynamic_quantize,
	  .output_type = gives_bytes_scale_and_zero },
};

ONNX_FAMILY(quantize, rows);
