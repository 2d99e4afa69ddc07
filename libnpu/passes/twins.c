// SPDX-License-Identifier: MIT
#include "passes/twins.h"

#include <string.h>

#include "ops/check.h"
#include "ops/movement.h"
#include "ops/quant.h"
#include "passes/rewrite.h"

static bool note(struct twins *twins, int err)
{
	twins->err = twins->err ?: err;
	return !twins->err;
}

struct tensor *twins_tensor(struct twins *twins, const struct tensor *like,
			    const struct tensor *named)
{
	const struct tensor blank = { .name = named->name,
				      .type = like->type,
				      .quant = like->quant };
	struct tensor *tensor;

	return note(twins, network_add_tensor(twins->network, &blank, &tensor)) ? tensor : NULL;
}

struct tensor *twins_constant(struct twins *twins, const struct tensor *like,
			      const struct weight_key *key, weight_make_fn make, void *user)
{
	struct network *network = twins->network;
	struct tensor *tensor = twins_tensor(twins, like, like);

	if (!tensor || !note(twins, weight_cache_use(network->weights, key, &network->arena, make,
						     user, &tensor->data)))
		return NULL;
	tensor->shape = like->shape;
	tensor->shared_data = key->is_private ? NULL : tensor->data;
	return tensor;
}

struct node *twins_node(struct twins *twins, const struct node *original, enum op_code code,
			struct tensor *const *inputs, uint32_t count, struct tensor *output)
{
	struct arena *arena = &twins->network->arena;
	struct node *node = node_create(arena, op_by_code(code), count, 1);

	if (!note(twins, node ? node_append_layers(twins->network, node, original) : -ENOMEM))
		return NULL;
	for (uint32_t i = 0; i < count; i++)
		node->inputs[i] = inputs[i];
	node->outputs[0] = output;
	if (node->op == original->op && node->op->params_bytes)
		memcpy(node->params, original->params, node->op->params_bytes);
	return node;
}

static bool append(struct twins *twins, struct node *node)
{
	return note(twins, arena_append(&twins->network->arena, twins->graph->nodes,
					twins->graph->node_count, node));
}

struct tensor *twins_append(struct twins *twins, struct node *node)
{
	if (!node || node_infer(node) || !append(twins, node))
		return NULL;
	node->outputs[0]->producer = node;
	return node->outputs[0];
}

struct tensor *twins_view(struct twins *twins, const struct node *original, struct tensor *in,
			  const struct npu_shape *shape, struct tensor *out)
{
	struct node *view = in ? twins_node(twins, original, OP_RESHAPE, &in, 1, out) : NULL;

	if (view)
		*(struct param_list *)node_param(view, "new_shape") = shape_as_param(shape);
	return twins_append(twins, view);
}

bool node_is_product(const struct node *node)
{
	const enum op_code code = node->op->code;

	return code == OP_CONV_2D || code == OP_DEPTHWISE_CONV_2D || code == OP_TRANSPOSE_CONV ||
	       code == OP_FULLY_CONNECTED || code == OP_BATCH_MATMUL;
}

static bool fills_with_zero(const struct node *pad)
{
	const struct tensor *fill = node_input(pad, 2);

	return !fill || (fill->data && *(const float *)fill->data == 0);
}

bool node_only_moves(const struct node *node)
{
	if (node->output_count != 1 || node->outputs[0]->type != NPU_TYPE_FLOAT32)
		return false;
	switch (node->op->code) {
	case OP_RESHAPE:
	case OP_TRANSPOSE:
	case OP_STRIDED_SLICE:
	case OP_GATHER:
	case OP_BROADCAST_TO:
	case OP_TILE:
	case OP_MIRROR_PAD:
	case OP_RESIZE_NEAREST_NEIGHBOR:
	case OP_MAX_POOL_2D:
	case OP_REDUCE_MAX:
		return tensor_elements(node->inputs[0]) && !node_activation(node);
	case OP_PAD:
	case OP_PADV2:
		return fills_with_zero(node);
	default:
		return false;
	}
}

