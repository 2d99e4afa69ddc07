/* SPDX-License-Identifier: MIT */
/* All the graphs and tensors of a model or a plan. */
#ifndef GRAPH_NETWORK_H
#define GRAPH_NETWORK_H

#include "graph/op.h"

struct npu_model_info;

/* All zero is an empty network. Its lists, and its graphs', grow only through arena_append(). */
struct network {
	struct arena arena;
	struct weight_cache *weights; /* the model's */
	struct graph **graphs; /* the first is the entry point */
	struct tensor **tensors; /* by id */
	uint32_t graph_count;
	uint32_t tensor_count;
	uint32_t node_count; /* of all that were ever added */
	const char **variable_names; /* by number, if a file has named them */
	uint32_t variable_count;
	const struct deferred *deferred; /* a plan's, if it has any */
	size_t table_bytes; /* that the expansions of a plan's compound nodes have taken */

	/* A model's alone: the names of its file's entry points, and the application's operators.
	 */
	const char **signatures;
	const char *signature; /* the one that it is, if any */
	const struct op **custom_ops;
	const struct npu_model_info *about; /* what an ONNX file says of itself; else NULL */
	uint32_t signature_count;
	uint32_t custom_op_count;
};

/*
 * The nodes whose shapes depend on the data. A DEFERRED node, the last of the entry point, stands
 * for them. Its inputs are those of the graph rest, and so are its outputs, which are dynamic.
 */
struct deferred {
	struct network source; /* it has no memory of its own */
	/* Optional: a WHILE whose shapes change. It runs first, on the inputs past static_inputs.
	 */
	const struct node *loop;
	uint32_t rest;
	uint32_t static_inputs;
	const bool *is_by_value; /* by input: the plan of a run takes it as a constant */
};

/* Adds a copy of like, with a new id. What like points to is not copied. */
int network_add_tensor(struct network *network, const struct tensor *like, struct tensor **tensor);
int network_add_graph(struct network *network, struct graph **graph);
int graph_add_node(struct network *network, struct graph *graph, struct node *node);
int graph_add_input(struct network *network, struct graph *graph, struct tensor *tensor);
int graph_add_output(struct network *network, struct graph *graph, struct tensor *tensor);

/* Makes the node, whose outputs are set, stand for one new layer. */
int node_add_layer(struct network *network, struct node *node, uint32_t subgraph, uint32_t index);

/*
 * Copies a graph of a checked network into an empty one, which then points to its names and
 * constants. Tensors keep their ids. Each loop and branch gets subgraphs of its own, numbered after
 * its graph.
 */
int network_clone(struct network *to, const struct network *from, uint32_t entry);

/* Works out every tensor's producer, reader_count and is_output. */
void network_link(struct network *network);

/* Removes the nodes of a linked network that no output needs. */
void network_remove_dead_nodes(struct network *network);

/* 0 if every node reads only what has been written before, and nothing is written twice. */
int network_check(const struct network *network);

#endif
