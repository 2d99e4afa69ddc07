// SPDX-License-Identifier: MIT
/* UNIDIRECTIONAL_SEQUENCE_LSTM. */
#include "kernels/ref/lstm.h"

#include <math.h>
#include <npu/builder.h>
#include <string.h>

#include "ops/check.h"
#include "ops/family.h"
#include "ops/operand.h"
#include "ops/quant.h"
#include "ops/state.h"

/* After the real inputs come those that only give scales: the gates', then the hidden value's. */
#define LSTM_GATE_SCALES LSTM_TENSORS
#define LSTM_HIDDEN_SCALE (LSTM_GATE_SCALES + LSTM_GATES)

/* An integer cell state has from 0 to this many integer bits. */
#define MAX_CELL_BITS 6

struct lstm_params {
	int32_t activation;
	float cell_clip, proj_clip;
	int32_t time_major;
};

enum role {
	ROLE_MATRIX,
	ROLE_PEEPHOLE,
	ROLE_NORM,
	ROLE_BIAS,
};

static bool is_integer(const struct node *node)
{
	return node->inputs[LSTM_INPUT]->type == NPU_TYPE_INT8;
}

static struct ref_lstm sizes_of(const struct node *node)
{
	const struct lstm_params *params = node->params;
	const int32_t *in = node->inputs[LSTM_INPUT]->shape.dims;

	return (struct ref_lstm){
		.batches = in[params->time_major ? 1 : 0],
		.steps = in[params->time_major ? 0 : 1],
		.inputs = in[2],
		.cells = node->inputs[LSTM_INPUT_WEIGHTS + LSTM_OUTPUT_GATE]->shape.dims[0],
		.outputs = tensor_channels(node->inputs[LSTM_RECURRENT_WEIGHTS + LSTM_OUTPUT_GATE]),
		.time_major = params->time_major,
		.is_integer = is_integer(node),
	};
}

static int check_presence(const struct node *node, uint32_t index, bool wanted)
{
	const struct tensor *tensor = node_input(node, index);

	if (wanted && !tensor)
		return fail(-EINVAL, "input %u is missing", index);
	if (!wanted && tensor)
		return fail(-EINVAL, "input %u, '%s', lacks the inputs that go with it", index,
			    tensor->name);
	return 0;
}

/* An input that is a vector if columns is 0, and otherwise a matrix. */
static int check_operand(const struct node *node, uint32_t index, bool wanted, enum role role,
			 size_t rows, size_t columns)
{
	static const uint32_t types[][2] = {
		[ROLE_MATRIX] = { TYPE_BIT(FLOAT32) | TYPE_BIT(INT8), TYPE_BIT(INT8) },
		[ROLE_PEEPHOLE] = { TYPE_BIT(FLOAT32) | TYPE_BIT(INT8), TYPE_BIT(INT16) },
		[ROLE_NORM] = { TYPE_BIT(FLOAT32), TYPE_BIT(INT16) },
		[ROLE_BIAS] = { TYPE_BIT(FLOAT32), TYPE_BIT(INT32) },
	};
	const struct npu_shape shape = { .rank = columns ? 2 : 1,
					 .dims = { (int32_t)rows, (int32_t)columns } };
	const struct tensor *tensor = node_input(node, index);
	int err = check_presence(node, index, wanted);

	if (err || !tensor)
		return err;
	err = check_type(tensor, types[role][is_integer(node)]);
	if (err)
		return err;
	err = check_shape(tensor, &shape);
	if (err || !tensor_has_type(tensor, TYPES_QUANTIZED))
		return err;
	err = check_quantized(tensor);
	if (err)
		return err;
	return check_symmetric(tensor);
}

static bool is_diagonal(const struct node *node, int gate)
{
	const struct tensor *weights = node->inputs[LSTM_RECURRENT_WEIGHTS + gate];

	return weights && weights->shape.rank == 1 && !is_integer(node);
}

