// SPDX-License-Identifier: MIT
/* Convolutions, on images whose channels are last. */
#include <inttypes.h>

#include "import/onnx/operator.h"
#include "import/onnx/operators/window.h"

/* Each is a node. */
#define MAX_SEPARATE_TAPS 1024
/* More groups than this are so narrow that one convolution of the spread image is faster. */
#define MAX_SEPARATE_GROUPS 16

static struct tensor *convolve_2d(struct expansion *x, struct tensor *image, struct tensor *filter,
				  struct tensor *bias, const struct sliding *sliding)
{
	const struct sliding_axis *down = &sliding->axes[0], *across = &sliding->axes[1];
	const bool is_depthwise = dim_of(filter, 1) == 1 && dim_of(image, 1) > 1;
	struct tensor *stored = to_channels_last(x, image);

	filter = to_channels_last(x, filter);
	if (is_depthwise)
		filter = emit_transpose(x, filter, INTS(3, 1, 2, 0));
	return emit(x, is_depthwise ? OP_DEPTHWISE_CONV_2D : OP_CONV_2D, OF_TYPE(sum_type(image)),
		    OPERANDS(stored, filter, bias),
		    PARAMS(SLIDING_PARAMS(down, across), TRAILING_PAD_PARAMS(down, across),
			   SET(dilation_h, (double)down->dilation),
			   SET(dilation_w, (double)across->dilation)));
}

/* [images * planes, height, width, channels], where a group has its channels for each tap in turn.
 */
static struct tensor *stacked_planes(struct expansion *x, struct tensor *stored,
				     const struct sliding_axis *axis, int64_t planes,
				     int64_t groups)
{
	const int64_t images = dim_of(stored, 0) * planes, channels = dim_of(stored, 4);
	const int64_t height = dim_of(stored, 2), width = dim_of(stored, 3);
	const int64_t amounts[5][2] = { [1] = { axis->before, axis->after } };
	struct tensor *taps[MAX_SEPARATE_TAPS];
	struct range ranges[5];

	stored = emit_pad(x, stored, amounts, NULL);
	for (uint32_t i = 0; i < ARRAY_SIZE(ranges); i++)
		ranges[i] = (struct range){ .count = dim_of(stored, i), .step = 1 };
	for (int64_t i = 0; i < axis->size; i++) {
		ranges[1] = (struct range){ .first = i * axis->dilation,
					    .count = planes,
					    .step = axis->stride };
		taps[i] = emit_reshape(x, emit_ranges(x, stored, ranges),
				       SHAPE(x, images, height, width, groups, channels / groups));
	}
	stored = emit_concat(x, (struct operands){ .at = taps, .count = (uint32_t)axis->size }, 4);
	return emit_reshape(x, stored, SHAPE(x, images, height, width, channels * axis->size));
}

/* Each plane is an image, and the taps in depth are further channels. */
static struct tensor *convolve_3d(struct expansion *x, struct tensor *image, struct tensor *filter,
				  struct tensor *bias, const struct sliding *sliding)
{
	const struct sliding_axis *deep = &sliding->axes[0];
	const struct sliding flat = { .count = 2, .axes = { sliding->axes[1], sliding->axes[2] } };
	const int64_t spare = dim_of(image, 2) + deep->before + deep->after - sliding_reach(deep);
	const int64_t outputs = dim_of(filter, 0), inputs = dim_of(filter, 1);
	struct tensor *result;
	int64_t planes;

	if (deep->size > MAX_SEPARATE_TAPS)
		refuse(x, "a filter that is over %d deep", MAX_SEPARATE_TAPS);
	if (!require(x, deep->size && inputs && spare >= 0,
		     "the window is empty, or larger than the image"))
		return &x->failed;
	planes = spare / deep->stride + 1;
	if (!expansion_note(x, check_range("the output's depth", planes, 1, INT32_MAX)))
		return &x->failed;
	result = stacked_planes(x, to_channels_last(x, image), deep, planes,
				dim_of(image, 1) / inputs);
	filter = emit_reshape(
		x, emit_transpose(x, filter, INTS(0, 3, 4, 2, 1)),
		SHAPE(x, outputs, dim_of(filter, 3), dim_of(filter, 4), deep->size * inputs));
	result = convolve_2d(x, from_channels_last(x, result, 4), emit_move_axis(x, filter, 3, 1),
			     bias, &flat);
	return emit_reshape(
		x, result,
		SHAPE(x, dim_of(image, 0), planes, dim_of(result, 1), dim_of(result, 2), outputs));
}

static struct tensor *convolve(struct expansion *x, struct tensor *image, struct tensor *filter,
			       struct tensor *bias, const struct sliding *sliding)
{
	return (sliding->count == 3 ? convolve_3d : convolve_2d)(x, image, filter, bias, sliding);
}

