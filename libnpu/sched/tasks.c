// SPDX-License-Identifier: MIT
#include "sched/tasks.h"

#include "util/float_mode.h"

/* One call of tasks_work(). */
struct shift {
	struct task_list list;
	uint32_t worker;
};

void tasks_init(struct tasks *tasks, const struct task_list *list)
{
	size_t first = 0;

	for (uint32_t i = 0; i < list->workers; i++)
		prefetch_to_write(&tasks->queues[i]);
	tasks->list = *list;
	for (uint32_t i = 0; i < list->workers; i++) {
		const size_t end = share_start(list->count, i + 1, list->workers);

		tasks->queues[i].first = first;
		atomic_init(&tasks->queues[i].left, (ptrdiff_t)(end - first));
		atomic_init(&tasks->queues[i].end, end);
		first = end;
	}
}

/* Relaxed order is enough: starting and joining the workers is what orders the tasks' data. */
static bool claim(struct task_queue *queue)
{
	return atomic_fetch_sub_explicit(&queue->left, 1, memory_order_relaxed) > 0;
}

static bool has_tasks(const struct task_queue *queue)
{
	return atomic_load_explicit(&queue->left, memory_order_relaxed) > 0;
}

static void run_task(struct shift *shift, size_t task)
{
	if (shift->list.begin)
		shift->list.begin(shift->list.context, shift->worker);
	shift->list.begin = NULL;
	shift->list.run(shift->list.context, task, shift->worker);
}

static void steal(struct shift *shift, struct task_queue *queue)
{
	while (has_tasks(queue) && claim(queue))
		run_task(shift,
			 atomic_fetch_sub_explicit(&queue->end, 1, memory_order_relaxed) - 1);
}

/*
 * With a task for each worker, it is enough that whoever takes one sees to the next; all looking
 * at all would cost more than a short task. Workers that never come are the last ones.
 */
static bool may_be_needed(const struct tasks *tasks, uint32_t worker)
{
	const uint32_t workers = tasks->list.workers;

	return tasks->list.count > workers || has_tasks(&tasks->queues[(worker + 1) % workers]) ||
	       has_tasks(&tasks->queues[workers - 1]);
}

void tasks_work(void *opaque, uint32_t worker)
{
	const struct float_mode callers = float_mode_enter();
	struct tasks *tasks = opaque;
	struct task_queue *own = &tasks->queues[worker];
	struct shift shift;

	prefetch_to_write(own);
	shift = (struct shift){ .list = tasks->list, .worker = worker };
	__builtin_prefetch(shift.list.context);
	if (shift.list.next_reads)
		prefetch_later(&shift.list.next_reads[worker]);
	for (size_t task = own->first; claim(own); task++)
		run_task(&shift, task);
	if (may_be_needed(tasks, worker)) {
		for (uint32_t i = worker + 1; i < shift.list.workers; i++)
			steal(&shift, &tasks->queues[i]);
		for (uint32_t i = 0; i < worker; i++)
			steal(&shift, &tasks->queues[i]);
	}
	float_mode_leave(callers);
}
