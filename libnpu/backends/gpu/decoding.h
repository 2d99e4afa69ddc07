/* SPDX-License-Identifier: MIT */
/* A workload that is a generator's whole plan: it makes its own inputs, and picks its tokens. */
#ifndef BACKENDS_GPU_DECODING_H
#define BACKENDS_GPU_DECODING_H

#include "backends/gpu/codegen.h"

/* The longest shortlist that pick.cl makes. */
#define MOST_PICKED 128

/* A step's words in the report. The ids follow. */
struct step_words {
	uint32_t first, padding, id_count;
	uint32_t wanted; /* the shortlist's length, or 0 */
};

/* Where kernels find a cache's input in the state's buffer. Any other is copied for each step. */
struct cache_window {
	const struct tensor *input; /* NULL for such another */
	uint32_t start; /* in vectors of 16 bytes, when there is no padding */
	uint32_t row_length; /* the same; 0 if it takes no padding */
};

struct gpu_decoding {
	struct cache_window *windows; /* by cache */
	bool *is_uploaded; /* by input */
	size_t window_bytes; /* of the state's buffer, up to the end of the last window */
	size_t step, picks; /* words of the report */
	bool takes_padding;
};

/* These come before and after the launches of the nodes. */
int decoding_lower_start(struct lowering *lowering);
int decoding_lower_end(struct lowering *lowering);

/* NULL unless the tensor's memory is a window. */
const struct cache_window *window_holding(const struct lowering *lowering,
					  const struct tensor *tensor);

#endif
