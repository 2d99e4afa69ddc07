// SPDX-License-Identifier: MIT
#include "dma_client.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "kernels/macros.h"
#include "npud.h"
#include "util/error.h"

#define REQUESTS (WORKER_FD_DMA + DMA_FD_REQUESTS)

static void *staging;

/* With a mutex alone, a long copy would take the channel again before a waiter woke. */
static struct {
	pthread_mutex_t lock;
	pthread_cond_t moved;
	uint64_t next_ticket;
	uint64_t serving;
} line = { .lock = PTHREAD_MUTEX_INITIALIZER, .moved = PTHREAD_COND_INITIALIZER };

int dma_client_init(void)
{
	staging = mmap(NULL, DMA_STAGING_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED,
		       WORKER_FD_DMA + DMA_FD_STAGING, 0);
	if (staging == MAP_FAILED)
		return fail(-errno, "cannot map the staging memory: %m");
	close(WORKER_FD_DMA + DMA_FD_STAGING);
	return 0;
}

int dma_client_send_listener(int listener_or_error)
{
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))] = {};
	int cause = -MIN(listener_or_error, 0);
	struct iovec data = { .iov_base = &cause, .iov_len = sizeof(cause) };
	struct msghdr message = { .msg_iov = &data, .msg_iovlen = 1 };

	if (!cause) {
		message.msg_control = control;
		message.msg_controllen = sizeof(control);
		*CMSG_FIRSTHDR(&message) = (struct cmsghdr){
			.cmsg_len = CMSG_LEN(sizeof(int)),
			.cmsg_level = SOL_SOCKET,
			.cmsg_type = SCM_RIGHTS,
		};
		memcpy(CMSG_DATA(CMSG_FIRSTHDR(&message)), &listener_or_error, sizeof(int));
	}
	if (sendmsg(REQUESTS, &message, 0) < 0)
		return fail(-errno, "cannot reach the supervisor: %m");
	return 0;
}

static void take_channel(void)
{
	uint64_t ticket;

	pthread_mutex_lock(&line.lock);
	ticket = line.next_ticket++;
	while (line.serving != ticket)
		pthread_cond_wait(&line.moved, &line.lock);
	pthread_mutex_unlock(&line.lock);
}

static void leave_channel(void)
{
	pthread_mutex_lock(&line.lock);
	line.serving++;
	pthread_mutex_unlock(&line.lock);
	pthread_cond_broadcast(&line.moved);
}

int dma_call(const struct dma_request *request, void *buffer, struct dma_reply *reply)
{
	take_channel();
	if (buffer && request->operation == DMA_WRITE)
		memcpy(staging, buffer, request->size);
	if (TEMP_FAILURE_RETRY(write(REQUESTS, request, sizeof(*request))) != sizeof(*request) ||
	    TEMP_FAILURE_RETRY(read(REQUESTS, reply, sizeof(*reply))) != sizeof(*reply))
		_exit(EXIT_FAILURE); /* the supervisor has gone */
	if (buffer && !reply->error && request->operation == DMA_READ)
		memcpy(buffer, staging, request->size);
	if (buffer && !reply->error && request->operation == DMA_VIEW_WALK)
		memcpy(buffer, staging, reply->run_count * sizeof(struct dma_run));
	leave_channel();
	return reply->error;
}

int dma_transfer(enum dma_operation operation, uint32_t space, uint64_t address, void *buffer,
		 uint64_t size)
{
	uint64_t step = buffer ? DMA_STAGING_SIZE : DMA_WALK_SIZE;

	for (uint64_t done = 0; done < size; done += step) {
		struct dma_request request = {
			.operation = operation,
			.space = space,
			.address = address + done,
			.size = MIN(step, size - done),
		};
		struct dma_reply reply;

		if (dma_call(&request, buffer ? (char *)buffer + done : NULL, &reply))
			return dma_fail(reply.fault, reply.fault_address);
	}
	return 0;
}

int dma_fail(enum dma_fault fault, uint64_t address)
{
	static const char *const causes[] = {
		[DMA_FAULT_UNMAPPED] = "is not mapped",
		[DMA_FAULT_READ_ONLY] = "is read-only",
		[DMA_FAULT_BAD_TABLE] =
			"has a page table outside the RAM that the device can reach",
		[DMA_FAULT_BAD_PAGE] = "is mapped outside the RAM that the device can reach",
	};

	return fail(-EFAULT, "address 0x%" PRIx64 " %s", address, causes[fault]);
}
