// SPDX-License-Identifier: MIT
/* UNIDIRECTIONAL_SEQUENCE_LSTM, for lstm.cl. */
#include "kernels/ref/lstm.h"

#include <string.h>

#include "backends/gpu/lower.h"
#include "kernels/ref/fixed_math.h"
#include "ops/geometry.h"

#define CURVE_POINTS (1 << 16)

/* As lstm.cl reads them: the bits of floats, or integers. */
struct gate_terms {
	int32_t bias, peephole, norm, unused;
};

struct layer_filling {
	const struct node *node;
	const struct ref_lstm *lstm;
	struct weight_cache *cache;
};

static size_t cell_count(const struct node *node)
{
	return (size_t)node->inputs[LSTM_INPUT_WEIGHTS + LSTM_OUTPUT_GATE]->shape.dims[0];
}

static bool is_parameter(uint32_t input)
{
	return input != LSTM_INPUT && input != LSTM_OUTPUT_STATE && input != LSTM_CELL_STATE;
}

int lstm_validate(const struct validation *validation, const struct node *node)
{
	const size_t words =
		(LSTM_GATES + 2) * cell_count(node) + tensor_channels(node->outputs[0]);

	for (uint32_t i = 0; i < MIN(node->input_count, LSTM_TENSORS); i++)
		if (is_parameter(i) && node->inputs[i] && !node->inputs[i]->data)
			return fail(-ENOTSUP, "tensor '%s' is not constant", node->inputs[i]->name);
	for (uint32_t i = LSTM_RECURRENT_WEIGHTS; i < LSTM_PEEPHOLES; i++)
		if (node->inputs[i] && node->inputs[i]->shape.rank != 2)
			return fail(-ENOTSUP, "no kernel takes diagonal recurrent weights");
	if (words * sizeof(cl_uint) > LEAST_LOCAL_BYTES)
		return fail(-ENOTSUP, "%zu cells do not fit local memory", cell_count(node));
	return 0;
}

/* 0 for an input that is left out. */
static int32_t word_at(const struct layer_filling *layer, uint32_t input, size_t at)
{
	const struct tensor *tensor = node_input(layer->node, input);

	if (!tensor)
		return 0;
	if (layer->lstm->is_integer)
		return (int32_t)operand_at(tensor, at);
	if (is_float(tensor))
		return float_bits(((const float *)tensor->data)[at]);
	return float_bits((float)operand_at(tensor, at) * tensor_scale(tensor));
}

static size_t weight_bytes(const struct ref_lstm *lstm)
{
	return lstm->is_integer ? sizeof(int8_t) : sizeof(float);
}

/* A matrix's row becomes a column among so many, so that neighbours read neighbouring weights. */
static void turn_matrix(const struct layer_filling *layer, uint32_t input, size_t columns,
			size_t first, void *to)
{
	const struct tensor *matrix = layer->node->inputs[input];

	for (size_t at = 0; matrix && at < tensor_elements(matrix); at++) {
		const size_t depth = tensor_channels(matrix);
		const size_t place = first + at % depth * columns + at / depth;

		if (layer->lstm->is_integer)
			((int8_t *)to)[place] = (int8_t)word_at(layer, input, at);
		else
			((int32_t *)to)[place] = word_at(layer, input, at);
	}
}

/* [inputs and then outputs][gate][cell], and then the projection's [cell][output]. */
static int fill_weights(const void *params, struct arena *arena, void *to)
{
	const struct layer_filling *layer = params;
	const struct ref_lstm *lstm = layer->lstm;
	const size_t columns = LSTM_GATES * lstm->cells;
	int err = node_pin_weights(layer->cache, layer->node);

	if (err)
		return err;
	for (uint32_t gate = 0; gate < LSTM_GATES; gate++) {
		turn_matrix(layer, LSTM_INPUT_WEIGHTS + gate, columns, gate * lstm->cells, to);
		turn_matrix(layer, LSTM_RECURRENT_WEIGHTS + gate, columns,
			    lstm->inputs * columns + gate * lstm->cells, to);
	}
	turn_matrix(layer, LSTM_PROJECTION, lstm->outputs, (lstm->inputs + lstm->outputs) * columns,
		    to);
	node_unpin_weights(layer->cache, layer->node);
	return 0;
}

/* [gate][cell], and then the projection's biases. */
static int fill_terms(const void *params, struct arena *arena, void *to)
{
	const struct layer_filling *layer = params;
	struct gate_terms *terms = to;

	for (int gate = 0; gate < LSTM_GATES; gate++)
		for (size_t i = 0; i < layer->lstm->cells; i++)
			*terms++ = (struct gate_terms){
				.bias = word_at(layer, LSTM_BIASES + gate, i),
				.peephole = word_at(layer, lstm_peephole(gate), i),
				.norm = word_at(layer, LSTM_NORM_WEIGHTS + gate, i),
			};
	for (size_t i = 0; i < layer->lstm->outputs; i++)
		terms++->bias = word_at(layer, LSTM_PROJECTION_BIAS, i);
	return 0;
}

/* The reference's functions, for every int16: of a gate, of the cell gate, and of a cell. */
static int fill_curves(const void *params, struct arena *arena, void *to)
{
	const struct layer_filling *layer = params;
	int16_t *curves = to;

	for (size_t i = 0; i < CURVE_POINTS; i++) {
		curves[i] = fixed_logistic16((int16_t)i);
		curves[CURVE_POINTS + i] = fixed_tanh16((int16_t)i, 3);
		curves[2 * (size_t)CURVE_POINTS + i] =
			fixed_tanh16((int16_t)i, layer->lstm->cell_integer_bits);
	}
	return 0;
}

