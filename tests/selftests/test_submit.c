// SPDX-License-Identifier: MIT
/* Submitting a job and waiting for it. */
#include <sys/resource.h>

#include "lib/fixture.h"

#define READ DRM_NPU_RANGE_READ
#define WRITE DRM_NPU_RANGE_WRITE

TEST_F(npu, job_touches_only_its_ranges)
{
	const struct buffer buffer = create_buffer(self->fd, PAGE, 9);
	const uint32_t add = load(self->queue, .operation = NPU_TEST_ADD), bo = buffer.handle;

	memcpy(buffer.data + 1, "\1\2\3\12\24\36", 6);
	ASSERT_EQ(0, run(self->queue, .program = add,
			 .ranges = RANGES({ bo, READ, 1, 3 }, { bo, READ, 4, 3 },
					  { bo, WRITE, PAGE - 4, 3 })));
	EXPECT_EQ(0, memcmp(buffer.data + PAGE - 5, "\11\13\26\41\11", 5));
}

TEST_F(npu, submit_rejections)
{
	const struct queue queue = self->queue;

	EXPECT_EQ(-EINVAL, try_submit(queue, .flags = DRM_NPU_SUBMIT_RESUME << 1));
	EXPECT_EQ(-EINVAL, try_submit(queue, .flags = DRM_NPU_SUBMIT_FENCE_FD_CHECK));
	EXPECT_EQ(-EINVAL, try_submit(queue, .pad = 1));
	EXPECT_EQ(-EINVAL, try_submit(queue, .pad2 = 1));
	EXPECT_EQ(-EINVAL, try_submit(queue, .flags = DRM_NPU_SUBMIT_MAY_PAUSE));
	EXPECT_EQ(-EINVAL, try_submit(queue, .flags = DRM_NPU_SUBMIT_RESUME));
	EXPECT_EQ(-EINVAL, try_submit(queue, .in_fence_fd = 1));
	EXPECT_EQ(-EINVAL, try_submit(queue, AFTER(-1)));
	EXPECT_EQ(-EINVAL, try_submit(queue, AFTER(self->fd)));
	EXPECT_EQ(-ENOENT, try_submit(queue, .program = BAD_HANDLE));
	EXPECT_EQ(-ENOENT, try_submit(((struct queue){ self->fd, 0 })));
	EXPECT_EQ(-ENOENT, try_submit(((struct queue){ open_device(), queue.context })));
	EXPECT_EQ(0, context_info(queue).submitted_seqno);
}

TEST_F(npu, range_rejections)
{
	const uint32_t bo = create_bo(self->fd, PAGE);
	const struct drm_npu_range good = { bo, READ, PAGE - 1, 1 };
	const struct drm_npu_range invalid[] = {
		{ bo, 0, 0, 1 },
		{ bo, DRM_NPU_RANGE_EXPLICIT_SYNC, 0, 1 },
		{ bo, READ | 8, 0, 1 },
		{ bo, READ, 0, 0 },
		{ bo, READ, 0, PAGE + 1 },
		{ bo, READ, PAGE, 1 },
		{ bo, READ, 1, UINT64_MAX },
		{ bo, READ, UINT64_MAX, 2 },
		{ bo, READ, 1ULL << 32, 1 },
		{ bo, READ, 0, (1ULL << 32) + 1 },
	};

	for (size_t i = 0; i < COUNT_OF(invalid); i++)
		EXPECT_EQ(-EINVAL, try_submit(self->queue, .ranges = RANGES(good, invalid[i])));
	EXPECT_EQ(-ENOENT, try_submit(self->queue, .ranges = RANGES(good, { 0, READ, 0, 1 })));

	/* None of them has kept a reference. */
	ASSERT_EQ(0, try_gem_close(self->fd, bo));
	wait_until(!memory_info(self->fd).heap_charged);
}

TEST_F(npu, array_rejections)
{
	const struct drm_npu_device_info limits = device_info(self->fd);
	const uint32_t most[] = { limits.max_ranges, limits.max_syncs, limits.max_syncs };
	const uint64_t ones[] = { 1, 1, 1, 1 }, at = POINTER(ones);

	for (size_t which = 0; which < COUNT_OF(most); which++) {
		const struct {
			int error;
			struct drm_npu_array array;
		} cases[] = {
			{ -EINVAL, { at, 1, 0 } },
			{ -EINVAL, { at, 1, 15 } },
			{ -E2BIG, { at, 1, sizeof(ones) } },
			{ -E2BIG, { at, 1, UINT32_MAX } },
			{ -E2BIG, { at, most[which] + 1, 24 } },
			{ -E2BIG, { at, 1U << 31, 32 } },
			{ -EFAULT, { BAD_POINTER, 1, 24 } },
		};

		for (size_t i = 0; i < COUNT_OF(cases); i++) {
			struct drm_npu_array arrays[3] = {};

			arrays[which] = cases[i].array;
			EXPECT_EQ(cases[i].error,
				  try_submit(self->queue, .ranges = arrays[0],
					     .in_syncs = arrays[1], .out_syncs = arrays[2]));
		}
	}
}

