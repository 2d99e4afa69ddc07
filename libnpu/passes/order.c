// SPDX-License-Identifier: MIT
/* Back ends fuse only nodes that follow each other, and converters put other branches between. */
#include <string.h>

#include "passes/internal.h"

/* A node passes no more than so many, which keeps its inputs from living much longer. */
#define MOST_PASSED 8
#define MOST_EPILOGUES 3

static bool is_convolution(const struct node *node)
{
	return node->op->code == OP_CONV_2D || node->op->code == OP_DEPTHWISE_CONV_2D;
}

/* The node if it is a convolution, or the one that it follows as an epilogue; or NULL. */
static const struct node *convolution_of(const struct node *node, int epilogues)
{
	const struct node *found = NULL;

	if (is_convolution(node))
		return node;
	if (!epilogues || !(node->op->flags & OP_ELEMENTWISE))
		return NULL;
	for (uint32_t i = 0; !found && i < node->input_count; i++)
		if (node->inputs[i] && node->inputs[i]->producer && has_one_use(node->inputs[i]))
			found = convolution_of(node->inputs[i]->producer, epilogues - 1);
	return found;
}

static bool reads_state(const struct node *node)
{
	for (uint32_t i = 0; i < node->input_count; i++)
		if (node->inputs[i] && node->inputs[i]->is_state)
			return true;
	return false;
}

/* Whether the two would be one workload if they were neighbours. */
static bool leads_into(const struct node *node, const struct node *reader)
{
	const struct node *convolution;
	const struct tensor *out;

	if (node->output_count != 1)
		return false;
	out = node->outputs[0];
	if (!has_one_use(out) || out->is_state)
		return false;
	if (node_input(reader, 0) != out &&
	    (is_convolution(reader) || node_input(reader, 1) != out))
		return false;
	convolution = convolution_of(node, MOST_EPILOGUES);
	if (!convolution || reads_state(node))
		return false;
	if (is_convolution(reader))
		return reader->op->code != convolution->op->code;
	return reader->op->flags & OP_ELEMENTWISE &&
	       tensor_elements(out) == tensor_elements(reader->outputs[0]);
}

/* Goes from the end, so that what leads into a node that has moved follows it. */
static void order_graph(struct graph *graph)
{
	struct node **nodes = graph->nodes;

	for (uint32_t reader = graph->node_count; reader--;) {
		for (uint32_t passed = 0; passed < reader && passed <= MOST_PASSED; passed++) {
			const uint32_t at = reader - 1 - passed;
			struct node *node = nodes[at];

			if (!leads_into(node, nodes[reader]))
				continue;
			memmove(nodes + at, nodes + at + 1, passed * sizeof(struct node *));
			nodes[reader - 1] = node;
			break;
		}
	}
}

int pass_order(struct pass_context *context)
{
	for (uint32_t i = 0; i < context->network->graph_count; i++)
		order_graph(context->network->graphs[i]);
	return 0;
}
