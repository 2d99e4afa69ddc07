/* SPDX-License-Identifier: MIT */
/* The messages of onnx.proto, with the fields that we use under their own names. */
#ifndef IMPORT_ONNX_PROTO_H
#define IMPORT_ONNX_PROTO_H

#include "graph/graph.h"
#include "util/arena.h"

/* Messages and strings in one file. */
#define ONNX_MAX_PARTS (1 << 23)

#define REPEATED(type)          \
	struct {                \
		type *at;       \
		uint32_t count; \
	}

struct ints {
	const int64_t *at;
	uint32_t count;
};

/* Within the file, and not aligned. data is NULL if the field is absent. */
struct onnx_bytes {
	const uint8_t *data;
	size_t count;
};

/* Each message starts with its decoder. A string or message that is absent is NULL. */
struct onnx_decoder;

struct onnx_entry {
	struct onnx_decoder *decoder;
	const char *key, *value;
};

struct onnx_tensor {
	struct onnx_decoder *decoder;
	struct ints dims;
	int32_t data_type;
	struct onnx_bytes segment;
	REPEATED(const float) float_data;
	struct ints int32_data, int64_data, uint64_data;
	const char *name;
	struct onnx_bytes raw_data;
	REPEATED(const double) double_data;
	REPEATED(struct onnx_entry *) external_data;
	int32_t data_location;

	struct tensor *imported; /* once it has been */
};

struct onnx_sparse_tensor {
	struct onnx_decoder *decoder;
	struct onnx_tensor *values, *indices;
	struct ints dims;
};

enum onnx_attribute_type {
	ONNX_ATTRIBUTE_FLOAT = 1,
	ONNX_ATTRIBUTE_INT,
	ONNX_ATTRIBUTE_STRING,
	ONNX_ATTRIBUTE_TENSOR,
	ONNX_ATTRIBUTE_GRAPH,
	ONNX_ATTRIBUTE_FLOATS,
	ONNX_ATTRIBUTE_INTS,
	ONNX_ATTRIBUTE_STRINGS,
};

struct onnx_attribute {
	struct onnx_decoder *decoder;
	const char *name;
	float f;
	int32_t type;
	int64_t i;
	const char *s;
	struct onnx_tensor *t;
	struct onnx_graph *g;
	REPEATED(const float) floats;
	struct ints ints;
	REPEATED(const char *) strings;
	const char *ref_attr_name;
	struct onnx_sparse_tensor *sparse_tensor;
};

struct onnx_attributes {
	struct onnx_attribute **at;
	uint32_t count;
};

struct onnx_names {
	const char **at;
	uint32_t count;
};

struct onnx_node {
	struct onnx_decoder *decoder;
	struct onnx_names input, output;
	const char *name, *op_type, *domain, *overload;
	struct onnx_attributes attribute;
};

struct onnx_nodes {
	struct onnx_node **at;
	uint32_t count;
};

struct onnx_dimension {
	struct onnx_decoder *decoder;
	bool has_dim_value;
	int64_t dim_value;
	const char *dim_param;
};

struct onnx_shape {
	struct onnx_decoder *decoder;
	REPEATED(struct onnx_dimension *) dim;
};

struct onnx_tensor_type {
	struct onnx_decoder *decoder;
	int32_t elem_type;
	struct onnx_shape *shape;
};

struct onnx_type {
	struct onnx_decoder *decoder;
	struct onnx_tensor_type *tensor_type;
	struct onnx_bytes sequence_type, map_type, sparse_tensor_type, optional_type;
};

struct onnx_value_info {
	struct onnx_decoder *decoder;
	const char *name;
	struct onnx_type *type;
};

struct onnx_graph {
	struct onnx_decoder *decoder;
	struct onnx_nodes node;
	REPEATED(struct onnx_tensor *) initializer;
	REPEATED(struct onnx_value_info *) input, output;
	REPEATED(struct onnx_sparse_tensor *) sparse_initializer;
	const char *name, *doc_string;
};

struct onnx_opset {
	struct onnx_decoder *decoder;
	const char *domain;
	int64_t version;
};

struct onnx_opsets {
	struct onnx_opset **at;
	uint32_t count;
};

struct onnx_function {
	struct onnx_decoder *decoder;
	const char *name, *domain, *overload;
	struct onnx_names input, output;
	struct onnx_nodes node;
	struct onnx_opsets opset_import;
	struct onnx_attributes attribute_proto;
};

struct onnx_model {
	struct onnx_decoder *decoder;
	int64_t ir_version;
	struct onnx_graph *graph;
	struct onnx_opsets opset_import;
	REPEATED(struct onnx_function *) functions;
	const char *producer_name, *domain, *doc_string;
	bool has_model_version;
	int64_t model_version;
	REPEATED(struct onnx_entry *) metadata_props;
};

static inline const char *text_or_empty(const char *text)
{
	return text ? text : "";
}

/* All but the bytes of tensors is copied into the arena. */
int onnx_decode(const uint8_t *data, size_t bytes, struct arena *arena, struct onnx_model *model);

/* NULL if there is none of that name. */
struct onnx_attribute *onnx_find_attribute(struct onnx_attributes attributes, const char *name);

#endif
