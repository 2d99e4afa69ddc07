// SPDX-License-Identifier: MIT
/* dma-bufs: the device's own, and foreign ones, which only a device with a heap copies. */
#include <linux/dma-heap.h>

#include "lib/fixture.h"

#define HUGE_PAGE (2 * MIB)

static struct buffer foreign_buffer(int fd, size_t size, uint8_t value)
{
	return import_buffer(fd, create_udmabuf(size, value), size);
}

static uint64_t submit_copy(struct queue queue, struct buffer from, struct buffer to)
{
	return submit(queue,
		      .program = start_load(queue, PROGRAM(.operation = NPU_TEST_COPY)).program,
		      .ranges = RANGES(READS(from), WRITES(to)));
}

TEST_F(npu, own_buffer_is_shared_without_a_copy)
{
	const struct buffer original = create_buffer(self->fd, PAGE, 0);
	const int dma_buf = export_bo(self->fd, original.handle, DRM_RDWR);
	const struct queue other = new_client();
	const struct buffer shared = import_buffer(other.fd, dma_buf, PAGE);

	EXPECT_EQ(PAGE, memory_info(other.fd).heap_used);
	EXPECT_EQ(0, finish(other, submit_copy(other, create_buffer(other.fd, PAGE, 4), shared)));
	EXPECT_TRUE(is_filled(original, 4));

	destroy_buffer(self->fd, original);
	close(self->fd);
	close(dma_buf);
	EXPECT_TRUE(is_filled(shared, 4));
}

TEST_F(npu, import_rejections)
{
	const uint64_t quota = memory_info(self->fd).heap_quota;
	const int dma_buf = create_udmabuf(2 * PAGE, 0);
	uint32_t handle;

	EXPECT_EQ(-EBADF, try_import(self->fd, -1, &handle));
	EXPECT_EQ(-EINVAL, try_import(self->fd, self->fd, &handle));
	create_bo(self->fd, quota - PAGE);
	EXPECT_EQ(-ENOSPC, try_import(self->fd, dma_buf, &handle));
	EXPECT_EQ(quota - PAGE, memory_info(self->fd).heap_charged);
}

TEST_F(npu, copies_of_one_job_are_limited)
{
	struct buffer buffer;

	set_parameter("quota_percent", 1);
	buffer = foreign_buffer(self->fd, memory_info(self->fd).heap_quota / PAGE * PAGE, 0);
	EXPECT_EQ(0, run(self->queue, .ranges = RANGES(WRITES(buffer))));
	EXPECT_EQ(has_dma() ? 0 : -E2BIG,
		  try_submit(self->queue, .ranges = RANGES(READS(buffer), WRITES(buffer))));
}

/* Each side sees the other's bytes while the job runs, which no copy around it would allow. */
static void expect_no_copy(struct __test_metadata *_metadata, struct queue queue,
			   unsigned int memfd_flags, size_t size)
{
	const struct held_job job = hold_copy(
		queue, import_buffer(queue.fd, create_udmabuf_with(memfd_flags, size, 0), size),
		import_buffer(queue.fd, create_udmabuf_with(memfd_flags, size, 0), size));

	EXPECT_EQ(0, release_job(&job, 7).status);
	EXPECT_TRUE(is_filled(job.to, 7));
}

TEST_F(npu, udmabuf_goes_in_and_out_with_no_copy)
{
	if (!has_dma())
		SKIP(return, "a device with a heap copies");
	expect_no_copy(_metadata, self->queue, 0, 5 * PAGE);
}

static bool reserve_huge_pages(void)
{
	return !write_text("/proc/sys/vm/nr_hugepages", "4");
}

TEST_F(npu, huge_pages_go_in_and_out_with_no_copy)
{
	if (!has_dma())
		SKIP(return, "a device with a heap copies");
	if (!reserve_huge_pages())
		SKIP(return, "this kernel has no huge pages");
	expect_no_copy(_metadata, self->queue, MFD_HUGETLB, HUGE_PAGE);
}

TEST_F(npu, huge_pages_are_right_or_refused)
{
	const struct buffer from = create_buffer(self->fd, HUGE_PAGE, 0);
	struct buffer huge = { .size = HUGE_PAGE };
	int dma_buf, ret;

	if (!reserve_huge_pages())
		SKIP(return, "this kernel has no huge pages");
	dma_buf = create_udmabuf_with(MFD_HUGETLB, huge.size, 1);
	ret = try_import(self->fd, dma_buf, &huge.handle);
	if (ret == -EOPNOTSUPP && !has_dma())
		return;
	ASSERT_EQ(0, ret);
	huge.data = map_shared(dma_buf, huge.size, 0);
	for (size_t at = 0; at < from.size; at += PAGE)
		memcpy(from.data + at, &at, sizeof(at));
	ASSERT_EQ(0, finish(self->queue, submit_copy(self->queue, from, huge)));
	EXPECT_EQ(0, memcmp(huge.data, from.data, huge.size));
}

TEST_F(npu, another_driver_imports_system_memory_only)
{
	const struct buffer from = create_buffer(self->fd, PAGE, 0);
	const struct buffer to = create_buffer(self->fd, PAGE, 0);
	const int dma_buf = export_bo(self->fd, from.handle, DRM_RDWR), vgem = open_vgem();
	uint32_t handle;
	struct gate gate;
	uint64_t job;

	if (!has_dma()) {
		EXPECT_GT(0, try_import(vgem, dma_buf, &handle));
		return;
	}
	ASSERT_EQ(0, try_import(vgem, dma_buf, &handle));

	/* A job waits for the other driver's write. */
	gate = close_gate_on(vgem, handle);
	job = submit_copy(self->queue, from, to);
	ASSERT_EQ(0, finish(self->queue, job - 1));
	EXPECT_TRUE(is_pending(self->queue, job));
	memset(from.data, 6, PAGE);
	open_gate(gate);
	EXPECT_EQ(0, finish(self->queue, job));
	EXPECT_TRUE(is_filled(to, 6));

	/* The other driver alone keeps the pages, even through an unbind. */
	destroy_buffer(self->fd, from);
	close(dma_buf);
	close(gate.dma_buf);
	close(self->fd);
	rebind();
	EXPECT_EQ(6, map_shared(export_bo(vgem, handle, DRM_RDWR), PAGE, 0)[PAGE - 1]);
}

