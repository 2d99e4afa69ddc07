// SPDX-License-Identifier: MIT
#include "passes/rewrite.h"

#include <npu/builder.h>

/* What lies further back is left to the pass that drops dead code. */
#define MAX_RELEASE_DEPTH 128

bool node_reads_state(const struct node *node)
{
	for (uint32_t i = 0; i < node->input_count; i++)
		if (node->inputs[i] && node->inputs[i]->is_state)
			return true;
	return false;
}

struct node *producer_of(const struct tensor *tensor, enum op_code code)
{
	struct node *node = tensor ? tensor->producer : NULL;

	if (!node || !node->op || node->op->code != code || node_reads_state(node))
		return NULL;
	return node;
}

bool has_same_quant(const struct tensor *a, const struct tensor *b)
{
	return a->type == b->type && a->quant.count <= 1 && b->quant.count <= 1 &&
	       tensor_scale(a) == tensor_scale(b) && tensor_zero_point(a) == tensor_zero_point(b);
}

bool node_keeps_quant(const struct node *node)
{
	return has_same_quant(node->inputs[0], node->outputs[0]);
}

int node_append_layers(struct network *network, struct node *to, const struct node *from)
{
	int err = 0;

	/* The nodes of one expansion share their layer. */
	for (uint32_t i = 0; !err && i < from->layer_count; i++)
		if (!to->layer_count || to->layers[to->layer_count - 1] != from->layers[i])
			err = arena_append(&network->arena, to->layers, to->layer_count,
					   from->layers[i]);
	return err;
}

int node_read_past(struct network *network, struct node *node, uint32_t input)
{
	struct tensor *skipped = node->inputs[input];
	struct node *producer = skipped->producer;
	int err;

	node->inputs[input] = producer->inputs[0];
	if (--skipped->reader_count || skipped->is_output) {
		node->inputs[input]->reader_count++;
		return 0;
	}
	/* Adding to the producer's list keeps the time for a long chain linear. */
	err = node_append_layers(network, producer, node);
	node->layers = producer->layers;
	node->layer_count = producer->layer_count;
	producer->op = NULL;
	return err;
}

int node_absorb_layers(struct network *network, struct node *node, struct node *other)
{
	other->op = NULL;
	return node_append_layers(network, node, other);
}

int node_absorb_reader(struct network *network, struct node *node, struct node *reader)
{
	node->outputs[0] = reader->outputs[0];
	node->outputs[0]->producer = node;
	return node_absorb_layers(network, node, reader);
}

int node_become(struct network *network, struct node *node, enum op_code code,
		struct tensor *const *inputs, uint32_t count)
{
	struct node *made = node_create(&network->arena, op_by_code(code), count, 0);

	if (!made)
		return -ENOMEM;
	for (uint32_t i = 0; i < count; i++)
		made->inputs[i] = inputs[i];
	node->op = made->op;
	node->params = made->params;
	node->inputs = made->inputs;
	node->input_count = count;
	return 0;
}

static bool is_unused(const struct node *node)
{
	for (uint32_t i = 0; i < node->output_count; i++)
		if (node->outputs[i]->reader_count || node->outputs[i]->is_output)
			return false;
	return node->op && !(node->op->flags & OP_STATEFUL);
}

/* NOLINTNEXTLINE(misc-no-recursion): up to MAX_RELEASE_DEPTH */
static int release(struct network *network, struct node *heir, const struct node *node,
		   uint32_t depth)
{
	for (uint32_t i = 0; i < node->input_count; i++) {
		struct tensor *input = node->inputs[i];
		int err;

		if (!input || --input->reader_count || !input->producer ||
		    !is_unused(input->producer) || depth == MAX_RELEASE_DEPTH)
			continue;
		input->producer->op = NULL;
		err = release(network, heir, input->producer, depth + 1);
		if (err)
			return err;
	}
	return node_append_layers(network, heir, node);
}

int node_replace(struct network *network, struct node *node, enum op_code code,
		 struct tensor *const *inputs, uint32_t count)
{
	const struct node old = *node;
	int err = node_become(network, node, code, inputs, count);

	if (err)
		return err;
	for (uint32_t i = 0; i < count; i++)
		if (inputs[i])
			inputs[i]->reader_count++;
	node->layers = NULL;
	node->layer_count = 0;
	return release(network, node, &old, 0);
}

int node_set_operand(struct network *network, struct node *node, struct npu_shape shape,
		     const void *values)
{
	struct tensor operand = { .name = node->inputs[1]->name,
				  .type = NPU_TYPE_INT32,
				  .shape = shape };

	operand.data = arena_copy(&network->arena, values, tensor_bytes(&operand));
	return operand.data ? network_add_tensor(network, &operand, &node->inputs[1]) : -ENOMEM;
}

struct param_list shape_as_param(const struct npu_shape *shape)
{
	struct param_list list = { .count = (int32_t)shape->rank };

	for (uint32_t i = 0; i < shape->rank; i++)
		list.values[i] = shape->dims[i];
	return list;
}

int node_become_reshape(struct network *network, struct node *node, const struct npu_shape *shape)
{
	struct npu_param param = { .name = "new_shape",
				   .list = shape->dims,
				   .list_count = shape->rank };
	int err = node_become(network, node, OP_RESHAPE, node->inputs, 1);

	if (err)
		return err;
	return node_set_params(node, &param, 1);
}

int copy_create(struct network *network, struct tensor *to, struct tensor *from,
		const struct layer *layer, struct node **copy)
{
	struct node *node = node_create(&network->arena, op_by_code(OP_COPY), 1, 1);

	if (!node)
		return -ENOMEM;
	node->inputs[0] = from;
	node->outputs[0] = to;
	*copy = node;
	return arena_append(&network->arena, node->layers, node->layer_count, layer);
}
