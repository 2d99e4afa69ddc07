/* SPDX-License-Identifier: MIT */
/* One runner's use of a workload: a queue, buffers, and kernels whose arguments are set. */
#ifndef BACKENDS_GPU_INSTANCE_H
#define BACKENDS_GPU_INSTANCE_H

#include "backends/gpu/gpu.h"

struct gpu_instance {
	const struct gpu_workload *work;
	cl_command_queue queue;
	cl_mem *slots;
	cl_kernel *kernels;
	uint32_t *report; /* the last run's */
	bool has_caches; /* its journals' tensors are as the last run left them in host memory */
	struct arena arena;
};

int gpu_instance_attach(const struct workload *workload, struct run *run, void **state);
void gpu_instance_detach(const struct workload *workload, void *state);
int gpu_instance_execute(const struct workload *workload, const struct run *run, void *state);

/* Queues one launch. The event is optional. */
int gpu_instance_launch(const struct gpu_instance *instance, uint32_t index, cl_event *event);

/* The largest work-group that the launch's program allows, which may be less than the device's. */
int gpu_launch_group_limit(const struct gpu *gpu, const struct launch *launch, size_t *limit);

/* The device's time for a launch that has its program, on tensors of its own. */
int gpu_launch_time(const struct gpu *gpu, struct launch launch, cl_ulong *least_ns);

#endif
