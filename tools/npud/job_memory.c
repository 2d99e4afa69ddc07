// SPDX-License-Identifier: MIT
/* A job's ranges are in the heap, in views of the guest's pages, or in private copies of them. */
#include "job_memory.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "dma_client.h"
#include "job_views.h"
#include "layout.h"
#include "npud.h"
#include "util/error.h"

#define RINGS_OFFSET offsetof(struct npu_proto_front, rings)
#define UNMAPS (WORKER_FD_DMA + DMA_FD_UNMAPS)
#define UNMAP_STACK_SIZE (256 << 10)

static uint8_t *heap; /* its first byte; NULL on a DMA device */
static uint64_t heap_end;
static uint64_t max_copied_bytes;

static pthread_mutex_t acquired_lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, job_memory) acquired;

static void revoke_from_jobs(const struct npu_proto_unmap *unmap)
{
	pthread_mutex_lock(&acquired_lock);
	for (struct job_memory *job = LIST_FIRST(&acquired); job; job = LIST_NEXT(job, link))
		for (uint32_t i = 0; (heap || job->space == unmap->space) && i < job->extent_count;
		     i++)
			if (dma_unmap_overlaps(unmap, job->extents[i].address,
					       job->extents[i].size))
				job->revoked = true;
	pthread_mutex_unlock(&acquired_lock);
}

static void *serve_unmaps(void *unused)
{
	struct npu_proto_unmap unmap;

	prctl(PR_SET_NAME, "npud-unmaps");
	while (TEMP_FAILURE_RETRY(read(UNMAPS, &unmap, sizeof(unmap))) == sizeof(unmap)) {
		revoke_from_jobs(&unmap);
		job_views_revoke(&unmap);
		if (TEMP_FAILURE_RETRY(write(UNMAPS, "", 1)) != 1)
			break;
	}
	_exit(EXIT_FAILURE); /* the supervisor has gone */
}

static int start_unmap_thread(void)
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, UNMAP_STACK_SIZE);
	errno = pthread_create(&thread, &attributes, serve_unmaps, NULL);
	pthread_attr_destroy(&attributes);
	return errno ? fail(-errno, "cannot start a thread: %m") : 0;
}

static struct npu_proto_ring *map_bar(const struct config *config)
{
	struct stat status;
	uint8_t *rings = MAP_FAILED;

	if (!fstat(WORKER_FD_MEMORY, &status))
		rings = mmap(NULL, (size_t)status.st_size - RINGS_OFFSET, PROT_READ | PROT_WRITE,
			     MAP_SHARED, WORKER_FD_MEMORY, RINGS_OFFSET);
	if (rings == MAP_FAILED) {
		error_set("cannot map device memory: %m");
		return NULL;
	}
	close(WORKER_FD_MEMORY);
	if (config->has_heap) {
		heap = rings + (NPU_PROTO_HEAP_OFFSET - RINGS_OFFSET);
		heap_end = (uint64_t)status.st_size;
	}
	return (struct npu_proto_ring *)rings;
}

struct npu_proto_ring *job_memory_init(const struct config *config)
{
	struct npu_proto_ring *rings = map_bar(config);

	max_copied_bytes = config->memory;
	if (!rings || dma_client_init())
		return NULL;
	if (!heap && dma_allows_views(config) && job_views_init())
		return NULL;
	return start_unmap_thread() ? NULL : rings;
}

void job_memory_use_heap(const struct config *config, void *bar)
{
	heap = (uint8_t *)bar + NPU_PROTO_HEAP_OFFSET;
	heap_end = config->memory;
}

static int check_bounds(uint64_t address, uint64_t size)
{
	uint64_t start = heap ? NPU_PROTO_HEAP_OFFSET : 0,
		 end = heap ? heap_end : NPU_PTE_SPACE_SIZE;

	if (address >= start && address <= end && size <= end - address)
		return 0;
	return fail(-EFAULT, "address 0x%" PRIx64 " is outside the %s",
		    address < start ? address : MAX(address, end), heap ? "heap" : "address space");
}

int job_memory_read(uint32_t space, uint64_t address, void *to, size_t size)
{
	int error = check_bounds(address, size);

	if (error || !size)
		return error;
	if (!heap)
		return dma_transfer(DMA_READ, space, address, to, size);
	memcpy(to, heap + (address - NPU_PROTO_HEAP_OFFSET), size);
	return 0;
}

static bool share_a_page(const struct extent *a, const struct extent *b)
{
	return a->address < ROUND_UP(b->address + b->size, NPU_PTE_PAGE_SIZE) &&
	       b->address < ROUND_UP(a->address + a->size, NPU_PTE_PAGE_SIZE);
}

static void add_extent(struct job_memory *memory, struct extent added)
{
	for (uint32_t i = 0; i < memory->extent_count;) {
		struct extent *other = &memory->extents[i];
		uint64_t end = MAX(added.address + added.size, other->address + other->size);

		if (!share_a_page(&added, other)) {
			i++;
			continue;
		}
		added.address = MIN(added.address, other->address);
		added.size = end - added.address;
		*other = memory->extents[--memory->extent_count];
	}
	memory->extents[memory->extent_count++] = added;
}

/*
 * Each run has its own copy of a buffer that its user's quota counts once. So that one user's
 * paused runs cannot fail another's jobs, they take at most half of the room, unless there is only
 * one.
 */
