// SPDX-License-Identifier: MIT
/* Activations that have parameters, or are made of several steps. */
#include <math.h>

#include "import/onnx/operator.h"

static struct tensor *is_above(struct expansion *x, struct tensor *in, double threshold)
{
	return emit_compare(x, OP_GREATER, in, emit_number(x, in, threshold));
}

static struct tensor *plus(struct expansion *x, struct tensor *in, double offset)
{
	return emit_add(x, in, emit_number(x, in, offset));
}

static void expand_relu(struct expansion *x)
{
	if (is_float(x->in[0]))
		x->out[0] = emit_unary(x, OP_RELU, x->in[0]);
	else
		x->out[0] = emit_binary(x, OP_MAXIMUM, x->in[0], emit_number(x, x->in[0], 0));
}

static struct tensor *clip_bound(struct expansion *x, uint32_t input, const char *name)
{
	if (has_attribute(x, name))
		return emit_number(x, x->in[0], float_attribute(x, name, 0));
	return optional_input(x, input);
}

static void expand_clip(struct expansion *x)
{
	static const struct {
		double min, max;
		enum op_code code;
	} clamps[] = {
		{ .min = 0, .max = INFINITY, .code = OP_RELU },
		{ .min = 0, .max = 6, .code = OP_RELU6 },
		{ .min = -1, .max = 1, .code = OP_RELU_N1_TO_1 },
		{ .min = 0, .max = 1, .code = OP_RELU_0_TO_1 },
	};
	struct tensor *low = clip_bound(x, 1, "min"), *high = clip_bound(x, 2, "max");
	double min = NAN, max = high ? NAN : INFINITY;

	is_known_number(x, low, &min);
	is_known_number(x, high, &max);
	for (size_t i = 0; is_float(x->in[0]) && i < ARRAY_SIZE(clamps); i++) {
		if (min == clamps[i].min && max == clamps[i].max) {
			x->out[0] = emit_unary(x, clamps[i].code, x->in[0]);
			return;
		}
	}
	x->out[0] = x->in[0];
	if (low)
		x->out[0] = emit_binary(x, OP_MAXIMUM, x->out[0],
					emit_reshape(x, low, (struct npu_shape){}));
	if (high)
		x->out[0] = emit_binary(x, OP_MINIMUM, x->out[0],
					emit_reshape(x, high, (struct npu_shape){}));
}

static void expand_leaky_relu(struct expansion *x)
{
	x->out[0] = emit_elementwise(x, OP_LEAKY_RELU, x->in[0], OPERANDS(x->in[0]),
				     PARAMS(SET(alpha, float_attribute(x, "alpha", 0.01f))));
}

static void expand_prelu(struct expansion *x)
{
	struct tensor *in = x->in[0];

	if (in->type == NPU_TYPE_FLOAT32)
		x->out[0] = emit_binary(x, OP_PRELU, in, x->in[1]);
	else
		x->out[0] = emit_select(x, is_above(x, in, 0), in, emit_mul(x, in, x->in[1]));
}

static struct tensor *scaled_elu(struct expansion *x, struct tensor *in, double alpha)
{
	struct tensor *elu = emit_unary(x, OP_ELU, in);

	return alpha == 1 ? elu :
			    emit_select(x, is_above(x, in, 0), in, emit_scaled(x, elu, alpha));
}

static void expand_elu(struct expansion *x)
{
	x->out[0] = scaled_elu(x, x->in[0], float_attribute(x, "alpha", 1));
}

static void expand_selu(struct expansion *x)
{
	x->out[0] =
		emit_scaled(x, scaled_elu(x, x->in[0], float_attribute(x, "alpha", 1.67326319f)),
			    float_attribute(x, "gamma", 1.05070102f));
}

static void expand_celu(struct expansion *x)
{
	const float alpha = float_attribute(x, "alpha", 1);
	struct tensor *in = x->in[0], *zero = emit_number(x, in, 0);
	struct tensor *curve = plus(x, emit_unary(x, OP_EXP, emit_scaled(x, in, 1.0 / alpha)), -1);

	x->out[0] = emit_add(x, emit_binary(x, OP_MAXIMUM, in, zero),
			     emit_binary(x, OP_MINIMUM, emit_scaled(x, curve, alpha), zero));
}

static void expand_hard_sigmoid(struct expansion *x)
{
	struct tensor *line = emit_scaled(x, x->in[0], float_attribute(x, "alpha", 0.2f));

	x->out[0] = emit_unary(x, OP_RELU_0_TO_1, plus(x, line, float_attribute(x, "beta", 0.5f)));
}

static void expand_thresholded_relu(struct expansion *x)
{
	struct tensor *in = x->in[0];

	x->out[0] = emit_select(x, is_above(x, in, float_attribute(x, "alpha", 1)), in,
				emit_number(x, in, 0));
}

static void expand_shrink(struct expansion *x)
{
	const float bias = float_attribute(x, "bias", 0), limit = float_attribute(x, "lambd", 0.5f);
	struct tensor *in =
		is_float(x->in[0]) ? x->in[0] : emit_cast(x, x->in[0], NPU_TYPE_FLOAT64);
	struct tensor *upper =
		emit_select(x, is_above(x, in, limit), plus(x, in, -bias), emit_number(x, in, 0));
	struct tensor *is_low = emit_compare(x, OP_LESS, in, emit_number(x, in, -limit));

	x->out[0] = emit_cast(x, emit_select(x, is_low, plus(x, in, bias), upper), x->in[0]->type);
}

static void expand_softsign(struct expansion *x)
{
	x->out[0] = emit_div(x, x->in[0], plus(x, emit_unary(x, OP_ABS, x->in[0]), 1));
}

