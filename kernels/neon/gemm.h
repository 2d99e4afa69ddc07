/* SPDX-License-Identifier: MIT */
/* The indirect GEMM on multiplies by lane: a few pixels by four vectors of sums. */
#ifndef KERNELS_NEON_GEMM_H
#define KERNELS_NEON_GEMM_H

/*
 * A step loads up to a vector of each pixel and goes through its lanes. The including file defines:
 *   LANE_BYTES                  the input that a lane stands for
 *   SUM_LANES                   channels in a vector of sums
 *   LANE_WEIGHTS(vectors)       vectors of weights that each lane meets
 *   ROW_STEP                    pixels that one instruction covers
 *   ROWS                        pixels in a tile
 *   LOADS                       an enum weight_loads
 *   arrange(in, rows)           from the loaded pixels to what multiply() takes
 *   multiply(sums, in, weights, index, lane, row)
 *   finish_tile(panel, pixel, rows, vectors, sums)      declared here, defined afterwards
 *
 * A panel has four vectors of channels, or two at the layer's end: what the sums start with, for
 * each of ROW_STEP pixels, and then the weights.
 */
#include "kernels/neon/instructions.h"
#include "kernels/pack.h"

#define VECTORS 4
#define PANEL (VECTORS * SUM_LANES)
#define HALF_PANEL (PANEL / 2)

enum weight_loads {
	LOADS_AHEAD, /* each vector while the one before is in use, which in-order cores need */
	LOADS_PAIRS,
	LOADS_FOURS, /* with two vectors of each pixel, for the fewest instructions; needs 4 rows */
};

static const enum weight_loads loads = LOADS;

/* With LOADS_AHEAD, how many pixels are loaded and arranged before the first multiply. */
#ifndef PIXELS_AHEAD
#define PIXELS_AHEAD 3
#endif

/* One panel's share of a call. */
struct panel {
	const struct conv_layer *layer;
	const struct conv_call *call;
	const vi32 *starts;
	const void *finish; /* what finish_tile() needs besides */
	char *out;
	size_t out_bytes; /* of a pixel */
	size_t segment_bytes;
};

typedef vi32 tile_row[VECTORS];

ALWAYS_INLINE void finish_tile(const struct panel *panel, size_t pixel, size_t rows, size_t vectors,
			       tile_row *sums);

/* The starts and the weights of half a panel. */
static size_t half_panel_bytes(size_t segments, size_t segment_bytes)
{
	return (2 * ROW_STEP + segments * (segment_bytes / LANE_BYTES) * LANE_WEIGHTS(2)) *
	       SIMD_BYTES;
}

static size_t panel_width(size_t channels_left)
{
	return channels_left > HALF_PANEL ? PANEL : HALF_PANEL;
}

/* Out of line, so that the tiles hold no copies of it. */
static __attribute__((noinline)) void store_part(char *to, const vu8 *from, size_t bytes)
{
	for (size_t at = 0; at < bytes; at += SIMD_BYTES)
		copy_short(to + at, from++, MIN(bytes - at, SIMD_BYTES));
}

/* Stores rows of whole_bytes each, unless the layer's channels end before that. */
ALWAYS_INLINE void store_tile(const struct panel *panel, size_t pixel, const size_t rows,
			      const size_t whole_bytes, tile_row *values)
{
	const uint32_t *offsets = panel->call->out_offsets + pixel;
	const size_t vectors = DIV_ROUND_UP(whole_bytes, SIMD_BYTES);
	char *base = panel->out;

	if (__builtin_expect(panel->out_bytes != whole_bytes, 0)) {
		vu8 copy[ROWS * VECTORS];

		UNROLL
		for (size_t i = 0; i < rows * vectors; i++)
			copy[i] = (vu8)values[i / vectors][i % vectors];
		for (size_t r = 0; r < rows; r++)
			store_part(base + offsets[r], copy + r * vectors, panel->out_bytes);
		return;
	}
	UNROLL
	for (size_t r = 0; r < rows; r++) {
		char *out = base + offsets[r];

		UNROLL
		for (size_t v = 0; v < vectors; v++) {
			if (whole_bytes < SIMD_BYTES)
				vst1_u8((uint8_t *)out, vget_low_u8((vu8)values[r][v]));
			else
				i32_store(out + v * SIMD_BYTES, values[r][v]);
		}
	}
}