TEST_F(npu, arguments_from_a_newer_header_work)
{
	struct {
		struct drm_npu_range range;
		uint64_t unknown;
	} ranges[64] = {};
	struct {
		struct drm_npu_submit job;
		uint64_t unknown;
	} args = { { self->queue.context, load(self->queue), .ranges = ARRAY(ranges, 64) } };

	ASSERT_EQ(COUNT_OF(ranges), device_info(self->fd).max_ranges);
	for (size_t i = 0; i < COUNT_OF(ranges); i++)
		ranges[i].range = (struct drm_npu_range){ create_bo(self->fd, 1), READ, 0, 1 };
	ASSERT_EQ(0, try_ioctl(self->fd, DRM_NPU_IOWR(DRM_NPU_SUBMIT, args), &args));
	EXPECT_EQ(0, finish(self->queue, args.job.seqno));
}

TEST_F(npu, submit_that_fails_late_changes_nothing)
{
	const struct buffer buffer = create_buffer(self->fd, PAGE, 0);
	const uint32_t syncobj = create_syncobj(self->fd);
	const struct gate gate = close_gate();
	struct rlimit files;

	ASSERT_EQ(0, getrlimit(RLIMIT_NOFILE, &files));
	files.rlim_cur = next_descriptor();
	ASSERT_EQ(0, setrlimit(RLIMIT_NOFILE, &files));
	EXPECT_EQ(-EMFILE,
		  try_submit(self->queue, .ranges = RANGES(WRITES(buffer)),
			     .flags = DRM_NPU_SUBMIT_FENCE_FD_IN | DRM_NPU_SUBMIT_FENCE_FD_OUT,
			     .in_fence_fd = gate.fence, .out_syncs = SYNCS({ syncobj, 0, 1 })));

	EXPECT_EQ(-EINVAL, try_syncobj_wait(self->fd, syncobj, 1, 0));
	EXPECT_EQ(0,
		  try_cpu_access(self->fd, .handle = buffer.handle, .flags = DRM_NPU_ACCESS_READ));
	EXPECT_EQ(1, submit(self->queue));
	EXPECT_EQ(0, finish(self->queue, 1));
}

TEST_F(npu, failed_job_is_never_a_success)
{
	const uint32_t fail = load(self->queue, .fault = NPU_TEST_FAULT_FAIL);
	const uint32_t copy = load(self->queue, .operation = NPU_TEST_COPY);
	const uint32_t depth = device_info(self->fd).queue_depth;
	const int fence = submit_fenced(self->queue, .program = fail);
	const uint64_t failed = context_info(self->queue).submitted_seqno;
	char message[DRM_NPU_MESSAGE_SIZE] = "";

	EXPECT_EQ(-EIO, finish_fence(fence));
	EXPECT_EQ(-EIO, finish(self->queue, failed));
	ASSERT_EQ(0, try_wait(self->queue, .seqno = failed, .message = POINTER(message)));
	EXPECT_STREQ("injected failure", message);
	EXPECT_EQ(-EINVAL, run(self->queue, .program = copy));

	for (uint32_t i = 0; i < depth + 1; i++)
		submit(self->queue);
	EXPECT_EQ(-ESTALE, try_wait(self->queue, .seqno = failed));
	EXPECT_EQ(0, finish(self->queue, failed + 2));
}

TEST_F(npu, bad_address_fails_that_job_alone)
{
	const struct buffer buffer = create_buffer(self->fd, PAGE, 0);
	const uint32_t near = load(self->queue, .operation = NPU_TEST_STRAY);
	const uint32_t far =
		load(self->queue, .operation = NPU_TEST_STRAY, .fault_argument = 1 << 20);
	const uint32_t resets = device_info(self->fd).reset_count;
	const struct held_job bystander = hold_job(new_client());
	const int log = open_log();
	const int fence = submit_fenced(self->queue, .program = far, .guid = 0xbadadd2e55,
					.ranges = RANGES(READS(buffer)));

	EXPECT_EQ(0, run(self->queue, .program = near, .ranges = RANGES(READS(buffer))));
	EXPECT_EQ(-EFAULT, finish_fence(fence));
	EXPECT_TRUE(log_mentions(log, "badadd2e55"));
	EXPECT_EQ(0, release_job(&bystander, 7).status);
	EXPECT_EQ(DRM_NPU_GUILT_NONE, context_info(self->queue).guilt);
	EXPECT_EQ(resets, device_info(self->fd).reset_count);
}

