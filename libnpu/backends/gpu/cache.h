/* SPDX-License-Identifier: MIT */
/* Programs and tuned sizes on disk. The cache only saves time, so its failures end no plan. */
#ifndef BACKENDS_GPU_CACHE_H
#define BACKENDS_GPU_CACHE_H

#include <limits.h>
#include <stddef.h>
#include <xxhash.h>

#include "backends/gpu/device.h"

/* False if the environment names no place for it. It need not exist yet. */
bool gpu_cache_folder(char path[PATH_MAX]);
/* Makes the folders before each slash, for the user alone. */
void gpu_cache_make_parents(char *path);

/* For what this device, driver and compiler make of the data. */
XXH128_hash_t gpu_cache_key(const struct gpu_device *device, const void *data, size_t bytes);

/* The entry's bytes, which the caller frees; NULL if it is missing, stale or damaged. */
void *gpu_cache_read(XXH128_hash_t key, size_t *bytes);

/* A reader sees the old entry or the whole new one. A failure says why, for the user. */
int gpu_cache_write(XXH128_hash_t key, const void *data, size_t bytes);

/* Removes the entries that have gone unused longest, until the rest are within the cache's bound.
 */
void gpu_cache_trim(void);

#endif
