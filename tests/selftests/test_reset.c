// SPDX-License-Identifier: MIT
/* A device that hangs, crashes, restarts or lies. */
#include <npu_protocol.h>

#include "lib/fixture.h"

#define GUID 0x1122334455667788

struct bystander {
	struct queue queue;
	struct buffer from, to;
	uint32_t copy;
};

static struct bystander create_bystander(void)
{
	const struct queue queue = new_client();

	return (struct bystander){ queue, create_buffer(queue.fd, PAGE, 7),
				   create_buffer(queue.fd, PAGE, 0),
				   load(queue, .operation = NPU_TEST_COPY) };
}

static uint64_t submit_copy(const struct bystander *it)
{
	return submit(it->queue, .program = it->copy,
		      .ranges = RANGES(READS(it->from), WRITES(it->to)));
}

TEST_F(npu, hang_bans_the_guilty_and_replays_the_rest)
{
	const struct held_job bystander = hold_job(new_client());
	const uint32_t hang = load(self->queue, .fault = NPU_TEST_FAULT_HANG);
	const uint32_t resets = device_info(self->fd).reset_count;
	const struct held_job ahead = hold_job(self->queue);
	uint64_t guilty, behind;

	/* A job gets its budget when it goes to the device, as the bystander will again. */
	set_parameter("job_timeout_ms", HASTY_MS);
	guilty = submit(self->queue, .program = hang, .guid = GUID);
	wait_until(device_holds(GUID));
	restore_parameters();
	behind = submit(self->queue);
	ASSERT_EQ(0, release_job(&ahead, 1).status);
	EXPECT_EQ(-ETIMEDOUT, finish(self->queue, guilty));

	EXPECT_EQ(-ECANCELED, finish(self->queue, behind));
	EXPECT_EQ(-ECANCELED, try_submit(self->queue));
	EXPECT_EQ(-ECANCELED, try_load(self->queue, BYTES_OF(PROGRAM())));
	EXPECT_EQ(DRM_NPU_GUILT_HANG, context_info(self->queue).guilt);
	EXPECT_EQ(guilty, context_info(self->queue).guilty_seqno);
	EXPECT_EQ(GUID, context_info(self->queue).guilty_guid);
	EXPECT_EQ(resets + 1, device_info(self->fd).reset_count);

	EXPECT_EQ(0, release_job(&bystander, 7).status);
	EXPECT_TRUE(is_filled(bystander.to, 7));
	EXPECT_EQ(DRM_NPU_GUILT_NONE, context_info(bystander.queue).guilt);
	EXPECT_EQ(1, context_info(bystander.queue).replays);
	EXPECT_TRUE(computes(create_queue(self->fd, 0)));
}

TEST_F(npu, hung_job_has_its_times)
{
	const uint32_t hang = load(self->queue, .fault = NPU_TEST_FAULT_HANG);
	const uint64_t before = now_ns();
	struct drm_npu_wait result;

	set_parameter("job_timeout_ms", HASTY_MS);
	result = wait_for(self->queue, submit(self->queue, .program = hang));
	EXPECT_EQ(-ETIMEDOUT, result.status);
	EXPECT_LE(before, result.start_ns);
	EXPECT_LE(result.start_ns + HASTY_MS * MILLISECOND / 2, result.end_ns);
	EXPECT_LE(result.end_ns, now_ns());
	EXPECT_LE(HASTY_MS * MILLISECOND, result.engine_ns);
}

TEST_F(npu, crash_dump_names_the_job)
{
	char dump[4096];
	uint32_t hang;

	/* Unbinding waits for any dump that is still being made. */
	rebind();
	discard_crash_dump();
	self->queue = new_client();
	hang = load(self->queue, .fault = NPU_TEST_FAULT_HANG);
	set_parameter("job_timeout_ms", HASTY_MS);
	ASSERT_EQ(-ETIMEDOUT, run(self->queue, .program = hang, .guid = GUID));

	take_crash_dump(dump, sizeof(dump));
	EXPECT_NE(NULL, strstr(dump, "cause: hang\n"));
	EXPECT_NE(NULL, strstr(dump, " HUNG\n"));
	EXPECT_EQ(GUID, number_after(dump, "run guid="));
}

