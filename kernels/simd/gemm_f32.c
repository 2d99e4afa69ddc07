// SPDX-License-Identifier: MIT
#include "kernels/simd/simd.h"

#define OPERAND OPERAND_F32
#define multiply_add words_fma

#include "kernels/simd/gemm.h"

GEMM_FAMILY(gemm_f32, "f32_gemm", gemm_run);
