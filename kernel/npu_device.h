/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef NPU_DEVICE_H
#define NPU_DEVICE_H

#include <linux/io-64-nonatomic-lo-hi.h>
#include <linux/rwsem.h>
#include <linux/wait.h>
#include <linux/workqueue.h>

#include <drm/drm_device.h>
#include <drm/drm_file.h>
#include <drm/npu_accel.h>

#include "npu_memory.h"
#include "npu_transport.h"

#define NPU_ENGINES NPU_PROTO_ENGINES
#define NPU_DUMP_SIZE 16384

struct npu_engine;
struct npu_heap;
struct npu_mmu;
struct npu_quota;
struct npu_unmap_queue;

/**
 * struct npu_device - One device. It outlives its transport while files are open.
 * @drm: The DRM device.
 * @transport: The bus. Used only inside drm_dev_enter(), by an engine that is not
 *	halted, and by the interrupt handlers and reset work, which removal stops.
 * @header: The device's controls, under the same rule.
 * @session: What the header shows for as long as the device is the one that we reset.
 * @engines: By &enum drm_npu_engine; see npu_for_each_engine().
 * @engine_mask: Those that the device has.
 * @error: Zero, -EIO while wedged, or -ENODEV once removed.
 * @live_jobs: Jobs that have not been freed.
 * @memory: How it reaches buffers.
 * @heap: The state of npu_heap_memory.
 * @mmu: The state of npu_shmem_memory.
 * @space_table: The DMA address of the latter's root.
 * @quota: Who is charged for what.
 * @unmaps: Memory that the device has yet to let go of.
 * @mappings_lock: Protects each buffer's list of mappings.
 * @removal_lock: Holds off page faults and DMA calls while memory leaves a removed device.
 * @detached: It has left.
 * @sched_wq: Runs the schedulers, and the CPU's work before and after jobs.
 * @reset_wq: Runs the schedulers' timeouts and @reset_work, one at a time.
 * @reset_work: Recovers from a hang or a crash, and retries while the device is wedged.
 * @reset_wait: Woken by the control interrupt.
 * @retry_ms: How long a wedged device is left alone.
 * @reset_count: Recoveries so far.
 * @slow_wq: Work that may allocate or take reservation locks, which no fence waits for.
 * @dump_work: Hands @dump to devcoredump.
 * @dump_size: Non-zero while @dump_work owns @dump.
 * @dump: The state at the last fault, as text, in NPU_DUMP_SIZE bytes.
 */
struct npu_device {
	struct drm_device drm;
	struct npu_transport *transport;
	struct npu_proto_header __iomem *header;
	u64 session;

	struct npu_engine *engines[NPU_ENGINES];
	unsigned long engine_mask;
	int error;
	atomic_t live_jobs;

	const struct npu_memory_ops *memory;
	struct npu_heap *heap;
	struct npu_mmu *mmu;
	dma_addr_t space_table;
	struct npu_quota *quota;
	struct npu_unmap_queue *unmaps;
	spinlock_t mappings_lock; /* innermost */
	struct rw_semaphore removal_lock;
	bool detached;

	struct workqueue_struct *sched_wq;
	struct workqueue_struct *reset_wq;
	struct delayed_work reset_work;
	wait_queue_head_t reset_wait;
	unsigned int retry_ms;
	atomic_t reset_count;

	struct workqueue_struct *slow_wq;
	struct work_struct dump_work;
	size_t dump_size;
	char *dump;
};

static inline struct npu_device *to_npu_device(struct drm_device *drm)
{
	return container_of(drm, struct npu_device, drm);
}

/* The N of accelN or renderDN. */
static inline u32 npu_device_minor(const struct npu_device *npu)
{
	return (npu->drm.accel ?: npu->drm.render)->index;
}

/* Returns zero, or what an ioctl must fail with. */
static inline int npu_device_error(struct drm_device *drm)
{
	return READ_ONCE(to_npu_device(drm)->error);
}

/* After a migration the BAR is another device's, or nobody's. What was read before a yes holds. */
static inline bool npu_device_is_same(const struct npu_device *npu)
{
	return readq(&npu->header->session) == READ_ONCE(npu->session);
}

static inline bool npu_device_has_ended(const struct npu_device *npu)
{
	return readl(&npu->header->life) & NPU_PROTO_LIFE_ENDED;
}

static inline bool npu_device_is_running(const struct npu_device *npu)
{
	return !readl(&npu->header->stopped) && !npu_device_has_ended(npu) &&
	       npu_device_is_same(npu);
}

/* A wedged device is retried at a pace of its own. */
static inline void npu_device_recover(struct npu_device *npu)
{
	if (!READ_ONCE(npu->error))
		mod_delayed_work(npu->reset_wq, &npu->reset_work, 0);
}

/* Not every way to fail raises an interrupt. Returns whether the device is running. */
static inline bool npu_device_check(struct npu_device *npu)
{
	if (npu_device_is_running(npu))
		return true;
	npu_device_recover(npu);
	return false;
}

#endif
