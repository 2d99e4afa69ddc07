// SPDX-License-Identifier: MIT
/* Operators that move elements by rules that constants give. */
#include <inttypes.h>

#include "import/onnx/operator.h"

static void expand_transpose(struct expansion *x)
{
	const uint32_t rank = rank_of(x->in[0]);
	struct ints order = ints_attribute(x, "perm");
	int64_t reversed[NPU_MAX_RANK];

	for (uint32_t i = 0; i < rank; i++)
		reversed[i] = rank - 1 - i;
	if (!order.count)
		order = (struct ints){ .at = reversed, .count = rank };
	x->out[0] = emit_transpose(x, x->in[0], order);
}

static void expand_concat(struct expansion *x)
{
	uint32_t rank = 0;

	for (uint32_t i = 0; i < x->node->input_count; i++)
		rank = MAX(rank, rank_of(x->in[i]));
	x->out[0] =
		emit_concat(x, all_inputs(x), checked_axis(x, int_attribute(x, "axis", 1), rank));
}

static void expand_split(struct expansion *x)
{
	struct tensor *in = x->in[0];
	const uint32_t axis = checked_axis(x, int_attribute(x, "axis", 0), rank_of(in));
	const uint32_t count = x->node->output_count;
	const struct ints sizes = input_or_attribute(x, 1, "split");
	const int64_t length = dim_of(in, axis), even = DIV_ROUND_UP(length, count);
	int64_t first = 0;

	require(x, !sizes.count || sizes.count == count, "it has %u sizes for %u outputs",
		sizes.count, count);
	for (uint32_t i = 0; !x->err && i < count; i++) {
		const int64_t size =
			sizes.count ? CLAMP(sizes.at[i], -1, INT32_MAX) : MIN(even, length - first);

		x->out[i] = emit_slice(x, in, axis, first, first + size);
		first += size;
	}
	require(x, first == length, "its sizes add up to %" PRId64 ", not %" PRId64, first, length);
}

static struct range slice_range(int64_t start, int64_t end, int64_t step, int64_t length)
{
	int64_t distance;

	start += start < 0 ? length : 0;
	end += end < 0 ? length : 0;
	step = CLAMP(step, -INT32_MAX, INT32_MAX);
	if (!length)
		return (struct range){};
	start = CLAMP(start, 0, step > 0 ? length : length - 1);
	distance = step > 0 ? CLAMP(end, 0, length) - start : start - CLAMP(end, -1, length - 1);
	return (struct range){ .first = start,
			       .count = DIV_ROUND_UP(MAX(distance, 0), step > 0 ? step : -step),
			       .step = step };
}

static void expand_slice(struct expansion *x)
{
	struct tensor *in = x->in[0];
	const struct ints starts = input_or_attribute(x, 1, "starts");
	const struct ints ends = input_or_attribute(x, 2, "ends");
	const struct ints axes = input_or_attribute(x, 3, "axes");
	const struct ints steps = input_or_attribute(x, 4, "steps");
	struct range ranges[NPU_MAX_RANK] = {};

	require(x,
		ends.count == starts.count && (!axes.count || axes.count == starts.count) &&
			(!steps.count || steps.count == starts.count),
		"starts, ends, axes and steps differ in length");
	for (uint32_t i = 0; i < rank_of(in); i++)
		ranges[i] = (struct range){ .count = dim_of(in, i), .step = 1 };
	for (uint32_t i = 0; !x->err && i < starts.count; i++) {
		const uint32_t axis = checked_axis(x, axes.count ? axes.at[i] : i, rank_of(in));
		const int64_t step = steps.count ? steps.at[i] : 1;

		if (require(x, step, "a step is 0"))
			ranges[axis] =
				slice_range(starts.at[i], ends.at[i], step, dim_of(in, axis));
	}
	x->out[0] = emit_ranges(x, in, ranges);
}

static void expand_expand(struct expansion *x)
{
	x->out[0] = emit_broadcast(x, x->in[0], checked_shape(x, known_ints(x, x->in[1])));
}

