// SPDX-License-Identifier: MIT
#include "kernels/ref/real.h"

#include <math.h>

/* A float of 8 or 16 bits. Sizes are its bits without the sign. */
struct small_float {
	int fraction_bits, bias;
	uint16_t sign;
	uint16_t largest; /* the size of the largest finite value */
	uint16_t nan; /* where this is the sign bit, there is no negative zero */
	bool has_infinity; /* its size follows the largest */
};

static const struct small_float small_floats[] = {
	[NUMBER_FLOAT16] = { .fraction_bits = 10,
			     .bias = 15,
			     .sign = 0x8000,
			     .largest = 0x7bff,
			     .nan = 0x7e00,
			     .has_infinity = true },
	[NUMBER_BFLOAT16] = { .fraction_bits = 7,
			      .bias = 127,
			      .sign = 0x8000,
			      .largest = 0x7f7f,
			      .nan = 0x7fc0,
			      .has_infinity = true },
	[NUMBER_FLOAT8_E4M3FN] = { .fraction_bits = 3,
				   .bias = 7,
				   .sign = 0x80,
				   .largest = 0x7e,
				   .nan = 0x7f },
	[NUMBER_FLOAT8_E4M3FNUZ] = { .fraction_bits = 3,
				     .bias = 8,
				     .sign = 0x80,
				     .largest = 0x7f,
				     .nan = 0x80 },
	[NUMBER_FLOAT8_E5M2] = { .fraction_bits = 2,
				 .bias = 15,
				 .sign = 0x80,
				 .largest = 0x7b,
				 .nan = 0x7e,
				 .has_infinity = true },
	[NUMBER_FLOAT8_E5M2FNUZ] = { .fraction_bits = 2,
				     .bias = 16,
				     .sign = 0x80,
				     .largest = 0x7f,
				     .nan = 0x80 },
};

static double decode_size(const struct small_float *format, int size)
{
	/* Subnormals have the steps of exponent 1. */
	const int above_subnormals = MAX(size >> format->fraction_bits, 1) - 1;

	if (size > format->largest)
		return format->has_infinity && size == format->largest + 1 ? INFINITY : NAN;
	return ldexp(size - (above_subnormals << format->fraction_bits),
		     above_subnormals + 1 - format->bias - format->fraction_bits);
}

static double decode(const struct small_float *format, uint16_t bits)
{
	const double size = bits == format->nan ? NAN : decode_size(format, bits & ~format->sign);

	return bits & format->sign ? -size : size;
}

/* It may be past the largest. */
static int encode_size(const struct small_float *format, double value)
{
	int exponent;

	if (isinf(value))
		return format->largest + 1;
	exponent = MAX(ilogb(value), 1 - format->bias);
	return ((exponent + format->bias - 1) << format->fraction_bits) +
	       (int)rint(ldexp(fabs(value), format->fraction_bits - exponent));
}

static uint16_t encode(const struct small_float *format, double value)
{
	const uint16_t sign = signbit(value) ? format->sign : 0;
	int size;

	if (isnan(value))
		return sign | format->nan;
	size = encode_size(format, value);
	if (size > format->largest)
		return sign | (format->has_infinity ? format->largest + 1 : format->nan);
	return !size && format->nan == format->sign ? 0 : sign | size;
}

double real_load_any(enum number_type type, const void *data, size_t at)
{
	switch (type) {
	case NUMBER_FLOAT32:
		return ((const float *)data)[at];
	case NUMBER_FLOAT64:
		return ((const double *)data)[at];
	case NUMBER_COMPLEX64:
		return ((const float *)data)[2 * at];
	case NUMBER_FLOAT16:
	case NUMBER_BFLOAT16:
		return decode(&small_floats[type], ((const uint16_t *)data)[at]);
	case NUMBER_FLOAT8_E4M3FN ... NUMBER_FLOAT8_E5M2FNUZ:
		return decode(&small_floats[type], ((const uint8_t *)data)[at]);
	case NUMBER_UINT64:
		return (double)((const uint64_t *)data)[at];
	default:
		return (double)number_load(type, data, at);
	}
}

/* TFLite defines an answer for NaN only in int32. */
static int64_t truncate_real(enum number_type type, double value)
{
	if (type == NUMBER_BOOL)
		return value != 0;
	if (isnan(value))
		return type == NUMBER_INT32 ? INT32_MAX : 0;
	if (value <= (double)number_lowest(type))
		return number_lowest(type);
	if (value >= (double)(uint64_t)number_highest(type))
		return number_highest(type);
	return value < 0 ? (int64_t)value : (int64_t)(uint64_t)value;
}

void real_store_any(enum number_type type, void *data, size_t at, double value)
{
	switch (type) {
	case NUMBER_FLOAT32:
		((float *)data)[at] = (float)value;
		break;
	case NUMBER_FLOAT64:
		((double *)data)[at] = value;
		break;
	case NUMBER_COMPLEX64:
		((float *)data)[2 * at] = (float)value;
		((float *)data)[2 * at + 1] = 0;
		break;
	case NUMBER_FLOAT16:
	case NUMBER_BFLOAT16:
		((uint16_t *)data)[at] = encode(&small_floats[type], value);
		break;
	case NUMBER_FLOAT8_E4M3FN ... NUMBER_FLOAT8_E5M2FNUZ:
		((uint8_t *)data)[at] = (uint8_t)encode(&small_floats[type], value);
		break;
	default:
		if (number_sub_byte_bits(type))
			number_store(type, data, at, truncate_real(NUMBER_INT64, rint(value)));
		else
			number_store(type, data, at, truncate_real(type, value));
	}
}

double float8_limit(enum number_type type)
{
	if (type < NUMBER_FLOAT8_E4M3FN || type > NUMBER_FLOAT8_E5M2FNUZ)
		return INFINITY;
	return decode_size(&small_floats[type], small_floats[type].largest);
}
