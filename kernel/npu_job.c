// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * What happens to a job on an engine: the CPU's part, its failures and its end. All of this is on
 * the fence signalling path: it allocates nothing and takes no reservation lock.
 */

#include <linux/dma-fence-unwrap.h>

#include <drm/drm_drv.h>

#include "npu_client.h"
#include "npu_fence.h"
#include "npu_job.h"
#include "npu_program.h"
#include "npu_trace.h"

static bool npu_range_clobbers(const struct npu_range *written, const struct npu_range *read)
{
	return written->flags & DRM_NPU_RANGE_WRITE && read->flags & DRM_NPU_RANGE_READ &&
	       written->mapping == read->mapping && written->offset < read->offset + read->size &&
	       read->offset < written->offset + written->size;
}

/* Whether one job of a client may write what another, or itself, reads. */
bool npu_job_clobbers(const struct npu_job *writer, const struct npu_job *reader)
{
	for (u32 i = 0; i < writer->range_count; i++) {
		for (u32 j = 0; j < reader->range_count; j++) {
			if (npu_range_clobbers(&writer->ranges[i], &reader->ranges[j]))
				return true;
		}
	}
	return false;
}

/* A pause gives way to a real error. */
void npu_job_fail(struct npu_job *job, int error, const char *message)
{
	if (job->error && job->error != -EINPROGRESS)
		return;
	job->error = error;
	strscpy(job->fence->message, message);
}

void npu_job_convict(struct npu_job *job, enum drm_npu_guilt guilt)
{
	struct drm_npu_context_info *info = &job->queue->info;

	if (guilt == DRM_NPU_GUILT_HANG)
		npu_job_fail(job, -ETIMEDOUT, "the job went past its budget of engine time");
	else
		npu_job_fail(job, -EIO, "the job crashed the device");

	if (info->guilt)
		return;
	WRITE_ONCE(info->guilt, guilt);
	info->guilty_seqno = job->fence->base.seqno;
	info->guilty_guid = job->id.guid;
}

/* For what can also happen while the job is on the device, behind the one before it. */
static void npu_job_check_earlier(struct npu_job *job)
{
	struct dma_fence_unwrap cursor;
	struct dma_fence *fence;

	if (job->queue->info.guilt && job->queue->info.guilty_seqno < job->fence->base.seqno)
		npu_job_fail(job, -ECANCELED, "an earlier job hung or crashed the device");
	if (!job->checked_fence)
		return;
	dma_fence_unwrap_for_each(fence, &cursor, job->checked_fence) {
		if (dma_fence_get_status(fence) < 0)
			npu_job_fail(job, -ECANCELED, "the work before the in-fence failed");
	}
}

/* Fails a job that should no longer run. */
void npu_job_check_cancelled(struct npu_job *job, u64 epoch)
{
	npu_job_check_earlier(job);
	if (READ_ONCE(job->queue->closed))
		npu_job_fail(job, -ECANCELED, "the context was destroyed");
	else if ((job->program && job->program->refused) || (job->state && job->state->refused))
		npu_job_fail(job, -ENOEXEC, "the program is not loaded");
	else if (job->state && job->state->first_epoch != epoch)
		npu_job_fail(job, -ENODATA, "the job's state was lost in a reset");
}

static void npu_job_access(struct npu_job *job, void (*access)(struct npu_job *job))
{
	int cookie;

	if (!drm_dev_enter(&job->queue->client->device->drm, &cookie)) {
		npu_job_fail(job, -ENODEV, NPU_MESSAGE_UNPLUGGED);
		return;
	}
	access(job);
	drm_dev_exit(cookie);
}

void npu_job_copy_in(struct npu_job *job)
{
	/* Both are for good, so the engine will cancel the job. */
	if (!READ_ONCE(job->queue->closed) && !READ_ONCE(job->queue->info.guilt))
		npu_job_access(job, job->queue->client->device->memory->before_job);
}

/* The CPU's part of a job that is first in its queue, and that the device no longer touches. */
void npu_job_collect(struct npu_job *job)
{
	npu_job_check_earlier(job);
	if (npu_job_has_results(job))
		npu_job_access(job, job->queue->client->device->memory->after_job);
}

/* The scheduler may free the job at once. */
void npu_job_signal(struct npu_job *job)
{
	struct dma_fence *fence = dma_fence_get(&job->fence->base);

	if (job->error) {
		dma_fence_set_error(fence, job->error);
		if (job->kind == NPU_JOB_LOAD)
			WRITE_ONCE(job->program->refused, true);
	}
	trace_npu_job_done(&job->id, job->fence->start_ns, job->fence->end_ns, job->error,
			   job->fence->engine_ns);
	dma_fence_signal(fence);
	dma_fence_put(fence);
}
