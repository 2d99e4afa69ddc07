/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef NPU_GEM_H
#define NPU_GEM_H

#include <drm/drm_gem.h>

extern const struct vm_operations_struct npu_gem_vm_ops;

/* For &struct drm_gem_object_funcs. */
int npu_gem_open(struct drm_gem_object *obj, struct drm_file *file);
void npu_gem_close(struct drm_gem_object *obj, struct drm_file *file);
int npu_gem_mmap(struct drm_gem_object *obj, struct vm_area_struct *vma);
enum drm_gem_object_status npu_gem_status(struct drm_gem_object *obj);

int npu_gem_unplugged_error(struct drm_file *file, u32 handle);

int npu_ioctl_bo_create(struct drm_device *drm, void *data, struct drm_file *file);
int npu_ioctl_bo_mmap_offset(struct drm_device *drm, void *data, struct drm_file *file);
int npu_ioctl_bo_cpu_access(struct drm_device *drm, void *data, struct drm_file *file);

#endif
