/* SPDX-License-Identifier: MIT */
/* A model's open device, and its weights in buffers there, for all of its plans in this process. */
#ifndef BACKENDS_NPU_WEIGHT_STORE_H
#define BACKENDS_NPU_WEIGHT_STORE_H

#include "backends/npu/device.h"

struct weight_cache;
struct weight_store;

/* The model's newest store for that path, which may be NULL; NULL if it has none. */
struct weight_store *weight_store_find(const struct weight_cache *weights, const char *path);
int weight_store_open(struct weight_cache *weights, const char *path, struct weight_store **made);
struct weight_store *weight_store_get(struct weight_store *store);
void weight_store_put(struct weight_store *store);

struct npu_device *weight_store_device(const struct weight_store *store);

/* For program_write(): sends what the store lacks, and lists the buffers for the load. */
struct weight_list {
	struct weight_placer placer;
	struct weight_store *store;
	struct drm_npu_range ranges[NPU_PROGRAM_MAX_RANGES];
	uint32_t count;
};

/* These bracket a program's life. The buffers go with the last. */
void weight_store_add_program(struct weight_store *store, struct weight_list *list);
void weight_store_remove_program(struct weight_store *store);

#endif
