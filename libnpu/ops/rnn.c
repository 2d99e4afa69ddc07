// SPDX-License-Identifier: MIT
/* The plain recurrent layer, and SVDF. */
#include "kernels/ref/rnn.h"

#include "ops/geometry.h"
#include "ops/matvec.h"
#include "ops/state.h"

_Static_assert(RNN_TENSORS <= MATVEC_MAX_INPUTS, "a back end has room for the inputs");

struct rnn_params {
	int32_t activation, time_major, rank;
};

static const struct param rnn_params[] = {
	PARAM(rnn_params, activation, ENUM, 0),
	PARAM(rnn_params, time_major, BOOL, 0),
	{},
};

static const struct param svdf_params[] = {
	PARAM(rnn_params, rank, INT, 0),
	PARAM(rnn_params, activation, ENUM, 0),
	{},
};

static bool is_integer(const struct node *node)
{
	return node->inputs[RNN_INPUT]->type == NPU_TYPE_INT8;
}

static int check_matrix(const struct node *node, uint32_t index, uint32_t integer_type)
{
	const struct tensor *matrix = node->inputs[index];
	int err = check_type(matrix, is_integer(node) ? integer_type : TYPE_BIT(FLOAT32));

	if (err)
		return err;
	err = check_rank(matrix, 2, 2);
	if (err)
		return err;
	err = check_not_empty(matrix);
	if (err)
		return err;
	err = check_real(matrix);
	if (err)
		return err;
	return check_symmetric(matrix);
}

/* All that does not depend on the number of units. */
static int check_outline(const struct node *node, uint32_t rank)
{
	const struct tensor *in = node->inputs[RNN_INPUT], *weights = node->inputs[RNN_WEIGHTS];
	int err = check_rank(in, rank, rank);

	if (err)
		return err;
	err = check_not_empty(in);
	if (err)
		return err;
	err = check_same_type(node->outputs[0], in);
	if (err)
		return err;
	err = check_matrix(node, RNN_WEIGHTS, TYPE_BIT(INT8));
	if (err)
		return err;
	err = check_matrix(node, RNN_STATE_WEIGHTS, TYPE_BIT(INT16));
	if (err)
		return err;
	if (tensor_channels(weights) != tensor_channels(in) ||
	    weights->shape.dims[0] != node->inputs[RNN_STATE_WEIGHTS]->shape.dims[0])
		return fail(-EINVAL, "weights '%s' %s do not suit '%s' %s and '%s' %s",
			    weights->name, shape_text(&weights->shape).text, in->name,
			    shape_text(&in->shape).text, node->inputs[RNN_STATE_WEIGHTS]->name,
			    shape_text(&node->inputs[RNN_STATE_WEIGHTS]->shape).text);
	return check_range("activation", node_activation(node), 0, NPU_ACTIVATION_TANH);
}

static int infer_units(struct node *node, size_t batches, size_t units, size_t state_width)
{
	const struct tensor *bias = node->inputs[RNN_BIAS];
	struct npu_shape *shape = &node->outputs[0]->shape;
	int err = infer_state(node->inputs[RNN_STATE],
			      is_integer(node) ? TYPE_BIT(INT16) : TYPE_BIT(FLOAT32), batches,
			      state_width);

	*shape = node->inputs[RNN_INPUT]->shape;
	shape->dims[shape->rank - 1] = (int32_t)units;
	if (err || !bias)
		return err;
	err = check_type(bias, is_integer(node) ? TYPE_BIT(INT32) : TYPE_BIT(FLOAT32));
	if (err)
		return err;
	return check_elements(bias, units);
}

static struct ref_rnn rnn_of(const struct node *node)
{
	const struct rnn_params *params = node->params;
	const int32_t *in = node->inputs[RNN_INPUT]->shape.dims;

	return (struct ref_rnn){
		.batches = in[params->time_major ? 1 : 0],
		.steps = in[params->time_major ? 0 : 1],
		.inputs = in[2],
		.units = node->inputs[RNN_WEIGHTS]->shape.dims[0],
		.time_major = params->time_major,
		.activation = node_float_activation(node),
	};
}

static int rnn_infer(struct node *node)
{
	struct ref_rnn rnn;
	int err = check_outline(node, 3);

	if (err)
		return err;
	rnn = rnn_of(node);
	err = check_elements(node->inputs[RNN_STATE_WEIGHTS], rnn.units * rnn.units);
	if (err)
		return err;
	return infer_units(node, rnn.batches, rnn.units, rnn.units);
}

static size_t rnn_items(const struct node *node)
{
	return rnn_of(node).batches;
}

