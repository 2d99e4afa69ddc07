/* SPDX-License-Identifier: MIT */
/* What a program sees of the engine that runs it. */
#ifndef NPUD_ENGINE_H
#define NPUD_ENGINE_H

#include <npu_test_program.h>
#include <stddef.h>

#include "job_memory.h"
#include "layout.h"
#include "sched/pool.h"
#include "waiting.h"

struct engine {
	const struct config *config;
	const struct engine_kind *kind;
	struct npu_proto_ring *ring;
	int interrupt;
	struct pool_reservation pool; /* none with one thread */
	void *programs; /* a search tree */
};

/*
 * A command while it runs. All but the spans is private. A run that pauses goes on under another
 * command, so job_checkpoint() can replace the command, the completion and the spans.
 */
struct job {
	struct engine *engine;
	struct npu_proto_command command;
	struct job_memory memory; /* for RUN only */
	struct npu_proto_completion completion;
	struct npu_proto_span *spans; /* NULL unless profiling */
	struct program *state; /* the one that the command names, of any kind, or NULL */
	struct npu_test_program injected; /* its fault strikes in place of the completion */
};

/*
 * What each kind of program starts with. Runs of different queues can be inside run() together,
 * with the same program or state. destroy() comes after the last of them, on any thread.
 */
struct program {
	uint64_t memory_used;
	int (*run)(struct program *program, struct job *job);
	void (*destroy)(struct program *program);
};

/*
 * A run calls this between layers, on its own thread and with no lock held: it may wait here for
 * long. Returns zero, or an error that the run must return as it is, with the message set.
 */
int job_checkpoint(struct job *job);
void job_add_span(struct job *job, uint64_t guid, uint64_t start_ns, uint64_t end_ns);

/*
 * For npu_plan_options.schedule, with the engine as its user: the sandbox lets no thread start.
 * A crash in the work is blamed on the caller's command.
 */
void engine_schedule(void *engine, npu_worker_fn work, void *argument, uint32_t workers);

/* The guest's --program-memory. Fails with -ENOMEM. A program's memory_used is charged for it. */
int device_memory_charge(const struct config *config, uint64_t bytes);
void device_memory_uncharge(uint64_t bytes);

/*
 * Loads run beside each other and beside runs. The command has at least one range, and all are
 * readable. Errors, of runs too, become statuses: -EINVAL, -ENOEXEC (a bad program), -ENOTSUP,
 * -ENOSPC (over the limit), -ENOMEM, -EFAULT, -ENODATA (lost), -ETIMEDOUT (over budget), any other.
 */
int network_load(struct job *job, struct program **program);
int test_program_load(struct job *job, struct program **program);

/* What the space's programs on this engine take beside their memory_used. */
uint64_t network_shared_memory(const struct engine *engine, uint32_t space);

#endif
