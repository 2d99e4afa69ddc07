/* SPDX-License-Identifier: MIT */
/* A worker, as its supervisor sees it. */
#ifndef NPUD_WORKER_PROCESS_H
#define NPUD_WORKER_PROCESS_H

#include "npud.h"

struct worker_process {
	pid_t pid;
	int notes; /* -1 when there is no worker */
	bool is_ready;
};

/* Does not wait for NOTE_READY. @fds has what the worker finds at each number, but for notes. */
int worker_process_start(struct worker_process *worker, const struct config *config,
			 int fds[WORKER_FD_END]);

/* Returns the wait status. From then on it touches nothing. Harmless without a worker. */
int worker_process_stop(struct worker_process *worker);

#endif
