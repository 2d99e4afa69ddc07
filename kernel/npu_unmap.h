/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef NPU_UNMAP_H
#define NPU_UNMAP_H

#include <linux/workqueue.h>

struct npu_device;
struct npu_unmap_queue;

/**
 * struct npu_unmap - A request that the device let go of memory.
 * @link: In the queue.
 * @space: The address space.
 * @address: The first device address.
 * @size: The length.
 * @done: Runs on the slow workqueue once it has, or will never be heard again.
 */
struct npu_unmap {
	struct list_head link;
	u32 space;
	u64 address;
	u64 size;
	struct work_struct done;
};

struct npu_unmap_queue *npu_unmap_queue_create(void);
void npu_unmap_send(struct npu_device *npu, struct npu_unmap *unmap, work_func_t done);
void npu_unmap_poll(struct npu_device *npu);

void npu_unmap_halt(struct npu_device *npu);
void npu_unmap_abandon(struct npu_device *npu);
void npu_unmap_restart(struct npu_device *npu);

#endif
