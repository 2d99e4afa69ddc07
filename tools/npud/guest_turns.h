/* SPDX-License-Identifier: MIT */
/*
 * When the busy guests have more threads than the host has cores, their workers take turns.
 *
 * Each worker says in a page of a common table whether it is busy, and nothing else. Time is cut
 * into slices, and each slice puts the guests in an order that only the clock decides. The first
 * busy ones run. So a guest that lies takes only slices that it could have had by being busy.
 */
#ifndef NPUD_GUEST_TURNS_H
#define NPUD_GUEST_TURNS_H

#include "config.h"

struct guest_turns {
	const struct guest_table *table; /* read-only */
	struct guest_page *own;
	uint32_t place;
	uint32_t page_count;
	uint32_t at_once;
};

/* For the server. Returns a descriptor, or -1 with errno set. */
int guest_table_create(const struct config *config);

/* Takes a free page until the process ends. Nothing is left with which to write to another. */
int guest_turns_join(struct guest_turns *turns, int table, uint32_t at_once);

/* This has to be said again and again, so that a worker that is frozen holds nobody up. */
void guest_turns_set_busy(struct guest_turns *turns, bool busy, uint64_t now_ns);
bool guest_turns_may_run(const struct guest_turns *turns, uint64_t now_ns);

#endif