static void expand_tile(struct expansion *x)
{
	if (require_known(x, x->in[1]))
		x->out[0] = emit(x, OP_TILE, x->in[0], all_inputs(x), NULL);
}

enum pad_mode {
	PAD_CONSTANT,
	PAD_REFLECT,
	PAD_EDGE,
	PAD_WRAP,
};

static int64_t padded_source(enum pad_mode mode, int64_t at, int64_t length)
{
	const int64_t period = mode == PAD_WRAP ? length : MAX(2 * (length - 1), 1);
	const int64_t phase = (at % period + period) % period;

	if (mode == PAD_EDGE)
		return CLAMP(at, 0, length - 1);
	return phase < length ? phase : period - phase;
}

/* The elements that stand at [first, first + count), which lies outside the axis. */
static struct tensor *margin(struct expansion *x, struct tensor *in, uint32_t axis,
			     enum pad_mode mode, int64_t first, int64_t count)
{
	const int64_t length = dim_of(in, axis);
	struct range ranges[NPU_MAX_RANK] = {};
	int64_t *sources;

	for (uint32_t i = 0; i < rank_of(in); i++)
		ranges[i] = (struct range){ .count = dim_of(in, i), .step = 1 };
	ranges[axis] = (struct range){ .first = padded_source(mode, first, length),
				       .count = count,
				       .step = mode == PAD_WRAP ? 1 : -1 };
	if (count < (mode == PAD_EDGE ? 2 : length))
		return emit_ranges(x, in, ranges);
	if (count > 1 << 24) {
		expansion_fail(x, -E2BIG, "it repeats over the limit of 2^24 elements of an axis");
		return &x->failed;
	}
	sources = arena_new(x->arena, int64_t, count);
	if (!expansion_note(x, sources ? 0 : -ENOMEM))
		return &x->failed;
	for (int64_t i = 0; i < count; i++)
		sources[i] = padded_source(mode, first + i, length);
	return emit_gather(x, in,
			   emit_ints(x, NPU_TYPE_INT64,
				     (struct ints){ .at = sources, .count = (uint32_t)count }),
			   axis);
}

static struct tensor *pad_with_own_elements(struct expansion *x, struct tensor *in,
					    const int64_t (*amounts)[2], enum pad_mode mode)
{
	for (uint32_t axis = 0; !x->err && axis < rank_of(in); axis++) {
		const int64_t before = amounts[axis][0], after = amounts[axis][1];

		if ((!before && !after) ||
		    !require(x, dim_of(in, axis), "axis %u has no elements to repeat", axis))
			continue;
		in = emit_concat(x,
				 OPERANDS(margin(x, in, axis, mode, -before, before), in,
					  margin(x, in, axis, mode, dim_of(in, axis), after)),
				 axis);
	}
	return in;
}

static struct tensor *pad_value(struct expansion *x)
{
	struct tensor *value = optional_input(x, 2);

	if (value && tensor_elements(value))
		return emit_reshape(x, value, (struct npu_shape){});
	if (float_attribute(x, "value", 0) == 0)
		return NULL;
	return emit_number(x, x->in[0], float_attribute(x, "value", 0));
}

static void expand_pad(struct expansion *x)
{
	const enum pad_mode mode =
		choice_attribute(x, "mode", CHOICES("constant", "reflect", "edge", "wrap"));
	const struct ints pads = input_or_attribute(x, 1, "pads");
	const struct ints axes = input_or_attribute(x, 3, "axes");
	struct tensor *in = x->in[0];
	const uint32_t rank = rank_of(in), count = axes.count ? axes.count : rank;
	int64_t amounts[NPU_MAX_RANK][2] = {};

	require(x, pads.count == 2 * count, "it has %u pads for %u axes", pads.count, count);
	for (uint32_t i = 0; !x->err && i < count; i++) {
		const uint32_t axis = checked_axis(x, axes.count ? axes.at[i] : i, rank);
		const int64_t before = CLAMP(pads.at[i], INT32_MIN, INT32_MAX);
		const int64_t after = CLAMP(pads.at[count + i], INT32_MIN, INT32_MAX);

		in = emit_slice(x, in, axis, MAX(-before, 0), dim_of(in, axis) + MIN(after, 0));
		amounts[axis][0] = MAX(before, 0);
		amounts[axis][1] = MAX(after, 0);
	}
	if (mode == PAD_CONSTANT)
		x->out[0] = emit_pad(x, in, amounts, pad_value(x));
	else
		x->out[0] = pad_with_own_elements(x, in, amounts, mode);
}

