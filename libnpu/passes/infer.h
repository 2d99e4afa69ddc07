/* SPDX-License-Identifier: MIT */
/* The walk that infers and folds, and follows control flow into subgraphs. */
#ifndef PASSES_INFER_H
#define PASSES_INFER_H

#include "passes/internal.h"

struct walk_variable {
	struct tensor *state;
	bool is_used; /* by a node that runs */
};

struct walk {
	struct pass_context *context;
	struct network *network;
	struct graph *graph; /* takes the nodes that are left to run */
	bool *is_live; /* by graph: a node that is left still calls it */
	struct walk_variable *variables; /* by number, once there is one */
	bool is_initialising; /* within CALL_ONCE */
	struct tensor **stand_ins; /* by id: for the outputs of compound nodes, once there is one */
	uint32_t stand_in_count;

	struct graph deferred; /* only its nodes */
	bool starts_with_loop, has_deferred_state;
	uint32_t control_count; /* the entry point's loops and branches so far */
};

/* Infers the node, and adds it to walk->graph unless it folds. */
int walk_node(struct walk *walk, struct node *node);

/* The same for all the nodes of another graph, as if they stood here. */
int walk_inline(struct walk *walk, const struct graph *graph);

/* Infers a graph whose inputs have their shapes, and leaves it only the nodes that run. */
int walk_graph(struct walk *walk, int32_t number);

/* These give 1 if the node need not run, else 0 or an error. */
int walk_loop(struct walk *walk, struct node *node);
int walk_branch(struct walk *walk, struct node *node);
int walk_initialiser(struct walk *walk, struct node *node);
int walk_variable(struct walk *walk, struct node *node);

int walk_compound(struct walk *walk, struct node *node);

/* Has a node that is not expanded read the tensors that stand in for its inputs. */
int walk_use_stand_ins(struct walk *walk, struct node *node);

/* Defers the nodes that have made the sequences that a node reads. depth is 0. */
int walk_defer_sequences(struct walk *walk, const struct node *node, uint32_t depth);

/* The checks of a loop or branch that need no shapes. */
int check_control(const struct walk *walk, const struct node *node);

/* For nodes of the entry point. The second is for one that follows a deferred node. */
bool walk_must_defer(const struct walk *walk, const struct node *node);
int walk_defer(struct walk *walk, struct node *node);
int walk_defer_for_values(struct walk *walk, struct node *node);
int walk_finish_deferred(struct walk *walk);

#endif
