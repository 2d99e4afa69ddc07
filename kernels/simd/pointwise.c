// SPDX-License-Identifier: MIT
#include "kernels/pointwise.h"

#include "kernels/simd/finish.h"
#include "kernels/simd/look_up.h"
#include "kernels/simd/shuffle.h"

/* Where a step is in a span, and how many elements it has. */
struct step {
	char *out;
	const char *a, *b;
	size_t at, count;
	bool is_whole;
};

/* Stores wait for their lines one after another, so those are asked for this early. */
#define FETCH_AHEAD 1024

ALWAYS_INLINE void fetch_ahead(const struct step *step, const size_t bytes, const size_t size)
{
	UNROLL
	for (size_t at = 0; SIMD_BYTES == CACHE_LINE && at < bytes; at += CACHE_LINE) {
		__builtin_prefetch(step->a + step->at * size + FETCH_AHEAD + at);
		__builtin_prefetch(step->out + step->at * size + FETCH_AHEAD + at);
	}
}

/* Runs the statement for each step of width elements; a row's last may be shorter. */
#define FOR_EACH_STEP_BY(times, given, step, width, statement)                                  \
	do {                                                                                    \
		const struct span all = *(given);                                               \
                                                                                                \
		for (size_t row = 0; row < all.rows; row++) {                                   \
			struct step step = { all.out + row * all.out_stride,                    \
					     all.a + row * all.a_stride,                        \
					     all.b ? all.b + row * all.b_stride : NULL,         \
					     0,                                                 \
					     width,                                             \
					     true };                                            \
                                                                                                \
			while ((times) > 1 && (step).at + (times) * (width) <= all.count) {     \
				fetch_ahead(&(step), (times)*SIMD_BYTES, SIMD_BYTES / (width)); \
				UNROLL                                                          \
				for (size_t time = 0; time < (times);                           \
				     time++, (step).at += (width))                              \
					statement;                                              \
			}                                                                       \
			for (; (step).at + (width) <= all.count; (step).at += (width))          \
				statement;                                                      \
			(step).count = all.count - (step).at;                                   \
			(step).is_whole = false;                                                \
			if ((step).count)                                                       \
				statement;                                                      \
		}                                                                               \
	} while (0)
#define FOR_EACH_STEP(...) FOR_EACH_STEP_BY(1, __VA_ARGS__)
/* One of a few instructions goes in fours, but on AVX2, where that is slower. */
#define FOR_EACH_LIGHT_STEP(...) FOR_EACH_STEP_BY(SIMD_BYTES == 32 || SIMD_LEVEL == ISA_PORTABLE ? 1 : 4, __VA_ARGS__)

ALWAYS_INLINE vu8 load(const struct step *step, const char *row, size_t size)
{
	row += step->at * size;
	if (step->is_whole)
		return u8_load(row);
	if (size == 4)
		return (vu8)words_load_part(row, step->count);
	return u8_load_part(row, step->count * size);
}

ALWAYS_INLINE void store(const struct step *step, vu8 value, size_t size)
{
	char *to = step->out + step->at * size;

	if (step->is_whole)
		u8_store(to, value);
	else
		u8_store_part(to, value, step->count * size);
}

#ifdef SIMD_NEON
#include "kernels/simd/neon_pointwise.h"
#endif

static void flip(const struct span *span, const void *params)
{
	const vu8 bits = u8_splat(((const struct byte_source *)params)->flip);
#ifdef SIMD_NEON
	const struct span rest = flip_in_bulk(span, bits);

	span = &rest;
#endif

	FOR_EACH_LIGHT_STEP(span, step, SIMD_BYTES, store(&step, load(&step, step.a, 1) ^ bits, 1));
}

ALWAYS_INLINE void widen_step(const struct step *step, struct byte_source source)
{
	const void *from = step->a + step->at;
	vu8 part;

	if (!step->is_whole) {
		part = load(step, step->a, 1);
		from = &part;
	}
	store(step, (vu8)((i16_load_u8(from) ^ source.flip) - source.zero), 2);
}

static void widen(const struct span *span, const void *params)
{
	const struct byte_source source = *(const struct byte_source *)params;

	FOR_EACH_STEP(span, step, SIMD_BYTES / 2, widen_step(&step, source));
}

