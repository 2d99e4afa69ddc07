// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * An engine: turns the schedulers' jobs into commands, and completions into fences.
 *
 * A job stays in its queue until it finishes. A reset throws away only the commands, and the jobs
 * are then sent again, so neither a scheduler nor a fence notices. A program that the device has
 * forgotten is loaded again for the next job that needs it.
 */

#include <linux/cleanup.h>
#include <linux/interrupt.h>
#include <linux/nospec.h>

#include <drm/drm_managed.h>

#include "npu_client.h"
#include "npu_engine.h"
#include "npu_fence.h"
#include "npu_job.h"
#include "npu_params.h"
#include "npu_program.h"
#include "npu_trace.h"

/* The device shares its time among the commands that it has, so nobody may take every slot. */
#define NPU_CLIENT_SLOTS 8
#define NPU_USER_SLOTS 20
#define NPU_UNLOAD_SLOTS 2
#define NPU_HIGH_PRIORITY_SLOTS 4
/* A job goes ahead of the end of the one before it only while this many are free. */
#define NPU_PLENTY_OF_SLOTS 20

static const char *const npu_engine_names[NPU_ENGINES] = {
	[DRM_NPU_ENGINE_NPU] = "npu",
	[DRM_NPU_ENGINE_GPU] = "gpu",
};

/* Returns the engine with this number, or NULL if the device has none. */
struct npu_engine *npu_engine_lookup(struct npu_device *npu, u32 id)
{
	if (id >= NPU_ENGINES || !(npu->engine_mask & BIT(id)))
		return NULL;
	return npu->engines[array_index_nospec(id, NPU_ENGINES)];
}

static void npu_engine_doorbell(struct npu_engine *engine)
{
	struct npu_transport *transport = engine->device->transport;

	transport->doorbell(transport, NPU_PROTO_VECTOR_ENGINE(engine->id));
}

static unsigned int npu_engine_free_slots(const struct npu_engine *engine)
{
	return engine->halted ? 0 : NPU_PROTO_SLOTS - hweight_long(engine->ring.busy);
}

static bool npu_engine_has_room(const struct npu_engine *engine, const struct npu_queue *queue,
				bool ahead)
{
	const unsigned int free = npu_engine_free_slots(engine);
	const struct npu_client *client = queue->client;

	if (free < (ahead ? NPU_PLENTY_OF_SLOTS : 1))
		return false;
	return queue->priority == DRM_NPU_PRIORITY_HIGH ||
	       (free > NPU_HIGH_PRIORITY_SLOTS &&
		client->engines[engine->id].slots < NPU_CLIENT_SLOTS &&
		client->account.user->slots[engine->id] < NPU_USER_SLOTS);
}

static void npu_engine_count_slot(struct npu_engine *engine, const struct npu_job *job, int change)
{
	if (!job) {
		engine->unloads_sent += change;
		return;
	}
	job->queue->client->engines[engine->id].slots += change;
	job->queue->client->account.user->slots[engine->id] += change;
}

static unsigned int npu_engine_send(struct npu_engine *engine, struct npu_command *command)
{
	const bool load = command->opcode == NPU_PROTO_OP_LOAD;

	lockdep_assert_held(&engine->lock);
	if (!engine->ring.busy)
		engine->watch = (struct npu_watch){ .checked_ns = ktime_get_ns() };
	command->budget_ns =
		(u64)(load ? npu_load_timeout_ms() : npu_job_timeout_ms()) * NSEC_PER_MSEC;
	npu_engine_count_slot(engine, command->job, 1);
	return npu_ring_write(&engine->ring, command);
}

static void npu_engine_send_job(struct npu_engine *engine, struct npu_job *job)
{
	struct npu_command command = { .job = job, .program = job->program };
	struct npu_device *npu = engine->device;

	job->stage = NPU_JOB_RUNNING;
	if (job->kind == NPU_JOB_EMPTY) {
		command.opcode = NPU_PROTO_OP_NOP;
	} else if (job->program->epoch != engine->epoch) {
		job->stage = NPU_JOB_LOADING;
		command.opcode = NPU_PROTO_OP_LOAD;
		command.memory_limit = npu_program_begin_load(job->program, engine->epoch);
	} else {
		command.opcode = NPU_PROTO_OP_RUN;
		command.memory_limit =
			npu_quota_program_room(npu->quota, &job->queue->client->account);
	}
	job->session = npu->session;
	job->slot = npu_engine_send(engine, &command);
}

