// SPDX-License-Identifier: MIT
/* Mapped buffers. A job finds its handles by address, so binding a pointer is enough. */
#include <fcntl.h>
#include <linux/dma-buf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <xf86drm.h>

#include "backends/npu/device.h"
#include "kernels/macros.h"

#define READ_WRITE (PROT_READ | PROT_WRITE)

/* Ends a movable buffer, to show whether its memory survived the device's going. */
#define WITNESS UINT64_C(0x7373656e74697721)

static int buffer_new(struct npu_device *device, size_t bytes, struct npu_buffer **result)
{
	struct npu_buffer *buffer;

	if (!bytes)
		return fail(-EINVAL, "a buffer cannot be empty");
	buffer = calloc(1, sizeof(*buffer));
	if (!buffer)
		return fail_no_memory();
	buffer->dmabuf = -1;
	buffer->bytes = bytes;
	if (device) {
		buffer->device = device_get(device);
		pthread_mutex_lock(&device->lock);
		LIST_INSERT_HEAD(&device->buffers, buffer, link);
		pthread_mutex_unlock(&device->lock);
	}
	*result = buffer;
	return 0;
}

/* In the child it is ordinary memory, so that nothing written there reaches the parent. */
static void copy_for_child(void *object, enum fork_phase phase)
{
	struct npu_buffer *buffer = object;

	if (!buffer->is_shared)
		return;
	if (!fork_unshare(phase, buffer->data, buffer->bytes, &buffer->snapshot))
		buffer->is_lost = true;
	if (phase == FORK_CHILD) {
		buffer->is_shared = false;
		if (buffer->dmabuf >= 0)
			close(buffer->dmabuf);
		buffer->dmabuf = -1;
	}
}

void buffer_unmap(struct npu_buffer *buffer)
{
	void *data = atomic_exchange(&buffer->data, NULL);

	if (data)
		munmap(data, buffer->bytes);
}

/* A mapping would keep the parent's file open. */
static void unmap_in_child(void *object, enum fork_phase phase)
{
	if (phase == FORK_CHILD)
		buffer_unmap(object);
}

/* Hands a new buffer over, or destroys it if making it failed. */
static int buffer_publish(struct npu_buffer *buffer, int error, struct npu_buffer **result)
{
	if (error) {
		npu_buffer_destroy(buffer);
		return error;
	}
	if (buffer->is_shared)
		fork_handler_add(&buffer->at_fork, copy_for_child, buffer);
	*result = buffer;
	return 0;
}

static int map(struct npu_buffer *buffer, int protection, int fd, uint64_t offset)
{
	int flags = fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED;
	void *data = mmap(NULL, buffer->bytes, protection, flags, fd, (off_t)offset);

	if (data == MAP_FAILED)
		return fail(-errno, "cannot map a buffer of %zu bytes: %m", buffer->bytes);
	buffer->data = data;
	buffer->is_shared = fd >= 0;
	return 0;
}

/* A file has one handle for a dma-buf, however often it imports it. */
static void drop_handle(struct npu_buffer *buffer)
{
	struct npu_device *device = buffer->device;
	struct npu_buffer *other;
	uint32_t handle;

	pthread_mutex_lock(&device->lock);
	handle = buffer->handle;
	buffer->handle = 0;
	for (other = LIST_FIRST(&device->buffers); other; other = LIST_NEXT(other, link))
		if (other->handle == handle)
			break;
	if (!other)
		drmCloseBufferHandle(device->fd, handle);
	pthread_mutex_unlock(&device->lock);
}

static bool means_gone(int error)
{
	return error == -ENODEV || error == -EIO;
}

static int allocate_on_device(struct npu_buffer *buffer)
{
	struct npu_device *device = buffer->device;
	struct drm_npu_bo_create create = { .size = buffer->bytes };
	struct drm_npu_bo_mmap_offset place = {};
	int error;

	if (!device)
		return fail(-ENODEV, "there is no device");
	error = device_call(device, DRM_IOCTL_NPU_BO_CREATE, &create, "device memory");
	if (error)
		return fail_within(error, "cannot allocate %zu bytes", buffer->bytes);
	pthread_mutex_lock(&device->lock);
	buffer->handle = place.handle = create.handle;
	pthread_mutex_unlock(&device->lock);
	error = device_call(device, DRM_IOCTL_NPU_BO_MMAP_OFFSET, &place, "cannot map a buffer");
	if (!error)
		error = map(buffer, READ_WRITE, device->fd, place.offset);
	if (error)
		drop_handle(buffer);
	return error;
}

