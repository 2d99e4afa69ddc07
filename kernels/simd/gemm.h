/* SPDX-License-Identifier: MIT */
/* The register-tiled indirect GEMM, for any operand. */
#ifndef KERNELS_SIMD_GEMM_H
#define KERNELS_SIMD_GEMM_H

/*
 * The including file defines OPERAND, IS_FLOAT and multiply_add(). A step multiplies one 32-bit
 * word of each pixel, broadcast, with one word of each channel. Weights lie in panels of up to
 * VECTORS vectors of channels: first what each vector starts and finishes with, then the steps.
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

#define STEP (IS_FLOAT ? 1 : OPERAND == OPERAND_S16 ? 2 : 4)
#define SMALL_ROWS 4
/* The cycles of a step that waits for the one before. Only a fused multiply-add takes long. */
#ifdef SIMD_VNNI
#define LATENCY 4
#else
#define LATENCY (IS_FLOAT ? 4 : 2)
#endif
#define STEPS_PER_CYCLE (IS_FLOAT ? MULTIPLIES_PER_CYCLE : DOTS_PER_CYCLE)
/* In multiply-adds. Wide ones take long enough for eight sums to wait for their own results. */
#define ONE_VECTOR_STEP (SIMD_BYTES == 64 ? 1.5 : NARROW_STEP)
#define PANEL (VECTORS * LANES)
#define HEADER_VECTORS (IS_FLOAT ? 1 : sizeof(struct scaling) / SIMD_BYTES)

/* A long sum of floats errs less if it is made of parts that start from zero. They are this long.
 */
#define PART_STEPS 128
#define MOST_PART_STEPS (PART_STEPS * 3 / 2)
/* So much of a panel stays in the second-level cache while all pixels pass. */
#define SLAB_BYTES ((size_t)384 << 10)

/* A tile of pixels passes so many panels, and so reads its inputs once and writes one long run. */
#define STRIP_BYTES ((size_t)28 << 10)

/* The bytes of LANES channels. */
static size_t column_bytes(const struct conv_shape *shape)
{
	return (HEADER_VECTORS + shape->segments * DIV_ROUND_UP(shape->depth, STEP)) * SIMD_BYTES;
}

static size_t gemm_packed_bytes(const struct conv_filter *filter)
{
	return DIV_ROUND_UP(filter->shape.channels, LANES) * column_bytes(&filter->shape);
}

/* Floats that lie by depth have a panel's order already. */
static vi32 *pack_by_depth(vi32 *to, const struct conv_filter *filter, size_t first, size_t end)
{
	const size_t channels = filter->shape.channels, count = end - first;
	const float *from = (const float *)filter->weights + first;

	for (size_t left = filter->shape.depth; left; left--, from += channels) {
		UNROLL
		for (size_t c = 0; c < PANEL; c += LANES) {
			if (c + LANES <= count)
				*to++ = i32_load(from + c);
			else if (c < count)
				*to++ = words_load_part(from + c, count - c);
		}
	}
	return to;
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
				*next = words_load_part((const float *)filter->bias + c,
							MIN(LANES, end - c));
			else
				*next = (vi32){};
		}
		if (IS_FLOAT && filter->is_by_depth)
			next = pack_by_depth(next, filter, first, end);
		else if (OPERAND == OPERAND_S16 && filter->type == OPERAND_S16)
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

ALWAYS_INLINE void add_pixel_starts(vsum sums[][VECTORS], const int32_t *starts, const size_t rows,
				    const size_t vectors)
{
	UNROLL
	for (size_t i = 0; i < rows * vectors; i++)
		sums[i / vectors][i % vectors] = (vsum)((vu32)sums[i / vectors][i % vectors] +
							(uint32_t)starts[i / vectors]);
}

