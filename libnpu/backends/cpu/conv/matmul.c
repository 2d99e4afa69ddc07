// SPDX-License-Identifier: MIT
/* Matrix products as dense layers, whose weights are packed in each run unless they are constant.
 */
#include "ops/matmul.h"

#include "backends/cpu/conv/chain.h"
#include "backends/cpu/split.h"
#include "kernels/move.h"
#include "ops/convert.h"

/* An item is one product. With too few for the threads, each is divided instead. */
struct matmul {
	struct split split;
	struct ref_matmul geometry;
	struct chain chain;
	struct cpu cpu; /* of one product */
	size_t in_bytes, weights_bytes, out_bytes; /* of one matrix */
	size_t packed_offset, weights_offset, in_offset; /* in a worker's scratch memory */
};

static bool matmul_supports(const struct cpu *cpu, const struct node *node)
{
	const enum op_code code = node->op->code;
	struct product product;
	struct stage stage;

	if (code != OP_BATCH_MATMUL && code != OP_FULLY_CONNECTED)
		return false;
	if (tensor_is_packed(node->inputs[1])) {
		error_set("no vector kernel for a batch product with blocks");
		return false;
	}
	product = product_of_rows(node, node_matmul(node).rows);
	if (product.weights->type == NPU_TYPE_INT16 ||
	    (!product.weights->data &&
	     npu_type_size(product.weights->type) != npu_type_size(product.in->type))) {
		/* A dense layer with constant weights has been given its reason already. */
		if (code == OP_BATCH_MATMUL)
			error_set("no vector kernel for a product of %s and %s",
				  npu_type_name(product.in->type),
				  npu_type_name(product.weights->type));
		return false;
	}
	return stage_describe(cpu, &product, &stage);
}

/* Turns [depth][lines] into [lines][depth]. */
static const uint8_t *transposed(const struct matmul *self, const uint8_t *from, size_t lines,
				 uint8_t *to)
{
	const size_t size = npu_type_size(self->chain.stages[0].product.in->type);
	const size_t depth = self->geometry.depth;
	const struct matrix_move move = { .to = to,
					  .from = from,
					  .to_stride = depth * size,
					  .from_stride = lines * size,
					  .rows = depth,
					  .columns = lines,
					  .size = size };

	move_kernels_to_transpose(self->cpu.isas, &move)->transpose(&move);
	return to;
}

static bool turns_weights(const struct matmul *self)
{
	return !self->geometry.weights_transposed && !self->chain.stages[0].kernel->packs_by_depth;
}

static void select_weights(const struct matmul *self, const struct part *part, size_t matrix,
			   struct stage *stage)
{
	const struct tensor *tensor = stage->product.weights;
	uint8_t *scratch = part->scratch;
	const uint8_t *weights;

	if (tensor->data) {
		stage->layer.packed = (const char *)self->chain.stages[0].layer.packed +
				      matrix * stage->group_bytes;
		return;
	}
	weights = (const uint8_t *)part->run->data[tensor->id] + matrix * self->weights_bytes;
	if (turns_weights(self))
		weights = transposed(self, weights, self->geometry.columns,
				     scratch + self->weights_offset);
	stage_repack(stage, weights, !self->geometry.weights_transposed && !turns_weights(self),
		     scratch + self->packed_offset);
}

static void matmul_work(const void *layer, const struct part *part)
{
	const struct matmul *self = layer;
	const struct ref_matmul *geometry = &self->geometry;
	const struct run run = { .scratch = part->scratch };
	struct chain chain = self->chain;
	size_t selected = SIZE_MAX;

	for (size_t item = part->first; item < part->end; item++) {
		const size_t left = broadcast_source(&geometry->batches, 0, item);
		const size_t right = broadcast_source(&geometry->batches, 1, item);
		const uint8_t *in = part->in + left * self->in_bytes;

		if (right != selected)
			select_weights(self, part, right, chain.stages);
		selected = right;
		if (geometry->in_transposed)
			in = transposed(self, in, geometry->rows,
					(uint8_t *)part->scratch + self->in_offset);
		chain_run(&self->cpu, &chain, in, part->out + item * self->out_bytes, &run);
	}
}

static size_t reserve(struct split *split, bool is_needed, size_t bytes)
{
	const size_t offset = split->scratch_bytes;

	split->scratch_bytes += is_needed ? ROUND_UP(bytes, CACHE_LINE) : 0;
	return offset;
}

static int matmul_create(const struct cpu *cpu, struct workload *workload, const void **layer)
{
	const struct node *node = workload->nodes[0];
	struct matmul *self = arena_new(cpu->arena, struct matmul, 1);
	const struct ref_matmul geometry = node_matmul(node);
	const struct product product = product_of_rows(node, geometry.rows);
	const bool packs = !product.weights->data;
	struct split *split;
	int err;

	if (!self)
		return -ENOMEM;
	split = &self->split;
	self->geometry = geometry;
	self->in_bytes = type_bytes(product.in->type, geometry.rows * geometry.depth);
	self->weights_bytes = type_bytes(product.weights->type, geometry.depth * geometry.columns);
	self->out_bytes = type_bytes(product.out->type, geometry.rows * geometry.columns);
	self->cpu = *cpu;
	split->work = matmul_work;
	split->items = geometry.batches.elements;
	if (split->items >= cpu->threads)
		self->cpu.threads = 1;
	err = chain_create(&self->cpu, &product, &self->chain);
	if (err)
		return err;
	if (self->cpu.threads == 1)
		split->cycles = split->items * stage_cycles(self->chain.stages);
	reserve(split, true, chain_scratch_bytes(&self->chain));
	self->packed_offset = reserve(split, packs, self->chain.stages[0].group_bytes);
	self->weights_offset = reserve(split, packs && turns_weights(self), self->weights_bytes);
	self->in_offset = reserve(split, geometry.in_transposed, self->in_bytes);
	workload->kernel = arena_printf(cpu->arena, "%s%s", packs ? "pack+" : "", self->chain.name);
	return workload->kernel ? split_finish(split, cpu, workload, layer) : -ENOMEM;
}

const struct cpu_layer matmul_layer = {
	.pins_weights = true,
	.supports = matmul_supports,
	.create = matmul_create,
	.execute = split_execute,
};
