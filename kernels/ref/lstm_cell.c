// SPDX-License-Identifier: MIT
#include "kernels/ref/lstm_cell.h"

#include <math.h>

#include "kernels/macros.h"
#include "kernels/ref/fixed_math.h"

enum {
	ADMIT,
	FRESH,
	KEEP,
	EMIT,
	GATES
};

static size_t first_gate(size_t cell, size_t width)
{
	return cell / width * GATES * width + cell % width;
}

static float logistic(float x)
{
	return 1 / (1 + expf(-x));
}

void ref_lstm_cell(size_t count, size_t width, const float *gates, const float *cell, float *out,
		   float *new_cell)
{
	for (size_t i = 0; i < count; i++) {
		const float *gate = gates + first_gate(i, width);

		new_cell[i] = logistic(gate[ADMIT * width]) * tanhf(gate[FRESH * width]) +
			      logistic(gate[KEEP * width]) * cell[i];
		out[i] = logistic(gate[EMIT * width]) * tanhf(new_cell[i]);
	}
}

/* A number times the Q0.15 logistic of a gate. Halves round up. */
static int32_t gated(int16_t gate, int32_t value)
{
	return (fixed_logistic16(gate) * value + (1 << 14)) >> 15;
}

void ref_integer_lstm_cell(size_t count, size_t width, const int16_t *gates, const int16_t *cell,
			   uint8_t *out, int16_t *new_cell)
{
	for (size_t i = 0; i < count; i++) {
		const int16_t *gate = gates + first_gate(i, width);
		int32_t added = gated(gate[ADMIT * width], fixed_tanh16(gate[FRESH * width], 3));
		int32_t result;

		new_cell[i] = saturate16(rounding_shift_right(added, 4) +
					 gated(gate[KEEP * width], cell[i]));
		result = gated(gate[EMIT * width],
			       fixed_tanh16(saturate16((int64_t)new_cell[i] * 2), 3));
		out[i] = (uint8_t)(128 + CLAMP(rounding_shift_right(result, 8), -128, 127));
	}
}
