/* SPDX-License-Identifier: MIT */
/* From a GEMM's tile of sums to its outputs. The including file defines VECTORS and MAX_ROWS. */
#ifndef KERNELS_SIMD_GEMM_FINISH_H
#define KERNELS_SIMD_GEMM_FINISH_H

#include "kernels/simd/finish.h"

/* In multiply-adds: a step of one vector, which loads a word for each, takes longer than one. */
#define NARROW_STEP 1.24

/* One panel's share of a call. */
struct panel {
	const struct conv_layer *layer;
	const struct conv_call *call;
	const vi32 *packed;
	const uint32_t *in_offsets, *out_offsets;
	const int32_t
		*pixel_starts; /* added to each pixel's sums, or for floats conv_call.inside */
	char *out;
	size_t out_bytes; /* of a pixel */
	size_t segment_bytes;
	size_t first_segment,
		end_segment; /* after earlier ones, the outputs hold the sums so far */
	size_t part_segments, part_bytes; /* several whole segments, or a piece of one */
	enum finish finish;
	const char *prefetch;
};

/* Out of line, so that the tiles hold no copies of it. */
static __attribute__((noinline, unused)) void store_ragged(const struct panel *panel, size_t pixel,
							   size_t rows, const vu8 *values,
							   size_t vectors)
{
	for (size_t r = 0; r < rows; r++) {
		char *out = panel->out + panel->out_offsets[pixel + r];

		for (size_t at = 0; at < panel->out_bytes; at += SIMD_BYTES)
			copy_short(out + at, &values[r * vectors + at / SIMD_BYTES],
				   MIN(panel->out_bytes - at, SIMD_BYTES));
	}
}

ALWAYS_INLINE void store_rows(char *base, const uint32_t *offsets, const size_t rows,
			      const size_t vectors, size_t bytes, const size_t usual,
			      const vu8 *values)
{
	const size_t last = (vectors - 1) * SIMD_BYTES;

	UNROLL
	for (size_t r = 0; r < rows; r++) {
		char *out = base + offsets[r];

		UNROLL
		for (size_t v = 0; v + 1 < vectors; v++)
			u8_store(out + v * SIMD_BYTES, values[r * vectors + v]);
		store_first(out + last, values[r * vectors + vectors - 1], bytes - last,
			    usual - last);
	}
}

/* Stores rows of vectors, which hold whole_bytes each unless the layer's channels end there. */
ALWAYS_INLINE void store_tile(const struct panel *panel, size_t pixel, const size_t rows,
			      const size_t vectors, const size_t whole_bytes, const vu8 *values)
{
	const uint32_t *offsets = panel->out_offsets + pixel;
	size_t bytes = panel->out_bytes;
	char *base = panel->out;

#ifndef SIMD_MASKS
	/* Channels often come in fours, which is half a vector. */
	const size_t half_bytes = whole_bytes < SIMD_BYTES ? LANES / 2 : SIMD_BYTES / 2;

	if (SIMD_BYTES == 32 && bytes == whole_bytes - half_bytes) {
		store_rows(base, offsets, rows, vectors, whole_bytes - half_bytes,
			   whole_bytes - half_bytes, values);
		return;
	}
	if (bytes != whole_bytes) {
		vu8 copy[MAX_ROWS * VECTORS];

		UNROLL
		for (size_t i = 0; i < rows * vectors; i++)
			copy[i] = values[i];
		store_ragged(panel, pixel, rows, copy, vectors);
		return;
	}
	bytes = whole_bytes;
#endif
	store_rows(base, offsets, rows, vectors, bytes, whole_bytes, values);
}

