/* SPDX-License-Identifier: MIT */
/*
 * The driver's ioctls, with no library between. What is named try_ returns zero or a negative
 * errno, and the rest must succeed. The macros take the argument's fields as initialisers.
 */
#ifndef SELFTESTS_CLIENT_H
#define SELFTESTS_CLIENT_H

#include <drm/npu_accel.h>
#include <errno.h>
#include <npu_test_program.h>

#include "system.h"

#define PAGE ((size_t)getpagesize())
#define POINTER(address) ((uint64_t)(uintptr_t)(address))
#define BAD_POINTER 8
#define BAD_HANDLE 0x7fff

struct queue {
	int fd;
	uint32_t context;
};

struct buffer {
	uint32_t handle;
	size_t size;
	uint8_t *data;
};

int try_ioctl(int fd, unsigned long request, void *args);

#define try_drm(fd, name, type, ...) \
	try_ioctl(fd, DRM_IOCTL_##name, &(struct drm_##type){ __VA_ARGS__ })
#define try_query(fd, ...) try_drm(fd, NPU_QUERY, npu_query, __VA_ARGS__)
#define try_bo_create(fd, ...) try_drm(fd, NPU_BO_CREATE, npu_bo_create, __VA_ARGS__)
#define try_mmap_offset(fd, ...) try_drm(fd, NPU_BO_MMAP_OFFSET, npu_bo_mmap_offset, __VA_ARGS__)
#define try_cpu_access(fd, ...) try_drm(fd, NPU_BO_CPU_ACCESS, npu_bo_cpu_access, __VA_ARGS__)
#define try_gem_close(fd, bo) try_drm(fd, GEM_CLOSE, gem_close, .handle = (bo))
#define try_context_create(fd, ...) try_drm(fd, NPU_CONTEXT_CREATE, npu_context_create, __VA_ARGS__)

#define try_on_queue(queue, name, type, ...) \
	try_drm((queue).fd, NPU_##name, npu_##type, .context = (queue).context, __VA_ARGS__)
#define try_destroy(queue, ...) try_on_queue(queue, CONTEXT_DESTROY, context_destroy, __VA_ARGS__)
#define try_load(queue, ...) try_on_queue(queue, PROGRAM_LOAD, program_load, __VA_ARGS__)
#define try_unload(queue, ...) try_on_queue(queue, PROGRAM_UNLOAD, program_unload, __VA_ARGS__)
#define try_submit(queue, ...) try_on_queue(queue, SUBMIT, submit, __VA_ARGS__)
#define try_wait(queue, ...) try_on_queue(queue, WAIT, wait, __VA_ARGS__)

#define ARRAY(elements, count) \
	((struct drm_npu_array){ POINTER(elements), count, sizeof((elements)[0]) })
#define LIST(type, ...) ARRAY(((type[]){ __VA_ARGS__ }), COUNT_OF(((type[]){ __VA_ARGS__ })))
#define RANGES(...) LIST(struct drm_npu_range, __VA_ARGS__)
#define SYNCS(...) LIST(struct drm_npu_sync, __VA_ARGS__)
#define WHOLE(buffer, flags) ((struct drm_npu_range){ (buffer).handle, flags, 0, (buffer).size })
#define READS(buffer) WHOLE(buffer, DRM_NPU_RANGE_READ)
#define WRITES(buffer) WHOLE(buffer, DRM_NPU_RANGE_WRITE)

/* The fields of a job that waits for a sync_file. */
#define AFTER(fence) .flags = DRM_NPU_SUBMIT_FENCE_FD_IN, .in_fence_fd = (fence)

struct drm_npu_device_info device_info(int fd);
struct drm_npu_memory_info memory_info(int fd);
struct drm_npu_context_info context_info(struct queue queue);

struct queue create_queue(int fd, enum drm_npu_priority priority);
/* A queue in a file of its own. */
struct queue new_client(void);
struct queue new_client_of(uid_t user);

uint32_t create_bo(int fd, size_t size);
uint64_t mmap_offset(int fd, uint32_t handle);
uint8_t *map_shared(int fd, size_t size, uint64_t offset);
/* A mapped buffer with this value in every byte. */
struct buffer create_buffer(int fd, size_t size, uint8_t value);
void destroy_buffer(int fd, struct buffer buffer);
bool is_filled(struct buffer buffer, uint8_t value);

#define PROGRAM(...) (&(struct npu_test_program){ .magic = NPU_TEST_MAGIC, __VA_ARGS__ })
#define ENDLESS .delay_us = UINT32_MAX
#define BYTES_OF(program) .pointer = POINTER(program), .size = sizeof(struct npu_test_program)

/* Queues a load, and returns the ioctl's argument. */
struct drm_npu_program_load start_load(struct queue queue, const struct npu_test_program *program);
uint32_t load_program(struct queue queue, const struct npu_test_program *program);
#define load(queue, ...) load_program(queue, PROGRAM(__VA_ARGS__))

uint64_t submit_job(struct queue queue, struct drm_npu_submit *job);
int submit_job_fenced(struct queue queue, struct drm_npu_submit *job);
int run_job(struct queue queue, struct drm_npu_submit *job);
/* These return the job's seqno, a sync_file, and its final status. */
#define submit(queue, ...) submit_job(queue, &(struct drm_npu_submit){ __VA_ARGS__ })
#define submit_fenced(queue, ...) submit_job_fenced(queue, &(struct drm_npu_submit){ __VA_ARGS__ })
#define run(queue, ...) run_job(queue, &(struct drm_npu_submit){ __VA_ARGS__ })

struct drm_npu_wait wait_for(struct queue queue, uint64_t seqno);
int finish(struct queue queue, uint64_t seqno);
bool is_pending(struct queue queue, uint64_t seqno);

/* Whether a new program copies a new buffer. */
bool computes(struct queue queue);

#endif
