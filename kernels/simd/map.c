// SPDX-License-Identifier: MIT
#include "kernels/simd/map.h"

#include <float.h>

#include "kernels/simd/finish.h"
#include "kernels/simd/math.h"
#include "kernels/simd/shuffle.h"

#define MAP_VECTOR(from, to, lanes, ...)                                                           \
	do {                                                                                       \
		vf32 x = (vf32)elements_load_part((const char *)in + i * element_size(from), from, \
						  lanes);                                          \
                                                                                                   \
		elements_store((char *)out + i * element_size(to), to, (vi32)(__VA_ARGS__),        \
			       lanes);                                                             \
	} while (0)

/* The body turns the vector x into another. */
#define MAP_ELEMENTS(from, to, ...)                                                      \
	do {                                                                             \
		size_t i = 0;                                                            \
                                                                                         \
		_Pragma("GCC unroll 2") for (; i < ROUND_DOWN(count, LANES); i += LANES) \
			MAP_VECTOR(from, to, LANES, __VA_ARGS__);                        \
		if (i < count)                                                           \
			MAP_VECTOR(from, to, count % LANES, __VA_ARGS__);                \
	} while (0)

/* A true division, as the reference has. NaN gives 0. */
ALWAYS_INLINE vi32 to_steps(vf32 x, float scale, bool rounds_to_even)
{
	x = f32_clamp(x / scale, f32_splat(-0x1p17f), f32_splat(0x1p17f));
	x = (vf32)((vi32)x & (x >= -0x1p17f));
	if (rounds_to_even)
		return i32_nearest(x);
	return i32_from_f32(x + f32_with_sign(f32_splat(0x1.fffffep-2f), x));
}

static __attribute__((noinline)) void quantize_by_division(void *out, const void *in, size_t count,
							   const struct map_rule *rule)
{
	int32_t zero = rule->zero + element_bias(rule->integer_type);
	float scale = rule->scale;

	if (rule->rounds_to_even) {
		SPECIALISE_BY_INTEGER(
			rule->integer_type,
			MAP_ELEMENTS(NUMBER_FLOAT32, TYPE, to_steps(x, scale, true) + zero));
	} else {
		SPECIALISE_BY_INTEGER(
			rule->integer_type,
			MAP_ELEMENTS(NUMBER_FLOAT32, TYPE, to_steps(x, scale, false) + zero));
	}
}

/* Of each lane's lower 16 bits. */
ALWAYS_INLINE vi32 least_fraction(vi32 a, vi32 b)
{
#ifdef SIMD_X86
	return (vi32)AVX(min_epu16)((vint)a, (vint)b);
#else
	return i32_min(a & UINT16_MAX, b & UINT16_MAX);
#endif
}

/* Whether some lane has none of those bits. */
ALWAYS_INLINE bool any_lane_lacks(vi32 values, int32_t bits)
{
#ifdef SIMD_MASKS
	return _mm512_testn_epi32_mask((vint)values, (vint)i32_splat(bits));
#else
	return any_lane((values & bits) == 0);
#endif
}

/*
 * A product with the reciprocal is taken to 16 binary places. Within a byte's range it is less than
 * UNSURE_PLACES from the quotient, so both round alike unless it is that close to a half. NaN, and
 * on x86 what does not fit an int32_t, seem to be.
 */
#define STEP_PLACES 0x1p16f
#define UNSURE_PLACES 4

static void quantize(void *out, const void *in, size_t count, const struct map_rule *rule)
{
	const uint8_t flip = (uint8_t)element_bias(rule->integer_type);
	const float inverse = STEP_PLACES / rule->scale;
	const vf32 start =
		f32_splat(((float)(rule->zero + flip) + 0.5f) * STEP_PLACES + UNSURE_PLACES);
	const size_t size = element_size(rule->integer_type);
	const bool is_quick = size == 1 && isnormal(inverse) && SIMD_LEVEL != ISA_PORTABLE;
	size_t i = 0;

	for (; is_quick && i + SIMD_BYTES <= count; i += SIMD_BYTES) {
		vi32 places[4], least;

		UNROLL
		for (size_t v = 0; v < 4; v++)
			places[v] = i32_nearest(f32_fma(f32_load((const float *)in + i + v * LANES),
							f32_splat(inverse), start));
		least = least_fraction(least_fraction(places[0], places[1]),
				       least_fraction(places[2], places[3]));
		if (__builtin_expect(any_lane_lacks(least, UINT16_MAX & -(2 * UNSURE_PLACES)), 0))
			quantize_by_division((char *)out + i, (const float *)in + i, SIMD_BYTES,
					     rule);
		else
			u8_store((char *)out + i, u8_narrow(places[0] >> 16, places[1] >> 16,
							    places[2] >> 16, places[3] >> 16) ^
							  flip);
	}
	if (i < count)
		quantize_by_division((char *)out + i * size, (const float *)in + i, count - i,
				     rule);
}

