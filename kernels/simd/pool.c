// SPDX-License-Identifier: MIT
#include "kernels/simd/pool.h"

#include "kernels/simd/elements.h"
#include "kernels/simd/pool_max.h"
#include "kernels/simd/shuffle.h"

/* Sums in flight, which hide an addition's latency. */
#define WIDE ((size_t)4)

/* How the sums of a span become outputs. */
struct quotient {
	const struct pool_rule *rule;
	uint32_t count;
	uint32_t reciprocal;
	float factor, min, max; /* for floats */
};

static struct quotient span_quotient(const struct pool_rule *rule, const struct pool_span *span)
{
	uint32_t count = (uint32_t)(span->rows * span->columns);

	return (struct quotient){ .rule = rule,
				  .count = count,
				  .reciprocal = UINT32_MAX / count,
				  .factor = rule->result == POOL_AVERAGE ? 1 / (float)count : 1,
				  .min = rule->real_min,
				  .max = rule->real_max };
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

static void store_integers(uint8_t *out, vi32 sum, size_t lanes, const struct quotient *given)
{
	const struct quotient by = *given;
	const struct pool_rule *rule = by.rule;
	int32_t bias = element_bias(rule->type);

	sum = sum_steps(sum, by);
	sum = (vi32)((vu32)sum + (uint32_t)rule->out_zero);
	sum = i32_min(i32_max(sum, i32_splat(rule->min)), i32_splat(rule->max));
	elements_store(out, rule->type, sum + bias, lanes);
}

ALWAYS_INLINE void sum_store(uint8_t *out, vi32 sum, size_t lanes, const struct quotient *by,
			     enum number_type type)
{
	if (type == NUMBER_FLOAT32)
		f32_store_part(
			(float *)out,
			f32_clamp((vf32)sum * by->factor, f32_splat(by->min), f32_splat(by->max)),
			lanes);
	else
		store_integers(out, sum, lanes, by);
}

ALWAYS_INLINE vi32 sum_take(vi32 sum, vi32 next, enum number_type type)
{
	return type == NUMBER_FLOAT32 ? (vi32)((vf32)sum + (vf32)next) :
					(vi32)((vu32)sum + (vu32)next);
}

/* Several whole vectors that are so many bytes apart, or one that may be short. */
ALWAYS_INLINE void sum_window(const struct pool_rule *rule, const struct pool_span *span,
			      const uint8_t *in, size_t apart, vi32 *sums, size_t vectors,
			      bool dequantizes, enum number_type type)
{
	UNROLL
	for (size_t i = 0; i < vectors; i++)
		sums[i] = (vi32){};
	for (size_t y = 0; y < span->rows; y++) {
		for (size_t x = 0; x < span->columns; x++) {
			const uint8_t *tap = in + y * rule->row_stride + x * rule->pixel_stride;

			UNROLL
			for (size_t i = 0; i < vectors; i++) {
				vi32 next = vectors > 1 ?
						    elements_load(tap + i * apart, type) :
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

/* Several windows at once as far as the tensor has whole vectors for them, and then the rest. */
ALWAYS_INLINE void sum_span(const struct pool_rule rule, const struct pool_span span,
			    const struct quotient by, bool dequantizes, enum number_type type)
{
	const size_t size = element_size(type);
	const size_t reach =
		(span.rows - 1) * rule.row_stride + (span.columns - 1) * rule.pixel_stride +
		(WIDE - 1) * rule.window_stride + ROUND_UP(span.channels, LANES) * size;
	const uint8_t *in = span.in;
	uint8_t *out = span.out;
	size_t left = span.pixels;
	vi32 sums[WIDE];

	for (; span.channels < 2 * WIDE * LANES && left >= WIDE &&
	       (size_t)(span.in_end - in) >= reach;
	     left -= WIDE) {
		for (size_t channel = 0; channel < span.channels; channel += LANES) {
			sum_window(&rule, &span, in + channel * size, rule.window_stride, sums,
				   WIDE, dequantizes, type);
			UNROLL
			for (size_t i = 0; i < WIDE; i++)
				sum_store(out + i * rule.pixel_stride + channel * size, sums[i],
					  span.channels - channel, &by, type);
		}
		in += WIDE * rule.window_stride;
		out += WIDE * rule.pixel_stride;
	}
	for (; left; left--, in += rule.window_stride, out += rule.pixel_stride) {
		size_t channel = 0;

		for (; channel + WIDE * LANES <= span.channels; channel += WIDE * LANES) {
			sum_window(&rule, &span, in + channel * size, LANES * size, sums, WIDE,
				   dequantizes, type);
			UNROLL
			for (size_t i = 0; i < WIDE; i++)
				sum_store(out + (channel + i * LANES) * size, sums[i], LANES, &by,
					  type);
		}
		for (; channel < span.channels; channel += LANES) {
			sum_window(&rule, &span, in + channel * size, 0, sums, 1, dequantizes,
				   type);
			sum_store(out + channel * size, sums[0], span.channels - channel, &by,
				  type);
		}
	}
}

static void pool_sum(const struct pool_rule *rule, const struct pool_span *span)
{
	if (rule->result == POOL_REAL_AVERAGE) {
		SPECIALISE_BY_INTEGER(
			rule->type, sum_span(*rule, *span, span_quotient(rule, span), true, TYPE));
	} else {
		SPECIALISE_BY_TYPE(rule->type,
				   sum_span(*rule, *span, span_quotient(rule, span), false, TYPE));
	}
}

/* Bytes are added in 16 bits, which hold the sum of this many. */
#define SHORT_SUM 256
#define LINE_ELEMENTS(type) (WIDE * LANES * (element_size(type) == 1 ? 2 : 1))

ALWAYS_INLINE vi16 load_shorts(const uint8_t *from, enum number_type type)
{
#ifdef SIMD_X86
	if (type == NUMBER_INT8)
		return (vi16)AVX(cvtepi8_epi16)(load_half(from));
#endif
	return (i16_load_u8(from) ^ (int16_t)element_bias(type)) - (int16_t)element_bias(type);
}

ALWAYS_INLINE vi32 line_load(const uint8_t *line, size_t index, enum number_type type)
{
	if (element_size(type) == 1)
		return (vi32)load_shorts(line + index * 2 * LANES, type);
	return elements_load(line + index * LANES * element_size(type), type);
}

ALWAYS_INLINE vi32 line_add(vi32 a, vi32 b, enum number_type type)
{
	return element_size(type) == 1 ? (vi32)((vu16)a + (vu16)b) : sum_take(a, b, type);
}

/* Adds the first vectors of lines to the totals, two at a time. Bytes count with their own sign. */
ALWAYS_INLINE void add_lines(vi32 *totals, const uint8_t *in, size_t lines, size_t stride,
			     const size_t vectors, enum number_type type)
{
	const bool is_byte = element_size(type) == 1;

	while (lines) {
		size_t now = is_byte ? MIN(lines, SHORT_SUM) : lines;
		vi32 sums[WIDE] = {};

		for (lines -= now; now; now -= 2, in += 2 * stride) {
			UNROLL
			for (size_t i = 0; i < vectors; i++)
				sums[i] = line_add(sums[i],
						   line_add(line_load(in, i, type),
							    line_load(in + stride, i, type), type),
						   type);
		}
		UNROLL
		for (size_t i = 0; i < vectors; i++) {
			const vi32 both = opaque(sums[i]);
			const int32_t mask = type == NUMBER_UINT8 ? 0xffff : -1;

			if (!is_byte)
				totals[i] = sum_take(totals[i], both, type);
			for (size_t half = 0; is_byte && half < 2; half++)
				totals[2 * i + half] = sum_take(
					totals[2 * i + half],
					i32_load_i16((const int16_t *)&both + half * LANES) & mask,
					type);
		}
	}
}

/*
 * Sums channels of a run of pixels, as many as a line holds. A line that has room for several whole
 * pixels takes them, and they are added up at the end. What else it holds is ignored.
 */
ALWAYS_INLINE void sum_run(uint8_t *out, const uint8_t *in, size_t channels,
			   const struct pool_span *span, const struct quotient *by,
			   enum number_type type)
{
	const size_t size = element_size(type), pixel = by->rule->pixel_stride, pixels = by->count;
	const size_t line_bytes = LINE_ELEMENTS(type) * size, room = (size_t)(span->in_end - in);
	const size_t each = pixel == channels * size ? CLAMP(pixels / 8, 1, line_bytes / pixel) : 1;
	const size_t stride = each * pixel;
	const size_t fitting =
		room < line_bytes ? 0 : MIN(pixels / each, (room - line_bytes) / stride + 1);
	const size_t lines = ROUND_DOWN(fitting, 2);
	vi32 totals[2 * WIDE + 1];

	UNROLL
	for (size_t i = 0; i < ARRAY_SIZE(totals); i++)
		totals[i] = (vi32){};
	if (each * channels <= LINE_ELEMENTS(type) / 2)
		add_lines(totals, in, lines, stride, WIDE / 2, type);
	else
		add_lines(totals, in, lines, stride, WIDE, type);
	for (size_t channel = 0; channel < channels; channel += LANES) {
		vi32 sum = i32_splat(
			(int32_t)((uint32_t)element_bias(type) * (uint32_t)(lines * each)));

		for (size_t i = 0; i < each; i++)
			sum = sum_take(sum, i32_load((int32_t *)totals + i * channels + channel),
				       type);
		for (size_t i = lines * each; i < pixels; i++)
			sum = sum_take(sum,
				       elements_load_before(in + i * pixel + channel * size, type,
							    span->in_end),
				       type);
		sum_store(out + channel * size, sum, channels - channel, by, type);
	}
}

ALWAYS_INLINE void sum_runs(const struct pool_rule *rule, const struct pool_span *span,
			    enum number_type type)
{
	const struct quotient by = span_quotient(rule, span);
	const size_t size = element_size(type), most = LINE_ELEMENTS(type);

	for (size_t pixel = 0; pixel < span->pixels; pixel++)
		for (size_t channel = 0; channel < span->channels; channel += most)
			sum_run(span->out + pixel * rule->pixel_stride + channel * size,
				span->in + pixel * rule->window_stride + channel * size,
				MIN(most, span->channels - channel), span, &by, type);
}

static void pool_sum_long(const struct pool_rule *rule, const struct pool_span *span)
{
	SPECIALISE_BY_TYPE(rule->type, sum_runs(rule, span, TYPE));
}

ALWAYS_INLINE int32_t sum_row(const uint8_t *in, size_t count, const uint8_t *end,
			      enum number_type type)
{
	const size_t size = element_size(type);
	vi32 sums[WIDE] = {}, sum;
	size_t i = 0;

#pragma GCC unroll 4
	for (; i + WIDE * LANES <= count; i += WIDE * LANES) {
#ifdef SIMD_X86
		if (size == 1) {
			const vu8 bytes = u8_load(in + i) ^ (uint8_t)element_bias(type);

			sums[0] =
				sum_take(sums[0], (vi32)AVX(sad_epu8)((vint)bytes, (vint){}), type);
			continue;
		}
#endif
		UNROLL
		for (size_t v = 0; v < WIDE; v++)
			sums[v] = sum_take(sums[v],
					   elements_load(in + (i + v * LANES) * size, type), type);
	}
	sum = sum_take(sum_take(sums[0], sums[1], type), sum_take(sums[2], sums[3], type), type);
	for (; i + LANES <= count; i += LANES)
		sum = sum_take(sum, elements_load(in + i * size, type), type);
	if (i < count)
		sum = sum_take(sum,
			       elements_load_before(in + i * size, type, end) &
				       first_lanes(count - i),
			       type);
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
		sum_store(span->out + first * rule->pixel_stride, i32_load(sums), lanes, &by,
			  rule->type);
	}
}

const struct pool_kernels SIMD_SYMBOL(pool_kernels) = {
	.max_name = SIMD_NAME("max_pool"),
	.sum_name = SIMD_NAME("sum_pool"),
	.max = pool_max,
	.extreme_rows = pool_extreme_rows,
	.sum = pool_sum,
	.sum_rows = pool_sum_rows,
	.sum_long = pool_sum_long,
};
