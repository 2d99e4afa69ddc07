// SPDX-License-Identifier: MIT
/* ATTENTION. Queries that share their keys and values, as grouped heads do, go through together. */
#include "kernels/simd/attention.h"

#include "backends/cpu/split.h"
#include "ops/transformer.h"

/* About what a core does of them in a cycle. */
#define MULTIPLY_ADDS_PER_CYCLE 16

/* An item is a block of one head's queries. Blocks do not depend on the thread count. */
struct attention_layer {
	struct split split;
	const struct node *node;
	const struct attention_kernel *kernel;
	struct attention rule;
	struct nest nest; /* with the heads' loops outside the queries' */
	size_t queries, blocks; /* of a head */
};

enum loop_kind {
	LOOP_OF_HEADS,
	LOOP_OF_QUERIES,
	LOOP_UNDER_ONE_MASK, /* innermost, so that a block spans few rows of the mask */
	LOOP_KINDS,
};

static enum loop_kind kind_of_loop(const struct node *node, uint32_t axis)
{
	const struct nest *nest = node->params;

	if (nest_stride(nest, ATTENTION_KEY, axis) || nest_stride(nest, ATTENTION_VALUE, axis))
		return LOOP_OF_HEADS;
	return nest_stride(nest, ATTENTION_MASK, axis) ? LOOP_OF_QUERIES : LOOP_UNDER_ONE_MASK;
}

static void order_loops(struct attention_layer *self)
{
	const struct nest *given = self->node->params;
	uint32_t next = ATTENTION_AXES;

	self->nest = *given;
	self->queries = 1;
	for (enum loop_kind kind = 0; kind < LOOP_KINDS; kind++) {
		for (uint32_t axis = ATTENTION_AXES; axis < (uint32_t)given->loops.count; axis++) {
			if (kind_of_loop(self->node, axis) != kind)
				continue;
			self->nest.loops.values[next] = given->loops.values[axis];
			for (uint32_t i = 0; i < NEST_OPERANDS; i++)
				self->nest.operands[i].strides.values[next] =
					given->operands[i].strides.values[axis];
			if (kind != LOOP_OF_HEADS)
				self->queries *= (size_t)given->loops.values[axis];
			next++;
		}
	}
}

static void attention_work(const void *layer, const struct part *part)
{
	const struct attention_layer *self = layer;
	struct attention_query queries[ATTENTION_MAX_QUERIES];
	void *in[NEST_MAX_INPUTS] = {};

	for (uint32_t i = 0; i < NEST_MAX_INPUTS; i++)
		if (node_input(self->node, i))
			in[i] = part->run->data[self->node->inputs[i]->id];
	for (size_t item = part->first; item < part->end; item++) {
		const size_t first = item % self->blocks * ATTENTION_MAX_QUERIES;
		struct nest_cursor row = nest_seek(&self->nest, ATTENTION_AXES,
						   item / self->blocks * self->queries + first);
		const struct attention_block block = {
			.queries = queries,
			.count = MIN(ATTENTION_MAX_QUERIES, self->queries - first),
			.keys = attention_cache_at(self->node, in, ATTENTION_KEY, &row),
			.values = attention_cache_at(self->node, in, ATTENTION_VALUE, &row),
			.scratch = part->scratch,
		};

		for (size_t i = 0; i < block.count; i++) {
			queries[i] = attention_query_at(&self->rule, in, (float *)part->out, &row);
			nest_step(&self->nest, ATTENTION_AXES, &row);
		}
		self->kernel->run(&self->rule, &block);
	}
}

static bool attention_supports(const struct cpu *cpu, const struct node *node)
{
	return node->op->code == OP_ATTENTION;
}

static const struct attention_kernel *choose_kernel(const struct cpu *cpu,
						    const struct attention_layer *self)
{
	const struct attention *rule = &self->rule;
	const bool has_runs = (rule->key_stride == 1 || rule->key_depth_stride == 1) &&
			      (rule->value_stride == 1 || rule->value_depth_stride == 1);

	if (self->queries <= ATTENTION_FEW_QUERIES && has_runs)
		return SIMD_PICK(decode_attention, cpu->isas);
#ifdef NPU_HAS_SME2
	if (isa_has(cpu->isas, ISA_SME2) && self->queries >= ATTENTION_SME_QUERIES && has_runs)
		return &flash_attention_sme2;
#endif
#ifdef __x86_64__
	if (isa_has(cpu->isas, ISA_AMX) && node_is_rounded_attention(self->node) &&
	    self->queries > ATTENTION_FEW_QUERIES && !rule->has_half_keys && !rule->has_half_values)
		return &flash_attention_amx;
#endif
	return SIMD_PICK(flash_attention, cpu->isas);
}

static int attention_create(const struct cpu *cpu, struct workload *workload, const void **layer)
{
	struct attention_layer *self = arena_new(cpu->arena, struct attention_layer, 1);
	const struct node *node = workload->nodes[0];
	size_t heads, cache_bytes;

	if (!self)
		return -ENOMEM;
	self->node = node;
	self->rule = node_attention(node);
	order_loops(self);
	self->kernel = choose_kernel(cpu, self);
	self->blocks = DIV_ROUND_UP(self->queries, ATTENTION_MAX_QUERIES);
	heads = nest_rows(&self->nest, ATTENTION_AXES) / self->queries;
	cache_bytes = heads * self->rule.keys * (self->rule.depth + self->rule.value_depth) *
		      sizeof(float);
	self->split = (struct split){
		.work = attention_work,
		.items = heads * self->blocks,
		.cycles = node->op->multiply_adds(node) / MULTIPLY_ADDS_PER_CYCLE +
			  cycles_to_move(cache_bytes),
		.scratch_bytes = self->kernel->scratch_bytes(&self->rule),
	};
	workload->kernel = self->kernel->name;
	return split_finish(&self->split, cpu, workload, layer);
}

const struct cpu_layer attention_layer = {
	.supports = attention_supports,
	.create = attention_create,
	.execute = split_execute,
};
