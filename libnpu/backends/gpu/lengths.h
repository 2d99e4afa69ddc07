/* SPDX-License-Identifier: MIT */
/* What keeps a sequence's length out of the kernels' text, so that a new one compiles nothing. */
#ifndef BACKENDS_GPU_LENGTHS_H
#define BACKENDS_GPU_LENGTHS_H

#include "backends/gpu/codegen.h"

#define MAX_ACCESS_BYTES 16

/* Fills in the lowering's has_open_shapes, has_sequences, are_features and keeps_links_apart. */
int lengths_survey(struct lowering *lowering, uint32_t ids);

/* So many lanes, or one if the tensor's rows may be as long as a sequence, as a mask's are. */
static inline uint32_t steady_lanes(const struct lowering *lowering, const struct tensor *tensor,
				    uint32_t lanes)
{
	return !lowering->has_sequences || lowering->are_features[tensor->id] ? lanes : 1;
}

/* For a kernel that only moves the tensor's elements. */
static inline uint32_t widest_lanes(const struct lowering *lowering, const struct tensor *tensor)
{
	return steady_lanes(lowering, tensor,
			    MAX_ACCESS_BYTES / (uint32_t)npu_type_size(tensor->type));
}

#endif
