// SPDX-License-Identifier: MIT
/* What goes away while jobs still need it, and threads that race for handles. */
#include <npu_protocol.h>
#include <pthread.h>
#include <stdatomic.h>

#include "lib/fixture.h"

#define RACE_ROUNDS 100

TEST_F(npu, busy_context_is_destroyed)
{
	const struct buffer from = create_buffer(self->fd, 1, 1),
			    to = create_buffer(self->fd, 1, 0);
	const uint32_t slow = load(self->queue, .operation = NPU_TEST_COPY, .delay_us = 200000);
	const int running = submit_fenced(self->queue, .program = slow, .guid = 0xb5,
					  .ranges = RANGES(READS(from), WRITES(to)));
	const struct gate gate = close_gate();
	const int waiting = submit_fenced(self->queue, .program = slow, AFTER(gate.fence));

	wait_until(device_holds(0xb5) || !fence_status(running));
	ASSERT_EQ(0, try_destroy(self->queue));
	EXPECT_EQ(0, finish_fence(running));
	EXPECT_TRUE(is_filled(to, 1));

	/* A cancelled job still stands for what it was waiting for. */
	EXPECT_EQ(FENCE_PENDING, fence_status(waiting));
	open_gate(gate);
	EXPECT_EQ(-ECANCELED, finish_fence(waiting));
}

TEST_F(npu, job_keeps_its_closed_buffers)
{
	const struct buffer from = create_buffer(self->fd, PAGE, 3);
	const struct buffer to = create_buffer(self->fd, PAGE, 0);
	const uint32_t copy = load(self->queue, .operation = NPU_TEST_COPY);
	const struct gate gate = close_gate();
	const uint64_t job = submit(self->queue, .program = copy, AFTER(gate.fence),
				    .ranges = RANGES(READS(from), WRITES(to)));

	destroy_buffer(self->fd, from);
	create_buffer(self->fd, PAGE, 4);
	open_gate(gate);
	EXPECT_EQ(0, finish(self->queue, job));
	EXPECT_TRUE(is_filled(to, 3));
}

TEST_F(npu, running_job_keeps_its_pages)
{
	const size_t size = 64 * PAGE;
	const struct held_job job = hold_copy(self->queue, create_buffer(self->fd, size, 0),
					      create_buffer(self->fd, size, 0));
	const uint64_t used = memory_info(self->fd).heap_used;
	struct buffer next;

	destroy_buffer(self->fd, job.to);
	next = create_buffer(self->fd, size, 4);
	EXPECT_EQ(used + size, memory_info(self->fd).heap_used);
	EXPECT_EQ(0, release_job(&job, 3).status);
	EXPECT_TRUE(is_filled(next, 4));
	wait_until(memory_info(self->fd).heap_used == used);
}

/* Each is likely to get the address of the one before, which the device must have forgotten. */
TEST_F(npu, new_buffer_is_not_taken_for_a_freed_one)
{
	const uint32_t copy = load(self->queue, .operation = NPU_TEST_COPY);
	const struct buffer to = create_buffer(self->fd, PAGE, 0);
	const uint64_t used = memory_info(self->fd).heap_used;

	for (uint8_t value = 1; value <= 4; value++) {
		const int dma_buf = create_udmabuf(PAGE, value);
		const struct buffer from = import_buffer(self->fd, dma_buf, PAGE);

		EXPECT_EQ(0, run(self->queue, .program = copy,
				 .ranges = RANGES(READS(from), WRITES(to))));
		EXPECT_TRUE(is_filled(to, value));
		destroy_buffer(self->fd, from);
		wait_until(memory_info(self->fd).heap_used == used);
	}
}

/* More than the device's ring of requests holds. */
TEST_F(npu, many_buffers_are_freed_at_once)
{
	const int fd = open_device();

	for (int i = 0; i < 3 * NPU_PROTO_UNMAP_SLOTS; i++)
		create_bo(fd, PAGE);
	close(fd);
	wait_until(!memory_info(self->fd).heap_used);
}

TEST_F(npu, fence_outlives_its_queue_and_device)
{
	const int fence = submit_fenced(self->queue);
	struct queue next;

	ASSERT_EQ(0, finish_fence(fence));
	close(self->fd);
	rebind();
	next = new_client();
	EXPECT_EQ(0, fence_status(fence));
	EXPECT_EQ(0, run(next, AFTER(fence)));
}

/* Queues jobs that write the dma-buf, some behind a fence, and dies by the signal if any. */
static void die_with_jobs(int dma_buf, int fence, int signal_number)
{
	const struct queue queue = new_client();
	const struct buffer from = create_buffer(queue.fd, PAGE, 1);
	const struct buffer to = import_buffer(queue.fd, dma_buf, PAGE);
	const uint32_t copy = load(queue, .operation = NPU_TEST_COPY);
	const uint32_t slow = load(queue, .delay_us = 5000);

	for (int i = 0; i < 10; i++)
		submit(queue, .program = slow, .ranges = RANGES(READS(from)));
	for (int i = 0; i < 10; i++)
		submit(queue, .program = copy, .ranges = RANGES(READS(from), WRITES(to)),
		       AFTER(fence));
	if (signal_number)
		raise(signal_number);
	_exit(0);
}

