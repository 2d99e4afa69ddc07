/* SPDX-License-Identifier: MIT */
/* Zeroed memory, of which a large piece costs nothing until it is touched. */
#ifndef UTIL_MEMORY_H
#define UTIL_MEMORY_H

#include <stddef.h>
#include <stdint.h>

#define HUGE_PAGE ((size_t)2 << 20)
/* Past this, clearing a huge page costs less than the faults and TLB misses that it saves. */
#define WORTH_HUGE_PAGE ((size_t)512 << 10)

struct memory {
	void *data; /* aligned to a cache line */
	void *mapping; /* NULL if it is from the heap */
	size_t mapped_bytes;
	size_t bytes;
};

/* Each whole 2 MiB of it is a huge page, where the kernel offers them. */
int memory_alloc(struct memory *memory, size_t bytes);
/* In small pages, for what is written a little here and there. */
int memory_alloc_sparse(struct memory *memory, size_t bytes);
/* Whole pages, and never from the heap. No meter counts them. */
int memory_map(struct memory *memory, size_t bytes);
/* Faults in new memory that may have huge pages and is about to be written, in the quickest way. */
void memory_populate(void *data, size_t bytes);
/* The same for small pages, at half the cost of a fault for each. */
void memory_populate_small(void *data, size_t bytes);

void memory_free(struct memory memory);

/* Hears of all that one thread takes, as blocks or for arenas, and of what it gives back. */
struct memory_meter {
	/* An error, with the message set, refuses the memory. Negative bytes are never refused. */
	int (*count)(struct memory_meter *meter, int64_t bytes);
};

/* For this thread; NULL is none. */
void memory_use_meter(struct memory_meter *meter);

/* For memory that comes from elsewhere. */
int memory_charge(size_t bytes);
void memory_uncharge(size_t bytes);

#endif
