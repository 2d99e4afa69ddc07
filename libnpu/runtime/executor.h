/* SPDX-License-Identifier: MIT */
/* Runs a program in this process: in npud, and in a client that cannot use its device. */
#ifndef RUNTIME_EXECUTOR_H
#define RUNTIME_EXECUTOR_H

#include <npu/profile.h>

#include "backends/backend.h"
#include "program/program.h"

struct executor;

/* Memory that someone else may change while the program runs. */
struct job_range {
	uint8_t *data;
	size_t bytes;
	bool can_read;
	bool can_write;
};

/* Takes the data, as program_read() wants it, and frees it even on failure. */
int executor_create(void *data, size_t bytes, const struct npu_program_capabilities *capabilities,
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
	npu_observer_fn observer; /* these two are optional */
	int (*checkpoint)(void *user); /* as in struct npu_runner */
	void *user;
};

/* It keeps nothing from one run to the next. */
int executor_run(struct executor *executor, const struct executor_job *job);

/* As part of a run of the plan that the workload is from, with the interface that it was given. */
int executor_run_within(struct executor *executor, const struct interface *interface,
			const struct run *run);

#endif