/* Takes a reference, which is dropped once the device has forgotten the program. */
static void npu_engine_unload(struct npu_engine *engine, struct npu_program *program)
{
	npu_quota_begin_free(engine->device->quota);
	list_add_tail(&program->unload_link, &engine->unloads);
}

static void npu_engine_unloaded(struct npu_program *program)
{
	struct npu_quota *quota = program->client->device->quota;

	program->epoch = 0;
	if (refcount_dec_and_test(&program->ref))
		npu_program_free(program);
	npu_quota_end_free(quota);
}

static void npu_engine_send_unloads(struct npu_engine *engine)
{
	struct npu_program *program, *next;

	list_for_each_entry_safe(program, next, &engine->unloads, unload_link) {
		struct npu_command command = { .opcode = NPU_PROTO_OP_UNLOAD, .program = program };
		const bool loaded = program->epoch == engine->epoch;

		if (loaded &&
		    (engine->unloads_sent >= NPU_UNLOAD_SLOTS || !npu_engine_free_slots(engine)))
			return;
		list_del(&program->unload_link);
		if (loaded)
			npu_engine_send(engine, &command);
		else
			npu_engine_unloaded(program);
	}
}

static void npu_engine_signal(struct npu_engine *engine, struct npu_job *job)
{
	list_del(&job->link);
	job->queue->client->engines[engine->id].jobs++;
	npu_job_signal(job);
}

static void npu_engine_finish_work(struct work_struct *work);

/* Signals the fences at the head of a queue, in order. */
static void npu_engine_finish_jobs(struct npu_engine *engine, struct npu_queue *queue)
{
	struct npu_job *job, *next;

	list_for_each_entry_safe(job, next, &queue->jobs, link) {
		if (job->stage != NPU_JOB_DONE)
			return;
		if (job->slow_finish && npu_job_has_results(job)) {
			job->stage = NPU_JOB_FINISHING;
			INIT_WORK(&job->finish_work, npu_engine_finish_work);
			queue_work(engine->device->sched_wq, &job->finish_work);
			return;
		}
		npu_job_collect(job);
		npu_engine_signal(engine, job);
	}
}

/* A load may need the memory that unloads are about to free. They run out while it waits. */
static bool npu_engine_must_unload_first(const struct npu_engine *engine, const struct npu_job *job)
{
	return job->program && job->program->epoch != engine->epoch && engine->unloads_sent;
}

/* Sends or fails the queue's next job. Returns false if it has none, or that has to wait. */
static bool npu_engine_serve(struct npu_engine *engine, struct npu_queue *queue)
{
	struct npu_job *job;
	bool ahead = false;

	list_for_each_entry(job, &queue->jobs, link) {
		if (job->stage == NPU_JOB_LOADING)
			return false;
		ahead |= job->stage == NPU_JOB_RUNNING;
		if (job->stage != NPU_JOB_WAITING)
			continue;

		if (engine->error == -ENODEV)
			npu_job_fail(job, -ENODEV, NPU_MESSAGE_UNPLUGGED);
		else if (engine->error)
			npu_job_fail(job, engine->error,
				     "the device is wedged: it does not answer");
		npu_job_check_cancelled(job, engine->epoch);
		if (job->error)
			job->stage = NPU_JOB_DONE;
		else if (npu_engine_has_room(engine, queue, ahead) &&
			 !npu_engine_must_unload_first(engine, job))
			npu_engine_send_job(engine, job);
		else
			return false;
		return true;
	}
	return false;
}

/* One job of each queue. Those that were served go to the back. */
static bool npu_engine_serve_round(struct npu_engine *engine)
{
	struct npu_queue *queue, *next;
	LIST_HEAD(served);

	list_for_each_entry_safe(queue, next, &engine->queues, link) {
		npu_engine_finish_jobs(engine, queue);
		if (list_empty(&queue->jobs))
			list_del_init(&queue->link);
		else if (npu_engine_serve(engine, queue))
			list_move_tail(&queue->link, &served);
	}
	if (list_empty(&served))
		return false;
	list_splice_tail(&served, &engine->queues);
	return true;
}

/* Does all that can be done now. Every change to the engine's state ends with this. */
static void npu_engine_advance(struct npu_engine *engine)
{
	const u64 tail = engine->ring.tail;

	lockdep_assert_held(&engine->lock);
	npu_engine_send_unloads(engine);
	while (npu_engine_serve_round(engine))
		continue;
	if (engine->ring.tail != tail && npu_device_check(engine->device) &&
	    npu_ring_needs_doorbell(&engine->ring))
		npu_engine_doorbell(engine);
}

