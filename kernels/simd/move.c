// SPDX-License-Identifier: MIT
#include "kernels/move.h"

#include "kernels/simd/shuffle.h"

/* From here on the C library's copy, which aligns its stores, is worth its call. */
#define LONG_COPY_BYTES 2048

#define EDGE_ROWS_AHEAD 8

ALWAYS_INLINE void copy_bytes(uint8_t *to, const uint8_t *from, size_t bytes)
{
	if (bytes < SIMD_BYTES) {
		copy_short(to, from, bytes);
	} else if (bytes >= LONG_COPY_BYTES) {
		memcpy(to, from, bytes);
	} else {
		for (size_t i = 0; i + SIMD_BYTES < bytes; i += SIMD_BYTES)
			u8_store(to + i, u8_load(from + i));
		u8_store(to + bytes - SIMD_BYTES, u8_load(from + bytes - SIMD_BYTES));
	}
}

ALWAYS_INLINE vu8 splat_pattern(uint64_t pattern)
{
	typedef uint64_t patterns __attribute__((vector_size(SIMD_BYTES)));

	return (vu8)(pattern - (patterns){});
}

ALWAYS_INLINE void fill_bytes(uint8_t *to, size_t bytes, vu8 pattern)
{
	if (bytes >= SIMD_BYTES) {
		for (size_t i = 0; i + SIMD_BYTES < bytes; i += SIMD_BYTES)
			u8_store(to + i, pattern);
		u8_store(to + bytes - SIMD_BYTES, pattern);
	} else if (bytes) {
		u8_store_part(to, pattern, bytes);
	}
}

static void copy(const struct matrix_move *move)
{
	const struct matrix_move m = *move;

	for (size_t row = 0; row < m.rows; row++)
		copy_bytes(m.to + row * m.to_stride, m.from + row * m.from_stride,
			   m.columns * m.size);
}

/* A matrix's source, line by line. */
struct lines {
	const uint8_t *row;
	size_t at, bytes, stride, rows;
};

ALWAYS_INLINE void fetch_line(struct lines *lines)
{
	if (!lines->rows)
		return;
	__builtin_prefetch(lines->row + MIN(lines->at, lines->bytes - 1), 0, 2);
	lines->at += CACHE_LINE;
	if (lines->at >= lines->bytes + (uintptr_t)lines->row % CACHE_LINE && --lines->rows) {
		lines->row += lines->stride;
		lines->at = 0;
	}
}

/* Writes a whole line without reading it first. Arm's cores see to that themselves. */
ALWAYS_INLINE void stream_line(uint8_t *to, const uint8_t *from)
{
	for (size_t at = 0; at < CACHE_LINE; at += SIMD_BYTES) {
#ifdef SIMD_X86
		AVX(stream_ps)((float *)(to + at), f32_load(from + at));
#else
		u8_store(to + at, u8_load(from + at));
#endif
	}
}

static void stream(const struct matrix_move *move, const struct matrix_move *next)
{
	const struct matrix_move m = *move;
	const size_t bytes = m.columns * m.size;
	struct lines lines = { .row = next->from,
			       .at = 0,
			       .bytes = next->columns * next->size,
			       .stride = next->from_stride,
			       .rows = next->rows };

	for (size_t row = 0; row < m.rows; row++) {
		const uint8_t *from = m.from + row * m.from_stride;
		uint8_t *to = m.to + row * m.to_stride;
		const size_t first = MIN(-(uintptr_t)to % CACHE_LINE, bytes);
		const size_t end = first + ROUND_DOWN(bytes - first, CACHE_LINE);

		if (row + EDGE_ROWS_AHEAD < m.rows && end < bytes) {
			__builtin_prefetch(to + EDGE_ROWS_AHEAD * m.to_stride, 1);
			__builtin_prefetch(to + EDGE_ROWS_AHEAD * m.to_stride + bytes - 1, 1);
		}
		copy_bytes(to, from, first);
		for (size_t at = first; at < end; at += CACHE_LINE) {
			fetch_line(&lines);
			stream_line(to + at, from + at);
		}
		copy_bytes(to + end, from + end, bytes - end);
	}
	while (lines.rows)
		fetch_line(&lines);
#ifdef SIMD_X86
	_mm_sfence();
#endif
}

