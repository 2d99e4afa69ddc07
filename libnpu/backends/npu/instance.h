/* SPDX-License-Identifier: MIT */
/* A workload's program, and each runner's use of it. */
#ifndef BACKENDS_NPU_INSTANCE_H
#define BACKENDS_NPU_INSTANCE_H

#include "backends/npu/queue.h"

struct loaded_program {
	struct queue *queue;
	struct interface interface;
	uint32_t handle;
	size_t vocabulary; /* of a decoder that has logits */
	_Atomic uint64_t expected_ns; /* a run's engine time, with a margin */
	bool time_varies; /* with the data */
};

/* The functions of struct backend that have these names. */
int instance_attach(const struct workload *workload, struct run *run, void **state);
void instance_detach(const struct workload *workload, void *state);
int instance_execute(const struct workload *workload, const struct run *run, void *state);
int instance_submit(const struct workload *workload, const struct run *run, void *state,
		    int in_fence, int *out_fence);
int instance_wait(const struct workload *workload, const struct run *run, void *state);
void instance_finish(const struct workload *workload, const struct run *run, void *state);

#endif
