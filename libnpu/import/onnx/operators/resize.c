// SPDX-License-Identifier: MIT
/* Resize and Upsample: one of our two resizes if it samples alike, and else axis by axis. */
#include "kernels/ref/resize.h"

#include <math.h>

#include "import/onnx/operator.h"
#include "kernels/ref/sampling.h"

#define MAX_TAPS (1 << 24)

enum filter {
	NEAREST,
	LINEAR,
	CUBIC,
};

enum coordinates {
	HALF_PIXEL,
	HALF_PIXEL_SYMMETRIC,
	PYTORCH_HALF_PIXEL,
	ALIGN_CORNERS,
	ASYMMETRIC,
	TF_HALF_PIXEL_FOR_NN,
	TF_CROP_AND_RESIZE,
};

enum rounding {
	ROUND_PREFER_FLOOR,
	ROUND_PREFER_CEIL,
	FLOOR,
	CEIL,
	CEIL_IF_SHRINKING, /* before opset 11 */
};

enum aspect_policy {
	STRETCH,
	NOT_LARGER,
	NOT_SMALLER,
};

struct scaled_axis {
	int64_t in, out;
	float scale, start, end;
};

struct sampling {
	enum filter filter;
	enum coordinates coordinates;
	enum rounding rounding;
	bool antialias, excludes_outside;
	double cubic_a;
	struct scaled_axis axes[NPU_MAX_RANK];
};

/* In floats, as ONNX Runtime has it, since the last bit decides between two nearest elements. */
static float position(const struct sampling *sampling, const struct scaled_axis *axis,
		      int64_t index)
{
	const float at = (float)index, in = (float)axis->in, out = (float)axis->out;
	const float centered = (at + 0.5f) / axis->scale - 0.5f;

	switch (sampling->coordinates) {
	case HALF_PIXEL_SYMMETRIC:
		return in / 2 * (1 - out / (axis->scale * in)) + (at + 0.5f) / axis->scale - 0.5f;
	case PYTORCH_HALF_PIXEL:
		return axis->out > 1 ? centered : 0;
	case ALIGN_CORNERS:
		return axis->out > 1 ? at * (in - 1) / (out - 1) : 0;
	case ASYMMETRIC:
		return at / axis->scale;
	case TF_HALF_PIXEL_FOR_NN:
		return (at + 0.5f) / axis->scale;
	case TF_CROP_AND_RESIZE:
		if (axis->out == 1)
			return 0.5f * (axis->start + axis->end) * (in - 1);
		return axis->start * (in - 1) +
		       at * (axis->end - axis->start) * (in - 1) / (out - 1);
	default:
		return centered;
	}
}

/* Held near enough to the axis to be counted in integers, even if it is NaN. */
static double bounded_position(const struct sampling *sampling, const struct scaled_axis *axis,
			       int64_t index)
{
	return fmin(fmax(position(sampling, axis, index), -1), (double)axis->in);
}

static int64_t nearest_index(const struct sampling *sampling, const struct scaled_axis *axis,
			     int64_t index)
{
	const double at = bounded_position(sampling, axis, index);
	const double rounded[] = {
		[ROUND_PREFER_FLOOR] = ceil(at - 0.5),
		[ROUND_PREFER_CEIL] = floor(at + 0.5),
		[FLOOR] = floor(at),
		[CEIL] = ceil(at),
		[CEIL_IF_SHRINKING] = axis->scale < 1 ? ceil(at) : floor(at),
	};

	return CLAMP((int64_t)rounded[sampling->rounding], 0, axis->in - 1);
}

static bool is_unchanged(const struct scaled_axis *axis)
{
	return axis->in == axis->out && axis->scale == 1 && axis->start == 0 && axis->end == 1;
}

