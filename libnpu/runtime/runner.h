/* SPDX-License-Identifier: MIT */
#ifndef RUNTIME_RUNNER_H
#define RUNTIME_RUNNER_H

#include "runtime/frame.h"
#include "runtime/variables.h"
#include "runtime/watch.h"

struct npu_runner {
	struct npu_plan *plan; /* the application's, from which those of the frames derive */
	struct frame *frame; /* of the signature that is in use */
	struct frame **frames; /* one for each signature that has been used */
	uint32_t frame_count;
	struct variables variables;
	uint64_t iterations, loop_bytes; /* of loops in this run, and what they have written */
	struct watch watch;
	struct arena arena;
	struct async *async;
};

/* For the signature in use. The plan has the same ports as the old one, under any shapes. */
int runner_replace_plan(struct npu_runner *runner, struct npu_plan *plan);

/* NULL unless the runner has used that signature. A NULL name is the plan's own. */
struct frame *runner_find_frame(const struct npu_runner *runner, const char *name);

/* For a plan of a signature that the runner has not used. It is in use afterwards. */
int runner_add_signature(struct npu_runner *runner, struct npu_plan *plan);

/* execute.c. npu_runner_run() is begin, frame_run() and end, which returns status. */
void runner_begin(struct npu_runner *runner);
int runner_end(struct npu_runner *runner, int status);
int frame_run(struct frame *frame);
int frame_execute(struct frame *frame, struct step_range range);

/* One step, of which nobody is told. */
int frame_execute_step(struct frame *frame, uint32_t index);

/* Counts an iteration of a loop, which writes that much, against the run's limits. */
int runner_count_iteration(struct npu_runner *runner, uint64_t bytes);

/* Tells whoever watches the run. The step is NULL for an inference's own events. */
void runner_notify(struct npu_runner *runner, enum npu_event_type type, const struct step *step,
		   int status);

/* control.c */
uint64_t graph_written_bytes(const struct npu_plan *plan, uint32_t graph);
int control_run_loop(struct frame *frame, const struct node *node);
int control_run_branch(struct frame *frame, const struct node *node);
void run_copy_tensor(const struct run *run, const struct tensor *to, const struct tensor *from);

/* -EBUSY between npu_runner_submit() and npu_runner_wait(). */
int async_check_idle(const struct npu_runner *runner);
/* Waits for a submitted run, unless it has yet to start. */
void async_destroy(struct npu_runner *runner);

#endif