static int64_t group_count(struct expansion *x, const struct tensor *image,
			   const struct tensor *filter, int64_t inputs_in_filter)
{
	const int64_t groups = int_attribute(x, "group", 1), channels = dim_of(image, 1);

	if (!require(x,
		     groups >= 1 && channels % groups == 0 && dim_of(filter, 0) % groups == 0 &&
			     inputs_in_filter == channels / groups,
		     "filter '%s' %s does not suit %" PRId64 " channels in %" PRId64 " groups",
		     filter->name, shape_text(&filter->shape).text, channels, groups))
		return 1;
	return groups;
}

struct tensor *emit_convolution(struct expansion *x, struct tensor *image, struct tensor *filter,
				struct tensor *bias)
{
	const struct sliding sliding = read_forward_sliding(x, image, filter);

	group_count(x, image, filter, dim_of(filter, 1));
	return from_channels_last(x, convolve(x, image, filter, bias, &sliding), rank_of(image));
}

static void expand_conv(struct expansion *x)
{
	x->out[0] = emit_convolution(x, x->in[0], x->in[1], optional_input(x, 2));
}

/* What a transposed convolution gives before its padding is cut off. */
static int64_t full_length(const struct sliding_axis *axis)
{
	return (axis->in - 1) * axis->stride + sliding_reach(axis);
}

/* Puts gap - 1 zeros between the elements of an axis. */
static struct tensor *spread(struct expansion *x, struct tensor *in, uint32_t axis, int64_t gap)
{
	int64_t amounts[NPU_MAX_RANK][2] = {};
	struct npu_shape shape = in->shape;

	if (gap == 1 || x->err ||
	    !expansion_note(x, shape_set_dim(&shape, axis, dim_of(in, axis) * gap)))
		return in;
	amounts[axis + 1][1] = gap - 1;
	in = emit_reshape(x, emit_pad(x, emit_unsqueeze(x, in, 2u << axis), amounts, NULL), shape);
	return emit_slice(x, in, axis, 0, shape.dims[axis] - (gap - 1));
}

/* From [inputs, outputs of a group, ...] to [outputs, inputs of a group, ...]. */
static struct tensor *by_output(struct expansion *x, struct tensor *filter, int64_t groups)
{
	const int64_t inputs = dim_of(filter, 0) / groups, outputs = dim_of(filter, 1);
	const int64_t taps = (int64_t)shape_span(&filter->shape, 2, rank_of(filter));
	struct npu_shape shape = filter->shape;

	if (groups == 1)
		return emit_move_axis(x, filter, 1, 0);
	shape.dims[1] = (int32_t)inputs;
	expansion_note(x, shape_set_dim(&shape, 0, groups * outputs));
	filter = emit_reshape(x, filter, SHAPE(x, groups, inputs, outputs, taps));
	return emit_reshape(x, emit_move_axis(x, filter, 2, 1), shape);
}

/* A plain convolution of the spread image by the mirrored filter. It serves any padding. */
static struct tensor *convolve_spread(struct expansion *x, struct tensor *image,
				      struct tensor *filter, struct tensor *bias,
				      const struct sliding *given, int64_t groups)
{
	const bool had_fixed_inputs = x->has_fixed_inputs;
	struct range mirrored[NPU_MAX_RANK] = {};
	struct sliding sliding = *given;

	filter = by_output(x, filter, groups);
	for (uint32_t i = 0; i < rank_of(filter); i++)
		mirrored[i] = (struct range){ .first = i < 2 ? 0 : dim_of(filter, i) - 1,
					      .count = dim_of(filter, i),
					      .step = i < 2 ? 1 : -1 };
	x->has_fixed_inputs = filter->shared_data;
	filter = emit_ranges(x, filter, mirrored);
	x->has_fixed_inputs = had_fixed_inputs;
	for (uint32_t i = 0; i < sliding.count; i++) {
		struct sliding_axis *axis = &sliding.axes[i];
		const int64_t before = sliding_reach(axis) - 1 - axis->before;
		const int64_t after = sliding_reach(axis) - 1 - axis->after;

		image = spread(x, image, 2 + i, axis->stride);
		image = emit_slice(x, image, 2 + i, MAX(-before, 0),
				   dim_of(image, 2 + i) + MIN(after, 0));
		axis->stride = 1;
		axis->before = MAX(before, 0);
		axis->after = MAX(after, 0);
	}
	return convolve(x, image, filter, bias, &sliding);
}

