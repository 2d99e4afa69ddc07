/* SPDX-License-Identifier: MIT */
/* Passes make a network ready to run, and cheaper. None changes an integer result. */
#ifndef PASSES_PASSES_H
#define PASSES_PASSES_H

#include "graph/network.h"

/* What an input of a graph is for one plan. */
struct argument {
	struct npu_shape shape;
	const void *data; /* if not NULL, the input is this constant, and is no input of the plan */
	const void *shared_data;
	/* If all that reads it appends to it, the plan's input may have the shape of that result.
	 */
	bool may_have_room;
};

struct graph_call {
	const struct network *network;
	uint32_t graph;
	const struct argument *arguments; /* NULL for the shapes that the graph states */
	const uint32_t *unread_outputs; /* their numbers, rising: they are no outputs of the plan */
	uint32_t unread_output_count;
};

struct pass_context {
	const struct graph_call *call; /* what to copy, and work on */
	struct network *network; /* an empty one, for the copy */
	uint64_t memory_limit;
	uint64_t memory_left; /* for folded constants */
	const struct network *reshaped_from; /* the model's, if inputs have new shapes; else NULL */
	uint64_t folded_multiply_adds;
	bool has_compounds;
	uint32_t dynamic_control; /* see walk_control() */
};

/* Gives every tensor its shape, folds constants, and turns variables into state. */
int passes_resolve(struct pass_context *context);

/* That and all the rest. Afterwards the network is linked. */
int passes_run(struct pass_context *context);

/* After that: makes the operators of ops/transformer.h, for a back end that has their kernels. */
int passes_fuse_transformers(struct network *network);

#endif
