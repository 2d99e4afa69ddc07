/* SPDX-License-Identifier: MIT */
/* Element types. All that is known of one is its row in types.c. */
#ifndef GRAPH_TYPES_H
#define GRAPH_TYPES_H

#include <npu/base.h>

/* Sets of types. */
#define TYPE_BIT(name) (1u << NPU_TYPE_##name)
#define TYPES_SIGNED_SUB_BYTE (TYPE_BIT(INT4) | TYPE_BIT(INT2))
#define TYPES_SUB_BYTE (TYPES_SIGNED_SUB_BYTE | TYPE_BIT(UINT4) | TYPE_BIT(UINT2))
/* Those of a float layer's quantised weights. */
#define TYPES_NARROW (TYPE_BIT(INT8) | TYPE_BIT(UINT8) | TYPES_SUB_BYTE)
#define TYPES_INTEGER                                                            \
	(TYPE_BIT(UINT8) | TYPE_BIT(INT8) | TYPE_BIT(UINT16) | TYPE_BIT(INT16) | \
	 TYPE_BIT(UINT32) | TYPE_BIT(INT32) | TYPE_BIT(UINT64) | TYPE_BIT(INT64))
/* Those that arithmetic is done in. */
#define TYPES_FLOAT (TYPE_BIT(FLOAT32) | TYPE_BIT(FLOAT64))
#define TYPES_ARITHMETIC (TYPES_FLOAT | TYPES_INTEGER)
/* These are computed as float32; see passes/halves.c. */
#define TYPES_HALF (TYPE_BIT(FLOAT16) | TYPE_BIT(BFLOAT16))
#define TYPES_FLOAT8                                                                   \
	(TYPE_BIT(FLOAT8_E4M3FN) | TYPE_BIT(FLOAT8_E4M3FNUZ) | TYPE_BIT(FLOAT8_E5M2) | \
	 TYPE_BIT(FLOAT8_E5M2FNUZ))
#define TYPES_WHOLE_BYTE \
	(TYPES_ARITHMETIC | TYPES_HALF | TYPES_FLOAT8 | TYPE_BIT(COMPLEX64) | TYPE_BIT(BOOL))
#define TYPES_BLOCK_SCALE (TYPE_BIT(FLOAT16) | TYPE_BIT(FLOAT32))

static inline bool type_is_in(enum npu_type type, uint32_t types)
{
	return (uint32_t)type < 32 && types >> type & 1;
}

struct type_traits {
	const char *name;
	uint32_t bits; /* of one element */
	uint32_t block_size; /* the fewest elements that fill whole bytes */
	bool is_float;
	int64_t min, max; /* of an integer type, within int64's range; both 0 for any other */

	/*
	 * Convert stored values, with no scale or zero point, from the start of a block. Integers
	 * round to the nearest and saturate, and NaN gives 0. NULL if the type holds no numbers.
	 */
	void (*to_float)(const void *in, float *out, size_t count);
	void (*from_float)(const float *in, void *out, size_t count);
};

/* An unknown type has no name and no bits. */
const struct type_traits *type_traits(enum npu_type type);

/* What that many elements take, in whole blocks. */
size_t type_bytes(enum npu_type type, size_t elements);

struct int_range {
	int32_t min, max;
};

/* What an integer type can hold, within int32's range; all of that for any other type. */
struct int_range type_range(enum npu_type type);

/* Of an integer type of up to 16 bits: 0 if it is signed, and 128 for uint8. */
static inline int32_t type_middle(enum npu_type type)
{
	return (int32_t)(type_traits(type)->min + type_traits(type)->max + 1) / 2;
}

#endif
