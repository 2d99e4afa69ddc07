/* SPDX-License-Identifier: MIT */
/* The input files that some paths stand for. */
#ifndef CLI_LISTING_H
#define CLI_LISTING_H

#include <stddef.h>

struct listed_file {
	char *path;
	char *name; /* for its results: a relative path that does not lead upwards */
};

struct listing {
	struct listed_file *files;
	size_t count, capacity;
	void *places; /* a tree of those listed */
	size_t skipped;
};

/*
 * Adds a file, or those in a folder and below it that have a known format. It leaves out hidden
 * ones, and the folders of results, of which any may be NULL. No file is listed twice.
 */
int listing_add(struct listing *listing, char *path, const char *const *results,
		size_t result_count);

void listing_release(struct listing *listing);

#endif
