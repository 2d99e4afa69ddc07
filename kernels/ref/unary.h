/* SPDX-License-Identifier: MIT */
/* Elementwise functions and activations. */
#ifndef KERNELS_REF_UNARY_H
#define KERNELS_REF_UNARY_H

#include "kernels/fixed_point.h"
#include "kernels/ref/curve.h"
#include "kernels/ref/number.h"

enum ref_unary_kind {
	REF_ABS,
	REF_NEG,
	REF_NOT,
	REF_SQUARE,
	REF_SQRT,
	REF_RSQRT,
	REF_EXP,
	REF_LOG,
	REF_SIN,
	REF_COS,
	REF_CEIL,
	REF_FLOOR,
	REF_ROUND,
	REF_CLAMP,
	REF_LEAKY_RELU,
	REF_ELU,
	REF_GELU,
	REF_GELU_BY_TANH,
	REF_HARD_SWISH,
	REF_LOGISTIC,
	REF_TANH,
	REF_ERF,
	REF_TAN,
	REF_ASIN,
	REF_ACOS,
	REF_ATAN,
	REF_SINH,
	REF_COSH,
	REF_ASINH,
	REF_ACOSH,
	REF_ATANH,
	REF_EXPM1,
	REF_LOG1P,
	REF_SOFTPLUS,
	REF_SIGN,
	REF_IS_NAN,
	REF_COMPLEMENT,
};

struct ref_unary {
	enum ref_unary_kind kind;
	struct number_format in, out;
	float in_scale, out_scale; /* 0 unless the tensors are quantised */
	float alpha; /* REF_LEAKY_RELU */
	float min, max; /* REF_CLAMP of floats */

	/* Set by ref_unary_quantize(). */
	struct multiplier scaling[2];
	union {
		uint8_t table[256]; /* 8-bit: by the input's byte */
		struct curve curve; /* int16 */
		uint16_t sigmoid[256]; /* int16 REF_LOGISTIC and REF_TANH */
	};
};

void ref_unary_quantize(struct ref_unary *unary);

void ref_unary(const struct ref_unary *unary, const void *in, void *out, size_t count);

#endif
