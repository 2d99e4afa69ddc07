// SPDX-License-Identifier: MIT
/* Convolutions and matrix products of int16 that give their plain sums. */
#include "kernels/sums.h"

#include <string.h>

#include "backends/cpu/split.h"
#include "ops/matmul.h"
#include "ops/quant.h"
#include "ops/window.h"

#define PRODUCTS_PER_CYCLE 16

/* An item is a row of the output, or a pixel. */
struct sums {
	struct split split;
	void (*kernel)(const struct sums_row *row);
	const struct tensor *weights;
	struct window window;
	size_t channels, depth; /* of a group */
	size_t groups;
	size_t matrix_rows; /* that share their weights */
};

static void multiply_rows(const void *layer, const struct part *part)
{
	const struct sums *self = layer;
	const int16_t *weights = part->run->data[self->weights->id];

	for (size_t row = part->first; row < part->end; row++)
		self->kernel(&(struct sums_row){
			.in = (const int16_t *)part->in + row * self->depth,
			.weights = weights + row / self->matrix_rows * self->channels * self->depth,
			.out = (int32_t *)part->out + row * self->channels,
			.channels = self->channels,
			.depth = self->depth,
		});
}

/* One group's inputs for an output pixel, in the order of the filter. */
static void gather_patch(const struct sums *self, const struct part *part, size_t pixel,
			 size_t group)
{
	const struct window *window = &self->window;
	const struct window_patch patch = window_patch(window, pixel);
	const size_t channels = (size_t)window->in_channels, own = channels / self->groups;
	const int16_t *in = (const int16_t *)part->in + patch.pixel * channels + group * own;
	int16_t *taps = part->scratch;

	memset(taps, 0, self->split.scratch_bytes);
	for (size_t y = 0; y < patch.y.count; y++) {
		for (size_t x = 0; x < patch.x.count; x++) {
			const size_t tap = (patch.y.first + y) * window->x.size + patch.x.first + x;
			const size_t from =
				y * window->y.dilation * window->x.in + x * window->x.dilation;

			memcpy(taps + tap * own, in + from * channels, own * sizeof(*in));
		}
	}
}

static void convolve_pixels(const void *layer, const struct part *part)
{
	const struct sums *self = layer;
	const int16_t *weights = part->run->data[self->weights->id];

	for (size_t pixel = part->first; pixel < part->end; pixel++) {
		for (size_t group = 0; group < self->groups; group++) {
			gather_patch(self, part, pixel, group);
			self->kernel(&(struct sums_row){
				.in = part->scratch,
				.weights = weights + group * self->channels * self->depth,
				.out = (int32_t *)part->out +
				       (pixel * self->groups + group) * self->channels,
				.channels = self->channels,
				.depth = self->depth,
			});
		}
	}
}

static size_t matrix_count(const struct tensor *tensor)
{
	return shape_span(&tensor->shape, 0, tensor->shape.rank - 2);
}

static bool sums_supports(const struct cpu *cpu, const struct node *node)
{
	const enum op_code code = node->op->code;
	const struct tensor *in = node_input(node, 0), *out = node->outputs[0];

	if ((code != OP_CONV_2D && code != OP_DEPTHWISE_CONV_2D && code != OP_BATCH_MATMUL) ||
	    in->type != NPU_TYPE_INT16 || node->inputs[1]->type != NPU_TYPE_INT16 ||
	    out->type != NPU_TYPE_INT32 || node_input(node, 2) || node_activation(node))
		return false;
	if (code != OP_BATCH_MATMUL)
		return code == OP_CONV_2D || tensor_channels(in) == tensor_channels(out);
	return !node_matmul(node).in_transposed && node_matmul(node).weights_transposed &&
	       matrix_count(in) == matrix_count(out) &&
	       (matrix_count(node->inputs[1]) == 1 ||
		matrix_count(node->inputs[1]) == matrix_count(out));
}

static int sums_create(const struct cpu *cpu, struct workload *workload, const void **layer)
{
	const struct sums_kernels *kernels = SIMD_PICK(sums_kernels, cpu->isas);
	const struct node *node = workload->nodes[0];
	const struct tensor *weights = node->inputs[1], *out = node->outputs[0];
	struct sums *self = arena_new(cpu->arena, struct sums, 1);

	if (!self)
		return -ENOMEM;
	self->weights = weights;
	self->kernel = node->op->code == OP_DEPTHWISE_CONV_2D ? kernels->depthwise : kernels->dense;
	self->split.items = tensor_elements(out) / tensor_channels(out);
	self->groups = tensor_channels(node->inputs[0]) / tensor_channels(weights);
	self->channels = tensor_channels(out) / self->groups;
	if (node->op->code == OP_BATCH_MATMUL) {
		self->split.work = multiply_rows;
		self->depth = tensor_channels(weights);
		self->matrix_rows = self->split.items / matrix_count(weights);
	} else {
		self->split.work = convolve_pixels;
		self->split.scratch_bytes = shape_span(&weights->shape, 1, 4) * sizeof(int16_t);
		self->depth = tensor_elements(weights) / tensor_channels(out);
		self->window = node_window(node);
	}
	self->split.cycles = tensor_elements(out) * self->depth / PRODUCTS_PER_CYCLE;
	workload->kernel = kernels->name;
	return split_finish(&self->split, cpu, workload, layer);
}

const struct cpu_layer sums_layer = {
	.supports = sums_supports,
	.create = sums_create,
	.execute = split_execute,
};
