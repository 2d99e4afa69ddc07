/* SPDX-License-Identifier: MIT */
/* What the driver shares with others: syncobjs, sync_files and dma-bufs. */
#ifndef SELFTESTS_SHARING_H
#define SELFTESTS_SHARING_H

#include "client.h"

#define FENCE_PENDING 1

uint32_t create_syncobj(int fd);
void set_syncobj(int fd, uint32_t syncobj, int fence);
/* Fails with EINVAL if the point has no fence. */
int try_syncobj_wait(int fd, uint32_t syncobj, uint64_t point, int64_t deadline_ns);

/* Of a sync_file: FENCE_PENDING, zero or a negative errno. */
int fence_status(int fence);
int finish_fence(int fence);

int export_bo(int fd, uint32_t handle, uint32_t flags);
int try_import(int fd, int dma_buf, uint32_t *handle);
/* Also maps the dma-buf. */
struct buffer import_buffer(int fd, int dma_buf, size_t size);
int create_udmabuf(size_t size, uint8_t value);
/* A memfd that a udmabuf can be made of. */
int create_memfd(unsigned int flags, size_t size);
int udmabuf_of(int memfd, size_t size);
int create_udmabuf_with(unsigned int memfd_flags, size_t size, uint8_t value);
/* A sync_file of what an access with these DMA_BUF_SYNC_* flags must wait for. */
int implicit_fence(int dma_buf, uint32_t flags);

int open_vgem(void);

/* Another driver's buffer with an unfinished write. vgem opens it by itself after ten seconds. */
struct gate {
	int vgem;
	uint32_t id;
	int dma_buf;
	int fence;
};

struct gate close_gate(void);
/* The same on a buffer that vgem has already. */
struct gate close_gate_on(int vgem, uint32_t handle);
void open_gate(struct gate gate);

/* The lowest descriptor that is not in use. */
int next_descriptor(void);

#endif
