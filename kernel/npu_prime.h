/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef NPU_PRIME_H
#define NPU_PRIME_H

#include <linux/types.h>

struct dma_buf;
struct drm_device;
struct drm_gem_object;
struct npu_bo;

struct dma_buf *npu_prime_export(struct drm_gem_object *obj, int flags);
struct drm_gem_object *npu_prime_import(struct drm_device *drm, struct dma_buf *dma_buf);

int npu_prime_attach(struct npu_bo *bo, struct drm_device *drm, struct dma_buf *dma_buf);
void npu_prime_destroy(struct npu_bo *bo);
int npu_prime_vmap(struct npu_bo *bo);
bool npu_prime_is_writable(const struct npu_bo *bo);

#endif
