// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Buffers in a heap inside the device. The device sees nothing else, so a foreign buffer gets a
 * shadow there, which is copied around each job. Free blocks hold zeros: the device clears them.
 */

#include <linux/cleanup.h>
#include <linux/mm.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include <drm/drm_drv.h>
#include <drm/drm_mm.h>
#include <drm/drm_print.h>

#include "npu_bo.h"
#include "npu_client.h"
#include "npu_gem.h"
#include "npu_job.h"
#include "npu_prime.h"
#include "npu_unmap.h"

/* Other tasks get a turn after each piece of a copy. */
#define NPU_COPY_PIECE SZ_1M
/* A longer copy out is not done under the engine's lock. */
#define NPU_QUICK_COPY SZ_64K

/**
 * struct npu_heap - The part of the BAR that the driver hands out.
 * @device: The device.
 * @lock: Protects @mm and @buffers.
 * @mm: The allocator, in bytes from the start of the BAR.
 * @buffers: Those that users may have mapped.
 * @inherited: All of the heap, until what an earlier driver left there is cleared.
 * @unmap: The request for that.
 */
struct npu_heap {
	struct npu_device *device;
	spinlock_t lock; /* innermost */
	struct drm_mm mm;
	struct list_head buffers;
	struct drm_mm_node inherited;
	struct npu_unmap unmap;
};

/**
 * struct npu_heap_bo - A buffer in the heap.
 * @bo: The buffer.
 * @block: Its place. For a foreign buffer, that of its shadow.
 * @link: In the heap's list, unless it is foreign.
 * @backup: The contents in system memory, once the device is gone.
 * @dummy_page: What user mappings show if there was no room for that.
 * @unmap: Gives @block back.
 */
struct npu_heap_bo {
	struct npu_bo bo;
	struct drm_mm_node block;
	struct list_head link;
	void *backup;
	struct page *dummy_page;
	struct npu_unmap unmap;
};

static struct npu_heap_bo *to_npu_heap_bo(struct npu_bo *bo)
{
	return container_of(bo, struct npu_heap_bo, bo);
}

static struct npu_heap *npu_heap_of(const struct npu_heap_bo *buffer)
{
	return to_npu_device(buffer->bo.base.dev)->heap;
}

/* The caller must keep the device from being removed. */
static void *npu_heap_bytes(struct npu_bo *bo)
{
	return to_npu_device(bo->base.dev)->transport->bar + to_npu_heap_bo(bo)->block.start;
}

static int npu_heap_try_insert(void *data)
{
	struct npu_heap_bo *buffer = data;
	struct npu_heap *heap = npu_heap_of(buffer);
	int ret;

	spin_lock(&heap->lock);
	ret = drm_mm_insert_node_generic(&heap->mm, &buffer->block, buffer->bo.base.size, PAGE_SIZE,
					 0, DRM_MM_INSERT_BEST);
	if (!ret && !npu_bo_is_foreign(&buffer->bo))
		list_add_tail(&buffer->link, &heap->buffers);
	spin_unlock(&heap->lock);
	return ret ? -ENOMEM : 0;
}

static int npu_heap_insert(struct npu_heap_bo *buffer)
{
	return npu_quota_retry(npu_heap_of(buffer)->device->quota, npu_heap_try_insert, buffer);
}

static void npu_heap_destroy_bo(struct work_struct *work)
{
	struct npu_heap_bo *buffer = container_of(work, struct npu_heap_bo, unmap.done);
	struct npu_heap *heap = npu_heap_of(buffer);

	spin_lock(&heap->lock);
	if (drm_mm_node_allocated(&buffer->block))
		drm_mm_remove_node(&buffer->block);
	list_del(&buffer->link);
	spin_unlock(&heap->lock);

	npu_bo_fini(&buffer->bo);
	if (npu_bo_is_foreign(&buffer->bo))
		npu_prime_destroy(&buffer->bo);
	else
		drm_gem_object_release(&buffer->bo.base);
	vfree(buffer->backup);
	if (buffer->dummy_page)
		__free_page(buffer->dummy_page);
	kfree(buffer);
	npu_quota_end_free(heap->device->quota);
}

/* The last reference can be a job's, on the fence signalling path. */
static void npu_heap_free(struct drm_gem_object *obj)
{
	struct npu_heap_bo *buffer = to_npu_heap_bo(to_npu_bo(obj));
	struct npu_device *npu = to_npu_device(obj->dev);

	npu_quota_begin_free(npu->quota);
	if (!drm_mm_node_allocated(&buffer->block)) {
		npu_heap_destroy_bo(&buffer->unmap.done);
		return;
	}
	buffer->unmap.address = buffer->block.start;
	buffer->unmap.size = buffer->block.size;
	npu_unmap_send(npu, &buffer->unmap, npu_heap_destroy_bo);
}

