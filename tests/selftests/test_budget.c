// SPDX-License-Identifier: MIT
/* A job's budget of engine time: what counts, what ends it, and work that pauses. */
#include "lib/fixture.h"

#define GUID 0xb0d6e7
#define PAUSE DRM_NPU_SUBMIT_MAY_PAUSE
#define RESUME (DRM_NPU_SUBMIT_MAY_PAUSE | DRM_NPU_SUBMIT_RESUME)

TEST_F(npu, endless_loop_ends_with_a_ban_and_no_reset)
{
	const struct held_job bystander = hold_job(new_client());
	const uint32_t endless = load(self->queue, ENDLESS);
	const uint32_t resets = device_info(self->fd).reset_count;
	const struct gate gate = close_gate();
	int fence, behind;

	set_parameter("job_timeout_ms", SHORT_MS);
	fence = submit_fenced(self->queue, .program = endless, .guid = GUID, AFTER(gate.fence));
	behind = submit_fenced(self->queue);
	open_gate(gate);
	EXPECT_EQ(-ETIMEDOUT, finish_fence(fence));
	EXPECT_EQ(-ECANCELED, finish_fence(behind));
	EXPECT_EQ(-ECANCELED, try_submit(self->queue));
	EXPECT_EQ(DRM_NPU_GUILT_HANG, context_info(self->queue).guilt);
	EXPECT_EQ(GUID, context_info(self->queue).guilty_guid);
	EXPECT_EQ(resets, device_info(self->fd).reset_count);
	EXPECT_EQ(0, release_job(&bystander, 1).status);
}

TEST_F(npu, turns_of_others_do_not_count)
{
	struct queue queues[7];
	uint32_t programs[COUNT_OF(queues)];

	for (size_t i = 0; i < COUNT_OF(queues); i++) {
		queues[i] = new_client();
		programs[i] = load(queues[i], .delay_us = SHORT_MS / 5 * 1000);
	}
	set_parameter("job_timeout_ms", SHORT_MS);
	for (size_t i = 0; i < COUNT_OF(queues); i++)
		submit(queues[i], .program = programs[i]);
	for (size_t i = 0; i < COUNT_OF(queues); i++)
		EXPECT_EQ(0, finish(queues[i], 2));
}

TEST_F(npu, frozen_device_does_not_count)
{
	const uint32_t freeze =
		load(self->queue, .fault = NPU_TEST_FAULT_FREEZE, .fault_argument = 2 * SHORT_MS);
	const uint32_t resets = device_info(self->fd).reset_count;
	struct drm_npu_wait result;

	set_parameter("job_timeout_ms", SHORT_MS);
	result = wait_for(self->queue, submit(self->queue, .program = freeze));
	EXPECT_EQ(0, result.status);
	EXPECT_GT(SHORT_MS * MILLISECOND, result.engine_ns);
	EXPECT_EQ(resets, device_info(self->fd).reset_count);
}

TEST_F(npu, device_that_stays_frozen_is_reset_with_no_ban)
{
	const uint32_t freeze = load(self->queue, .fault = NPU_TEST_FAULT_FREEZE,
				     .fault_argument = 2 * PATIENCE_MS);

	set_parameter("stall_timeout_ms", HASTY_MS);
	EXPECT_EQ(-EIO, finish_fence(submit_fenced(self->queue, .program = freeze)));
	restore_parameters();
	EXPECT_EQ(DRM_NPU_GUILT_NONE, context_info(self->queue).guilt);
	EXPECT_TRUE(computes(self->queue));
}

TEST_F(npu, work_longer_than_the_budget_pauses_and_resumes)
{
	const struct buffer sum = create_buffer(self->fd, PAGE, 1);
	const uint32_t add =
		load(self->queue, .operation = NPU_TEST_ADD, .delay_us = SHORT_MS * 1200);
	const struct drm_npu_array ranges = RANGES(READS(sum), READS(sum), WRITES(sum));
	int status, pauses = 0;

	set_parameter("job_timeout_ms", SHORT_MS);
	while ((status = run(self->queue, .program = add, .guid = GUID, .ranges = ranges,
			     .flags = pauses ? RESUME : PAUSE)) == -EINPROGRESS) {
		ASSERT_GT(4, ++pauses);
		EXPECT_TRUE(is_filled(sum, 1));
		EXPECT_TRUE(computes(self->queue));
	}
	EXPECT_EQ(0, status);
	EXPECT_LE(1, pauses);
	EXPECT_TRUE(is_filled(sum, 2));
}

TEST_F(npu, only_the_paused_job_resumes_and_a_reset_loses_it)
{
	const uint32_t endless = load(self->queue, ENDLESS);
	const struct queue queue = self->queue, other = new_client();
	const uint32_t theirs = load(other, ENDLESS);

	set_parameter("job_timeout_ms", SHORT_MS);
	EXPECT_EQ(-ENODATA, run(queue, .program = endless, .guid = GUID, .flags = RESUME));
	EXPECT_EQ(-EINPROGRESS, finish_fence(submit_fenced(queue, .program = endless, .guid = GUID,
							   .flags = PAUSE)));
	EXPECT_EQ(-ENODATA, run(queue, .program = endless, .guid = GUID + 1, .flags = RESUME));
	EXPECT_EQ(-ENODATA, run(other, .program = theirs, .guid = GUID, .flags = RESUME));
	EXPECT_EQ(-EINPROGRESS, run(queue, .program = endless, .guid = GUID, .flags = RESUME));
	crash_device();
	EXPECT_EQ(-ENODATA, run(queue, .program = endless, .guid = GUID, .flags = RESUME));
	EXPECT_EQ(DRM_NPU_GUILT_NONE, context_info(queue).guilt);
}

TEST_F(npu, paused_job_keeps_no_buffer)
{
	const struct buffer buffer = create_buffer(self->fd, MIB, 0);
	const uint32_t endless = load(self->queue, ENDLESS);
	const uint32_t resets = device_info(self->fd).reset_count;

	set_parameter("job_timeout_ms", SHORT_MS);
	ASSERT_EQ(-EINPROGRESS, run(self->queue, .program = endless, .flags = PAUSE,
				    .ranges = RANGES(WRITES(buffer))));
	destroy_buffer(self->fd, buffer);
	wait_until(memory_info(self->fd).heap_used < buffer.size);
	EXPECT_EQ(resets, device_info(self->fd).reset_count);
}

TEST_HARNESS_MAIN
