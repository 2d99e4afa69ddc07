/* SPDX-License-Identifier: MIT */
/* What a state program holds inside a device: memory that jobs update in place. */
#ifndef RUNTIME_PROGRAM_STATE_H
#define RUNTIME_PROGRAM_STATE_H

#include <stdatomic.h>

#include "backends/state.h"
#include "runtime/job_range.h"
#include "util/memory.h"

struct program_state {
	struct memory memory; /* it keeps the quota's charge even when a GPU has the contents */
	struct device_state *on_device;
	uint64_t serial;
	uint64_t mark; /* see struct decoding_step */
	atomic_bool is_in_use;
};

bool is_state_program(const void *data, size_t bytes);
int program_state_init(struct program_state *state, const void *data, size_t bytes);
void program_state_free(struct program_state *state);

/* These bracket a job. -ENODATA if the state is not the one that the job was written for. */
int program_state_begin(struct program_state *state, uint64_t serial);
void program_state_end(struct program_state *state, int error);

/* Within a job: moves it to that back end's device for good, unless it is there. */
int program_state_move(struct program_state *state, const struct state_ops *ops,
		       const void *context);

/* A job of the state program itself. */
int program_state_transfer(struct program_state *state, const struct job_range *ranges,
			   uint32_t count);

#endif
