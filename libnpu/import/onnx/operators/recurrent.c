// SPDX-License-Identifier: MIT
/* RNN, GRU and LSTM: one product for the inputs of all steps, and one node for the steps. */
#include <strings.h>

#include "import/onnx/operator.h"
#include "kernels/ref/recurrence.h"

enum {
	INPUT,
	WEIGHTS,
	RECURRENT_WEIGHTS,
	BIASES,
	LENGTHS,
	FIRST_STATE,
	FIRST_MEMORY,
	PEEPHOLES,
	WEIGHT_SCALES,
	WEIGHT_ZEROS,
	RECURRENT_SCALES,
	RECURRENT_ZEROS,
	MOST_INPUTS,
};

enum direction {
	FORWARD,
	REVERSE,
	BIDIRECTIONAL,
};

/* The defaults are those of the operators of the same names. */
static const struct {
	const char *name;
	float defaults[2];
} known_functions[] = {
	[FUNCTION_SIGMOID] = { .name = "Sigmoid" },
	[FUNCTION_TANH] = { .name = "Tanh" },
	[FUNCTION_RELU] = { .name = "Relu" },
	[FUNCTION_SOFTSIGN] = { .name = "Softsign" },
	[FUNCTION_SOFTPLUS] = { .name = "Softplus" },
	[FUNCTION_LEAKY_RELU] = { .name = "LeakyRelu", .defaults = { 0.01f } },
	[FUNCTION_THRESHOLDED_RELU] = { .name = "ThresholdedRelu", .defaults = { 1 } },
	[FUNCTION_ELU] = { .name = "Elu", .defaults = { 1 } },
	[FUNCTION_AFFINE] = { .name = "Affine", .defaults = { 1, 0 } },
	[FUNCTION_SCALED_TANH] = { .name = "ScaledTanh", .defaults = { 1, 1 } },
	[FUNCTION_HARD_SIGMOID] = { .name = "HardSigmoid", .defaults = { 0.2f, 0.5f } },
};

struct functions {
	int32_t codes[6];
	float coefficients[6][2];
	uint32_t count;
};

static int32_t function_named(struct expansion *x, const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(known_functions); i++)
		if (!strcasecmp(name, known_functions[i].name))
			return (int32_t)i;
	refuse(x, "'%.40s' among the activations", name);
	return 0;
}

/* Each function that takes an alpha, or a beta, gets the next of its list. */
static void read_coefficients(struct expansion *x, struct functions *functions, bool is_beta)
{
	const struct onnx_attribute *list =
		node_attribute(x->node, is_beta ? "activation_beta" : "activation_alpha");

	for (uint32_t i = 0, next = 0; i < functions->count; i++) {
		const int32_t code = functions->codes[i];
		const bool takes_one = code >= (is_beta ? FUNCTION_AFFINE : FUNCTION_LEAKY_RELU);

		functions->coefficients[i][is_beta] = known_functions[code].defaults[is_beta];
		if (takes_one && list && next < list->floats.count)
			functions->coefficients[i][is_beta] = list->floats.at[next++];
	}
}

static struct functions read_functions(struct expansion *x, uint32_t directions)
{
	const struct onnx_attribute *names = node_attribute(x->node, "activations");
	const uint32_t each = (uint32_t)functions_of_cell(x->variant);
	struct functions functions = { .count = directions * each };

	require(x, !names || names->strings.count >= functions.count, "it needs %u activations",
		functions.count);
	for (uint32_t i = 0; !x->err && i < functions.count; i++) {
		functions.codes[i] = each > 1 && i % each == 0 ? FUNCTION_SIGMOID : FUNCTION_TANH;
		if (names)
			functions.codes[i] = function_named(x, text_or_empty(names->strings.at[i]));
	}
	read_coefficients(x, &functions, false);
	read_coefficients(x, &functions, true);
	return functions;
}

/* With layout 1, the node's inputs and outputs have their batch first. */
static struct tensor *batch_moved(struct expansion *x, struct tensor *tensor, uint32_t from,
				  uint32_t to)
{
	return tensor && int_attribute(x, "layout", 0) ? emit_move_axis(x, tensor, from, to) :
							 tensor;
}

/* That of the input's product, or of the state's. NULL if there are none. */
static struct tensor *bias_of(struct expansion *x, bool of_state)
{
	struct tensor *biases = optional_input(x, BIASES);
	const int64_t width = dim_of(x->in[WEIGHTS], 1);

	if (!biases)
		return NULL;
	require_shape(x, biases, SHAPE(x, dim_of(x->in[WEIGHTS], 0), 2 * width));
	return emit_slice(x, biases, 1, of_state * width, (of_state + 1) * width);
}

/* Only a GRU has to keep the two biases apart. */
static struct tensor *input_products(struct expansion *x, uint32_t directions)
{
	struct tensor *in = batch_moved(x, x->in[INPUT], 0, 1), *weights = x->in[WEIGHTS];
	const int64_t width = dim_of(x->in[RECURRENT_WEIGHTS], 1), depth = dim_of(in, 2);
	struct tensor *products, *bias = bias_of(x, false);

