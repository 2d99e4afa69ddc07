/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef NPU_SCHED_H
#define NPU_SCHED_H

#include <drm/gpu_scheduler.h>

struct npu_context;
struct npu_job;

extern const struct drm_sched_backend_ops npu_sched_ops;

struct npu_job *npu_sched_create_job(struct npu_context *context, u32 range_count, bool profile);
void npu_sched_free_job(struct npu_job *job);
void npu_sched_push_job(struct npu_job *job, u64 guid);

#endif