static int check_gate(const struct node *node, const struct ref_lstm *lstm, int gate)
{
	bool used = gate != LSTM_INPUT_GATE || node->inputs[LSTM_INPUT_WEIGHTS + gate];
	bool peeps = used && node->inputs[lstm_peephole(LSTM_OUTPUT_GATE)];
	bool norms = used && node_input(node, LSTM_NORM_WEIGHTS + LSTM_FORGET_GATE);
	size_t cells = lstm->cells;
	size_t recurrent = is_diagonal(node, gate) && lstm->outputs == cells ? 0 : lstm->outputs;
	int err;

	err = check_operand(node, LSTM_INPUT_WEIGHTS + gate, used, ROLE_MATRIX, cells,
			    lstm->inputs);
	if (err)
		return err;
	err = check_operand(node, LSTM_RECURRENT_WEIGHTS + gate, used, ROLE_MATRIX, cells,
			    recurrent);
	if (err)
		return err;
	err = check_operand(node, lstm_peephole(gate), peeps, ROLE_PEEPHOLE, cells, 0);
	if (err)
		return err;
	err = check_operand(node, LSTM_BIASES + gate, used, ROLE_BIAS, cells, 0);
	if (err)
		return err;
	return check_operand(node, LSTM_NORM_WEIGHTS + gate, norms, ROLE_NORM, cells, 0);
}

static int check_projection(const struct node *node, const struct ref_lstm *lstm)
{
	bool projects = node->inputs[LSTM_PROJECTION] || lstm->outputs != lstm->cells;
	bool has_bias = projects && node->inputs[LSTM_PROJECTION_BIAS];
	int err = check_operand(node, LSTM_PROJECTION, projects, ROLE_MATRIX, lstm->outputs,
				lstm->cells);

	if (err)
		return err;
	return check_operand(node, LSTM_PROJECTION_BIAS, has_bias, ROLE_BIAS, lstm->outputs, 0);
}

static int check_state(const struct node *node, uint32_t index, uint32_t integer_type,
		       size_t batches, size_t width)
{
	return infer_state(node->inputs[index], is_integer(node) ? integer_type : TYPE_BIT(FLOAT32),
			   batches, width);
}

/* It may state any type, so its type does not bound its zero point. */
static int check_scale_input(const struct node *node, uint32_t index)
{
	const struct tensor *tensor = node_input(node, index);
	int err = check_presence(node, index, true);

	if (err)
		return err;
	err = check_quantized(tensor);
	if (err)
		return err;
	if (tensor_zero_point(tensor) != (int8_t)tensor_zero_point(tensor))
		return fail(-EINVAL, "tensor '%s' has zero point %d, which int8 cannot hold",
			    tensor->name, tensor_zero_point(tensor));
	return err;
}

/* For the products of input number weights with numbers of scale from, in steps of scale to. */
static void set_multiplier(const struct node *node, struct ref_lstm *lstm, uint32_t weights,
			   float from, float to)
{
	const struct tensor *tensor = node->inputs[weights];

	if (tensor)
		lstm->multipliers[weights] =
			multiplier_from_real(scale_product(tensor_scale(tensor), from, to));
}

static int quantize_gate(const struct node *node, struct ref_lstm *lstm, int gate)
{
	const struct tensor *norm = node_input(node, LSTM_NORM_WEIGHTS + gate);
	float input = tensor_scale(node->inputs[LSTM_INPUT]);
	float state = tensor_scale(node->inputs[LSTM_OUTPUT_STATE]);
	float cell = ldexpf(1, lstm->cell_integer_bits - 15), scale = 0x1p-12f;

	if (norm) {
		int err = check_scale_input(node, LSTM_GATE_SCALES + gate);

		if (err)
			return err;
		lstm->multipliers[LSTM_NORM_WEIGHTS + gate] =
			multiplier_from_real(tensor_scale(norm));
		scale = tensor_scale(node->inputs[LSTM_GATE_SCALES + gate]);
		lstm->least_variance[gate] =
			(int32_t)clamp_float(10000 * tensor_scale(norm), 1, 0x1.8p30f);
	}
	if (gate != LSTM_CELL_GATE)
		set_multiplier(node, lstm, lstm_peephole(gate), cell, scale);
	set_multiplier(node, lstm, LSTM_INPUT_WEIGHTS + gate, input, scale);
	set_multiplier(node, lstm, LSTM_RECURRENT_WEIGHTS + gate, state, scale);
	return 0;
}

