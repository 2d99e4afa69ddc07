// SPDX-License-Identifier: MIT
#include "kernels/simd/simd.h"

#define OPERAND OPERAND_U8
#define IS_FLOAT 0
#define multiply_add i32_dot_u8

#include "kernels/x86/gemm_halves.h"

HALVES_FAMILY(gemm_halves_u8, "u8_gemm_halves");
