// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* DRM_IOCTL_NPU_WAIT: waits for a job, and reads its results. */

#include <linux/uaccess.h>

#include "npu_array.h"
#include "npu_compat.h"
#include "npu_context.h"
#include "npu_fence.h"
#include "npu_wait.h"

static int npu_wait_copy_spans(const struct npu_fence *fence, const struct drm_npu_array *array)
{
	const size_t size = sizeof(fence->spans[0]);
	void __user *to = u64_to_user_ptr(array->pointer);

	for (u32 i = 0; i < min(fence->span_count, array->count); i++, to += array->stride) {
		if (copy_to_user(to, &fence->spans[i], size) ||
		    clear_user(to + size, array->stride - size))
			return -EFAULT;
	}
	return 0;
}

static int npu_wait_copy_results(const struct npu_fence *fence, struct drm_npu_wait *args)
{
	args->status = fence->base.error;
	args->start_ns = fence->start_ns;
	args->end_ns = fence->end_ns;
	args->engine_ns = fence->engine_ns;
	args->span_count = fence->span_count;

	if (args->message && copy_to_user(u64_to_user_ptr(args->message), fence->message,
					  strlen(fence->message) + 1))
		return -EFAULT;
	return npu_wait_copy_spans(fence, &args->spans);
}

int npu_ioctl_wait(struct drm_device *drm, void *data, struct drm_file *file)
{
	static const struct npu_fence forgotten_success;
	struct drm_npu_wait *args = data;
	struct npu_context *context;
	struct npu_fence *fence;
	long ret;

	if (args->pad)
		return -EINVAL;
	ret = npu_array_check(&args->spans, sizeof(struct drm_npu_span));
	if (ret)
		return ret;

	context = npu_context_lookup(file, args->context);
	if (!context)
		return -ENOENT;
	fence = npu_context_find_fence(context, args->seqno);
	npu_context_put(context);
	if (IS_ERR(fence))
		return PTR_ERR(fence);
	if (!fence)
		return npu_wait_copy_results(&forgotten_success, args);

	ret = dma_fence_wait_timeout(&fence->base, true,
				     drm_timeout_abs_to_jiffies(args->deadline_ns));
	if (ret > 0) {
		/* The fence was seen signalled; read the results only after that. */
		smp_rmb();
		ret = npu_wait_copy_results(fence, args);
	} else if (!ret) {
		ret = -ETIME;
	}
	npu_fence_put(fence);
	return ret;
}
