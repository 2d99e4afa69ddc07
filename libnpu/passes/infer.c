// SPDX-License-Identifier: MIT
#include "passes/infer.h"

/* The product that reads it may yet be expanded, and then takes the matrix as it is stored. */
static bool widens_matrix(const struct node *node)
{
	return node->op->code == OP_DEQUANTIZE && node->inputs[0]->shape.rank == 2;
}

static int infer_and_fold(struct walk *walk, struct node *node)
{
	int err = node_check(node);

	if (err)
		return err;
	if (node->op->expand)
		return walk_compound(walk, node);
	switch (node->op->code) {
	case OP_WHILE:
	case OP_IF:
		err = check_control(walk, node);
		if (err)
			return err;
		return node->op->code == OP_WHILE ? walk_loop(walk, node) : walk_branch(walk, node);
	case OP_CALL_ONCE:
		return walk_initialiser(walk, node);
	case OP_READ_VARIABLE:
	case OP_ASSIGN_VARIABLE:
		return walk_variable(walk, node);
	case OP_RESHAPE:
		err = infer_reshape(walk->context, node);
		break;
	default:
		err = node_infer(node);
	}
	if (err)
		return err;
	if (walk->context->has_compounds && widens_matrix(node))
		return 0;
	return fold_node(walk->context, node, walk->is_initialising);
}

/* As for a node that has folded, 1 says that it is not to run here. */
static int set_aside(struct walk *walk, struct node *node, bool needs_values)
{
	int err = walk_defer_sequences(walk, node, 0);

	if (err)
		return err;
	err = walk_use_stand_ins(walk, node);
	if (err)
		return err;
	err = needs_values ? walk_defer_for_values(walk, node) : walk_defer(walk, node);
	if (err)
		return err;
	return 1;
}

/*
 * That a loop or branch has shapes that depend on the data shows only when it has been changed
 * too much to be deferred. So the walk ends, and a second one, on a new copy, knows which it was.
 */
static int walk_control(struct walk *walk, struct node *node)
{
	struct pass_context *context = walk->context;
	const uint32_t number = ++walk->control_count;
	int result;

	if (number == context->dynamic_control)
		return set_aside(walk, node, true);
	result = infer_and_fold(walk, node);
	if (result == -EAGAIN && !context->dynamic_control)
		context->dynamic_control = number;
	return result;
}

static int walk_in_entry(struct walk *walk, struct node *node)
{
	int result;

	if (walk_must_defer(walk, node)) {
		result = node_check(node);
		if (result)
			return result;
		return set_aside(walk, node, false);
	}
	if (node->op->code == OP_WHILE || node->op->code == OP_IF)
		return walk_control(walk, node);
	result = infer_and_fold(walk, node);
	if (result == -EAGAIN && node->op->code != OP_CUSTOM)
		return set_aside(walk, node, true);
	return result;
}

int walk_node(struct walk *walk, struct node *node)
{
	const bool is_in_entry = walk->graph == walk->network->graphs[0] && !walk->is_initialising;
	int result = node->op->expand ? 0 : walk_use_stand_ins(walk, node);

	if (!result)
		result = is_in_entry ? walk_in_entry(walk, node) : infer_and_fold(walk, node);
	if (walk->is_initialising && (!result || result == -EAGAIN))
		result = fail(-ENOTSUP, "it cannot be computed while planning");
	if (result)
		return result < 0 ? node_blame(node, result) : 0;
	return arena_append(&walk->network->arena, walk->graph->nodes, walk->graph->node_count,
			    node);
}

int walk_inline(struct walk *walk, const struct graph *graph)
{
	int err = 0;

	for (uint32_t i = 0; !err && i < graph->node_count; i++)
		err = walk_node(walk, graph->nodes[i]);
	return err;
}

int walk_graph(struct walk *walk, int32_t number)
{
	struct graph *outer = walk->graph, *graph = walk->network->graphs[number];
	struct graph given = *graph;
	int err;

	graph->nodes = NULL;
	graph->node_count = 0;
	walk->is_live[number] = true;
	walk->graph = graph;
	err = walk_inline(walk, &given);
	walk->graph = outer;
	return err;
}

int pass_infer(struct pass_context *context)
{
	struct network *network = context->network;
	struct walk walk = { .context = context,
			     .network = network,
			     .is_live = arena_new(&network->arena, bool, network->graph_count) };
	int err = walk.is_live ? walk_graph(&walk, 0) : -ENOMEM;

	if (!err && walk.deferred.node_count)
		err = walk_finish_deferred(&walk);
	for (uint32_t i = 0; !err && i < network->graph_count; i++) {
		if (walk.is_live[i])
			continue;
		network->graphs[i] = arena_new(&network->arena, struct graph, 1);
		if (!network->graphs[i])
			err = -ENOMEM;
	}
	return err;
}
