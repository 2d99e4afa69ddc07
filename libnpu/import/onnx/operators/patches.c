// SPDX-License-Identifier: MIT
/* Operators that put the elements of sliding windows back in an image, or move where they read. */
#include <inttypes.h>

#include "import/onnx/operator.h"
#include "import/onnx/operators/window.h"

struct patches {
	struct sliding sliding;
	int64_t steps[MAX_WINDOW_AXES];
	int64_t count, taps; /* of windows, and of elements in each */
};

static struct patches read_patches(struct expansion *x, const struct tensor *image,
				   const struct tensor *filter)
{
	struct patches patches = { .sliding = read_sliding(x, image, filter) };
	struct npu_shape steps;

	for (uint32_t i = 0; i < MAX_WINDOW_AXES; i++) {
		const struct sliding_axis *axis = &patches.sliding.axes[i];
		const int64_t spare = axis->in + axis->before + axis->after - sliding_reach(axis);

		require(x, axis->size && spare >= 0,
			"the window is empty, or larger than the image");
		patches.steps[i] = spare / axis->stride + 1;
	}
	steps = checked_shape(x, (struct ints){ .at = patches.steps, .count = MAX_WINDOW_AXES });
	patches.count = (int64_t)shape_span(&steps, 0, steps.rank);
	patches.taps = (int64_t)shape_span(&filter->shape, 2, rank_of(filter));
	return patches;
}

/* [windows, taps, axes]: the indices of each tap, in the padded image or the image itself. */
static struct tensor *tap_indices(struct expansion *x, const struct patches *patches,
				  enum npu_type type, bool in_padded)
{
	const uint32_t axes = patches->sliding.count;
	int64_t *starts = expansion_new(x, int64_t, patches->count * axes);
	int64_t *offsets = expansion_new(x, int64_t, patches->taps * axes);
	int64_t inner_windows = 1, inner_taps = 1;
	struct tensor *sums[2];

	for (uint32_t k = axes; !x->err && k--;) {
		const struct sliding_axis *axis = &patches->sliding.axes[k];

		for (int64_t i = 0; i < patches->count; i++)
			starts[i * axes + k] =
				i / inner_windows % patches->steps[k] * axis->stride -
				(in_padded ? 0 : axis->before);
		for (int64_t i = 0; i < patches->taps; i++)
			offsets[i * axes + k] = i / inner_taps % axis->size * axis->dilation;
		inner_windows *= patches->steps[k];
		inner_taps *= axis->size;
	}
	sums[0] =
		emit_constant(x, NPU_TYPE_INT64, SHAPE(x, patches->count, 1, axes), starts, false);
	sums[1] = emit_constant(x, NPU_TYPE_INT64, SHAPE(x, patches->taps, axes), offsets, false);
	return emit_add(x, emit_cast(x, sums[0], type), emit_cast(x, sums[1], type));
}

/* [first, second, dims...] */
static struct npu_shape image_shape(struct expansion *x, int64_t first, int64_t second,
				    struct ints dims)
{
	int64_t all[NPU_MAX_RANK + 1] = { first, second };
	const uint32_t count = MIN(dims.count, ARRAY_SIZE(all) - 2);

	for (uint32_t i = 0; i < count; i++)
		all[2 + i] = dims.at[i];
	return checked_shape(x, (struct ints){ .at = all, .count = 2 + count });
}

static void expand_col2im(struct expansion *x)
{
	struct tensor *in = x->in[0], *sums;
	const struct tensor image = { .name = "image_shape",
				      .shape = image_shape(x, 1, 1, known_ints(x, x->in[1])) };
	const struct tensor block = { .name = "block_shape",
				      .shape = image_shape(x, 1, 1, known_ints(x, x->in[2])) };
	const struct patches patches = read_patches(x, &image, &block);
	const uint32_t axes = patches.sliding.count;
	const int64_t images = dim_of(in, 0), channels = dim_of(in, 1) / MAX(patches.taps, 1);
	int64_t padded[MAX_WINDOW_AXES + 2];

	if (!require_shape(x, in, SHAPE(x, images, channels * patches.taps, patches.count)))
		return;
	for (uint32_t i = 0; i < axes; i++)
		padded[i] = patches.sliding.axes[i].before + patches.sliding.axes[i].in +
			    patches.sliding.axes[i].after;
	padded[axes] = images;
	padded[axes + 1] = channels;
	sums = emit_zeros(x, in,
			  checked_shape(x, (struct ints){ .at = padded, .count = axes + 2 }));
	in = emit_reshape(x, in, SHAPE(x, images, channels, patches.taps, patches.count));
	sums = emit(x, OP_SCATTER_ND_UPDATE, in,
		    OPERANDS(sums, tap_indices(x, &patches, NPU_TYPE_INT64, true),
			     emit_transpose(x, in, INTS(3, 2, 0, 1))),
		    PARAMS(SET(reduction, 1)));
	for (uint32_t i = 0; i < axes; i++)
		sums = emit_slice(x, sums, i, patches.sliding.axes[i].before,
				  padded[i] - patches.sliding.axes[i].after);
	x->out[0] = emit_move_axis(x, emit_move_axis(x, sums, axes, 0), axes + 1, 1);
}

static struct npu_shape unpooled_shape(struct expansion *x)
{
	const struct sliding sliding = read_sliding(x, x->in[0], NULL);
	int64_t dims[MAX_WINDOW_AXES];

	for (uint32_t i = 0; i < sliding.count; i++) {
		const struct sliding_axis *axis = &sliding.axes[i];

		dims[i] = (axis->in - 1) * axis->stride + axis->size - axis->before - axis->after;
	}
	return image_shape(x, dim_of(x->in[0], 0), dim_of(x->in[0], 1),
			   (struct ints){ .at = dims, .count = sliding.count });
}

