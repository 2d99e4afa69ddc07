// SPDX-License-Identifier: MIT
/*
 * Float depthwise convolution with any filter. It leaves out the taps that fall on padding, so it
 * reads a tensor where it lies. A tile is some pixels of a row, with one vector of channels or a
 * few. The channels are the inner loop, so memory is visited in its order.
 */
#include "kernels/conv.h"
#include "kernels/ref/window.h"
#include "kernels/simd/simd.h"

#define MOST_PIXELS 8
/* More columns than these meet in the cache's sets, if the channels are a power of two. */
#define TILE_PIXELS(stride) ((size_t)((stride) == 2 ? MOST_PIXELS / 2 : MOST_PIXELS))
/* Each column of such pixels is a stream of its own, best read in whole cache lines. */
#define WIDE_PIXEL_BYTES 512
/* A larger input is not in the core's cache. */
#define CACHED_BYTES (512 << 10)

/* Some outputs of a row. Its columns are the input pixels that a filter row meets, in order. */
struct tile {
	const char *in; /* column 0, in the first row that is inside */
	char *out;
	const vf32 *packed; /* the bias, and then the taps */
	size_t first_tap, rows;
	size_t pixels;
	int64_t first, end; /* the input's ends, in pixels from column 0 */
};

/* What all tiles of a call share. Steps are in bytes. */
struct walk {
	struct window_axis x;
	size_t spacing; /* of a tile's outputs, in pixels */
	size_t in_pixel, out_pixel;
	size_t row_step; /* between the filter's rows */
	size_t block_vectors;
	size_t first_channel, end_channel;
	size_t fetched_rows; /* that are new for each row of outputs; 0 if they need no fetching */
	vf32 min, max;
};

static size_t packed_bytes(const struct conv_filter *filter)
{
	return DIV_ROUND_UP(filter->shape.channels, LANES) * (1 + filter->shape.segments) *
	       SIMD_BYTES;
}

static void pack(const struct conv_filter *filter, void *packed)
{
	const size_t channels = filter->shape.channels, taps = filter->shape.segments;
	vi32 *to = packed;

	for (size_t c = 0; c < channels; c += LANES, to += 1 + taps) {
		const size_t count = MIN(LANES, channels - c);

		if (filter->bias)
			to[0] = words_load_part((const float *)filter->bias + c, count);
		for (size_t tap = 0; tap < taps; tap++)
			to[1 + tap] = words_load_part(
				(const float *)filter->weights + tap * channels + c, count);
	}
}

ALWAYS_INLINE void add_column(vf32 *sums, vf32 value, const vf32 *taps, const int column,
			      const int size, const int stride, const int most)
{
	/* Or GCC loads it again for each tap. */
	__asm__("" : "+v"(value));
	UNROLL
	for (int tap = column % stride; tap < size; tap += stride) {
		const int pixel = (column - tap) / stride;

		if (pixel >= 0 && pixel < most)
			__asm__("vfmadd231ps %2, %1, %0"
				: "+v"(sums[pixel])
				: "v"(value), "v"(taps[tap]));
	}
}

/* Bit K of inside is set if column K is. Each column is loaded once, for all sums that need it. */
ALWAYS_INLINE void add_row(vf32 *sums, const char *in, size_t step, const vf32 *taps,
			   uint32_t inside, size_t lanes, const int size, const int stride,
			   const int most, const int vectors, size_t block_vectors)
{
	UNROLL
	for (int column = 0; column < (most - 1) * stride + size; column++) {
		if (size > 1 && column % 4 == 1 && column > 1 && !(inside >> column))
			break;
		if (__builtin_expect(inside >> column & 1, 1)) {
			UNROLL
			for (int v = 0; v < vectors; v++)
				add_column(sums + v * most,
					   lanes == LANES ? f32_load(in + v * SIMD_BYTES) :
							    (vf32)words_load_part(in, lanes),
					   taps + v * block_vectors, column, size, stride, most);
		}
		in += step;
		/* Or GCC keeps a pointer for each column, on the stack. */
		__asm__("" : "+r"(in));
	}
}

