// SPDX-License-Identifier: MIT
#include "kernels/ref/attention.h"

#include <float.h>
#include <math.h>

#include "kernels/half.h"

static float element_at(const void *data, size_t index, bool is_half)
{
	return is_half ? half_to_float(((const uint16_t *)data)[index]) :
			 ((const float *)data)[index];
}

static float apply_mask(const struct attention *attention, const void *mask, size_t key,
			float score)
{
	const size_t at = key * attention->mask_stride;

	if (attention->mask == MASK_NONE)
		return score;
	if (attention->mask == MASK_ADDED)
		return score + ((const float *)mask)[at];
	if ((((const uint8_t *)mask)[at] != 0) == (attention->mask == MASK_KEEPS))
		return score;
	return attention->masked_score;
}

static float score_of(const struct attention *attention, const float *query, const void *keys,
		      size_t key)
{
	float score = 0;

	for (size_t i = 0; i < attention->depth; i++)
		score += query[i * attention->query_depth_stride] *
			 element_at(keys,
				    key * attention->key_stride + i * attention->key_depth_stride,
				    attention->has_half_keys);
	score *= attention->scale;
	if (attention->logit_cap == 0)
		return score;
	return attention->logit_cap * tanhf(score / attention->logit_cap);
}

void ref_attention(const struct attention *attention, const struct attention_query *query,
		   const void *keys, const void *values, float *scores)
{
	float max = -FLT_MAX, sum = 0;

	for (size_t key = 0; key < attention->keys; key++) {
		float score = score_of(attention, query->in, keys, key);

		scores[key] = apply_mask(attention, query->mask, key, score);
		max = fmaxf(max, scores[key]);
	}
	for (size_t key = 0; key < attention->keys; key++) {
		scores[key] = expf(scores[key] - max);
		sum += scores[key];
	}
	for (size_t i = 0; i < attention->value_depth; i++) {
		const size_t column = i * attention->value_depth_stride;
		float total = 0;

		for (size_t key = 0; key < attention->keys; key++)
			total += scores[key] * element_at(values,
							  column + key * attention->value_stride,
							  attention->has_half_values);
		query->out[i * attention->out_depth_stride] =
			attention_gives_zeros(attention, sum) ? 0 : total / sum;
	}
}