int buffer_create(struct npu_device *device, size_t bytes, struct npu_buffer **result)
{
	struct npu_buffer *buffer;
	int error = buffer_new(device, bytes, &buffer);

	if (error)
		return error;
	error = allocate_on_device(buffer);
	if (means_gone(error))
		error = map(buffer, READ_WRITE, -1, 0);
	return buffer_publish(buffer, error, result);
}

static uint64_t *witness_of(const struct npu_buffer *buffer)
{
	return (uint64_t *)(buffer->data + buffer->bytes) - 1;
}

int buffer_create_movable(struct npu_device *device, size_t bytes, struct npu_buffer **buffer)
{
	int error = buffer_create(device, ROUND_UP(bytes, CACHE_LINE) + sizeof(WITNESS), buffer);

	if (!error)
		*witness_of(*buffer) = WITNESS;
	return error;
}

int buffer_create_scratch(struct npu_device *device, size_t bytes, struct npu_buffer **result)
{
	struct npu_buffer *buffer;
	int error = buffer_new(device, bytes, &buffer);

	if (error)
		return error;
	error = allocate_on_device(buffer);
	if (error) {
		npu_buffer_destroy(buffer);
		return error;
	}
	fork_handler_add(&buffer->at_fork, unmap_in_child, buffer);
	*result = buffer;
	return 0;
}

static int import_to_device(struct npu_buffer *buffer)
{
	struct npu_device *device = buffer->device;
	struct drm_prime_handle args = { .fd = buffer->dmabuf };
	int error;

	pthread_mutex_lock(&device->lock);
	error = device_call(device, DRM_IOCTL_PRIME_FD_TO_HANDLE, &args, "cannot import a dma-buf");
	buffer->handle = error ? 0 : args.handle;
	pthread_mutex_unlock(&device->lock);
	return means_gone(error) ? 0 : error;
}

int buffer_import(struct npu_device *device, int dmabuf, struct npu_buffer **result)
{
	/* Only a dma-buf answers this request with EINVAL, and for its lack of a direction. */
	bool is_dmabuf =
		drmIoctl(dmabuf, DMA_BUF_IOCTL_SYNC, &(struct dma_buf_sync){}) && errno == EINVAL;
	off_t bytes = is_dmabuf ? lseek(dmabuf, 0, SEEK_END) : -1;
	struct npu_buffer *buffer;
	bool is_writable;
	int error;

	if (bytes < 0)
		return fail(-EINVAL, "descriptor %d is not a dma-buf", dmabuf);
	error = buffer_new(device, (size_t)bytes, &buffer);
	if (error)
		return error;
	is_writable = (fcntl(dmabuf, F_GETFL) & O_ACCMODE) == O_RDWR;
	buffer->dmabuf = fcntl(dmabuf, F_DUPFD_CLOEXEC, 0);
	if (buffer->dmabuf < 0)
		error = fail(-errno, "cannot keep a dma-buf: %m");
	else
		error = map(buffer, is_writable ? READ_WRITE : PROT_READ, dmabuf, 0);
	if (!error && buffer->device)
		error = import_to_device(buffer);
	return buffer_publish(buffer, error, result);
}

int npu_buffer_export(struct npu_buffer *buffer)
{
	struct drm_prime_handle args = { .handle = buffer->handle,
					 .flags = DRM_CLOEXEC | DRM_RDWR };
	int error;

	if (buffer->dmabuf >= 0) {
		args.fd = fcntl(buffer->dmabuf, F_DUPFD_CLOEXEC, 0);
		return args.fd < 0 ? fail(-errno, "cannot export a buffer: %m") : args.fd;
	}
	if (!buffer->handle)
		return fail(
			-ENODEV,
			"the buffer is ordinary memory: its plan has no device, or it was made before fork()");
	error = device_call(buffer->device, DRM_IOCTL_PRIME_HANDLE_TO_FD, &args,
			    "cannot export a buffer");
	return error ?: args.fd;
}

void npu_buffer_destroy(struct npu_buffer *buffer)
{
	if (!buffer)
		return;
	fork_handler_remove(&buffer->at_fork);
	if (buffer->handle)
		drop_handle(buffer);
	if (buffer->device) {
		pthread_mutex_lock(&buffer->device->lock);
		LIST_REMOVE(buffer, link);
		pthread_mutex_unlock(&buffer->device->lock);
		npu_device_close(buffer->device);
	}
	if (buffer->data)
		munmap(buffer->data, buffer->bytes);
	if (buffer->dmabuf >= 0)
		close(buffer->dmabuf);
	free(buffer);
}

