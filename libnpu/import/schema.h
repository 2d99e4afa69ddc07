/* SPDX-License-Identifier: MIT */
/* What TFLite's schema and LiteRT's structs say of the operators and types that we import. */
#ifndef IMPORT_SCHEMA_H
#define IMPORT_SCHEMA_H

#include <npu/base.h>

#include "ops/codes.h"

#define MAX_OPTIONS 8

/* How an option is stored: in a file, and in LiteRT's struct. */
enum option_kind {
	OPTION_END,
	OPTION_BOOL,
	OPTION_INT,
	OPTION_FLOAT,
	OPTION_ENUM, /* a byte; an int */
	OPTION_SHIFTED_ENUM, /* a byte; an int that is 1 more, since 0 is "unknown" */
	OPTION_TYPE, /* a TensorType; a TfLiteType */
	OPTION_LIST, /* a vector of ints; eight ints and a count */
	OPTION_FLOATS, /* a vector; a count and a pointer */
	OPTION_LONG, /* 64 bits */
	OPTION_LONG_LIST, /* a vector of those; eight and a count */
	OPTION_AXIS_LIST, /* the same; eight, of which the unused are 0 */
	OPTION_PAIR_FIRSTS, /* every other one of an axis list that is twice as long */
	OPTION_PAIR_SECONDS, /* the rest; it is the next option */
	OPTION_REGION, /* the number of a subgraph whose one operator combines two elements */
	OPTION_BYTES, /* a vector; a pointer to it and a count */
	OPTION_SUBGRAPH, /* an int; out of a delegate's reach */
	OPTION_BRANCHES, /* a vector of those; out of reach */
	OPTION_VARIABLE, /* a container's name, and its own in the next field; out of reach */
};

enum option_use {
	OPTION_PARAM, /* it sets the operator's parameter of that name */
	OPTION_INPUT, /* it becomes a constant after the operator's inputs */
	OPTION_IGNORED, /* the tensors say all that it does */
	OPTION_REFUSED, /* unless it is zero or empty */
	OPTION_INDEX_TYPE, /* TFLite lets it override the output's type */
};

struct option {
	const char *name;
	enum option_kind kind;
	enum option_use use;
	uint8_t field; /* its id in the file's table */
};

/* Added to the number of a table that is in the BuiltinOptions2 union. */
#define SECOND_UNION 256

struct expansion;

struct operator_schema {
	uint8_t max_version;
	uint16_t options_table; /* its number in the BuiltinOptions union */
	/* If not 0, the operator's intermediates become empty constant inputs from this one on. */
	uint8_t first_intermediate;
	const struct option
		*options; /* every field of the table, in the order of LiteRT's struct */
	/* Optional: adds other operators in its place. */
	int (*expand)(struct expansion *expansion);
};

/* NULL if the operator is not imported. */
const struct operator_schema *operator_schema(int32_t code);

/*
 * The same for the custom operators that files expect a runtime to have. If one has options here,
 * its own are their 32-bit values, as in LiteRT's structs. If not, its row reads a FlexBuffer.
 */
const struct operator_schema *custom_operator_schema(const char *name);

/* NULL for a code that is newer than the library. */
const char *builtin_operator_name(int32_t code);

struct type_schema {
	enum npu_type type; /* 0 if the library lacks it */
	const char *lacking_name;
};

/* By the schema's TensorType; NULL for one that is newer than the library. */
const struct type_schema *type_schema(int type);

#endif
