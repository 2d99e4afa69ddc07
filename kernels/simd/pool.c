// SPDX-License-Identifier: MIT
#include "kernels/simd/pool.h"

#include <math.h>

#include "kernels/simd/elements.h"
#include "kernels/simd/shuffle.h"

/* Sums in flight, which hide an addition's latency. */
#define WIDE ((size_t)4)

/* A maximum needs no room to grow, so its elements stay packed. */
ALWAYS_INLINE vu8 max_lowest(enum number_type type)
{
	if (type == NUMBER_FLOAT32)
		return (vu8)f32_splat(-INFINITY);
	return type == NUMBER_INT16 ? (vu8)i16_splat(INT16_MIN) : (vu8){};
}

ALWAYS_INLINE vu8 max_take(vu8 best, vu8 next, enum number_type type)
{
	if (type == NUMBER_FLOAT32)
		return (vu8)f32_max_number((vf32)next, (vf32)best);
	if (type == NUMBER_INT16)
		return (vu8)i16_max((vi16)best, (vi16)next);
	return u8_max(best, next ^ (uint8_t)element_bias(type));
}

ALWAYS_INLINE vu8 max_bound(int32_t whole, float real, enum number_type type)
{
	if (type == NUMBER_FLOAT32)
		return (vu8)f32_splat(real);
	if (type == NUMBER_INT16)
		return (vu8)i16_splat(whole);
	return u8_splat((uint8_t)(whole + element_bias(type)));
}

ALWAYS_INLINE vu8 max_finish(vu8 best, vu8 min, vu8 max, enum number_type type)
{
	if (type == NUMBER_FLOAT32)
		return (vu8)f32_clamp((vf32)best, (vf32)min, (vf32)max);
	if (type != NUMBER_INT16)
		return u8_min(u8_max(best, min), max) ^ (uint8_t)element_bias(type);
	return (vu8)i16_min(i16_max((vi16)best, (vi16)min), (vi16)max);
}

ALWAYS_INLINE vu8 max_window(const struct pool_rule *rule, const uint8_t *in, size_t rows,
			     size_t columns, size_t bytes, enum number_type type)
{
	vu8 best = max_lowest(type);

	for (size_t y = 0; y < rows; y++) {
		for (size_t x = 0; x < columns; x++) {
			const uint8_t *tap = in + y * rule->row_stride + x * rule->pixel_stride;

			best = max_take(
				best, bytes < SIMD_BYTES ? u8_load_part(tap, bytes) : u8_load(tap),
				type);
		}
	}
	return best;
}

ALWAYS_INLINE void max_span(const struct pool_rule rule, struct pool_span span, size_t rows,
			    size_t columns, enum number_type type)
{
	size_t bytes = span.channels * element_size(type);
	size_t reach =
		(rows - 1) * rule.row_stride + (columns - 1) * rule.pixel_stride + SIMD_BYTES;
	vu8 min = max_bound(rule.min, rule.real_min, type),
	    max = max_bound(rule.max, rule.real_max, type);

	for (size_t pixel = 0; pixel < span.pixels; pixel++) {
		const uint8_t *in = span.in + pixel * rule.window_stride;
		uint8_t *out = span.out + pixel * rule.pixel_stride;
		vu8 best;

		if (bytes < SIMD_BYTES) {
			/* A whole vector is cheaper to load than a part, if the tensor has it. */
			best = (size_t)(span.in_end - in) >= reach ?
				       max_window(&rule, in, rows, columns, SIMD_BYTES, type) :
				       max_window(&rule, in, span.rows, span.columns, bytes, type);
			u8_store_part(out, max_finish(best, min, max, type), bytes);
			continue;
		}
		for (size_t next = 0; next < bytes; next += SIMD_BYTES) {
			size_t at = MIN(next, bytes - SIMD_BYTES);

			best = max_window(&rule, in + at, rows, columns, SIMD_BYTES, type);
			u8_store(out + at, max_finish(best, min, max, type));
		}
	}
}

static void pool_max(const struct pool_rule *rule, const struct pool_span *span)
{
	if (span->rows == 2 && span->columns == 2) {
		SPECIALISE_BY_TYPE(rule->type, max_span(*rule, *span, 2, 2, TYPE));
	} else {
		SPECIALISE_BY_TYPE(rule->type,
				   max_span(*rule, *span, span->rows, span->columns, TYPE));
	}
}

/* How the sums of a span become outputs. */
struct quotient {
	const struct pool_rule *rule;
	uint32_t count;
	uint32_t reciprocal;
};

static struct quotient span_quotient(const struct pool_rule *rule, const struct pool_span *span)
{
	uint32_t count = (uint32_t)(span->rows * span->columns);

	return (struct quotient){ .rule = rule, .count = count, .reciprocal = UINT32_MAX / count };
}

/* The reciprocal leaves the quotient at most one short. */
ALWAYS_INLINE vi32 divide_rounding(vi32 sum, struct quotient by)
{
	vi32 sign = sum >> 31;
	vu32 dividend = (vu32)((sum ^ sign) - sign) + by.count / 2;
	vu32 quotient = u32_mul_high(dividend, by.reciprocal - (vu32){});

	quotient -= (vu32)(dividend - quotient * by.count >= by.count);
	return ((vi32)quotient ^ sign) - sign;
}

ALWAYS_INLINE vi32 sum_steps(vi32 sum, struct quotient by)
{
	const struct pool_rule *rule = by.rule;

	if (rule->result == POOL_REAL_AVERAGE)
		return i32_nearest_steps((vf32)sum / (float)by.count / rule->out_scale);
	sum = (vi32)((vu32)sum - (uint32_t)(element_bias(rule->type) + rule->in_zero) * by.count);
	if (rule->result == POOL_AVERAGE)
		return divide_rounding(sum, by);
	if (rule->result == POOL_FLOAT_SCALED_SUM)
		return i32_scale_in_float(sum, f32_splat(rule->scale.factor));
	return i32_scale_by(sum, rule->scale);
}