static void rnn_run_share(const struct op_call *call, const struct matvec_share *share)
{
	const struct ref_rnn rnn = rnn_of(call->node);

	ref_rnn(&rnn, call->in, call->out[0], share);
}

const struct matvec_op rnn_matvec_op = { .items = rnn_items, .run = rnn_run_share };

static int rnn_run(const struct op_call *call)
{
	return call_with_ref_matvec(call, &rnn_matvec_op);
}

/* From the product of two tensors to a third. */
static struct multiplier multiplier_of(const struct tensor *a, const struct tensor *b,
				       const struct tensor *to)
{
	return multiplier_from_real((double)tensor_scale(a) * tensor_scale(b) / tensor_scale(to));
}

static struct ref_svdf svdf_of(const struct node *node)
{
	const struct rnn_params *params = node->params;
	const struct tensor *in = node->inputs[RNN_INPUT];

	return (struct ref_svdf){
		.batches = in->shape.dims[0],
		.inputs = in->shape.dims[1],
		.units = node->inputs[RNN_WEIGHTS]->shape.dims[0] / params->rank,
		.rank = params->rank,
		.memory = tensor_channels(node->inputs[RNN_STATE_WEIGHTS]),
		.activation = node_float_activation(node),
	};
}

static int svdf_infer(struct node *node)
{
	const int32_t rank = ((const struct rnn_params *)node->params)->rank;
	const struct tensor *weights = node->inputs[RNN_WEIGHTS];
	struct ref_svdf svdf;
	int err = check_outline(node, 2);

	if (err)
		return err;
	if (rank < 1 || weights->shape.dims[0] % rank)
		return fail(-EINVAL, "rank is %d, and '%s' has %d filters", rank, weights->name,
			    weights->shape.dims[0]);
	svdf = svdf_of(node);
	err = infer_units(node, svdf.batches, svdf.units,
			  tensor_elements(node->inputs[RNN_STATE_WEIGHTS]));
	if (err || !is_integer(node))
		return err;
	err = check_real(node->inputs[RNN_INPUT]);
	if (err)
		return err;
	return check_real(node->outputs[0]);
}

static size_t svdf_items(const struct node *node)
{
	return svdf_of(node).batches;
}

static void svdf_run_share(const struct op_call *call, const struct matvec_share *share)
{
	const struct ref_svdf svdf = svdf_of(call->node);

	ref_svdf(&svdf, call->in, call->out[0], share);
}

const struct matvec_op svdf_matvec_op = { .items = svdf_items, .run = svdf_run_share };

static int svdf_run(const struct op_call *call)
{
	const struct node *node = call->node;
	struct tensor *const *in = node->inputs;
	struct ref_svdf svdf = svdf_of(node);

	if (!is_integer(node))
		return call_with_ref_matvec(call, &svdf_matvec_op);
	svdf.to_state = multiplier_of(in[RNN_INPUT], in[RNN_WEIGHTS], in[RNN_STATE]);
	svdf.to_output = multiplier_of(in[RNN_STATE], in[RNN_STATE_WEIGHTS], node->outputs[0]);
	svdf.input_zero = tensor_zero_point(in[RNN_INPUT]);
	svdf.output = operand_format(node->outputs[0]);
	ref_integer_svdf(&svdf, call->in, call->out[0]);
	return 0;
}

static uint64_t multiply_adds(const struct node *node)
{
	const struct tensor *in = node->inputs[RNN_INPUT];

	return tensor_elements(in) / tensor_channels(in) *
	       (tensor_elements(node->inputs[RNN_WEIGHTS]) +
		tensor_elements(node->inputs[RNN_STATE_WEIGHTS]));
}

#define RECURRENT_OP(id, stem)                                                                   \
	OP_NAMED(id), OP_INPUTS(RNN_TENSORS, RNN_TENSORS), OP_PARAMS(rnn_params, stem##_params), \
		.flags = OP_STATEFUL, .optional_inputs = 1 << RNN_BIAS, .infer = stem##_infer,   \
		.run = stem##_run, .multiply_adds = multiply_adds

static const struct op rows[] = {
	{ RECURRENT_OP(UNIDIRECTIONAL_SEQUENCE_RNN, rnn), .types = TYPE_BIT(FLOAT32),
	  .note = "Input 4 is state." },
	{ RECURRENT_OP(SVDF, svdf), .types = TYPE_BIT(FLOAT32) | TYPE_BIT(INT8),
	  .note = "Input 4 is state. As in TFLite, int8 has no activation but its output's range." },
};

OP_FAMILY(rnn, rows);
