/* SPDX-License-Identifier: MIT */
/* The table of ONNX's operators. Each is a compound one, which a function expands. */
#ifndef IMPORT_ONNX_OPERATOR_H
#define IMPORT_ONNX_OPERATOR_H

#include "import/onnx/emit.h"

#define ONNX_MICROSOFT "com.microsoft"
/* For what the reader adds itself, which no file can name. */
#define ONNX_OWN_DOMAIN "\n"
#define ONNX_ANY_DOMAIN NULL

/* The params of its nodes. */
struct onnx_params {
	struct onnx_attributes attributes;
	int64_t opset;
};

struct onnx_operator {
	struct op op;
	const char *domain; /* NULL for ONNX's own */
	const char *attributes; /* all that it knows, between spaces; any other is refused */
	/* Sets x->out[] for each output that is wanted. */
	void (*expand)(struct expansion *x);
	/* Optional; by default each has the type of input 0. The inputs have no shapes yet. */
	enum npu_type (*output_type)(const struct node *node, uint32_t output);
	/*
	 * Its output is padded, and a second one counts the rows. A node of its own cuts the rest
	 * off, so that only that one is put off until a run.
	 */
	bool counts_rows;
	bool needs_images; /* its plain operators refuse an empty batch in input 0 */
	bool takes_sequence; /* as input 0 */
	bool gives_sequence;
	/* For a function that serves several rows. */
	int variant;
};

int onnx_expand(const struct node *node, struct tensor *const *in, struct expander *expander,
		struct tensor **results);

/*
 * Starts a row with its name and how many inputs it takes. Then .op.weight_inputs names those whose
 * elements the expansion never reads, and which may leave memory once they are packed.
 */
#define ONNX_OP(id, min, max)                                                                   \
	.op.name = #id, .op.code = OP_COMPOUND, .op.min_inputs = (min), .op.max_inputs = (max), \
	.op.outputs = OP_ANY_COUNT, .op.expand = onnx_expand,                                   \
	.op.params_bytes = sizeof(struct onnx_params)

struct onnx_family {
	const struct onnx_operator *rows;
	size_t count;
};

/* Name it in families.h too. */
#define ONNX_FAMILY(name, list) \
	const struct onnx_family onnx_##name = { .rows = (list), .count = ARRAY_SIZE(list) }

const struct onnx_operator *onnx_find_operator(const char *domain, const char *name);
/* In the order of their names; NULL past the last. */
const struct onnx_operator *onnx_operator_at(size_t index);

/* A TensorProto.DataType that the library lacks is this plus its number. */
#define ONNX_LACKING_TYPE 256
enum npu_type onnx_type(int64_t data_type);

/* For output_type(). */
enum npu_type gives_bool(const struct node *node, uint32_t output);
enum npu_type gives_int64(const struct node *node, uint32_t output);
enum npu_type gives_values_then_int64(const struct node *node, uint32_t output);
enum npu_type gives_type_of_input_1(const struct node *node, uint32_t output);
enum npu_type gives_type_of_input_2(const struct node *node, uint32_t output);
/* The type that an attribute names. */
enum npu_type node_type_attribute(const struct node *node, const char *name,
				  enum npu_type fallback);
const struct onnx_attribute *node_attribute(const struct node *node, const char *name);

#endif
