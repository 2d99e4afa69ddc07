/* SPDX-License-Identifier: MIT */
/*
 * npud is three kinds of process. The server listens. For each guest it forks a supervisor, which
 * owns that guest's memory and eventfds, and starts a sandboxed worker anew at each reset. No
 * process maps the memory of two guests.
 */
#ifndef NPUD_NPUD_H
#define NPUD_NPUD_H

#include "dma.h"

/* The descriptors that a worker starts with. */
enum worker_fd {
	WORKER_FD_FIRST = 3,
	WORKER_FD_MEMORY = WORKER_FD_FIRST, /* the BAR */
	WORKER_FD_NOTES, /* a pipe to the supervisor, for an enum worker_note a byte */
	WORKER_FD_GUEST_TABLE,
	WORKER_FD_DMA, /* from dma_prepare_worker() */
	WORKER_FD_DOORBELLS = WORKER_FD_DMA + DMA_WORKER_FDS, /* one for each engine */
	WORKER_FD_INTERRUPTS = WORKER_FD_DOORBELLS + NPU_PROTO_ENGINES,
	WORKER_FD_END = WORKER_FD_INTERRUPTS + NPU_PROTO_ENGINES,
};

enum worker_note {
	NOTE_READY = 1,
	/* The rest count only with --fault-injection. */
	NOTE_IGNORE_RESET, /* one more */
	NOTE_KILL_DEVICE,
	NOTE_RESTART,
};

/* Each returns its process's exit status. */
int server_main(const struct config *config);
int worker_main(const struct config *config);

void worker_send_note(enum worker_note note);

#endif
