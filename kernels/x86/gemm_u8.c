// SPDX-License-Identifier: MIT
/* The GEMM on VNNI's uint8 by int8 dot products. */
#include "kernels/simd/simd.h"

#define OPERAND OPERAND_U8
#define IS_FLOAT 0
#define multiply_add i32_dot_u8

#include "kernels/simd/gemm.h"
#ifdef SIMD_MASKS
#include "kernels/x86/gemm_shallow.h"
#endif
#include "kernels/x86/pixel_starts.h"

static void run(const struct conv_layer *layer, const struct conv_call *call)
{
	const int32_t *pixel_starts = find_pixel_starts(layer, call);

#ifdef SIMD_MASKS
	if (gemm_try_shallow(layer, call, pixel_starts))
		return;
#endif
	gemm_run_from(layer, call, pixel_starts);
}

GEMM_FAMILY(gemm_u8, "u8_gemm", run);
