/* SPDX-License-Identifier: MIT */
/* Masks, as both attention kernels read them: what each key's score gains, or is replaced by. */
#ifndef KERNELS_SIMD_ATTENTION_MASK_H
#define KERNELS_SIMD_ATTENTION_MASK_H

#include <float.h>
#include <math.h>

#include "kernels/simd/attention.h"
#include "kernels/simd/math.h"
#include "kernels/simd/shuffle.h"

/* No score makes up for a mask that lies this far below the best of its row. */
#define HIDING_DISTANCE 1e8f

/* A query sees no key outside [first, end), and none whose mask is below the floor. */
struct visible_keys {
	size_t first, end;
	size_t clear_first, clear_end; /* between these, the mask changes no score */
	float floor;
};

/* The first count lanes, up to all, from this key on. The others hide their keys. */
ALWAYS_INLINE vf32 mask_load(const struct attention *attention, const void *mask, size_t key,
			     size_t count)
{
	const size_t stride = attention->mask_stride;
	const uint8_t *truths = mask;
	const float *floats = mask;
	vf32 values = {};

	if (attention->mask == MASK_ADDED && stride == 1) {
		values = f32_load_part(floats + key, count);
	} else if (attention->mask == MASK_ADDED) {
		for (size_t i = 0; i < MIN(count, LANES); i++)
			values[i] = floats[(key + i) * stride];
	} else {
		vi32 is_true = {};

		if (stride == 1)
			is_true = elements_load_part(truths + key, NUMBER_UINT8, count);
		for (size_t i = 0; stride != 1 && i < MIN(count, LANES); i++)
			is_true[i] = truths[(key + i) * stride];
		values = f32_select(attention->mask == MASK_HIDES ? is_true != 0 : is_true == 0,
				    f32_splat(attention->masked_score), values);
	}
	return count >= LANES ? values :
				f32_select(first_lanes(count), values, f32_splat(-INFINITY));
}

ALWAYS_INLINE vf32 mask_apply(const struct attention *attention, vf32 scores, vf32 mask)
{
	return attention->mask == MASK_ADDED ? scores + mask : f32_select(mask == 0, scores, mask);
}

/* NaN is visible, so that it reaches the result. */
ALWAYS_INLINE vi32 mask_is_visible(vf32 mask, vf32 floor)
{
	return ~(mask < floor);
}

ALWAYS_INLINE size_t lowest_lane(vi32 lanes)
{
	return (size_t)-i32_fold_max(i32_select(lanes, -lane_numbers(), i32_splat(INT32_MIN)))[0];
}

/* The first key from that one on that is visible, or else whose score the mask changes. */
ALWAYS_INLINE size_t find_next(const struct attention *attention, const void *mask, size_t key,
			       vf32 floor, const bool wants_visible)
{
	for (; key < attention->keys; key += LANES) {
		const vf32 values = mask_load(attention, mask, key, attention->keys - key);
		const vi32 found = wants_visible ? mask_is_visible(values, floor) : values != 0;

		if (any_lane(found))
			return key + lowest_lane(found);
	}
	return attention->keys;
}

/* Some key is visible. */
ALWAYS_INLINE size_t find_end(const struct attention *attention, const void *mask, vf32 floor)
{
	size_t key = ROUND_DOWN(attention->keys - 1, LANES);
	vi32 visible =
		mask_is_visible(mask_load(attention, mask, key, attention->keys - key), floor);

	while (!any_lane(visible)) {
		key -= LANES;
		visible = mask_is_visible(mask_load(attention, mask, key, LANES), floor);
	}
	return key + 1 + (size_t)i32_fold_max(visible & lane_numbers())[0];
}

ALWAYS_INLINE vf32 find_floor(const struct attention *attention, const void *mask)
{
	vf32 even = f32_splat(-FLT_MAX), odd = even;
	size_t key = 0;

	for (; key + 2 * LANES <= attention->keys; key += 2 * LANES) {
		even = f32_max_number(mask_load(attention, mask, key, LANES), even);
		odd = f32_max_number(mask_load(attention, mask, key + LANES, LANES), odd);
	}
	for (; key < attention->keys; key += LANES)
		even = f32_max_number(mask_load(attention, mask, key, attention->keys - key), even);
	return f32_fold_max(f32_max(even, odd)) - HIDING_DISTANCE;
}

ALWAYS_INLINE struct visible_keys survey_mask(const struct attention *attention, const void *mask)
{
	const vf32 floor = find_floor(attention, mask);
	struct visible_keys found = { .first = find_next(attention, mask, 0, floor, true),
				      .floor = floor[0] };

	if (found.first == attention->keys)
		return found;
	found.end = find_end(attention, mask, floor);
	found.clear_first = found.first;
	found.clear_end = find_next(attention, mask, found.first, floor, false);
	return found;
}

static struct visible_keys find_visible_keys(const struct attention *given, const void *mask)
{
	const struct attention attention = *given;

	if (attention.mask == MASK_NONE)
		return (struct visible_keys){ .end = attention.keys, .clear_end = attention.keys };
	/* The usual kind gets loops of its own. */
	if (attention.mask == MASK_ADDED && attention.mask_stride == 1)
		return survey_mask(&(struct attention){ .keys = attention.keys,
							.mask = MASK_ADDED,
							.mask_stride = 1 },
				   mask);
	return survey_mask(&attention, mask);
}

/* A mask for padding repeats one row for every query. */
ALWAYS_INLINE bool are_masks_equal(const struct attention *attention, const void *a, const void *b)
{
	const size_t size = attention->mask == MASK_ADDED ? sizeof(float) : 1;

	return a == b || (attention->mask_stride == 1 && !memcmp(a, b, attention->keys * size));
}

/* Gives each query's floor, the keys that any of them sees, and those that are clear for all. */
static struct visible_keys survey_masks(const struct attention *attention,
					const struct attention_query *queries, size_t count,
					float *floors)
{
	struct visible_keys own = find_visible_keys(attention, queries->mask), all = own;

	for (size_t i = 0; i < count; i++) {
		if (i && !are_masks_equal(attention, queries[i].mask, queries[i - 1].mask))
			own = find_visible_keys(attention, queries[i].mask);
		floors[i] = own.floor;
		all.first = MIN(all.first, own.first);
		all.end = MAX(all.end, own.end);
		all.clear_first = MAX(all.clear_first, own.clear_first);
		all.clear_end = MIN(all.clear_end, own.clear_end);
	}
	return all;
}

ALWAYS_INLINE bool are_keys_clear(const struct visible_keys *visible, size_t first, size_t count)
{
	return first >= visible->clear_first && first + count <= visible->clear_end;
}

/* Where the rule asks for it, this replaces the result of a query whose weights have that sum. */
ALWAYS_INLINE void zero_nan_row(const struct attention *attention,
				const struct attention_query *query, float sum)
{
	for (size_t i = 0; attention_gives_zeros(attention, sum) && i < attention->value_depth; i++)
		query->out[i * attention->out_depth_stride] = 0;
}

/* What a query is multiplied by, so that its products are scores, or the cap's arguments. */
ALWAYS_INLINE float query_factor(const struct attention *attention)
{
	return attention->logit_cap != 0 ? attention->scale / attention->logit_cap :
					   attention->scale;
}

#endif
