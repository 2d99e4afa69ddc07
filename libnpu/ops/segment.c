// SPDX-License-Identifier: MIT
/* Reductions of the slices that have the same segment id. */
#include <float.h>

#include "ops/lookup.h"

static enum combiner combiner_of(const struct node *node)
{
	switch (node->op->code) {
	case OP_UNSORTED_SEGMENT_PROD:
		return COMBINE_MUL;
	case OP_UNSORTED_SEGMENT_MAX:
		return COMBINE_MAX;
	case OP_UNSORTED_SEGMENT_MIN:
		return COMBINE_MIN;
	default:
		return COMBINE_ADD;
	}
}

static struct slice_axes axes_of(const struct tensor *ids)
{
	return (struct slice_axes){ .end = 1, .lookup_end = ids->shape.rank };
}

static int infer_segments(struct node *node, int64_t count)
{
	const struct tensor *in = node->inputs[0], *ids = node->inputs[1];
	struct tensor *out = node->outputs[0];
	struct npu_shape values;
	int err = check_same_type(out, in);

	if (err)
		return err;
	out->shape.rank = 0;
	err = shape_append(&out->shape, count);
	if (err)
		return err;
	err = shape_append_span(&out->shape, &in->shape, ids->shape.rank, in->shape.rank);
	if (err)
		return err;
	err = slices_shape(out, ids, axes_of(ids), &values);
	if (err)
		return err;
	return check_shape(in, &values);
}

static int sorted_infer(struct node *node)
{
	const struct tensor *ids = node->inputs[1];
	int err = operand_constant(ids, "segment ids", OPERAND_ANY_COUNT);
	int64_t last = -1;

	for (size_t i = 0; !err && i < tensor_elements(ids); i++) {
		err = check_range("a segment id", operand_at(ids, i), MAX(last, 0), INT32_MAX);
		last = operand_at(ids, i);
	}
	if (err)
		return err;
	return infer_segments(node, last + 1);
}

static int unsorted_infer(struct node *node)
{
	int err = operand_constant(node->inputs[2], "num_segments", 1);

	if (err)
		return err;
	return infer_segments(node, operand_at(node->inputs[2], 0));
}

static int segment_run(const struct op_call *call)
{
	static const union {
		float real;
		int32_t whole;
	} identities[][2] = {
		[COMBINE_MUL] = { { .real = 1 }, { .whole = 1 } },
		[COMBINE_MAX] = { { .real = -FLT_MAX }, { .whole = INT32_MIN } },
		[COMBINE_MIN] = { { .real = FLT_MAX }, { .whole = INT32_MAX } },
	};
	const struct tensor *out = call->node->outputs[0], *ids = call->node->inputs[1];
	struct lookup lookup = slices_lookup(out, ids, axes_of(ids));

	lookup.combiner = combiner_of(call->node);
	lookup.below = OUT_OF_RANGE_SKIPPED;
	call_fill(call, &identities[lookup.combiner][out->type == NPU_TYPE_INT32]);
	return call_scatter(call, &lookup, 1, 0);
}

#define SEGMENT_OP(id) \
	OP_NAMED(id), .types = TYPE_BIT(FLOAT32) | TYPE_BIT(INT32), .run = segment_run
#define UNSORTED_OP(id)                  \
	SEGMENT_OP(id), OP_INPUTS(3, 3), \
		.infer = unsorted_infer, \
		.note = "A negative id drops its slice, and one past the last segment fails the run."

static const struct op rows[] = {
	{ SEGMENT_OP(SEGMENT_SUM), OP_INPUTS(2, 2), .infer = sorted_infer,
	  .note = "The ids do not fall. They may skip a segment, which TFLite refuses." },
	{ UNSORTED_OP(UNSORTED_SEGMENT_SUM) },
	{ UNSORTED_OP(UNSORTED_SEGMENT_PROD) },
	{ UNSORTED_OP(UNSORTED_SEGMENT_MAX) },
	{ UNSORTED_OP(UNSORTED_SEGMENT_MIN) },
};

OP_FAMILY(segment, rows);
