// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * When a device needs a reset, and who is to blame. Time is counted in ticks, so a guest that was
 * frozen has lost only one; a job's engine time is counted by the device, which does likewise.
 */

#include <linux/cleanup.h>
#include <linux/seq_buf.h>

#include "npu_client.h"
#include "npu_engine.h"
#include "npu_fence.h"
#include "npu_job.h"
#include "npu_params.h"
#include "npu_trace.h"
#include "npu_watchdog.h"

/* This bounds the life of a job that keeps dying with the device, through no proven fault. */
#define NPU_MAX_INTERRUPTIONS 3
/* The device ends a job at its first pause between layers past the budget, with no reset. */
#define NPU_MAX_GRACE_NS NSEC_PER_SEC
/* Whatever a device reports: more than a job needs if every other slot takes its turns too. */
#define NPU_MAX_AGE_IN_BUDGETS (2 * NPU_PROTO_SLOTS)

static const char *const npu_opcode_names[] = {
	[NPU_PROTO_OP_NOP] = "nop",
	[NPU_PROTO_OP_LOAD] = "load",
	[NPU_PROTO_OP_UNLOAD] = "unload",
	[NPU_PROTO_OP_RUN] = "run",
};

static bool npu_watchdog_is_hung(const struct npu_ring *ring, unsigned int slot)
{
	const u64 budget = ring->commands[slot].budget_ns;

	return npu_ring_engine_ns(ring, slot) > budget + min_t(u64, budget, NPU_MAX_GRACE_NS);
}

static void npu_watchdog_tick(struct npu_engine *engine)
{
	const u64 stall_ns = (u64)npu_stall_timeout_ms() * NSEC_PER_MSEC;
	const u64 heartbeat = readq(&engine->ring.shared->heartbeat);
	struct npu_watch *watch = &engine->watch;
	const u64 now = ktime_get_ns();
	const u64 elapsed =
		min_t(u64, now - watch->checked_ns, 2 * NPU_WATCHDOG_TICK_MS * NSEC_PER_MSEC);

	watch->silent_ns = heartbeat == watch->heartbeat ? watch->silent_ns + elapsed : 0;
	watch->stalled = watch->silent_ns > stall_ns;
	watch->heartbeat = heartbeat;
	watch->checked_ns = now;

	npu_for_each_command(&engine->ring) {
		struct npu_command *command = &engine->ring.commands[slot];
		u64 *age_ns = command->job ? &command->job->age_ns : &command->age_ns;

		if (command->overdue)
			continue;
		*age_ns += elapsed;
		command->overdue = *age_ns > NPU_MAX_AGE_IN_BUDGETS * command->budget_ns + stall_ns;
		if (!command->job)
			continue;
		command->overdue |= npu_watchdog_is_hung(&engine->ring, slot);
		if (command->overdue)
			trace_npu_job_timeout(&command->job->id);
	}
}

bool npu_watchdog_wants_reset(struct npu_engine *engine)
{
	guard(mutex)(&engine->lock);
	npu_for_each_command(&engine->ring) {
		if (engine->watch.stalled || engine->ring.commands[slot].overdue)
			return true;
	}
	return false;
}

void npu_watchdog_check(struct npu_engine *engine)
{
	/* It may be only the interrupt that went missing. */
	npu_engine_poll(engine);

	scoped_guard(mutex, &engine->lock) {
		if (engine->halted)
			return;
		npu_watchdog_tick(engine);
		npu_device_check(engine->device);
	}
	if (npu_watchdog_wants_reset(engine))
		npu_device_recover(engine->device);
}

/**
 * struct npu_inquiry - What is known of the cause of a reset, on any engine.
 * @replaced: The rings that we wrote to are gone, so any job may have started.
 * @has_culprit: A job is known to be at fault.
 * @has_suspect: A job had started.
 */
struct npu_inquiry {
	bool replaced;
	bool has_culprit;
	bool has_suspect;
};

static void npu_watchdog_inquire(struct npu_engine *engine, struct npu_inquiry *inquiry)
{
	guard(mutex)(&engine->lock);
	npu_for_each_command(&engine->ring) {
		if (!engine->ring.commands[slot].job)
			continue;
		inquiry->has_suspect |= npu_ring_has_started(&engine->ring, slot);
		inquiry->has_culprit |= engine->ring.commands[slot].overdue ||
					npu_ring_has_crashed(&engine->ring, slot);
	}
}

static bool npu_watchdog_may_have_started(const struct npu_ring *ring, unsigned int slot,
					  const struct npu_inquiry *inquiry)
{
	return inquiry->replaced || npu_ring_has_started(ring, slot);
}

