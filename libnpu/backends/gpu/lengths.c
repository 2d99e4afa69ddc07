// SPDX-License-Identifier: MIT
#include "backends/gpu/lengths.h"

#include "backends/gpu/lower.h"
#include "backends/gpu/narrow.h"

static bool has_attention(const struct workload *workload)
{
	for (uint32_t i = 0; i < workload->node_count; i++)
		if (workload->nodes[i]->op->code == OP_ATTENTION)
			return true;
	return false;
}

static bool has_open_shapes(const struct workload *workload)
{
	for (uint32_t i = 0; i < workload->input_count; i++)
		if (workload->inputs[i]->unknown_dims)
			return true;
	return false;
}

/* An encoder may end with a product of one row, so the first one decides. */
static bool has_many_rows(const struct lowering *lowering)
{
	const struct workload *workload = lowering->workload;

	for (uint32_t i = 0; i < workload->node_count; i++)
		if (has_one_matrix(workload->nodes[i]))
			return !matvec_takes(lowering, workload->nodes[i]);
	return false;
}

static bool gives_features(const bool *are_features, const struct node *node)
{
	const bool looks_up = node->op->code == OP_GATHER || node->op->code == OP_EMBEDDING_LOOKUP;
	const struct tensor *table = node_input(node, node->op->code == OP_EMBEDDING_LOOKUP);

	if (node->op->multiply_adds || (looks_up && table->data && table->shape.rank > 1))
		return true;
	for (uint32_t i = 0; i < node->input_count; i++)
		if (node->inputs[i] && are_features[node->inputs[i]->id])
			return true;
	return false;
}

/* Embeddings and images come as floats of rank 3 or 4. So do some masks, which have one head. */
static bool brings_features(const struct tensor *input)
{
	const struct npu_shape *shape = &input->shape;

	return type_traits(input->type)->is_float && shape->rank > 2 &&
	       (shape->rank != 4 || shape->dims[1] > 1);
}

int lengths_survey(struct lowering *lowering, uint32_t ids)
{
	const struct workload *workload = lowering->workload;
	bool *are_features = arena_new(lowering->scratch, bool, ids);

	if (!are_features)
		return -ENOMEM;
	for (uint32_t i = 0; i < workload->input_count; i++)
		are_features[workload->inputs[i]->id] = brings_features(workload->inputs[i]);
	for (uint32_t i = 0; i < workload->node_count; i++) {
		const struct node *node = workload->nodes[i];

		for (uint32_t k = 0; k < node->output_count; k++)
			are_features[node->outputs[k]->id] = gives_features(are_features, node);
	}
	lowering->are_features = are_features;
	lowering->has_open_shapes = has_open_shapes(workload);
	lowering->has_sequences = workload->decoding || has_attention(workload);
	lowering->keeps_links_apart =
		lowering->has_sequences && lowering->has_open_shapes && has_many_rows(lowering);
	return 0;
}
