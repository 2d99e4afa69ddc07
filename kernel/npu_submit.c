// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Submission. All that can fail is done first; then the job and its fence are published. */

#include <linux/dma-fence-chain.h>
#include <linux/dma-fence-unwrap.h>
#include <linux/file.h>
#include <linux/slab.h>
#include <linux/sync_file.h>

#include <drm/drm_exec.h>
#include <drm/drm_syncobj.h>

#include "npu_array.h"
#include "npu_context.h"
#include "npu_device.h"
#include "npu_engine.h"
#include "npu_fence.h"
#include "npu_job.h"
#include "npu_prime.h"
#include "npu_program.h"
#include "npu_sched.h"
#include "npu_submit.h"

#define NPU_SUBMIT_RUN_FLAGS (DRM_NPU_SUBMIT_MAY_PAUSE | DRM_NPU_SUBMIT_RESUME)
#define NPU_SUBMIT_FLAGS                                                                      \
	(DRM_NPU_SUBMIT_FENCE_FD_IN | DRM_NPU_SUBMIT_FENCE_FD_OUT | DRM_NPU_SUBMIT_NONBLOCK | \
	 DRM_NPU_SUBMIT_PROFILE | DRM_NPU_SUBMIT_FENCE_FD_CHECK | NPU_SUBMIT_RUN_FLAGS)
#define NPU_RANGE_DIRECTIONS (DRM_NPU_RANGE_READ | DRM_NPU_RANGE_WRITE)

/* A syncobj to signal, with the chain node that a timeline point needs. */
struct npu_signal {
	struct drm_syncobj *syncobj;
	struct dma_fence_chain *chain;
};

/* One submission in progress. npu_submit_fini() releases what is still here at the end. */
struct npu_submit {
	struct drm_npu_submit *args;
	struct drm_file *file;
	struct npu_context *context;
	struct npu_program *program;
	struct npu_program *state;
	enum npu_job_kind kind;

	struct drm_npu_range *ranges;
	struct drm_npu_sync *in_syncs;
	struct drm_npu_sync *out_syncs;
	struct npu_signal *signals;
	struct npu_job *job;
	struct sync_file *sync_file;
	int out_fd;
};

static void npu_submit_fini(struct npu_submit *submit)
{
	if (submit->sync_file)
		fput(submit->sync_file->file);
	if (submit->out_fd >= 0)
		put_unused_fd(submit->out_fd);
	if (submit->job)
		npu_sched_free_job(submit->job);

	for (u32 i = 0; submit->signals && i < submit->args->out_syncs.count; i++) {
		if (submit->signals[i].syncobj)
			drm_syncobj_put(submit->signals[i].syncobj);
		dma_fence_chain_free(submit->signals[i].chain);
	}
	kfree(submit->signals);
	if (!IS_ERR(submit->out_syncs))
		kfree(submit->out_syncs);
	if (!IS_ERR(submit->in_syncs))
		kfree(submit->in_syncs);
	if (!IS_ERR(submit->ranges))
		kfree(submit->ranges);
}

static int npu_submit_read_arrays(struct npu_submit *submit)
{
	const struct drm_npu_submit *args = submit->args;
	const size_t sync_size = sizeof(struct drm_npu_sync);

	submit->ranges =
		npu_array_read(&args->ranges, sizeof(struct drm_npu_range), NPU_PROTO_MAX_RANGES);
	submit->in_syncs = npu_array_read(&args->in_syncs, sync_size, NPU_MAX_SYNCS);
	submit->out_syncs = npu_array_read(&args->out_syncs, sync_size, NPU_MAX_SYNCS);

	if (IS_ERR(submit->ranges))
		return PTR_ERR(submit->ranges);
	if (IS_ERR(submit->in_syncs))
		return PTR_ERR(submit->in_syncs);
	return PTR_ERR_OR_ZERO(submit->out_syncs);
}