/* Whether its inputs are intact. The job behind it may have run, if its own end went unseen. */
static bool npu_watchdog_can_repeat(const struct npu_ring *ring, const struct npu_job *job,
				    const struct npu_inquiry *inquiry)
{
	const struct npu_job *writer = job;

	list_for_each_entry_from(writer, &job->queue->jobs, link) {
		if (writer->kind == NPU_JOB_RUN && writer->stage == NPU_JOB_RUNNING &&
		    npu_watchdog_may_have_started(ring, writer->slot, inquiry) &&
		    npu_job_clobbers(writer, job))
			return false;
	}
	return true;
}

static void npu_watchdog_sentence(struct npu_engine *engine, unsigned int slot,
				  const struct npu_inquiry *inquiry)
{
	const struct npu_command *command = &engine->ring.commands[slot];
	const bool started = npu_watchdog_may_have_started(&engine->ring, slot, inquiry);
	/* A NOP holds nothing of the client's, so it cannot be at fault. */
	const bool liable = command->opcode != NPU_PROTO_OP_NOP;
	struct npu_job *job = command->job;
	struct npu_result result;

	npu_ring_read_progress(&engine->ring, slot, &result);
	npu_engine_account(engine, slot, &result);

	if (liable && npu_ring_has_crashed(&engine->ring, slot))
		npu_job_convict(job, DRM_NPU_GUILT_CRASH);
	else if (liable && command->overdue && npu_watchdog_is_hung(&engine->ring, slot))
		npu_job_convict(job, DRM_NPU_GUILT_HANG);
	else if (command->overdue)
		npu_job_fail(job, -EIO, "the device kept the job waiting for too long");
	else if (command->opcode == NPU_PROTO_OP_RUN &&
		 !npu_watchdog_can_repeat(&engine->ring, job, inquiry))
		npu_job_fail(job, -EIO, "a reset interrupted a job that works in place");
	else if (!inquiry->has_culprit && (started || !inquiry->has_suspect) &&
		 ++job->interruptions >= NPU_MAX_INTERRUPTIONS)
		npu_job_fail(job, -EIO, "the device was reset again and again during the job");
}

/* Decides the fate of the jobs on a device that has confirmed a reset, after a last poll. */
void npu_watchdog_judge(struct npu_device *npu, bool replaced)
{
	struct npu_inquiry inquiry = { .replaced = replaced };

	npu_for_each_engine(npu)
		npu_watchdog_inquire(engine, &inquiry);
	npu_for_each_engine(npu) {
		guard(mutex)(&engine->lock);
		npu_for_each_command(&engine->ring) {
			if (engine->ring.commands[slot].job)
				npu_watchdog_sentence(engine, slot, &inquiry);
		}
		npu_for_each_command(&engine->ring) {
			struct npu_job *job = engine->ring.commands[slot].job;

			if (job && !job->error && !job->queue->info.guilt)
				job->queue->info.replays++;
		}
	}
}

static void npu_watchdog_describe_command(struct npu_engine *engine, unsigned int slot,
					  struct seq_buf *text)
{
	const struct npu_command *command = &engine->ring.commands[slot];
	const struct npu_job *job = command->job;

	seq_buf_printf(text, "  command %llu: %s", command->tag, npu_opcode_names[command->opcode]);
	if (job)
		seq_buf_printf(text,
			       " guid=0x%016llx client=%llu pid=%d comm=%*pE context=%u seqno=%llu",
			       job->id.guid, job->queue->client->id, job->queue->client->pid,
			       (int)strlen(job->queue->client->comm), job->queue->client->comm,
			       job->id.context, job->fence->base.seqno);
	seq_buf_printf(text, " age_us=%llu engine_us=%llu%s%s\n",
		       div_u64(ktime_get_ns() - command->sent_ns, NSEC_PER_USEC),
		       div_u64(npu_ring_engine_ns(&engine->ring, slot), NSEC_PER_USEC),
		       command->overdue ? " HUNG" : "",
		       npu_ring_has_crashed(&engine->ring, slot) ? " CRASHED" : "");
}

void npu_watchdog_describe(struct npu_engine *engine, struct seq_buf *text)
{
	struct npu_queue *queue;
	size_t jobs = 0;

	guard(mutex)(&engine->lock);
	list_for_each_entry(queue, &engine->queues, link)
		jobs += list_count_nodes(&queue->jobs);
	seq_buf_printf(text, "engine %s: commands=%lu jobs=%zu (%s)\n", engine->name,
		       hweight_long(engine->ring.busy), jobs, engine->description);
	npu_for_each_command(&engine->ring)
		npu_watchdog_describe_command(engine, slot, text);
}