/* How many of count columns that are step pixels apart lie before that pixel. */
ALWAYS_INLINE size_t columns_before(int64_t pixel, size_t step, size_t count)
{
	if (pixel <= 0)
		return 0;
	if ((size_t)pixel > (count - 1) * step)
		return count;
	return step == 1 ? (size_t)pixel : DIV_ROUND_UP((size_t)pixel, step);
}

/* Of such columns from pixel start on. */
ALWAYS_INLINE uint32_t columns_inside(const struct tile *tile, int64_t start, size_t step,
				      size_t count)
{
	return (1u << columns_before(tile->end - start, step, count)) -
	       (1u << columns_before(tile->first - start, step, count));
}

/* A tile's columns are too many streams for the CPU. So each vector fetches its share of the next.
 */
ALWAYS_INLINE void fetch_ahead(const struct walk *walk, const struct tile *tile, size_t channel,
			       const int size, const int stride, const size_t most)
{
	const size_t share = channel * sizeof(float) * most;
	const char *out = tile->out + most * walk->out_pixel + share;
	const char *in = tile->in + (size_t)(most * stride + size - stride) * walk->in_pixel +
			 share * stride;

	for (size_t row = tile->rows - MIN(walk->fetched_rows, tile->rows); row < tile->rows;
	     row++) {
		UNROLL
		for (size_t at = 0; at < most * stride * SIMD_BYTES; at += CACHE_LINE)
			__builtin_prefetch(in + row * walk->row_step + at, 0, 2);
	}
	UNROLL
	for (size_t at = 0; at < most * SIMD_BYTES; at += CACHE_LINE)
		__builtin_prefetch(out + at, 0, 2);
}

/* With size 0 the filter is of any width, and each of its taps is a pass of its own. */
ALWAYS_INLINE void run_vector(const struct walk *walk, const struct tile *tile, size_t channel,
			      uint32_t inside, size_t lanes, const bool is_whole, const int size,
			      const int stride, const size_t most, const size_t vectors)
{
	const vf32 *packed = tile->packed + channel / LANES * walk->block_vectors;
	const vf32 *taps = packed + 1 + tile->first_tap;
	const size_t width = (size_t)walk->x.size, dilation = (size_t)walk->x.dilation;
	const size_t apart = size ? dilation : (size_t)walk->x.stride;
	const size_t step = apart * walk->in_pixel, out_step = walk->spacing * walk->out_pixel;
	const size_t pixels = is_whole ? most : tile->pixels;
	const vf32 min = walk->min, max = walk->max;
	const char *in = tile->in + channel * sizeof(float);
	char *out = tile->out + channel * sizeof(float);
	vf32 sums[MOST_PIXELS];

	for (size_t v = 0; size && walk->fetched_rows && v < vectors; v++)
		fetch_ahead(walk, tile, channel + v * LANES, size, stride, most);
	UNROLL
	for (size_t i = 0; i < most * vectors; i++)
		sums[i] = packed[i / most * walk->block_vectors];
	for (size_t row = tile->rows; row; row--, in += walk->row_step, taps += width) {
		if (size)
			add_row(sums, in, step, taps, inside, lanes, size, stride, (int)most,
				(int)vectors, walk->block_vectors);
		for (size_t tap = 0; !size && tap < width; tap++)
			add_row(sums, in + tap * dilation * walk->in_pixel, step, taps + tap,
				is_whole ? inside :
					   columns_inside(tile, (int64_t)(tap * dilation), apart,
							  pixels),
				lanes, 1, 1, (int)most, 1, 0);
	}
	UNROLL
	for (size_t i = 0; i < most; i++, out += out_step) {
		if (i == pixels)
			break;
		UNROLL
		for (size_t v = 0; v < vectors; v++) {
			const vf32 value = f32_clamp(sums[v * most + i], min, max);

			if (lanes == LANES)
				f32_store(out + v * SIMD_BYTES, value);
			else
				words_store_part(out, (vi32)value, lanes);
		}
	}
}

