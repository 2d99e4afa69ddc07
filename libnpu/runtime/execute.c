// SPDX-License-Identifier: MIT
/* Runs a frame's steps. */
#include <npu/guid.h>

#include "graph/limits.h"
#include "runtime/buffers.h"
#include "runtime/deferred.h"
#include "runtime/failover.h"
#include "util/float_mode.h"

void runner_notify(struct npu_runner *runner, enum npu_event_type type, const struct step *step,
		   int status)
{
	if (__builtin_expect(runner->watch.is_on, 0))
		watch_event(runner, type, step, status);
}

void runner_begin(struct npu_runner *runner)
{
	frame_follow_workspace(runner->frame);
	runner->frame->run.guid = npu_dynamic_guid_next().value;
	runner->iterations = 0;
	runner->loop_bytes = 0;
	watch_look(&runner->watch);
	runner_notify(runner, NPU_EVENT_INFERENCE_START, NULL, 0);
}

int runner_end(struct npu_runner *runner, int status)
{
	if (!status)
		status = runner_check_buffers(runner);
	if (!status)
		frame_deliver_outputs(runner->frame);
	runner_notify(runner, NPU_EVENT_INFERENCE_END, NULL, status);
	return status;
}

int runner_count_iteration(struct npu_runner *runner, uint64_t bytes)
{
	const struct npu_plan *plan = runner->frame->plan;

	runner->loop_bytes += bytes;
	if (runner->iterations >= plan->options.max_iterations ||
	    runner->loop_bytes > plan->max_loop_bytes)
		return fail_iteration_limit(runner->iterations);
	runner->iterations++;
	return run_checkpoint(&runner->frame->run);
}

static int execute_workload(struct frame *frame, uint32_t index)
{
	const struct step *step = &frame->plan->steps[index];
	const struct frame_step *own = &frame->steps[index];
	int err;

	if (!own->replacement) {
		err = step->backend->execute(&step->workload, &frame->run, own->state);
		if (!err)
			return 0;
		err = failover_replace(frame, index, err);
		if (err)
			return err;
	}
	return failover_execute(frame, index);
}

static int execute_by_kind(struct frame *frame, uint32_t index)
{
	const struct step *step = &frame->plan->steps[index];
	const struct node *node = step->workload.nodes[0];

	switch (step->kind) {
	case STEP_WORKLOAD:
		return execute_workload(frame, index);
	case STEP_COPY:
		run_copy_tensor(&frame->run, node->outputs[0], node->inputs[0]);
		return 0;
	case STEP_LOOP:
		return control_run_loop(frame, node);
	case STEP_BRANCH:
		return control_run_branch(frame, node);
	case STEP_DEFERRED:
		return deferred_execute(frame, node, NULL, NULL);
	default:
		return 0;
	}
}

/* Of several nodes, only whoever runs them knows which one failed. */
static int blame(const struct step *step, int err)
{
	if (!err || step->kind == STEP_DEFERRED)
		return err;
	if (step->backend->is_device)
		return fail_within(err, "back end %s", step->candidate->name);
	return node_blame(step->workload.nodes[0], err);
}

int frame_execute_step(struct frame *frame, uint32_t index)
{
	const struct float_mode callers = float_mode_enter();
	const int err = execute_by_kind(frame, index);

	float_mode_leave(callers);
	return blame(&frame->plan->steps[index], err);
}

int frame_execute(struct frame *frame, struct step_range range)
{
	const struct float_mode callers = float_mode_enter();
	const bool is_watched = frame->runner->watch.is_on && !frame->is_nested;
	const struct step *steps = frame->plan->steps;
	int err = 0;

	for (uint32_t i = range.first; !err && i < range.end; i++) {
		if (steps[i].kind == STEP_VIEW && !is_watched)
			continue;
		if (i > range.first && steps[i].kind != STEP_VIEW)
			err = run_checkpoint(&frame->runner->frame->run);
		if (err)
			break;
		if (is_watched)
			watch_event(frame->runner, NPU_EVENT_WORKLOAD_START, &steps[i], 0);
		err = blame(&steps[i], execute_by_kind(frame, i));
		if (is_watched)
			watch_event(frame->runner, NPU_EVENT_WORKLOAD_END, &steps[i], err);
	}
	float_mode_leave(callers);
	return err;
}

int frame_run(struct frame *frame)
{
	return frame_execute(frame, frame->plan->ranges[0]);
}

int npu_runner_run(struct npu_runner *runner)
{
	int err;

	if (async_check_idle(runner))
		return -EBUSY;
	err = run_checkpoint(&runner->frame->run);
	if (err)
		return err;
	runner_begin(runner);
	return runner_end(runner, frame_run(runner->frame));
}
