/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef NPU_COMPAT_H
#define NPU_COMPAT_H

/* All that differs between the supported kernels, from 6.12 on. */

#include <linux/module.h>

#include <drm/gpu_scheduler.h>

/* For drm_timeout_abs_to_jiffies(). */
#ifdef NPU_HAVE_DRM_TIMEOUT_H
#include <drm/drm_timeout.h>
#else
#include <drm/drm_utils.h>
#endif

/* MODULE_IMPORT_NS() takes a bare word before 6.13, and a string from then on. */
#define NPU_IMPORT_DMA_BUF() MODULE_INFO(import_ns, "DMA_BUF")

/* A scheduler for one entity. */
static inline int npu_compat_sched_init(struct drm_gpu_scheduler *sched,
					const struct drm_sched_backend_ops *ops,
					struct workqueue_struct *submit_wq,
					struct workqueue_struct *timeout_wq, u32 credits,
					long timeout, struct device *dev)
{
#ifdef NPU_HAVE_SCHED_INIT_ARGS
	const struct drm_sched_init_args args = {
		.ops = ops,
		.submit_wq = submit_wq,
		.timeout_wq = timeout_wq,
		.num_rqs = DRM_SCHED_PRIORITY_COUNT,
		.credit_limit = credits,
		.timeout = timeout,
		.name = KBUILD_MODNAME,
		.dev = dev,
	};

	return drm_sched_init(sched, &args);
#else
	return drm_sched_init(sched, ops, submit_wq, DRM_SCHED_PRIORITY_COUNT, credits, 0, timeout,
			      timeout_wq, NULL, KBUILD_MODNAME, dev);
#endif
}

/* What timedout_job returns for a job that stays as it is. */
static inline enum drm_gpu_sched_stat npu_compat_sched_keep_job(struct drm_sched_job *job)
{
#ifdef NPU_HAVE_SCHED_NO_HANG
	return DRM_GPU_SCHED_STAT_NO_HANG;
#else
	struct drm_gpu_scheduler *sched = job->sched;

	/* It was taken off the list, and may have finished. Past the lock, its context can end. */
	spin_lock(&sched->job_list_lock);
	list_add(&job->list, &sched->pending_list);
	queue_work(sched->submit_wq, &sched->work_free_job);
	spin_unlock(&sched->job_list_lock);
	return DRM_GPU_SCHED_STAT_NOMINAL;
#endif
}

static inline int npu_compat_sched_job_init(struct drm_sched_job *job,
					    struct drm_sched_entity *entity, u64 client_id)
{
#ifdef NPU_HAVE_SCHED_CLIENT_ID
	return drm_sched_job_init(job, entity, 1, NULL, client_id);
#else
	return drm_sched_job_init(job, entity, 1, NULL);
#endif
}

#endif
