/* SPDX-License-Identifier: MIT */
/* Small changes to a graph that several passes make. A node whose op is set to NULL is gone. */
#ifndef PASSES_REWRITE_H
#define PASSES_REWRITE_H

#include "graph/network.h"
#include "ops/op.h"

/* State may be written between such a node and its reader, so nobody reads past it. */
bool node_reads_state(const struct node *node);

/* The tensor's producer, if it is of that kind and reads no state. */
struct node *producer_of(const struct tensor *tensor, enum op_code code);

static inline bool has_one_use(const struct tensor *tensor)
{
	return tensor->reader_count == 1 && !tensor->is_output;
}

bool has_same_quant(const struct tensor *a, const struct tensor *b);

/* Its first output has the type and scale of its first input. */
bool node_keeps_quant(const struct node *node);

/* The node now does the work of an earlier one, whose layers it takes if it was its only reader. */
int node_read_past(struct network *network, struct node *node, uint32_t input);

/* The first node stands for the layers of the second too. */
int node_append_layers(struct network *network, struct node *to, const struct node *from);

/* Whether a TRANSPOSE leaves every element in its place. */
bool transpose_moves_nothing(const struct node *node);

/* The other node is gone, and this one stands for its layers. */
int node_absorb_layers(struct network *network, struct node *node, struct node *other);

/* The node now does the work of its only reader too, and writes that one's output. */
int node_absorb_reader(struct network *network, struct node *node, struct node *reader);

/* Makes the node another operator, with default parameters and a copy of this list of inputs. */
int node_become(struct network *network, struct node *node, enum op_code code,
		struct tensor *const *inputs, uint32_t count);

/*
 * node_become(), where the new operator does the work of earlier nodes too. Those that nothing
 * reads any more are gone, and the node stands for their layers.
 */
int node_replace(struct network *network, struct node *node, enum op_code code,
		 struct tensor *const *inputs, uint32_t count);

/* Gives the node a new int32 constant as input 1. */
int node_set_operand(struct network *network, struct node *node, struct npu_shape shape,
		     const void *values);

struct param_list shape_as_param(const struct npu_shape *shape);

/* Makes the node a RESHAPE of its first input to this shape. */
int node_become_reshape(struct network *network, struct node *node, const struct npu_shape *shape);

/* A COPY that is in no graph yet, and stands for the layer. */
int copy_create(struct network *network, struct tensor *to, struct tensor *from,
		const struct layer *layer, struct node **copy);

#endif
