/* SPDX-License-Identifier: MIT */
/* A word that threads wait on: spinning at first, then asleep. */
#ifndef SCHED_SPIN_WAIT_H
#define SCHED_SPIN_WAIT_H

#include <stdatomic.h>
#include <stdint.h>

#include "kernels/macros.h"

struct spin_word {
	atomic_uint value;
	/* In another cache line, which so stays with the thread that wakes. */
	char gap[CACHE_LINE];
	atomic_uint sleepers;
};

/* Returns what the value has become. */
uint32_t spin_wait_while(struct spin_word *word, uint32_t old);
/* For whoever has stored a value, and then passed a sequentially consistent fence. */
void spin_wake(struct spin_word *word);
void spin_store_and_wake(struct spin_word *word, uint32_t value);

#endif
