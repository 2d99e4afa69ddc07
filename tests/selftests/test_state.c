// SPDX-License-Identifier: MIT
/* State that stays inside the device, and its loss. */
#include "lib/fixture.h"

struct counter {
	struct queue queue;
	struct buffer output;
	uint32_t program;
};

static struct counter create_counter(struct queue queue)
{
	return (struct counter){ queue, create_buffer(queue.fd, PAGE, 0),
				 load(queue, .operation = NPU_TEST_COUNT) };
}

static uint64_t submit_count(const struct counter *it, uint32_t state)
{
	return submit(it->queue, .program = it->program, .state = state,
		      .ranges = RANGES(WRITES(it->output)));
}

/* Returns the state's new count, or the job's error. */
static int count(const struct counter *it, uint32_t state)
{
	const int status = finish(it->queue, submit_count(it, state));

	return status ? status : it->output.data[0];
}

TEST_F(npu, state_rejections)
{
	const struct queue queue = self->queue, other = create_queue(self->fd, 0);
	const uint32_t program = load(queue), state = load(queue);
	const struct drm_npu_program_load refused = start_load(queue, PROGRAM(.operation = 99));

	ASSERT_EQ(-ENOEXEC, finish(queue, refused.seqno));
	EXPECT_EQ(-ENOENT, try_submit(queue, .program = program, .state = BAD_HANDLE));
	EXPECT_EQ(-ENOENT, try_submit(other, .program = load(other), .state = state));
	EXPECT_EQ(-EINVAL, try_submit(queue, .state = state));
	EXPECT_EQ(refused.seqno, context_info(queue).submitted_seqno);
	EXPECT_EQ(-ENOEXEC, run(queue, .program = program, .state = refused.program));
}

TEST_F(npu, each_state_is_updated_in_order_by_any_program)
{
	const struct counter first = create_counter(self->queue);
	const struct counter second = create_counter(self->queue);
	const uint32_t state = load(self->queue), other = load(self->queue);

	for (int i = 0; i < 10; i++)
		submit_count(i % 2 ? &first : &second, state);
	EXPECT_EQ(1, count(&first, other));
	EXPECT_EQ(11, count(&first, state));
}

TEST_F(npu, queued_job_outlives_its_states_handle)
{
	const struct counter counter = create_counter(self->queue);
	const uint32_t state = load(self->queue);
	const struct gate gate = close_gate();
	uint64_t job;

	ASSERT_EQ(1, count(&counter, state));
	submit(self->queue, AFTER(gate.fence));
	job = submit_count(&counter, state);
	ASSERT_EQ(0, try_unload(self->queue, .program = state));
	open_gate(gate);
	EXPECT_EQ(0, finish(self->queue, job));
	EXPECT_TRUE(is_filled(counter.output, 2));
}

TEST_F(npu, reset_loses_state_and_says_so)
{
	const struct counter counter = create_counter(self->queue);
	const uint32_t state = load(self->queue);
	struct held_job ahead;
	uint64_t waiting;

	ASSERT_EQ(1, count(&counter, state));
	ahead = hold_job(self->queue);
	waiting = submit_count(&counter, state);
	crash_device();
	EXPECT_EQ(0, release_job(&ahead, 1).status);
	EXPECT_EQ(-ENODATA, finish(self->queue, waiting));
	EXPECT_EQ(-ENODATA, count(&counter, state));

	/* To run it as a program must not bring it back, empty. */
	run(self->queue, .program = state);
	EXPECT_EQ(-ENODATA, count(&counter, state));
	EXPECT_EQ(1, count(&counter, load(self->queue)));
}

TEST_F(npu, program_that_is_its_own_state_is_lost_too)
{
	const struct counter counter = create_counter(self->queue);

	ASSERT_EQ(1, count(&counter, counter.program));
	crash_device();
	EXPECT_EQ(-ENODATA, count(&counter, counter.program));
}

TEST_HARNESS_MAIN
