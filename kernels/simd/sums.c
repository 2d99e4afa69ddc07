// SPDX-License-Identifier: MIT
#include "kernels/sums.h"

#include "kernels/simd/elements.h"

#define CHANNELS_AT_ONCE 4

ALWAYS_INLINE vi32 load_pairs(const int16_t *from, size_t count)
{
	return count >= 2 * LANES ? i32_load(from) :
				    (vi32)u8_load_part(from, count * sizeof(*from));
}

ALWAYS_INLINE void sum_channels(const struct sums_row *row, size_t first, const size_t count)
{
	const size_t depth = row->depth;
	const int16_t *weights = row->weights + first * depth;
	vi32 sums[CHANNELS_AT_ONCE] = {};

	for (size_t at = 0; at < depth; at += 2 * LANES) {
		const vi32 in = load_pairs(row->in + at, depth - at);

#pragma GCC unroll 4
		for (size_t i = 0; i < count; i++)
			sums[i] = i32_dot_i16(sums[i], in,
					      load_pairs(weights + i * depth + at, depth - at));
	}
#pragma GCC unroll 4
	for (size_t i = 0; i < count; i++) {
		uint32_t total = 0;

		for (size_t lane = 0; lane < LANES; lane++)
			total += (uint32_t)sums[i][lane];
		row->out[first + i] = (int32_t)total;
	}
}

static void sum_dense(const struct sums_row *row)
{
	size_t channel = 0;

	for (; channel + CHANNELS_AT_ONCE <= row->channels; channel += CHANNELS_AT_ONCE)
		sum_channels(row, channel, CHANNELS_AT_ONCE);
	for (; channel < row->channels; channel++)
		sum_channels(row, channel, 1);
}

static void sum_depthwise(const struct sums_row *row)
{
	for (size_t first = 0; first < row->channels; first += LANES) {
		const size_t count = row->channels - first;
		vu32 sum = {};

		for (size_t at = first; at < row->depth * row->channels; at += row->channels)
			sum += (vu32)(elements_load_part(row->in + at, NUMBER_INT16, count) *
				      elements_load_part(row->weights + at, NUMBER_INT16, count));
		elements_store(row->out + first, NUMBER_INT32, (vi32)sum, count);
	}
}

const struct sums_kernels SIMD_SYMBOL(sums_kernels) = {
	.name = SIMD_NAME("i16_sums"),
	.dense = sum_dense,
	.depthwise = sum_depthwise,
};
