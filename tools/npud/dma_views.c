// SPDX-License-Identifier: MIT
/*
 * A worker's mmap() of the guest's RAM waits for the supervisor, which lets it go on only if it is
 * one run of a view. All the arguments are in registers, so they cannot change after the check.
 * Nor can a mapping move, so a view is gone once its window shows no file and no call is under way.
 */
#include "dma_views.h"

#include <fcntl.h>
#include <linux/seccomp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "kernels/macros.h"
#include "process_maps.h"
#include "util/error.h"

#define DEFAULT_MAX_MAP_COUNT 65530

/* Since Linux 6.6: the two sides hand the CPU to each other. */
#ifndef SECCOMP_IOCTL_NOTIF_SET_FLAGS
#define SECCOMP_IOCTL_NOTIF_SET_FLAGS SECCOMP_IOW(4, __u64)
#define SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP 1UL
#endif

struct dma_view {
	uint32_t space;
	uint64_t address;
	uint64_t size;
	uint64_t walked; /* bytes */
	struct dma_run *runs;
	size_t run_count;
	struct dma_region **regions; /* each counts it as a user */
	size_t region_count;

	uint64_t window; /* zero until it is placed */
	bool is_listed; /* among the placed */
	uint32_t mapper; /* the thread whose mmap() may be under way, or zero */
	bool revoked;
	LIST_ENTRY(dma_view) link;
};

/* What one walk adds to a view. */
struct piece {
	uint64_t size;
	struct dma_run runs[DMA_WALK_PAGES];
	size_t run_count;
	struct dma_region *regions[DMA_WALK_PAGES];
	size_t region_count;
};

/* A service that sees only processes in /proc cannot ask. */
static uint64_t max_map_count(void)
{
	FILE *file = fopen("/proc/sys/vm/max_map_count", "re");
	uint64_t count = DEFAULT_MAX_MAP_COUNT;
	char text[32];

	if (!file)
		return count;
	if (fgets(text, sizeof(text), file))
		count = strtoull(text, NULL, 10);
	fclose(file);
	return count;
}

static int check_host(int listener)
{
	struct seccomp_notif_addfd probe = { .srcfd = (uint32_t)listener };

	if (getpagesize() != NPU_PTE_PAGE_SIZE)
		return fail(-ENOTSUP, "the host's pages are larger than the device's");
	/* No notification has come yet, so a kernel that knows the request finds none. */
	if (!ioctl(listener, SECCOMP_IOCTL_NOTIF_ADDFD, &probe) || errno != ENOENT)
		return fail(-ENOTSUP, "seccomp cannot pass descriptors, as Linux 5.9 can");
	return 0;
}

int dma_views_start(struct dma_views *views, pid_t worker, int listener, uint64_t max_bytes)
{
	int error = check_host(listener);
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/maps", worker);
	views->maps = error ? NULL : fopen(path, "re");
	if (!error && !views->maps)
		error = fail(-ENOTSUP, "%s: %m", path);
	if (error) {
		close(listener);
		return error;
	}
	ioctl(listener, SECCOMP_IOCTL_NOTIF_SET_FLAGS, SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP);
	views->listener = listener;
	views->max_bytes = max_bytes;
	/* The rest are for the worker's own memory. */
	views->max_mappings = max_map_count() / 4 * 3;
	return 0;
}

static void close_grant(struct dma_view *view)
{
	if (view->is_listed)
		LIST_REMOVE(view, link);
	view->is_listed = false;
	view->mapper = 0;
}

static void forget(struct dma_views *views, size_t number)
{
	struct dma_view *view = views->views[number];

	close_grant(view);
	for (size_t i = 0; i < view->region_count; i++)
		view->regions[i]->users--;
	views->bytes -= view->walked;
	views->mappings -= view->run_count;
	views->revoked_count -= view->revoked;
	views->views[number] = NULL;
	free(view->regions);
	free(view->runs);
	free(view);
}

void dma_views_stop(struct dma_views *views)
{
	if (views->listener < 0)
		return;
	for (size_t i = 0; i < DMA_MAX_VIEWS; i++)
		if (views->views[i])
			forget(views, i);
	close(views->listener);
	fclose(views->maps);
	views->listener = -1;
	memset(views->installed, 0, sizeof(views->installed));
}

static int open_view(struct dma_views *views, const struct dma_request *request,
		     struct dma_reply *reply)
{
	while (reply->view < DMA_MAX_VIEWS && views->views[reply->view])
		reply->view++;
	if (reply->view == DMA_MAX_VIEWS)
		return -ENOSPC;
	views->views[reply->view] = malloc(sizeof(struct dma_view));
	if (!views->views[reply->view])
		return -ENOMEM;
	*views->views[reply->view] = (struct dma_view){
		.space = request->space,
		.address = request->address,
		.size = request->size,
	};
	return 0;
}

