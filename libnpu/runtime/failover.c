// SPDX-License-Identifier: MIT
/*
 * A replacement is a plan and a runner for one workload. It is on the CPU if the device has failed
 * or has no room. In a child of fork(), it first tries for device state of the child's own.
 */
#include "runtime/failover.h"

#include <stdlib.h>

#include "runtime/executor.h"

struct replacement {
	struct executor *executor;
	struct interface interface;
	const char *reason; /* why it is on the CPU; NULL if it was made on the device */
	struct arena arena;
};

/* Rather than the run's own, such as an index out of range, which the CPU would meet too. */
static bool is_devices_fault(int error)
{
	return error == -ENODEV || error == -EIO || error == -ETIMEDOUT || error == -ECANCELED ||
	       error == -ENOEXEC || error == -ENOMEM || error == -ENOSPC || error == -ECHILD ||
	       error == -EXDEV;
}

void replacement_destroy(struct replacement *replacement)
{
	if (!replacement)
		return;
	executor_destroy(replacement->executor);
	arena_free(&replacement->arena);
	free(replacement);
}

static int plan_on(struct replacement *replacement, const struct step *step, const char *backend)
{
	return executor_for_workload(&step->workload, &replacement->interface,
				     &step->candidate->config, backend, &replacement->executor);
}

static int prepare(struct replacement *replacement, const struct frame *frame,
		   const struct step *step, int cause)
{
	bool is_strict = frame->plan->options.flags & NPU_PLAN_STRICT;
	const struct graph part = workload_graph(&step->workload);
	/* A device that no longer answers may still write, so the runner's memory leaves it. */
	int err = frame_evacuate(frame, step->backend);

	if (!err)
		err = interface_lay_out(&replacement->interface, &part, step->workload.decoding,
					NPU_PROGRAM_MAX_RANGES, &replacement->arena);
	if (err)
		return err;
	if (cause == -ECHILD) {
		err = plan_on(replacement, step, step->candidate->name);
		if (!err)
			replacement->reason =
				executor_plan(replacement->executor)->candidates->absence;
		if (!err || is_strict)
			return err;
		replacement->reason = arena_printf(&replacement->arena, "%s", npu_last_error());
		if (!replacement->reason)
			return -ENOMEM;
	}
	return plan_on(replacement, step, "cpu");
}

int failover_replace(struct frame *frame, uint32_t index, int cause)
{
	const struct step *step = &frame->plan->steps[index];
	struct replacement *replacement;
	const char *reason;
	int err;

	if (!step->backend->is_device || !is_devices_fault(cause))
		return cause;
	if (frame->plan->options.flags & NPU_PLAN_STRICT && cause != -ECHILD)
		return fail_within(cause, "the plan is strict, so the CPU may not take over");
	replacement = calloc(1, sizeof(*replacement));
	if (!replacement)
		return fail_no_memory();
	reason = replacement->reason = arena_printf(&replacement->arena, "%s", npu_last_error());
	err = reason ? prepare(replacement, frame, step, cause) : -ENOMEM;
	if (err) {
		if (reason)
			error_prefix("%s, and nothing can take over", reason);
		replacement_destroy(replacement);
		return err;
	}
	frame->steps[index].replacement = replacement;
	frame_detach(frame, index);
	return 0;
}

static int cpu_access(const struct frame *frame, const struct step *step, bool is_end)
{
	if (!step->backend->cpu_access)
		return 0;
	return step->backend->cpu_access(&step->workload, &frame->run, is_end);
}

int failover_execute(struct frame *frame, uint32_t index)
{
	const struct replacement *replacement = frame->steps[index].replacement;
	const struct step *step = &frame->plan->steps[index];
	int err = cpu_access(frame, step, false), end_err;

	if (err)
		return err;
	err = executor_run_within(replacement->executor, &replacement->interface, &frame->run);
	end_err = cpu_access(frame, step, true);
	if (err)
		return err;
	return end_err;
}

/* A device that had room for the application's plan may have none for one derived from it. */
static const char *new_absence(const struct npu_plan *plan)
{
	for (uint32_t i = 0; plan->root && i < plan->candidate_count; i++)
		if (!plan->root->candidates[i].absence && plan->candidates[i].absence)
			return plan->candidates[i].absence;
	return NULL;
}

/* NOLINTNEXTLINE(misc-no-recursion): one level for each fork() */
const char *npu_runner_fallback(const struct npu_runner *runner)
{
	const struct frame *frame = runner->frame;
	const char *reason = new_absence(frame->plan);

	for (uint32_t i = 0; !reason && i < frame->plan->step_count; i++) {
		const struct replacement *replacement = frame->steps[i].replacement;

		if (!replacement)
			continue;
		reason = replacement->reason;
		if (!reason)
			reason = npu_runner_fallback(executor_runner(replacement->executor));
	}
	return reason;
}
