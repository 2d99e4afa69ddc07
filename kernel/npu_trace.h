/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Tools rely on the names and fields of these events; see Documentation/tracing.md. */

#undef TRACE_SYSTEM
#define TRACE_SYSTEM npu

#if !defined(NPU_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define NPU_TRACE_H

#include <linux/dma-fence.h>
#include <linux/tracepoint.h>

#include <drm/npu_accel.h>

#ifndef NPU_TRACE_TYPES
#define NPU_TRACE_TYPES

/**
 * struct npu_job_id - How traces and crash dumps name a job.
 * @guid: The user's name for it.
 * @client: Its client's drm-client-id.
 * @fence_context: The timeline of its fence.
 * @fence_seqno: Its place there.
 * @program: The device's name for its program, or zero.
 * @program_guid: The GUID of that program's load.
 * @context: Its context's handle.
 * @engine: An &enum drm_npu_engine.
 * @kind: An &enum npu_job_kind.
 * @minor: The device's node.
 */
struct npu_job_id {
	u64 guid;
	u64 client;
	u64 fence_context;
	u64 fence_seqno;
	u64 program;
	u64 program_guid;
	u32 context;
	u32 engine;
	u32 kind;
	u32 minor;
};

#endif

/* clang-format off */

DECLARE_EVENT_CLASS(npu_bo,
		    TP_PROTO(u64 client, u64 offset, u64 size, bool foreign),
		    TP_ARGS(client, offset, size, foreign),
		    TP_STRUCT__entry(__field(u64, client)
				     __field(u64, offset)
				     __field(u64, size)
				     __field(u32, foreign)),
		    TP_fast_assign(__entry->client = client;
				   __entry->offset = offset;
				   __entry->size = size;
				   __entry->foreign = foreign;),
		    TP_printk("client=%llu offset=0x%llx size=%llu foreign=%u",
			      __entry->client, __entry->offset, __entry->size, __entry->foreign));

DEFINE_EVENT(npu_bo, npu_bo_create,
	     TP_PROTO(u64 client, u64 offset, u64 size, bool foreign),
	     TP_ARGS(client, offset, size, foreign));
DEFINE_EVENT(npu_bo, npu_bo_destroy,
	     TP_PROTO(u64 client, u64 offset, u64 size, bool foreign),
	     TP_ARGS(client, offset, size, foreign));

DECLARE_EVENT_CLASS(npu_context,
		    TP_PROTO(u64 client, u32 context, u32 engine, u64 fence_context, u32 priority),
		    TP_ARGS(client, context, engine, fence_context, priority),
		    TP_STRUCT__entry(__field(u64, client)
				     __field(u64, fence_context)
				     __field(u32, context)
				     __field(u32, engine)
				     __field(u32, priority)),
		    TP_fast_assign(__entry->client = client;
				   __entry->fence_context = fence_context;
				   __entry->context = context;
				   __entry->engine = engine;
				   __entry->priority = priority;),
		    TP_printk("client=%llu context=%u engine=%u fence_context=%llu priority=%u",
			      __entry->client, __entry->context, __entry->engine,
			      __entry->fence_context, __entry->priority));

DEFINE_EVENT(npu_context, npu_context_create,
	     TP_PROTO(u64 client, u32 context, u32 engine, u64 fence_context, u32 priority),
	     TP_ARGS(client, context, engine, fence_context, priority));
DEFINE_EVENT(npu_context, npu_context_destroy,
	     TP_PROTO(u64 client, u32 context, u32 engine, u64 fence_context, u32 priority),
	     TP_ARGS(client, context, engine, fence_context, priority));

DECLARE_EVENT_CLASS(npu_program,
		    TP_PROTO(u64 guid, u64 client, u32 engine, u64 program, u64 size),
		    TP_ARGS(guid, client, engine, program, size),
		    TP_STRUCT__entry(__field(u64, guid)
				     __field(u64, client)
				     __field(u64, program)
				     __field(u64, size)
				     __field(u32, engine)),
		    TP_fast_assign(__entry->guid = guid;
				   __entry->client = client;
				   __entry->program = program;
				   __entry->size = size;
				   __entry->engine = engine;),
		    TP_printk("guid=0x%016llx client=%llu engine=%u program=%llu size=%llu",
			      __entry->guid, __entry->client, __entry->engine, __entry->program,
			      __entry->size));

DEFINE_EVENT(npu_program, npu_program_load,
	     TP_PROTO(u64 guid, u64 client, u32 engine, u64 program, u64 size),
	     TP_ARGS(guid, client, engine, program, size));
DEFINE_EVENT(npu_program, npu_program_unload,
	     TP_PROTO(u64 guid, u64 client, u32 engine, u64 program, u64 size),
	     TP_ARGS(guid, client, engine, program, size));

/* Every job event starts with the same fields. */
#define NPU_JOB_FIELDS				\
	PARAMS(__field(u64, guid)		\
	       __field(u64, client)		\
	       __field(u64, fence_context)	\
	       __field(u64, fence_seqno)	\
	       __field(u32, context)		\
	       __field(u32, engine))

