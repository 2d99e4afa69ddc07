// SPDX-License-Identifier: MIT
/*
 * float16 and bfloat16 are computed in float32. The result of such an operator becomes a float32
 * tensor, and a copy in the other type is made only where something reads it.
 */
#include <stdlib.h>

#include "passes/internal.h"

struct forms {
	enum npu_type stated_type; /* if the tensor has been made float32; else 0 */
	struct tensor *other; /* its copy in the other type, within this graph */
	const struct graph *graph;
	const struct node *writer;
};

struct widening {
	struct network *network;
	struct graph *graph;
	struct forms *forms; /* by id, for the tensors that there were at the start */
};

static bool is_widened(const struct widening *widening, const struct tensor *tensor)
{
	return widening->forms[tensor->id].stated_type;
}

static bool is_half(const struct tensor *tensor)
{
	return tensor && tensor_has_type(tensor, TYPES_HALF);
}

static bool is_stated_half(const struct widening *widening, const struct tensor *tensor)
{
	return tensor && (is_half(tensor) || is_widened(widening, tensor));
}

static int append(struct widening *widening, struct node *node)
{
	struct graph *graph = widening->graph;

	return arena_append(&widening->network->arena, graph->nodes, graph->node_count, node);
}

/* A layer reads past the DEQUANTIZE of its float16 weights. */
static int add_conversion(struct widening *widening, struct tensor *from, struct tensor *to,
			  const struct node *cause)
{
	const bool is_weights = from->data && from->type == NPU_TYPE_FLOAT16;
	struct arena *arena = &widening->network->arena;
	struct node *node =
		node_create(arena, op_by_code(is_weights ? OP_DEQUANTIZE : OP_CAST), 1, 1);

	if (!node)
		return -ENOMEM;
	node->inputs[0] = from;
	node->outputs[0] = to;
	if (cause->layer_count &&
	    arena_append(arena, node->layers, node->layer_count, cause->layers[0]))
		return -ENOMEM;
	return append(widening, node);
}

/* Puts the tensor's copy in the slot. The reader is NULL for an output of the graph. */
static int use_other_form(struct widening *widening, struct tensor **slot,
			  const struct node *reader)
{
	struct tensor *tensor = *slot, like = *tensor;
	struct forms *forms = &widening->forms[tensor->id];
	int err;

	if (forms->graph == widening->graph && !tensor->is_state) {
		*slot = forms->other;
		return 0;
	}
	like.type = forms->stated_type ?: NPU_TYPE_FLOAT32;
	like.data = like.shared_data = like.initial = NULL;
	like.is_state = false;
	like.handle = 0;
	err = network_add_tensor(widening->network, &like, slot);
	if (err)
		return err;
	forms->other = *slot;
	forms->graph = widening->graph;
	return add_conversion(widening, tensor, *slot, forms->writer ?: reader);
}

/* Moving elements is no reason to widen them, but none to narrow them either. */
static bool moves_widened(const struct widening *widening, const struct node *node)
{
	bool has_widened = false;

	for (uint32_t i = 0; i < node->input_count; i++) {
		const struct tensor *input = node->inputs[i];

		if (is_half(input) && !input->data)
			return false;
		has_widened |= input && is_widened(widening, input);
	}
	return has_widened;
}

static bool has_half_output(const struct node *node)
{
	for (uint32_t i = 0; i < node->output_count; i++)
		if (is_half(node->outputs[i]))
			return true;
	return false;
}

static bool has_half_input(const struct widening *widening, const struct node *node)
{
	for (uint32_t i = 0; i < node->input_count; i++)
		if (is_stated_half(widening, node->inputs[i]))
			return true;
	return false;
}

static bool compound_runs_wide(const struct widening *widening, const struct node *node)
{
	if (node->op->flags & OP_READS_BITS)
		return false;
	if (node->op->flags & OP_ROUNDS && has_half_output(node))
		return false;
	if (node->op->flags & (OP_MOVES | OP_ROUNDS))
		return moves_widened(widening, node);
	return has_half_input(widening, node) || has_half_output(node);
}

static bool runs_wide(const struct widening *widening, const struct node *node)
{
	const struct op *op = node->op;
	const struct tensor *typed = node_input(node, op->typed_input);

	if (op->expand)
		return compound_runs_wide(widening, node);
	/* A cast shows the rounding that the model asks for. */
	if (!op->types || op->code == OP_CAST || op->code == OP_BITCAST)
		return false;
	if ((op->types & TYPES_HALF) == TYPES_HALF)
		return moves_widened(widening, node);
	if (!is_stated_half(widening, typed))
		return has_half_output(node);
	return op->types & TYPE_BIT(FLOAT32) &&
	       !(typed->data && tensor_has_type(typed, op->types) && !has_half_output(node));
}

static int widen_node(struct widening *widening, struct node *node)
{
	for (uint32_t i = 0; i < node->input_count; i++) {
		const struct tensor *input = node->inputs[i];
		int err;

		if (!is_half(input))
			continue;
		if (input->is_state && node->op->flags & OP_STATEFUL)
			return fail(-ENOTSUP, "state '%s' is %s", input->name,
				    npu_type_name(input->type));
		err = use_other_form(widening, &node->inputs[i], node);
		if (err)
			return err;
	}
	for (uint32_t i = 0; i < node->output_count; i++) {
		struct tensor *output = node->outputs[i];

		if (!is_half(output))
			continue;
		widening->forms[output->id] =
			(struct forms){ .stated_type = output->type, .writer = node };
		output->type = NPU_TYPE_FLOAT32;
	}
	return 0;
}

static int narrow_slots(struct widening *widening, struct tensor **slots, uint32_t count)
{
	int err = 0;

	for (uint32_t i = 0; !err && i < count; i++)
		if (slots[i] && is_widened(widening, slots[i]))
			err = use_other_form(widening, &slots[i], NULL);
	return err;
}

static int widen_graph(struct widening *widening, struct graph *graph)
{
	const struct graph given = *graph;

	widening->graph = graph;
	graph->nodes = NULL;
	graph->node_count = 0;
	for (uint32_t i = 0; i < given.node_count; i++) {
		struct node *node = given.nodes[i];
		int err = runs_wide(widening, node) ?
				  widen_node(widening, node) :
				  narrow_slots(widening, node->inputs, node->input_count);

		if (err)
			return node_blame(node, err);
		err = append(widening, node);
		if (err)
			return err;
	}
	return narrow_slots(widening, graph->outputs, graph->output_count);
}

static bool has_halves(const struct network *network)
{
	for (uint32_t i = 0; i < network->tensor_count; i++)
		if (is_half(network->tensors[i]))
			return true;
	return false;
}

int pass_widen_halves(struct pass_context *context)
{
	struct network *network = context->network;
	struct widening widening = { .network = network };
	int err = 0;

	if (!has_halves(network))
		return 0;
	widening.forms = calloc(network->tensor_count, sizeof(*widening.forms));
	if (!widening.forms)
		return fail_no_memory();
	for (uint32_t i = 0; !err && i < network->graph_count; i++)
		err = widen_graph(&widening, network->graphs[i]);
	free(widening.forms);
	return err;
}
