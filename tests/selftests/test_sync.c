// SPDX-License-Identifier: MIT
/* Ordering between jobs: syncobjs, sync_files and implicit fences. */
#include <linux/dma-buf.h>

#include "lib/fixture.h"

TEST_F(npu, syncobj_rejections)
{
	const uint32_t empty = create_syncobj(self->fd), set = create_syncobj(self->fd);
	const struct queue queue = self->queue, other = new_client();

	submit(queue, .out_syncs = SYNCS({ set, 0, 5 }));
	EXPECT_EQ(-ENOENT, try_submit(queue, .in_syncs = SYNCS({ BAD_HANDLE })));
	EXPECT_EQ(-EINVAL, try_submit(queue, .in_syncs = SYNCS({ empty })));
	EXPECT_EQ(-EINVAL, try_submit(queue, .in_syncs = SYNCS({ set, 0, 6 })));
	EXPECT_EQ(-EINVAL, try_submit(queue, .in_syncs = SYNCS({ set, 1, 5 })));
	EXPECT_EQ(-EINVAL, try_submit(queue, .out_syncs = SYNCS({ empty }, { set, 1, 6 })));
	EXPECT_EQ(-ENOENT, try_submit(queue, .out_syncs = SYNCS({ empty }, { BAD_HANDLE })));
	EXPECT_EQ(-ENOENT, try_submit(other, .out_syncs = SYNCS({ empty })));
	EXPECT_EQ(-EINVAL, try_syncobj_wait(self->fd, empty, 0, 0));
}

TEST_F(npu, binary_syncobj_in_and_out)
{
	const uint32_t syncobj = create_syncobj(self->fd);
	const struct gate gate = close_gate();
	uint64_t job;

	set_syncobj(self->fd, syncobj, gate.fence);
	job = submit(self->queue, .in_syncs = SYNCS({ syncobj }), .out_syncs = SYNCS({ syncobj }));
	ASSERT_EQ(0, run(new_client()));
	EXPECT_TRUE(is_pending(self->queue, job));
	EXPECT_EQ(-ETIME, try_syncobj_wait(self->fd, syncobj, 0, 0));

	open_gate(gate);
	EXPECT_EQ(0, try_syncobj_wait(self->fd, syncobj, 0, patient_deadline()));
	EXPECT_FALSE(is_pending(self->queue, job));
}

TEST_F(npu, timeline_points_have_64_bits)
{
	const uint64_t early = 1, late = (1ULL << 32) + 1;
	const uint32_t timeline = create_syncobj(self->fd);
	const struct queue first = create_queue(self->fd, 0), second = create_queue(self->fd, 0);
	const struct gate gate = close_gate();
	uint64_t job;

	submit(self->queue, .out_syncs = SYNCS({ timeline, 0, early }));
	submit(self->queue, .out_syncs = SYNCS({ timeline, 0, late }), AFTER(gate.fence));
	job = submit(second, .in_syncs = SYNCS({ timeline, 0, late }));
	EXPECT_EQ(0, run(first, .in_syncs = SYNCS({ timeline, 0, early })));
	EXPECT_TRUE(is_pending(second, job));

	open_gate(gate);
	EXPECT_EQ(0, finish(second, job));
	EXPECT_EQ(0, try_syncobj_wait(self->fd, timeline, late, 0));
}

TEST_F(npu, load_signals_syncobjs)
{
	const uint32_t syncobj = create_syncobj(self->fd);

	ASSERT_EQ(0, try_load(self->queue, BYTES_OF(PROGRAM()), .out_syncs = SYNCS({ syncobj })));
	EXPECT_EQ(0, try_syncobj_wait(self->fd, syncobj, 0, patient_deadline()));
	EXPECT_FALSE(is_pending(self->queue, 1));
}

TEST_F(npu, sync_file_orders_clients_and_keeps_its_error)
{
	const uint32_t fail = load(self->queue, .fault = NPU_TEST_FAULT_FAIL);
	const struct queue other = new_client();
	const struct gate gate = close_gate();
	const int first = submit_fenced(self->queue, .program = fail, AFTER(gate.fence));
	const int second = submit_fenced(other, AFTER(first));

	EXPECT_EQ(FD_CLOEXEC, fcntl(first, F_GETFD));
	ASSERT_EQ(0, run(new_client()));
	EXPECT_EQ(FENCE_PENDING, fence_status(second));
	open_gate(gate);
	EXPECT_EQ(0, finish_fence(second));
	EXPECT_EQ(-EIO, fence_status(first));
}

