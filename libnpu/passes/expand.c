// SPDX-License-Identifier: MIT
/*
 * Replaces compound nodes by plain ones. Their outputs are never written: later nodes read the
 * tensors that stand in for them, and can see how those were made.
 */
#include "graph/weight_cache.h"
#include "passes/infer.h"

/* How many unfolded nodes in a row weights may lie behind. */
#define MAX_UNFOLDED 8

struct walk_expander {
	struct expander expander;
	struct walk *walk;
	const struct node *compound;
};

static struct tensor *stand_in(const struct walk *walk, struct tensor *tensor)
{
	if (!tensor || tensor->id >= walk->stand_in_count || !walk->stand_ins[tensor->id])
		return tensor;
	return walk->stand_ins[tensor->id];
}

/* What is left unfolded would be no constant to a subgraph or a deferred node. */
/* NOLINTNEXTLINE(misc-no-recursion): up to MAX_UNFOLDED */
static int fold_now(struct walk *walk, const struct tensor *tensor, uint32_t depth)
{
	const struct node *node = tensor->producer;
	int err;

	if (tensor->data || tensor->is_dynamic || !node || !node->op || !node->op->run ||
	    !node_input(node, 0) || depth == MAX_UNFOLDED)
		return 0;
	err = fold_now(walk, node->inputs[0], depth + 1);
	if (err || !node->inputs[0]->data)
		return err;
	err = fold_node(walk->context, node, false);
	return err < 0 ? err : 0;
}

static int refuse_sequence(const struct tensor *marker)
{
	return fail(
		-ENOTSUP,
		"a sequence or an empty optional that enters or leaves a graph, as '%s' does, is not supported",
		marker->name);
}

static bool has_marker(const struct walk *walk, struct tensor *tensor)
{
	return tensor && !tensor->is_dynamic && stand_in(walk, tensor)->sequence;
}

/* A marker means nothing to a later plan, which has to make the sequence again. */
/* NOLINTNEXTLINE(misc-no-recursion): up to MAX_SEQUENCE_STEPS */
int walk_defer_sequences(struct walk *walk, const struct node *node, uint32_t depth)
{
	for (uint32_t i = 0; node->op->expand && i < node->input_count; i++) {
		struct node *maker;
		int err;

		if (!has_marker(walk, node->inputs[i]))
			continue;
		if (depth == MAX_SEQUENCE_STEPS)
			return fail(-E2BIG, "a sequence is made in over the limit of %d steps",
				    MAX_SEQUENCE_STEPS);
		maker = node->inputs[i]->producer;
		walk->stand_ins[node->inputs[i]->id] = NULL;
		err = walk_defer_sequences(walk, maker, depth + 1);
		if (err)
			return err;
		err = walk_use_stand_ins(walk, maker);
		if (err)
			return err;
		err = walk_defer(walk, maker);
		if (err)
			return err;
	}
	return 0;
}

int walk_use_stand_ins(struct walk *walk, struct node *node)
{
	int err = 0;

	for (uint32_t i = 0; !err && walk->context->has_compounds && i < node->input_count; i++) {
		node->inputs[i] = stand_in(walk, node->inputs[i]);
		if (node->inputs[i] && node->inputs[i]->sequence)
			return refuse_sequence(node->inputs[i]);
		err = node->inputs[i] ? fold_now(walk, node->inputs[i], 0) : 0;
	}
	return err;
}

static int add_node(struct expander *expander, struct node *node, bool may_fold)
{
	const struct walk_expander *self = (const struct walk_expander *)expander;
	struct network *network = expander->network;
	int result = node_infer(node);

	if (!result && may_fold)
		result = fold_node(self->walk->context, node, false);
	if (result)
		return result < 0 ? result : 0;
	for (uint32_t i = 0; i < node->output_count; i++)
		node->outputs[i]->producer = node;
	node->compound_name = self->compound->layers[0]->operator_name;
	if (arena_append(&network->arena, node->layers, node->layer_count,
			 self->compound->layers[0]))
		return -ENOMEM;
	return arena_append(&network->arena, self->walk->graph->nodes,
			    self->walk->graph->node_count, node);
}

static int hand_on(struct walk_expander *self, struct tensor *output, struct tensor *result)
{
	struct node *copy;

	if (!output->reader_count && !output->is_output)
		return 0;
	if (!result)
		return fail(-ENOTSUP, "its output '%s' is not supported", output->name);
	if (result->type != output->type)
		return fail(-EINVAL, "its output '%s' is %s, not %s", output->name,
			    npu_type_name(result->type), npu_type_name(output->type));
	self->walk->stand_ins[output->id] = result;
	if (!output->is_output)
		return 0;
	if (result->sequence)
		return refuse_sequence(result);
	copy = node_create(&self->walk->network->arena, op_by_code(OP_COPY), 1, 1);
	if (!copy)
		return -ENOMEM;
	copy->inputs[0] = result;
	copy->outputs[0] = output;
	return add_node(&self->expander, copy, true);
}

/* The expansion may have needed the elements of a tensor that it made itself. */
static void mark_deciding_inputs(struct tensor *const *inputs, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++)
		if (inputs[i] && inputs[i]->decides_shape && !inputs[i]->data)
			return;
	for (uint32_t i = 0; i < count; i++)
		if (inputs[i])
			inputs[i]->decides_shape = true;
}

int walk_compound(struct walk *walk, struct node *node)
{
	struct network *network = walk->network;
	struct walk_expander self = {
		.expander = { .network = network, .add = add_node },
		.walk = walk,
		.compound = node,
	};
	struct tensor **in =
		arena_new(&network->arena, struct tensor *, node->input_count + node->output_count);
	struct tensor **results = in + node->input_count;
	const uint32_t nodes_before = walk->graph->node_count;
	int err;

	if (!walk->stand_ins) {
		walk->stand_ins =
			arena_new(&network->arena, struct tensor *, network->tensor_count);
		walk->stand_in_count = walk->stand_ins ? network->tensor_count : 0;
	}
	if (!in || !walk->stand_ins)
		return -ENOMEM;
	for (uint32_t i = 0; i < node->input_count; i++)
		in[i] = stand_in(walk, node->inputs[i]);
	err = node->op->expand(node, in, &self.expander, results);
	if (err == -EAGAIN) {
		walk->graph->node_count = nodes_before;
		mark_deciding_inputs(in, node->input_count);
	}
	for (uint32_t i = 0; !err && i < node->output_count; i++)
		err = hand_on(&self, node->outputs[i], results[i]);
	return err ? err : 1;
}

static int fold_graph(struct pass_context *context, struct graph *graph)
{
	uint32_t kept = 0;

	for (uint32_t i = 0; i < graph->node_count; i++) {
		struct node *node = graph->nodes[i];
		int result = node->op->run ? fold_node(context, node, false) : 0;

		if (result < 0)
			return node_blame(node, result);
		if (!result)
			graph->nodes[kept++] = node;
	}
	graph->node_count = kept;
	return graph_pin_all_but_weights(context->network->weights, graph);
}

int pass_fold_expanded(struct pass_context *context)
{
	int err = 0;

	for (uint32_t i = 0; !err && i < context->network->graph_count; i++)
		err = fold_graph(context, context->network->graphs[i]);
	return err;
}
