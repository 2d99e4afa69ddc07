/* SPDX-License-Identifier: MIT */
/* The state that all signatures update in place. Only the pages that are written take memory. */
#ifndef GENERATE_CACHE_H
#define GENERATE_CACHE_H

#include <npu/runner.h>

#include "generate/signature.h"

struct cache {
	char *data;
	size_t bytes;
};

int cache_map(struct cache *cache, size_t bytes);
int cache_init(struct cache *cache, const struct signature *decode);
void cache_free(struct cache *cache);
void cache_clear(struct cache *cache);

/* The runner must be using that signature. */
int cache_bind(const struct cache *cache, const struct signature *signature,
	       struct npu_runner *runner);

#endif
