/* SPDX-License-Identifier: MIT */
/* The supervisor's record of the guest's pages that a worker may map, or may have mapped. */
#ifndef NPUD_DMA_VIEWS_H
#define NPUD_DMA_VIEWS_H

#include <stdio.h>
#include <sys/queue.h>

#include "page_table.h"

#define DMA_MAX_VIEWS 4096

struct dma_views {
	struct dma_regions *regions;
	int listener; /* of the worker's seccomp filter; -1 if it can have no views */
	FILE *maps;
	uint64_t installed[RAM_FD_COUNT]; /* the serial of the file that the worker has there */

	struct dma_view *views[DMA_MAX_VIEWS];
	LIST_HEAD(, dma_view) placed; /* those that may be mapped now */
	uint32_t revoked_count;
	uint64_t bytes, max_bytes;
	uint64_t mappings, max_mappings;
};

/* Takes the listener. After an error the worker has no views. */
int dma_views_start(struct dma_views *views, pid_t worker, int listener, uint64_t max_bytes);
/* The worker is gone. */
void dma_views_stop(struct dma_views *views);

/*
 * Answers a DMA_VIEW_* request. With -ENOTSUP in the reply, the error message says why. Returns an
 * error if the worker broke the rules.
 */
int dma_views_serve(struct dma_views *views, uint64_t space_table,
		    const struct dma_request *request, struct dma_reply *reply, void *staging);

/* When the listener is readable: allows or refuses one mmap(). */
void dma_views_judge_mmap(struct dma_views *views);

/* Views that overlap it can grow no more, and count as revoked until they are dropped. */
void dma_views_revoke(struct dma_views *views, const struct npu_proto_unmap *unmap);

#endif
