// SPDX-License-Identifier: MIT
#include "kernels/ref/unary.h"

#include <math.h>

#include "kernels/ref/fixed_math.h"
#include "kernels/ref/multiplier.h"
#include "kernels/ref/real.h"

/* RSQRT holds the inverse root of a whole number with this many fraction bits. */
#define RSQRT_BITS 20

/* The entries of the sigmoid table are this many to a unit. */
#define SIGMOID_DENSITY 24

#define REAL float
#define APPLY apply_float
#include "kernels/ref/unary_real.h"

#define REAL double
#define APPLY apply_double
#include "kernels/ref/unary_real.h"

/* The function that tables sample. Outside its domain it has its value at the edge. */
static double sample(const void *context, double x)
{
	const struct ref_unary *unary = context;

	if (unary->kind == REF_LOG && x <= 0)
		return (float)(unary->out.min - unary->out.zero) * unary->out_scale;
	if (unary->kind == REF_RSQRT && x <= 0)
		return (float)(unary->out.max - unary->out.zero) * unary->out_scale;
	return apply_float(unary, (float)x);
}

static int32_t multiplier16(struct multiplier by)
{
	return saturate16(rounding_shift_right(by.value, 16));
}

/* x * (gate + 1) / 2 in 16 bits, where the gate is x / 3 saturated to Q0.15. */
static int32_t hard_swish_steps(const struct ref_unary *unary, int32_t steps)
{
	struct multiplier to_out = unary->scaling[0], to_gate = unary->scaling[1];
	int32_t fine = steps * 128, gate;

	gate = saturate16(fine * ((int64_t)1 << MAX(to_gate.shift - 1, 0)));
	gate = fixed_mul16(gate, multiplier16(to_gate));
	gate = to_gate.shift > 0 ? saturate16(2 * (int64_t)gate) :
				   rounding_shift_right(gate, -to_gate.shift);
	fine = (gate + 32768) / 2 * fixed_mul16(fine, multiplier16(to_out)) / 32768;
	return to_out.shift > 0 ? saturate16(fine * ((int64_t)1 << to_out.shift)) :
				  rounding_shift_right(fine, -to_out.shift);
}

static int32_t rsqrt_steps(const struct ref_unary *unary, int32_t steps)
{
	struct multiplier root = fixed_inverse_sqrt(steps), to_out = unary->scaling[0];

	if (steps <= 0)
		return INT32_MAX;
	root.shift += RSQRT_BITS;
	to_out.shift -= RSQRT_BITS;
	return scale_int32(scale_int32(1, root), to_out);
}

/* tanh(x) is 2 * logistic(2 * x) - 1, so both read the same table, at different speeds. */
static int32_t sigmoid_steps(const struct ref_unary *unary, int32_t steps)
{
	bool is_tanh = unary->kind == REF_TANH;
	int bits = is_tanh ? 8 : 9, shift = -unary->scaling[0].shift;
	int64_t x =
		((int64_t)steps * unary->scaling[0].value + ((int64_t)1 << shift >> 1)) >> shift;
	int64_t size = MAX(x, -x), entry = size >> bits;
	int32_t y = is_tanh ? 0xffff << 8 : 0x7fff << 10;

	if (entry < 255) {
		const uint16_t *table = &unary->sigmoid[entry];

		y = (table[0] << bits) + (int32_t)(size - (entry << bits)) * (table[1] - table[0]);
	}
	/* A negative x takes it from one. A branch on the sign would often be mispredicted. */
	y += (int32_t)(x >> 63) & ((1 << (16 + bits)) - 2 * y - 1);
	return is_tanh ? (y - (1 << 23) + (1 << 7)) >> 8 : (y + (1 << 9)) >> 10;
}

static bool is_sigmoid16(const struct ref_unary *unary)
{
	return unary->in.type == NUMBER_INT16 &&
	       (unary->kind == REF_LOGISTIC || unary->kind == REF_TANH);
}

static int32_t apply_steps(const struct ref_unary *unary, int32_t steps)
{
	float real;

	if (unary->kind == REF_ABS)
		return scale_int32(MAX(steps, -steps), unary->scaling[0]);
	/* LiteRT drops the fraction. */
	if (unary->kind == REF_SQRT)
		return steps_from_float(sqrtf(unary->in_scale * (float)MAX(steps, 0)) /
					unary->out_scale);
	if (unary->kind == REF_CLAMP || unary->kind == REF_LEAKY_RELU)
		return scale_int32(steps,
				   unary->scaling[unary->kind == REF_LEAKY_RELU && steps < 0]);
	if (unary->kind == REF_HARD_SWISH)
		return hard_swish_steps(unary, steps);
	if (unary->in.type == NUMBER_INT16 && unary->kind != REF_SIGN)
		return curve_at(&unary->curve, (int16_t)steps);
	if (unary->kind == REF_RSQRT)
		return rsqrt_steps(unary, steps);
	real = (float)sample(unary, unary->in_scale * (float)steps);
	return steps_from_float(roundf(real * (1 / unary->out_scale)));
}

