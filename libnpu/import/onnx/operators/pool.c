// SPDX-License-Identifier: MIT
/* Pools. What our 2-D kernels cannot do is done axis by axis, as all three kinds are separable. */
#include <math.h>

#include "import/onnx/operator.h"
#include "import/onnx/operators/window.h"

/* Each is a node. */
#define MAX_SEPARATE_TAPS 1024

struct pool {
	struct sliding sliding;
	int64_t out[MAX_WINDOW_AXES];
	int64_t overhang[MAX_WINDOW_AXES]; /* the part of the padding that ceil_mode has added */
};

static struct pool read_pool(struct expansion *x)
{
	struct pool pool = { .sliding = read_forward_sliding(x, x->in[0], NULL) };
	const bool rounds_up = int_attribute(x, "ceil_mode", 0);

	for (uint32_t i = 0; i < MAX_WINDOW_AXES; i++) {
		struct sliding_axis *axis = &pool.sliding.axes[i];
		const int64_t spare = axis->in + axis->before + axis->after - sliding_reach(axis);
		int64_t steps =
			(spare + (rounds_up ? axis->stride - 1 : 0) + axis->stride) / axis->stride -
			1;

		/* The last window does not start in the padding. */
		steps -= rounds_up && steps * axis->stride >= axis->in + axis->before;
		require(x, steps >= 0, "the window is larger than '%s' %s", x->in[0]->name,
			shape_text(&x->in[0]->shape).text);
		pool.out[i] = steps + 1;
		pool.overhang[i] = MAX(steps * axis->stride - spare, 0);
		axis->after += pool.overhang[i];
	}
	return pool;
}

static bool suits_kernel(const struct pool *pool, const struct tensor *in)
{
	for (uint32_t i = 0; i < MAX_WINDOW_AXES; i++) {
		const struct sliding_axis *axis = &pool->sliding.axes[i];

		if (axis->dilation > 1 || axis->before >= axis->size || axis->after >= axis->size)
			return false;
	}
	return pool->sliding.count < 3 && in->type != NPU_TYPE_FLOAT64;
}

static struct tensor *pool_2d(struct expansion *x, enum op_code code, struct tensor *in,
			      const struct pool *pool)
{
	const struct sliding_axis *down = &pool->sliding.axes[0], *across = &pool->sliding.axes[1];
	struct tensor *stored = to_channels_last(x, in);

	stored = emit(x, code, in, OPERANDS(stored),
		      PARAMS(SLIDING_PARAMS(down, across), TRAILING_PAD_PARAMS(down, across),
			     SET(filter_h, (double)down->size),
			     SET(filter_w, (double)across->size)));
	return from_channels_last(x, stored, rank_of(in));
}

/* The element under that tap of each window along a padded axis. */
static struct tensor *tap_of(struct expansion *x, struct tensor *padded, const struct pool *pool,
			     uint32_t axis, int64_t tap)
{
	const struct sliding_axis *own = &pool->sliding.axes[axis];
	struct range ranges[NPU_MAX_RANK] = {};

	if (own->size > MAX_SEPARATE_TAPS)
		refuse(x, "this pool with a window over %d long", MAX_SEPARATE_TAPS);
	for (uint32_t i = 0; i < rank_of(padded); i++)
		ranges[i] = (struct range){ .count = dim_of(padded, i), .step = 1 };
	ranges[2 + axis] = (struct range){ .first = tap * own->dilation,
					   .count = pool->out[axis],
					   .step = own->stride };
	return emit_ranges(x, padded, ranges);
}

static struct tensor *combine_taps(struct expansion *x, enum op_code code, struct tensor *in,
				   struct pool pool)
{
	in = apply_padding(x, in, &pool.sliding,
			   code == OP_MAXIMUM ? emit_number(x, in, -INFINITY) : NULL);
	for (uint32_t axis = 0; axis < pool.sliding.count; axis++) {
		struct tensor *result = tap_of(x, in, &pool, axis, 0);

		for (int64_t tap = 1; !x->err && tap < pool.sliding.axes[axis].size; tap++)
			result = emit_binary(x, code, result, tap_of(x, in, &pool, axis, tap));
		in = result;
	}
	return in;
}

/* Each element's index in the whole tensor, whose spatial axes may be counted in reverse. */
static struct tensor *element_indices(struct expansion *x, const struct tensor *in)
{
	struct tensor *indices = emit_iota(x, NPU_TYPE_INT64, (int64_t)tensor_elements(in));
	const uint32_t rank = rank_of(in);
	struct npu_shape shape = in->shape;
	int64_t order[NPU_MAX_RANK];

	for (uint32_t i = 0; i < rank; i++) {
		order[i] = i >= 2 && int_attribute(x, "storage_order", 0) ? rank + 1 - i : i;
		shape.dims[i] = in->shape.dims[order[i]];
	}
	return emit_transpose(x, emit_reshape(x, indices, shape),
			      (struct ints){ .at = order, .count = rank });
}