ALWAYS_INLINE void store_int16(char *to, vi32 values, size_t count)
{
	u8_store_part(to, (vu8)i16_narrow(values, values), count * 2);
}

/* Channels are the outer loop, so that each multiplier is unpacked once. */
static void rescale(const struct span *span, const void *data)
{
	const struct rescale_params *params = data;
	const vi32 min = i32_splat(params->min), max = i32_splat(params->max);
	const struct coding_vectors coding = coding_splat(params->coding);

	for (size_t at = 0; at < span->count; at += LANES) {
		size_t count = MIN(LANES, span->count - at);
		vi32 value = {}, left = {}, right = {};

		for (size_t lane = 0; lane < count; lane++) {
			struct multiplier by =
				params->multipliers[params->first_channel + at + lane];

			value[lane] = by.value;
			left[lane] = MAX(by.shift, 0);
			right[lane] = MAX(-by.shift, 0);
		}
		for (size_t row = 0; row < span->rows; row++) {
			vi32 sum = words_load_part(span->a + row * span->a_stride + at * 4, count);
			char *out = span->out + row * span->out_stride;

			sum = i32_scale(i32_hold_for_shift(sum, left), value, left, right);
			if (params->to_int16)
				store_int16(out + at * 2, i32_min(i32_max(sum, min), max), count);
			else
				u8_store_part(out + at,
					      encode(sum, sum, sum, sum, &coding, FINISH_BYTES),
					      count);
		}
	}
}

#ifdef SIMD_X86
/*
 * The usual case of scale_int64(), for a vector of channels: moved up, its factor still fits 32
 * bits, and its result is in the upper word of the product. Returns false for any other.
 */
static bool rescale_in_upper_words(const struct span *span, const struct rescale_params *params,
				   size_t at, size_t count)
{
	const vi32 min = i32_splat(params->min), max = i32_splat(params->max);
	const struct span all = *span;
	int32_t factors[LANES] = {}, shifts[LANES] = {};
	int64_t starts[2][LANES / 2] = {};
	vint factor, even_start, odd_start;

	for (size_t lane = 0, c = params->first_channel + at; lane < count; lane++, c++) {
		const struct short_multiplier by = multiplier_reduced(params->multipliers[c]);
		const int64_t bias = params->bias ? params->bias[c] : 0;
		const int32_t left = MAX(32 - by.shift, 0);

		if (left > 15 || bias >= (int64_t)1 << (46 - left) ||
		    bias <= -((int64_t)1 << (46 - left)))
			return false;
		factors[lane] = (int32_t)(by.factor << left);
		shifts[lane] = by.shift + left - 32;
		starts[lane % 2][lane / 2] =
			bias * factors[lane] + ((int64_t)1 << (by.shift + left - 1));
	}
	factor = (vint)i32_load(factors);
	even_start = (vint)i32_load(starts[0]);
	odd_start = (vint)i32_load(starts[1]);
	for (size_t row = 0; row < all.rows; row++) {
		const vint sum = (vint)words_load_part(all.a + row * all.a_stride + at * 4, count);
		const vi32 scaled =
			(vi32)upper_words(AVX(mul_epi32)(sum, factor) + even_start,
					  AVX(mul_epi32)(odd_lanes(sum), odd_lanes(factor)) +
						  odd_start) >>
			i32_load(shifts);
		const vi32 held = i32_min(i32_max(scaled, min), max);

		store_first(all.out + row * all.out_stride + at * 2, (vu8)i16_narrow(held, held),
			    count * 2, SIMD_BYTES / 2);
	}
	return true;
}
#else
#define rescale_in_upper_words(span, params, at, count) false
#endif

