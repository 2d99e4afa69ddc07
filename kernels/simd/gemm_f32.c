// SPDX-License-Identifier: MIT
#include "kernels/simd/simd.h"

#define OPERAND OPERAND_F32
#define IS_FLOAT 1
#define multiply_add(sum, a, b) f32_fma(a, b, sum)

#include "kernels/simd/gemm.h"

GEMM_FAMILY(gemm_f32, "f32_gemm", gemm_run);
