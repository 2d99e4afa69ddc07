// SPDX-License-Identifier: MIT
#include "guest_turns.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "layout.h"
#include "util/error.h"
#include "waiting.h"

#define SLICE (4 * MILLISECOND)
#define BUSY_FOR (100 * MILLISECOND)

struct guest_page {
	uint64_t busy_until_ns;
	uint8_t unused[NPU_PROTO_ALIGN - sizeof(uint64_t)];
};

struct guest_table {
	/* Set before a worker serves its guest, so they are true. The lowest pages go first. */
	bool ever_taken[NPU_PROTO_ALIGN];
	struct guest_page pages[];
};

/* A worker whose supervisor was killed may still be dying when its successor starts. */
#define PAGES_PER_GUEST 2

_Static_assert(MAX_GUESTS < NPU_PROTO_ALIGN / PAGES_PER_GUEST, "one is never taken");

int guest_table_create(const struct config *config)
{
	size_t size = sizeof(struct guest_table) +
		      sizeof(struct guest_page) * PAGES_PER_GUEST * config->max_guests;
	int table = memfd_create("npud-guests", MFD_CLOEXEC | MFD_ALLOW_SEALING);

	if (table < 0)
		return -1;
	if (ftruncate(table, (off_t)size) ||
	    fcntl(table, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL)) {
		close(table);
		return -1;
	}
	return table;
}

/* Locks and the right to mprotect() belong to an open file, which a copied descriptor shares. */
static int with_reopened(struct guest_turns *turns, int table, int access,
			 int (*map)(struct guest_turns *turns, int fd))
{
	char path[32];
	int fd, error;

	snprintf(path, sizeof(path), "/proc/self/fd/%d", table);
	fd = open(path, access | O_CLOEXEC);
	if (fd < 0)
		return fail(-errno, "%s: %m", path);
	error = map(turns, fd);
	close(fd);
	return error;
}

static int map_all_pages(struct guest_turns *turns, int fd)
{
	struct stat status;

	if (fstat(fd, &status))
		return fail(-errno, "fstat: %m");
	turns->page_count = (uint32_t)(((size_t)status.st_size - sizeof(struct guest_table)) /
				       sizeof(struct guest_page));
	turns->table = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_SHARED, fd, 0);
	return turns->table == MAP_FAILED ? fail(-errno, "mmap: %m") : 0;
}

/* The mapping keeps the file open, and with it the lock. */
static int map_free_page(struct guest_turns *turns, int fd)
{
	for (turns->place = 0; turns->place < turns->page_count; turns->place++) {
		size_t offset =
			sizeof(struct guest_table) + turns->place * sizeof(struct guest_page);
		struct flock lock = { .l_type = F_WRLCK, .l_start = (off_t)offset, .l_len = 1 };

		if (fcntl(fd, F_OFD_SETLK, &lock))
			continue;
		if (pwrite(fd, &(bool){ true }, 1, turns->place) != 1)
			return fail(-errno, "pwrite: %m");
		turns->own = mmap(NULL, sizeof(struct guest_page), PROT_READ | PROT_WRITE,
				  MAP_SHARED, fd, lock.l_start);
		return turns->own == MAP_FAILED ? fail(-errno, "mmap: %m") : 0;
	}
	return fail(-EBUSY, "none of its %u pages can be locked: %m", turns->page_count);
}

int guest_turns_join(struct guest_turns *turns, int table, uint32_t at_once)
{
	int error = with_reopened(turns, table, O_RDONLY, map_all_pages);

	if (!error)
		error = with_reopened(turns, table, O_RDWR, map_free_page);
	if (error)
		return error;
	turns->at_once = at_once;
	guest_turns_set_busy(turns, false, 0);
	return 0;
}

void guest_turns_set_busy(struct guest_turns *turns, bool busy, uint64_t now_ns)
{
	store_shared(turns->own->busy_until_ns, busy ? now_ns + BUSY_FOR : 0);
}

/* Shuffled for every other slice and reversed for the next, which keeps waits short. */
static uint64_t order_in_slice(uint32_t place, uint64_t slice)
{
	uint64_t order = slice / 2 << 32 | place;

	for (int round = 0; round < 3; round++) {
		order *= UINT64_C(0x9e3779b97f4a7c15); /* 2^64 over the golden ratio */
		order ^= order >> 32;
	}
	return slice % 2 ? ~order : order;
}

bool guest_turns_may_run(const struct guest_turns *turns, uint64_t now_ns)
{
	uint64_t slice = now_ns / SLICE, own = order_in_slice(turns->place, slice);
	uint32_t ahead = 0;

	for (uint32_t place = 0; load_shared(turns->table->ever_taken[place]); place++)
		ahead += load_shared(turns->table->pages[place].busy_until_ns) > now_ns &&
			 order_in_slice(place, slice) < own;
	return ahead < turns->at_once;
}