static const struct drm_gem_object_funcs npu_heap_funcs = {
	.free = npu_heap_free,
	.open = npu_gem_open,
	.close = npu_gem_close,
	.export = npu_prime_export,
	.mmap = npu_gem_mmap,
	.status = npu_gem_status,
	.vm_ops = &npu_gem_vm_ops,
};

static struct npu_heap_bo *npu_heap_alloc_bo(void)
{
	struct npu_heap_bo *buffer = kzalloc(sizeof(*buffer), GFP_KERNEL_ACCOUNT);

	if (!buffer)
		return NULL;
	buffer->bo.base.funcs = &npu_heap_funcs;
	INIT_LIST_HEAD(&buffer->link);
	return buffer;
}

static struct npu_bo *npu_heap_create(struct npu_device *npu, size_t size)
{
	struct npu_heap_bo *buffer = npu_heap_alloc_bo();
	int ret;

	if (!buffer)
		return ERR_PTR(-ENOMEM);
	drm_gem_private_object_init(&npu->drm, &buffer->bo.base, size);
	ret = npu_heap_insert(buffer);
	if (!ret)
		return &buffer->bo;
	drm_gem_object_put(&buffer->bo.base);
	return ERR_PTR(ret);
}

static struct npu_bo *npu_heap_import(struct npu_device *npu, struct dma_buf *dma_buf)
{
	struct npu_heap_bo *buffer = npu_heap_alloc_bo();
	int ret;

	if (!buffer)
		return ERR_PTR(-ENOMEM);
	ret = npu_prime_attach(&buffer->bo, &npu->drm, dma_buf);
	if (!ret)
		return &buffer->bo;
	kfree(buffer);
	return ERR_PTR(ret);
}

/* Every client has the same address for a buffer. A shadow is made once it has been charged. */
static int npu_heap_map(struct npu_mapping *mapping)
{
	struct npu_heap_bo *buffer = to_npu_heap_bo(mapping->bo);
	int ret;

	if (!drm_mm_node_allocated(&buffer->block)) {
		ret = npu_prime_vmap(mapping->bo);
		if (ret)
			return ret;
		ret = npu_heap_insert(buffer);
		if (ret)
			return ret;
	}
	mapping->address = buffer->block.start;
	return 0;
}

static unsigned long npu_heap_pfn(struct npu_bo *bo, pgoff_t index)
{
	struct npu_device *npu = to_npu_device(bo->base.dev);
	struct npu_heap_bo *buffer = to_npu_heap_bo(bo);
	struct page *page;

	if (!npu->detached)
		return PHYS_PFN(npu->transport->physical + buffer->block.start) + index;
	if (buffer->backup)
		return vmalloc_to_pfn(buffer->backup + (index << PAGE_SHIFT));

	if (!READ_ONCE(buffer->dummy_page)) {
		page = alloc_page(GFP_KERNEL_ACCOUNT | __GFP_ZERO);
		if (!page)
			return 0;
		if (cmpxchg(&buffer->dummy_page, NULL, page))
			__free_page(page);
	}
	return page_to_pfn(READ_ONCE(buffer->dummy_page));
}

static void npu_heap_write_page(struct npu_bo *bo, pgoff_t index, const void *data, size_t size)
{
	memcpy(npu_heap_bytes(bo) + (index << PAGE_SHIFT), data, size);
}

static int npu_heap_add_range(struct npu_job *job, const struct npu_range *range)
{
	struct npu_quota *quota = range->mapping->client->device->quota;

	if (!npu_bo_is_foreign(range->mapping->bo))
		return 0;

	/* The fence waits for the copies, so they are no longer than a quota. */
	job->copies = true;
	job->cpu_bytes += range->size;
	job->slow_finish = job->cpu_bytes > NPU_QUICK_COPY;
	return job->cpu_bytes > npu_user_share(quota->total.memory) ? -E2BIG : 0;
}

static void npu_heap_copy_range(const struct npu_range *range, bool out)
{
	struct npu_bo *bo = range->mapping->bo;
	const u64 end = range->offset + range->size;

	for (u64 at = range->offset; at < end; at += NPU_COPY_PIECE) {
		const size_t size = min_t(u64, end - at, NPU_COPY_PIECE);

		if (out)
			iosys_map_memcpy_to(&bo->foreign_map, at, npu_heap_bytes(bo) + at, size);
		else
			iosys_map_memcpy_from(npu_heap_bytes(bo) + at, &bo->foreign_map, at, size);
		cond_resched();
	}
}

