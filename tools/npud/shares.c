// SPDX-License-Identifier: MIT
#include "shares.h"

#include <stddef.h>

#include "kernels/macros.h"
#include "waiting.h"

#define RANK_WEIGHT_BITS 4
/* A lower rank runs once it is owed this, so that a short burst above it is not interrupted. */
#define OWED_ENOUGH (2 * MILLISECOND)
/* What one may save up while away, such as between two jobs, and what one may still owe. */
#define MOST_CREDIT (20 * MILLISECOND)
#define MOST_DEBT (200 * MILLISECOND)
/* A newcomer starts behind, or a stream of new names could keep the engine for ever. */
#define NEWCOMER_DEBT MILLISECOND

static struct share *find_or_replace(struct share *level, struct share *parent, uint64_t id)
{
	struct share *oldest = NULL;

	for (struct share *share = level; share < level + SHARES_PER_LEVEL; share++) {
		if (share->parent == parent && share->id == id)
			return share;
		if (!share->claims && (!oldest || share->claimed_at < oldest->claimed_at))
			oldest = share;
	}
	*oldest =
		(struct share){ .parent = parent, .id = id, .time = parent->floor + NEWCOMER_DEBT };
	return oldest;
}

void shares_add(struct shares *shares, struct claim *claim)
{
	struct share *parent = &shares->ranks[claim->rank];

	parent->claims++;
	shares->claim_count++;
	for (int level = 0; level < SHARE_LEVELS; level++) {
		struct share *share =
			find_or_replace(shares->levels[level], parent, claim->ids[level]);

		if (!share->claims++) {
			share->time = CLAMP(share->time, parent->floor - MOST_CREDIT,
					    parent->floor + MOST_DEBT);
			share->claimed_at = shares->claim_count;
		}
		claim->path[level] = share;
		parent = share;
	}
	LIST_INSERT_HEAD(&shares->claims, claim, link);
}

void shares_remove(struct claim *claim)
{
	claim->path[0]->parent->claims--;
	for (int level = 0; level < SHARE_LEVELS; level++)
		claim->path[level]->claims--;
	LIST_REMOVE(claim, link);
}

static void raise_floor(const struct shares *shares, struct share *parent, int level)
{
	const struct claim *claim;
	int64_t least = INT64_MAX;

	LIST_FOREACH(claim, &shares->claims, link)
		if (claim->path[level]->parent == parent)
			least = MIN(least, claim->path[level]->time);
	parent->floor = MAX(parent->floor, least);
}

static void charge_rank(struct shares *shares, enum rank running, int64_t ns)
{
	bool higher_claims = false;

	for (int rank = RANK_HIGH; rank >= RANK_LOW; rank--) {
		int64_t *owed = &shares->passed_over[rank];
		bool has_claims = shares->ranks[rank].claims;

		if (!has_claims || !higher_claims)
			*owed = 0;
		else if (rank == (int)running)
			*owed = MAX(*owed - ns, -MOST_DEBT);
		else if (rank < (int)running)
			*owed += ns >> RANK_WEIGHT_BITS * ((int)running - rank);
		higher_claims |= has_claims;
	}
}

void shares_charge(struct shares *shares, const struct claim *claim, int64_t ns)
{
	charge_rank(shares, claim->rank, ns);
	for (int level = 0; level < SHARE_LEVELS; level++) {
		claim->path[level]->time += ns;
		raise_floor(shares, claim->path[level]->parent, level);
	}
}

static unsigned int urgency(const struct shares *shares, enum rank rank)
{
	return shares->passed_over[rank] >= OWED_ENOUGH ? RANK_COUNT + rank : rank;
}

bool shares_precedes(const struct shares *shares, const struct claim *first,
		     const struct claim *second, int64_t margin_ns)
{
	if (first->rank != second->rank)
		return urgency(shares, first->rank) > urgency(shares, second->rank);
	for (int level = 0; level < SHARE_LEVELS; level++) {
		const struct share *a = first->path[level], *b = second->path[level];

		if (a == b)
			continue;
		if (a->time + margin_ns == b->time)
			return a->claimed_at < b->claimed_at;
		return a->time + margin_ns < b->time;
	}
	return false;
}
