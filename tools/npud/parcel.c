// SPDX-License-Identifier: MIT
#include "parcel.h"

#include <errno.h>
#include <stdbool.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

int parcel_create(struct parcel *parcel)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends))
		return -errno;
	*parcel = (struct parcel){ .holder = ends[0], .sender = ends[1] };
	return 0;
}

/* Descriptors that are received into no buffer are closed. */
static bool drop_oldest(const struct parcel *parcel)
{
	char byte;

	return recv(parcel->holder, &byte, 1, MSG_DONTWAIT) > 0;
}

/* The new contents go in before the old come out, so a packer may die at any point. */
static void keep_newest(const struct parcel *parcel)
{
	int queued;

	while (!ioctl(parcel->holder, FIONREAD, &queued) &&
	       (size_t)queued > sizeof(struct parcel_label) && drop_oldest(parcel))
		;
}

void parcel_empty(const struct parcel *parcel)
{
	while (drop_oldest(parcel))
		;
}

int parcel_pack(const struct parcel *parcel, const struct parcel_label *label,
		const struct message_fds *contents)
{
	struct message_fds all = *contents;
	int error;

	all.fds[all.count++] = parcel->sender;
	error = message_send(parcel->sender, label, sizeof(*label), all.fds, all.count);
	if (error)
		parcel_empty(parcel);
	else
		keep_newest(parcel);
	return error;
}

int parcel_open(struct parcel *parcel, struct parcel_label *label, struct message_fds *contents)
{
	ssize_t size;

	keep_newest(parcel);
	contents->count = 0;
	size = message_receive(parcel->holder, label, sizeof(*label), MSG_PEEK, contents);
	if (size == sizeof(*label) && contents->count) {
		parcel->sender = contents->fds[--contents->count];
		return 0;
	}
	message_close_fds(contents);
	return size < 0 && size != -EAGAIN ? (int)size : -ENODATA;
}

void parcel_hang_up(int holder)
{
	struct parcel parcel = { .holder = holder };
	struct message_fds contents;
	struct parcel_label label;

	if (parcel_open(&parcel, &label, &contents))
		return;
	for (size_t i = 0; i < contents.count; i++)
		message_hang_up(contents.fds[i]);
	message_close_fds(&contents);
	close(parcel.sender);
}
