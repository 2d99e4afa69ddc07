// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The reset handshake; recovery from hangs, crashes, migration and sleep; and the crash dump. */

#include <linux/cleanup.h>
#include <linux/devcoredump.h>
#include <linux/interrupt.h>
#include <linux/random.h>
#include <linux/seq_buf.h>
#include <linux/vmalloc.h>

#include <drm/drm_managed.h>
#include <drm/drm_print.h>

#include "npu_device.h"
#include "npu_engine.h"
#include "npu_params.h"
#include "npu_reset.h"
#include "npu_trace.h"
#include "npu_unmap.h"
#include "npu_watchdog.h"

#define NPU_RESET_POLL_MS 100U
#define NPU_MIN_RETRY_MS 500U
#define NPU_MAX_RETRY_MS 60000U

/* Waits in pieces: a guest that was frozen has then lost only one, and an end raises no interrupt.
 */
static int npu_reset_wait(struct npu_device *npu, u32 request)
{
	for (unsigned int left = npu_reset_timeout_ms(); left;) {
		const unsigned int piece = min(left, NPU_RESET_POLL_MS);

		if (npu_device_has_ended(npu))
			return -ESHUTDOWN;
		if (wait_event_timeout(npu->reset_wait, readl(&npu->header->reset_done) == request,
				       msecs_to_jiffies(piece)))
			return readl(&npu->header->reset_status) ? -EFAULT : 0;
		left -= piece;
	}
	return -ETIMEDOUT;
}

/* Starts a new session with a device that does not know us. */
static int npu_reset_meet(struct npu_device *npu)
{
	/* Neither zero nor all ones, which is what an absent BAR reads as. */
	WRITE_ONCE(npu->session, (get_random_u64() >> 2) + 1);
	if (readq(&npu->header->magic) != NPU_PROTO_MAGIC)
		return -ENXIO;
	if (readl(&npu->header->version) != NPU_PROTO_VERSION)
		return -EPROTONOSUPPORT;
	writeq(npu->session, &npu->header->session);
	return 0;
}

static void npu_reset_halt_engines(struct npu_device *npu)
{
	npu_for_each_engine(npu) {
		guard(mutex)(&engine->lock);
		engine->halted = true;
	}
}

/* Halts the engines. Returns zero once the device has confirmed that it touches no memory. */
int npu_reset_device(struct npu_device *npu)
{
	struct npu_proto_header __iomem *header = npu->header;
	u32 request;
	int ret;

	npu_unmap_halt(npu);
	npu_reset_halt_engines(npu);
	if (!npu_device_is_same(npu)) {
		npu->transport->restore(npu->transport);
		ret = npu_reset_meet(npu);
		if (ret)
			return ret;
	}
	npu_for_each_engine(npu)
		npu_ring_prepare_reset(&engine->ring);
	writeq(npu->space_table, &header->space_table);

	/* It must differ from an unanswered request, and from the last answer. */
	request = readl(&header->reset_request) + 1;
	if (request == readl(&header->reset_done))
		request++;
	writel(request, &header->reset_request);
	if (npu_device_has_ended(npu))
		return -ESHUTDOWN;
	npu->transport->doorbell(npu->transport, NPU_PROTO_VECTOR_CONTROL);
	return npu_reset_wait(npu, request);
}

const char *npu_reset_explain(int error)
{
	switch (error) {
	case -ESHUTDOWN:
		return "npud has ended";
	case -EFAULT:
		return "its DMA fails; give QEMU a memory-backend-memfd with share=on";
	case -ENXIO:
		return "it is not on the bus";
	case -EPROTONOSUPPORT:
		return "it speaks another protocol; use npud and npu.ko of one release";
	case -ENOENT:
		return "it has come back without one of its engines; bind the driver again";
	default:
		return "it did not confirm a reset";
	}
}

/* With no error, lets the engines go on. Otherwise fails every job and ioctl until then. */
void npu_reset_conclude(struct npu_device *npu, int error)
{
	const bool cookie = dma_fence_begin_signalling();

	if (error)
		WRITE_ONCE(npu->error, error);
	else
		npu_unmap_restart(npu);
	npu_for_each_engine(npu) {
		guard(mutex)(&engine->lock);
		npu_engine_restart(engine, error);
	}
	WRITE_ONCE(npu->error, error);
	dma_fence_end_signalling(cookie);
}

static irqreturn_t npu_reset_irq(int irq, void *data)
{
	struct npu_device *npu = data;

	/* A wedged device has spoken. If that is to refuse a retry, the retry sets a new time. */
	if (READ_ONCE(npu->error) == -EIO)
		mod_delayed_work(npu->reset_wq, &npu->reset_work, 0);
	wake_up(&npu->reset_wait);
	npu_unmap_poll(npu);
	npu_device_check(npu);
	return IRQ_HANDLED;
}

static void npu_reset_dump_work(struct work_struct *work)
{
	struct npu_device *npu = container_of(work, struct npu_device, dump_work);
	void *copy = vmalloc(npu->dump_size);

	if (copy) {
		memcpy(copy, npu->dump, npu->dump_size);
		dev_coredumpv(npu->drm.dev, copy, npu->dump_size, GFP_KERNEL);
	}
	/* Gives the buffer back to npu_reset_dump(). */
	smp_store_release(&npu->dump_size, 0);
}

