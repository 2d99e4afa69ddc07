/* SPDX-License-Identifier: MIT */
/* The operators into which the passes fuse a transformer's plain ones. */
#ifndef OPS_TRANSFORMER_H
#define OPS_TRANSFORMER_H

#include "kernels/ref/attention.h"
#include "kernels/ref/gate.h"
#include "kernels/ref/norm.h"
#include "kernels/ref/rope.h"
#include "ops/nest.h"

enum attention_input {
	ATTENTION_QUERY,
	ATTENTION_KEY,
	ATTENTION_VALUE,
	ATTENTION_MASK,
};

enum attention_axis {
	ATTENTION_KEYS,
	ATTENTION_DEPTH,
	ATTENTION_VALUE_DEPTH,
	ATTENTION_AXES,
};

struct attention_params {
	struct nest nest;
	float scale, logit_cap, masked_score;
	int32_t mask_hides;
	int32_t is_rounded; /* by its reader, to 8 bits, so it need be no more exact */
	int32_t zeroes_nan_rows;
};

enum rope_input {
	ROPE_INPUT,
	ROPE_COS,
	ROPE_SIN,
};

enum rope_axis {
	ROPE_SECOND,
	ROPE_PAIRS,
	ROPE_AXES,
};

enum norm_input {
	NORM_INPUT,
	NORM_SCALES,
	NORM_OFFSETS,
	NORM_INPUTS,
};

struct norm_params {
	float epsilon;
	int32_t length, groups, rows;
	struct param_list shape;
};

struct gate_params {
	int32_t function; /* an enum gate_function */
};

static inline bool node_is_rounded_attention(const struct node *node)
{
	return node->op->code == OP_ATTENTION &&
	       ((const struct attention_params *)node->params)->is_rounded;
}

/* These are for inferred nodes. */
struct attention node_attention(const struct node *node);
struct rope node_rope(const struct node *node);
struct norm node_norm(const struct node *node);
enum gate_function node_gate_function(const struct node *node); /* of GELU too */

/* in is by input. */
struct attention_query attention_query_at(const struct attention *attention, void *const *in,
					  float *out, const struct nest_cursor *row);

/* Where the row's keys or values start. */
static inline const void *attention_cache_at(const struct node *node, void *const *in,
					     enum attention_input input,
					     const struct nest_cursor *row)
{
	return (const char *)in[input] + row->at[input] * npu_type_size(node->inputs[input]->type);
}

#endif
