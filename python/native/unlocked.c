// SPDX-License-Identifier: MIT
/* Releases the GIL for a call, and still lets Ctrl-C through. */
#include "binding.h"

#include <time.h>
#include <unistd.h>

#define NS_PER_SECOND 1000000000
/* Taking the GIL from a busy thread costs 5 ms. */
#define CHECK_PERIOD_NS 50000000

static __thread struct unlocked *current;

void unlocked_begin(struct unlocked *unlocked)
{
	*unlocked = (struct unlocked){ .thread = PyEval_SaveThread(), .outer = current };
	current = unlocked;
}

void unlocked_end(struct unlocked *unlocked)
{
	current = unlocked->outer;
	PyEval_RestoreThread(unlocked->thread);
}

static uint64_t coarse_now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

static void run_signal_handlers(struct unlocked *unlocked)
{
	/* Python runs them in its main thread alone. */
	if (gettid() != getpid())
		return;
	PyEval_RestoreThread(unlocked->thread);
	unlocked->is_interrupted = PyErr_CheckSignals();
	PyEval_SaveThread();
}

bool is_interrupted(void *unused)
{
	struct unlocked *unlocked = current;

	if (!unlocked)
		return false;
	if (!unlocked->is_interrupted && coarse_now_ns() >= unlocked->next_check_ns) {
		if (unlocked->next_check_ns)
			run_signal_handlers(unlocked);
		unlocked->next_check_ns = coarse_now_ns() + CHECK_PERIOD_NS;
	}
	return unlocked->is_interrupted;
}
