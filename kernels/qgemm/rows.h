/* SPDX-License-Identifier: MIT */
/*
 * The rows of a product, as its kernel takes them. The including file defines ROWS, of a tile, and
 * input_bytes(format): 1 or 2 for integers, or 4 for floats as they are.
 *
 * An element becomes offset + scale * integer. Each group along the depth has a scale of its own,
 * so an outlier coarsens only its neighbours. The offset is 0, unless the row lies so much to one
 * side of it that a grid around its middle is finer.
 *
 * A lone row waits for memory, so it has time for a second one: what its rounding to bytes left,
 * in finer steps. Together they have almost 16 bits.
 */
#ifndef KERNELS_QGEMM_ROWS_H
#define KERNELS_QGEMM_ROWS_H

#include "kernels/qgemm/layout.h"
#include "kernels/simd/shuffle.h"

#define LONG_GROUP ((size_t)128)
#define MAX_STEP MAX(QGEMM_CHUNK, SIMD_BYTES)
/* Its reciprocal is still finite. */
#define LEAST_SCALE 1e-37f
#define REMAINDER_STEPS (2.0f * INT8_MAX)

/* A tile is each row's offset, and then its groups. */
#define TILE_HEADER_BYTES ROUND_UP(ROWS * sizeof(float), CACHE_LINE)

/* Each row's elements follow. */
struct group {
	float scales[ROWS];
	int32_t starts[ROWS]; /* of the sums: they undo the weights' offset */
};

ALWAYS_INLINE size_t group_length(const enum format format)
{
	return format == FORMAT_8 ? LONG_GROUP : QGEMM_CHUNK;
}

ALWAYS_INLINE size_t group_row_bytes(const enum format format)
{
	return group_length(format) * input_bytes(format);
}

ALWAYS_INLINE size_t group_bytes(const enum format format)
{
	return sizeof(struct group) + ROWS * group_row_bytes(format);
}

static size_t tile_bytes(const struct qgemm_shape *shape)
{
	const enum format format = format_of(shape);
	const size_t groups = DIV_ROUND_UP(padded_depth(shape), group_length(format));

	return ROUND_UP(TILE_HEADER_BYTES + groups * group_bytes(format), CACHE_LINE);
}

static inline bool rounds_to_bytes(const struct qgemm_shape *shape)
{
	return input_bytes(format_of(shape)) == 1;
}

ALWAYS_INLINE struct group *group_at(const void *tile, size_t index, const enum format format)
{
	return (struct group *)((char *)tile + TILE_HEADER_BYTES + index * group_bytes(format));
}

/* A row, with zeros after it up to a whole number of steps. */
struct row {
	const float *values;
	size_t whole; /* elements in the steps that need none */
	size_t padded;
	float last[MAX_STEP];
};

ALWAYS_INLINE size_t row_step(const enum format format)
{
	return format == FORMAT_8 ? MAX_STEP : QGEMM_CHUNK;
}

ALWAYS_INLINE void row_init(struct row *row, const struct qgemm_shape *shape, const float *values,
			    const enum format format)
{
	row->values = values;
	row->whole = ROUND_DOWN(shape->depth, row_step(format));
	row->padded = ROUND_UP(shape->depth, row_step(format));
	if (row->whole == row->padded)
		return;
	UNROLL
	for (size_t i = 0; i < row_step(format); i += LANES) {
		const size_t at = MIN(row->whole + i, shape->depth);

		f32_store(row->last + i, f32_load_part(values + at, shape->depth - at));
	}
}

ALWAYS_INLINE const float *row_at(const struct row *row, size_t at)
{
	return at < row->whole ? row->values + at : row->last;
}

ALWAYS_INLINE size_t group_end(const struct row *row, size_t first, const enum format format)
{
	const size_t end = first + group_length(format);

	return format == FORMAT_8 ? MIN(end, row->padded) : end;
}

