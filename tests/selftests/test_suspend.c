// SPDX-License-Identifier: MIT
/* Suspend and resume. */
#include "lib/fixture.h"

/* Takes every device down and up again, but leaves the machine on. */
static bool can_suspend_devices(void)
{
	return !write_text("/sys/power/pm_test", "devices") &&
	       !write_text("/sys/module/suspend/parameters/pm_test_delay", "0");
}

TEST_F(npu, jobs_programs_and_buffers_survive_but_state_does_not)
{
	const struct queue queue = self->queue;
	const struct buffer one = create_buffer(self->fd, PAGE, 1);
	const struct buffer sum = import_buffer(self->fd, create_udmabuf(PAGE, 0), PAGE);
	const struct drm_npu_array ranges = RANGES(READS(sum), READS(one), WRITES(sum));
	const uint32_t add = load(queue, .operation = NPU_TEST_ADD, .delay_us = 100000);
	const uint32_t count = load(queue, .operation = NPU_TEST_COUNT), state = load(queue);
	uint64_t jobs[6];

	if (!can_suspend_devices())
		SKIP(return, "this kernel cannot test suspending");
	ASSERT_EQ(0, run(queue, .program = count, .state = state, .ranges = RANGES(WRITES(one))));

	/* They work in place, so one that was interrupted would fail. */
	for (size_t i = 0; i < COUNT_OF(jobs); i++)
		jobs[i] = submit(queue, .program = add, .ranges = ranges);
	ASSERT_EQ(0, write_text("/sys/power/state", "freeze"));
	for (size_t i = 0; i < COUNT_OF(jobs); i++)
		EXPECT_EQ(0, finish(queue, jobs[i]));
	EXPECT_EQ(0, run(queue, .program = add, .ranges = ranges));
	EXPECT_TRUE(is_filled(sum, COUNT_OF(jobs) + 1));

	EXPECT_EQ(-ENODATA,
		  run(queue, .program = count, .state = state, .ranges = RANGES(WRITES(one))));
	EXPECT_TRUE(computes(new_client()));
}

TEST_HARNESS_MAIN
