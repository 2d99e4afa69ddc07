// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The DRM scheduler's back end: a job's way from its context to its engine. Apart from making and
 * pushing a job, this is on the fence signalling path: it allocates nothing and takes no
 * reservation lock.
 */

#include <linux/slab.h>
#include <linux/wait_bit.h>

#include "npu_client.h"
#include "npu_compat.h"
#include "npu_context.h"
#include "npu_engine.h"
#include "npu_fence.h"
#include "npu_job.h"
#include "npu_program.h"
#include "npu_sched.h"
#include "npu_trace.h"
#include "npu_watchdog.h"

static struct npu_job *to_npu_job(struct drm_sched_job *base)
{
	return container_of(base, struct npu_job, base);
}

static struct npu_context *npu_job_context(const struct npu_job *job)
{
	return container_of(job->queue, struct npu_context, queue);
}

/* Makes the context's next job, under npu_context_lock_queue(). Returns NULL without memory. */
struct npu_job *npu_sched_create_job(struct npu_context *context, u32 range_count, bool profile)
{
	struct npu_job *job = kzalloc(struct_size(job, ranges, range_count), GFP_KERNEL_ACCOUNT);

	lockdep_assert_held(&context->lock);
	if (!job)
		return NULL;

	job->range_count = range_count;
	job->fence = npu_fence_create(context->queue.engine->name, context->queue.id,
				      context->seqno + 1, profile ? NPU_PROTO_MAX_SPANS : 0);
	if (!job->fence ||
	    npu_compat_sched_job_init(&job->base, &context->entity, context->queue.client->id)) {
		npu_fence_put(job->fence);
		kfree(job);
		return NULL;
	}

	kref_get(&context->ref);
	job->queue = &context->queue;
	atomic_inc(&context->queue.client->device->live_jobs);
	return job;
}

void npu_sched_free_job(struct npu_job *job)
{
	struct npu_context *context = npu_job_context(job);
	struct npu_device *npu = context->queue.engine->device;

	drm_sched_job_cleanup(&job->base);
	for (u32 i = 0; i < job->range_count; i++)
		npu_mapping_put(job->ranges[i].mapping);
	npu_engine_put_program(context->queue.engine, job->state);
	npu_engine_put_program(context->queue.engine, job->program);
	dma_fence_put(job->checked_fence);
	npu_fence_put(job->fence);
	npu_context_put(context);
	kfree(job);

	if (atomic_dec_and_test(&npu->live_jobs))
		wake_up_var(&npu->live_jobs);
}

static void npu_sched_name_job(struct npu_job *job, u64 guid)
{
	const struct npu_context *context = npu_job_context(job);

	job->id = (struct npu_job_id){
		.guid = guid,
		.client = context->queue.client->id,
		.fence_context = job->fence->base.context,
		.fence_seqno = job->fence->base.seqno,
		.program = job->program ? job->program->id : 0,
		.program_guid = job->program ? job->program->guid : 0,
		.context = context->handle,
		.engine = context->queue.engine->id,
		.kind = job->kind,
		.minor = npu_device_minor(context->queue.engine->device),
	};
}

/* Hands the job to the scheduler, which may free it at once. */
void npu_sched_push_job(struct npu_job *job, u64 guid)
{
	struct dma_fence *dependency;
	unsigned long index;

	npu_sched_name_job(job, guid);
	npu_context_append(npu_job_context(job), job->fence);
	trace_npu_job_submit(&job->id);
	if (trace_npu_job_dependency_enabled()) {
		xa_for_each(&job->base.dependencies, index, dependency)
			trace_npu_job_dependency(&job->id, dependency);
	}
	drm_sched_job_arm(&job->base);
	drm_sched_entity_push_job(&job->base);
}

/* A copy in must not pass an earlier job's copy out, or change what that job reads. */
static struct dma_fence *npu_sched_prepare(struct drm_sched_job *base,
					   struct drm_sched_entity *entity)
{
	struct npu_job *job = to_npu_job(base);
	struct dma_fence *earlier = npu_job_context(job)->sent_copies;

	if (!job->copies || !earlier || dma_fence_is_signaled(earlier))
		return NULL;
	return dma_fence_get(earlier);
}

static struct dma_fence *npu_sched_run(struct drm_sched_job *base)
{
	const bool cookie = dma_fence_begin_signalling();
	struct npu_job *job = to_npu_job(base);
	struct npu_context *context = npu_job_context(job);
	struct dma_fence *fence = &job->fence->base;

	trace_npu_job_run(&job->id);
	if (job->copies) {
		dma_fence_put(context->sent_copies);
		context->sent_copies = dma_fence_get(fence);
		npu_job_copy_in(job);
	}
	npu_engine_run(context->queue.engine, job);

	dma_fence_end_signalling(cookie);
	return dma_fence_get(fence);
}

static void npu_sched_retire(struct drm_sched_job *base)
{
	const bool cookie = dma_fence_begin_signalling();

	npu_sched_free_job(to_npu_job(base));
	dma_fence_end_signalling(cookie);
}

/*
 * A job that is late may only be sharing the engine, so the timeout is a tick, at which the
 * watchdog looks at the device's progress. If it has the device reset, the engine signals or
 * repeats the job by itself, and the scheduler has nothing to stop or start.
 */
static enum drm_gpu_sched_stat npu_sched_timedout(struct drm_sched_job *base)
{
	const bool cookie = dma_fence_begin_signalling();

	npu_watchdog_check(to_npu_job(base)->queue->engine);
	dma_fence_end_signalling(cookie);
	return npu_compat_sched_keep_job(base);
}

const struct drm_sched_backend_ops npu_sched_ops = {
	.prepare_job = npu_sched_prepare,
	.run_job = npu_sched_run,
	.timedout_job = npu_sched_timedout,
	.free_job = npu_sched_retire,
};