static int npu_submit_find_signals(struct npu_submit *submit)
{
	const u32 count = submit->args->out_syncs.count;

	if (!count)
		return 0;
	submit->signals = kcalloc(count, sizeof(*submit->signals), GFP_KERNEL);
	if (!submit->signals)
		return -ENOMEM;

	for (u32 i = 0; i < count; i++) {
		const struct drm_npu_sync *sync = &submit->out_syncs[i];
		struct npu_signal *signal = &submit->signals[i];

		if (sync->pad)
			return -EINVAL;
		signal->syncobj = drm_syncobj_find(submit->file, sync->handle);
		if (!signal->syncobj)
			return -ENOENT;
		if (sync->point) {
			signal->chain = dma_fence_chain_alloc();
			if (!signal->chain)
				return -ENOMEM;
		}
	}
	return 0;
}

static int npu_submit_add_range(struct npu_submit *submit, u32 index)
{
	const struct drm_npu_range *from = &submit->ranges[index];
	struct npu_range *range = &submit->job->ranges[index];
	int ret;

	if (from->flags & ~(NPU_RANGE_DIRECTIONS | DRM_NPU_RANGE_EXPLICIT_SYNC) ||
	    !(from->flags & NPU_RANGE_DIRECTIONS))
		return -EINVAL;
	ret = npu_range_lookup(range, submit->file, from);
	if (ret)
		return ret;
	if (range->flags & DRM_NPU_RANGE_WRITE && !npu_prime_is_writable(range->mapping->bo))
		return -EACCES;
	return submit->context->queue.engine->device->memory->add_range(submit->job, range);
}

/* A context runs in order, so its own fences are left out: that lets its jobs overlap. */
static int npu_submit_add_dependency(struct npu_submit *submit, struct dma_fence *container)
{
	struct dma_fence_unwrap cursor;
	struct dma_fence *fence;
	int ret = 0;

	/* The cursor holds a reference until the loop has run to its end. */
	dma_fence_unwrap_for_each(fence, &cursor, container) {
		if (!ret && fence->context != submit->context->queue.id &&
		    !dma_fence_is_signaled(fence))
			ret = drm_sched_job_add_dependency(&submit->job->base,
							   dma_fence_get(fence));
	}
	return ret;
}

static int npu_submit_add_in_sync(struct npu_submit *submit, const struct drm_npu_sync *sync)
{
	struct dma_fence *fence;
	int ret;

	if (sync->pad)
		return -EINVAL;
	/* Not drm_sched_job_add_syncobj_dependency(), whose point has only 32 bits. */
	ret = drm_syncobj_find_fence(submit->file, sync->handle, sync->point, 0, &fence);
	if (ret)
		return ret;
	ret = npu_submit_add_dependency(submit, fence);
	dma_fence_put(fence);
	return ret;
}

static int npu_submit_add_in_fd(struct npu_submit *submit)
{
	struct dma_fence *fence = sync_file_get_fence(submit->args->in_fence_fd);
	int ret;

	if (!fence)
		return -EINVAL;
	if (submit->args->flags & DRM_NPU_SUBMIT_FENCE_FD_CHECK)
		submit->job->checked_fence = dma_fence_get(fence);
	ret = npu_submit_add_dependency(submit, fence);
	dma_fence_put(fence);
	return ret;
}

static int npu_submit_reserve_out_fd(struct npu_submit *submit)
{
	submit->out_fd = get_unused_fd_flags(O_CLOEXEC);
	if (submit->out_fd < 0)
		return submit->out_fd;
	submit->sync_file = sync_file_create(&submit->job->fence->base);
	return submit->sync_file ? 0 : -ENOMEM;
}