#if SIMD_BYTES == 64
/* With one or two vectors to a pixel, four or two pixels share a vector of bytes. */
ALWAYS_INLINE void store_masked(char *out, const uint32_t *offsets, uint64_t mask,
				vi32 sums[][VECTORS], const struct coding_vectors *coding,
				const size_t rows, const size_t vectors, const enum finish finish)
{
	const size_t each = rows == 1 ? 1 : VECTORS / vectors;

	UNROLL
	for (size_t r = 0; r < rows; r += each) {
		vint bytes = (vint)encode(sums[r][0], sums[r + each / 4][1 % vectors],
					  sums[r + each / 2][2 % vectors],
					  sums[r + each - 1][3 % vectors], coding, finish);

		if (each == 1) {
			_mm512_mask_storeu_epi8(out + offsets[r], mask, bytes);
		} else if (each == 2) {
			_mm256_mask_storeu_epi8(out + offsets[r], (__mmask32)mask,
						_mm512_castsi512_si256(bytes));
			_mm256_mask_storeu_epi8(out + offsets[r + 1], (__mmask32)mask,
						_mm512_extracti64x4_epi64(bytes, 1));
		} else {
			const __m128i pixels[] = { _mm512_castsi512_si128(bytes),
						   _mm512_extracti32x4_epi32(bytes, 1),
						   _mm512_extracti32x4_epi32(bytes, 2),
						   _mm512_extracti32x4_epi32(bytes, 3) };

			UNROLL
			for (size_t i = 0; i < ARRAY_SIZE(pixels); i++)
				_mm_mask_storeu_epi8(out + offsets[r + i], (__mmask16)mask,
						     pixels[i]);
		}
	}
}
#endif

ALWAYS_INLINE void finish_bytes(const struct panel *panel, size_t pixel, const size_t rows,
				const size_t vectors, vi32 sums[][VECTORS],
				const enum finish finish)
{
	const struct scaling *scaling = (const struct scaling *)panel->packed;
	const struct coding_vectors coding = coding_splat(panel->layer->coding);

	UNROLL
	for (size_t v = 0; v < vectors; v++) {
		struct scaling by;

		/* GCC would load all of the scales at once, and spill sums to make room. */
		__asm__ volatile("" : "+r"(scaling));
		by = scaling[v];
		UNROLL
		for (size_t r = 0; r < rows; r++)
			sums[r][v] = opaque(scale(sums[r][v], &by, finish));
	}
#if SIMD_BYTES == 64
	store_masked(panel->out, panel->out_offsets + pixel, first_bits(panel->out_bytes), sums,
		     &coding, rows, vectors, finish);
#else
	vu8 values[MAX_ROWS];

	UNROLL
	for (size_t r = 0; r < rows; r++)
		values[r] = encode(sums[r][0], sums[r][1 % vectors], sums[r][2 % vectors],
				   sums[r][3 % vectors], &coding, finish);
	store_tile(panel, pixel, rows, 1, vectors * LANES, values);
#endif
}

ALWAYS_INLINE void finish_tile(const struct panel *panel, size_t pixel, const size_t rows,
			       const size_t vectors, vi32 sums[][VECTORS], const bool is_float)
{
	vu8 values[MAX_ROWS * VECTORS];

	if (is_float || panel->finish == FINISH_SUMS) {
		vf32 min = f32_splat(panel->layer->min), max = f32_splat(panel->layer->max);

		UNROLL
		for (size_t i = 0; i < rows * vectors; i++) {
			vi32 sum = sums[i / vectors][i % vectors];

			values[i] = is_float ? (vu8)f32_clamp((vf32)sum, min, max) : (vu8)sum;
		}
		store_tile(panel, pixel, rows, vectors, vectors * SIMD_BYTES, values);
		return;
	}
	if (panel->finish == FINISH_SATURATED)
		finish_bytes(panel, pixel, rows, vectors, sums, FINISH_SATURATED);
	else if (panel->finish == FINISH_FLOAT_SCALED)
		finish_bytes(panel, pixel, rows, vectors, sums, FINISH_FLOAT_SCALED);
	else
		finish_bytes(panel, pixel, rows, vectors, sums, FINISH_BYTES);
}

/* The lists of a call's last tile. Where that has rows to spare, they repeat the last pixel. */
struct last_pixels {
	uint32_t in_offsets[MAX_ROWS], out_offsets[MAX_ROWS];
	int32_t starts[MAX_ROWS];
};

ALWAYS_INLINE void list_last_pixels(struct panel *panel, struct last_pixels *last, size_t first,
				    size_t end, const size_t rows)
{
	UNROLL
	for (size_t r = 0; r < rows; r++) {
		const size_t pixel = MIN(first + r, end - 1);

		last->in_offsets[r] = panel->in_offsets[pixel];
		last->out_offsets[r] = panel->out_offsets[pixel];
		if (panel->pixel_starts)
			last->starts[r] = panel->pixel_starts[pixel];
	}
	panel->in_offsets = last->in_offsets;
	panel->out_offsets = last->out_offsets;
	if (panel->pixel_starts)
		panel->pixel_starts = last->starts;
}

#endif
