// SPDX-License-Identifier: MIT
#include "ops/reduce.h"

#include <math.h>

#include "kernels/ref/cumsum.h"
#include "ops/geometry.h"
#include "ops/quant.h"

struct reduce_params {
	int32_t keep_dims;
	int32_t float_scaling;
	int32_t from_infinity;
};

static const struct param reduce_params[] = { PARAM(reduce_params, keep_dims, BOOL, 0), {} };

static const struct param extreme_params[] = {
	PARAM(reduce_params, keep_dims, BOOL, 0),
	PARAM(reduce_params, from_infinity, BOOL, 0),
	{},
};

static const struct param mean_params[] = {
	PARAM(reduce_params, keep_dims, BOOL, 0),
	PARAM(reduce_params, float_scaling, BOOL, 0),
	{},
};

static enum reduce_kind kind_of(const struct node *node)
{
	const enum op_code code = node->op->code;

	if (node->inputs[0]->type == NPU_TYPE_BOOL)
		return code == OP_REDUCE_ANY || code == OP_SUM || code == OP_REDUCE_MAX ?
			       REDUCE_ANY :
			       REDUCE_ALL;
	switch (code) {
	case OP_MEAN:
		return REDUCE_MEAN;
	case OP_REDUCE_PROD:
		return REDUCE_PRODUCT;
	case OP_REDUCE_MAX:
		return REDUCE_MAX;
	case OP_REDUCE_MIN:
		return REDUCE_MIN;
	default:
		return REDUCE_SUM;
	}
}

static bool rescales(const struct node *node)
{
	const struct tensor *in = node->inputs[0], *out = node->outputs[0];
	enum reduce_kind kind = kind_of(node);

	if (!tensor_has_type(in, TYPES_QUANTIZED) || kind == REDUCE_MAX || kind == REDUCE_MIN)
		return false;
	if (kind == REDUCE_SUM && in->type == NPU_TYPE_INT16)
		return tensor_scale(in) != tensor_scale(out);
	return in->quant.count || (kind == REDUCE_MEAN && out->quant.count);
}

/* The bits of the input's axes that an inferred node works along. */
static uint32_t node_reduced_axes(const struct node *node)
{
	const struct tensor *in = node->inputs[0];

	return in->shape.rank ? operand_axis_mask(node->inputs[1], in) : 0;
}

/* A product takes its share of the output's scale with every factor, so as not to overflow. */
static double real_scale(const struct node *node, size_t count)
{
	double out = tensor_scale(node->outputs[0]);

	if (kind_of(node) == REDUCE_PRODUCT && count)
		out = pow(out, 1.0 / (double)count);
	return tensor_scale(node->inputs[0]) / out;
}

static struct multiplier divide_multiplier(struct multiplier scale, size_t count)
{
	int shift = MIN(63 - __builtin_clzll(count), MIN(32, 31 + scale.shift));

	return (struct multiplier){
		.value = (int32_t)(((uint64_t)scale.value << shift) / count),
		.shift = scale.shift - shift,
	};
}

struct reduction node_reduction(const struct node *node)
{
	const struct tensor *in = node->inputs[0];
	struct reduction r = {
		.kind = kind_of(node),
		.type = operand_type(in),
		.from_infinity = ((const struct reduce_params *)node->params)->from_infinity
	};
	uint32_t axes = node_reduced_axes(node);
	struct view view = tensor_view(in);
	size_t count;

	for (uint32_t i = 0; i < view.rank; i++)
		view_append(axes >> i & 1 ? &r.reduced : &r.kept, view.dims[i], view.strides[i]);
	views_merge(&r.kept, 1, 1);
	views_merge(&r.reduced, 1, 1);
	if (!rescales(node))
		return r;

	count = view_span(&r.reduced, r.reduced.rank);
	r.quantised = true;
	r.in_zero = tensor_zero_point(in);
	r.out_zero = tensor_zero_point(node->outputs[0]);
	r.float_scaling = node_has_float_scaling(node);
	if (r.float_scaling) {
		r.scale.factor = fminf(
			tensor_scale(in) / (tensor_scale(node->outputs[0]) * (float)MAX(count, 1)),
			0x1p30f);
		return r;
	}
	r.scale = multiplier_from_real(real_scale(node, count));
	if (r.kind == REDUCE_MEAN && count)
		r.scale = r.scale.shift < 30 ?
				  divide_multiplier(r.scale, count) :
				  multiplier_from_real(real_scale(node, count) / (double)count);
	return r;
}

