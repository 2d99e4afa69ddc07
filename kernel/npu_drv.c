// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The DRM driver: its file operations and its ioctl table. */

#include <linux/compat.h>
#include <linux/module.h>
#include <linux/uaccess.h>

#include <drm/drm_accel.h>
#include <drm/drm_drv.h>
#include <drm/drm_file.h>
#include <drm/drm_gem.h>
#include <drm/drm_ioctl.h>
#include <drm/npu_accel.h>

#include "npu_compat.h"
#include "npu_drv.h"
#include "npu_file.h"
#include "npu_gem.h"
#include "npu_load.h"
#include "npu_prime.h"
#include "npu_query.h"
#include "npu_shmem.h"
#include "npu_submit.h"
#include "npu_wait.h"

static const struct drm_ioctl_desc npu_ioctls[] = {
	DRM_IOCTL_DEF_DRV(NPU_QUERY, npu_ioctl_query, DRM_RENDER_ALLOW),
	DRM_IOCTL_DEF_DRV(NPU_BO_CREATE, npu_ioctl_bo_create, DRM_RENDER_ALLOW),
	DRM_IOCTL_DEF_DRV(NPU_BO_MMAP_OFFSET, npu_ioctl_bo_mmap_offset, DRM_RENDER_ALLOW),
	DRM_IOCTL_DEF_DRV(NPU_BO_CPU_ACCESS, npu_ioctl_bo_cpu_access, DRM_RENDER_ALLOW),
	DRM_IOCTL_DEF_DRV(NPU_CONTEXT_CREATE, npu_ioctl_context_create, DRM_RENDER_ALLOW),
	DRM_IOCTL_DEF_DRV(NPU_CONTEXT_DESTROY, npu_ioctl_context_destroy, DRM_RENDER_ALLOW),
	DRM_IOCTL_DEF_DRV(NPU_PROGRAM_LOAD, npu_ioctl_program_load, DRM_RENDER_ALLOW),
	DRM_IOCTL_DEF_DRV(NPU_PROGRAM_UNLOAD, npu_ioctl_program_unload, DRM_RENDER_ALLOW),
	DRM_IOCTL_DEF_DRV(NPU_SUBMIT, npu_ioctl_submit, DRM_RENDER_ALLOW),
	DRM_IOCTL_DEF_DRV(NPU_WAIT, npu_ioctl_wait, DRM_RENDER_ALLOW),
};

/* The DRM core refuses every ioctl of an unplugged device, but its mappings are still in use. */
static long npu_explain_refusal(struct file *file, unsigned int cmd, void __user *arg, long ret)
{
	struct drm_npu_bo_cpu_access __user *access = arg;
	u32 handle;

	if (ret != -ENODEV || _IOC_NR(cmd) != _IOC_NR(DRM_IOCTL_NPU_BO_CPU_ACCESS) ||
	    get_user(handle, &access->handle))
		return ret;
	return npu_gem_unplugged_error(file->private_data, handle);
}

static long npu_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	return npu_explain_refusal(file, cmd, (void __user *)arg, drm_ioctl(file, cmd, arg));
}

#ifdef CONFIG_COMPAT
static long npu_compat_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	return npu_explain_refusal(file, cmd, compat_ptr(arg), drm_compat_ioctl(file, cmd, arg));
}
#else
#define npu_compat_ioctl NULL
#endif

/* A kernel without the accel subsystem gets a render node with the same ioctls. */
#if IS_ENABLED(CONFIG_DRM_ACCEL)
#define NPU_NODE_FEATURE DRIVER_COMPUTE_ACCEL
#define npu_node_open accel_open
#else
#define NPU_NODE_FEATURE DRIVER_RENDER
#define npu_node_open drm_open
#endif

static const struct file_operations npu_fops = {
	.owner = THIS_MODULE,
	.fop_flags = FOP_UNSIGNED_OFFSET,
	.open = npu_node_open,
	.release = drm_release,
	.unlocked_ioctl = npu_ioctl,
	.compat_ioctl = npu_compat_ioctl,
	.poll = drm_poll,
	.read = drm_read,
	.llseek = noop_llseek,
	.mmap = drm_gem_mmap,
	.show_fdinfo = drm_show_fdinfo,
};

const struct drm_driver npu_drm_driver = {
	.driver_features = NPU_NODE_FEATURE | DRIVER_GEM | DRIVER_SYNCOBJ | DRIVER_SYNCOBJ_TIMELINE,
	.open = npu_file_open,
	.postclose = npu_file_close,
	.show_fdinfo = npu_file_show_fdinfo,
	.gem_create_object = npu_shmem_create_object,
	.gem_prime_import = npu_prime_import,
	.ioctls = npu_ioctls,
	.num_ioctls = ARRAY_SIZE(npu_ioctls),
	.fops = &npu_fops,
	.name = DRM_NPU_DRIVER_NAME,
	.desc = "Neural processing unit",
	.major = 1,
	.minor = 1,
};

MODULE_DESCRIPTION("DRM accel driver for the open NPU stack");
MODULE_LICENSE("Dual MIT/GPL");
NPU_IMPORT_DMA_BUF();