/* A clip in whole elements. One of less than an element is none. */
static float clip_in_steps(float clip, const struct tensor *tensor, float largest)
{
	float steps = truncf(fminf(clip / tensor_scale(tensor), largest));

	return steps > 0 ? steps : INFINITY;
}

static int describe_integer(const struct node *node, struct ref_lstm *lstm)
{
	const struct tensor *state = node->inputs[LSTM_OUTPUT_STATE],
			    *cell = node->inputs[LSTM_CELL_STATE];
	const struct tensor *hidden = node_input(node, LSTM_HIDDEN_SCALE);
	const struct lstm_params *params = node->params;
	int exponent, err = check_scale_input(node, LSTM_HIDDEN_SCALE);

	if (err)
		return err;
	if (!scale_is_power_of_two(tensor_scale(cell), &exponent) || exponent < -15 ||
	    exponent > MAX_CELL_BITS - 15)
		return fail(-EINVAL,
			    "tensor '%s' has scale %g, not a power of two from 2^-15 to 2^%d",
			    cell->name, tensor_scale(cell), MAX_CELL_BITS - 15);
	lstm->cell_integer_bits = 15 + exponent;
	lstm->cell_clip = clip_in_steps(params->cell_clip, cell, INT16_MAX);
	lstm->output_clip = clip_in_steps(params->proj_clip, node->outputs[0], INT8_MAX);
	lstm->input_zero = tensor_zero_point(node->inputs[LSTM_INPUT]);
	lstm->state_zero = tensor_zero_point(state);
	/* Before a projection TFLite uses the opposite zero point, which shows when it saturates.
	 */
	lstm->hidden_zero = tensor_zero_point(hidden) * (node->inputs[LSTM_PROJECTION] ? -1 : 1);
	for (int gate = 0; gate < LSTM_GATES; gate++) {
		if (err)
			return err;
		err = quantize_gate(node, lstm, gate);
	}
	if (err)
		return err;
	set_multiplier(node, lstm, LSTM_PROJECTION, tensor_scale(hidden), tensor_scale(state));
	lstm->hidden_scaling = multiplier_from_real((float)(0x1p-30 / tensor_scale(hidden)));
	return 0;
}

static void describe_float(const struct node *node, struct ref_lstm *lstm)
{
	const struct lstm_params *params = node->params;

	lstm->cell_clip = params->cell_clip > 0 ? params->cell_clip : INFINITY;
	lstm->output_clip = params->proj_clip > 0 ? params->proj_clip : INFINITY;
	lstm->uses_tanh = params->activation == NPU_ACTIVATION_TANH;
	node_clamp_float(node, &lstm->min, &lstm->max);
	for (int gate = 0; gate < LSTM_GATES; gate++)
		lstm->is_diagonal[gate] = is_diagonal(node, gate);
	for (uint32_t i = 0; i <= LSTM_PROJECTION; i++)
		if (node->inputs[i] && node->inputs[i]->type == NPU_TYPE_INT8)
			lstm->scales[i] = tensor_scale(node->inputs[i]);
}

/* What sizes_of() reads, and the parameters. */
static int check_outline(const struct node *node)
{
	const struct tensor *in = node->inputs[LSTM_INPUT], *out = node->outputs[0];
	const struct tensor *weights = node->inputs[LSTM_INPUT_WEIGHTS + LSTM_OUTPUT_GATE];
	const struct tensor *recurrent = node->inputs[LSTM_RECURRENT_WEIGHTS + LSTM_OUTPUT_GATE];
	const struct lstm_params *params = node->params;
	int err = check_rank(in, 3, 3);

	if (err)
		return err;
	err = check_not_empty(in);
	if (err)
		return err;
	err = check_real(in);
	if (err)
		return err;
	err = check_same_type(out, in);
	if (err)
		return err;
	err = check_real(out);
	if (err)
		return err;
	err = check_rank(weights, 2, 2);
	if (err)
		return err;
	err = check_not_empty(weights);
	if (err)
		return err;
	err = check_not_empty(recurrent);
	if (err)
		return err;
	if (!(params->cell_clip >= 0 && params->proj_clip >= 0))
		return fail(-EINVAL, "cell_clip is %g and proj_clip %g: neither can be negative",
			    params->cell_clip, params->proj_clip);
	if (err)
		return err;
	return check_range("activation", params->activation, 0, NPU_ACTIVATION_TANH);
}

