/* SPDX-License-Identifier: MIT */
/* What the parts of the ONNX reader share. */
#ifndef IMPORT_ONNX_READER_H
#define IMPORT_ONNX_READER_H

#include "graph/refusals.h"
#include "import/onnx/onnx.h"
#include "import/onnx/operator.h"

/* From a name to anything. All zero is an empty table. */
struct name_table {
	void *root;
};

/* NULL if it is not there. */
void *name_table_find(const struct name_table *table, const char *name);
/* The name is not copied. -EEXIST, with no message, if it is there already. */
int name_table_add(struct name_table *table, struct arena *arena, const char *name, void *value);
void name_table_free(struct name_table *table);

struct onnx_reader {
	const struct model_file *source;
	struct network *network;
	struct arena arena; /* for as long as it reads */
	struct npu_model_info *about; /* the network's */
	struct name_table functions, external_files;
	uint64_t file_bytes; /* of all files */
	uint64_t copied_bytes; /* of constants */
	size_t work_left; /* nodes and operands, which functions multiply */
	uint32_t early_depth; /* of scope_read_writer() */
	struct refusals refusals;
	/* Stands for what comes of a refused node or type, so that the rest can be looked at. */
	struct tensor refused;
	struct tensor absent; /* an input that a function's caller leaves out */
};

/* A tensor of an outer graph, and the input by which a subgraph gets it. */
struct capture {
	struct tensor *outer, *inner;
};

/* The names of a graph, or of one call of a function. */
struct scope {
	struct onnx_reader *reader;
	struct scope *outer; /* of a subgraph */
	struct name_table names;
	struct graph *graph;
	uint32_t graph_number;
	uint32_t depth;
	struct onnx_opsets opsets;
	struct onnx_attributes arguments, defaults; /* within a function */
	REPEATED(struct capture) captures;
	struct node_order *order; /* while its nodes are read */
	/* The node that is being read. */
	const struct onnx_node *node;
	uint32_t node_index;
};

/* The first gives NULL for a tensor that is left out, and the second an error. */
int scope_find(struct scope *scope, const char *name, struct tensor **tensor);
int scope_require(struct scope *scope, const char *name, struct tensor **tensor);
int scope_define(struct scope *scope, const char *name, struct tensor *tensor);
int scope_add_tensor(struct scope *scope, const char *name, enum npu_type type,
		     struct tensor **tensor);

bool is_sequence(const struct tensor *tensor);

/* Counts nodes and operands against the limit. */
int spend_work(struct onnx_reader *reader, size_t work);

/* Adds a node whose operands are set, as a layer of the node that is being read. */
int scope_add_node(struct scope *scope, struct node *node);

/* Adds an ONNX operator of one output that the file does not have. */
int scope_apply(struct scope *scope, const char *name, struct tensor *const *inputs, uint32_t count,
		struct tensor **output);

/* Defines the graph's constants, and reads its nodes. Its inputs are defined already. */
int scope_read_graph(struct scope *scope, const struct onnx_graph *graph);
int scope_read_nodes(struct scope *scope, struct onnx_nodes nodes);
int scope_read_node(struct scope *scope, const struct onnx_node *node, uint32_t index);
/* If a node that is still to come writes the tensor, reads it now. */
int scope_read_writer(struct scope *scope, const char *name);

/* 0 if the domain is not imported. */
int64_t opset_version(struct onnx_opsets opsets, const char *domain);

/* What a function is listed under; NULL without memory. */
const char *function_key(struct arena *arena, const char *domain, const char *name,
			 const char *overload);

/* A node that is being read, with its attributes as a function's caller gave them. */
struct node_source {
	struct onnx_attributes attributes;
	struct tensor **inputs, **outputs;
	uint32_t input_count, output_count;
	int64_t opset;
};

/* These set the outputs. */
int read_if(struct scope *scope, struct node_source *source);
int read_loop(struct scope *scope, struct node_source *source);
int read_scan(struct scope *scope, struct node_source *source);
int read_constant_node(struct scope *scope, struct node_source *source);

/* For a type that the library lacks, these list it and give reader->refused. */
int read_constant(struct onnx_reader *reader, struct onnx_tensor *message, const char *name,
		  struct tensor **tensor);
int read_sparse_constant(struct onnx_reader *reader, const struct onnx_sparse_tensor *message,
			 const char *name, struct tensor **tensor);

/* 0, with the type listed as refused, if the library lacks it. */
enum npu_type reader_type(struct onnx_reader *reader, int64_t data_type);

/* For a network that has been read whole. */
int merge_split_lookups(struct network *network);
int merge_dynamic_range_layers(struct network *network);

/* The bytes of a tensor that lies in another file. They need not be aligned. */
int read_external_data(struct onnx_reader *reader, const struct onnx_tensor *message, size_t bytes,
		       const uint8_t **data);

#endif
