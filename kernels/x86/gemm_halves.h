/* SPDX-License-Identifier: MIT */
/*
 * The GEMM for channels that do not fill its vectors well. A vector holds two words of each of half
 * as many channels, and a step broadcasts two words of a pixel. So channels count in half vectors,
 * and a narrow tile loads half as much. Each pair of lanes is added up at the end.
 *
 * The including file defines OPERAND, IS_FLOAT and multiply_add().
 */
#ifndef KERNELS_X86_GEMM_HALVES_H
#define KERNELS_X86_GEMM_HALVES_H

#define VECTORS 4
#define MAX_ROWS 8

#include "kernels/simd/gemm_finish.h"

#if !IS_FLOAT
#include "kernels/x86/pixel_starts.h"
#endif

#if SIMD_BYTES == 64
#define MOST_HALVES 5
#define ROWS(halves) ((halves) <= 2 ? 8 : (halves) == 3 ? 6 : 4)
#else
#define MOST_HALVES 3
#define ROWS(halves) ((halves) == 1 ? 8 : (halves) == 2 ? 6 : 4)
#endif

#define HALF (LANES / 2)
#define STEP_BYTES 8
#define ELEMENT_BYTES (IS_FLOAT ? 4 : OPERAND == OPERAND_S16 ? 2 : 1)
#define HEADER_VECTORS (IS_FLOAT ? 1 : sizeof(struct scaling) / SIMD_BYTES)
/* A longer sum of floats would have to be made in parts. */
#define MOST_FLOATS 384

static size_t step_count(const struct conv_shape *shape)
{
	return shape->segments * DIV_ROUND_UP(shape->depth * ELEMENT_BYTES, STEP_BYTES);
}

static size_t header_bytes(size_t channels)
{
	return DIV_ROUND_UP(channels, LANES) * HEADER_VECTORS * SIMD_BYTES;
}

static size_t packed_bytes(const struct conv_filter *filter)
{
	const struct conv_shape *shape = &filter->shape;

	return header_bytes(shape->channels) +
	       DIV_ROUND_UP(shape->channels, HALF) * step_count(shape) * SIMD_BYTES;
}

static void pack(const struct conv_filter *filter, void *packed)
{
	const size_t channels = filter->shape.channels;

	for (size_t c = 0; !IS_FLOAT && c < channels; c += LANES)
		pack_scaling((struct scaling *)packed + c / LANES, filter, c);
	if (IS_FLOAT && filter->bias)
		memcpy(packed, filter->bias, channels * sizeof(float));
	pack_panel((char *)packed + header_bytes(channels), filter, 0, ROUND_UP(channels, HALF),
		   STEP_BYTES / ELEMENT_BYTES, OPERAND == OPERAND_U8 ? OPERAND_S8 : OPERAND);
}

ALWAYS_INLINE vsum add(vsum a, vsum b)
{
	return IS_FLOAT ? a + b : (vsum)((vu32)a + (vu32)b);
}

ALWAYS_INLINE vsum add_pairs(vsum low, vsum high)
{
#if SIMD_BYTES == 64
	const vi32 evens = { 0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30 };

	return add((vsum)_mm512_permutex2var_ps((vf32)low, (vint)evens, (vf32)high),
		   (vsum)_mm512_permutex2var_ps((vf32)low, (vint)(evens + 1), (vf32)high));
#else
	return (vsum)order_halves((vint)_mm256_hadd_ps(low, high));
#endif
}

ALWAYS_INLINE vsum load_pair(const char *from, const bool is_odd)
{
	double bits;

	if (is_odd)
		return (vsum)((vint)word_splat(from) & UINT32_MAX);
	memcpy(&bits, from, sizeof(bits));
	return (vsum)AVX(set1_pd)(bits);
}

ALWAYS_INLINE void hide_halves(vsum sums[][MOST_HALVES], const size_t halves)
{
	const size_t count = ROWS(halves) * halves;

	UNROLL
	for (size_t i = 0; !IS_FLOAT && i < count; i++)
		sums[i / halves][i % halves] = (vsum)opaque((vi32)sums[i / halves][i % halves]);
}

ALWAYS_INLINE void multiply_step(vsum sums[][MOST_HALVES], const char *const *in, size_t at,
				 const vi32 *weights, const size_t halves, const bool is_odd)
{
	const size_t rows = ROWS(halves);
	vsum held[MOST_HALVES];

	UNROLL
	for (size_t h = 0; h < halves; h++)
		held[h] = (vsum)weights[h];
	UNROLL
	for (size_t r = 0; r < rows; r++) {
		const vsum words = load_pair(in[r] + at, is_odd);

		UNROLL
		for (size_t h = 0; h < halves; h++)
			sums[r][h] = multiply_add(sums[r][h], words, held[h]);
	}
}

