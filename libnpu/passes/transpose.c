// SPDX-License-Identifier: MIT
/* Merges transposes, cancels them, and makes views of those that move nothing. */
#include "ops/movement.h"
#include "passes/access.h"
#include "passes/pattern.h"

#define LONGEST_ROUND_TRIP 6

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

static const struct pattern_node two_transposes[] = {
	[LAST] = { OPS(OP_TRANSPOSE) },
	[BEFORE] = { OPS(OP_TRANSPOSE), FEEDS(LAST, 0) },
};

static int merge(struct network *network, struct node *const *nodes)
{
	struct node *node = nodes[LAST];
	struct npu_shape shape = { .rank = 1, .dims = { (int32_t)node->outputs[0]->shape.rank } };
	struct permutation both = compose(nodes[BEFORE], node);
	int err = node_set_operand(network, node, shape, both.order);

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
	return node_set_operand(network, pad, shape, values);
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

/* Moves and views that together leave every element in its place, and one function among them. */
struct round_trip {
	struct tensor *start;
	struct node *function; /* or NULL */
};

static bool is_function(const struct node *node)
{
	return node->op->flags & OP_ELEMENTWISE && node->input_count == 1 && node_keeps_quant(node);
}

static bool find_round_trip(const struct node *last, struct round_trip *trip)
{
	const struct view whole = tensor_view(last->outputs[0]);
	struct access access = { .tensor = last->outputs[0], .view = whole };
	struct axis_split split;

	*trip = (struct round_trip){};
	for (uint32_t step = 0; step < LONGEST_ROUND_TRIP; step++) {
		struct node *node = access.tensor->producer;

		if (!node || (step && !has_one_use(access.tensor)) || node_reads_state(node) ||
		    !(node->op->code == OP_TRANSPOSE ||
		      node->op->flags & (OP_VIEW | OP_ELEMENTWISE)))
			return false;
		if (!trip->function && is_function(node)) {
			trip->function = node;
			access.tensor = node->inputs[0];
		} else if (!node_keeps_quant(node) || !access_step_back(&access, &split)) {
			return false;
		} else if (step && node->op->code == OP_TRANSPOSE &&
			   views_equal(&access.view, &whole)) {
			trip->start = access.tensor;
			return true;
		}
	}
	return false;
}

static const struct pattern_node any_transpose[] = {
	[LAST] = { OPS(OP_TRANSPOSE) },
};

/* The node before the last gives up its work for the function's, on the elements as they start. */
static int cancel_round_trip(struct network *network, struct node *const *nodes)
{
	struct node *last = nodes[LAST], *before = last->inputs[0]->producer;
	struct round_trip trip;
	int err;

	if (!find_round_trip(last, &trip))
		return 0;
	if (trip.function) {
		const struct node function = *trip.function;

		err = node_replace(network, before, function.op->code, &trip.start, 1);
		before->params = function.params;
		before->outputs[0]->shape = trip.start->shape;
	} else {
		err = node_replace(network, last, OP_RESHAPE, &trip.start, 1);
	}
	if (err)
		return err;
	return node_become_reshape(network, last, &last->outputs[0]->shape);
}

const struct fusion cancel_round_trips = { PATTERN(any_transpose), .rewrite = cancel_round_trip };

static const struct pattern_node idle_transpose[] = {
	[LAST] = { OPS(OP_TRANSPOSE), .where = transpose_moves_nothing },
};

static int make_view(struct network *network, struct node *const *nodes)
{
	return node_become_reshape(network, nodes[LAST], &nodes[LAST]->outputs[0]->shape);
}

const struct fusion transpose_as_view = { PATTERN(idle_transpose), .rewrite = make_view };
