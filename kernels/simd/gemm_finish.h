/* SPDX-License-Identifier: MIT */
/* From a GEMM's tile of sums to its outputs. The including file defines IS_FLOAT, VECTORS
 * and MAX_ROWS. */
#ifndef KERNELS_SIMD_GEMM_FINISH_H
#define KERNELS_SIMD_GEMM_FINISH_H

#include "kernels/simd/finish.h"

/* Around a cast, GCC would copy every sum of a tile. */
#if IS_FLOAT
typedef vf32 vsum;
#else
typedef vi32 vsum;
#endif

ALWAYS_INLINE vsum sum_splat(const void *from)
{
	__typeof__((vsum){}[0]) word;

	memcpy(&word, from, sizeof(word));
	return word - (vsum){};
}

/* In multiply-adds: a step of one vector, which loads a word for each, takes longer than one. */
#define NARROW_STEP 1.24

/* One panel's share of a call. The tiles read it where it lies, as they have no register to spare.
 */
struct panel {
	const struct conv_layer *layer;
	const struct conv_call *call;
	const struct conv_epilogue *epilogue;
	const char *in;
	/* These lists start at the next tile. */
	const uint32_t *in_offsets, *out_offsets;
	const int32_t *pixel_starts; /* added to the sums, or for floats conv_call.inside */
	const vi32 *packed;
	const vi32 *end; /* of the panels that each tile of pixels passes, which are all alike */
	char *out;
	size_t out_bytes; /* of a pixel */
	const uint32_t *segment_offsets;
	size_t segment_bytes;
	size_t first_segment; /* after earlier ones, the outputs hold the sums so far */
	size_t end_segment;
	size_t part_segments, part_bytes; /* several whole segments, or a piece of one */
	enum finish finish;
	float min, max;
	const char *prefetch, *prefetch_end;
	size_t prefetch_step; /* for each word of the depth */
	bool streams_input;
};

/* Field by field, since clearing all of it first would take a small layer a tenth of its time. */
ALWAYS_INLINE void panel_init(struct panel *panel, const struct conv_layer *layer,
			      const struct conv_call *call, size_t segment_bytes)
{
	panel->layer = layer;
	panel->call = call;
	panel->epilogue = call->epilogue;
	panel->in = call->in;
	panel->streams_input = layer->streams_input;
	panel->in_offsets = call->in_offsets;
	panel->out_offsets = call->out_offsets;
	panel->pixel_starts = NULL;
	panel->segment_offsets = layer->segment_offsets;
	panel->segment_bytes = segment_bytes;
	panel->first_segment = panel->part_segments = panel->part_bytes = 0;
	panel->end_segment = layer->shape.segments;
	panel->finish = IS_FLOAT ? FINISH_FLOAT : integer_finish(layer);
	panel->min = layer->min;
	panel->max = layer->max;
}

ALWAYS_INLINE void pass_pixels(struct panel *panel, const size_t rows, const bool has_starts)
{
	panel->in_offsets += rows;
	panel->out_offsets += rows;
	if (has_starts && panel->pixel_starts)
		panel->pixel_starts += rows;
}

ALWAYS_INLINE void store_ends(char *out, const uint32_t *offsets, size_t rows, const vu8 *values,
			      size_t bytes, const size_t piece)
{
	for (size_t r = 0; r < rows; r++)
		copy_ends(out + offsets[r], &values[r], bytes, piece);
}

/* Less than a vector of each row. Out of line, so that the tiles hold no copies of it. */
static __attribute__((noinline, unused)) void
store_ragged(char *out, const uint32_t *offsets, size_t rows, const vu8 *values, size_t bytes)
{
	if (SIMD_BYTES > 16 && bytes >= 16)
		store_ends(out, offsets, rows, values, bytes, 16);
	else if (bytes >= 8)
		store_ends(out, offsets, rows, values, bytes, 8);
	else if (bytes >= 4)
		store_ends(out, offsets, rows, values, bytes, 4);
	else if (bytes >= 2)
		store_ends(out, offsets, rows, values, bytes, 2);
	else
		store_ends(out, offsets, rows, values, 1, 1);
}

/* All but the last vector of each row are whole. That one is left out if usual ends before it. */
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
		if (usual > last)
			store_first(out + last, values[r * vectors + vectors - 1], bytes - last,
				    usual - last);
	}
}

/* Stores rows of vectors, which hold whole_bytes each unless the layer's channels end there. */
ALWAYS_INLINE void store_tile(const struct panel *panel, const size_t rows, const size_t vectors,
			      const size_t whole_bytes, const vu8 *values)
{
	const uint32_t *offsets = panel->out_offsets;
	const size_t bytes = panel->out_bytes;
	char *base = panel->out;

#ifdef SIMD_MASKS
	store_rows(base, offsets, rows, vectors, bytes, whole_bytes, values);
#else
	/* Channels often come in fours, which is half a vector. */
	const size_t to_half = whole_bytes - (whole_bytes < SIMD_BYTES ? LANES : SIMD_BYTES) / 2;
	const size_t last = (vectors - 1) * SIMD_BYTES;
	vu8 ends[MAX_ROWS];

	if (__builtin_expect(bytes == whole_bytes, 1)) {
		store_rows(base, offsets, rows, vectors, whole_bytes, whole_bytes, values);
	} else if (SIMD_BYTES == 32 && bytes == to_half) {
		store_rows(base, offsets, rows, vectors, to_half, to_half, values);
	} else {
		store_rows(base, offsets, rows, vectors, last, last, values);
		UNROLL
		for (size_t r = 0; r < rows; r++)
			ends[r] = values[r * vectors + vectors - 1];
		store_ragged(base + last, offsets, rows, ends, bytes - last);
	}
#endif
}

