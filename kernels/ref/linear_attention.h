/* SPDX-License-Identifier: MIT */
/* Attention whose memory of the past is a matrix for each head. */
#ifndef KERNELS_REF_LINEAR_ATTENTION_H
#define KERNELS_REF_LINEAR_ATTENTION_H

#include <stddef.h>

/* [batch][token][head][depth]. Neighbouring heads of the output share one of fewer here. */
struct head_vectors {
	const float *data;
	size_t heads, depth;
};

struct linear_attention {
	size_t batches, tokens, out_heads;
	struct head_vectors query, key, value;
	struct head_vectors decay, rate; /* their data may be NULL */
	float scale;
	float *state; /* [batch][value head][key depth][value depth], updated in place */
	float *states; /* [batch][token] of the same, or NULL */
	float *out;
};

/* The scratch has room for a value. */
void ref_linear_attention(const struct linear_attention *attention, float *scratch);

#endif