TEST_F(npu, client_exits_or_is_killed_with_jobs_queued)
{
	const int signals[] = { 0, SIGKILL };

	for (size_t i = 0; i < COUNT_OF(signals); i++) {
		const int dma_buf = create_udmabuf(PAGE, 0);
		const struct buffer output = import_buffer(self->fd, dma_buf, PAGE);
		const struct gate gate = close_gate();
		const pid_t child = fork();
		int status;

		if (!child)
			die_with_jobs(dma_buf, gate.fence, signals[i]);
		ASSERT_EQ(child, waitpid(child, &status, 0));
		EXPECT_EQ(signals[i], status);
		/* Its exit did not wait for the jobs. */
		EXPECT_EQ(FENCE_PENDING, fence_status(gate.fence));
		EXPECT_TRUE(computes(self->queue));

		open_gate(gate);
		EXPECT_EQ(0, run(self->queue, .ranges = RANGES(READS(output))));
		EXPECT_TRUE(is_filled(output, 0));
	}
}

struct race {
	struct queue queue;
	void (*step)(struct race *race);
	pthread_t thread;
	atomic_bool over;
	atomic_uint wins;
};

static void *keep_racing(void *argument)
{
	struct race *race = argument;

	while (!race->over)
		race->step(race);
	return NULL;
}

/* Runs the step here, against the race's own in a thread, until both have had many turns. */
static void run_race(struct race *race, void (*step)(struct race *race))
{
	must(!pthread_create(&race->thread, NULL, keep_racing, race));
	for (int round = 0; round < RACE_ROUNDS || race->wins < RACE_ROUNDS / 10; round++) {
		step(race);
		sched_yield();
	}
	race->over = true;
	pthread_join(race->thread, NULL);
}

/* Handles are the lowest free number, so the thief knows them in advance. */
static void steal_buffer(struct race *race)
{
	struct drm_npu_bo_mmap_offset args = { .handle = 1 };
	const int fd = race->queue.fd;
	struct buffer buffer = { 1, 16 * PAGE };

	if (try_ioctl(fd, DRM_IOCTL_NPU_BO_MMAP_OFFSET, &args))
		return;
	must(args.offset);
	buffer.data = mmap(NULL, buffer.size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, args.offset);
	/* The right to map comes just after the handle. */
	if (buffer.data == MAP_FAILED)
		return;
	must(is_filled(buffer, 0));
	memset(buffer.data, 0xff, buffer.size);
	destroy_buffer(fd, buffer);
	race->wins++;
}

static void offer_buffer(struct race *race)
{
	const unsigned int wins = race->wins;

	create_bo(race->queue.fd, 16 * PAGE);
	wait_until(race->wins > wins);
}

TEST_F(npu, buffer_is_ready_before_its_handle)
{
	run_race(&(struct race){ self->queue, steal_buffer }, offer_buffer);
}

static void steal_context(struct race *race)
{
	const int error = try_submit(race->queue);

	must(!error || error == -ENOENT);
	if (!error)
		race->wins += !try_destroy(race->queue);
}

static void offer_context(struct race *race)
{
	wait_until(try_query(race->queue.fd, .type = DRM_NPU_QUERY_CONTEXT, .index = 1));
	must(create_queue(race->queue.fd, 0).context == 1);
}

TEST_F(npu, context_is_ready_before_its_handle)
{
	run_race(&(struct race){ self->queue, steal_context }, offer_context);
}

static void steal_program(struct race *race)
{
	struct drm_npu_submit job = { .context = race->queue.context, .program = 1 };

	if (try_ioctl(race->queue.fd, DRM_IOCTL_NPU_SUBMIT, &job))
		return;
	must(!try_unload(race->queue, .program = 1));
	must(!finish(race->queue, job.seqno));
	race->wins++;
}

static void offer_program(struct race *race)
{
	wait_until(!memory_info(race->queue.fd).heap_charged);
	start_load(race->queue, PROGRAM());
}

TEST_F(npu, load_is_queued_before_its_handle_works)
{
	run_race(&(struct race){ self->queue, steal_program }, offer_program);
}

static void read_fdinfo(struct race *race)
{
	char path[64], text[2048];

	snprintf(path, sizeof(path), "/proc/self/fdinfo/%d", race->queue.fd);
	if (!read_text(path, text, sizeof(text)) && strstr(text, "drm-driver:")) {
		must(strstr(text, "npu-program-charged:"));
		race->wins++;
	}
}

static void replace_file(struct race *race)
{
	const struct queue next = new_client();
	const struct buffer buffer = { create_bo(next.fd, 1), 1 };

	submit(next, .ranges = RANGES(WRITES(buffer)));
	must(dup2(next.fd, race->queue.fd) >= 0);
	close(next.fd);
	must(!try_gem_close(race->queue.fd, buffer.handle));
}

TEST_F(npu, fdinfo_races_with_close)
{
	run_race(&(struct race){ self->queue, read_fdinfo }, replace_file);
}

TEST_HARNESS_MAIN
