// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Memory is reused only once the device has said that it can no longer touch it. */

#include <linux/slab.h>

#include "npu_device.h"
#include "npu_unmap.h"

enum npu_unmap_state {
	NPU_UNMAP_HALTED,
	NPU_UNMAP_RUNNING,
	NPU_UNMAP_ABANDONED,
};

/**
 * struct npu_unmap_queue - The driver's end of the header's unmaps.
 * @lock: Protects the rest.
 * @state: Whether requests wait, go to the device, or count as done at once.
 * @waiting: Requests for which the header has no room.
 * @sent: Those that are there, oldest first.
 * @sent_count: As in the header.
 * @done_count: What we have taken of the header's.
 */
struct npu_unmap_queue {
	spinlock_t lock; /* taken in the control interrupt */
	enum npu_unmap_state state;
	struct list_head waiting;
	struct list_head sent;
	u32 sent_count;
	u32 done_count;
};

/* It starts out halted, and is freed with kfree(). Returns NULL without memory. */
struct npu_unmap_queue *npu_unmap_queue_create(void)
{
	struct npu_unmap_queue *queue = kzalloc(sizeof(*queue), GFP_KERNEL);

	if (!queue)
		return NULL;

	spin_lock_init(&queue->lock);
	INIT_LIST_HEAD(&queue->waiting);
	INIT_LIST_HEAD(&queue->sent);
	return queue;
}

static void npu_unmap_finish_first(struct npu_device *npu, struct list_head *list)
{
	struct npu_unmap *unmap = list_first_entry(list, struct npu_unmap, link);

	list_del(&unmap->link);
	queue_work(npu->slow_wq, &unmap->done);
}

static void npu_unmap_write(struct npu_device *npu)
{
	struct npu_unmap_queue *queue = npu->unmaps;
	const u32 before = queue->sent_count;
	struct npu_unmap *unmap, *next;

	list_for_each_entry_safe(unmap, next, &queue->waiting, link) {
		struct npu_proto_unmap __iomem *wire =
			&npu->header->unmaps[queue->sent_count % NPU_PROTO_UNMAP_SLOTS];

		if (queue->sent_count - queue->done_count == NPU_PROTO_UNMAP_SLOTS)
			break;
		writeq_relaxed(unmap->address, &wire->address);
		writeq_relaxed(unmap->size, &wire->size);
		writel_relaxed(unmap->space, &wire->space);
		list_move_tail(&unmap->link, &queue->sent);
		queue->sent_count++;
	}
	if (queue->sent_count == before)
		return;

	/* Ordered after the requests, and after the page table entries that were cleared. */
	writel(queue->sent_count, &npu->header->unmaps_sent);
	if (npu_device_check(npu))
		npu->transport->doorbell(npu->transport, NPU_PROTO_VECTOR_CONTROL);
}

static void npu_unmap_advance(struct npu_device *npu)
{
	struct npu_unmap_queue *queue = npu->unmaps;

	lockdep_assert_held(&queue->lock);
	if (queue->state == NPU_UNMAP_RUNNING)
		npu_unmap_write(npu);
	while (queue->state == NPU_UNMAP_ABANDONED && !list_empty(&queue->waiting))
		npu_unmap_finish_first(npu, &queue->waiting);
}

void npu_unmap_send(struct npu_device *npu, struct npu_unmap *unmap, work_func_t done)
{
	INIT_WORK(&unmap->done, done);

	spin_lock_irq(&npu->unmaps->lock);
	list_add_tail(&unmap->link, &npu->unmaps->waiting);
	npu_unmap_advance(npu);
	spin_unlock_irq(&npu->unmaps->lock);
}

static void npu_unmap_reap(struct npu_device *npu)
{
	struct npu_unmap_queue *queue = npu->unmaps;
	u32 done;

	if (list_empty(&queue->sent))
		return;
	done = readl(&npu->header->unmaps_done);
	if (done - queue->done_count > queue->sent_count - queue->done_count ||
	    !npu_device_is_same(npu))
		return;

	for (; queue->done_count != done; queue->done_count++)
		npu_unmap_finish_first(npu, &queue->sent);
	npu_unmap_advance(npu);
}

/* Finishes the requests that the device has answered. */
void npu_unmap_poll(struct npu_device *npu)
{
	unsigned long flags;

	spin_lock_irqsave(&npu->unmaps->lock, flags);
	npu_unmap_reap(npu);
	spin_unlock_irqrestore(&npu->unmaps->lock, flags);
}

static void npu_unmap_enter(struct npu_device *npu, enum npu_unmap_state state)
{
	struct npu_unmap_queue *queue = npu->unmaps;

	spin_lock_irq(&queue->lock);
	list_splice_init(&queue->sent, &queue->waiting);
	queue->state = state;
	if (state == NPU_UNMAP_RUNNING) {
		queue->sent_count = readl(&npu->header->unmaps_sent);
		queue->done_count = queue->sent_count;
	}
	npu_unmap_advance(npu);
	spin_unlock_irq(&queue->lock);
}

/* A reset drops the requests that the device has, so they wait to be sent again. */
void npu_unmap_halt(struct npu_device *npu)
{
	npu_unmap_enter(npu, NPU_UNMAP_HALTED);
}

/* For a device that touches no memory until it is reset again, if ever. */
void npu_unmap_abandon(struct npu_device *npu)
{
	npu_unmap_enter(npu, NPU_UNMAP_ABANDONED);
}

/* Follows a confirmed reset. */
void npu_unmap_restart(struct npu_device *npu)
{
	npu_unmap_enter(npu, NPU_UNMAP_RUNNING);
}
