/* SPDX-License-Identifier: MIT */
/* Charges what libnpu allocates for a command as it comes, so that none gets past its limit. */
#ifndef NPUD_ALLOWANCE_H
#define NPUD_ALLOWANCE_H

#include <sys/queue.h>

#include "engine.h"
#include "util/memory.h"

struct allowance {
	struct memory_meter meter;
	const struct config *config;
	uint32_t user;
	uint64_t limit; /* with that user's other commands, whose memory the driver does not know of
			 */
	int64_t taken; /* less what has been given back, which may be older than the command */
	uint64_t charged; /* to the guest */
	LIST_ENTRY(allowance) link; /* while that is not zero */
	uint64_t refused_total;
	int refusal;
};

/* For the calling thread. */
void allowance_open(struct allowance *allowance, const struct job *job);

/* From now on, another is charged for so much of what it has taken. */
void allowance_hand_over(struct allowance *allowance, int64_t bytes);

/*
 * Takes back all its charges. Returns the error, or in its place the refusal that caused it, which
 * libnpu knows only as a lack of memory.
 */
int allowance_close(struct allowance *allowance, int error);

#endif
