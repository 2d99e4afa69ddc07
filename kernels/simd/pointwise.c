// SPDX-License-Identifier: MIT
#include "kernels/pointwise.h"

#include "kernels/simd/finish.h"
#include "kernels/simd/look_up.h"
#include "kernels/simd/rescale.h"
#include "kernels/simd/shuffle.h"
#include "kernels/simd/steps.h"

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
