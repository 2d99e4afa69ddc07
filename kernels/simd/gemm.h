/* SPDX-License-Identifier: MIT */
/* The register-tiled indirect GEMM, for any operand. */
#ifndef KERNELS_SIMD_GEMM_H
#define KERNELS_SIMD_GEMM_H

/*
 * The including file defines OPERAND and multiply_add(). A step multiplies one 32-bit word of each
 * pixel, broadcast, with one word of each channel. Weights lie in panels of up to VECTORS vectors
 * of channels: first what each vector starts and finishes with, then the steps.
 */
#include "kernels/simd/pack_words.h"

#if SIMD_BYTES == 64
#define VECTORS 4
#define ROWS(vectors) ((vectors) == 4 ? 6 : 8)
#define MAX_ROWS 8
#elif defined(SIMD_PORTABLE)
#define VECTORS 2
#define ROWS(vectors) 2
#define MAX_ROWS 2
#else
#define VECTORS 2
#define ROWS(vectors) ((vectors) == 2 ? 6 : 8)
#define MAX_ROWS 8
#endif

#include "kernels/simd/gemm_finish.h"

#define IS_FLOAT (OPERAND == OPERAND_F32)
#define STEP (IS_FLOAT ? 1 : OPERAND == OPERAND_S16 ? 2 : 4)
#define SMALL_ROWS 4
#define FAR_APART_CHANNELS 256
/* The cycles of a step that waits for the one before. Only a fused multiply-add takes long. */
#ifdef SIMD_VNNI
#define LATENCY 4
#else
#define LATENCY (IS_FLOAT ? 4 : 2)
#endif
#define PANEL (VECTORS * LANES)
#define HEADER_VECTORS (IS_FLOAT ? 1 : sizeof(struct scaling) / SIMD_BYTES)

/* A long sum of floats errs less if it is made of parts that start from zero. They are this long.
 */
#define PART_STEPS 128
#define MOST_PART_STEPS (PART_STEPS * 3 / 2)
/* So much of a panel stays in the second-level cache while all pixels pass. */
#define SLAB_BYTES ((size_t)384 << 10)

/* The bytes of LANES channels. */
static size_t column_bytes(const struct conv_shape *shape)
{
	return (HEADER_VECTORS + shape->segments * DIV_ROUND_UP(shape->depth, STEP)) * SIMD_BYTES;
}

static size_t gemm_packed_bytes(const struct conv_filter *filter)
{
	return DIV_ROUND_UP(filter->shape.channels, LANES) * column_bytes(&filter->shape);
}

static void gemm_pack(const struct conv_filter *filter, void *packed)
{
	size_t channels = filter->shape.channels;
	vi32 *next = packed;

	for (size_t first = 0; first < channels; first += PANEL) {
		size_t end = MIN(first + PANEL, channels);

		for (size_t c = first; c < end; c += LANES, next += HEADER_VECTORS) {
			if (!IS_FLOAT)
				pack_scaling((struct scaling *)next, filter, c);
			else if (filter->bias)
				memcpy(next, (const float *)filter->bias + c,
				       MIN(LANES, end - c) * 4);
		}
		if (OPERAND == OPERAND_S16 && filter->type == OPERAND_S16)
			next = pack_words((vu8 *)next, filter, first, end, OPERAND_F32);
		else
			next = pack_words((vu8 *)next, filter, first, end,
					  OPERAND == OPERAND_U8 ? OPERAND_S8 : OPERAND);
	}
}

static inline void gemm_unpack(const struct conv_shape *shape, const void *packed, size_t channel,
			       float *weights)
{
	const size_t count = shape->segments * shape->depth, first = ROUND_DOWN(channel, PANEL);
	const size_t width = ROUND_UP(MIN(PANEL, shape->channels - first), LANES);
	const float *from = (const float *)packed + first * (1 + count) + channel - first;

	for (size_t i = 0; i < count; i++)
		weights[i] = from[(1 + i) * width];
}

ALWAYS_INLINE void hide_sums(vi32 sums[][VECTORS], const size_t rows, const size_t vectors)
{
	UNROLL
	for (size_t i = 0; i < rows * vectors; i++)
		sums[i / vectors][i % vectors] = opaque(sums[i / vectors][i % vectors]);
}

