// SPDX-License-Identifier: MIT
/* Writes and reads the packed weights of layout.h. */
#include "kernels/qgemm/layout.h"
#include "kernels/simd/shuffle.h"

#define BLOCK_WORDS (BLOCK_BYTES / 4)
#define HALF_ONE 0x3c00
#define FLOAT_EXPONENT 0x7f800000
/* Biased. It stays that of a normal number when it loses 14. */
#define LEAST_EXPONENT 15

/* Exchanges the bits of the mask with those that lie distance higher. */
ALWAYS_INLINE vu32 swap_bits(vu32 words, const uint32_t mask, const int distance)
{
	const vu32 difference = (words ^ words >> distance) & mask;

	return words ^ difference ^ difference << distance;
}

/* From the order of the file to that of field_shift(). */
ALWAYS_INLINE vu32 spread_fields(vu32 words, const size_t bits)
{
	if (bits == 4)
		return swap_bits(swap_bits(words, 0x0000ff00, 8), 0x00f000f0, 4);
	if (bits == 2)
		return swap_bits(swap_bits(words, 0x0000f0f0, 12), 0x00cc00cc, 6);
	return words;
}

ALWAYS_INLINE vi32 sum_fields(vu32 words, const size_t bits)
{
	const uint32_t ones = UINT32_MAX / ((1u << bits) - 1);
	vu32 sums = words ^ ones << (bits - 1);

	if (bits == 2)
		sums = (sums & 0x33333333) + (sums >> 2 & 0x33333333);
	if (bits <= 4)
		sums = (sums & 0x0f0f0f0f) + (sums >> 4 & 0x0f0f0f0f);
	sums = (sums & 0x00ff00ff) + (sums >> 8 & 0x00ff00ff);
	return (vi32)((sums & 0xffff) + (sums >> 16)) - (int32_t)(32 / bits << (bits - 1));
}

/* Four words of each channel from byte number at, with zeros for what the source lacks. */
ALWAYS_INLINE void load_words(vu8 *words, const struct qgemm_source *column, size_t at,
			      size_t row_bytes)
{
	uint8_t padded[LANES * BLOCK_BYTES];

	if (column->channels == LANES && at + BLOCK_BYTES <= row_bytes) {
		load_transposed(words, column->weights + at, column->stride, 4);
		return;
	}
	memset(padded, column->zeros, sizeof(padded));
	for (size_t c = 0; at < row_bytes && c < column->channels; c++)
		memcpy(padded + c * BLOCK_BYTES, column->weights + c * column->stride + at,
		       MIN(row_bytes - at, BLOCK_BYTES));
	load_transposed(words, padded, BLOCK_BYTES, 4);
}

/* The float scales of up to BLOCK_WORDS blocks from the first on, and how many those are. */
ALWAYS_INLINE size_t load_block_scales(vu8 *scales, const struct qgemm_source *column, size_t first,
				       size_t blocks)
{
	const struct qgemm_source rows = { .weights = column->block_scales,
					   .stride = blocks * sizeof(float),
					   .channels = column->channels };

	load_words(scales, &rows, first * sizeof(float), rows.stride);
	return MIN(BLOCK_WORDS, blocks - first);
}

/* A power of two for each channel, which leaves its largest block's scale 15 bits of range. */
static vf32 common_scale(const struct qgemm_source *column, size_t blocks)
{
	vi32 largest = i32_splat(LEAST_EXPONENT << 23);
	vu8 scales[BLOCK_WORDS];

	for (size_t first = 0; first < blocks; first += BLOCK_WORDS)
		for (size_t k = load_block_scales(scales, column, first, blocks); k--;)
			largest = i32_max(largest, (vi32)scales[k] & FLOAT_EXPONENT);
	return (vf32)largest * 0x1p-14f;
}

static void pack_float_scales(const struct qgemm_shape *shape, const struct qgemm_source *column,
			      struct column_header *header)
{
	const size_t blocks = block_count(shape);
	const vf32 common = shape->has_float_scales ? f32_splat(1) : common_scale(column, blocks);
	const vf32 inverse = 1 / common;
	vu8 scales[BLOCK_WORDS];

	header->scale = common;
	for (size_t first = 0; first < blocks; first += BLOCK_WORDS) {
		for (size_t k = load_block_scales(scales, column, first, blocks); k--;) {
			char *to = (char *)(header + 1) + (first + k) * scale_bytes(shape);

			if (shape->has_float_scales)
				u8_store(to, scales[k]);
			else
				store_halves(to, (vf32)scales[k] * inverse);
		}
	}
}

