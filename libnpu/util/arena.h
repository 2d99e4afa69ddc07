/* SPDX-License-Identifier: MIT */
/* Memory that is taken piece by piece and freed all at once. */
#ifndef UTIL_ARENA_H
#define UTIL_ARENA_H

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* All zero is an empty arena. */
struct arena {
	struct arena_block *blocks;
	char *next;
	size_t left;
	size_t total; /* of all blocks */
	size_t expected; /* what its owner expects that to reach; may be 0 */
	bool is_zero; /* what is left */
	bool is_filled; /* its owner writes all that it takes, so pages are faulted in at once */
};

/*
 * Zeroed room for count elements, aligned to 16 bytes, or to a cache line from that size up.
 * NULL, with the error message set, if there is none.
 */
void *arena_alloc(struct arena *arena, size_t count, size_t element_bytes);
void *arena_copy(struct arena *arena, const void *data, size_t bytes);
char *arena_printf(struct arena *arena, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
void arena_free(struct arena *arena);

#define arena_new(arena, type, count) ((type *)arena_alloc(arena, count, sizeof(type)))

/* A copy of the list with room for more, or the list itself if it has that; see arena_append(). */
void *arena_grow(struct arena *arena, void *list, uint32_t count, size_t element_bytes);

/*
 * Adds an item to a list and gives 0 or -ENOMEM. The list has room up to the next power of two,
 * so it must have been empty when this first met it. It may be shortened in between.
 */
#define arena_append(arena, list, count, item)                                              \
	({                                                                                  \
		void *grown_ = arena_grow(arena, list, count, sizeof(__typeof__(*(list)))); \
                                                                                            \
		if (grown_) {                                                               \
			(list) = grown_;                                                    \
			(list)[(count)++] = (item);                                         \
		}                                                                           \
		grown_ ? 0 : -ENOMEM;                                                       \
	})

#endif
