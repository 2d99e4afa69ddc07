/* SPDX-License-Identifier: MIT */
/* A state program: memory inside the device, which jobs update in place and a reset loses. */
#ifndef BACKENDS_NPU_STATE_H
#define BACKENDS_NPU_STATE_H

#include "backends/npu/queue.h"
#include "backends/state.h"

struct loaded_state {
	struct device_state base;
	const struct queue *queue; /* it outlives the state */
	uint32_t handle;
	uint64_t serial; /* jobs that have succeeded */
};

extern const struct state_ops loaded_state_ops;

static inline struct loaded_state *loaded_state_of(struct device_state *state)
{
	return (struct loaded_state *)state;
}

#endif