static int npu_submit_build_job(struct npu_submit *submit)
{
	const struct drm_npu_submit *args = submit->args;
	struct npu_job *job;
	int ret = 0;

	job = npu_sched_create_job(submit->context, args->ranges.count,
				   args->flags & DRM_NPU_SUBMIT_PROFILE);
	if (!job)
		return -ENOMEM;
	submit->job = job;
	job->kind = submit->kind;
	job->program = npu_program_get(submit->program);
	job->state = npu_program_get(submit->state);
	if (args->flags & DRM_NPU_SUBMIT_MAY_PAUSE)
		job->flags |= NPU_PROTO_COMMAND_MAY_PAUSE;
	if (args->flags & DRM_NPU_SUBMIT_RESUME)
		job->flags |= NPU_PROTO_COMMAND_RESUME;

	for (u32 i = 0; i < args->ranges.count && !ret; i++)
		ret = npu_submit_add_range(submit, i);
	for (u32 i = 0; i < args->in_syncs.count && !ret; i++)
		ret = npu_submit_add_in_sync(submit, &submit->in_syncs[i]);
	if (!ret && args->flags & DRM_NPU_SUBMIT_FENCE_FD_IN)
		ret = npu_submit_add_in_fd(submit);
	if (!ret && args->flags & DRM_NPU_SUBMIT_FENCE_FD_OUT)
		ret = npu_submit_reserve_out_fd(submit);
	return ret;
}

static int npu_submit_lock_buffers(struct npu_job *job, struct drm_exec *exec)
{
	/* Reservations do not add up, and a buffer can take the fence to write and to read. */
	const unsigned int slots = 2;
	int ret;

	drm_exec_until_all_locked(exec) {
		for (u32 i = 0; i < job->range_count; i++) {
			ret = drm_exec_prepare_obj(exec, &job->ranges[i].mapping->bo->base, slots);
			drm_exec_retry_on_contention(exec);
			if (ret)
				return ret;
		}
	}
	return 0;
}

static int npu_submit_add_implicit(struct npu_submit *submit, const struct npu_range *range)
{
	enum dma_resv_usage usage = dma_resv_usage_rw(range->flags & DRM_NPU_RANGE_WRITE);
	struct dma_resv_iter cursor;
	struct dma_fence *fence;
	int ret;

	/* An exporter's memory management cannot be opted out of. */
	if (range->flags & DRM_NPU_RANGE_EXPLICIT_SYNC)
		usage = DMA_RESV_USAGE_KERNEL;

	dma_resv_for_each_fence(&cursor, range->mapping->bo->base.resv, usage, fence) {
		ret = npu_submit_add_dependency(submit, fence);
		if (ret)
			return ret;
	}
	return 0;
}

/* The point of no return. */
static void npu_submit_publish(struct npu_submit *submit)
{
	struct drm_npu_submit *args = submit->args;
	struct npu_job *job = submit->job;
	struct dma_fence *fence = &job->fence->base;

	for (u32 i = 0; i < job->range_count; i++) {
		const bool write = job->ranges[i].flags & DRM_NPU_RANGE_WRITE;

		dma_resv_add_fence(job->ranges[i].mapping->bo->base.resv, fence,
				   write ? DMA_RESV_USAGE_WRITE : DMA_RESV_USAGE_READ);
	}

	/* The context's history keeps the fence alive for as long as its lock is held. */
	submit->job = NULL;
	npu_sched_push_job(job, args->guid);
	args->seqno = fence->seqno;

	for (u32 i = 0; i < args->out_syncs.count; i++) {
		struct npu_signal *signal = &submit->signals[i];

		if (signal->chain)
			drm_syncobj_add_point(signal->syncobj, signal->chain, fence,
					      submit->out_syncs[i].point);
		else
			drm_syncobj_replace_fence(signal->syncobj, fence);
		signal->chain = NULL;
	}

	if (submit->sync_file) {
		fd_install(submit->out_fd, submit->sync_file->file);
		args->out_fence_fd = submit->out_fd;
		submit->sync_file = NULL;
		submit->out_fd = -1;
	}
}

