/* SPDX-License-Identifier: MIT */
/*
 * The keys and values of a conversation. Each head has room for capacity positions, from 0 on. So
 * the same memory, from an earlier address, is a past whose padding comes first: a head's is the
 * unused end of the head before it. No token moves anything until the capacity grows.
 */
#ifndef GENERATE_PAST_CACHE_H
#define GENERATE_PAST_CACHE_H

#include "generate/cache.h"
#include "generate/past_ports.h"

struct past_cache {
	struct cache memory;
	uint32_t capacity;
};

/* It keeps the first positions. If it fails, the cache is as it was. */
int past_cache_resize(struct past_cache *cache, const struct past_ports *ports, uint32_t capacity,
		      uint32_t kept);

/* Where a past has position 0 of its first head. */
static inline char *past_cache_at(const struct past_cache *cache, const struct past *past)
{
	return cache->memory.data + past->start * cache->capacity;
}

/* A head's rows lie that far apart, and the copy starts that far into each. */
struct past_rows {
	char *data;
	size_t stride, first;
};

void past_copy(const struct past *past, struct past_rows to, struct past_rows from, size_t rows);

#endif