/* Written ranges are copied in too, so that bytes which the device skips keep their value. */
static void npu_heap_copy(struct npu_job *job, bool out)
{
	for (u32 i = 0; i < job->range_count; i++) {
		const struct npu_range *range = &job->ranges[i];

		if (npu_bo_is_foreign(range->mapping->bo) &&
		    (!out || range->flags & DRM_NPU_RANGE_WRITE))
			npu_heap_copy_range(range, out);
	}
}

static void npu_heap_copy_in(struct npu_job *job)
{
	npu_heap_copy(job, false);
}

static void npu_heap_copy_out(struct npu_job *job)
{
	npu_heap_copy(job, true);
}

/* Takes the next buffer that is still alive off the heap's list, with a reference. */
static struct npu_heap_bo *npu_heap_pop(struct npu_heap *heap)
{
	struct npu_heap_bo *buffer;

	spin_lock(&heap->lock);
	while ((buffer = list_first_entry_or_null(&heap->buffers, struct npu_heap_bo, link))) {
		list_del_init(&buffer->link);
		if (kref_get_unless_zero(&buffer->bo.base.refcount))
			break;
	}
	spin_unlock(&heap->lock);
	return buffer;
}

/*
 * Moves every buffer, and with it every user mapping, to system memory. A client can then still
 * read a finished job's results, or carry on with its data on the CPU.
 */
static void npu_heap_detach(struct npu_device *npu, bool stopped)
{
	const gfp_t gfp = GFP_KERNEL | __GFP_RETRY_MAYFAIL | __GFP_NOWARN;
	struct npu_heap_bo *buffer;
	unsigned int lost = 0;

	unmap_mapping_range(npu->drm.anon_inode->i_mapping, 0, 0, 1);
	while ((buffer = npu_heap_pop(npu->heap))) {
		struct npu_bo *bo = &buffer->bo;

		buffer->backup = __vmalloc(bo->base.size, gfp);
		if (buffer->backup) {
			memcpy(buffer->backup, npu_heap_bytes(bo), bo->base.size);
		} else {
			bo->lost = true;
			lost++;
		}
		drm_gem_object_put(&bo->base);
		cond_resched();
	}
	if (lost)
		drm_warn(&npu->drm, "out of memory: %u buffers have lost their contents\n", lost);
}

static int npu_heap_init(struct npu_device *npu)
{
	struct npu_heap *heap = kzalloc(sizeof(*heap), GFP_KERNEL);

	if (!heap)
		return -ENOMEM;

	heap->device = npu;
	spin_lock_init(&heap->lock);
	INIT_LIST_HEAD(&heap->buffers);
	npu->heap = heap;
	return 0;
}

static void npu_heap_cleared(struct work_struct *work)
{
	struct npu_heap *heap = container_of(work, struct npu_heap, unmap.done);

	spin_lock(&heap->lock);
	drm_mm_remove_node(&heap->inherited);
	spin_unlock(&heap->lock);
	npu_quota_end_free(heap->device->quota);
}

static s64 npu_heap_start(struct npu_device *npu, u64 size)
{
	struct npu_heap *heap = npu->heap;

	if (size > npu->transport->size - NPU_PROTO_HEAP_OFFSET)
		return -EPROTO;

	drm_mm_init(&heap->mm, NPU_PROTO_HEAP_OFFSET, size);
	drm_mm_insert_node(&heap->mm, &heap->inherited, size);
	heap->unmap.address = NPU_PROTO_HEAP_OFFSET;
	heap->unmap.size = size;
	npu_quota_begin_free(npu->quota);
	npu_unmap_send(npu, &heap->unmap, npu_heap_cleared);
	return size;
}

static void npu_heap_fini(struct npu_device *npu)
{
	if (npu->heap && drm_mm_initialized(&npu->heap->mm))
		drm_mm_takedown(&npu->heap->mm);
	kfree(npu->heap);
}

const struct npu_memory_ops npu_heap_memory = {
	.in_device = true,
	.init = npu_heap_init,
	.start = npu_heap_start,
	.detach = npu_heap_detach,
	.fini = npu_heap_fini,
	.create = npu_heap_create,
	.import = npu_heap_import,
	.map = npu_heap_map,
	.unmap = npu_mapping_free,
	.pfn = npu_heap_pfn,
	.write_page = npu_heap_write_page,
	.add_range = npu_heap_add_range,
	.before_job = npu_heap_copy_in,
	.after_job = npu_heap_copy_out,
};
