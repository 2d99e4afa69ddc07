// SPDX-License-Identifier: MIT
#include "util/file_image.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "kernels/macros.h"
#include "util/error.h"

#ifdef NPU_SANITIZE
#include <sanitizer/asan_interface.h>
/* So that tests with small models find a read of weights that lacks its pin. */
#define MIN_EVICTED_FILE_BYTES 0
#else
#define ASAN_POISON_MEMORY_REGION(data, bytes)
#define ASAN_UNPOISON_MEMORY_REGION(data, bytes)
/* A smaller file is not worth a descriptor. */
#define MIN_EVICTED_FILE_BYTES (1 << 20)
#endif

struct image_page {
	uint64_t hash; /* while it is evicted */
	uint64_t pins : 57;
	uint64_t is_unread : 1; /* so it has no hash */
	uint64_t is_kept : 1;
	uint64_t is_detached : 1;
	uint64_t shift : 3; /* its bytes lie so much further on in the file */
	uint64_t is_evicted : 1;
};

struct page_range {
	size_t first, end;
};

static size_t page_bytes(void)
{
	return (size_t)getpagesize();
}

static int fail_errno(void)
{
	const int code = errno;

	return fail(-code, "%s", strerror(code));
}

/* -ESTALE if the file ends too soon. */
static int read_range(int fd, uint8_t *to, size_t offset, size_t bytes)
{
	while (bytes) {
		const ssize_t got = pread(fd, to, bytes, (off_t)offset);

		if (got < 0 && errno == EINTR)
			continue;
		if (got < 0)
			return fail_errno();
		if (!got)
			return -ESTALE;
		to += got;
		offset += (size_t)got;
		bytes -= (size_t)got;
	}
	return 0;
}

static bool has_changed(int fd, const struct stat *before)
{
	struct stat now;

	return fstat(fd, &now) || now.st_size != before->st_size ||
	       memcmp(&now.st_mtim, &before->st_mtim, sizeof(now.st_mtim)) != 0;
}

static int map_image(struct file_image *image, size_t bytes, size_t room)
{
	int err = memory_map(&image->memory, room);

	if (err)
		return err;
	image->data = image->memory.data;
	image->bytes = bytes;
	return 0;
}

/* Each part is read while its fresh pages are still in the CPU's caches. */
static int fill_image(struct file_image *image, int fd, size_t room)
{
	const size_t end = ROUND_UP(image->bytes, page_bytes());
	int err = 0;

	for (size_t at = 0; !err && at < image->bytes; at += HUGE_PAGE) {
		if (at + HUGE_PAGE <= room)
			memory_populate(image->data + at, HUGE_PAGE);
		else
			memory_populate_small(image->data + at, image->bytes - at);
		err = read_range(fd, image->data + at, at, MIN(image->bytes - at, HUGE_PAGE));
	}
	/* Huge pages fill fastest, but the kernel must not make new ones over evicted pages. */
	madvise(image->data, room, MADV_NOHUGEPAGE);
	if (room > end)
		madvise(image->data + end, room - end, MADV_DONTNEED);
	return err;
}

static int copy_file(struct file_image *image, int fd, uint64_t max_bytes)
{
	struct stat status;
	size_t room;
	int err;

	if (fstat(fd, &status))
		return fail_errno();
	if (!S_ISREG(status.st_mode))
		return fail(-EINVAL, "not a regular file");
	if ((uint64_t)status.st_size > max_bytes)
		return fail(-E2BIG, "the file has %" PRIu64 " bytes, and the limit is %" PRIu64,
			    (uint64_t)status.st_size, max_bytes);
	if (!status.st_size)
		return 0;
	/* A huge page comes quicker than half as much in small ones. */
	room = MAX((size_t)status.st_size,
		   ROUND_DOWN((size_t)status.st_size + HUGE_PAGE / 2, HUGE_PAGE));
	err = map_image(image, (size_t)status.st_size, room);
	if (err)
		return err;
	err = fill_image(image, fd, room);
	if (err == -ESTALE || (!err && has_changed(fd, &status)))
		return fail(-ESTALE, "the file changed while it was being read");
	return err;
}

