// SPDX-License-Identifier: MIT
#include "generate/cache.h"

#include <string.h>
#include <sys/mman.h>

#include "kernels/macros.h"

static size_t state_bytes(const struct signature *signature, uint32_t index)
{
	return tensor_bytes(signature_graph(signature)->inputs[signature->states[index].input]);
}

int cache_map(struct cache *cache, size_t bytes)
{
	void *data = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (data == MAP_FAILED)
		return fail(-ENOMEM, "there is no room for a cache of %zu bytes", bytes);
	/* A short conversation writes a little of every tensor, which would fill every huge page.
	 */
	madvise(data, bytes, MADV_NOHUGEPAGE);
	*cache = (struct cache){ .data = data, .bytes = bytes };
	return 0;
}

int cache_init(struct cache *cache, const struct signature *decode)
{
	size_t bytes = 0;

	for (uint32_t i = 0; i < decode->state_count; i++)
		bytes += ROUND_UP(state_bytes(decode, i), CACHE_LINE);
	return cache_map(cache, bytes);
}

void cache_free(struct cache *cache)
{
	if (cache->data)
		munmap(cache->data, cache->bytes);
}

void cache_clear(struct cache *cache)
{
	/* Locked pages cannot be dropped. */
	if (madvise(cache->data, cache->bytes, MADV_DONTNEED))
		memset(cache->data, 0, cache->bytes);
}

int cache_bind(const struct cache *cache, const struct signature *signature,
	       struct npu_runner *runner)
{
	char *data = cache->data;
	int err = 0;

	for (uint32_t i = 0; !err && i < signature->state_count; i++) {
		const size_t bytes = state_bytes(signature, i);

		err = npu_runner_bind_input(runner, signature->states[i].input, data, bytes);
		if (!err)
			err = npu_runner_bind_output(runner, signature->states[i].output, data,
						     bytes);
		data += ROUND_UP(bytes, CACHE_LINE);
	}
	return err;
}
