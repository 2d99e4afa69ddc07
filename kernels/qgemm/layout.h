/* SPDX-License-Identifier: MIT */
/*
 * Packed weights. A column has LANES channels, one in each lane: their scales, the sums of their
 * real values, their blocks' scales, and then 32-bit words of weights. Each byte of a word
 * has 8 / bits of them, so that one shift and mask gives four neighbours along the depth.
 */
#ifndef KERNELS_QGEMM_LAYOUT_H
#define KERNELS_QGEMM_LAYOUT_H

#include "kernels/qgemm/qgemm.h"
#include "kernels/simd/elements.h"

/* x86 multiplies unsigned bytes by signed ones, so its weights are offset by half their range. */
#ifdef SIMD_X86
#define WEIGHTS_ARE_UNSIGNED true
#else
#define WEIGHTS_ARE_UNSIGNED false
#endif

struct column_header {
	vf32 scale, sum;
};

/* All but the first have blocks. */
enum format {
	FORMAT_8,
	FORMAT_8_BLOCKS,
	FORMAT_4,
	FORMAT_2,
};

static inline enum format format_of(const struct qgemm_shape *shape)
{
	if (shape->bits < 8)
		return shape->bits == 4 ? FORMAT_4 : FORMAT_2;
	return shape->block_length ? FORMAT_8_BLOCKS : FORMAT_8;
}

/* Calls function(arguments..., format) with a constant. */
#define FOR_FORMAT_OF(shape, function, ...)                     \
	do {                                                    \
		if (format_of(shape) == FORMAT_8)               \
			function(__VA_ARGS__, FORMAT_8);        \
		else if (format_of(shape) == FORMAT_4)          \
			function(__VA_ARGS__, FORMAT_4);        \
		else if (format_of(shape) == FORMAT_2)          \
			function(__VA_ARGS__, FORMAT_2);        \
		else                                            \
			function(__VA_ARGS__, FORMAT_8_BLOCKS); \
	} while (0)

ALWAYS_INLINE size_t format_bits(const enum format format)
{
	return format <= FORMAT_8_BLOCKS ? 8 : 16 >> format;
}

/* AMX takes 64 bytes of depth at a time. */
static inline size_t padded_depth(const struct qgemm_shape *shape)
{
	return ROUND_UP(shape->depth,
			qgemm_has_blocks(shape) ? QGEMM_CHUNK : MAX(QGEMM_CHUNK, SIMD_BYTES));
}

static inline size_t chunks_per_block(const struct qgemm_shape *shape)
{
	return (shape->block_length ?: padded_depth(shape)) / QGEMM_CHUNK;
}

static inline size_t block_count(const struct qgemm_shape *shape)
{
	return qgemm_has_blocks(shape) ?
		       padded_depth(shape) / QGEMM_CHUNK / chunks_per_block(shape) :
		       0;
}

/* Of one block. */
static inline size_t scale_bytes(const struct qgemm_shape *shape)
{
	return shape->has_float_scales ? SIMD_BYTES : SIMD_BYTES / 2;
}

ALWAYS_INLINE vf32 load_scales(const char *from, size_t bytes)
{
	return bytes == SIMD_BYTES ? f32_load(from) : load_halves(from);
}

static inline size_t words_offset(const struct qgemm_shape *shape)
{
	return sizeof(struct column_header) +
	       ROUND_UP(block_count(shape) * scale_bytes(shape), SIMD_BYTES);
}

static inline size_t column_bytes(const struct qgemm_shape *shape)
{
	return words_offset(shape) + padded_depth(shape) * shape->bits / 32 * SIMD_BYTES;
}

/* What turns a word's signed fields into unsigned ones, and back. */
ALWAYS_INLINE uint32_t sign_bits(const size_t bits)
{
	return WEIGHTS_ARE_UNSIGNED ? UINT32_MAX / ((1u << bits) - 1) << (bits - 1) : 0;
}

/* Where weight number index of a word begins. */
ALWAYS_INLINE size_t field_shift(const size_t index, const size_t bits)
{
	return index % 4 * 8 + index / 4 * bits;
}

ALWAYS_INLINE vi32 signed_field(vu32 words, const size_t shift, const size_t bits)
{
	return (vi32)(words << (32 - bits - shift)) >> (32 - bits);
}

#endif