static struct tensor *flattened(struct expansion *x, struct tensor *in)
{
	return emit_reshape(x, in, SHAPE(x, (int64_t)tensor_elements(in)));
}

static void expand_max_unpool(struct expansion *x)
{
	const struct npu_shape shape = unpooled_shape(x);
	struct tensor *in = x->in[0];

	if (optional_input(x, 2)) {
		const struct npu_shape given = checked_shape(x, known_ints(x, x->in[2]));

		/* ONNX's releases disagree on which of the two shapes the indices count in. */
		if (!shape_equal(&given, &shape))
			refuse(x, "an output_shape other than that of kernel_shape and strides");
	}
	require_shape(x, x->in[1], in->shape);
	in = emit(x, OP_SCATTER_ELEMENTS, in,
		  OPERANDS(flattened(x, emit_zeros(x, in, shape)), flattened(x, x->in[1]),
			   flattened(x, in)),
		  NULL);
	x->out[0] = emit_reshape(x, in, shape);
}

/* Offsets or a mask, as [images, groups, windows, taps, values]. */
static struct tensor *by_tap(struct expansion *x, struct tensor *in, const struct patches *patches,
			     int64_t groups, int64_t values)
{
	const int64_t images = dim_of(x->in[0], 0);
	const struct npu_shape split =
		SHAPE(x, images, groups, patches->taps, values, patches->count);
	const struct ints steps = { .at = patches->steps, .count = patches->sliding.count };

	require_shape(x, in, image_shape(x, images, (int64_t)shape_span(&split, 1, 4), steps));
	return emit_transpose(x, emit_reshape(x, in, split), INTS(0, 1, 4, 2, 3));
}

/* The image with each group of channels as an image of its own, and the channels last. */
static struct tensor *groups_as_images(struct expansion *x, struct tensor *in, int64_t groups)
{
	struct npu_shape shape = in->shape;

	shape.dims[1] /= (int32_t)groups;
	expansion_note(x, shape_set_dim(&shape, 0, dim_of(in, 0) * groups));
	return emit_move_axis(x, emit_reshape(x, in, shape), 1, rank_of(in) - 1);
}

/* [images, windows, taps, channels] */
static struct tensor *deformed_patches(struct expansion *x, const struct patches *patches)
{
	const int64_t groups = int_attribute(x, "offset_group", 1), axes = patches->sliding.count;
	const int64_t images = dim_of(x->in[0], 0), channels = dim_of(x->in[0], 1);
	struct tensor *points, *samples;

	if (!require(x, groups > 0 && groups <= channels && channels % groups == 0,
		     "offset_group %" PRId64 " does not divide the channels", groups))
		return &x->failed;
	points = emit_add(x, by_tap(x, x->in[2], patches, groups, axes),
			  tap_indices(x, patches, x->in[2]->type, false));
	points = emit_reshape(x, points,
			      SHAPE(x, images * groups, patches->count, patches->taps, axes));
	samples = emit(x, OP_GRID_SAMPLE, x->in[0],
		       OPERANDS(groups_as_images(x, x->in[0], groups), points),
		       PARAMS(SET(in_pixels, true)));
	samples = emit_reshape(
		x, samples,
		SHAPE(x, images, groups, patches->count, patches->taps, channels / groups));
	if (optional_input(x, 4))
		samples = emit_mul(x, samples, by_tap(x, x->in[4], patches, groups, 1));
	return emit_reshape(x, emit_move_axis(x, samples, 1, 3),
			    SHAPE(x, images, patches->count, patches->taps, channels));
}

/* Each window becomes a row of an image, which the filter covers whole. */
static void expand_deform_conv(struct expansion *x)
{
	struct tensor *filter = x->in[1], *result;
	const struct patches patches = read_patches(x, x->in[0], filter);
	const int64_t outputs = dim_of(filter, 0), depth = dim_of(filter, 1);
	const struct ints steps = { .at = patches.steps, .count = patches.sliding.count };

	require(x, depth * CLAMP(int_attribute(x, "group", 1), 0, INT32_MAX) == dim_of(x->in[0], 1),
		"filter '%s' %s does not suit the channels and groups", filter->name,
		shape_text(&filter->shape).text);
	if (!dim_of(x->in[0], 0)) {
		x->out[0] = emit_zeros(x, x->in[0], image_shape(x, 0, outputs, steps));
		return;
	}
	filter = emit_reshape(x, filter, SHAPE(x, outputs, depth, 1, patches.taps));
	result = emit(x, OP_CONV_2D, x->in[0],
		      OPERANDS(deformed_patches(x, &patches), to_channels_last(x, filter),
			       optional_input(x, 3)),
		      PARAMS(SET(padding, NPU_PADDING_VALID), SET(stride_h, 1), SET(stride_w, 1)));
	x->out[0] = emit_reshape(x, from_channels_last(x, result, 4),
				 image_shape(x, dim_of(x->in[0], 0), outputs, steps));
}

static const struct onnx_operator rows[] = {
	{ ONNX_OP(Col2Im, 3, 3), .expand = expand_col2im, .attributes = "dilations pads strides" },
	{ ONNX_OP(MaxUnpool, 2, 3), .expand = expand_max_unpool,
	  .attributes = "kernel_shape pads strides" },
	{ ONNX_OP(DeformConv, 3, 5), .expand = expand_deform_conv,
	  .attributes = "dilations group kernel_shape offset_group pads strides" },
};

ONNX_FAMILY(patches, rows);
