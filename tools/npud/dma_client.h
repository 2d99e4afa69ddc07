/* SPDX-License-Identifier: MIT */
/* A worker's requests to its supervisor. Any thread may make them, and they take turns. */
#ifndef NPUD_DMA_CLIENT_H
#define NPUD_DMA_CLIENT_H

#include "dma_channel.h"

int dma_client_init(void);

/* Sends the seccomp listener, or why there is none. Before any request. */
int dma_client_send_listener(int listener_or_error);

/*
 * The buffer is what DMA_WRITE sends, or takes what DMA_READ or DMA_VIEW_WALK brings. Returns the
 * reply's error, and sets no message.
 */
int dma_call(const struct dma_request *request, void *buffer, struct dma_reply *reply);

/* Reads, writes or checks any number of bytes. */
int dma_transfer(enum dma_operation operation, uint32_t space, uint64_t address, void *buffer,
		 uint64_t size);

/* Sets the message and returns -EFAULT. */
int dma_fail(enum dma_fault fault, uint64_t address);

#endif
