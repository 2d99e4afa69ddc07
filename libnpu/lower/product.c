// SPDX-License-Identifier: MIT
#include "lower/product.h"

#include <string.h>

#include "kernels/move.h"
#include "ops/matmul.h"
#include "ops/quant.h"

/* Elements that are gathered, and then converted together. */
#define GATHERED 256
/* Rows that stay in the first-level cache while they are transposed, and fill a vector of bytes. */
#define TRANSPOSED_ROWS 64

struct product product_operands(const struct node *node)
{
	return (struct product){
		.node = node,
		.in = node->inputs[node->op->typed_input],
		.weights = node->inputs[1],
		.bias = node_input(node, node->op->code == OP_TRANSPOSE_CONV ? 3 : 2),
		.out = node->outputs[0],
		.groups = 1,
		.matrices = 1,
	};
}

static struct window_axis pointwise_axis(int32_t pixels)
{
	return (struct window_axis){
		.in = pixels, .out = pixels, .size = 1, .stride = 1, .dilation = 1
	};
}

struct product product_of_rows(const struct node *node, size_t rows)
{
	const struct ref_matmul matmul = node_matmul(node);
	struct product product = product_operands(node);

	product.window = (struct window){
		.batches = 1,
		.y = pointwise_axis((int32_t)rows),
		.x = pointwise_axis(1),
		.in_channels = (int32_t)matmul.depth,
		.out_channels = (int32_t)matmul.columns,
	};
	product.depth = matmul.depth;
	product.matrices = shape_span(&product.weights->shape, 0, product.weights->shape.rank - 2);
	product.order = matmul.weights_transposed ? WEIGHTS_BY_CHANNEL : WEIGHTS_BY_DEPTH;
	return product;
}

struct product product_of_layer(const struct node *node)
{
	struct product product = product_operands(node);

	if (node->op->code == OP_FULLY_CONNECTED)
		return product_of_rows(node,
				       tensor_elements(product.out) / tensor_channels(product.out));
	product.window = node_window(node);
	product.depth = (size_t)product.window.y.size * (size_t)product.window.x.size;
	if (node->op->code == OP_DEPTHWISE_CONV_2D) {
		product.is_depthwise = true;
		product.order = WEIGHTS_BY_DEPTH;
	} else {
		product.depth *= tensor_channels(product.weights);
		product.groups = tensor_channels(product.in) / tensor_channels(product.weights);
	}
	return product;
}

struct window transposed_window(const struct node *node)
{
	struct window reversed = node_reversed_window(node), window = reversed;

	window.y.in = reversed.y.out;
	window.y.out = reversed.y.in;
	window.x.in = reversed.x.out;
	window.x.out = reversed.x.in;
	window.in_channels = reversed.out_channels;
	window.out_channels = reversed.in_channels;
	return window;
}

static struct window_axis axis_of_blocks(const struct window_axis *axis)
{
	const int32_t taps = (int32_t)DIV_ROUND_UP((int64_t)axis->size, axis->stride);

	return (struct window_axis){
		.in = axis->in,
		.out = (int32_t)DIV_ROUND_UP((int64_t)axis->out + block_crop(axis), axis->stride),
		.size = taps,
		.stride = 1,
		.dilation = 1,
		.pad = taps - 1 - axis->pad / axis->stride,
	};
}

struct product product_of_blocks(const struct node *node)
{
	const struct window whole = transposed_window(node);
	struct product product = product_operands(node);
	struct window *window = &product.window;

	*window = whole;
	window->y = axis_of_blocks(&whole.y);
	window->x = axis_of_blocks(&whole.x);
	window->out_channels *= whole.y.stride * whole.x.stride;
	product.depth = (size_t)window->y.size * (size_t)window->x.size * (size_t)whole.in_channels;
	product.order = WEIGHTS_TRANSPOSED_CONV;
	return product;
}

