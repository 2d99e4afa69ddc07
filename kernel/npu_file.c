// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Open files: their contexts, and what fdinfo shows of them. */

#include <linux/capability.h>
#include <linux/cleanup.h>
#include <linux/sizes.h>

#include <drm/drm_file.h>
#include <drm/drm_print.h>

#include "npu_client.h"
#include "npu_context.h"
#include "npu_engine.h"
#include "npu_file.h"
#include "npu_sched.h"
#include "npu_trace.h"

int npu_file_open(struct drm_device *drm, struct drm_file *file)
{
	file->driver_priv = npu_client_create(to_npu_device(drm), file->client_id);
	return PTR_ERR_OR_ZERO(file->driver_priv);
}

/* Never waits: jobs hold all that they need, and drain by themselves. */
void npu_file_close(struct drm_device *drm, struct drm_file *file)
{
	struct npu_client *client = file->driver_priv;
	struct npu_context *context;
	unsigned long handle;

	xa_for_each(&client->contexts, handle, context)
		npu_context_close(context);
	xa_destroy(&client->contexts);
	npu_client_put(client);
}

void npu_file_show_fdinfo(struct drm_printer *printer, struct drm_file *file)
{
	struct npu_client *client = file->driver_priv;
	struct npu_device *npu = client->device;
	struct drm_npu_memory_info memory;

	npu_for_each_engine(npu) {
		const struct npu_client_engine *usage = &client->engines[engine->id];

		guard(mutex)(&engine->lock);
		drm_printf(printer, "drm-engine-%s:\t%llu ns\n", engine->name, usage->busy_ns);
		drm_printf(printer, "npu-jobs-%s:\t%llu\n", engine->name, usage->jobs);
	}
	drm_show_memory_stats(printer, file);

	npu_quota_query(npu->quota, &client->account, &memory);
	drm_printf(printer, "npu-heap-charged:\t%llu KiB\n", memory.heap_charged / SZ_1K);
	drm_printf(printer, "npu-program-charged:\t%llu KiB\n",
		   DIV_ROUND_UP_ULL(memory.program_charged, SZ_1K));
}

int npu_ioctl_context_create(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct drm_npu_context_create *args = data;
	struct npu_client *client = file->driver_priv;
	struct npu_engine *engine = npu_engine_lookup(client->device, args->engine);
	struct npu_context *context;
	int ret;

	if (args->flags || args->priority > DRM_NPU_PRIORITY_HIGH)
		return -EINVAL;
	if (!engine)
		return -ENOENT;
	if (args->priority == DRM_NPU_PRIORITY_HIGH && !capable(CAP_SYS_NICE))
		return -EACCES;
	ret = npu_device_error(drm);
	if (ret)
		return ret;

	context = npu_context_create(client, engine, args->priority, &npu_sched_ops);
	if (IS_ERR(context))
		return PTR_ERR(context);

	/* A second reference, as the handle can be destroyed as soon as it exists. */
	kref_get(&context->ref);
	if (atomic_inc_return(&client->context_count) > NPU_MAX_CONTEXTS)
		ret = -ENOSPC;
	else
		ret = xa_alloc(&client->contexts, &context->handle, context, xa_limit_31b,
			       GFP_KERNEL_ACCOUNT);
	if (ret) {
		npu_context_put(context);
	} else {
		trace_npu_context_create(context->queue.client->id, context->handle,
					 context->queue.engine->id, context->queue.id,
					 context->queue.priority);
		args->context = context->handle;
	}
	npu_context_put(context);
	return ret;
}

int npu_ioctl_context_destroy(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct drm_npu_context_destroy *args = data;
	struct npu_client *client = file->driver_priv;
	struct npu_context *context;
	int ret;

	if (args->pad)
		return -EINVAL;
	ret = npu_device_error(drm);
	if (ret)
		return ret;

	context = xa_erase(&client->contexts, args->context);
	if (!context)
		return -ENOENT;
	npu_context_close(context);
	return 0;
}