static bool samples_alike(const struct sampling *sampling, const struct scaled_axis *axis,
			  struct resize_axis plain)
{
	plain.in = (int32_t)axis->in;
	plain.out = (int32_t)axis->out;
	if (sampling->antialias && axis->scale < 1)
		return false;
	for (int32_t i = 0; i < plain.out; i++) {
		const double at = CLAMP(bounded_position(sampling, axis, i), 0, plain.in - 1);
		const struct resize_tap tap = resize_bilinear_tap(&plain, NUMBER_FLOAT32, i);
		const double plain_at = (double)tap.low + (tap.low == tap.high ? 0 : tap.weight);

		if (sampling->filter == LINEAR && fabs(at - plain_at) > (at + 1) * 0x1p-21)
			return false;
		if (sampling->filter == NEAREST &&
		    nearest_index(sampling, axis, i) != (int64_t)resize_nearest_tap(&plain, i))
			return false;
	}
	return true;
}

static bool has_image_kernel(const struct sampling *sampling, const struct tensor *in)
{
	if (sampling->coordinates == TF_CROP_AND_RESIZE || rank_of(in) < 3 || rank_of(in) > 4)
		return false;
	if (sampling->filter == NEAREST)
		return type_is_in(in->type, TYPES_REAL);
	return sampling->filter == LINEAR && in->type == NPU_TYPE_FLOAT32;
}

/* NULL if neither of our resizes does it. A model from TensorFlow has its channels last already. */
static struct tensor *resize_image(struct expansion *x, const struct sampling *sampling,
				   struct tensor *in)
{
	static const struct resize_axis ways[] = { {},
						   { .half_pixel_centers = true },
						   { .align_corners = true } };
	const bool is_stored = !is_unchanged(&sampling->axes[1]);
	const struct scaled_axis *down = &sampling->axes[is_stored ? 1 : 2], *across = down + 1;

	if (!has_image_kernel(sampling, in) || !is_unchanged(&sampling->axes[0]) ||
	    (is_stored && (rank_of(in) != 4 || !is_unchanged(&sampling->axes[3]))))
		return NULL;
	for (const struct resize_axis *way = ways; way < ways + ARRAY_SIZE(ways); way++) {
		struct tensor *stored;

		if (!samples_alike(sampling, down, *way) || !samples_alike(sampling, across, *way))
			continue;
		stored = is_stored ? in : to_channels_last(x, in);
		stored = emit(x,
			      sampling->filter == LINEAR ? OP_RESIZE_BILINEAR :
							   OP_RESIZE_NEAREST_NEIGHBOR,
			      in,
			      OPERANDS(stored,
				       emit_ints(x, NPU_TYPE_INT32, INTS(down->out, across->out))),
			      PARAMS(SET(align_corners, way->align_corners),
				     SET(half_pixel_centers, way->half_pixel_centers)));
		return is_stored ? stored : from_channels_last(x, stored, rank_of(in));
	}
	return NULL;
}

static double filter_weight(const struct sampling *sampling, double distance)
{
	if (sampling->filter == LINEAR)
		return MAX(1 - fabs(distance), 0);
	return cubic_weight(sampling->cubic_a, distance);
}

/* Against aliasing, the filter is widened by the inverse of this. */
static double sharpness(const struct sampling *sampling, const struct scaled_axis *axis)
{
	return sampling->antialias ? MIN(axis->scale, 1) : 1;
}

static void fill_taps(const struct sampling *sampling, const struct scaled_axis *axis,
		      int64_t index, int64_t taps, int64_t *sources, double *weights)
{
	const double at = bounded_position(sampling, axis, index);
	const int64_t first = (int64_t)floor(at) + 1 - taps / 2;
	double sum = 0;

	for (int64_t i = 0; i < taps; i++) {
		sources[i] = CLAMP(first + i, 0, axis->in - 1);
		weights[i] = filter_weight(sampling,
					   ((double)(first + i) - at) * sharpness(sampling, axis));
		if (sampling->excludes_outside && sources[i] != first + i)
			weights[i] = 0;
		sum += weights[i];
	}
	for (int64_t i = 0; sum != 0 && i < taps; i++)
		weights[i] /= sum;
}