static void add_page(struct piece *piece, uint64_t position, const struct translation *page)
{
	struct dma_run *last = piece->run_count ? &piece->runs[piece->run_count - 1] : NULL;
	int fd = RAM_FD(page->region->file, page->writable);

	if (last && last->fd == fd && last->offset + last->size == page->offset)
		last->size += NPU_PTE_PAGE_SIZE;
	else
		piece->runs[piece->run_count++] = (struct dma_run){
			.position = position,
			.offset = page->offset,
			.size = NPU_PTE_PAGE_SIZE,
			.fd = fd,
		};
	if (!piece->region_count || piece->regions[piece->region_count - 1] != page->region)
		piece->regions[piece->region_count++] = page->region;
	piece->size += NPU_PTE_PAGE_SIZE;
}

static int walk_piece(struct page_walk *walk, const struct dma_view *view, struct piece *piece,
		      struct dma_reply *reply)
{
	piece->size = piece->run_count = piece->region_count = 0;
	while (piece->size < MIN(view->size - view->walked, DMA_WALK_SIZE)) {
		uint64_t position = view->walked + piece->size;
		struct translation page;

		reply->fault_address = view->address + position;
		reply->fault = view->revoked ? DMA_FAULT_UNMAPPED :
					       page_walk_translate(walk, reply->fault_address,
								   false, &page);
		if (reply->fault)
			return -EFAULT;
		if (walk->regions->files[page.region->file].read_only_fd < 0)
			return fail(-ENOTSUP,
				    "its RAM is in huge pages, or cannot be opened again");
		add_page(piece, position, &page);
	}
	return 0;
}

static int check_budget(const struct dma_views *views, const struct dma_view *view,
			const struct piece *piece)
{
	if (view->run_count + piece->run_count > views->max_mappings / 3)
		return fail(-ENOTSUP,
			    "a buffer is in more pieces than a quarter of vm.max_map_count");
	if (view->size > views->max_bytes)
		return fail(-ENOTSUP, "a buffer is larger than --memory");
	if (views->mappings + piece->run_count > views->max_mappings ||
	    views->bytes + piece->size > views->max_bytes)
		return -ENOSPC;
	return 0;
}

static int add_piece(struct dma_views *views, struct dma_view *view, const struct piece *piece)
{
	void *grown =
		reallocarray(view->runs, view->run_count + piece->run_count, sizeof(view->runs[0]));

	if (!grown)
		return -ENOMEM;
	view->runs = grown;
	grown = reallocarray(view->regions, view->region_count + piece->region_count,
			     sizeof(struct dma_region *));
	if (!grown)
		return -ENOMEM;
	view->regions = grown;

	for (size_t i = 0; i < piece->run_count; i++)
		view->runs[view->run_count++] = piece->runs[i];
	for (size_t i = 0; i < piece->region_count; i++) {
		view->regions[view->region_count++] = piece->regions[i];
		piece->regions[i]->users++;
	}
	view->walked += piece->size;
	views->bytes += piece->size;
	views->mappings += piece->run_count;
	return 0;
}

static int extend_view(struct dma_views *views, uint64_t space_table, struct dma_view *view,
		       struct dma_reply *reply, void *staging)
{
	static struct piece piece;
	struct page_walk walk = {
		.regions = views->regions,
		.space_table = space_table,
		.space = view->space,
	};
	int error = walk_piece(&walk, view, &piece, reply);

	if (!error)
		error = check_budget(views, view, &piece);
	if (!error)
		error = add_piece(views, view, &piece);
	if (error)
		return error;
	reply->run_count = (uint32_t)piece.run_count;
	memcpy(staging, piece.runs, piece.run_count * sizeof(piece.runs[0]));
	return 0;
}

static int place_view(struct dma_views *views, struct dma_view *view, uint64_t window)
{
	if (view->window || view->walked < view->size || !window ||
	    window > UINT64_MAX - view->size)
		return fail(-EPROTO, "it placed a view twice, too early or nowhere");
	view->window = window;
	view->is_listed = true;
	LIST_INSERT_HEAD(&views->placed, view, link);
	return 0;
}

static int drop_view(struct dma_views *views, size_t number)
{
	const struct dma_view *view = views->views[number];

	if (view->mapper)
		return fail(-EPROTO, "it dropped a view that it may still be mapping");
	if (view->window &&
	    !process_maps_no_file(views->maps, view->window, view->window + view->size))
		return fail(-EPROTO, "it kept pages that it said it had given back");
	forget(views, number);
	return 0;
}