ALWAYS_INLINE void add_pixel_starts(vi32 sums[][VECTORS], const int32_t *starts, const size_t rows,
				    const size_t vectors)
{
	UNROLL
	for (size_t i = 0; i < rows * vectors; i++)
		sums[i / vectors][i % vectors] = (vi32)((vu32)sums[i / vectors][i % vectors] +
							(uint32_t)starts[i / vectors]);
}

ALWAYS_INLINE void multiply_step(vi32 sums[][VECTORS], const char *const *in, size_t at,
				 const vi32 *weights, const size_t rows, const size_t vectors)
{
	vi32 held[VECTORS];

	UNROLL
	for (size_t v = 0; v < vectors; v++)
		held[v] = weights[v];
	UNROLL
	for (size_t r = 0; r < rows; r++) {
		vi32 word = word_splat(in[r] + at);

		UNROLL
		for (size_t v = 0; v < vectors; v++)
			sums[r][v] = multiply_add(sums[r][v], word, held[v]);
		/* Or GCC loads words early, and spills sums to make room. */
		if (IS_FLOAT && SIMD_BYTES > 16 && rows * vectors > 8)
			__asm__ volatile(""
					 : "+v"(sums[r][0]), "+v"(sums[r][vectors - 1])
					 :
					 : "memory");
	}
}

/* The same bytes of some segments. */
struct part {
	size_t segment, end_segment;
	size_t offset, bytes;
};

/* Returns the weights that follow. */
ALWAYS_INLINE const vi32 *multiply_part(struct panel *panel, vi32 sums[][VECTORS],
					const char *const *in, const vi32 *weights,
					struct part part, const size_t rows, const size_t vectors)
{
	const uint32_t *offsets = panel->layer->segment_offsets;
	const bool is_largest = vectors == VECTORS && rows == ROWS(VECTORS);
	/* With AVX2's small tile, the loop's own instructions would be a fifth of all. */
	const size_t steps = is_largest && SIMD_BYTES == 32 ? 2 : 1;
	const char *prefetch = panel->prefetch;

	hide_sums(sums, rows, vectors);
	do {
		size_t at = offsets[part.segment] + part.offset, end = at + part.bytes;

		if (steps == 2 && part.bytes & 4) {
			multiply_step(sums, in, at, weights, rows, vectors);
			weights += vectors;
			at += 4;
			if (at == end)
				continue;
		}
		do {
			if (is_largest) {
				__builtin_prefetch(prefetch, 0, 2);
				prefetch += steps * SIMD_BYTES;
			}
			UNROLL
			for (size_t i = 0; i < steps; i++)
				multiply_step(sums, in, at + 4 * i, weights + i * vectors, rows,
					      vectors);
			weights += steps * vectors;
			at += 4 * steps;
		} while (at != end);
	} while (++part.segment < part.end_segment);
	hide_sums(sums, rows, vectors);
	panel->prefetch = prefetch;
	return weights;
}

/* GCC would keep a zero in a register that the tile needs. */
ALWAYS_INLINE vi32 fresh_zero(void)
{
	vi32 zero = {};

#ifdef SIMD_X86
	__asm__ volatile("vxorps %x0, %x0, %x0" : "=v"(zero));
#endif
	return zero;
}

/* Pixels whose part is outside the input read zeros. Returns whether any is inside. */
ALWAYS_INLINE bool aim_at_part(const struct panel *panel, size_t pixel, const char **in,
			       struct part part, const size_t rows)
{
	static const float zeros[MOST_PART_STEPS] __attribute__((aligned(CACHE_LINE)));
	const uintptr_t outside =
		(uintptr_t)zeros - panel->layer->segment_offsets[part.segment] - part.offset;
	bool any = false;

	UNROLL
	for (size_t r = 0; r < rows; r++) {
		const bool is_inside = panel->pixel_starts[pixel + r] >> part.segment & 1;

		/* NOLINTNEXTLINE(performance-no-int-to-ptr): the offsets are added again */
		in[r] = is_inside ? panel->call->in + panel->in_offsets[pixel + r] :
				    (const char *)outside;
		any |= is_inside;
	}
	return any;
}

