// SPDX-License-Identifier: MIT
/* Operators whose operands are integers, and which take their scales as further inputs. */
#include "import/onnx/operators/quantize.h"
#include "import/onnx/operators/window.h"

/* The result is exact only in an integer layer, and that needs its scales while it is planned. */
static struct coding known_coding(struct expansion *x, uint32_t input, int64_t axis)
{
	const struct coding coding = coding_at(x, input, axis);

	if (!require(x, coding.scale, "input %u, a scale, is missing", input))
		return (struct coding){ .scale = &x->failed };
	require_known(x, coding.scale);
	if (coding.zero)
		require_known(x, coding.zero);
	return coding;
}

/* An input that its scale and zero point follow. */
static struct tensor *real_input(struct expansion *x, uint32_t input, int64_t axis)
{
	if (!require(x, x->in[input], "input %u is missing", input))
		return &x->failed;
	return emit_dequantize(x, x->in[input], known_coding(x, input + 1, axis));
}

static void set_quantized_output(struct expansion *x, struct tensor *real, uint32_t scale_input)
{
	x->out[0] =
		emit_quantize(x, real, known_coding(x, scale_input, 0), x->node->outputs[0]->type);
}

/* It counts in steps of the sum, whose scale is that of inputs 1 and 4 together. */
static struct tensor *real_bias(struct expansion *x, uint32_t input, struct tensor *in_scale)
{
	struct tensor *bias = optional_input(x, input);

	if (!bias || !require_known(x, bias))
		return NULL;
	return emit_mul(x, emit_cast(x, bias, NPU_TYPE_FLOAT32), emit_mul(x, in_scale, x->in[4]));
}

static void expand_conv(struct expansion *x)
{
	struct tensor *image = real_input(x, 0, 1), *filter = real_input(x, 3, 0);

	set_quantized_output(x, emit_convolution(x, image, filter, real_bias(x, 8, x->in[1])), 6);
}

static void expand_matmul(struct expansion *x)
{
	struct tensor *a = real_input(x, 0, -2), *b = real_input(x, 3, -1);

	set_quantized_output(x, emit_matmul(x, a, b), 6);
}

static void expand_gemm(struct expansion *x)
{
	const bool turns_b = int_attribute(x, "transB", 0);
	struct coding coding = known_coding(x, 1, 0);
	struct tensor *a, *b = real_input(x, 3, !turns_b), *bias;

	coding.scale = emit_scaled(x, coding.scale, float_attribute(x, "alpha", 1));
	a = emit_dequantize(x, x->in[0], coding);
	if (int_attribute(x, "transA", 0))
		a = emit_matrix_transpose(x, a);
	x->out[0] = emit_matmul(x, a, turns_b ? emit_matrix_transpose(x, b) : b);
	bias = real_bias(x, 6, coding.scale);
	if (bias)
		x->out[0] = emit_add(x, x->out[0], bias);
	if (optional_input(x, 7))
		set_quantized_output(x, x->out[0], 7);
}

static void expand_binary(struct expansion *x)
{
	struct tensor *a = real_input(x, 0, 0), *b = real_input(x, 3, 0);

	set_quantized_output(x, emit_binary(x, x->variant, a, b), 6);
}

static void expand_where(struct expansion *x)
{
	struct tensor *yes = real_input(x, 1, 0), *no = real_input(x, 4, 0);

	set_quantized_output(x, emit_select(x, x->in[0], yes, no), 7);
}

static void expand_concat(struct expansion *x)
{
	const uint32_t count = (x->node->input_count - 2) / 3;
	struct tensor **pieces = arena_new(x->arena, struct tensor *, count);
	uint32_t axis;

	if (!expansion_note(x, pieces ? 0 : -ENOMEM) ||
	    !require(x, x->node->input_count == 2 + 3 * count,
		     "a piece lacks its scale or zero point"))
		return;
	for (uint32_t i = 0; i < count; i++)
		pieces[i] = real_input(x, 2 + 3 * i, 0);
	axis = checked_axis(x, int_attribute(x, "axis", 0), rank_of(pieces[0]));
	set_quantized_output(
		x, emit_concat(x, (struct operands){ .at = pieces, .count = count }, axis), 0);
}

/* QLinearSigmoid is Sigmoid on the real values, with the node's attributes, and so on. */
static void expand_float_form(struct expansion *x)
{
	const struct onnx_operator *row =
		onnx_find_operator("", x->node->op->name + strlen("QLinear"));
	const bool has_channels_last = int_attribute(x, "channels_last", 0);
	struct tensor *real = real_input(x, 0, 0);
	struct node node = *x->node;
	struct expansion inner;

	if (has_channels_last)
		real = emit_move_axis(x, real, rank_of(real) - 1, 1);
	if (x->err)
		return;
	node.input_count = 1;
	inner = *x;
	inner.node = &node;
	inner.in = &real;
	inner.variant = row->variant;
	inner.opset = int_attribute(x, "opset", 13);
	row->expand(&inner);
	if (!expansion_note(x, inner.err))
		return;
	real = x->out[0];
	if (has_channels_last)
		real = emit_move_axis(x, real, 1, rank_of(real) - 1);
	set_quantized_output(x, real, 3);
}

/* Input 0 or 1, less its zero point. */
static struct tensor *steps_of(struct expansion *x, uint32_t input, int64_t axis)
{
	struct tensor *zero = optional_input(x, input + 2), *steps;

