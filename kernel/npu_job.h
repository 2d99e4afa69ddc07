/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef NPU_JOB_H
#define NPU_JOB_H

#include <drm/gpu_scheduler.h>
#include <drm/npu_accel.h>

#include "npu_bo.h"
#include "npu_trace.h"

#define NPU_MESSAGE_UNPLUGGED "the device was unplugged"

struct npu_engine;
struct npu_fence;
struct npu_program;

/* The tracepoints show these values, so they are fixed. */
enum npu_job_kind {
	NPU_JOB_EMPTY,
	NPU_JOB_LOAD,
	NPU_JOB_RUN,
};

/**
 * enum npu_job_stage - Where a job is, once its engine has it.
 * @NPU_JOB_WAITING: It needs a slot.
 * @NPU_JOB_LOADING: The device is loading its program, which holds up the jobs behind it.
 * @NPU_JOB_RUNNING: The device has it.
 * @NPU_JOB_DONE: The device has finished with it.
 * @NPU_JOB_FINISHING: A worker is doing the CPU's part.
 */
enum npu_job_stage {
	NPU_JOB_WAITING,
	NPU_JOB_LOADING,
	NPU_JOB_RUNNING,
	NPU_JOB_DONE,
	NPU_JOB_FINISHING,
};

/**
 * struct npu_queue - A context as its engine sees it.
 * @client: Who is charged for its jobs.
 * @engine: Where they run.
 * @id: The timeline of their fences.
 * @priority: An &enum drm_npu_priority.
 * @closed: The context's handle is gone.
 * @info: Guilt and replays. The engine's lock protects this and the rest.
 * @link: In the engine's list, while it has @jobs.
 * @jobs: Unfinished jobs from the scheduler, in order. They stay through a reset.
 * @last_end_ns: When its previous command finished.
 */
struct npu_queue {
	struct npu_client *client;
	struct npu_engine *engine;
	u64 id;
	u32 priority;
	bool closed;

	struct drm_npu_context_info info;
	struct list_head link;
	struct list_head jobs;
	u64 last_end_ns;
};

/**
 * struct npu_job - A job or a program load. It holds a reference to all that it names.
 * @base: The scheduler's job.
 * @kind: What it does.
 * @flags: NPU_PROTO_COMMAND_MAY_PAUSE and NPU_PROTO_COMMAND_RESUME.
 * @id: Its name, from when it is pushed.
 * @queue: Part of its context.
 * @program: What it loads or runs, or NULL.
 * @state: The program whose state it updates, or NULL.
 * @fence: Signalled when it has finished.
 * @checked_fence: If it fails, so does the job; or NULL.
 * @copies: It has buffers that are copied in before it, and out after it.
 * @cpu_bytes: How much the CPU has to go through after it.
 * @slow_finish: That takes too long for the engine's lock.
 * @finish_work: Then does it.
 * @link: In @queue. From then on, the engine's lock protects the next six.
 * @stage: How far it has come.
 * @slot: That of its command, while the device has one.
 * @session: The device that was given it.
 * @age_ns: How long it has been there, through resets too.
 * @interruptions: Resets that it may have caused.
 * @error: What @fence will hold; the first error wins.
 * @range_count: The length of @ranges, whose mappings are NULL until they are looked up.
 * @ranges: The memory that it uses.
 */
struct npu_job {
	struct drm_sched_job base;
	enum npu_job_kind kind;
	u32 flags;
	struct npu_job_id id;
	struct npu_queue *queue;
	struct npu_program *program;
	struct npu_program *state;
	struct npu_fence *fence;
	struct dma_fence *checked_fence;
	bool copies;
	u64 cpu_bytes;
	bool slow_finish;
	struct work_struct finish_work;

	struct list_head link;
	enum npu_job_stage stage;
	unsigned int slot;
	u64 session;
	u64 age_ns;
	unsigned int interruptions;
	int error;

	u32 range_count;
	struct npu_range ranges[] __counted_by(range_count);
};

/* What a paused job has written so far is needed when it goes on. */
static inline bool npu_job_has_results(const struct npu_job *job)
{
	return job->cpu_bytes && (!job->error || job->error == -EINPROGRESS);
}

bool npu_job_clobbers(const struct npu_job *writer, const struct npu_job *reader);
void npu_job_fail(struct npu_job *job, int error, const char *message);
void npu_job_convict(struct npu_job *job, enum drm_npu_guilt guilt);
void npu_job_check_cancelled(struct npu_job *job, u64 epoch);
void npu_job_copy_in(struct npu_job *job);
void npu_job_collect(struct npu_job *job);
void npu_job_signal(struct npu_job *job);

#endif
