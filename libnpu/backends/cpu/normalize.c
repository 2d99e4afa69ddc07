// SPDX-License-Identifier: MIT
/* L2_NORMALIZATION and LOG_SOFTMAX of floats. */
#include "kernels/simd/normalize.h"

#include "backends/cpu/split.h"

/* An item is a row. */
struct normalize {
	struct split split;
	normalize_fn kernel;
	size_t depth;
};

static void normalize_work(const void *layer, const struct part *part)
{
	const struct normalize *self = layer;
	const size_t first = part->first * self->depth;

	self->kernel((const float *)part->in + first, (float *)part->out + first,
		     part->end - part->first, self->depth);
}

static bool normalize_supports(const struct cpu *cpu, const struct node *node)
{
	return (node->op->code == OP_L2_NORMALIZATION || node->op->code == OP_LOG_SOFTMAX) &&
	       node->inputs[0]->type == NPU_TYPE_FLOAT32;
}

static int normalize_create(const struct cpu *cpu, struct workload *workload, const void **layer)
{
	const struct normalize_kernels *kernels = SIMD_PICK(normalize_kernels, cpu->isas);
	const struct node *node = workload->nodes[0];
	struct normalize *self = arena_new(cpu->arena, struct normalize, 1);

	if (!self)
		return -ENOMEM;
	self->kernel = node->op->code == OP_LOG_SOFTMAX ? kernels->log_softmax : kernels->l2;
	self->depth = tensor_channels(node->inputs[0]);
	self->split.work = normalize_work;
	self->split.items = tensor_elements(node->inputs[0]) / self->depth;
	self->split.cycles = self->split.items * (self->depth + 16);
	workload->kernel = kernels->name;
	return split_finish(&self->split, cpu, workload, layer);
}

const struct cpu_layer normalize_layer = {
	.supports = normalize_supports,
	.create = normalize_create,
	.execute = split_execute,
};
