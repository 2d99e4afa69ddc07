// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Buffers in system memory, which the device reaches by DMA: shmem objects, and any dma-buf. */

#include <linux/highmem.h>
#include <linux/mm.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "npu_bo.h"
#include "npu_client.h"
#include "npu_gem.h"
#include "npu_job.h"
#include "npu_mmu.h"
#include "npu_prime.h"
#include "npu_shmem.h"

/* The pages of a longer result are not dirtied under the engine's lock. */
#define NPU_QUICK_RESULT SZ_1M

static void npu_shmem_free(struct drm_gem_object *obj)
{
	struct npu_bo *bo = to_npu_bo(obj);

	npu_bo_fini(bo);
	if (bo->shmem.pages)
		drm_gem_shmem_unpin(&bo->shmem);
	drm_gem_shmem_free(&bo->shmem);
}

static const struct drm_gem_object_funcs npu_shmem_funcs = {
	.free = npu_shmem_free,
	.open = npu_gem_open,
	.close = npu_gem_close,
	.export = npu_prime_export,
	.get_sg_table = drm_gem_shmem_object_get_sg_table,
	.vmap = drm_gem_shmem_object_vmap,
	.vunmap = drm_gem_shmem_object_vunmap,
	.mmap = npu_gem_mmap,
	.status = npu_gem_status,
	.vm_ops = &npu_gem_vm_ops,
};

/* For the shmem helper, which also frees the result. */
struct drm_gem_object *npu_shmem_create_object(struct drm_device *drm, size_t size)
{
	struct npu_bo *bo = kzalloc(sizeof(*bo), GFP_KERNEL_ACCOUNT);

	if (!bo)
		return ERR_PTR(-ENOMEM);
	bo->base.funcs = &npu_shmem_funcs;
	return &bo->base;
}

/* The pages are pinned from the start, so it is their creator's cgroup that pays for them. */
static struct npu_bo *npu_shmem_create(struct npu_device *npu, size_t size)
{
	struct drm_gem_shmem_object *shmem = drm_gem_shmem_create(&npu->drm, size);
	int ret;

	/* shmem says ENOSPC for want of an inode, which our users would take for their quota. */
	if (IS_ERR(shmem))
		return ERR_PTR(-ENOMEM);
	ret = drm_gem_shmem_pin(shmem);
	if (!ret)
		return to_npu_bo(&shmem->base);
	drm_gem_object_put(&shmem->base);
	return ERR_PTR(ret);
}

static void npu_shmem_free_foreign(struct drm_gem_object *obj)
{
	struct npu_bo *bo = to_npu_bo(obj);

	npu_bo_fini(bo);
	npu_prime_destroy(bo);
	kfree(bo);
}

static const struct drm_gem_object_funcs npu_shmem_foreign_funcs = {
	.free = npu_shmem_free_foreign,
	.open = npu_gem_open,
	.close = npu_gem_close,
	.mmap = npu_gem_mmap,
	.status = npu_gem_status,
};

static struct npu_bo *npu_shmem_import(struct npu_device *npu, struct dma_buf *dma_buf)
{
	struct npu_bo *bo = kzalloc(sizeof(*bo), GFP_KERNEL_ACCOUNT);
	int ret;

	if (!bo)
		return ERR_PTR(-ENOMEM);
	bo->base.funcs = &npu_shmem_foreign_funcs;
	ret = npu_prime_attach(bo, &npu->drm, dma_buf);
	if (ret) {
		kfree(bo);
		return ERR_PTR(ret);
	}

	/* Only npu_shmem_dirty_range() wants this, and it can do without. */
	if (npu_prime_is_writable(bo))
		npu_prime_vmap(bo);
	return bo;
}

static unsigned long npu_shmem_pfn(struct npu_bo *bo, pgoff_t index)
{
	return page_to_pfn(bo->shmem.pages[index]);
}

static void npu_shmem_write_page(struct npu_bo *bo, pgoff_t index, const void *data, size_t size)
{
	memcpy_to_page(bo->shmem.pages[index], 0, data, size);
}

static int npu_shmem_add_range(struct npu_job *job, const struct npu_range *range)
{
	if (range->flags & DRM_NPU_RANGE_WRITE)
		job->cpu_bytes += range->size;
	job->slow_finish = job->cpu_bytes > NPU_QUICK_RESULT;
	return 0;
}

/* A write that changes nothing, whoever else is writing. */
static void npu_shmem_dirty_page(struct npu_bo *bo, pgoff_t index)
{
	atomic_t *word;

	if (npu_bo_is_foreign(bo)) {
		atomic_add(0, bo->foreign_map.vaddr + (index << PAGE_SHIFT));
		return;
	}
	word = kmap_local_page(bo->shmem.pages[index]);
	atomic_add(0, word);
	kunmap_local(word);
}

static void npu_shmem_dirty_range(const struct npu_range *range, u64 session)
{
	const pgoff_t end = PAGE_ALIGN(range->offset + range->size) >> PAGE_SHIFT;
	struct npu_bo *bo = range->mapping->bo;

	if (npu_bo_is_foreign(bo) &&
	    (bo->foreign_map.is_iomem || iosys_map_is_null(&bo->foreign_map))) {
		if (!READ_ONCE(bo->untracked_session))
			WRITE_ONCE(bo->untracked_session, session);
		return;
	}
	for (pgoff_t index = range->offset >> PAGE_SHIFT; index < end; index++) {
		npu_shmem_dirty_page(bo, index);
		if (!(index % PTRS_PER_PTE))
			cond_resched();
	}
}

/*
 * QEMU lets a guest migrate, but does not see what the device writes, and would leave results
 * behind that came after it had sent their page. It does see the CPU's writes. If the device is
 * still the same after those, the results will arrive.
 */
static void npu_shmem_after_job(struct npu_job *job)
{
	struct npu_device *npu = job->queue->client->device;

	for (u32 i = 0; i < job->range_count; i++) {
		if (job->ranges[i].flags & DRM_NPU_RANGE_WRITE)
			npu_shmem_dirty_range(&job->ranges[i], job->session);
	}
	/* The check comes after the writes. */
	mb();
	if (readq(&npu->header->session) != job->session)
		npu_job_fail(job, -EIO, "the device was replaced as the job ended");
}

static s64 npu_shmem_start(struct npu_device *npu, u64 size)
{
	return min(size, (u64)totalram_pages() << PAGE_SHIFT);
}

const struct npu_memory_ops npu_shmem_memory = {
	.init = npu_mmu_init,
	.start = npu_shmem_start,
	.detach = npu_mmu_detach,
	.fini = npu_mmu_fini,
	.close = npu_mmu_close,
	.create = npu_shmem_create,
	.import = npu_shmem_import,
	.map = npu_mmu_map,
	.unmap = npu_mmu_unmap,
	.pfn = npu_shmem_pfn,
	.write_page = npu_shmem_write_page,
	.add_range = npu_shmem_add_range,
	.after_job = npu_shmem_after_job,
};
