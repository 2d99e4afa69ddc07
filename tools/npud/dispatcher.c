// SPDX-License-Identifier: MIT
/* Every command is copied out of the ring, and only the copy is checked and used. */
#include "dispatcher.h"

#include <string.h>
#include <sys/eventfd.h>

#include "commands.h"
#include "paused_runs.h"
#include "turns.h"

#define MAX_LOADS_OF_USER 2
/* The ticker stays awake for this long, so that jobs in quick succession need not wake it. */
#define TICK_WHEN_IDLE SECOND

_Static_assert(NPU_PROTO_SLOTS <= 32, "busy_slots has a bit for each");

void dispatcher_init(struct dispatcher *dispatcher, const struct engine *engine, int doorbell,
		     struct guest_turns *guests)
{
	uint64_t first_tag = load_shared(engine->ring->first_tag);

	memset(dispatcher, 0, sizeof(*dispatcher));
	dispatcher->engine = *engine;
	dispatcher->doorbell = doorbell;
	dispatcher->guests = guests;
	dispatcher->first_tag = first_tag;
	dispatcher->next_tag = first_tag;
	pthread_mutex_init(&dispatcher->lock, NULL);
	TAILQ_INIT(&dispatcher->commands);
	TAILQ_INIT(&dispatcher->paused);
	TAILQ_INIT(&dispatcher->free);
	for (struct task *task = dispatcher->tasks; task < dispatcher->tasks + LANES; task++) {
		task->job.engine = &dispatcher->engine;
		TAILQ_INSERT_TAIL(&dispatcher->free, task, link);
	}
	/* The last worker may have died with this set. */
	store_shared(engine->ring->polling, 0);
}

void dispatcher_start(struct dispatcher *dispatcher)
{
	pthread_mutex_lock(&dispatcher->lock);
	dispatcher->serving = true;
	pthread_mutex_unlock(&dispatcher->lock);
	eventfd_write(dispatcher->doorbell, 1);
}

static void set_state(struct task *task, enum task_state state)
{
	if (task->has_lane)
		store_and_wake(&task->state, state);
	else
		task->state = state;
}

void task_free(struct dispatcher *dispatcher, struct task *task)
{
	task->state = TASK_FREE;
	task->has_lane = false;
	TAILQ_INSERT_HEAD(&dispatcher->free, task, link);
}

void task_withdraw(struct dispatcher *dispatcher, struct task *task)
{
	if (task->state == TASK_PAUSED) {
		TAILQ_REMOVE(&dispatcher->paused, task, link);
		return;
	}
	TAILQ_REMOVE(&dispatcher->commands, task, link);
	dispatcher->busy_slots &= ~(1u << slot_of(&task->job.command));
	turns_leave(task);
}

void task_end(struct dispatcher *dispatcher, struct task *task)
{
	task_withdraw(dispatcher, task);
	task->review_ns = 0;
	if (task->has_lane)
		set_state(task, TASK_ENDED);
	else
		task_free(dispatcher, task);
}

static void stop_serving(struct dispatcher *dispatcher)
{
	dispatcher->serving = false;
	while (!TAILQ_EMPTY(&dispatcher->commands))
		task_end(dispatcher, TAILQ_FIRST(&dispatcher->commands));
	while (!TAILQ_EMPTY(&dispatcher->paused))
		task_end(dispatcher, TAILQ_FIRST(&dispatcher->paused));
}

void dispatcher_enter(struct dispatcher *dispatcher)
{
	uint64_t now, awake;
	struct task *task;

	pthread_mutex_lock(&dispatcher->lock);
	now = device_clock_ns();
	awake = MIN(now - dispatcher->now_ns, LONGEST_AWAKE_STEP);
	dispatcher->now_ns = now;
	TAILQ_FOREACH(task, &dispatcher->commands, link)
		if (task->state == TASK_RUNNING && !task->held_back)
			task->engine_ns += awake;
	turns_pass_time(dispatcher, awake);
}

struct task *task_without_lane(const struct dispatcher *dispatcher)
{
	struct task *task;

	TAILQ_FOREACH(task, &dispatcher->commands, link)
		if (task->state == TASK_RUNNING && !task->has_lane)
			return task;
	return NULL;
}

