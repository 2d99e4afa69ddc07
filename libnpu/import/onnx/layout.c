// SPDX-License-Identifier: MIT
/* Transposes and reshapes that look at how their input was made, so that they merge and cancel. */
#include "import/onnx/emit.h"
#include "ops/movement.h"

/* Axis i of a tensor is axis at[i] of another. */
struct order {
	int64_t at[NPU_MAX_RANK];
	uint32_t count;
};

static struct ints order_ints(const struct order *order)
{
	return (struct ints){ .at = order->at, .count = order->count };
}

static struct order inverse(const struct order *order)
{
	struct order result = { .count = order->count };

	for (uint32_t i = 0; i < order->count; i++)
		result.at[order->at[i]] = i;
	return result;
}

static struct order moved_axis(uint32_t rank, uint32_t from, uint32_t to)
{
	struct order order = { .count = rank };

	for (uint32_t i = 0, next = 0; i < rank; i++) {
		next += next == from;
		order.at[i] = i == to ? from : next++;
	}
	return order;
}

static bool is_identity(const struct order *order)
{
	for (uint32_t i = 0; i < order->count; i++)
		if (order->at[i] != i)
			return false;
	return true;
}

static struct npu_shape permuted(const struct npu_shape *shape, const struct order *order)
{
	struct npu_shape result = { .rank = shape->rank };

	for (uint32_t i = 0; i < shape->rank; i++)
		result.dims[i] = shape->dims[order->at[i]];
	return result;
}

/* Whether the two orders have the axes that are longer than 1 in the same sequence. */
static bool is_same_sequence(const struct npu_shape *shape, const struct order *a,
			     const struct order *b)
{
	for (uint32_t i = 0, k = 0; i < a->count; i++) {
		if (shape->dims[a->at[i]] == 1)
			continue;
		while (shape->dims[b->at[k]] == 1)
			k++;
		if (a->at[i] != b->at[k++])
			return false;
	}
	return true;
}

static struct order order_of(const struct node *transpose)
{
	const struct permutation permutation = node_permutation(transpose);
	struct order order = { .count = rank_of(transpose->outputs[0]) };

	for (uint32_t i = 0; i < order.count; i++)
		order.at[i] = permutation.order[i];
	return order;
}

/* A view may also give elements a scale, and is then not read past. */
static const struct node *plain_move(const struct tensor *tensor, enum op_code code)
{
	const struct node *node = made_by(tensor, code);

	if (!node || tensor->quant.count > 1 ||
	    node->inputs[0]->quant.count != tensor->quant.count ||
	    tensor_scale(node->inputs[0]) != tensor_scale(tensor) ||
	    tensor_zero_point(node->inputs[0]) != tensor_zero_point(tensor))
		return NULL;
	return node;
}

static struct tensor *view_as(struct expansion *x, struct tensor *in, const struct npu_shape *shape)
{
	const struct node *view = plain_move(in, OP_RESHAPE);
	const struct npu_param list[] = {
		{ .name = "new_shape", .list = shape->dims, .list_count = shape->rank }, {}
	};

	if (shape_equal(&in->shape, shape))
		return in;
	if (view)
		in = view->inputs[0];
	if (shape_equal(&in->shape, shape))
		return in;
	/* As new_shape, [0] means a scalar. */
	if (shape->rank == 1 && !shape->dims[0])
		return emit(x, OP_RESHAPE, in, OPERANDS(in, emit_ints(x, NPU_TYPE_INT32, INTS(0))),
			    NULL);
	return emit(x, OP_RESHAPE, in, OPERANDS(in), list);
}

