/* SPDX-License-Identifier: MIT */
/* Changes of type and of scale. */
#ifndef KERNELS_REF_CONVERT_H
#define KERNELS_REF_CONVERT_H

#include "kernels/fixed_point.h"
#include "kernels/ref/number.h"

/*
 * A quantised tensor as runs of elements, which take the scales and zero points in turn. With a
 * block_length, each run is cut into blocks instead, and each block has a scale of its own.
 */
struct ref_affine {
	struct number_format format;
	size_t runs, run_length;
	size_t channels;
	const float *scales;
	const int32_t *zero_points;

	size_t block_length;
	enum number_type block_scale_type;
	const void *block_scales;
};

/* Halves round away from zero, or to even. */
void ref_quantize(const struct ref_affine *affine, bool to_even, const float *in, void *out);

/* Elements [first, first + count) of in go to the start of out. */
void ref_dequantize(const struct ref_affine *affine, const void *in, size_t first, size_t count,
		    float *out);

void ref_requantize(const struct number_format *from, const struct number_format *to,
		    struct multiplier by, const void *in, void *out, size_t count);

void ref_requantize_in_float(const struct number_format *from, const struct number_format *to,
			     const void *in, void *out, size_t count);

/* Moves each float to the nearest step of the row's own grid. */
void ref_dynamic_round(const float *in, float *out, size_t count, bool is_asymmetric);

/* A range of floats, and the integers that are to span it. */
struct fake_quant {
	float min, max;
	float lowest, highest;
};

/* Moves each float to the nearest step of that range, once it is shifted to have a step at zero. */
void ref_fake_quant(const struct fake_quant *range, const float *in, float *out, size_t count);

/* Integers keep their low bits, and the rest is as real_store() has it, unless float8 saturates. */
void ref_cast(enum number_type from, enum number_type to, bool saturates, const void *in, void *out,
	      size_t count);

#endif
