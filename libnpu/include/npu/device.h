/* SPDX-License-Identifier: MIT */
/* The accelerator: what it is, memory that it computes in, and runs that do not block. */
#ifndef NPU_DEVICE_H
#define NPU_DEVICE_H

#include <npu/runner.h>

#ifdef __cplusplus
extern "C" {
#endif

struct npu_device;
struct npu_buffer;

struct npu_device_info {
	size_t size;
	const char *path;
	uint32_t protocol_version;
	uint32_t engine_count;
	uint64_t memory_bytes; /* for buffers */
	uint64_t memory_used; /* by all clients */
	uint64_t memory_quota; /* for each user */
	uint64_t program_quota; /* what one user's programs may take inside the device */
	uint32_t job_timeout_ms;
	uint32_t reset_count;
	uint64_t memory_charged; /* what this user has of memory_quota, in all processes */
	uint64_t program_charged; /* and of program_quota */
	uint32_t stall_timeout_ms; /* how long a device that has work may be silent */
	uint32_t reserved;
};

struct npu_engine_info {
	size_t size;
	const char *name; /* "npu" or "gpu" */
	const char *backend; /* its name in a back-end list: "npu" or "npu:gpu" */
	const char *description; /* the device's own words */
	uint32_t program_version;
	uint32_t types; /* bit N: it computes in enum npu_type N */
	const char *const *operators; /* those that both it and this library know */
	size_t operator_count;
};

/* Writes the path of the driver's device node number index. -ENODEV past the last. */
NPU_API int npu_device_path(size_t index, char *path, size_t bytes);

/* A NULL path means the first node that opens. The message says what to do about a failure. */
NPU_API int npu_device_open(const char *path, struct npu_device **device);
NPU_API void npu_device_close(struct npu_device *device);

/* The caller sets info->size. Pointers in the answer live as long as the device is open. */
NPU_API int npu_device_query(const struct npu_device *device, struct npu_device_info *info);
NPU_API int npu_device_engine_info(const struct npu_device *device, size_t index,
				   struct npu_engine_info *info);

/*
 * A buffer is zeroed memory that the plan's device computes in, or ordinary memory if the plan has
 * no device. Bind any part of npu_buffer_data() to the plan's runners, and nothing is copied. It
 * may outlive the plan, but must not be destroyed while it is bound. A child of fork() gets a copy
 * in ordinary memory, at the same address.
 */
NPU_API int npu_buffer_create(struct npu_plan *plan, size_t bytes, struct npu_buffer **buffer);

/* The same for a dma-buf. The descriptor stays the caller's. */
NPU_API int npu_buffer_import(struct npu_plan *plan, int dmabuf, struct npu_buffer **buffer);

/* Returns a new dma-buf descriptor. -ENODEV for ordinary memory. */
NPU_API int npu_buffer_export(struct npu_buffer *buffer);
NPU_API void npu_buffer_destroy(struct npu_buffer *buffer);

NPU_API void *npu_buffer_data(const struct npu_buffer *buffer);
NPU_API size_t npu_buffer_bytes(const struct npu_buffer *buffer);

#define NPU_ACCESS_READ (1u << 0)
#define NPU_ACCESS_WRITE (1u << 1)

/* Bracket the CPU's use of a buffer that others share. Beginning waits for their jobs. */
NPU_API int npu_buffer_begin_access(struct npu_buffer *buffer, uint32_t access);
NPU_API int npu_buffer_end_access(struct npu_buffer *buffer, uint32_t access);

/* The run starts when in_fence is ready, and fails if the work before that fence failed. */
#define NPU_SUBMIT_IN_FENCE (1u << 0)

struct npu_submit_options {
	size_t size;
	uint32_t flags; /* NPU_SUBMIT_* */
	int in_fence; /* a sync_file, or any file that polls readable; it stays the caller's */
};

/*
 * Starts one inference, on any back ends. The options and the fence may be NULL. The fence is a
 * new descriptor that polls readable once npu_runner_wait() need not wait for the run. Until that
 * call, leave the runner and its tensors alone.
 */
NPU_API int npu_runner_submit(struct npu_runner *runner, const struct npu_submit_options *options,
			      int *fence);

/* Ends the submitted run and returns its result. Only then are the outputs known to be good. */
NPU_API int npu_runner_wait(struct npu_runner *runner);

#ifdef __cplusplus
}
#endif

#endif