/* From the last axis on, so that the first of equal elements wins. */
static struct tensor *places_of_maxima(struct expansion *x, struct tensor *in, struct pool pool)
{
	struct sliding sliding = pool.sliding;
	struct tensor *places = element_indices(x, in), *none = emit_number(x, places, -1);

	places = apply_padding(x, places, &sliding, none);
	in = apply_padding(x, in, &pool.sliding, emit_number(x, in, -INFINITY));
	for (uint32_t axis = pool.sliding.count; axis--;) {
		struct tensor *best = tap_of(x, in, &pool, axis, 0);
		struct tensor *place = tap_of(x, places, &pool, axis, 0);

		for (int64_t tap = 1; !x->err && tap < pool.sliding.axes[axis].size; tap++) {
			struct tensor *value = tap_of(x, in, &pool, axis, tap);
			struct tensor *wins = emit_binary(x, OP_LOGICAL_OR,
							  emit_compare(x, OP_GREATER, value, best),
							  emit_compare(x, OP_EQUAL, place, none));

			best = emit_select(x, wins, value, best);
			place = emit_select(x, wins, tap_of(x, places, &pool, axis, tap), place);
		}
		in = best;
		places = place;
	}
	return places;
}

static void expand_max_pool(struct expansion *x)
{
	const struct pool pool = read_pool(x);

	if (x->err)
		return;
	if (suits_kernel(&pool, x->in[0]))
		x->out[0] = pool_2d(x, OP_MAX_POOL_2D, x->in[0], &pool);
	else
		x->out[0] = combine_taps(x, OP_MAXIMUM, x->in[0], pool);
	if (wants_output(x, 1))
		x->out[1] = places_of_maxima(x, x->in[0], pool);
}

static void expand_average_pool(struct expansion *x)
{
	struct pool pool = read_pool(x);
	struct tensor *in = x->in[0];
	struct npu_shape plane;

	if (x->err)
		return;
	if (int_attribute(x, "count_include_pad", 0)) {
		for (uint32_t i = 0; i < MAX_WINDOW_AXES; i++)
			pool.sliding.axes[i].after -= pool.overhang[i];
		in = apply_padding(x, in, &pool.sliding, NULL);
		for (uint32_t i = 0; i < MAX_WINDOW_AXES; i++)
			pool.sliding.axes[i].after = pool.overhang[i];
	}
	if (suits_kernel(&pool, in)) {
		x->out[0] = pool_2d(x, OP_AVERAGE_POOL_2D, in, &pool);
		return;
	}
	plane = in->shape;
	plane.dims[0] = plane.dims[1] = 1;
	x->out[0] = emit_div(
		x, combine_taps(x, OP_ADD, in, pool),
		combine_taps(x, OP_ADD, emit_broadcast(x, emit_number(x, in, 1), plane), pool));
}

static struct tensor *power_of(struct expansion *x, struct tensor *in, double exponent)
{
	return emit_binary(x, OP_POW, in, emit_number(x, in, exponent));
}

static uint32_t spatial_axes(struct expansion *x)
{
	require_rank(x, x->in[0], 3, NPU_MAX_RANK);
	return axis_bits(2, rank_of(x->in[0]));
}

/* The variant says whether it is global. */
static void expand_lp_pool(struct expansion *x)
{
	const double order = (double)int_attribute(x, "p", 2);
	struct tensor *sums = power_of(x, emit_unary(x, OP_ABS, x->in[0]), order);

	if (x->variant)
		sums = emit_reduce(x, OP_SUM, sums, spatial_axes(x), true);
	else
		sums = combine_taps(x, OP_ADD, sums, read_pool(x));
	x->out[0] = power_of(x, sums, 1 / order);
}

static void expand_global_pool(struct expansion *x)
{
	x->out[0] = emit_reduce(x, x->variant, x->in[0], spatial_axes(x), true);
}

static const struct onnx_operator rows[] = {
	{ ONNX_OP(MaxPool, 1, 1), .needs_images = true, .expand = expand_max_pool,
	  .output_type = gives_values_then_int64,
	  .attributes = WINDOW_ATTRIBUTES " ceil_mode storage_order" },
	{ ONNX_OP(AveragePool, 1, 1), .needs_images = true, .expand = expand_average_pool,
	  .attributes = WINDOW_ATTRIBUTES " ceil_mode count_include_pad" },
	{ ONNX_OP(LpPool, 1, 1), .expand = expand_lp_pool,
	  .attributes = WINDOW_ATTRIBUTES " ceil_mode p" },
	{ ONNX_OP(GlobalLpPool, 1, 1), .expand = expand_lp_pool, .attributes = "p",
	  .variant = true },
	{ ONNX_OP(GlobalAveragePool, 1, 1), .expand = expand_global_pool, .variant = OP_MEAN },
	{ ONNX_OP(GlobalMaxPool, 1, 1), .expand = expand_global_pool, .variant = OP_REDUCE_MAX },
};

ONNX_FAMILY(pool, rows);
