// SPDX-License-Identifier: MIT
/* The steps of ONNX's RNN, GRU and LSTM. The inputs' products are a matrix product before it. */
#include "ops/recurrence.h"

#include "ops/geometry.h"

struct recurrence_params {
	int32_t cell, is_reversed, couples_gates, resets_after;
	float clip;
	struct param_list functions;
};

static const struct param recurrence_params[] = {
	PARAM(recurrence_params, cell, ENUM, 0),
	PARAM(recurrence_params, functions, LIST, 0),
	PARAM(recurrence_params, is_reversed, BOOL, 0),
	PARAM(recurrence_params, couples_gates, BOOL, 0),
	PARAM(recurrence_params, resets_after, BOOL, 0),
	PARAM(recurrence_params, clip, FLOAT, 0),
	{},
};

struct recurrence node_recurrence(const struct node *node)
{
	const struct recurrence_params *params = node->params;
	const int32_t *products = node->inputs[RECURRENCE_PRODUCTS]->shape.dims;
	const int32_t *weights = node->inputs[RECURRENCE_WEIGHTS]->shape.dims;

	return (struct recurrence){
		.cell = params->cell,
		.steps = (size_t)products[0],
		.batches = (size_t)products[1],
		.directions = (size_t)weights[0],
		.units = (size_t)weights[2],
		.is_reversed = params->is_reversed,
		.couples_gates = params->couples_gates,
		.resets_after = params->resets_after,
		.clip = params->clip > 0 ? params->clip : INFINITY,
		.functions = params->functions.values,
	};
}

int call_recurrence(const struct op_call *call, struct recurrence *r)
{
	int err = 0;

	*r = node_recurrence(call->node);
	r->products = call->in[RECURRENCE_PRODUCTS];
	r->weights = call->in[RECURRENCE_WEIGHTS];
	r->bias = call->in[RECURRENCE_BIAS];
	r->lengths = call->in[RECURRENCE_LENGTHS];
	r->first_state = call->in[RECURRENCE_STATE];
	r->first_memory = call->in[RECURRENCE_MEMORY];
	r->peepholes = call->in[RECURRENCE_PEEPHOLES];
	r->coefficients = call->in[RECURRENCE_COEFFICIENTS];
	r->out = call->out[0];
	r->state = call->out[1];
	r->memory = call->out[2];
	for (size_t i = 0; !err && r->lengths && i < r->batches; i++)
		err = check_range("a sequence's length", r->lengths[i], 0, (int64_t)r->steps);
	return err;
}

static int check_layer(const struct node *node)
{
	const struct recurrence_params *params = node->params;
	const struct tensor *weights = node->inputs[RECURRENCE_WEIGHTS];
	const struct recurrence r = node_recurrence(node);
	int err = check_range("cell", params->cell, 0, CELL_LSTM);

	if (err)
		return err;
	if (weights->shape.rank != 3 || r.directions < 1 || r.directions > 2 ||
	    (size_t)weights->shape.dims[1] != cell_gates(r.cell) * r.units)
		return fail(-EINVAL, "weights '%s' %s do not suit the cell", weights->name,
			    shape_text(&weights->shape).text);
	if ((size_t)params->functions.count != r.directions * functions_of_cell(r.cell))
		return fail(-EINVAL, "it has %d functions and needs %zu", params->functions.count,
			    r.directions * functions_of_cell(r.cell));
	for (int32_t i = 0; !err && i < params->functions.count; i++)
		err = check_range("a function", r.functions[i], 0, FUNCTION_HARD_SIGMOID);
	return err;
}

static int check_operands(struct node *node)
{
	const struct recurrence_params *params = node->params;
	const int32_t *products = node->inputs[RECURRENCE_PRODUCTS]->shape.dims;
	const int32_t *weights = node->inputs[RECURRENCE_WEIGHTS]->shape.dims;
	const int32_t steps = products[0], batches = products[1];
	const int32_t directions = weights[0], width = weights[1], units = weights[2];
	const struct npu_shape state = { .rank = 3, .dims = { directions, batches, units } };
	const struct npu_shape shapes[RECURRENCE_INPUTS] = {
		[RECURRENCE_PRODUCTS] = { .rank = 3,
					  .dims = { steps, batches, directions * width } },
		[RECURRENCE_WEIGHTS] = { .rank = 3, .dims = { directions, width, units } },
		[RECURRENCE_BIAS] = { .rank = 2, .dims = { directions, width } },
		[RECURRENCE_LENGTHS] = { .rank = 1, .dims = { batches } },
		[RECURRENCE_STATE] = state,
		[RECURRENCE_MEMORY] = state,
		[RECURRENCE_PEEPHOLES] = { .rank = 2, .dims = { directions, 3 * units } },
		[RECURRENCE_COEFFICIENTS] = { .rank = 2, .dims = { params->functions.count, 2 } },
	};
	int err = 0;

	for (uint32_t i = 0; !err && i < node->input_count; i++) {
		if (!node->inputs[i])
			continue;
		err = check_type(node->inputs[i],
				 i == RECURRENCE_LENGTHS ? TYPE_BIT(INT32) : TYPE_BIT(FLOAT32));
		if (!err)
			err = check_shape(node->inputs[i], &shapes[i]);
	}
	node->outputs[1]->shape = node->outputs[2]->shape = state;
	return err ?: shape_insert(&node->outputs[0]->shape, &state, 0, steps);
}

static int recurrence_infer(struct node *node)
{
	int err = check_layer(node);

	for (uint32_t i = 0; !err && i < node->output_count; i++)
		err = check_type(node->outputs[i], TYPE_BIT(FLOAT32));
	if (err)
		return err;
	return check_operands(node);
}

static int recurrence_prepare(const struct node *node, struct arena *arena,
			      struct op_prepared *prepared)
{
	const struct recurrence recurrence = node_recurrence(node);

	prepared->scratch_bytes = recurrence_scratch_bytes(&recurrence);
	return 0;
}

static int run_reference(const struct op_call *call)
{
	struct recurrence r;
	int err = call_recurrence(call, &r);

	if (err)
		return err;
	recurrence_run(
		&r, &(struct matvec_share){ .matvec = ref_matvec, .end = r.directions * r.batches },
		ref_squash, call->scratch);
	return 0;
}

static uint64_t recurrence_multiply_adds(const struct node *node)
{
	return tensor_elements(node->inputs[RECURRENCE_PRODUCTS]) * node_recurrence(node).units;
}

static const struct op rows[] = {
	{ OP_NAMED(RECURRENCE), .min_inputs = 2, .max_inputs = RECURRENCE_INPUTS,
	  .outputs = RECURRENCE_OUTPUTS, OP_PARAMS(recurrence_params, recurrence_params),
	  .types = TYPE_BIT(FLOAT32), .infer = recurrence_infer, .prepare = recurrence_prepare,
	  .run = run_reference, .multiply_adds = recurrence_multiply_adds,
	  .note = "Not in TFLite. The steps of ONNX's RNN, GRU and LSTM, given the products of their inputs; see `kernels/ref/recurrence.h`." },
};

OP_FAMILY(recurrence, rows);
