// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Contexts: bounded queues of jobs that remember their latest results. */

#include <linux/cleanup.h>
#include <linux/slab.h>

#include <drm/drm_file.h>

#include "npu_client.h"
#include "npu_compat.h"
#include "npu_context.h"
#include "npu_engine.h"
#include "npu_fence.h"
#include "npu_program.h"
#include "npu_trace.h"
#include "npu_watchdog.h"

/* One job on the device, and one behind it so that the engine need not wait for us. */
#define NPU_CONTEXT_IN_FLIGHT 2

static void npu_context_release_work(struct work_struct *work)
{
	struct npu_context *context =
		container_of(to_rcu_work(work), struct npu_context, release_work);

	drm_sched_wqueue_stop(&context->sched);
	drm_sched_entity_fini(&context->entity);
	drm_sched_fini(&context->sched);
	kfree(context);
}

static void npu_context_release(struct kref *ref)
{
	struct npu_context *context = container_of(ref, struct npu_context, ref);
	struct npu_program *program;
	unsigned long handle;

	npu_engine_forget_queue(context->queue.engine, &context->queue);
	xa_for_each(&context->programs, handle, program)
		npu_engine_put_program(context->queue.engine, program);
	xa_destroy(&context->programs);

	for (int i = 0; i < NPU_QUEUE_DEPTH; i++)
		npu_fence_put(context->history[i]);
	dma_fence_put(context->sent_copies);

	atomic_dec(&context->queue.client->context_count);
	npu_client_put(context->queue.client);
	INIT_RCU_WORK(&context->release_work, npu_context_release_work);
	queue_rcu_work(context->queue.engine->device->slow_wq, &context->release_work);
}

void npu_context_put(struct npu_context *context)
{
	kref_put(&context->ref, npu_context_release);
}

/* Returns a reference, or NULL. */
struct npu_context *npu_context_lookup(struct drm_file *file, u32 handle)
{
	struct npu_client *client = file->driver_priv;
	struct npu_context *context;

	xa_lock(&client->contexts);
	context = xa_load(&client->contexts, handle);
	if (context)
		kref_get(&context->ref);
	xa_unlock(&client->contexts);
	return context;
}

/* Returns a reference, or NULL. */
struct npu_program *npu_context_find_program(struct npu_context *context, u32 handle)
{
	struct npu_program *program;

	xa_lock(&context->programs);
	program = npu_program_get(xa_load(&context->programs, handle));
	xa_unlock(&context->programs);
	return program;
}

/* Drops the handle's reference. */
void npu_context_close(struct npu_context *context)
{
	trace_npu_context_destroy(context->queue.client->id, context->handle,
				  context->queue.engine->id, context->queue.id,
				  context->queue.priority);
	WRITE_ONCE(context->queue.closed, true);
	npu_context_put(context);
}

static struct npu_fence **npu_context_slot(struct npu_context *context, u64 seqno)
{
	lockdep_assert_held(&context->lock);
	return &context->history[seqno % NPU_QUEUE_DEPTH];
}

/* Takes the context's lock at a moment when its queue has room for one more job. */
int npu_context_lock_queue(struct npu_context *context, bool nonblock)
{
	struct npu_fence *oldest;
	int ret;

	do {
		if (mutex_lock_interruptible(&context->lock))
			return -ERESTARTSYS;
		oldest = *npu_context_slot(context, context->seqno + 1);
		if (!oldest || dma_fence_is_signaled(&oldest->base))
			return 0;

		dma_fence_get(&oldest->base);
		mutex_unlock(&context->lock);
		ret = nonblock ? -EBUSY : dma_fence_wait(&oldest->base, true);
		npu_fence_put(oldest);
	} while (!ret);
	return ret;
}

/* Records the next job's fence in the room that npu_context_lock_queue() found. */
void npu_context_append(struct npu_context *context, struct npu_fence *fence)
{
	struct npu_fence **slot = npu_context_slot(context, ++context->seqno);

	if (*slot && (*slot)->base.error)
		context->forgotten_failure = (*slot)->base.seqno;
	npu_fence_put(*slot);
	dma_fence_get(&fence->base);
	*slot = fence;
}

/* Returns a reference, NULL for a forgotten job that succeeded, or an error pointer. */
struct npu_fence *npu_context_find_fence(struct npu_context *context, u64 seqno)
{
	struct npu_fence *fence;

	if (mutex_lock_interruptible(&context->lock))
		return ERR_PTR(-ERESTARTSYS);

	if (!seqno || seqno > context->seqno) {
		fence = ERR_PTR(-EINVAL);
	} else if (context->seqno - seqno >= NPU_QUEUE_DEPTH) {
		fence = seqno <= context->forgotten_failure ? ERR_PTR(-ESTALE) : NULL;
	} else {
		fence = *npu_context_slot(context, seqno);
		dma_fence_get(&fence->base);
	}
	mutex_unlock(&context->lock);
	return fence;
}

struct npu_context *npu_context_create(struct npu_client *client, struct npu_engine *engine,
				       u32 priority, const struct drm_sched_backend_ops *ops)
{
	struct npu_device *npu = client->device;
	struct drm_gpu_scheduler *sched;
	struct npu_context *context;
	int ret;

	context = kzalloc(sizeof(*context), GFP_KERNEL_ACCOUNT);
	if (!context)
		return ERR_PTR(-ENOMEM);

	sched = &context->sched;
	ret = npu_compat_sched_init(sched, ops, npu->sched_wq, npu->reset_wq, NPU_CONTEXT_IN_FLIGHT,
				    msecs_to_jiffies(NPU_WATCHDOG_TICK_MS), npu->drm.dev);
	if (ret)
		goto free_context;
	ret = drm_sched_entity_init(&context->entity, DRM_SCHED_PRIORITY_NORMAL, &sched, 1, NULL);
	if (ret)
		goto end_scheduler;

	kref_init(&context->ref);
	context->queue.client = npu_client_get(client);
	context->queue.engine = engine;
	context->queue.priority = priority;
	context->queue.id = dma_fence_context_alloc(1);
	INIT_LIST_HEAD(&context->queue.link);
	INIT_LIST_HEAD(&context->queue.jobs);
	xa_init_flags(&context->programs, XA_FLAGS_ALLOC1);
	mutex_init(&context->lock);
	return context;

end_scheduler:
	drm_sched_fini(sched);
free_context:
	kfree(context);
	return ERR_PTR(ret);
}