/* Multiplies the lanes that stand for that many bytes, and returns the next weights. */
ALWAYS_INLINE const vi32 *multiply_lanes(tile_row *sums, vi32 *in, const vi32 *weights,
					 const size_t bytes, const size_t rows,
					 const size_t vectors)
{
	const size_t per_lane = LANE_WEIGHTS(vectors), count = bytes / LANE_BYTES * per_lane;
	const bool by_fours = loads == LOADS_FOURS && count % 4 == 0;
	const vi32 *const first = weights;
	vi32 held[8];

	arrange(in, rows);
	if (by_fours)
		load_next_four(held, 0, &weights);
	UNROLL
	for (size_t i = 0; i < count; i++) {
		if (by_fours && i % 4 == 0 && i + 4 < count)
			load_next_four(held, (i / 4 + 1) % 2, &weights);
		else if (!by_fours && i % 2 == 0)
			load_pair(&held[i % 8], &held[i % 8 + 1], first + i);
		UNROLL
		for (size_t r = 0; r < rows; r += ROW_STEP)
			multiply(sums, in, held[i % 8], i % per_lane, i / per_lane, r);
	}
	return by_fours ? weights : first + count;
}

/* All the same, but that each load comes a few instructions before its use, and not in a crowd. */
ALWAYS_INLINE const vi32 *step_ahead(tile_row *sums, const char *const *pixels, size_t at,
				     const vi32 *weights, const size_t bytes, const size_t rows,
				     const size_t vectors)
{
	const size_t per_lane = LANE_WEIGHTS(vectors), count = bytes / LANE_BYTES * per_lane;
	vi32 in[ROWS], held[2] = { load_single(weights) };

	UNROLL
	for (size_t r = 0; r < MIN(rows, PIXELS_AHEAD); r++)
		in[r] = load_input(pixels[r], at, bytes);
	arrange(in, MIN(rows, PIXELS_AHEAD));
	UNROLL
	for (size_t i = 0; i < count; i++) {
		if (i + 1 < count)
			held[(i + 1) % 2] = load_single(weights + i + 1);
		UNROLL
		for (size_t r = 0; r < rows; r++) {
			multiply(sums, in, held[i % 2], i % per_lane, i / per_lane, r);
			if (!i && r + PIXELS_AHEAD < rows)
				in[r + PIXELS_AHEAD] =
					load_input(pixels[r + PIXELS_AHEAD], at, bytes);
		}
	}
	return weights + count;
}

ALWAYS_INLINE const vi32 *step(tile_row *sums, const char *const *pixels, size_t at,
			       const vi32 *weights, const size_t bytes, const size_t rows,
			       const size_t vectors)
{
	vi32 in[ROWS];

	if (loads == LOADS_AHEAD)
		return step_ahead(sums, pixels, at, weights, bytes, rows, vectors);
	UNROLL
	for (size_t r = 0; r < ROUND_UP(rows, ROW_STEP); r++)
		in[r] = load_input(pixels[MIN(r, rows - 1)], at, bytes);
	return multiply_lanes(sums, in, weights, bytes, rows, vectors);
}

/* Steps of two vectors, through bytes that are a multiple of that. */
ALWAYS_INLINE const vi32 *double_steps(tile_row *sums, const char *const *pixels, size_t at,
				       const vi32 *weights, size_t bytes, const size_t rows,
				       const size_t vectors)
{
	const char *next[ROWS], *const end = pixels[0] + at + bytes;
	vi32 in[2][ROWS];

	UNROLL
	for (size_t r = 0; r < rows; r++)
		next[r] = pixels[r] + at;
	while (next[0] != end) {
		UNROLL
		for (size_t r = 0; r < rows; r++)
			load_next_inputs(&in[0][r], &in[1][r], &next[r]);
		weights = multiply_lanes(sums, in[0], weights, SIMD_BYTES, rows, vectors);
		weights = multiply_lanes(sums, in[1], weights, SIMD_BYTES, rows, vectors);
	}
	return weights;
}