ALWAYS_INLINE void hide_sums(vsum sums[][VECTORS], const size_t rows, const size_t vectors)
{
	UNROLL
	for (size_t i = 0; !IS_FLOAT && i < rows * vectors; i++)
		sums[i / vectors][i % vectors] = (vsum)opaque((vi32)sums[i / vectors][i % vectors]);
}

ALWAYS_INLINE void store_sums(const struct panel *panel, const size_t rows, const size_t vectors,
			      vsum sums[][VECTORS])
{
	vu8 values[MAX_ROWS * VECTORS];

	UNROLL
	for (size_t i = 0; i < rows * vectors; i++)
		values[i] = (vu8)sums[i / vectors][i % vectors];
	store_tile(panel, rows, vectors, vectors * SIMD_BYTES, values);
}

#if IS_FLOAT
/* Each bound takes the pipes as long as a step along the depth does, so none is applied in vain. */
ALWAYS_INLINE void clamp_tile(vsum sums[][VECTORS], float min, float max, const size_t rows,
			      const size_t vectors)
{
	if (min > -__builtin_inff()) {
		UNROLL
		for (size_t i = 0; i < rows * vectors; i++)
			sums[i / vectors][i % vectors] =
				f32_max(f32_splat(min), sums[i / vectors][i % vectors]);
	}
	if (max < __builtin_inff()) {
		UNROLL
		for (size_t i = 0; i < rows * vectors; i++)
			sums[i / vectors][i % vectors] =
				f32_min(f32_splat(max), sums[i / vectors][i % vectors]);
	}
}

/* One of the vectors of floats that a panel's channels have, from that address on. */
ALWAYS_INLINE vf32 load_channels(const struct panel *panel, const char *from, const size_t index,
				 const size_t vectors)
{
	from += index * SIMD_BYTES;
	if (index + 1 < vectors)
		return f32_load(from);
	return (vf32)words_load_part(from, panel->out_bytes / sizeof(float) - index * LANES);
}

ALWAYS_INLINE void apply_epilogue(const struct panel *panel, const size_t rows,
				  const size_t vectors, vsum sums[][VECTORS])
{
	const struct conv_epilogue *epilogue = panel->epilogue;
	const ptrdiff_t at = panel->out - panel->call->out;

	if (epilogue->addend) {
		UNROLL
		for (size_t r = 0; r < rows; r++) {
			const char *from = epilogue->addend + at + panel->out_offsets[r];

			UNROLL
			for (size_t v = 0; v < vectors; v++)
				sums[r][v] += load_channels(panel, from, v, vectors);
		}
		clamp_tile(sums, epilogue->min, epilogue->max, rows, vectors);
	}
	if (!epilogue->slopes)
		return;
	UNROLL
	for (size_t v = 0; v < vectors; v++) {
		const vf32 slope = epilogue->has_one_slope ?
					   f32_splat(*epilogue->slopes) :
					   load_channels(panel, (const char *)epilogue->slopes + at,
							 v, vectors);

		UNROLL
		for (size_t r = 0; r < rows; r++)
			sums[r][v] = f32_leak(sums[r][v], slope, false);
	}
}

ALWAYS_INLINE void finish_tile(const struct panel *panel, const size_t rows, const size_t vectors,
			       vsum sums[][VECTORS])
{
	clamp_tile(sums, panel->min, panel->max, rows, vectors);
	if (__builtin_expect(!!panel->epilogue, 0))
		apply_epilogue(panel, rows, vectors, sums);
	store_sums(panel, rows, vectors, sums);
}
#else
#if SIMD_BYTES == 64
/* With one or two vectors to a pixel, four or two pixels share a vector of bytes. */
ALWAYS_INLINE void store_masked(char *out, const uint32_t *offsets, uint64_t mask,
				vsum sums[][VECTORS], const struct coding_vectors *coding,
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

ALWAYS_INLINE void finish_bytes(const struct panel *panel, const size_t rows, const size_t vectors,
				vsum sums[][VECTORS], const enum finish finish)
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
	store_masked(panel->out, panel->out_offsets, first_bits(panel->out_bytes), sums, &coding,
		     rows, vectors, finish);
#else
	vu8 values[MAX_ROWS];

	UNROLL
	for (size_t r = 0; r < rows; r++)
		values[r] = encode(sums[r][0], sums[r][1 % vectors], sums[r][2 % vectors],
				   sums[r][3 % vectors], &coding, finish);
	store_tile(panel, rows, 1, vectors * LANES, values);
#endif
}

ALWAYS_INLINE void finish_tile(const struct panel *panel, const size_t rows, const size_t vectors,
			       vsum sums[][VECTORS])
{
	if (panel->finish == FINISH_SUMS)
		store_sums(panel, rows, vectors, sums);
	else if (panel->finish == FINISH_SATURATED)
		finish_bytes(panel, rows, vectors, sums, FINISH_SATURATED);
	else if (panel->finish == FINISH_FLOAT_SCALED)
		finish_bytes(panel, rows, vectors, sums, FINISH_FLOAT_SCALED);
	else
		finish_bytes(panel, rows, vectors, sums, FINISH_BYTES);
}
#endif

/* The lists of a call's last tile. Where that has rows to spare, they repeat the last pixel. */
struct last_pixels {
	uint32_t in_offsets[MAX_ROWS], out_offsets[MAX_ROWS];
	int32_t starts[MAX_ROWS];
};

ALWAYS_INLINE void list_last_pixels(struct panel *panel, struct last_pixels *last, size_t count)
{
	UNROLL
	for (size_t r = 0; r < MAX_ROWS; r++) {
		const size_t pixel = MIN(r, count - 1);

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
