// SPDX-License-Identifier: MIT
#include "kernels/simd/map.h"

#include <float.h>

#include "kernels/simd/math.h"
#include "kernels/simd/shuffle.h"

/* The body turns the vector x into another. The last, short vector runs the same code. */
#define MAP_ELEMENTS(from, to, ...)                                                                \
	for (size_t i = 0; i < count; i += LANES) {                                                \
		vf32 x = (vf32)elements_load_part((const char *)in + i * element_size(from), from, \
						  count - i);                                      \
                                                                                                   \
		elements_store((char *)out + i * element_size(to), to, (vi32)(__VA_ARGS__),        \
			       count - i);                                                         \
	}

/* A true division, as the reference has. NaN gives 0. */
ALWAYS_INLINE vi32 to_steps(vf32 x, float scale, bool rounds_to_even)
{
	x = f32_clamp(x / scale, f32_splat(-0x1p17f), f32_splat(0x1p17f));
	x = (vf32)((vi32)x & (x >= -0x1p17f));
	if (rounds_to_even)
		return i32_nearest(x);
	return i32_from_f32(x + f32_with_sign(f32_splat(0x1.fffffep-2f), x));
}

static void quantize(void *out, const void *in, size_t count, const struct map_rule *rule)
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

#define DEFINE_FUNCTION(name, expression)                                \
	static void map_##name(void *out, const void *in, size_t count,  \
			       const struct map_rule *rule)              \
	{                                                                \
		MAP_ELEMENTS(NUMBER_FLOAT32, NUMBER_FLOAT32, expression) \
	}

DEFINE_FUNCTION(abs, f32_abs(x))
DEFINE_FUNCTION(neg, -x)
DEFINE_FUNCTION(square, (x * x))
DEFINE_FUNCTION(sqrt, f32_sqrt(x))
DEFINE_FUNCTION(rsqrt, 1 / f32_sqrt(x))
DEFINE_FUNCTION(leaky_relu, f32_select(x > 0, x, x * rule->scale))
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

static void softmax_floats(const struct ref_softmax *softmax, const float *in, float *out)
{
	size_t count = softmax->depth;
	vf32 max = f32_splat(-FLT_MAX), sum = {};
	float beta = softmax->beta;

	for (size_t i = 0; i < count; i += LANES) {
		vf32 x = (vf32)elements_load_part(in + i, NUMBER_FLOAT32, count - i);

		max = f32_max_number(
			i + LANES > count ? f32_select(first_lanes(count - i), x, max) : x, max);
	}
	max = f32_fold_max(max);
	for (size_t i = 0; i < count; i += LANES) {
		vf32 x = (vf32)elements_load_part(in + i, NUMBER_FLOAT32, count - i);
		vi32 power = (vi32)f32_exp((x - max) * beta);

		elements_store(out + i, NUMBER_FLOAT32, power, count - i);
		sum += (vf32)(i + LANES > count ? power & first_lanes(count - i) : power);
	}
	sum = 1 / f32_fold_sum(sum);
	in = out;
	MAP_ELEMENTS(NUMBER_FLOAT32, NUMBER_FLOAT32, x * sum)
}

/* In the range of uint8. */
static int32_t largest_byte(const uint8_t *in, size_t count, uint8_t flip)
{
	vu8 max = {};
	vi32 pairs;

	if (count < SIMD_BYTES) {
		uint8_t largest = 0;

		for (size_t i = 0; i < count; i++)
			largest = MAX(largest, in[i] ^ flip);
		return largest;
	}
	for (size_t i = 0; i < count; i += SIMD_BYTES)
		max = u8_max(max, u8_load(in + MIN(i, count - SIMD_BYTES)) ^ flip);
	pairs = (vi32)u8_max(max, (vu8)((vu32)max >> 16));
	return i32_fold_max(i32_max(pairs & 255, pairs >> 8 & 255))[0];
}

/* A sum of this many exponentials fits 32 bits. */
#define SUM_RUN 4096

static uint64_t look_up_exps(const struct ref_softmax *softmax, const uint8_t *in, int32_t *exps)
{
	uint8_t flip = (uint8_t)element_bias(softmax->in_type);
	size_t count = softmax->depth;
	int32_t max = largest_byte(in, count, flip);
	uint64_t total = 0;

	for (size_t i = 0; i < count;) {
		vu32 sum = {};

		for (size_t end = MIN(i + SUM_RUN, count); i < end; i += LANES) {
			vi32 inside = first_lanes(count - i);
			vi32 gaps =
				max - (elements_load_part(in + i, NUMBER_UINT8, count - i) ^ flip);
			vi32 powers = i32_gather(softmax->exps, gaps & inside) & inside;

			i32_store(exps + i, powers);
			sum += ((vu32)powers + (1u << (SOFTMAX_SUM_SHIFT - 1))) >>
			       SOFTMAX_SUM_SHIFT;
		}
		total += u32_fold_sum(sum)[0];
	}
	return total;
}

static void softmax_bytes(const struct ref_softmax *softmax, const uint8_t *in, uint8_t *out,
			  int32_t *scratch)
{
	struct multiplier share = fixed_reciprocal(look_up_exps(softmax, in, scratch));
	enum number_type type = softmax->out.type;
	size_t size = element_size(type), count = softmax->depth;
	int32_t shift = SOFTMAX_SUM_SHIFT - 8 * (int32_t)size - share.shift;
	int32_t zero = softmax->out.zero + element_bias(type);

	if (shift > 31) {
		share.value = 0;
		shift = 1;
	}
	for (size_t i = 0; i < count; i += LANES) {
		vi32 high = i32_doubling_high_mul(i32_load(scratch + i), i32_splat(share.value));

		elements_store(out + i * size, type, (((high >> (shift - 1)) + 1) >> 1) + zero,
			       count - i);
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
		[MAP_LEAKY_RELU] = map_leaky_relu,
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