/* The tensor with axes of 1 after its own, so that its first is that axis of like. */
static struct tensor *along_axis(struct expansion *x, struct tensor *table, uint32_t axis,
				 const struct tensor *like)
{
	return emit_unsqueeze(x, table, axis_bits(rank_of(table), rank_of(like) - axis));
}

static struct tensor *pick_along(struct expansion *x, const struct sampling *sampling,
				 struct tensor *in, uint32_t axis)
{
	const struct scaled_axis *own = &sampling->axes[axis];
	int64_t *sources = expansion_new(x, int64_t, own->out);

	for (int64_t i = 0; sources && i < own->out; i++)
		sources[i] = nearest_index(sampling, own, i);
	return emit_gather(
		x, in, emit_constant(x, NPU_TYPE_INT64, SHAPE(x, own->out), sources, false), axis);
}

static struct tensor *filter_along(struct expansion *x, const struct sampling *sampling,
				   struct tensor *in, uint32_t axis)
{
	const struct scaled_axis *own = &sampling->axes[axis];
	const double reach = ceil((sampling->filter == CUBIC ? 2 : 1) / sharpness(sampling, own));
	const int64_t taps = 2 * (int64_t)MIN(reach, MAX_TAPS), count = taps * own->out;
	int64_t *sources = expansion_new(x, int64_t, count);
	double *weights = expansion_new(x, double, count);
	struct npu_shape shape = {};
	struct tensor *table;

	if (x->err || !expansion_note(x, shape_insert(&shape, &in->shape, axis + 1, taps)))
		return in;
	shape.dims[axis] = (int32_t)own->out;
	for (int64_t i = 0; i < own->out; i++)
		fill_taps(sampling, own, i, taps, sources + i * taps, weights + i * taps);
	table = emit_constant(x, NPU_TYPE_INT64, SHAPE(x, count), sources, false);
	in = emit_reshape(x, emit_gather(x, in, table, axis), shape);
	table = emit_constant(x, NPU_TYPE_FLOAT64, SHAPE(x, own->out, taps), weights, false);
	in = emit_mul(x, in, along_axis(x, emit_cast(x, table, in->type), axis, in));
	return emit_reduce(x, OP_SUM, in, 1u << (axis + 1), false);
}

static struct tensor *extrapolate_along(struct expansion *x, const struct sampling *sampling,
					struct tensor *in, uint32_t axis)
{
	const struct scaled_axis *own = &sampling->axes[axis];
	bool *is_inside = expansion_new(x, bool, own->out);
	struct tensor *table;

	for (int64_t i = 0; is_inside && i < own->out; i++) {
		const float at = position(sampling, own, i);

		is_inside[i] = at >= 0 && at <= (float)(own->in - 1);
	}
	table = emit_constant(x, NPU_TYPE_BOOL, SHAPE(x, own->out), is_inside, false);
	return emit_select(x, along_axis(x, table, axis, in), in,
			   emit_number(x, in, float_attribute(x, "extrapolation_value", 0)));
}

static struct tensor *resize_axes(struct expansion *x, const struct sampling *sampling,
				  struct tensor *in)
{
	const enum npu_type type = in->type;
	const uint32_t rank = rank_of(in);
	const bool is_rounded = sampling->filter != NEAREST && !is_float(in);

	if (is_rounded)
		in = emit_cast(x, in,
			       npu_type_size(type) > 2 ? NPU_TYPE_FLOAT64 : NPU_TYPE_FLOAT32);
	for (uint32_t axis = 0; !x->err && axis < rank; axis++) {
		if (is_unchanged(&sampling->axes[axis]))
			continue;
		if (sampling->filter == NEAREST)
			in = pick_along(x, sampling, in, axis);
		else
			in = filter_along(x, sampling, in, axis);
	}
	for (uint32_t axis = 0; !x->err && axis < rank; axis++)
		if (sampling->coordinates == TF_CROP_AND_RESIZE &&
		    !is_unchanged(&sampling->axes[axis]))
			in = extrapolate_along(x, sampling, in, axis);
	return is_rounded ? emit_cast(x, emit_unary(x, OP_ROUND, in), type) : in;
}

