// SPDX-License-Identifier: MIT
/*
 * A few elements of a language model's rows are hundreds of times the rest, whose bytes would be
 * left with a bit or two. So those few are multiplied in floats, and the rest are rounded alone.
 */
#include "kernels/qgemm/layout.h"
#include "kernels/simd/math.h"
#include "kernels/simd/shuffle.h"

/* Times the row's mean magnitude. A normal distribution stays under 6. */
#define OUTLIER_FACTOR 24

/* The size above which an element is an outlier, or 0 if none is. */
static float find_limit(const float *values, size_t depth)
{
	vf32 sums[2] = {}, last;
	vi32 largest = {};
	size_t at = 0;
	float limit;

	for (; at + 2 * LANES <= depth; at += 2 * LANES) {
		const vf32 a = f32_abs(f32_load(values + at));
		const vf32 b = f32_abs(f32_load(values + at + LANES));

		sums[0] += a;
		sums[1] += b;
		largest = i32_max(largest, i32_max((vi32)a, (vi32)b));
	}
	for (; at < depth; at += LANES) {
		last = f32_abs(f32_load_part(values + at, depth - at));
		sums[0] += last;
		largest = i32_max(largest, (vi32)last);
	}
	limit = f32_fold_sum(sums[0] + sums[1])[0] * (OUTLIER_FACTOR / (float)depth);
	return any_lane((vf32)largest > limit) ? limit : 0;
}

/* Fails if there are too many. */
static bool gather(const float *values, size_t depth, float limit, struct qgemm_outliers *found)
{
	found->count = 0;
	for (size_t at = 0; at < depth; at += LANES) {
		vi32 lanes = f32_abs(f32_load_part(values + at, depth - at)) > limit;

		while (any_lane(lanes)) {
			const int32_t lane = i32_fold_max(lanes & lane_numbers())[0];

			if (found->count == QGEMM_MAX_OUTLIERS)
				return false;
			found->places[found->count] = (uint32_t)(at + (size_t)lane);
			found->values[found->count++] = values[at + (size_t)lane];
			lanes &= lane_numbers() != lane;
		}
	}
	return true;
}

static const float *take(const float *values, size_t depth, float *room,
			 struct qgemm_outliers *found)
{
	float limit = find_limit(values, depth);

	found->count = 0;
	if (limit == 0)
		return values;
	while (!gather(values, depth, limit, found))
		limit *= 2;
	memmove(room, values, depth * sizeof(float));
	for (size_t i = 0; i < found->count; i++)
		room[found->places[i]] = 0;
	return room;
}

ALWAYS_INLINE void add_row(const struct qgemm_call *call, const struct qgemm_outliers *outliers,
			   float *out, const enum format format)
{
	const struct qgemm_shape *shape = call->shape;
	const size_t bits = format_bits(format), per_word = 32 / bits, stride = column_bytes(shape);
	const size_t count = outliers->count, end = call->end_channel;
	const char *column = call->packed + call->first_channel / LANES * stride;
	struct {
		size_t word, scale; /* offsets into a column */
		vu32 shift;
	} places[QGEMM_MAX_OUTLIERS];

	for (size_t i = 0; i < count; i++) {
		const size_t at = outliers->places[i];

		places[i].word = words_offset(shape) + at / per_word * SIMD_BYTES;
		places[i].scale = sizeof(struct column_header) +
				  at / QGEMM_CHUNK / chunks_per_block(shape) * (SIMD_BYTES / 2);
		places[i].shift =
			(vu32)i32_splat((int32_t)(32 - bits - field_shift(at % per_word, bits)));
	}
	for (size_t channel = call->first_channel; channel < end;
	     channel += LANES, column += stride) {
		vf32 sum = {};

		for (size_t i = 0; i < count; i++) {
			const vu32 words =
				*(const vu32 *)(column + places[i].word) ^ sign_bits(bits);
			vf32 weights = __builtin_convertvector(
				(vi32)(words << places[i].shift) >> (32 - bits), vf32);

			if (format != FORMAT_8)
				weights *= load_halves(column + places[i].scale);
			sum = f32_fma(weights, f32_splat(outliers->values[i]), sum);
		}
		f32_store_part(out + channel,
			       f32_fma(sum, ((const struct column_header *)column)->scale,
				       f32_load_part(out + channel, end - channel)),
			       end - channel);
	}
}

static void add(const struct qgemm_call *call, const struct qgemm_outliers *outliers)
{
	for (size_t row = 0; row < call->rows; row++)
		if (outliers[row].count)
			FOR_FORMAT_OF(call->shape, add_row, call, &outliers[row],
				      call->out + row * call->out_stride);
}

const struct qgemm_outlier_kernel SIMD_SYMBOL(qgemm_outlier_kernel) = {
	.take = take,
	.add = add,
};
