/* SPDX-License-Identifier: MIT */
/* Searches among the runs that are paused. The caller holds the lock. */
#ifndef NPUD_PAUSED_RUNS_H
#define NPUD_PAUSED_RUNS_H

#include "dispatcher.h"

/* The run that a command resumes, if any: the newest, as its client has given up on older ones. */
struct task *paused_run_for(struct dispatcher *dispatcher, const struct npu_proto_command *command);

/* If there are too many, the oldest of the user that has the most. */
struct task *paused_run_to_drop(const struct dispatcher *dispatcher);

#endif
