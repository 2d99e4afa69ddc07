// SPDX-License-Identifier: MIT
#include "kernels/ref/binary.h"

#include <math.h>

#include "kernels/ref/fixed_math.h"
#include "kernels/ref/real.h"

#define ORDER(a, b) \
	((a) < (b) ? REF_BELOW : (a) > (b) ? REF_ABOVE : (a) == (b) ? REF_SAME : REF_UNORDERED)

/* From the remainder of a truncating division to that of a flooring one. */
#define FLOORED(rest, divisor) \
	((rest) != 0 && ((rest) < 0) != ((divisor) < 0) ? (rest) + (divisor) : (rest))

/* One step on two floats that is rounded to a double first still gives the same float. */
static double combine_reals(const struct ref_binary *binary, double a, double b)
{
	const enum number_type type = binary->in[0].type;

	switch (binary->kind) {
	case REF_ADD:
		return a + b;
	case REF_SUB:
		return a - b;
	case REF_MUL:
		return a * b;
	case REF_DIV:
		return a / b;
	case REF_FLOOR_DIV:
		return floor(a / b);
	case REF_FLOOR_MOD:
		a = fmod(a, b);
		return FLOORED(a, b);
	case REF_REMAINDER:
		return fmod(a, b);
	case REF_ATAN2:
		return atan2(a, b);
	case REF_POW:
		return type == NUMBER_FLOAT32 ? powf((float)a, (float)b) : pow(a, b);
	case REF_MAXIMUM:
		return MAX(a, b);
	case REF_MINIMUM:
		return MIN(a, b);
	case REF_SQUARED_DIFFERENCE:
		a = real_round(type, a - b);
		return a * a;
	case REF_PRELU:
		return a >= 0 ? a : a * b;
	default:
		return ORDER(a, b) & binary->true_for;
	}
}

static uint64_t power(uint64_t base, uint64_t exponent)
{
	uint64_t result = 1;

	for (; exponent; exponent >>= 1, base *= base)
		if (exponent & 1)
			result *= base;
	return result;
}

static int64_t divide_integers(const struct ref_binary *binary, int64_t a, int64_t b)
{
	const enum ref_binary_kind kind = binary->kind;
	int64_t quotient, rest;

	/* NOLINTBEGIN(clang-analyzer-core.DivideZero): a zero divisor has been refused */
	if (number_is_unsigned(binary->in[0].type))
		return (int64_t)(kind == REF_FLOOR_MOD || kind == REF_REMAINDER ?
					 (uint64_t)a % (uint64_t)b :
					 (uint64_t)a / (uint64_t)b);
	/* The most negative number over -1 would trap. */
	quotient = b == -1 ? (int64_t) - (uint64_t)a : a / b;
	rest = b == -1 ? 0 : a % b;
	/* NOLINTEND(clang-analyzer-core.DivideZero) */
	if (kind == REF_REMAINDER)
		return rest;
	if (kind == REF_FLOOR_MOD)
		return FLOORED(rest, b);
	return quotient - (kind == REF_FLOOR_DIV && FLOORED(rest, b) != rest);
}

/* As in TFLite, the count is held between 0 and the width less one. */
static int64_t shift_right(enum number_type type, int64_t value, int64_t count)
{
	const uint64_t most = number_bits(type) - 1;

	if (number_is_unsigned(type))
		return (int64_t)((uint64_t)value >> MIN((uint64_t)count, most));
	return value >> CLAMP(count, 0, (int64_t)most);
}

static int64_t combine_integers(const struct ref_binary *binary, int64_t a, int64_t b)
{
	const enum number_type type = binary->in[0].type;
	const int64_t a_key = number_key(type, a), b_key = number_key(type, b);
	uint64_t x = a, y = b;

	switch (binary->kind) {
	case REF_ADD:
		return (int64_t)(x + y);
	case REF_SUB:
		return (int64_t)(x - y);
	case REF_MUL:
		return (int64_t)(x * y);
	case REF_POW:
		return (int64_t)power(x, y);
	case REF_MAXIMUM:
		return a_key > b_key ? a : b;
	case REF_MINIMUM:
		return a_key < b_key ? a : b;
	case REF_SQUARED_DIFFERENCE:
		return (int64_t)((x - y) * (x - y));
	case REF_COMPARE:
		return ORDER(a_key, b_key) & binary->true_for;
	case REF_AND:
		return a & b;
	case REF_OR:
		return a | b;
	case REF_XOR:
		return a ^ b;
	case REF_LEFT_SHIFT:
		return y < 64 ? (int64_t)(x << y) : 0;
	case REF_RIGHT_SHIFT:
		return shift_right(type, a, b);
	default:
		return divide_integers(binary, a, b);
	}
}

