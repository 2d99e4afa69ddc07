/* SPDX-License-Identifier: MIT */
/*
 * The register-tiled product, for any instruction set. Beside what rows.h needs, the including file
 * defines VECTORS, and these:
 *   step_weights(words, step, format)        one step's weights, out of their word
 *   step_multiply(sum, weights, in, lane, format)   with 32 bits of a row: word lane of in
 *   sum_start(start, format), sum_end(sum, start, format)   a group's sum, and then as floats
 * or with HAS_OWN_ACCUMULATE, its own accumulate().
 */
#ifndef KERNELS_QGEMM_TILE_H
#define KERNELS_QGEMM_TILE_H

#include "kernels/qgemm/finish.h"
#include "kernels/qgemm/rows.h"

/* One row reads its columns front to back, and memory must be asked for them this early. */
#define STREAM_AHEAD 4096
/* Narrower vectors need several columns to share the loads of the row. */
#define STREAMS_ONE_COLUMN (SIMD_BYTES == 64)
#define REGISTERS (SIMD_BYTES == 32 ? 16 : 32)

struct panel {
	const struct qgemm_call *call;
	size_t depth, column_bytes, words_offset, chunks_per_block, tile_bytes, scale_bytes;
	const char *columns;
	size_t channel;
	const char *prefetch; /* moves through the next panel */
	size_t prefetch_lines; /* for each group */
};

#ifndef HAS_OWN_ACCUMULATE
ALWAYS_INLINE void accumulate(vi32 sums[ROWS][VECTORS], const char *words, size_t column_bytes,
			      const char *in, size_t length, const size_t rows,
			      const size_t vectors, const enum format format)
{
	const size_t steps_per_word = 8 * input_bytes(format) / format_bits(format);
	const size_t steps = MAX(steps_per_word, rows * vectors > 8 && format == FORMAT_8 ? 4 : 8);
	/* A lone column's steps take turns among the sums, as each would wait for the one before.
	 */
	const size_t turns =
		STREAMS_ONE_COLUMN && rows <= 2 && vectors == 1 && input_bytes(format) == 1 ?
			VECTORS :
			1;

	UNROLL
	for (size_t i = rows; i < rows * turns; i++)
		sums[i % rows][i / rows] = (vi32){};
	for (const char *end = in + length * input_bytes(format); in < end;
	     in += 4 * steps, words += steps / steps_per_word * SIMD_BYTES) {
		UNROLL
		for (size_t step = 0; step < steps; step++) {
			vi32 weights[VECTORS];

			UNROLL
			for (size_t v = 0; v < vectors; v++)
				weights[v] = step_weights(
					((const vu32 *)(words +
							v * column_bytes))[step / steps_per_word],
					step % steps_per_word, format);
			/* Or GCC loads them again for the second row. */
			UNROLL
			for (size_t v = 0; rows == 2 && v < vectors; v++)
				weights[v] = opaque(weights[v]);
			UNROLL
			for (size_t r = 0; r < rows; r++) {
				UNROLL
				for (size_t v = 0; v < vectors; v++)
					sums[r][v + step % turns] = step_multiply(
						sums[r][v + step % turns], weights[v],
						in + r * group_row_bytes(format) + step / 4 * 16,
						step % 4, format);
			}
#ifdef SIMD_X86
			/* There is no register in which to keep a word for its next step. */
			if (rows > 2)
				__asm__ volatile("" ::: "memory");
#endif
		}
	}
	UNROLL
	for (size_t i = rows; i < rows * turns; i++)
		sums[i % rows][0] = (vi32)((vu32)opaque(sums[i % rows][0]) +
					   (vu32)opaque(sums[i % rows][i / rows]));
}
#endif

ALWAYS_INLINE void scale_group(vf32 (*totals)[VECTORS], vi32 sums[ROWS][VECTORS],
			       const struct group *group, const char *scales, size_t scale_bytes,
			       size_t column_bytes, const size_t rows, const size_t vectors,
			       const enum format format)
{
	const bool is_float = input_bytes(format) == sizeof(float);
	vf32 block_scales[VECTORS];

	UNROLL
	for (size_t v = 0; v < vectors; v++)
		block_scales[v] = format == FORMAT_8 ?
					  f32_splat(1) :
					  load_scales(scales + v * column_bytes, scale_bytes);
	UNROLL
	for (size_t r = 0; r < rows; r++) {
		const vf32 row_scale = is_float ? (vf32){} : f32_splat(group->scales[r]);

		UNROLL
		for (size_t v = 0; v < vectors; v++) {
			vf32 sum = sum_end(sums[r][v], &group->starts[r], format);

			if (is_float) {
				totals[r][v] = f32_fma(sum, block_scales[v], totals[r][v]);
				continue;
			}
			if (format != FORMAT_8)
				sum *= block_scales[v];
			totals[r][v] = f32_fma(sum, row_scale, totals[r][v]);
		}
	}
}

