// SPDX-License-Identifier: MIT
#include "generate/past_cache.h"

#include <string.h>

#include "kernels/macros.h"

/* Of one head. The first has as much before it, for its padding. */
static size_t head_bytes(const struct past *past, uint32_t capacity)
{
	return capacity * past->row_bytes;
}

char *past_cache_next(const struct past_cache *cache, const struct past *past, char *previous)
{
	char *start = cache->memory.data;

	if (previous)
		start = previous + (size_t)past[-1].heads * head_bytes(&past[-1], cache->capacity);
	return start + head_bytes(past, cache->capacity);
}

void past_copy(const struct past *past, struct past_rows to, struct past_rows from, size_t rows)
{
	for (size_t head = 0; rows && head < (size_t)past->heads; head++)
		memcpy(to.data + (head * to.stride + to.first) * past->row_bytes,
		       from.data + (head * from.stride + from.first) * past->row_bytes,
		       rows * past->row_bytes);
}

static int count_bytes(const struct past_ports *ports, uint32_t capacity, size_t *total)
{
	*total = 0;
	for (const struct past *past = ports->pasts; past < ports->pasts + ports->past_count;
	     past++) {
		size_t bytes;

		if (__builtin_mul_overflow(head_bytes(past, capacity), (size_t)past->heads + 1,
					   &bytes) ||
		    __builtin_add_overflow(*total, bytes, total))
			return fail(-ENOMEM, "there is no room for a cache of %u tokens", capacity);
	}
	return 0;
}

int past_cache_resize(struct past_cache *cache, const struct past_ports *ports, uint32_t capacity,
		      uint32_t kept)
{
	struct past_cache resized = { .capacity = capacity };
	struct past_rows to = { .stride = capacity }, from = { .stride = cache->capacity };
	size_t bytes;
	int err = count_bytes(ports, capacity, &bytes);

	if (!err)
		err = cache_map(&resized.memory, bytes);
	if (err)
		return err;
	for (uint32_t i = 0; kept && i < ports->past_count; i++) {
		to.data = past_cache_next(&resized, &ports->pasts[i], to.data);
		from.data = past_cache_next(cache, &ports->pasts[i], from.data);
		past_copy(&ports->pasts[i], to, from, kept);
	}
	cache_free(&cache->memory);
	*cache = resized;
	return 0;
}
