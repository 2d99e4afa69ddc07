// SPDX-License-Identifier: MIT
/*
 * A transposed convolution as an ordinary one, whose channels are the pixels of a block of stride
 * by stride outputs. A second step puts them in their places.
 */
#include <string.h>

#include "backends/cpu/conv/chain.h"
#include "backends/cpu/split.h"
#include "ops/convert.h"

/* How many times larger than the operator's own the weights and the blocks may be. */
#define MAX_GROWTH 16

/* An item is a row of the output. */
struct transposed {
	struct split split;
	struct window window; /* from transposed_window() */
	struct chain chain;
	size_t blocks_offset; /* in the scratch memory */
};

static bool is_modest(const struct window_axis *axis)
{
	return axis->stride <= 2 * (int64_t)axis->size &&
	       (int64_t)axis->in * axis->stride <= (int64_t)axis->out * MAX_GROWTH;
}

static bool transposed_supports(const struct cpu *cpu, const struct node *node)
{
	struct product product;
	struct window window;
	struct stage stage;

	if (node->op->code != OP_TRANSPOSE_CONV)
		return false;
	window = transposed_window(node);
	if (node->inputs[2]->type == NPU_TYPE_INT16) {
		error_set("no vector kernel for an int16 %s", node_operator_name(node));
		return false;
	}
	if (!is_modest(&window.y) || !is_modest(&window.x) ||
	    (double)window.out_channels * window.y.stride * window.x.stride > INT32_MAX) {
		error_set(
			"no vector kernel: the strides are far larger than the filter or the output");
		return false;
	}
	if (!node->inputs[1]->data) {
		error_set("no vector kernel: the weights or the bias are not constant");
		return false;
	}
	product = product_of_blocks(node);
	return stage_describe(cpu, &product, &stage);
}

static void place_rows(const void *layer, const struct part *part)
{
	const struct transposed *self = layer;
	const struct product *product = &self->chain.stages[0].product;
	const struct window_axis *y = &self->window.y, *x = &self->window.x;
	const size_t pixel = type_bytes(product->out->type, (size_t)self->window.out_channels);
	const size_t down = (size_t)y->stride, piece = (size_t)x->stride * pixel;
	const size_t row_bytes = (size_t)x->out * pixel, before = (size_t)block_crop(x) * pixel;

	for (size_t row = part->first; row < part->end; row++) {
		const size_t uncropped = row % (size_t)y->out + (size_t)block_crop(y);
		const size_t block_row =
			row / (size_t)y->out * (size_t)product->window.y.out + uncropped / down;
		const size_t block = block_row * (size_t)product->window.x.out;
		const char *from = (const char *)part->run->scratch + self->blocks_offset +
				   (block * down + uncropped % down) * piece;
		uint8_t *to = part->out + row * row_bytes;

		for (size_t left = row_bytes, skip = before; left; skip = 0) {
			const size_t bytes = MIN(piece - skip, left);

			to = mempcpy(to, from + skip, bytes);
			from += down * piece;
			left -= bytes;
		}
	}
}

static int transposed_create(const struct cpu *cpu, struct workload *workload, const void **layer)
{
	const struct product product = product_of_blocks(workload->nodes[0]);
	const size_t block_bytes =
		type_bytes(product.out->type, (size_t)product.window.out_channels);
	struct transposed *self = arena_new(cpu->arena, struct transposed, 1);
	int err;

	if (!self)
		return -ENOMEM;
	self->window = transposed_window(product.node);
	err = chain_create(cpu, &product, &self->chain);
	if (err)
		return err;
	self->split = (struct split){
		.work = place_rows,
		.items = (size_t)self->window.batches * (size_t)self->window.y.out,
		.cycles = cycles_to_move(tensor_bytes(product.out)),
	};
	err = split_finish(&self->split, cpu, workload, layer);
	if (err)
		return err;
	self->blocks_offset = chain_scratch_bytes(&self->chain);
	workload->scratch_bytes =
		self->blocks_offset + window_output_pixels(&product.window) * block_bytes;
	workload->kernel = arena_printf(cpu->arena, "%s+place", self->chain.name);
	return workload->kernel ? 0 : -ENOMEM;
}

static int transposed_execute(const struct cpu *cpu, const void *layer, const struct run *run)
{
	const struct transposed *self = layer;
	int err = chain_run(cpu, &self->chain, run->data[self->chain.stages[0].product.in->id],
			    (char *)run->scratch + self->blocks_offset, run);

	if (err)
		return err;
	return split_execute(cpu, layer, run);
}

const struct cpu_layer transposed_layer = {
	.pins_weights = true,
	.supports = transposed_supports,
	.create = transposed_create,
	.execute = transposed_execute,
};
