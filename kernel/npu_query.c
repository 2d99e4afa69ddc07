// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* DRM_IOCTL_NPU_QUERY. */

#include <linux/cleanup.h>
#include <linux/uaccess.h>

#include <drm/drm_file.h>

#include "npu_client.h"
#include "npu_context.h"
#include "npu_device.h"
#include "npu_engine.h"
#include "npu_params.h"
#include "npu_query.h"
#include "npu_submit.h"

static int npu_query_answer(struct drm_npu_query *args, const void *answer, u32 size)
{
	void __user *to = u64_to_user_ptr(args->pointer);
	const u32 copied = min(args->size, size);

	if (copy_to_user(to, answer, copied) || clear_user(to + copied, args->size - copied))
		return -EFAULT;
	args->size = size;
	return 0;
}

static int npu_query_device(struct drm_npu_query *args, struct npu_device *npu)
{
	const struct drm_npu_device_info info = {
		.protocol_version = NPU_PROTO_VERSION,
		.flags = DRM_NPU_DEVICE_COHERENT,
		.engine_mask = npu->engine_mask,
		.queue_depth = NPU_QUEUE_DEPTH,
		.max_contexts = NPU_MAX_CONTEXTS,
		.max_programs = NPU_MAX_PROGRAMS,
		.max_ranges = NPU_PROTO_MAX_RANGES,
		.max_syncs = NPU_MAX_SYNCS,
		.max_spans = NPU_PROTO_MAX_SPANS,
		.job_timeout_ms = npu_job_timeout_ms(),
		.load_timeout_ms = npu_load_timeout_ms(),
		.reset_timeout_ms = npu_reset_timeout_ms(),
		.reset_count = atomic_read(&npu->reset_count),
		.stall_timeout_ms = npu_stall_timeout_ms(),
	};

	return args->index ? -EINVAL : npu_query_answer(args, &info, sizeof(info));
}

static int npu_query_engine(struct drm_npu_query *args, struct npu_device *npu)
{
	const struct npu_engine *engine = npu_engine_lookup(npu, args->index);
	struct drm_npu_engine_info info = { .max_in_flight = NPU_PROTO_SLOTS };

	if (!engine)
		return -ENOENT;
	if (args->type == DRM_NPU_QUERY_CAPABILITIES)
		return npu_query_answer(args, engine->capabilities, engine->capabilities_size);

	strscpy(info.description, engine->description);
	return npu_query_answer(args, &info, sizeof(info));
}

static int npu_query_memory(struct drm_npu_query *args, struct npu_client *client)
{
	struct drm_npu_memory_info info;

	npu_quota_query(client->device->quota, &client->account, &info);
	return args->index ? -EINVAL : npu_query_answer(args, &info, sizeof(info));
}

static int npu_query_context(struct drm_npu_query *args, struct drm_file *file)
{
	struct npu_context *context = npu_context_lookup(file, args->index);
	struct drm_npu_context_info info;

	if (!context)
		return -ENOENT;

	mutex_lock(&context->queue.engine->lock);
	info = context->queue.info;
	mutex_unlock(&context->queue.engine->lock);
	info.submitted_seqno = READ_ONCE(context->seqno);
	npu_context_put(context);
	return npu_query_answer(args, &info, sizeof(info));
}

int npu_ioctl_query(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct drm_npu_query *args = data;
	int ret;

	if (args->pad)
		return -EINVAL;
	ret = npu_device_error(drm);
	if (ret)
		return ret;

	switch (args->type) {
	case DRM_NPU_QUERY_DEVICE:
		return npu_query_device(args, to_npu_device(drm));
	case DRM_NPU_QUERY_ENGINE:
	case DRM_NPU_QUERY_CAPABILITIES:
		return npu_query_engine(args, to_npu_device(drm));
	case DRM_NPU_QUERY_MEMORY:
		return npu_query_memory(args, file->driver_priv);
	case DRM_NPU_QUERY_CONTEXT:
		return npu_query_context(args, file);
	default:
		return -EINVAL;
	}
}
