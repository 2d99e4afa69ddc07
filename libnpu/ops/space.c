// SPDX-License-Identifier: MIT
/* Operators that trade blocks of an image for channels or for batches. */
#include "ops/geometry.h"
#include "ops/movement.h"

struct block_params {
	int32_t block_size;
};

static const struct param block_params[] = { PARAM(block_params, block_size, INT, 0), {} };

static int32_t block_size(const struct node *node)
{
	return ((struct block_params *)node->params)->block_size;
}

static int set_quotient(struct node *node, uint32_t axis, int64_t length, int64_t block)
{
	const struct tensor *in = node->inputs[0];

	/* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): the callers check the range */
	if (length % block)
		return fail(-EINVAL, "axis %u of '%s' %s does not divide into whole blocks", axis,
			    in->name, shape_text(&in->shape).text);
	return shape_set_dim(&node->outputs[0]->shape, axis, length / block);
}

static int depth_infer(struct node *node)
{
	const struct tensor *in = node->inputs[0];
	struct tensor *out = node->outputs[0];
	int64_t block = block_size(node);
	int err = check_rank(in, 4, 4);

	if (err)
		return err;
	err = check_range("block_size", block, 1, INT16_MAX);
	out->shape = in->shape;
	for (uint32_t axis = 1; !err && axis < 4; axis++) {
		int64_t factor = axis == 3 ? block * block : block;

		if ((axis == 3) == (node->op->code == OP_SPACE_TO_DEPTH))
			err = shape_set_dim(&out->shape, axis, in->shape.dims[axis] * factor);
		else
			err = set_quotient(node, axis, in->shape.dims[axis], factor);
	}
	if (err)
		return err;
	return check_same_type(out, in);
}

/* Both directions swap the middle axes of [rows of blocks][a][b][a block's row of channels]. */
struct view node_depth_view(const struct node *node)
{
	bool to_depth = node->op->code == OP_SPACE_TO_DEPTH;
	const int32_t *deep = (to_depth ? node->outputs : node->inputs)[0]->shape.dims;
	int32_t block = block_size(node), columns = deep[2];
	int32_t dims[] = { deep[0] * deep[1], to_depth ? block : columns,
			   to_depth ? columns : block, deep[3] / block };
	struct view view = view_dense(4, dims);

	return view_permute(&view, (const uint32_t[]){ 0, 2, 1, 3 });
}

static int depth_run(const struct op_call *call)
{
	const struct view view = node_depth_view(call->node);

	return call_pack_view(call, &view);
}

/* Inputs 1 and 2 give each spatial axis its block and its two margins: paddings or crops. */
static int infer_spatial_axis(struct node *node, uint32_t axis)
{
	struct npu_shape *shape = &node->outputs[0]->shape;
	int64_t block = operand_at(node->inputs[1], axis - 1), margins = 0;
	bool to_batch = node->op->code == OP_SPACE_TO_BATCH_ND;
	int err = check_range("block_shape", block, 1, INT32_MAX);

	for (uint32_t i = 2 * axis - 2; !err && i < 2 * axis; i++) {
		int64_t margin = operand_at(node->inputs[2], i);

		err = check_range(to_batch ? "paddings" : "crops", margin, 0, INT32_MAX);
		margins += err ? 0 : margin;
	}
	if (err)
		return err;
	if (to_batch) {
		err = shape_set_dim(shape, 0, shape->dims[0] * block);
		if (err)
			return err;
		return set_quotient(node, axis, shape->dims[axis] + margins, block);
	}
	err = set_quotient(node, 0, shape->dims[0], block);
	if (err)
		return err;
	return shape_set_dim(shape, axis, shape->dims[axis] * block - margins);
}

static int batch_infer(struct node *node)
{
	const struct tensor *in = node->inputs[0];
	size_t spatial = tensor_elements(node->inputs[1]);
	int err = operand_constant(node->inputs[1], "block_shape", spatial);

	if (err)
		return err;
	err = operand_constant(node->inputs[2], "paddings or crops", 2 * spatial);
	if (err)
		return err;
	if (spatial >= in->shape.rank)
		return fail(-EINVAL, "block_shape '%s' names %zu axes, too many for '%s' %s",
			    node->inputs[1]->name, spatial, in->name, shape_text(&in->shape).text);
	node->outputs[0]->shape = in->shape;
	for (uint32_t axis = 1; !err && axis <= spatial; axis++)
		err = infer_spatial_axis(node, axis);
	if (err)
		return err;
	return check_same_encoding(node->outputs[0], in);
}

/* Narrows both tensors to the elements that have one place within their blocks. */
static void narrow_to_place(const struct node *node, size_t place, struct view *image,
			    struct view *batched)
{
	view_narrow(batched, 0, (ptrdiff_t)(place * image->dims[0]), image->dims[0], 1);
	for (uint32_t axis = (uint32_t)tensor_elements(node->inputs[1]); axis; axis--) {
		int64_t block = operand_at(node->inputs[1], axis - 1);
		/* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): checked while planning */
		int64_t within = (int64_t)place % block;
		int64_t lead = operand_at(node->inputs[2], 2 * (size_t)axis - 2) - within;
		int64_t first = DIV_ROUND_UP(lead, block);
		int64_t end = DIV_ROUND_UP(lead + (int64_t)image->dims[axis], block);

		view_narrow(batched, axis, first, (size_t)(end - first), 1);
		view_narrow(image, axis, first * block - lead, (size_t)(end - first), block);
		place /= (size_t)block;
	}
}

static int batch_run(const struct op_call *call)
{
	const struct tensor *in = call->node->inputs[0], *out = call->node->outputs[0];
	bool to_batch = call->node->op->code == OP_SPACE_TO_BATCH_ND;
	int32_t places = to_batch ? out->shape.dims[0] / in->shape.dims[0] :
				    in->shape.dims[0] / out->shape.dims[0];
	int64_t zero = tensor_zero_element(out);

	if (tensor_elements(out) > tensor_elements(in))
		call_fill(call, &zero);
	for (int32_t place = 0; place < places; place++) {
		struct view from = tensor_view(in), to = tensor_view(out);

		narrow_to_place(call->node, (size_t)place, to_batch ? &from : &to,
				to_batch ? &to : &from);
		view_copy(call->out[0], &to, call->in[0], &from, npu_type_size(out->type));
	}
	return 0;
}

#define DEPTH_OP(id)                                                          \
	OP_NAMED(id), OP_INPUTS(1, 1), OP_PARAMS(block_params, block_params), \
		.types = TYPES_MOVABLE, .infer = depth_infer, .run = depth_run
#define BATCH_OP(id)                                                                 \
	OP_NAMED(id), OP_INPUTS(3, 3), .types = TYPES_MOVABLE, .infer = batch_infer, \
				       .run = batch_run

static const struct op rows[] = {
	{ DEPTH_OP(SPACE_TO_DEPTH) },
	{ DEPTH_OP(DEPTH_TO_SPACE) },
	{ BATCH_OP(SPACE_TO_BATCH_ND),
	  .note = "Pads with the zero point. Any number of spatial axes; TFLite takes one or two." },
	{ BATCH_OP(BATCH_TO_SPACE_ND),
	  .note = "Any number of spatial axes; TFLite takes one or two." },
};

OP_FAMILY(space, rows);
