// SPDX-License-Identifier: MIT
/* A loop that reads one piece of a split in each iteration should not cut them all each time. */
#include "import/onnx/reader.h"

static int merge_at(struct network *network, struct node *node, const struct node *split)
{
	struct tensor *inputs[] = { split->inputs[0], node_input(split, 1), node->inputs[1] };

	node->inputs = arena_copy(&network->arena, inputs, sizeof(inputs));
	if (!node->inputs)
		return -ENOMEM;
	node->input_count = ARRAY_SIZE(inputs);
	node->op = &onnx_find_operator(ONNX_OWN_DOMAIN, "SplitAt")->op;
	node->params = split->params;
	return 0;
}

int merge_split_lookups(struct network *network)
{
	const struct op *at = &onnx_find_operator("", "SequenceAt")->op;
	const struct op *split = &onnx_find_operator("", "SplitToSequence")->op;
	bool has_any = false;

	for (uint32_t g = 0; g < network->graph_count; g++) {
		for (uint32_t i = 0; i < network->graphs[g]->node_count; i++) {
			struct node *node = network->graphs[g]->nodes[i];
			const struct node *maker =
				node->op == at ? node->inputs[0]->producer : NULL;

			if (!maker || maker->op != split)
				continue;
			if (merge_at(network, node, maker))
				return -ENOMEM;
			has_any = true;
		}
	}
	if (has_any) {
		network_link(network);
		network_remove_dead_nodes(network);
	}
	return 0;
}