int file_image_read(struct file_image *image, const char *path, uint64_t max_bytes, bool may_evict)
{
	/* Opening a pipe must not wait for its writer. */
	const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	int err;

	if (fd < 0)
		return fail_errno();
	err = copy_file(image, fd, max_bytes);
	if (!err && may_evict && image->bytes > MIN_EVICTED_FILE_BYTES) {
		image->path = strdup(path);
		if (image->path)
			image->pages = calloc(DIV_ROUND_UP(image->bytes, page_bytes()),
					      sizeof(*image->pages));
		if (!image->pages)
			err = fail_no_memory();
	}
	if (image->pages)
		image->fd = fd;
	else
		close(fd);
	return err;
}

int file_image_mirror(struct file_image *image, const struct image_source *source)
{
	const size_t count = source->bytes / page_bytes() + 1;
	int err = memory_charge(count * sizeof(*image->pages));

	if (err)
		return err;
	*image = (struct file_image){ .source = *source,
				      .footprint = count * sizeof(*image->pages) };
	err = map_image(image, source->bytes, source->bytes);
	if (err)
		return err;
	image->pages = calloc(count, sizeof(*image->pages));
	if (!image->pages)
		return fail_no_memory();
	for (size_t page = 0; page < count; page++)
		image->pages[page] = (struct image_page){ .is_unread = true, .is_evicted = true };
	madvise(image->data, image->bytes, MADV_NOHUGEPAGE);
	ASAN_POISON_MEMORY_REGION(image->data, ROUND_UP(image->bytes, page_bytes()));
	return 0;
}

void file_image_free(struct file_image *image)
{
	if (image->data) {
		ASAN_UNPOISON_MEMORY_REGION(image->data, ROUND_UP(image->bytes, page_bytes()));
		memory_free(image->memory);
	}
	if (image->pages && !image->source.read)
		close(image->fd);
	free(image->pages);
	free(image->path);
	*image = (struct file_image){};
}

/* The pages that the bytes touch, or with is_whole those that they fill. */
static struct page_range pages_of(const struct file_image *image, const void *data, size_t bytes,
				  bool is_whole)
{
	const size_t offset = (uintptr_t)data - (uintptr_t)image->data, size = page_bytes();

	if (!image->pages || !bytes || offset >= image->bytes)
		return (struct page_range){};
	if (is_whole)
		return (struct page_range){ .first = DIV_ROUND_UP(offset, size),
					    .end = (offset + bytes) / size };
	return (struct page_range){ .first = offset / size,
				    .end = DIV_ROUND_UP(offset + bytes, size) };
}

const void *file_image_shift(struct file_image *image, const void *data, size_t bytes, size_t shift)
{
	uint8_t *to = (uint8_t *)data - shift;
	const struct page_range whole = pages_of(image, to, bytes, true);

	for (size_t page = whole.first; page < whole.end; page++)
		image->pages[page].shift = shift;
	return memmove(to, data, bytes);
}

static uint64_t hash_page(const struct file_image *image, size_t page)
{
	return XXH3_64bits(image->data + page * page_bytes(), page_bytes());
}

static void drop_pages(const struct file_image *image, struct page_range range)
{
	uint8_t *data = image->data + range.first * page_bytes();
	const size_t bytes = (range.end - range.first) * page_bytes();

	madvise(data, bytes, MADV_DONTNEED);
	ASAN_POISON_MEMORY_REGION(data, bytes);
}

void file_image_keep(struct file_image *image, const void *data, size_t bytes)
{
	const struct page_range all = pages_of(image, data, bytes, false);

	for (size_t page = all.first; page < all.end; page++)
		image->pages[page].is_kept = true;
}

void file_image_trim(struct file_image *image)
{
	const struct page_range all = pages_of(image, image->data, image->bytes, false);

	for (size_t first = all.first, end; first < all.end; first = end + 1) {
		for (end = first; end < all.end && !image->pages[end].is_kept; end++)
			continue;
		if (end > first)
			drop_pages(image, (struct page_range){ .first = first, .end = end });
	}
	image->is_trimmed = true;
}

/*
 * A huge page is free only when none of it is mapped. So a page that two tensors share, and that
 * cannot be evicted, moves to a small page of its own.
 */
