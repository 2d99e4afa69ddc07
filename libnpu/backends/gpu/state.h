/* SPDX-License-Identifier: MIT */
/* A generator's caches, in one buffer on the card that all its plans use. */
#ifndef BACKENDS_GPU_STATE_H
#define BACKENDS_GPU_STATE_H

#include "backends/gpu/device.h"
#include "backends/state.h"

/* Before the caches. Its first word is the rows of padding, for kernels to find a window by. */
#define STATE_HEADER_BYTES 512

struct gpu_state {
	struct device_state base;
	cl_command_queue queue;
	cl_mem buffer;
	uint64_t id; /* no other has had it, as one may have had the buffer's address */
	uint32_t padding; /* as in the header */
	bool is_lost; /* the device failed while using it */
};

extern const struct state_ops gpu_state_ops;

/* -ENODATA if it is lost. */
int gpu_state_check(const struct gpu_state *state);

static inline struct gpu_state *gpu_state_of(struct device_state *state)
{
	return (struct gpu_state *)state;
}

#endif