/* scale_int64() on whole vectors. */
static void rescale_wide(const struct span *span, const void *data)
{
	typedef int64_t vi64x2 __attribute__((vector_size(SIMD_BYTES * 2)));
	typedef uint64_t vu64x2 __attribute__((vector_size(SIMD_BYTES * 2)));
	const struct rescale_params *params = data;
	const vi32 min = i32_splat(params->min), max = i32_splat(params->max);

	for (size_t at = 0; at < span->count; at += LANES) {
		size_t count = MIN(LANES, span->count - at);
		vu64x2 value = {}, start = {};
		vi64x2 shift = {};

		if (rescale_in_upper_words(span, params, at, count))
			continue;
		for (size_t lane = 0; lane < count; lane++) {
			struct short_multiplier by = multiplier_reduced(
				params->multipliers[params->first_channel + at + lane]);
			uint64_t bias =
				params->bias ?
					(uint64_t)params->bias[params->first_channel + at + lane] :
					0;

			value[lane] = by.factor;
			shift[lane] = by.shift;
			start[lane] = bias * value[lane] + ((uint64_t)1 << (shift[lane] - 1));
		}
		for (size_t row = 0; row < span->rows; row++) {
			vi32 sum = words_load_part(span->a + row * span->a_stride + at * 4, count);
			vu64x2 product =
				(vu64x2) __builtin_convertvector(sum, vi64x2) * value + start;
			vi64x2 scaled = (vi64x2)product >> shift;
			vi32 upper = (vi32) __builtin_convertvector((vu64x2)scaled >> 31, vu32);

			sum = i32_select(upper == upper >> 31,
					 __builtin_convertvector(scaled, vi32),
					 (upper >> 31) ^ INT32_MAX);
			store_int16(span->out + row * span->out_stride + at * 2,
				    i32_min(i32_max(sum, min), max), count);
		}
	}
}

ALWAYS_INLINE void reals_step(const struct step *step, const struct rescale_params *params,
			      size_t channel)
{
	const struct real_scaling *by = &params->reals;
	const vf32 sum = __builtin_convertvector((vi32)load(step, step->a, 4), vf32);
	const vf32 value = f32_fma(sum, f32_load(by->scales + channel) * params->step,
				   f32_load(by->bias + channel));

	store(step, (vu8)f32_clamp(value, f32_splat(params->real_min), f32_splat(params->real_max)),
	      4);
}

static void rescale_reals(const struct span *span, const void *data)
{
	const struct rescale_params params = *(const struct rescale_params *)data;
	const size_t channels = span->count, advance = LANES % channels;
	const struct span joined = {
		.out = span->out, .a = span->a, .count = channels * span->rows, .rows = 1
	};
	size_t channel = 0;

	/* A share's pixels may lie side by side too, but the arrays start over only for the whole.
	 */
	if (channels != params.reals.channels || span->out_stride != channels * sizeof(float) ||
	    span->a_stride != span->out_stride) {
		FOR_EACH_STEP(span, step, LANES,
			      reals_step(&step, &params, params.first_channel + step.at));
		return;
	}
	/* In place, a load would wait for the short store at the end of the pixel before. */
	FOR_EACH_STEP(&joined, step, LANES, ({
		reals_step(&step, &params, channel);
		channel += advance;
		channel -= channel >= channels ? channels : 0;
	}));
}

/* A step's vector number index of floats, in steps of the grid. */
ALWAYS_INLINE vi32 load_rounded(const struct step *step, size_t index, float inverse_step)
{
	const char *from = step->a + (step->at + index * LANES) * sizeof(float);
	vi32 bits = {};

	if (step->is_whole)
		bits = i32_load(from);
	else if (step->count > index * LANES)
		bits = words_load_part(from, MIN(step->count - index * LANES, LANES));
	return i32_nearest((vf32)bits * inverse_step);
}

static void round_to_int16(const struct span *span, const void *params)
{
	const float inverse_step = *(const float *)params;

	FOR_EACH_STEP(span, step, SIMD_BYTES / 2,
		      store(&step,
			    (vu8)i16_narrow(load_rounded(&step, 0, inverse_step),
					    load_rounded(&step, 1, inverse_step)),
			    2));
}

/* As integers, the largest positive float is the largest, and so is a negative one, negated. */
static struct float_params range(const float *values, size_t count)
{
	vi32 above = {}, below = {};

	for (size_t i = 0; i < count; i += LANES) {
		const vi32 bits = i + LANES <= count ? i32_load(values + i) :
						       words_load_part(values + i, count - i);

		above = i32_max(above, bits);
		below = i32_max(below, bits ^ INT32_MIN);
	}
	return (struct float_params){ .min = -((vf32)i32_fold_max(below))[0],
				      .max = ((vf32)i32_fold_max(above))[0] };
}

