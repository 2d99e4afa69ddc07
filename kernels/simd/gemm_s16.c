// SPDX-License-Identifier: MIT
/* For int16 layers, and for 8-bit ones where the CPU's byte products would saturate. */
#include "kernels/simd/simd.h"

#define OPERAND OPERAND_S16
#define IS_FLOAT 0
#define multiply_add i32_dot_i16

#include "kernels/simd/gemm.h"

GEMM_FAMILY(gemm_s16, "s16_gemm", gemm_run);
