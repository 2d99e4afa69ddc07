/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef NPU_CONTEXT_H
#define NPU_CONTEXT_H

#include <linux/kref.h>
#include <linux/mutex.h>
#include <linux/xarray.h>

#include <drm/gpu_scheduler.h>
#include <drm/npu_accel.h>

#include "npu_job.h"

#define NPU_MAX_CONTEXTS 256
#define NPU_MAX_PROGRAMS 1024
#define NPU_QUEUE_DEPTH 64

struct drm_device;
struct drm_file;
struct npu_engine;

/**
 * struct npu_context - A queue of jobs for one engine.
 * @ref: Held by the handle and by each job. So the entity is always empty when it
 *	is destroyed: the jobs of a closed context pass through it as cancelled.
 * @release_work: Ends @sched, which cannot be done from its own workers. It waits for a
 *	grace period, as a fence callback reads the entity after waking it.
 * @queue: Its client, its engine, and its standing there.
 * @handle: The client's name for it.
 * @sched: Waits for its jobs' dependencies. It is the device that chooses between contexts,
 *	so each has a scheduler of its own.
 * @entity: The scheduler's queue.
 * @programs: By handle.
 * @lock: Serialises submission, and protects the next three fields.
 * @seqno: The newest job.
 * @history: The fences of the newest jobs, by seqno modulo the queue's depth.
 * @forgotten_failure: The newest failed job that has left @history.
 * @sent_copies: The fence of the last job with copies that went to the engine. Only the
 *	scheduler's worker uses it.
 */
struct npu_context {
	struct kref ref;
	struct rcu_work release_work;
	struct npu_queue queue;
	u32 handle;
	struct drm_gpu_scheduler sched;
	struct drm_sched_entity entity;
	struct xarray programs;

	struct mutex lock; /* taken before reservations */
	u64 seqno;
	struct npu_fence *history[NPU_QUEUE_DEPTH];
	u64 forgotten_failure;

	struct dma_fence *sent_copies;
};

struct npu_context *npu_context_create(struct npu_client *client, struct npu_engine *engine,
				       u32 priority, const struct drm_sched_backend_ops *ops);
struct npu_context *npu_context_lookup(struct drm_file *file, u32 handle);
void npu_context_put(struct npu_context *context);
void npu_context_close(struct npu_context *context);
struct npu_program *npu_context_find_program(struct npu_context *context, u32 handle);

int npu_context_lock_queue(struct npu_context *context, bool nonblock);
void npu_context_append(struct npu_context *context, struct npu_fence *fence);
struct npu_fence *npu_context_find_fence(struct npu_context *context, u64 seqno);

#endif