TEST_F(npu, load_has_its_own_deadline)
{
	const struct npu_test_program *slow =
		PROGRAM(.flags = NPU_TEST_AT_LOAD, .delay_us = 200000);
	const struct npu_test_program *hang =
		PROGRAM(.flags = NPU_TEST_AT_LOAD, .fault = NPU_TEST_FAULT_HANG);

	set_parameter("job_timeout_ms", HASTY_MS);
	EXPECT_EQ(0, finish(self->queue, start_load(self->queue, slow).seqno));
	restore_parameters();
	set_parameter("load_timeout_ms", HASTY_MS);
	EXPECT_EQ(-ETIMEDOUT, finish(self->queue, start_load(self->queue, hang).seqno));
	EXPECT_EQ(DRM_NPU_GUILT_HANG, context_info(self->queue).guilt);
}

TEST_F(npu, crash_bans_the_guilty_only)
{
	const struct held_job bystander = hold_job(new_client());

	EXPECT_EQ(-EIO,
		  run(self->queue, .program = load(self->queue, .fault = NPU_TEST_FAULT_CRASH)));
	EXPECT_EQ(DRM_NPU_GUILT_CRASH, context_info(self->queue).guilt);
	EXPECT_EQ(0, release_job(&bystander, 7).status);
	EXPECT_TRUE(is_filled(bystander.to, 7));
	EXPECT_EQ(DRM_NPU_GUILT_NONE, context_info(bystander.queue).guilt);
}

TEST_F(npu, job_that_keeps_dying_is_given_up)
{
	EXPECT_EQ(-EIO,
		  run(self->queue, .program = load(self->queue, .fault = NPU_TEST_FAULT_DIE)));
	EXPECT_EQ(DRM_NPU_GUILT_NONE, context_info(self->queue).guilt);
	EXPECT_EQ(2, context_info(self->queue).replays);
	EXPECT_TRUE(computes(self->queue));
}

TEST_F(npu, job_that_works_in_place_is_not_repeated)
{
	const struct buffer sum = create_buffer(self->fd, PAGE, 1);

	EXPECT_EQ(-EIO, finish(self->queue, submit_once(self->queue, sum, NPU_TEST_FAULT_DIE)));
	EXPECT_TRUE(is_filled(sum, 2));
}

TEST_F(npu, job_that_works_in_place_survives_a_reset_before_its_start)
{
	const struct buffer sum = create_buffer(self->fd, PAGE, 1);
	const uint32_t add = load(self->queue, .operation = NPU_TEST_ADD);
	const struct held_job ahead = hold_job(self->queue);
	const uint64_t job = submit(self->queue, .program = add, .guid = GUID,
				    .ranges = RANGES(READS(sum), READS(sum), WRITES(sum)));

	wait_until(device_holds(GUID));
	crash_device();
	EXPECT_EQ(0, release_job(&ahead, 1).status);
	EXPECT_EQ(0, finish(self->queue, job));
	EXPECT_TRUE(is_filled(sum, 2));
}

TEST_F(npu, npud_restarts_under_running_jobs)
{
	const struct bystander idle = create_bystander();
	const struct held_job running = hold_job(new_client());
	const struct buffer sum = create_buffer(self->fd, PAGE, 1);

	EXPECT_EQ(-EIO, finish(self->queue, submit_once(self->queue, sum, NPU_TEST_FAULT_RESTART)));
	EXPECT_TRUE(is_filled(sum, 2));
	EXPECT_EQ(DRM_NPU_GUILT_NONE, context_info(self->queue).guilt);

	EXPECT_EQ(0, release_job(&running, 3).status);
	EXPECT_TRUE(is_filled(running.to, 3));
	EXPECT_EQ(1, context_info(running.queue).replays);
	EXPECT_EQ(0, finish(idle.queue, submit_copy(&idle)));
	EXPECT_TRUE(is_filled(idle.to, 7));
	EXPECT_TRUE(computes(self->queue));
}

TEST_F(npu, idle_worker_is_killed)
{
	const struct bystander bystander = create_bystander();
	const uint32_t resets = device_info(self->fd).reset_count;

	ASSERT_EQ(0, run(self->queue,
			 .program = load(self->queue, .fault = NPU_TEST_FAULT_KILL_WORKER)));
	wait_until(device_info(self->fd).reset_count > resets);
	EXPECT_EQ(0, finish(bystander.queue, submit_copy(&bystander)));
	EXPECT_TRUE(is_filled(bystander.to, 7));
}