struct floats {
	const float *at;
	size_t count;
};

/* Empty if the input is left out. */
static struct floats known_floats(struct expansion *x, uint32_t input)
{
	struct tensor *tensor = optional_input(x, input);

	if (!tensor || !tensor_elements(tensor) || !require_known(x, tensor))
		return (struct floats){};
	tensor = emit_cast(x, tensor, NPU_TYPE_FLOAT32);
	if (!require_known(x, tensor))
		return (struct floats){};
	return (struct floats){ .at = tensor->data, .count = tensor_elements(tensor) };
}

static struct floats read_scales(struct expansion *x)
{
	const struct onnx_attribute *scales = node_attribute(x->node, "scales");

	if (scales)
		return (struct floats){ .at = scales->floats.at, .count = scales->floats.count };
	return known_floats(x, x->variant || x->opset < 11 ? 1 : 2);
}

/* The axes that the lists of scales, sizes and bounds are about. */
struct listed_axes {
	struct scaled_axis *at[NPU_MAX_RANK];
	uint32_t count;
};

static struct listed_axes read_axes(struct expansion *x, struct sampling *sampling)
{
	const struct ints axes = ints_attribute(x, "axes");
	const uint32_t rank = rank_of(x->in[0]);
	struct listed_axes listed = { .count = axes.count ? axes.count : rank };

	for (uint32_t i = 0; i < NPU_MAX_RANK; i++)
		sampling->axes[i] = (struct scaled_axis){
			.in = dim_of(x->in[0], i), .out = dim_of(x->in[0], i), .scale = 1, .end = 1
		};
	if (!require(x, (uint32_t)__builtin_popcount(checked_axes(x, axes, rank)) == axes.count,
		     "it names an axis twice"))
		return (struct listed_axes){};
	for (uint32_t i = 0; i < listed.count; i++)
		listed.at[i] = &sampling->axes[axes.count ? axis_resolve(axes.at[i], rank) : i];
	return listed;
}

static void set_length(struct expansion *x, struct scaled_axis *axis, double length)
{
	if (length > MAX_TAPS && length != (double)axis->in)
		expansion_fail(x, -E2BIG, "an axis would be over the limit of 2^24 elements");
	if (require(x, length >= 0 && (axis->in || length < 1),
		    "an axis of %d cannot become %g long", (int)axis->in, length))
		axis->out = (int64_t)length;
}

static void apply_scales(struct expansion *x, const struct sampling *sampling,
			 struct listed_axes axes, struct floats scales)
{
	for (uint32_t i = 0; i < axes.count; i++) {
		struct scaled_axis *axis = axes.at[i];
		const float length = scales.at[i] * (float)axis->in;

		if (!require(x, scales.at[i] > 0, "a scale is not positive"))
			return;
		axis->scale = scales.at[i];
		if (axis->scale != 1)
			set_length(x, axis, length);
		/* ONNX's releases disagree on whether the last corner is that of a whole element.
		 */
		if (sampling->coordinates == ALIGN_CORNERS && axis->scale < 1 &&
		    length != floorf(length))
			refuse(x, "align_corners with scales that shrink to no whole size");
	}
}

static void apply_sizes(struct expansion *x, struct listed_axes axes, struct ints sizes)
{
	const enum aspect_policy policy = choice_attribute(
		x, "keep_aspect_ratio_policy", CHOICES("stretch", "not_larger", "not_smaller"));
	float common = policy == NOT_LARGER ? INFINITY : 0;

	for (uint32_t i = 0; i < axes.count; i++) {
		struct scaled_axis *axis = axes.at[i];

		axis->scale = axis->in ? (float)sizes.at[i] / (float)axis->in : 1;
		common = policy == NOT_LARGER ? MIN(common, axis->scale) : MAX(common, axis->scale);
		if (policy == STRETCH)
			set_length(x, axis, (double)sizes.at[i]);
	}
	for (uint32_t i = 0; policy != STRETCH && i < axes.count; i++) {
		axes.at[i]->scale = common;
		set_length(x, axes.at[i], roundf(common * (float)axes.at[i]->in));
	}
}

