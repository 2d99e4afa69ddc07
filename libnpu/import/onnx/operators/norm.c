// SPDX-License-Identifier: MIT
/* Normalisations, as the plain steps in which the passes find the fused ones. */
#include "import/onnx/operator.h"

static double epsilon_of(const struct expansion *x)
{
	return float_attribute(x, "epsilon", 1e-5f);
}

/* A vector with an element for each channel, in a shape that broadcasts over the image. */
static struct tensor *by_channel(struct expansion *x, struct tensor *vector,
				 const struct tensor *image)
{
	require_rank(x, vector, 1, 1);
	return emit_unsqueeze(x, emit_cast(x, vector, image->type),
			      axis_bits(1, MAX(rank_of(image), 2) - 1));
}

static struct tensor *scale_channels(struct expansion *x, struct tensor *in, struct tensor *scales,
				     struct tensor *offsets)
{
	return emit_add(x, emit_mul(x, in, by_channel(x, scales, in)), by_channel(x, offsets, in));
}

static struct tensor *running_value(struct expansion *x, uint32_t input, struct tensor *now)
{
	const float momentum = float_attribute(x, "momentum", 0.9f);

	return emit_add(x, emit_scaled(x, x->in[input], momentum),
			emit_scaled(x, emit_cast(x, now, x->in[input]->type), 1 - momentum));
}

static void expand_batch_norm(struct expansion *x)
{
	struct tensor *in = x->in[0], *mean = x->in[3], *variance = x->in[4], *scales, *offsets;
	const enum npu_type type = in->type == NPU_TYPE_FLOAT64 ? in->type : NPU_TYPE_FLOAT32;

	if (!int_attribute(x, "spatial", 1))
		refuse(x, "spatial = 0");
	if (int_attribute(x, "training_mode", 0)) {
		const uint32_t axes = axis_bits(0, rank_of(in)) & ~(1u << 1);
		struct tensor *distance;

		mean = emit_reduce(x, OP_MEAN, in, axes, false);
		distance = emit_sub(x, in, by_channel(x, mean, in));
		variance = emit_reduce(x, OP_MEAN, emit_mul(x, distance, distance), axes, false);
		set_output(x, 1, running_value(x, 3, mean));
		set_output(x, 2, running_value(x, 4, variance));
	}
	variance = emit_cast(x, variance, type);
	variance = emit_add(x, variance, emit_number(x, variance, epsilon_of(x)));
	scales = emit_div(x, emit_cast(x, x->in[1], type), emit_unary(x, OP_SQRT, variance));
	offsets = emit_sub(x, emit_cast(x, x->in[2], type),
			   emit_mul(x, emit_cast(x, mean, type), scales));
	x->out[0] = scale_channels(x, in, scales, offsets);
}

static void expand_instance_norm(struct expansion *x)
{
	struct tensor *in = x->in[0];

	require_rank(x, in, 3, NPU_MAX_RANK);
	in = emit_normalize(x, in, axis_bits(2, rank_of(in)), epsilon_of(x), true);
	x->out[0] = scale_channels(x, in, x->in[1], x->in[2]);
}

/* Before opset 21, scales and offsets are for groups. */
static void expand_group_norm(struct expansion *x)
{
	struct tensor *in = x->in[0], *grouped;
	const int64_t groups = int_attribute(x, "num_groups", 0), channels = dim_of(in, 1);
	const bool is_by_group = x->opset < 21;

	if (!require_rank(x, in, 2, NPU_MAX_RANK) ||
	    !require(x, groups > 0 && channels % groups == 0,
		     "num_groups does not divide the channels"))
		return;
	/* With the pixels before the channels, as a convolution leaves them. */
	grouped = emit_move_axis(x, in, 1, rank_of(in) - 1);
	grouped = emit_reshape(x, grouped,
			       SHAPE(x, dim_of(in, 0),
				     (int64_t)shape_span(&in->shape, 2, rank_of(in)), groups,
				     channels / groups));
	grouped = emit_normalize(x, grouped, 1 << 1 | 1 << 3, epsilon_of(x), true);
	for (uint32_t i = 1; i <= 2; i++)
		grouped = emit_binary(
			x, i == 1 ? OP_MUL : OP_ADD, grouped,
			emit_reshape(x, x->in[i],
				     SHAPE(x, groups, is_by_group ? 1 : channels / groups)));
	grouped = emit_reshape(x, grouped, emit_move_axis(x, in, 1, rank_of(in) - 1)->shape);
	x->out[0] = emit_move_axis(x, grouped, rank_of(in) - 1, 1);
}

static enum npu_type gives_values_then_stash(const struct node *node, uint32_t output)
{
	return output ? node_type_attribute(node, "stash_type", NPU_TYPE_FLOAT32) :
			node->inputs[1]->type;
}

