/* SPDX-License-Identifier: MIT */
/* ONNX's recurrent layers, from the products of their inputs on. */
#ifndef KERNELS_REF_RECURRENCE_H
#define KERNELS_REF_RECURRENCE_H

#include "kernels/ref/matvec.h"

enum recurrent_cell {
	CELL_PLAIN,
	CELL_GRU, /* its gates are update, reset and candidate */
	CELL_LSTM, /* input, output, forget and candidate */
};

enum cell_function {
	FUNCTION_SIGMOID,
	FUNCTION_TANH,
	FUNCTION_RELU,
	FUNCTION_SOFTSIGN,
	FUNCTION_SOFTPLUS,
	/* These take alpha. */
	FUNCTION_LEAKY_RELU,
	FUNCTION_THRESHOLDED_RELU,
	FUNCTION_ELU,
	/* These take beta too. */
	FUNCTION_AFFINE,
	FUNCTION_SCALED_TANH,
	FUNCTION_HARD_SIGMOID,
};

static inline size_t cell_gates(enum recurrent_cell cell)
{
	return cell == CELL_PLAIN ? 1 : 2 + (size_t)cell;
}

static inline size_t functions_of_cell(enum recurrent_cell cell)
{
	return 1 + (size_t)cell;
}

struct recurrence {
	enum recurrent_cell cell;
	size_t steps, batches, directions, units;
	bool is_reversed; /* the first direction; a second always is */
	bool couples_gates; /* an LSTM forgets as much as it lets in */
	bool resets_after; /* a GRU resets the product of its state, and else the state */
	float clip;
	const int32_t *functions; /* [direction][function] */

	const float *products; /* [step][batch][direction][gate][unit] */
	const float *weights; /* [direction][gate][unit][unit] */
	/* These may be NULL. */
	const float *bias; /* [direction][gate][unit], of the state's product */
	const int32_t *lengths; /* each from 0 to steps */
	const float *first_state, *first_memory; /* [direction][batch][unit] */
	const float *peepholes; /* [direction][3][unit] */
	const float (*coefficients)[2]; /* alpha and beta of each function */

	float *out; /* [step][direction][batch][unit] */
	float *state, *memory;
};

/* tanh or the logistic function, in place. */
typedef void (*squash_fn)(float *values, size_t count, bool is_tanh);

void ref_squash(float *values, size_t count, bool is_tanh);

static inline size_t recurrence_scratch_bytes(const struct recurrence *recurrence)
{
	return (cell_gates(recurrence->cell) + 1) * recurrence->units * sizeof(float);
}

/* An item is one direction of one sequence. */
void recurrence_run(const struct recurrence *recurrence, const struct matvec_share *share,
		    squash_fn squash, float *scratch);

#endif
