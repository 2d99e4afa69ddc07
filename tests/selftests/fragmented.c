// SPDX-License-Identifier: MIT
/* A job on pages that lie all over the guest's memory, which gets them back afterwards. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "lib/sharing.h"

#define PAGEMAP "/proc/self/pagemap"
#define PAGEMAP_FRAME ((1ULL << 55) - 1)

/* The kernel hands out neighbouring pages, so every STRIDE-th of the file is asked for in turn. */
#define STRIDE 61

/* MemFree leaves out the pages in each CPU's own lists. */
static int64_t free_bytes(void)
{
	FILE *zones = fopen("/proc/zoneinfo", "re");
	char line[256];
	int64_t pages = 0;

	must(zones);
	while (fgets(line, sizeof(line), zones)) {
		if (strstr(line, " pages free "))
			pages += (int64_t)number_after(line, "free");
		if (strstr(line, " count: "))
			pages += (int64_t)number_after(line, "count:");
	}
	fclose(zones);
	return pages * (int64_t)PAGE;
}

/* Each page holds its number, at both ends. */
static void scatter(uint8_t *data, size_t pages)
{
	for (size_t first = 0; first < STRIDE; first++) {
		for (size_t page = first; page < pages; page += STRIDE) {
			memcpy(data + page * PAGE, &page, sizeof(page));
			memcpy(data + (page + 1) * PAGE - sizeof(page), &page, sizeof(page));
		}
	}
}

/* Counts the pieces that are contiguous in the guest's physical memory. */
static size_t count_pieces(const uint8_t *data, size_t pages)
{
	FILE *map = fopen(PAGEMAP, "re");
	uint64_t entry, previous = 0;
	size_t pieces = 0;

	must(map && !fseeko(map, (off_t)(POINTER(data) / PAGE * sizeof(entry)), SEEK_SET));
	for (size_t page = 0; page < pages; page++) {
		must(fread(&entry, sizeof(entry), 1, map) == 1);
		entry &= PAGEMAP_FRAME;
		must(entry);
		pieces += entry != previous + 1;
		previous = entry;
	}
	fclose(map);
	return pieces;
}

/* One job copies the first half to the second, and another that to the driver's own buffer. */
static void copy_scattered_pages(size_t size)
{
	const size_t half = size / 2, pages = size / PAGE;
	const struct queue queue = new_client();
	const uint32_t copy = load(queue, .operation = NPU_TEST_COPY);
	const int memfd = create_memfd(0, size);
	uint8_t *data = map_shared(memfd, size, 0);
	struct buffer own;
	uint32_t handle;
	size_t pieces;

	scatter(data, pages);
	must(!try_import(queue.fd, udmabuf_of(memfd, size), &handle));
	pieces = count_pieces(data, pages);
	printf("%zu MiB: %zu pages in %zu pieces\n", size / MIB, pages, pieces);
	must(pieces > pages / 10 * 9);

	must(!run(queue, .program = copy,
		  .ranges = RANGES({ handle, DRM_NPU_RANGE_READ, 0, half },
				   { handle, DRM_NPU_RANGE_WRITE, half, half })));
	for (size_t page = 0; page < pages / 2; page++)
		must(!memcmp(data + half + page * PAGE, &page, sizeof(page)));
	must(!memcmp(data + half, data, half));

	own = create_buffer(queue.fd, half, 0);
	must(!run(queue, .program = copy,
		  .ranges = RANGES({ handle, DRM_NPU_RANGE_READ, half, half }, WRITES(own))));
	must(!memcmp(own.data, data, half));
	printf("both jobs are right; free memory is %lld MiB\n", (long long)(free_bytes() / MIB));
	destroy_buffer(queue.fd, own);
	munmap(data, size);
}

int main(int argc, char **argv)
{
	const char *mib = argc > 1 ? argv[1] : "1024";
	const size_t size = strtoul(mib, NULL, 10) * MIB;
	/* What the rest of the kernel may take meanwhile. */
	const int64_t slack = (int64_t)(4 * MIB + size / 64);
	const int first_fd = next_descriptor();
	const int64_t before = free_bytes();

	must(size);
	must(!write_text("/sys/module/udmabuf/parameters/size_limit_mb", mib));
	restore_parameters();
	set_parameter("quota_percent", 100);
	copy_scattered_pages(size);
	closefrom(first_fd);
	wait_for_no_leak();
	restore_parameters();

	wait_until(free_bytes() > before - slack);
	printf("free memory was %lld MiB before, and is %lld MiB after\n",
	       (long long)(before / MIB), (long long)(free_bytes() / MIB));
	return 0;
}
