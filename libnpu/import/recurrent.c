// SPDX-License-Identifier: MIT
/* TFLite's recurrent layers, in terms of those that run forwards over a sequence. */
#include "import/expansion.h"
#include "kernels/ref/lstm.h"
#include "kernels/ref/rnn.h"

/* With the five that carry an int8 LSTM's scales. */
#define MAX_INPUTS (LSTM_TENSORS + 5)

/* One direction of a layer. Input 0 is its sequence, and then come its gates' weights for that. */
struct pass {
	const char *name;
	struct tensor *inputs[MAX_INPUTS];
	uint32_t input_count, gates;
	struct tensor *aux_weights[LSTM_GATES];
	struct npu_param params[4]; /* the first is time_major */
	size_t param_count;
};

static struct pass rnn_pass(const struct expansion *expansion, bool time_major)
{
	return (struct pass){
		.name = "UNIDIRECTIONAL_SEQUENCE_RNN",
		.input_count = RNN_TENSORS,
		.gates = 1,
		.params = { expansion_param(expansion, "time_major", time_major),
			    expansion_param(expansion, "activation", 0) },
		.param_count = 2,
	};
}

static struct pass lstm_pass(const struct expansion *expansion, bool time_major)
{
	struct pass pass = rnn_pass(expansion, time_major);

	pass.name = "UNIDIRECTIONAL_SEQUENCE_LSTM";
	pass.input_count = LSTM_NORM_WEIGHTS;
	pass.gates = LSTM_GATES;
	pass.params[pass.param_count++] = expansion_param(expansion, "cell_clip", 0);
	pass.params[pass.param_count++] = expansion_param(expansion, "proj_clip", 0);
	return pass;
}

static void take_inputs(const struct expansion *expansion, struct tensor **to, uint32_t first,
			uint32_t count)
{
	for (uint32_t i = 0; i < count; i++)
		to[i] = expansion_input(expansion, first + i);
}

/* A constant is dequantised once, while planning. */
static struct tensor *float_weights(struct expansion *expansion, struct tensor *weights)
{
	if (!weights ||
	    !tensor_has_type(weights, TYPE_BIT(UINT8) | TYPE_BIT(INT8) | TYPES_SUB_BYTE))
		return weights;
	weights = expansion_signed_weights(expansion, weights);
	return expansion_add(expansion, "DEQUANTIZE",
			     expansion_temporary_of(expansion, NPU_TYPE_FLOAT32), &weights, 1,
			     NO_PARAMS);
}

/* The LSTM packs int8 weights that have one scale itself. */
static void convert_weights(struct expansion *expansion, struct pass *pass)
{
	if (!pass->inputs[0] || pass->inputs[0]->type != NPU_TYPE_FLOAT32)
		return;
	for (uint32_t i = 1; i < pass->input_count; i++) {
		struct tensor *weights = expansion_signed_weights(expansion, pass->inputs[i]);
		bool is_kept = pass->gates == LSTM_GATES && weights &&
			       weights->type == NPU_TYPE_INT8 && weights->quant.count == 1;

		pass->inputs[i] = is_kept ? weights : float_weights(expansion, weights);
	}
}

static struct tensor *add_pass(struct expansion *expansion, struct pass *pass, struct tensor *out)
{
	convert_weights(expansion, pass);
	return expansion_add(expansion, pass->name, out, pass->inputs, pass->input_count,
			     pass->params, pass->param_count);
}

/* For an operator that has the pass's inputs as they are. */
static int adopt_inputs(const struct expansion *expansion, struct pass *pass)
{
	int err = expansion_check(expansion, 1, MAX_INPUTS, 1);

	if (err)
		return err;
	pass->input_count = expansion->from->input_count;
	take_inputs(expansion, pass->inputs, 0, pass->input_count);
	return 0;
}

static int expand_sequence(struct expansion *expansion, struct pass pass)
{
	int err = adopt_inputs(expansion, &pass);

	if (err)
		return err;
	add_pass(expansion, &pass, expansion->from->outputs[0]);
	return expansion->err;
}

/* As a time-major sequence of one step. */
static int expand_step(struct expansion *expansion, struct pass pass)
{
	static const int32_t first_axis;
	int err = adopt_inputs(expansion, &pass);
	struct tensor *out, *steps;

	if (err)
		return err;
	out = expansion->from->outputs[0];
	pass.inputs[0] = expansion_add(
		expansion, "EXPAND_DIMS", NULL,
		OPERANDS(pass.inputs[0], expansion_ints(expansion, &first_axis, 1)), NO_PARAMS);
	steps = add_pass(expansion, &pass, expansion_temporary(expansion, out));
	expansion_add(expansion, "SQUEEZE", out, &steps, 1,
		      PARAMS({ .name = "squeeze_dims", .list = &first_axis, .list_count = 1 }));
	return expansion->err;
}

int expand_rnn(struct expansion *expansion)
{
	return expand_step(expansion, rnn_pass(expansion, true));
}

int expand_sequence_rnn(struct expansion *expansion)
{
	return expand_sequence(expansion, rnn_pass(expansion, false));
}

