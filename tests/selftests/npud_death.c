// SPDX-License-Identifier: MIT
/* All of npud dies. QEMU cannot rejoin another, so this is the last test in a guest. */
#include <kselftest_harness.h>

#include "lib/jobs.h"
#include "lib/sharing.h"

#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT (5 * PATIENCE_MS / 1000)

#define CLIENTS 4

static void expect_wedged(struct __test_metadata *_metadata, struct queue queue, uint32_t handle,
			  uint32_t program)
{
	const int fd = queue.fd;

	EXPECT_TRUE(is_wedged());
	EXPECT_TRUE(state_mentions("state: wedged"));
	EXPECT_EQ(-EIO, try_query(fd));
	EXPECT_EQ(-EIO, try_bo_create(fd, .size = 1));
	EXPECT_EQ(-EIO, try_mmap_offset(fd, .handle = handle));
	EXPECT_EQ(-EIO, try_cpu_access(fd, .handle = handle, .flags = DRM_NPU_ACCESS_READ));
	EXPECT_EQ(-EIO, try_import(fd, create_udmabuf(PAGE, 0), &handle));
	EXPECT_EQ(-EIO, try_context_create(fd));
	EXPECT_EQ(-EIO, try_load(queue, BYTES_OF(PROGRAM())));
	EXPECT_EQ(-EIO, try_unload(queue, .program = program));
	EXPECT_EQ(-EIO, try_submit(queue));
	EXPECT_EQ(-EIO, try_destroy(queue));
}

/* Every timeout is longer than the test waits, so it is none of them that ends the jobs. */
TEST(every_waiter_returns_at_once)
{
	const struct queue killer = new_client();
	const struct buffer buffer = create_buffer(killer.fd, PAGE, 3);
	const uint32_t fatal = load(killer, .fault = NPU_TEST_FAULT_KILL_DEVICE);
	struct queue queues[CLIENTS];
	int fences[CLIENTS], first;
	struct held_job running;
	struct gate gate;
	int64_t start;

	restore_parameters();
	set_parameter("reset_timeout_ms", 2 * PATIENCE_MS);
	running = hold_job(new_client());
	gate = close_gate();
	first = submit_fenced(killer, .program = fatal, AFTER(gate.fence));
	for (int i = 0; i < CLIENTS; i++) {
		queues[i] = new_client();
		submit(queues[i], AFTER(first));
		fences[i] = submit_fenced(queues[i]);
	}

	start = now_ns();
	open_gate(gate);
	EXPECT_EQ(-EIO, finish_fence(first));
	EXPECT_EQ(-EIO, finish(running.queue, running.seqno));
	for (int i = 0; i < CLIENTS; i++) {
		EXPECT_EQ(-EIO, finish(queues[i], 1));
		EXPECT_EQ(-EIO, finish_fence(fences[i]));
	}
	TH_LOG("all returned after %lld ms", (now_ns() - start) / MILLISECOND);
	expect_wedged(_metadata, killer, buffer.handle, fatal);

	EXPECT_TRUE(is_filled(buffer, 3));
	unbind();
	EXPECT_TRUE(is_filled(buffer, 3));
	EXPECT_EQ(-ESHUTDOWN, try_bind());
}

TEST_HARNESS_MAIN