static void npu_engine_finish_work(struct work_struct *work)
{
	struct npu_job *job = container_of(work, struct npu_job, finish_work);
	const bool cookie = dma_fence_begin_signalling();
	struct npu_engine *engine = job->queue->engine;

	npu_job_collect(job);
	mutex_lock(&engine->lock);
	npu_engine_signal(engine, job);
	npu_engine_advance(engine);
	mutex_unlock(&engine->lock);
	dma_fence_end_signalling(cookie);
}

/* From here on, the job's fence is certain to be signalled. */
void npu_engine_run(struct npu_engine *engine, struct npu_job *job)
{
	guard(mutex)(&engine->lock);
	list_add_tail(&job->link, &job->queue->jobs);
	if (list_empty(&job->queue->link))
		list_add_tail(&job->queue->link, &engine->queues);
	npu_engine_advance(engine);
}

/* Drops a reference to one of the engine's programs. The last one unloads it. */
void npu_engine_put_program(struct npu_engine *engine, struct npu_program *program)
{
	bool cookie;

	if (!program || !refcount_dec_and_test(&program->ref))
		return;

	cookie = dma_fence_begin_signalling();
	mutex_lock(&engine->lock);
	refcount_set(&program->ref, 1);
	npu_engine_unload(engine, program);
	npu_engine_advance(engine);
	mutex_unlock(&engine->lock);
	dma_fence_end_signalling(cookie);
}

/* The queue has no jobs, but whoever signalled its last may still be looking at it. */
void npu_engine_forget_queue(struct npu_engine *engine, struct npu_queue *queue)
{
	guard(mutex)(&engine->lock);
	list_del(&queue->link);
}

static void npu_engine_retire_load(struct npu_engine *engine, struct npu_job *job,
				   const struct npu_result *result)
{
	struct npu_program *program = job->program;
	int ret = result->error;

	/* Loads in flight together were each offered all that was left of the quota. */
	if (!ret)
		ret = npu_program_charge(program, result->memory_used, result->shared_memory);
	if (!ret) {
		if (job->kind == NPU_JOB_LOAD)
			program->first_epoch = engine->epoch;
		else
			job->stage = NPU_JOB_WAITING;
		return;
	}

	npu_job_fail(job, ret,
		     ret == -ENOSPC ? "the user's programs take too much of the device's memory" :
				      "other programs take the device's memory");
	npu_program_charge_refused(program, result->shared_memory);
	WRITE_ONCE(program->refused, true);
	npu_engine_unload(engine, npu_program_get(program));
}

/* Charges the time of a job's command, and keeps it for the case that this is the job's last. */
void npu_engine_account(struct npu_engine *engine, unsigned int slot,
			const struct npu_result *result)
{
	struct npu_job *job = engine->ring.commands[slot].job;

	job->queue->client->engines[engine->id].busy_ns += result->engine_ns;
	job->queue->last_end_ns = max(job->queue->last_end_ns, result->end_ns);
	job->fence->start_ns = result->start_ns;
	job->fence->end_ns = result->end_ns;
	job->fence->engine_ns = result->engine_ns;
}

static void npu_engine_report(struct npu_job *job, const struct npu_result *result)
{
	const struct npu_client *client = job->queue->client;

	if (result->error == -ETIMEDOUT) {
		trace_npu_job_timeout(&job->id);
		npu_job_convict(job, DRM_NPU_GUILT_HANG);
	} else if (result->error == -EFAULT) {
		dev_notice_ratelimited(client->device->drm.dev,
				       "fault in guid=0x%016llx of pid %d: %s\n", job->id.guid,
				       client->pid, result->message);
	}
	npu_job_fail(job, result->error, result->message);
}

static void npu_engine_free_slot(struct npu_engine *engine, unsigned int slot)
{
	__clear_bit(slot, &engine->ring.busy);
	npu_engine_count_slot(engine, engine->ring.commands[slot].job, -1);
}

static void npu_engine_retire(struct npu_engine *engine, unsigned int slot)
{
	const struct npu_command *command = &engine->ring.commands[slot];
	struct npu_job *job = command->job;
	struct npu_result result;

	if (job && (command->opcode != NPU_PROTO_OP_LOAD || job->kind == NPU_JOB_LOAD))
		trace_npu_job_irq(&job->id);
	npu_ring_read(&engine->ring, slot, &result);
	if (!npu_device_is_same(engine->device))
		return;

	engine->watch.silent_ns = 0;
	npu_engine_free_slot(engine, slot);
	if (!job) {
		npu_program_uncharge(command->program, result.shared_memory);
		npu_engine_unloaded(command->program);
		return;
	}

	job->stage = NPU_JOB_DONE;
	npu_engine_account(engine, slot, &result);
	if (result.error)
		npu_engine_report(job, &result);
	if (command->opcode == NPU_PROTO_OP_LOAD)
		npu_engine_retire_load(engine, job, &result);
}

