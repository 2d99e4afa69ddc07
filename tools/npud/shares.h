/* SPDX-License-Identifier: MIT */
/*
 * Whose turn it is. A higher rank goes first, but for a sixteenth of its time that it owes the rank
 * below. Within a rank, the user that has had the least time goes first, then that user's client,
 * then that client's queue.
 */
#ifndef NPUD_SHARES_H
#define NPUD_SHARES_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

enum rank {
	RANK_LOW,
	RANK_NORMAL,
	RANK_HIGH,
	RANK_COUNT
};
enum share_level {
	SHARE_USER,
	SHARE_CLIENT,
	SHARE_QUEUE,
	SHARE_LEVELS
};

/* More than there can be claims. The others remember those who have just left. */
#define SHARES_PER_LEVEL 64

struct share {
	struct share *parent;
	uint64_t id;
	int64_t time; /* virtual, and comparable with its siblings' */
	int64_t floor; /* the least time of its children with claims; it never falls */
	uint64_t claimed_at; /* on the count of claims */
	uint32_t claims;
};

/* A run that wants the engine, or has it. */
struct claim {
	enum rank rank;
	uint64_t ids[SHARE_LEVELS];
	struct share *path[SHARE_LEVELS];
	LIST_ENTRY(claim) link;
};

/* All zero is empty. */
struct shares {
	struct share ranks[RANK_COUNT];
	int64_t passed_over[RANK_COUNT]; /* the time that each rank is owed */
	struct share levels[SHARE_LEVELS][SHARES_PER_LEVEL];
	uint64_t claim_count;
	LIST_HEAD(, claim) claims;
};

/* The caller has set the rank and the ids. */
void shares_add(struct shares *shares, struct claim *claim);
void shares_remove(struct claim *claim);
void shares_charge(struct shares *shares, const struct claim *claim, int64_t ns);

/* Within a rank, only if the first has had less time by more than the margin. */
bool shares_precedes(const struct shares *shares, const struct claim *first,
		     const struct claim *second, int64_t margin_ns);

#endif