static void describe_weights(struct codegen *codegen, const struct layer_filling *layer)
{
	const struct ref_lstm *lstm = layer->lstm;
	const size_t columns = LSTM_GATES * lstm->cells;
	const size_t projection = layer->node->inputs[LSTM_PROJECTION] ? lstm->outputs : 0;
	const size_t weights = (lstm->inputs + lstm->outputs) * columns + lstm->cells * projection;

	/* A key has no room for all that weight_key_add_constant() would add for each. */
	for (uint32_t i = 0; i < LSTM_TENSORS; i++) {
		const struct tensor *tensor = is_parameter(i) ? node_input(layer->node, i) : NULL;

		weight_key_add(&codegen->key, tensor ? (uintptr_t)tensor->data : 0);
		if (!tensor)
			continue;
		weight_key_add(&codegen->key, (uint64_t)tensor->type << 32 |
						      (uint32_t)float_bits(tensor_scale(tensor)));
		codegen->key.is_private |= tensor->data != tensor->shared_data;
	}
	weight_key_add(&codegen->key, (uint64_t)lstm->cells << 32 | lstm->inputs);
	weight_key_add(&codegen->key, (uint64_t)lstm->cell_integer_bits);
	codegen_weights(codegen, "weights", lstm->is_integer ? "char" : "float",
			(struct constant){ .bytes = weights * weight_bytes(lstm),
					   .fill = fill_weights,
					   .params = layer });
	codegen_weights(
		codegen, "cell_terms", lstm->is_integer ? "int4" : "float4",
		(struct constant){ .bytes = (columns + lstm->outputs) * sizeof(struct gate_terms),
				   .fill = fill_terms,
				   .params = layer });
}

static void describe_integers(struct codegen *codegen, const struct layer_filling *layer)
{
	const struct ref_lstm *lstm = layer->lstm;

	codegen_weights(codegen, "curves", "short",
			(struct constant){ .bytes = 3 * sizeof(int16_t) * CURVE_POINTS,
					   .fill = fill_curves,
					   .params = layer });
	codegen_vectors(codegen, "multipliers", "int2", lstm->multipliers,
			sizeof(lstm->multipliers));
	codegen_vectors(codegen, "least_variances", "int", lstm->least_variance,
			sizeof(lstm->least_variance));
	codegen_switches(codegen, SETTINGS({ "BY_INPUT", LSTM_INPUT_WEIGHTS },
					   { "BY_STATE", LSTM_RECURRENT_WEIGHTS },
					   { "BY_CELL", LSTM_PEEPHOLES },
					   { "BY_PROJECTION", LSTM_PROJECTION },
					   { "BY_NORM", LSTM_NORM_WEIGHTS }));
	codegen_numbers(codegen, SETTINGS({ "HIDDEN_MULTIPLIER", lstm->hidden_scaling.value },
					  { "HIDDEN_SHIFT", lstm->hidden_scaling.shift },
					  { "CELL_BITS", lstm->cell_integer_bits }));
}

int lstm_lower(struct lowering *lowering, const struct node *node)
{
	struct layer_filling layer = { .node = node,
				       .cache = lowering->work->gpu->config->weights };
	const struct ref_lstm *lstm;
	struct codegen codegen;

	codegen_start(&codegen, lowering, node, "lstm", 1);
	lstm = layer.lstm = codegen_prepared(&codegen, node);
	if (!lstm)
		return codegen.err;
	describe_weights(&codegen, &layer);
	if (lstm->is_integer)
		describe_integers(&codegen, &layer);
	codegen_read(&codegen, "in", node->inputs[LSTM_INPUT]);
	codegen_write(&codegen, "states", node->inputs[LSTM_OUTPUT_STATE]);
	codegen_write(&codegen, "cells", node->inputs[LSTM_CELL_STATE]);
	codegen_write(&codegen, "out", node->outputs[0]);
	codegen_switches(
		&codegen,
		SETTINGS({ "IS_INTEGER", lstm->is_integer }, { "CELLS", lstm->cells },
			 { "OUTPUTS", lstm->outputs },
			 { "HAS_INPUT_GATE", !!node->inputs[LSTM_INPUT_WEIGHTS + LSTM_INPUT_GATE] },
			 { "HAS_PEEPHOLES", !!node->inputs[lstm_peephole(LSTM_OUTPUT_GATE)] },
			 { "HAS_NORMS", !!node_input(node, LSTM_NORM_WEIGHTS + LSTM_FORGET_GATE) },
			 { "PROJECTS", !!node->inputs[LSTM_PROJECTION] }));
	codegen_numbers(
		&codegen,
		SETTINGS({ "INPUTS", lstm->inputs }, { "USES_TANH", lstm->uses_tanh },
			 { "LEAST", float_bits(lstm->min) }, { "MOST", float_bits(lstm->max) },
			 { "CELL_CLIP", float_bits(lstm->cell_clip) },
			 { "OUTPUT_CLIP", float_bits(lstm->output_clip) },
			 { "INPUT_ZERO", lstm->input_zero }, { "STATE_ZERO", lstm->state_zero },
			 { "HIDDEN_ZERO", lstm->hidden_zero }));
	codegen_variables(&codegen, SETTINGS({ "STEPS", lstm->steps },
					     { "STEP_ROWS", lstm->time_major ? lstm->batches : 1 },
					     { "BATCH_ROWS", lstm->time_major ? 1 : lstm->steps }));
	return codegen_end(&codegen, TEXTS(opencl_lstm), lstm->batches,
			   power_reaching(LSTM_GATES * lstm->cells, lowering->traits->group_size));
}