static struct tensor *permute(struct expansion *x, struct tensor *in, struct order order,
			      bool may_fold)
{
	const struct node *before = plain_move(in, OP_TRANSPOSE);
	const struct order identity = moved_axis(order.count, 0, 0);
	int32_t axes[NPU_MAX_RANK];
	struct tensor *out;

	if (before) {
		const struct order first = order_of(before);

		for (uint32_t i = 0; i < order.count; i++)
			order.at[i] = first.at[order.at[i]];
		in = before->inputs[0];
	}
	if (is_identity(&order))
		return in;
	if (in->data && is_same_sequence(&in->shape, &order, &identity)) {
		const struct npu_shape shape = permuted(&in->shape, &order);

		return view_as(x, in, &shape);
	}
	for (uint32_t i = 0; i < order.count; i++)
		axes[i] = (int32_t)order.at[i];
	out = emit_tensor(x, in);
	emit_node(x, OP_TRANSPOSE,
		  OPERANDS(in, emit_constant(x, NPU_TYPE_INT32, SHAPE(x, order.count), axes, true)),
		  OPERANDS(out), NULL, may_fold);
	return x->err ? &x->failed : out;
}

struct tensor *emit_transpose(struct expansion *x, struct tensor *in, struct ints axes)
{
	const uint32_t rank = rank_of(in);
	struct order order = { .count = rank };

	if (!require(x, axes.count == rank && checked_axes(x, axes, rank) == axis_bits(0, rank),
		     "the permutation does not name each axis of '%s' %s once", in->name,
		     shape_text(&in->shape).text))
		return &x->failed;
	for (uint32_t i = 0; i < rank; i++)
		order.at[i] = axis_resolve(axes.at[i], rank);
	/* A product reads a matrix either way round. */
	return permute(x, in, order, rank != 2 || !is_float(in) || tensor_elements(in) < 1024);
}

struct tensor *emit_move_axis(struct expansion *x, struct tensor *in, uint32_t from, uint32_t to)
{
	struct order order;

	if (!require_rank(x, in, MAX(from, to) + 1, NPU_MAX_RANK))
		return &x->failed;
	order = moved_axis(rank_of(in), from, to);
	return emit_transpose(x, in, order_ints(&order));
}

/* Axes of an old and a new shape, which a reshape maps to each other and to no others. */
struct group {
	uint32_t old_first, old_end, new_first, new_end;
	int64_t place; /* of its outermost axis in memory */
};

static uint32_t find_groups(const struct npu_shape *old, const struct npu_shape *new,
			    const struct order *places, struct group *groups)
{
	uint32_t count = 0;

	for (uint32_t i = 0, k = 0; i < old->rank || k < new->rank; count++) {
		struct group *group = &groups[count];
		size_t old_span = 1, new_span = 1;

		*group = (struct group){ .old_first = i, .new_first = k, .place = NPU_MAX_RANK };
		while (i < old->rank && (old_span == 1 || old_span != new_span)) {
			if (old_span > new_span) {
				new_span *= (size_t) new->dims[k++];
				continue;
			}
			if (old->dims[i] > 1)
				group->place = MIN(group->place, places->at[i]);
			old_span *= (size_t)old->dims[i++];
		}
		while (k < new->rank && (new_span < old_span || old_span == 1))
			new_span *= (size_t) new->dims[k++];
		group->old_end = i;
		group->new_end = k;
	}
	return count;
}

/* The old and the new axes, with the groups in the order in which they lie in memory. */
static void order_groups(struct group *groups, uint32_t count, struct order *old, struct order *new)
{
	for (int64_t place = 0; place <= NPU_MAX_RANK; place++) {
		for (const struct group *group = groups; group < groups + count; group++) {
			if (group->place != place)
				continue;
			for (uint32_t i = group->old_first; i < group->old_end; i++)
				old->at[old->count++] = i;
			for (uint32_t i = group->new_first; i < group->new_end; i++)
				new->at[new->count++] = i;
		}
	}
}

