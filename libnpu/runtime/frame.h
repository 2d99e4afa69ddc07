/* SPDX-License-Identifier: MIT */
/* A frame is a runner's memory for one plan. New shapes take a new frame, on the old one's blocks.
 */
#ifndef RUNTIME_FRAME_H
#define RUNTIME_FRAME_H

#include "runtime/block.h"

/* What one frame has for a step. */
struct frame_step {
	void *state; /* what attach() made */
	bool is_attached;
	struct replacement *replacement; /* runs the step, once the plan's device cannot */
};

/* An input or an output. */
struct frame_port {
	struct block *own;
	void *address; /* where the application finds it: in own, unless it is bound */
	struct block *staging; /* for an output, if writing it in place would spoil an input */
	struct npu_shape shape; /* in this run */
};

struct frame {
	struct run run;
	struct npu_runner *runner;
	struct npu_plan *plan;
	bool is_nested; /* it runs within a step of another, and nobody is told of its own */
	struct frame_step *steps;
	struct frame_port *inputs, *outputs;
	uint32_t staged_outputs;
	uint64_t cache_mark; /* that its last step of decoding left */
	struct block **variables;
	uint32_t variable_count;

	struct workspace *workspace;
	const char *laid_out_at; /* where the workspace was when the tensors got their addresses */
	struct block *device_tensors; /* the intermediate ones, if the plan has a device */

	struct deferred_frames *deferred; /* once its deferred step has run */
	struct arena arena;
};

struct frame_options {
	struct npu_plan *plan;
	/* What it is to replace, or NULL. Tensors that keep their shapes keep their memory. */
	const struct frame *old;
	struct workspace *workspace; /* NULL for one of its own */
	bool is_nested;
};

/* If it fails, the runner and the old frame are as they were. */
int frame_create(struct npu_runner *runner, const struct frame_options *options,
		 struct frame **made);
void frame_destroy(struct frame *frame);

/* Before each run: another frame may have made the workspace grow. */
void frame_follow_workspace(struct frame *frame);

/* Gives back what the step's back end holds for this frame, if anything. */
void frame_detach(struct frame *frame, uint32_t index);

/* Puts its memory out of a device's reach, at the same addresses. */
int frame_evacuate(const struct frame *frame, const struct backend *device);

/* bind.c. A NULL address is the frame's own memory. */
int frame_bind_input(struct frame *frame, uint32_t index, void *address);
int frame_bind_output(struct frame *frame, uint32_t index, void *address);
/* For a caller that binds many inputs, and then the outputs that may have their addresses. */
void frame_move_input(struct frame *frame, uint32_t index, void *address);
/* Every input and output is the frame's own memory again. */
void frame_unbind(struct frame *frame);
/* After each run. */
void frame_deliver_outputs(const struct frame *frame);

/* Moves a tensor, and those that share its memory. */
static inline void frame_move_tensor(struct frame *frame, uint32_t id, void *address)
{
	uint32_t sharer = id;

	do {
		frame->run.data[sharer] = address;
		sharer = frame->plan->slots[sharer].next_sharer;
	} while (sharer != id);
}

#endif
