/* SPDX-License-Identifier: MIT */
/* The dispatcher's runs take turns on the engine. The caller holds the lock. */
#ifndef NPUD_TURNS_H
#define NPUD_TURNS_H

#include "dispatcher.h"

void turns_join(struct dispatcher *dispatcher, struct task *task);
void turns_leave(struct task *task);

/* Accounts for time in which no task changed its state. */
void turns_pass_time(struct dispatcher *dispatcher, uint64_t ns);

/* The waiting run that may run now, if any. */
struct task *turns_next(const struct dispatcher *dispatcher);
/* For a run at a checkpoint. */
bool turns_must_give_way(const struct dispatcher *dispatcher, const struct task *task);

/* Whether a run has the engine, and whether it can be expected at a checkpoint soon. */
bool turns_are_taken(const struct dispatcher *dispatcher);
bool turns_checkpoint_is_near(const struct dispatcher *dispatcher);

#endif