	require_rank(x, in, 3, 3);
	require_shape(x, weights, SHAPE(x, directions, width, depth));
	weights = emit_reshape(x, weights, SHAPE(x, directions * width, depth));
	products = emit_matmul(x, in, emit_matrix_transpose(x, weights));
	if (!bias)
		return products;
	if (x->variant != CELL_GRU)
		bias = emit_add(x, bias, bias_of(x, true));
	return emit_add(x, products, emit_reshape(x, bias, SHAPE(x, directions * width)));
}

/* The variant is the kind of cell. */
static void expand_recurrent(struct expansion *x)
{
	const enum direction direction =
		choice_attribute(x, "direction", CHOICES("forward", "reverse", "bidirectional"));
	const uint32_t directions = direction == BIDIRECTIONAL ? 2 : 1;
	const struct functions functions = read_functions(x, directions);
	const int64_t units = dim_of(x->in[RECURRENT_WEIGHTS], 2);
	const struct npu_param params[] = {
		{ .name = "functions", .list = functions.codes, .list_count = functions.count },
		SET(cell, x->variant),
		SET(is_reversed, direction == REVERSE),
		SET(couples_gates, int_attribute(x, "input_forget", 0) != 0),
		SET(resets_after, int_attribute(x, "linear_before_reset", 0) != 0),
		SET(clip, float_attribute(x, "clip", 0)),
		{},
	};
	struct tensor *products = input_products(x, directions), *out[3];

	require(x,
		int_attribute(x, "hidden_size", units) == units &&
			dim_of(x->in[RECURRENT_WEIGHTS], 0) == directions,
		"hidden_size or direction does not suit '%s'", x->in[RECURRENT_WEIGHTS]->name);
	for (size_t i = 0; i < ARRAY_SIZE(out); i++)
		out[i] = emit_tensor(x, products);
	emit_node(x, OP_RECURRENCE,
		  OPERANDS(products, x->in[RECURRENT_WEIGHTS],
			   x->variant == CELL_GRU ? bias_of(x, true) : NULL,
			   optional_input(x, LENGTHS),
			   batch_moved(x, optional_input(x, FIRST_STATE), 0, 1),
			   batch_moved(x, optional_input(x, FIRST_MEMORY), 0, 1),
			   optional_input(x, PEEPHOLES),
			   emit_constant(x, NPU_TYPE_FLOAT32, SHAPE(x, functions.count, 2),
					 functions.coefficients, true)),
		  OPERANDS(out[0], out[1], out[2]), params, true);
	set_output(x, 0, batch_moved(x, out[0], 2, 0));
	set_output(x, 1, batch_moved(x, out[1], 1, 0));
	set_output(x, 2, batch_moved(x, out[2], 1, 0));
}

/* Of [directions, depth, width], with a scale for each direction or each column. */
static struct tensor *real_weights(struct expansion *x, uint32_t input, uint32_t scales)
{
	struct tensor *coding[2], *steps = emit_cast(x, x->in[input], NPU_TYPE_FLOAT32);

	for (uint32_t i = 0; i < ARRAY_SIZE(coding); i++) {
		struct tensor *given = emit_cast(x, x->in[scales + i], NPU_TYPE_FLOAT32);

		coding[i] = emit_reshape(x, given, SHAPE(x, dim_of(given, 0), 1, dim_of(given, 1)));
	}
	return emit_matrix_transpose(x, emit_mul(x, emit_sub(x, steps, coding[1]), coding[0]));
}

static void expand_quantized_lstm(struct expansion *x)
{
	struct tensor **in = expansion_new(x, struct tensor *, MOST_INPUTS);

	if (!in)
		return;
	memcpy(in, x->in, MOST_INPUTS * sizeof(struct tensor *));
	in[WEIGHTS] = real_weights(x, WEIGHTS, WEIGHT_SCALES);
	in[RECURRENT_WEIGHTS] = real_weights(x, RECURRENT_WEIGHTS, RECURRENT_SCALES);
	x->in = in;
	expand_recurrent(x);
}

#define ATTRIBUTES "activation_alpha activation_beta activations clip direction hidden_size"
#define RECURRENT(id, inputs, cell, names)                                             \
	{                                                                              \
		ONNX_OP(id, 3, inputs), .op.weight_inputs = 1 << WEIGHTS,              \
					.expand = expand_recurrent, .variant = (cell), \
					.attributes = ATTRIBUTES " layout" names       \
	}

static const struct onnx_operator rows[] = {
	RECURRENT(RNN, 6, CELL_PLAIN, ""),
	RECURRENT(GRU, 6, CELL_GRU, " linear_before_reset"),
	RECURRENT(LSTM, 8, CELL_LSTM, " input_forget"),
	{ ONNX_OP(DynamicQuantizeLSTM, MOST_INPUTS, MOST_INPUTS), .domain = ONNX_MICROSOFT,
	  .op.optional_inputs = (1 << WEIGHT_SCALES) - (1 << BIASES),
	  .expand = expand_quantized_lstm, .variant = CELL_LSTM,
	  .attributes = ATTRIBUTES " input_forget" },
};

ONNX_FAMILY(recurrent, rows);