static void pack_scales(const struct qgemm_shape *shape, const struct qgemm_source *column,
			struct column_header *header)
{
	const size_t blocks = block_count(shape);
	uint16_t *halves = (uint16_t *)(header + 1);

	for (size_t c = 0; c < column->channels; c++) {
		header->scale[c] = shape->block_length ? 1 : column->scales[c * column->scale_step];
		if (!shape->block_length && blocks)
			halves[c] = HALF_ONE;
		for (size_t block = 0; shape->block_length && block < blocks; block++)
			memcpy(&halves[block * LANES + c],
			       (const uint16_t *)column->block_scales + c * blocks + block, 2);
	}
}

ALWAYS_INLINE void pack_column(const struct qgemm_shape *shape, const struct qgemm_source *column,
			       char *to, const enum format format)
{
	const size_t bits = format_bits(format), row_bytes = shape->depth * bits / 8;
	const size_t count = padded_depth(shape) * bits / 32;
	/* Without blocks, the sum becomes a float before it could overflow. */
	const size_t run = format == FORMAT_8 ? 1 << 16 : chunks_per_block(shape) * bits;
	struct column_header *header = (struct column_header *)to;
	const char *scales = (const char *)(header + 1);
	vu32 *packed = (vu32 *)(to + words_offset(shape));
	vf32 total = {};
	vi32 sum = {};
	vu8 words[BLOCK_WORDS];

	if (column->has_float_scales)
		pack_float_scales(shape, column, header);
	else
		pack_scales(shape, column, header);
	for (size_t first = 0, left = run; first < count; first += BLOCK_WORDS) {
		load_words(words, column, first * 4, row_bytes);
		UNROLL
		for (size_t k = 0; k < BLOCK_WORDS; k++) {
			if (first + k == count)
				break;
			words[k] ^= column->zeros;
			packed[first + k] = spread_fields((vu32)words[k], bits) ^ sign_bits(bits);
			sum += sum_fields((vu32)words[k], bits);
			if (--left && first + k + 1 < count)
				continue;
			total += __builtin_convertvector(sum, vf32) *
				 (format == FORMAT_8 ? f32_splat(1) :
						       load_scales(scales, scale_bytes(shape)));
			scales += scale_bytes(shape);
			sum = (vi32){};
			left = run;
		}
	}
	header->sum = total * header->scale;
}

static void pack(const struct qgemm_shape *shape, const struct qgemm_source *source, void *columns)
{
	const size_t bytes = column_bytes(shape);

	for (size_t first = 0; first < source->channels; first += LANES) {
		struct qgemm_source column = *source;

		column.weights += first * source->stride;
		column.channels = MIN(LANES, source->channels - first);
		if (shape->block_length)
			column.block_scales =
				(const char *)source->block_scales +
				first * block_count(shape) * (source->has_float_scales ? 4 : 2);
		else
			column.scales += first * source->scale_step;
		FOR_FORMAT_OF(shape, pack_column, shape, &column,
			      (char *)columns + first / LANES * bytes);
	}
}

ALWAYS_INLINE void unpack_lane(const struct qgemm_shape *shape, const char *column, size_t lane,
			       float *values, const enum format format)
{
	const size_t bits = format_bits(format), per_word = 32 / bits;
	const struct column_header *header = (const struct column_header *)column;
	const uint32_t *word = (const uint32_t *)(column + words_offset(shape)) + lane;
	const uint16_t *half = (const uint16_t *)(header + 1) + lane;
	const size_t length = shape->block_length ?: shape->depth;

	for (size_t first = 0; first < shape->depth; first += length, half += LANES) {
		const float scale =
			shape->block_length ? half_to_float(*half) : header->scale[lane];

		for (size_t at = 0; at < length; at += per_word, word += LANES) {
			const uint32_t fields = *word ^ sign_bits(bits);

			UNROLL
			for (size_t i = 0; i < per_word; i++) {
				const uint32_t top = fields << (32 - bits - field_shift(i, bits));

				if (at + i < length)
					values[first + at + i] =
						(float)((int32_t)top >> (32 - bits)) * scale;
			}
		}
	}
}

static void unpack(const struct qgemm_shape *shape, const void *packed, size_t channel,
		   float *values)
{
	FOR_FORMAT_OF(shape, unpack_lane, shape,
		      (const char *)packed + channel / LANES * column_bytes(shape), channel % LANES,
		      values);
}

const struct qgemm_layout SIMD_SYMBOL(qgemm_layout) = {
	.lanes = LANES,
	.column_bytes = column_bytes,
	.pack = pack,
	.unpack = unpack,
};
