// SPDX-License-Identifier: MIT
/* SOFTMAX of floats, and of bytes through the reference's table of exponentials. */
#include "backends/cpu/split.h"
#include "kernels/simd/map.h"
#include "ops/check.h"

/* An item is a row. */
struct softmax {
	struct split split;
	const struct map_kernels *kernels;
	const struct ref_softmax *rule;
	size_t out_row_bytes;
};

static void softmax_work(const void *layer, const struct part *part)
{
	const struct softmax *self = layer;
	const struct ref_softmax *rule = self->rule;
	const size_t first = part->first * rule->depth, rows = part->end - part->first;
	void *out = part->out + part->first * self->out_row_bytes;

	if (rule->in_type == NUMBER_FLOAT32)
		self->kernels->softmax_floats(rule, (const float *)part->in + first, out, rows);
	else
		self->kernels->softmax_bytes(rule, part->in + first, out, rows, part->scratch);
}

static bool softmax_supports(const struct cpu *cpu, const struct node *node)
{
	return node->op->code == OP_SOFTMAX &&
	       tensor_has_type(node->inputs[0], TYPES_8_BIT | TYPE_BIT(FLOAT32));
}

static int softmax_create(const struct cpu *cpu, struct workload *workload, const void **layer)
{
	const struct node *node = workload->nodes[0];
	const struct tensor *in = node->inputs[0];
	struct softmax *self = arena_new(cpu->arena, struct softmax, 1);
	struct op_prepared prepared = { 0 };
	size_t depth = tensor_channels(in);
	int err = self ? node->op->prepare(node, cpu->arena, &prepared) : -ENOMEM;

	if (err)
		return err;
	self->kernels = SIMD_PICK(map_kernels, cpu->isas);
	self->rule = prepared.data;
	self->out_row_bytes = depth * npu_type_size(node->outputs[0]->type);
	self->split.work = softmax_work;
	self->split.items = tensor_elements(in) / depth;
	self->split.cycles = self->split.items * (depth + 64);
	if (in->type != NPU_TYPE_FLOAT32)
		self->split.scratch_bytes = softmax_scratch_bytes(depth);
	workload->kernel = self->kernels->softmax_name;
	return split_finish(&self->split, cpu, workload, layer);
}

const struct cpu_layer softmax_layer = {
	.supports = softmax_supports,
	.create = softmax_create,
	.execute = split_execute,
};