/* A queue runs in order, so the jobs before a completed one are over, with or without a word. */
static void npu_engine_retire_up_to(struct npu_engine *engine, unsigned int slot)
{
	struct npu_job *last = engine->ring.commands[slot].job, *job;

	if (last) {
		list_for_each_entry(job, &last->queue->jobs, link) {
			if (job == last)
				break;
			if (job->stage == NPU_JOB_RUNNING)
				npu_engine_retire(engine, job->slot);
		}
	}
	npu_engine_retire(engine, slot);
}

/* Finishes the jobs that the device has completed. */
void npu_engine_poll(struct npu_engine *engine)
{
	const bool cookie = dma_fence_begin_signalling();

	mutex_lock(&engine->lock);
	npu_for_each_command(&engine->ring) {
		if (npu_ring_has_completed(&engine->ring, slot))
			npu_engine_retire_up_to(engine, slot);
	}
	npu_engine_advance(engine);
	mutex_unlock(&engine->lock);
	dma_fence_end_signalling(cookie);
}

/*
 * Forgets the commands of a device that has stopped, or is not heard. With no error, it has been
 * reset and the jobs are sent again. Otherwise they fail, as do later ones.
 */
void npu_engine_restart(struct npu_engine *engine, int error)
{
	lockdep_assert_held(&engine->lock);
	npu_for_each_command(&engine->ring) {
		const struct npu_command *command = &engine->ring.commands[slot];

		npu_engine_free_slot(engine, slot);
		if (command->job)
			command->job->stage = NPU_JOB_WAITING;
		else
			npu_engine_unloaded(command->program);
	}
	engine->watch.stalled = false;
	engine->epoch++;
	engine->error = error;
	engine->halted = error;
	npu_engine_advance(engine);
}

static irqreturn_t npu_engine_irq(int irq, void *data)
{
	struct npu_engine *engine = data;

	/* A slot is marked before its command is written. */
	if (READ_ONCE(engine->ring.busy))
		return IRQ_WAKE_THREAD;
	wake_up(&engine->irq_wait);
	return IRQ_HANDLED;
}

static irqreturn_t npu_engine_irq_thread(int irq, void *data)
{
	struct npu_engine *engine = data;

	npu_engine_poll(engine);
	if (wq_has_sleeper(&engine->irq_wait))
		wake_up(&engine->irq_wait);
	return IRQ_HANDLED;
}

/* One doorbell and one interrupt, with no command: the transport's own round trip. */
int npu_engine_ping(struct npu_engine *engine)
{
	struct npu_proto_ring __iomem *shared = engine->ring.shared;
	const u64 value = ktime_get_ns();
	DEFINE_WAIT_FUNC(wait, woken_wake_function);
	long left = msecs_to_jiffies(npu_reset_timeout_ms());

	add_wait_queue(&engine->irq_wait, &wait);
	writeq(value, &shared->ping);
	npu_engine_doorbell(engine);
	do {
		left = wait_woken(&wait, TASK_UNINTERRUPTIBLE, left);
	} while (left && readq(&shared->pong) != value);
	remove_wait_queue(&engine->irq_wait, &wait);
	return left ? 0 : -ETIMEDOUT;
}

/* The engine starts out halted. Whether the device has it is known only after a reset. */
int npu_engine_create(struct npu_device *npu, u32 id)
{
	struct npu_engine *engine = drmm_kzalloc(&npu->drm, sizeof(*engine), GFP_KERNEL);
	const int irq = npu->transport->irqs[NPU_PROTO_VECTOR_ENGINE(id)];

	if (!engine)
		return -ENOMEM;

	engine->device = npu;
	engine->id = id;
	engine->name = npu_engine_names[id];
	engine->halted = true;
	engine->epoch = 1;
	mutex_init(&engine->lock);
	INIT_LIST_HEAD(&engine->queues);
	INIT_LIST_HEAD(&engine->unloads);
	init_waitqueue_head(&engine->irq_wait);
	npu_ring_init(&engine->ring, &npu->transport->front->rings[id]);
	npu->engines[id] = engine;
	return devm_request_threaded_irq(npu->drm.dev, irq, npu_engine_irq, npu_engine_irq_thread,
					 0, engine->name, engine);
}
