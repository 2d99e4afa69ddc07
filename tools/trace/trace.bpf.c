// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Copies libnpu's probes and the driver's tracepoints into one ring. */
#include <asm/ptrace.h>
#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_helpers.h>
#include <bpf/bpf_core_read.h>
#include <bpf/usdt.bpf.h>

#include "shared.h"

#define MAX_ANCESTORS 64

/* Only the fields that are read. libbpf finds their offsets in the running kernel. */
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct task_struct {
	int tgid;
	struct task_struct *real_parent;
};

struct trace_event_raw_npu_job {
	__u64 guid, client, fence_context, fence_seqno, program_guid;
	__u32 context, engine, kind, minor;
};

struct trace_event_raw_npu_job_dependency {
	__u64 fence_context, fence_seqno, wait_fence_context, wait_fence_seqno;
};

struct trace_event_raw_npu_job_span {
	__u64 fence_context, fence_seqno, start_ns, end_ns, layer_guid;
};

struct trace_event_raw_npu_job_done {
	__u64 fence_context, fence_seqno, start_ns, end_ns, engine_ns;
	__s32 status;
};

struct trace_event_raw_npu_reset {
	__s32 status;
	__u32 minor;
};

#pragma clang attribute pop

char LICENSE[] SEC("license") = "Dual MIT/GPL";

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} ring SEC(".maps");

struct control control;

/* The loader runs this itself: in a PID namespace, getpid() is not the number that we see. */
SEC("raw_tp")
int note_tracer(void *context)
{
	control.tracer_pid = bpf_get_current_pid_tgid() >> 32;
	return 0;
}

static bool is_traced(void)
{
	struct task_struct *task = (struct task_struct *)bpf_get_current_task();

	if (!control.tracer_pid)
		return true;
	for (int i = 0; i < MAX_ANCESTORS; i++) {
		__u32 pid;

		task = BPF_CORE_READ(task, real_parent);
		pid = BPF_CORE_READ(task, tgid);
		if (pid == control.tracer_pid)
			return true;
		if (pid <= 1)
			break;
	}
	return false;
}

static __always_inline void *reserve(__u64 bytes)
{
	void *record = bpf_ringbuf_reserve(&ring, bytes, 0);

	if (!record)
		__sync_fetch_and_add(&control.lost_events, 1);
	return record;
}

/* The reader looks by itself; waking it would add to the times that are being measured. */
static __always_inline int send(void *record)
{
	bpf_ringbuf_submit(record, BPF_RB_NO_WAKEUP);
	return 0;
}

static __always_inline struct event *new_event(enum event_type type)
{
	struct event *event = control.is_recording ? reserve(sizeof(*event)) : NULL;
	__u64 thread = bpf_get_current_pid_tgid();

	if (!event)
		return NULL;
	*event = (struct event){ .type = type, .pid = thread >> 32, .tid = thread };
	event->time_ns = bpf_ktime_get_ns();
	bpf_get_current_comm(event->comm, sizeof(event->comm));
	return event;
}

static __always_inline int send_library_event(enum event_type type, __u64 guid, __u64 subject,
					      int status)
{
	struct event *event = is_traced() ? new_event(type) : NULL;

	if (!event)
		return 0;
	event->guid = guid;
	event->subject = subject;
	event->status = status;
	return send(event);
}

static __always_inline struct description *new_description(enum description_type type, __u64 guid,
							   __u64 owner, const char *text)
{
	struct description *description;
	char start[LABEL_BYTES];
	__u32 bytes = LABEL_BYTES;

	if (!is_traced())
		return NULL;
	/* A record's size must be a constant, and only long texts should take up the ring. */
	if (bpf_probe_read_user_str(start, LABEL_BYTES, text) == LABEL_BYTES)
		bytes = LONG_TEXT_BYTES;
	description = reserve(sizeof(*description) + bytes);
	if (!description)
		return NULL;
	description->type = type;
	description->pid = bpf_get_current_pid_tgid() >> 32;
	description->guid = guid;
	description->owner = owner;
	bpf_probe_read_user_str(description->text, bytes, text);
	return description;
}

/* Each program has the name of its probe or tracepoint. */

SEC("usdt")
int BPF_USDT(workload, __u64 guid, __u64 network, const char *backend, const char *kernel,
	     const char *reason)
{
	struct description *description =
		new_description(DESCRIBES_WORKLOAD, guid, network, reason);

	if (!description)
		return 0;
	bpf_probe_read_user_str(description->labels[0], LABEL_BYTES, backend);
	bpf_probe_read_user_str(description->labels[1], LABEL_BYTES, kernel);
	return send(description);
}