/* What a store leaves past its block's result, the next one overwrites. */
ALWAYS_INLINE void repeat_blocks(char *to, const uint8_t *from, size_t bytes,
				 const struct repeat_params *params)
{
	const size_t times = params->times, each = times * BLOCK_BYTES;
	vu8 last;

	for (size_t done = 0; done < bytes; done += BLOCK_BYTES, to += each) {
		const size_t left = (bytes - done) * times;
		vu8 block;

		if (done + BLOCK_BYTES <= bytes) {
			block = blocks_load(from + done, 0);
		} else {
			last = u8_load_part(from + done, bytes - done);
			block = blocks_load((const uint8_t *)&last, 0);
		}
		for (size_t at = 0; at < MIN(each, left); at += SIMD_BYTES) {
			const vu8 result = blocks_lookup(block, u8_load(params->places + at));

			if (at + SIMD_BYTES <= left)
				u8_store(to + at, result);
			else
				u8_store_part(to + at, result, left - at);
		}
	}
}

ALWAYS_INLINE void repeat_elements(char *to, const uint8_t *from, size_t bytes, size_t times,
				   const size_t size)
{
	const size_t each = times * size;

	for (size_t done = 0; done < bytes; done += size, to += each) {
		uint32_t bits = 0;
		vu8 all;

		memcpy(&bits, from + done, size);
		all = (vu8)i32_splat(
			(int32_t)(bits * (UINT32_MAX / (UINT32_MAX >> (32 - 8 * size)))));
		for (size_t at = 0; at + SIMD_BYTES < each; at += SIMD_BYTES)
			u8_store(to + at, all);
		u8_store(to + each - SIMD_BYTES, all);
	}
}

static void repeat(const struct span *span, const void *data)
{
	const struct repeat_params *params = data;

	for (size_t row = 0; row < span->rows; row++) {
		const uint8_t *from = (const uint8_t *)span->a + row * span->a_stride;
		char *to = span->out + row * span->out_stride;

		if (params->size * params->times < CACHE_LINE)
			repeat_blocks(to, from, span->count, params);
		else if (params->size == 1)
			repeat_elements(to, from, span->count, params->times, 1);
		else if (params->size == 2)
			repeat_elements(to, from, span->count, params->times, 2);
		else
			repeat_elements(to, from, span->count, params->times, 4);
	}
}

#ifdef SIMD_MASKS
/* Most CPUs with VNNI also have VBMI, which shuffles bytes across two vectors. */
static __attribute__((target("avx512vbmi"))) void look_up_by_bytes(const struct span *span,
								   const struct table *table)
{
	const vint a = (vint)table->parts[0], b = (vint)table->parts[1];
	const vint c = (vint)table->parts[2], d = (vint)table->parts[3];

	FOR_EACH_LIGHT_STEP(
		span, step, SIMD_BYTES, ({
			const vint index = (vint)load(&step, step.a, 1);

			store(&step,
			      (vu8)_mm512_mask_blend_epi8(_mm512_movepi8_mask(index),
							  _mm512_permutex2var_epi8(a, index, b),
							  _mm512_permutex2var_epi8(c, index, d)),
			      1);
		}));
}
#endif

static void look_up(const struct span *span, const void *params)
{
	struct table table;

	table_init(&table, params);
#ifdef SIMD_MASKS
	if (span->count > SIMD_BYTES && __builtin_cpu_supports("avx512vbmi")) {
		look_up_by_bytes(span, &table);
		return;
	}
#endif
	FOR_EACH_STEP(span, step, SIMD_BYTES,
		      store(&step, table_look_up(&table, load(&step, step.a, 1)), 1));
}

enum quantized_op {
	QUANTIZED_ADD,
	QUANTIZED_MULTIPLY,
	QUANTIZED_SQUARED_DIFFERENCE,
	QUANTIZED_PRELU,
	QUANTIZED_ADD_IN_FLOAT,
	QUANTIZED_MULTIPLY_IN_FLOAT,
};

