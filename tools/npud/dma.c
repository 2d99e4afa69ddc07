// SPDX-License-Identifier: MIT
/* The supervisor as a DMA engine: it copies for its worker, and takes memory back from it. */
#include "dma.h"

#include <err.h>
#include <fcntl.h>
#include <npu/base.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "dma_views.h"
#include "layout.h"
#include "util/error.h"

/* For page tables, and for what else a guest maps. */
#define SPARE_REGIONS 65536
#define MAX_LOGGED_REASONS 8

enum poll_entry {
	POLL_REQUESTS,
	POLL_UNMAPS,
	POLL_LISTENER
};

struct dma {
	const struct config *config;
	int bar;
	struct stat bar_status;
	bool has_heap;
	pid_t guest;

	struct dma_regions regions;
	uint64_t saved_changes;
	uint64_t space_table;

	/* These are -1 or NULL without a worker. */
	int requests;
	int unmaps;
	uint8_t *staging;
	int worker_fds[DMA_WORKER_FDS]; /* until it has started */
	struct dma_views views;
	bool awaits_worker; /* to let go of an unmap */

	char *logged_reasons[MAX_LOGGED_REASONS];
};

uint32_t dma_max_regions(const struct config *config)
{
	uint64_t pages = config->memory / NPU_PTE_PAGE_SIZE;

	return (uint32_t)MIN(pages + pages / 4 + SPARE_REGIONS, DMA_REGION_CAPACITY);
}

int dma_create(const struct dma_options *options, struct dma **result)
{
	struct dma *dma = calloc(1, sizeof(*dma));
	int error = 0;

	if (!dma)
		return fail_no_memory();
	dma->config = options->config;
	dma->bar = options->bar;
	dma->has_heap = options->has_heap;
	dma->guest = options->guest;
	dma->requests = dma->unmaps = dma->views.listener = -1;
	dma->views.regions = &dma->regions;
	for (int i = 0; i < DMA_WORKER_FDS; i++)
		dma->worker_fds[i] = -1;

	if (fstat(dma->bar, &dma->bar_status))
		error = fail(-errno, "the device's memory: %m");
	else if (!dma->has_heap)
		error = dma_regions_init(&dma->regions, dma_max_regions(dma->config),
					 options->saved_fds, options->saved_count);
	if (error) {
		free(dma);
		return error;
	}
	*result = dma;
	return 0;
}

void dma_destroy(struct dma *dma)
{
	if (!dma)
		return;
	dma_worker_stopped(dma);
	if (!dma->has_heap)
		dma_regions_destroy(&dma->regions);
	for (int i = 0; i < MAX_LOGGED_REASONS; i++)
		free(dma->logged_reasons[i]);
	free(dma);
}

size_t dma_saved_fds(struct dma *dma, int fds[DMA_MAX_SAVED_FDS])
{
	dma->saved_changes = dma->regions.changes;
	return dma->has_heap ? 0 : dma_regions_save(&dma->regions, fds);
}

bool dma_saved_fds_changed(const struct dma *dma)
{
	return dma->saved_changes != dma->regions.changes;
}

static bool is_bar(const struct dma *dma, int fd)
{
	struct stat status;

	return !fstat(fd, &status) && status.st_dev == dma->bar_status.st_dev &&
	       status.st_ino == dma->bar_status.st_ino;
}

int dma_add_region(struct dma *dma, const struct dma_mapping *mapping)
{
	/* DMA to the device's own BAR would give the worker a way to the header. */
	if (mapping->fd >= 0 && is_bar(dma, mapping->fd)) {
		close(mapping->fd);
		return 0;
	}
	return dma_regions_add(&dma->regions, mapping);
}

bool dma_regions_in_use(const struct dma *dma, uint64_t address, uint64_t size)
{
	return dma_regions_have_users(&dma->regions, address, size);
}

int dma_remove_regions(struct dma *dma, uint64_t address, uint64_t size)
{
	return dma_regions_remove(&dma->regions, address, size);
}

int dma_reset(struct dma *dma, uint64_t space_table)
{
	dma->space_table = space_table;
	return dma->has_heap ? 0 : space_table_check(&dma->regions, space_table);
}

/* Each reason once, so that a guest cannot fill the log. */
static void log_copying(struct dma *dma, const char *reason)
{
	for (int i = 0; i < MAX_LOGGED_REASONS; i++) {
		char **logged = &dma->logged_reasons[i];

		if (*logged && !strcmp(*logged, reason))
			return;
		if (*logged)
			continue;
		*logged = strdup(reason);
		warnx("guest %d: buffers are copied, as %s", dma->guest, reason);
		return;
	}
}

