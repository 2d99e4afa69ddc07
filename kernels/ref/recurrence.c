// SPDX-License-Identifier: MIT
#include "kernels/ref/recurrence.h"

#include <string.h>

/* One direction of one sequence. */
struct walker {
	const struct recurrence *layer;
	matvec_fn matvec;
	squash_fn squash;
	size_t direction, units;
	const float *weights, *bias, *peepholes;
	float *state, *memory;
	float *sums, *spare; /* for all gates, and for one */
};

static float function_value(enum cell_function function, float x, float alpha, float beta)
{
	switch (function) {
	case FUNCTION_SIGMOID:
		return 1 / (1 + expf(-x));
	case FUNCTION_TANH:
		return tanhf(x);
	case FUNCTION_RELU:
		return x < 0 ? 0 : x;
	case FUNCTION_SOFTSIGN:
		return x / (1 + fabsf(x));
	case FUNCTION_SOFTPLUS:
		return MAX(x, 0) + log1pf(expf(-fabsf(x)));
	case FUNCTION_LEAKY_RELU:
		return x < 0 ? alpha * x : x;
	case FUNCTION_THRESHOLDED_RELU:
		return x > alpha ? x : 0;
	case FUNCTION_ELU:
		return x < 0 ? alpha * expm1f(x) : x;
	case FUNCTION_AFFINE:
		return alpha * x + beta;
	case FUNCTION_SCALED_TANH:
		return alpha * tanhf(beta * x);
	default:
		return clamp_float(alpha * x + beta, 0, 1);
	}
}

void ref_squash(float *values, size_t count, bool is_tanh)
{
	for (size_t i = 0; i < count; i++)
		values[i] =
			function_value(is_tanh ? FUNCTION_TANH : FUNCTION_SIGMOID, values[i], 0, 0);
}

static void apply_function(const struct walker *w, size_t number, float *values, size_t count)
{
	const size_t at = w->direction * functions_of_cell(w->layer->cell) + number;
	const float *given = w->layer->coefficients ? w->layer->coefficients[at] : (float[2]){};
	const enum cell_function function = w->layer->functions[at];

	if (function <= FUNCTION_TANH) {
		w->squash(values, count, function == FUNCTION_TANH);
		return;
	}
	for (size_t i = 0; i < count; i++)
		values[i] = function_value(function, values[i], given[0], given[1]);
}

static void activate_gates(const struct walker *w, size_t function, float *sums, size_t gates)
{
	const float clip = w->layer->clip;

	for (size_t i = 0; clip < INFINITY && i < gates * w->units; i++)
		sums[i] = clamp_float(sums[i], -clip, clip);
	apply_function(w, function, sums, gates * w->units);
}

static void add_products(float *restrict sums, const float *a, const float *b, size_t count)
{
	for (size_t i = 0; i < count; i++)
		sums[i] += a[i] * b[i];
}

/* Adds the bias, and the weights times the vector, of so many gates from first on. */
static void add_recurrent(const struct walker *w, float *sums, const float *vector, size_t first,
			  size_t gates)
{
	const size_t n = w->units;

	for (size_t i = 0; w->bias && i < gates * n; i++)
		sums[i] += w->bias[first * n + i];
	w->matvec(sums, w->weights + first * n * n, vector, gates * n, n);
}

static void plain_step(const struct walker *w)
{
	add_recurrent(w, w->sums, w->state, 0, 1);
	activate_gates(w, 0, w->sums, 1);
	memcpy(w->state, w->sums, w->units * sizeof(float));
}

static void gru_step(const struct walker *w)
{
	const size_t n = w->units;
	float *update = w->sums, *reset = update + n, *candidate = reset + n;

	add_recurrent(w, update, w->state, 0, 2);
	activate_gates(w, 0, update, 2);
	memset(w->spare, 0, n * sizeof(float));
	if (w->layer->resets_after) {
		add_recurrent(w, w->spare, w->state, 2, 1);
		add_products(candidate, reset, w->spare, n);
	} else {
		add_products(w->spare, reset, w->state, n);
		add_recurrent(w, candidate, w->spare, 2, 1);
	}
	activate_gates(w, 1, candidate, 1);
	for (size_t i = 0; i < n; i++)
		w->state[i] = (1 - update[i]) * candidate[i] + update[i] * w->state[i];
}

static void open_gate(const struct walker *w, size_t gate)
{
	float *sums = w->sums + gate * w->units;

	if (w->peepholes)
		add_products(sums, w->peepholes + gate * w->units, w->memory, w->units);
	activate_gates(w, 0, sums, 1);
}

static void lstm_step(const struct walker *w)
{
	const size_t n = w->units;
	float *input = w->sums, *output = input + n, *forget = output + n, *candidate = forget + n;

	add_recurrent(w, w->sums, w->state, 0, 4);
	open_gate(w, 0);
	open_gate(w, 2);
	activate_gates(w, 1, candidate, 1);
	for (size_t i = 0; w->layer->couples_gates && i < n; i++)
		forget[i] = 1 - input[i];
	for (size_t i = 0; i < n; i++)
		w->memory[i] = forget[i] * w->memory[i] + input[i] * candidate[i];
	open_gate(w, 1);
	memcpy(w->state, w->memory, n * sizeof(float));
	apply_function(w, 2, w->state, n);
	for (size_t i = 0; i < n; i++)
		w->state[i] *= output[i];
}

static const float *row_of(const float *table, size_t row, size_t length)
{
	return table ? table + row * length : NULL;
}

static void run_sequence(const struct walker *w, size_t item, size_t batch)
{
	static void (*const steps[])(const struct walker *w) = {
		[CELL_PLAIN] = plain_step, [CELL_GRU] = gru_step, [CELL_LSTM] = lstm_step
	};
	const struct recurrence *r = w->layer;
	const size_t n = w->units, width = cell_gates(r->cell) * n,
		     items = r->directions * r->batches;
	const size_t length = r->lengths ? (size_t)r->lengths[batch] : r->steps;

	/* As in ONNX Runtime, an empty sequence leaves zeros. */
	sums_start(w->state, length ? row_of(r->first_state, item, n) : NULL, n);
	sums_start(w->memory, length ? row_of(r->first_memory, item, n) : NULL, n);
	for (size_t i = 0; i < length; i++) {
		const size_t step = w->direction || r->is_reversed ? length - 1 - i : i;
		const size_t row = step * items + batch * r->directions + w->direction;

		memcpy(w->sums, r->products + row * width, width * sizeof(float));
		steps[r->cell](w);
		memcpy(r->out + (step * items + item) * n, w->state, n * sizeof(float));
	}
	for (size_t step = length; step < r->steps; step++)
		memset(r->out + (step * items + item) * n, 0, n * sizeof(float));
}

void recurrence_run(const struct recurrence *r, const struct matvec_share *share, squash_fn squash,
		    float *scratch)
{
	const size_t n = r->units, width = cell_gates(r->cell) * n;

	for (size_t item = share->first; item < share->end; item++) {
		const size_t direction = item / r->batches;
		const struct walker walker = {
			.layer = r,
			.matvec = share->matvec,
			.squash = squash,
			.direction = direction,
			.units = n,
			.weights = row_of(r->weights, direction, width * n),
			.bias = row_of(r->bias, direction, width),
			.peepholes = row_of(r->peepholes, direction, 3 * n),
			.state = r->state + item * n,
			.memory = r->memory + item * n,
			.sums = scratch,
			.spare = scratch + width,
		};

		run_sequence(&walker, item, item % r->batches);
	}
}