	if (!x->err)
		expansion_note(x, check_type(x->in[input], TYPES_8_BIT));
	steps = emit_cast(x, x->in[input], NPU_TYPE_INT16);
	if (!zero)
		return steps;
	zero = emit_cast(x, zero, NPU_TYPE_INT16);
	return emit_sub(x, steps, emit_aligned(x, zero, steps, &(struct coding){ .axis = axis }));
}

static void expand_matmul_integer(struct expansion *x)
{
	struct tensor *a = steps_of(x, 0, -2), *b = steps_of(x, 1, -1);

	x->out[0] = emit_matmul(x, a, b);
}

static void expand_conv_integer(struct expansion *x)
{
	struct tensor *image = steps_of(x, 0, 1), *filter = steps_of(x, 1, 0);

	x->out[0] = emit_convolution(x, image, filter, NULL);
}

static void add_optional(struct expansion *x, uint32_t input)
{
	if (optional_input(x, input))
		x->out[0] = emit_add(x, x->out[0], x->in[input]);
}

static void expand_matmul_to_float(struct expansion *x)
{
	struct tensor *a = emit_dequantize(
		x, x->in[0],
		(struct coding){ .scale = x->in[2], .zero = optional_input(x, 4), .axis = -2 });
	struct tensor *b = emit_dequantize(
		x, x->in[1],
		(struct coding){ .scale = x->in[3], .zero = optional_input(x, 5), .axis = -1 });

	x->out[0] = emit_matmul(x, a, b);
	add_optional(x, 6);
}

static void expand_dynamic_matmul(struct expansion *x)
{
	x->out[0] = emit_matmul(x, x->in[0], emit_dequantize(x, x->in[1], coding_at(x, 2, -1)));
	allow_rounded_input(x->out[0]);
	add_optional(x, 4);
}

static void expand_dynamic_conv(struct expansion *x)
{
	x->out[0] = emit_convolution(x, x->in[0], emit_dequantize(x, x->in[1], coding_at(x, 2, 0)),
				     optional_input(x, 4));
	allow_rounded_input(x->out[0]);
}

static enum npu_type gives_int32(const struct node *node, uint32_t output)
{
	return NPU_TYPE_INT32;
}

static enum npu_type gives_type_of_input_7(const struct node *node, uint32_t output)
{
	return node->inputs[7]->type;
}

static enum npu_type gives_gemm_result(const struct node *node, uint32_t output)
{
	if (!node_input(node, 7))
		return NPU_TYPE_FLOAT32;
	return node_input(node, 8) ? node->inputs[8]->type : node->inputs[0]->type;
}

#define CONV_ATTRIBUTES WINDOW_ATTRIBUTES " group"
#define CONTRIB(id, min, max) ONNX_OP(id, min, max), .domain = ONNX_MICROSOFT
#define BINARY(id, code)                                                                   \
	CONTRIB(id, 7, 8), .op.optional_inputs = 1 << 2 | 1 << 5, .expand = expand_binary, \
			   .variant = (code)
#define UNARY(id) CONTRIB(id, 4, 5), .op.optional_inputs = 1 << 2, .expand = expand_float_form

static const struct onnx_operator rows[] = {
	{ ONNX_OP(QLinearConv, 8, 9), .op.weight_inputs = 1 << 3, .expand = expand_conv,
	  .output_type = gives_type_of_input_7, .attributes = CONV_ATTRIBUTES },
	{ ONNX_OP(QLinearMatMul, 8, 8), .op.weight_inputs = 1 << 3, .expand = expand_matmul,
	  .output_type = gives_type_of_input_7 },
	{ ONNX_OP(MatMulInteger, 2, 4), .op.weight_inputs = 1 << 1, .expand = expand_matmul_integer,
	  .output_type = gives_int32 },
	{ ONNX_OP(ConvInteger, 2, 4), .op.weight_inputs = 1 << 1, .expand = expand_conv_integer,
	  .output_type = gives_int32, .attributes = CONV_ATTRIBUTES },
	{ CONTRIB(QGemm, 6, 9), .op.weight_inputs = 1 << 3, .expand = expand_gemm,
	  .output_type = gives_gemm_result, .attributes = "alpha transA transB" },
	{ BINARY(QLinearAdd, OP_ADD) },
	{ BINARY(QLinearMul, OP_MUL) },
	{ UNARY(QLinearSigmoid) },
	{ UNARY(QLinearLeakyRelu), .attributes = "alpha" },
	{ UNARY(QLinearSoftmax), .attributes = "axis opset" },
	{ UNARY(QLinearGlobalAveragePool), .attributes = "channels_last" },
	{ UNARY(QLinearAveragePool),
	  .attributes =
		  "auto_pad ceil_mode channels_last count_include_pad kernel_shape pads strides" },
	{ CONTRIB(QLinearWhere, 9, 9), .expand = expand_where,
	  .output_type = gives_type_of_input_1 },
	{ CONTRIB(QLinearConcat, 5, OP_ANY_COUNT), .expand = expand_concat,
	  .output_type = gives_type_of_input_1, .attributes = "axis" },
	{ CONTRIB(MatMulIntegerToFloat, 4, 7), .op.weight_inputs = 1 << 1,
	  .expand = expand_matmul_to_float, .output_type = gives_type_of_input_2 },
	{ CONTRIB(DynamicQuantizeMatMul, 3, 5), .op.weight_inputs = 1 << 1,
	  .expand = expand_dynamic_matmul },
	{ ONNX_OP(DynamicQuantizeConv, 3, 5), .domain = ONNX_OWN_DOMAIN, .op.weight_inputs = 1 << 1,
	  .expand = expand_dynamic_conv },
};

ONNX_FAMILY(qlinear, rows);
