/* SPDX-License-Identifier: MIT */
/* What a worker and its supervisor say to each other about memory. The supervisor believes none. */
#ifndef NPUD_DMA_CHANNEL_H
#define NPUD_DMA_CHANNEL_H

#include "dma.h"
#include "sandbox.h"

/* From WORKER_FD_DMA on. */
enum dma_worker_fd {
	/* A struct dma_request from the worker, and a struct dma_reply to it, one at a time. */
	DMA_FD_REQUESTS,
	/* A struct npu_proto_unmap to the worker, and a byte back once it has let go. */
	DMA_FD_UNMAPS,
	DMA_FD_STAGING,
	DMA_FD_COUNT,
};

_Static_assert(DMA_FD_COUNT == DMA_WORKER_FDS, "the supervisor passes them all");

/* The most that one request copies or walks, so that others soon get their turn. */
#define DMA_STAGING_SIZE (UINT64_C(256) << 10)
#define DMA_WALK_PAGES 4096
#define DMA_WALK_SIZE (DMA_WALK_PAGES * NPU_PTE_PAGE_SIZE)

/* Where a worker has the files of the guest's RAM. It can only mmap() them, as it is allowed to. */
#define RAM_FD_FIRST 64
#define RAM_FD_COUNT (2 * DMA_MAX_FILES)
#define RAM_FD(file, writable) (RAM_FD_FIRST + 2 * (file) + (writable))
#define RAM_FD_FILE(fd) (((fd)-RAM_FD_FIRST) / 2)
#define RAM_FD_IS_WRITABLE(fd) ((fd) % 2)

enum dma_operation {
	/* These take a space, an address and a size. */
	DMA_READ, /* into the staging memory */
	DMA_WRITE,
	DMA_CHECK_READ,
	DMA_CHECK_WRITE,
	DMA_VIEW_OPEN, /* gives a view */
	DMA_VIEW_GIVE_UP, /* for the log: there is no room for one */

	/* These take a view. */
	DMA_VIEW_WALK, /* stages the struct dma_run of its next DMA_WALK_SIZE bytes */
	DMA_VIEW_PLACE, /* lets one thread map its runs into the window at address */
	DMA_VIEW_DROP, /* its window holds none of the guest's RAM any more */
};

struct dma_request {
	uint32_t operation;
	uint32_t space;
	uint64_t address;
	uint64_t size;
	uint64_t view;
};

enum dma_fault {
	DMA_FAULT_NONE,
	DMA_FAULT_UNMAPPED,
	DMA_FAULT_READ_ONLY,
	DMA_FAULT_BAD_TABLE,
	DMA_FAULT_BAD_PAGE,
};

struct dma_reply {
	/* -EFAULT; for views, -ENOSPC until another is dropped, or -ENOTSUP if it must be copied */
	int32_t error;
	uint32_t fault;
	uint64_t fault_address;
	uint32_t view;
	uint32_t run_count;
};

/* Pages that follow each other in a view and in a file: the arguments of one mmap(). */
struct dma_run {
	uint64_t position; /* in the view */
	uint64_t offset;
	uint32_t size;
	int32_t fd;
};

_Static_assert(DMA_WALK_PAGES * sizeof(struct dma_run) <= DMA_STAGING_SIZE, "a walk's runs fit");

/* Neither range may wrap around. */
static inline bool dma_unmap_overlaps(const struct npu_proto_unmap *unmap, uint64_t address,
				      uint64_t size)
{
	return unmap->address < address + size && address < unmap->address + unmap->size;
}

/* A worker gets the guest's own pages only if its system calls are few. */
static inline bool dma_allows_views(const struct config *config)
{
	return !sandbox_admits_opencl(config);
}

#endif