/* devcoredump allocates, so the text is made here and handed over by another worker. */
static void npu_reset_dump(struct npu_device *npu, const char *cause, int result)
{
	struct seq_buf text;

	/* Pairs with npu_reset_dump_work(). */
	if (smp_load_acquire(&npu->dump_size))
		return;

	seq_buf_init(&text, npu->dump, NPU_DUMP_SIZE);
	seq_buf_printf(&text, "driver: npu\ncause: %s\nreset: %s\ntime_ns: %llu\n", cause,
		       result ? "not confirmed" : "confirmed", ktime_get_ns());
	npu_for_each_engine(npu)
		npu_watchdog_describe(engine, &text);

	npu->dump_size = seq_buf_used(&text);
	queue_work(npu->slow_wq, &npu->dump_work);
}

/* A reset of a device that has clients. It may be another npud that answers. */
static int npu_reset_again(struct npu_device *npu)
{
	int ret = npu_reset_device(npu);

	npu_for_each_engine(npu) {
		if (!ret && !readl(&npu->header->engines[engine->id].present))
			ret = -ENOENT;
		/* A job that did complete must not run twice. */
		npu_engine_poll(engine);
	}
	return ret;
}

/* A silent device still has our last request, and raises an interrupt when it gets to that. */
static void npu_reset_plan_retry(struct npu_device *npu, int result)
{
	const bool silent = result == -ETIMEDOUT;

	npu->retry_ms = clamp(silent ? 2 * npu->retry_ms : 0, NPU_MIN_RETRY_MS, NPU_MAX_RETRY_MS);
	mod_delayed_work(npu->reset_wq, &npu->reset_work, msecs_to_jiffies(npu->retry_ms));
	if (silent && readl(&npu->header->reset_done) == readl(&npu->header->reset_request))
		mod_delayed_work(npu->reset_wq, &npu->reset_work, 0);
}

static void npu_reset_settle(struct npu_device *npu, u64 old_session, int result)
{
	if (!result) {
		npu_watchdog_judge(npu, npu->session != old_session);
		if (npu->error)
			drm_notice(&npu->drm, "the device is back\n");
		npu_reset_conclude(npu, 0);
		return;
	}

	/* Until now it may have been writing, so unmapped pages stayed ours. */
	if (npu->error && result == -ESHUTDOWN && !npu->memory->in_device)
		npu_unmap_abandon(npu);
	if (!npu->error) {
		npu->retry_ms = 0;
		drm_err(&npu->drm, "the device is wedged: %s\n", npu_reset_explain(result));
		npu_reset_conclude(npu, -EIO);
	}
	npu_reset_plan_retry(npu, result);
}

static void npu_reset_retry(struct npu_device *npu)
{
	const u64 session = npu->session;

	npu_reset_settle(npu, session, npu_reset_again(npu));
}

static void npu_reset_recover(struct npu_device *npu, bool crashed)
{
	const char *cause = crashed ? "crash" : "hang";
	const u64 session = npu->session;
	int ret;

	if (!npu_device_is_same(npu))
		cause = "migration";
	dev_notice_ratelimited(npu->drm.dev, "resetting the device after a %s\n", cause);
	ret = npu_reset_again(npu);
	atomic_inc(&npu->reset_count);
	trace_npu_reset(npu_device_minor(npu), atomic_read(&npu->reset_count), crashed, ret);
	npu_reset_dump(npu, cause, ret);
	npu_reset_settle(npu, session, ret);
}

static void npu_reset_work(struct work_struct *work)
{
	struct npu_device *npu = container_of(work, struct npu_device, reset_work.work);
	const bool cookie = dma_fence_begin_signalling();
	const bool crashed = !npu_device_is_running(npu);
	bool hung = false;

	/* The reset before this one may have dealt with the cause. */
	npu_for_each_engine(npu)
		hung |= npu_watchdog_wants_reset(engine);
	if (npu->error)
		npu_reset_retry(npu);
	else if (crashed || hung)
		npu_reset_recover(npu, crashed);
	dma_fence_end_signalling(cookie);
}

/* Recovery is off until npu_reset_enable(). */
int npu_reset_init(struct npu_device *npu)
{
	init_waitqueue_head(&npu->reset_wait);
	INIT_WORK(&npu->dump_work, npu_reset_dump_work);
	INIT_DELAYED_WORK(&npu->reset_work, npu_reset_work);
	disable_delayed_work(&npu->reset_work);
	npu->session = get_random_u64() | 1;
	npu->dump = drmm_kmalloc(&npu->drm, NPU_DUMP_SIZE, GFP_KERNEL);
	if (!npu->dump)
		return -ENOMEM;
	return devm_request_irq(npu->drm.dev, npu->transport->irqs[NPU_PROTO_VECTOR_CONTROL],
				npu_reset_irq, 0, "npu-control", npu);
}

/* Also looks for a crash that came while recovery was off. */
void npu_reset_enable(struct npu_device *npu)
{
	enable_delayed_work(&npu->reset_work);
	mod_delayed_work(npu->reset_wq, &npu->reset_work, 0);
}

void npu_reset_disable(struct npu_device *npu)
{
	disable_delayed_work_sync(&npu->reset_work);
	flush_work(&npu->dump_work);
}

/* Gives the jobs on the device one budget to end in, and stops it. The rest wait for the resume. */
void npu_reset_suspend(struct npu_device *npu)
{
	npu_reset_disable(npu);
	if (npu->error)
		return;

	npu_reset_halt_engines(npu);
	npu_for_each_engine(npu)
		wait_event_timeout(engine->irq_wait, !READ_ONCE(engine->ring.busy),
				   msecs_to_jiffies(npu_job_timeout_ms()));
	npu_reset_again(npu);
}

void npu_reset_resume(struct npu_device *npu)
{
	const bool cookie = dma_fence_begin_signalling();

	npu_reset_retry(npu);
	dma_fence_end_signalling(cookie);
	npu_reset_enable(npu);
}
