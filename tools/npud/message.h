/* SPDX-License-Identifier: MIT */
/* Bytes with descriptors, over a Unix socket. */
#ifndef NPUD_MESSAGE_H
#define NPUD_MESSAGE_H

#include <sys/types.h>

#define MESSAGE_MAX_FDS 64

struct message_fds {
	size_t count;
	int fds[MESSAGE_MAX_FDS];
};

/* Sends all of it. Returns 0 or a negative errno value. */
int message_send(int socket, const void *data, size_t size, const int *fds, size_t fd_count);

/*
 * Like recv(), but never waits, and returns a negative errno value. Descriptors are added to those
 * in @fds; it is -ETOOMANYREFS if some were lost.
 */
ssize_t message_receive(int socket, void *data, size_t size, int flags, struct message_fds *fds);

/* Closes those that have not been replaced by -1, and empties the list. */
void message_close_fds(struct message_fds *fds);

/*
 * Ends a connection, whoever else holds it, and drops what is unread. Closed with a message in it,
 * it would give its peer ECONNRESET, at which QEMU 11.1 aborts. It ignores what is no socket.
 */
void message_hang_up(int socket);

#endif
