/* SPDX-License-Identifier: MIT */
/* Programs, shared by every launch of the process that has the same device and source. */
#ifndef BACKENDS_GPU_COMPILE_H
#define BACKENDS_GPU_COMPILE_H

#include <xxhash.h>

#include "backends/gpu/device.h"

/* A source that starts so has more options for the compiler in the rest of that line. */
#define OPTIONS_LINE "// options:"

struct gpu_program {
	cl_program program;
	const struct gpu_device *device;
	XXH128_hash_t key;
	uint32_t references;
	struct gpu_program *next;
};

/* From memory or from the disk cache; NULL if it has to be compiled. */
struct gpu_program *gpu_program_find(const struct gpu_device *device, const char *source);

int gpu_program_compile(const struct gpu_device *device, const char *source,
			struct gpu_program **program);

/* Puts it in the disk cache, if its driver gives a binary. Fails as gpu_cache_write() does. */
int gpu_program_store(const struct gpu_program *built);

/* NULL is allowed. */
void gpu_program_put(struct gpu_program *program);

#endif
