// SPDX-License-Identifier: MIT
#include <string.h>

#include "graph/network.h"

static bool is_needed(const struct node *node)
{
	if (node->op->flags & OP_STATEFUL)
		return true;
	for (uint32_t i = 0; i < node->output_count; i++)
		if (node->outputs[i]->reader_count || node->outputs[i]->is_output)
			return true;
	return false;
}

static void remove_dead_nodes(struct graph *graph)
{
	uint32_t first = graph->node_count;

	for (uint32_t n = graph->node_count; n--;) {
		struct node *node = graph->nodes[n];

		if (is_needed(node)) {
			graph->nodes[--first] = node;
			continue;
		}
		for (uint32_t i = 0; i < node->input_count; i++)
			if (node->inputs[i])
				node->inputs[i]->reader_count--;
	}
	graph->node_count -= first;
	if (first)
		memmove(graph->nodes, graph->nodes + first, graph->node_count * sizeof(void *));
}

void network_remove_dead_nodes(struct network *network)
{
	for (uint32_t i = 0; i < network->graph_count; i++)
		remove_dead_nodes(network->graphs[i]);
}