static void dequantize(void *out, const void *in, size_t count, const struct map_rule *rule)
{
	int32_t zero = rule->zero + element_bias(rule->integer_type);
	float scale = rule->scale;

	SPECIALISE_BY_INTEGER(
		rule->integer_type,
		MAP_ELEMENTS(TYPE, NUMBER_FLOAT32, f32_from_i32((vi32)x - zero) * scale));
}

static void from_half(void *out, const void *in, size_t count, const struct map_rule *rule)
{
	size_t i = 0;

	for (; i + LANES <= count; i += LANES)
		f32_store((float *)out + i, load_halves((const char *)in + i * sizeof(uint16_t)));
	for (; i < count; i++)
		((float *)out)[i] = half_to_float(((const uint16_t *)in)[i]);
}

static void to_half(void *out, const void *in, size_t count, const struct map_rule *rule)
{
	size_t i = 0;

	for (; i + LANES <= count; i += LANES)
		store_halves((char *)out + i * sizeof(uint16_t), f32_load((const float *)in + i));
	for (; i < count; i++)
		((uint16_t *)out)[i] = half_from_float(((const float *)in)[i]);
}

/* The C library takes the rare lanes that are far out. */
ALWAYS_INLINE vf32 sine(vf32 x, uint32_t quarters)
{
	const vi32 is_far = f32_abs(x) > SINE_LIMIT;
	vf32 y = f32_sine(x, quarters);

	if (__builtin_expect(i32_fold_max(-is_far)[0], 0))
		for (size_t i = 0; i < LANES; i++)
			if (is_far[i])
				y[i] = quarters ? cosf(x[i]) : sinf(x[i]);
	return y;
}

#define DEFINE_FUNCTION(name, expression)                                 \
	static void map_##name(void *out, const void *in, size_t count,   \
			       const struct map_rule *rule)               \
	{                                                                 \
		MAP_ELEMENTS(NUMBER_FLOAT32, NUMBER_FLOAT32, expression); \
	}

DEFINE_FUNCTION(abs, f32_abs(x))
DEFINE_FUNCTION(neg, -x)
DEFINE_FUNCTION(square, (x * x))
DEFINE_FUNCTION(sqrt, f32_sqrt(x))
DEFINE_FUNCTION(rsqrt, 1 / f32_sqrt(x))
DEFINE_FUNCTION(exp, f32_exp(x))
DEFINE_FUNCTION(elu, f32_select(x < 0, f32_expm1_negative(x), x))
DEFINE_FUNCTION(logistic, f32_logistic(x))
DEFINE_FUNCTION(tanh, f32_tanh(x))
DEFINE_FUNCTION(gelu, f32_gelu(x))
DEFINE_FUNCTION(gelu_tanh, f32_gelu_tanh(x))
DEFINE_FUNCTION(cube, (x * x * x))
DEFINE_FUNCTION(erf, f32_erf(x))
DEFINE_FUNCTION(softplus, f32_softplus(x))
DEFINE_FUNCTION(log, f32_log(x))
DEFINE_FUNCTION(sin, sine(x, 0))
DEFINE_FUNCTION(cos, sine(x, 1))

/* A row's last vector, in which the lanes that it lacks are the filler. */
ALWAYS_INLINE vf32 load_tail(const float *row, size_t count, vf32 filler)
{
	const size_t whole = ROUND_DOWN(count - 1, LANES);

	return f32_select(first_lanes(count - whole),
			  (vf32)words_load_part(row + whole, count - whole), filler);
}