/* The variant says whether it subtracts the mean. Further outputs are that and the factor. */
static void expand_layer_norm(struct expansion *x)
{
	struct tensor *in = x->in[0], *out;
	const uint32_t rank = rank_of(in), factor_output = 1 + (uint32_t)x->variant;
	const uint32_t axes = axis_bits(checked_axis(x, int_attribute(x, "axis", -1), rank), rank);

	out = emit_normalize(x, in, axes, epsilon_of(x), x->variant);
	out = emit_mul(x, emit_cast(x, out, x->in[1]->type), x->in[1]);
	x->out[0] = optional_input(x, 2) ? emit_add(x, out, x->in[2]) : out;
	if (!wants_output(x, 1) && !wants_output(x, 2))
		return;
	if (x->variant) {
		out = emit_reduce(x, OP_MEAN, in, axes, true);
		x->out[1] = emit_cast(x, out, x->node->outputs[1]->type);
		in = emit_sub(x, in, out);
	}
	out = emit_reduce(x, OP_MEAN, emit_mul(x, in, in), axes, true);
	out = emit_unary(x, OP_RSQRT, emit_add(x, out, emit_number(x, in, epsilon_of(x))));
	set_output(x, factor_output, emit_cast(x, out, x->node->outputs[1]->type));
}

static void expand_lp_norm(struct expansion *x)
{
	struct tensor *in = x->in[0], *zero = emit_number(x, in, 0), *norm;
	const uint32_t axes = 1u << checked_axis(x, int_attribute(x, "axis", -1), rank_of(in));
	const int64_t order = int_attribute(x, "p", 2);

	require(x, order == 1 || order == 2, "p is neither 1 nor 2");
	norm = order == 1 ? emit_unary(x, OP_ABS, in) : emit_mul(x, in, in);
	norm = emit_reduce(x, OP_SUM, norm, axes, true);
	if (order == 2)
		norm = emit_unary(x, OP_SQRT, norm);
	norm = emit_select(x, emit_compare(x, OP_EQUAL, norm, zero), emit_number(x, in, 1), norm);
	x->out[0] = emit_div(x, in, norm);
}

static void expand_mean_variance_norm(struct expansion *x)
{
	struct tensor *in = x->in[0], *deviation;
	const struct ints listed =
		has_attribute(x, "axes") ? ints_attribute(x, "axes") : INTS(0, 2, 3);
	const uint32_t axes =
		listed.count ? checked_axes(x, listed, rank_of(in)) : axis_bits(0, rank_of(in));

	in = emit_sub(x, in, emit_reduce(x, OP_MEAN, in, axes, true));
	deviation =
		emit_unary(x, OP_SQRT, emit_reduce(x, OP_MEAN, emit_mul(x, in, in), axes, true));
	x->out[0] = emit_div(
		x, in,
		emit_add(x, deviation, emit_number(x, in, float_attribute(x, "epsilon", 1e-9f))));
}

static void expand_local_response_norm(struct expansion *x)
{
	const int64_t size = int_attribute(x, "size", 0), radius = (MAX(size, 1) - 1) / 2;
	struct tensor *in = to_channels_last(x, x->in[0]);

	if (!require(x, size > 0, "its size is not positive"))
		return;
	in = emit(x, OP_LOCAL_RESPONSE_NORMALIZATION, in, OPERANDS(in),
		  PARAMS(SET(radius, (double)radius), SET(extra, (double)(size - 2 * radius)),
			 SET(bias, float_attribute(x, "bias", 1)),
			 SET(alpha, float_attribute(x, "alpha", 1e-4f) / (double)size),
			 SET(beta, float_attribute(x, "beta", 0.75f))));
	x->out[0] = from_channels_last(x, in, rank_of(x->in[0]));
}

#define LAYER_NORM(id, inputs, subtracts_mean)                                                    \
	{                                                                                         \
		ONNX_OP(id, 2, inputs), .expand = expand_layer_norm, .variant = (subtracts_mean), \
					.output_type = gives_values_then_stash,                   \
					.attributes = "axis epsilon stash_type"                   \
	}

static const struct onnx_operator rows[] = {
	{ ONNX_OP(BatchNormalization, 5, 5), .expand = expand_batch_norm,
	  .attributes = "epsilon momentum spatial training_mode" },
	{ ONNX_OP(InstanceNormalization, 3, 3), .expand = expand_instance_norm,
	  .attributes = "epsilon" },
	{ ONNX_OP(GroupNormalization, 3, 3), .expand = expand_group_norm,
	  .attributes = "epsilon num_groups stash_type" },
	LAYER_NORM(LayerNormalization, 3, true),
	LAYER_NORM(RMSNormalization, 2, false),
	LAYER_NORM(SimplifiedLayerNormalization, 2, false),
	{ ONNX_OP(LpNormalization, 1, 1), .expand = expand_lp_norm, .attributes = "axis p" },
	{ ONNX_OP(MeanVarianceNormalization, 1, 1), .expand = expand_mean_variance_norm,
	  .attributes = "axes epsilon" },
	{ ONNX_OP(LRN, 1, 1), .needs_images = true, .expand = expand_local_response_norm,
	  .attributes = "alpha beta bias size" },
};

ONNX_FAMILY(norm, rows);
