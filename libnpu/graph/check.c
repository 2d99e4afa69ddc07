// SPDX-License-Identifier: MIT
/* Checks that a network's nodes can run in the order given. */
#include <stdlib.h>

#include "graph/network.h"

struct checker {
	const struct network *network;
	const struct graph *graph;
	const struct graph **writers; /* by tensor id: the graph that has written it */
};

static int check_read(const struct checker *checker, const struct tensor *tensor)
{
	if (tensor->data || tensor->is_state || checker->writers[tensor->id] == checker->graph)
		return 0;
	return fail(-EINVAL, "tensor '%s' is read before anything writes it", tensor->name);
}

static int check_output(const struct checker *checker, const struct tensor *tensor)
{
	if (tensor_is_packed(tensor) && (tensor->quant.count || tensor->quant.block_length))
		return fail(-ENOTSUP, "output '%s' has sub-byte elements or blocks: dequantise it",
			    tensor->name);
	return check_read(checker, tensor);
}

static int check_write(struct checker *checker, const struct tensor *tensor)
{
	if (tensor->data || tensor->is_state)
		return fail(-EINVAL, "tensor '%s' is %s, and cannot be written", tensor->name,
			    tensor->data ? "a constant" : "state");
	if (checker->writers[tensor->id])
		return fail(-EINVAL, "tensor '%s' is written twice", tensor->name);
	checker->writers[tensor->id] = checker->graph;
	return 0;
}

static int check_node(struct checker *checker, const struct node *node)
{
	int err = 0;

	for (uint32_t i = 0; !err && i < node->input_count; i++)
		if (node->inputs[i])
			err = check_read(checker, node->inputs[i]);
	for (uint32_t i = 0; !err && i < node->output_count; i++)
		err = check_write(checker, node->outputs[i]);
	for (uint32_t i = 0; !err && i < node->op->subgraphs; i++)
		if ((uint32_t)node_subgraphs(node)[i] >= checker->network->graph_count)
			err = fail(-EINVAL, "there is no subgraph %d", node_subgraphs(node)[i]);
	return err ? node_blame(node, err) : 0;
}

static int check_graph(struct checker *checker)
{
	const struct graph *graph = checker->graph;
	int err = 0;

	for (uint32_t i = 0; !err && i < graph->input_count; i++) {
		err = check_write(checker, graph->inputs[i]);
		if (err)
			return err;
		err = tensor_check_shape(graph->inputs[i]);
	}
	for (uint32_t i = 0; !err && i < graph->node_count; i++)
		err = check_node(checker, graph->nodes[i]);
	for (uint32_t i = 0; !err && i < graph->output_count; i++)
		err = check_output(checker, graph->outputs[i]);
	return err;
}

int network_check(const struct network *network)
{
	struct checker checker = { .network = network };
	int err = 0;

	if (!network->graph_count)
		return fail(-EINVAL, "the model has no subgraph");
	checker.writers = calloc(network->tensor_count + 1, sizeof(void *));
	if (!checker.writers)
		return fail_no_memory();
	for (uint32_t i = 0; !err && i < network->tensor_count; i++)
		err = tensor_check(network->tensors[i]);
	for (uint32_t i = 0; !err && i < network->graph_count; i++) {
		checker.graph = network->graphs[i];
		err = check_graph(&checker);
	}
	free(checker.writers);
	return err;
}
