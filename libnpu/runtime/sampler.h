/* SPDX-License-Identifier: MIT */
/* Chooses a token from logits. */
#ifndef RUNTIME_SAMPLER_H
#define RUNTIME_SAMPLER_H

#include <npu/generate.h>
#include <npu_program.h>

#include "kernels/isa.h"
#include "program/decoding.h"
#include "util/memory.h"

struct sampler {
	isa_set isas;
	uint32_t vocabulary;
	struct npu_sampling rule; /* its stop tokens are the sampler's own */
	uint64_t random;
	struct memory memory; /* of these three */
	float *probabilities;
	uint64_t *candidates;
	uint32_t *shortlist_ids;
};

/* Those that a plan with this option uses, if it has accepted the name. */
isa_set isas_up_to(const char *highest);

/* It starts greedy. */
int sampler_init(struct sampler *sampler, uint32_t vocabulary, isa_set isas);
void sampler_free(struct sampler *sampler);

/* If it fails, the sampler is as it was. */
int sampler_set(struct sampler *sampler, const struct npu_sampling *given);
void sampler_rewind(struct sampler *sampler);

/* Returns the token, or an error. */
int sampler_choose(struct sampler *sampler, const float *logits);

/* The same in three steps, of which a device may take the second, with a sampler of its own. */
void sampler_ask(const struct sampler *sampler, struct npu_program_step *request);
/* -1 if the logits are no numbers. The request's rule has passed sampler_check_request(). */
int32_t sampler_answer(const struct sampler *sampler, const struct npu_program_step *request,
		       const float *logits);
/* The same token, from a shortlist that is as long as decoding_shortlist_length() says. */
int32_t sampler_answer_among(const struct sampler *sampler, const struct npu_program_step *request,
			     const struct shortlist *shortlist);
int sampler_accept(struct sampler *sampler, int32_t answer);

int sampler_check_request(const struct npu_program_step *request);

bool sampler_stops_at(const struct sampler *sampler, int32_t token);

/* 0 if all are in the vocabulary. kind is what a message calls one. */
int sampler_check_ids(const struct sampler *sampler, const char *kind, const int32_t *ids,
		      size_t count);

#endif
