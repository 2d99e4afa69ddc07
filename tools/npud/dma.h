/* SPDX-License-Identifier: MIT */
/*
 * The supervisor's control of the memory that commands name, on either transport. No call waits for
 * the worker. Errors are negative, with the message set.
 */
#ifndef NPUD_DMA_H
#define NPUD_DMA_H

#include <poll.h>
#include <stddef.h>

#include "config.h"

/* The files that a guest's RAM may consist of. */
#define DMA_MAX_FILES 32
#define DMA_MAX_SAVED_FDS (1 + DMA_MAX_FILES)
#define DMA_WORKER_FDS 3
#define DMA_POLL_FDS 3

struct dma;

struct dma_options {
	const struct config *config;
	int bar; /* stays the caller's */
	bool has_heap;
	pid_t guest; /* for the log */
	/* From a predecessor's dma_saved_fds(), and the callee's from now on. */
	const int *saved_fds;
	size_t saved_count;
};

/* What QEMU lets the device reach. */
struct dma_mapping {
	uint64_t address;
	uint64_t size;
	int fd; /* the callee's from now on; -1 for memory that is not shared */
	uint64_t offset;
	bool writable;
};

int dma_create(const struct dma_options *options, struct dma **result);
void dma_destroy(struct dma *dma);

/* Lends the descriptors that a successor needs, and returns their number: none with a heap. */
size_t dma_saved_fds(struct dma *dma, int fds[DMA_MAX_SAVED_FDS]);
/* Whether adding or removing regions has changed those since dma_saved_fds(). */
bool dma_saved_fds_changed(const struct dma *dma);

/* The most regions at a time. */
uint32_t dma_max_regions(const struct config *config);
/* -EINVAL, -EEXIST for an overlap, -ENOSPC or -ENOMEM. */
int dma_add_region(struct dma *dma, const struct dma_mapping *mapping);
/* If so, the worker must be stopped before the regions are removed. For all, pass 0 and ~0. */
bool dma_regions_in_use(const struct dma *dma, uint64_t address, uint64_t size);
/* The range may cover any number of regions, or none. */
int dma_remove_regions(struct dma *dma, uint64_t address, uint64_t size);

/* While no worker runs. An error stands for NPU_PROTO_RESET_NO_DMA; a heap has none. */
int dma_reset(struct dma *dma, uint64_t space_table);

/* Before the fork. Lends what the worker must find from WORKER_FD_DMA on. */
int dma_prepare_worker(struct dma *dma, int fds[DMA_WORKER_FDS]);
/* Once the worker has said that it is ready. */
void dma_worker_started(struct dma *dma, pid_t worker);
/* Once it has been reaped, or could not be started. This ends any unmap. Harmless without one. */
void dma_worker_stopped(struct dma *dma);

/* Fills in entries for poll(), with -1 for those not in use. */
void dma_poll_fds(const struct dma *dma, struct pollfd fds[DMA_POLL_FDS]);
/*
 * Does a bounded piece of work for each entry that is ready. After an error the worker must be
 * stopped: -EPIPE if it has gone, and any other if it broke the rules.
 */
int dma_handle(struct dma *dma, const struct pollfd polled[DMA_POLL_FDS]);

/* Takes a private, unchecked copy of the driver's next request, when none is pending. */
void dma_begin_unmap(struct dma *dma, const struct npu_proto_unmap *request);
/* Once this is false, which may be at once or after dma_handle(), the request can be answered. */
bool dma_unmap_is_pending(const struct dma *dma);

#endif