static int npu_submit_queue(struct npu_submit *submit)
{
	struct npu_job *job = submit->job;
	struct drm_exec exec;
	int ret;

	if (!job->range_count) {
		npu_submit_publish(submit);
		return 0;
	}

	drm_exec_init(&exec, DRM_EXEC_INTERRUPTIBLE_WAIT | DRM_EXEC_IGNORE_DUPLICATES,
		      job->range_count);
	ret = npu_submit_lock_buffers(job, &exec);
	for (u32 i = 0; i < job->range_count && !ret; i++)
		ret = npu_submit_add_implicit(submit, &job->ranges[i]);
	if (!ret)
		npu_submit_publish(submit);
	drm_exec_fini(&exec);
	return ret;
}

/* Refuses what would only fail later. The engine checks again, under its lock. */
static int npu_submit_check_state(const struct npu_submit *submit)
{
	if (READ_ONCE(submit->context->queue.info.guilt))
		return -ECANCELED;
	if (submit->program && READ_ONCE(submit->program->refused))
		return -ENOEXEC;
	return 0;
}

static int npu_submit(struct npu_submit *submit)
{
	struct npu_context *context = submit->context;
	const bool nonblock = submit->args->flags & DRM_NPU_SUBMIT_NONBLOCK;
	int ret;

	submit->out_fd = -1;
	ret = npu_submit_read_arrays(submit);
	if (ret)
		goto out;
	ret = npu_submit_find_signals(submit);
	if (ret)
		goto out;
	ret = npu_context_lock_queue(context, nonblock);
	if (ret)
		goto out;

	ret = npu_device_error(&context->queue.engine->device->drm);
	if (!ret)
		ret = npu_submit_check_state(submit);
	if (!ret)
		ret = npu_submit_build_job(submit);
	if (!ret)
		ret = npu_submit_queue(submit);
	mutex_unlock(&context->lock);
out:
	npu_submit_fini(submit);
	return ret;
}

/* Queues the load of a program, as a job with no buffers and nothing to wait for. */
int npu_submit_load(struct npu_context *context, struct npu_program *program,
		    struct drm_npu_program_load *load, struct drm_file *file)
{
	struct drm_npu_submit args = { .guid = load->guid, .out_syncs = load->out_syncs };
	struct npu_submit submit = {
		.args = &args,
		.file = file,
		.context = context,
		.program = program,
		.kind = NPU_JOB_LOAD,
	};
	int ret = npu_submit(&submit);

	load->seqno = args.seqno;
	return ret;
}

int npu_ioctl_submit(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct drm_npu_submit *args = data;
	struct npu_submit submit = { .args = args, .file = file, .kind = NPU_JOB_EMPTY };
	int ret;

	if (args->flags & ~NPU_SUBMIT_FLAGS || args->pad || args->pad2 ||
	    (args->in_fence_fd && !(args->flags & DRM_NPU_SUBMIT_FENCE_FD_IN)))
		return -EINVAL;
	if (args->flags & DRM_NPU_SUBMIT_FENCE_FD_CHECK &&
	    !(args->flags & DRM_NPU_SUBMIT_FENCE_FD_IN))
		return -EINVAL;
	if (!args->program && (args->state || args->flags & NPU_SUBMIT_RUN_FLAGS))
		return -EINVAL;

	submit.context = npu_context_lookup(file, args->context);
	if (!submit.context)
		return -ENOENT;
	if (args->program) {
		submit.kind = NPU_JOB_RUN;
		submit.program = npu_context_find_program(submit.context, args->program);
	}
	if (args->state)
		submit.state = npu_context_find_program(submit.context, args->state);

	if ((args->program && !submit.program) || (args->state && !submit.state))
		ret = -ENOENT;
	else
		ret = npu_submit(&submit);
	npu_engine_put_program(submit.context->queue.engine, submit.state);
	npu_engine_put_program(submit.context->queue.engine, submit.program);
	npu_context_put(submit.context);
	return ret;
}
