// SPDX-License-Identifier: MIT
/* Callers that were built for version 1.0. The suite also runs this as a 32-bit program. */
#include "lib/fixture.h"

#define POISON 0xa5

/* The call with the structure as it was before this field came. */
#define try_before(fd, name, args, field) \
	try_short(fd, DRM_NPU_##name, &(args), offsetof(typeof(args), field), sizeof(args))

/* What follows the old end is nonsense, which the driver must neither read nor write. */
static int try_short(int fd, unsigned int number, void *args, size_t old_size, size_t size)
{
	const struct buffer rest = { .size = size - old_size, .data = (uint8_t *)args + old_size };
	int error;

	memset(rest.data, POISON, rest.size);
	error = try_ioctl(
		fd,
		_IOC(_IOC_READ | _IOC_WRITE, DRM_IOCTL_BASE, DRM_COMMAND_BASE + number, old_size),
		args);
	must(is_filled(rest, POISON));
	return error;
}

TEST_F(npu, version_is_1_1)
{
	char name[8] = "";
	struct drm_version version = { .name = name, .name_len = sizeof(name) - 1 };

	ASSERT_EQ(0, try_ioctl(self->fd, DRM_IOCTL_VERSION, &version));
	EXPECT_STREQ(DRM_NPU_DRIVER_NAME, name);
	EXPECT_EQ(1, version.version_major);
	EXPECT_EQ(1, version.version_minor);
}

TEST(structures_have_one_size_for_all_callers)
{
	EXPECT_EQ(24, sizeof(struct drm_npu_query));
	EXPECT_EQ(56, sizeof(struct drm_npu_device_info));
	EXPECT_EQ(72, sizeof(struct drm_npu_engine_info));
	EXPECT_EQ(64, sizeof(struct drm_npu_memory_info));
	EXPECT_EQ(32, sizeof(struct drm_npu_context_info));
	EXPECT_EQ(80, sizeof(struct drm_npu_program_load));
	EXPECT_EQ(96, sizeof(struct drm_npu_submit));
	EXPECT_EQ(80, sizeof(struct drm_npu_wait));

	/* Where those of 1.0 ended. */
	EXPECT_EQ(48, offsetof(struct drm_npu_memory_info, user_heap_charged));
	EXPECT_EQ(64, offsetof(struct drm_npu_program_load, weights));
	EXPECT_EQ(88, offsetof(struct drm_npu_submit, state));
	EXPECT_EQ(72, offsetof(struct drm_npu_wait, engine_ns));
}

TEST_F(npu, shorter_structures_of_1_0_work)
{
	const struct buffer from = create_buffer(self->fd, PAGE, 3);
	const struct buffer to = create_buffer(self->fd, PAGE, 0);
	const uint32_t context = self->queue.context;
	struct drm_npu_program_load load = { context,
					     BYTES_OF(PROGRAM(.operation = NPU_TEST_COPY)) };
	struct drm_npu_submit job = { context, .ranges = RANGES(READS(from), WRITES(to)) };
	struct drm_npu_wait wait = { context, .deadline_ns = patient_deadline() };
	struct drm_npu_memory_info memory = { .user_heap_charged = POISON };

	ASSERT_EQ(0, try_before(self->fd, PROGRAM_LOAD, load, weights));
	job.program = load.program;
	ASSERT_EQ(0, try_before(self->fd, SUBMIT, job, state));
	wait.seqno = job.seqno;
	ASSERT_EQ(0, try_before(self->fd, WAIT, wait, engine_ns));
	EXPECT_EQ(0, wait.status);
	EXPECT_TRUE(is_filled(to, 3));

	ASSERT_EQ(0, try_query(self->fd, .type = DRM_NPU_QUERY_MEMORY, .pointer = POINTER(&memory),
			       .size = offsetof(struct drm_npu_memory_info, user_heap_charged)));
	EXPECT_EQ(3 * PAGE, memory.heap_charged);
	EXPECT_EQ(POISON, memory.user_heap_charged);
}

/* Every call, and every pointer and 64-bit number in them. */
TEST_F(npu, whole_session)
{
	const uint64_t point = (1ULL << 32) + 1;
	const struct buffer weights = create_buffer(self->fd, PAGE, 9);
	const struct buffer to = import_buffer(self->fd, create_udmabuf(PAGE, 0), PAGE);
	const uint32_t timeline = create_syncobj(self->fd);
	char message[DRM_NPU_MESSAGE_SIZE] = "?";
	struct drm_npu_span spans[2] = {};
	int fence;

	ASSERT_EQ(0, try_load(self->queue,
			      BYTES_OF(PROGRAM(.operation = NPU_TEST_WEIGHTS, .span_count = 2)),
			      .weights = RANGES(READS(weights)),
			      .out_syncs = SYNCS({ timeline, 0, point })));
	fence = submit_fenced(self->queue, .program = 1, .state = 1, .ranges = RANGES(WRITES(to)),
			      .flags = DRM_NPU_SUBMIT_PROFILE,
			      .in_syncs = SYNCS({ timeline, 0, point }),
			      .out_syncs = SYNCS({ timeline, 0, point + 1 }));
	EXPECT_EQ(0, try_cpu_access(self->fd, .handle = to.handle, .flags = DRM_NPU_ACCESS_READ,
				    .deadline_ns = INT64_MAX));
	EXPECT_TRUE(is_filled(to, 9));
	EXPECT_EQ(0, fence_status(fence));
	EXPECT_EQ(0, try_syncobj_wait(self->fd, timeline, point + 1, 0));
	EXPECT_EQ(0, try_wait(self->queue, .seqno = 2, .message = POINTER(message),
			      .spans = ARRAY(spans, 2)));
	EXPECT_STREQ("", message);
	EXPECT_EQ(2, spans[1].guid);
	EXPECT_EQ(9, map_shared(export_bo(self->fd, weights.handle, DRM_RDWR), PAGE, 0)[0]);
	EXPECT_EQ(2, context_info(self->queue).submitted_seqno);
	EXPECT_EQ(0, try_unload(self->queue, .program = 1));
	EXPECT_EQ(0, try_destroy(self->queue));
}

TEST_HARNESS_MAIN
