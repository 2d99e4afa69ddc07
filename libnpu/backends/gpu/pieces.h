/* SPDX-License-Identifier: MIT */
/* Weights that are too large for one buffer are cut between rows, with a launch for each piece. */
#ifndef BACKENDS_GPU_PIECES_H
#define BACKENDS_GPU_PIECES_H

#include "backends/gpu/codegen.h"

#define MAX_PIECES 32

struct pieces {
	uint32_t count; /* 1 if they fit, or cannot be cut */
	size_t rows; /* of each but the last */
};

/* The weights or the table of a node that can have pieces; else NULL. */
const struct tensor *cuttable_weights(const struct node *node);
struct pieces pieces_of(const struct gpu_device *device, const struct node *node);

/* A constant of so many rows from the first on, or fewer at the end; NULL without memory. */
struct tensor *rows_of_constant(const struct lowering *lowering, const struct tensor *whole,
				size_t first, size_t count);

/* A matrix product, as one for each piece of its weights. */
int product_pieces_lower(struct lowering *lowering, const struct node *node);

static inline bool has_pieces(const struct lowering *lowering, const struct node *node)
{
	return pieces_of(lowering->work->gpu->device, node).count > 1;
}

#endif
