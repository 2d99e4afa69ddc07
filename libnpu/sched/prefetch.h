/* SPDX-License-Identifier: MIT */
/* Memory that a thread will soon read, and fetches while it waits for the others. */
#ifndef SCHED_PREFETCH_H
#define SCHED_PREFETCH_H

#include <stdbool.h>

#include "kernels/macros.h"

#define PREFETCH_RANGES 4

/* Nothing but prefetches touch these addresses, so the memory may be gone by then. */
struct prefetch_list {
	_Alignas(CACHE_LINE) struct prefetch_range {
		const char *start, *end;
	} ranges[PREFETCH_RANGES];
};

/* Replaces what this thread has yet to fetch. */
void prefetch_later(const struct prefetch_list *list);
/* Fetches a few lines of it. False if none was left. */
bool prefetch_some(void);

/* Stores wait for their lines one by one; these requests overlap. */
static inline void prefetch_to_write(const void *address)
{
#ifdef __x86_64__
	/* GCC would emit a read, for CPUs that take this as no operation. */
	__asm__("prefetchw (%0)" : : "r"(address));
#else
	__builtin_prefetch(address, 1);
#endif
}

#endif