ALWAYS_INLINE vf32 largest_float(const float *row, size_t count)
{
	vf32 max = f32_splat(-FLT_MAX), other = max;
	size_t i = 0;

	for (; i + 2 * LANES < count; i += 2 * LANES) {
		max = f32_max_number(f32_load(row + i), max);
		other = f32_max_number(f32_load(row + i + LANES), other);
	}
	if (i + LANES < count)
		other = f32_max_number(f32_load(row + i), other);
	return f32_fold_max(f32_max(f32_max_number(load_tail(row, count, max), max), other));
}

ALWAYS_INLINE vf32 softmax_power(vf32 exponent, const bool falls)
{
	return falls ? f32_exp_negative(exponent) : f32_exp(exponent);
}

/* Each row's last vector is kept aside, as a load would wait long for a short store. */
ALWAYS_INLINE void softmax_float_rows(const float *in, float *out, size_t count, size_t rows,
				      float beta, const bool falls)
{
	const size_t whole = ROUND_DOWN(count - 1, LANES);
	const vi32 inside = first_lanes(count - whole);
	vf32 maxima[SOFTMAX_MOST_ROWS], tails[SOFTMAX_MOST_ROWS], shares[SOFTMAX_MOST_ROWS];

	for (size_t r = 0; r < rows; r++)
		maxima[r] = largest_float(in + r * count, count);
	for (size_t r = 0; r < rows; r++, in += count) {
		const vf32 max = maxima[r];
		vf32 sum = (vf32)((vi32)softmax_power((load_tail(in, count, max) - max) * beta,
						      falls) &
				  inside);

		tails[r] = sum;
		for (size_t i = 0; i < whole; i += LANES) {
			const vf32 power = softmax_power((f32_load(in + i) - max) * beta, falls);

			f32_store(out + r * count + i, power);
			sum += power;
		}
		shares[r] = sum;
	}
	for (size_t r = 0; r < rows; r++)
		shares[r] = f32_splat(1 / f32_fold_sum(shares[r])[0]);
	for (size_t r = 0; r < rows; r++)
		for (size_t i = r * count; i < r * count + whole; i += LANES)
			f32_store(out + i, f32_load(out + i) * shares[r]);
	for (size_t r = 0; r < rows; r++)
		f32_store_part(out + r * count + whole, tails[r] * shares[r], count - whole);
}

static void softmax_floats(const struct ref_softmax *softmax, const float *in, float *out,
			   size_t rows)
{
	const size_t count = softmax->depth, step = softmax_rows_at_once(count);

	for (size_t r = 0; r < rows; r += step, in += step * count, out += step * count) {
		if (softmax->beta >= 0)
			softmax_float_rows(in, out, count, MIN(step, rows - r), softmax->beta,
					   true);
		else
			softmax_float_rows(in, out, count, MIN(step, rows - r), softmax->beta,
					   false);
	}
}

/* In the range of uint8, in every lane. Bytes up to the end may be read. */
ALWAYS_INLINE vi32 largest_byte(const uint8_t *in, size_t count, const uint8_t *end, uint8_t flip)
{
	vi32 words = {};
	vu8 max = {};

	for (size_t i = 0; count < SIMD_BYTES && i < count; i += LANES)
		words = i32_max(words, (elements_load_before(in + i, NUMBER_UINT8, end) ^ flip) &
					       first_lanes(count - i));
	if (count < SIMD_BYTES)
		return i32_fold_max(words);
	for (size_t i = 0; i < count; i += SIMD_BYTES)
		max = u8_max(max, u8_load(in + MIN(i, count - SIMD_BYTES)) ^ flip);
	words = (vi32)u8_max(max, (vu8)((vu32)max >> 16));
	return i32_fold_max(i32_max(words & 255, words >> 8 & 255));
}

/* In a table of 256. AVX-512 shuffles through all of it sooner than it gathers. */
ALWAYS_INLINE vi32 look_up_words(const int32_t *table, vi32 indices)
{
#ifdef SIMD_MASKS
	vint found[8];

	UNROLL
	for (size_t i = 0; i < 8; i++)
		found[i] = _mm512_permutex2var_epi32((vint)i32_load(table + 2 * i * LANES),
						     (vint)indices,
						     (vint)i32_load(table + (2 * i + 1) * LANES));
	UNROLL
	for (size_t i = 0; i < 7; i++) {
		const int32_t bit = i < 4 ? 32 : i < 6 ? 64 : 128;
		const size_t to = i < 4 ? i : i < 6 ? i - 4 : 0;

		found[to] = _mm512_mask_blend_epi32(
			_mm512_test_epi32_mask((vint)indices, (vint)i32_splat(bit)), found[2 * to],
			found[2 * to + 1]);
	}
	return (vi32)found[0];
#else
	return i32_gather(table, indices);
#endif
}

