/* SPDX-License-Identifier: MIT */
/*
 * ZA as four square tiles of 32-bit sums. An outer product takes a word for each row and a word for
 * each column: one float, two halves or four bytes along the depth.
 */
#ifndef KERNELS_SME_TILES_H
#define KERNELS_SME_TILES_H

#include "kernels/sme/streaming.h"

#define WORD sizeof(uint32_t)
#define LONGEST_VECTOR ((size_t)256)

enum element {
	ELEMENT_F32,
	ELEMENT_F16,
	ELEMENT_S8,
};

/* Adds to each tile the product of its vector of each group. */
ALWAYS_INLINE void add_products(svuint32x4_t rows, svuint32x4_t columns,
				const enum element element) STREAMING
{
	const svbool_t all = svptrue_b8();

#define ADD_AS(type, tile)                                                      \
	svmopa_za32_m(tile, all, all, svreinterpret_##type(svget4(rows, tile)), \
		      svreinterpret_##type(svget4(columns, tile)))
#define ADD(tile)                        \
	if (element == ELEMENT_F32)      \
		ADD_AS(f32, tile);       \
	else if (element == ELEMENT_F16) \
		ADD_AS(f16, tile);       \
	else                             \
		ADD_AS(s8, tile);
	EACH_OF_FOUR(ADD)
#undef ADD
#undef ADD_AS
}

ALWAYS_INLINE svuint32x4_t four_times(svuint32_t vector) STREAMING
{
	return svcreate4(vector, vector, vector, vector);
}

/* The same row of all four tiles, which are neighbours in the one tile of bytes. */
ALWAYS_INLINE svuint32x4_t read_row(size_t row) STREAMING
{
	return svreinterpret_u32(svread_hor_za8_u8_vg4(0, (uint32_t)(4 * row)));
}

ALWAYS_INLINE void write_row(size_t row, svuint8x4_t bytes) STREAMING
{
	svwrite_hor_za8_vg4(0, (uint32_t)(4 * row), bytes);
}

/* FCLAMP would lose NaN. */
ALWAYS_INLINE svfloat32x4_t clamp_floats(svfloat32x4_t values, float min, float max) STREAMING
{
	return svmin(svmax(values, svdup_f32(min)), svdup_f32(max));
}

#endif
