/* SPDX-License-Identifier: MIT */
/* A plan's context on the device, and the loads and jobs that go through it. */
#ifndef BACKENDS_NPU_QUEUE_H
#define BACKENDS_NPU_QUEUE_H

#include "backends/backend.h"
#include "backends/npu/weight_store.h"

struct queue {
	const struct backend_config *config;
	struct weight_store *store;
	struct npu_device *device; /* the store's */
	const struct device_engine *engine;
	uint32_t context;
	bool is_borrowed; /* the context is the root plan's */
	unsigned int generation; /* of the process that has the context and its programs */
};

static inline bool queue_is_inherited(const struct queue *queue)
{
	return queue->generation != fork_generation();
}

/* The functions of struct backend that have these names. */
int queue_open(const struct backend_config *config, void **context);
void queue_close(void *context);

/* Waits for the device's verdict. The arguments need no context. */
int queue_load(const struct queue *queue, struct drm_npu_program_load args, uint32_t *handle);
void queue_unload(const struct queue *queue, uint32_t handle);

/*
 * Waits for a job or a load, and adds its engine time. Returns its status, with the device's reason
 * as the message.
 */
int queue_wait(const struct queue *queue, uint64_t seqno, uint64_t *engine_ns);

#endif
