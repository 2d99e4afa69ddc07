/* SPDX-License-Identifier: MIT */
/* Sparse constants are made dense as they are imported, so every kernel can read them. */
#ifndef IMPORT_SPARSE_H
#define IMPORT_SPARSE_H

#include "import/import.h"

/* A level for each axis, and one more for each axis that is cut into blocks. */
#define SPARSE_MAX_LEVELS (2 * NPU_MAX_RANK)

/* Numbers of 1 or 2 bytes without a sign, or of 4 with one. They need not be aligned. */
struct sparse_numbers {
	struct source_array array;
	size_t bytes;
};

/* Node N of the level above has the children [segments[N], segments[N + 1]), if compressed. */
struct sparse_level {
	bool is_compressed;
	int32_t dense_size;
	struct sparse_numbers segments, indices;
};

struct source_sparsity {
	struct source_array order; /* the axis of each level; blocks' axes follow the tensor's */
	struct source_array block_map; /* the tensor's axis for each of those */
	uint32_t level_count; /* may be over the limit */
	struct sparse_level levels[SPARSE_MAX_LEVELS];
};

/* Gives the tensor, whose type and shape are set, its elements in the importer's arena. */
int import_sparse_data(struct importer *importer, uint32_t number,
		       const struct source_tensor *source, struct tensor *tensor);

#endif
