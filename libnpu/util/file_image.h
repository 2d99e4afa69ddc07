/* SPDX-License-Identifier: MIT */
/*
 * A private copy of a file, which nothing that happens to the file can change. Pages that nobody
 * needs can be evicted; they are read again on demand, and must then hash as they did.
 */
#ifndef UTIL_FILE_IMAGE_H
#define UTIL_FILE_IMAGE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "util/memory.h"

/* Memory that someone else may change, in place of a file. */
struct image_source {
	int (*read)(void *user, uint64_t address, void *to, size_t bytes);
	void *user;
	uint64_t address;
	size_t bytes;
};

/* All zero is an image of nothing. The caller keeps threads apart. */
struct file_image {
	uint8_t *data;
	size_t bytes;
	struct memory memory;
	struct image_page *pages; /* NULL if the file is too small for eviction to pay */
	int fd; /* open if there are pages and no source */
	char *path;
	struct image_source source;
	size_t footprint; /* with a source: the memory that it takes now */
	bool is_trimmed;
};

int file_image_read(struct file_image *image, const char *path, uint64_t max_bytes, bool may_evict);
/* It starts with every page evicted, and reads each when it is first pinned. */
int file_image_mirror(struct file_image *image, const struct image_source *source);
void file_image_free(struct file_image *image);

static inline bool file_image_holds(const struct file_image *image, const void *data)
{
	return (uintptr_t)data - (uintptr_t)image->data < image->bytes;
}

/*
 * Moves bytes of a new image down by up to 7, over what lay there, and gives their new address.
 * They come back to that place after an eviction.
 */
const void *file_image_shift(struct file_image *image, const void *data, size_t bytes,
			     size_t shift);

/*
 * Trimming a new image frees all that has not been kept. Whoever reads it from then on pins what
 * they read, however little.
 */
void file_image_keep(struct file_image *image, const void *data, size_t bytes);
void file_image_trim(struct file_image *image);

/*
 * These ignore memory that is not the image's. A pin brings the bytes back if need be, or fails
 * with -ESTALE. Eviction takes the whole pages of a range that have no pin.
 */
int file_image_pin(struct file_image *image, const void *data, size_t bytes);
void file_image_unpin(struct file_image *image, const void *data, size_t bytes);
void file_image_evict(struct file_image *image, const void *data, size_t bytes);

#endif
