// SPDX-License-Identifier: MIT
/* How device memory is cached, and what becomes of a buffer that system memory cannot hold. */
#include <inttypes.h>
#include <linux/dma-buf.h>
#include <sys/sysinfo.h>

#include "lib/fixture.h"

#define PAT_LIST "/sys/kernel/debug/x86/pat_memtype_list"

/* The type that the kernel gives every mapping of the BAR, its own and the users'. */
static bool pat_is_write_back(void)
{
	FILE *list = fopen(PAT_LIST, "re");
	char text[1024], line[128], start[32];
	int entries = 0, agreeing = 0;

	read_attribute("resource", text, sizeof(text));
	snprintf(start, sizeof(start), "[mem 0x%016" PRIx64,
		 number_after(strchr(text, '\n') + 1, "\n"));
	must(list);
	while (fgets(line, sizeof(line), list)) {
		entries += !!strstr(line, start);
		agreeing += strstr(line, start) && strstr(line, "write-back");
	}
	fclose(list);
	return entries && agreeing == entries;
}

TEST_F(npu, heap_is_write_back)
{
	char type[32];

	if (has_dma()) {
		EXPECT_EQ(-ENOENT, try_read_attribute("memory_type", type, sizeof(type)));
		return;
	}
	if (!access(PAT_LIST, F_OK))
		EXPECT_TRUE(pat_is_write_back());
	read_attribute("memory_type", type, sizeof(type));
	EXPECT_STREQ("write-back\n", type);
	EXPECT_TRUE(computes(self->queue));
}

static void expect_access(struct __test_metadata *_metadata, int fd, uint32_t handle, int dma_buf,
			  int ioctl_error, int sync_error)
{
	struct dma_buf_sync start = { DMA_BUF_SYNC_START | DMA_BUF_SYNC_READ };
	struct dma_buf_sync end = { DMA_BUF_SYNC_END | DMA_BUF_SYNC_READ };
	const uint32_t read = DRM_NPU_ACCESS_READ;

	EXPECT_EQ(ioctl_error, try_cpu_access(fd, .handle = handle, .flags = read));
	EXPECT_EQ(ioctl_error,
		  try_cpu_access(fd, .handle = handle, .flags = read | DRM_NPU_ACCESS_END));
	EXPECT_EQ(sync_error, try_ioctl(dma_buf, DMA_BUF_IOCTL_SYNC, &start));
	EXPECT_EQ(sync_error, try_ioctl(dma_buf, DMA_BUF_IOCTL_SYNC, &end));
}

TEST_F(npu, saved_buffer_can_still_be_accessed)
{
	const struct buffer buffer = create_buffer(self->fd, PAGE, 3);
	const int dma_buf = export_bo(self->fd, buffer.handle, DRM_RDWR);

	unbind();
	expect_access(_metadata, self->fd, buffer.handle, dma_buf, -ENODEV, 0);
	EXPECT_EQ(-ENODEV, try_cpu_access(self->fd, .handle = BAD_HANDLE));
	EXPECT_TRUE(is_filled(buffer, 3));
}

TEST_F(npu, lost_buffer_fails_its_next_access)
{
	const size_t size = (get_phys_pages() + 1) * PAGE;
	const int fd = self->fd;
	struct buffer small;
	uint32_t large;
	uint8_t *data;
	int dma_buf;

	if (has_dma() || size + PAGE > memory_info(fd).heap_size)
		SKIP(return, "system memory can hold any buffer; see --machine");

	set_parameter("quota_percent", 100);
	large = create_bo(fd, size);
	data = map_shared(fd, size, mmap_offset(fd, large));
	dma_buf = export_bo(fd, large, DRM_RDWR);
	small = create_buffer(fd, PAGE, 4);
	data[0] = 1;
	expect_access(_metadata, fd, large, dma_buf, 0, 0);

	unbind();
	expect_access(_metadata, fd, large, dma_buf, -ENODATA, -ENODATA);
	EXPECT_EQ(0, data[0]);
	EXPECT_EQ(-ENODEV, try_cpu_access(fd, .handle = small.handle));
	EXPECT_TRUE(is_filled(small, 4));
}

TEST_HARNESS_MAIN
