// SPDX-License-Identifier: MIT
/* Real programs: libnpu compiles a private copy, and runs it on the job's ranges. */
#include <stdlib.h>

#include "kernels/macros.h"
#include "runtime/executor.h"
#include "weight_sets.h"

_Static_assert(NPU_PROTO_MAX_RANGES <= NPU_PROGRAM_MAX_RANGES, "programs can use every range");

/* What libnpu takes for any program outside the arenas and blocks that it counts. */
#define UNCOUNTED_BYTES 4096

struct network_program {
	struct program base;
	struct executor *executor;
	struct weight_set *weights; /* optional */
};

struct state_program {
	struct program base;
	struct program_state state;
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

static void list_ranges(const struct job *job, struct job_range *ranges)
{
	for (uint32_t i = 0; i < job->command.range_count; i++) {
		const struct range *range = &job->memory.ranges[i];

		ranges[i] = (struct job_range){ .data = range->data,
						.bytes = range->size,
						.can_read = range->flags & NPU_PROTO_RANGE_READ,
						.can_write = range->flags & NPU_PROTO_RANGE_WRITE };
	}
}

static int run_state(struct program *program, struct job *job)
{
	struct job_range ranges[NPU_PROTO_MAX_RANGES];

	if (job->state != program)
		return fail(-EINVAL, "a job of a state program must name it as its state");
	list_ranges(job, ranges);
	return program_state_transfer(&((struct state_program *)program)->state, ranges,
				      job->command.range_count);
}

/* Short of broken hardware or a lack of memory, a run fails on the values that it was given. */
static int status_of_run(int error)
{
	switch (error) {
	case 0:
	case -EIO:
	case -ENODEV:
	case -ENOMEM:
	case -ENOSPC:
	case -ENODATA:
		return error;
	default:
		return -EINVAL;
	}
}

static int run_network(struct program *program, struct job *job)
{
	struct job_range ranges[NPU_PROTO_MAX_RANGES];
	struct network_run run = { .job = job };
	struct executor_job request = { .ranges = ranges,
					.range_count = job->command.range_count,
					.observer = job->spans ? record_span : NULL,
					.checkpoint = checkpoint,
					.user = &run };
	struct allowance allowance;
	int error;

	if (job->state && job->state->run != run_state)
		return fail(-EINVAL, "the job's state is no state program");
	if (job->state)
		request.state = &((struct state_program *)job->state)->state;
	list_ranges(job, ranges);
	allowance_open(&allowance, job);
	error = executor_run(((struct network_program *)program)->executor, &request);
	error = allowance_close(&allowance, error);
	return run.interruption ? run.interruption : status_of_run(error);
}

static void destroy_state(struct program *program)
{
	program_state_free(&((struct state_program *)program)->state);
	free(program);
}

static void destroy_network(struct program *program)
{
	struct network_program *network = (struct network_program *)program;

	executor_destroy(network->executor);
	weight_set_put(network->weights);
	free(network);
}

static int load_state(const struct executor_source *source, struct program **program)
{
	struct state_program *holder = calloc(1, sizeof(*holder));

	if (!holder)
		return fail_no_memory();
	holder->base = (struct program){ .run = run_state, .destroy = destroy_state };
	*program = &holder->base;
	return program_state_init(&holder->state, source->data, source->bytes);
}

/* These take the source's data, and leave NULL there. */
static int compile(const struct job *job, struct executor_source *source,
		   struct executor **executor)
{
	const struct config *config = job->engine->config;
	/* The allowance is the limit on memory. */
	struct npu_plan_options options = NPU_INIT(
		npu_plan_options, .backends = job->engine->kind->backends, .isa = config->isa,
		.schedule = engine_schedule, .schedule_user = job->engine,
		.threads = config->threads, .max_tensor_memory = NPU_NO_LIMIT);
	int error;

	/* The guest could not be told of a fallback in here, so the load fails and says why. */
	if (job->engine->kind->uses_opencl)
		options.flags = NPU_PLAN_STRICT;
	source->may_move_cache = job->engine->kind->uses_opencl;
	error = executor_create(source, &config->capabilities, &options, executor);
	source->data = NULL;
	/* Some compilers finish only at the first launch, which must not spend a job's budget. */
	if (!error && job->engine->kind->uses_opencl)
		executor_rehearse(*executor);
	return error;
}

static int load_network(const struct job *job, struct allowance *allowance,
			struct executor_source *source, struct program **program)
{
	struct network_program *network = calloc(1, sizeof(*network));
	struct shared_weights weights;
	int error, charge_error;
	uint64_t set;

	if (!network)
		return fail_no_memory();
	network->base = (struct program){ .run = run_network, .destroy = destroy_network };
	*program = &network->base;
	if (!program_find_weight_set(source->data, source->bytes, &set))
		return compile(job, source, &network->executor);
	network->weights = weight_set_get(job, set);
	if (!network->weights)
		return fail_no_memory();
	error = weight_set_begin_load(network->weights, job, &weights);
	source->weights = &weights;
	if (!error)
		error = compile(job, source, &network->executor);
	source->weights = NULL;
	charge_error = weight_set_end_load(network->weights, allowance);
	return error ? error : charge_error;
}

/* If it fails, there may be a program to destroy all the same. */
static int load(const struct job *job, struct allowance *allowance, struct program **program)
{
	const struct npu_proto_range *range = &job->command.ranges[0];
	struct executor_source source = { .bytes = range->size };
	int error = memory_charge(MAX(source.bytes, source.bytes + UNCOUNTED_BYTES));

	if (error)
		return error;
	if (posix_memalign(&source.data, NPU_PROGRAM_DATA_ALIGN, source.bytes))
		return fail_no_memory();
	error = job_memory_read(job->command.space, range->address, source.data, source.bytes);
	if (!error && is_state_program(source.data, source.bytes))
		error = load_state(&source, program);
	else if (!error)
		error = load_network(job, allowance, &source, program);
	free(source.data);
	return error;
}

static int status_of_load(int error)
{
	switch (error) {
	case -E2BIG:
		return -ENOSPC;
	case -ENOTSUP:
	case -ENOMEM:
	case -ENOSPC:
	case -EFAULT:
		return error;
	default:
		return -ENOEXEC;
	}
}

int network_load(struct job *job, struct program **program)
{
	struct program *loaded = NULL;
	struct allowance allowance;
	int error;

	allowance_open(&allowance, job);
	error = load(job, &allowance, &loaded);
	if (!error)
		loaded->memory_used = (uint64_t)MAX(allowance.taken, 0);
	error = allowance_close(&allowance, error);
	if (!error) {
		*program = loaded;
		return 0;
	}
	if (loaded)
		loaded->destroy(loaded);
	return status_of_load(error);
}