static struct tensor *convolve_transposed(struct expansion *x, struct tensor *image,
					  struct tensor *filter, struct tensor *bias,
					  const struct sliding *sliding)
{
	const struct sliding_axis *down = &sliding->axes[0], *across = &sliding->axes[1];
	struct tensor *shape;

	for (const struct sliding_axis *axis = down; axis <= across; axis++)
		if (sliding->count == 3 || axis->dilation > 1 || axis->before < 0 ||
		    axis->before >= axis->size)
			return convolve_spread(x, image, filter, bias, sliding, 1);
	shape = emit_ints(x, NPU_TYPE_INT32,
			  INTS(dim_of(image, 0), full_length(down) - down->before - down->after,
			       full_length(across) - across->before - across->after,
			       dim_of(filter, 1)));
	if (sliding->count == 1)
		filter = emit_unsqueeze(x, filter, 1 << 3);
	filter = emit_move_axis(x, filter, 0, 3);
	return emit(x, OP_TRANSPOSE_CONV, OF_TYPE(image->type),
		    OPERANDS(shape, filter, to_channels_last(x, image), bias),
		    PARAMS(SLIDING_PARAMS(down, across)));
}

static struct tensor *group_part(struct expansion *x, struct tensor *whole, uint32_t axis,
				 int64_t group, int64_t groups)
{
	const int64_t size = whole ? dim_of(whole, axis) / groups : 0;

	return whole ? emit_slice(x, whole, axis, group * size, (group + 1) * size) : NULL;
}

static struct tensor *convolve_groups(struct expansion *x, struct operands in, int64_t groups,
				      const struct sliding *sliding)
{
	const uint32_t rank = rank_of(in.at[0]);
	const bool had_fixed_inputs = x->has_fixed_inputs;
	struct tensor *parts[MAX_SEPARATE_GROUPS];

	for (int64_t i = 0; !x->err && i < groups; i++) {
		struct tensor *image = group_part(x, in.at[0], 1, i, groups), *filter, *bias;

		/* Every plan slices the weights alike. */
		x->has_fixed_inputs = in.at[1]->shared_data;
		filter = group_part(x, in.at[1], 0, i, groups);
		bias = group_part(x, in.at[2], 0, i, groups);
		x->has_fixed_inputs = had_fixed_inputs;
		parts[i] = from_channels_last(
			x, convolve_transposed(x, image, filter, bias, sliding), rank);
	}
	if (x->err)
		return &x->failed;
	return emit_concat(x, (struct operands){ .at = parts, .count = (uint32_t)groups }, 1);
}

/* Negative padding makes the output longer. */
static struct sliding read_transposed_sliding(struct expansion *x)
{
	struct sliding sliding = read_sliding(x, x->in[0], x->in[1]);
	const struct ints extra = ints_attribute(x, "output_padding");
	const struct ints wanted = ints_attribute(x, "output_shape");

	require(x,
		(!extra.count || extra.count == sliding.count) &&
			(!wanted.count || wanted.count >= sliding.count),
		"output_padding or output_shape does not have a value for each axis");
	for (uint32_t i = 0; !x->err && i < sliding.count; i++) {
		struct sliding_axis *axis = &sliding.axes[i];
		const int64_t more = extra.count ? CLAMP(extra.at[i], 0, INT32_MAX) : 0;
		int64_t length = axis->in * axis->stride;

		if (wanted.count)
			length = CLAMP(wanted.at[wanted.count - sliding.count + i], 0, INT32_MAX);
		if (wanted.count || sliding.auto_pad >= AUTO_PAD_SAME_UPPER) {
			const int64_t total = full_length(axis) + more - length;

			split_padding(axis, sliding.auto_pad, MAX(total, 0));
			axis->after += wanted.count ? MIN(total, 0) : 0;
		}
		axis->after -= more;
	}
	return sliding;
}

static void expand_conv_transpose(struct expansion *x)
{
	struct tensor *image = x->in[0], *filter = x->in[1];
	const struct sliding sliding = read_transposed_sliding(x);
	const int64_t groups = group_count(
		x, image, filter, dim_of(filter, 0) / MAX(int_attribute(x, "group", 1), 1));
	struct tensor *bias = optional_input(x, 2);

	if (groups > MAX_SEPARATE_GROUPS || (groups > 1 && groups == dim_of(image, 1)))
		x->out[0] = from_channels_last(
			x, convolve_spread(x, image, filter, bias, &sliding, groups),
			rank_of(image));
	else
		x->out[0] = convolve_groups(x, OPERANDS(image, filter, bias), groups, &sliding);
}

static const struct onnx_operator rows[] = {
	{ ONNX_OP(Conv, 2, 3), .needs_images = true, .op.weight_inputs = 1 << 1,
	  .expand = expand_conv, .attributes = WINDOW_ATTRIBUTES " group" },
	{ ONNX_OP(ConvTranspose, 2, 3), .needs_images = true, .op.weight_inputs = 1 << 1,
	  .expand = expand_conv_transpose,
	  .attributes = WINDOW_ATTRIBUTES " group output_padding output_shape" },
};

ONNX_FAMILY(convolution, rows);