void dispatcher_leave(struct dispatcher *dispatcher)
{
	bool needs_lane = task_without_lane(dispatcher);

	pthread_mutex_unlock(&dispatcher->lock);
	if (needs_lane)
		eventfd_write(dispatcher->doorbell, 1);
}

static void answer_ping(struct dispatcher *dispatcher)
{
	uint64_t ping = load_shared(dispatcher->engine.ring->ping);

	if (ping == dispatcher->last_ping)
		return;
	dispatcher->last_ping = ping;
	store_shared(dispatcher->engine.ring->pong, ping);
	engine_interrupt(&dispatcher->engine);
}

static void copy_command(struct npu_proto_command *to, const struct npu_proto_command *from)
{
	memcpy(to, from, offsetof(struct npu_proto_command, ranges));
	/* Keeps the compiler from reading the ring again in place of the copy. */
	__asm__ volatile("" : : "r"(to) : "memory");
	memcpy(to->ranges, from->ranges,
	       MIN(to->range_count, NPU_PROTO_MAX_RANGES) * sizeof(*to->ranges));
	__asm__ volatile("" : : "r"(to) : "memory");
}

/* Readies a task for the command that it has just been given. */
static void queue_command(struct dispatcher *dispatcher, struct task *task)
{
	struct job *job = &task->job;
	uint32_t slot = slot_of(&job->command);

	job->completion = (struct npu_proto_completion){ .tag = job->command.tag };
	job->spans = NULL;
	if (job->command.flags & NPU_PROTO_COMMAND_PROFILE)
		job->spans = dispatcher->engine.ring->spans[slot];
	job->injected.fault = NPU_TEST_FAULT_NONE;
	task->has_started = false;
	task->engine_ns = 0;
	dispatcher->busy_slots |= 1u << slot;
}

/* A command whose slot is in use stays in the ring until it is free. */
static bool take_command(struct dispatcher *dispatcher)
{
	const struct npu_proto_command *shared = next_command(dispatcher);
	struct task *task = TAILQ_FIRST(&dispatcher->free);

	if (!shared || !task)
		return false;
	copy_command(&task->job.command, shared);
	if (dispatcher->busy_slots & 1u << slot_of(&task->job.command))
		return false;
	task->job.command.tag = dispatcher->next_tag++;
	queue_command(dispatcher, task);
	task->state = TASK_QUEUED;
	TAILQ_REMOVE(&dispatcher->free, task, link);
	TAILQ_INSERT_TAIL(&dispatcher->commands, task, link);

	dispatcher->last_busy_ns = dispatcher->now_ns;
	if (!dispatcher->ticking)
		store_and_wake(&dispatcher->ticking, true);
	return true;
}

void task_plan_review(const struct dispatcher *dispatcher, struct task *task)
{
	uint64_t allowed = time_allowed(&task->job.command);
	uint64_t left = allowed - MIN(task->engine_ns, allowed);

	task->checkpoint_ns = dispatcher->now_ns;
	task->review_ns = dispatcher->now_ns + MIN(left, REVIEW_INTERVAL);
}

static void let_run(struct dispatcher *dispatcher, struct task *task)
{
	struct job *job = &task->job;

	if (!task->has_started) {
		struct npu_proto_progress *progress =
			&dispatcher->engine.ring->progress[slot_of(&job->command)];

		task->has_started = true;
		job->completion.start_ns = dispatcher->now_ns;
		store_shared(progress->start_ns, dispatcher->now_ns);
		store_shared(progress->engine_ns, 0);
		store_shared(progress->tag, job->command.tag);
	}
	task_plan_review(dispatcher, task);
	set_state(task, TASK_RUNNING);
}

static bool is_first_of_queue(const struct dispatcher *dispatcher, const struct task *task)
{
	const struct task *other = TAILQ_FIRST(&dispatcher->commands);

	for (; task->job.command.queue && other != task; other = TAILQ_NEXT(other, link))
		if (other->job.command.queue == task->job.command.queue)
			return false;
	return true;
}

static uint32_t loads_of(const struct dispatcher *dispatcher, uint32_t user)
{
	const struct task *task;
	uint32_t count = 0;

	TAILQ_FOREACH(task, &dispatcher->commands, link)
		count += task->state == TASK_RUNNING && task->job.command.user == user &&
			 task->job.command.opcode == NPU_PROTO_OP_LOAD;
	return count;
}