static int reduce_infer(struct node *node)
{
	const struct tensor *in = node->inputs[0];
	struct tensor *out = node->outputs[0];
	int err = rescales(node) ? check_same_type(out, in) : check_same_encoding(out, in);
	uint32_t axes;

	/* TFLite ignores the axes of a scalar. */
	if (!err && in->shape.rank)
		err = operand_axes(node->inputs[1], OPERAND_ANY_COUNT, in);
	if (err)
		return err;
	axes = node_reduced_axes(node);
	out->shape = in->shape;
	if (!((struct reduce_params *)node->params)->keep_dims)
		out->shape = shape_without(&in->shape, axes);
	else
		for (uint32_t i = 0; i < in->shape.rank; i++)
			out->shape.dims[i] = axes >> i & 1 ? 1 : in->shape.dims[i];
	if (!rescales(node))
		return 0;
	err = check_quantized(in);
	if (err)
		return err;
	return check_quantized(out);
}

static int reduce_run(const struct op_call *call)
{
	struct reduction reduction = node_reduction(call->node);

	ref_reduce(&reduction, call->in[0], call->out[0]);
	return 0;
}

struct cumsum_params {
	int32_t exclusive, reverse;
};

static const struct param cumsum_params[] = {
	PARAM(cumsum_params, exclusive, BOOL, 0),
	PARAM(cumsum_params, reverse, BOOL, 0),
	{},
};

static int cumsum_infer(struct node *node)
{
	const struct tensor *in = node->inputs[0];
	int err = operand_axis(node->inputs[1], in->shape.rank, in);

	if (err)
		return err;
	if (tensor_has_type(in, TYPES_QUANTIZED) && in->quant.count)
		return fail(-ENOTSUP, "tensor '%s' is quantised", in->name);
	node->outputs[0]->shape = in->shape;
	return check_same_type(node->outputs[0], in);
}

static enum running running_kind(const struct node *node)
{
	if (node->op->code == OP_CUMPROD)
		return RUNNING_PRODUCT;
	return node->op->code == OP_CUMSUM ? RUNNING_SUM : RUNNING_LOG_SUM_EXP;
}

static int cumsum_run(const struct op_call *call)
{
	const struct cumsum_params *params = call->node->params;
	const struct tensor *in = call->node->inputs[0];
	const uint32_t axis = (uint32_t)__builtin_ctz(node_reduced_axes(call->node));

	ref_cumsum(&(struct cumsum){ .kind = running_kind(call->node),
				     .type = operand_type(in),
				     .outer = shape_span(&in->shape, 0, axis),
				     .length = (size_t)in->shape.dims[axis],
				     .inner = shape_span(&in->shape, axis + 1, in->shape.rank),
				     .is_exclusive = params->exclusive,
				     .is_reversed = params->reverse },
		   call->in[0], call->out[0]);
	return 0;
}

#define REDUCE_OP(id, allowed)                                                  \
	OP_NAMED(id), OP_INPUTS(2, 2), OP_PARAMS(reduce_params, reduce_params), \
		.types = (allowed), .infer = reduce_infer, .run = reduce_run
#define EXTREME_OP(id)                                                             \
	OP_NAMED(id), OP_INPUTS(2, 2), OP_PARAMS(reduce_params, extreme_params),   \
		.types = TYPES_ARITHMETIC | TYPE_BIT(BOOL), .infer = reduce_infer, \
		.run = reduce_run,                                                 \
		.note = "As in TFLite, floats start from the largest finite number, unless from_infinity is set."
#define RUNNING_OP(id, allowed)                                                 \
	OP_NAMED(id), OP_INPUTS(2, 2), OP_PARAMS(cumsum_params, cumsum_params), \
		.types = (allowed), .infer = cumsum_infer, .run = cumsum_run

static const struct op rows[] = {
	{ OP_NAMED(MEAN), OP_INPUTS(2, 2), OP_PARAMS(reduce_params, mean_params),
	  .types = TYPES_ARITHMETIC, .infer = reduce_infer, .run = reduce_run },
	{ REDUCE_OP(SUM, TYPES_ARITHMETIC | TYPE_BIT(BOOL)),
	  .note = "int8 follows the rule for uint8, with its sign. This differs from TFLite 2.19's reference, which reads int8 as unsigned and gives -1 for -1 + 2 + 3. int16 wraps if the scale stays, as in TFLite, and is rescaled if not." },
	{ REDUCE_OP(REDUCE_PROD, TYPES_ARITHMETIC | TYPE_BIT(BOOL)),
	  .note = "Integer products wrap." },
	{ EXTREME_OP(REDUCE_MAX) },
	{ EXTREME_OP(REDUCE_MIN) },
	{ REDUCE_OP(REDUCE_ANY, TYPE_BIT(BOOL)) },
	{ REDUCE_OP(REDUCE_ALL, TYPE_BIT(BOOL)) },
	{ RUNNING_OP(CUMSUM, TYPES_ARITHMETIC) },
	{ RUNNING_OP(CUMPROD, TYPES_ARITHMETIC), .note = "Not in TFLite." },
	{ RUNNING_OP(LOG_CUMSUM_EXP, TYPES_FLOAT), .note = "Not in TFLite." },
};

OP_FAMILY(reduce, rows);
