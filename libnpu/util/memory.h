/* SPDX-License-Identifier: MIT */
/* Zeroed memory, of which a large piece costs nothing until it is touched. */
#ifndef UTIL_MEMORY_H
#define UTIL_MEMORY_H

#include <stddef.h>

#define HUGE_PAGE ((size_t)2 << 20)
/* Past this, clearing a huge page costs less than the faults and TLB misses that it saves. */
#define WORTH_HUGE_PAGE ((size_t)512 << 10)

struct memory {
	void *data; /* aligned to a cache line */
	void *mapping; /* NULL if it is from the heap */
	size_t mapped_bytes;
};

/* Each whole 2 MiB of it is a huge page, where the kernel offers them. */
int memory_alloc(struct memory *memory, size_t bytes);
/* Faults in new memory that may have huge pages and is about to be written, in the quickest way. */
void memory_populate(void *data, size_t bytes);

void memory_free(struct memory memory);

/* What the whole process has mapped through these, of which malloc knows nothing. */
size_t memory_mapped_bytes(void);

#endif
