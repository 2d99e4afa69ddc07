/* SPDX-License-Identifier: MIT */
/* A template: the function APPLY, every step of which is rounded to the type REAL. */
#include <tgmath.h>

#include "kernels/ref/unary.h"

static REAL APPLY(const struct ref_unary *unary, REAL x)
{
	switch (unary->kind) {
	case REF_ABS:
		return fabs(x);
	case REF_NEG:
		return -x;
	case REF_SQUARE:
		return x * x;
	case REF_SQRT:
		return sqrt(x);
	case REF_RSQRT:
		return 1 / sqrt(x);
	case REF_EXP:
		return exp(x);
	case REF_LOG:
		return log(x);
	case REF_SIN:
		return sin(x);
	case REF_COS:
		return cos(x);
	case REF_CEIL:
		return ceil(x);
	case REF_FLOOR:
		return floor(x);
	case REF_ROUND:
		return rint(x);
	case REF_LEAKY_RELU:
		return x > 0 ? x : x * unary->alpha;
	case REF_ELU:
		return x < 0 ? expm1(x) : x;
	case REF_GELU:
		return 0.5f * x * erfc(x * (REAL)-M_SQRT1_2);
	case REF_GELU_BY_TANH:
		return 0.5f * x *
		       (1 +
			tanh((REAL)(M_2_SQRTPI * M_SQRT1_2) * (x + (REAL)0.044715 * x * x * x)));
	case REF_HARD_SWISH:
		return x * CLAMP(x + 3, 0, 6) / 6;
	case REF_LOGISTIC:
		return 1 / (1 + exp(-x));
	case REF_TANH:
		return tanh(x);
	case REF_ERF:
		return erf(x);
	case REF_TAN:
		return tan(x);
	case REF_ASIN:
		return asin(x);
	case REF_ACOS:
		return acos(x);
	case REF_ATAN:
		return atan(x);
	case REF_SINH:
		return sinh(x);
	case REF_COSH:
		return cosh(x);
	case REF_ASINH:
		return asinh(x);
	case REF_ACOSH:
		return acosh(x);
	case REF_ATANH:
		return atanh(x);
	case REF_EXPM1:
		return expm1(x);
	case REF_LOG1P:
		return log1p(x);
	case REF_SOFTPLUS:
		return (x > 0 ? x : 0) + log1p(exp(-fabs(x)));
	case REF_SIGN:
		return (REAL)((x > 0) - (x < 0));
	case REF_IS_NAN:
		return isnan(x) ? 1 : 0;
	default:
		if (x < unary->min)
			return unary->min;
		return x > unary->max ? unary->max : x;
	}
}

#undef REAL
#undef APPLY