ALWAYS_INLINE void run_tile(const struct walk *walk, const struct tile *tile, const int size,
			    const int stride, const size_t most)
{
	/* Few pixels' sums would wait for their own results, so they take several vectors. */
	const size_t few = MIN(most, MOST_PIXELS / 2), vectors = MOST_PIXELS / few;
	const size_t end = walk->end_channel, dilation = (size_t)walk->x.dilation;
	const size_t reach = (most - 1) * walk->spacing * (size_t)walk->x.stride +
			     (size_t)(walk->x.size - 1) * dilation;
	size_t channel = walk->first_channel;
	uint32_t inside = 0;
	const bool is_whole =
		tile->pixels == most && tile->first <= 0 && tile->end > (int64_t)reach;

	for (; is_whole && most == few && size == 3 && channel + vectors * LANES <= end;
	     channel += vectors * LANES)
		run_vector(walk, tile, channel, UINT32_MAX, LANES, true, size, stride, few,
			   vectors);
	for (; is_whole && channel + LANES <= end; channel += LANES)
		run_vector(walk, tile, channel, UINT32_MAX, LANES, true, size, stride, most, 1);
	if (size && channel < end)
		inside = columns_inside(tile, 0, dilation, (tile->pixels - 1) * stride + size);
	for (; size == 3 && tile->pixels <= few && channel + vectors * LANES <= end;
	     channel += vectors * LANES)
		run_vector(walk, tile, channel, inside, LANES, false, size, stride, few, vectors);
	for (; channel + LANES <= end; channel += LANES)
		run_vector(walk, tile, channel, inside, LANES, false, size, stride, most, 1);
	if (channel < end)
		run_vector(walk, tile, channel, inside, (end - channel) % LANES, false, size,
			   stride, most, 1);
}

/* Outputs [first, end) of a row. With stride 1, those that are a dilation apart share their inputs.
 */
ALWAYS_INLINE void run_row(const struct walk *walk, struct tile tile, size_t first, size_t end,
			   const int size, const int stride, const size_t most)
{
	const size_t spacing = walk->spacing;
	const char *in = tile.in;
	char *out = tile.out;

	for (size_t start = first; start < MIN(first + spacing, end); start++) {
		size_t left = spacing == 1 ? end - start : DIV_ROUND_UP(end - start, spacing);

		for (size_t x = start; left; x += most * spacing, left -= tile.pixels) {
			const int64_t origin = (int64_t)x * walk->x.stride - walk->x.pad;

			tile.in = in + origin * (int64_t)walk->in_pixel;
			tile.out = out + (x - first) * walk->out_pixel;
			tile.pixels = MIN(left, most);
			tile.first = -origin;
			tile.end = walk->x.in - origin;
			run_tile(walk, &tile, size, stride, most);
		}
	}
}

#define ROW_FUNCTION(size, stride)                                                                 \
	static __attribute__((noinline)) void run_row_##size##stride(                              \
		const struct walk *walk, const struct tile *tile, size_t first, size_t end)        \
	{                                                                                          \
		const struct walk local = *walk; /* which the stores cannot alias */               \
                                                                                                   \
		if (SIMD_BYTES < CACHE_LINE && (size) == 3 && local.in_pixel >= WIDE_PIXEL_BYTES)  \
			run_row(&local, *tile, first, end, size, stride, TILE_PIXELS(stride) / 2); \
		else                                                                               \
			run_row(&local, *tile, first, end, size, stride, TILE_PIXELS(stride));     \
	}

ROW_FUNCTION(0, 0)
ROW_FUNCTION(1, 1)
ROW_FUNCTION(3, 1)
ROW_FUNCTION(3, 2)
ROW_FUNCTION(5, 1)
ROW_FUNCTION(5, 2)
ROW_FUNCTION(7, 1)
ROW_FUNCTION(7, 2)
ROW_FUNCTION(9, 1)