ALWAYS_INLINE void multiply_step(vsum sums[][VECTORS], const char *const *in, size_t at,
				 const vi32 *weights, const size_t rows, const size_t vectors)
{
	vsum held[VECTORS];

	UNROLL
	for (size_t v = 0; v < vectors; v++)
		held[v] = (vsum)weights[v];
	UNROLL
	for (size_t r = 0; r < rows; r++) {
		const vsum word = sum_splat(in[r] + at);

		UNROLL
		for (size_t v = 0; v < vectors; v++)
			sums[r][v] = multiply_add(sums[r][v], word, held[v]);
		/* Or GCC loads words early, and spills sums to make room. */
		if (IS_FLOAT && SIMD_BYTES > 16 && rows * vectors > 8)
			__asm__ volatile(""
					 :
					 : "v"(sums[r][0]), "v"(sums[r][vectors - 1])
					 : "memory");
	}
}

/* Words [at, end) of each pixel. It can fetch so many bytes for each. */
ALWAYS_INLINE const vi32 *multiply_run(vsum sums[][VECTORS], const char *const *in, size_t at,
				       size_t end, const vi32 *weights, const char *prefetch,
				       size_t step, const bool fetches, const size_t rows,
				       const size_t vectors)
{
	/* With a small tile, the loop's own instructions would be a fifth of all. */
	const bool is_small = SIMD_BYTES > 16 && rows >= SMALL_ROWS && rows * vectors <= 12;

	if (at == end)
		__builtin_unreachable();
	if (IS_FLOAT && is_small && !fetches) {
#pragma GCC unroll 2
		for (; at != end; at += 4, weights += vectors)
			multiply_step(sums, in, at, weights, rows, vectors);
		return weights;
	}
	/* GCC's own unrolling would copy each sum around its assembly. */
	for (; !IS_FLOAT && is_small && !fetches && vectors > 1 && at + 4 < end; at += 8) {
		multiply_step(sums, in, at, weights, rows, vectors);
		multiply_step(sums, in, at + 4, weights + vectors, rows, vectors);
		weights += 2 * vectors;
	}
	for (; at != end; at += 4, weights += vectors, prefetch += step) {
		if (fetches)
			__builtin_prefetch(prefetch, 0, 2);
		multiply_step(sums, in, at, weights, rows, vectors);
	}
	return weights;
}

/* The same bytes of some segments. */
struct part {
	size_t segment, end_segment;
	size_t offset, bytes;
};

/* Returns the weights that follow. */
ALWAYS_INLINE const vi32 *multiply_part(struct panel *panel, vsum sums[][VECTORS],
					const char *const *in, const vi32 *weights,
					struct part part, const size_t rows, const size_t vectors)
{
	hide_sums(sums, rows, vectors);
	do {
		const size_t at = panel->segment_offsets[part.segment] + part.offset;
		const char *prefetch = panel->prefetch;

		if ((rows == ROWS(vectors) || (vectors == VECTORS && rows >= SMALL_ROWS)) &&
		    prefetch < panel->prefetch_end) {
			panel->prefetch += part.bytes / 4 * panel->prefetch_step;
			weights = multiply_run(sums, in, at, at + part.bytes, weights, prefetch,
					       panel->prefetch_step, true, rows, vectors);
		} else {
			weights = multiply_run(sums, in, at, at + part.bytes, weights, NULL, 0,
					       false, rows, vectors);
		}
	} while (++part.segment < part.end_segment);
	hide_sums(sums, rows, vectors);
	return weights;
}

/* GCC would keep a zero in a register that the tile needs. */
ALWAYS_INLINE vsum fresh_zero(void)
{
	vsum zero = {};

#ifdef SIMD_X86
	__asm__ volatile("vxorps %x0, %x0, %x0" : "=v"(zero));
#endif
	return zero;
}

