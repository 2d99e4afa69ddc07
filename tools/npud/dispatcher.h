/* SPDX-License-Identifier: MIT */
/*
 * Decides which of an engine's commands run when.
 *
 * Each command that has started has a thread, a lane, until it ends: a run that waits for its turn
 * or is paused keeps its place on that stack. No thread is in charge. Whichever lane hears the
 * doorbell, ends a command or comes to a checkpoint brings the state up to date, under one lock.
 * The ticker does so when no lane has for a while.
 */
#ifndef NPUD_DISPATCHER_H
#define NPUD_DISPATCHER_H

#include <pthread.h>

#include "engine.h"
#include "guest_turns.h"
#include "shares.h"

#define MAX_PAUSED_RUNS 16
#define LANES (NPU_PROTO_SLOTS + MAX_PAUSED_RUNS)
#define TICK (5 * MILLISECOND)
/* How often a run takes the lock at a checkpoint though nothing has happened. */
#define REVIEW_INTERVAL (500 * MICROSECOND)

_Static_assert(LANES < SHARES_PER_LEVEL, "every run finds a share");

enum task_state {
	TASK_FREE,
	TASK_QUEUED, /* behind another command */
	TASK_WAITING, /* for a turn */
	TASK_RUNNING,
	TASK_PAUSED,
	TASK_ENDED, /* with no completion, once its lane has unwound */
};

struct task {
	struct job job;
	atomic_uint state; /* its lane sleeps on this */
	TAILQ_ENTRY(task) link;
	bool has_lane;
	bool has_started;
	bool takes_turns;
	bool held_back; /* it has the engine, but another guest has the cores */
	struct claim claim;
	uint64_t engine_ns;
	uint64_t outranked_ns; /* since its rank last rose */
	/* On the device's clock. A checkpoint uses these two without the lock. */
	_Atomic uint64_t checkpoint_ns;
	_Atomic uint64_t review_ns;
};

TAILQ_HEAD(task_chain, task);

struct dispatcher {
	struct engine engine;
	int doorbell;
	struct guest_turns *guests; /* NULL if the engine has no cores to share with them */
	uint64_t first_tag;
	_Atomic uint64_t next_tag;
	atomic_uint ticking; /* the ticker sleeps on this */

	pthread_mutex_t lock;
	bool serving;
	bool polling;
	uint64_t last_ping;
	uint64_t now_ns;
	uint64_t last_busy_ns;
	uint32_t busy_slots; /* a bit for each */
	struct task_chain commands; /* that await a completion, by tag */
	struct task_chain paused; /* the oldest first */
	struct task_chain free;
	struct shares shares;
	struct task tasks[LANES];
};

/* It reads first_tag at once, but takes no command until it is started. */
void dispatcher_init(struct dispatcher *dispatcher, const struct engine *engine, int doorbell,
		     struct guest_turns *guests);
void dispatcher_start(struct dispatcher *dispatcher);

/* For a lane that the doorbell has woken. Runs commands until none needs a lane. */
void dispatcher_serve(struct dispatcher *dispatcher);
/* To be called every TICK, while ticking is not zero. */
void dispatcher_tick(struct dispatcher *dispatcher);

/* The rest is for lanes.c. */

/* Takes the lock, and accounts for the time since it was last taken. */
void dispatcher_enter(struct dispatcher *dispatcher);
/* Does all that has become possible. */
void dispatcher_update(struct dispatcher *dispatcher);
/* Drops the lock. If a lane is needed, the doorbell wakes one, and that one the next. */
void dispatcher_leave(struct dispatcher *dispatcher);
struct task *task_without_lane(const struct dispatcher *dispatcher);
void task_plan_review(const struct dispatcher *dispatcher, struct task *task);
/* Takes a task out of its list, and gives up its slot and its turn. */
void task_withdraw(struct dispatcher *dispatcher, struct task *task);
void task_end(struct dispatcher *dispatcher, struct task *task);
void task_free(struct dispatcher *dispatcher, struct task *task);

static inline bool was_given_up(const struct dispatcher *dispatcher)
{
	return load_shared(dispatcher->engine.ring->first_tag) != dispatcher->first_tag;
}

static inline const struct npu_proto_command *next_command(const struct dispatcher *dispatcher)
{
	uint64_t tag = dispatcher->next_tag;
	const struct npu_proto_command *command =
		&dispatcher->engine.ring->commands[tag % NPU_PROTO_SLOTS];

	return tag && load_shared(command->tag) == tag ? command : NULL;
}

/* The engine time at which a checkpoint pauses or ends the command. */
static inline uint64_t time_allowed(const struct npu_proto_command *command)
{
	if (command->opcode == NPU_PROTO_OP_RUN && command->flags & NPU_PROTO_COMMAND_MAY_PAUSE)
		return command->budget_ns / 2;
	return command->budget_ns;
}

#endif
