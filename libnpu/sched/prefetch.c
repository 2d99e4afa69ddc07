// SPDX-License-Identifier: MIT
#include "sched/prefetch.h"

/* They take about as long as a line from another core, so the end of a wait is seen in time. */
#define LINES_AT_ONCE 16

static __thread struct prefetch_list pending;

void prefetch_later(const struct prefetch_list *list)
{
	pending = *list;
}

bool prefetch_some(void)
{
	struct prefetch_range *range = pending.ranges;

	while (range->start >= range->end)
		if (++range == pending.ranges + PREFETCH_RANGES)
			return false;
	for (int i = 0; i < LINES_AT_ONCE && range->start < range->end; i++) {
		__builtin_prefetch(range->start, 0, 2);
		range->start += CACHE_LINE;
	}
	return true;
}
