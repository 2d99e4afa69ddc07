// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A device's life: checking its header, bringing it up, and taking it away from its clients. */

#include <linux/cleanup.h>
#include <linux/wait_bit.h>

#include <drm/drm_drv.h>
#include <drm/drm_managed.h>
#include <drm/drm_print.h>

#include "npu_debugfs.h"
#include "npu_device.h"
#include "npu_drv.h"
#include "npu_engine.h"
#include "npu_probe.h"
#include "npu_quota.h"
#include "npu_reset.h"
#include "npu_unmap.h"

/* Of either kind of memory. It keeps every sum of charges far from an overflow. */
#define NPU_MAX_MEMORY BIT_ULL(48)

bool npu_detect(const struct npu_transport *transport)
{
	return readq(&transport->front->header.magic) == NPU_PROTO_MAGIC;
}

static int npu_read_engines(struct npu_device *npu)
{
	npu_for_each_engine(npu) {
		const struct npu_proto_engine __iomem *wire = &npu->header->engines[engine->id];

		if (!readl(&wire->present)) {
			__clear_bit(engine->id, &npu->engine_mask);
			continue;
		}
		engine->capabilities_size = readl(&wire->capabilities_size);
		if (engine->capabilities_size > sizeof(engine->capabilities))
			return -EPROTO;
		memcpy_fromio(engine->capabilities, wire->capabilities, engine->capabilities_size);
		npu_copy_text(engine->description, wire->description,
			      sizeof(engine->description) - 1);
	}
	return npu->engine_mask ? 0 : -EPROTO;
}

static int npu_read_memory(struct npu_device *npu)
{
	const u64 programs = readq(&npu->header->program_memory);
	const u64 size = readq(&npu->header->memory);
	s64 usable;

	if (!size || !IS_ALIGNED(size, NPU_PROTO_ALIGN) || max(size, programs) > NPU_MAX_MEMORY)
		return -EPROTO;
	usable = npu->memory->start(npu, size);
	if (usable < 0)
		return usable;
	npu->quota->total = (struct npu_usage){ .memory = usable, .programs = programs };
	return 0;
}

/* Runs when the last file has gone, which can be long after npu_remove(). */
static void npu_release(struct drm_device *drm, void *unused)
{
	struct npu_device *npu = to_npu_device(drm);

	/* All that a job can still be waiting for is another driver's fence. */
	wait_var_event(&npu->live_jobs, !atomic_read(&npu->live_jobs));
	/* Contexts end on the slow workqueue, after a grace period, and use the other two. */
	rcu_barrier();
	if (npu->slow_wq)
		destroy_workqueue(npu->slow_wq);
	if (npu->sched_wq)
		destroy_workqueue(npu->sched_wq);
	if (npu->reset_wq)
		destroy_workqueue(npu->reset_wq);
	npu->memory->fini(npu);
	npu_quota_destroy(npu->quota);
	kfree(npu->unmaps);
}

static int npu_init(struct npu_device *npu, struct npu_transport *transport)
{
	int ret;

	npu->transport = transport;
	npu->header = &transport->front->header;
	npu->memory = transport->memory;
	spin_lock_init(&npu->mappings_lock);
	init_rwsem(&npu->removal_lock);

	/* Actions run last to first, so the engines outlive npu_release(). */
	for (u32 id = 0; id < NPU_ENGINES; id++) {
		ret = npu_engine_create(npu, id);
		if (ret)
			return ret;
		__set_bit(id, &npu->engine_mask);
	}
	ret = drmm_add_action(&npu->drm, npu_release, NULL);
	if (ret)
		return ret;

	npu->quota = npu_quota_create();
	npu->unmaps = npu_unmap_queue_create();
	npu->sched_wq = alloc_workqueue("npu-sched", WQ_MEM_RECLAIM | WQ_UNBOUND, 0);
	npu->reset_wq = alloc_ordered_workqueue("npu-reset", WQ_MEM_RECLAIM);
	npu->slow_wq = alloc_workqueue("npu-slow", WQ_UNBOUND, 0);
	if (!npu->quota || !npu->unmaps || !npu->sched_wq || !npu->reset_wq || !npu->slow_wq)
		return -ENOMEM;

	ret = npu_reset_init(npu);
	if (ret)
		return ret;
	return npu->memory->init(npu);
}

static int npu_start(struct npu_device *npu)
{
	struct device *dev = npu->drm.dev;
	int ret;

	/* This stops what an earlier driver left running, and makes the header valid. */
	ret = npu_reset_device(npu);
	if (ret)
		return dev_err_probe(dev, ret, "the device does not answer: %s\n",
				     npu_reset_explain(ret));
	ret = npu_read_engines(npu);
	if (ret)
		return dev_err_probe(dev, ret, "the device describes its engines wrongly\n");
	ret = npu_read_memory(npu);
	if (ret)
		return dev_err_probe(dev, ret, "the device describes its memory wrongly\n");

	npu_reset_conclude(npu, 0);
	npu_reset_enable(npu);
	return drm_dev_register(&npu->drm, 0);
}

/* From here on nothing touches the device. With stopped false, it may still be running. */
static void npu_detach(struct npu_device *npu, bool stopped)
{
	npu_reset_conclude(npu, -ENODEV);
	scoped_guard(rwsem_write, &npu->removal_lock) {
		npu->detached = true;
		npu->memory->detach(npu, stopped);
	}
	npu_unmap_abandon(npu);
}

/**
 * npu_probe() - Bring up a device that a transport has found.
 * @dev: The bus's device, during its probe.
 * @transport: How to reach it. npu_detect() must have accepted it.
 *
 * Return: the device, or an error pointer.
 */
struct npu_device *npu_probe(struct device *dev, struct npu_transport *transport)
{
	const u32 version = readl(&transport->front->header.version);
	struct npu_device *npu;
	int ret;

	if (version != NPU_PROTO_VERSION) {
		dev_err(dev, "the device speaks protocol %u and this driver %u: upgrade %s\n",
			version, NPU_PROTO_VERSION,
			version < NPU_PROTO_VERSION ? "npud, and start QEMU again" : "npu.ko");
		return ERR_PTR(-EPROTONOSUPPORT);
	}

	npu = devm_drm_dev_alloc(dev, &npu_drm_driver, struct npu_device, drm);
	if (IS_ERR(npu))
		return npu;
	ret = npu_init(npu, transport);
	if (ret)
		return ERR_PTR(ret);

	ret = npu_start(npu);
	if (ret) {
		npu_reset_disable(npu);
		npu_detach(npu, true);
		return ERR_PTR(ret);
	}
	npu_debugfs_init(npu);
	return npu;
}

/**
 * npu_remove() - Take a device away, whatever its clients are doing.
 * @npu: The device, during the bus's remove.
 */
void npu_remove(struct npu_device *npu)
{
	int ret;

	drm_dev_unplug(&npu->drm);
	npu_reset_disable(npu);

	ret = npu_reset_device(npu);
	if (ret == -ETIMEDOUT)
		drm_notice(&npu->drm, "the device did not confirm that it stopped\n");
	npu_detach(npu, ret != -ETIMEDOUT);
}