struct tensor *twins_move(struct twins *twins, const struct node *move, struct tensor *in,
			  struct tensor *out)
{
	const enum op_code code = move->op->code;
	struct node *twin;

	/* As a view, weights are not copied. */
	if (code == OP_RESHAPE || (code == OP_TRANSPOSE && transpose_moves_nothing(move)))
		return twins_view(twins, move, in, &move->outputs[0]->shape, out);
	if (code == OP_PADV2)
		twin = twins_node(twins, move, OP_PAD, move->inputs, 2, out);
	else
		twin = twins_node(twins, move, code, move->inputs, move->input_count, out);
	if (twin)
		twin->inputs[0] = in;
	return twins_append(twins, twin);
}

/* Where the axis of the input's scales ends up; the rank if it is lost. */
static uint32_t moved_axis(const struct node *move, const struct tensor *in)
{
	const struct npu_shape *shape = &move->outputs[0]->shape;
	const uint32_t old = in->quant.axis;
	uint32_t axis = 0;

	for (; axis < shape->rank; axis++) {
		if (move->op->code == OP_TRANSPOSE && node_permutation(move).order[axis] == old)
			break;
		if (move->op->code == OP_RESHAPE && shape->dims[axis] == in->shape.dims[old] &&
		    shape_span(shape, 0, axis) == shape_span(&in->shape, 0, old))
			break;
	}
	return axis;
}

static struct tensor *move_integers(struct twins *twins, const struct node *move)
{
	struct tensor *in = integers_of(twins, move->inputs[0]), like;

	if (!in || tensor_is_packed(in))
		return NULL;
	like = *in;
	if (in->quant.count > 1) {
		like.quant.axis = moved_axis(move, in);
		if (like.quant.axis == move->outputs[0]->shape.rank)
			return NULL;
	}
	return twins_move(twins, move, in, twins_tensor(twins, &like, move->outputs[0]));
}

static bool dequantizes_integers(const struct node *node)
{
	return (node->op->code == OP_DEQUANTIZE || node->op->code == OP_DEQUANTIZE_BLOCKS) &&
	       tensor_has_type(node->inputs[0], TYPES_NARROW);
}

static void follow(struct twins *twins, const struct node *node)
{
	if (node->op->code == OP_DEQUANTIZE && dequantizes_integers(node) &&
	    !node->inputs[0]->is_state)
		twins->integers[node->outputs[0]->id] = node->inputs[0];
	else if (node_only_moves(node))
		twins->integers[node->outputs[0]->id] = move_integers(twins, node);
}

static void rebuild_graph(struct twins *twins, twins_visit_fn visit)
{
	const struct graph given = *twins->graph;

	twins->graph->nodes = NULL;
	twins->graph->node_count = 0;
	for (uint32_t i = 0; !twins->err && i < given.node_count; i++) {
		struct node *node = given.nodes[i];

		follow(twins, node);
		visit(twins, node);
		if (node->op)
			append(twins, node);
	}
}

bool network_dequantizes(const struct network *network)
{
	for (uint32_t g = 0; g < network->graph_count; g++)
		for (uint32_t i = 0; i < network->graphs[g]->node_count; i++)
			if (dequantizes_integers(network->graphs[g]->nodes[i]))
				return true;
	return false;
}

int twins_rebuild(struct network *network, twins_visit_fn visit, void *user)
{
	struct twins twins = { .network = network,
			       .tensor_count = network->tensor_count,
			       .integers = arena_new(&network->arena, struct tensor *,
						     network->tensor_count),
			       .user = user };

	if (!twins.integers)
		return -ENOMEM;
	for (uint32_t i = 0; !twins.err && i < network->graph_count; i++) {
		twins.graph = network->graphs[i];
		rebuild_graph(&twins, visit);
	}
	return twins.err;
}
