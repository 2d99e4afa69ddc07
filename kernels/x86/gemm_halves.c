// SPDX-License-Identifier: MIT
/*
 * The GEMM on AVX-512 for channels that do not fill its vectors well. A vector holds two words of
 * each of eight channels, and a step broadcasts two words of a pixel. So channels count in eights,
 * and a narrow tile loads half as much. Each pair of lanes is added up at the end.
 */
#include "kernels/simd/simd.h"

#define VECTORS 4
#define MAX_ROWS 8

#include "kernels/simd/gemm_finish.h"
#include "kernels/x86/pixel_starts.h"

#define HALF (LANES / 2)
#define MOST_HALVES 5
#define ROWS(halves) ((halves) <= 2 ? 8 : (halves) == 3 ? 6 : 4)
#define STEP_BYTES 8
/* A longer sum of floats would have to be made in parts. */
#define MOST_FLOATS 384

static size_t step_count(const struct conv_shape *shape, enum operand operand)
{
	return DIV_ROUND_UP(shape->depth * operand_size(operand), STEP_BYTES);
}

static size_t header_bytes(size_t channels, enum operand operand)
{
	return DIV_ROUND_UP(channels, LANES) *
	       (operand == OPERAND_F32 ? SIMD_BYTES : sizeof(struct scaling));
}

static enum operand operand_of(const struct conv_filter *filter)
{
	return filter->type == OPERAND_F32 ? OPERAND_F32 : OPERAND_U8;
}

static size_t packed_bytes(const struct conv_filter *filter)
{
	const struct conv_shape *shape = &filter->shape;

	return header_bytes(shape->channels, operand_of(filter)) +
	       DIV_ROUND_UP(shape->channels, HALF) * shape->segments *
		       step_count(shape, operand_of(filter)) * SIMD_BYTES;
}

static void pack(const struct conv_filter *filter, void *packed)
{
	const size_t channels = filter->shape.channels;
	const bool is_float = filter->type == OPERAND_F32;

	for (size_t c = 0; !is_float && c < channels; c += LANES)
		pack_scaling((struct scaling *)packed + c / LANES, filter, c);
	if (is_float && filter->bias)
		memcpy(packed, filter->bias, channels * sizeof(float));
	pack_panel((char *)packed + header_bytes(channels, operand_of(filter)), filter, 0,
		   ROUND_UP(channels, HALF), STEP_BYTES / operand_size(filter->type),
		   is_float ? OPERAND_F32 : OPERAND_S8);
}

ALWAYS_INLINE vi32 add(vi32 a, vi32 b, const bool is_float)
{
	return is_float ? (vi32)((vf32)a + (vf32)b) : (vi32)((vu32)a + (vu32)b);
}

ALWAYS_INLINE vi32 add_pairs(vi32 low, vi32 high, const bool is_float)
{
	const vi32 evens = { 0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30 };

	return add((vi32)_mm512_permutex2var_epi32((vint)low, (vint)evens, (vint)high),
		   (vi32)_mm512_permutex2var_epi32((vint)low, (vint)(evens + 1), (vint)high),
		   is_float);
}

ALWAYS_INLINE vi32 load_pair(const char *from, const bool is_odd)
{
	int64_t bits;

	if (is_odd)
		return (vi32)_mm512_maskz_mov_epi32(0x5555, (vint)word_splat(from));
	memcpy(&bits, from, sizeof(bits));
	return (vi32)_mm512_set1_epi64(bits);
}

ALWAYS_INLINE void hide_sums(vi32 sums[][MOST_HALVES], const size_t halves)
{
	const size_t count = ROWS(halves) * halves;

	UNROLL
	for (size_t i = 0; i < count; i++)
		sums[i / halves][i % halves] = opaque(sums[i / halves][i % halves]);
}

ALWAYS_INLINE void multiply_step(vi32 sums[][MOST_HALVES], const char *const *in, size_t at,
				 const vi32 *weights, const size_t halves, const bool is_float,
				 const bool is_odd)
{
	const size_t rows = ROWS(halves);
	vi32 held[MOST_HALVES];

	UNROLL
	for (size_t h = 0; h < halves; h++)
		held[h] = weights[h];
	UNROLL
	for (size_t r = 0; r < rows; r++) {
		const vi32 words = load_pair(in[r] + at, is_odd);

		UNROLL
		for (size_t h = 0; h < halves; h++)
			sums[r][h] = is_float ? words_fma(sums[r][h], words, held[h]) :
						i32_dot_u8(sums[r][h], words, held[h]);
	}
}

