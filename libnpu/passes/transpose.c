// SPDX-License-Identifier: MIT
/* Merges transposes, cancels them, and makes views of those that move nothing. */
#include "ops/movement.h"
#include "passes/pattern.h"
#include "passes/rewrite.h"

enum {
	LAST,
	BEFORE,
};

static struct permutation compose(const struct node *first, const struct node *second)
{
	struct permutation a = node_permutation(first), b = node_permutation(second), both = {};

	for (uint32_t i = 0; i < second->outputs[0]->shape.rank; i++)
		both.order[i] = a.order[b.order[i]];
	return both;
}

static bool cancels(const struct node *first, const struct node *second)
{
	uint32_t rank = second->outputs[0]->shape.rank;
	struct permutation both;

	if (first->outputs[0]->shape.rank != rank)
		return false;
	both = compose(first, second);
	for (uint32_t i = 0; i < rank; i++)
		if (both.order[i] != i)
			return false;
	return true;
}

/* The axes that are longer than 1 keep their order. */
bool transpose_moves_nothing(const struct node *node)
{
	const struct npu_shape *shape = &node->outputs[0]->shape;
	struct permutation permutation = node_permutation(node);
	uint32_t least = 0;

	for (uint32_t i = 0; i < shape->rank; i++) {
		if (shape->dims[i] == 1)
			continue;
		if (permutation.order[i] < least)
			return false;
		least = permutation.order[i];
	}
	return true;
}

/* Gives the node a new int32 constant as input 1. */
static int set_operand(struct network *network, struct node *node, struct npu_shape shape,
		       const void *values)
{
	struct tensor operand = { .name = node->inputs[1]->name,
				  .type = NPU_TYPE_INT32,
				  .shape = shape };

	operand.data = arena_copy(&network->arena, values, tensor_bytes(&operand));
	return operand.data ? network_add_tensor(network, &operand, &node->inputs[1]) : -ENOMEM;
}

static const struct pattern_node two_transposes[] = {
	[LAST] = { OPS(OP_TRANSPOSE) },
	[BEFORE] = { OPS(OP_TRANSPOSE), FEEDS(LAST, 0) },
};

static int merge(struct network *network, struct node *const *nodes)
{
	struct node *node = nodes[LAST];
	struct npu_shape shape = { .rank = 1, .dims = { (int32_t)node->outputs[0]->shape.rank } };
	struct permutation both = compose(nodes[BEFORE], node);
	int err = set_operand(network, node, shape, both.order);

	if (err)
		return err;
	return node_read_past(network, node, 0);
}

const struct fusion merge_transposes = { PATTERN(two_transposes), .rewrite = merge };

static uint32_t image_inputs(const struct node *node)
{
	if (node->op->flags & OP_ELEMENTWISE)
		return node->input_count;
	return node->op->code == OP_PAD || node->op->code == OP_PADV2 ||
	       node->op->code == OP_MIRROR_PAD;
}

static bool is_scalar(const struct tensor *tensor, uint32_t max_rank)
{
	return tensor_elements(tensor) == 1 && tensor->shape.rank <= max_rank;
}

static const struct pattern_node transposed_result[] = {
	[LAST] = { OPS(OP_TRANSPOSE), .where = node_keeps_quant },
	[BEFORE] = { FEEDS(LAST, 0), .has_one_use = true },
};

/* Whether the node in the middle could work on the layout that back restores. */
static bool lies_between_inverses(struct node *const *nodes)
{
	const struct node *middle = nodes[BEFORE], *back = nodes[LAST];
	uint32_t rank = back->outputs[0]->shape.rank, transposed = 0;

	for (uint32_t i = 0; i < image_inputs(middle); i++) {
		const struct node *forth = producer_of(middle->inputs[i], OP_TRANSPOSE);

		if (forth && cancels(forth, back) && node_keeps_quant(forth))
			transposed++;
		else if (!is_scalar(middle->inputs[i], rank) || forth)
			return false;
	}
	return transposed;
}

static int permute_paddings(struct network *network, struct node *pad, const struct node *back)
{
	struct permutation permutation = node_permutation(back);
	struct npu_shape shape = { .rank = 2,
				   .dims = { (int32_t)back->outputs[0]->shape.rank, 2 } };
	struct paddings paddings = node_paddings(pad);
	int32_t values[NPU_MAX_RANK][2] = {};

	for (int32_t i = 0; i < shape.dims[0]; i++) {
		values[i][0] = paddings.before[permutation.order[i]];
		values[i][1] = paddings.after[permutation.order[i]];
	}
	return set_operand(network, pad, shape, values);
}

static int cancel_around(struct network *network, struct node *const *nodes)
{
	struct node *middle = nodes[BEFORE], *back = nodes[LAST];
	int err = middle->op->flags & OP_ELEMENTWISE ? 0 : permute_paddings(network, middle, back);

	for (uint32_t i = 0; !err && i < image_inputs(middle); i++)
		if (producer_of(middle->inputs[i], OP_TRANSPOSE))
			err = node_read_past(network, middle, i);
	if (err)
		return err;
	return node_absorb_reader(network, middle, back);
}

const struct fusion cancel_transposes = { PATTERN(transposed_result),
					  .where = lies_between_inverses,
					  .rewrite = cancel_around };

static const struct pattern_node idle_transpose[] = {
	[LAST] = { OPS(OP_TRANSPOSE), .where = transpose_moves_nothing },
};

static int make_view(struct network *network, struct node *const *nodes)
{
	return node_become_reshape(network, nodes[LAST], &nodes[LAST]->outputs[0]->shape);
}

const struct fusion transpose_as_view = { PATTERN(idle_transpose), .rewrite = make_view };
