/* SPDX-License-Identifier: MIT */
/* Memory inside the device, which jobs update in place and a reset loses. */
#ifndef BACKENDS_NPU_STATE_H
#define BACKENDS_NPU_STATE_H

#include "backends/npu/queue.h"

struct device_state {
	const struct queue *queue; /* it outlives the state */
	uint32_t handle;
	uint64_t serial; /* jobs that have succeeded */
};

/* It is zeroed. */
int device_state_create(const struct queue *queue, size_t bytes, struct device_state **made);
void device_state_destroy(struct device_state *state);

/* Copies bytes into it or out of it. */
int device_state_transfer(struct device_state *state, size_t offset, void *data, size_t bytes,
			  bool is_inward);

#endif