/* A sum of this many exponentials fits 32 bits. */
#define SUM_RUN 4096

ALWAYS_INLINE uint64_t look_up_exps(const struct ref_softmax *softmax, const uint8_t *in,
				    const uint8_t *in_end, vi32 max, int32_t *exps)
{
	const uint8_t flip = (uint8_t)element_bias(softmax->in_type);
	const size_t count = softmax->depth;
	uint64_t total = 0;

	for (size_t i = 0; i < count;) {
		vu32 sum = {};

		for (size_t end = MIN(i + SUM_RUN, count); i < end; i += LANES) {
			vi32 inside = first_lanes(count - i);
			vi32 gaps =
				max - (elements_load_before(in + i, NUMBER_UINT8, in_end) ^ flip);
			vi32 powers = look_up_words(softmax->exps, gaps & inside) & inside;

			i32_store(exps + i, powers);
			sum += ((vu32)powers + (1u << (SOFTMAX_SUM_SHIFT - 1))) >>
			       SOFTMAX_SUM_SHIFT;
		}
		total += u32_fold_sum(sum)[0];
	}
	return total;
}

/* In Q2.29. */
#define FIXED_48_OVER_17 1515870810
#define FIXED_32_OVER_17 1010580540

/* fixed_reciprocal() of x in each lane, from the fraction of x in Q0.31: Newton's steps in Q2.29.
 */
ALWAYS_INLINE vi32 one_over_one_plus(vi32 fraction)
{
	const vi32 half = (vi32)(((vu32)fraction + (1u << 31)) >> 1);
	vi32 x = FIXED_48_OVER_17 + i32_doubling_high_mul(i32_splat(-FIXED_32_OVER_17), half);

	UNROLL
	for (int i = 0; i < 3; i++)
		x += i32_doubling_high_mul((1 << 29) - i32_doubling_high_mul(x, half), x) * 4;
	return (vi32)((vu32)i32_min(x, i32_splat((1 << 30) - 1)) * 2) - (x >= 1 << 30);
}

/* Of a product with the share, before the result's last bit is rounded off. */
ALWAYS_INLINE int32_t share_shift(const struct ref_softmax *softmax, uint64_t total)
{
	return SOFTMAX_SUM_SHIFT - 8 * (int32_t)element_size(softmax->out.type) + 63 -
	       __builtin_clzll(total);
}

/* Rows of a few bytes would fill little of a vector, so only their reciprocals are made in one. */
#define SCALAR_DEPTH 12

ALWAYS_INLINE uint64_t look_up_few(const struct ref_softmax *softmax, const uint8_t *in,
				   int32_t *exps)
{
	const uint8_t flip = (uint8_t)element_bias(softmax->in_type);
	const size_t count = softmax->depth;
	uint32_t total = 0;
	int32_t max = 0;

	for (size_t i = 0; i < count; i++)
		max = MAX(max, in[i] ^ flip);
	for (size_t i = 0; i < count; i++) {
		exps[i] = softmax->exps[max - (in[i] ^ flip)];
		total += ((uint32_t)exps[i] + (1u << (SOFTMAX_SUM_SHIFT - 1))) >> SOFTMAX_SUM_SHIFT;
	}
	return total;
}

ALWAYS_INLINE void share_few(const struct ref_softmax *softmax, const int32_t *exps, int32_t share,
			     uint64_t total, uint8_t *out)
{
	const int32_t flip = element_bias(softmax->out.type), zero = softmax->out.zero + flip;
	const int32_t shift = share_shift(softmax, total);
	const size_t count = softmax->depth;

	for (size_t i = 0; i < count; i++) {
		const int32_t high = (int32_t)(((int64_t)exps[i] * share + (1 << 30)) >> 31);
		const int32_t value = (((high >> (shift - 1)) + 1) >> 1) + zero;

		out[i] = (uint8_t)(MIN(value, UINT8_MAX) ^ flip);
	}
}