static int64_t activate_integer(const struct ref_binary *binary, int64_t value)
{
	const enum number_type type = binary->out.type;
	double real;

	value = number_wrap(type, value);
	real = type == NUMBER_UINT64 ? (double)(uint64_t)value : (double)value;
	if (real < binary->min)
		return (int64_t)binary->min;
	return real > binary->max ? (int64_t)binary->max : value;
}

static double activate_real(const struct ref_binary *binary, double value)
{
	if (value < binary->min)
		return binary->min;
	return value > binary->max ? binary->max : value;
}

static int32_t divide_steps(int32_t a, int32_t b, struct multiplier by)
{
	struct multiplier inverse = fixed_reciprocal(MAX(b, -b));
	int32_t dividend = b < 0 ? -a : a;
	int room = __builtin_clrsb(dividend);

	by.shift = CLAMP(by.shift + inverse.shift - room, -40, 30);
	dividend = (int32_t)((uint32_t)dividend << room);
	return scale_int32(rounding_doubling_high_mul(dividend, inverse.value), by);
}

static int32_t to_common_scale(const struct ref_binary *binary, int operand, int32_t steps)
{
	return scale_int32(steps * (1 << binary->left_shift), binary->in_scaling[operand]);
}

void ref_comparison_keys(const struct ref_binary *binary, int operand, int32_t keys[256])
{
	const struct number_format *format = &binary->in[operand];

	for (int byte = 0; byte < 256; byte++) {
		const int32_t stored = format->type == NUMBER_INT8 ? (int8_t)byte : byte;

		keys[byte] = binary->is_quantized ?
				     to_common_scale(binary, operand, stored - format->zero) :
				     stored;
	}
}

static int32_t combine_steps(const struct ref_binary *binary, int32_t a, int32_t b)
{
	switch (binary->kind) {
	case REF_MUL:
		return scale_int32(a * b, binary->out_scaling);
	case REF_DIV:
		return divide_steps(a, b, binary->out_scaling);
	case REF_PRELU:
		return a >= 0 ? scale_int32(a, binary->out_scaling) :
				scale_int32(a * b, binary->negative_scaling);
	default:
		a = (int32_t)combine_integers(binary, to_common_scale(binary, 0, a),
					      to_common_scale(binary, 1, b));
		return binary->kind == REF_COMPARE ? a : scale_int32(a, binary->out_scaling);
	}
}

static void multiply_complex(const float *a, const float *b, float *out)
{
	const float real = a[0] * b[0] - a[1] * b[1], imaginary = a[0] * b[1] + a[1] * b[0];

	out[0] = real;
	out[1] = imaginary;
}

static void combine_row(const struct ref_binary *binary, const void *a, const void *b, void *out,
			size_t start)
{
	const struct broadcast *broadcast = &binary->broadcast;
	size_t i = broadcast_source(broadcast, 0, start), i_step = broadcast->steps[0][0];
	size_t j = broadcast_source(broadcast, 1, start), j_step = broadcast->steps[1][0];
	enum number_type type = binary->in[0].type;

	for (size_t at = start; at < start + broadcast->dims[0]; at++, i += i_step, j += j_step) {
		if (type == NUMBER_COMPLEX64) {
			multiply_complex((const float *)a + 2 * i, (const float *)b + 2 * j,
					 (float *)out + 2 * at);
		} else if (number_is_float(type)) {
			double value =
				combine_reals(binary, real_load(type, a, i), real_load(type, b, j));

			if (binary->kind == REF_COMPARE)
				((uint8_t *)out)[at] = value != 0;
			else
				real_store(type, out, at,
					   activate_real(binary, real_round(type, value)));
		} else if (binary->float_scaling) {
			scaled_store(&binary->out, out, at,
				     (float)combine_reals(binary, scaled_load(&binary->in[0], a, i),
							  scaled_load(&binary->in[1], b, j)));
		} else if (binary->is_quantized) {
			steps_store(&binary->out, out, at,
				    combine_steps(binary, steps_load(&binary->in[0], a, i),
						  steps_load(&binary->in[1], b, j)));
		} else {
			int64_t value = combine_integers(binary, number_load(type, a, i),
							 number_load(type, b, j));

			number_store(binary->out.type, out, at, activate_integer(binary, value));
		}
	}
}

void ref_binary(const struct ref_binary *binary, const void *a, const void *b, void *out)
{
	const struct broadcast *broadcast = &binary->broadcast;

	for (size_t start = 0; start < broadcast->elements; start += broadcast->dims[0])
		combine_row(binary, a, b, out, start);
}