ALWAYS_INLINE vi32 unsigned_max(vi32 a, vi32 b)
{
#if defined(SIMD_X86)
	return (vi32)AVX(max_epu32)((vint)a, (vint)b);
#elif defined(SIMD_NEON)
	return (vi32)vmaxq_u32((vu32)a, (vu32)b);
#else
	return i32_select((vi32)((vu32)a > (vu32)b), a, b);
#endif
}

ALWAYS_INLINE float largest_float(vi32 bits)
{
#ifdef SIMD_NEON
	return ((vf32)i32_splat(vmaxvq_s32(bits)))[0];
#else
	return ((vf32)i32_fold_max(bits))[0];
#endif
}

/* Elements 0, 2, 1 and 3 of each four. */
ALWAYS_INLINE vi32 evens_first(vi32 values)
{
#ifdef SIMD_X86
	return (vi32)AVX(shuffle_epi32)((vint)values, 0xd8);
#else
	return (vi32){ values[0], values[2], values[1], values[3] };
#endif
}

/* Of four vectors in order, whose elements fit int8. */
ALWAYS_INLINE vu8 low_bytes(vi32 a, vi32 b, vi32 c, vi32 d)
{
#if defined(SIMD_X86)
	return (vu8)order_quarters(AVX(packs_epi16)(AVX(packs_epi32)((vint)a, (vint)b),
						    AVX(packs_epi32)((vint)c, (vint)d)));
#elif defined(SIMD_NEON)
	return vuzp1q_u8((vu8)vuzp1q_u16((vu16)a, (vu16)b), (vu8)vuzp1q_u16((vu16)c, (vu16)d));
#else
	return u8_narrow(a & 255, b & 255, c & 255, d & 255);
#endif
}

/* It includes 0. */
struct row_range {
	float min, max;
	float squares; /* the sum, over the elements, of their group's largest square */
};

/*
 * Leaves each group's largest magnitude as its scale. As signed bits the largest positive float is
 * the largest, and as unsigned bits the largest negative one. NaN is larger than either.
 */
ALWAYS_INLINE struct row_range measure_row(const struct row *in, void *tile, size_t row,
					   const enum format format)
{
	vi32 row_above = {}, row_below = {};
	float squares = 0;

	for (size_t first = 0; first < in->padded; first += group_length(format)) {
		const size_t end = group_end(in, first, format);
		vi32 above = {}, below = i32_splat(INT32_MIN);
		float size;

		for (size_t at = first; at < end; at += row_step(format)) {
			const float *values = row_at(in, at);

			UNROLL
			for (size_t i = 0; i < row_step(format); i += LANES) {
				above = i32_max(above, i32_load(values + i));
				below = unsigned_max(below, i32_load(values + i));
			}
		}
		below &= INT32_MAX;
		row_above = i32_max(row_above, above);
		row_below = i32_max(row_below, below);
		size = largest_float(i32_max(above, below));
		group_at(tile, first / group_length(format), format)->scales[row] = size;
		squares += size * size * (float)(int32_t)(end - first);
	}
	return (struct row_range){
		.min = -largest_float(row_below),
		.max = largest_float(row_above),
		.squares = squares,
	};
}

/* Where a row's chunk is in its group. i8mm takes two rows at a time, eight bytes of each. */
ALWAYS_INLINE void store_bytes(struct group *group, size_t row, size_t at, vu8 bytes,
			       const size_t count, const enum format format)
{
#ifdef PAIRS_ROWS
	char *to = (char *)(group + 1) + (row & ~(size_t)1) * group_row_bytes(format) + 2 * at;

	memcpy(to + row % 2 * 8, &bytes, 8);
	memcpy(to + row % 2 * 8 + 16, (const char *)&bytes + 8, 8);
#else
	memcpy((char *)(group + 1) + row * group_row_bytes(format) + at, &bytes, count);
#endif
}