/* Reshapes what the transpose reads, and transposes after that; NULL if nothing is gained. */
static struct tensor *reshape_behind(struct expansion *x, const struct node *transpose,
				     const struct npu_shape *shape)
{
	struct tensor *in = transpose->outputs[0], *stored = transpose->inputs[0];
	const struct order places = order_of(transpose), in_memory = inverse(&places);
	const struct order identity = moved_axis(shape->rank, 0, 0);
	const struct order image = moved_axis(shape->rank, 1, shape->rank - 1);
	struct group groups[2 * NPU_MAX_RANK];
	struct order old = {}, new = {};
	struct npu_shape stored_shape;
	bool is_image = false;

	order_groups(groups, find_groups(&in->shape, shape, &places, groups), &old, &new);
	if (is_same_sequence(shape, &new, &identity)) {
		new = identity;
	} else if (shape->rank >= 3 && is_same_sequence(shape, &new, &image)) {
		new = image;
		is_image = true;
	}
	/* A shuffle of channels, or of pixels, still has to move them. */
	if (!is_same_sequence(&in->shape, &old, &in_memory)) {
		if (!is_image || shape->rank < 4)
			return NULL;
		stored = permute(x, in, old, true);
	}
	stored_shape = permuted(shape, &new);
	return permute(x, view_as(x, stored, &stored_shape), inverse(&new), true);
}

struct tensor *emit_reshape(struct expansion *x, struct tensor *in, struct npu_shape shape)
{
	const struct node *transpose = plain_move(in, OP_TRANSPOSE);
	const struct tensor wanted = { .name = in->name, .type = in->type, .shape = shape };
	struct tensor *result = NULL;

	if (x->err || !expansion_note(x, tensor_check_shape(&wanted)) ||
	    !require(x, tensor_elements(&wanted) == tensor_elements(in),
		     "'%s' %s cannot take the shape %s", in->name, shape_text(&in->shape).text,
		     shape_text(&shape).text))
		return &x->failed;
	if (transpose && tensor_elements(in) > 1 && !shape_equal(&in->shape, &shape))
		result = reshape_behind(x, transpose, &shape);
	return result ? result : view_as(x, in, &shape);
}

struct tensor *emit_unsqueeze(struct expansion *x, struct tensor *in, uint32_t axes)
{
	const uint32_t rank = rank_of(in) + (uint32_t)__builtin_popcount(axes);
	struct npu_shape shape = {};

	for (uint32_t i = 0, next = 0; !x->err && i < rank; i++)
		expansion_note(x, shape_append(&shape, axes >> i & 1 ? 1 : dim_of(in, next++)));
	return emit_reshape(x, in, shape);
}

struct tensor *emit_squeeze(struct expansion *x, struct tensor *in, uint32_t axes)
{
	for (uint32_t i = 0; i < rank_of(in); i++)
		require(x, !(axes >> i & 1) || dim_of(in, i) == 1,
			"axis %u of '%s' %s is not 1 long", i, in->name,
			shape_text(&in->shape).text);
	return emit_reshape(x, in, shape_without(&in->shape, axes));
}

bool is_channels_last(const struct tensor *tensor)
{
	const struct node *transpose = plain_move(tensor, OP_TRANSPOSE);
	const uint32_t rank = rank_of(tensor);
	struct order order, image;

	if (!transpose || rank < 3)
		return false;
	order = order_of(transpose);
	image = moved_axis(rank, rank - 1, 1);
	return !memcmp(order.at, image.at, sizeof(order.at));
}

uint32_t stored_axis(uint32_t axis, uint32_t rank)
{
	if (axis == 1)
		return MAX(rank, 4) - 1;
	return axis ? axis - 1 : 0;
}

struct tensor *to_channels_last(struct expansion *x, struct tensor *image)
{
	struct tensor *stored;
	struct npu_shape shape;

	if (!require_rank(x, image, 3, NPU_MAX_RANK))
		return &x->failed;
	stored = emit_move_axis(x, image, 1, rank_of(image) - 1);
	if (rank_of(stored) != 3)
		return stored;
	shape = SHAPE(x, dim_of(stored, 0), dim_of(stored, 1), 1, dim_of(stored, 2));
	return view_as(x, stored, &shape);
}

struct tensor *from_channels_last(struct expansion *x, struct tensor *stored, uint32_t rank)
{
	if (rank == 3) {
		const struct npu_shape shape =
			SHAPE(x, dim_of(stored, 0), dim_of(stored, 1), dim_of(stored, 3));

		stored = view_as(x, stored, &shape);
	}
	return emit_move_axis(x, stored, rank - 1, 1);
}