TEST_F(npu, checked_in_fence_passes_its_error_on)
{
	const uint32_t check = DRM_NPU_SUBMIT_FENCE_FD_IN | DRM_NPU_SUBMIT_FENCE_FD_CHECK;
	const uint32_t fail = load(self->queue, .fault = NPU_TEST_FAULT_FAIL);
	const struct queue other = new_client();
	const struct gate gate = close_gate();
	const int good = submit_fenced(self->queue, AFTER(gate.fence));
	const int bad = submit_fenced(self->queue, .program = fail);
	const uint64_t behind = submit(self->queue, .flags = check, .in_fence_fd = bad);
	const uint64_t after_good = submit(other, .flags = check, .in_fence_fd = good);
	const uint64_t after_bad = submit(other, .flags = check, .in_fence_fd = bad);

	open_gate(gate);
	EXPECT_EQ(-ECANCELED, finish(self->queue, behind));
	EXPECT_EQ(0, finish(other, after_good));
	EXPECT_EQ(-ECANCELED, finish(other, after_bad));
	EXPECT_EQ(0, run(other));
}

TEST_F(npu, implicit_fences_order_conflicting_jobs)
{
	const struct buffer in = create_buffer(self->fd, PAGE, 0);
	const struct buffer out = create_buffer(self->fd, PAGE, 0);
	const uint32_t opt_out = DRM_NPU_RANGE_WRITE | DRM_NPU_RANGE_EXPLICIT_SYNC;
	const struct queue reader = create_queue(self->fd, 0), writer = create_queue(self->fd, 0);
	const struct gate gate = close_gate();

	submit(self->queue, .ranges = RANGES(READS(in), WRITES(out)), AFTER(gate.fence));
	EXPECT_EQ(0, run(reader, .ranges = RANGES(READS(in))));
	submit(reader, .ranges = RANGES(READS(out)));
	submit(writer, .ranges = RANGES(WRITES(in)));
	EXPECT_EQ(0, run(create_queue(self->fd, 0), .ranges = RANGES(WHOLE(out, opt_out))));
	EXPECT_TRUE(is_pending(reader, 2));
	EXPECT_TRUE(is_pending(writer, 1));

	open_gate(gate);
	EXPECT_EQ(0, finish(reader, 2));
	EXPECT_EQ(0, finish(writer, 1));
}

TEST_F(npu, dma_buf_shows_the_jobs_fence)
{
	const struct buffer buffer = create_buffer(self->fd, PAGE, 0);
	const int dma_buf = export_bo(self->fd, buffer.handle, DRM_RDWR);
	const struct gate gate = close_gate();

	submit(self->queue, .ranges = RANGES(READS(buffer)), AFTER(gate.fence));
	EXPECT_EQ(0, fence_status(implicit_fence(dma_buf, DMA_BUF_SYNC_READ)));
	EXPECT_EQ(FENCE_PENDING, fence_status(implicit_fence(dma_buf, DMA_BUF_SYNC_WRITE)));
	submit(self->queue, .ranges = RANGES(WRITES(buffer)));
	EXPECT_EQ(FENCE_PENDING, fence_status(implicit_fence(dma_buf, DMA_BUF_SYNC_READ)));
	open_gate(gate);
	EXPECT_EQ(0, finish_fence(implicit_fence(dma_buf, DMA_BUF_SYNC_WRITE)));
}

/* With every number of earlier fences, so that the reservation is met with one slot left. */
TEST_F(npu, buffer_written_and_read_by_one_job)
{
	const struct gate gate = close_gate();

	for (int readers = 0; readers < 9; readers++) {
		const struct buffer buffer = create_buffer(self->fd, PAGE, 0);

		for (int i = 0; i < readers; i++)
			submit(create_queue(self->fd, 0), .ranges = RANGES(READS(buffer)),
			       AFTER(gate.fence));
		submit(self->queue, .ranges = RANGES(WRITES(buffer), READS(buffer)),
		       AFTER(gate.fence));
		EXPECT_EQ(-ETIME, try_cpu_access(self->fd, .handle = buffer.handle,
						 .flags = DRM_NPU_ACCESS_READ));
	}
	open_gate(gate);
	EXPECT_EQ(0, run(self->queue));
}

TEST_HARNESS_MAIN