static void fill(uint8_t *to, size_t bytes, uint64_t pattern)
{
	fill_bytes(to, bytes, splat_pattern(pattern));
}

/*
 * Where a padded row fits a block, one shuffle pads as many rows as fit it. What a store leaves
 * beyond them, the next one overwrites. Returns how many rows are done.
 */
static size_t pad_tiny_rows(uint8_t *to, const uint8_t *from, size_t rows, const struct border *b)
{
	size_t padded = b->before + b->bytes + b->after, each = BLOCK_BYTES / padded;
	size_t step = each * (SIMD_BYTES / BLOCK_BYTES), slack = BLOCK_BYTES / b->bytes, row = 0;
	uint8_t places[BLOCK_BYTES];
	vu8 indices, border;

	memset(places, 255, sizeof(places));
	for (size_t i = 0; i < each; i++)
		for (size_t k = 0; k < b->bytes; k++)
			places[i * padded + b->before + k] = (uint8_t)(i * b->bytes + k);
	indices = blocks_load(places, 0);
	border = splat_pattern(b->pattern) & (vu8)(indices == 255);
	for (; row + step + slack <= rows; row += step) {
		vu8 data = blocks_load(from + row * b->bytes, each * b->bytes);

		blocks_store(to + row * padded, each * padded,
			     blocks_lookup(data, indices) | border);
	}
	return row;
}

static void pad(uint8_t *to, const uint8_t *from, size_t rows, const struct border *border)
{
	const struct border b = *border;
	size_t padded = b.before + b.bytes + b.after, row = 0;
	vu8 pattern = splat_pattern(b.pattern);

	if (padded <= BLOCK_BYTES && rows > SIMD_BYTES)
		row = pad_tiny_rows(to, from, rows, border);
	for (; row < rows; row++) {
		uint8_t *line = to + row * padded;

		fill_bytes(line, b.before, pattern);
		copy_bytes(line + b.before, from + row * b.bytes, b.bytes);
		fill_bytes(line + b.before + b.bytes, b.after, pattern);
	}
}

static void gather(uint8_t *to, const uint8_t *from, const uint32_t *offsets, size_t count,
		   size_t size)
{
	for (size_t i = 0; i < count; i++)
		copy_bytes(to + i * size, from + offsets[i], size);
}

ALWAYS_INLINE void transpose_tile(uint8_t *to, size_t to_stride, const uint8_t *from,
				  size_t from_stride, size_t size)
{
	const size_t side = BLOCK_BYTES / size;
	vu8 lines[BLOCK_BYTES];

	load_transposed(lines, from, from_stride, size);
	UNROLL
	for (size_t i = 0; i < side; i++, to += to_stride)
		u8_store(to, lines[i]);
}

/* The last tile of each direction steps back to fit. */
ALWAYS_INLINE void transpose_tiles(const struct matrix_move m, size_t size)
{
	const size_t tile_rows = SIMD_BYTES / size, tile_columns = BLOCK_BYTES / size;

	for (size_t x = 0; x < m.columns; x += tile_columns) {
		size_t column = MIN(x, m.columns - tile_columns);

		for (size_t y = 0; y < m.rows; y += tile_rows) {
			size_t row = MIN(y, m.rows - tile_rows);

			transpose_tile(m.to + column * m.to_stride + row * size, m.to_stride,
				       m.from + row * m.from_stride + column * size, m.from_stride,
				       size);
		}
	}
}

/* Between count planes and pixels of count elements, a block of each plane at a time. */
struct weave {
	size_t count;
	uint8_t indices[BLOCK_BYTES][BLOCK_BYTES]
		       [BLOCK_BYTES]; /* by output block and input block */
};

ALWAYS_INLINE void weave_init(struct weave *weave, size_t count, size_t size, bool to_pixels)
{
	size_t place = 0;

	weave->count = count;
	memset(weave->indices, 255, count * sizeof(weave->indices[0]));
	for (size_t first = 0; first < BLOCK_BYTES; first += size) {
		for (size_t plane = 0; plane < count; plane++) {
			for (size_t byte = first; byte < first + size; byte++, place++) {
				size_t block = place / BLOCK_BYTES, within = place % BLOCK_BYTES;

				if (to_pixels)
					weave->indices[block][plane][within] = (uint8_t)byte;
				else
					weave->indices[plane][block][byte] = (uint8_t)within;
			}
		}
	}
}

