// SPDX-License-Identifier: MIT
/* The input rows are weighted first, as the reference does, and only once for all columns. */
#include "kernels/simd/resize.h"

#include "kernels/simd/elements.h"

#define BITS RESIZE_FRACTION_BITS
#define ONE (1 << BITS)

ALWAYS_INLINE bool blends_reals(enum number_type type)
{
	return type == NUMBER_FLOAT32 || type == NUMBER_UINT8;
}

/* Integers are exact, so their two rows add up in upper at once. */
ALWAYS_INLINE void weigh_rows(const struct blend_row row, float *upper, float *lower,
			      enum number_type type)
{
	const struct resize_tap tap = *row.tap;
	const vi32 both = i32_splat((int32_t)((uint32_t)tap.fraction << 16) | (ONE - tap.fraction));

	/* One vector more than the row has, as its last pixel is read as whole vectors too. */
	f32_store(upper + row.in_elements, (vf32){});
	f32_store(lower + row.in_elements, (vf32){});
	for (size_t i = 0; i < row.in_elements; i += LANES) {
		size_t at = i * element_size(type), left = row.in_elements - i;
		vi32 top = elements_load_part(row.top + at, type, left);
		vi32 bottom = elements_load_part(row.bottom + at, type, left);

		if (blends_reals(type)) {
			f32_store(upper + i,
				  (type == NUMBER_FLOAT32 ? (vf32)top : f32_from_i32(top)) *
					  (1 - tap.weight));
			f32_store(lower + i,
				  (type == NUMBER_FLOAT32 ? (vf32)bottom : f32_from_i32(bottom)) *
					  tap.weight);
		} else if (type == NUMBER_INT8) {
			i32_store(upper + i, i32_dot_i16(i32_splat(-element_bias(type) * ONE),
							 top | bottom << 16, both));
		} else {
			i32_store(upper + i, top * ONE + (bottom - top) * tap.fraction);
		}
	}
}

ALWAYS_INLINE vi32 blend_reals(const float *upper, const float *lower, size_t low, size_t high,
			       float weight, enum number_type type)
{
	vf32 sum = f32_load(upper + low) * (1 - weight) + f32_load(lower + low) * (1 - weight) +
		   f32_load(upper + high) * weight + f32_load(lower + high) * weight;

	return type == NUMBER_FLOAT32 ? (vi32)sum : i32_from_f32(sum + 0.5f);
}

ALWAYS_INLINE vi32 blend_wholes(vi32 low, vi32 high, int32_t fraction, enum number_type type)
{
	vi32 rise = high - low, sum, rest;

	if (type == NUMBER_INT8) {
		sum = low * ONE + rise * fraction;
		return (sum + (sum >> 31) + (ONE * ONE / 2 + (128 << 2 * BITS))) >> 2 * BITS;
	}
	/* The sum has 36 bits, so its lowest are kept apart. */
	rest = (rise & (ONE - 1)) * fraction;
	sum = low + (rise >> BITS) * fraction;
	rest += ONE * ONE / 2 + ((sum + (rest >> BITS)) >> 31);
	return (sum + (rest >> BITS)) >> BITS;
}

/* For images of floats, a pixel of which fits four lanes. Returns how many pixels are done. */
ALWAYS_INLINE size_t blend_narrow(const struct blend_row row, const float *upper,
				  const float *lower)
{
	typedef float four __attribute__((vector_size(16), aligned(4)));
	const size_t channels = row.channels;
	size_t x = 0;

	for (; channels <= 4 && x * channels + 4 <= row.width * channels; x++) {
		const struct resize_tap *tap = &row.columns[x];
		const size_t low = tap->low * channels, high = tap->high * channels;
		const four right = tap->weight - (four){}, left = 1 - right;

		*(four *)((float *)row.out + x * channels) = *(const four *)(upper + low) * left +
							     *(const four *)(lower + low) * left +
							     *(const four *)(upper + high) * right +
							     *(const four *)(lower + high) * right;
	}
	return x;
}

ALWAYS_INLINE void blend_as(const struct blend_row row, enum number_type type)
{
	float *upper = row.scratch;
	float *lower = upper + blend_scratch_bytes(row.in_elements) / 2 / sizeof(float);
	size_t total = row.width * row.channels;

	weigh_rows(row, upper, lower, type);
	for (size_t x = type == NUMBER_FLOAT32 ? blend_narrow(row, upper, lower) : 0; x < row.width;
	     x++) {
		const struct resize_tap tap = row.columns[x];

		/* What a store leaves past its pixel, the next one overwrites. */
		for (size_t c = 0; c < row.channels; c += LANES) {
			size_t low = tap.low * row.channels + c, high = tap.high * row.channels + c;
			size_t at = x * row.channels + c;
			vi32 value =
				blends_reals(type) ?
					blend_reals(upper, lower, low, high, tap.weight, type) :
					blend_wholes(i32_load(upper + low), i32_load(upper + high),
						     tap.fraction, type);

			elements_store(row.out + at * element_size(type), type, value, total - at);
		}
	}
}

/* An image of floats that shrinks has no use for weighing all of its columns. */
static void blend_sparsely(const struct blend_row row)
{
	const float *top = (const float *)row.top, *bottom = (const float *)row.bottom;
	const float down = row.tap->weight, up = 1 - down;
	const size_t total = row.width * row.channels;

	for (size_t x = 0; x < row.width; x++) {
		const struct resize_tap tap = row.columns[x];
		const float right = tap.weight, left = 1 - right;

		for (size_t c = 0; c < row.channels; c += LANES) {
			const size_t low = tap.low * row.channels + c,
				     high = tap.high * row.channels + c;
			const size_t at = x * row.channels + c,
				     room = row.in_elements - MAX(low, high);

			f32_store_part((float *)row.out + at,
				       f32_load_part(top + low, room) * up * left +
					       f32_load_part(bottom + low, room) * down * left +
					       f32_load_part(top + high, room) * up * right +
					       f32_load_part(bottom + high, room) * down * right,
				       total - at);
		}
	}
}

static void blend(const struct blend_row *row)
{
	if (row->type == NUMBER_FLOAT32 && row->width * row->channels <= row->in_elements &&
	    row->channels > 4) {
		blend_sparsely(*row);
		return;
	}
	SPECIALISE_BY_TYPE(row->type, blend_as(*row, TYPE));
}

const struct resize_kernels SIMD_SYMBOL(resize_kernels) = {
	.name = SIMD_NAME("resize_bilinear"),
	.blend = blend,
};
