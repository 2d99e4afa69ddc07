// SPDX-License-Identifier: MIT
/*
 * Threads that share files make random calls, nearly valid so that they get far. The kernel's own
 * checks are the judge. The seed fixes each thread's choices, but not how the threads interleave.
 */
#include <fcntl.h>
#include <npu_protocol.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "lib/sharing.h"

#define THREADS 4
#define FILES 2
#define SHARED_FDS 8
#define HANDLES 4
#define ARENA_SIZE 65536

#define SUBMIT_1_0 DRM_NPU_IOWR(DRM_NPU_SUBMIT, char[offsetof(struct drm_npu_submit, state)])

static int files[FILES];
static atomic_int fences[SHARED_FDS], dma_bufs[SHARED_FDS];
static atomic_bool over;

static __thread unsigned int seed;
/* All that the kernel is pointed at. The page after it cannot be touched. */
static __thread uint8_t *arena;

static uint32_t below(uint32_t limit)
{
	return ((uint32_t)rand_r(&seed) >> 4) % limit;
}

static uint64_t mostly(uint64_t good)
{
	const uint64_t edge = 1ULL << below(64);

	if (below(48))
		return good;
	return (below(2) ? edge : -edge) + below(3) - 1;
}

static uint64_t pointer_to(const void *good)
{
	const uint64_t bad[] = { 0, -PAGE, 1ULL << 63, POINTER(arena + ARENA_SIZE - below(64)) };

	return below(48) ? POINTER(good) : bad[below(COUNT_OF(bad))];
}

static uint32_t handle(void)
{
	return mostly(1 + below(HANDLES));
}

static int64_t deadline(void)
{
	return mostly(below(2) ? 0 : now_ns() + below(3) * MILLISECOND);
}

static struct drm_npu_array array_of(const void *elements, uint32_t count, uint32_t stride)
{
	return (struct drm_npu_array){ pointer_to(elements), mostly(count), mostly(stride) };
}

static void keep(atomic_int *pool, int fd)
{
	const int old = atomic_exchange(&pool[below(SHARED_FDS)], fd);

	if (old > 0)
		close(old);
}

static int query(int fd)
{
	const uint32_t type = mostly(below(DRM_NPU_QUERY_CONTEXT + 1));

	return try_query(fd, type, type == DRM_NPU_QUERY_CONTEXT ? handle() : mostly(0),
			 mostly(below(256)), mostly(0), pointer_to(arena));
}

static int create_or_close_bo(int fd)
{
	struct drm_npu_bo_create args = { mostly(1 + below(4 * PAGE)), mostly(0) };
	int error;

	if (!below(3))
		return try_gem_close(fd, handle());
	error = try_ioctl(fd, DRM_IOCTL_NPU_BO_CREATE, &args);
	return !error && args.handle > HANDLES ? try_gem_close(fd, args.handle) : error;
}

static int touch_bo(int fd)
{
	struct drm_npu_bo_mmap_offset args = { handle(), mostly(0) };
	const size_t size = 1 + below(2 * PAGE);
	int error = try_ioctl(fd, DRM_IOCTL_NPU_BO_MMAP_OFFSET, &args);
	uint8_t *data;

	if (error)
		return error;
	data = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, mostly(args.offset));
	if (data == MAP_FAILED)
		return -errno;
	memset(data, (int)below(256), size);
	return munmap(data, size);
}

static int cpu_access(int fd)
{
	return try_cpu_access(fd, handle(), mostly(1 + below(7)), deadline());
}

static int create_or_destroy_context(int fd)
{
	struct drm_npu_context_create args = { mostly(below(2)), mostly(below(3)), mostly(0) };
	int error;

	if (!below(8))
		return try_destroy(((struct queue){ fd, handle() }), mostly(0));
	error = try_ioctl(fd, DRM_IOCTL_NPU_CONTEXT_CREATE, &args);
	return !error && args.context > HANDLES ?
		       try_destroy(((struct queue){ fd, args.context })) :
		       error;
}

