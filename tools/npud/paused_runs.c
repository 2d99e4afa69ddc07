// SPDX-License-Identifier: MIT
#include "paused_runs.h"

#include <string.h>

#include "commands.h"

static bool is_same_run(const struct npu_proto_command *a, const struct npu_proto_command *b)
{
	if (a->space != b->space || a->queue != b->queue || a->guid != b->guid ||
	    a->program != b->program || a->state != b->state || a->range_count != b->range_count)
		return false;
	for (uint32_t i = 0; i < a->range_count; i++)
		if (memcmp(&a->ranges[i], &b->ranges[i],
			   offsetof(struct npu_proto_range, reserved)))
			return false;
	return true;
}

struct task *paused_run_for(struct dispatcher *dispatcher, const struct npu_proto_command *command)
{
	struct task *task;

	if (!(command->flags & NPU_PROTO_COMMAND_RESUME) || command_check(command))
		return NULL;
	TAILQ_FOREACH_REVERSE(task, &dispatcher->paused, task_chain, link)
		if (is_same_run(&task->job.command, command))
			return task;
	return NULL;
}

struct task *paused_run_to_drop(const struct dispatcher *dispatcher)
{
	struct task *task, *other, *surplus = NULL;
	uint32_t total = 0, most = 0;

	TAILQ_FOREACH(task, &dispatcher->paused, link) {
		uint32_t count = 0;

		TAILQ_FOREACH(other, &dispatcher->paused, link)
			count += other->job.command.user == task->job.command.user;
		if (count > most) {
			most = count;
			surplus = task;
		}
		total++;
	}
	return total > MAX_PAUSED_RUNS ? surplus : NULL;
}
