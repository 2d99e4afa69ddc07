// SPDX-License-Identifier: MIT
/* How jobs share an engine, judged by their order and their engine time. */
#include "lib/fixture.h"

#define RIVALS 4
#define WORK_US 40000

TEST_F(npu, hung_job_blocks_only_its_queue)
{
	const int hung = block_queue(self->queue);
	const int behind = submit_fenced(self->queue);

	EXPECT_TRUE(computes(create_queue(self->fd, DRM_NPU_PRIORITY_NORMAL)));
	EXPECT_TRUE(computes(new_client()));
	EXPECT_EQ(FENCE_PENDING, fence_status(hung));
	EXPECT_EQ(FENCE_PENDING, fence_status(behind));
	unbind();
}

TEST_F(npu, load_stalls_only_its_queue)
{
	struct drm_npu_program_load args = {
		.context = self->queue.context,
		.guid = 0x10ad,
		BYTES_OF(PROGRAM(.flags = NPU_TEST_AT_LOAD, ENDLESS)),
	};

	ASSERT_EQ(0, try_ioctl(self->fd, DRM_IOCTL_NPU_PROGRAM_LOAD, &args));
	wait_until(device_holds(args.guid));
	EXPECT_TRUE(computes(new_client()));
	EXPECT_TRUE(is_pending(self->queue, args.seqno));
	unbind();
}

/* Queues twice as many endless jobs as the device holds, two in each context. */
static void flood_engine(uid_t user, uint32_t files)
{
	struct drm_npu_engine_info info = {};

	must(!try_query(open_device(), .type = DRM_NPU_QUERY_ENGINE, .size = sizeof(info),
			.pointer = POINTER(&info)));
	for (uint32_t file = 0; file < files; file++) {
		const int fd = open_device_as(user);

		for (uint32_t i = 0; i < info.max_in_flight / files; i++) {
			const struct queue queue = create_queue(fd, DRM_NPU_PRIORITY_NORMAL);
			const uint32_t endless = start_load(queue, PROGRAM(ENDLESS)).program;

			submit(queue, .program = endless, .guid = 0xf100d);
			submit(queue, .program = endless);
		}
	}
	wait_until(device_holds(0xf100d) && !state_mentions(": load "));
}

TEST_F(npu, one_client_cannot_fill_the_engine)
{
	flood_engine(getuid(), 1);
	EXPECT_TRUE(computes(self->queue));
	unbind();
}

TEST_F(npu, one_user_cannot_fill_the_engine)
{
	flood_engine(NOBODY, 8);
	EXPECT_TRUE(computes(self->queue));
	unbind();
}

TEST_F(npu, full_engine_has_room_for_high_priority)
{
	flood_engine(NOBODY, 8);
	flood_engine(NOBODY - 1, 8);
	EXPECT_TRUE(computes(create_queue(self->fd, DRM_NPU_PRIORITY_HIGH)));
	unbind();
}

/*
 * The engine time that a job gets while each rival runs one of its own, in percent of theirs. It
 * starts before them and ends after them, so a busy host can only add to this.
 */
static uint64_t share_beside(struct queue queue, const struct queue *rivals, size_t count)
{
	const struct gate gate = close_gate();
	uint64_t seqnos[RIVALS], theirs = 0;
	struct held_job held;

	for (size_t i = 0; i < count; i++)
		seqnos[i] = submit(rivals[i], .program = load(rivals[i], .delay_us = WORK_US),
				   AFTER(gate.fence));
	held = hold_job(queue);
	open_gate(gate);
	for (size_t i = 0; i < count; i++) {
		const struct drm_npu_wait result = wait_for(rivals[i], seqnos[i]);

		must(!result.status && result.engine_ns >= WORK_US * 1000ULL);
		theirs += result.engine_ns;
	}
	return 100 * release_job(&held, 1).engine_ns / theirs;
}

/* Shares by queue would give 25%. */
TEST_F(npu, more_contexts_get_a_client_no_more_time)
{
	const int fd = open_device();
	struct queue rivals[RIVALS];

	for (size_t i = 0; i < RIVALS; i++)
		rivals[i] = create_queue(fd, DRM_NPU_PRIORITY_NORMAL);
	EXPECT_LE(60, share_beside(self->queue, rivals, RIVALS));
}

TEST_F(npu, more_files_get_a_user_no_more_time)
{
	struct queue rivals[RIVALS];

	for (size_t i = 0; i < RIVALS; i++)
		rivals[i] = new_client_of(NOBODY);
	EXPECT_LE(60, share_beside(self->queue, rivals, RIVALS));
}

TEST_F(npu, higher_priority_gets_most_time_but_not_all)
{
	const struct queue high = create_queue(open_device(), DRM_NPU_PRIORITY_HIGH);
	const struct queue low = create_queue(open_device(), DRM_NPU_PRIORITY_LOW);

	EXPECT_LE(300, share_beside(high, &self->queue, 1));
	EXPECT_LE(300, share_beside(self->queue, &low, 1));
}

/* With equal turns, the shorter job would end first. */
TEST_F(npu, urgent_job_ends_before_a_shorter_one)
{
	const struct queue high = create_queue(self->fd, DRM_NPU_PRIORITY_HIGH);
	const struct queue low = create_queue(open_device(), DRM_NPU_PRIORITY_LOW);
	const uint32_t longer = load(high, .delay_us = 4 * WORK_US);
	const uint32_t shorter = load(low, .delay_us = 2 * WORK_US);
	const uint64_t urgent = submit(high, .program = longer, .guid = 0x41);

	wait_until(device_holds(0x41) || !is_pending(high, urgent));
	ASSERT_EQ(0, run(low, .program = shorter));
	EXPECT_FALSE(is_pending(high, urgent));
}

TEST_HARNESS_MAIN
