/* SPDX-License-Identifier: MIT */
/* One runner's use of a workload: a queue, buffers, and kernels whose arguments are set. */
#ifndef BACKENDS_GPU_INSTANCE_H
#define BACKENDS_GPU_INSTANCE_H

#include "backends/gpu/gpu.h"

struct gpu_instance {
	const struct gpu_workload *work;
	cl_command_queue queue;
	cl_mem *slots;
	cl_mem relay_room; /* or NULL */
	cl_kernel *kernels;
	uint32_t *report; /* the last run's */
	void *logits; /* of a decoding */
	char *new_state; /* of recurrent layers, until the run has succeeded */
	void *pinned; /* what holds those three, unless the arena does */
	uint64_t state_id; /* of the state whose buffer the kernels have */
	bool has_caches; /* its journals' tensors are as the last run left them in host memory */
	struct arena arena;
};

int gpu_instance_attach(const struct workload *workload, struct run *run, void **state);
void gpu_instance_detach(const struct workload *workload, void *state);
int gpu_instance_execute(const struct workload *workload, const struct run *run, void *state);

/* step.c: execute() for a workload that has a decoding. */
int gpu_instance_step(struct gpu_instance *instance, const struct workload *workload,
		      const struct run *run);

/* After slots have changed. */
int gpu_instance_set_arguments(const struct gpu_instance *instance);

/* These two only queue their work. */
int gpu_instance_transfer(const struct gpu_instance *instance, const struct launch_operand *operand,
			  void *data, size_t bytes, bool uploads);
int gpu_instance_launch_all(const struct gpu_instance *instance);
/* Waits even after an error, which it returns: queued transfers still use the host's memory. */
int gpu_instance_wait(const struct gpu_instance *instance, int err);
/* The first queues the downloads. The second follows a run that has succeeded. */
int gpu_instance_fetch_state(const struct gpu_instance *instance, const struct workload *workload);
void gpu_instance_keep_state(const struct gpu_instance *instance, const struct workload *workload,
			     const struct run *run);
/* The error that a kernel has reported, if any. */
int gpu_instance_check_report(const struct gpu_instance *instance, const struct workload *workload);

/* Queues one launch. The event is optional. */
int gpu_instance_launch(const struct gpu_instance *instance, uint32_t index, cl_event *event);

/* The largest work-group that the launch's program allows, which may be less than the device's. */
int gpu_launch_group_limit(const struct gpu *gpu, const struct launch *launch, size_t *limit);

/* The device's time for a launch that has its program, on tensors of its own. */
int gpu_launch_time(const struct gpu *gpu, struct launch launch, cl_ulong *least_ns);

#endif
