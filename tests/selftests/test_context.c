// SPDX-License-Identifier: MIT
/* Contexts: their limits and their queues. */
#include "lib/fixture.h"

TEST_F(npu, create_rejections)
{
	EXPECT_EQ(-EINVAL, try_context_create(self->fd, .flags = 1));
	EXPECT_EQ(-EINVAL, try_context_create(self->fd, .priority = DRM_NPU_PRIORITY_HIGH + 1));
	EXPECT_EQ(-ENOENT, try_context_create(self->fd, .engine = UINT32_MAX));
}

TEST_F(npu, high_priority_needs_a_capability)
{
	EXPECT_EQ(0, try_context_create(self->fd, .priority = DRM_NPU_PRIORITY_HIGH));
	ASSERT_EQ(0, seteuid(NOBODY));
	EXPECT_EQ(-EACCES, try_context_create(self->fd, .priority = DRM_NPU_PRIORITY_HIGH));
	EXPECT_TRUE(computes(create_queue(self->fd, DRM_NPU_PRIORITY_LOW)));
}

TEST_F(npu, destroy_rejections)
{
	const struct queue stranger = { open_device(), self->queue.context };

	EXPECT_EQ(-EINVAL, try_destroy(self->queue, .pad = 1));
	EXPECT_EQ(-ENOENT, try_destroy(stranger));
	EXPECT_EQ(-ENOENT, try_destroy(((struct queue){ self->fd, 0 })));
	EXPECT_EQ(0, try_destroy(self->queue));
	EXPECT_EQ(-ENOENT, try_destroy(self->queue));
}

TEST_F(npu, contexts_are_limited)
{
	const uint32_t limit = device_info(self->fd).max_contexts;

	for (uint32_t i = 1; i < limit; i++)
		ASSERT_EQ(0, try_context_create(self->fd));
	EXPECT_EQ(-ENOSPC, try_context_create(self->fd));
	ASSERT_EQ(0, try_destroy(self->queue));
	EXPECT_EQ(0, try_context_create(self->fd));
}

static void do_nothing(int number)
{
}

TEST_F(npu, full_queue_holds_up_its_own_context_only)
{
	const struct sigaction interrupt = { .sa_handler = do_nothing };
	const uint32_t depth = device_info(self->fd).queue_depth;
	const struct queue other = create_queue(self->fd, DRM_NPU_PRIORITY_NORMAL);
	const struct gate gate = close_gate();

	for (uint32_t i = 0; i < depth; i++)
		submit(self->queue, AFTER(gate.fence));
	EXPECT_EQ(-EBUSY, try_submit(self->queue, .flags = DRM_NPU_SUBMIT_NONBLOCK));
	EXPECT_EQ(0, run(other));

	sigaction(SIGALRM, &interrupt, NULL);
	ualarm(20000, 20000);
	EXPECT_EQ(-EINTR, try_submit(self->queue));
	EXPECT_EQ(-EINTR, try_load(self->queue, BYTES_OF(PROGRAM())));
	EXPECT_EQ(-EINTR, try_wait(self->queue, .seqno = 1, .deadline_ns = INT64_MAX));
	ualarm(0, 0);

	open_gate(gate);
	EXPECT_EQ(depth + 1, submit(self->queue));
}

TEST_HARNESS_MAIN
