// SPDX-License-Identifier: MIT
#include "kernels/ref/linear_attention.h"

#include <math.h>
#include <string.h>

#include "kernels/ref/scaled_sum.h"

/* For one of so many heads. A row is a token of a batch. */
static const float *vector_of(const struct head_vectors *vectors, size_t row, size_t head,
			      size_t heads)
{
	return vectors->data +
	       (row * vectors->heads + head / (heads / vectors->heads)) * vectors->depth;
}

/* Adds the vector times the state, times a factor. */
static void recall(const struct linear_attention *a, const float *state, const float *vector,
		   float factor, float *sums)
{
	for (size_t i = 0; i < a->key.depth; i++)
		add_scaled(sums, state + i * a->value.depth, factor * vector[i], a->value.depth);
}

static void forget(const struct linear_attention *a, float *state, const float *decay)
{
	for (size_t i = 0; i < a->key.depth; i++, state += a->value.depth) {
		const float kept = expf(decay[a->decay.depth > 1 ? i : 0]);

		for (size_t k = 0; k < a->value.depth; k++)
			state[k] *= kept;
	}
}

static void remember(const struct linear_attention *a, float *state, size_t row, size_t head,
		     float *update)
{
	const size_t heads = a->value.heads, depth = a->value.depth;
	const float *key = vector_of(&a->key, row, head, heads);
	const float rate = a->rate.data ? *vector_of(&a->rate, row, head, heads) : 1;

	if (a->decay.data)
		forget(a, state, vector_of(&a->decay, row, head, heads));
	memcpy(update, vector_of(&a->value, row, head, heads), depth * sizeof(float));
	if (a->rate.data)
		recall(a, state, key, -1, update);
	for (size_t i = 0; i < a->key.depth; i++)
		add_scaled(state + i * depth, update, rate * key[i], depth);
}

static void answer(const struct linear_attention *a, const float *state, size_t row, size_t head)
{
	const size_t sharing = a->out_heads / a->value.heads;

	for (size_t i = head * sharing; i < (head + 1) * sharing; i++) {
		float *out = a->out + (row * a->out_heads + i) * a->value.depth;

		memset(out, 0, a->value.depth * sizeof(float));
		recall(a, state, vector_of(&a->query, row, i, a->out_heads), a->scale, out);
	}
}

void ref_linear_attention(const struct linear_attention *a, float *scratch)
{
	const size_t heads = a->value.heads, size = a->key.depth * a->value.depth;

	for (size_t item = 0; item < a->batches * heads; item++) {
		const size_t first = item / heads * a->tokens, head = item % heads;
		float *state = a->state + item * size;

		for (size_t row = first; row < first + a->tokens; row++) {
			remember(a, state, row, head, scratch);
			answer(a, state, row, head);
			if (a->states)
				memcpy(a->states + (row * heads + head) * size, state,
				       size * sizeof(float));
		}
	}
}
