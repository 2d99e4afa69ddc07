/* SPDX-License-Identifier: MIT */
/*
 * The one path from TFLite's operators and tensors to ours. A .tflite file and a running LiteRT
 * each describe theirs in the terms below, and take what comes of them. The delegate has a copy of
 * this code, so it must not use the table in ops/.
 */
#ifndef IMPORT_IMPORT_H
#define IMPORT_IMPORT_H

#include <npu/builder.h>
#include <string.h>

#include "graph/refusals.h"
#include "import/schema.h"

#define SOURCE_NO_TENSOR (-1)

/* Numbers that need not be aligned: 32 bits each, unless said. */
struct source_array {
	const void *data;
	uint32_t count;
};

static inline int32_t source_int(struct source_array array, uint32_t index)
{
	int32_t value;

	memcpy(&value, (const char *)array.data + index * sizeof(value), sizeof(value));
	return value;
}

static inline int64_t source_long(struct source_array array, uint32_t index)
{
	int64_t value;

	memcpy(&value, (const char *)array.data + index * sizeof(value), sizeof(value));
	return value;
}

/* Quantisation in blocks, whose scales and zero points are other tensors. */
struct source_blocks {
	bool is_present;
	int32_t length;
	int32_t scales, zero_points; /* their numbers, or SOURCE_NO_TENSOR */
};

struct source_tensor {
	const char *name;
	int type; /* the schema's TensorType */
	struct source_array dims;
	struct source_array signature; /* as dims, with -1 where open */
	struct source_array scales;
	struct source_array zero_points; /* one for all scales, or one for each */
	size_t zero_point_bytes;
	uint32_t quant_axis;
	struct source_blocks blocks;
	const void *data; /* aligned; NULL unless it is a constant, or state with a first value */
	size_t bytes;
	bool is_variable;
	bool is_sparse;
	bool is_external; /* its data is in another file */
	bool has_other_quant; /* neither affine nor in blocks along one axis */
};

/* What the subgraph of an OPTION_REGION holds. */
struct source_region {
	uint32_t operator_count;
	int32_t code; /* of the first */
};

struct source_operator {
	int32_t code;
	int32_t version;
	const char *name;
	bool is_registered; /* a custom operator that the application has given the library */
	struct source_array inputs, outputs, intermediates;
	const void *options; /* for read_options() */
	const void *custom_options;
	size_t custom_options_bytes;
	struct source_region region; /* for read_options(), if it cannot look for itself */
};

struct option_value {
	bool is_present;
	double number; /* a type is the schema's TensorType, and bytes give their count */
	struct source_array list; /* of 64-bit numbers, if its kind says so */
	struct source_region region;
};

struct imported_operator {
	const char *name;
	bool is_custom;
	struct tensor **inputs, **outputs; /* in the importer's arena */
	uint32_t input_count, output_count;
	const struct npu_param *params;
	size_t param_count;
	const void *custom_options;
	size_t custom_options_bytes;
};

struct importer;
struct source_sparsity;

/* The subgraph that a composite stands for. */
struct source_decomposition {
	uint32_t tensor_count;
	struct source_array inputs, outputs;
	const void *operators;
	int (*import_operators)(struct importer *importer, const void *operators);
};

struct importer_ops {
	int (*read_tensor)(struct importer *importer, uint32_t number,
			   struct source_tensor *source);
	int (*read_sparsity)(struct importer *importer, uint32_t number,
			     struct source_sparsity *sparsity);
	/* Gives a value for each of the schema's options. They start as absent. */
	int (*read_options)(struct importer *importer, const struct source_operator *source,
			    const struct operator_schema *schema, struct option_value *values);

	/* A constant has shared_data if that is the source's own, and not in the arena. */
	int (*add_tensor)(struct importer *importer, const struct tensor *like,
			  struct tensor **added);
	/* Optional: for a tensor that is no constant, and is read before any operator writes it. */
	int (*add_input)(struct importer *importer, uint32_t number, struct tensor *like,
			 struct tensor **added);
	int (*add_operator)(struct importer *importer, const struct imported_operator *imported);
	/* Calls import_decomposition(), while read_tensor() reads the decomposition's tensors. */
	int (*add_composite)(struct importer *importer, const struct source_operator *source,
			     const struct imported_operator *composite);
	/* Only for a source whose read_options() takes an OPTION_BRANCHES. */
	int (*add_case)(struct importer *importer, const struct imported_operator *imported,
			struct source_array subgraphs);
};

struct importer {
	const struct importer_ops *ops;
	struct arena *arena; /* lasts as long as what is added */
	struct tensor **tensors; /* by the source's number; NULL until first named */
	uint32_t tensor_count;
	uint32_t depth; /* of composites within composites */
	size_t sparse_bytes, dense_bytes; /* of the sparse tensors so far: as stored, and as kept */
	struct refusals refusals;
};

enum tensor_use {
	TENSOR_READ,
	TENSOR_WRITTEN,
	TENSOR_GIVEN, /* by the graph's caller */
};

/*
 * For what the library lacks, these give -ENOTSUP with a message that names the tensor, and list
 * the kind in importer->refusals. The importer may then go on, to find the rest.
 */
int import_tensor(struct importer *importer, int32_t number, enum tensor_use use,
		  struct tensor **tensor);
int import_operator(struct importer *importer, const struct source_operator *source);
int import_decomposition(struct importer *importer, const struct imported_operator *composite,
			 const struct source_decomposition *body);
int import_description(struct importer *importer, int32_t number, struct tensor *like);
int import_type(struct importer *importer, int type, const char *tensor_name,
		enum npu_type *result);

/* The enum combiner that an operator in a region stands for; -1 if none. */
int region_reduction(int32_t code);

int fail_composite_depth(void);

/* Makes a constant of a tensor with no elements, which no format tells from an unwritten one. */
void tensor_fill_if_empty(struct tensor *tensor);

#endif