int dma_views_serve(struct dma_views *views, uint64_t space_table,
		    const struct dma_request *request, struct dma_reply *reply, void *staging)
{
	struct dma_view *view = request->view < DMA_MAX_VIEWS ? views->views[request->view] : NULL;

	if (request->operation == DMA_VIEW_OPEN) {
		if (!request->size || (request->address | request->size) % NPU_PTE_PAGE_SIZE)
			return fail(-EPROTO, "it asked for a view of part of a page");
		if (views->listener < 0)
			reply->error = fail(-ENOTSUP, "its worker cannot map the guest's RAM");
		else
			reply->error = open_view(views, request, reply);
		return 0;
	}
	if (request->operation == DMA_VIEW_GIVE_UP) {
		reply->error = fail(-ENOTSUP, "running jobs use up --memory or vm.max_map_count");
		return 0;
	}
	if (!view)
		return fail(-EPROTO, "it named a view that there is not");
	if (request->operation == DMA_VIEW_PLACE)
		return place_view(views, view, request->address);
	if (request->operation == DMA_VIEW_DROP)
		return drop_view(views, request->view);
	if (request->operation != DMA_VIEW_WALK || view->walked == view->size)
		return fail(-EPROTO, "it made a request that means nothing");
	reply->error = extend_view(views, space_table, view, reply, staging);
	return 0;
}

static int compare_position(const void *key, const void *element)
{
	uint64_t position = *(const uint64_t *)key;
	const struct dma_run *run = element;

	return (position > run->position) - (position < run->position);
}

/* A call that a signal interrupts is made again, so a run can be asked for more than once. */
static bool maps_a_run(const struct dma_view *view, const struct seccomp_data *call)
{
	uint64_t position = call->args[0] - view->window;
	const struct dma_run *run =
		bsearch(&position, view->runs, view->run_count, sizeof(*run), compare_position);

	return run && call->args[1] == run->size &&
	       call->args[2] ==
		       (RAM_FD_IS_WRITABLE(run->fd) ? PROT_READ | PROT_WRITE : PROT_READ) &&
	       call->args[3] == (MAP_SHARED | MAP_FIXED) && call->args[4] == (uint64_t)run->fd &&
	       call->args[5] == run->offset;
}

/* The read-only descriptor keeps mprotect() from making such pages writable. */
static bool install(struct dma_views *views, uint64_t call, uint32_t fd)
{
	const struct ram_file *file = &views->regions->files[RAM_FD_FILE(fd)];
	struct seccomp_notif_addfd request = {
		.id = call,
		.flags = SECCOMP_ADDFD_FLAG_SETFD,
		.srcfd = (uint32_t)(RAM_FD_IS_WRITABLE(fd) ? file->fd : file->read_only_fd),
		.newfd = fd,
		.newfd_flags = O_CLOEXEC,
	};

	if (views->installed[fd - RAM_FD_FIRST] == file->serial)
		return true;
	if (ioctl(views->listener, SECCOMP_IOCTL_NOTIF_ADDFD, &request) < 0)
		return false;
	views->installed[fd - RAM_FD_FIRST] = file->serial;
	return true;
}

/* A thread that calls again has finished its last call. If it has left a view, that is whole. */
static bool grant(struct dma_views *views, const struct seccomp_notif *call)
{
	struct dma_view *view, *next;
	bool granted = false;

	for (view = LIST_FIRST(&views->placed); view; view = next) {
		next = LIST_NEXT(view, link);
		if (view->mapper && view->mapper != call->pid)
			continue;
		if (!granted && !view->revoked && maps_a_run(view, &call->data)) {
			view->mapper = call->pid;
			granted = true;
		} else if (view->mapper) {
			close_grant(view);
		}
	}
	return granted;
}

void dma_views_judge_mmap(struct dma_views *views)
{
	struct seccomp_notif_resp answer = {};
	struct seccomp_notif call = {};

	/* Both fail if a signal has interrupted the call meanwhile. */
	if (ioctl(views->listener, SECCOMP_IOCTL_NOTIF_RECV, &call))
		return;
	answer.id = call.id;
	if (call.pid && grant(views, &call) && install(views, call.id, (uint32_t)call.data.args[4]))
		answer.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
	else
		answer.error = -EACCES;
	ioctl(views->listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
}

void dma_views_revoke(struct dma_views *views, const struct npu_proto_unmap *unmap)
{
	for (size_t i = 0; i < DMA_MAX_VIEWS; i++) {
		struct dma_view *view = views->views[i];

		if (!view || view->revoked || view->space != unmap->space ||
		    !dma_unmap_overlaps(unmap, view->address, view->size))
			continue;
		view->revoked = true;
		views->revoked_count++;
	}
}
