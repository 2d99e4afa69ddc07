// SPDX-License-Identifier: MIT
#include "commands.h"

#include <npu/base.h>
#include <string.h>
#include <sys/eventfd.h>

#include "util/error.h"

#define RANGE_FLAGS (NPU_PROTO_RANGE_READ | NPU_PROTO_RANGE_WRITE)
#define COMMAND_FLAGS \
	(NPU_PROTO_COMMAND_PROFILE | NPU_PROTO_COMMAND_MAY_PAUSE | NPU_PROTO_COMMAND_RESUME)

struct pool_call {
	struct job *job;
	npu_worker_fn work;
	void *argument;
};

__thread struct job *current_job;

static void work_for_job(void *opaque, uint32_t worker)
{
	const struct pool_call *call = opaque;
	struct job *own = current_job;

	current_job = call->job;
	call->work(call->argument, worker);
	current_job = own;
}

void engine_schedule(void *engine, npu_worker_fn work, void *argument, uint32_t workers)
{
	struct pool_call call = { .job = current_job, .work = work, .argument = argument };

	pool_run(&((struct engine *)engine)->pool, work_for_job, &call, workers);
}

void job_add_span(struct job *job, uint64_t guid, uint64_t start_ns, uint64_t end_ns)
{
	if (job->spans && job->completion.span_count < NPU_PROTO_MAX_SPANS)
		job->spans[job->completion.span_count++] =
			(struct npu_proto_span){ guid, start_ns, end_ns };
}

int command_check(const struct npu_proto_command *command)
{
	if (command->slot >= NPU_PROTO_SLOTS)
		return fail(-EINVAL, "there is no slot %u", command->slot);
	if (command->opcode > NPU_PROTO_OP_RUN)
		return fail(-EINVAL, "opcode %u is not known", command->opcode);
	if (command->priority > NPU_PROTO_PRIORITY_HIGH)
		return fail(-EINVAL, "priority %u is not known", command->priority);
	if (command->flags & ~COMMAND_FLAGS)
		return fail(-EINVAL, "the command has unknown flags");
	if (command->opcode != NPU_PROTO_OP_NOP && !command->program)
		return fail(-EINVAL, "the command names no program");
	if (command->range_count > NPU_PROTO_MAX_RANGES)
		return fail(-EINVAL, "%u ranges are too many", command->range_count);
	for (uint32_t i = 0; i < command->range_count; i++)
		if (command->ranges[i].flags & ~RANGE_FLAGS)
			return fail(-EINVAL, "range %u has unknown flags", i);
	return 0;
}

int job_execute(struct job *job)
{
	int error = command_check(&job->command);

	if (error)
		return error;
	switch (job->command.opcode) {
	case NPU_PROTO_OP_LOAD:
		return programs_load(job);
	case NPU_PROTO_OP_UNLOAD:
		return programs_unload(job);
	case NPU_PROTO_OP_RUN:
		return programs_run(job);
	default:
		return 0;
	}
}

void engine_interrupt(const struct engine *engine)
{
	eventfd_write(engine->interrupt, 1);
}

void engine_publish(const struct engine *engine, uint32_t slot,
		    const struct npu_proto_completion *completion)
{
	struct npu_proto_completion *shared = &engine->ring->completions[slot];
	size_t body = offsetof(struct npu_proto_completion, status);

	memcpy((char *)shared + body, (const char *)completion + body, sizeof(*shared) - body);
	store_shared(shared->tag, completion->tag);
}

static enum npu_proto_status status_of(int error)
{
	switch (error) {
	case -EINVAL:
		return NPU_PROTO_STATUS_INVALID;
	case -ENOEXEC:
		return NPU_PROTO_STATUS_BAD_PROGRAM;
	case -ENOTSUP:
		return NPU_PROTO_STATUS_UNSUPPORTED;
	case -ENOSPC:
		return NPU_PROTO_STATUS_OVER_LIMIT;
	case -ENOMEM:
		return NPU_PROTO_STATUS_NO_MEMORY;
	case -EFAULT:
		return NPU_PROTO_STATUS_FAULT;
	case -ETIMEDOUT:
		return NPU_PROTO_STATUS_OVER_BUDGET;
	case -ENODATA:
		return NPU_PROTO_STATUS_LOST;
	default:
		return NPU_PROTO_STATUS_FAILED;
	}
}

static void set_status(struct npu_proto_completion *completion, enum npu_proto_status status,
		       const char *message)
{
	size_t size = strnlen(message, NPU_PROTO_MESSAGE_SIZE - 1);

	while (size && (message[size] & 0xc0) == 0x80) /* not in the middle of a character */
		size--;
	completion->status = status;
	completion->message_size = (uint32_t)size;
	memcpy(completion->message, message, size);
}

static void answer(const struct job *job)
{
	engine_publish(job->engine, slot_of(&job->command), &job->completion);
	engine_interrupt(job->engine);
}

void job_complete(struct job *job, int error)
{
	if (error)
		set_status(&job->completion, status_of(error), npu_last_error());
	if (job->injected.fault)
		test_fault_strike(job);
	else
		answer(job);
}

void job_report_pause(struct job *job)
{
	set_status(&job->completion, NPU_PROTO_STATUS_PAUSED, "paused with half its budget spent");
	answer(job);
}
