// SPDX-License-Identifier: MIT
/* A device that goes away under its clients, and devices that the driver must leave alone. */
#include <npu_protocol.h>
#include <pthread.h>

#include "lib/fixture.h"

static void check_departure(struct __test_metadata *_metadata, struct queue queue,
			    void (*depart)(void))
{
	const int fd = queue.fd;
	const struct buffer touched = create_buffer(fd, 3 * PAGE, 5);
	const int dma_buf = export_bo(fd, touched.handle, DRM_RDWR);
	const struct buffer untouched = import_buffer(fd, dma_buf, touched.size);
	const struct buffer foreign = import_buffer(fd, create_udmabuf(PAGE, 6), PAGE);
	int fences[8] = { block_queue(queue) };

	for (size_t i = 1; i < COUNT_OF(fences); i++)
		fences[i] = submit_fenced(queue, .ranges = RANGES(READS(touched), WRITES(foreign)));
	depart();
	for (size_t i = 0; i < COUNT_OF(fences); i++)
		EXPECT_EQ(-ENODEV, finish_fence(fences[i]));
	for (unsigned int number = 0; number <= DRM_NPU_WAIT; number++)
		EXPECT_EQ(-ENODEV, try_ioctl(fd, DRM_IO(DRM_COMMAND_BASE + number), NULL));

	/* The next owner of that device memory and the old mappings do not meet. */
	revive_device();
	EXPECT_TRUE(is_filled(touched, 5));
	EXPECT_TRUE(is_filled(foreign, 6));
	{
		const struct buffer next = create_buffer(open_device(), 16 * PAGE, 9);

		EXPECT_TRUE(is_filled(untouched, 5));
		memset(touched.data, 1, touched.size);
		EXPECT_TRUE(is_filled(untouched, 1));
		EXPECT_TRUE(is_filled(next, 9));
	}
	EXPECT_TRUE(computes(new_client()));
}

TEST_F(npu, unbind_with_a_live_client)
{
	check_departure(_metadata, self->queue, unbind);
}

TEST_F(npu, removal_from_the_bus_with_a_live_client)
{
	check_departure(_metadata, self->queue, remove_from_bus);
}

static void *submit_to_full_queue(void *queue)
{
	must(try_submit(*(struct queue *)queue) == -ENODEV);
	return NULL;
}

static void *wait_for_hung_job(void *argument)
{
	const struct queue *queue = argument;
	struct drm_npu_wait args = { queue->context, .seqno = 2, .deadline_ns = INT64_MAX };
	const int error = try_ioctl(queue->fd, DRM_IOCTL_NPU_WAIT, &args);

	must((error ? error : args.status) == -ENODEV);
	return NULL;
}

TEST_F(npu, unbind_wakes_those_who_wait)
{
	pthread_t submitter, waiter;

	block_queue(self->queue);
	while (!try_submit(self->queue, .flags = DRM_NPU_SUBMIT_NONBLOCK))
		continue;
	ASSERT_EQ(0, pthread_create(&submitter, NULL, submit_to_full_queue, &self->queue));
	ASSERT_EQ(0, pthread_create(&waiter, NULL, wait_for_hung_job, &self->queue));
	usleep(100000);
	unbind();
	EXPECT_EQ(0, pthread_join(submitter, NULL));
	EXPECT_EQ(0, pthread_join(waiter, NULL));
}

TEST_F(npu, unbind_with_a_job_behind_another_drivers_fence)
{
	const struct gate gate = close_gate();
	const int fence = submit_fenced(self->queue, AFTER(gate.fence));

	unbind();
	open_gate(gate);
	EXPECT_EQ(-ENODEV, finish_fence(fence));
}

TEST_F(npu, dma_buf_outlives_the_device)
{
	const struct buffer buffer = create_buffer(self->fd, PAGE, 2);
	const int dma_buf = export_bo(self->fd, buffer.handle, DRM_RDWR);

	destroy_buffer(self->fd, buffer);
	close(self->fd);
	rebind();
	EXPECT_TRUE(is_filled((struct buffer){ 0, PAGE, map_shared(dma_buf, PAGE, 0) }, 2));
}

/* The mapping must be gone before the driver makes its own, which is cached. */
static void flip_header_bits(size_t offset, uint32_t bits)
{
	const int fd = open_device_memory();
	uint8_t *header = map_shared(fd, PAGE, 0);

	*(volatile uint32_t *)(header + offset) ^= bits;
	munmap(header, PAGE);
	close(fd);
}

TEST_F(npu, strange_header_is_refused)
{
	const struct {
		size_t offset;
		uint32_t bits;
		int error;
		bool ivshmem_only;
	} cases[] = {
		{ offsetof(struct npu_proto_header, magic), 1, -ENODEV },
		{ offsetof(struct npu_proto_header, version), 2, -EPROTONOSUPPORT },
		{ offsetof(struct npu_proto_header, doorbell_id), 1 << 16, -EPROTO, true },
		/* Nobody hears this doorbell. */
		{ offsetof(struct npu_proto_header, doorbell_id), 1 << 8, -ETIMEDOUT, true },
	};
	const int log = open_log();

	unbind();
	set_parameter("reset_timeout_ms", 20);
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		if (cases[i].ivshmem_only && has_dma())
			continue;
		flip_header_bits(cases[i].offset, cases[i].bits);
		EXPECT_EQ(cases[i].error, try_bind());
		flip_header_bits(cases[i].offset, cases[i].bits);
	}
	EXPECT_TRUE(log_mentions(log, "the device speaks protocol"));
}

TEST_HARNESS_MAIN