int expand_sequence_lstm(struct expansion *expansion)
{
	return expand_sequence(expansion, lstm_pass(expansion, false));
}

int expand_svdf(struct expansion *expansion)
{
	struct pass pass = rnn_pass(expansion, false);

	pass.name = "SVDF";
	pass.params[0] = expansion_param(expansion, "rank", 0);
	return expand_sequence(expansion, pass);
}

int expand_lstm(struct expansion *expansion)
{
	if (expansion_param(expansion, "kernel_type", 0).value)
		return expand_basic_lstm(expansion);
	if (expansion->from->input_count > MAX_INPUTS) {
		refusals_add(&expansion->importer->refusals, "LSTM with 8-bit gates");
		return fail(-ENOTSUP, "it has the intermediates of an LSTM with 8-bit gates");
	}
	return expand_step(expansion, lstm_pass(expansion, true));
}

static struct tensor *join(struct expansion *expansion, struct tensor *out, struct tensor *a,
			   struct tensor *b)
{
	return expansion_add(expansion, "CONCATENATION", out, OPERANDS(a, b),
			     PARAMS({ .name = "axis", .value = -1 }));
}

static bool has_elements(const struct tensor *tensor)
{
	return tensor && !(tensor->data && !tensor_elements(tensor));
}

static bool has_aux_weights(const struct pass *pass)
{
	return has_elements(pass->aux_weights[pass->gates - 1]);
}

/* The sum of two products is one product of what has been put side by side. */
static void join_aux_weights(struct expansion *expansion, struct pass *pass)
{
	for (uint32_t gate = 0; gate < pass->gates; gate++) {
		struct tensor **weights = &pass->inputs[1 + gate], *aux;

		if (!*weights)
			continue;
		*weights = float_weights(expansion, *weights);
		aux = float_weights(expansion, pass->aux_weights[gate]);
		*weights = join(expansion, NULL, *weights, aux);
	}
}

/* An auxiliary input that has no weights is the backward pass's sequence. */
static void choose_sequences(struct expansion *expansion, struct pass *forward,
			     struct pass *backward, struct tensor *aux)
{
	struct tensor *in = expansion_input(expansion, 0);

	if (has_aux_weights(forward)) {
		in = join(expansion, NULL, in, aux);
		join_aux_weights(expansion, forward);
		join_aux_weights(expansion, backward);
	}
	forward->inputs[0] = in;
	backward->inputs[0] = has_elements(aux) && !has_aux_weights(forward) ? aux : in;
}

static int add_both_passes(struct expansion *expansion, struct pass *forward, struct pass *backward,
			   uint32_t aux_input)
{
	const bool merges = expansion_param(expansion, "merge_outputs", 0).value;
	struct tensor *const *outputs = expansion->from->outputs;
	int err = expansion_check(expansion, 1, aux_input + 1 + 2 * forward->gates, merges ? 1 : 2);
	struct tensor *time, *ahead, *back;

	if (err)
		return err;
	take_inputs(expansion, forward->aux_weights, aux_input + 1, forward->gates);
	take_inputs(expansion, backward->aux_weights, aux_input + 1 + forward->gates,
		    forward->gates);
	choose_sequences(expansion, forward, backward, expansion_input(expansion, aux_input));
	ahead = add_pass(expansion, forward, merges ? NULL : outputs[0]);
	time = expansion_ints(expansion, LISTED(int32_t, forward->params[0].value ? 0 : 1));
	backward->inputs[0] = expansion_add(expansion, "REVERSE_V2", NULL,
					    OPERANDS(backward->inputs[0], time), NO_PARAMS);
	back = add_pass(expansion, backward, NULL);
	back = expansion_add(expansion, "REVERSE_V2", merges ? NULL : outputs[1],
			     OPERANDS(back, time), NO_PARAMS);
	if (merges)
		join(expansion, outputs[0], ahead, back);
	return expansion->err;
}

/* After the sequence come the other inputs of one direction, then the other's, and then aux. */
int expand_bidirectional_rnn(struct expansion *expansion)
{
	const uint32_t own = RNN_TENSORS - 1;
	struct pass forward = rnn_pass(expansion, false), backward = forward;

	take_inputs(expansion, forward.inputs + 1, 1, own);
	take_inputs(expansion, backward.inputs + 1, 1 + own, own);
	return add_both_passes(expansion, &forward, &backward, 1 + 2 * own);
}

/* The same, but both directions' states come after both's weights. */
int expand_bidirectional_lstm(struct expansion *expansion)
{
	const uint32_t own = LSTM_OUTPUT_STATE - 1, states = 1 + 2 * own;
	struct pass forward = lstm_pass(expansion, true), backward = forward;

	take_inputs(expansion, forward.inputs + 1, 1, own);
	take_inputs(expansion, backward.inputs + 1, 1 + own, own);
	take_inputs(expansion, forward.inputs + LSTM_OUTPUT_STATE, states, 2);
	take_inputs(expansion, backward.inputs + LSTM_OUTPUT_STATE, states + 2, 2);
	return add_both_passes(expansion, &forward, &backward, states + 4);
}