void product_widen(struct product *product, int32_t pixels)
{
	struct window *window = &product->window;
	const struct window_axis x = window->x;
	const int32_t outputs = pixels / x.stride, pad = DIV_ROUND_UP(x.pad, pixels);

	product->lead = pad * pixels - x.pad;
	window->x = (struct window_axis){
		.in = x.in / pixels,
		.out = x.out / outputs,
		.size = DIV_ROUND_UP(product->lead + (outputs - 1) * x.stride + x.size, pixels),
		.stride = 1,
		.dilation = 1,
		.pad = pad,
	};
	window->in_channels *= pixels;
	window->out_channels *= outputs;
	product->depth =
		(size_t)window->y.size * (size_t)window->x.size * (size_t)window->in_channels;
	product->order = WEIGHTS_WIDENED;
}

/* Elements of the weights' tensor that are step apart; or zeros, where no tap reaches a pixel. */
struct weight_run {
	size_t first, step, count;
	bool is_zero;
};

/* Filter tap k reaches pixel k % stride of a block, from k / stride inputs before it. */
static struct weight_run block_tap(const struct product *product, size_t channel, size_t k)
{
	const struct window_params *params = product->node->params;
	const int32_t *filter = product->weights->shape.dims;
	const size_t inputs = (size_t)filter[3], pixel = channel / (size_t)filter[0];
	const size_t across = (size_t)params->stride_w, width = (size_t)product->window.x.size;
	const size_t taps_left = product->depth / inputs - 1 - k / inputs;
	const size_t y = taps_left / width * (size_t)params->stride_h + pixel / across;
	const size_t x = taps_left % width * across + pixel % across;
	const size_t row = channel % (size_t)filter[0] * (size_t)filter[1] + y;

	return (struct weight_run){
		.first = (row * (size_t)filter[2] + x) * inputs + k % inputs,
		.step = 1,
		.count = inputs - k % inputs,
		.is_zero = y >= (size_t)filter[1] || x >= (size_t)filter[2],
	};
}

/* Each row of the wide window has one row of the filter, between zeros. */
static struct weight_run widened_row(const struct product *product, size_t channel, size_t k)
{
	const struct window_params *params = product->node->params;
	const int32_t *filter = product->weights->shape.dims;
	const size_t output = channel / (size_t)filter[0], inputs = (size_t)filter[3];
	const size_t wide = product->depth / (size_t)filter[1], at = k % wide;
	const size_t start = ((size_t)product->lead + output * (size_t)params->stride_w) * inputs;
	const size_t length = (size_t)filter[2] * inputs;
	const size_t row = channel % (size_t)filter[0] * (size_t)filter[1] + k / wide;

	if (at < start || at >= start + length)
		return (struct weight_run){ .count = (at < start ? start : wide) - at,
					    .is_zero = true };
	return (struct weight_run){ .first = row * length + at - start,
				    .step = 1,
				    .count = start + length - at };
}

/* The longest run from a channel's weight number k on. */
static struct weight_run run_at(const struct product *product, size_t channel, size_t k)
{
	const size_t channels = (size_t)product->window.out_channels, depth = product->depth;
	struct weight_run run = { .first = channel * depth + k, .step = 1, .count = depth - k };

	if (product->order == WEIGHTS_TRANSPOSED_CONV)
		return block_tap(product, channel, k);
	if (product->order == WEIGHTS_WIDENED)
		return widened_row(product, channel, k);
	if (product->order == WEIGHTS_BY_DEPTH) {
		run.first = (channel / channels * depth + k) * channels + channel % channels;
		run.step = channels;
	}
	return run;
}

ALWAYS_INLINE void gather(char *to, const char *from, const struct weight_run *run, size_t size)
{
	for (size_t i = 0; i < run->count; i++)
		memcpy(to + i * size, from + i * run->step * size, size);
}

static void copy_run(const struct tensor *weights, const struct weight_run *run, size_t size,
		     void *to)
{
	const char *from = weights->data;

	if (run->is_zero)
		memset(to, size == 1 ? tensor_zero_point(weights) : 0, run->count * size);
	else if (run->step == 1)
		memcpy(to, from + run->first * size, run->count * size);
	else if (size == 1)
		gather(to, from + run->first, run, 1);
	else if (size == 2)
		gather(to, from + run->first * 2, run, 2);
	else
		gather(to, from + run->first * 4, run, 4);
}