ALWAYS_INLINE void store_integers(struct group *group, size_t row, size_t at, const vi32 *integers,
				  const enum format format)
{
	const size_t vectors = row_step(format) / LANES;

	if (input_bytes(format) == 2) {
		/* The kernel splits a word of weights into its even and its odd bytes. */
		UNROLL
		for (size_t v = 0; v < vectors; v += 2)
			store_bytes(group, row, 2 * (at + v * LANES),
				    (vu8)i16_narrow(evens_first(integers[v]),
						    evens_first(integers[v + 1])),
				    SIMD_BYTES, format);
		return;
	}
	UNROLL
	for (size_t v = 0; v < vectors; v += 4)
		store_bytes(group, row, at + v * LANES,
			    low_bytes(integers[v], integers[v + 1], integers[(v + 2) % vectors],
				      integers[(v + 3) % vectors]),
			    MIN(SIMD_BYTES, row_step(format)), format);
}

ALWAYS_INLINE void end_group(struct group *group, size_t row, float scale, vu32 sum,
			     const enum format format)
{
	group->scales[row] = scale;
	if (WEIGHTS_ARE_UNSIGNED)
		group->starts[row] = (int32_t)(-u32_fold_sum(sum)[0] << (format_bits(format) - 1));
}

ALWAYS_INLINE void quantize_row(const struct row *in, void *tile, size_t row,
				const bool has_remainder, const enum format format)
{
	const float per_step = input_bytes(format) == 1 ? 1.0f / INT8_MAX : 1.0f / INT16_MAX;
	const struct row_range range = measure_row(in, tile, row, format);
	const float radius = range.max / 2 - range.min / 2;
	const bool is_centred = range.squares > radius * radius * (float)(int32_t)in->padded;
	const float offset = is_centred ? range.max / 2 + range.min / 2 : 0;

	((float *)tile)[row] = offset;
	for (size_t first = 0; first < in->padded; first += group_length(format)) {
		struct group *group = group_at(tile, first / group_length(format), format);
		const float step = (is_centred ? radius : group->scales[row]) * per_step;
		const float scale = step < LEAST_SCALE ? LEAST_SCALE : step;
		const size_t count = group_end(in, first, format) - first;
		const vf32 inverse = f32_splat(1 / scale);
		vu32 sum = {}, remainder_sum = {};

		for (size_t at = 0; at < count; at += row_step(format)) {
			const float *values = row_at(in, first + at);
			vi32 integers[MAX_STEP / LANES], remainders[MAX_STEP / LANES];

			UNROLL
			for (size_t v = 0; v < row_step(format) / LANES; v++) {
				const vf32 steps =
					(f32_load(values + v * LANES) - offset) * inverse;

				integers[v] = i32_nearest(steps);
				remainders[v] = i32_nearest(
					(steps - __builtin_convertvector(integers[v], vf32)) *
					REMAINDER_STEPS);
				sum += (vu32)integers[v];
				remainder_sum += (vu32)remainders[v];
			}
			store_integers(group, row, at, integers, format);
			if (has_remainder)
				store_integers(group, row + 1, at, remainders, format);
		}
		end_group(group, row, scale, sum, format);
		if (has_remainder)
			end_group(group, row + 1, scale, remainder_sum, format);
	}
}

ALWAYS_INLINE void copy_row(const struct row *in, void *tile, size_t row, const enum format format)
{
	const size_t length = group_length(format);

	((float *)tile)[row] = 0;
	for (size_t at = 0; at < in->padded; at += row_step(format))
		memcpy((char *)(group_at(tile, at / length, format) + 1) +
			       (row * length + at % length) * sizeof(float),
		       row_at(in, at), row_step(format) * sizeof(float));
}

ALWAYS_INLINE void prepare_row_in(const struct qgemm_shape *shape, const float *values, void *tile,
				  size_t row, const bool is_lone, const enum format format)
{
	struct row in;

	row_init(&in, shape, values, format);
	if (input_bytes(format) == sizeof(float))
		copy_row(&in, tile, row, format);
	else
		quantize_row(&in, tile, row, is_lone && input_bytes(format) == 1, format);
}

static void prepare_row(const struct qgemm_shape *shape, const float *values, void *tile,
			size_t row)
{
	FOR_FORMAT_OF(shape, prepare_row_in, shape, values, tile, row, false);
}

#endif