static void read_geometry(struct expansion *x, struct sampling *sampling)
{
	const struct listed_axes axes = read_axes(x, sampling);
	const struct floats scales = read_scales(x);
	const struct ints sizes = input_or_attribute(x, 3, "sizes");
	struct floats bounds;

	if (!require(x, !scales.count != !sizes.count && scales.count + sizes.count == axes.count,
		     "it has %zu scales and %u sizes for %u axes", scales.count, sizes.count,
		     axes.count))
		return;
	if (scales.count)
		apply_scales(x, sampling, axes, scales);
	else
		apply_sizes(x, axes, sizes);
	if (sampling->coordinates != TF_CROP_AND_RESIZE)
		return;
	bounds = known_floats(x, 1);
	require(x, bounds.count == (size_t)2 * axes.count, "roi has %zu elements for %u axes",
		bounds.count, axes.count);
	for (uint32_t i = 0; !x->err && i < axes.count; i++) {
		axes.at[i]->start = bounds.at[i];
		axes.at[i]->end = bounds.at[axes.count + i];
	}
}

static struct sampling read_sampling(struct expansion *x)
{
	struct sampling sampling = {
		.filter = choice_attribute(x, "mode", CHOICES("nearest", "linear", "cubic")),
		.coordinates = choice_attribute(x, "coordinate_transformation_mode",
						CHOICES("half_pixel", "half_pixel_symmetric",
							"pytorch_half_pixel", "align_corners",
							"asymmetric", "tf_half_pixel_for_nn",
							"tf_crop_and_resize")),
		.rounding = choice_attribute(
			x, "nearest_mode",
			CHOICES("round_prefer_floor", "round_prefer_ceil", "floor", "ceil")),
		.excludes_outside = int_attribute(x, "exclude_outside", 0),
		.cubic_a = float_attribute(x, "cubic_coeff_a", -0.75f),
	};

	sampling.antialias = sampling.filter != NEAREST && int_attribute(x, "antialias", 0);
	if (x->variant || x->opset < 11) {
		sampling.coordinates = ASYMMETRIC;
		sampling.rounding = CEIL_IF_SHRINKING;
	}
	read_geometry(x, &sampling);
	return sampling;
}

/* The variant says whether it is Upsample. */
static void expand_resize(struct expansion *x)
{
	const struct sampling sampling = read_sampling(x);
	struct tensor *in = x->in[0];
	int64_t dims[NPU_MAX_RANK];
	bool is_empty = false, is_same = true;
	struct npu_shape shape;

	for (uint32_t i = 0; i < rank_of(in); i++) {
		dims[i] = sampling.axes[i].out;
		is_empty |= !dims[i];
		is_same &= is_unchanged(&sampling.axes[i]);
	}
	shape = checked_shape(x, (struct ints){ .at = dims, .count = rank_of(in) });
	if (x->err)
		return;
	if (is_empty) {
		x->out[0] = emit_zeros(x, in, shape);
		return;
	}
	x->out[0] = is_same ? in : resize_image(x, &sampling, in);
	if (!x->out[0])
		x->out[0] = resize_axes(x, &sampling, in);
}

static const struct onnx_operator rows[] = {
	{ ONNX_OP(Resize, 1, 4), .expand = expand_resize,
	  .attributes = "antialias axes coordinate_transformation_mode cubic_coeff_a "
			"exclude_outside extrapolation_value keep_aspect_ratio_policy mode "
			"nearest_mode" },
	{ ONNX_OP(Upsample, 1, 2), .expand = expand_resize, .variant = true,
	  .attributes = "mode scales" },
};

ONNX_FAMILY(resize, rows);
