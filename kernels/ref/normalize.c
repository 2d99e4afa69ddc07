// SPDX-License-Identifier: MIT
#include "kernels/ref/normalize.h"

#include <math.h>

#include "kernels/ref/fixed_math.h"

static float sum_of_squares(const float *in, size_t count)
{
	float sum = 0;

	for (size_t i = 0; i < count; i++)
		sum += in[i] * in[i];
	return sum;
}

static void l2_floats(const float *in, float *out, size_t depth)
{
	float norm = clamp_float(sqrtf(sum_of_squares(in, depth)), L2_MIN_NORM, INFINITY);

	for (size_t i = 0; i < depth; i++)
		out[i] = in[i] / norm;
}

static void l2_bytes(const struct number_format *from, const struct number_format *to,
		     const uint8_t *in, uint8_t *out, size_t depth)
{
	struct multiplier inverse;
	int32_t sum = 0, gain = 128;

	for (size_t i = 0; i < depth; i++)
		sum += steps_load(from, in, i) * steps_load(from, in, i);
	inverse = fixed_inverse_sqrt(sum);
	/* TFLite puts the output's scale into the shift for int8 only, which rounds differently. */
	if (from->type == NUMBER_INT8) {
		inverse.shift += 7;
		gain = 1;
	}
	for (size_t i = 0; i < depth; i++)
		steps_store(to, out, i, scale_int32(gain * steps_load(from, in, i), inverse));
}

void ref_l2_normalize(const struct number_format *from, const struct number_format *to,
		      const void *in, void *out, size_t rows, size_t depth)
{
	for (size_t at = 0; at < rows * depth; at += depth) {
		if (from->type == NUMBER_FLOAT32)
			l2_floats((const float *)in + at, (float *)out + at, depth);
		else
			l2_bytes(from, to, (const uint8_t *)in + at, (uint8_t *)out + at, depth);
	}
}

void ref_response_normalize(const struct ref_response_norm *norm, const float *in, float *out,
			    size_t rows, size_t depth)
{
	size_t radius = norm->radius;

	for (size_t row = 0; row < rows; row++, in += depth, out += depth) {
		for (size_t i = 0; i < depth; i++) {
			size_t first = i - MIN(i, radius),
			       end = MIN(i + radius + norm->extra, depth);
			float energy = sum_of_squares(in + first, end - first);

			out[i] = in[i] * powf(norm->bias + norm->alpha * energy, -norm->beta);
		}
	}
}
