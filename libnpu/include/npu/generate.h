/* SPDX-License-Identifier: MIT */
/* A generator holds one conversation with a language model: token ids in, token ids out. */
#ifndef NPU_GENERATE_H
#define NPU_GENERATE_H

#include <npu/runner.h>

#ifdef __cplusplus
extern "C" {
#endif

/* For one thread at a time, like a runner. */
struct npu_generator;

/* The options may be NULL. */
struct npu_generator_options {
	size_t size;
	const struct npu_plan_options *plan; /* for every signature; it takes no shapes */
	struct npu_model *embedder; /* for a model that takes embeddings, if it is another file */
};

/* How a token is chosen. All zero is greedy. */
struct npu_sampling {
	size_t size;
	float temperature; /* 0 takes the likeliest token, whatever the next three say */
	float top_p; /* only the fewest likeliest tokens that hold this share of top_k's; all */
	uint32_t top_k; /* only so many of the likeliest tokens; all */
	uint32_t reserved;
	uint64_t seed;
	const int32_t *stop_tokens; /* copied */
	size_t stop_token_count;
};

struct npu_generator_info {
	size_t size;
	size_t vocabulary; /* ids are below this */
	size_t cache_length; /* the most tokens that the model can read */
	size_t length; /* tokens appended and generated so far */
	size_t signature_count;
	uint64_t engine_ns; /* so far, of the jobs of a device that holds the cache */
};

/* One of the signatures that a generator can use. The first is the one that decodes. */
struct npu_generator_signature {
	size_t size;
	const char *name;
	size_t tokens; /* that one run takes */
	uint64_t runs; /* so far */
	const struct npu_plan *plan; /* NULL until it is needed; an ONNX model's may be replaced */
	struct npu_runner *runner; /* it stays; for npu_runner_observe() alone */
	const char *fallback; /* what npu_runner_fallback() says of it */
};

/* npu_generator_next() gave one of the stop tokens. */
#define NPU_GENERATOR_STOP 1

/* Finds the model's signatures and plans the one that decodes. -EINVAL for another kind of model.
 */
NPU_API int npu_generator_create(struct npu_model *model,
				 const struct npu_generator_options *options,
				 struct npu_generator **generator);
NPU_API void npu_generator_destroy(struct npu_generator *generator);

/* For the tokens from now on. NULL is greedy. */
NPU_API int npu_generator_set_sampling(struct npu_generator *generator,
				       const struct npu_sampling *sampling);

/*
 * Adds a prompt, or the next turn, and plans what it needs. The model reads it when logits or a
 * token are asked for. If it fails, with -ENOSPC if the cache is too short, nothing is added.
 */
NPU_API int npu_generator_append(struct npu_generator *generator, const int32_t *ids, size_t count);

/*
 * Chooses the next token and adds it to the conversation. Returns 0, NPU_GENERATOR_STOP, or an
 * error: -ENOSPC once the cache is full. It allocates nothing that a run does not, unless the
 * cache of an ONNX model has to grow, or a device has lost the cache.
 */
NPU_API int npu_generator_next(struct npu_generator *generator, int32_t *token);

/* The next token's logits, one for each id. They are valid until the conversation changes. */
NPU_API int npu_generator_logits(struct npu_generator *generator, const float **logits);

/* Starts an empty conversation, from the same seed, and gives the cache's memory back. */
NPU_API int npu_generator_reset(struct npu_generator *generator);

NPU_API int npu_generator_query(const struct npu_generator *generator,
				struct npu_generator_info *info);
NPU_API int npu_generator_signature_info(const struct npu_generator *generator, size_t index,
					 struct npu_generator_signature *info);

#ifdef __cplusplus
}
#endif

#endif