/* What a store leaves past its row, the next row overwrites: there is room for so many elements. */
ALWAYS_INLINE void share_out(const struct ref_softmax *softmax, const int32_t *exps, int32_t share,
			     uint64_t total, uint8_t *out, size_t room)
{
	const enum number_type type = softmax->out.type;
	const size_t size = element_size(type), count = softmax->depth;
	const int32_t zero = softmax->out.zero + element_bias(type);
	int32_t shift = share_shift(softmax, total);

	if (shift > 31) {
		share = 0;
		shift = 1;
	}
	for (size_t i = 0; i < count; i += LANES) {
		vi32 high = i32_doubling_high_mul(i32_load(exps + i), i32_splat(share));

		elements_store(out + i * size, type, (((high >> (shift - 1)) + 1) >> 1) + zero,
			       room - i);
	}
}

static void softmax_bytes(const struct ref_softmax *softmax, const uint8_t *in, uint8_t *out,
			  size_t rows, int32_t *scratch)
{
	const size_t count = softmax->depth, step = softmax_rows_at_once(count);
	const size_t stride = ROUND_UP(count, LANES), size = element_size(softmax->out.type);
	const uint8_t flip = (uint8_t)element_bias(softmax->in_type), *end = in + rows * count;
	const bool are_few = count <= SCALAR_DEPTH && size == 1;
	int32_t shares[SOFTMAX_MOST_ROWS];
	uint64_t totals[SOFTMAX_MOST_ROWS];
	vi32 maxima[SOFTMAX_MOST_ROWS];

	for (size_t first = 0; first < rows; first += step, in += step * count) {
		const size_t now = MIN(step, rows - first);

		for (size_t r = 0; !are_few && r < now; r++)
			maxima[r] = largest_byte(in + r * count, count, end, flip);
		for (size_t r = 0; r < now; r++) {
			totals[r] = are_few ? look_up_few(softmax, in + r * count,
							  scratch + r * stride) :
					      look_up_exps(softmax, in + r * count, end, maxima[r],
							   scratch + r * stride);
			shares[r] = (int32_t)(totals[r] << __builtin_clzll(totals[r]) >> 32 &
					      INT32_MAX);
		}
		for (size_t r = now; r % LANES; r++)
			shares[r] = 0;
		for (size_t r = 0; r < now; r += LANES)
			i32_store(shares + r, one_over_one_plus(i32_load(shares + r)));
		for (size_t r = 0; are_few && r < now; r++)
			share_few(softmax, scratch + r * stride, shares[r], totals[r],
				  out + (first + r) * count);
		for (size_t r = 0; !are_few && r < now; r++)
			share_out(softmax, scratch + r * stride, shares[r], totals[r],
				  out + (first + r) * count * size, (rows - first - r) * count);
	}
}

const struct map_kernels SIMD_SYMBOL(map_kernels) = {
	.convert_name = SIMD_NAME("convert"),
	.function_name = SIMD_NAME("f32_function"),
	.softmax_name = SIMD_NAME("softmax"),
	.functions = {
		[MAP_QUANTIZE] = quantize,
		[MAP_DEQUANTIZE] = dequantize,
		[MAP_FROM_HALF] = from_half,
		[MAP_TO_HALF] = to_half,
		[MAP_ABS] = map_abs,
		[MAP_NEG] = map_neg,
		[MAP_SQUARE] = map_square,
		[MAP_SQRT] = map_sqrt,
		[MAP_RSQRT] = map_rsqrt,
		[MAP_EXP] = map_exp,
		[MAP_ELU] = map_elu,
		[MAP_LOGISTIC] = map_logistic,
		[MAP_TANH] = map_tanh,
		[MAP_GELU] = map_gelu,
		[MAP_GELU_TANH] = map_gelu_tanh,
		[MAP_CUBE] = map_cube,
		[MAP_ERF] = map_erf,
		[MAP_SOFTPLUS] = map_softplus,
		[MAP_LOG] = map_log,
		[MAP_SIN] = map_sin,
		[MAP_COS] = map_cos,
	},
	.softmax_floats = softmax_floats,
	.softmax_bytes = softmax_bytes,
};
