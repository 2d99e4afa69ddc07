/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef NPU_BO_H
#define NPU_BO_H

#include <linux/iosys-map.h>
#include <linux/kref.h>

#include <drm/drm_gem.h>
#include <drm/drm_gem_shmem_helper.h>

struct drm_file;
struct drm_npu_range;
struct npu_client;

/**
 * struct npu_bo - A buffer object.
 * @base: The GEM object.
 * @shmem: The same, if it is a DMA device's own.
 * @owner: Who is charged for it. A foreign one has none until its first handle.
 * @mappings: One for each client that uses it.
 * @traced: It has had a handle, so traces know it by @traced_address.
 * @traced_address: Its device address for @owner.
 * @lost: Its contents went with the device. Under the device's removal_lock.
 * @untracked_session: If not zero, they are lost once the device's session is another.
 * @foreign_map: The kernel's mapping of a foreign buffer, if it has one.
 */
struct npu_bo {
	union {
		struct drm_gem_object base;
		struct drm_gem_shmem_object shmem;
	};
	struct npu_client *owner;
	struct list_head mappings;
	bool traced;
	u64 traced_address;
	bool lost;
	u64 untracked_session;
	struct iosys_map foreign_map;
};

/**
 * struct npu_mapping - A buffer as one client's commands name it.
 * @ref: Held by that client's handles, jobs and programs.
 * @link: In the buffer's list.
 * @bo: A reference to the buffer.
 * @client: A reference to the client.
 * @address: The device address.
 * @private: For the kind of memory.
 */
struct npu_mapping {
	struct kref ref;
	struct list_head link;
	struct npu_bo *bo;
	struct npu_client *client;
	u64 address;
	void *private;
};

/**
 * struct npu_range - Part of a buffer, checked against its size.
 * @mapping: A reference to the buffer.
 * @offset: The first byte.
 * @size: The length.
 * @flags: DRM_NPU_RANGE_*.
 */
struct npu_range {
	struct npu_mapping *mapping;
	u64 offset;
	u64 size;
	u32 flags;
};

static inline struct npu_bo *to_npu_bo(struct drm_gem_object *obj)
{
	return container_of(obj, struct npu_bo, base);
}

static inline bool npu_bo_is_foreign(const struct npu_bo *bo)
{
	return bo->base.import_attach;
}

struct npu_bo *npu_bo_create(struct npu_client *client, u64 size);
void npu_bo_fini(struct npu_bo *bo);
int npu_bo_copy_from_user(struct npu_bo *bo, const void __user *from, u64 size);
bool npu_bo_is_lost(struct npu_bo *bo);

struct npu_mapping *npu_mapping_create(struct npu_client *client, struct npu_bo *bo);
struct npu_mapping *npu_mapping_find(struct npu_client *client, struct npu_bo *bo);
void npu_mapping_put(struct npu_mapping *mapping);
void npu_mapping_free(struct npu_mapping *mapping);

int npu_range_lookup(struct npu_range *range, struct drm_file *file,
		     const struct drm_npu_range *from);

#endif
