// SPDX-License-Identifier: MIT
/*
 * The regions are an array in a memfd, so that they outlive the supervisor even if it is killed.
 * The search tree, the free list and the counts are made again from it.
 */
#include "dma_regions.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <search.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "layout.h"
#include "util/error.h"

#define TABLE_VERSION 1
#define PAGE_MASK (NPU_PTE_PAGE_SIZE - 1)
#define NO_ENTRY UINT32_MAX

struct region_table {
	uint32_t version;
	uint32_t end; /* no later entry has been used */
	struct {
		uint64_t device;
		uint64_t inode;
	} files[DMA_MAX_FILES];
	struct dma_region entries[DMA_REGION_CAPACITY];
};

/* Regions that overlap are equal, so a search finds any one within a range. */
static int compare_regions(const void *left, const void *right)
{
	const struct dma_region *a = left, *b = right;

	if (last_address(a->address, a->size) < b->address)
		return -1;
	return last_address(b->address, b->size) < a->address;
}

static struct dma_region *find_within(const struct dma_regions *regions, uint64_t address,
				      uint64_t size)
{
	struct dma_region key = { .address = address, .size = size };
	struct dma_region **node = size ? tfind(&key, &regions->tree, compare_regions) : NULL;

	return node ? *node : NULL;
}

struct dma_region *dma_regions_find(const struct dma_regions *regions, uint64_t address)
{
	return find_within(regions, address, 1);
}

static bool is_file(const struct dma_regions *regions, int index, const struct stat *status)
{
	return regions->table->files[index].device == status->st_dev &&
	       regions->table->files[index].inode == status->st_ino;
}

static int reopen_read_only(int fd)
{
	struct statfs system;
	char path[32];

	if (fstatfs(fd, &system) || (uint32_t)system.f_type == HUGETLBFS_MAGIC)
		return -1;
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	return open(path, O_RDONLY | O_CLOEXEC);
}

/* Maps all of it, also after it has grown. */
static int map_file(struct ram_file *file, uint64_t size)
{
	int protection = file->writable ? PROT_READ | PROT_WRITE : PROT_READ;
	void *data = mmap(NULL, size, protection, MAP_SHARED | MAP_NORESERVE, file->fd, 0);

	if (data == MAP_FAILED)
		return fail(-ENOMEM, "cannot map the guest's RAM: %m");
	madvise(data, size, MADV_DONTDUMP);
	if (file->data)
		munmap(file->data, file->size);
	file->data = data;
	file->size = size;
	return 0;
}

