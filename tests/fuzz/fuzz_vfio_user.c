// SPDX-License-Identifier: MIT
/*
 * Plays any vfio-user client against a real device with no worker. The input is the stream of
 * messages. A command does not use its header's error field, so that holds a struct delivery.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "fuzz.h"
#include "kernels/macros.h"
#include "tools/npud/device.h"

#define HEADER_SIZE sizeof(struct vfio_user_header)
#define RAM_BYTES (1 << 20)
/* Their replies must fit the socket's buffer, as nobody reads meanwhile. */
#define MAX_UNSERVED 16
#define MAX_CHECKED_FD 256

struct delivery {
	uint8_t fd_count;
	uint8_t fd_kind;
	uint8_t split; /* if not zero, the device reads this many bytes before the rest come */
	uint8_t flags;
};

#define DELIVER_WITH_NEXT (1u << 0)
#define DELIVER_THEN_RESTART (1u << 1)

enum fd_kind {
	FD_RAM,
	FD_EVENTFD,
	FD_OTHER_RAM,
	FD_PIPE,
	FD_BAR,
	FD_KINDS
};

struct client {
	struct device device;
	int connection;
	int fds[FD_KINDS];
	uint32_t unserved;
};

static const struct config config = { .memory = 16 * MIB, .engines = 1, .threads = 1 };

static void check(bool condition, const char *complaint)
{
	if (condition)
		return;
	dprintf(STDERR_FILENO, "fuzz_vfio_user: %s\n", complaint);
	abort();
}

static void check_replies(const struct client *client)
{
	struct vfio_user_message reply;
	const struct vfio_user_header *header = &reply.header;

	while (recv(client->connection, &reply, HEADER_SIZE, MSG_DONTWAIT) > 0) {
		const size_t rest = header->size - HEADER_SIZE;

		check(header->flags ==
			      (VFIO_USER_TYPE_REPLY | (header->error ? VFIO_USER_ERROR : 0)),
		      "a reply has wrong flags");
		check(rest <= (header->error ? 0 : sizeof(reply.bytes)), "a reply is too long");
		check(!rest || recv(client->connection, reply.bytes, rest, MSG_DONTWAIT) ==
				       (ssize_t)rest,
		      "a reply is cut short");
	}
}

/* False once the device hangs up. */
static bool serve(struct client *client)
{
	struct device *device = &client->device;
	int error = 0;

	while (!error && poll(&(struct pollfd){ device->connection, POLLIN }, 1, 0) > 0)
		error = device->transport->serve(device);
	check_replies(client);
	client->unserved = 0;
	return !error;
}

/* Whatever a client has done, a successor can take it over. */
static void restart(struct client *client)
{
	const int holder = dup(client->device.parcel.holder);

	device_close(&client->device);
	check(!device_take_over(&client->device, &config, holder), "a device was lost");
}

static bool deliver(struct client *client, const uint8_t *message, size_t size,
		    struct delivery delivery)
{
	const size_t first = delivery.split ? MIN(delivery.split, size) : size;
	const size_t fd_count = delivery.fd_count % (MESSAGE_MAX_FDS + 1);
	int fds[MESSAGE_MAX_FDS];

	for (size_t i = 0; i < fd_count; i++)
		fds[i] = client->fds[delivery.fd_kind % FD_KINDS];
	check(!message_send(client->connection, message, first, fds, fd_count), "cannot send");
	if (first < size && !serve(client))
		return false;
	check(!message_send(client->connection, message + first, size - first, fds,
			    delivery.fd_kind >= FD_KINDS ? fd_count : 0),
	      "cannot send");
	if (delivery.flags & DELIVER_WITH_NEXT && ++client->unserved < MAX_UNSERVED)
		return true;
	if (!serve(client))
		return false;
	if (delivery.flags & DELIVER_THEN_RESTART)
		restart(client);
	return true;
}

static void play(struct client *client, const uint8_t *data, size_t bytes)
{
	for (size_t size; bytes; data += size, bytes -= size) {
		struct vfio_user_header header = {};
		struct delivery delivery;

		memcpy(&header, data, MIN(bytes, HEADER_SIZE));
		memcpy(&delivery, &header.error, sizeof(delivery));
		size = MIN(MAX(header.size, HEADER_SIZE), sizeof(struct vfio_user_message));
		size = MIN(size, bytes);
		if (!deliver(client, data, size, delivery))
			return;
	}
	serve(client);
}

static int create_ram(off_t size)
{
	int fd = memfd_create("guest-ram", 0);

	check(!ftruncate(fd, size), "cannot make RAM");
	return fd;
}

static void connect_client(struct client *client)
{
	struct parcel parcel;
	int ends[2], pipe_ends[2];

	check(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends) && !pipe(pipe_ends) &&
		      !parcel_create(&parcel) &&
		      !device_create(&client->device, &config, TRANSPORT_VFIO_USER, ends[0],
				     parcel),
	      "cannot make a device");
	close(pipe_ends[0]);
	client->connection = ends[1];
	client->unserved = 0;
	client->fds[FD_RAM] = create_ram(RAM_BYTES);
	client->fds[FD_EVENTFD] = device_new_eventfd();
	client->fds[FD_OTHER_RAM] = create_ram(NPU_PTE_PAGE_SIZE + 1);
	client->fds[FD_PIPE] = pipe_ends[1];
	client->fds[FD_BAR] = dup(client->device.bar);
}

static int count_open_fds(void)
{
	struct pollfd fds[MAX_CHECKED_FD];
	int count = 0;

	for (int i = 0; i < MAX_CHECKED_FD; i++)
		fds[i] = (struct pollfd){ .fd = i };
	poll(fds, MAX_CHECKED_FD, 0);
	for (int i = 0; i < MAX_CHECKED_FD; i++)
		count += !(fds[i].revents & POLLNVAL);
	return count;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
	const int open_before = count_open_fds();
	FILE *const real_stderr = stderr;
	struct client client;

	stderr = fopen("/dev/null", "we"); /* for the device's log */
	connect_client(&client);
	play(&client, data, bytes);
	parcel_empty(&client.device.parcel);
	device_close(&client.device);
	close(client.connection);
	for (int i = 0; i < FD_KINDS; i++)
		close(client.fds[i]);
	fclose(stderr);
	stderr = real_stderr;
	check(count_open_fds() == open_before, "a descriptor has leaked");
	return 0;
}
