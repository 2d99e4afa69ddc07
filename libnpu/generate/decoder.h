/* SPDX-License-Identifier: MIT */
/* What reads a conversation's ids with a model and its cache. Each kind of export has its own. */
#ifndef GENERATE_DECODER_H
#define GENERATE_DECODER_H

#include <npu/generate.h>

#include "generate/cache.h"
#include "model/model.h"

struct decoder {
	const struct decoder_kind *kind;
	uint32_t cache_length, vocabulary;
	uint32_t done; /* ids that the model has read */
	struct npu_generator_signature *uses; /* the first decodes */
	size_t use_count;

	struct npu_plan *root; /* from which its other plans derive */
	struct cache cache;
	bool has_left_device; /* for good, and for this reason */
	char why_left[256];
	uint64_t engine_ns;

	/* The generator says what answer it wants, and finds it here after read(). */
	struct decoding_step step;
};

struct decoder_source {
	struct npu_model *model, *embedder_file; /* they outlive the decoder */
	const struct npu_plan_options *options;
};

struct decoder_kind {
	size_t bytes; /* of its own struct, which starts with the decoder and is zero at first */
	/* It needs stop() whether it fails or not. */
	int (*start)(struct decoder *decoder, const struct decoder_source *source);
	void (*stop)(struct decoder *decoder);
	/* Plans what read() will need for that length. Both give -ENODATA if the cache is lost. */
	int (*plan)(struct decoder *decoder, uint32_t length);
	/* Catches up with the ids. */
	int (*read)(struct decoder *decoder, const int32_t *ids, uint32_t length);
	/* Forgets all that it has read. */
	int (*reset)(struct decoder *decoder);
};

/* For signatures of fixed shapes, and for a past whose length is open. */
extern const struct decoder_kind signature_decoder, past_decoder;

/* For the decoding of a new plan. */
bool decoder_may_move_cache(const struct decoder *decoder);

/* On the device if its plans run there, and else in this process. */
int decoder_create_cache(struct decoder *decoder, size_t bytes, struct cache *cache);
/* For an error of cache_copy(). -ENODATA if the cache is to be made again. */
int decoder_fail_copy(struct decoder *decoder, int err);

struct decoder_run {
	struct npu_runner *runner;
	struct npu_generator_signature *use;
	const int32_t *ids; /* the conversation's */
	uint32_t first, end; /* the positions that it reads; more tokens than that are padding */
	uint32_t capacity, padding; /* as in struct npu_program_step */
	bool is_last; /* so it answers */
};

int decoder_run(struct decoder *decoder, const struct decoder_run *run);

static inline void note_plan(struct npu_generator_signature *use, struct npu_runner *runner)
{
	use->runner = runner;
	use->plan = npu_runner_plan(runner);
	use->fallback = npu_runner_fallback(runner);
}

#endif
