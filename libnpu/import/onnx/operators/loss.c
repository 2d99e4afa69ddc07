// SPDX-License-Identifier: MIT
/* The losses of classifiers. */
#include "import/onnx/operator.h"

enum reduction {
	MEAN,
	SUM,
	NONE,
};

static struct tensor *total_of(struct expansion *x, struct tensor *in)
{
	return emit_reduce(x, OP_SUM, in, axis_bits(0, rank_of(in)), false);
}

static struct tensor *is_counted(struct expansion *x, struct tensor *targets)
{
	const int64_t ignored = int_attribute(x, "ignore_index", 0);

	if (!has_attribute(x, "ignore_index"))
		return emit_compare(x, OP_EQUAL, targets, targets);
	return emit_compare(x, OP_NOT_EQUAL, targets,
			    emit_constant(x, NPU_TYPE_INT64, (struct npu_shape){}, &ignored, true));
}

static struct tensor *likelihood_loss(struct expansion *x, struct tensor *logs)
{
	const enum reduction reduction =
		choice_attribute(x, "reduction", CHOICES("mean", "sum", "none"));
	struct tensor *targets = emit_cast(x, x->in[1], NPU_TYPE_INT64);
	struct tensor *counted = is_counted(x, targets), *zero = emit_number(x, logs, 0);
	struct tensor *weights = emit_number(x, logs, 1), *losses;

	require_rank(x, logs, 2, NPU_MAX_RANK);
	require_shape(x, targets, shape_without(&logs->shape, 1 << 1));
	targets = emit_select(x, counted, targets, emit_number(x, targets, 0));
	if (optional_input(x, 2) && require_shape(x, x->in[2], SHAPE(x, dim_of(logs, 1))))
		weights = emit_gather(x, x->in[2], targets, 0);
	losses = emit(x, OP_GATHER_ELEMENTS, logs,
		      OPERANDS(logs, emit_unsqueeze(x, targets, 1 << 1)), PARAMS(SET(axis, 1)));
	losses = emit_mul(x, emit_unary(x, OP_NEG, emit_squeeze(x, losses, 1 << 1)), weights);
	losses = emit_select(x, counted, losses, zero);
	if (reduction == NONE)
		return losses;
	if (reduction == SUM)
		return total_of(x, losses);
	return emit_div(x, total_of(x, losses),
			total_of(x, emit_select(x, counted, weights, zero)));
}

static void expand_likelihood_loss(struct expansion *x)
{
	x->out[0] = likelihood_loss(x, x->in[0]);
}

static void expand_cross_entropy(struct expansion *x)
{
	struct tensor *logs = emit_softmax(x, OP_LOG_SOFTMAX, x->in[0], 1);

	x->out[0] = likelihood_loss(x, logs);
	set_output(x, 1, logs);
}

static const struct onnx_operator rows[] = {
	{ ONNX_OP(NegativeLogLikelihoodLoss, 2, 3), .expand = expand_likelihood_loss,
	  .attributes = "ignore_index reduction" },
	{ ONNX_OP(SoftmaxCrossEntropyLoss, 2, 3), .expand = expand_cross_entropy,
	  .attributes = "ignore_index reduction" },
};

ONNX_FAMILY(loss, rows);
