// SPDX-License-Identifier: MIT
#include "kernels/ref/convert.h"

#include <math.h>

#include "kernels/half.h"
#include "kernels/ref/real.h"

void ref_quantize(const struct ref_affine *affine, bool to_even, const float *in, void *out)
{
	struct number_format format = affine->format;

	for (size_t run = 0, at = 0; run < affine->runs; run++) {
		float scale = affine->scales[run % affine->channels];

		format.zero = affine->zero_points[run % affine->channels];
		for (size_t end = at + affine->run_length; at < end; at++) {
			const float steps = in[at] / scale;

			steps_store(&format, out, at,
				    steps_from_float(to_even ? rintf(steps) : roundf(steps)));
		}
	}
}

/* Elements up to end, which have one scale and zero point. */
struct segment {
	size_t end;
	float scale;
	int32_t zero;
};

static float block_scale(const struct ref_affine *affine, size_t block)
{
	if (affine->block_scale_type == NUMBER_FLOAT16)
		return half_to_float(((const uint16_t *)affine->block_scales)[block]);
	return ((const float *)affine->block_scales)[block];
}

static struct segment segment_at(const struct ref_affine *affine, size_t at)
{
	const size_t length = affine->run_length, run = at / length;
	size_t block;

	if (!affine->block_length)
		return (struct segment){ .end = (run + 1) * length,
					 .scale = affine->scales[run % affine->channels],
					 .zero = affine->zero_points[run % affine->channels] };
	block = at % length / affine->block_length;
	return (struct segment){
		.end = run * length + MIN((block + 1) * affine->block_length, length),
		.scale = block_scale(affine,
				     run * DIV_ROUND_UP(length, affine->block_length) + block),
		.zero = affine->format.zero,
	};
}

/* Inlined for each type, which takes the choice out of the loop. */
static inline void dequantize_segment(enum number_type type, struct segment segment, const void *in,
				      size_t at, float *out)
{
	for (; at < segment.end; at++)
		*out++ = segment.scale * (float)(int32_t)(number_load(type, in, at) - segment.zero);
}

void ref_dequantize(const struct ref_affine *affine, const void *in, size_t first, size_t count,
		    float *out)
{
	const enum number_type type = affine->format.type;

	for (size_t at = first; at < first + count;) {
		struct segment segment = segment_at(affine, at);

		segment.end = MIN(segment.end, first + count);
		if (type == NUMBER_INT8)
			dequantize_segment(NUMBER_INT8, segment, in, at, out + (at - first));
		else if (type == NUMBER_INT4)
			dequantize_segment(NUMBER_INT4, segment, in, at, out + (at - first));
		else if (type == NUMBER_UINT4)
			dequantize_segment(NUMBER_UINT4, segment, in, at, out + (at - first));
		else
			dequantize_segment(type, segment, in, at, out + (at - first));
		at = segment.end;
	}
}

void ref_requantize(const struct number_format *from, const struct number_format *to,
		    struct multiplier by, const void *in, void *out, size_t count)
{
	for (size_t at = 0; at < count; at++)
		steps_store(to, out, at, scale_int32(steps_load(from, in, at), by));
}

void ref_requantize_in_float(const struct number_format *from, const struct number_format *to,
			     const void *in, void *out, size_t count)
{
	for (size_t at = 0; at < count; at++)
		scaled_store(to, out, at, scaled_load(from, in, at));
}

/* 256 steps that span a row of floats, counted from zero. */
struct grid {
	float step, inverse;
	float lowest, highest;
};

/* The range holds zero. */
static struct grid grid_for(float min, float max, bool is_asymmetric)
{
	double step = ((double)max - min) / UINT8_MAX;
	float reach = fmaxf(-min, max), lowest;

	/* The inverse of a smaller step would overflow. */
	if (reach < 0x1p-118f)
		return (struct grid){ 0 };
	if (!is_asymmetric)
		return (struct grid){ .step = reach / INT8_MAX,
				      .inverse = INT8_MAX / reach,
				      .lowest = -INT8_MAX,
				      .highest = INT8_MAX };
	lowest = (float)(INT8_MIN - round(INT8_MIN - min / step));
	return (struct grid){ .step = (float)step,
			      .inverse = 1 / (float)step,
			      .lowest = lowest,
			      .highest = lowest + UINT8_MAX };
}

void ref_dynamic_round(const float *in, float *out, size_t count, bool is_asymmetric)
{
	float min = 0, max = 0;
	struct grid grid;

	for (size_t i = 0; i < count; i++) {
		min = in[i] < min ? in[i] : min;
		max = in[i] > max ? in[i] : max;
	}
	grid = grid_for(min, max, is_asymmetric);
	for (size_t i = 0; i < count; i++)
		out[i] = grid.step *
			 clamp_float(roundf(in[i] * grid.inverse), grid.lowest, grid.highest);
}

void ref_fake_quant(const struct fake_quant *range, const float *in, float *out, size_t count)
{
	const float step = (range->max - range->min) / (range->highest - range->lowest);
	const float zero = clamp_float(roundf(range->lowest - range->min / step), range->lowest,
				       range->highest);
	const float min = (range->lowest - zero) * step, max = (range->highest - zero) * step;
	const float inverse = 1 / step;

	for (size_t i = 0; i < count; i++)
		out[i] = roundf((clamp_float(in[i], min, max) - min) * inverse) * step + min;
}

/* Bits that a double has no room for leave a trace, so that a second rounding is still right. */
static double load_rounded_to_odd(enum number_type type, const void *data, size_t at)
{
	const int64_t value = number_load(type, data, at);
	const bool is_negative = value < 0 && type != NUMBER_UINT64;
	uint64_t size = is_negative ? -(uint64_t)value : (uint64_t)value;

	if (size >> 53 && size & 0x7ff)
		size = (size | 0x800) & ~UINT64_C(0x7ff);
	return is_negative ? -(double)size : (double)size;
}

void ref_cast(enum number_type from, enum number_type to, bool saturates, const void *in, void *out,
	      size_t count)
{
	const double limit = saturates ? float8_limit(to) : INFINITY;

	if (from == NUMBER_COMPLEX64 && to == from) {
		memcpy(out, in, count * 2 * sizeof(float));
	} else if (!number_is_float(from) && !number_is_float(to)) {
		for (size_t at = 0; at < count; at++)
			number_store(to, out, at, number_load(from, in, at));
	} else {
		const bool is_direct = number_is_float(from) || to == NUMBER_FLOAT64;

		for (size_t at = 0; at < count; at++) {
			const double value = is_direct ? real_load(from, in, at) :
							 load_rounded_to_odd(from, in, at);

			real_store(to, out, at,
				   fabs(value) > limit ? copysign(limit, value) : value);
		}
	}
}