ALWAYS_INLINE void multiply_tile(struct panel *panel, size_t first_row, const size_t rows,
				 const size_t vectors, const bool is_lone, const enum format format)
{
	const struct qgemm_call *call = panel->call;
	const bool has_remainder = is_lone && input_bytes(format) == 1;
	const size_t terms = rows + has_remainder;
	const size_t length = group_length(format), stride = panel->column_bytes;
	const size_t word_bytes = length * format_bits(format) / 32 * SIMD_BYTES;
	const size_t row = first_row % ROWS, depth = panel->depth, lines = panel->prefetch_lines;
	const char *tile = call->tiles + first_row / ROWS * panel->tile_bytes;
	const char *words = panel->columns + panel->words_offset, *prefetch = panel->prefetch;
	const char *scales = panel->columns + sizeof(struct column_header);
	const size_t scale_bytes =
		input_bytes(format) == sizeof(float) ? panel->scale_bytes : SIMD_BYTES / 2;
	const char *group = (const char *)group_at(tile, 0, format);
	vf32 room[ROWS][VECTORS], (*totals)[VECTORS] = room;
	size_t chunks_left = panel->chunks_per_block;

	/* Where the registers cannot hold both, it is the totals that must stay in memory. */
	if (2 * terms * vectors + 6 > REGISTERS)
		__asm__("" : "+r"(totals));
	UNROLL
	for (size_t i = 0; i < terms * vectors; i++)
		totals[i / vectors][i % vectors] = (vf32){};
	for (size_t at = 0; at < depth; at += length) {
		const struct group *own = (const struct group *)(group + row * sizeof(float));
		vi32 sums[ROWS][VECTORS];

		UNROLL
		for (size_t i = 0; i < terms * vectors; i++)
			sums[i / vectors][i % vectors] =
				sum_start(&own->starts[i / vectors], format);
		if (rows == 1 && (!STREAMS_ONE_COLUMN || vectors == 1)) {
			UNROLL
			for (size_t i = 0; i < vectors * word_bytes; i += CACHE_LINE)
				__builtin_prefetch(prefetch + i);
			prefetch += vectors * (word_bytes + (format == FORMAT_8 ? 0 : scale_bytes));
		}
		for (size_t i = 0; rows > 1 && i < lines; i++, prefetch += CACHE_LINE)
			__builtin_prefetch(prefetch, 0, 2);
		accumulate(sums, words, stride,
			   group + sizeof(struct group) + row * group_row_bytes(format),
			   format == FORMAT_8 ? MIN(length, depth - at) : length, terms, vectors,
			   format);
		scale_group(totals, sums, own, scales, scale_bytes, stride, terms, vectors, format);
		words += word_bytes;
		group += group_bytes(format);
		if (format != FORMAT_8 && !--chunks_left) {
			chunks_left = panel->chunks_per_block;
			scales += scale_bytes;
		}
	}
	panel->prefetch = prefetch;
	UNROLL
	for (size_t v = 0; has_remainder && v < vectors; v++)
		totals[0][v] = f32_fma(totals[1][v], f32_splat(1 / REMAINDER_STEPS), totals[0][v]);
	UNROLL
	for (size_t v = 0; v < vectors; v++)
		finish_column(call, panel->columns + v * stride, panel->channel + v * LANES,
			      &totals[0][v], VECTORS, (const float *)tile + row,
			      call->out + first_row * call->out_stride, rows);
}

/* Each shape of tile is a function, or the register allocator would see them all at once. */
#define DEFINE_TILE(name, rows, vectors, format)                                    \
	static __attribute__((noinline)) void name(struct panel *panel, size_t row) \
	{                                                                           \
		multiply_tile(panel, row, rows, vectors, false, format);            \
	}