static void prepare_sigmoid(struct ref_unary *unary)
{
	/* The entries that are one higher in TFLite's table than the nearest whole number. */
	static const uint64_t raised[] = { 0xc0467baefa7bd110, 0x11009020440005, 0x80,
					   0x8000000000000000 };
	double rate = fmin((double)unary->in_scale * SIGMOID_DENSITY * 512, 0x1p30);
	int shift = 0;

	for (int i = 0; i < 256; i++) {
		double value = round(65536 / (1 + exp((double)-i / SIGMOID_DENSITY)));

		unary->sigmoid[i] = (uint16_t)value + (raised[i / 64] >> i % 64 & 1);
	}
	for (; rate <= INT16_MAX / 2.0 && shift < 31; shift++)
		rate *= 2;
	unary->scaling[0] = (struct multiplier){ .value = (int32_t)rate, .shift = -shift };
}

/* The real multipliers that the quantised function needs; 0 for one that it does not. */
static void find_ratios(const struct ref_unary *unary, double ratios[2])
{
	float in = unary->in_scale, out = unary->out_scale;

	ratios[0] = 0;
	ratios[1] = 0;
	if (unary->kind == REF_ABS || unary->kind == REF_CLAMP || unary->kind == REF_LEAKY_RELU) {
		ratios[0] = in / out;
		ratios[1] = in * unary->alpha / out;
	} else if (unary->kind == REF_HARD_SWISH) {
		ratios[0] = in / 128 / out;
		ratios[1] = in / 128 / (3.0f / 32768);
	} else if (unary->kind == REF_RSQRT && unary->in.type != NUMBER_INT16) {
		ratios[0] = 1.0 / (sqrtf(in) * out);
	}
}

void ref_unary_quantize(struct ref_unary *unary)
{
	const struct curve_source source = { .function = sample,
					     .context = unary,
					     .in_scale = unary->in_scale,
					     .out_scale = unary->out_scale,
					     .in_floats = true };
	double ratios[2];

	find_ratios(unary, ratios);
	unary->scaling[0] = multiplier_from_real(ratios[0]);
	unary->scaling[1] = multiplier_from_real(ratios[1]);
	if (is_sigmoid16(unary)) {
		prepare_sigmoid(unary);
	} else if (unary->in.type != NUMBER_INT16) {
		for (int32_t element = unary->in.min; element <= unary->in.max; element++)
			steps_store(&unary->out, unary->table, (uint8_t)element,
				    apply_steps(unary, element - unary->in.zero));
	} else if (!ratios[0]) {
		curve_fit(&unary->curve, &source);
	}
}

static int64_t apply_integer(const struct ref_unary *unary, int64_t x)
{
	const bool is_negative = x < 0 && !number_is_unsigned(unary->in.type);

	switch (unary->kind) {
	case REF_NOT:
		return !x;
	case REF_COMPLEMENT:
		return ~x;
	case REF_SIGN:
		return is_negative ? -1 : x != 0;
	default:
		return unary->kind == REF_NEG || is_negative ? (int64_t) - (uint64_t)x : x;
	}
}

static void apply_sigmoid(const struct ref_unary *unary, const int16_t *in, int16_t *out,
			  size_t count)
{
	const struct number_format to = unary->out;

	for (size_t at = 0; at < count; at++) {
		const int32_t value = sigmoid_steps(unary, in[at] - unary->in.zero) + to.zero;

		out[at] = (int16_t)CLAMP(value, to.min, to.max);
	}
}

void ref_unary(const struct ref_unary *unary, const void *in, void *out, size_t count)
{
	enum number_type type = unary->in.type;

	if (unary->in_scale && is_sigmoid16(unary)) {
		apply_sigmoid(unary, in, out, count);
		return;
	}
	for (size_t at = 0; at < count; at++) {
		if (type == NUMBER_FLOAT32)
			real_store(unary->out.type, out, at,
				   apply_float(unary, ((const float *)in)[at]));
		else if (type == NUMBER_FLOAT64)
			real_store(unary->out.type, out, at,
				   apply_double(unary, ((const double *)in)[at]));
		else if (!unary->in_scale)
			number_store(type, out, at,
				     apply_integer(unary, number_load(type, in, at)));
		else if (type == NUMBER_INT16)
			steps_store(&unary->out, out, at,
				    apply_steps(unary, steps_load(&unary->in, in, at)));
		else
			((uint8_t *)out)[at] = unary->table[((const uint8_t *)in)[at]];
	}
}
