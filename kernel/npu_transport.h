/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef NPU_TRANSPORT_H
#define NPU_TRANSPORT_H

#include <linux/types.h>

#include <npu_protocol.h>

struct npu_memory_ops;

/**
 * struct npu_transport - All that the driver needs from a bus.
 * @name: For people.
 * @memory: Where buffers live: npu_heap_memory or npu_shmem_memory.
 * @front: The header and the rings.
 * @bar: For a heap: all that @front starts, mapped write-back and coherent with the device.
 * @physical: Its address for user mappings, aligned to a page.
 * @size: Its length.
 * @irqs: The interrupt for each protocol vector.
 * @doorbell: Rings a doorbell, ordered after earlier writes to memory. It can stall the
 *	CPU for seconds if nobody answers, so it is used sparingly on a device in trouble.
 * @restore: Programs a device that has lost its bus state, as in a migration.
 *
 * It must stay valid until npu_remove() returns, and is not used afterwards.
 */
struct npu_transport {
	const char *name;
	const struct npu_memory_ops *memory;
	struct npu_proto_front __iomem *front;
	void *bar;
	phys_addr_t physical;
	u64 size;
	int irqs[NPU_PROTO_VECTORS];
	void (*doorbell)(struct npu_transport *transport, unsigned int vector);
	void (*restore)(struct npu_transport *transport);
};

#endif
