/* SPDX-License-Identifier: (GPL-2.0-only WITH Linux-syscall-note) OR MIT */
#ifndef _UAPI_NPU_ACCEL_H_
#define _UAPI_NPU_ACCEL_H_

/* The kernel's drm/drm.h or libdrm's copy of it. */
#ifdef __KERNEL__
#include <uapi/drm/drm.h>
#else
#include <drm.h>
#endif

#if defined(__cplusplus)
extern "C" {
#endif

/**
 * DOC: Conventions
 *
 * Structures have the same layout for 32-bit and 64-bit callers. Unknown flags
 * and non-zero padding are refused with EINVAL. A structure grows only at its
 * end, and zero in a new field means the old behaviour. Times are nanoseconds
 * of CLOCK_MONOTONIC. Handles are never zero.
 *
 * Every ioctl fails with ENODEV once the device is unplugged, and all but WAIT
 * with EIO while it is wedged, that is, until it confirms a reset. In both cases
 * sync_files go on working, and mappings keep their contents unless
 * DRM_IOCTL_NPU_BO_CPU_ACCESS says otherwise.
 *
 * What is marked "since 1.1" needs that version from DRM_IOCTL_VERSION.
 */

#define DRM_NPU_DRIVER_NAME "npu"

/* The size of a message from the device or the driver, with its NUL. */
#define DRM_NPU_MESSAGE_SIZE 256

/**
 * enum drm_npu_engine - The units that run jobs, each with its own queues.
 * @DRM_NPU_ENGINE_NPU: The neural engine.
 * @DRM_NPU_ENGINE_GPU: The graphics processor.
 */
enum drm_npu_engine {
	DRM_NPU_ENGINE_NPU = 0,
	DRM_NPU_ENGINE_GPU = 1,
};

/**
 * struct drm_npu_array - An array in user memory.
 * @pointer: The first element.
 * @count: The number of elements.
 * @stride: Bytes from one element to the next; sizeof() the element. Bytes of
 *	an input element that the driver does not know must be zero (E2BIG).
 */
struct drm_npu_array {
	__u64 pointer;
	__u32 count;
	__u32 stride;
};

/**
 * enum drm_npu_query_type - What &struct drm_npu_query asks for.
 * @DRM_NPU_QUERY_DEVICE: &struct drm_npu_device_info. The index is zero.
 * @DRM_NPU_QUERY_ENGINE: &struct drm_npu_engine_info. The index is an engine.
 * @DRM_NPU_QUERY_CAPABILITIES: The operators and types that an engine runs: bytes
 *	that the program format defines and the driver does not read. The index
 *	is an engine.
 * @DRM_NPU_QUERY_MEMORY: &struct drm_npu_memory_info. The index is zero.
 * @DRM_NPU_QUERY_CONTEXT: &struct drm_npu_context_info. The index is a context.
 */
enum drm_npu_query_type {
	DRM_NPU_QUERY_DEVICE = 0,
	DRM_NPU_QUERY_ENGINE = 1,
	DRM_NPU_QUERY_CAPABILITIES = 2,
	DRM_NPU_QUERY_MEMORY = 3,
	DRM_NPU_QUERY_CONTEXT = 4,
};

/**
 * struct drm_npu_query - Argument of DRM_IOCTL_NPU_QUERY.
 * @type: An &enum drm_npu_query_type.
 * @index: Depends on @type. An engine or context that does not exist is ENOENT.
 * @size: In: the room at @pointer, which may be zero. Out: the size of the whole
 *	answer. The smaller of the two is copied, and room left over is zeroed.
 * @pad: Zero.
 * @pointer: Where the answer goes.
 */
struct drm_npu_query {
	__u32 type;
	__u32 index;
	__u32 size;
	__u32 pad;
	__u64 pointer;
};

/* Mappings need no DRM_IOCTL_NPU_BO_CPU_ACCESS to be seen by the other side. */
#define DRM_NPU_DEVICE_COHERENT (1U << 0)

/**
 * struct drm_npu_device_info - The device and the driver's limits.
 * @protocol_version: The version of the driver-device protocol.
 * @flags: DRM_NPU_DEVICE_*.
 * @engine_mask: Bit N is set if engine N exists.
 * @queue_depth: Unfinished jobs and loads that a context may have.
 * @max_contexts: Contexts that a client may have.
 * @max_programs: Programs that a context may have.
 * @max_ranges: Buffer ranges in a job.
 * @max_syncs: Syncobjs that a job may wait for, and that it may signal.
 * @max_spans: Workload times that a job can report.
 * @job_timeout_ms: A job's budget of engine time, in which neither the turns of
 *	others count nor time in which the device is frozen.
 * @load_timeout_ms: The same for loading a program.
 * @reset_timeout_ms: How long the device has to confirm a reset.
 * @reset_count: Resets after a hang or a crash since the driver was bound.
 * @stall_timeout_ms: How long a device that has work may be silent; since 1.1.
 */
struct drm_npu_device_info {
	__u32 protocol_version;
	__u32 flags;
	__u32 engine_mask;
	__u32 queue_depth;
	__u32 max_contexts;
	__u32 max_programs;
	__u32 max_ranges;
	__u32 max_syncs;
	__u32 max_spans;
	__u32 job_timeout_ms;
	__u32 load_timeout_ms;
	__u32 reset_timeout_ms;
	__u32 reset_count;
	__u32 stall_timeout_ms;
};

/**
 * struct drm_npu_engine_info - One engine.
 * @max_in_flight: Jobs that can be on the device at once, from all contexts.
 * @pad: Zero.
 * @description: The device's own words for the engine, ending in NUL.
 */
struct drm_npu_engine_info {
	__u32 max_in_flight;
	__u32 pad;
	char description[64];
};

/**
 * struct drm_npu_memory_info - Memory, in bytes. A client is an open file.
 * @heap_size: Memory for buffers and serialised programs: the device's own, or the
 *	system memory that may be mapped for it.
 * @heap_used: The part of it that all clients use. A freed buffer counts until the
 *	device has let go of it; a call that needs the room waits for that.
 * @heap_quota: The part that the clients of one user may use together.
 * @heap_charged: The part that this client uses.
 * @program_quota: What one user's loaded programs may take inside the device.
 * @program_charged: What this client's take.
 * @user_heap_charged: What counts against @heap_quota; since 1.1.
 * @user_program_charged: What counts against @program_quota; since 1.1.
 */
struct drm_npu_memory_info {
	__u64 heap_size;
	__u64 heap_used;
	__u64 heap_quota;
	__u64 heap_charged;
	__u64 program_quota;
	__u64 program_charged;
	__u64 user_heap_charged;
	__u64 user_program_charged;
};

/**
 * enum drm_npu_guilt - Why a context is banned.
 * @DRM_NPU_GUILT_NONE: It is not.
 * @DRM_NPU_GUILT_HANG: One of its jobs or loads went past its budget.
 * @DRM_NPU_GUILT_CRASH: One of them crashed the device.
 */
enum drm_npu_guilt {
	DRM_NPU_GUILT_NONE = 0,
	DRM_NPU_GUILT_HANG = 1,
	DRM_NPU_GUILT_CRASH = 2,
};

/**
 * struct drm_npu_context_info - The state of a context.
 * @guilt: An &enum drm_npu_guilt. A guilty context's waiting jobs finish with
 *	ECANCELED, and new ones are refused with it. Buffers are not affected.
 * @replays: How many times one of its jobs was sent again after a reset.
 * @guilty_seqno: The job at fault, or zero.
 * @guilty_guid: Its GUID.
 * @submitted_seqno: The newest job, or zero.
 */
struct drm_npu_context_info {
	__u32 guilt;
	__u32 replays;
	__u64 guilty_seqno;
	__u64 guilty_guid;
	__u64 submitted_seqno;
};

/**
 * struct drm_npu_bo_create - Argument of DRM_IOCTL_NPU_BO_CREATE.
 * @size: In: bytes wanted. Out: rounded up to whole pages.
 * @flags: Zero.
 * @handle: Out: a GEM handle, to be closed with DRM_IOCTL_GEM_CLOSE.
 *
 * The buffer is filled with zeros. Fails with ENOSPC past the user's quota, and
 * with ENOMEM when there is no room, or none in the caller's memory cgroup.
 */
struct drm_npu_bo_create {
	__u64 size;
	__u32 flags;
	__u32 handle;
};

/**
 * struct drm_npu_bo_mmap_offset - Argument of DRM_IOCTL_NPU_BO_MMAP_OFFSET.
 * @handle: The buffer. A foreign one is mapped through its dma-buf (EINVAL).
 * @pad: Zero.
 * @offset: Out: the offset for a MAP_SHARED mmap() of the device file.
 */
struct drm_npu_bo_mmap_offset {
	__u32 handle;
	__u32 pad;
	__u64 offset;
};

#define DRM_NPU_ACCESS_READ (1U << 0)
#define DRM_NPU_ACCESS_WRITE (1U << 1)
#define DRM_NPU_ACCESS_END (1U << 2)

/**
 * struct drm_npu_bo_cpu_access - Argument of DRM_IOCTL_NPU_BO_CPU_ACCESS.
 * @handle: The buffer.
 * @flags: DRM_NPU_ACCESS_READ, DRM_NPU_ACCESS_WRITE or both to begin an access,
 *	which waits for the jobs that conflict with it. The same with
 *	DRM_NPU_ACCESS_END to end it.
 * @deadline_ns: When to give up with ETIME: an absolute time. Zero polls.
 *
 * When a device with a heap is unplugged, its buffers move to system memory. For one that
 * found no room there, this fails with ENODATA instead of ENODEV, and so does
 * DMA_BUF_IOCTL_SYNC on its dma-buf. Its mappings can be touched, but neither
 * show nor keep anything. It also fails so for a foreign buffer whose results may not
 * have migrated with the guest. An access that ends without ENODATA saw no loss.
 */
struct drm_npu_bo_cpu_access {
	__u32 handle;
	__u32 flags;
	__s64 deadline_ns;
};

/**
 * enum drm_npu_priority - Which context's job has the engine. A job gives way between
 *	two layers, and keeps just enough time to end.
 * @DRM_NPU_PRIORITY_NORMAL: The default.
 * @DRM_NPU_PRIORITY_LOW: Gives way to all others.
 * @DRM_NPU_PRIORITY_HIGH: Before all others. Needs CAP_SYS_NICE (EACCES).
 */
enum drm_npu_priority {
	DRM_NPU_PRIORITY_NORMAL = 0,
	DRM_NPU_PRIORITY_LOW = 1,
	DRM_NPU_PRIORITY_HIGH = 2,
};

/**
 * struct drm_npu_context_create - Argument of DRM_IOCTL_NPU_CONTEXT_CREATE.
 * @engine: An &enum drm_npu_engine that the device has (ENOENT).
 * @priority: An &enum drm_npu_priority.
 * @flags: Zero.
 * @context: Out: the handle.
 *
 * A context is a queue: its jobs and loads run and finish in order. Threads may
 * share one.
 */
struct drm_npu_context_create {
	__u32 engine;
	__u32 priority;
	__u32 flags;
	__u32 context;
};

/**
 * struct drm_npu_context_destroy - Argument of DRM_IOCTL_NPU_CONTEXT_DESTROY.
 * @context: The handle.
 * @pad: Zero.
 *
 * Does not wait. Jobs on the device finish; the others end with ECANCELED. The
 * context's programs are unloaded. Closing the file destroys its contexts.
 */
struct drm_npu_context_destroy {
	__u32 context;
	__u32 pad;
};

/**
 * struct drm_npu_program_load - Argument of DRM_IOCTL_NPU_PROGRAM_LOAD.
 * @context: The context that will run the program.
 * @flags: Zero.
 * @pointer: The serialised program, which is copied before the call returns.
 * @size: Its length in bytes, charged to the heap quota until it is unloaded.
 * @guid: Names the load in traces; zero for none.
 * @out_syncs: &struct drm_npu_sync to signal when the load has finished.
 * @seqno: Out: the load's place in the context's queue.
 * @program: Out: the handle, valid in this context only.
 * @pad: Zero.
 * @weights: Since 1.1: fewer than max_ranges &struct drm_npu_range, with
 *	DRM_NPU_RANGE_READ alone, of buffers that are not foreign. The program keeps
 *	them until it is unloaded, and the bytes that it uses must not change. The
 *	device keeps one copy for all programs of this client that name the same range.
 *
 * The load is queued like a job, and DRM_IOCTL_NPU_WAIT gives the device's
 * verdict. Jobs may be queued behind it at once; those of a refused program fail
 * with ENOEXEC. A refused program's handle must still be unloaded.
 */
struct drm_npu_program_load {
	__u32 context;
	__u32 flags;
	__u64 pointer;
	__u64 size;
	__u64 guid;
	struct drm_npu_array out_syncs;
	__u64 seqno;
	__u32 program;
	__u32 pad;
	struct drm_npu_array weights;
};

/**
 * struct drm_npu_program_unload - Argument of DRM_IOCTL_NPU_PROGRAM_UNLOAD.
 * @context: The program's context.
 * @program: The handle. Jobs that are already queued still run.
 */
struct drm_npu_program_unload {
	__u32 context;
	__u32 program;
};

#define DRM_NPU_RANGE_READ (1U << 0)
#define DRM_NPU_RANGE_WRITE (1U << 1)
/* Do not wait for the buffer's implicit fences. The job's own is still added. */
#define DRM_NPU_RANGE_EXPLICIT_SYNC (1U << 2)

/**
 * struct drm_npu_range - Part of a buffer that a job uses.
 * @handle: The buffer. Several ranges may name the same one.
 * @flags: DRM_NPU_RANGE_*, with at least one of READ and WRITE.
 * @offset: The first byte.
 * @size: The length, not zero.
 *
 * The program gives each position in the job's list its meaning. A job that
 * writes bytes that it also reads cannot be repeated, so it fails with EIO if a
 * reset interrupts it.
 */
struct drm_npu_range {
	__u32 handle;
	__u32 flags;
	__u64 offset;
	__u64 size;
};

/**
 * struct drm_npu_sync - A syncobj to wait for or to signal.
 * @handle: The syncobj.
 * @pad: Zero.
 * @point: A timeline point, or zero for a binary syncobj. One to wait for must
 *	have a fence already (EINVAL). An error in that fence is not passed on.
 */
struct drm_npu_sync {
	__u32 handle;
	__u32 pad;
	__u64 point;
};

/* Wait for the sync_file in_fence_fd. */
#define DRM_NPU_SUBMIT_FENCE_FD_IN (1U << 0)
/* Return the job's fence as a close-on-exec sync_file in out_fence_fd. */
#define DRM_NPU_SUBMIT_FENCE_FD_OUT (1U << 1)
/* Fail with EBUSY when the context's queue is full, instead of waiting. */
#define DRM_NPU_SUBMIT_NONBLOCK (1U << 2)
/* Keep the time of each workload for DRM_IOCTL_NPU_WAIT. */
#define DRM_NPU_SUBMIT_PROFILE (1U << 3)
/* With DRM_NPU_SUBMIT_FENCE_FD_IN: fail with ECANCELED if that fence holds an error. */
#define DRM_NPU_SUBMIT_FENCE_FD_CHECK (1U << 4)
/* Since 1.1: once half the budget is spent, end with EINPROGRESS between two layers. */
#define DRM_NPU_SUBMIT_MAY_PAUSE (1U << 5)
/* Since 1.1: go on with the paused job of this context that has the same guid and arguments. */
#define DRM_NPU_SUBMIT_RESUME (1U << 6)

/**
 * struct drm_npu_submit - Argument of DRM_IOCTL_NPU_SUBMIT.
 * @context: The queue.
 * @program: A program of that context, or zero for an empty job, which goes to
 *	the device and back and does nothing there.
 * @flags: DRM_NPU_SUBMIT_*.
 * @pad: Zero.
 * @guid: Names the job in traces, on the device and in crash dumps; zero for none.
 * @ranges: &struct drm_npu_range.
 * @in_syncs: &struct drm_npu_sync to wait for.
 * @out_syncs: &struct drm_npu_sync to signal.
 * @in_fence_fd: With DRM_NPU_SUBMIT_FENCE_FD_IN, a sync_file; otherwise zero.
 * @out_fence_fd: Out, with DRM_NPU_SUBMIT_FENCE_FD_OUT.
 * @seqno: Out: the job's place in the context's queue, counted from one.
 * @state: Since 1.1: zero, or a program of that context which holds state inside the
 *	device, for the job to update in place. A reset loses it: such jobs then fail
 *	with ENODATA, and it is not loaded again.
 * @pad2: Zero.
 *
 * A submit that fails has queued nothing and changed no syncobj, unless it is
 * this structure itself that cannot be written back (EFAULT).
 */
struct drm_npu_submit {
	__u32 context;
	__u32 program;
	__u32 flags;
	__u32 pad;
	__u64 guid;
	struct drm_npu_array ranges;
	struct drm_npu_array in_syncs;
	struct drm_npu_array out_syncs;
	__s32 in_fence_fd;
	__s32 out_fence_fd;
	__u64 seqno;
	__u32 state;
	__u32 pad2;
};

/**
 * struct drm_npu_span - When the device ran one workload of a job.
 * @guid: The workload's first layer, as the program names it. The device may
 *	have fused the layers that follow it, up to the next with a span.
 * @start_ns: Its start, which is within the job's times.
 * @end_ns: Its end, likewise.
 */
struct drm_npu_span {
	__u64 guid;
	__u64 start_ns;
	__u64 end_ns;
};

/**
 * struct drm_npu_wait - Argument of DRM_IOCTL_NPU_WAIT.
 * @context: The queue.
 * @status: Out: zero or a negative errno, the same as the job's fence holds:
 *	ENOEXEC, a malformed program; EOPNOTSUPP, one that the engine cannot run;
 *	ENOSPC, one past the program quota; ENOMEM; EINVAL, ranges that do not
 *	suit the program; ETIMEDOUT, a spent budget; EIO, a fault in the device;
 *	ECANCELED, a guilty or destroyed context; ENODEV, an unplugged device; EFAULT,
 *	an address that the device could not translate; EINPROGRESS, a paused job;
 *	ENODATA, state or a paused job that the device no longer has.
 * @seqno: The job or load.
 * @deadline_ns: When to give up with ETIME: an absolute time. Zero polls, and
 *	INT64_MAX is safe, because every job finishes.
 * @start_ns: Out: when the device started the job; zero if that is not known.
 * @end_ns: Out: when it finished the job, likewise.
 * @message: Zero, or DRM_NPU_MESSAGE_SIZE bytes that receive the reason for
 *	@status, ending in NUL and free of control characters.
 * @spans: Room for &struct drm_npu_span, for a job submitted with
 *	DRM_NPU_SUBMIT_PROFILE. May be empty.
 * @span_count: Out: how many the job has. Those that fit are copied.
 * @pad: Zero.
 * @engine_ns: Out, since 1.1: its engine time, without the turns of others.
 *
 * Succeeds once the job has finished, whatever its @status, also on a wedged
 * device. A context remembers its last queue_depth jobs. An older one gives
 * status zero and no times, or fails with ESTALE if it or a later forgotten job
 * had failed.
 */
struct drm_npu_wait {
	__u32 context;
	__s32 status;
	__u64 seqno;
	__s64 deadline_ns;
	__u64 start_ns;
	__u64 end_ns;
	__u64 message;
	struct drm_npu_array spans;
	__u32 span_count;
	__u32 pad;
	__u64 engine_ns;
};

#define DRM_NPU_QUERY 0x00
#define DRM_NPU_BO_CREATE 0x01
#define DRM_NPU_BO_MMAP_OFFSET 0x02
#define DRM_NPU_BO_CPU_ACCESS 0x03
#define DRM_NPU_CONTEXT_CREATE 0x04
#define DRM_NPU_CONTEXT_DESTROY 0x05
#define DRM_NPU_PROGRAM_LOAD 0x06
#define DRM_NPU_PROGRAM_UNLOAD 0x07
#define DRM_NPU_SUBMIT 0x08
#define DRM_NPU_WAIT 0x09

#define DRM_NPU_IOWR(nr, type) DRM_IOWR(DRM_COMMAND_BASE + (nr), type)

#define DRM_IOCTL_NPU_QUERY DRM_NPU_IOWR(DRM_NPU_QUERY, struct drm_npu_query)
#define DRM_IOCTL_NPU_BO_CREATE DRM_NPU_IOWR(DRM_NPU_BO_CREATE, struct drm_npu_bo_create)
#define DRM_IOCTL_NPU_BO_MMAP_OFFSET \
	DRM_NPU_IOWR(DRM_NPU_BO_MMAP_OFFSET, struct drm_npu_bo_mmap_offset)
#define DRM_IOCTL_NPU_BO_CPU_ACCESS \
	DRM_NPU_IOWR(DRM_NPU_BO_CPU_ACCESS, struct drm_npu_bo_cpu_access)
#define DRM_IOCTL_NPU_CONTEXT_CREATE \
	DRM_NPU_IOWR(DRM_NPU_CONTEXT_CREATE, struct drm_npu_context_create)
#define DRM_IOCTL_NPU_CONTEXT_DESTROY \
	DRM_NPU_IOWR(DRM_NPU_CONTEXT_DESTROY, struct drm_npu_context_destroy)
#define DRM_IOCTL_NPU_PROGRAM_LOAD DRM_NPU_IOWR(DRM_NPU_PROGRAM_LOAD, struct drm_npu_program_load)
#define DRM_IOCTL_NPU_PROGRAM_UNLOAD \
	DRM_NPU_IOWR(DRM_NPU_PROGRAM_UNLOAD, struct drm_npu_program_unload)
#define DRM_IOCTL_NPU_SUBMIT DRM_NPU_IOWR(DRM_NPU_SUBMIT, struct drm_npu_submit)
#define DRM_IOCTL_NPU_WAIT DRM_NPU_IOWR(DRM_NPU_WAIT, struct drm_npu_wait)

#if defined(__cplusplus)
}
#endif

#endif /* _UAPI_NPU_ACCEL_H_ */