ALWAYS_INLINE void resume_totals(vf32 *totals, const struct panel *panel, size_t pixel,
				 const size_t rows, const size_t vectors)
{
	for (size_t r = 0; r < rows; r++) {
		const char *out = panel->out + panel->out_offsets[pixel + r];

		for (size_t at = 0; at < panel->out_bytes; at += SIMD_BYTES)
			copy_short(&totals[r * vectors + at / SIMD_BYTES], out + at,
				   MIN(panel->out_bytes - at, SIMD_BYTES));
	}
}

ALWAYS_INLINE const vi32 *segment_weights(const struct panel *panel, size_t segment,
					  const size_t vectors)
{
	return panel->packed + (HEADER_VECTORS + segment * panel->segment_bytes / 4) * vectors;
}

ALWAYS_INLINE void multiply_in_parts(struct panel *panel, size_t pixel, vi32 sums[][VECTORS],
				     const char **in, const vi32 *weights, const size_t rows,
				     const size_t vectors)
{
	vf32 room[MAX_ROWS * VECTORS], *totals = room;
	struct part part = { .segment = panel->first_segment };

	/* Kept in registers, the totals would push the sums out. */
	__asm__("" : "+r"(totals));
	UNROLL
	for (size_t i = 0; i < rows * vectors; i++)
		totals[i] = (vf32)sums[i / vectors][i % vectors];
	if (part.segment)
		resume_totals(totals, panel, pixel, rows, vectors);
	do {
		/* What lies in memory is read again, and so takes no register meanwhile. */
		__asm__("" : "+r"(panel) : : "memory");
		part.end_segment = MIN(part.segment + panel->part_segments, panel->end_segment);
		part.bytes = MIN(panel->part_bytes, panel->segment_bytes - part.offset);
		if (!panel->pixel_starts || aim_at_part(panel, pixel, in, part, rows)) {
			UNROLL
			for (size_t i = 0; i < rows * vectors; i++)
				sums[i / vectors][i % vectors] = fresh_zero();
			weights = multiply_part(panel, sums, in, weights, part, rows, vectors);
			__asm__("" : "+r"(panel) : : "memory");
			UNROLL
			for (size_t i = 0; i < rows * vectors; i++)
				totals[i] += (vf32)sums[i / vectors][i % vectors];
		} else {
			weights += part.bytes / sizeof(float) * vectors;
		}
		part.offset += part.bytes;
		if (part.offset == panel->segment_bytes)
			part = (struct part){ .segment = part.end_segment };
	} while (part.segment < panel->end_segment);
	UNROLL
	for (size_t i = 0; i < rows * vectors; i++)
		sums[i / vectors][i % vectors] = (vi32)totals[i];
}

ALWAYS_INLINE void tile(struct panel *panel, size_t pixel, const size_t rows, const size_t vectors,
			const bool has_parts)
{
	const struct part whole = { .end_segment = panel->layer->shape.segments,
				    .bytes = panel->segment_bytes };
	const vi32 *weights = segment_weights(panel, has_parts ? panel->first_segment : 0, vectors);
	vi32 sums[MAX_ROWS][VECTORS];
	const char *in[MAX_ROWS];

	UNROLL
	for (size_t r = 0; r < rows; r++) {
		in[r] = panel->call->in + panel->in_offsets[pixel + r];
		UNROLL
		for (size_t v = 0; v < vectors; v++)
			sums[r][v] = panel->packed[v * HEADER_VECTORS];
	}
	if (OPERAND == OPERAND_U8 && panel->pixel_starts)
		add_pixel_starts(sums, panel->pixel_starts + pixel, rows, vectors);
	if (has_parts)
		multiply_in_parts(panel, pixel, sums, in, weights, rows, vectors);
	else
		multiply_part(panel, sums, in, weights, whole, rows, vectors);
	finish_tile(panel, pixel, rows, vectors, sums, IS_FLOAT);
	/* A panel's stores lie too far apart for the CPU to see the next one's coming. */
	if (IS_FLOAT && !has_parts && vectors == VECTORS && SIMD_BYTES == 32 &&
	    rows == ROWS(VECTORS) && panel->layer->shape.channels >= FAR_APART_CHANNELS &&
	    panel->segment_bytes >= CACHE_LINE) {
		UNROLL
		for (size_t r = 0; r < rows; r++)
			__builtin_prefetch(panel->out + panel->out_offsets[pixel + r] +
						   PANEL * sizeof(float),
					   0, 2);
	}
}

