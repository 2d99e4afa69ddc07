/* SPDX-License-Identifier: MIT */
#ifndef MODEL_MODEL_H
#define MODEL_MODEL_H

#include <npu/model.h>
#include <stdatomic.h>

#include "graph/network.h"

struct npu_model {
	atomic_uint references;
	struct network network;
	uint64_t guid;
	const uint8_t *file; /* that it was read from, in which its other signatures are */
	size_t file_bytes;
	struct npu_model *weights_owner; /* or NULL: the cache has the addresses of its constants */
	bool is_tflite;
	bool is_program; /* a device's, whose runs take turns */
	bool is_one_of_many; /* on its cache, so its tensors say which constants are shared */
};

/* An empty model, to be filled through graph/network.h and then finished. */
int model_create(struct npu_model **model);
/* The same, for constants that are those of another model's cache. */
int model_create_sharing(struct weight_cache *weights, struct npu_model **model);

/*
 * Checks all that can be known without inferring shapes, which is the planner's job. Nodes that
 * have no layer get one, and layers that have no GUID get theirs.
 */
int model_finish(struct npu_model *model);

/* Another signature of the model's file, on the same weights. The model must outlive it. */
int model_load_signature(const struct npu_model *model, const char *name, struct npu_model **other);

/* Takes a reference, which npu_model_destroy() drops. */
struct npu_model *model_get(struct npu_model *model);

/* For the public *_info() calls: describes tensors[index], if there is one. */
int describe_listed_tensor(struct tensor *const *tensors, size_t count, const char *kind,
			   size_t index, struct npu_tensor_info *info);

#endif