/* Neighbouring channels share cache lines, so they are read together. */
static void transpose_channels(const struct product *product, size_t first, size_t count,
			       uint8_t *to)
{
	const struct move_kernels *move = SIMD_PICK(move_kernels, isa_detect());
	const size_t size = npu_type_size(product->weights->type), depth = product->depth;
	const size_t channels = (size_t)product->window.out_channels;

	for (size_t c = first, part; c < first + count; c += part, to += part * depth * size) {
		part = MIN(first + count - c, channels - c % channels);
		for (size_t k = 0; k < depth; k += TRANSPOSED_ROWS)
			move->transpose(&(struct matrix_move){
				.to = to + k * size,
				.from = (const uint8_t *)product->weights->data +
					run_at(product, c, k).first * size,
				.to_stride = depth * size,
				.from_stride = channels * size,
				.rows = MIN(depth - k, TRANSPOSED_ROWS),
				.columns = part,
				.size = size });
	}
}

void product_read_weights(const struct product *product, size_t first, size_t count, void *to)
{
	const size_t size = npu_type_size(product->weights->type), depth = product->depth;
	struct weight_run run;

	if (product->order == WEIGHTS_BY_DEPTH) {
		transpose_channels(product, first, count, to);
		return;
	}
	for (size_t c = 0; c < count; c++) {
		for (size_t k = 0; k < depth; k += run.count) {
			run = run_at(product, first + c, k);
			copy_run(product->weights, &run, size, (char *)to + (c * depth + k) * size);
		}
	}
}

void product_read_floats(const struct product *product, size_t first, size_t count, float *to)
{
	const struct tensor *weights = product->weights;
	const struct type_traits *traits = type_traits(weights->type);
	struct weight_run run;

	/* They are widened from the back half of their place. */
	if (product->order == WEIGHTS_BY_DEPTH && weights->type == NPU_TYPE_FLOAT16) {
		uint16_t *halves = (uint16_t *)to + count * product->depth;

		product_read_weights(product, first, count, halves);
		for (size_t at = 0; at < count * product->depth; at += GATHERED) {
			const size_t part = MIN(count * product->depth - at, GATHERED);
			uint16_t gathered[GATHERED];

			traits->to_float(memcpy(gathered, halves + at, part * 2), to + at, part);
		}
		return;
	}
	for (size_t channel = first; channel < first + count; channel++, to += product->depth) {
		for (size_t k = 0; k < product->depth; k += run.count) {
			float gathered[GATHERED];

			run = run_at(product, channel, k);
			run.count = MIN(run.count, GATHERED);
			copy_run(weights, &run, traits->bits / 8, gathered);
			traits->to_float(gathered, to + k, run.count);
		}
		if (!traits->is_float) {
			const float scale = weights->quant.scales[channel % weights->quant.count];
			const float zero = (float)tensor_zero_point(weights);

			for (size_t k = 0; k < product->depth; k++)
				to[k] = (to[k] - zero) * scale;
		}
	}
}

void weight_key_add_product(struct weight_key *key, const struct product *product)
{
	const struct npu_shape *shape = &product->weights->shape;

	weight_key_add(key, (uint64_t)product->node->op->code << 32 | product->order);
	weight_key_add(key, product->groups << 1 | node_has_float_scaling(product->node));
	weight_key_add(key, product->depth);
	weight_key_add(key, (uint64_t)product->window.out_channels);
	if (product->order == WEIGHTS_TRANSPOSED_CONV || product->order == WEIGHTS_WIDENED) {
		const struct window_params *params = product->node->params;

		weight_key_add(key, (uint64_t)product->lead);
		weight_key_add(key, (uint64_t)params->stride_h << 32 | (uint32_t)params->stride_w);
		weight_key_add_bytes(key, shape->dims, shape->rank * sizeof(shape->dims[0]));
	}
	weight_key_add_constant(key, product->weights);
	weight_key_add_constant(key, product->bias);
	weight_key_add_format(key, product->in);
	weight_key_add_format(key, product->out);
}