static int open_file(struct dma_regions *regions, int index, int fd, const struct stat *status)
{
	struct ram_file file = {
		.fd = fcntl(fd, F_DUPFD_CLOEXEC, 0),
		.writable = (fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDWR,
	};
	int error;

	if (file.fd < 0)
		return fail(-ENOMEM, "cannot keep the guest's RAM open: %m");
	error = map_file(&file, (uint64_t)status->st_size);
	if (error) {
		close(file.fd);
		return error;
	}
	file.read_only_fd = reopen_read_only(fd);
	file.serial = ++regions->changes;
	regions->files[index] = file;
	regions->table->files[index].device = status->st_dev;
	regions->table->files[index].inode = status->st_ino;
	return 0;
}

static void close_file(struct dma_regions *regions, struct ram_file *file)
{
	munmap(file->data, file->size);
	close(file->fd);
	if (file->read_only_fd >= 0)
		close(file->read_only_fd);
	*file = (struct ram_file){};
	regions->changes++;
}

static void close_if_unused(struct dma_regions *regions, int index)
{
	if (!regions->files[index].data || regions->files[index].region_count)
		return;
	close_file(regions, &regions->files[index]);
	regions->table->files[index].inode = 0;
}

/* Returns the file's index. */
static int get_file(struct dma_regions *regions, int fd, const struct stat *status)
{
	int unused = -1, error = 0;

	for (int i = DMA_MAX_FILES - 1; i >= 0; i--) {
		struct ram_file *file = &regions->files[i];

		if (!file->data)
			unused = i;
		if (!file->data || !is_file(regions, i, status))
			continue;
		if (file->size < (uint64_t)status->st_size)
			error = map_file(file, (uint64_t)status->st_size);
		return error ? error : i;
	}
	if (unused < 0)
		return fail(-ENOSPC, "the guest's RAM is in more than %d files", DMA_MAX_FILES);
	error = open_file(regions, unused, fd, status);
	return error ? error : unused;
}

static void free_entry(struct dma_regions *regions, struct dma_region *entry)
{
	store_shared(entry->size, 0);
	entry->next_free = regions->first_free;
	regions->first_free = (uint32_t)(entry - regions->table->entries);
}

static int index_entry(struct dma_regions *regions, struct dma_region *entry)
{
	if (!tsearch(entry, &regions->tree, compare_regions)) {
		free_entry(regions, entry);
		return fail_no_memory();
	}
	regions->files[entry->file].region_count++;
	regions->count++;
	return 0;
}

static int insert(struct dma_regions *regions, struct dma_region region)
{
	uint64_t size = region.size;
	struct dma_region *entry;

	if (regions->count >= regions->limit)
		return fail(-ENOSPC, "more than %u DMA regions", regions->limit);
	if (regions->first_free == NO_ENTRY) {
		entry = &regions->table->entries[regions->table->end++];
	} else {
		entry = &regions->table->entries[regions->first_free];
		regions->first_free = entry->next_free;
	}
	region.size = 0;
	*entry = region;
	store_shared(entry->size, size);
	return index_entry(regions, entry);
}

static int add(struct dma_regions *regions, const struct dma_mapping *mapping)
{
	struct stat status;
	int file, error;

	if (!mapping->size || mapping->size - 1 > UINT64_MAX - mapping->address)
		return fail(-EINVAL, "a DMA region is empty or wraps around");
	/* What cannot be mapped is left out, and an access to it is a fault. */
	if (mapping->fd < 0 || fstat(mapping->fd, &status) || !S_ISREG(status.st_mode))
		return 0;
	if ((mapping->address | mapping->size | mapping->offset) & PAGE_MASK)
		return fail(-EINVAL, "a DMA region is not made of whole pages");
	if (last_address(mapping->offset, mapping->size) >= (uint64_t)status.st_size)
		return fail(-EINVAL, "a DMA region ends after its file");
	if (find_within(regions, mapping->address, mapping->size))
		return fail(-EEXIST, "a DMA region overlaps another");
	file = get_file(regions, mapping->fd, &status);
	if (file < 0)
		return file;
	error = insert(regions,
		       (struct dma_region){
			       .address = mapping->address,
			       .size = mapping->size,
			       .offset = mapping->offset,
			       .file = (uint16_t)file,
			       .writable = mapping->writable && regions->files[file].writable,
		       });
	close_if_unused(regions, file);
	return error;
}

int dma_regions_add(struct dma_regions *regions, const struct dma_mapping *mapping)
{
	int error = add(regions, mapping);

	if (mapping->fd >= 0)
		close(mapping->fd);
	return error;
}

/* Takes the bytes from first to last out of a region, and keeps the rest. */
static int cut(struct dma_regions *regions, struct dma_region *entry, uint64_t first, uint64_t last)
{
	struct dma_region head = *entry, tail = *entry;
	uint64_t end = last_address(entry->address, entry->size);
	int error = 0;

	tdelete(entry, &regions->tree, compare_regions);
	regions->files[entry->file].region_count--;
	regions->count--;
	free_entry(regions, entry);
	if (head.address < first) {
		head.size = first - head.address;
		error = insert(regions, head);
	}
	if (!error && last < end) {
		tail.offset = dma_region_offset(&tail, last + 1);
		tail.address = last + 1;
		tail.size = end - last;
		error = insert(regions, tail);
	}
	close_if_unused(regions, head.file);
	return error;
}

int dma_regions_remove(struct dma_regions *regions, uint64_t address, uint64_t size)
{
	struct dma_region *entry;
	int result = 0;

	while ((entry = find_within(regions, address, size))) {
		int error = cut(regions, entry, address & ~PAGE_MASK,
				last_address(address, size) | PAGE_MASK);

		if (error)
			result = error;
	}
	return result;
}

/* A search finds the match that is nearest to the root, so this goes no deeper than the tree. */
/* NOLINTNEXTLINE(misc-no-recursion) */
bool dma_regions_have_users(const struct dma_regions *regions, uint64_t address, uint64_t size)
{
	const struct dma_region *region = find_within(regions, address, size);
	uint64_t last = last_address(address, size), end;

	if (!region)
		return false;
	if (region->users)
		return true;
	end = last_address(region->address, region->size);
	if (address < region->address &&
	    dma_regions_have_users(regions, address, region->address - address))
		return true;
	return end < last && dma_regions_have_users(regions, end + 1, last - end);
}

static int adopt_file(struct dma_regions *regions, int fd)
{
	struct stat status;

	if (fstat(fd, &status))
		return fail(-errno, "a saved file of the guest's RAM: %m");
	for (int i = 0; i < DMA_MAX_FILES; i++)
		if (!regions->files[i].data && is_file(regions, i, &status))
			return open_file(regions, i, fd, &status);
	return 0;
}

/* A supervisor that was killed may have listed a region before it could save the file. */
static bool has_its_file(const struct dma_regions *regions, const struct dma_region *entry)
{
	return entry->file < DMA_MAX_FILES &&
	       last_address(entry->offset, entry->size) < regions->files[entry->file].size;
}

static int adopt(struct dma_regions *regions, const int *files, size_t count)
{
	int error = 0;

	if (regions->table->version != TABLE_VERSION || regions->table->end > DMA_REGION_CAPACITY)
		return fail(-EPROTO, "the saved DMA regions have version %u, not %u",
			    regions->table->version, TABLE_VERSION);
	for (size_t i = 0; !error && i < count; i++)
		error = adopt_file(regions, files[i]);
	for (uint32_t i = 0; !error && i < regions->table->end; i++) {
		struct dma_region *entry = &regions->table->entries[i];

		entry->users = 0;
		if (entry->size && has_its_file(regions, entry))
			error = index_entry(regions, entry);
		else
			free_entry(regions, entry);
	}
	for (int i = 0; !error && i < DMA_MAX_FILES; i++)
		close_if_unused(regions, i);
	return error;
}

static int map_table(struct dma_regions *regions)
{
	void *table;

	if (regions->fd < 0 || ftruncate(regions->fd, sizeof(*regions->table)))
		return fail(-errno, "cannot create the table of DMA regions: %m");
	table = mmap(NULL, sizeof(*regions->table), PROT_READ | PROT_WRITE, MAP_SHARED, regions->fd,
		     0);
	if (table == MAP_FAILED)
		return fail(-errno, "cannot map the table of DMA regions: %m");
	regions->table = table;
	return 0;
}

int dma_regions_init(struct dma_regions *regions, uint32_t limit, const int *saved_fds,
		     size_t saved_count)
{
	int error;

	*regions = (struct dma_regions){
		.fd = saved_count ? saved_fds[0] : memfd_create("npud-regions", MFD_CLOEXEC),
		.limit = MIN(limit, DMA_REGION_CAPACITY),
		.first_free = NO_ENTRY,
	};
	error = map_table(regions);
	if (!error && saved_count)
		error = adopt(regions, saved_fds + 1, saved_count - 1);
	for (size_t i = 1; i < saved_count; i++)
		close(saved_fds[i]);
	if (error)
		dma_regions_destroy(regions);
	else
		regions->table->version = TABLE_VERSION;
	return error;
}

static void keep_entry(void *entry)
{
}

/* Leaves the table as it is, for a successor. */
void dma_regions_destroy(struct dma_regions *regions)
{
	tdestroy(regions->tree, keep_entry);
	for (int i = 0; i < DMA_MAX_FILES; i++)
		if (regions->files[i].data)
			close_file(regions, &regions->files[i]);
	if (regions->table)
		munmap(regions->table, sizeof(*regions->table));
	if (regions->fd >= 0)
		close(regions->fd);
}

size_t dma_regions_save(const struct dma_regions *regions, int fds[DMA_MAX_SAVED_FDS])
{
	size_t count = 0;

	fds[count++] = regions->fd;
	for (int i = 0; i < DMA_MAX_FILES; i++)
		if (regions->files[i].data)
			fds[count++] = regions->files[i].fd;
	return count;
}
