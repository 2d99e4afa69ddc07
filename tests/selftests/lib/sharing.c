// SPDX-License-Identifier: MIT
#include "sharing.h"

#include <fcntl.h>
#include <linux/dma-buf.h>
#include <linux/sync_file.h>
#include <linux/udmabuf.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

/* libdrm installs no header for vgem. */
struct vgem_attach {
	uint32_t handle, flags, id, pad;
};

struct vgem_signal {
	uint32_t id, flags;
};

#define VGEM_WRITE 1
#define VGEM_ATTACH DRM_IOWR(DRM_COMMAND_BASE + 1, struct vgem_attach)
#define VGEM_SIGNAL DRM_IOW(DRM_COMMAND_BASE + 2, struct vgem_signal)

uint32_t create_syncobj(int fd)
{
	struct drm_syncobj_create args = {};

	must(!try_ioctl(fd, DRM_IOCTL_SYNCOBJ_CREATE, &args));
	return args.handle;
}

void set_syncobj(int fd, uint32_t syncobj, int fence)
{
	must(!try_drm(fd, SYNCOBJ_FD_TO_HANDLE, syncobj_handle, .handle = syncobj, .fd = fence,
		      .flags = DRM_SYNCOBJ_FD_TO_HANDLE_FLAGS_IMPORT_SYNC_FILE));
}

int try_syncobj_wait(int fd, uint32_t syncobj, uint64_t point, int64_t deadline_ns)
{
	return try_drm(fd, SYNCOBJ_TIMELINE_WAIT, syncobj_timeline_wait,
		       .handles = POINTER(&syncobj), .points = POINTER(&point), .count_handles = 1,
		       .timeout_nsec = deadline_ns);
}

int fence_status(int fence)
{
	struct sync_file_info info = {};

	must(!try_ioctl(fence, SYNC_IOC_FILE_INFO, &info));
	return info.status < 0 ? info.status : !info.status;
}

int finish_fence(int fence)
{
	struct pollfd event = { fence, POLLIN };

	must(poll(&event, 1, PATIENCE_MS) == 1);
	return fence_status(fence);
}

int export_bo(int fd, uint32_t handle, uint32_t flags)
{
	struct drm_prime_handle args = { .handle = handle, .flags = flags };

	must(!try_ioctl(fd, DRM_IOCTL_PRIME_HANDLE_TO_FD, &args));
	return args.fd;
}

int try_import(int fd, int dma_buf, uint32_t *handle)
{
	struct drm_prime_handle args = { .fd = dma_buf };
	int error = try_ioctl(fd, DRM_IOCTL_PRIME_FD_TO_HANDLE, &args);

	*handle = args.handle;
	return error;
}

struct buffer import_buffer(int fd, int dma_buf, size_t size)
{
	struct buffer buffer = { .size = size, .data = map_shared(dma_buf, size, 0) };

	must(!try_import(fd, dma_buf, &buffer.handle));
	return buffer;
}

int create_memfd(unsigned int flags, size_t size)
{
	const int memfd = memfd_create("foreign", MFD_ALLOW_SEALING | flags);

	must(memfd >= 0);
	must(!ftruncate(memfd, (off_t)size) && !fcntl(memfd, F_ADD_SEALS, F_SEAL_SHRINK));
	return memfd;
}

int udmabuf_of(int memfd, size_t size)
{
	struct udmabuf_create args = { .memfd = memfd, .size = size };
	const int device = open("/dev/udmabuf", O_RDWR);
	const int dma_buf = ioctl(device, UDMABUF_CREATE, &args);

	must(dma_buf >= 0);
	close(device);
	return dma_buf;
}

int create_udmabuf_with(unsigned int memfd_flags, size_t size, uint8_t value)
{
	const int memfd = create_memfd(memfd_flags, size);
	int dma_buf;

	munmap(memset(map_shared(memfd, size, 0), value, size), size);
	dma_buf = udmabuf_of(memfd, size);
	close(memfd);
	return dma_buf;
}

int create_udmabuf(size_t size, uint8_t value)
{
	return create_udmabuf_with(0, size, value);
}

int implicit_fence(int dma_buf, uint32_t flags)
{
	struct dma_buf_export_sync_file args = { .flags = flags };

	must(!try_ioctl(dma_buf, DMA_BUF_IOCTL_EXPORT_SYNC_FILE, &args));
	return args.fd;
}

int open_vgem(void)
{
	for (int minor = 0;; minor++) {
		char path[32], name[8] = "";
		int fd;

		must(minor < 64);
		snprintf(path, sizeof(path), "/dev/dri/card%d", minor);
		fd = open(path, O_RDWR);
		if (fd < 0)
			continue;
		try_drm(fd, VERSION, version, .name = name, .name_len = sizeof(name) - 1);
		if (!strcmp(name, "vgem"))
			return fd;
		close(fd);
	}
}

struct gate close_gate_on(int vgem, uint32_t handle)
{
	struct vgem_attach attach = { .handle = handle, .flags = VGEM_WRITE };
	struct gate gate = { .vgem = vgem, .dma_buf = export_bo(vgem, handle, DRM_RDWR) };

	must(!try_ioctl(vgem, VGEM_ATTACH, &attach));
	gate.id = attach.id;
	gate.fence = implicit_fence(gate.dma_buf, DMA_BUF_SYNC_READ);
	return gate;
}

struct gate close_gate(void)
{
	struct drm_mode_create_dumb dumb = { .width = PAGE, .height = 1, .bpp = 8 };
	const int vgem = open_vgem();

	must(!try_ioctl(vgem, DRM_IOCTL_MODE_CREATE_DUMB, &dumb));
	return close_gate_on(vgem, dumb.handle);
}

void open_gate(struct gate gate)
{
	int error = try_ioctl(gate.vgem, VGEM_SIGNAL, &(struct vgem_signal){ gate.id });

	must(!error || error == -ETIMEDOUT);
}

int next_descriptor(void)
{
	int fd = dup(STDIN_FILENO);

	must(fd >= 0);
	close(fd);
	return fd;
}
