/* SPDX-License-Identifier: MIT */
#include <errno.h>
#include <fts.h>
#include <libgen.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "format.h"
#include "listing.h"
#include "report.h"

#define MAX_SKIP_NOTES 8

/* With no link and no dots in its folder. The path as it is, if that folder is not there. */
static char *absolute_path(const char *path)
{
	char *for_folder = must_have(strdup(path)), *for_file = must_have(strdup(path));
	char *folder = realpath(dirname(for_folder), NULL), *result;

	if (folder)
		result =
			format_text("%s/%s", strcmp(folder, "/") ? folder : "", basename(for_file));
	else
		result = must_have(strdup(path));
	free(folder);
	free(for_file);
	free(for_folder);
	return result;
}

/* It depends on no other input, so that another command's files get other names too. */
static char *result_name(const char *absolute)
{
	char *here = realpath(".", NULL);
	size_t length = here ? strlen(here) : 0;

	if (here && !strncmp(absolute, here, length) && absolute[length] == '/')
		absolute += length;
	free(here);
	return must_have(strdup(absolute + strspn(absolute, "/")));
}

static int compare_texts(const void *left, const void *right)
{
	return strcmp(left, right);
}

static void add_file(struct listing *listing, const char *path)
{
	char *absolute = absolute_path(path),
	     **node = must_have(tsearch(absolute, &listing->places, compare_texts));

	if (*node != absolute) {
		free(absolute);
		return;
	}
	if (listing->count == listing->capacity) {
		listing->capacity = listing->capacity * 2 + 16;
		listing->files = must_have(
			reallocarray(listing->files, listing->capacity, sizeof(*listing->files)));
	}
	listing->files[listing->count++] = (struct listed_file){ .path = must_have(strdup(path)),
								 .name = result_name(absolute) };
}

/* One that cannot be read is listed, and so reported. Any zip file starts as an .npz file does. */
static bool is_input(const char *path)
{
	uint8_t start[FORMAT_MAGIC_BYTES];
	struct file file = { .data = start };
	const struct format *format;
	FILE *stream;

	if (format_by_name(path))
		return true;
	stream = fopen(path, "re");
	if (!stream)
		return true;
	file.bytes = fread(start, 1, sizeof(start), stream);
	fclose(stream);
	format = format_by_content(&file);
	return format && format->content != CONTENT_ARCHIVE;
}

static void skip(struct listing *listing, const char *path)
{
	if (listing->skipped < MAX_SKIP_NOTES)
		report("note: skipped %s, which is not " FORMAT_NAMES, path);
	if (listing->skipped++ == MAX_SKIP_NOTES)
		report("note: skipped more such files");
}

static bool is_among(const struct stat *status, const char *const *folders, size_t count)
{
	struct stat other;

	for (size_t i = 0; i < count; i++)
		if (folders[i] && !stat(folders[i], &other) && is_one_file(status, &other))
			return true;
	return false;
}

/* Frame 2 comes before frame 10. */
static int compare_entries(const FTSENT **a, const FTSENT **b)
{
	return strverscmp((*a)->fts_name, (*b)->fts_name);
}

static void visit(struct listing *listing, const FTSENT *entry)
{
	switch (entry->fts_info) {
	case FTS_D:
	case FTS_DP:
	case FTS_DC:
		break;
	case FTS_F:
		if (is_input(entry->fts_path))
			add_file(listing, entry->fts_path);
		else
			skip(listing, entry->fts_path);
		break;
	case FTS_DEFAULT:
		skip(listing, entry->fts_path);
		break;
	default:
		/* A broken link or a closed folder, which opening reports. */
		add_file(listing, entry->fts_path);
	}
}

int listing_add(struct listing *listing, char *path, const char *const *results,
		size_t result_count)
{
	FTSENT *entry;
	FTS *walk;
	int err;

	if (!is_folder(path)) {
		add_file(listing, path);
		return 0;
	}
	walk = fts_open((char *[]){ path, NULL }, FTS_LOGICAL, compare_entries);
	if (!walk)
		return fail("cannot list the folder %s: %m", path);
	for (errno = 0; (entry = fts_read(walk)); errno = 0) {
		if (entry->fts_level > FTS_ROOTLEVEL &&
		    (entry->fts_name[0] == '.' ||
		     (entry->fts_info == FTS_D &&
		      is_among(entry->fts_statp, results, result_count))))
			fts_set(walk, entry, FTS_SKIP);
		else
			visit(listing, entry);
	}
	err = errno ? fail("cannot list the folder %s: %m", path) : 0;
	fts_close(walk);
	return err;
}

void listing_release(struct listing *listing)
{
	for (size_t i = 0; i < listing->count; i++) {
		free(listing->files[i].path);
		free(listing->files[i].name);
	}
	free(listing->files);
	tdestroy(listing->places, free);
}
