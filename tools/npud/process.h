/* SPDX-License-Identifier: MIT */
/* What the server and supervisors share for starting and ending processes. */
#ifndef NPUD_PROCESS_H
#define NPUD_PROCESS_H

#include <sys/types.h>

/* This version of npud, even if an upgrade has replaced its file. */
#define RUNNING_PROGRAM "/proc/self/exe"

/* Like fork(), but the child dies with its parent. */
pid_t fork_dependant(void);

/*
 * Before an exec: gives the descriptors the numbers from 3 on, skipping one for each -1, and closes
 * all others but the standard three. Overwrites @fds. Returns -1 with errno set.
 */
int place_descriptors(int *fds, size_t count);

/* Blocks SIGCHLD and the signals that end or restart npud, and returns a signalfd for them. */
int catch_signals(void);
/* The next one's number, or zero. */
int take_signal(int signals);

#endif
