// SPDX-License-Identifier: MIT
/* An ivshmem server with one client. It hands over the memory and eventfds, and is done. */
#include <string.h>
#include <sys/socket.h>

#include "device.h"
#include "layout.h"
#include "util/error.h"

#define IVSHMEM_VERSION 0
#define IVSHMEM_MEMORY (-1)
/* Not zero, which QEMU may take for leave to migrate the guest. */
#define GUEST_PEER 1

/* A message is one number, and perhaps a descriptor. */
struct ivshmem_message {
	int64_t number;
	int fd;
};

static int greet(struct device *device)
{
	struct ivshmem_message messages[3 + 2 * NPU_PROTO_VECTORS] = {
		{ .number = IVSHMEM_VERSION, .fd = -1 },
		{ .number = GUEST_PEER, .fd = -1 },
		{ .number = IVSHMEM_MEMORY, .fd = device->bar },
	};
	struct ivshmem_message *next = messages + 3;

	for (int i = 0; i < NPU_PROTO_VECTORS; i++)
		*next++ = (struct ivshmem_message){ DEVICE_PEER, device->doorbells[i] };
	for (int i = 0; i < NPU_PROTO_VECTORS; i++)
		*next++ = (struct ivshmem_message){ GUEST_PEER, device->interrupts[i] };

	for (const struct ivshmem_message *message = messages; message < next; message++) {
		int error = message_send(device->connection, &message->number,
					 sizeof(message->number), &message->fd, message->fd >= 0);

		if (error)
			return fail(error, "cannot greet QEMU: %s", strerror(-error));
	}
	return 0;
}

/* An ivshmem client sends nothing. */
static int expect_silence(struct device *device)
{
	char byte;
	ssize_t received = recv(device->connection, &byte, 1, MSG_DONTWAIT);

	if (received > 0)
		return fail(-EPROTO, "this is the socket for ivshmem; vfio-user needs --vfio-user");
	return received < 0 && errno == EAGAIN ? 0 : -EPIPE;
}

const struct transport ivshmem_transport = {
	.has_heap = true,
	.begin = greet,
	.serve = expect_silence,
};
