/* SPDX-License-Identifier: MIT */
/* Runs a program in this process: in npud, and in a client that cannot use its device. */
#ifndef RUNTIME_EXECUTOR_H
#define RUNTIME_EXECUTOR_H

#include <npu/profile.h>

#include "backends/backend.h"
#include "program/program.h"
#include "runtime/program_state.h"

struct executor;

struct executor_source {
	void *data; /* as program_read() wants it. It is taken, and freed even on failure */
	size_t bytes;
	const struct shared_weights *weights; /* optional */
	bool may_move_cache; /* a decoder's state, from the job's program_state to a GPU */
};

int executor_create(const struct executor_source *source,
		    const struct npu_program_capabilities *capabilities,
		    const struct npu_plan_options *options, struct executor **result);
/* A workload of a plan, planned again for another back end. */
int executor_for_workload(const struct workload *workload, const struct interface *interface,
			  const struct backend_config *config, const char *backend,
			  struct executor **executor);
void executor_destroy(struct executor *executor);

const struct npu_plan *executor_plan(const struct executor *executor);
const struct npu_runner *executor_runner(const struct executor *executor);
const struct interface *executor_interface(const struct executor *executor);

/* Runs a new executor once, on zeros. */
int executor_rehearse(struct executor *executor);

struct executor_job {
	const struct job_range *ranges;
	uint32_t range_count;
	struct program_state *state; /* for a decoder */
	npu_observer_fn observer; /* these two are optional */
	int (*checkpoint)(void *user); /* as in struct run */
	void *user;
};

/*
 * It keeps nothing from one run to the next. It allocates only for the time of a run that comes
 * while another is under way, or whose ranges are not aligned.
 */
int executor_run(struct executor *executor, const struct executor_job *job);

/* As part of a run of the plan that the workload is from, with the interface that it was given. */
int executor_run_within(struct executor *executor, const struct interface *interface,
			const struct run *run);

#endif
