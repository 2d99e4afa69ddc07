// SPDX-License-Identifier: MIT
/* Two engines: they have queues of their own, and share memory, quotas and resets. */
#include "lib/fixture.h"

static struct queue gpu_queue(int fd)
{
	struct drm_npu_context_create args = { .engine = DRM_NPU_ENGINE_GPU };

	must(!try_ioctl(fd, DRM_IOCTL_NPU_CONTEXT_CREATE, &args));
	return (struct queue){ fd, args.context };
}

TEST_F(npu, blocked_engine_does_not_hold_up_the_other)
{
	const int fence = block_queue(self->queue);

	submit(self->queue);
	EXPECT_TRUE(computes(gpu_queue(self->fd)));
	EXPECT_EQ(FENCE_PENDING, fence_status(fence));
	unbind();
}

TEST_F(npu, buffer_passes_between_engines_in_order)
{
	const struct queue queues[] = { self->queue, gpu_queue(self->fd) };
	const struct buffer one = create_buffer(self->fd, PAGE, 1);
	const struct buffer sums[] = { create_buffer(self->fd, PAGE, 0),
				       import_buffer(self->fd, create_udmabuf(PAGE, 0), PAGE) };
	uint32_t add[2];

	for (int i = 0; i < 2; i++)
		add[i] = load(queues[i], .operation = NPU_TEST_ADD, .delay_us = 3000 * i);
	for (int job = 0; job < 20; job++)
		submit(queues[job % 2], .program = add[job % 2],
		       .ranges =
			       RANGES(READS(sums[job % 2]), READS(one), WRITES(sums[1 - job % 2])));
	ASSERT_EQ(0, run(queues[1]));
	EXPECT_TRUE(is_filled(sums[0], 20));
}

TEST_F(npu, program_quota_covers_both_engines)
{
	const struct queue gpu = gpu_queue(self->fd);

	load(self->queue, .memory_used = memory_info(self->fd).program_quota);
	EXPECT_EQ(-ENOSPC, finish(gpu, start_load(gpu, PROGRAM(.memory_used = 1)).seqno));
}

TEST_F(npu, crash_of_one_engine_does_not_blame_the_other)
{
	const struct queue gpu = gpu_queue(self->fd);
	const uint32_t crash = load(gpu, .fault = NPU_TEST_FAULT_CRASH);
	const int fence = block_queue(self->queue);

	EXPECT_EQ(-EIO, run(gpu, .program = crash));
	EXPECT_EQ(DRM_NPU_GUILT_CRASH, context_info(gpu).guilt);
	wait_until(context_info(self->queue).replays == 1);
	EXPECT_EQ(DRM_NPU_GUILT_NONE, context_info(self->queue).guilt);
	EXPECT_EQ(FENCE_PENDING, fence_status(fence));
	unbind();
}

TEST_HARNESS_MAIN
