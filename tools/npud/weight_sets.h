/* SPDX-License-Identifier: MIT */
/* What the programs of a client that name one set have made of their weights, and its charge. */
#ifndef NPUD_WEIGHT_SETS_H
#define NPUD_WEIGHT_SETS_H

#include "allowance.h"
#include "program/program.h"

struct weight_set;

/* NULL without memory. */
struct weight_set *weight_set_get(const struct job *job, uint64_t id);
void weight_set_put(struct weight_set *set);

/*
 * These bracket a load, which has the set to itself. The first lists the command's weights. The
 * second is due even if that fails: it moves what the set has gained from the allowance to the set.
 */
int weight_set_begin_load(struct weight_set *set, const struct job *job,
			  struct shared_weights *weights);
int weight_set_end_load(struct weight_set *set, struct allowance *allowance);

#endif