static void close_fd(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

static int create_channel(int *own, int *workers)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return -1;
	*own = ends[0];
	*workers = ends[1];
	return 0;
}

static int create_staging(struct dma *dma)
{
	int fd = memfd_create("npud-staging", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	void *staging;

	dma->worker_fds[DMA_FD_STAGING] = fd;
	if (fd < 0 || ftruncate(fd, DMA_STAGING_SIZE) ||
	    fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL))
		return -1;
	staging = mmap(NULL, DMA_STAGING_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (staging == MAP_FAILED)
		return -1;
	dma->staging = staging;
	return 0;
}

int dma_prepare_worker(struct dma *dma, int fds[DMA_WORKER_FDS])
{
	if (create_channel(&dma->requests, &dma->worker_fds[DMA_FD_REQUESTS]) ||
	    create_channel(&dma->unmaps, &dma->worker_fds[DMA_FD_UNMAPS]) || create_staging(dma)) {
		int error = fail(-errno, "cannot create a worker's channels: %m");

		dma_worker_stopped(dma);
		return error;
	}
	memcpy(fds, dma->worker_fds, sizeof(dma->worker_fds));
	return 0;
}

/* A worker's first message, from before it took any command: an errno value, or else this. */
static int receive_listener(const struct dma *dma)
{
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
	int cause = EPROTO, listener;
	struct iovec data = { .iov_base = &cause, .iov_len = sizeof(cause) };
	struct msghdr message = {
		.msg_iov = &data,
		.msg_iovlen = 1,
		.msg_control = control,
		.msg_controllen = sizeof(control),
	};

	if (recvmsg(dma->requests, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC) <= 0 ||
	    !CMSG_FIRSTHDR(&message))
		return fail(-ENOTSUP, "seccomp gives no notifications: %s", strerror(cause));
	memcpy(&listener, CMSG_DATA(CMSG_FIRSTHDR(&message)), sizeof(listener));
	return listener;
}

static int start_views(struct dma *dma, pid_t worker)
{
	int listener;

	if (!dma_allows_views(dma->config))
		return fail(-ENOTSUP, "a worker with the gpu engine may not map the guest's RAM");
	listener = receive_listener(dma);
	if (listener < 0)
		return listener;
	return dma_views_start(&dma->views, worker, listener, dma->config->memory);
}

void dma_worker_started(struct dma *dma, pid_t worker)
{
	for (int i = 0; i < DMA_WORKER_FDS; i++)
		close_fd(&dma->worker_fds[i]);
	if (!dma->has_heap && start_views(dma, worker))
		log_copying(dma, npu_last_error());
}

void dma_worker_stopped(struct dma *dma)
{
	for (int i = 0; i < DMA_WORKER_FDS; i++)
		close_fd(&dma->worker_fds[i]);
	close_fd(&dma->requests);
	close_fd(&dma->unmaps);
	if (dma->staging)
		munmap(dma->staging, DMA_STAGING_SIZE);
	dma->staging = NULL;
	dma_views_stop(&dma->views);
	dma->awaits_worker = false;
}

static void transfer(const struct dma *dma, const struct dma_request *request,
		     struct dma_reply *reply)
{
	bool write = request->operation == DMA_WRITE || request->operation == DMA_CHECK_WRITE;
	struct page_walk walk = {
		.regions = &dma->regions,
		.space_table = dma->space_table,
		.space = request->space,
	};

	for (uint64_t done = 0, step; done < request->size; done += step) {
		uint64_t address = request->address + done;
		struct translation page;

		reply->fault = page_walk_translate(&walk, address, write, &page);
		if (reply->fault) {
			reply->error = -EFAULT;
			reply->fault_address = address;
			return;
		}
		step = MIN(request->size - done, NPU_PTE_PAGE_SIZE - address % NPU_PTE_PAGE_SIZE);
		if (request->operation == DMA_READ)
			memcpy(dma->staging + done, page.data, step);
		if (request->operation == DMA_WRITE)
			memcpy(page.data, dma->staging + done, step);
	}
}

static int carry_out(struct dma *dma, const struct dma_request *request, struct dma_reply *reply)
{
	bool copies = request->operation == DMA_READ || request->operation == DMA_WRITE;
	int error;

	if (dma->has_heap || request->size > UINT64_MAX - request->address)
		return fail(-EPROTO, "it asked for memory that cannot be");
	if (request->operation < DMA_VIEW_OPEN) {
		if (request->size > (copies ? DMA_STAGING_SIZE : DMA_WALK_SIZE))
			return fail(-EPROTO, "it asked for too much at once");
		transfer(dma, request, reply);
		return 0;
	}
	error = dma_views_serve(&dma->views, dma->space_table, request, reply, dma->staging);
	if (!error && reply->error == -ENOTSUP && dma->views.listener >= 0)
		log_copying(dma, npu_last_error());
	return error;
}

static int receive(int channel, void *message, size_t size)
{
	ssize_t received = recv(channel, message, size, MSG_DONTWAIT | MSG_TRUNC);

	if (received <= 0)
		return fail(-EPIPE, "it has gone");
	if ((size_t)received != size)
		return fail(-EPROTO, "it sent a message of the wrong size");
	return 0;
}

static int serve_request(struct dma *dma)
{
	struct dma_request request;
	struct dma_reply reply = {};
	int error = receive(dma->requests, &request, sizeof(request));

	if (!error)
		error = carry_out(dma, &request, &reply);
	if (error)
		return error;
	if (send(dma->requests, &reply, sizeof(reply), MSG_DONTWAIT | MSG_NOSIGNAL) < 0)
		return fail(errno == EAGAIN ? -EPROTO : -EPIPE, "it takes no replies");
	return 0;
}

static int take_unmap_answer(struct dma *dma)
{
	char answer;
	int error = receive(dma->unmaps, &answer, sizeof(answer));

	if (error)
		return error;
	if (!dma->awaits_worker)
		return fail(-EPROTO, "it answered an unmap that there was not");
	dma->awaits_worker = false;
	return 0;
}

void dma_poll_fds(const struct dma *dma, struct pollfd fds[DMA_POLL_FDS])
{
	bool is_starting = dma->worker_fds[DMA_FD_REQUESTS] >= 0;

	fds[POLL_REQUESTS].fd = is_starting ? -1 : dma->requests;
	fds[POLL_UNMAPS].fd = is_starting ? -1 : dma->unmaps;
	fds[POLL_LISTENER].fd = dma->views.listener;
	for (int i = 0; i < DMA_POLL_FDS; i++)
		fds[i] = (struct pollfd){ .fd = fds[i].fd, .events = POLLIN };
}

int dma_handle(struct dma *dma, const struct pollfd polled[DMA_POLL_FDS])
{
	struct pollfd fds[DMA_POLL_FDS];
	int error = 0;

	if (!(polled[POLL_REQUESTS].revents | polled[POLL_UNMAPS].revents |
	      polled[POLL_LISTENER].revents))
		return 0;
	/* The worker may have been replaced since, and an idle listener would block for ever. */
	dma_poll_fds(dma, fds);
	if (poll(fds, DMA_POLL_FDS, 0) <= 0)
		return 0;
	if (fds[POLL_LISTENER].revents & POLLIN)
		dma_views_judge_mmap(&dma->views);
	if (fds[POLL_REQUESTS].revents)
		error = serve_request(dma);
	if (!error && fds[POLL_UNMAPS].revents)
		error = take_unmap_answer(dma);
	return error;
}

static void punch_hole(const struct dma *dma, const struct npu_proto_unmap *unmap)
{
	uint64_t start = MAX(unmap->address, NPU_PROTO_HEAP_OFFSET);
	uint64_t end = MIN(unmap->address + unmap->size, (uint64_t)dma->bar_status.st_size);

	/* The memory would go to its next owner with the last one's data. */
	if (start < end && fallocate(dma->bar, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
				     (off_t)start, (off_t)(end - start)))
		err(EXIT_FAILURE, "guest %d: cannot clear its memory", dma->guest);
}

void dma_begin_unmap(struct dma *dma, const struct npu_proto_unmap *request)
{
	struct npu_proto_unmap unmap = {
		.address = request->address,
		.size = MIN(request->size, UINT64_MAX - request->address),
		.space = dma->has_heap ? 0 : request->space,
	};

	if (!unmap.size)
		return;
	if (dma->has_heap)
		punch_hole(dma, &unmap);
	if (dma->unmaps < 0)
		return;
	dma_views_revoke(&dma->views, &unmap);
	/* If this fails, the worker has gone or takes no notice, and the unmap ends when it stops.
	 */
	send(dma->unmaps, &unmap, sizeof(unmap), MSG_DONTWAIT | MSG_NOSIGNAL);
	dma->awaits_worker = true;
}

bool dma_unmap_is_pending(const struct dma *dma)
{
	return dma->awaits_worker || dma->views.revoked_count;
}
