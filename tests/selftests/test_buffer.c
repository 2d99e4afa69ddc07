// SPDX-License-Identifier: MIT
/* Buffer objects: their sizes, mappings and privacy. */
#include "lib/fixture.h"

static int try_map(int fd, size_t size, int flags, uint64_t offset)
{
	void *data = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, fd, (off_t)offset);

	return data == MAP_FAILED ? -errno : munmap(data, size);
}

TEST_F(npu, create_rejections)
{
	EXPECT_EQ(-EINVAL, try_bo_create(self->fd, .size = 0));
	EXPECT_EQ(-EINVAL, try_bo_create(self->fd, .size = 1, .flags = 1));
}

TEST_F(npu, size_does_not_overflow)
{
	const uint64_t sizes[] = { UINT64_MAX, -(uint64_t)PAGE + 1, -(uint64_t)PAGE, 1ULL << 63,
				   (1ULL << 32) + 1 };

	create_bo(self->fd, PAGE);
	for (size_t i = 0; i < COUNT_OF(sizes); i++)
		EXPECT_EQ(-ENOSPC, try_bo_create(self->fd, .size = sizes[i]));
	EXPECT_EQ(PAGE, memory_info(self->fd).heap_charged);
}

TEST_F(npu, size_is_rounded_to_pages)
{
	struct drm_npu_bo_create args = { .size = PAGE + 1 };

	ASSERT_EQ(0, try_ioctl(self->fd, DRM_IOCTL_NPU_BO_CREATE, &args));
	EXPECT_EQ(2 * PAGE, args.size);
	EXPECT_NE(0, args.handle);
}

TEST_F(npu, mmap_offset_rejections)
{
	EXPECT_EQ(-EINVAL, try_mmap_offset(self->fd, .handle = create_bo(self->fd, 1), .pad = 1));
	EXPECT_EQ(-ENOENT, try_mmap_offset(self->fd, .handle = 0));
	EXPECT_EQ(-ENOENT, try_mmap_offset(self->fd, .handle = BAD_HANDLE));
}

TEST_F(npu, no_mapping_past_the_end)
{
	const struct buffer buffer = create_buffer(self->fd, 2 * PAGE, 0);
	const uint64_t offset = mmap_offset(self->fd, buffer.handle);
	const int dma_buf = export_bo(self->fd, buffer.handle, DRM_RDWR);

	create_bo(self->fd, PAGE);
	EXPECT_EQ(0, try_map(self->fd, 2 * PAGE, MAP_SHARED, offset));
	EXPECT_EQ(-EINVAL, try_map(self->fd, 3 * PAGE, MAP_SHARED, offset));
	EXPECT_EQ(-EINVAL, try_map(self->fd, 2 * PAGE, MAP_SHARED, offset + PAGE));
	EXPECT_EQ(-EINVAL, try_map(self->fd, PAGE, MAP_SHARED, 0));
	EXPECT_EQ(-EINVAL, try_map(dma_buf, 3 * PAGE, MAP_SHARED, 0));
	EXPECT_EQ(-EINVAL, try_map(dma_buf, 2 * PAGE, MAP_SHARED, PAGE));
	EXPECT_EQ(MAP_FAILED, mremap(buffer.data, 2 * PAGE, 3 * PAGE, MREMAP_MAYMOVE));
}

TEST_F(npu, no_private_mapping)
{
	const uint32_t handle = create_bo(self->fd, PAGE);

	EXPECT_EQ(-EINVAL, try_map(self->fd, PAGE, MAP_PRIVATE, mmap_offset(self->fd, handle)));
	EXPECT_EQ(-EINVAL, try_map(export_bo(self->fd, handle, DRM_RDWR), PAGE, MAP_PRIVATE, 0));
}

TEST_F(npu, split_mapping_keeps_its_pages)
{
	const struct buffer buffer = create_buffer(self->fd, 3 * PAGE, 1);
	uint8_t *second = map_shared(self->fd, 3 * PAGE, mmap_offset(self->fd, buffer.handle));

	buffer.data[2 * PAGE] = 3;
	ASSERT_EQ(0, munmap(second + PAGE, PAGE));
	destroy_buffer(self->fd, buffer);
	EXPECT_EQ(3, second[2 * PAGE]);
	EXPECT_EQ(1, second[0]);
	EXPECT_EQ(3 * PAGE, memory_info(self->fd).heap_charged);
}

TEST_F(npu, another_clients_buffer_is_out_of_reach)
{
	const struct buffer secret = create_buffer(self->fd, PAGE, 1);
	const struct queue other = new_client();

	EXPECT_EQ(-EACCES,
		  try_map(other.fd, PAGE, MAP_SHARED, mmap_offset(self->fd, secret.handle)));
	EXPECT_EQ(-ENOENT, try_mmap_offset(other.fd, .handle = secret.handle));
	EXPECT_EQ(-ENOENT, try_submit(other, .ranges = RANGES(READS(secret))));
	EXPECT_EQ(-ENOENT,
		  try_cpu_access(other.fd, .handle = secret.handle, .flags = DRM_NPU_ACCESS_READ));
	EXPECT_EQ(-EINVAL, try_gem_close(other.fd, secret.handle));
}

TEST_F(npu, memory_is_zeroed_between_owners)
{
	const size_t size = memory_info(self->fd).heap_size;
	const int next = open_device_as(NOBODY);

	set_parameter("quota_percent", 100);
	destroy_buffer(self->fd, create_buffer(self->fd, size, 0xa5));
	EXPECT_TRUE(is_filled(create_buffer(next, size, 0), 0));
}

TEST_F(npu, cpu_access_rejections)
{
	const uint32_t bo = create_bo(self->fd, 1), read = DRM_NPU_ACCESS_READ;

	EXPECT_EQ(-EINVAL, try_cpu_access(self->fd, .handle = bo));
	EXPECT_EQ(-EINVAL, try_cpu_access(self->fd, .handle = bo, .flags = DRM_NPU_ACCESS_END));
	EXPECT_EQ(-EINVAL, try_cpu_access(self->fd, .handle = bo, .flags = read | 8));
	EXPECT_EQ(-ENOENT, try_cpu_access(self->fd, .handle = BAD_HANDLE, .flags = read));
}

TEST_F(npu, cpu_access_waits_for_conflicting_jobs)
{
	const uint32_t read = DRM_NPU_ACCESS_READ, write = DRM_NPU_ACCESS_WRITE;
	const struct buffer in = create_buffer(self->fd, PAGE, 7);
	const struct buffer out = create_buffer(self->fd, PAGE, 0);
	const uint32_t copy = load(self->queue, .operation = NPU_TEST_COPY);
	const struct gate gate = close_gate();
	const int fd = self->fd;

	submit(self->queue, .program = copy, .ranges = RANGES(READS(in), WRITES(out)),
	       AFTER(gate.fence));
	EXPECT_EQ(0, try_cpu_access(fd, .handle = in.handle, .flags = read));
	EXPECT_EQ(-ETIME, try_cpu_access(fd, .handle = in.handle, .flags = write));
	EXPECT_EQ(-ETIME, try_cpu_access(fd, .handle = out.handle, .flags = read));
	EXPECT_EQ(0, try_cpu_access(fd, .handle = out.handle, .flags = read | DRM_NPU_ACCESS_END));

	open_gate(gate);
	EXPECT_EQ(0, try_cpu_access(fd, .handle = out.handle, .flags = read,
				    .deadline_ns = INT64_MAX));
	EXPECT_TRUE(is_filled(out, 7));
}

TEST_HARNESS_MAIN