ALWAYS_INLINE vi32 combine_in_float(vi32 a, vi32 b, const struct quantized_params *params,
				    const enum quantized_op op)
{
	const float b_factor = params->subtracts ? -params->b_scale.factor : params->b_scale.factor;
	const vf32 x = __builtin_convertvector(a, vf32) * params->a_scale.factor;
	const vf32 y = __builtin_convertvector(b, vf32) * b_factor;

	return i32_nearest_steps((op == QUANTIZED_ADD_IN_FLOAT ? x + y : x * y) /
				 params->out_scale.factor);
}

/* Of operands without their zero points. */
ALWAYS_INLINE vi32 combine(vi32 a, vi32 b, const struct quantized_params *params,
			   const enum quantized_op op)
{
	if (op == QUANTIZED_ADD_IN_FLOAT || op == QUANTIZED_MULTIPLY_IN_FLOAT)
		return combine_in_float(a, b, params, op);
	if (op == QUANTIZED_MULTIPLY)
		return i32_scale_by(a * b, params->out_scale);
	if (op == QUANTIZED_PRELU)
		return i32_select(a < 0, i32_scale_by(a * b, params->out_scale),
				  i32_scale_by(a, params->a_scale));
	a = i32_scale_by((vi32)((vu32)a << params->left_shift), params->a_scale);
	b = i32_scale_by((vi32)((vu32)b << params->left_shift), params->b_scale);
	if (op == QUANTIZED_SQUARED_DIFFERENCE)
		return i32_scale_by((a - b) * (a - b), params->out_scale);
	return i32_scale_by(params->subtracts ? a - b : a + b, params->out_scale);
}

ALWAYS_INLINE void quantized_step(const struct step *step, const struct quantized_params *params,
				  const enum quantized_op op)
{
	const struct coding_vectors coding = coding_splat(params->out);
	vu8 a_bytes = load(step, step->a, 1) ^ params->a.flip;
	vu8 b_bytes = load(step, step->b, 1) ^ params->b.flip;
	vi32 out[4];

	UNROLL
	for (size_t i = 0; i < 4; i++)
		out[i] = combine(i32_load_u8((const char *)&a_bytes + i * LANES) - params->a.zero,
				 i32_load_u8((const char *)&b_bytes + i * LANES) - params->b.zero,
				 params, op);
	store(step, encode(out[0], out[1], out[2], out[3], &coding, FINISH_BYTES), 1);
}

ALWAYS_INLINE void int16_step(const struct step *step, const struct quantized_params *params,
			      const enum quantized_op op)
{
	vu8 a = load(step, step->a, 2), b = load(step, step->b, 2);
	vi32 out[2];

	UNROLL
	for (size_t i = 0; i < 2; i++) {
		out[i] = combine(i32_load_i16((const int16_t *)&a + i * LANES),
				 i32_load_i16((const int16_t *)&b + i * LANES), params, op);
		out[i] = i32_min(i32_max(out[i], i32_splat(params->min)), i32_splat(params->max));
	}
	store(step, (vu8)i16_narrow(out[0], out[1]), 2);
}

#define QUANTIZED_KERNEL(name, op, step_function, size)                                            \
	static void name(const struct span *span, const void *data)                                \
	{                                                                                          \
		const struct quantized_params params = *(const struct quantized_params *)data;     \
                                                                                                   \
		FOR_EACH_STEP(span, step, SIMD_BYTES / (size), step_function(&step, &params, op)); \
	}

QUANTIZED_KERNEL(add, QUANTIZED_ADD, quantized_step, 1)
QUANTIZED_KERNEL(multiply_by_any, QUANTIZED_MULTIPLY, quantized_step, 1)
QUANTIZED_KERNEL(squared_difference, QUANTIZED_SQUARED_DIFFERENCE, quantized_step, 1)
QUANTIZED_KERNEL(prelu, QUANTIZED_PRELU, quantized_step, 1)
QUANTIZED_KERNEL(add_in_float, QUANTIZED_ADD_IN_FLOAT, quantized_step, 1)
QUANTIZED_KERNEL(multiply_in_float, QUANTIZED_MULTIPLY_IN_FLOAT, quantized_step, 1)
QUANTIZED_KERNEL(add_int16, QUANTIZED_ADD, int16_step, 2)
QUANTIZED_KERNEL(multiply_int16, QUANTIZED_MULTIPLY, int16_step, 2)

