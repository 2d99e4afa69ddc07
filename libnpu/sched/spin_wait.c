// SPDX-License-Identifier: MIT
#include "sched/spin_wait.h"

#include <limits.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "sched/prefetch.h"

/* A waiting thread offers its CPU to others after the first time, and sleeps after the second. */
#define YIELD_AFTER_NS 20000
#define SLEEP_AFTER_NS 300000
#define SPINS_PER_CLOCK 32

static inline void cpu_relax(void)
{
#ifdef __x86_64__
	__builtin_ia32_pause();
#else
	__asm__ volatile("isb");
#endif
}

static int64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

uint32_t spin_wait_while(struct spin_word *word, uint32_t old)
{
	int64_t start = 0;

	for (;;) {
		int64_t now;

		for (int i = 0; i < SPINS_PER_CLOCK; i++) {
			uint32_t value = atomic_load_explicit(&word->value, memory_order_acquire);

			if (value != old)
				return value;
			if (!prefetch_some())
				cpu_relax();
		}
		now = now_ns();
		if (!start)
			start = now;
		if (now - start > SLEEP_AFTER_NS) {
			/* Only the sleeper takes itself off, so a late wake cannot hide it. */
			atomic_fetch_add(&word->sleepers, 1);
			if (atomic_load(&word->value) == old)
				syscall(SYS_futex, &word->value, FUTEX_WAIT_PRIVATE, old, NULL);
			atomic_fetch_sub(&word->sleepers, 1);
			/* Woken for a value that is gone again, it can expect the next one soon. */
			start = 0;
		} else if (now - start > YIELD_AFTER_NS) {
			sched_yield();
		}
	}
}

void spin_wake(struct spin_word *word)
{
	if (atomic_load(&word->sleepers))
		syscall(SYS_futex, &word->value, FUTEX_WAKE_PRIVATE, INT_MAX);
}

void spin_store_and_wake(struct spin_word *word, uint32_t value)
{
	atomic_store(&word->value, value);
	spin_wake(word);
}