TEST_F(npu, lost_completion_fails_that_job_only)
{
	const uint32_t lose = load(self->queue, .fault = NPU_TEST_FAULT_LOSE_COMPLETION);
	const uint64_t lost = submit(self->queue, .program = lose);

	EXPECT_EQ(0, run(self->queue));
	EXPECT_EQ(-EIO, finish(self->queue, lost));
}

TEST_F(npu, lost_last_completion_is_a_stall_and_bans_nobody)
{
	const struct buffer sum = create_buffer(self->fd, PAGE, 1);
	const uint32_t resets = device_info(self->fd).reset_count;
	const uint64_t lost = submit_once(self->queue, sum, NPU_TEST_FAULT_LOSE_COMPLETION);

	wait_until(is_filled(sum, 2));
	set_parameter("stall_timeout_ms", HASTY_MS);
	EXPECT_EQ(-EIO, finish(self->queue, lost));
	restore_parameters();
	EXPECT_EQ(resets + 1, device_info(self->fd).reset_count);
	EXPECT_TRUE(computes(self->queue));
}

TEST_F(npu, work_in_place_is_not_repeated_for_a_lost_completion)
{
	const struct buffer sum = create_buffer(self->fd, PAGE, 1);
	const uint64_t lost = submit_once(self->queue, sum, NPU_TEST_FAULT_LOSE_COMPLETION);

	wait_until(is_filled(sum, 2));
	crash_device();
	EXPECT_EQ(-EIO, finish(self->queue, lost));
	EXPECT_TRUE(is_filled(sum, 2));
	EXPECT_EQ(0, context_info(self->queue).replays);
	EXPECT_EQ(DRM_NPU_GUILT_NONE, context_info(self->queue).guilt);
}

/* As after a migration, the driver has not seen the end of a job that the next one followed. */
TEST_F(npu, job_is_not_repeated_on_what_the_next_one_wrote)
{
	const struct buffer a = create_buffer(self->fd, PAGE, 1);
	const struct buffer b = create_buffer(self->fd, PAGE, 0);
	const uint32_t copy = load(self->queue, .operation = NPU_TEST_COPY,
				   .fault = NPU_TEST_FAULT_LOSE_COMPLETION);
	const uint32_t add =
		load(self->queue, .operation = NPU_TEST_ADD, .fault = NPU_TEST_FAULT_CRASH);
	const uint64_t first =
		submit(self->queue, .program = copy, .ranges = RANGES(READS(a), WRITES(b)));

	submit(self->queue, .program = add, .ranges = RANGES(READS(b), READS(b), WRITES(a)));
	EXPECT_EQ(-EIO, finish(self->queue, first));
	EXPECT_TRUE(is_filled(a, 2));
	EXPECT_TRUE(is_filled(b, 1));
}

TEST_F(npu, programs_keep_their_memory_through_a_reset)
{
	const uint64_t half = memory_info(self->fd).program_quota;
	const struct queue second = new_client_of(NOBODY), late = new_client_of(NOBODY - 1);
	const uint32_t idle = load(self->queue, .memory_used = half);
	const uint32_t busy = load(second, .memory_used = half / 2);

	crash_device();
	EXPECT_EQ(0, run(second, .program = busy));
	EXPECT_EQ(-ENOMEM, finish(late, start_load(late, PROGRAM(.memory_used = half)).seqno));
	EXPECT_EQ(0, run(self->queue, .program = idle));
}

TEST_F(npu, lost_interrupt_needs_no_reset)
{
	const uint32_t quiet = load(self->queue, .fault = NPU_TEST_FAULT_LOSE_INTERRUPT);
	const uint32_t resets = device_info(self->fd).reset_count;

	EXPECT_EQ(0, run(self->queue, .program = quiet));
	EXPECT_EQ(resets, device_info(self->fd).reset_count);
}

TEST_F(npu, doubled_completion_does_not_finish_the_next_job)
{
	const uint32_t twice = load(self->queue, .fault = NPU_TEST_FAULT_DOUBLE_COMPLETION);
	const uint32_t fail = load(self->queue, .fault = NPU_TEST_FAULT_FAIL, .delay_us = 50000);
	const uint64_t first = submit(self->queue, .program = twice);

	EXPECT_EQ(-EIO, run(self->queue, .program = fail));
	EXPECT_EQ(0, finish(self->queue, first));
}

