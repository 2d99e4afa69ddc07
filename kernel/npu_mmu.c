// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * An address space for each client, and the buffers that are mapped in it through the DMA API. A
 * mapping ends in three steps: its entries are cleared, the device confirms that it has let go,
 * and only then do the pages leave the IOMMU and come free.
 */

#include <linux/cleanup.h>
#include <linux/dma-buf.h>
#include <linux/dma-map-ops.h>
#include <linux/dma-mapping.h>
#include <linux/slab.h>

#include <drm/drm_drv.h>
#include <drm/drm_mm.h>
#include <drm/drm_print.h>

#include "npu_bo.h"
#include "npu_client.h"
#include "npu_mmu.h"
#include "npu_page_table.h"
#include "npu_prime.h"
#include "npu_unmap.h"

#define NPU_SPACE_TABLE_SIZE (NPU_PROTO_SPACES * sizeof(__le64))
/* Lower addresses are never mapped. */
#define NPU_SPACE_START NPU_PROTO_ALIGN

/**
 * struct npu_mmu - All that has to leave the DMA API when the device goes.
 * @roots: The space table.
 * @lock: Protects the lists, whose members the device's removal_lock keeps from changing.
 * @spaces: Every &struct npu_space.
 * @vmas: Every &struct npu_vma.
 */
struct npu_mmu {
	__le64 *roots;
	spinlock_t lock; /* innermost */
	struct list_head spaces;
	struct list_head vmas;
};

/**
 * struct npu_space - A client's address space.
 * @device: The device.
 * @link: In the list of all.
 * @lock: Protects @mm, and the growth of @page_table.
 * @mm: The addresses in use.
 * @page_table: What they stand for.
 * @unmap: Makes sure that the device has stopped reading @page_table.
 */
struct npu_space {
	struct npu_device *device;
	struct list_head link;
	struct mutex lock; /* nests in removal_lock */
	struct drm_mm mm;
	struct npu_page_table page_table;
	struct npu_unmap unmap;
};

/**
 * struct npu_vma - A mapping's place in its space.
 * @mapping: The mapping.
 * @link: In the list of all.
 * @node: Its addresses.
 * @attachment: For a foreign buffer, where @sgt is from.
 * @sgt: Its pages, mapped for DMA.
 * @clear_work: Starts its end, away from the fence signalling path.
 * @unmap: Asks the device.
 */
struct npu_vma {
	struct npu_mapping *mapping;
	struct list_head link;
	struct drm_mm_node node;
	struct dma_buf_attachment *attachment;
	struct sg_table *sgt;
	struct work_struct clear_work;
	struct npu_unmap unmap;
};

static enum dma_data_direction npu_mmu_direction(const struct npu_bo *bo)
{
	return npu_prime_is_writable(bo) ? DMA_BIDIRECTIONAL : DMA_TO_DEVICE;
}

/* An exporter may keep a mapping until the detach, so the buffer's own attachment will not do. */
static struct sg_table *npu_mmu_map_foreign(struct npu_vma *vma)
{
	struct npu_bo *bo = vma->mapping->bo;
	struct dma_buf *dma_buf = bo->base.import_attach->dmabuf;
	struct sg_table *sgt;

	vma->attachment = dma_buf_attach(dma_buf, bo->base.dev->dev);
	if (IS_ERR(vma->attachment))
		return ERR_CAST(vma->attachment);
	sgt = dma_buf_map_attachment_unlocked(vma->attachment, npu_mmu_direction(bo));
	if (IS_ERR(sgt))
		dma_buf_detach(dma_buf, vma->attachment);
	return sgt;
}

static struct sg_table *npu_mmu_map_pages(struct npu_vma *vma)
{
	struct npu_bo *bo = vma->mapping->bo;
	struct sg_table *sgt;

	if (npu_bo_is_foreign(bo))
		return npu_mmu_map_foreign(vma);

	sgt = drm_gem_shmem_get_sg_table(&bo->shmem);
	if (IS_ERR(sgt))
		return sgt;
	/* The device is coherent, and each client that shares the pages maps them again. */
	if (!dma_map_sgtable(bo->base.dev->dev, sgt, DMA_BIDIRECTIONAL, DMA_ATTR_SKIP_CPU_SYNC))
		return sgt;
	sg_free_table(sgt);
	kfree(sgt);
	return ERR_PTR(-ENOMEM);
}

static void npu_mmu_unmap_pages(struct npu_vma *vma)
{
	struct npu_bo *bo = vma->mapping->bo;

	if (npu_bo_is_foreign(bo)) {
		dma_buf_unmap_attachment_unlocked(vma->attachment, vma->sgt, npu_mmu_direction(bo));
		dma_buf_detach(vma->attachment->dmabuf, vma->attachment);
		return;
	}
	dma_unmap_sgtable(bo->base.dev->dev, vma->sgt, DMA_BIDIRECTIONAL, DMA_ATTR_SKIP_CPU_SYNC);
	sg_free_table(vma->sgt);
	kfree(vma->sgt);
}

