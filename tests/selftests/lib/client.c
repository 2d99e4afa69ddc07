// SPDX-License-Identifier: MIT
#include "client.h"

#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

int try_ioctl(int fd, unsigned long request, void *args)
{
	return ioctl(fd, request, args) ? -errno : 0;
}

#define query_into(fd, what, which, answer)                                                       \
	must(!try_query(fd, .type = DRM_NPU_QUERY_##what, .index = which, .size = sizeof(answer), \
			.pointer = POINTER(&(answer))))

struct drm_npu_device_info device_info(int fd)
{
	struct drm_npu_device_info info = {};

	query_into(fd, DEVICE, 0, info);
	return info;
}

struct drm_npu_memory_info memory_info(int fd)
{
	struct drm_npu_memory_info info = {};

	query_into(fd, MEMORY, 0, info);
	return info;
}

struct drm_npu_context_info context_info(struct queue queue)
{
	struct drm_npu_context_info info = {};

	query_into(queue.fd, CONTEXT, queue.context, info);
	return info;
}

struct queue create_queue(int fd, enum drm_npu_priority priority)
{
	struct drm_npu_context_create args = { .priority = priority };

	must(!try_ioctl(fd, DRM_IOCTL_NPU_CONTEXT_CREATE, &args));
	return (struct queue){ fd, args.context };
}

struct queue new_client(void)
{
	return create_queue(open_device(), DRM_NPU_PRIORITY_NORMAL);
}

struct queue new_client_of(uid_t user)
{
	return create_queue(open_device_as(user), DRM_NPU_PRIORITY_NORMAL);
}

uint32_t create_bo(int fd, size_t size)
{
	struct drm_npu_bo_create args = { .size = size };

	must(!try_ioctl(fd, DRM_IOCTL_NPU_BO_CREATE, &args));
	return args.handle;
}

uint64_t mmap_offset(int fd, uint32_t handle)
{
	struct drm_npu_bo_mmap_offset args = { .handle = handle };

	must(!try_ioctl(fd, DRM_IOCTL_NPU_BO_MMAP_OFFSET, &args));
	return args.offset;
}

uint8_t *map_shared(int fd, size_t size, uint64_t offset)
{
	void *data = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, (off_t)offset);

	must(data != MAP_FAILED);
	return data;
}

struct buffer create_buffer(int fd, size_t size, uint8_t value)
{
	struct buffer buffer = { create_bo(fd, size), size };

	buffer.data = map_shared(fd, size, mmap_offset(fd, buffer.handle));
	/* Zeros are left to the driver. */
	if (value)
		memset(buffer.data, value, size);
	return buffer;
}

void destroy_buffer(int fd, struct buffer buffer)
{
	must(!munmap(buffer.data, buffer.size));
	must(!try_gem_close(fd, buffer.handle));
}

bool is_filled(struct buffer buffer, uint8_t value)
{
	return buffer.data[0] == value && !memcmp(buffer.data, buffer.data + 1, buffer.size - 1);
}

struct drm_npu_program_load start_load(struct queue queue, const struct npu_test_program *program)
{
	struct drm_npu_program_load args = { .context = queue.context, BYTES_OF(program) };

	must(!try_ioctl(queue.fd, DRM_IOCTL_NPU_PROGRAM_LOAD, &args));
	return args;
}

uint32_t load_program(struct queue queue, const struct npu_test_program *program)
{
	struct drm_npu_program_load args = start_load(queue, program);

	must(!finish(queue, args.seqno));
	return args.program;
}

uint64_t submit_job(struct queue queue, struct drm_npu_submit *job)
{
	job->context = queue.context;
	must(!try_ioctl(queue.fd, DRM_IOCTL_NPU_SUBMIT, job));
	return job->seqno;
}

int submit_job_fenced(struct queue queue, struct drm_npu_submit *job)
{
	job->flags |= DRM_NPU_SUBMIT_FENCE_FD_OUT;
	submit_job(queue, job);
	return job->out_fence_fd;
}

int run_job(struct queue queue, struct drm_npu_submit *job)
{
	return finish(queue, submit_job(queue, job));
}

struct drm_npu_wait wait_for(struct queue queue, uint64_t seqno)
{
	struct drm_npu_wait args = {
		.context = queue.context,
		.seqno = seqno,
		.deadline_ns = patient_deadline(),
	};

	must(!try_ioctl(queue.fd, DRM_IOCTL_NPU_WAIT, &args));
	return args;
}

int finish(struct queue queue, uint64_t seqno)
{
	return wait_for(queue, seqno).status;
}

bool is_pending(struct queue queue, uint64_t seqno)
{
	return try_wait(queue, .seqno = seqno) == -ETIME;
}

bool computes(struct queue queue)
{
	struct buffer from = create_buffer(queue.fd, PAGE, 0x5a);
	struct buffer to = create_buffer(queue.fd, PAGE, 0);
	uint32_t copy = load(queue, .operation = NPU_TEST_COPY);
	bool right = !run(queue, .program = copy, .ranges = RANGES(READS(from), WRITES(to))) &&
		     is_filled(to, 0x5a);

	must(!try_unload(queue, .program = copy));
	destroy_buffer(queue.fd, from);
	destroy_buffer(queue.fd, to);
	return right;
}
