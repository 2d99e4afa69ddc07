/* SPDX-License-Identifier: MIT */
/* Finds what the tensors of an export with past keys and values are for, by Optimum's names. */
#ifndef GENERATE_PAST_PORTS_H
#define GENERATE_PAST_PORTS_H

#include "generate/signature.h"
#include "passes/passes.h"

/* How a run's past may be longer than the tokens before it. */
enum padding {
	PADDING_NONE, /* the model takes its positions from the past's length */
	PADDING_BEFORE, /* the mask hides it, and the present is the past and then the new tokens */
	PADDING_AFTER, /* the model writes the new tokens into it, where the mask's sum says */
};

/* Keys or values: [1, heads, positions, depth]. */
struct past {
	struct state_ports ports;
	int32_t heads, depth;
	size_t row_bytes;
	size_t start; /* in a cache of one position, where a row of padding precedes each past */
};

struct past_ports {
	const struct network *network;
	/* The numbers of inputs and of an output, or NO_PORT. */
	uint32_t ids, mask, positions, branch, logit_count, logits;
	struct past *pasts;
	uint32_t past_count;
	size_t position_bytes; /* of that cache */
	enum padding padding;
	uint32_t most_positions;
	bool takes_one_token;
	struct arena arena;
};

/* The shapes of a run. Its width is the length of the mask and of the present. */
struct run_shape {
	uint32_t tokens, width;
	bool is_padded;
	bool ignores_past; /* for a model with use_cache_branch */
};

bool model_has_past(const struct npu_model *model);

/* The arena needs arena_free() whether it fails or not. */
int past_ports_find(const struct npu_model *model, struct past_ports *ports);

/* One for each input of the model, in memory for free(); NULL without memory. */
struct argument *past_arguments(const struct past_ports *ports, struct run_shape shape);

/* The input's number in a plan, which lacks those that are constants. */
static inline uint32_t planned_input(const struct past_ports *ports, uint32_t input)
{
	if (input == NO_PORT)
		return NO_PORT;
	return input - (ports->branch < input) - (ports->logit_count < input);
}

#endif