SEC("usdt")
int BPF_USDT(layer, __u64 guid, __u64 owner, const char *name, const char *operator_name,
	     __u32 position, __u32 subgraph)
{
	struct description *description = new_description(DESCRIBES_LAYER, guid, owner, name);

	if (!description)
		return 0;
	bpf_probe_read_user_str(description->labels[0], LABEL_BYTES, operator_name);
	description->position = position;
	description->subgraph = subgraph;
	return send(description);
}

SEC("usdt")
int BPF_USDT(fallback, __u64 guid, const char *reason)
{
	struct description *description = new_description(DESCRIBES_FALLBACK, guid, 0, reason);

	return description ? send(description) : 0;
}

SEC("usdt")
int BPF_USDT(inference_start, __u64 guid, __u64 subject)
{
	return send_library_event(EVENT_INFERENCE_START, guid, subject, 0);
}

SEC("usdt")
int BPF_USDT(inference_end, __u64 guid, __u64 subject, int status)
{
	return send_library_event(EVENT_INFERENCE_END, guid, subject, status);
}

SEC("usdt")
int BPF_USDT(workload_start, __u64 guid, __u64 subject)
{
	return send_library_event(EVENT_WORKLOAD_START, guid, subject, 0);
}

SEC("usdt")
int BPF_USDT(workload_end, __u64 guid, __u64 subject, int status)
{
	return send_library_event(EVENT_WORKLOAD_END, guid, subject, status);
}

/* After its submit, a job is known by its fence. */
#define new_job_event(type, job)                                      \
	({                                                            \
		struct event *event_ = new_event(type);               \
                                                                      \
		if (event_) {                                         \
			event_->fence.context = (job)->fence_context; \
			event_->fence.seqno = (job)->fence_seqno;     \
		}                                                     \
		event_;                                               \
	})

static __always_inline int send_job_event(enum event_type type, struct trace_event_raw_npu_job *job)
{
	struct event *event = new_job_event(type, job);

	if (!event)
		return 0;
	event->guid = job->guid;
	event->subject = job->program_guid;
	event->queue.client = job->client;
	event->queue.context = job->context;
	event->queue.kind = job->kind;
	event->minor = job->minor;
	event->engine = job->engine;
	return send(event);
}

#define JOB_PROGRAM(name, type)                       \
	SEC("tracepoint/npu/" #name)                  \
	int name(struct trace_event_raw_npu_job *job) \
	{                                             \
		return send_job_event(type, job);     \
	}

JOB_PROGRAM(npu_job_submit, EVENT_JOB_SUBMIT)
JOB_PROGRAM(npu_job_run, EVENT_JOB_RUN)
JOB_PROGRAM(npu_job_irq, EVENT_JOB_IRQ)
JOB_PROGRAM(npu_job_timeout, EVENT_JOB_TIMEOUT)

SEC("tracepoint/npu/npu_job_dependency")
int npu_job_dependency(struct trace_event_raw_npu_job_dependency *job)
{
	struct event *event = new_job_event(EVENT_JOB_DEPENDENCY, job);

	if (!event)
		return 0;
	event->awaited.context = job->wait_fence_context;
	event->awaited.seqno = job->wait_fence_seqno;
	return send(event);
}

SEC("tracepoint/npu/npu_job_span")
int npu_job_span(struct trace_event_raw_npu_job_span *job)
{
	struct event *event = new_job_event(EVENT_JOB_SPAN, job);

	if (!event)
		return 0;
	event->subject = job->layer_guid;
	event->device.start_ns = job->start_ns;
	event->device.end_ns = job->end_ns;
	return send(event);
}

SEC("tracepoint/npu/npu_job_done")
int npu_job_done(struct trace_event_raw_npu_job_done *job)
{
	struct event *event = new_job_event(EVENT_JOB_DONE, job);

	if (!event)
		return 0;
	event->status = job->status;
	if (bpf_core_field_exists(job->engine_ns))
		event->engine_ns = job->engine_ns;
	event->device.start_ns = job->start_ns;
	event->device.end_ns = job->end_ns;
	return send(event);
}

SEC("tracepoint/npu/npu_reset")
int npu_reset(struct trace_event_raw_npu_reset *reset)
{
	struct event *event = new_event(EVENT_RESET);

	if (!event)
		return 0;
	event->status = reset->status;
	event->minor = reset->minor;
	return send(event);
}
