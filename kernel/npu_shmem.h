/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef NPU_SHMEM_H
#define NPU_SHMEM_H

#include <linux/types.h>

struct drm_device;
struct drm_gem_object;

struct drm_gem_object *npu_shmem_create_object(struct drm_device *drm, size_t size);

#endif