/* Pixels whose part is outside the input read zeros. Returns whether any is inside. */
ALWAYS_INLINE bool aim_at_part(const struct panel *panel, const char **in, struct part part,
			       const size_t rows)
{
	static const float zeros[MOST_PART_STEPS] __attribute__((aligned(CACHE_LINE)));
	const uintptr_t outside =
		(uintptr_t)zeros - panel->segment_offsets[part.segment] - part.offset;
	bool any = false;

	UNROLL
	for (size_t r = 0; r < rows; r++) {
		const bool is_inside = panel->pixel_starts[r] >> part.segment & 1;

		/* NOLINTNEXTLINE(performance-no-int-to-ptr): the offsets are added again */
		in[r] = is_inside ? panel->in + panel->in_offsets[r] : (const char *)outside;
		any |= is_inside;
	}
	return any;
}

ALWAYS_INLINE void resume_totals(vsum *totals, const struct panel *panel, const size_t rows,
				 const size_t vectors)
{
	for (size_t r = 0; r < rows; r++) {
		const char *out = panel->out + panel->out_offsets[r];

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

ALWAYS_INLINE const vi32 *multiply_in_parts(struct panel *panel, vsum sums[][VECTORS],
					    const char **in, const vi32 *weights, const size_t rows,
					    const size_t vectors)
{
	vsum totals[MAX_ROWS * VECTORS];
	struct part part = { .segment = panel->first_segment };

	/* Kept in registers, the totals would push the sums out. */
	__asm__("" : "=m"(totals));
	UNROLL
	for (size_t i = 0; i < rows * vectors; i++)
		totals[i] = sums[i / vectors][i % vectors];
	if (part.segment)
		resume_totals(totals, panel, rows, vectors);
	do {
		/* What lies in memory is read again, and so takes no register meanwhile. */
		__asm__("" : "+m"(totals), "+m"(part) : : "memory");
		part.end_segment = MIN(part.segment + panel->part_segments, panel->end_segment);
		part.bytes = MIN(panel->part_bytes, panel->segment_bytes - part.offset);
		if (!panel->pixel_starts || aim_at_part(panel, in, part, rows)) {
			UNROLL
			for (size_t i = 0; i < rows * vectors; i++)
				sums[i / vectors][i % vectors] = fresh_zero();
			weights = multiply_part(panel, sums, in, weights, part, rows, vectors);
			__asm__("" : "+m"(totals), "+m"(part) : : "memory");
			UNROLL
			for (size_t i = 0; i < rows * vectors; i++)
				totals[i] += sums[i / vectors][i % vectors];
		} else {
			weights += part.bytes / sizeof(float) * vectors;
		}
		part.offset += part.bytes;
		if (part.offset == panel->segment_bytes)
			part = (struct part){ .segment = part.end_segment };
	} while (part.segment < panel->end_segment);
	UNROLL
	for (size_t i = 0; i < rows * vectors; i++)
		sums[i / vectors][i % vectors] = totals[i];
	return weights;
}

/* A load leaves the vector pipes free, and a copy of a register may not. */
ALWAYS_INLINE vsum fresh_load(const vi32 *from)
{
#ifdef SIMD_X86
	vsum value;

	__asm__ volatile("vmovaps %1, %0" : "=v"(value) : "m"(*from));
	return value;
#else
	return (vsum)*from;
#endif
}

ALWAYS_INLINE void start_sums(const struct panel *panel, vsum sums[][VECTORS], const size_t rows,
			      const size_t vectors)
{
	const vi32 *header = panel->packed;

	UNROLL
	for (size_t i = 0; i < rows * vectors; i++)
		sums[i / vectors][i % vectors] = fresh_load(header + i % vectors * HEADER_VECTORS);
	if (OPERAND == OPERAND_U8 && panel->pixel_starts)
		add_pixel_starts(sums, panel->pixel_starts, rows, vectors);
}

/* Returns the weights that follow. */
ALWAYS_INLINE const vi32 *run_tile(struct panel *panel, const char **in, const size_t rows,
				   const size_t vectors, const bool has_parts)
{
	const struct part whole = { .end_segment = panel->end_segment,
				    .bytes = panel->segment_bytes };
	const vi32 *weights = segment_weights(panel, has_parts ? panel->first_segment : 0, vectors);
	vsum sums[MAX_ROWS][VECTORS];

	start_sums(panel, sums, rows, vectors);
	if (has_parts)
		weights = multiply_in_parts(panel, sums, in, weights, rows, vectors);
	else
		weights = multiply_part(panel, sums, in, weights, whole, rows, vectors);
	__asm__("" : : : "memory");
	finish_tile(panel, rows, vectors, sums);
	return weights;
}

/* A tile's pixels pass all of the panels up to the end. */
ALWAYS_INLINE void run_tiles(struct panel *panel, size_t count, const size_t rows,
			     const size_t vectors, const bool has_parts)
{
	const vi32 *const first = panel->packed, *next;
	char *const out = panel->out;

	do {
		const char *in[MAX_ROWS];

		UNROLL
		for (size_t r = 0; r < rows; r++)
			in[r] = panel->in + panel->in_offsets[r];
		/* The CPU cannot tell from so many short runs that the next pixels follow. */
		if (panel->streams_input && panel->prefetch >= panel->prefetch_end) {
			panel->prefetch_step = SIMD_BYTES;
			panel->prefetch = in[rows - 1] + panel->segment_bytes;
			panel->prefetch_end = panel->prefetch + panel->segment_bytes * LANES;
		}
		while (next = run_tile(panel, in, rows, vectors, has_parts),
		       vectors == VECTORS && next != panel->end) {
			panel->packed = next;
			panel->out += panel->out_bytes;
		}
		panel->packed = first;
		panel->out = out;
		pass_pixels(panel, rows, has_parts || OPERAND == OPERAND_U8);
	} while (rows == ROWS(vectors) && --count);
}

/* Only the tallest tile takes a count above 1. */
typedef void (*tiles_fn)(struct panel *panel, size_t count);

/* Each is a function of its own, in which no pointer has to leave its register. */
#define DEFINE_TILES(rows, vectors)                                             \
	static void whole_##rows##x##vectors(struct panel *panel, size_t count) \
	{                                                                       \
		run_tiles(panel, count, rows, vectors, false);                  \
	}                                                                       \
	static void parts_##rows##x##vectors(struct panel *panel, size_t count) \
	{                                                                       \
		run_tiles(panel, count, rows, vectors, true);                   \
	}
#define LIST_TILES(rows, vectors) \
	[vectors][rows] = { whole_##rows##x##vectors, IS_FLOAT ? parts_##rows##x##vectors : NULL },

/* clang-format off */
#if SIMD_BYTES == 64
#define TILES(X)					\
	X(8, 1) X(4, 1) X(1, 1)				\
	X(8, 2) X(4, 2) X(1, 2)				\
	X(8, 3) X(4, 3) X(1, 3)				\
	X(6, 4) X(4, 4) X(3, 4) X(2, 4) X(1, 4)
#elif defined(SIMD_PORTABLE)
#define TILES(X) X(2, 1) X(1, 1) X(2, 2) X(1, 2)
#else
#define TILES(X)					\
	X(8, 1) X(4, 1) X(1, 1)				\
	X(6, 2) X(5, 2) X(4, 2) X(2, 2) X(1, 2)
#endif
/* clang-format on */

TILES(DEFINE_TILES)

static const tiles_fn tile_functions[VECTORS + 1][MAX_ROWS + 1][2] = { TILES(LIST_TILES) };

/*
 * A tile of very few pixels waits for its own results, or for the weights. So it takes one pixel
 * from each of the last whole tiles, or with wide vectors two from the last.
 */
ALWAYS_INLINE void run_panel(struct panel *panel, size_t vectors)
{
	const size_t has_parts = IS_FLOAT && panel->part_bytes, pixels = panel->call->pixels;
	const tiles_fn(*functions)[2] = tile_functions[vectors];
	const size_t most = ROWS(vectors), shorter = SIMD_BYTES == 64 ? 4 : 5;
	size_t tiles = most == 6 ? pixels / 6 : pixels / MAX_ROWS, left = pixels - tiles * most;
	size_t shortened = 0, rows;
	struct last_pixels last;

	if (most == 6 && left && SIMD_BYTES == 64)
		shortened = left <= 2 && tiles;
	else if (most == 6 && left && left < SMALL_ROWS && tiles + left >= SMALL_ROWS)
		shortened = MIN(tiles, shorter - left);
	tiles -= shortened;
	left += shortened * (6 - shorter);
	/* The first tiles fetch the next panels, and where there are enough, no faster than memory.
	 */
	panel->prefetch_step = pixels >= 2 * VECTORS * most ? SIMD_BYTES / 2 : SIMD_BYTES;
	panel->prefetch = (const char *)panel->end;
	panel->prefetch_end = panel->prefetch;
	if (vectors == VECTORS)
		panel->prefetch_end +=
			panel->prefetch -
			(const char *)segment_weights(panel, panel->first_segment, vectors);
	if (tiles)
		functions[most][has_parts](panel, tiles);
	for (; shortened; shortened--)
		functions[shorter][has_parts](panel, 1);
	if (!left)
		return;
	for (rows = left; !functions[rows][0];)
		rows++;
	if (rows > left)
		list_last_pixels(panel, &last, left);
	functions[rows][has_parts](panel, 1);
}

/* The whole panels from that channel on, up to most, or else the last one. Returns their vectors.
 */
ALWAYS_INLINE size_t aim_at_panels(struct panel *panel, size_t first, size_t most)
{
	const struct conv_call *call = panel->call;
	const size_t out_size = IS_FLOAT || panel->layer->writes_sums ? 4 : 1;
	const size_t left = call->end_channel - first;
	const size_t column = column_bytes(&panel->layer->shape) / SIMD_BYTES;
	const size_t vectors =
		left < PANEL ? DIV_ROUND_UP(left, LANES) : MIN(left / PANEL, most) * VECTORS;

	panel->packed = (const vi32 *)panel->layer->packed + first / LANES * column;
	panel->end = panel->packed + vectors * column;
	panel->out = call->out + first * out_size;
	panel->out_bytes = MIN(PANEL, left) * out_size;
	return vectors;
}

/* A sum that is little longer than a part stays whole. */
ALWAYS_INLINE void divide_sums(struct panel *panel, bool skips)
{
	const struct conv_shape *shape = &panel->layer->shape;
	const size_t most = MOST_PART_STEPS;

	if (!IS_FLOAT || (shape->segments * shape->depth <= most && !skips))
		return;
	panel->part_segments = skips ? 1 : MAX(PART_STEPS / shape->depth, 1);
	panel->part_bytes = (shape->depth <= most ? shape->depth : PART_STEPS) * sizeof(float);
}

#if IS_FLOAT && SIMD_BYTES == 32
/* One pixel's sums of a panel would wait for their own results, so it takes so many at once. */
#define PIXEL_PANELS 4

static void run_pixel(struct panel *panel)
{
	const size_t bytes = panel->segment_bytes, each = panel->part_bytes ?: bytes;
	const size_t apart = (HEADER_VECTORS + bytes / 4) * VECTORS;
	const char *in = panel->in + *panel->in_offsets + *panel->segment_offsets;
	const vf32 *weights = (const vf32 *)panel->packed;
	vf32 totals[PIXEL_PANELS][VECTORS], sums[PIXEL_PANELS * VECTORS];

	UNROLL
	for (size_t i = 0; i < ARRAY_SIZE(sums); i++)
		totals[i / VECTORS][i % VECTORS] = weights[i / VECTORS * apart + i % VECTORS];
	for (size_t at = 0; at < bytes;) {
		UNROLL
		for (size_t i = 0; i < ARRAY_SIZE(sums); i++)
			sums[i] = panel->part_bytes ? (vf32){} : totals[i / VECTORS][i % VECTORS];
		for (const size_t end = MIN(at + each, bytes); at < end; at += 4) {
			weights += VECTORS;
			UNROLL
			for (size_t i = 0; i < ARRAY_SIZE(sums); i++)
				sums[i] = f32_fma(sum_splat(in + at),
						  weights[i / VECTORS * apart + i % VECTORS],
						  sums[i]);
		}
		UNROLL
		for (size_t i = 0; i < ARRAY_SIZE(sums); i++) {
			vf32 *total = &totals[i / VECTORS][i % VECTORS];

			*total = panel->part_bytes ? *total + sums[i] : sums[i];
		}
	}
	for (size_t i = 0; i < PIXEL_PANELS; i++, panel->out += panel->out_bytes)
		finish_tile(panel, 1, VECTORS, &totals[i]);
}

/* Returns the first channel that is left. */
static size_t run_lone_pixel(struct panel *panel)
{
	const struct conv_call *call = panel->call;
	size_t first = call->first_channel;

	if (call->pixels > 1 || panel->end_segment > 1 || call->inside)
		return first;
	for (; first + PIXEL_PANELS * PANEL <= call->end_channel; first += PIXEL_PANELS * PANEL) {
		aim_at_panels(panel, first, PIXEL_PANELS);
		run_pixel(panel);
	}
	return first;
}
#else
#define run_lone_pixel(panel) ((panel)->call->first_channel)
#endif

/* Each segment is at least a part, so the sums are made in the same order as in one pass. */
static __attribute__((noinline)) void run_slabs(const struct panel *whole, size_t vectors)
{
	const size_t segments = whole->end_segment;
	const size_t each = MAX(SLAB_BYTES / (whole->segment_bytes * vectors * LANES), 1);

	for (size_t first = 0; first < segments; first += each) {
		struct panel slab = *whole;

		slab.first_segment = first;
		slab.end_segment = MIN(first + each, segments);
		slab.end = segment_weights(&slab, slab.end_segment, vectors);
		if (slab.end_segment < segments) {
			slab.min = -__builtin_inff();
			slab.max = __builtin_inff();
			slab.epilogue = NULL;
		}
		run_panel(&slab, vectors);
	}
}

static void gemm_run_from(const struct conv_layer *layer, const struct conv_call *call,
			  const int32_t *pixel_starts)
{
	const size_t column = column_bytes(&layer->shape), panel_bytes = VECTORS * column;
	const bool is_one_strip =
		DIV_ROUND_UP(layer->shape.channels, LANES) * column <= STRIP_BYTES;
	const size_t most = is_one_strip ? SIZE_MAX : MAX(STRIP_BYTES / panel_bytes, 1);
	struct panel panel;

	panel_init(&panel, layer, call, DIV_ROUND_UP(layer->shape.depth, STEP) * 4);
	divide_sums(&panel, pixel_starts);
	for (size_t first = run_lone_pixel(&panel); first < call->end_channel;) {
		const size_t all = aim_at_panels(&panel, first, most), vectors = MIN(all, VECTORS);

		panel.in_offsets = call->in_offsets;
		panel.out_offsets = call->out_offsets;
		panel.pixel_starts = pixel_starts;
		if (IS_FLOAT && panel.part_segments == 1 && call->pixels > MAX_ROWS &&
		    vectors * column > SLAB_BYTES * 3 / 2)
			run_slabs(&panel, vectors);
		else
			run_panel(&panel, vectors);
		first += all * LANES;
		panel.streams_input = false;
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
	double step = MAX((double)vectors, ONE_VECTOR_STEP) / STEPS_PER_CYCLE;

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
		.packs_by_depth = IS_FLOAT,                  \
		.takes_epilogue = IS_FLOAT,                  \
		.skips_segments = IS_FLOAT,                  \
		.can_scale = IS_FLOAT ? NULL : scaling_fits, \
		.packed_bytes = gemm_packed_bytes,           \
		.pack = gemm_pack,                           \
		.unpack = IS_FLOAT ? gemm_unpack : NULL,     \
		.run = (run_function),                       \
	};                                                   \
	const struct conv_family SIMD_SYMBOL(family) = { .kernels = &kernel, .count = 1 }

#endif
