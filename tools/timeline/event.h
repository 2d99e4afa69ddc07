/* SPDX-License-Identifier: MIT */
/* What happened, as the BPF programs and a runner's observer both report it. */
#ifndef TIMELINE_EVENT_H
#define TIMELINE_EVENT_H

#include <linux/types.h>

#define COMM_BYTES 16

enum event_type {
	EVENT_INFERENCE_START = 1, /* these four have the values of enum npu_event_type */
	EVENT_INFERENCE_END,
	EVENT_WORKLOAD_START,
	EVENT_WORKLOAD_END,
	EVENT_JOB_SUBMIT,
	EVENT_JOB_DEPENDENCY,
	EVENT_JOB_RUN,
	EVENT_JOB_IRQ,
	EVENT_JOB_SPAN,
	EVENT_JOB_TIMEOUT,
	EVENT_JOB_DONE,
	EVENT_RESET,
	EVENT_FALLBACK, /* comes before its inference's end */
};

/* The tracepoints' field "kind". */
enum job_kind {
	JOB_EMPTY,
	JOB_LOAD,
	JOB_RUN,
};

struct fence_id {
	__u64 context;
	__u64 seqno;
};

struct event {
	__u32 type;
	__s32 status;
	__u64 time_ns; /* CLOCK_MONOTONIC */
	__u64 guid; /* the inference's or the job's */
	union {
		__u64 subject; /* the static GUID of a network, workload, program, layer or reason
				*/
		__u64 engine_ns; /* of a job that is done; zero if that is not known */
	};
	struct fence_id fence;
	union {
		struct {
			__u64 start_ns;
			__u64 end_ns;
		} device; /* of a span, or a job that is done */
		struct fence_id awaited; /* of a dependency */
		struct {
			__u64 client;
			__u32 context;
			__u32 kind;
		} queue; /* of a submit */
	};
	__u32 minor;
	__u32 engine;
	__u32 pid;
	__u32 tid;
	char comm[COMM_BYTES];
};

#endif
