// SPDX-License-Identifier: MIT
/*
 * Computes positions and masks once, which each layer of a transformer works out for itself. Float
 * arithmetic is left alone, as fusions want results that have one reader.
 */
#include <stdlib.h>
#include <string.h>

#include "kernels/macros.h"
#include "passes/internal.h"

/* Of a constant. */
#define HASHED_BYTES 32
/* A node is compared with the latest few of its hash, so the time stays linear. */
#define TABLE_BITS 9
#define WAYS 8

struct merging {
	const struct node *seen[1 << TABLE_BITS][WAYS];
	struct tensor *replacements[]; /* by id */
};

static bool may_merge(const struct node *node)
{
	if (!node->op->run || node->op->flags & (OP_STATEFUL | OP_IN_PLACE) ||
	    node->op->code == OP_CUSTOM || node->op->subgraphs || node->output_count != 1 ||
	    node->outputs[0]->is_output || node->outputs[0]->quant.count)
		return false;
	for (uint32_t i = 0; i < node->input_count; i++) {
		const struct tensor *input = node->inputs[i];

		if (!input || input->is_state || input->quant.count || tensor_is_packed(input) ||
		    (!input->data && type_traits(input->type)->is_float))
			return false;
	}
	return true;
}

/* Weights need not be in memory. */
static size_t readable_bytes(const struct node *node, uint32_t input)
{
	if (!node->inputs[input]->data || node_has_weights_at(node, input))
		return 0;
	return tensor_bytes(node->inputs[input]);
}

static uint64_t mixed(uint64_t hash, uint64_t value)
{
	return (hash ^ value) * 0x9e3779b97f4a7c15;
}

static size_t place_of(const struct node *node)
{
	uint64_t hash = mixed(0, node->op->code);

	for (uint32_t i = 0; i < node->input_count; i++) {
		const size_t bytes = readable_bytes(node, i);

		hash = mixed(hash, bytes ?: node->inputs[i]->id);
		for (size_t k = 0; k < MIN(bytes, HASHED_BYTES); k++)
			hash = mixed(hash, ((const uint8_t *)node->inputs[i]->data)[k]);
	}
	return hash >> (64 - TABLE_BITS);
}

static bool is_alike(const struct tensor *a, const struct tensor *b)
{
	return a->type == b->type && shape_equal(&a->shape, &b->shape);
}

static bool repeats(const struct node *node, const struct node *earlier)
{
	if (node->op != earlier->op || node->input_count != earlier->input_count ||
	    !is_alike(node->outputs[0], earlier->outputs[0]) ||
	    (node->op->params_bytes &&
	     memcmp(node->params, earlier->params, node->op->params_bytes) != 0))
		return false;
	for (uint32_t i = 0; i < node->input_count; i++) {
		const struct tensor *a = node->inputs[i], *b = earlier->inputs[i];
		const size_t bytes = readable_bytes(node, i);

		if (a != b &&
		    (!bytes || !b->data || !is_alike(a, b) || memcmp(a->data, b->data, bytes) != 0))
			return false;
	}
	return true;
}

/* The earlier node that this one repeats, or else itself. Either becomes the latest. */
static const struct node *find_original(struct merging *merging, const struct node *node)
{
	const struct node **seen = merging->seen[place_of(node)];
	size_t way = 0;

	while (way < WAYS && !(seen[way] && repeats(node, seen[way])))
		way++;
	if (way < WAYS)
		node = seen[way];
	memmove(seen + 1, seen, MIN(way, WAYS - 1) * sizeof(const struct node *));
	seen[0] = node;
	return node;
}

static void merge_in_graph(struct merging *merging, const struct graph *graph)
{
	memset(merging->seen, 0, sizeof(merging->seen));
	for (uint32_t n = 0; n < graph->node_count; n++) {
		struct node *node = graph->nodes[n];

		for (uint32_t i = 0; i < node->input_count; i++)
			if (node->inputs[i] && merging->replacements[node->inputs[i]->id])
				node->inputs[i] = merging->replacements[node->inputs[i]->id];
		if (may_merge(node))
			merging->replacements[node->outputs[0]->id] =
				find_original(merging, node)->outputs[0];
	}
}

int pass_merge_repeats(struct pass_context *context)
{
	const struct network *network = context->network;
	struct merging *merging =
		calloc(1, sizeof(*merging) + network->tensor_count * sizeof(struct tensor *));

	if (!merging)
		return fail_no_memory();
	for (uint32_t i = 0; i < network->graph_count; i++)
		merge_in_graph(merging, network->graphs[i]);
	free(merging);
	return 0;
}
