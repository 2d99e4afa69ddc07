// SPDX-License-Identifier: MIT
#include "turns.h"

#include "commands.h"

/* A run keeps the engine until it is this far ahead, so a slice among equals is twice as long. */
#define MOST_LEAD (2 * MILLISECOND)
/* A run that stays in one layer for longer is overtaken: another runs beside it. */
#define LONG_LAYER (10 * MILLISECOND)

static enum rank rank_of(const struct npu_proto_command *command)
{
	switch (command->priority) {
	case NPU_PROTO_PRIORITY_LOW:
		return RANK_LOW;
	case NPU_PROTO_PRIORITY_HIGH:
		return RANK_HIGH;
	default:
		return RANK_NORMAL;
	}
}

void turns_join(struct dispatcher *dispatcher, struct task *task)
{
	const struct npu_proto_command *command = &task->job.command;
	/* A command with no queue is like one with a queue of its own. */
	uint64_t queue = command->queue ?: UINT64_MAX - slot_of(command);

	task->takes_turns = true;
	task->outranked_ns = 0;
	task->claim = (struct claim){
		.rank = rank_of(command),
		.ids = { [SHARE_USER] = command->user,
			 [SHARE_CLIENT] = command->space,
			 [SHARE_QUEUE] = queue },
	};
	shares_add(&dispatcher->shares, &task->claim);
}

void turns_leave(struct task *task)
{
	if (task->takes_turns)
		shares_remove(&task->claim);
	task->takes_turns = false;
}

static bool has_turn(const struct task *task)
{
	return task->takes_turns && task->state == TASK_RUNNING;
}

/* Among equals every run has its share, so only the wait behind a higher rank has no bound. */
static void age(struct dispatcher *dispatcher, struct task *task, uint64_t ns)
{
	task->outranked_ns += ns;
	if (task->outranked_ns < task->job.command.budget_ns)
		return;
	task->outranked_ns = 0;
	shares_remove(&task->claim);
	task->claim.rank++;
	shares_add(&dispatcher->shares, &task->claim);
}

void turns_pass_time(struct dispatcher *dispatcher, uint64_t ns)
{
	enum rank highest = RANK_LOW;
	struct task *task;

	TAILQ_FOREACH(task, &dispatcher->commands, link) {
		if (!has_turn(task) || task->held_back)
			continue;
		shares_charge(&dispatcher->shares, &task->claim, (int64_t)ns);
		highest = MAX(highest, task->claim.rank);
	}
	TAILQ_FOREACH(task, &dispatcher->commands, link)
		if (task->state == TASK_WAITING && task->claim.rank < highest)
			age(dispatcher, task, ns);
}

/* There are at most two. */
static struct task *holder_other_than(const struct dispatcher *dispatcher, const struct task *other)
{
	struct task *task;

	TAILQ_FOREACH(task, &dispatcher->commands, link)
		if (task != other && has_turn(task))
			return task;
	return NULL;
}

/* Of those that may take the engine from the holder, if there is one. */
static struct task *first_due(const struct dispatcher *dispatcher, const struct task *holder)
{
	const struct shares *shares = &dispatcher->shares;
	struct task *task, *first = NULL;

	TAILQ_FOREACH(task, &dispatcher->commands, link) {
		if (task->state != TASK_WAITING ||
		    (holder && !shares_precedes(shares, &task->claim, &holder->claim, MOST_LEAD)))
			continue;
		if (!first || shares_precedes(shares, &task->claim, &first->claim, 0))
			first = task;
	}
	return first;
}

static bool is_in_long_layer(const struct dispatcher *dispatcher, const struct task *holder)
{
	return !holder->held_back && dispatcher->now_ns > holder->checkpoint_ns + LONG_LAYER;
}

struct task *turns_next(const struct dispatcher *dispatcher)
{
	struct task *holder = holder_other_than(dispatcher, NULL);

	if (holder &&
	    (!is_in_long_layer(dispatcher, holder) || holder_other_than(dispatcher, holder)))
		return NULL;
	return first_due(dispatcher, holder);
}

bool turns_must_give_way(const struct dispatcher *dispatcher, const struct task *task)
{
	const struct task *other = holder_other_than(dispatcher, task);

	if (other && !is_in_long_layer(dispatcher, other))
		return true;
	return first_due(dispatcher, task);
}

bool turns_are_taken(const struct dispatcher *dispatcher)
{
	return holder_other_than(dispatcher, NULL);
}

bool turns_checkpoint_is_near(const struct dispatcher *dispatcher)
{
	const struct task *task;

	TAILQ_FOREACH(task, &dispatcher->commands, link)
		if (has_turn(task) && !task->held_back && !is_in_long_layer(dispatcher, task))
			return true;
	return false;
}
