// SPDX-License-Identifier: MIT
/* SELECT(_V2) of 32-bit elements, and LOGICAL_AND and LOGICAL_OR, which are choices too. */
#include "kernels/select.h"

#include "backends/cpu/split.h"
#include "ops/geometry.h"
#include "ops/movement.h"

/* An item is a row. */
struct select {
	struct split split;
	void (*kernel)(const struct select_row *row);
	const struct tensor *operands[SELECT_OPERANDS];
	struct view views[SELECT_OPERANDS];
	size_t element_bytes;
};

static void select_work(const void *layer, const struct part *part)
{
	const struct select *self = layer;
	const uint32_t last = self->views->rank - 1;
	struct select_row row = { .count = self->views->dims[last] };

	for (size_t item = part->first; item < part->end; item++) {
		size_t at[SELECT_OPERANDS] = {}, rest = item;

		for (uint32_t axis = last; axis--; rest /= self->views->dims[axis])
			for (size_t i = 0; i < SELECT_OPERANDS; i++)
				at[i] += rest % self->views->dims[axis] *
					 (size_t)self->views[i].strides[axis];
		for (size_t i = 0; i < SELECT_OPERANDS; i++) {
			row.in[i] = (const uint8_t *)part->run->data[self->operands[i]->id] +
				    at[i] * (i == SELECT_CONDITION ? 1 : self->element_bytes);
			row.moves[i] = self->views[i].strides[last];
		}
		row.out = part->out + item * row.count * self->element_bytes;
		self->kernel(&row);
	}
}

static bool select_supports(const struct cpu *cpu, const struct node *node)
{
	if (node->op->code == OP_SELECT || node->op->code == OP_SELECT_V2)
		return npu_type_size(node->outputs[0]->type) == sizeof(int32_t);
	return node->op->code == OP_LOGICAL_AND || node->op->code == OP_LOGICAL_OR;
}

static int select_create(const struct cpu *cpu, struct workload *workload, const void **layer)
{
	const struct select_kernels *kernels = SIMD_PICK(select_kernels, cpu->isas);
	const struct node *node = workload->nodes[0];
	const struct tensor *out = node->outputs[0];
	const struct view like = tensor_view(out);
	struct select *self = arena_new(cpu->arena, struct select, 1);

	if (!self)
		return -ENOMEM;
	/* "a and b" is b if a, and else a; "a or b" is a if a, and else b. */
	self->operands[SELECT_CONDITION] = node->inputs[0];
	self->operands[SELECT_IF_TRUE] = node->inputs[node->op->code != OP_LOGICAL_OR];
	self->operands[SELECT_IF_FALSE] =
		node_input(node, 2) ?: node->inputs[node->op->code == OP_LOGICAL_OR];
	for (size_t i = 0; i < SELECT_OPERANDS; i++) {
		self->views[i] = tensor_view(self->operands[i]);
		self->views[i] = view_broadcast(&self->views[i], &like);
	}
	if (node->op->code == OP_SELECT)
		self->views[SELECT_CONDITION] = node_select_view(node, 0);
	views_merge(self->views, SELECT_OPERANDS, 1);
	self->kernel = out->type == NPU_TYPE_BOOL ? kernels->truths : kernels->words;
	self->element_bytes = npu_type_size(out->type);
	self->split = (struct split){
		.work = select_work,
		.items = view_span(self->views, self->views->rank - 1),
		.cycles = cycles_to_move(tensor_bytes(out)),
	};
	workload->kernel = kernels->name;
	return split_finish(&self->split, cpu, workload, layer);
}

const struct cpu_layer select_layer = {
	.supports = select_supports,
	.create = select_create,
	.execute = split_execute,
};