#ifdef SIMD_X86
/* A product is scaled as the sum of a filter with one tap is. */
struct product_rule {
	vi16 a_zero, b_zero;
	vu8 a_flip, b_flip;
	struct scaling scaling;
	struct coding_vectors coding;
};

/* The packing undoes the order that the unpacking makes. */
ALWAYS_INLINE void multiply_step(const struct step *step, const struct product_rule *rule,
				 const enum finish finish)
{
	const vu8 a = load(step, step->a, 1) ^ rule->a_flip,
		  b = load(step, step->b, 1) ^ rule->b_flip;
	vi32 out[4];

	UNROLL
	for (size_t i = 0; i < 4; i++) {
		const vint x = (vint)((vi16)blocks_zip(a, (vu8){}, 1, i / 2) - rule->a_zero);
		const vint y = (vint)((vi16)blocks_zip(b, (vu8){}, 1, i / 2) - rule->b_zero);
		const vu32 product = (vu32)blocks_zip((vu8)AVX(mullo_epi16)(x, y),
						      (vu8)AVX(mulhi_epi16)(x, y), 2, i % 2);

		out[i] = scale((vi32)(product + (vu32)rule->scaling.start), &rule->scaling, finish);
	}
	store(step, encode_blocks(out[0], out[1], out[2], out[3], &rule->coding, FINISH_BYTES), 1);
}

static void multiply(const struct span *span, const void *data)
{
	const struct quantized_params *params = data;
	const struct conv_filter one_tap = { .shape = { 1, 1, 1 },
					     .type = OPERAND_U8,
					     .multipliers = &params->out_scale };
	struct product_rule rule = { .a_zero = (int16_t)params->a.zero - (vi16){},
				     .b_zero = (int16_t)params->b.zero - (vi16){},
				     .a_flip = u8_splat(params->a.flip),
				     .b_flip = u8_splat(params->b.flip),
				     .coding = coding_splat(params->out) };
	struct scaling lane = {};

	if (!scaling_fits(&one_tap)) {
		multiply_by_any(span, data);
		return;
	}
	pack_scaling_lane(&lane, 0, &one_tap, 0);
	rule.scaling = (struct scaling){ .start = i32_splat(lane.start[0]),
					 .doubled = lane.doubled[0] - (vu32){},
					 .offset = lane.offset[0] - (vu32){},
					 .shift = i32_splat(lane.shift[0]),
					 .half = i32_splat(lane.half[0]) };
	/* What is negative need not be rounded rightly if it is clamped. */
	if (params->out.min >= params->out.zero)
		FOR_EACH_STEP(span, step, SIMD_BYTES,
			      multiply_step(&step, &rule, FINISH_SATURATED));
	else
		FOR_EACH_STEP(span, step, SIMD_BYTES, multiply_step(&step, &rule, FINISH_BYTES));
}
#else
static void multiply(const struct span *span, const void *data)
{
	multiply_by_any(span, data);
}
#endif

#ifdef SIMD_X86
ALWAYS_INLINE vint linear(vint pairs, const struct linear_params *params)
{
	vi32 low = i32_dot_i16(i32_splat(params->low_start), (vi32)pairs, word_splat(params->low));
	vi32 high =
		i32_dot_i16(i32_splat(params->high_start), (vi32)pairs, word_splat(params->high));

	return AVX(srav_epi32)((vint)((low >> LINEAR_LOW_BITS) + high),
			       (vint)i32_splat(params->shift));
}

/* The packing undoes the order that the unpacking makes. */
ALWAYS_INLINE vint linear_half(vint bytes, const struct linear_params *params)
{
	return AVX(packs_epi32)(linear(AVX(unpacklo_epi8)(bytes, (vint){}), params),
				linear(AVX(unpackhi_epi8)(bytes, (vint){}), params));
}

ALWAYS_INLINE void linear_step(const struct step *step, const struct linear_params *params)
{
	vint a = (vint)(load(step, step->a, 1) ^ params->a_flip);
	vint b = (vint)(load(step, step->b, 1) ^ params->b_flip);
	vu8 out = (vu8)AVX(packus_epi16)(linear_half(AVX(unpacklo_epi8)(a, b), params),
					 linear_half(AVX(unpackhi_epi8)(a, b), params));

	/* After a convolution, a is in the cache, and b has been waiting for several layers. */
	__builtin_prefetch(step->b + step->at + 2 * FETCH_AHEAD);
	out = u8_min(u8_max(out, u8_splat(params->out.min)), u8_splat(params->out.max));
	store(step, out ^ params->out.flip, 1);
}
#endif