/* The pixels that are left take one small tile, as each would read all of the weights again. */
ALWAYS_INLINE void run_panel(struct panel *panel, const size_t vectors, const bool has_parts)
{
	const size_t rows = ROWS(vectors);
	size_t pixel = 0, pixels = panel->call->pixels;
	struct last_pixels last;

	panel->prefetch = (const char *)segment_weights(panel, panel->end_segment, vectors);
	for (size_t tiles = 0; pixel + MIN(rows, SMALL_ROWS + 1) <= pixels;
	     tiles++, pixel += rows) {
		/* The first tiles fetch the next panel; later ones have nothing to fetch. */
		if (tiles >= VECTORS)
			panel->prefetch = (const char *)segment_weights(
				panel, has_parts ? panel->first_segment : 0, vectors);
		if (pixel + rows > pixels) {
			list_last_pixels(panel, &last, pixel, pixels, rows);
			pixel = 0;
			pixels = rows;
		}
		tile(panel, pixel, rows, vectors, has_parts);
	}
	if (pixel + 1 == pixels) {
		tile(panel, pixel, 1, vectors, has_parts);
	} else if (pixel + 2 == pixels && rows == 6) {
		tile(panel, pixel, 2, vectors, has_parts);
	} else if (pixel < pixels && rows > SMALL_ROWS) {
		list_last_pixels(panel, &last, pixel, pixels, SMALL_ROWS);
		tile(panel, 0, SMALL_ROWS, vectors, has_parts);
	}
}

/* Each has a function of its own, in which no pointer has to leave its register. */
#define PANEL_FUNCTION(vectors)                                                        \
	static __attribute__((noinline)) void run_parts_##vectors(struct panel *panel) \
	{                                                                              \
		run_panel(panel, vectors, true);                                       \
	}                                                                              \
	static __attribute__((noinline)) void run_whole_##vectors(struct panel *panel) \
	{                                                                              \
		run_panel(panel, vectors, false);                                      \
	}                                                                              \
	static void run_panel_##vectors(struct panel *panel)                           \
	{                                                                              \
		if (IS_FLOAT && panel->part_bytes)                                     \
			run_parts_##vectors(panel);                                    \
		else                                                                   \
			run_whole_##vectors(panel);                                    \
	}

PANEL_FUNCTION(1)
PANEL_FUNCTION(2)
#if VECTORS == 4
PANEL_FUNCTION(3)
PANEL_FUNCTION(4)
#endif

static void (*const panel_functions[VECTORS])(struct panel *panel) = {
	run_panel_1,
	run_panel_2,
#if VECTORS == 4
	run_panel_3,
	run_panel_4,
#endif
};

ALWAYS_INLINE struct panel panel_at(const struct conv_layer *layer, const struct conv_call *call,
				    size_t first)
{
	const size_t out_size = IS_FLOAT || layer->writes_sums ? 4 : 1;

	return (struct panel){
		.layer = layer,
		.call = call,
		.packed = (const vi32 *)((const char *)layer->packed +
					 first / LANES * column_bytes(&layer->shape)),
		.in_offsets = call->in_offsets,
		.out_offsets = call->out_offsets,
		.out = call->out + first * out_size,
		.out_bytes = MIN(PANEL, call->end_channel - first) * out_size,
		.segment_bytes = DIV_ROUND_UP(layer->shape.depth, STEP) * 4,
		.end_segment = layer->shape.segments,
		.finish = IS_FLOAT ? FINISH_FLOAT : integer_finish(layer),
	};
}

