// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What buffers have in common wherever they live: their charge, and their device addresses. */

#include <linux/cleanup.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include <drm/drm_drv.h>

#include "npu_bo.h"
#include "npu_client.h"
#include "npu_trace.h"

struct npu_bo *npu_bo_create(struct npu_client *client, u64 size)
{
	struct npu_device *npu = client->device;
	struct npu_bo *bo;
	int ret;

	ret = npu_quota_charge(npu->quota, &client->account, size);
	if (ret)
		return ERR_PTR(ret);
	bo = npu->memory->create(npu, PAGE_ALIGN(size));
	if (IS_ERR(bo)) {
		npu_quota_uncharge(npu->quota, &client->account, size);
		return bo;
	}
	INIT_LIST_HEAD(&bo->mappings);
	bo->owner = npu_client_get(client);
	return bo;
}

/* Called as the buffer's memory comes free. */
void npu_bo_fini(struct npu_bo *bo)
{
	struct npu_client *owner = bo->owner;

	if (!owner)
		return;
	if (bo->traced)
		trace_npu_bo_destroy(owner->id, bo->traced_address, bo->base.size,
				     npu_bo_is_foreign(bo));
	npu_quota_uncharge(owner->device->quota, &owner->account, bo->base.size);
	npu_client_put(owner);
}

static int npu_bo_write_page(struct npu_bo *bo, pgoff_t index, const void *data, size_t size)
{
	int cookie;

	cond_resched();
	if (fatal_signal_pending(current))
		return -EINTR;
	if (!drm_dev_enter(bo->base.dev, &cookie))
		return -ENODEV;
	to_npu_device(bo->base.dev)->memory->write_page(bo, index, data, size);
	drm_dev_exit(cookie);
	return 0;
}

int npu_bo_copy_from_user(struct npu_bo *bo, const void __user *from, u64 size)
{
	/* A user can make a fault last for ever, so none is taken inside drm_dev_enter(). */
	void *bounce = kmalloc(PAGE_SIZE, GFP_KERNEL);
	int ret = bounce ? 0 : -ENOMEM;

	for (u64 done = 0; done < size && !ret; done += PAGE_SIZE) {
		const size_t piece = min_t(u64, size - done, PAGE_SIZE);

		if (copy_from_user(bounce, from + done, piece))
			ret = -EFAULT;
		else
			ret = npu_bo_write_page(bo, done >> PAGE_SHIFT, bounce, piece);
	}
	kfree(bounce);
	return ret;
}

/* Waits for a removal that is under way, so all that was read before a "no" was intact. */
bool npu_bo_is_lost(struct npu_bo *bo)
{
	struct npu_device *npu = to_npu_device(bo->base.dev);
	const u64 session = READ_ONCE(bo->untracked_session);

	guard(rwsem_read)(&npu->removal_lock);
	if (!session)
		return bo->lost;
	return session != READ_ONCE(npu->session) || (!npu->detached && !npu_device_is_same(npu));
}

/* A foreign buffer is charged here: until now it had no client. */
struct npu_mapping *npu_mapping_create(struct npu_client *client, struct npu_bo *bo)
{
	struct npu_device *npu = client->device;
	struct npu_mapping *mapping;
	int ret;

	if (!bo->owner) {
		ret = npu_quota_charge(npu->quota, &client->account, bo->base.size);
		if (ret)
			return ERR_PTR(ret);
		bo->owner = npu_client_get(client);
	}

	mapping = kzalloc(sizeof(*mapping), GFP_KERNEL_ACCOUNT);
	if (!mapping)
		return ERR_PTR(-ENOMEM);
	kref_init(&mapping->ref);
	mapping->bo = bo;
	mapping->client = client;
	ret = npu->memory->map(mapping);
	if (ret) {
		kfree(mapping);
		return ERR_PTR(ret);
	}

	drm_gem_object_get(&bo->base);
	npu_client_get(client);
	spin_lock(&npu->mappings_lock);
	list_add(&mapping->link, &bo->mappings);
	spin_unlock(&npu->mappings_lock);
	return mapping;
}

/* Returns a reference, or NULL. */
struct npu_mapping *npu_mapping_find(struct npu_client *client, struct npu_bo *bo)
{
	struct npu_mapping *mapping, *found = NULL;

	spin_lock(&client->device->mappings_lock);
	list_for_each_entry(mapping, &bo->mappings, link) {
		if (mapping->client == client && kref_get_unless_zero(&mapping->ref)) {
			found = mapping;
			break;
		}
	}
	spin_unlock(&client->device->mappings_lock);
	return found;
}

static void npu_mapping_release(struct kref *ref)
{
	struct npu_mapping *mapping = container_of(ref, struct npu_mapping, ref);
	struct npu_device *npu = mapping->client->device;

	spin_lock(&npu->mappings_lock);
	list_del(&mapping->link);
	spin_unlock(&npu->mappings_lock);
	npu_quota_begin_free(npu->quota);
	npu->memory->unmap(mapping);
}

/* May be called on the fence signalling path. */
void npu_mapping_put(struct npu_mapping *mapping)
{
	if (mapping)
		kref_put(&mapping->ref, npu_mapping_release);
}

void npu_mapping_free(struct npu_mapping *mapping)
{
	struct npu_quota *quota = mapping->client->device->quota;

	drm_gem_object_put(&mapping->bo->base);
	npu_client_put(mapping->client);
	kfree(mapping);
	npu_quota_end_free(quota);
}

/* Does not check the flags. The caller puts the mapping, also after a failure. */
int npu_range_lookup(struct npu_range *range, struct drm_file *file,
		     const struct drm_npu_range *from)
{
	struct drm_gem_object *obj;
	size_t size;

	if (!from->size)
		return -EINVAL;
	obj = drm_gem_object_lookup(file, from->handle);
	if (!obj)
		return -ENOENT;
	*range = (struct npu_range){
		.mapping = npu_mapping_find(file->driver_priv, to_npu_bo(obj)),
		.offset = from->offset,
		.size = from->size,
		.flags = from->flags,
	};
	size = obj->size;
	drm_gem_object_put(obj);

	if (!range->mapping)
		return -ENOENT;
	return range->offset > size || range->size > size - range->offset ? -EINVAL : 0;
}
