// SPDX-License-Identifier: MIT
#include "kernels/simd/lstm.h"

#include "kernels/simd/math.h"

#define BLOCK (LSTM_GATES * LANES)
/* Steps whose sums fit the registers together. */
#define TILE_STEPS (SIMD_BYTES == 32 ? 2 : 4)

/* Writes whole vectors. */
static void widen(int16_t *to, const int8_t *from, size_t count, int32_t zero)
{
	for (size_t i = 0; i < count; i += 2 * LANES) {
		vu8 bytes = u8_load_part(from + i, MIN(count - i, 2 * LANES)) ^ 0x80;

		u8_store(to + i, (vu8)(i16_load_u8(&bytes) - i16_splat(zero + 128)));
	}
}

/* Adds to the sums of several rows of words. */
ALWAYS_INLINE void accumulate(vi32 (*sums)[LSTM_GATES], size_t rows, const char *in, size_t stride,
			      const int32_t *weights, size_t words, bool is_integer)
{
	for (size_t k = 0; k < words; k++, weights += BLOCK) {
		UNROLL
		for (size_t row = 0; row < rows; row++) {
			int32_t word;

			memcpy(&word, in + row * stride + k * sizeof(word), sizeof(word));
			UNROLL
			for (size_t gate = 0; gate < LSTM_GATES; gate++) {
				vi32 x = i32_splat(word), w = i32_load(weights + gate * LANES),
				     sum = sums[row][gate];

				sums[row][gate] =
					is_integer ? i32_dot_i16(sum, x, w) :
						     (vi32)f32_fma((vf32)x, (vf32)w, (vf32)sum);
			}
		}
	}
}

ALWAYS_INLINE void products_tile(const struct lstm_products *p, size_t first, size_t rows,
				 bool is_integer)
{
	vi32 sums[TILE_STEPS][LSTM_GATES];

	UNROLL
	for (size_t i = 0; i < rows * LSTM_GATES; i++)
		sums[i / LSTM_GATES][i % LSTM_GATES] = i32_load(p->bias + i % LSTM_GATES * LANES);
	accumulate(sums, rows, p->in + first * p->in_stride, p->in_stride, p->weights, p->words,
		   is_integer);
	UNROLL
	for (size_t i = 0; i < rows * LSTM_GATES; i++)
		i32_store(p->sums + first * BLOCK + i * LANES,
			  sums[i / LSTM_GATES][i % LSTM_GATES]);
}

ALWAYS_INLINE void products_as(const struct lstm_products *p, bool is_integer)
{
	size_t step = 0;

	for (; step + TILE_STEPS <= p->steps; step += TILE_STEPS)
		products_tile(p, step, TILE_STEPS, is_integer);
	for (; step < p->steps; step++)
		products_tile(p, step, 1, is_integer);
}

static void products(const struct lstm_products *p)
{
	if (p->is_integer)
		products_as(p, true);
	else
		products_as(p, false);
}

ALWAYS_INLINE vf32 activate(const struct ref_lstm *lstm, vf32 x)
{
	return lstm->uses_tanh ? f32_tanh(x) :
				 f32_clamp(x, f32_splat(lstm->min), f32_splat(lstm->max));
}

static void float_step(const struct lstm_step *step)
{
	const struct ref_lstm *lstm = step->lstm;
	vf32 cell = (vf32)elements_load_part(step->cell, NUMBER_FLOAT32, step->cells);
	vf32 keep, admit, emit;
	vi32 sums[LSTM_GATES];

	UNROLL
	for (size_t gate = 0; gate < LSTM_GATES; gate++)
		sums[gate] = i32_load(step->sums + gate * LANES);
	accumulate(&sums, 1, step->state, 0, step->weights, step->words, false);
	keep = f32_logistic((vf32)sums[LSTM_FORGET_GATE]);
	admit = step->has_input_gate ? f32_logistic((vf32)sums[LSTM_INPUT_GATE]) : 1 - keep;
	cell = f32_fma(activate(lstm, (vf32)sums[LSTM_CELL_GATE]), admit, cell * keep);
	cell = f32_clamp(cell, f32_splat(-lstm->cell_clip), f32_splat(lstm->cell_clip));
	emit = f32_logistic((vf32)sums[LSTM_OUTPUT_GATE]);
	elements_store(step->cell, NUMBER_FLOAT32, (vi32)cell, step->cells);
	elements_store(step->out, NUMBER_FLOAT32, (vi32)(emit * activate(lstm, cell)), step->cells);
}

/* What follows is ref/fixed_math.c in 16 bits, step for step. */
#define Q15(real) i16_splat((int32_t)((real)*32768 + ((real) < 0 ? -0.5 : 0.5)))
#define mul i16_doubling_high_mul

ALWAYS_INLINE vi16 i16_select(vi16 mask, vi16 yes, vi16 no)
{
	return (mask & yes) | (~mask & no);
}

ALWAYS_INLINE vi16 twice(vi16 x)
{
	return i16_add_saturating(x, x);
}

