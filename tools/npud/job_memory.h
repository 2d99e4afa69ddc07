/* SPDX-License-Identifier: MIT */
/* A worker's way to the memory that commands name: the heap, or the guest's RAM. */
#ifndef NPUD_JOB_MEMORY_H
#define NPUD_JOB_MEMORY_H

#include <stddef.h>

#include "config.h"

/* The guest can change its bytes at any time. Ranges overlap here as their addresses do. */
struct range {
	uint8_t *data;
	size_t size;
	uint32_t flags;
};

struct job_memory {
	struct range ranges[NPU_PROTO_MAX_RANGES];
};

/*
 * Before the sandbox: takes the worker's descriptors for memory, and maps all but the header.
 * Returns the engines' rings, or NULL with the error message set.
 */
struct npu_proto_ring *job_memory_init(const struct config *config);

/* Any thread may call these. A bad address is -EFAULT, with a message that names it. */
int job_memory_read(uint32_t space, uint64_t address, void *to, size_t size);
/* The command is a private copy, whose range_count has been checked. */
int job_memory_acquire(struct job_memory *memory, const struct npu_proto_command *command);
/* False if the guest has taken any of it back, as it may while a run is paused. */
bool job_memory_is_mapped(const struct job_memory *memory);
/* Makes what a successful run wrote visible to the guest. */
int job_memory_commit(struct job_memory *memory);
void job_memory_release(struct job_memory *memory);

#endif
