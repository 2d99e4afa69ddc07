// SPDX-License-Identifier: MIT
#include "util/arena.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "kernels/macros.h"
#include "util/error.h"
#include "util/memory.h"

/* Under ASan each piece is a block of its own, so that an overrun into the next one is seen. */
#ifdef NPU_SANITIZE
#define SMALL_BLOCK_BYTES 0
#define SMALL_ARENA_BYTES SIZE_MAX
#else
#define SMALL_BLOCK_BYTES (64 << 10)
/* Small pages come in batches here, and so many cost what a huge one does. */
#define SMALL_ARENA_BYTES (HUGE_PAGE / 2)
#endif
#define MIN_POPULATED_BYTES (16 << 10)
#define MAX_HUGE_BLOCK (16 * HUGE_PAGE)

/* It takes a block's first cache line. */
struct arena_block {
	struct arena_block *next;
	struct memory memory;
};

static struct arena_block *heap_block(const struct arena *arena, size_t bytes)
{
	void *block;

	if (memory_charge(bytes))
		return NULL;
	if (posix_memalign(&block, CACHE_LINE, bytes)) {
		memory_uncharge(bytes);
		return NULL;
	}
	/* Most of a first block may never be used. */
	if (arena->blocks && bytes >= MIN_POPULATED_BYTES)
		memory_populate_small(block, bytes);
	*(struct arena_block *)block =
		(struct arena_block){ .memory = { .data = block, .bytes = bytes } };
	return block;
}

static struct arena_block *huge_block(const struct arena *arena, size_t bytes)
{
	struct memory memory;

	if (memory_alloc(&memory, bytes))
		return NULL;
	if (arena->is_filled)
		memory_populate(memory.data, HUGE_PAGE);
	*(struct arena_block *)memory.data = (struct arena_block){ .memory = memory };
	return memory.data;
}

/* The unused end of a block would stay resident with the huge page that it is in. */
static void release_end(char *start, size_t bytes)
{
	const size_t skip = -(uintptr_t)start % (size_t)getpagesize();

	if (bytes >= WORTH_HUGE_PAGE)
		madvise(start + skip, ROUND_DOWN(bytes - skip, (size_t)getpagesize()),
			MADV_DONTNEED);
}

/* The huge pages that start within a piece of a huge block. */
static char *populate(const struct arena *arena, char *piece, size_t bytes)
{
	if (arena->is_filled)
		memory_populate(piece, bytes + (-(uintptr_t)(piece + bytes) & (HUGE_PAGE - 1)));
	return piece;
}

/* What will need a huge page anyway takes it sooner. */
static size_t most_in_small_pages(const struct arena *arena)
{
	return arena->expected > SMALL_ARENA_BYTES ? WORTH_HUGE_PAGE : SMALL_ARENA_BYTES;
}

static char *take_from_new_block(struct arena *arena, size_t bytes)
{
	const bool is_huge = arena->total + bytes > most_in_small_pages(arena);
	size_t size = CACHE_LINE + bytes;
	struct arena_block *block;
	char *piece;

	if (is_huge)
		size = ROUND_UP(MAX(size, MIN(arena->total, MAX_HUGE_BLOCK)), HUGE_PAGE);
	else if (bytes + 1 <= SMALL_BLOCK_BYTES / 4)
		size = SMALL_BLOCK_BYTES;
	block = is_huge ? huge_block(arena, size) : heap_block(arena, size);
	if (!block)
		return NULL;
	block->next = arena->blocks;
	arena->blocks = block;
	arena->total += size;
	piece = (char *)block + CACHE_LINE;
	if (size - CACHE_LINE - bytes > arena->left) {
		release_end(arena->next, arena->left);
		arena->next = piece + bytes;
		arena->left = size - CACHE_LINE - bytes;
		arena->is_zero = is_huge;
	}
	return is_huge ? populate(arena, piece, bytes) : memset(piece, 0, bytes);
}

static char *take(struct arena *arena, size_t bytes)
{
	size_t skip = -(uintptr_t)arena->next & (bytes < CACHE_LINE ? 15 : CACHE_LINE - 1);
	char *piece;

	if (skip + bytes >= arena->left)
		return take_from_new_block(arena, bytes);
	piece = arena->next + skip;
	arena->next = piece + bytes;
	arena->left -= skip + bytes;
	return arena->is_zero ? populate(arena, piece, bytes) : memset(piece, 0, bytes);
}

void *arena_alloc(struct arena *arena, size_t count, size_t element_bytes)
{
	char *piece = NULL;
	size_t bytes;

	if (!__builtin_mul_overflow(count, element_bytes, &bytes) && bytes < PTRDIFF_MAX)
		piece = take(arena, bytes);
	if (!piece)
		error_set("out of memory");
	return piece;
}

void *arena_copy(struct arena *arena, const void *data, size_t bytes)
{
	void *copy = arena_alloc(arena, bytes, 1);

	return copy && bytes ? memcpy(copy, data, bytes) : copy;
}

void *arena_grow(struct arena *arena, void *list, uint32_t count, size_t element_bytes)
{
	void *grown;

	if (count & (count - 1))
		return list;
	grown = arena_alloc(arena, count ? 2 * (size_t)count : 1, element_bytes);
	return grown && count ? memcpy(grown, list, count * element_bytes) : grown;
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
	va_list args;
	size_t bytes;
	char *text;

	va_start(args, format);
	bytes = (size_t)vsnprintf(NULL, 0, format, args) + 1;
	va_end(args);
	text = arena_alloc(arena, bytes, 1);
	if (!text)
		return NULL;
	va_start(args, format);
	vsnprintf(text, bytes, format, args);
	va_end(args);
	return text;
}

void arena_free(struct arena *arena)
{
	while (arena->blocks) {
		struct arena_block *block = arena->blocks;

		arena->blocks = block->next;
		memory_free(block->memory);
	}
	*arena = (struct arena){};
}
