/* SPDX-License-Identifier: MIT */
/* Shares tasks out among threads. */
#ifndef SCHED_SCHEDULER_H
#define SCHED_SCHEDULER_H

#include <npu/plan.h>

#include "sched/tasks.h"

struct scheduler;

/* It starts no thread. */
int scheduler_create(const struct npu_plan_options *options, struct scheduler **created);
void scheduler_destroy(struct scheduler *scheduler);
uint32_t scheduler_threads(const struct scheduler *scheduler);

/* To be called, any number of times and from any thread, once there is work for several threads. */
void scheduler_start(struct scheduler *scheduler);
/* NULL, or why fewer threads run than were asked for. */
const char *scheduler_shortfall(const struct scheduler *scheduler);

/*
 * Runs the tasks and returns when all are done. Worker K starts on the Kth share of them,
 * so that consecutive layers find their rows in its cache, and then helps the others. One task
 * runs on the caller. Several threads may call this at once; it allocates nothing.
 */
void scheduler_run_list(struct scheduler *scheduler, const struct task_list *list);
/* The same, on as many threads as there are tasks for. */
void scheduler_run(struct scheduler *scheduler, task_fn run, void *context, size_t count);

#endif