#define NPU_JOB_ASSIGN()						\
	do {								\
		__entry->guid = job->guid;				\
		__entry->client = job->client;				\
		__entry->fence_context = job->fence_context;		\
		__entry->fence_seqno = job->fence_seqno;		\
		__entry->context = job->context;			\
		__entry->engine = job->engine;				\
	} while (0)

#define NPU_JOB_PRINTK(format, ...)							\
	TP_printk("guid=0x%016llx client=%llu context=%u engine=%u fence=%llu:%llu" format,	\
		  __entry->guid, __entry->client, __entry->context, __entry->engine,	\
		  __entry->fence_context, __entry->fence_seqno, ##__VA_ARGS__)

DECLARE_EVENT_CLASS(npu_job,
		    TP_PROTO(const struct npu_job_id *job),
		    TP_ARGS(job),
		    TP_STRUCT__entry(NPU_JOB_FIELDS
				     __field(u64, program)
				     __field(u64, program_guid)
				     __field(u32, kind)
				     __field(u32, minor)),
		    TP_fast_assign(NPU_JOB_ASSIGN();
				   __entry->program = job->program;
				   __entry->program_guid = job->program_guid;
				   __entry->kind = job->kind;
				   __entry->minor = job->minor;),
		    NPU_JOB_PRINTK(" program=%llu program_guid=0x%016llx kind=%u minor=%u",
				   __entry->program, __entry->program_guid, __entry->kind,
				   __entry->minor));

DEFINE_EVENT(npu_job, npu_job_submit, TP_PROTO(const struct npu_job_id *job), TP_ARGS(job));
DEFINE_EVENT(npu_job, npu_job_run, TP_PROTO(const struct npu_job_id *job), TP_ARGS(job));
DEFINE_EVENT(npu_job, npu_job_irq, TP_PROTO(const struct npu_job_id *job), TP_ARGS(job));
DEFINE_EVENT(npu_job, npu_job_timeout, TP_PROTO(const struct npu_job_id *job), TP_ARGS(job));

TRACE_EVENT(npu_job_dependency,
	    TP_PROTO(const struct npu_job_id *job, const struct dma_fence *fence),
	    TP_ARGS(job, fence),
	    TP_STRUCT__entry(NPU_JOB_FIELDS
			     __field(u64, wait_fence_context)
			     __field(u64, wait_fence_seqno)),
	    TP_fast_assign(NPU_JOB_ASSIGN();
			   __entry->wait_fence_context = fence->context;
			   __entry->wait_fence_seqno = fence->seqno;),
	    NPU_JOB_PRINTK(" wait_fence=%llu:%llu",
			   __entry->wait_fence_context, __entry->wait_fence_seqno));

TRACE_EVENT(npu_job_span,
	    TP_PROTO(const struct npu_job_id *job, const struct drm_npu_span *span),
	    TP_ARGS(job, span),
	    TP_STRUCT__entry(NPU_JOB_FIELDS
			     __field(u64, start_ns)
			     __field(u64, end_ns)
			     __field(u64, layer_guid)),
	    TP_fast_assign(NPU_JOB_ASSIGN();
			   __entry->start_ns = span->start_ns;
			   __entry->end_ns = span->end_ns;
			   __entry->layer_guid = span->guid;),
	    NPU_JOB_PRINTK(" start_ns=%llu end_ns=%llu layer_guid=0x%016llx",
			   __entry->start_ns, __entry->end_ns, __entry->layer_guid));

TRACE_EVENT(npu_job_done,
	    TP_PROTO(const struct npu_job_id *job, u64 start_ns, u64 end_ns, int status,
		     u64 engine_ns),
	    TP_ARGS(job, start_ns, end_ns, status, engine_ns),
	    TP_STRUCT__entry(NPU_JOB_FIELDS
			     __field(u64, start_ns)
			     __field(u64, end_ns)
			     __field(s32, status)
			     __field(u64, engine_ns)),
	    TP_fast_assign(NPU_JOB_ASSIGN();
			   __entry->start_ns = start_ns;
			   __entry->end_ns = end_ns;
			   __entry->status = status;
			   __entry->engine_ns = engine_ns;),
	    NPU_JOB_PRINTK(" start_ns=%llu end_ns=%llu status=%d engine_ns=%llu",
			   __entry->start_ns, __entry->end_ns, __entry->status,
			   __entry->engine_ns));

TRACE_EVENT(npu_reset,
	    TP_PROTO(u32 minor, u32 count, bool crashed, int status),
	    TP_ARGS(minor, count, crashed, status),
	    TP_STRUCT__entry(__field(u32, count)
			     __field(u32, crashed)
			     __field(s32, status)
			     __field(u32, minor)),
	    TP_fast_assign(__entry->minor = minor;
			   __entry->count = count;
			   __entry->crashed = crashed;
			   __entry->status = status;),
	    TP_printk("count=%u crashed=%u status=%d minor=%u",
		      __entry->count, __entry->crashed, __entry->status, __entry->minor));

/* clang-format on */

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#define TRACE_INCLUDE_FILE npu_trace
#include <trace/define_trace.h>
