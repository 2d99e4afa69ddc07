// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Buffers as users see them: handles, mappings and ioctls. */

#include <linux/cleanup.h>
#include <linux/dma-resv.h>
#include <linux/mm.h>

#include <drm/drm_file.h>
#include <drm/npu_accel.h>

#include "npu_bo.h"
#include "npu_client.h"
#include "npu_compat.h"
#include "npu_gem.h"
#include "npu_trace.h"

#define NPU_PREFAULT_PAGES 32

/* Each handle holds the client's mapping. The DRM core opens a file's imports one at a time. */
int npu_gem_open(struct drm_gem_object *obj, struct drm_file *file)
{
	struct npu_client *client = file->driver_priv;
	struct npu_bo *bo = to_npu_bo(obj);
	struct npu_mapping *mapping = npu_mapping_find(client, bo);

	if (!mapping)
		mapping = npu_mapping_create(client, bo);
	if (IS_ERR(mapping))
		return PTR_ERR(mapping);

	if (!bo->traced) {
		bo->traced = true;
		bo->traced_address = mapping->address;
		trace_npu_bo_create(client->id, mapping->address, obj->size, npu_bo_is_foreign(bo));
	}
	return 0;
}

void npu_gem_close(struct drm_gem_object *obj, struct drm_file *file)
{
	struct npu_mapping *mapping = npu_mapping_find(file->driver_priv, to_npu_bo(obj));

	/* The reference just taken, and the handle's. */
	npu_mapping_put(mapping);
	npu_mapping_put(mapping);
}

static vm_fault_t npu_gem_insert(struct vm_fault *vmf, pgoff_t first, pgoff_t step)
{
	struct npu_bo *bo = to_npu_bo(vmf->vma->vm_private_data);
	const unsigned long pfn = to_npu_device(bo->base.dev)->memory->pfn(bo, first + step);

	if (!pfn)
		return VM_FAULT_OOM;
	return vmf_insert_pfn(vmf->vma, vmf->address + step * PAGE_SIZE, pfn);
}

static vm_fault_t npu_gem_fault(struct vm_fault *vmf)
{
	struct drm_gem_object *obj = vmf->vma->vm_private_data;
	const pgoff_t first = vmf->pgoff - drm_vma_node_start(&obj->vma_node);
	const pgoff_t pages = obj->size >> PAGE_SHIFT;
	unsigned long count;
	vm_fault_t ret;

	if (first >= pages)
		return VM_FAULT_SIGBUS;

	guard(rwsem_read)(&to_npu_device(obj->dev)->removal_lock);
	ret = npu_gem_insert(vmf, first, 0);

	/* Tensors are read from end to end. If this fails, the next fault tries again. */
	count = min(pages - first, (vmf->vma->vm_end - vmf->address) >> PAGE_SHIFT);
	for (unsigned long i = 1; i < min_t(unsigned long, count, NPU_PREFAULT_PAGES); i++)
		npu_gem_insert(vmf, first, i);
	return ret;
}

const struct vm_operations_struct npu_gem_vm_ops = {
	.fault = npu_gem_fault,
	.open = drm_gem_vm_open,
	.close = drm_gem_vm_close,
};

int npu_gem_mmap(struct drm_gem_object *obj, struct vm_area_struct *vma)
{
	if (npu_bo_is_foreign(to_npu_bo(obj)) || !(vma->vm_flags & VM_MAYSHARE))
		return -EINVAL;

	/* The protection is left as it is for ordinary memory: write-back. */
	vm_flags_set(vma, VM_IO | VM_PFNMAP | VM_DONTEXPAND | VM_DONTDUMP);
	return 0;
}

enum drm_gem_object_status npu_gem_status(struct drm_gem_object *obj)
{
	return DRM_GEM_OBJECT_RESIDENT;
}

/* Returns what an access to the buffer fails with, once the device is unplugged. */
int npu_gem_unplugged_error(struct drm_file *file, u32 handle)
{
	struct drm_gem_object *obj = drm_gem_object_lookup(file, handle);
	const bool lost = obj && npu_bo_is_lost(to_npu_bo(obj));

	drm_gem_object_put(obj);
	return lost ? -ENODATA : -ENODEV;
}

int npu_ioctl_bo_create(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct drm_npu_bo_create *args = data;
	struct npu_bo *bo;
	int ret;

	if (args->flags || !args->size)
		return -EINVAL;
	ret = npu_device_error(drm);
	if (ret)
		return ret;

	bo = npu_bo_create(file->driver_priv, args->size);
	if (IS_ERR(bo))
		return PTR_ERR(bo);

	/* The handle comes last: another thread can guess it at once. */
	ret = drm_gem_create_mmap_offset(&bo->base);
	if (!ret)
		ret = drm_gem_handle_create(file, &bo->base, &args->handle);
	if (!ret)
		args->size = bo->base.size;
	drm_gem_object_put(&bo->base);
	return ret;
}

int npu_ioctl_bo_mmap_offset(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct drm_npu_bo_mmap_offset *args = data;
	struct drm_gem_object *obj;
	int ret;

	if (args->pad)
		return -EINVAL;
	ret = npu_device_error(drm);
	if (ret)
		return ret;

	obj = drm_gem_object_lookup(file, args->handle);
	if (!obj)
		return -ENOENT;
	if (npu_bo_is_foreign(to_npu_bo(obj)))
		ret = -EINVAL;
	else
		args->offset = drm_vma_node_offset_addr(&obj->vma_node);
	drm_gem_object_put(obj);
	return ret;
}

/* The device is coherent, so there are no caches to maintain: only fences to wait for. */
int npu_ioctl_bo_cpu_access(struct drm_device *drm, void *data, struct drm_file *file)
{
	const u32 directions = DRM_NPU_ACCESS_READ | DRM_NPU_ACCESS_WRITE;
	struct drm_npu_bo_cpu_access *args = data;
	struct drm_gem_object *obj;
	long left = 1;
	bool lost;

	if (args->flags & ~(directions | DRM_NPU_ACCESS_END) || !(args->flags & directions))
		return -EINVAL;

	obj = drm_gem_object_lookup(file, args->handle);
	if (!obj)
		return -ENOENT;
	if (!(args->flags & DRM_NPU_ACCESS_END))
		left = dma_resv_wait_timeout(obj->resv,
					     dma_resv_usage_rw(args->flags & DRM_NPU_ACCESS_WRITE),
					     true, drm_timeout_abs_to_jiffies(args->deadline_ns));
	lost = npu_bo_is_lost(to_npu_bo(obj));
	drm_gem_object_put(obj);

	if (left <= 0)
		return left ?: -ETIME;
	return lost ? -ENODATA : npu_device_error(drm);
}