static void detach_page(struct file_image *image, size_t number)
{
	struct image_page *page = &image->pages[number];
	uint8_t *data = image->data + number * page_bytes();
	void *copy;

	if (page->pins || page->is_evicted || page->is_detached)
		return;
	copy = malloc(page_bytes());
	if (!copy)
		return;
	memcpy(copy, data, page_bytes());
	madvise(data, page_bytes(), MADV_DONTNEED);
	memcpy(data, copy, page_bytes());
	free(copy);
	page->is_detached = true;
}

static bool have_changed(const struct file_image *image, struct page_range range)
{
	for (size_t page = range.first; page < range.end; page++)
		if (!image->pages[page].is_unread &&
		    hash_page(image, page) != image->pages[page].hash)
			return true;
	return false;
}

static int read_from_file(struct file_image *image, struct page_range range)
{
	const size_t offset = range.first * page_bytes();
	int err = read_range(image->fd, image->data + offset,
			     offset + image->pages[range.first].shift,
			     (range.end - range.first) * page_bytes());

	if (err == -ESTALE || (!err && have_changed(image, range)))
		return fail(-ESTALE, "%s has changed since it was loaded; load it again",
			    image->path);
	return err ? fail_within(err, "cannot read %s again", image->path) : 0;
}

static void uncharge_pages(struct file_image *image, size_t bytes)
{
	memory_uncharge(bytes);
	image->footprint -= bytes;
}

static int read_from_source(struct file_image *image, struct page_range range)
{
	const struct image_source *source = &image->source;
	const size_t offset = range.first * page_bytes();
	const size_t bytes = (range.end - range.first) * page_bytes();
	int err = memory_charge(bytes);

	if (err)
		return err;
	image->footprint += bytes;
	madvise(image->data + offset, bytes, MADV_POPULATE_WRITE);
	err = source->read(source->user, source->address + offset, image->data + offset,
			   MIN(bytes, image->bytes - offset));
	if (!err && have_changed(image, range))
		err = fail(-ESTALE, "the weights have changed since they were first read");
	if (err)
		uncharge_pages(image, bytes);
	return err;
}

static int restore_pages(struct file_image *image, struct page_range range)
{
	int err;

	ASAN_UNPOISON_MEMORY_REGION(image->data + range.first * page_bytes(),
				    (range.end - range.first) * page_bytes());
	err = image->source.read ? read_from_source(image, range) : read_from_file(image, range);
	if (err) {
		drop_pages(image, range);
		return err;
	}
	for (size_t page = range.first; page < range.end; page++)
		image->pages[page].is_evicted = false;
	return 0;
}

int file_image_pin(struct file_image *image, const void *data, size_t bytes)
{
	const struct page_range all = pages_of(image, data, bytes, false);

	for (size_t first = all.first, end; first < all.end; first = end + 1) {
		int err;

		for (end = first; end < all.end && image->pages[end].is_evicted; end++)
			continue;
		err = end > first ? restore_pages(image, (struct page_range){ .first = first,
									      .end = end }) :
				    0;
		if (err)
			return err;
	}
	for (size_t page = all.first; page < all.end; page++)
		image->pages[page].pins++;
	return 0;
}

void file_image_unpin(struct file_image *image, const void *data, size_t bytes)
{
	const struct page_range all = pages_of(image, data, bytes, false);

	for (size_t page = all.first; page < all.end; page++)
		image->pages[page].pins--;
}

void file_image_evict(struct file_image *image, const void *data, size_t bytes)
{
	const struct page_range all = pages_of(image, data, bytes, true);
	const struct page_range touched = pages_of(image, data, bytes, false);
	struct image_page *pages = image->pages;

	for (size_t first = all.first, end; first < all.end; first = end + 1) {
		for (end = first; end < all.end && !pages[end].is_evicted && !pages[end].pins;
		     end++)
			pages[end] = (struct image_page){ .hash = hash_page(image, end),
							  .shift = pages[end].shift,
							  .is_evicted = true };
		if (end > first)
			drop_pages(image, (struct page_range){ .first = first, .end = end });
		if (image->source.read)
			uncharge_pages(image, (end - first) * page_bytes());
	}
	if (image->is_trimmed && touched.end) {
		detach_page(image, touched.first);
		detach_page(image, touched.end - 1);
	}
}