static bool charge_copy(struct job_memory *memory, uint64_t size)
{
	uint64_t of_all = size, of_user = size;
	const struct job_memory *job;
	bool is_alone, fits;

	pthread_mutex_lock(&acquired_lock);
	LIST_FOREACH(job, &acquired, link) {
		of_all += job->copied_bytes;
		if (job->user == memory->user)
			of_user += job->copied_bytes;
	}
	is_alone = of_user == memory->copied_bytes + size;
	fits = of_all <= max_copied_bytes && (is_alone || of_user <= max_copied_bytes / 2);
	if (fits)
		memory->copied_bytes += size;
	pthread_mutex_unlock(&acquired_lock);
	return fits;
}

static int copy_in(struct job_memory *memory, struct extent *extent)
{
	const uint32_t space = memory->space;
	size_t lead = extent->address % CACHE_LINE; /* programs ask for no more alignment */

	/* A bad address is a better answer than a want of memory. */
	if (extent->size > DMA_STAGING_SIZE) {
		int error = dma_transfer(DMA_CHECK_READ, space, extent->address, NULL,
					 MIN(extent->size, max_copied_bytes));

		if (error)
			return error;
	}
	if (!charge_copy(memory, extent->size) ||
	    posix_memalign(&extent->copy, CACHE_LINE, lead + extent->size))
		return fail(-ENOMEM, "no room within --memory for a copy of %" PRIu64 " bytes",
			    extent->size);
	extent->data = (uint8_t *)extent->copy + lead;
	/* Also what is only to be written, as a program may leave some of it as it is. */
	return dma_transfer(DMA_READ, space, extent->address, extent->data, extent->size);
}

static int reach_extent(struct job_memory *memory, struct extent *extent)
{
	int error;

	if (heap) {
		extent->data = heap + (extent->address - NPU_PROTO_HEAP_OFFSET);
		return 0;
	}
	error = job_view_get(memory->space, extent->address, extent->size, &extent->view);
	if (error == -ENOTSUP)
		return copy_in(memory, extent);
	if (!error)
		extent->data = job_view_data(extent->view, extent->address);
	return error;
}

static const struct extent *extent_of(const struct job_memory *memory, uint32_t range)
{
	const struct extent *extent = memory->extents;

	while (memory->addresses[range] - extent->address >= extent->size)
		extent++;
	return extent;
}

static int reach_range(struct job_memory *memory, uint32_t number)
{
	static _Alignas(CACHE_LINE) uint8_t nothing[1];
	struct range *range = &memory->ranges[number];
	uint64_t address = memory->addresses[number];
	const struct extent *extent;

	range->data = nothing;
	if (!range->size)
		return 0;
	extent = extent_of(memory, number);
	range->data = extent->data + (address - extent->address);
	if (heap || !(range->flags & NPU_PROTO_RANGE_WRITE))
		return 0;
	if (extent->view)
		return job_view_check_write(extent->view, address, range->size);
	return dma_transfer(DMA_CHECK_WRITE, memory->space, address, NULL, range->size);
}

int job_memory_acquire(struct job_memory *memory, const struct npu_proto_command *command)
{
	int error = 0;

	memory->range_count = command->range_count;
	memory->space = command->space;
	memory->user = command->user;
	memory->extent_count = 0;
	memory->copied_bytes = 0;
	memory->revoked = false;
	for (uint32_t i = 0; i < command->range_count; i++)
		if (check_bounds(command->ranges[i].address, command->ranges[i].size))
			return fail_within(-EFAULT, "range %u", i);

	for (uint32_t i = 0; i < command->range_count; i++) {
		const struct npu_proto_range *range = &command->ranges[i];

		memory->ranges[i] = (struct range){ .size = range->size, .flags = range->flags };
		memory->addresses[i] = range->address;
		if (range->size)
			add_extent(memory, (struct extent){ .address = range->address,
							    .size = range->size });
	}
	if (memory->extent_count) {
		pthread_mutex_lock(&acquired_lock);
		LIST_INSERT_HEAD(&acquired, memory, link);
		pthread_mutex_unlock(&acquired_lock);
	}

	for (uint32_t i = 0; !error && i < memory->extent_count; i++)
		error = reach_extent(memory, &memory->extents[i]);
	for (uint32_t i = 0; !error && i < memory->range_count; i++)
		error = reach_range(memory, i);
	if (error)
		job_memory_release(memory);
	return error;
}

bool job_memory_is_mapped(const struct job_memory *memory)
{
	return !memory->revoked;
}

int job_memory_commit(struct job_memory *memory)
{
	int error = 0;

	for (uint32_t i = 0; !error && i < memory->range_count; i++) {
		const struct range *range = &memory->ranges[i];

		if (range->size && (range->flags & NPU_PROTO_RANGE_WRITE) &&
		    extent_of(memory, i)->copy)
			error = dma_transfer(DMA_WRITE, memory->space, memory->addresses[i],
					     range->data, range->size);
	}
	return error;
}

void job_memory_release(struct job_memory *memory)
{
	if (!memory->extent_count)
		return;
	pthread_mutex_lock(&acquired_lock);
	LIST_REMOVE(memory, link);
	pthread_mutex_unlock(&acquired_lock);
	for (uint32_t i = 0; i < memory->extent_count; i++) {
		struct extent *extent = &memory->extents[i];

		if (extent->view)
			job_view_put(extent->view);
		free(extent->copy);
	}
	memory->extent_count = memory->range_count = 0;
}
