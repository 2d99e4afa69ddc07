// SPDX-License-Identifier: MIT
#include "generate/cache.h"

#include <string.h>

int cache_create(struct cache *cache, size_t bytes, const struct candidate *device)
{
	int err;

	*cache = (struct cache){ .bytes = bytes };
	if (device)
		err = device->backend->states->create(device->context, bytes, &cache->on_device);
	else
		err = memory_alloc_sparse(&cache->memory, bytes);
	return err ? fail_within(err, "a cache of %zu bytes", bytes) : 0;
}

void cache_free(struct cache *cache)
{
	device_state_destroy(cache->on_device);
	memory_free(cache->memory);
	*cache = (struct cache){};
}

static int transfer(const struct cache *cache, size_t offset, void *data, size_t bytes,
		    bool is_inward)
{
	char *own = cache->memory.data;

	if (cache->on_device)
		return cache->on_device->ops->transfer(cache->on_device, offset, data, bytes,
						       is_inward);
	memcpy(is_inward ? own + offset : data, is_inward ? data : own + offset, bytes);
	return 0;
}

int cache_copy(const struct cache *to, size_t to_offset, const struct cache *from,
	       size_t from_offset, size_t bytes)
{
	struct memory between;
	int err;

	if (!from->on_device)
		return transfer(to, to_offset, (char *)from->memory.data + from_offset, bytes,
				true);
	if (to->on_device && to->on_device->ops->copy)
		return to->on_device->ops->copy(to->on_device, to_offset, from->on_device,
						from_offset, bytes);
	err = memory_alloc(&between, bytes);
	if (err)
		return err;
	err = transfer(from, from_offset, between.data, bytes, false);
	if (!err)
		err = transfer(to, to_offset, between.data, bytes, true);
	memory_free(between);
	return err;
}
