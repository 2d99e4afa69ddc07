// SPDX-License-Identifier: MIT
#include "vfio_user.h"

#include <npu/base.h>
#include <string.h>
#include <sys/ioctl.h>

#include "device.h"
#include "util/error.h"
#include "waiting.h"

#define HEADER_SIZE sizeof(struct vfio_user_header)

static int connection_error(int error)
{
	if (error == -EPIPE || error == -ECONNRESET)
		return -EPIPE;
	if (error == -ETOOMANYREFS)
		return fail(error, "vfio-user: a message has too many descriptors");
	return fail(error, "vfio-user: %s", strerror(-error));
}

/* A stream has no time stamps, so all that waits after a stall or a slow restart counts as late. */
static void notice_stall(struct device *device)
{
	struct vfio_user_state *state = &device->state->vfio_user;
	const uint64_t now = device_clock_ns();
	int unread;

	if (now - state->awake_ns > VFIO_USER_STALL_MS * MILLISECOND &&
	    !ioctl(device->connection, FIONREAD, &unread))
		state->late_position = state->position + (state->input_end - state->input_start) +
				       (uint32_t)unread;
	state->awake_ns = now;
}

/*
 * QEMU skips only the header of a reply that it no longer waits for. It takes the rest for another
 * message, and hangs up for good. So a late reply must be no more than a header.
 */
static int shorten_late_reply(struct vfio_user_call *call, int status)
{
	const bool loses_data = call->reply_size && !call->reply_is_echo;

	call->reply_size = 0;
	if (!status && loses_data)
		return fail(-ETIMEDOUT, "npud was stalled for longer than QEMU may have waited");
	return status;
}

static int reply(const struct device *device, struct vfio_user_call *call, int status)
{
	struct vfio_user_header *header = &call->message.header;
	int error;

	header->size = HEADER_SIZE + (status ? 0 : call->reply_size);
	header->flags = VFIO_USER_TYPE_REPLY | (status ? VFIO_USER_ERROR : 0);
	header->error = (uint32_t)-status;
	error = message_send(device->connection, header, header->size, &call->reply_fd,
			     !status && call->reply_fd >= 0);
	return error ? connection_error(error) : 0;
}

/* The message is in the call. */
static int answer(struct device *device, struct vfio_user_call *call)
{
	const struct vfio_user_header *header = &call->message.header;
	const struct vfio_user_state *state = &device->state->vfio_user;
	int status;

	if ((header->flags & VFIO_USER_TYPE_MASK) != VFIO_USER_TYPE_COMMAND)
		return fail(-EPROTO, "vfio-user: a message has type %u, and npud has asked nothing",
			    header->flags & VFIO_USER_TYPE_MASK);
	call->size = header->size - HEADER_SIZE;
	call->reply_size = 0;
	call->reply_is_echo = false;
	call->reply_fd = -1;
	status = vfio_device_obey(device, call);
	message_close_fds(call->fds);
	notice_stall(device);
	if (state->position <= state->late_position)
		status = shorten_late_reply(call, status);
	/* QEMU asks for what a device may lack, and goes on without. */
	if (status && status != -ENOTTY)
		device_log(device, "vfio-user command %u: %s", header->command, npu_last_error());
	return header->flags & VFIO_USER_NO_REPLY ? 0 : reply(device, call, status);
}

/* The size of the input's first message as far as it is known, or a negative error. */
static ssize_t first_size(const struct vfio_user_state *state)
{
	struct vfio_user_header header;

	if (state->input_end - state->input_start < HEADER_SIZE)
		return HEADER_SIZE;
	memcpy(&header, state->input + state->input_start, HEADER_SIZE);
	if (header.size < HEADER_SIZE || header.size > sizeof(state->input))
		return fail(-EPROTO, "vfio-user: a message has %u bytes, not %zu to %zu",
			    header.size, HEADER_SIZE, sizeof(state->input));
	return header.size;
}

/*
 * Linux ends a read at the bytes that came with descriptors, so these belong to the message that
 * has the last byte. Returns how many bytes to read next: no more than the rest of a message that
 * has begun, lest the descriptors of two be mixed.
 */
static ssize_t answer_input(struct device *device)
{
	struct vfio_user_state *state = &device->state->vfio_user;
	struct message_fds none = {};
	struct vfio_user_call call;
	uint32_t left;
	ssize_t size;

	for (;;) {
		int error;

		size = first_size(state);
		left = state->input_end - state->input_start;
		if (size < 0)
			return size;
		if (size > left)
			break;
		memcpy(&call.message, state->input + state->input_start, (size_t)size);
		call.fds = size == left ? &device->received : &none;
		/* Before it is obeyed: a successor must not obey or answer it again. */
		state->input_start += (uint32_t)size;
		state->position += (uint32_t)size;
		error = answer(device, &call);
		if (error)
			return error;
	}
	memmove(state->input, state->input + state->input_start, left);
	state->input_end = left;
	state->input_start = 0;
	return left ? size - left : (ssize_t)sizeof(state->input);
}

/* Any number of doorbells take one read. It ends between two messages, if the client lets it. */
static int serve(struct device *device)
{
	struct vfio_user_state *state = &device->state->vfio_user;
	ssize_t wanted = answer_input(device);

	while (wanted > 0) {
		ssize_t received =
			message_receive(device->connection, state->input + state->input_end,
					(size_t)wanted, 0, &device->received);

		if (received == -EAGAIN)
			return 0;
		if (!received)
			return -EPIPE;
		if (received < 0)
			return connection_error((int)received);
		state->input_end += (uint32_t)received;
		wanted = answer_input(device);
		if (wanted > 0 && !state->input_end)
			return 0;
	}
	return (int)wanted;
}

static int begin(struct device *device)
{
	pci_config_reset(&device->state->vfio_user.pci);
	device->state->vfio_user.awake_ns = device_clock_ns();
	return 0;
}

static const char *dma_obstacle(const struct device *device)
{
	if (!pci_config_allows_dma(&device->state->vfio_user.pci))
		return "its driver has not enabled bus mastering";
	return NULL;
}

const struct transport vfio_user_transport = {
	.begin = begin,
	.serve = serve,
	.tick = notice_stall,
	.dma_obstacle = dma_obstacle,
};