void *npu_buffer_data(const struct npu_buffer *buffer)
{
	return buffer->data;
}

size_t npu_buffer_bytes(const struct npu_buffer *buffer)
{
	return buffer->bytes;
}

struct npu_buffer *buffer_find(struct npu_device *device, const void *data, size_t bytes)
{
	struct npu_buffer *buffer;

	pthread_mutex_lock(&device->lock);
	for (buffer = LIST_FIRST(&device->buffers); buffer; buffer = LIST_NEXT(buffer, link)) {
		size_t offset = (uintptr_t)data - (uintptr_t)buffer->data;

		if (buffer->data && offset < buffer->bytes && bytes <= buffer->bytes - offset)
			break;
	}
	pthread_mutex_unlock(&device->lock);
	return buffer;
}

static int move_off_device(struct npu_buffer *buffer)
{
	struct npu_buffer copy = { .bytes = buffer->bytes };
	int error = map(&copy, READ_WRITE, -1, 0);

	if (error)
		return error;
	memcpy(copy.data, buffer->data, copy.bytes);
	if (mremap(copy.data, copy.bytes, copy.bytes, MREMAP_MAYMOVE | MREMAP_FIXED,
		   buffer->data) == MAP_FAILED) {
		error = fail(-errno, "cannot move a buffer off the device: %m");
		munmap(copy.data, copy.bytes);
		return error;
	}
	fork_handler_remove(&buffer->at_fork);
	buffer->is_shared = false;
	drop_handle(buffer);
	return 0;
}

int buffer_evacuate(struct npu_buffer *buffer)
{
	int error = buffer->handle ? move_off_device(buffer) : 0;

	if (!error && (buffer->is_lost || *witness_of(buffer) != WITNESS))
		return fail(-ENODEV, "its memory is lost, with this runner's inputs and state");
	return error;
}

static int sync_dmabuf(const struct npu_buffer *buffer, uint32_t access, bool is_end)
{
	struct dma_buf_sync args = { (access & NPU_ACCESS_READ ? DMA_BUF_SYNC_READ : 0) |
				     (access & NPU_ACCESS_WRITE ? DMA_BUF_SYNC_WRITE : 0) |
				     (is_end ? DMA_BUF_SYNC_END : DMA_BUF_SYNC_START) };

	if (drmIoctl(buffer->dmabuf, DMA_BUF_IOCTL_SYNC, &args))
		return fail(-errno, "CPU access to a dma-buf: %s", device_error_text(errno));
	return 0;
}

static int sync_handle(const struct npu_buffer *buffer, uint32_t access, bool is_end)
{
	struct drm_npu_bo_cpu_access args = {
		.handle = buffer->handle,
		.flags = (access & NPU_ACCESS_READ ? DRM_NPU_ACCESS_READ : 0) |
			 (access & NPU_ACCESS_WRITE ? DRM_NPU_ACCESS_WRITE : 0) |
			 (is_end ? DRM_NPU_ACCESS_END : 0),
		.deadline_ns = INT64_MAX,
	};
	int error;

	if (!buffer->handle)
		return 0;
	error = device_call(buffer->device, DRM_IOCTL_NPU_BO_CPU_ACCESS, &args, "CPU access");
	return means_gone(error) ? 0 : error;
}

int buffer_check_intact(const struct npu_buffer *buffer)
{
	/* The end of a read waits for nothing and changes nothing. */
	return sync_handle(buffer, NPU_ACCESS_READ, true);
}

int buffer_sync(const struct npu_buffer *buffer, uint32_t access, bool is_end)
{
	if (!access || (access & ~(NPU_ACCESS_READ | NPU_ACCESS_WRITE)))
		return fail(-EINVAL, "access %#x is not reading, writing or both", access);
	if (buffer->is_lost)
		return fail(-ENOMEM, "there was no memory to copy a buffer at fork()");
	if (buffer->dmabuf >= 0)
		return sync_dmabuf(buffer, access, is_end);
	return sync_handle(buffer, access, is_end);
}

int buffer_hand_over(const struct npu_buffer *buffer, uint32_t access, bool to_device)
{
	if (buffer->device->info.flags & DRM_NPU_DEVICE_COHERENT)
		return 0;
	return buffer_sync(buffer, access, to_device);
}

int npu_buffer_begin_access(struct npu_buffer *buffer, uint32_t access)
{
	return buffer_sync(buffer, access, false);
}

int npu_buffer_end_access(struct npu_buffer *buffer, uint32_t access)
{
	return buffer_sync(buffer, access, true);
}
