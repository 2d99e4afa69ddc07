// SPDX-License-Identifier: MIT
#include "kernels/simd/simd.h"

#define OPERAND OPERAND_S16
#define IS_FLOAT 0
#define multiply_add i32_dot_i16

#include "kernels/x86/gemm_halves.h"

HALVES_FAMILY(gemm_halves_s16, "s16_gemm_halves");
