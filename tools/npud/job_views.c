// SPDX-License-Identifier: MIT
/*
 * A job gets a view of exactly its pages, never a larger one: the guest may unmap whatever no job
 * names, and that takes the whole of each view that it touches.
 */
#include "job_views.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/queue.h>
#include <unistd.h>

#include "dma_client.h"
#include "kernels/macros.h"
#include "sandbox.h"
#include "util/error.h"

struct job_view {
	uint32_t space;
	uint64_t address;
	uint64_t size;
	uint32_t number; /* the supervisor's */
	uint8_t *window;
	struct dma_run *runs;
	size_t run_count;
	bool all_writable;

	/* Under the cache's lock. */
	bool is_ready;
	uint32_t references; /* of jobs, and the cache's own */
	TAILQ_ENTRY(job_view) link;
};

static struct {
	bool enabled;
	pthread_mutex_t lock;
	pthread_cond_t built;
	void *tree;
	TAILQ_HEAD(, job_view) by_age; /* from the least recently used */
} cache = {
	.lock = PTHREAD_MUTEX_INITIALIZER,
	.built = PTHREAD_COND_INITIALIZER,
	.by_age = TAILQ_HEAD_INITIALIZER(cache.by_age),
};

int job_views_init(void)
{
	int listener = sandbox_watch_ram();
	int error = dma_client_send_listener(listener);

	cache.enabled = listener >= 0;
	if (cache.enabled)
		close(listener); /* or the worker could answer for itself */
	return error;
}

static int compare_views(const void *left, const void *right)
{
	const struct job_view *a = left, *b = right;

	if (a->space != b->space)
		return a->space < b->space ? -1 : 1;
	if (a->address != b->address)
		return a->address < b->address ? -1 : 1;
	return (a->size > b->size) - (a->size < b->size);
}

/* The cache's reference goes to the caller. */
static void uncache(struct job_view *view)
{
	tdelete(view, &cache.tree, compare_views);
	TAILQ_REMOVE(&cache.by_age, view, link);
}

void job_view_put(struct job_view *view)
{
	bool is_last;

	pthread_mutex_lock(&cache.lock);
	is_last = !--view->references;
	pthread_mutex_unlock(&cache.lock);
	if (!is_last)
		return;
	if (view->window)
		munmap(view->window, view->size);
	free(view->runs);
	free(view);
}

static void *reserve(void *window, uint64_t size)
{
	int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (window ? MAP_FIXED : 0);

	window = mmap(window, size, PROT_NONE, flags, -1, 0);
	return window == MAP_FAILED ? NULL : window;
}

/* The window stays reserved: the supervisor is about to look at it, and a job may still hold it. */
static void give_back(const struct job_view *view)
{
	struct dma_request request = { .operation = DMA_VIEW_DROP, .view = view->number };
	struct dma_reply reply;

	if (view->window && !reserve(view->window, view->size))
		_exit(EXIT_FAILURE); /* the only other way to let go */
	dma_call(&request, NULL, &reply);
}

static bool drop_oldest_idle(void)
{
	struct job_view *view;

	pthread_mutex_lock(&cache.lock);
	view = TAILQ_FIRST(&cache.by_age);
	while (view && view->references > 1)
		view = TAILQ_NEXT(view, link);
	if (view)
		uncache(view);
	pthread_mutex_unlock(&cache.lock);
	if (!view)
		return false;
	give_back(view);
	job_view_put(view);
	return true;
}

static int call_making_room(const struct dma_request *request, void *runs, struct dma_reply *reply)
{
	while (dma_call(request, runs, reply) == -ENOSPC && drop_oldest_idle())
		continue;
	return reply->error;
}

static int fetch_runs(struct job_view *view, struct dma_reply *reply)
{
	struct dma_request request = { .operation = DMA_VIEW_WALK, .view = view->number };

	for (uint64_t done = 0; done < view->size; done += DMA_WALK_SIZE) {
		size_t most = MIN(view->size - done, DMA_WALK_SIZE) / NPU_PTE_PAGE_SIZE;
		struct dma_run *runs =
			reallocarray(view->runs, view->run_count + most, sizeof(*runs));

		if (!runs)
			return -ENOMEM;
		view->runs = runs;
		if (call_making_room(&request, runs + view->run_count, reply))
			return reply->error;
		view->run_count += reply->run_count;
	}
	return 0;
}

/* Returns an errno value. The call waits for the supervisor, so a signal can interrupt it. */
static int map_run(uint8_t *window, const struct dma_run *run)
{
	int protection = RAM_FD_IS_WRITABLE(run->fd) ? PROT_READ | PROT_WRITE : PROT_READ;

	while (mmap(window + run->position, run->size, protection, MAP_SHARED | MAP_FIXED, run->fd,
		    (off_t)run->offset) == MAP_FAILED)
		if (errno != EINTR)
			return errno;
	return 0;
}