/* e^-|x|, for x other than 0. */
ALWAYS_INLINE vi16 decay(vi16 x, int integer_bits)
{
	const vi16 factors[] = { Q15(0.778800783), Q15(0.606530660), Q15(0.367879441),
				 Q15(0.135335283), Q15(0.018315639), Q15(0.000335463),
				 Q15(0.000000113) };
	const vi16 centre = Q15(0.882496903);
	int quarter_bit = 13 - integer_bits;
	vi16 negative = i16_min(x, (vi16) - (vu16)x),
	     last = negative | i16_splat(-(1 << quarter_bit));
	vi16 quarters = (last - negative) >> quarter_bit,
	     d = (vi16)((vu16)last << integer_bits) + 4096;
	vi16 d2 = mul(d, d), high = mul(((mul(d2, d2) + 2) >> 2) + mul(d2, d), Q15(1.0 / 3));
	vi16 result = i16_add_saturating(centre, mul(centre, d + ((high + d2 + 1) >> 1)));

	UNROLL
	for (size_t i = 0; i < ARRAY_SIZE(factors); i++)
		result = i16_select((quarters & i16_splat(1 << i)) != 0, mul(result, factors[i]),
				    result);
	return result & (quarters < 1 << ARRAY_SIZE(factors));
}

/* 2 / (1 + e^-|x|), with two integer bits. */
static vi16 two_over_one_plus_decay(vi16 x, int integer_bits)
{
	vi16 half = (vi16)(((vu16)decay(x, integer_bits) + 32768) >> 1);
	vi16 guess = Q15(48.0 / 17 / 4) + mul(half, Q15(-32.0 / 17 / 4));

	UNROLL
	for (int i = 0; i < 3; i++)
		guess += (vi16)((vu16)mul(guess, 8192 - mul(half, guess)) << 2);
	return guess;
}

ALWAYS_INLINE vi16 i16_logistic(vi16 x)
{
	vi16 above_half = twice(two_over_one_plus_decay(x, 3));

	return i16_select(x == 0, i16_splat(1 << 14), above_half ^ (x >> 15 & INT16_MAX));
}

ALWAYS_INLINE vi32 lower_half(vi16 x)
{
	return i32_load_i16(&x);
}

/* Of the lower half. */
ALWAYS_INLINE vi32 i16_tanh(vi16 x, int integer_bits)
{
	vi16 size = twice(twice(two_over_one_plus_decay(x, integer_bits + 1) - 8192));

	return lower_half(((size ^ (x >> 15)) - (x >> 15)) & (x != 0));
}

ALWAYS_INLINE vi32 within(vi32 x, int32_t min, int32_t max)
{
	return i32_min(i32_max(x, i32_splat(min)), i32_splat(max));
}

ALWAYS_INLINE vi32 shift_rounding(vi32 x, int shift)
{
	return (x + (x >> 31) + (1 << (shift - 1))) >> shift;
}

static void integer_step(const struct lstm_step *step)
{
	const struct ref_lstm *lstm = step->lstm;
	int32_t clip = (int32_t)MIN(lstm->cell_clip, -INT16_MIN);
	vi32 cell = elements_load_part(step->cell, NUMBER_INT16, step->cells);
	vi32 sums[LSTM_GATES] = {}, keep, admit, fresh, emit;
	vi16 pair;

	accumulate(&sums, 1, step->state, 0, step->weights, step->words, true);
	UNROLL
	for (size_t gate = 0; gate < LSTM_GATES; gate++) {
		vi32 input = i32_scale_by(i32_load(step->sums + gate * LANES),
					  lstm->multipliers[LSTM_INPUT_WEIGHTS + gate]);
		vi32 state =
			i32_scale_by(sums[gate], lstm->multipliers[LSTM_RECURRENT_WEIGHTS + gate]);

		sums[gate] = within(input, INT16_MIN, INT16_MAX) +
			     within(state, -UINT16_MAX, UINT16_MAX);
	}
	pair = i16_logistic(i16_narrow(sums[LSTM_FORGET_GATE], sums[LSTM_INPUT_GATE]));
	keep = lower_half(pair);
	admit = step->has_input_gate ? i32_load_i16((const int16_t *)&pair + LANES) :
				       INT16_MAX - keep;
	fresh = i16_tanh(i16_narrow(sums[LSTM_CELL_GATE], (vi32){}), 3);
	emit = lower_half(i16_logistic(i16_narrow(sums[LSTM_OUTPUT_GATE], (vi32){})));
	cell = shift_rounding(cell * keep, 15) +
	       shift_rounding(fresh * admit, 15 + lstm->cell_integer_bits);
	cell = within(cell, -clip, clip);
	elements_store(step->cell, NUMBER_INT16, cell, step->cells);
	emit = i32_scale_by(emit * i16_tanh(i16_narrow(cell, cell), lstm->cell_integer_bits),
			    lstm->hidden_scaling);
	elements_store(step->out, NUMBER_INT8, within(emit, -255, 255) + lstm->hidden_zero + 128,
		       step->cells);
}

const struct lstm_kernels SIMD_SYMBOL(lstm_kernels) = {
	.name = SIMD_NAME("lstm"),
	.lanes = LANES,
	.widen = widen,
	.products = products,
	.float_step = float_step,
	.integer_step = integer_step,
};
