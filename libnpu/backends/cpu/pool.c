// SPDX-License-Identifier: MIT
/* Average and maximum pooling, and MEAN, SUM and extremes over neighbouring axes. */
#include <float.h>
#include <math.h>

#include "backends/cpu/split.h"
#include "kernels/simd/pool.h"
#include "ops/geometry.h"
#include "ops/quant.h"
#include "ops/reduce.h"
#include "ops/window.h"

/* The sum of this many int16, and half their number, fit an int32_t. */
#define MAX_INT16_TAPS 65534
/* Where there are too few outputs to share, threads take channels in groups of this many. */
#define CHANNEL_GROUP 256

/* An item is a group of channels of one output pixel. */
struct pool {
	struct split split;
	pool_fn kernel;
	struct pool_rule rule;
	struct window window;
	size_t element_bytes, in_bytes;
	size_t images, pixels;
	size_t whole_end; /* no window from this column of outputs on is wholly inside */
	size_t group;
	bool joins_pixels;
};

/* The taps of an output's window that are inside the input: how many, and from where. */
static size_t clip(const struct window_axis *axis, size_t output, size_t *first)
{
	int64_t start = (int64_t)output * axis->stride - axis->pad;

	*first = (size_t)MAX(start, 0);
	return (size_t)MIN(start + axis->size, axis->in) - *first;
}

/* Outputs [x, end) of a row, whose span has all but its columns. */
static void run_row(const struct pool *pool, struct pool_span span, size_t x, size_t end)
{
	const struct window_axis *axis = &pool->window.x;
	const uint8_t *const in = span.in;
	const size_t channels = span.channels;

	while (x < end) {
		size_t left, pixels = 1;

		span.columns = clip(axis, x, &left);
		if (span.columns == (size_t)axis->size)
			pixels = MIN(pool->whole_end, end) - x;
		span.in = in + left * pool->rule.pixel_stride;
		/* With stride 1, neighbours are as more channels, which fill the vectors. */
		span.channels = pool->joins_pixels ? channels * pixels : channels;
		span.pixels = pool->joins_pixels ? 1 : pixels;
		pool->kernel(&pool->rule, &span);
		span.out += pixels * pool->rule.pixel_stride;
		x += pixels;
	}
}

static void pool_work(const void *layer, const struct part *part)
{
	const struct pool *pool = layer;
	const struct window *window = &pool->window;
	const size_t width = (size_t)window->x.out, height = (size_t)window->y.out;
	size_t image = part->first, left = part->end - part->first;
	size_t x = take_digit(&image, width), y = take_digit(&image, height), group = image;

	for (image = take_digit(&group, pool->images); left; x = 0) {
		const size_t channel = group * pool->group, at = channel * pool->element_bytes;
		const size_t count = MIN(width - x, left);
		struct pool_span span = {
			.in_end = part->in + pool->in_bytes,
			.out = part->out + at +
			       ((image * height + y) * width + x) * pool->rule.pixel_stride,
			.channels = MIN(pool->group, (size_t)window->in_channels - channel),
		};
		size_t top;

		span.rows = clip(&window->y, y, &top);
		span.in = part->in + (image * (size_t)window->y.in + top) * pool->rule.row_stride +
			  at;
		run_row(pool, span, x, x + count);
		left -= count;
		if (++y < height)
			continue;
		y = 0;
		image = image + 1 < pool->images ? image + 1 : 0;
		group += !image;
	}
}

/* Whether the pixels of each window follow each other in memory. */
static bool is_one_run(const struct window *window)
{
	return window->y.size == 1 ||
	       (window->x.size == window->x.in && window->x.out == 1 && !window->x.pad);
}

/* Whether the windows are rows of one channel that follow each other, and fill any vector. */
static bool has_long_rows(const struct window *window, size_t element_bytes)
{
	const struct window_axis *x = &window->x;

	return window->in_channels == 1 && window->y.size == 1 && x->size == x->stride &&
	       x->in % x->size == 0 && x->in / x->size == x->out && !x->pad &&
	       (size_t)x->size * element_bytes >= CACHE_LINE;
}

static int pool_build(const struct cpu *cpu, struct workload *workload, const struct window *window,
		      const struct pool_rule *rule, const void **layer)
{
	const struct pool_kernels *kernels = SIMD_PICK(pool_kernels, cpu->isas);
	const struct node *node = workload->nodes[0];
	struct pool *pool = arena_new(cpu->arena, struct pool, 1);
	const bool is_extreme = rule->result == POOL_MAX || rule->result == POOL_MIN;
	size_t channels = (size_t)window->in_channels;
	uint64_t taps =
		(uint64_t)MIN(window->y.size, window->y.in) * MIN(window->x.size, window->x.in);

	if (!pool)
		return -ENOMEM;
	pool->window = *window;
	pool->element_bytes = npu_type_size(node->inputs[0]->type);
	pool->in_bytes = tensor_bytes(node->inputs[0]);
	pool->pixels = tensor_elements(node->outputs[0]) / channels;
	pool->images = pool->pixels / (size_t)window->y.out / (size_t)window->x.out;
	pool->whole_end = (size_t)(((int64_t)window->x.in + window->x.pad - window->x.size) /
					   window->x.stride +
				   1);
	pool->group = pool->pixels < cpu->threads ? CHANNEL_GROUP : channels;
	pool->rule = *rule;
	pool->rule.type = operand_type(node->inputs[0]);
	pool->rule.pixel_stride = channels * pool->element_bytes;
	pool->rule.row_stride = (size_t)window->x.in * pool->rule.pixel_stride;
	pool->rule.window_stride = (size_t)window->x.stride * pool->rule.pixel_stride;
	if (is_extreme && has_long_rows(window, pool->element_bytes))
		pool->kernel = kernels->extreme_rows;
	else if (is_extreme)
		pool->kernel = kernels->max;
	else if (rule->result == POOL_REAL_AVERAGE)
		pool->kernel = kernels->sum;
	else if (channels == 1 && window->y.size == 1 && window->x.stride >= 4)
		pool->kernel = kernels->sum_rows;
	else
		pool->kernel = is_one_run(window) && taps >= 16 ? kernels->sum_long : kernels->sum;
	pool->joins_pixels = window->x.stride == 1 && pool->group >= channels &&
			     pool->kernel != kernels->sum_long;
	pool->split = (struct split){
		.work = pool_work,
		.items = pool->pixels * DIV_ROUND_UP(channels, pool->group),
		.cycles = pool->pixels * (taps + 4) * DIV_ROUND_UP(channels, 16) +
			  cycles_to_move(pool->in_bytes),
	};
	workload->kernel = is_extreme ? kernels->max_name : kernels->sum_name;
	return split_finish(&pool->split, cpu, workload, layer);
}