ALWAYS_INLINE void run_tile(const struct panel *panel, const size_t halves)
{
	const size_t rows = ROWS(halves), vectors = DIV_ROUND_UP(halves, 2);
	const uint32_t *segment = panel->segment_offsets;
	const uint32_t *const last = segment + panel->end_segment;
	const vi32 *weights = panel->packed + vectors * HEADER_VECTORS;
	vsum sums[MAX_ROWS][MOST_HALVES], totals[MAX_ROWS][VECTORS];
	const char *in[MAX_ROWS];

	UNROLL
	for (size_t r = 0; r < rows; r++) {
		in[r] = panel->in + panel->in_offsets[r];
		UNROLL
		for (size_t h = 0; h < halves; h++)
			sums[r][h] = (vsum){};
	}
	hide_halves(sums, halves);
	do {
		size_t at = *segment, end = at + ROUND_DOWN(panel->segment_bytes, STEP_BYTES);
		const char *next = in[rows - 1] + end;

		do {
			/* A 1x1 layer's next pixels follow. The CPU cannot tell from so many short
			 * runs. */
			__builtin_prefetch(next, 0, 2);
			next += STEP_BYTES * rows;
			multiply_step(sums, in, at, weights, halves, false);
			weights += halves;
			at += STEP_BYTES;
		} while (__builtin_expect(at != end, 1));
		/* The float beyond an odd segment could be NaN. */
		if (IS_FLOAT && panel->segment_bytes % STEP_BYTES) {
			multiply_step(sums, in, at, weights, halves, true);
			weights += halves;
		}
	} while (++segment != last);
	hide_halves(sums, halves);
	__asm__("" : : : "memory");
	UNROLL
	for (size_t i = 0; i < rows * vectors; i++) {
		const size_t r = i / vectors, v = i % vectors;

		totals[r][v] = add(add_pairs(sums[r][2 * v], sums[r][MIN(2 * v + 1, halves - 1)]),
				   (vsum)panel->packed[v * HEADER_VECTORS]);
		if (OPERAND == OPERAND_U8 && panel->pixel_starts)
			totals[r][v] = add(totals[r][v], (vsum)i32_splat(panel->pixel_starts[r]));
	}
	finish_tile(panel, rows, vectors, totals);
}

ALWAYS_INLINE void run_tiles(struct panel *panel, const size_t halves)
{
	const size_t rows = ROWS(halves);
	struct last_pixels last;

	for (ptrdiff_t left = (ptrdiff_t)panel->call->pixels; left > 0; left -= (ptrdiff_t)rows) {
		if ((size_t)left < rows)
			list_last_pixels(panel, &last, (size_t)left);
		run_tile(panel, halves);
		pass_pixels(panel, rows, OPERAND == OPERAND_U8);
	}
}

#define DEFINE_TILES(halves)                             \
	static void halves_##halves(struct panel *panel) \
	{                                                \
		run_tiles(panel, halves);                \
	}

DEFINE_TILES(1)
DEFINE_TILES(2)
DEFINE_TILES(3)
#if MOST_HALVES == 5
DEFINE_TILES(5)
#endif

/* Four halves are two whole vectors, which the ordinary GEMM does as well. */
static void (*const functions[MOST_HALVES + 1])(struct panel *panel) = {
	[1] = halves_1,
	[2] = halves_2,
	[3] = halves_3,
#if MOST_HALVES == 5
	[5] = halves_5,
#endif
};

static void run(const struct conv_layer *layer, const struct conv_call *call)
{
	const size_t bytes = layer->shape.depth * ELEMENT_BYTES;
	struct panel panel;

	panel_init(&panel, layer, call, IS_FLOAT ? bytes : ROUND_UP(bytes, STEP_BYTES));
	panel.packed = layer->packed;
	panel.out = call->out;
	panel.out_bytes = layer->shape.channels * (IS_FLOAT || layer->writes_sums ? 4 : 1);
#if !IS_FLOAT
	if (OPERAND == OPERAND_U8)
		panel.pixel_starts = find_pixel_starts(layer, call);
#endif
	functions[DIV_ROUND_UP(layer->shape.channels, HALF)](&panel);
}

static uint64_t cycles(const struct conv_request *request)
{
	const struct conv_shape *shape = &request->shape;
	const size_t halves = DIV_ROUND_UP(shape->channels, HALF), pixels = request->pixels;
	double pixel;

	if (halves > MOST_HALVES || !functions[halves] || !pixels)
		return UINT64_MAX;
	if (IS_FLOAT && (shape->depth < 2 || shape->segments * shape->depth > MOST_FLOATS))
		return UINT64_MAX;
	pixel = (double)step_count(shape) * MAX((double)halves, NARROW_STEP) /
			MULTIPLIES_PER_CYCLE +
		(double)(DIV_ROUND_UP(halves, 2) * (IS_FLOAT ? 4 : 7));
	/* Without masks the tiles are smaller, and odd channels go through store_ragged(). */
	if (SIMD_BYTES < 64)
		pixel = pixel * 1.15 + (shape->channels % HALF ? 8 : 0);
	return (uint64_t)(pixel * (double)ROUND_UP(pixels, ROWS(halves)) / (double)pixels);
}

/* Exports the kernel as a family of one. */
#define HALVES_FAMILY(family, kernel_name)                               \
	static const struct conv_kernel kernel = {                       \
		.name = SIMD_NAME(kernel_name),                          \
		.isa = SIMD_LEVEL,                                       \
		.operand = OPERAND,                                      \
		.depth_step = IS_FLOAT ? 1 : STEP_BYTES / ELEMENT_BYTES, \
		.channel_step = VECTORS * LANES,                         \
		.lanes = HALF,                                           \
		.cycles = cycles,                                        \
		.sums_across_lanes = IS_FLOAT,                           \
		.packs_slowly = true,                                    \
		.takes_epilogue = IS_FLOAT,                              \
		.can_scale = IS_FLOAT ? NULL : scaling_fits,             \
		.packed_bytes = packed_bytes,                            \
		.pack = pack,                                            \
		.run = run,                                              \
	};                                                               \
	const struct conv_family SIMD_SYMBOL(family) = { .kernels = &kernel, .count = 1 }

#endif
