// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* dma-bufs: the export of our buffers, and what every kind of memory does with an import. */

#include <linux/dma-buf.h>
#include <linux/mm.h>
#include <linux/slab.h>

#include <drm/drm_prime.h>

#include "npu_bo.h"
#include "npu_device.h"
#include "npu_prime.h"

static int npu_prime_cpu_access(struct dma_buf *dma_buf, enum dma_data_direction direction)
{
	return npu_bo_is_lost(to_npu_bo(dma_buf->priv)) ? -ENODATA : 0;
}

static const struct dma_buf_ops npu_prime_ops = {
	.attach = drm_gem_map_attach,
	.detach = drm_gem_map_detach,
	.map_dma_buf = drm_gem_map_dma_buf,
	.unmap_dma_buf = drm_gem_unmap_dma_buf,
	.release = drm_gem_dmabuf_release,
	.mmap = drm_gem_dmabuf_mmap,
	.vmap = drm_gem_dmabuf_vmap,
	.vunmap = drm_gem_dmabuf_vunmap,
	.begin_cpu_access = npu_prime_cpu_access,
	.end_cpu_access = npu_prime_cpu_access,
};

struct dma_buf *npu_prime_export(struct drm_gem_object *obj, int flags)
{
	DEFINE_DMA_BUF_EXPORT_INFO(info);

	info.ops = &npu_prime_ops;
	info.size = obj->size;
	info.flags = flags;
	info.priv = obj;
	info.resv = obj->resv;
	return drm_gem_dmabuf_export(obj->dev, &info);
}

struct drm_gem_object *npu_prime_import(struct drm_device *drm, struct dma_buf *dma_buf)
{
	struct npu_device *npu = to_npu_device(drm);
	struct drm_gem_object *own = dma_buf->priv;
	int ret = npu_device_error(drm);
	struct npu_bo *bo;

	if (ret)
		return ERR_PTR(ret);
	if (dma_buf->ops == &npu_prime_ops && own->dev == drm) {
		drm_gem_object_get(own);
		return own;
	}
	if (!dma_buf->size || !PAGE_ALIGNED(dma_buf->size))
		return ERR_PTR(-EINVAL);

	bo = npu->memory->import(npu, dma_buf);
	return IS_ERR(bo) ? ERR_CAST(bo) : &bo->base;
}

/* Makes a zeroed buffer object stand for the dma-buf. */
int npu_prime_attach(struct npu_bo *bo, struct drm_device *drm, struct dma_buf *dma_buf)
{
	struct dma_buf_attachment *attachment = dma_buf_attach(dma_buf, drm->dev);

	if (IS_ERR(attachment))
		return PTR_ERR(attachment);

	get_dma_buf(dma_buf);
	INIT_LIST_HEAD(&bo->mappings);
	bo->base.resv = dma_buf->resv;
	drm_gem_private_object_init(drm, &bo->base, dma_buf->size);
	bo->base.import_attach = attachment;
	return 0;
}

/* Undoes all but the allocation. It takes the reservation lock. */
void npu_prime_destroy(struct npu_bo *bo)
{
	struct dma_buf_attachment *attachment = bo->base.import_attach;
	struct dma_buf *dma_buf = attachment->dmabuf;

	if (iosys_map_is_set(&bo->foreign_map))
		dma_buf_vunmap_unlocked(dma_buf, &bo->foreign_map);
	drm_gem_object_release(&bo->base);
	dma_buf_detach(dma_buf, attachment);
	dma_buf_put(dma_buf);
}

/* Some exporters of Linux 6.12 map every page of a huge page as if it were the first. */
static bool npu_prime_may_be_mismapped(const struct iosys_map *map, size_t size)
{
	if (map->is_iomem || !is_vmalloc_addr(map->vaddr))
		return false;

	for (size_t offset = 0; offset < size; offset += PAGE_SIZE) {
		const unsigned long pfn = vmalloc_to_pfn(map->vaddr + offset);

		if (!pfn_valid(pfn) || !PageHead(pfn_to_page(pfn)))
			continue;
		/* A head that the next page of the same huge page follows is in its place. */
		if (offset + PAGE_SIZE == size ||
		    vmalloc_to_pfn(map->vaddr + offset + PAGE_SIZE) != pfn + 1)
			return true;
	}
	return false;
}

/* Done at import, because the fence signalling path may take no reservation lock. */
int npu_prime_vmap(struct npu_bo *bo)
{
	struct dma_buf *dma_buf = bo->base.import_attach->dmabuf;
	struct iosys_map map;
	int ret;

	ret = dma_buf_vmap_unlocked(dma_buf, &map);
	if (ret)
		return ret;
	if (npu_prime_may_be_mismapped(&map, dma_buf->size)) {
		dma_buf_vunmap_unlocked(dma_buf, &map);
		return -EOPNOTSUPP;
	}
	bo->foreign_map = map;
	return 0;
}

bool npu_prime_is_writable(const struct npu_bo *bo)
{
	return !npu_bo_is_foreign(bo) || bo->base.import_attach->dmabuf->file->f_mode & FMODE_WRITE;
}