static struct drm_npu_array random_syncs(void *room)
{
	struct drm_npu_sync *syncs = room;
	const uint32_t count = below(2) ? 0 : below(3);

	for (uint32_t i = 0; i < count; i++)
		syncs[i] =
			(struct drm_npu_sync){ handle(), mostly(0), mostly(below(2) * below(4)) };
	return array_of(syncs, count, sizeof(*syncs));
}

static struct drm_npu_array random_ranges(void *room, uint32_t count, bool weights)
{
	struct drm_npu_range *ranges = room;
	const uint32_t size = 1 + below(256);

	for (uint32_t i = 0; i < count; i++) {
		const uint32_t flags =
			weights ? DRM_NPU_RANGE_READ : (1 + below(3)) | below(2) << 2;

		ranges[i] = (struct drm_npu_range){ handle(), mostly(flags), mostly(below(1024)),
						    mostly(size) };
	}
	return array_of(ranges, count, sizeof(*ranges));
}

static int load_or_unload(int fd)
{
	const struct queue queue = { fd, handle() };
	struct npu_test_program *program = (struct npu_test_program *)arena;

	if (!below(3))
		return try_unload(queue, handle());
	*program = *PROGRAM(.operation = below(NPU_TEST_STRAY + 1), .flags = below(2),
			    .delay_us = below(64) ? below(300) : UINT32_MAX,
			    .span_count = mostly(below(4)), .memory_used = mostly(below(1 << 20)),
			    .fault = below(24) ? 0 : below(NPU_TEST_FAULT_FREEZE + 1),
			    .fault_argument = 4 * below(12), .fault_value = mostly(below(2000)));
	/* Nothing could be tested after these. */
	if (program->fault == NPU_TEST_FAULT_KILL_DEVICE ||
	    program->fault == NPU_TEST_FAULT_IGNORE_RESET)
		program->fault = NPU_TEST_FAULT_CORRUPT_COMPLETION;
	return try_load(queue, mostly(0), pointer_to(program), mostly(sizeof(*program)), mostly(0),
			random_syncs(arena + 1024), .pad = mostly(0),
			.weights = random_ranges(arena + 2048, below(2) * below(3), true));
}

static int submit_any(int fd)
{
	const uint32_t pausing = below(2) * below(4) * DRM_NPU_SUBMIT_MAY_PAUSE;
	struct drm_npu_submit job = {
		.context = handle(),
		.program = below(4) ? handle() : 0,
		.flags = mostly(below(16) | (below(8) ? 0 : DRM_NPU_SUBMIT_FENCE_FD_CHECK) |
				pausing),
		.guid = below(2),
		.pad = mostly(0),
		.ranges = random_ranges(arena, below(4), false),
		.in_syncs = random_syncs(arena + 1024),
		.out_syncs = random_syncs(arena + 2048),
		.state = below(4) ? 0 : handle(),
		.pad2 = mostly(0),
	};
	int error;

	if (job.flags & DRM_NPU_SUBMIT_FENCE_FD_IN)
		job.in_fence_fd = (int)mostly(fences[below(SHARED_FDS)]);
	error = try_ioctl(fd, below(8) ? DRM_IOCTL_NPU_SUBMIT : SUBMIT_1_0, &job);
	if (!error && job.flags & DRM_NPU_SUBMIT_FENCE_FD_OUT)
		keep(fences, job.out_fence_fd);
	return error;
}

static int wait_any(int fd)
{
	struct drm_npu_context_info info = {};
	const struct queue queue = { fd, handle() };

	try_query(fd, DRM_NPU_QUERY_CONTEXT, queue.context, sizeof(info), 0, POINTER(&info));
	return try_wait(queue, .seqno = mostly(info.submitted_seqno - below(2) * below(80)),
			.deadline_ns = deadline(), .message = pointer_to(arena), .pad = mostly(0),
			.spans = array_of(arena + 1024, below(4), sizeof(struct drm_npu_span)));
}

