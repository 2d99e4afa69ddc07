/* SPDX-License-Identifier: MIT */
/* The convolution kernels of each architecture. */
#ifndef KERNELS_FAMILIES_H
#define KERNELS_FAMILIES_H

/* clang-format off */
#ifdef __x86_64__
#define CONV_FAMILIES(X)						\
	X(gemm_u8_avx512) X(gemm_u8_amx) X(depthwise_strips_avx512)	\
	X(depthwise_rows_avx512) EVERY_WIDTH(X, avx512) X(dot_avx512)	\
	X(gemm_halves_f32_avx512) X(gemm_halves_s16_avx512)		\
	X(gemm_halves_u8_avx512) X(depthwise_pairs_avx512)		\
	X(gemm_u8_avxvnni) X(gemm_s16_avxvnni) X(depthwise_int_avxvnni)	\
	X(depthwise_rows_avx2) EVERY_WIDTH(X, avx2) X(dot_avx2) X(dot_avxvnni) \
	X(gemm_halves_f32_avx2) X(depthwise_pairs_avx2)
#else
#define CONV_FAMILIES(X)						\
	IF_SME2(X(gemm_sme2) X(depthwise_sme2))				\
	X(gemm_s8_i8mm) X(gemm_sve) X(gemm_f16_fp16)			\
	X(gemm_s8_dotprod) X(depthwise_s8_dotprod)			\
	X(gemm_f32_neon) X(gemm_s16_neon) X(winograd_neon)		\
	X(depthwise_f32_neon) X(depthwise_s8_neon) X(depthwise_s16_neon)
#endif
/* clang-format on */

#endif
