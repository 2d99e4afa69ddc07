// SPDX-License-Identifier: MIT
#include "util/memory.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "kernels/macros.h"
#include "util/error.h"

/* ASan sees overruns only on the heap. */
#ifdef NPU_SANITIZE
#define MAX_HEAP_BYTES SIZE_MAX
#else
#define MAX_HEAP_BYTES ((size_t)64 << 10)
#endif

/* Clearing a huge page takes 0.2 ms, and 512 small ones under 1. From a host it takes 1.9 to 8. */
#define SLOW_HUGE_PAGE_NS 1500000
/* After a slow one, so many are made of small pages. */
#define SMALL_AFTER_SLOW 24

static __thread struct memory_meter *thread_meter;

void memory_use_meter(struct memory_meter *meter)
{
	thread_meter = meter;
}

int memory_charge(size_t bytes)
{
	return thread_meter ? thread_meter->count(thread_meter, (int64_t)MIN(bytes, INT64_MAX)) : 0;
}

void memory_uncharge(size_t bytes)
{
	if (thread_meter)
		thread_meter->count(thread_meter, -(int64_t)bytes);
}

int memory_map(struct memory *memory, size_t bytes)
{
	const size_t slack = bytes >= HUGE_PAGE ? HUGE_PAGE : 0;
	char *mapping = mmap(NULL, bytes + slack, PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (mapping == MAP_FAILED)
		return fail_no_memory();
	*memory = (struct memory){ .data = mapping,
				   .mapping = mapping,
				   .mapped_bytes = bytes + slack };
	if (slack) {
		memory->data = mapping + (-(uintptr_t)mapping & (HUGE_PAGE - 1));
		madvise(memory->data, ROUND_DOWN(bytes, HUGE_PAGE), MADV_HUGEPAGE);
	}
	return 0;
}

static int take(struct memory *memory, size_t bytes)
{
	void *data;

	if (bytes + 1 > MAX_HEAP_BYTES)
		return memory_map(memory, bytes);
	if (posix_memalign(&data, CACHE_LINE, MAX(bytes, 1)))
		return fail_no_memory();
	*memory = (struct memory){ .data = memset(data, 0, bytes) };
	return 0;
}

int memory_alloc(struct memory *memory, size_t bytes)
{
	int err = memory_charge(bytes);

	if (err)
		return err;
	err = take(memory, bytes);
	if (err)
		memory_uncharge(bytes);
	else
		memory->bytes = bytes;
	return err;
}

int memory_alloc_sparse(struct memory *memory, size_t bytes)
{
	int err = memory_alloc(memory, bytes);

	if (!err && memory->mapping)
		madvise(memory->mapping, memory->mapped_bytes, MADV_NOHUGEPAGE);
	return err;
}

static int64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

/*
 * A guest that reports its free huge pages gets them back from the host as 512 faults each, and
 * then gains little from them. Its free small pages are never reported, and come ten times as fast.
 */
void memory_populate(void *data, size_t bytes)
{
	static _Atomic int small_left;
	char *page = (char *)data + (-(uintptr_t)data & (HUGE_PAGE - 1));

	for (; page + HUGE_PAGE <= (char *)data + bytes; page += HUGE_PAGE) {
		const int64_t start = now_ns();

		if (small_left > 0) {
			small_left--;
			madvise(page, HUGE_PAGE, MADV_NOHUGEPAGE);
			madvise(page, HUGE_PAGE, MADV_POPULATE_WRITE);
			/* The kernel may join them later. */
			madvise(page, HUGE_PAGE, MADV_HUGEPAGE);
			continue;
		}
		madvise(page, HUGE_PAGE, MADV_POPULATE_WRITE);
		if (now_ns() - start > SLOW_HUGE_PAGE_NS)
			small_left = SMALL_AFTER_SLOW;
	}
}

void memory_populate_small(void *data, size_t bytes)
{
	const size_t before = (uintptr_t)data % (size_t)getpagesize();

	madvise((char *)data - before, before + bytes, MADV_POPULATE_WRITE);
}

void memory_free(struct memory memory)
{
	memory_uncharge(memory.bytes);
	if (memory.mapping)
		munmap(memory.mapping, memory.mapped_bytes);
	else
		free(memory.data);
}