static void sum_store(uint8_t *out, vi32 sum, size_t lanes, struct quotient by)
{
	const struct pool_rule *rule = by.rule;
	int32_t bias = element_bias(rule->type);

	if (rule->type == NUMBER_FLOAT32) {
		vf32 real = rule->result == POOL_AVERAGE ? (vf32)sum / (float)by.count : (vf32)sum;

		real = f32_clamp(real, f32_splat(rule->real_min), f32_splat(rule->real_max));
		elements_store(out, NUMBER_FLOAT32, (vi32)real, lanes);
		return;
	}
	sum = sum_steps(sum, by);
	sum = (vi32)((vu32)sum + (uint32_t)rule->out_zero);
	sum = i32_min(i32_max(sum, i32_splat(rule->min)), i32_splat(rule->max));
	elements_store(out, rule->type, sum + bias, lanes);
}

ALWAYS_INLINE vi32 sum_take(vi32 sum, vi32 next, enum number_type type)
{
	return type == NUMBER_FLOAT32 ? (vi32)((vf32)sum + (vf32)next) :
					(vi32)((vu32)sum + (vu32)next);
}

/* Several whole vectors of channels, or one that may be short. */
ALWAYS_INLINE void sum_window(const struct pool_rule *rule, const struct pool_span *span,
			      const uint8_t *in, vi32 *sums, size_t vectors, bool dequantizes,
			      enum number_type type)
{
	UNROLL
	for (size_t i = 0; i < vectors; i++)
		sums[i] = (vi32){};
	for (size_t y = 0; y < span->rows; y++) {
		for (size_t x = 0; x < span->columns; x++) {
			const uint8_t *tap = in + y * rule->row_stride + x * rule->pixel_stride;

			UNROLL
			for (size_t i = 0; i < vectors; i++) {
				vi32 next =
					vectors > 1 ?
						elements_load(tap + i * LANES * element_size(type),
							      type) :
						elements_load_before(tap, type, span->in_end);

				if (dequantizes)
					next = (vi32)(f32_from_i32(next - element_bias(type) -
								   rule->in_zero) *
						      rule->in_scale);
				sums[i] = sum_take(sums[i], next,
						   dequantizes ? NUMBER_FLOAT32 : type);
			}
		}
	}
}

ALWAYS_INLINE void sum_span(const struct pool_rule *rule, const struct pool_span *span,
			    bool dequantizes, enum number_type type)
{
	const size_t size = element_size(type);
	struct quotient by = span_quotient(rule, span);

	for (size_t pixel = 0; pixel < span->pixels; pixel++) {
		const uint8_t *in = span->in + pixel * rule->window_stride;
		uint8_t *out = span->out + pixel * rule->pixel_stride;
		size_t channel = 0;
		vi32 sums[WIDE];

		for (; channel + WIDE * LANES <= span->channels; channel += WIDE * LANES) {
			sum_window(rule, span, in + channel * size, sums, WIDE, dequantizes, type);
			UNROLL
			for (size_t i = 0; i < WIDE; i++)
				sum_store(out + (channel + i * LANES) * size, sums[i], LANES, by);
		}
		for (; channel < span->channels; channel += LANES) {
			sum_window(rule, span, in + channel * size, sums, 1, dequantizes, type);
			sum_store(out + channel * size, sums[0], span->channels - channel, by);
		}
	}
}

static void pool_sum(const struct pool_rule *rule, const struct pool_span *span)
{
	if (rule->result == POOL_REAL_AVERAGE) {
		SPECIALISE_BY_INTEGER(rule->type, sum_span(rule, span, true, TYPE));
	} else {
		SPECIALISE_BY_TYPE(rule->type, sum_span(rule, span, false, TYPE));
	}
}

ALWAYS_INLINE int32_t sum_row(const uint8_t *in, size_t count, const uint8_t *end,
			      enum number_type type)
{
	vi32 sum = {};
	size_t i = 0;

	for (; i + LANES <= count; i += LANES)
		sum = sum_take(sum, elements_load(in + i * element_size(type), type), type);
	if (i < count) {
		vi32 rest = elements_load_before(in + i * element_size(type), type, end);

		sum = sum_take(sum, rest & (lane_numbers() < (int32_t)(count - i)), type);
	}
	sum = type == NUMBER_FLOAT32 ? (vi32)f32_fold_sum((vf32)sum) :
				       (vi32)u32_fold_sum((vu32)sum);
	return sum[0];
}

static void pool_sum_rows(const struct pool_rule *rule, const struct pool_span *span)
{
	struct quotient by = span_quotient(rule, span);

	for (size_t first = 0; first < span->pixels; first += LANES) {
		size_t lanes = MIN(LANES, span->pixels - first);
		int32_t sums[LANES] = { 0 };

		for (size_t i = 0; i < lanes; i++) {
			const uint8_t *in = span->in + (first + i) * rule->window_stride;

			SPECIALISE_BY_TYPE(rule->type, sums[i] = sum_row(in, span->columns,
									 span->in_end, TYPE));
		}
		sum_store(span->out + first * rule->pixel_stride, i32_load(sums), lanes, by);
	}
}

const struct pool_kernels SIMD_SYMBOL(pool_kernels) = {
	.max_name = SIMD_NAME("max_pool"),
	.sum_name = SIMD_NAME("sum_pool"),
	.max = pool_max,
	.sum = pool_sum,
	.sum_rows = pool_sum_rows,
};
