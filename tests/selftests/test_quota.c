// SPDX-License-Identifier: MIT
/* Who pays for memory: users and cgroups. */
#include <npu_protocol.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "lib/fixture.h"

#define CGROUPS "/sys/fs/cgroup/"
#define GROUP CGROUPS "npu/"

TEST_F(npu, heap_quota_covers_all_files_of_one_user)
{
	const uint64_t quota = memory_info(self->fd).heap_quota;
	const struct queue second = new_client();
	uint32_t handle;

	EXPECT_EQ(-ENOSPC, try_bo_create(self->fd, .size = quota + 1));
	handle = create_bo(self->fd, quota - PAGE);
	create_bo(second.fd, PAGE);
	EXPECT_EQ(PAGE, memory_info(second.fd).heap_charged);
	EXPECT_EQ(quota, memory_info(second.fd).user_heap_charged);
	EXPECT_EQ(-ENOSPC, try_bo_create(self->fd, .size = 1));
	EXPECT_EQ(-ENOSPC, try_bo_create(open_device(), .size = 1));
	EXPECT_EQ(-ENOSPC, try_load(second, BYTES_OF(PROGRAM())));

	EXPECT_EQ(0, memory_info(open_device_as(NOBODY)).user_heap_charged);
	EXPECT_TRUE(computes(new_client_of(NOBODY)));
	ASSERT_EQ(0, try_gem_close(self->fd, handle));
	EXPECT_TRUE(computes(second));
}

TEST_F(npu, buffer_that_outlives_its_file_stays_charged)
{
	const int fd = open_device_as(NOBODY);
	const uint64_t quota = memory_info(fd).heap_quota;
	const int dma_buf = export_bo(fd, create_bo(fd, quota), DRM_RDWR);

	close(fd);
	EXPECT_EQ(-ENOSPC, try_bo_create(open_device_as(NOBODY), .size = 1));
	close(dma_buf);
	EXPECT_EQ(0, try_bo_create(open_device_as(NOBODY), .size = quota));
}

TEST_F(npu, full_heap_is_enomem)
{
	const struct queue other = new_client_of(NOBODY);

	set_parameter("quota_percent", 100);
	create_bo(self->fd, memory_info(self->fd).heap_size);
	EXPECT_EQ(-ENOMEM, try_bo_create(other.fd, .size = 1));
	EXPECT_EQ(-ENOMEM, try_load(other, BYTES_OF(PROGRAM())));
	EXPECT_EQ(0, memory_info(other.fd).user_heap_charged);
}

TEST_F(npu, device_memory_has_a_quota)
{
	const uint64_t quota = memory_info(self->fd).program_quota;
	const struct npu_test_program *large = PROGRAM(.memory_used = quota / 2 + 1);
	const struct queue queue = self->queue;
	const struct gate gate = close_gate();
	struct drm_npu_program_load first, second;

	/* Both go to the device together, and each is offered the whole quota. */
	submit(queue, AFTER(gate.fence));
	first = start_load(queue, large);
	second = start_load(queue, large);
	open_gate(gate);
	EXPECT_EQ(0, finish(queue, first.seqno));
	EXPECT_EQ(-ENOSPC, finish(queue, second.seqno));
	EXPECT_EQ(-ENOSPC, finish(queue, start_load(queue, large).seqno));
	EXPECT_EQ(large->memory_used, memory_info(self->fd).program_charged);

	ASSERT_EQ(0, try_unload(queue, .program = first.program));
	wait_until(!memory_info(self->fd).program_charged);
	EXPECT_EQ(0, finish(queue, start_load(queue, large).seqno));
}

TEST_F(npu, program_quota_covers_all_files_of_one_user)
{
	const uint64_t quota = memory_info(self->fd).program_quota;
	const struct queue second = new_client(), other = new_client_of(NOBODY);
	const struct npu_test_program *small = PROGRAM(.memory_used = 1);

	load(self->queue, .memory_used = quota);
	EXPECT_EQ(-ENOSPC, finish(second, start_load(second, small).seqno));
	EXPECT_EQ(0, memory_info(second.fd).program_charged);
	EXPECT_EQ(quota, memory_info(second.fd).user_program_charged);
	EXPECT_EQ(0, finish(other, start_load(other, small).seqno));
	EXPECT_EQ(1, memory_info(other.fd).user_program_charged);
}

TEST_F(npu, closing_gives_the_device_its_memory_back)
{
	uint64_t all;

	set_parameter("quota_percent", 100);
	all = memory_info(self->fd).program_quota;
	for (int round = 0; round < 2; round++) {
		const struct queue client = new_client_of(NOBODY);

		/* More programs than the ring has room to unload at once. */
		for (int i = 0; i < 64; i++)
			load(client, .memory_used = all / 64);
		EXPECT_EQ(-ENOMEM,
			  finish(self->queue,
				 start_load(self->queue, PROGRAM(.memory_used = 1)).seqno));
		close(client.fd);
		wait_until(driver_state("heap_used:") == (round + 1) * PAGE);
	}
}

TEST_F(npu, one_user_cannot_open_every_address_space)
{
	int fd, last = -1, files = 1;

	set_parameter("quota_percent", 1);
	while ((fd = try_open_device()) >= 0) {
		last = fd;
		files++;
	}
	EXPECT_EQ(-EMFILE, fd);
	EXPECT_EQ(NPU_PROTO_SPACES / 100, files);
	EXPECT_TRUE(computes(new_client_of(NOBODY)));
	close(last);
	wait_until(try_open_device() >= 0);
}

static bool join_memory_cgroup(void)
{
	if (mount("none", CGROUPS, "cgroup2", 0, NULL) && errno != EBUSY)
		return false;
	if (write_text(CGROUPS "cgroup.subtree_control", "+memory"))
		return false;
	must(!mkdir(GROUP, 0755) || errno == EEXIST);
	must(!write_text(GROUP "cgroup.procs", "0"));
	return true;
}

static uint64_t cgroup_memory(void)
{
	char text[32];

	must(!read_text(GROUP "memory.current", text, sizeof(text)));
	return strtoull(text, NULL, 10);
}

TEST_F(npu, system_memory_is_charged_to_the_owners_cgroup)
{
	struct buffer buffer = { .size = 8 * MIB };

	if (!has_dma())
		SKIP(return, "a heap is not system memory");
	if (!join_memory_cgroup())
		SKIP(return, "this kernel has no memory cgroup");
	buffer.handle = create_bo(self->fd, buffer.size);

	/* It is not whoever uses the buffer first that pays. */
	ASSERT_EQ(0, write_text(CGROUPS "cgroup.procs", "0"));
	ASSERT_EQ(0,
		  run(self->queue, .program = load(self->queue), .ranges = RANGES(WRITES(buffer))));
	EXPECT_LE(buffer.size, cgroup_memory());
	ASSERT_EQ(0, try_gem_close(self->fd, buffer.handle));
	wait_until(cgroup_memory() < buffer.size / 2);
}

TEST_HARNESS_MAIN