typedef void (*row_fn)(const struct walk *walk, const struct tile *tile, size_t first, size_t end);

static row_fn row_function(const struct window_axis *x, size_t channels)
{
	static const row_fn functions[][2] = { [1] = { run_row_11 },
					       [3] = { run_row_31, run_row_32 },
					       [5] = { run_row_51, run_row_52 },
					       [7] = { run_row_71, run_row_72 },
					       [9] = { run_row_91 } };

	if (x->size >= (int32_t)ARRAY_SIZE(functions) || x->stride > (x->dilation > 1 ? 1 : 2))
		return run_row_00;
	/* So few outputs share their inputs that tiles of them would be mostly empty. */
	if (x->dilation > 1 && x->out / x->dilation < 3 && (x->size > 3 || channels < 8 * LANES))
		return run_row_00;
	return functions[x->size][x->stride - 1] ?: run_row_00;
}

/* A window, whose length is not given, is in the cache. Short pixels are one stream anyway. */
static bool is_worth_fetching(const struct conv_layer *layer, const struct conv_call *call)
{
	return layer->window->y.in != INT32_MAX &&
	       (size_t)layer->window->y.in * call->in_row_stride > CACHED_BYTES &&
	       layer->window->x.dilation == 1 && call->in_pixel_stride > (size_t)2 * CACHE_LINE &&
	       call->end_channel - call->first_channel == layer->shape.channels;
}

static void run(const struct conv_layer *layer, const struct conv_call *call)
{
	/* An image that is one column is taken as one row. */
	const bool is_upright =
		call->columns == 1 && layer->window->x.size == 1 && !layer->window->x.pad;
	const struct window_axis *x = is_upright ? &layer->window->y : &layer->window->x;
	const row_fn run_outputs = row_function(x, layer->shape.channels);
	const struct walk walk = {
		.x = *x,
		.spacing = run_outputs == run_row_00 ? 1 : (size_t)x->dilation,
		.in_pixel = is_upright ? call->in_row_stride : call->in_pixel_stride,
		.out_pixel = is_upright ? call->out_row_stride : call->out_pixel_stride,
		.row_step = call->in_row_stride * (size_t)layer->window->y.dilation,
		.block_vectors = 1 + layer->shape.segments,
		.first_channel = call->first_channel,
		.end_channel = call->end_channel,
		.fetched_rows = is_upright || !is_worth_fetching(layer, call) ?
					0 :
					(size_t)layer->window->y.stride,
		.min = f32_splat(layer->min),
		.max = f32_splat(layer->max),
	};
	struct tile tile = { .in = call->in, .out = call->out, .packed = layer->packed, .rows = 1 };

	if (is_upright) {
		run_outputs(&walk, &tile, call->first_row, call->first_row + call->rows);
		return;
	}
	for (size_t row = 0; row < call->rows; row++, tile.out += call->out_row_stride) {
		const struct window_overlap taps =
			window_overlap(&layer->window->y, call->first_row + row);

		tile.in = call->in + taps.in * call->in_row_stride;
		tile.first_tap = taps.first * (size_t)x->size;
		tile.rows = taps.count;
		run_outputs(&walk, &tile, 0, call->columns);
	}
}

static const struct conv_kernel kernel = {
	.name = SIMD_NAME("f32_depthwise_rows"),
	.isa = SIMD_LEVEL,
	.operand = OPERAND_F32,
	.is_depthwise = true,
	.depth_step = 1,
	.channel_step = LANES,
	.lanes = LANES,
	.rate = (uint16_t)(MULTIPLIES_PER_CYCLE * (double)LANES),
	.clips_taps = true,
	.packed_bytes = packed_bytes,
	.pack = pack,
	.run = run,
};

const struct conv_family SIMD_SYMBOL(depthwise_rows) = { .kernels = &kernel, .count = 1 };
