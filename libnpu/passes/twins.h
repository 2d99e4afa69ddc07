/* SPDX-License-Identifier: MIT */
/*
 * For passes that put integer operators beside float ones, and leave it to the removal of dead code
 * to drop whichever is not needed. They rebuild a graph's list of nodes from front to back.
 */
#ifndef PASSES_TWINS_H
#define PASSES_TWINS_H

#include "graph/weight_cache.h"
#include "passes/internal.h"

struct twins {
	struct network *network;
	struct graph *graph;
	uint32_t tensor_count; /* at the start */
	struct tensor **integers; /* by id; see integers_of() */
	void *user;
	int err; /* the first; after it, no node is added and NULL is returned */
};

/* Called for each node before it is appended. It may set node->op to NULL to have it left out. */
typedef void (*twins_visit_fn)(struct twins *twins, struct node *node);

int twins_rebuild(struct network *network, twins_visit_fn visit, void *user);

/* The 8-bit tensor or packed constant that a float tensor is the real values of; or NULL. */
static inline struct tensor *integers_of(const struct twins *twins, const struct tensor *reals)
{
	return reals && reals->id < twins->tensor_count ? twins->integers[reals->id] : NULL;
}

/* Whether it is a convolution or a matrix product that may have integer weights. */
bool node_is_product(const struct node *node);

/* Whether each output element is one of input 0, or a zero, whatever the scale. */
bool node_only_moves(const struct node *node);

/* A new tensor with the type and quantisation of like, and the name of named. */
struct tensor *twins_tensor(struct twins *twins, const struct tensor *like,
			    const struct tensor *named);

/* The elements are made by make(), once for the key. */
struct tensor *twins_constant(struct twins *twins, const struct tensor *like,
			      const struct weight_key *key, weight_make_fn make, void *user);

/*
 * A node that stands for the layers of another, and is in no graph yet. If it is the same operator,
 * it has a copy of its parameters.
 */
struct node *twins_node(struct twins *twins, const struct node *original, enum op_code code,
			struct tensor *const *inputs, uint32_t count, struct tensor *output);

/* Appends the node if its operator takes it, and then returns its output. node may be NULL. */
struct tensor *twins_append(struct twins *twins, struct node *node);

/* Appends the node that only moves again, with another input 0. */
struct tensor *twins_move(struct twins *twins, const struct node *move, struct tensor *in,
			  struct tensor *out);

/* Appends a RESHAPE to the shape, whose result has the quantisation of out. */
struct tensor *twins_view(struct twins *twins, const struct node *original, struct tensor *in,
			  const struct npu_shape *shape, struct tensor *out);

#endif