#define CORRUPT(field, skip, value)                                              \
	.fault = NPU_TEST_FAULT_CORRUPT_COMPLETION,                              \
	.fault_argument = offsetof(struct npu_proto_completion, field) + (skip), \
	.fault_value = (value)

TEST_F(npu, lengths_from_the_device_are_checked)
{
	const struct npu_test_program *liars[] = {
		PROGRAM(CORRUPT(status, 0, NPU_PROTO_STATUS_LOST + 1)),
		PROGRAM(CORRUPT(status, 0, UINT32_MAX)),
		PROGRAM(CORRUPT(message_size, 0, NPU_PROTO_MESSAGE_SIZE)),
		PROGRAM(CORRUPT(message_size, 0, UINT32_MAX)),
		PROGRAM(CORRUPT(span_count, 0, NPU_PROTO_MAX_SPANS + 1)),
		PROGRAM(CORRUPT(span_count, 0, UINT32_MAX)),
		PROGRAM(CORRUPT(start_ns, 4, UINT32_MAX)),
	};

	for (size_t i = 0; i < COUNT_OF(liars); i++) {
		const uint64_t job =
			submit(self->queue, .program = load_program(self->queue, liars[i]),
			       .flags = DRM_NPU_SUBMIT_PROFILE);
		char message[DRM_NPU_MESSAGE_SIZE] = "";

		EXPECT_EQ(-EIO, finish(self->queue, job));
		EXPECT_EQ(0, try_wait(self->queue, .seqno = job, .message = POINTER(message)));
		EXPECT_STREQ("the device wrote a malformed completion", message);
	}
	EXPECT_TRUE(computes(self->queue));
}

TEST_F(npu, times_and_sizes_from_the_device_are_bounded)
{
	const struct npu_test_program *greedy =
		PROGRAM(.flags = NPU_TEST_AT_LOAD, CORRUPT(memory_used, 4, UINT32_MAX));
	const uint32_t busy = load(self->queue, CORRUPT(engine_ns, 4, UINT32_MAX));
	const uint32_t late = load(self->queue, CORRUPT(end_ns, 4, UINT32_MAX));
	const uint64_t before = now_ns();
	const struct drm_npu_wait result =
		wait_for(self->queue, submit(self->queue, .program = late));

	EXPECT_LE(before, result.start_ns);
	EXPECT_LE(result.end_ns, now_ns());
	EXPECT_GT(PATIENCE_MS * MILLISECOND,
		  wait_for(self->queue, submit(self->queue, .program = busy)).engine_ns);
	EXPECT_EQ(-ENOSPC, finish(self->queue, start_load(self->queue, greedy).seqno));
	EXPECT_EQ(0, memory_info(self->fd).program_charged);
}

/* npud_death.c tries every call on a device that stays wedged. */
TEST_F(npu, wedged_device_comes_back_by_itself)
{
	const struct bystander idle = create_bystander();
	const struct held_job running = hold_job(new_client());
	const struct buffer named = create_buffer(self->fd, MIB, 0);
	const uint32_t deaf =
		load(self->queue, .fault = NPU_TEST_FAULT_IGNORE_RESET, .fault_argument = 1);
	const int log = open_log();
	uint64_t used;
	int error;

	set_parameter("job_timeout_ms", HASTY_MS);
	set_parameter("reset_timeout_ms", SHORT_MS);
	EXPECT_EQ(-EIO, run(self->queue, .program = deaf, .ranges = RANGES(WRITES(named))));
	EXPECT_EQ(-EIO, finish(running.queue, running.seqno));
	EXPECT_TRUE(log_mentions(log, "wedged"));
	set_parameter("job_timeout_ms", PATIENCE_MS);

	/* The job's fence has ended, but the device has not let go of its buffer. */
	destroy_buffer(self->fd, named);
	wait_until(!driver_state("live_jobs:"));
	used = driver_state("heap_used:");
	error = try_query(self->fd);
	if (is_wedged()) {
		EXPECT_LE(named.size, used);
		EXPECT_EQ(-EIO, error);
	}

	ASSERT_EQ(0, setuid(NOBODY));
	wait_until(!try_query(self->fd));
	wait_until(memory_info(self->fd).heap_used < named.size);
	EXPECT_EQ(0, finish(idle.queue, submit_copy(&idle)));
	EXPECT_TRUE(is_filled(idle.to, 7));
	EXPECT_TRUE(computes(running.queue));
}

TEST_HARNESS_MAIN