static int lstm_infer(struct node *node)
{
	struct ref_lstm lstm;
	int err = check_outline(node);

	if (err)
		return err;
	lstm = sizes_of(node);
	node->outputs[0]->shape = node->inputs[LSTM_INPUT]->shape;
	node->outputs[0]->shape.dims[2] = (int32_t)lstm.outputs;
	for (int gate = 0; gate < LSTM_GATES; gate++)
		err = err ?: check_gate(node, &lstm, gate);
	err = err ?: check_projection(node, &lstm);
	err = err   ?:
		      check_state(node, LSTM_OUTPUT_STATE, TYPE_BIT(INT8), lstm.batches,
				  lstm.outputs);
	err = err ?: check_state(node, LSTM_CELL_STATE, TYPE_BIT(INT16), lstm.batches, lstm.cells);
	return err || !lstm.is_integer ? err : describe_integer(node, &lstm);
}

static int lstm_prepare(const struct node *node, struct arena *arena, struct op_prepared *prepared)
{
	struct ref_lstm lstm = sizes_of(node);
	int err = 0;

	if (lstm.is_integer)
		err = describe_integer(node, &lstm);
	else
		describe_float(node, &lstm);
	prepared->scratch_bytes = ref_lstm_scratch_bytes(&lstm);
	if (err)
		return err;
	return keep_prepared(arena, prepared, &lstm, sizeof(lstm));
}

static int lstm_run(const struct op_call *call)
{
	void *tensors[LSTM_TENSORS] = { NULL };

	memcpy(tensors, call->in, MIN(call->node->input_count, LSTM_TENSORS) * sizeof(void *));
	ref_lstm(call->prepared, tensors, call->out[0], call->scratch);
	return 0;
}

static uint64_t multiply_adds(const struct node *node)
{
	struct ref_lstm lstm = sizes_of(node);
	uint64_t weights = 0;

	for (uint32_t i = LSTM_INPUT_WEIGHTS; i <= LSTM_PROJECTION; i++)
		if (node->inputs[i] && (i < LSTM_BIASES || i == LSTM_PROJECTION))
			weights += tensor_elements(node->inputs[i]);
	return weights * lstm.batches * lstm.steps;
}

static const struct param params[] = {
	PARAM(lstm_params, activation, ENUM, 0),
	PARAM(lstm_params, cell_clip, FLOAT, 0),
	PARAM(lstm_params, proj_clip, FLOAT, 0),
	PARAM(lstm_params, time_major, BOOL, 0),
	{},
};

static const struct op rows[] = {
	{
		OP_NAMED(UNIDIRECTIONAL_SEQUENCE_LSTM),
		OP_INPUTS(LSTM_NORM_WEIGHTS, LSTM_HIDDEN_SCALE + 1),
		OP_PARAMS(lstm_params, params),
		.flags = OP_STATEFUL,
		.types = TYPE_BIT(FLOAT32) | TYPE_BIT(INT8),
		.optional_inputs = 1 << LSTM_INPUT_WEIGHTS | 1 << LSTM_RECURRENT_WEIGHTS |
				   7 << LSTM_PEEPHOLES | 1 << LSTM_BIASES | 1 << LSTM_PROJECTION |
				   1 << LSTM_PROJECTION_BIAS,
		.weight_inputs = 0xff << LSTM_INPUT_WEIGHTS,
		.note = "With or without input gate, peepholes, projection and layer normalisation. Inputs 18 and 19 are state. For int8, inputs 24 to 28 give the scales of TFLite's intermediates. Two forms that TFLite gets wrong follow the equations: no activation, and int8 peepholes with more or fewer outputs than cells. int8 weights on a float32 input are used as floats.",
		.infer = lstm_infer,
		.prepare = lstm_prepare,
		.run = lstm_run,
		.multiply_adds = multiply_adds,
	},
};

OP_FAMILY(lstm, rows);