/* A sum that is little longer than a part stays whole. */
static inline void divide_sums(struct panel *panel)
{
	const struct conv_shape *shape = &panel->layer->shape;
	const size_t most = MOST_PART_STEPS;

	if (!IS_FLOAT || (shape->segments * shape->depth <= most && !panel->pixel_starts))
		return;
	panel->part_segments = panel->pixel_starts ? 1 : MAX(PART_STEPS / shape->depth, 1);
	panel->part_bytes = (shape->depth <= most ? shape->depth : PART_STEPS) * sizeof(float);
}

/* Each segment is at least a part, so the sums are made in the same order as in one pass. */
static __attribute__((noinline)) void run_slabs(const struct panel *whole, size_t vectors)
{
	const size_t segments = whole->end_segment;
	const size_t each = MAX(SLAB_BYTES / (whole->segment_bytes * vectors * LANES), 1);
	struct conv_layer unclamped = *whole->layer;

	unclamped.min = -__builtin_inff();
	unclamped.max = __builtin_inff();
	for (size_t first = 0; first < segments; first += each) {
		struct panel slab = *whole;

		slab.first_segment = first;
		slab.end_segment = MIN(first + each, segments);
		if (slab.end_segment < segments)
			slab.layer = &unclamped;
		panel_functions[vectors - 1](&slab);
	}
}

static void gemm_run_from(const struct conv_layer *layer, const struct conv_call *call,
			  const int32_t *pixel_starts)
{
	for (size_t first = call->first_channel; first < call->end_channel; first += PANEL) {
		const size_t vectors = DIV_ROUND_UP(MIN(PANEL, call->end_channel - first), LANES);
		struct panel panel = panel_at(layer, call, first);

		panel.pixel_starts = pixel_starts;
		divide_sums(&panel);
		if (IS_FLOAT && panel.part_segments == 1 && call->pixels > MAX_ROWS &&
		    vectors * column_bytes(&layer->shape) > SLAB_BYTES * 3 / 2)
			run_slabs(&panel, vectors);
		else
			/* NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): no panel is empty */
			panel_functions[vectors - 1](&panel);
	}
}

static __attribute__((unused)) void gemm_run(const struct conv_layer *layer,
					     const struct conv_call *call)
{
	gemm_run_from(layer, call, call->inside);
}

/* A step takes a small tile as long as its multiply-add's result is to come. */
static uint64_t gemm_cycles(const struct conv_request *request)
{
	const struct conv_shape *shape = &request->shape;
	const size_t vectors = DIV_ROUND_UP(shape->channels, LANES), pixels = request->pixels;
	const size_t steps = shape->segments * DIV_ROUND_UP(shape->depth, STEP);
	double step = MAX((double)vectors, NARROW_STEP) / MULTIPLIES_PER_CYCLE;

	if (pixels)
		step = MAX(step,
			   (double)(DIV_ROUND_UP(vectors, VECTORS) * LATENCY) / (double)pixels);
	/* Without masks, a last vector that is not whole or half goes through store_ragged(). */
	return (uint64_t)((double)steps * step) + vectors * (IS_FLOAT ? 2 : 4) +
	       (SIMD_BYTES < 64 && shape->channels % 4 ? 8 : 0);
}

/* Exports the kernel as a family of one. */
#define GEMM_FAMILY(family, kernel_name, run_function)       \
	static const struct conv_kernel kernel = {           \
		.name = SIMD_NAME(kernel_name),              \
		.isa = SIMD_LEVEL,                           \
		.operand = OPERAND,                          \
		.depth_step = STEP,                          \
		.channel_step = PANEL,                       \
		.lanes = LANES,                              \
		.cycles = gemm_cycles,                       \
		.skips_segments = IS_FLOAT,                  \
		.can_scale = IS_FLOAT ? NULL : scaling_fits, \
		.packed_bytes = gemm_packed_bytes,           \
		.pack = gemm_pack,                           \
		.unpack = IS_FLOAT ? gemm_unpack : NULL,     \
		.run = (run_function),                       \
	};                                                   \
	const struct conv_family SIMD_SYMBOL(family) = { .kernels = &kernel, .count = 1 }

#endif
