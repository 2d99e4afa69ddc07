// SPDX-License-Identifier: MIT
/* CAST, rounding, and other functions of one element that have exact results. */
#include "kernels/simd/exact.h"

#include "backends/cpu/split.h"
#include "ops/operand.h"

struct exact {
	struct split split;
	exact_fn kernel;
	size_t elements, in_size, out_size;
};

static const enum op_code codes[EXACT_FUNCTION_COUNT] = {
	[EXACT_FLOOR] = OP_FLOOR,     [EXACT_CEIL] = OP_CEIL, [EXACT_ROUND] = OP_ROUND,
	[EXACT_SIGN] = OP_SIGN,	      [EXACT_NEG] = OP_NEG,   [EXACT_ABS] = OP_ABS,
	[EXACT_NOT] = OP_LOGICAL_NOT, [EXACT_REAL] = OP_REAL, [EXACT_IMAG] = OP_IMAG,
};

static exact_fn find_kernel(const struct cpu *cpu, const struct node *node)
{
	const struct exact_kernels *kernels = SIMD_PICK(exact_kernels, cpu->isas);

	if (node->op->code == OP_CAST)
		return kernels->cast(operand_type(node->inputs[0]), operand_type(node->outputs[0]));
	for (enum exact_function function = 0; function < EXACT_FUNCTION_COUNT; function++)
		if (codes[function] == node->op->code)
			return kernels->function(function, operand_type(node->inputs[0]));
	return NULL;
}

static bool exact_supports(const struct cpu *cpu, const struct node *node)
{
	return find_kernel(cpu, node);
}

static void exact_work(const void *layer, const struct part *part)
{
	const struct exact *self = layer;
	const size_t first = part->first * ITEM_ELEMENTS;

	self->kernel(part->out + first * self->out_size, part->in + first * self->in_size,
		     MIN(part->end * ITEM_ELEMENTS, self->elements) - first);
}

static int exact_create(const struct cpu *cpu, struct workload *workload, const void **layer)
{
	const struct node *node = workload->nodes[0];
	struct exact *self = arena_new(cpu->arena, struct exact, 1);

	if (!self)
		return -ENOMEM;
	self->kernel = find_kernel(cpu, node);
	self->elements = tensor_elements(node->inputs[0]);
	self->in_size = npu_type_size(node->inputs[0]->type);
	self->out_size = npu_type_size(node->outputs[0]->type);
	self->split.work = exact_work;
	self->split.items = DIV_ROUND_UP(self->elements, ITEM_ELEMENTS);
	self->split.cycles = cycles_to_move(self->elements * (self->in_size + self->out_size) / 2);
	workload->kernel = SIMD_PICK(exact_kernels, cpu->isas)->name;
	return split_finish(&self->split, cpu, workload, layer);
}

const struct cpu_layer exact_layer = {
	.supports = exact_supports,
	.create = exact_create,
	.execute = split_execute,
};