TEST_F(npu, foreign_buffer_is_mapped_through_its_exporter)
{
	EXPECT_EQ(-EINVAL,
		  try_mmap_offset(self->fd, .handle = foreign_buffer(self->fd, PAGE, 0).handle));
}

TEST_F(npu, read_only_dma_buf_cannot_be_written)
{
	const struct gate gate = close_gate();
	struct drm_mode_create_dumb dumb = { .width = PAGE, .height = 1, .bpp = 8 };
	struct buffer buffer = { .size = PAGE };

	ASSERT_EQ(0, try_ioctl(gate.vgem, DRM_IOCTL_MODE_CREATE_DUMB, &dumb));
	ASSERT_EQ(0, try_import(self->fd, export_bo(gate.vgem, dumb.handle, 0), &buffer.handle));
	EXPECT_EQ(-EACCES, try_submit(self->queue, .ranges = RANGES(WRITES(buffer))));
	EXPECT_EQ(0, run(self->queue, .ranges = RANGES(READS(buffer))));
}

TEST_F(npu, only_the_written_range_changes)
{
	const struct buffer from = foreign_buffer(self->fd, PAGE, 1);
	const struct buffer to = foreign_buffer(self->fd, 2 * PAGE, 2);
	const uint32_t copy = load(self->queue, .operation = NPU_TEST_COPY);

	ASSERT_EQ(0, run(self->queue, .program = copy,
			 .ranges = RANGES({ from.handle, DRM_NPU_RANGE_READ, 7, 2 },
					  { to.handle, DRM_NPU_RANGE_WRITE, PAGE - 1, 2 })));
	EXPECT_EQ(0, memcmp(to.data + PAGE - 2, "\2\1\1\2", 4));
}

TEST_F(npu, unwritten_output_keeps_its_bytes)
{
	const struct buffer to = foreign_buffer(self->fd, PAGE, 2);

	EXPECT_EQ(0, run(self->queue, .program = load(self->queue), .ranges = RANGES(WRITES(to))));
	EXPECT_TRUE(is_filled(to, 2));
}

TEST_F(npu, failed_job_is_not_copied_out)
{
	const struct buffer from = create_buffer(self->fd, PAGE, 1);
	const struct buffer to = foreign_buffer(self->fd, PAGE, 2);
	const uint32_t fail =
		load(self->queue, .operation = NPU_TEST_COPY, .fault = NPU_TEST_FAULT_FAIL);

	if (has_dma())
		SKIP(return, "this device copies nothing");
	EXPECT_EQ(-EIO,
		  run(self->queue, .program = fail, .ranges = RANGES(READS(from), WRITES(to))));
	EXPECT_TRUE(is_filled(to, 2));
	EXPECT_EQ(0, run(self->queue, .program = load(self->queue), .ranges = RANGES(WRITES(to))));
	EXPECT_TRUE(is_filled(to, 2));
}

TEST_F(npu, job_waits_for_the_exporters_fence)
{
	const struct buffer to = create_buffer(self->fd, PAGE, 0);
	const struct gate gate = close_gate();
	const struct buffer from = import_buffer(self->fd, gate.dma_buf, PAGE);
	const uint64_t job = submit_copy(self->queue, from, to);

	ASSERT_EQ(0, finish(self->queue, job - 1));
	ASSERT_EQ(0, run(new_client()));
	memset(from.data, 6, PAGE);
	open_gate(gate);
	EXPECT_EQ(0, finish(self->queue, job));
	EXPECT_TRUE(is_filled(to, 6));
}

TEST_F(npu, each_job_sees_the_result_before_it)
{
	const struct queue queues[] = { self->queue,
					create_queue(self->fd, DRM_NPU_PRIORITY_HIGH) };
	const struct buffer one = create_buffer(self->fd, PAGE, 1);

	for (size_t i = 0; i < COUNT_OF(queues); i++) {
		const struct buffer sum = foreign_buffer(self->fd, PAGE, 0);
		const uint32_t add = load(queues[i], .operation = NPU_TEST_ADD, .delay_us = 2000);

		for (int job = 0; job < 20; job++) {
			submit(queues[i], .program = add,
			       .ranges = RANGES(READS(sum), READS(one), WRITES(sum)));
			if (job % 2)
				submit(queues[i]);
		}
		ASSERT_EQ(0, run(queues[i]));
		EXPECT_TRUE(is_filled(sum, 20));
	}
}

TEST_F(npu, dma_heap_buffer)
{
	struct dma_heap_allocation_data args = { .len = PAGE, .fd_flags = O_RDWR };
	const int heap = open_path("/dev/dma_heap/system", O_RDWR);
	struct buffer to;

	if (heap < 0)
		SKIP(return, "this kernel has no dma-heap");
	ASSERT_EQ(0, try_ioctl(heap, DMA_HEAP_IOCTL_ALLOC, &args));
	to = import_buffer(self->fd, (int)args.fd, PAGE);
	EXPECT_EQ(0, finish(self->queue,
			    submit_copy(self->queue, create_buffer(self->fd, PAGE, 8), to)));
	EXPECT_TRUE(is_filled(to, 8));
}

TEST_HARNESS_MAIN
