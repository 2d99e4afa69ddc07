/* SPDX-License-Identifier: MIT */
/* Reads and writes integers of any width, so that one reference loop serves every type. */
#ifndef KERNELS_REF_NUMBER_H
#define KERNELS_REF_NUMBER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "kernels/macros.h"

enum number_type {
	NUMBER_FLOAT32 = 1,
	NUMBER_FLOAT16,
	NUMBER_UINT8,
	NUMBER_INT8,
	NUMBER_INT16,
	NUMBER_INT32,
	NUMBER_INT64,
	NUMBER_BOOL,
	NUMBER_INT4 = 10,
	NUMBER_INT2,
	NUMBER_FLOAT64,
	NUMBER_UINT16,
	NUMBER_UINT32,
	NUMBER_UINT64,
	NUMBER_BFLOAT16,
	NUMBER_COMPLEX64,
	NUMBER_FLOAT8_E4M3FN,
	NUMBER_FLOAT8_E4M3FNUZ,
	NUMBER_FLOAT8_E5M2,
	NUMBER_FLOAT8_E5M2FNUZ,
	NUMBER_UINT4,
	NUMBER_UINT2,
};

/* How an operand's elements stand for numbers. A result is clamped to min and max. */
struct number_format {
	enum number_type type;
	int32_t zero;
	int32_t min, max;
	float scale; /* the first, if it has any */
};

/* A signed element of 4 or 2 bits. A byte holds its first one in its low bits. */
static inline int32_t sub_byte_load(const void *data, size_t at, unsigned int bits)
{
	const unsigned int per_byte = 8 / bits, byte = ((const uint8_t *)data)[at / per_byte];

	return (int8_t)(byte << (8 - bits - at % per_byte * bits)) >> (8 - bits);
}

static inline void sub_byte_store(void *data, size_t at, unsigned int bits, int64_t value)
{
	const unsigned int shift = at * bits % 8, mask = ((1u << bits) - 1) << shift;
	uint8_t *byte = (uint8_t *)data + at * bits / 8;

	*byte = (uint8_t)((*byte & ~mask) | ((unsigned int)value << shift & mask));
}

/* 0 for a type of whole bytes. */
static inline unsigned int number_sub_byte_bits(enum number_type type)
{
	if (type == NUMBER_INT4 || type == NUMBER_UINT4)
		return 4;
	return type == NUMBER_INT2 || type == NUMBER_UINT2 ? 2 : 0;
}

/* A uint64 comes as its bits. */
static inline int64_t number_load(enum number_type type, const void *data, size_t at)
{
	switch (type) {
	case NUMBER_UINT8:
		return ((const uint8_t *)data)[at];
	case NUMBER_INT8:
		return ((const int8_t *)data)[at];
	case NUMBER_INT16:
		return ((const int16_t *)data)[at];
	case NUMBER_INT32:
		return ((const int32_t *)data)[at];
	case NUMBER_UINT16:
		return ((const uint16_t *)data)[at];
	case NUMBER_UINT32:
		return ((const uint32_t *)data)[at];
	case NUMBER_INT64:
	case NUMBER_UINT64:
		return ((const int64_t *)data)[at];
	case NUMBER_INT4:
		return sub_byte_load(data, at, 4);
	case NUMBER_INT2:
		return sub_byte_load(data, at, 2);
	case NUMBER_UINT4:
		return sub_byte_load(data, at, 4) & 15;
	case NUMBER_UINT2:
		return sub_byte_load(data, at, 2) & 3;
	default:
		return ((const uint8_t *)data)[at] != 0;
	}
}

/* Keeps the low bits. */
static inline void number_store(enum number_type type, void *data, size_t at, int64_t value)
{
	switch (type) {
	case NUMBER_UINT8:
	case NUMBER_INT8:
		((uint8_t *)data)[at] = (uint8_t)value;
		break;
	case NUMBER_INT16:
	case NUMBER_UINT16:
		((int16_t *)data)[at] = (int16_t)value;
		break;
	case NUMBER_INT32:
	case NUMBER_UINT32:
		((int32_t *)data)[at] = (int32_t)value;
		break;
	case NUMBER_INT64:
	case NUMBER_UINT64:
		((int64_t *)data)[at] = value;
		break;
	case NUMBER_INT4:
	case NUMBER_UINT4:
		sub_byte_store(data, at, 4, value);
		break;
	case NUMBER_INT2:
	case NUMBER_UINT2:
		sub_byte_store(data, at, 2, value);
		break;
	default:
		((uint8_t *)data)[at] = value != 0;
	}
}

/* Of a whole-byte integer type. */
static inline unsigned int number_bits(enum number_type type)
{
	switch (type) {
	case NUMBER_INT16:
	case NUMBER_UINT16:
		return 16;
	case NUMBER_INT32:
	case NUMBER_UINT32:
		return 32;
	case NUMBER_INT64:
	case NUMBER_UINT64:
		return 64;
	default:
		return 8;
	}
}

static inline bool number_is_unsigned(enum number_type type)
{
	return type == NUMBER_UINT8 || type == NUMBER_UINT16 || type == NUMBER_UINT32 ||
	       type == NUMBER_UINT64;
}

static inline int64_t number_highest(enum number_type type)
{
	return (int64_t)(UINT64_MAX >> (64 - number_bits(type) + !number_is_unsigned(type)));
}

static inline int64_t number_lowest(enum number_type type)
{
	return number_is_unsigned(type) ? 0 : ~number_highest(type);
}

/* What storing and loading leave of a value. */
static inline int64_t number_wrap(enum number_type type, int64_t value)
{
	const unsigned int spare = 64 - number_bits(type);
	const uint64_t bits = (uint64_t)value << spare;

	return number_is_unsigned(type) ? (int64_t)(bits >> spare) : (int64_t)bits >> spare;
}

/* A signed number that orders as the loaded value does. */
static inline int64_t number_key(enum number_type type, int64_t value)
{
	return type == NUMBER_UINT64 ? value ^ INT64_MIN : value;
}

/* A quantised element's distance from its zero point, in steps of its scale. */
static inline int32_t steps_load(const struct number_format *format, const void *data, size_t at)
{
	return (int32_t)(number_load(format->type, data, at) - format->zero);
}

static inline void steps_store(const struct number_format *format, void *data, size_t at,
			       int64_t steps)
{
	number_store(format->type, data, at, CLAMP(steps + format->zero, format->min, format->max));
}

/* A whole float as steps. Infinities saturate, and NaN gives 0. */
static inline int32_t steps_from_float(float whole)
{
	if (__builtin_isnan(whole))
		return 0;
	return (int32_t)CLAMP(whole, -0x1p30f, 0x1p30f);
}

/* Float scaling works on the real values, and rounds halves to even. */
static inline float scaled_load(const struct number_format *format, const void *data, size_t at)
{
	return (float)steps_load(format, data, at) * format->scale;
}

static inline void scaled_store(const struct number_format *format, void *data, size_t at,
				float real)
{
	steps_store(format, data, at, steps_from_float(__builtin_rintf(real / format->scale)));
}

/* NaN passes through. */
static inline float clamp_float(float value, float min, float max)
{
	return value < min ? min : value > max ? max : value;
}

#endif