static int map_runs(struct job_view *view)
{
	struct dma_request request = { .operation = DMA_VIEW_PLACE, .view = view->number };
	struct dma_reply reply;
	int error = 0;

	view->window = reserve(NULL, view->size);
	if (!view->window)
		return -ENOMEM;
	request.address = (uintptr_t)view->window;
	dma_call(&request, NULL, &reply);
	view->all_writable = true;
	for (size_t i = 0; !error && i < view->run_count; i++) {
		error = map_run(view->window, &view->runs[i]);
		view->all_writable &= RAM_FD_IS_WRITABLE(view->runs[i].fd);
	}
	/* This is refused, and shows the supervisor that the last one has returned. */
	map_run(view->window, &(struct dma_run){ .fd = RAM_FD_FIRST });
	return -error;
}

static int build(struct job_view *view, struct dma_reply *reply)
{
	struct dma_request request = {
		.operation = DMA_VIEW_OPEN,
		.space = view->space,
		.address = view->address,
		.size = view->size,
	};
	int error = call_making_room(&request, NULL, reply);

	if (error)
		return error;
	view->number = reply->view;
	error = fetch_runs(view, reply);
	if (!error)
		error = map_runs(view);
	if (error)
		give_back(view);
	return error;
}

/* Holds the cached view, or a new one that the caller must build. */
static struct job_view *find_or_add(const struct job_view *key, bool *is_new)
{
	struct job_view **node, *view;

	while ((node = tfind(key, &cache.tree, compare_views)) && !(*node)->is_ready)
		pthread_cond_wait(&cache.built, &cache.lock);
	*is_new = !node;
	if (node) {
		view = *node;
		TAILQ_REMOVE(&cache.by_age, view, link);
	} else {
		view = malloc(sizeof(*view));
		if (!view)
			return NULL;
		*view = *key;
		if (!tsearch(view, &cache.tree, compare_views)) {
			free(view);
			return NULL;
		}
		view->references = 1;
	}
	TAILQ_INSERT_TAIL(&cache.by_age, view, link);
	view->references++;
	return view;
}

static int finish_new(struct job_view *view, uint64_t address)
{
	struct dma_reply reply;
	int error = build(view, &reply);

	pthread_mutex_lock(&cache.lock);
	view->is_ready = true;
	if (error) {
		uncache(view);
		view->references--;
	}
	pthread_cond_broadcast(&cache.built);
	pthread_mutex_unlock(&cache.lock);
	if (!error)
		return 0;
	job_view_put(view);
	if (error == -EFAULT)
		return dma_fail(reply.fault, MAX(reply.fault_address, address));
	if (error == -ENOSPC || error == -ENOMEM)
		dma_call(&(struct dma_request){ .operation = DMA_VIEW_GIVE_UP }, NULL, &reply);
	return -ENOTSUP;
}

int job_view_get(uint32_t space, uint64_t address, uint64_t size, struct job_view **result)
{
	struct job_view key = { .space = space, .address = ROUND_DOWN(address, NPU_PTE_PAGE_SIZE) };
	struct job_view *view;
	bool is_new;
	int error;

	if (!cache.enabled)
		return -ENOTSUP;
	key.size = ROUND_UP(address + size, NPU_PTE_PAGE_SIZE) - key.address;
	pthread_mutex_lock(&cache.lock);
	view = find_or_add(&key, &is_new);
	pthread_mutex_unlock(&cache.lock);
	if (!view)
		return -ENOTSUP;
	error = is_new ? finish_new(view, address) : 0;
	if (!error)
		*result = view;
	return error;
}

void *job_view_data(const struct job_view *view, uint64_t address)
{
	return view->window + (address - view->address);
}

int job_view_check_write(const struct job_view *view, uint64_t address, uint64_t size)
{
	for (size_t i = 0; !view->all_writable && i < view->run_count; i++) {
		const struct dma_run *run = &view->runs[i];
		uint64_t start = view->address + run->position;

		if (!RAM_FD_IS_WRITABLE(run->fd) && start < address + size &&
		    address < start + run->size)
			return dma_fail(DMA_FAULT_READ_ONLY, MAX(start, address));
	}
	return 0;
}

static struct job_view *take_overlapping(const struct npu_proto_unmap *unmap)
{
	struct job_view *view;

	pthread_mutex_lock(&cache.lock);
	view = TAILQ_FIRST(&cache.by_age);
	while (view) {
		if (view->space != unmap->space ||
		    !dma_unmap_overlaps(unmap, view->address, view->size)) {
			view = TAILQ_NEXT(view, link);
		} else if (view->is_ready) {
			uncache(view);
			break;
		} else {
			pthread_cond_wait(&cache.built, &cache.lock);
			view = TAILQ_FIRST(&cache.by_age);
		}
	}
	pthread_mutex_unlock(&cache.lock);
	return view;
}

void job_views_revoke(const struct npu_proto_unmap *unmap)
{
	struct job_view *view;

	while ((view = take_overlapping(unmap))) {
		give_back(view);
		job_view_put(view);
	}
}
