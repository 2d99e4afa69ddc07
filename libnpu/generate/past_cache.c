// SPDX-License-Identifier: MIT
#include "generate/past_cache.h"

#include <string.h>

void past_copy(const struct past *past, struct past_rows to, struct past_rows from, size_t rows)
{
	for (size_t head = 0; rows && head < (size_t)past->heads; head++)
		memcpy(to.data + (head * to.stride + to.first) * past->row_bytes,
		       from.data + (head * from.stride + from.first) * past->row_bytes,
		       rows * past->row_bytes);
}

int past_cache_resize(struct past_cache *cache, const struct past_ports *ports, uint32_t capacity,
		      uint32_t kept)
{
	struct past_cache resized = { .capacity = capacity };
	size_t bytes;
	int err;

	if (__builtin_mul_overflow(ports->position_bytes, capacity, &bytes))
		return fail(-ENOMEM, "there is no room for a cache of %u tokens", capacity);
	err = cache_map(&resized.memory, bytes);
	if (err)
		return err;
	for (uint32_t i = 0; kept && i < ports->past_count; i++) {
		const struct past *past = &ports->pasts[i];

		past_copy(past,
			  (struct past_rows){ .data = past_cache_at(&resized, past),
					      .stride = capacity },
			  (struct past_rows){ .data = past_cache_at(cache, past),
					      .stride = cache->capacity },
			  kept);
	}
	cache_free(&cache->memory);
	*cache = resized;
	return 0;
}