ALWAYS_INLINE void tile(const struct panel *panel, size_t pixel, const size_t rows,
			const size_t vectors)
{
	const uint32_t *segment = panel->layer->segment_offsets;
	const uint32_t *const segments_end = segment + panel->layer->shape.segments;
	const size_t stride = loads == LOADS_FOURS ? 2 * SIMD_BYTES : SIMD_BYTES;
	const size_t whole = ROUND_DOWN(panel->segment_bytes, stride);
	const size_t rest = panel->segment_bytes % stride;
	const vi32 *weights = panel->starts + vectors * ROW_STEP;
	const char *pixels[ROWS];
	tile_row sums[ROWS];

	UNROLL
	for (size_t r = 0; r < rows; r++)
		pixels[r] = panel->call->in + panel->call->in_offsets[pixel + r];
	UNROLL
	for (size_t r = 0; r < ROUND_UP(rows, ROW_STEP); r++) {
		UNROLL
		for (size_t v = 0; v < vectors; v += 2)
			load_pair(&sums[r][v], &sums[r][v + 1],
				  panel->starts + r % ROW_STEP * vectors + v);
	}
	do {
		size_t at = *segment;
		const size_t end = at + whole;

		if (loads == LOADS_FOURS) {
			weights = double_steps(sums, pixels, at, weights, whole, rows, vectors);
			at = end;
		}
		for (; at != end; at += SIMD_BYTES)
			weights = step(sums, pixels, at, weights, SIMD_BYTES, rows, vectors);
		if (!rest)
			continue;
		UNROLL
		for (int power = __builtin_ctz(stride) - 1; power >= __builtin_ctz(LANE_BYTES);
		     power--) {
			const size_t bytes = (size_t)1 << power;

			if (rest & bytes) {
				weights = step(sums, pixels, at, weights, bytes, rows, vectors);
				at += bytes;
			}
		}
	} while (++segment != segments_end);
	finish_tile(panel, pixel, rows, vectors, sums);
}

ALWAYS_INLINE void run_tiles(const struct panel *shared, const size_t vectors)
{
	/* Copies, which the stores cannot alias. */
	const struct conv_layer layer = *shared->layer;
	const struct conv_call call = *shared->call;
	struct panel panel = *shared;
	size_t pixel = 0;

	panel.layer = &layer;
	panel.call = &call;
	for (; pixel + ROWS <= call.pixels; pixel += ROWS)
		tile(&panel, pixel, ROWS, vectors);
	for (; pixel + 2 <= call.pixels; pixel += 2)
		tile(&panel, pixel, 2, vectors);
	if (pixel < call.pixels)
		tile(&panel, pixel, 1, vectors);
}

static __attribute__((noinline)) void run_whole_panel(const struct panel *panel)
{
	run_tiles(panel, VECTORS);
}

static __attribute__((noinline)) void run_half_panel(const struct panel *panel)
{
	run_tiles(panel, VECTORS / 2);
}

/* Runs the panel that begins at that channel. */
ALWAYS_INLINE void run_panel(struct panel *panel, size_t first, size_t out_size)
{
	const size_t channels = MIN(PANEL, panel->call->end_channel - first);

	panel->out = panel->call->out + first * out_size;
	panel->out_bytes = channels * out_size;
	if (panel_width(channels) == PANEL)
		run_whole_panel(panel);
	else
		run_half_panel(panel);
}

#ifndef UNPACK
#define UNPACK NULL
#endif
#ifndef RUN
#define RUN run
#endif

/* Exports the kernel as a family of one, from the functions packed_bytes, pack and run. */
#define GEMM_FAMILY(family, kernel_name, level, type, step_elements, multiply_adds) \
	static const struct conv_kernel kernel = {                                  \
		.name = (kernel_name),                                              \
		.isa = (level),                                                     \
		.operand = (type),                                                  \
		.depth_step = (step_elements),                                      \
		.channel_step = PANEL,                                              \
		.lanes = HALF_PANEL,                                                \
		.rate = (multiply_adds),                                            \
		.packed_bytes = packed_bytes,                                       \
		.pack = pack,                                                       \
		.unpack = UNPACK,                                                   \
		.run = RUN,                                                         \
	};                                                                          \
	const struct conv_family family = { .kernels = &kernel, .count = 1 }

#endif
