/* SPDX-License-Identifier: MIT */
/* One call of scheduler_run(): the tasks that are left, which every scheduler takes alike. */
#ifndef SCHED_TASKS_H
#define SCHED_TASKS_H

#include <npu/scheduler.h>
#include <stdatomic.h>

#include "sched/prefetch.h"

/* worker is below the thread count and the task count; no two tasks have the same at once. */
typedef void (*task_fn)(void *context, size_t task, uint32_t worker);

struct task_list {
	task_fn run;
	void *context;
	size_t count;
	uint32_t workers; /* the most to use */
	/* Optional: comes before the first task that a worker runs, on its thread. */
	void (*begin)(void *context, uint32_t worker);
	/* Optional, by worker: what it will read after these tasks. */
	const struct prefetch_list *next_reads;
};

/* Whoever lowers left from above zero owns a task: the first if the queue is its own. */
struct task_queue {
	_Alignas(CACHE_LINE) atomic_ptrdiff_t left;
	atomic_size_t end;
	size_t first;
};

struct tasks {
	struct task_list list;
	struct task_queue queues[NPU_MAX_THREADS];
};

/* Where share number task of count equal ones begins, among total items. */
static inline size_t share_start(size_t total, size_t task, size_t count)
{
	return total * task / count;
}

/* The list has a task for each of its workers. */
void tasks_init(struct tasks *tasks, const struct task_list *list);

/* Runs tasks until none is left to start. Any one call is enough to finish them all. */
void tasks_work(void *opaque, uint32_t worker);

#endif
