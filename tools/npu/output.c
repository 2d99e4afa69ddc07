/* SPDX-License-Identifier: MIT */
#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "npy.h"
#include "output.h"
#include "report.h"

#define PREFIX "output_"
#define NAME PREFIX "%zu.npy"

typedef int visit_fn(const struct job *job, const char *path);

static char *output_path(const char *folder, size_t index)
{
	return format_text("%s/" NAME, folder, index);
}

/* Only our own spelling counts: output_01.npy is somebody else's. */
static bool parse_name(const char *name, size_t *index)
{
	char spelling[64];

	if (strncmp(name, PREFIX, strlen(PREFIX)) != 0)
		return false;
	*index = strtoul(name + strlen(PREFIX), NULL, 10);
	snprintf(spelling, sizeof(spelling), NAME, *index);
	return !strcmp(name, spelling);
}

/* A run leaves no links, folders or other formats. */
static bool is_array_file(const char *path)
{
	char magic[sizeof(NPY_MAGIC)] = "";
	struct stat status;
	FILE *stream;
	bool is_array;

	if (lstat(path, &status) || !S_ISREG(status.st_mode))
		return false;
	stream = fopen(path, "re");
	if (!stream)
		return false;
	is_array = fgets(magic, sizeof(magic), stream) && !strcmp(magic, NPY_MAGIC);
	fclose(stream);
	return is_array;
}

/* Visits what an earlier model with more outputs has left. */
static int visit_stale(const struct job *job, const char *folder, visit_fn *visit)
{
	DIR *listing = opendir(folder);
	const struct dirent *entry;
	int err = 0;

	if (!listing && (errno == ENOENT || errno == ENOTDIR))
		return 0;
	if (!listing)
		return fail("cannot list the folder %s: %m", folder);
	while (!err && (entry = readdir(listing))) {
		size_t index;
		char *path;

		if (!parse_name(entry->d_name, &index) ||
		    index < npu_plan_output_count(job->inference.plan))
			continue;
		path = output_path(folder, index);
		if (is_array_file(path))
			err = visit(job, path);
		free(path);
	}
	closedir(listing);
	return err;
}

static int check_unused(const struct job *job, const char *path)
{
	return job_check_unused(job, "-o", path);
}

int output_check(const struct job *job, const char *folder)
{
	int err = 0;

	for (size_t k = 0; k < npu_plan_output_count(job->inference.plan) && !err; k++) {
		char *path = output_path(folder, k);

		err = check_unused(job, path);
		free(path);
	}
	return err ?: visit_stale(job, folder, check_unused);
}

static int remove_stale(const struct job *job, const char *path)
{
	if (unlink(path))
		return fail("cannot remove %s, an earlier model's output: %m", path);
	report("note: removed %s, an earlier model's output", path);
	return 0;
}

int output_write(struct job *job, const char *folder, const struct tensor_view *outputs)
{
	/* The profile or a picture may have come into being since the last check. */
	int err = make_folders(folder) ?: output_check(job, folder);

	for (size_t k = 0; k < npu_plan_output_count(job->inference.plan) && !err; k++) {
		char *path = output_path(folder, k);

		err = npy_write(path, &outputs[k]);
		if (!err)
			job_use_file(job, "result", path);
		free(path);
	}
	return err ?: visit_stale(job, folder, remove_stale);
}
