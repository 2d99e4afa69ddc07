/* SPDX-License-Identifier: MIT */
/* What a fault can do to the whole worker. */
#ifndef NPUD_WORKER_H
#define NPUD_WORKER_H

#include <stdint.h>

/* Until this returns, no engine takes a command, passes a checkpoint or has a heartbeat. */
void worker_freeze(uint64_t ns);

#endif
