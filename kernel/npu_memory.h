/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef NPU_MEMORY_H
#define NPU_MEMORY_H

#include <linux/types.h>

struct dma_buf;
struct npu_bo;
struct npu_client;
struct npu_device;
struct npu_job;
struct npu_mapping;
struct npu_range;

/**
 * struct npu_memory_ops - How a kind of device reaches buffers.
 * @in_device: They are in the device, and do not outlive its power.
 * @init: Prepares for the first reset.
 * @start: Follows it. Takes the header's memory, and returns how much may be used.
 * @detach: Lets go of a removed device; with stopped false it may still be running.
 * @fini: Follows the last buffer and client, whether or not @init was called.
 * @close: Optional: a client has gone. On the fence signalling path.
 * @create: Makes a zeroed buffer of whole pages.
 * @import: Makes one of another driver's dma-buf.
 * @map: Sets the device address.
 * @unmap: Calls npu_mapping_free() once the device cannot use the address.
 * @pfn: A page of a buffer that is not foreign, under the device's removal_lock. Returns
 *	zero without memory.
 * @write_page: Fills the start of a page.
 * @add_range: Checks a job's range, and sets the job's CPU work for it.
 * @before_job: For a job with copies, once its dependencies are done.
 * @after_job: For one with CPU work, before its fence signals.
 */
struct npu_memory_ops {
	bool in_device;
	int (*init)(struct npu_device *npu);
	s64 (*start)(struct npu_device *npu, u64 size);
	void (*detach)(struct npu_device *npu, bool stopped);
	void (*fini)(struct npu_device *npu);
	void (*close)(struct npu_client *client);

	struct npu_bo *(*create)(struct npu_device *npu, size_t size);
	struct npu_bo *(*import)(struct npu_device *npu, struct dma_buf *dma_buf);
	int (*map)(struct npu_mapping *mapping);
	void (*unmap)(struct npu_mapping *mapping);
	unsigned long (*pfn)(struct npu_bo *bo, pgoff_t index);
	void (*write_page)(struct npu_bo *bo, pgoff_t index, const void *data, size_t size);

	int (*add_range)(struct npu_job *job, const struct npu_range *range);
	void (*before_job)(struct npu_job *job);
	void (*after_job)(struct npu_job *job);
};

extern const struct npu_memory_ops npu_heap_memory;
extern const struct npu_memory_ops npu_shmem_memory;

#endif