static int64_t block_size(struct expansion *x)
{
	const int64_t size = int_attribute(x, "blocksize", 0);

	if (!require_rank(x, x->in[0], 4, 4) ||
	    !expansion_note(x, check_range("blocksize", size, 1, UINT16_MAX)))
		return 1;
	return size;
}

static void expand_depth_to_space(struct expansion *x)
{
	struct tensor *in = x->in[0];
	const int64_t size = block_size(x), channels = dim_of(in, 1) / (size * size);
	const int64_t images = dim_of(in, 0), height = dim_of(in, 2), width = dim_of(in, 3);

	if (choice_attribute(x, "mode", CHOICES("DCR", "CRD"))) {
		in = emit_reshape(x, in, SHAPE(x, images, channels, size, size, height, width));
		in = emit_transpose(x, in, INTS(0, 1, 4, 2, 5, 3));
	} else {
		in = emit_reshape(x, in, SHAPE(x, images, size, size, channels, height, width));
		in = emit_transpose(x, in, INTS(0, 3, 4, 1, 5, 2));
	}
	x->out[0] = emit_reshape(x, in, SHAPE(x, images, channels, height * size, width * size));
}

static void expand_space_to_depth(struct expansion *x)
{
	struct tensor *in = x->in[0];
	const int64_t size = block_size(x), images = dim_of(in, 0), channels = dim_of(in, 1);
	const int64_t height = dim_of(in, 2) / size, width = dim_of(in, 3) / size;

	in = emit_reshape(x, in, SHAPE(x, images, channels, height, size, width, size));
	if (choice_attribute(x, "mode", CHOICES("DCR", "CRD")))
		in = emit_transpose(x, in, INTS(0, 1, 3, 5, 2, 4));
	else
		in = emit_transpose(x, in, INTS(0, 3, 5, 1, 2, 4));
	x->out[0] = emit_reshape(x, in, SHAPE(x, images, channels * size * size, height, width));
}

#define MOVES .op.flags = OP_MOVES
#define MOVES_WEIGHTS MOVES, .op.weight_inputs = 1 << 0

static const struct onnx_operator rows[] = {
	{ ONNX_OP(Transpose, 1, 1), MOVES_WEIGHTS, .expand = expand_transpose,
	  .attributes = "perm" },
	{ ONNX_OP(Concat, 1, OP_ANY_COUNT), MOVES, .expand = expand_concat, .attributes = "axis" },
	{ ONNX_OP(Split, 1, 2), MOVES_WEIGHTS, .expand = expand_split,
	  .attributes = "axis split num_outputs" },
	{ ONNX_OP(Slice, 1, 5), MOVES_WEIGHTS, .expand = expand_slice,
	  .attributes = "starts ends axes" },
	{ ONNX_OP(Expand, 2, 2), MOVES, .expand = expand_expand },
	{ ONNX_OP(Tile, 2, 2), MOVES, .expand = expand_tile },
	{ ONNX_OP(Pad, 1, 4), .expand = expand_pad, .attributes = "mode pads value" },
	{ ONNX_OP(DepthToSpace, 1, 1), .expand = expand_depth_to_space,
	  .attributes = "blocksize mode" },
	{ ONNX_OP(SpaceToDepth, 1, 1), .expand = expand_space_to_depth,
	  .attributes = "blocksize mode" },
};

ONNX_FAMILY(movement, rows);