static void expand_mish(struct expansion *x)
{
	x->out[0] =
		emit_mul(x, x->in[0], emit_unary(x, OP_TANH, emit_unary(x, OP_SOFTPLUS, x->in[0])));
}

static void expand_swish(struct expansion *x)
{
	x->out[0] = emit_swish(x, x->in[0], float_attribute(x, "alpha", 1));
}

static void expand_quick_gelu(struct expansion *x)
{
	x->out[0] = emit_swish(x, x->in[0], float_attribute(x, "alpha", 1.702f));
}

/* The variant says whether it is the form with tanh. Input 1 is a bias. */
static void expand_gelu(struct expansion *x)
{
	const bool uses_tanh =
		x->variant || choice_attribute(x, "approximate", CHOICES("none", "tanh"));
	struct tensor *in = optional_input(x, 1) ? emit_add(x, x->in[0], x->in[1]) : x->in[0];

	x->out[0] =
		emit_elementwise(x, OP_GELU, in, OPERANDS(in), PARAMS(SET(approximate, uses_tanh)));
}

/* Before opset 13, all axes from that one on are one row. */
static void expand_softmax(struct expansion *x)
{
	struct tensor *in = x->in[0];
	const uint32_t rank = rank_of(in);
	const uint32_t axis =
		checked_axis(x, int_attribute(x, "axis", x->opset < 13 ? 1 : -1), rank);
	const bool flattens = x->opset < 13 && axis + 1 < rank;
	struct tensor *out;

	if (flattens)
		in = emit_reshape(x, in,
				  SHAPE(x, (int64_t)shape_span(&in->shape, 0, axis),
					(int64_t)shape_span(&in->shape, axis, rank)));
	if (x->variant == OP_ARG_MAX && tensor_elements(in)) {
		const uint32_t along = flattens ? 1 : axis;
		struct tensor *places = emit_iota(x, NPU_TYPE_INT32, dim_of(in, along));

		out = emit(x, OP_ARG_MAX, places,
			   OPERANDS(in, emit_scalar(x, NPU_TYPE_INT32, along)), NULL);
		places = emit_unsqueeze(x, places, axis_bits(1, rank_of(in) - along));
		out = emit_compare(x, OP_EQUAL, emit_unsqueeze(x, out, 1u << along), places);
		out = emit_cast(x, out, in->type);
	} else {
		out = emit_softmax(x, x->variant, in, flattens ? 1 : axis);
	}
	x->out[0] = emit_reshape(x, out, x->in[0]->shape);
}

static enum npu_type gives_values_then_mask(const struct node *node, uint32_t output)
{
	const bool is_old = ((const struct onnx_params *)node->params)->opset < 10;

	return output && !is_old ? NPU_TYPE_BOOL : node->inputs[0]->type;
}

static void expand_dropout(struct expansion *x)
{
	struct tensor *ratio = optional_input(x, 1), *is_training = optional_input(x, 2);

	if (is_training && known_int(x, is_training) && (!ratio || known_number(x, ratio) != 0))
		refuse(x, "training_mode");
	x->out[0] = x->in[0];
	if (wants_output(x, 1))
		x->out[1] =
			emit_broadcast(x, emit_number(x, x->node->outputs[1], 1), x->in[0]->shape);
}

#define ACTIVATION(id, function, names)                                               \
	{                                                                             \
		ONNX_OP(id, 1, 1), .expand = expand_##function, .attributes = (names) \
	}
#define SOFTMAX(id, code)                                                          \
	{                                                                          \
		ONNX_OP(id, 1, 1), .expand = expand_softmax, .attributes = "axis", \
				   .variant = OP_##code                            \
	}

static const struct onnx_operator rows[] = {
	ACTIVATION(Celu, celu, "alpha"),
	ACTIVATION(Elu, elu, "alpha"),
	ACTIVATION(Gelu, gelu, "approximate"),
	ACTIVATION(HardSigmoid, hard_sigmoid, "alpha beta"),
	ACTIVATION(LeakyRelu, leaky_relu, "alpha"),
	ACTIVATION(Mish, mish, ""),
	ACTIVATION(Relu, relu, ""),
	ACTIVATION(Selu, selu, "alpha gamma"),
	ACTIVATION(Shrink, shrink, "bias lambd"),
	ACTIVATION(Softsign, softsign, ""),
	ACTIVATION(Swish, swish, "alpha"),
	ACTIVATION(ThresholdedRelu, thresholded_relu, "alpha"),
	SOFTMAX(Softmax, SOFTMAX),
	SOFTMAX(LogSoftmax, LOG_SOFTMAX),
	SOFTMAX(Hardmax, ARG_MAX),
	{ ONNX_OP(Clip, 1, 3), .expand = expand_clip, .attributes = "min max" },
	{ ONNX_OP(PRelu, 2, 2), .expand = expand_prelu },
	{ ONNX_OP(Dropout, 1, 3), .expand = expand_dropout, .output_type = gives_values_then_mask,
	  .attributes = "ratio seed" },
	{ ONNX_OP(Gelu, 1, 1), .domain = ONNX_MICROSOFT, .expand = expand_gelu },
	{ ONNX_OP(BiasGelu, 2, 2), .domain = ONNX_MICROSOFT, .expand = expand_gelu },
	{ ONNX_OP(FastGelu, 1, 2), .domain = ONNX_MICROSOFT, .expand = expand_gelu,
	  .variant = true },
	{ ONNX_OP(QuickGelu, 1, 1), .domain = ONNX_MICROSOFT, .expand = expand_quick_gelu,
	  .attributes = "alpha" },
};

ONNX_FAMILY(activation, rows);