ALWAYS_INLINE void run_tile(const struct panel *panel, size_t pixel, const size_t halves,
			    const bool is_float)
{
	const size_t rows = ROWS(halves), vectors = DIV_ROUND_UP(halves, 2);
	const size_t header = is_float ? 1 : sizeof(struct scaling) / SIMD_BYTES;
	const uint32_t *segment = panel->layer->segment_offsets;
	const uint32_t *const last = segment + panel->layer->shape.segments;
	const vi32 *weights = panel->packed + vectors * header;
	vi32 sums[MAX_ROWS][MOST_HALVES], totals[MAX_ROWS][VECTORS];
	const char *in[MAX_ROWS];

	UNROLL
	for (size_t r = 0; r < rows; r++) {
		in[r] = panel->call->in + panel->in_offsets[pixel + r];
		UNROLL
		for (size_t h = 0; h < halves; h++)
			sums[r][h] = (vi32){};
	}
	hide_sums(sums, halves);
	do {
		size_t at = *segment, end = at + ROUND_DOWN(panel->segment_bytes, STEP_BYTES);

		do {
			multiply_step(sums, in, at, weights, halves, is_float, false);
			weights += halves;
			at += STEP_BYTES;
		} while (at != end);
		/* The float beyond an odd segment could be NaN. */
		if (is_float && panel->segment_bytes % STEP_BYTES) {
			multiply_step(sums, in, at, weights, halves, true, true);
			weights += halves;
		}
	} while (++segment != last);
	hide_sums(sums, halves);
	UNROLL
	for (size_t i = 0; i < rows * vectors; i++) {
		const size_t r = i / vectors, v = i % vectors;
		const vi32 pairs =
			add_pairs(sums[r][2 * v], sums[r][MIN(2 * v + 1, halves - 1)], is_float);

		totals[r][v] = add(pairs, panel->packed[v * header], is_float);
		if (!is_float && panel->pixel_starts)
			totals[r][v] =
				add(totals[r][v], i32_splat(panel->pixel_starts[pixel + r]), false);
	}
	finish_tile(panel, pixel, rows, vectors, totals, is_float);
}

ALWAYS_INLINE void run_tiles(struct panel *panel, const size_t halves, const bool is_float)
{
	const size_t rows = ROWS(halves);
	struct last_pixels last;

	for (size_t pixel = 0, pixels = panel->call->pixels; pixel < pixels; pixel += rows) {
		if (pixel + rows > pixels) {
			list_last_pixels(panel, &last, pixel, pixels, rows);
			pixel = pixels = 0;
		}
		run_tile(panel, pixel, halves, is_float);
	}
}

#define FUNCTIONS(halves)                                      \
	static void run_floats_##halves(struct panel *panel)   \
	{                                                      \
		run_tiles(panel, halves, true);                \
	}                                                      \
	static void run_integers_##halves(struct panel *panel) \
	{                                                      \
		run_tiles(panel, halves, false);               \
	}

FUNCTIONS(1)
FUNCTIONS(2)
FUNCTIONS(3)
FUNCTIONS(5)

/* Four halves are two whole vectors, which the ordinary GEMM does as well. */
static void (*const functions[MOST_HALVES + 1][2])(struct panel *panel) = {
	[1] = { run_integers_1, run_floats_1 },
	[2] = { run_integers_2, run_floats_2 },
	[3] = { run_integers_3, run_floats_3 },
	[5] = { run_integers_5, run_floats_5 },
};

static void run(const struct conv_layer *layer, const struct conv_call *call, enum operand operand)
{
	const bool is_float = operand == OPERAND_F32;
	struct panel panel = {
		.layer = layer,
		.call = call,
		.packed = layer->packed,
		.in_offsets = call->in_offsets,
		.out_offsets = call->out_offsets,
		.out = call->out,
		.out_bytes = layer->shape.channels * (is_float || layer->writes_sums ? 4 : 1),
		.segment_bytes = is_float ? layer->shape.depth * sizeof(float) :
					    ROUND_UP(layer->shape.depth, STEP_BYTES),
		.finish = is_float ? FINISH_FLOAT : integer_finish(layer),
	};

	if (!is_float)
		panel.pixel_starts = find_pixel_starts(layer, call);
	functions[DIV_ROUND_UP(layer->shape.channels, HALF)][is_float](&panel);
}

static uint64_t cycles(const struct conv_request *request, enum operand operand)
{
	const struct conv_shape *shape = &request->shape;
	const size_t halves = DIV_ROUND_UP(shape->channels, HALF), pixels = request->pixels;
	const size_t steps = shape->segments * step_count(shape, operand);
	double pixel;

	if (halves > MOST_HALVES || !functions[halves][0] || !pixels)
		return UINT64_MAX;
	if (operand == OPERAND_F32 &&
	    (shape->depth < 2 || shape->segments * shape->depth > MOST_FLOATS))
		return UINT64_MAX;
	pixel = (double)steps * MAX((double)halves, NARROW_STEP) / MULTIPLIES_PER_CYCLE +
		(double)(DIV_ROUND_UP(halves, 2) * (operand == OPERAND_F32 ? 4 : 7));
	return (uint64_t)(pixel * (double)ROUND_UP(pixels, ROWS(halves)) / (double)pixels);
}

#define KERNEL(prefix, type)                                                                   \
	static void prefix##_run(const struct conv_layer *layer, const struct conv_call *call) \
	{                                                                                      \
		run(layer, call, type);                                                        \
	}                                                                                      \
	static uint64_t prefix##_cycles(const struct conv_request *request)                    \
	{                                                                                      \
		return cycles(request, type);                                                  \
	}

KERNEL(f32, OPERAND_F32)
KERNEL(u8, OPERAND_U8)

#define ROW(prefix, type)                                                                \
	.name = SIMD_NAME(#prefix "_gemm_halves"), .isa = SIMD_LEVEL, .operand = (type), \
	.channel_step = VECTORS * LANES, .lanes = HALF, .cycles = prefix##_cycles,       \
	.packed_bytes = packed_bytes, .pack = pack, .run = prefix##_run

static const struct conv_kernel kernels[] = {
	{ ROW(f32, OPERAND_F32), .depth_step = 1, .sums_across_lanes = true },
	{ ROW(u8, OPERAND_U8), .depth_step = STEP_BYTES, .can_scale = scaling_fits },
};

const struct conv_family SIMD_SYMBOL(gemm_halves) = { .kernels = kernels,
						      .count = ARRAY_SIZE(kernels) };
