// SPDX-License-Identifier: MIT
/* Appends to an input in place, where the caller has offered room after its elements. */
#include <npu/builder.h>

#include "ops/movement.h"
#include "ops/quant.h"
#include "passes/internal.h"

static int append_in_place(struct network *network, struct node *node, struct tensor *input)
{
	struct tensor *inputs[] = { input, node->inputs[1], NULL };
	const uint32_t axis = node_joined_axis(node);
	int32_t *start = arena_new(&network->arena, int32_t, input->shape.rank);
	const struct tensor like = {
		.name = input->name,
		.type = NPU_TYPE_INT32,
		.shape = { .rank = 1, .dims = { (int32_t)input->shape.rank } },
		.data = start,
	};
	int err = start ? network_add_tensor(network, &like, &inputs[2]) : -ENOMEM;

	if (err)
		return err;
	start[axis] = input->shape.dims[axis];
	input->shape = node->outputs[0]->shape;
	return node_become(network, node, OP_DYNAMIC_UPDATE_SLICE, inputs, ARRAY_SIZE(inputs));
}

/* The input of the graph that this is, if it may have room and nothing else reads it. */
static struct tensor *roomy_input(const struct graph_call *call, struct tensor *tensor)
{
	const struct graph *given = call->network->graphs[call->graph];

	/* A branch that was taken while planning has left copies. */
	while (has_one_use(tensor) && producer_of(tensor, OP_COPY))
		tensor = tensor->producer->inputs[0];
	if (!has_one_use(tensor) || tensor->producer || tensor->data)
		return NULL;
	for (uint32_t i = 0; i < given->input_count; i++)
		if (given->inputs[i]->id == tensor->id && call->arguments[i].may_have_room)
			return tensor;
	return NULL;
}

int pass_use_room(struct pass_context *context)
{
	const struct graph *graph = context->network->graphs[0];
	int err = 0;

	for (uint32_t i = 0; !err && context->call->arguments && i < graph->node_count; i++) {
		struct node *node = graph->nodes[i];
		struct tensor *input;

		if (node->op->code != OP_CONCATENATION || node->input_count != 2 ||
		    node_activation(node) != NPU_ACTIVATION_NONE)
			continue;
		input = roomy_input(context->call, node->inputs[0]);
		if (input)
			err = append_in_place(context->network, node, input);
	}
	return err;
}