#define DEFINE_TILES(format)                                \
	DEFINE_TILE(wide_##format, ROWS, VECTORS, format)   \
	DEFINE_TILE(wide_pair_##format, 2, VECTORS, format) \
	DEFINE_TILE(wide_row_##format, 1, VECTORS, format)  \
	DEFINE_TILE(narrow_##format, ROWS, 1, format)       \
	DEFINE_TILE(narrow_pair_##format, 2, 1, format)     \
	DEFINE_TILE(narrow_row_##format, 1, 1, format)

DEFINE_TILES(FORMAT_8)
DEFINE_TILES(FORMAT_8_BLOCKS)
DEFINE_TILES(FORMAT_4)
DEFINE_TILES(FORMAT_2)

/* Six sums of one column would wait for their own results, so a twin tile has two columns. */
#define HAS_TWIN_TILE (SIMD_BYTES == 64)
DEFINE_TILE(twin_FORMAT_8, ROWS, 2, FORMAT_8)
DEFINE_TILE(twin_pair_FORMAT_8, 2, 2, FORMAT_8)
DEFINE_TILE(twin_row_FORMAT_8, 1, 2, FORMAT_8)

struct tile_functions {
	void (*whole)(struct panel *panel, size_t row);
	void (*pair)(struct panel *panel, size_t row);
	void (*row)(struct panel *panel, size_t row);
};

#define TILES(format)                                                          \
	[format] = { { wide_##format, wide_pair_##format, wide_row_##format }, \
		     { narrow_##format, narrow_pair_##format, narrow_row_##format } }

static const struct tile_functions tile_functions[][2] = {
	TILES(FORMAT_8),
	TILES(FORMAT_8_BLOCKS),
	TILES(FORMAT_4),
	TILES(FORMAT_2),
};

static const struct tile_functions twin_functions = { twin_FORMAT_8, twin_pair_FORMAT_8,
						      twin_row_FORMAT_8 };

static void multiply_panel(struct panel *panel, const struct tile_functions *tiles)
{
	const size_t rows = panel->call->rows;
	size_t row = 0;

	for (; row + ROWS <= rows; row += ROWS)
		tiles->whole(panel, row);
	for (; row + 2 <= rows; row += 2)
		tiles->pair(panel, row);
	if (row < rows)
		tiles->row(panel, row);
}

static struct panel panel_of(const struct qgemm_call *call)
{
	const struct qgemm_shape *shape = call->shape;

	return (struct panel){
		.call = call,
		.depth = padded_depth(shape),
		.column_bytes = column_bytes(shape),
		.words_offset = words_offset(shape),
		.chunks_per_block = chunks_per_block(shape),
		.tile_bytes = tile_bytes(shape),
		.scale_bytes = scale_bytes(shape),
		.channel = call->first_channel,
	};
}

/* Finds the columns at panel->channel, and returns whether to take less than a panel. */
ALWAYS_INLINE bool enter_panel(struct panel *panel)
{
	const struct qgemm_call *call = panel->call;
	const bool is_narrow = call->end_channel - panel->channel <= (VECTORS - 1) * LANES ||
			       (call->rows == 1 && STREAMS_ONE_COLUMN && !call->are_weights_cached);

	panel->columns = call->packed + panel->channel / LANES * panel->column_bytes;
	panel->prefetch =
		panel->columns + (is_narrow ? STREAM_AHEAD : VECTORS * panel->column_bytes);
	return is_narrow;
}

static void multiply(const struct qgemm_call *call)
{
	const size_t passes = call->rows / ROWS + DIV_ROUND_UP(call->rows % ROWS, 2);
	const enum format format = format_of(call->shape);
	struct panel panel = panel_of(call);

	panel.prefetch_lines =
		DIV_ROUND_UP(VECTORS * panel.column_bytes / CACHE_LINE,
			     passes * DIV_ROUND_UP(panel.depth, group_length(format)));
	while (panel.channel < call->end_channel) {
		const bool is_narrow = enter_panel(&panel);

		if (HAS_TWIN_TILE && is_narrow && format == FORMAT_8 && call->rows > 1 &&
		    call->end_channel - panel.channel > LANES) {
			multiply_panel(&panel, &twin_functions);
			panel.channel += 2 * LANES;
			continue;
		}
		multiply_panel(&panel, &tile_functions[format][is_narrow]);
		panel.channel += is_narrow ? LANES : VECTORS * LANES;
	}
}

#endif
