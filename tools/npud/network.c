// SPDX-License-Identifier: MIT
/* Real programs: libnpu compiles a private copy, and runs it on the job's ranges. */
#include <stdatomic.h>
#include <stdlib.h>

#include "allowance.h"
#include "runtime/executor.h"

_Static_assert(NPU_PROTO_MAX_RANGES <= NPU_PROGRAM_MAX_RANGES, "programs can use every range");

struct network_program {
	struct program base;
	struct executor *executor;
	atomic_bool is_running;
};

struct network_run {
	struct job *job;
	int interruption; /* the checkpoint's error */
	uint32_t depth;
	uint64_t start_ns[NPU_MAX_NESTING + 1]; /* of the loops around a workload, and its own */
};

static void record_span(void *user, const struct npu_event *event)
{
	struct network_run *run = user;

	if (event->type == NPU_EVENT_WORKLOAD_START)
		run->start_ns[run->depth++] = event->time_ns;
	if (event->type == NPU_EVENT_WORKLOAD_END)
		job_add_span(run->job, event->layer_guid.value, run->start_ns[--run->depth],
			     event->time_ns);
}

static int checkpoint(void *user)
{
	struct network_run *run = user;

	run->interruption = job_checkpoint(run->job);
	return run->interruption;
}

static int run_network(struct program *program, struct job *job)
{
	struct network_program *network = (struct network_program *)program;
	struct job_range ranges[NPU_PROTO_MAX_RANGES];
	struct network_run run = { .job = job };
	int error;

	for (uint32_t i = 0; i < job->command.range_count; i++) {
		const struct range *range = &job->memory.ranges[i];

		ranges[i] = (struct job_range){ .data = range->data,
						.bytes = range->size,
						.can_read = range->flags & NPU_PROTO_RANGE_READ,
						.can_write = range->flags & NPU_PROTO_RANGE_WRITE };
	}
	if (atomic_exchange(&network->is_running, true))
		return fail(-ENOMEM, "the program is running already");
	error = executor_run(network->executor,
			     &(struct executor_job){ .ranges = ranges,
						     .range_count = job->command.range_count,
						     .observer = job->spans ? record_span : NULL,
						     .checkpoint = checkpoint,
						     .user = &run });
	network->is_running = false;
	if (run.interruption)
		return run.interruption;
	/* Short of broken hardware, a run fails only on the values that it was given. */
	return !error || error == -EIO || error == -ENODEV || error == -ENOMEM ? error : -EINVAL;
}

static void destroy(struct program *program)
{
	executor_destroy(((struct network_program *)program)->executor);
	free(program);
}

static int compile(const struct job *job, struct executor **executor)
{
	const struct config *config = job->engine->config;
	const struct npu_proto_range *source = &job->command.ranges[0];
	struct npu_plan_options options =
		NPU_INIT(npu_plan_options, .backends = job->engine->kind->backends,
			 .isa = config->isa, .schedule = engine_schedule,
			 .schedule_user = job->engine, .threads = config->threads);
	void *copy;
	int error = memory_charge(source->size);

	if (error)
		return error;
	/* The guest could not be told of a fallback in here, so the load fails and says why. */
	if (job->engine->kind->uses_opencl)
		options.flags = NPU_PLAN_STRICT;
	if (posix_memalign(&copy, NPU_PROGRAM_DATA_ALIGN, source->size))
		return fail_no_memory();
	error = job_memory_read(job->command.space, source->address, copy, source->size);
	if (error) {
		free(copy);
		return error;
	}
	return executor_create(copy, source->size, &config->capabilities, &options, executor);
}

int network_load(struct job *job, struct program **program)
{
	struct network_program *network = calloc(1, sizeof(*network));
	struct allowance allowance;
	int error;

	if (!network)
		return fail_no_memory();
	allowance_open(&allowance, job);
	error = compile(job, &network->executor);
	network->base = (struct program){ .memory_used = allowance.charged,
					  .run = run_network,
					  .destroy = destroy };
	error = allowance_close(&allowance, error);
	if (error) {
		free(network);
		if (error == -E2BIG)
			return -ENOSPC;
		if (error == -ENOTSUP || error == -ENOMEM || error == -ENOSPC || error == -EFAULT)
			return error;
		return -ENOEXEC;
	}
	/* Some compilers finish only at the first launch, which must not fall within a job's
	 * budget. */
	if (job->engine->kind->uses_opencl)
		executor_rehearse(network->executor);
	*program = &network->base;
	return 0;
}

uint64_t network_shared_memory(const struct engine *engine, uint32_t space)
{
	return 0;
}
