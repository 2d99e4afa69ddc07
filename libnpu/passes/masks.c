// SPDX-License-Identifier: MIT
/*
 * Exporters repeat a padding mask for every query, and then turn it into numbers. The other way
 * round, attention can read the one row.
 */
#include <string.h>

#include "passes/pattern.h"
#include "passes/rewrite.h"

enum {
	SELECTION,
	REPETITION,
};

static bool is_all_true(const struct tensor *tensor)
{
	return tensor->data && !memchr(tensor->data, 0, tensor_bytes(tensor));
}

/* What a BROADCAST_TO repeats, or a LOGICAL_AND that does no more; else NULL. */
static struct tensor *repeated_by(const struct node *node)
{
	if (node->op->code == OP_BROADCAST_TO || is_all_true(node->inputs[1]))
		return node->inputs[0];
	return is_all_true(node->inputs[0]) ? node->inputs[1] : NULL;
}

static bool selects_scalars_repeatedly(struct node *const *nodes)
{
	const struct tensor *row = repeated_by(nodes[REPETITION]);

	if (!row || tensor_elements(row) >= tensor_elements(nodes[SELECTION]->outputs[0]))
		return false;
	for (uint32_t i = 1; i < nodes[SELECTION]->input_count; i++) {
		const struct tensor *choice = nodes[SELECTION]->inputs[i];

		if (!choice->data || tensor_elements(choice) != 1 ||
		    choice->shape.rank > row->shape.rank)
			return false;
	}
	return true;
}

static const struct pattern_node repeated_condition[] = {
	[SELECTION] = { OPS(OP_SELECT_V2) },
	[REPETITION] = { OPS(OP_BROADCAST_TO, OP_LOGICAL_AND), FEEDS(SELECTION, 0),
			 .has_one_use = true },
};

/* The two nodes swap their work, and the layers that they stand for. */
static int select_first(struct network *network, struct node *const *nodes)
{
	struct node *first = nodes[REPETITION], *second = nodes[SELECTION];
	const struct node repetition = *first;
	struct tensor *between = first->outputs[0], *out = second->outputs[0];
	const struct npu_shape list = { .rank = 1, .dims = { (int32_t)out->shape.rank } };
	int err;

	second->inputs[0] = repeated_by(first);
	between->type = out->type;
	between->quant = out->quant;
	between->shape = second->inputs[0]->shape;
	*first = *second;
	first->outputs = repetition.outputs;
	second->layers = repetition.layers;
	second->layer_count = repetition.layer_count;
	err = node_become(network, second, OP_BROADCAST_TO, (struct tensor *[]){ between, out }, 2);
	if (err)
		return err;
	return node_set_operand(network, second, list, out->shape.dims);
}

const struct fusion select_before_repeating = { PATTERN(repeated_condition),
						.where = selects_scalars_repeatedly,
						.rewrite = select_first };
