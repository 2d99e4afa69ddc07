/* SPDX-License-Identifier: MIT */
/* What reads a conversation's ids with a model and its cache. Each kind of export has its own. */
#ifndef GENERATE_DECODER_H
#define GENERATE_DECODER_H

#include <npu/generate.h>

#include "model/model.h"

struct decoder {
	const struct decoder_kind *kind;
	uint32_t cache_length, vocabulary;
	uint32_t done; /* ids that the model has read */
	struct npu_generator_signature *uses; /* the first decodes */
	size_t use_count;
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
	/* Plans what read() will need for that length. */
	int (*plan)(struct decoder *decoder, uint32_t length);
	/* Catches up with the ids, and gives the logits that follow the last. */
	int (*read)(struct decoder *decoder, const int32_t *ids, uint32_t length,
		    const float **logits);
	int (*reset)(struct decoder *decoder);
};

/* For signatures of fixed shapes, and for a past whose length is open. */
extern const struct decoder_kind signature_decoder, past_decoder;

static inline void note_plan(struct npu_generator_signature *use, struct npu_runner *runner)
{
	use->runner = runner;
	use->plan = npu_runner_plan(runner);
	use->fallback = npu_runner_fallback(runner);
}

#endif
