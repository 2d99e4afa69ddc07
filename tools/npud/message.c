// SPDX-License-Identifier: MIT
#include "message.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

union control {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(MESSAGE_MAX_FDS * sizeof(int))];
};

int message_send(int socket, const void *data, size_t size, const int *fds, size_t fd_count)
{
	struct iovec rest = { .iov_base = (void *)data, .iov_len = size };
	struct msghdr message = { .msg_iov = &rest, .msg_iovlen = 1 };
	union control control = {};

	if (fd_count) {
		control.header = (struct cmsghdr){
			.cmsg_len = CMSG_LEN(fd_count * sizeof(int)),
			.cmsg_level = SOL_SOCKET,
			.cmsg_type = SCM_RIGHTS,
		};
		memcpy(CMSG_DATA(&control.header), fds, fd_count * sizeof(int));
		message.msg_control = &control;
		message.msg_controllen = CMSG_SPACE(fd_count * sizeof(int));
	}
	while (rest.iov_len) {
		ssize_t sent = sendmsg(socket, &message, MSG_NOSIGNAL);

		if (sent < 0)
			return -errno;
		rest.iov_base = (char *)rest.iov_base + sent;
		rest.iov_len -= (size_t)sent;
		message.msg_controllen = 0;
	}
	return 0;
}

ssize_t message_receive(int socket, void *data, size_t size, int flags, struct message_fds *fds)
{
	struct iovec room = { .iov_base = data, .iov_len = size };
	union control control;
	struct msghdr message = {
		.msg_iov = &room,
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = CMSG_LEN((MESSAGE_MAX_FDS - fds->count) * sizeof(int)),
	};
	ssize_t received = recvmsg(socket, &message, flags | MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
	const struct cmsghdr *rights;

	if (received < 0)
		return -errno;
	rights = CMSG_FIRSTHDR(&message);
	if (rights && rights->cmsg_level == SOL_SOCKET && rights->cmsg_type == SCM_RIGHTS) {
		size_t bytes = rights->cmsg_len - CMSG_LEN(0);

		memcpy(fds->fds + fds->count, CMSG_DATA(rights), bytes);
		fds->count += bytes / sizeof(int);
	}
	return message.msg_flags & MSG_CTRUNC ? -ETOOMANYREFS : received;
}

void message_close_fds(struct message_fds *fds)
{
	for (size_t i = 0; i < fds->count; i++)
		if (fds->fds[i] >= 0)
			close(fds->fds[i]);
	fds->count = 0;
}

void message_hang_up(int socket)
{
	char unread[4096];

	if (shutdown(socket, SHUT_RDWR))
		return;
	while (recv(socket, unread, sizeof(unread), MSG_DONTWAIT) > 0)
		;
}
