/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef NPU_FENCE_H
#define NPU_FENCE_H

#include <linux/dma-fence.h>

#include <drm/npu_accel.h>

/**
 * struct npu_fence - A job's fence and its results.
 * @base: The fence.
 * @lock: Its lock.
 * @timeline: The engine's name, a constant.
 * @start_ns: When the device started the job, or zero.
 * @end_ns: When it finished.
 * @engine_ns: How much of that time it had the engine.
 * @message: Why the job failed.
 * @span_count: Valid @spans.
 * @span_capacity: Room in @spans.
 * @spans: Times of workloads.
 *
 * This, not the scheduler's finished fence, is what leaves the driver. It points to
 * no context, scheduler or device, so it can outlive them all. The results are
 * written under the engine's lock and never change once the fence is signalled.
 */
struct npu_fence {
	struct dma_fence base;
	spinlock_t lock; /* used by the dma_fence core only */
	const char *timeline;

	u64 start_ns;
	u64 end_ns;
	u64 engine_ns;
	char message[DRM_NPU_MESSAGE_SIZE];
	u32 span_count;
	u32 span_capacity;
	struct drm_npu_span spans[] __counted_by(span_capacity);
};

struct npu_fence *npu_fence_create(const char *timeline, u64 context, u64 seqno, u32 span_capacity);

static inline void npu_fence_put(struct npu_fence *fence)
{
	if (fence)
		dma_fence_put(&fence->base);
}

#endif