/* Returns false until they have all let go of the program, so that the unload really frees it. */
static bool end_paused_users(struct dispatcher *dispatcher, const struct npu_proto_command *unload)
{
	bool all_gone = true;

	for (struct task *task = dispatcher->tasks; task < dispatcher->tasks + LANES; task++) {
		const struct npu_proto_command *run = &task->job.command;

		if ((task->state != TASK_PAUSED && task->state != TASK_ENDED) ||
		    run->space != unload->space ||
		    (run->program != unload->program && run->state != unload->program))
			continue;
		if (task->state == TASK_PAUSED)
			task_end(dispatcher, task);
		all_gone = false;
	}
	return all_gone;
}

static void admit_run(struct dispatcher *dispatcher, struct task *task)
{
	struct task *paused = paused_run_for(dispatcher, &task->job.command), *holder;

	if (paused) {
		task_withdraw(dispatcher, paused);
		TAILQ_INSERT_BEFORE(task, paused, link);
		copy_command(&paused->job.command, &task->job.command);
		task_end(dispatcher, task);
		queue_command(dispatcher, paused);
		task = paused;
	}
	turns_join(dispatcher, task);
	task->state = TASK_WAITING;
	TAILQ_FOREACH(holder, &dispatcher->commands, link)
		holder->review_ns = 0;
}

static void admit(struct dispatcher *dispatcher, struct task *task)
{
	const struct npu_proto_command *command = &task->job.command;

	if (task->state != TASK_QUEUED || !is_first_of_queue(dispatcher, task))
		return;
	if (command->opcode == NPU_PROTO_OP_LOAD &&
	    loads_of(dispatcher, command->user) == MAX_LOADS_OF_USER)
		return;
	if (command->opcode == NPU_PROTO_OP_UNLOAD && !end_paused_users(dispatcher, command))
		return;
	if (command->opcode == NPU_PROTO_OP_RUN)
		admit_run(dispatcher, task);
	else
		let_run(dispatcher, task);
}

static void start_commands(struct dispatcher *dispatcher)
{
	struct task *task, *next;

	while (take_command(dispatcher))
		continue;
	for (task = TAILQ_FIRST(&dispatcher->commands); task; task = next) {
		next = TAILQ_NEXT(task, link);
		admit(dispatcher, task);
	}
	task = turns_next(dispatcher);
	if (task)
		let_run(dispatcher, task);
}

/* Returns true if it has just ceased, when the driver may have left out a doorbell. */
static bool announce_polling(struct dispatcher *dispatcher)
{
	bool polling = turns_checkpoint_is_near(dispatcher);

	if (polling == dispatcher->polling)
		return false;
	dispatcher->polling = polling;
	store_shared(dispatcher->engine.ring->polling, polling);
	atomic_thread_fence(memory_order_seq_cst);
	return !polling;
}

void dispatcher_update(struct dispatcher *dispatcher)
{
	if (was_given_up(dispatcher))
		stop_serving(dispatcher);
	if (dispatcher->serving) {
		do
			start_commands(dispatcher);
		while (announce_polling(dispatcher));
		answer_ping(dispatcher);
	}
	if (dispatcher->guests)
		guest_turns_set_busy(dispatcher->guests, turns_are_taken(dispatcher),
				     dispatcher->now_ns);
}

void dispatcher_tick(struct dispatcher *dispatcher)
{
	struct npu_proto_ring *ring = dispatcher->engine.ring;
	const struct task *task;

	dispatcher_enter(dispatcher);
	dispatcher_update(dispatcher);
	TAILQ_FOREACH(task, &dispatcher->commands, link)
		if (task->has_started)
			store_shared(ring->progress[slot_of(&task->job.command)].engine_ns,
				     task->engine_ns);
	if (dispatcher->busy_slots) {
		dispatcher->last_busy_ns = dispatcher->now_ns;
		store_shared(ring->heartbeat, dispatcher->now_ns);
	}
	dispatcher->ticking = dispatcher->now_ns - dispatcher->last_busy_ns < TICK_WHEN_IDLE;
	dispatcher_leave(dispatcher);
}