ALWAYS_INLINE void weave_planes(const struct matrix_move m, const struct weave *weave, size_t count,
				bool to_pixels)
{
	size_t bytes = (to_pixels ? m.columns : m.rows) * m.size;

	for (size_t next = 0; next < bytes; next += SIMD_BYTES) {
		size_t at = MIN(next, bytes - SIMD_BYTES);
		vu8 in[BLOCK_BYTES];

		_Pragma("GCC unroll 3") for (size_t i = 0; i < count; i++) in[i] =
			to_pixels ? u8_load(m.from + i * m.from_stride + at) :
				    blocks_load(m.from + at * count + i * BLOCK_BYTES,
						count * BLOCK_BYTES);
		_Pragma("GCC unroll 3") for (size_t k = 0; k < count; k++)
		{
			vu8 out = {};

			_Pragma("GCC unroll 3") for (size_t i = 0; i < count; i++) out |=
				blocks_lookup(in[i], blocks_load(weave->indices[k][i], 0));
			if (to_pixels)
				blocks_store(m.to + at * count + k * BLOCK_BYTES,
					     count * BLOCK_BYTES, out);
			else
				u8_store(m.to + k * m.to_stride + at, out);
		}
	}
}

static void transpose_narrow(const struct matrix_move *move, bool to_pixels)
{
	struct weave weave;

	weave_init(&weave, to_pixels ? move->rows : move->columns, move->size, to_pixels);
	if (weave.count != 3)
		weave_planes(*move, &weave, weave.count, to_pixels);
	else if (to_pixels)
		weave_planes(*move, &weave, 3, true);
	else
		weave_planes(*move, &weave, 3, false);
}

ALWAYS_INLINE void transpose_singly(const struct matrix_move m, size_t size)
{
	for (size_t column = 0; column < m.columns; column++)
		for (size_t row = 0; row < m.rows; row++)
			copy_bytes(m.to + column * m.to_stride + row * size,
				   m.from + row * m.from_stride + column * size, size);
}

/* Each element but a line's last is copied as a whole piece, whose excess the next overwrites. */
ALWAYS_INLINE void transpose_in_pieces(const struct matrix_move m, const size_t piece)
{
	for (size_t column = 0; column < m.columns; column++) {
		const uint8_t *from = m.from + column * m.size;
		uint8_t *to = m.to + column * m.to_stride;

#pragma GCC unroll 4
		for (size_t row = 1; row < m.rows; row++, to += m.size, from += m.from_stride)
			memcpy(to, from, piece);
		copy_short(to, from, m.size);
	}
}

ALWAYS_INLINE void transpose_sized(const struct matrix_move *move, size_t size)
{
	size_t height = move->rows * size, width = move->columns * size;
	bool has_lookup = SIMD_LEVEL != ISA_PORTABLE;

	if (height >= SIMD_BYTES && width >= BLOCK_BYTES)
		transpose_tiles(*move, size);
	else if (has_lookup && height >= SIMD_BYTES && move->from_stride == width)
		transpose_narrow(move, false);
	else if (has_lookup && width >= SIMD_BYTES && height < BLOCK_BYTES &&
		 move->to_stride == height)
		transpose_narrow(move, true);
	else
		transpose_singly(*move, size);
}

static void transpose(const struct matrix_move *move)
{
	switch (move->size) {
	case 1:
		transpose_sized(move, 1);
		break;
	case 2:
		transpose_sized(move, 2);
		break;
	case 3:
		transpose_in_pieces(*move, 4);
		break;
	case 4:
		transpose_sized(move, 4);
		break;
	case 8:
		transpose_sized(move, 8);
		break;
	case 6:
		transpose_in_pieces(*move, 8);
		break;
	case 12:
		transpose_in_pieces(*move, 16);
		break;
	default:
		transpose_singly(*move, move->size);
	}
}

const struct move_kernels SIMD_SYMBOL(move_kernels) = {
	.copy_name = SIMD_NAME("copy"),
	.pad_name = SIMD_NAME("pad"),
	.transpose_name = SIMD_NAME("transpose"),
	.vector_bytes = SIMD_BYTES,
	.copy = copy,
	.stream = stream,
	.fill = fill,
	.pad = pad,
	.gather = gather,
	.transpose = transpose,
};
