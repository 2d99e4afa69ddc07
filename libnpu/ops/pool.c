// SPDX-License-Identifier: MIT
/* The two-dimensional pools. */
#include "kernels/ref/pool.h"

#include "ops/check.h"
#include "ops/family.h"
#include "ops/operand.h"
#include "ops/quant.h"
#include "ops/window.h"

static int pool_infer(struct node *node)
{
	const struct tensor *in = node->inputs[0], *out = node->outputs[0];
	int err = check_rank(in, 4, 4);

	if (err)
		return err;
	err = check_not_empty(in);
	if (err)
		return err;
	err = check_same_type(out, in);
	if (err)
		return err;
	if (out->type != NPU_TYPE_FLOAT32 && out->quant.count)
		err = check_quantized(out);
	if (err)
		return err;
	err = check_float_scaling(node, 1);
	if (err)
		return err;
	err = check_activation(node);
	if (err)
		return err;
	return window_infer(node);
}

static int pool_run(const struct op_call *call)
{
	const struct node *node = call->node;
	struct ref_pool pool = { .kind = REF_POOL_AVERAGE,
				 .window = node_window(node),
				 .format = result_format(node),
				 .float_scaling = node_has_float_scaling(node),
				 .in_format = operand_format(node->inputs[0]) };

	if (node->op->code != OP_AVERAGE_POOL_2D)
		pool.kind = node->op->code == OP_MAX_POOL_2D ? REF_POOL_MAX : REF_POOL_L2;
	node_clamp_float(node, &pool.min, &pool.max);
	ref_pool(&pool, call->in[0], call->out[0]);
	return 0;
}

#define POOL_PARAMS                                                                           \
	WINDOW_STRIDE_PARAMS, WINDOW_PARAM(filter_w, INT, 0), WINDOW_PARAM(filter_h, INT, 0), \
		WINDOW_PARAM(activation, ENUM, 0), WINDOW_PAD_PARAMS

static const struct param pool_params[] = { POOL_PARAMS, {} };
static const struct param average_params[] = { POOL_PARAMS,
					       WINDOW_PARAM(float_scaling, BOOL, 0),
					       {} };

#define POOL(id, params, type_set)                                       \
	OP_NAMED(id), OP_INPUTS(1, 1), OP_PARAMS(window_params, params), \
		.types = (type_set), .infer = pool_infer, .run = pool_run

#define NOT_RESCALED "As in TFLite, integers are not rescaled."

static const struct op rows[] = {
	{ POOL(AVERAGE_POOL_2D, average_params, TYPES_REAL),
	  .note = "Padding is not counted. Integers are rescaled only with `float_scaling`." },
	{ POOL(MAX_POOL_2D, pool_params, TYPES_REAL), .note = NOT_RESCALED },
	{ POOL(L2_POOL_2D, pool_params, TYPE_BIT(FLOAT32)) },
};

OP_FAMILY(pool, rows);