static int create_or_destroy_syncobj(int fd)
{
	if (!below(4))
		return try_drm(fd, SYNCOBJ_DESTROY, syncobj_destroy, handle());
	return try_drm(fd, SYNCOBJ_CREATE, syncobj_create, .flags = below(2));
}

static int share(int fd)
{
	struct drm_prime_handle args = { handle(), below(4) ? DRM_RDWR : 0 };
	uint32_t imported;
	int error;

	if (!below(8))
		keep(dma_bufs, create_udmabuf((1 + below(3)) * PAGE, 0));
	if (below(2))
		return try_import(fd, dma_bufs[below(SHARED_FDS)], &imported);
	error = try_ioctl(fd, DRM_IOCTL_PRIME_HANDLE_TO_FD, &args);
	if (!error)
		keep(dma_bufs, args.fd);
	return error;
}

/* A file of a device that has gone is always replaced, and a working one seldom. */
static int reopen(int fd)
{
	int next;

	if (!try_query(fd) && below(100))
		return -EAGAIN;
	next = try_open_device();
	if (next < 0)
		return next;
	must(dup2(next, fd) == fd);
	return close(next);
}

#define ACTION(function, weight)            \
	{                                   \
#function, function, weight \
	}

static struct action {
	const char *name;
	int (*call)(int fd);
	uint32_t weight;
	atomic_long calls, successes;
} actions[] = {
	ACTION(query, 1),
	ACTION(create_or_close_bo, 2),
	ACTION(touch_bo, 1),
	ACTION(cpu_access, 1),
	ACTION(create_or_destroy_context, 2),
	ACTION(load_or_unload, 3),
	ACTION(submit_any, 8),
	ACTION(wait_any, 2),
	ACTION(create_or_destroy_syncobj, 1),
	ACTION(share, 2),
	ACTION(reopen, 1),
};

static void *make_calls(void *first_seed)
{
	seed = (uintptr_t)first_seed;
	arena = mmap(NULL, ARENA_SIZE + PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	must(!mprotect(arena, ARENA_SIZE, PROT_READ | PROT_WRITE));

	while (!over) {
		struct action *action = &actions[below(COUNT_OF(actions))];

		for (uint32_t i = 0; i < action->weight; i++) {
			action->successes += !action->call(files[below(FILES)]);
			action->calls++;
		}
	}
	return NULL;
}

static bool all_have_succeeded(void)
{
	for (size_t i = 0; i < COUNT_OF(actions); i++)
		if (!actions[i].successes)
			return false;
	return true;
}

int main(int argc, char **argv)
{
	const int64_t end = now_ns() + (argc > 1 ? strtol(argv[1], NULL, 10) : 600) * SECOND;
	const unsigned long first_seed = argc > 2 ? strtoul(argv[2], NULL, 10) : 1;
	const int first_fd = next_descriptor();
	pthread_t threads[THREADS];
	struct queue last;

	set_parameter("job_timeout_ms", 200);
	set_parameter("load_timeout_ms", 200);
	set_parameter("stall_timeout_ms", SHORT_MS);
	for (int i = 0; i < FILES; i++)
		files[i] = open_device_as(i ? NOBODY : 0);
	for (int i = 0; i < THREADS; i++)
		must(!pthread_create(&threads[i], NULL, make_calls,
				     (void *)(first_seed * THREADS + i)));
	for (int second = 1; now_ns() < end; second++) {
		sleep(1);
		if (second % 15 == 0)
			rebind();
	}
	wait_until(all_have_succeeded());
	over = true;
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);

	closefrom(first_fd);
	wait_for_no_leak();
	restore_parameters();
	/* A program's last act can be to have the worker killed a moment later. */
	rebind();
	last = new_client();
	must(computes(last));

	printf("seed %lu\n", first_seed);
	for (size_t i = 0; i < COUNT_OF(actions); i++)
		printf("%-26s %9ld calls, %9ld succeeded\n", actions[i].name,
		       (long)actions[i].calls, (long)actions[i].successes);
	return 0;
}