/* DMA debugging says yes for all that is behind an IOMMU, where whole pages are not bounced. */
static bool npu_mmu_needs_sync(struct device *dev, dma_addr_t address)
{
	if (IS_ENABLED(CONFIG_DMA_API_DEBUG) && device_iommu_mapped(dev))
		return !dev_is_dma_coherent(dev);
	return dma_need_sync(dev, address);
}

/* Part of a page would show the device the rest, and the UAPI promises coherent buffers. */
static int npu_mmu_check_pages(struct device *dev, struct sg_table *sgt)
{
	struct scatterlist *segment;
	unsigned int i;

	for_each_sgtable_dma_sg(sgt, segment, i) {
		if (!IS_ALIGNED(sg_dma_address(segment) | sg_dma_len(segment), NPU_PTE_PAGE_SIZE))
			return -EINVAL;
		if (npu_mmu_needs_sync(dev, sg_dma_address(segment))) {
			dev_warn_once(dev,
				      "DMA is bounced or not coherent, which is not supported\n");
			return -EOPNOTSUPP;
		}
	}
	return 0;
}

/* Returns NULL without memory. */
static struct npu_space *npu_mmu_space(struct npu_client *client)
{
	struct npu_space *space = READ_ONCE(client->space), *other;
	struct npu_device *npu = client->device;

	if (space)
		return space;
	space = kzalloc(sizeof(*space), GFP_KERNEL_ACCOUNT);
	if (!space)
		return NULL;

	space->device = npu;
	space->unmap.space = client->account.space;
	mutex_init(&space->lock);
	drm_mm_init(&space->mm, NPU_SPACE_START, NPU_PTE_SPACE_SIZE - NPU_SPACE_START);
	npu_page_table_init(&space->page_table, npu->drm.dev,
			    &npu->mmu->roots[client->account.space]);
	other = cmpxchg(&client->space, NULL, space);
	if (other) {
		kfree(space);
		return other;
	}

	spin_lock(&npu->mmu->lock);
	list_add(&space->link, &npu->mmu->spaces);
	spin_unlock(&npu->mmu->lock);
	return space;
}

/* The lowest addresses first, which keeps the tables as few as the most that was ever mapped. */
static int npu_mmu_place(struct npu_client *client, struct drm_mm_node *node, u64 size)
{
	struct npu_space *space = npu_mmu_space(client);
	int ret;

	if (!space)
		return -ENOMEM;

	guard(mutex)(&space->lock);
	if (drm_mm_insert_node_generic(&space->mm, node, size, PAGE_SIZE, 0, DRM_MM_INSERT_LOW))
		return -ENOMEM;
	ret = npu_page_table_reserve(&space->page_table, node->start, size);
	if (ret)
		drm_mm_remove_node(node);
	return ret;
}

static int npu_mmu_bind(struct npu_vma *vma)
{
	struct npu_client *client = vma->mapping->client;
	struct npu_device *npu = client->device;
	struct npu_bo *bo = vma->mapping->bo;
	int ret;

	guard(rwsem_read)(&npu->removal_lock);
	if (npu->detached)
		return -ENODEV;
	vma->sgt = npu_mmu_map_pages(vma);
	if (IS_ERR(vma->sgt))
		return PTR_ERR(vma->sgt);
	ret = npu_mmu_check_pages(npu->drm.dev, vma->sgt);
	if (!ret)
		ret = npu_mmu_place(client, &vma->node, bo->base.size);
	if (ret) {
		npu_mmu_unmap_pages(vma);
		return ret;
	}
	npu_page_table_map(&client->space->page_table, vma->node.start, vma->node.size, vma->sgt,
			   npu_prime_is_writable(bo));

	spin_lock(&npu->mmu->lock);
	list_add(&vma->link, &npu->mmu->vmas);
	spin_unlock(&npu->mmu->lock);
	return 0;
}

int npu_mmu_map(struct npu_mapping *mapping)
{
	struct npu_vma *vma = kzalloc(sizeof(*vma), GFP_KERNEL_ACCOUNT);
	int ret;

	if (!vma)
		return -ENOMEM;
	vma->mapping = mapping;
	ret = npu_mmu_bind(vma);
	if (ret) {
		kfree(vma);
		return ret;
	}
	mapping->address = vma->node.start;
	mapping->private = vma;
	return 0;
}

static void npu_mmu_unlink(struct npu_device *npu, struct list_head *link)
{
	lockdep_assert_held(&npu->removal_lock);
	spin_lock(&npu->mmu->lock);
	list_del(link);
	spin_unlock(&npu->mmu->lock);
}

