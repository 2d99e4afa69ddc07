/* SPDX-License-Identifier: MIT */
/* Where a running LiteRT has its nodes, their options and its tensors. */
#ifndef IMPORT_LITERT_SOURCE_H
#define IMPORT_LITERT_SOURCE_H

#include "import/import.h"
#include "import/litert/litert.h"

/* A copy of a node, since LiteRT's own moves. What it points to lasts as long as the graph. */
struct operation {
	struct litert_node node;
	int index; /* LiteRT's number for the node */
	int32_t code;
	int32_t version;
	const char *name;
	const struct decomposition *decomposition; /* of a composite */
	struct source_region region;
};

struct decomposition {
	const struct litert_context *context;
	struct source_array inputs, outputs;
	struct operation *operations;
	uint32_t operation_count;
};

int operation_get(struct litert_context *context, int index, struct operation *operation);

/*
 * Gives a composite its decomposition, in the arena, and an operator with a region what that
 * holds. The delegate must be being applied.
 */
int operation_decompose(struct litert_context *context, struct arena *arena,
			struct operation *operation);

/* Whether the operation has a region, and which subgraph that is. */
bool operation_names_region(const struct operation *operation, int *subgraph);

/* Whether the subgraph may be a region. LiteRT reads those, and would not know a delegate's node.
 */
bool subgraph_may_be_region(struct litert_context *context);

struct source_operator operation_source(const struct operation *operation);

/* For struct importer_ops. */
int litert_read_options(struct importer *importer, const struct source_operator *source,
			const struct operator_schema *schema, struct option_value *values);

int litert_read_tensor(const struct litert_context *context, uint32_t number,
		       struct source_tensor *source);
void litert_read_sparsity(const struct litert_tensor *tensor, struct source_sparsity *sparsity);

/* The type for one of LiteRT's; 0 if the library has none. */
enum npu_type type_from_litert(int type);

static inline bool tensor_is_constant(const struct litert_tensor *tensor)
{
	return tensor->allocation_type == LITERT_READ_ONLY;
}

/* Whether the model leaves a dimension open. */
bool tensor_has_open_dims(const struct litert_tensor *tensor);

/* A rank over the limit is kept, for the library to refuse. */
struct npu_shape tensor_shape(const struct litert_tensor *tensor);

#endif
