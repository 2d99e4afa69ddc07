/* SPDX-License-Identifier: MIT */
/* A language model's run, for whoever fills its inputs, holds its cache and chooses its token. */
#ifndef PROGRAM_DECODING_H
#define PROGRAM_DECODING_H

#include <npu_program.h>

#include "graph/graph.h"

#define NO_PORT NPU_PROGRAM_NO_PORT

/* What a graph's inputs and outputs are for. */
struct decoding {
	struct npu_program_decoder ports;
	const struct npu_program_cache *caches;
	bool may_move_cache; /* to a device that runs the whole graph */
};

/* A step's request and its answer come after a job's other ranges. */
#define DECODING_RANGES 2u

/* The likeliest tokens, by rising id. */
struct shortlist {
	uint32_t count;
	const uint32_t *ids;
	const float *logits;
};

struct decoding_step {
	struct npu_program_step request;
	const void *ids; /* of 32 bits, at any alignment */

	/* One of these two has the cache. */
	char *cache;
	struct device_state *device_cache;
	size_t cache_bytes;
	uint64_t *cache_mark; /* of the step that last wrote it; 0 if anything else has */
	const char *why_not_on_device;

	struct sampler *sampler; /* for its memory; the request has the rule */
	float *logits_room; /* for those that cannot be read where they are */

	/*
	 * The answer. Where the logits are at hand, they come with a token too. A back end may
	 * give them or a shortlist in place of the token, and decode_end() then chooses.
	 */
	int32_t token;
	const float *logits;
	struct shortlist shortlist;
	uint64_t engine_ns;
};

/* 0 if it suits the graph. */
int decoding_check(const struct decoding *decoding, const struct graph *graph);

/* 0 without logits. */
size_t decoding_vocabulary(const struct decoding *decoding, const struct graph *graph);
size_t decoding_answer_bytes(const struct npu_program_step *request, size_t vocabulary);

/* How many of the likeliest tokens decide the answer; 0 if it takes all the logits. */
uint32_t decoding_shortlist_length(const struct npu_program_step *request, size_t vocabulary);

/* For each head, in the cache's input or output. */
static inline size_t cache_rows(const struct npu_program_cache *cache, const struct tensor *tensor)
{
	return tensor_bytes(tensor) / (cache->heads * cache->row_size);
}

/* The byte of the state at which the cache's input starts. */
static inline size_t cache_window_start(const struct npu_program_cache *cache,
					const struct npu_program_step *request)
{
	return cache->start * request->capacity - request->padding * cache->row_size;
}

static inline bool cache_is_in_place(const struct npu_program_cache *cache,
				     const struct graph *graph)
{
	return tensor_bytes(graph->inputs[cache->input]) ==
	       tensor_bytes(graph->outputs[cache->output]);
}

#endif
