/* SPDX-License-Identifier: MIT */
/* The state that all of a model's plans update in place. Only the pages that are written take
 * memory. */
#ifndef GENERATE_CACHE_H
#define GENERATE_CACHE_H

#include "backends/state.h"
#include "runtime/plan.h"
#include "util/memory.h"

/* All zero is none. */
struct cache {
	size_t bytes;
	struct memory memory; /* unless it is on a device */
	uint64_t mark; /* see struct decoding_step */
	struct device_state *on_device;
};

static inline bool cache_exists(const struct cache *cache)
{
	return cache->memory.data || cache->on_device;
}

/* Zeroed, and on the candidate's device unless that is NULL. */
int cache_create(struct cache *cache, size_t bytes, const struct candidate *device);
void cache_free(struct cache *cache);

/* It can fail only if one of them is on a device. */
int cache_copy(const struct cache *to, size_t to_offset, const struct cache *from,
	       size_t from_offset, size_t bytes);

#endif
