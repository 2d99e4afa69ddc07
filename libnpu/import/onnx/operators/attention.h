/* SPDX-License-Identifier: MIT */
/* What the attention operators share. Heads are [batch, heads, tokens, depth]. */
#ifndef IMPORT_ONNX_OPERATORS_ATTENTION_H
#define IMPORT_ONNX_OPERATORS_ATTENTION_H

#include "import/onnx/operator.h"

enum heads_axis {
	AXIS_BATCH,
	AXIS_HEADS,
	AXIS_TOKENS,
	AXIS_DEPTH,
};

enum scores_stage {
	SCORES_SCALED,
	SCORES_CAPPED,
	SCORES_MASKED,
	SCORES_AS_WEIGHTS,
	SCORES_STAGES,
};

/*
 * The attributes scale and softcap belong to it too. The optional tensors broadcast to the scores,
 * which are [batch, heads, queries, keys].
 */
struct attention_terms {
	struct tensor *query, *key, *value;
	struct tensor *bias;
	struct tensor *visible; /* bool */
	struct tensor *sinks; /* one more score in each row, whose value is zero */
	bool zeroes_empty_rows;

	struct tensor *scores[SCORES_STAGES]; /* emit_attention() sets them */
};

/* The rows have OP_MOVES, so that a cache stays float16, and widen what they compute with. */
struct tensor *emit_widened(struct expansion *x, struct tensor *in);
/* set_output(), in the type that the output has. */
void set_narrowed_output(struct expansion *x, uint32_t index, struct tensor *tensor);

/* From and to [batch, tokens, heads * depth]. */
struct tensor *split_heads(struct expansion *x, struct tensor *in, int64_t heads);
struct tensor *merge_heads(struct expansion *x, struct tensor *heads);
/* An attribute that must be there. 1 after an error. */
int64_t count_of_heads(struct expansion *x, const char *attribute);

/* int64 [batch or 1, tokens]. first is a scalar, or has an element for each of the batch. */
struct tensor *emit_positions(struct expansion *x, struct tensor *first, int64_t tokens);

/* These narrow what is visible. A negative reach is unbounded. */
void show_only(struct expansion *x, struct attention_terms *terms, struct tensor *visible);
void show_keys_below(struct expansion *x, struct attention_terms *terms, struct tensor *ends);
void show_window(struct expansion *x, struct attention_terms *terms, struct tensor *positions,
		 int64_t reach_back, int64_t reach_ahead);

struct tensor *emit_attention(struct expansion *x, struct attention_terms *terms);

/* cache.c. The past may be NULL. */
struct tensor *append_to_past(struct expansion *x, struct tensor *past, struct tensor *heads);
struct tensor *write_to_cache(struct expansion *x, struct tensor *cache, struct tensor *heads,
			      struct tensor *positions);

/* rotary.c */
struct rotation {
	struct tensor *cos, *sin; /* [positions, pairs], or without those [batch, tokens, pairs] */
	struct tensor *positions;
	bool is_interleaved;
};

struct tensor *emit_rotation(struct expansion *x, struct tensor *heads,
			     const struct rotation *rotation);

#endif
