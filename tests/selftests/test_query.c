// SPDX-License-Identifier: MIT
/* What the driver tells: the query ioctl, fdinfo, sysfs and the module's parameters. */
#include <npu_protocol.h>

#include "lib/fixture.h"

TEST_F(npu, query_rejections)
{
	const int fd = self->fd;

	EXPECT_EQ(-EINVAL, try_query(fd, .pad = 1));
	EXPECT_EQ(-EINVAL, try_query(fd, .type = DRM_NPU_QUERY_CONTEXT + 1));
	EXPECT_EQ(-EINVAL, try_query(fd, .type = DRM_NPU_QUERY_DEVICE, .index = 1));
	EXPECT_EQ(-EINVAL, try_query(fd, .type = DRM_NPU_QUERY_MEMORY, .index = 1));
	EXPECT_EQ(-ENOENT, try_query(fd, .type = DRM_NPU_QUERY_ENGINE, .index = 2));
	EXPECT_EQ(-ENOENT, try_query(fd, .type = DRM_NPU_QUERY_CAPABILITIES, .index = UINT32_MAX));
	EXPECT_EQ(-ENOENT, try_query(fd, .type = DRM_NPU_QUERY_CONTEXT));
	EXPECT_EQ(-ENOENT, try_query(fd, .type = DRM_NPU_QUERY_CONTEXT, .index = BAD_HANDLE));
	EXPECT_EQ(-EFAULT, try_query(fd, .size = 4, .pointer = BAD_POINTER));
}

TEST_F(npu, unknown_ioctl_and_bad_argument)
{
	uint64_t args = 0;

	EXPECT_EQ(-EINVAL, try_ioctl(self->fd, DRM_NPU_IOWR(DRM_NPU_WAIT + 1, uint64_t), &args));
	EXPECT_EQ(-EFAULT, try_ioctl(self->fd, DRM_IOCTL_NPU_SUBMIT, NULL));
}

TEST_F(npu, answer_is_cut_or_padded_to_the_room)
{
	const size_t words = sizeof(struct drm_npu_device_info) / sizeof(uint32_t);
	uint32_t room[64];
	struct drm_npu_query args = { .size = 4, .pointer = POINTER(room) };

	memset(room, 0xff, sizeof(room));
	ASSERT_EQ(0, try_ioctl(self->fd, DRM_IOCTL_NPU_QUERY, &args));
	EXPECT_EQ(sizeof(struct drm_npu_device_info), args.size);
	EXPECT_EQ(NPU_PROTO_VERSION, room[0]);
	EXPECT_EQ(UINT32_MAX, room[1]);

	ASSERT_EQ(0, try_query(self->fd, .size = sizeof(room), .pointer = POINTER(room)));
	for (size_t i = words; i < COUNT_OF(room); i++)
		EXPECT_EQ(0, room[i]);
}

TEST_F(npu, engines_match_the_mask)
{
	const uint32_t mask = device_info(self->fd).engine_mask;

	ASSERT_NE(0, mask);
	for (uint32_t engine = 0; engine < 32; engine++) {
		struct drm_npu_engine_info info = {};
		struct drm_npu_query blob = { .type = DRM_NPU_QUERY_CAPABILITIES, .index = engine };
		const int expected = mask >> engine & 1 ? 0 : -ENOENT;

		EXPECT_EQ(expected, try_context_create(self->fd, .engine = engine));
		EXPECT_EQ(expected, try_ioctl(self->fd, DRM_IOCTL_NPU_QUERY, &blob));
		EXPECT_EQ(expected,
			  try_query(self->fd, .type = DRM_NPU_QUERY_ENGINE, .index = engine,
				    .size = sizeof(info), .pointer = POINTER(&info)));
		EXPECT_EQ(!expected, blob.size && info.max_in_flight && info.description[0]);
	}
}

TEST_F(npu, parameters_are_bounded_and_reported)
{
	EXPECT_EQ(-EINVAL, write_text("/sys/module/npu/parameters/job_timeout_ms", "0"));
	EXPECT_EQ(-EINVAL, write_text("/sys/module/npu/parameters/reset_timeout_ms", "600001"));
	EXPECT_EQ(-EINVAL, write_text("/sys/module/npu/parameters/quota_percent", "101"));

	set_parameter("job_timeout_ms", 1001);
	set_parameter("load_timeout_ms", 1002);
	set_parameter("reset_timeout_ms", 1003);
	set_parameter("stall_timeout_ms", 1004);
	EXPECT_EQ(1001, device_info(self->fd).job_timeout_ms);
	EXPECT_EQ(1002, device_info(self->fd).load_timeout_ms);
	EXPECT_EQ(1003, device_info(self->fd).reset_timeout_ms);
	EXPECT_EQ(1004, device_info(self->fd).stall_timeout_ms);
}

TEST_F(npu, sysfs_names_the_transport_and_the_state)
{
	char text[32];

	read_attribute("transport", text, sizeof(text));
	EXPECT_STREQ(has_dma() ? "vfio-user\n" : "ivshmem\n", text);
	read_attribute("state", text, sizeof(text));
	EXPECT_STREQ("running\n", text);
}

static uint64_t fdinfo(int fd, const char *key)
{
	char path[64], text[2048];

	snprintf(path, sizeof(path), "/proc/self/fdinfo/%d", fd);
	must(!read_text(path, text, sizeof(text)));
	must(strstr(text, "drm-driver:\tnpu\n"));
	return number_after(text, key);
}

TEST_F(npu, fdinfo_charges_each_client_for_its_own)
{
	const int idle = open_device();
	const uint32_t slow = load(self->queue, .delay_us = 20000, .memory_used = 5 << 10);

	create_bo(self->fd, 3 * PAGE);
	ASSERT_EQ(0, run(self->queue, .program = slow));

	EXPECT_LE(19 * MILLISECOND, fdinfo(self->fd, "drm-engine-npu:"));
	EXPECT_EQ(2, fdinfo(self->fd, "npu-jobs-npu:"));
	EXPECT_EQ(3 * PAGE >> 10, fdinfo(self->fd, "drm-total-memory:"));
	EXPECT_EQ(3 * PAGE >> 10, fdinfo(self->fd, "drm-resident-memory:"));
	EXPECT_EQ(4 * PAGE >> 10, fdinfo(self->fd, "npu-heap-charged:"));
	EXPECT_EQ(5, fdinfo(self->fd, "npu-program-charged:"));

	EXPECT_NE(fdinfo(idle, "drm-client-id:"), fdinfo(self->fd, "drm-client-id:"));
	EXPECT_EQ(0, fdinfo(idle, "drm-engine-npu:"));
	EXPECT_EQ(0, fdinfo(idle, "npu-heap-charged:"));
}

TEST_HARNESS_MAIN
