/* SPDX-License-Identifier: MIT */
/* Finds a language model's signatures, and what each of their tensors is for. */
#ifndef GENERATE_SIGNATURE_H
#define GENERATE_SIGNATURE_H

#include "model/model.h"
#include "program/decoding.h"

/* A tensor that one run hands to the next. */
struct state_ports {
	uint32_t input, output;
};

struct signature {
	const char *name; /* NULL in a file that has none */
	struct npu_model *model; /* of this signature */
	uint32_t tokens; /* in one run */
	uint32_t logit_rows;
	uint32_t cache_length;
	bool is_recurrent; /* some state is not kept by position, so every token changes it */

	/* The numbers of inputs and of an output, or NO_PORT. It has ids or embeddings. */
	uint32_t ids, embeddings, positions, mask, logits;
	struct state_ports *states; /* in the same order in all of a model's signatures */
	uint32_t state_count;
};

struct signatures {
	struct signature *items; /* decode, and then those that can prefill its cache */
	uint32_t count;
	struct arena arena;
};

/* They need signatures_free() whether it fails or not. The model must outlive them. */
int signatures_find(struct npu_model *model, struct signatures *all);
void signatures_free(struct signatures *all);

/* A signature of the model that makes so many floats of one id. The model must outlive it. */
int signature_find_embedder(struct npu_model *model, size_t width, struct npu_model **embedder);

static inline const struct graph *signature_graph(const struct signature *signature)
{
	return signature->model->network.graphs[0];
}

#endif