static void npu_mmu_free_vma(struct work_struct *work)
{
	struct npu_vma *vma = container_of(work, struct npu_vma, unmap.done);
	struct npu_mapping *mapping = vma->mapping;
	struct npu_space *space = mapping->client->space;
	struct npu_device *npu = space->device;

	scoped_guard(rwsem_read, &npu->removal_lock) {
		npu_mmu_unlink(npu, &vma->link);
		if (!npu->detached)
			npu_mmu_unmap_pages(vma);
	}
	scoped_guard(mutex, &space->lock)
		drm_mm_remove_node(&vma->node);
	kfree(vma);
	npu_mapping_free(mapping);
}

static void npu_mmu_clear_vma(struct work_struct *work)
{
	struct npu_vma *vma = container_of(work, struct npu_vma, clear_work);
	struct npu_space *space = vma->mapping->client->space;
	struct npu_device *npu = space->device;

	scoped_guard(rwsem_read, &npu->removal_lock) {
		if (!npu->detached)
			npu_page_table_clear(&space->page_table, vma->node.start, vma->node.size);
	}
	vma->unmap.space = space->unmap.space;
	vma->unmap.address = vma->node.start;
	vma->unmap.size = vma->node.size;
	npu_unmap_send(npu, &vma->unmap, npu_mmu_free_vma);
}

void npu_mmu_unmap(struct npu_mapping *mapping)
{
	struct npu_vma *vma = mapping->private;

	INIT_WORK(&vma->clear_work, npu_mmu_clear_vma);
	queue_work(mapping->client->device->slow_wq, &vma->clear_work);
}

static void npu_mmu_free_space(struct work_struct *work)
{
	struct npu_space *space = container_of(work, struct npu_space, unmap.done);

	scoped_guard(rwsem_read, &space->device->removal_lock) {
		npu_mmu_unlink(space->device, &space->link);
		npu_page_table_fini(&space->page_table, true);
	}
	drm_mm_takedown(&space->mm);
	kfree(space);
}

void npu_mmu_close(struct npu_client *client)
{
	struct npu_space *space = client->space;
	int cookie;

	if (!space)
		return;
	if (drm_dev_enter(&client->device->drm, &cookie)) {
		WRITE_ONCE(*space->page_table.root, 0);
		drm_dev_exit(cookie);
	}
	/* A page that is never mapped, so the space's number can go to a new client at once. */
	space->unmap.size = NPU_PTE_PAGE_SIZE;
	npu_unmap_send(client->device, &space->unmap, npu_mmu_free_space);
}

/* Without an IOMMU, nothing else would keep a running device from the pages' next owner. */
static void npu_mmu_leak_pages(struct npu_bo *bo)
{
	if (npu_bo_is_foreign(bo)) {
		get_dma_buf(bo->base.import_attach->dmabuf);
		return;
	}
	for (pgoff_t i = 0; i < bo->base.size >> PAGE_SHIFT; i++)
		get_page(bo->shmem.pages[i]);
}

/* Buffers keep their pages, so users lose nothing. */
void npu_mmu_detach(struct npu_device *npu, bool stopped)
{
	struct npu_mmu *mmu = npu->mmu;
	struct npu_space *space;
	struct npu_vma *vma;

	if (!stopped && !list_empty(&mmu->vmas))
		drm_warn(&npu->drm,
			 "the device may still use its pages, so they are never freed\n");
	list_for_each_entry(vma, &mmu->vmas, link) {
		if (!stopped)
			npu_mmu_leak_pages(vma->mapping->bo);
		npu_mmu_unmap_pages(vma);
	}
	/* The space table stays too only if it leads somewhere. */
	if (stopped || list_empty(&mmu->spaces))
		dma_free_coherent(npu->drm.dev, NPU_SPACE_TABLE_SIZE, mmu->roots, npu->space_table);
	list_for_each_entry(space, &mmu->spaces, link)
		npu_page_table_fini(&space->page_table, stopped);
}

int npu_mmu_init(struct npu_device *npu)
{
	struct npu_mmu *mmu = kzalloc(sizeof(*mmu), GFP_KERNEL);

	if (!mmu)
		return -ENOMEM;
	npu->mmu = mmu;
	spin_lock_init(&mmu->lock);
	INIT_LIST_HEAD(&mmu->spaces);
	INIT_LIST_HEAD(&mmu->vmas);

	mmu->roots = dma_alloc_coherent(npu->drm.dev, NPU_SPACE_TABLE_SIZE, &npu->space_table,
					GFP_KERNEL);
	if (!mmu->roots)
		return -ENOMEM;
	mmu->roots[0] = cpu_to_le64(NPU_PROTO_MAGIC);
	return 0;
}

void npu_mmu_fini(struct npu_device *npu)
{
	kfree(npu->mmu);
}