static bool pool_supports(const struct cpu *cpu, const struct node *node)
{
	bool averages = node->op->code == OP_AVERAGE_POOL_2D;
	struct window window;
	int64_t taps;

	if ((!averages && node->op->code != OP_MAX_POOL_2D) ||
	    !tensor_has_type(node->inputs[0], TYPES_REAL))
		return false;
	window = node_window(node);
	taps = (int64_t)MIN(window.y.size, window.y.in) * MIN(window.x.size, window.x.in);
	return !averages ||
	       taps <= MAX_INT16_TAPS * (node->inputs[0]->type == NPU_TYPE_INT16 ? 1 : 128);
}

/* As in TFLite, a maximum starts from the lowest finite number. */
static void set_real_limits(const struct node *node, struct pool_rule *rule)
{
	node_clamp_float(node, &rule->real_min, &rule->real_max);
	if (rule->result == POOL_MAX)
		rule->real_min = MAX(rule->real_min, -FLT_MAX);
}

static int pool_create(const struct cpu *cpu, struct workload *workload, const void **layer)
{
	const struct node *node = workload->nodes[0];
	struct window window = node_window(node);
	struct pool_rule rule = { .result = node->op->code == OP_MAX_POOL_2D ? POOL_MAX :
									       POOL_AVERAGE };

	if (node->inputs[0]->type == NPU_TYPE_FLOAT32)
		set_real_limits(node, &rule);
	else
		node_clamp_int(node, &rule.min, &rule.max);
	if (node_has_float_scaling(node)) {
		rule.result = POOL_REAL_AVERAGE;
		rule.in_zero = tensor_zero_point(node->inputs[0]);
		rule.in_scale = tensor_scale(node->inputs[0]);
		rule.out_zero = tensor_zero_point(node->outputs[0]);
		rule.out_scale = tensor_scale(node->outputs[0]);
	}
	return pool_build(cpu, workload, &window, &rule, layer);
}

const struct cpu_layer pool_layer = {
	.supports = pool_supports,
	.create = pool_create,
	.execute = split_execute,
};

static bool reduce_supports(const struct cpu *cpu, const struct node *node)
{
	enum op_code code = node->op->code;
	struct reduction reduction;

	if ((code != OP_MEAN && code != OP_SUM && code != OP_REDUCE_MAX && code != OP_REDUCE_MIN) ||
	    !tensor_has_type(node->inputs[0], TYPES_REAL))
		return false;
	reduction = node_reduction(node);
	if (code == OP_REDUCE_MIN)
		return reduction.reduced.rank == 1 && reduction.reduced.strides[0] == 1 &&
		       type_bytes(node->inputs[0]->type, reduction.reduced.dims[0]) >= CACHE_LINE;
	return reduction.reduced.rank == 1 && reduction.reduced.dims[0] > 1 &&
	       (reduction.quantised || reduction.type == NUMBER_FLOAT32 || code == OP_REDUCE_MAX);
}

/* The input is one row of pixels, with the reduced axes as windows side by side. */
static int reduce_create(const struct cpu *cpu, struct workload *workload, const void **layer)
{
	const struct node *node = workload->nodes[0];
	struct reduction reduction = node_reduction(node);
	const bool is_extreme = reduction.kind == REDUCE_MAX || reduction.kind == REDUCE_MIN;
	struct int_range range = type_range(node->outputs[0]->type);
	int32_t taps = (int32_t)reduction.reduced.dims[0],
		channels = (int32_t)reduction.reduced.strides[0];
	int32_t width = (int32_t)tensor_elements(node->inputs[0]) / channels;
	struct window window = {
		.y = { .in = 1, .out = 1, .size = 1, .stride = 1 },
		.x = { .in = width, .out = width / taps, .size = taps, .stride = taps },
		.in_channels = channels,
	};
	struct pool_rule rule = {
		.result = POOL_SUM,
		.real_min = is_extreme && !reduction.from_infinity ? -FLT_MAX : -INFINITY,
		.real_max = INFINITY,
		.min = range.min,
		.max = range.max,
		.in_zero = reduction.in_zero,
		.out_zero = reduction.out_zero,
		.scale = reduction.scale,
	};

	if (is_extreme)
		rule.result = reduction.kind == REDUCE_MAX ? POOL_MAX : POOL_MIN;
	else if (reduction.float_scaling)
		rule.result = POOL_FLOAT_SCALED_SUM;
	else if (reduction.kind == REDUCE_MEAN && !reduction.quantised)
		rule.result = POOL_AVERAGE;
	return pool_build(cpu, workload, &window, &rule, layer);
}

const struct cpu_layer reduce_layer = {
	.supports = reduce_supports,
	.create = reduce_create,
	.execute = split_execute,
};
