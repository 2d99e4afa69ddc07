// SPDX-License-Identifier: MIT
/* A command's life on its own thread: it waits for its turn, passes checkpoints, and ends. */
#include "commands.h"
#include "paused_runs.h"
#include "turns.h"
#include "util/error.h"

enum verdict {
	GO_ON,
	PAUSE,
	OVER_BUDGET
};

static void stop_clock(const struct dispatcher *dispatcher, struct task *task)
{
	task->job.completion.end_ns = dispatcher->now_ns;
	task->job.completion.engine_ns = task->engine_ns;
}

static void pause_run(struct dispatcher *dispatcher, struct task *task)
{
	struct task *surplus;

	stop_clock(dispatcher, task);
	job_report_pause(&task->job);
	task_withdraw(dispatcher, task);
	task->state = TASK_PAUSED;
	TAILQ_INSERT_TAIL(&dispatcher->paused, task, link);
	surplus = paused_run_to_drop(dispatcher);
	if (surplus)
		task_end(dispatcher, surplus);
}

static void set_held_back(struct dispatcher *dispatcher, struct task *task, bool held_back)
{
	dispatcher_enter(dispatcher);
	task->held_back = held_back;
	task_plan_review(dispatcher, task);
	dispatcher_update(dispatcher);
	dispatcher_leave(dispatcher);
}

static void await_cores(struct dispatcher *dispatcher, struct task *task)
{
	if (!dispatcher->guests || task->job.command.opcode != NPU_PROTO_OP_RUN ||
	    guest_turns_may_run(dispatcher->guests, task->checkpoint_ns))
		return;
	set_held_back(dispatcher, task, true);
	do
		device_sleep(REVIEW_INTERVAL);
	while (!guest_turns_may_run(dispatcher->guests, device_clock_ns()));
	set_held_back(dispatcher, task, false);
}

static int await_turn(struct dispatcher *dispatcher, struct task *task)
{
	unsigned int state;

	while ((state = task->state) == TASK_WAITING || state == TASK_PAUSED)
		wait_while_equal(&task->state, state);
	if (state == TASK_RUNNING)
		await_cores(dispatcher, task);
	return task->state == TASK_RUNNING ? 0 : fail(-ECANCELED, "nobody waits for the command");
}

static enum verdict judge_time(const struct task *task)
{
	const struct npu_proto_command *command = &task->job.command;

	if (task->engine_ns < time_allowed(command))
		return GO_ON;
	if (task->takes_turns && command->flags & NPU_PROTO_COMMAND_MAY_PAUSE)
		return PAUSE;
	return OVER_BUDGET;
}

static enum verdict review(struct dispatcher *dispatcher, struct task *task)
{
	enum verdict verdict;

	dispatcher_update(dispatcher);
	if (task->state == TASK_ENDED)
		return GO_ON;
	task_plan_review(dispatcher, task);
	verdict = judge_time(task);
	if (verdict == PAUSE)
		pause_run(dispatcher, task);
	else if (verdict == GO_ON && task->takes_turns && turns_must_give_way(dispatcher, task))
		task->state = TASK_WAITING;
	if (task->state != TASK_RUNNING)
		dispatcher_update(dispatcher);
	return verdict;
}

int job_checkpoint(struct job *job)
{
	struct dispatcher *dispatcher = (struct dispatcher *)job->engine;
	struct task *task = (struct task *)job;
	uint64_t now = device_clock_ns();
	enum verdict verdict;
	int error;

	atomic_store_explicit(&task->checkpoint_ns, now, memory_order_relaxed);
	if (now < task->review_ns && !next_command(dispatcher) && !was_given_up(dispatcher))
		return 0;
	dispatcher_enter(dispatcher);
	verdict = review(dispatcher, task);
	dispatcher_leave(dispatcher);
	if (verdict == OVER_BUDGET)
		return fail(-ETIMEDOUT, "its budget of %llu ms is spent",
			    job->command.budget_ns / MILLISECOND);
	error = await_turn(dispatcher, task);
	if (!error && verdict == PAUSE && !job_memory_is_mapped(&job->memory))
		return fail(-ENODATA, "the run's memory was unmapped while it was paused");
	return error;
}

/* The task keeps its slot and its turn meanwhile, but not the lock: a fault may strike. */
static void run_task(struct dispatcher *dispatcher, struct task *task)
{
	int error = await_turn(dispatcher, task);
	bool awaited;

	current_job = &task->job;
	if (!error)
		error = job_execute(&task->job);
	dispatcher_enter(dispatcher);
	stop_clock(dispatcher, task);
	awaited = task->state != TASK_ENDED;
	dispatcher_leave(dispatcher);
	if (awaited)
		job_complete(&task->job, error);
	current_job = NULL;
}

void dispatcher_serve(struct dispatcher *dispatcher)
{
	struct task *task;

	dispatcher_enter(dispatcher);
	dispatcher_update(dispatcher);
	while ((task = task_without_lane(dispatcher))) {
		task->has_lane = true;
		dispatcher_leave(dispatcher);
		run_task(dispatcher, task);
		dispatcher_enter(dispatcher);
		if (task->state != TASK_ENDED)
			task_withdraw(dispatcher, task);
		task_free(dispatcher, task);
		dispatcher_update(dispatcher);
	}
	dispatcher_leave(dispatcher);
}
