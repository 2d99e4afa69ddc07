// SPDX-License-Identifier: MIT
/*
 * TEAM work-items share one result. In their group they are TEAM_STEP apart: 1 if they read
 * neighbouring elements, and else the number of teams.
 */
#define MEMBER (ITEM_IN_GROUP / TEAM_STEP % TEAM)
#if TEAM == 1
#define TEAM_NUMBER ITEM
#define COMBINE(type, name, formula)
#else
#define TEAM_NUMBER (TEAM_STEP == 1 ? ITEM / TEAM : GROUP * TEAM_STEP + ITEM_IN_GROUP % TEAM_STEP)

/* Gives every member the team's value of a variable. The formula makes one value of a and b. */
#define COMBINE(type, name, formula)          \
	local type name##_shares[GROUP_SIZE]; \
	COMBINE_IN(name##_shares, type, name, formula)
#endif

#define COMBINE_IN(shares, type, name, formula)                                   \
	shares[ITEM_IN_GROUP] = name;                                             \
	for (uint apart = TEAM / 2; apart; apart /= 2) {                          \
		barrier(CLK_LOCAL_MEM_FENCE);                                     \
		if (MEMBER < apart) {                                             \
			type a = shares[ITEM_IN_GROUP];                           \
			type b = shares[ITEM_IN_GROUP + apart * TEAM_STEP];       \
                                                                                  \
			shares[ITEM_IN_GROUP] = formula;                          \
		}                                                                 \
	}                                                                         \
	barrier(CLK_LOCAL_MEM_FENCE);                                             \
	name = shares[ITEM_IN_GROUP - MEMBER * TEAM_STEP]

/* Teams past the last must reach the barriers too, so they repeat its work and store nothing. */
#define TEAM_RESULT min(TEAM_NUMBER, (uint)ITEMS - 1)
#define TEAM_EXISTS (TEAM_NUMBER < (uint)ITEMS)
