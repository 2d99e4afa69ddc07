// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The ioctls that load and unload programs. */

#include <linux/xarray.h>

#include "npu_context.h"
#include "npu_engine.h"
#include "npu_load.h"
#include "npu_program.h"
#include "npu_submit.h"

static int npu_load(struct npu_context *context, struct drm_npu_program_load *args,
		    struct drm_file *file)
{
	struct npu_engine *engine = context->queue.engine;
	struct npu_program *program;
	u32 handle;
	int ret;

	program = npu_program_create(file, engine->id,
				     atomic64_inc_return(&engine->last_program_id), args);
	if (IS_ERR(program))
		return PTR_ERR(program);

	/* The handle is only reserved, so that no job can be queued ahead of the load. */
	ret = xa_alloc(&context->programs, &handle, NULL, XA_LIMIT(1, NPU_MAX_PROGRAMS),
		       GFP_KERNEL_ACCOUNT);
	if (ret) {
		npu_engine_put_program(engine, program);
		return ret == -EBUSY ? -ENOSPC : ret;
	}

	ret = npu_submit_load(context, program, args, file);
	if (ret) {
		xa_release(&context->programs, handle);
		npu_engine_put_program(engine, program);
		return ret;
	}

	/* Storing to a reserved entry allocates nothing, and cannot fail. */
	xa_store(&context->programs, handle, program, GFP_KERNEL);
	args->program = handle;
	return 0;
}

int npu_ioctl_program_load(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct drm_npu_program_load *args = data;
	struct npu_context *context;
	int ret;

	if (args->flags || args->pad || !args->size)
		return -EINVAL;
	ret = npu_device_error(drm);
	if (ret)
		return ret;

	context = npu_context_lookup(file, args->context);
	if (!context)
		return -ENOENT;
	ret = npu_load(context, args, file);
	npu_context_put(context);
	return ret;
}

int npu_ioctl_program_unload(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct drm_npu_program_unload *args = data;
	struct npu_context *context;
	struct npu_program *program;
	int ret = npu_device_error(drm);

	if (ret)
		return ret;
	context = npu_context_lookup(file, args->context);
	if (!context)
		return -ENOENT;

	/* Look first: erasing would also remove the reservation of a load in progress. */
	xa_lock(&context->programs);
	program = xa_load(&context->programs, args->program);
	if (program)
		__xa_erase(&context->programs, args->program);
	xa_unlock(&context->programs);

	npu_engine_put_program(context->queue.engine, program);
	npu_context_put(context);
	return program ? 0 : -ENOENT;
}
