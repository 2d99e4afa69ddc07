/* SPDX-License-Identifier: MIT */
/* A run of keys or of values, as the products read it. Halves are widened a run at a time. */
#ifndef KERNELS_SIMD_ATTENTION_CACHE_H
#define KERNELS_SIMD_ATTENTION_CACHE_H

#include "kernels/simd/attention.h"
#include "kernels/simd/elements.h"

struct cached_run {
	const float *data; /* of its first key */
	size_t key_stride, depth_stride;
};

struct cached {
	const void *data;
	size_t depth, key_stride, depth_stride;
	bool is_half;
};

static inline struct cached cached_keys(const struct attention *attention,
					const struct attention_block *block)
{
	return (struct cached){ .data = block->keys,
				.depth = attention->depth,
				.key_stride = attention->key_stride,
				.depth_stride = attention->key_depth_stride,
				.is_half = attention->has_half_keys };
}

static inline struct cached cached_values(const struct attention *attention,
					  const struct attention_block *block)
{
	return (struct cached){ .data = block->values,
				.depth = attention->value_depth,
				.key_stride = attention->value_stride,
				.depth_stride = attention->value_depth_stride,
				.is_half = attention->has_half_values };
}

/* The floats that a run of so many keys, or of their values, may need. */
static inline size_t widened_floats(const struct attention *attention, size_t keys)
{
	if (!attention->has_half_keys && !attention->has_half_values)
		return 0;
	return keys * MAX(attention->depth, attention->value_depth);
}

static struct cached_run load_run(struct cached cached, size_t first, size_t keys, float *room)
{
	const size_t whole = cached.depth_stride == 1 ? ROUND_DOWN(cached.depth, LANES) : 0;

	if (!cached.is_half)
		return (struct cached_run){ .data = (const float *)cached.data +
						    first * cached.key_stride,
					    .key_stride = cached.key_stride,
					    .depth_stride = cached.depth_stride };
	for (size_t key = 0; key < keys; key++) {
		const uint16_t *from =
			(const uint16_t *)cached.data + (first + key) * cached.key_stride;
		float *to = room + key * cached.depth;

		for (size_t i = 0; i < whole; i += LANES)
			f32_store(to + i, load_halves((const char *)(from + i)));
		for (size_t i = whole; i < cached.depth; i++)
			to[i] = half_to_float(from[i * cached.depth_stride]);
	}
	return (struct cached_run){ .data = room, .key_stride = cached.depth, .depth_stride = 1 };
}

#endif
