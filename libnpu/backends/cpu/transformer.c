// SPDX-License-Identifier: MIT
/* The light layers of a transformer: norms, ROPE and GATED_ACTIVATION. */
#include "kernels/simd/transformer.h"

#include "backends/cpu/split.h"
#include "ops/transformer.h"

struct transformer {
	struct split split;
	const struct node *node;
	const struct transformer_kernels *kernels;
	struct rope rope;
	struct norm norm;
	size_t item_groups, sample_items; /* of a norm */
};

/* NULL for one that is left out. */
static const float *input_of(const struct transformer *self, const struct part *part,
			     uint32_t input)
{
	const struct tensor *tensor = node_input(self->node, input);

	return tensor ? part->run->data[tensor->id] : NULL;
}

/* An item is some groups of a sample. */
static void norm_work(const void *layer, const struct part *part)
{
	const struct transformer *self = layer;
	const struct norm *norm = &self->norm;
	const size_t elements = norm->rows * norm->groups * norm->length;
	struct norm_sample sample = {
		.scales = input_of(self, part, NORM_SCALES),
		.offsets = input_of(self, part, NORM_OFFSETS),
	};

	/* In a decoder, the weights of the products have long since pushed them out of the cache.
	 */
	for (size_t i = 0; sample.scales && i < norm->length; i += CACHE_LINE / sizeof(float))
		__builtin_prefetch(sample.scales + i);
	for (size_t item = part->first; item < part->end; item++) {
		const size_t first = item % self->sample_items * self->item_groups;

		sample.in = (const float *)part->in + item / self->sample_items * elements;
		sample.out = (float *)part->out + item / self->sample_items * elements;
		if (elements == norm->length)
			self->kernels->norm_row(norm, &sample);
		else
			self->kernels->norm_groups(norm, &sample, first,
						   MIN(first + self->item_groups, norm->groups),
						   part->scratch);
	}
}

static void plan_norm(struct transformer *self, size_t elements)
{
	const struct norm norm = node_norm(self->node);

	self->norm = norm;
	self->item_groups = DIV_ROUND_UP(ITEM_ELEMENTS, norm.length);
	self->sample_items = DIV_ROUND_UP(norm.groups, self->item_groups);
	self->split.work = norm_work;
	self->split.items = elements / (norm.rows * norm.groups * norm.length) * self->sample_items;
	if (norm.rows * norm.groups > 1)
		self->split.scratch_bytes = 2 * norm.groups * norm.length * sizeof(float);
}

/* An item is a row. */
static void rope_work(const void *layer, const struct part *part)
{
	const struct transformer *self = layer;
	const struct nest *nest = self->node->params;
	const float *cos = input_of(self, part, ROPE_COS), *sin = input_of(self, part, ROPE_SIN);
	struct nest_cursor row = nest_seek(nest, ROPE_AXES, part->first);

	for (size_t item = part->first; item < part->end; item++) {
		self->kernels->rope(&self->rope, (const float *)part->in + row.at[ROPE_INPUT],
				    cos + row.at[ROPE_COS], sin + row.at[ROPE_SIN],
				    (float *)part->out + row.at[NEST_OUTPUT]);
		nest_step(nest, ROPE_AXES, &row);
	}
}

static void gate_work(const void *layer, const struct part *part)
{
	const struct transformer *self = layer;
	const size_t first = part->first * ITEM_ELEMENTS;
	const size_t end = MIN(part->end * ITEM_ELEMENTS, tensor_elements(self->node->outputs[0]));
	const float *factors = input_of(self, part, 1);
	const struct span span = {
		.out = (char *)((float *)part->out + first),
		.a = (const char *)((const float *)part->in + first),
		.b = factors ? (const char *)(factors + first) : NULL,
		.count = end - first,
		.rows = 1,
	};

	self->kernels->gate(&span,
			    &(struct gate_rule){ .function = node_gate_function(self->node) });
}

static bool transformer_supports(const struct cpu *cpu, const struct node *node)
{
	switch (node->op->code) {
	case OP_LAYER_NORM:
	case OP_RMS_NORM:
	case OP_GROUP_NORM:
	case OP_ROPE:
	case OP_GATED_ACTIVATION:
		return true;
	default:
		return false;
	}
}

static int transformer_create(const struct cpu *cpu, struct workload *workload, const void **layer)
{
	struct transformer *self = arena_new(cpu->arena, struct transformer, 1);
	const struct node *node = workload->nodes[0];
	const size_t elements = tensor_elements(node->outputs[0]);

	if (!self)
		return -ENOMEM;
	self->node = node;
	self->kernels = SIMD_PICK(transformer_kernels, cpu->isas);
	self->split.cycles = cycles_to_move(elements * sizeof(float));
	if (node->op->code == OP_ROPE) {
		self->rope = node_rope(node);
		self->split.work = rope_work;
		self->split.items = nest_rows(node->params, ROPE_AXES);
		workload->kernel = self->kernels->rope_name;
	} else if (node->op->code == OP_GATED_ACTIVATION) {
		self->split.work = gate_work;
		self->split.items = DIV_ROUND_UP(elements, ITEM_ELEMENTS);
		workload->kernel = self->kernels->gate_name;
	} else {
		plan_norm(self, elements);
		workload->kernel = self->kernels->norm_name;
	}
	return split_finish(&self->split, cpu, workload, layer);
}

const struct cpu_layer transformer_layer = {
	.supports = transformer_supports,
	.create = transformer_create,
	.execute = split_execute,
};