TEST_F(npu, each_client_has_an_address_space)
{
	const struct buffer buffer = create_buffer(self->fd, PAGE, 0);
	const struct npu_test_program *stray =
		PROGRAM(.operation = NPU_TEST_STRAY, .fault_argument = 64);
	const struct queue other = new_client();
	const struct buffer large = create_buffer(other.fd, 256 * PAGE, 0);

	if (!has_dma())
		SKIP(return, "all clients share a heap");
	EXPECT_EQ(0, run(other, .program = load_program(other, stray),
			 .ranges = RANGES(READS(large))));
	EXPECT_EQ(-EFAULT, run(self->queue, .program = load_program(self->queue, stray),
			       .ranges = RANGES(READS(buffer))));
}

TEST_F(npu, wait_rejections)
{
	const struct queue queue = self->queue;
	const uint64_t job = submit(queue, .program = load(queue, .span_count = 1),
				    .flags = DRM_NPU_SUBMIT_PROFILE);
	const uint32_t span = sizeof(struct drm_npu_span);

	ASSERT_EQ(0, finish(queue, job));
	EXPECT_EQ(-EINVAL, try_wait(queue, .seqno = job, .pad = 1));
	EXPECT_EQ(-EINVAL, try_wait(queue, .seqno = 0));
	EXPECT_EQ(-EINVAL, try_wait(queue, .seqno = job + 1));
	EXPECT_EQ(-EINVAL, try_wait(queue, .seqno = job, .spans = { 0, 1, span - 1 }));
	EXPECT_EQ(-E2BIG, try_wait(queue, .seqno = job, .spans = { 0, 1, UINT32_MAX }));
	EXPECT_EQ(-EFAULT, try_wait(queue, .seqno = job, .spans = { BAD_POINTER, 1, span }));
	EXPECT_EQ(-EFAULT, try_wait(queue, .seqno = job, .message = BAD_POINTER));
	EXPECT_EQ(-ENOENT,
		  try_wait(((struct queue){ open_device(), queue.context }), .seqno = job));
}

TEST_F(npu, wait_gives_up_at_the_deadline)
{
	const struct gate gate = close_gate();
	const uint64_t job = submit(self->queue, AFTER(gate.fence));

	EXPECT_EQ(-ETIME, try_wait(self->queue, .seqno = job));
	EXPECT_EQ(-ETIME, try_wait(self->queue, .seqno = job, .deadline_ns = INT64_MIN));
	EXPECT_EQ(-ETIME,
		  try_wait(self->queue, .seqno = job, .deadline_ns = now_ns() + MILLISECOND));
	open_gate(gate);
	EXPECT_EQ(0, try_wait(self->queue, .seqno = job, .deadline_ns = INT64_MAX));
}

TEST_F(npu, times_and_spans_are_on_the_callers_clock)
{
	const uint32_t program = load(self->queue, .delay_us = 1000, .span_count = 3);
	struct drm_npu_span spans[3] = {};
	const uint64_t before = now_ns();
	const uint64_t job =
		submit(self->queue, .program = program, .flags = DRM_NPU_SUBMIT_PROFILE);
	const struct drm_npu_wait result = wait_for(self->queue, job);

	EXPECT_LE(before, result.start_ns);
	EXPECT_LT(result.start_ns, result.end_ns);
	EXPECT_LE(result.end_ns, now_ns());
	EXPECT_LE(MILLISECOND, result.engine_ns);
	EXPECT_EQ(3, result.span_count);

	ASSERT_EQ(0, try_wait(self->queue, .seqno = job, .spans = ARRAY(spans, 2)));
	EXPECT_EQ(2, spans[1].guid);
	EXPECT_EQ(0, spans[2].guid);
	EXPECT_LE(result.start_ns, spans[0].start_ns);
	EXPECT_LE(spans[0].end_ns, spans[1].start_ns);
	EXPECT_LE(spans[1].end_ns, result.end_ns);
	EXPECT_EQ(0, wait_for(self->queue, submit(self->queue, .program = program)).span_count);
}

TEST_HARNESS_MAIN
