// SPDX-License-Identifier: MIT
/* Programs: loading, the device's verdict, weights and unloading. */
#include "lib/fixture.h"

TEST_F(npu, load_rejections_leave_nothing)
{
	const struct npu_test_program *good = PROGRAM();
	const struct queue queue = self->queue;
	uint8_t *edge = mmap(NULL, 2 * PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	ASSERT_EQ(0, mprotect(edge + PAGE, PAGE, PROT_NONE));
	EXPECT_EQ(-EINVAL, try_load(queue, BYTES_OF(good), .flags = 1));
	EXPECT_EQ(-EINVAL, try_load(queue, BYTES_OF(good), .pad = 1));
	EXPECT_EQ(-EINVAL, try_load(queue, .pointer = POINTER(good), .size = 0));
	EXPECT_EQ(-ENOSPC, try_load(queue, .pointer = POINTER(good), .size = UINT64_MAX));
	EXPECT_EQ(-ENOSPC, try_load(queue, .pointer = POINTER(good), .size = (1ULL << 32) + 8));
	EXPECT_EQ(-EFAULT, try_load(queue, BYTES_OF(BAD_POINTER)));
	EXPECT_EQ(-EFAULT, try_load(queue, .pointer = POINTER(edge), .size = PAGE + 1));
	EXPECT_EQ(-ENOENT, try_load(((struct queue){ self->fd, BAD_HANDLE }), BYTES_OF(good)));
	EXPECT_EQ(-ENOENT, try_load(queue, BYTES_OF(good), .out_syncs = SYNCS({ BAD_HANDLE })));

	EXPECT_EQ(0, context_info(queue).submitted_seqno);
	wait_until(!memory_info(self->fd).heap_charged);
	EXPECT_EQ(1, load_program(queue, good));
}

TEST_F(npu, unload_rejections)
{
	const uint32_t program = load(self->queue);

	EXPECT_EQ(-ENOENT,
		  try_unload(((struct queue){ self->fd, BAD_HANDLE }), .program = program));
	EXPECT_EQ(-ENOENT, try_unload(self->queue, .program = 0));
	EXPECT_EQ(0, try_unload(self->queue, .program = program));
	EXPECT_EQ(-ENOENT, try_unload(self->queue, .program = program));
	EXPECT_EQ(-ENOENT, try_submit(self->queue, .program = program));
}

TEST_F(npu, another_contexts_program_is_out_of_reach)
{
	const uint32_t program = load(self->queue);
	const struct queue others[] = { new_client(), create_queue(self->fd, 0) };

	for (size_t i = 0; i < COUNT_OF(others); i++) {
		EXPECT_EQ(-ENOENT, try_submit(others[i], .program = program));
		EXPECT_EQ(-ENOENT, try_unload(others[i], .program = program));
	}
	EXPECT_EQ(0, run(self->queue, .program = program));
}

TEST_F(npu, refused_program_fails_its_jobs)
{
	const struct gate gate = close_gate();
	struct drm_npu_program_load bad;
	uint64_t job;

	submit(self->queue, AFTER(gate.fence));
	bad = start_load(self->queue, PROGRAM(.operation = 99));
	job = submit(self->queue, .program = bad.program);
	open_gate(gate);

	EXPECT_EQ(-ENOEXEC, finish(self->queue, bad.seqno));
	EXPECT_EQ(-ENOEXEC, finish(self->queue, job));
	EXPECT_EQ(-ENOEXEC, try_submit(self->queue, .program = bad.program));
	EXPECT_EQ(0, try_unload(self->queue, .program = bad.program));
	EXPECT_TRUE(computes(self->queue));
}

TEST_F(npu, program_cannot_change_after_the_call)
{
	const struct buffer text = create_buffer(self->fd, PAGE, 0);
	struct npu_test_program *program = (struct npu_test_program *)text.data;
	const struct gate gate = close_gate();
	uint32_t handle;

	*program = *PROGRAM();
	submit(self->queue, AFTER(gate.fence));
	handle = start_load(self->queue, program).program;
	program->fault = NPU_TEST_FAULT_FAIL;
	open_gate(gate);
	EXPECT_EQ(0, run(self->queue, .program = handle));

	/* After a reset, the program is loaded again from the driver's copy. */
	crash_device();
	EXPECT_EQ(0, run(self->queue, .program = handle));
}

TEST_F(npu, queued_job_outlives_the_handle)
{
	const uint32_t program = load(self->queue, .memory_used = 100);
	const struct gate gate = close_gate();
	const uint64_t job = submit(self->queue, .program = program, AFTER(gate.fence));

	ASSERT_EQ(0, try_unload(self->queue, .program = program));
	EXPECT_EQ(100, memory_info(self->fd).program_charged);
	open_gate(gate);
	EXPECT_EQ(0, finish(self->queue, job));
	wait_until(!memory_info(self->fd).program_charged);
}

TEST_F(npu, programs_are_limited)
{
	const uint32_t limit = device_info(self->fd).max_programs;

	for (uint32_t i = 0; i < limit; i++)
		start_load(self->queue, PROGRAM());
	EXPECT_EQ(-ENOSPC, try_load(self->queue, BYTES_OF(PROGRAM())));
	ASSERT_EQ(0, try_unload(self->queue, .program = limit));
	EXPECT_EQ(limit, load(self->queue));
}

static int try_weights(struct queue queue, struct drm_npu_array weights)
{
	return try_load(queue, BYTES_OF(PROGRAM()), .weights = weights);
}

TEST_F(npu, weights_rejections_leave_nothing)
{
	const struct queue queue = self->queue;
	const uint32_t read = DRM_NPU_RANGE_READ, bo = create_bo(self->fd, PAGE);
	const struct drm_npu_range good = { bo, read, 0, PAGE };
	uint32_t foreign;
	struct drm_npu_range many[64];

	ASSERT_EQ(COUNT_OF(many), device_info(self->fd).max_ranges);
	ASSERT_EQ(0, try_import(self->fd, create_udmabuf(PAGE, 0), &foreign));
	for (size_t i = 0; i < COUNT_OF(many); i++)
		many[i] = good;
	EXPECT_EQ(-EINVAL, try_weights(queue, RANGES(good, { bo, 0, 0, 1 })));
	EXPECT_EQ(-EINVAL, try_weights(queue, RANGES({ bo, read | DRM_NPU_RANGE_WRITE, 0, 1 })));
	EXPECT_EQ(-EINVAL, try_weights(queue, RANGES({ bo, read, 0, 0 })));
	EXPECT_EQ(-EINVAL, try_weights(queue, RANGES({ bo, read, 1, PAGE })));
	EXPECT_EQ(-EINVAL, try_weights(queue, RANGES({ bo, read, UINT64_MAX, 2 })));
	EXPECT_EQ(-EINVAL, try_weights(queue, RANGES(good, { foreign, read, 0, 1 })));
	EXPECT_EQ(-ENOENT, try_weights(queue, RANGES(good, { BAD_HANDLE, read, 0, 1 })));
	EXPECT_EQ(-EFAULT, try_weights(queue, (struct drm_npu_array){ BAD_POINTER, 1, 24 }));
	EXPECT_EQ(-E2BIG, try_weights(queue, ARRAY(many, COUNT_OF(many))));
	EXPECT_EQ(0, context_info(queue).submitted_seqno);

	ASSERT_EQ(0, try_weights(queue, ARRAY(many, COUNT_OF(many) - 1)));
	EXPECT_EQ(0, finish(queue, 1));
	ASSERT_EQ(0, try_unload(queue, .program = 1));
	ASSERT_EQ(0, try_gem_close(self->fd, bo));
	ASSERT_EQ(0, try_gem_close(self->fd, foreign));
	wait_until(!memory_info(self->fd).heap_charged);
}

static uint32_t load_weights(struct queue queue, struct drm_npu_range weights)
{
	struct drm_npu_program_load args = {
		.context = queue.context,
		BYTES_OF(PROGRAM(.operation = NPU_TEST_WEIGHTS)),
		.weights = ARRAY(&weights, 1),
	};

	must(!try_ioctl(queue.fd, DRM_IOCTL_NPU_PROGRAM_LOAD, &args));
	must(!finish(queue, args.seqno));
	return args.program;
}

TEST_F(npu, programs_share_their_weights_and_keep_them)
{
	const struct buffer weights = create_buffer(self->fd, 16 * PAGE, 1);
	const struct buffer to = create_buffer(self->fd, 2 * PAGE, 0);
	const struct drm_npu_range part = { weights.handle, DRM_NPU_RANGE_READ, 7, to.size };
	uint32_t programs[2];

	memset(weights.data + part.offset, 5, part.size);
	for (size_t i = 0; i < COUNT_OF(programs); i++)
		programs[i] = load_weights(self->queue, part);
	destroy_buffer(self->fd, weights);
	EXPECT_EQ(weights.size + to.size + COUNT_OF(programs) * PAGE,
		  memory_info(self->fd).heap_charged);

	/* After a reset, the device reads them again. */
	for (size_t i = 0; i < COUNT_OF(programs); i++) {
		if (i)
			crash_device();
		memset(to.data, 0, to.size);
		EXPECT_EQ(0,
			  run(self->queue, .program = programs[i], .ranges = RANGES(WRITES(to))));
		EXPECT_TRUE(is_filled(to, 5));
		ASSERT_EQ(0, try_unload(self->queue, .program = programs[i]));
	}
	wait_until(memory_info(self->fd).heap_charged == to.size);
}

TEST_F(npu, unloaded_program_makes_room_at_once)
{
	const struct drm_npu_memory_info memory = memory_info(self->fd);
	const uint32_t bo = create_bo(self->fd, memory.heap_quota - PAGE);
	uint32_t program =
		load_weights(self->queue, (struct drm_npu_range){ bo, DRM_NPU_RANGE_READ, 0, 1 });

	ASSERT_EQ(0, try_gem_close(self->fd, bo));
	for (int i = 0; i < 8; i++) {
		wait_until(!driver_state("live_jobs:"));
		ASSERT_EQ(0, try_unload(self->queue, .program = program));
		program = load(self->queue, .memory_used = memory.program_quota);
	}
}

TEST_HARNESS_MAIN