#ifndef SIMD_PORTABLE
static void add_linear(const struct span *span, const void *data)
{
	const struct linear_params params = *(const struct linear_params *)data;

	FOR_EACH_STEP(span, step, SIMD_BYTES, linear_step(&step, &params));
}
#endif

#define FLOAT_KERNEL(name, load_b, expression)                                         \
	static void name(const struct span *span, const void *data)                    \
	{                                                                              \
		const struct float_params params = *(const struct float_params *)data; \
                                                                                       \
		FOR_EACH_LIGHT_STEP(span, step, LANES, ({                              \
					    vf32 a = (vf32)load(&step, step.a, 4),     \
						 b = (vf32)(load_b);                   \
                                                                                       \
					    (void)b, (void)params;                     \
					    store(&step, (vu8)(expression), 4);        \
				    }));                                               \
	}

#define ACTIVATE(value) f32_clamp(value, f32_splat(params.min), f32_splat(params.max))
#define CHOOSE_F32(mask, yes, no) ((vf32)i32_select(mask, (vi32)(yes), (vi32)(no)))

/* The second operand wins a tie or against NaN, which NEON's own instructions do not promise. */
#ifdef SIMD_NEON
#define ordered_min(a, b) CHOOSE_F32((a) < (b), a, b)
#define ordered_max(a, b) CHOOSE_F32((a) > (b), a, b)
#else
#define ordered_min f32_min
#define ordered_max f32_max
#endif

/* clang-format off */
#define BINARY_OPS(X)					\
	X(ADD, ACTIVATE(a + b))				\
	X(SUB, ACTIVATE(a - b))				\
	X(SUB_FROM, ACTIVATE(b - a))			\
	X(MUL, ACTIVATE(a * b))				\
	X(DIV, ACTIVATE(a / b))				\
	X(DIV_INTO, ACTIVATE(b / a))			\
	X(MINIMUM, ordered_min(a, b))			\
	X(MAXIMUM, ordered_max(a, b))			\
	X(SQUARED_DIFFERENCE, (a - b) * (a - b))	\
	X(PRELU, f32_leak(a, b, false))
/* clang-format on */

#define BINARY_KERNELS(op, expression)                              \
	FLOAT_KERNEL(each_##op, load(&step, step.b, 4), expression) \
	FLOAT_KERNEL(one_##op, word_splat(step.b), expression)
#define BINARY_ROW(op, expression) [FLOAT_##op] = { each_##op, one_##op },

BINARY_OPS(BINARY_KERNELS)
FLOAT_KERNEL(clamp, a, ACTIVATE(a))
FLOAT_KERNEL(hard_swish, a,
	     a *f32_clamp(f32_fma(a, f32_splat(1.0f / 6), f32_splat(0.5f)), f32_splat(0),
			  f32_splat(1)))
FLOAT_KERNEL(leaky_relu, f32_splat(params.slope), f32_leak(a, b, true))

const struct pointwise_kernels SIMD_SYMBOL(pointwise_kernels) = {
	.isa = SIMD_STRING(SIMD_ISA),
	.flip = flip,
	.widen = widen,
	.rescale = rescale,
	.rescale_wide = rescale_wide,
	.rescale_reals = rescale_reals,
	.round_to_int16 = round_to_int16,
	.repeat = repeat,
	.range = range,
	.look_up = look_up,
	.add = add,
	.multiply = multiply,
	.prelu = prelu,
	.add_int16 = add_int16,
	.multiply_int16 = multiply_int16,
	.add_in_float = add_in_float,
	.multiply_in_float = multiply_in_float,
	.squared_difference = squared_difference,
#ifndef SIMD_PORTABLE
	.add_linear = add_linear,
#endif
	.binary = { BINARY_OPS(BINARY_ROW) },
	.clamp = clamp,
	.hard_swish = hard_swish,
	.leaky_relu = leaky_relu,
};
