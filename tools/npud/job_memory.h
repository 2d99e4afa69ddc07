/* SPDX-License-Identifier: MIT */
/* A worker's way to the memory that commands name: the heap, or the guest's RAM. */
#ifndef NPUD_JOB_MEMORY_H
#define NPUD_JOB_MEMORY_H

#include <stddef.h>
#include <sys/queue.h>

#include "config.h"

/* The guest can change its bytes at any time. Ranges overlap here as their addresses do. */
struct range {
	uint8_t *data;
	size_t size;
	uint32_t flags;
};

/* Ranges that share pages, in one piece of the worker's address space. */
struct extent {
	uint64_t address;
	uint64_t size;
	struct job_view *view; /* of the guest's own pages */
	void *copy; /* or else this, unless it is in the heap */
	uint8_t *data;
};

/* It must not move between acquire and release. All but the ranges is private. */
struct job_memory {
	struct range ranges[NPU_PROTO_MAX_RANGES];
	uint32_t range_count;
	uint32_t space;
	uint32_t user;
	uint64_t addresses[NPU_PROTO_MAX_RANGES];
	struct extent extents[NPU_PROTO_MAX_RANGES];
	uint32_t extent_count;
	uint64_t copied_bytes;
	_Atomic bool revoked;
	LIST_ENTRY(job_memory) link;
};

/*
 * After sandbox_prepare(), and before any other thread starts: takes the worker's descriptors for
 * memory, maps all but the header, and starts the thread that gives memory back.
 * Returns the engines' rings, or NULL with the error message set.
 */
struct npu_proto_ring *job_memory_init(const struct config *config);
/* In its place, for engines that run with no supervisor: the whole BAR, of config->memory bytes. */
void job_memory_use_heap(const struct config *config, void *bar);

/* Any thread may call these. A bad address is -EFAULT, with a message that names it. */
int job_memory_read(uint32_t space, uint64_t address, void *to, size_t size);
/* The command is a private copy, whose range_count has been checked. A failure holds nothing. */
int job_memory_acquire(struct job_memory *memory, const struct npu_proto_command *command);
/* False if the guest has taken any of it back, as it may while a run is paused. */
bool job_memory_is_mapped(const struct job_memory *memory);
/* Makes what a successful run wrote visible to the guest. */
int job_memory_commit(struct job_memory *memory);
/* Harmless on what is zeroed, released, or failed to be acquired. */
void job_memory_release(struct job_memory *memory);

#endif
