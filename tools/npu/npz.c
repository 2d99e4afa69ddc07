/* SPDX-License-Identifier: MIT */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "command.h"
#include "npz.h"
#include "report.h"
#include "tensor.h"
#include "zip.h"

#define EXTENSION ".npy"

struct contents {
	size_t count;
	char last[NAME_MAX + 1];
	char list[512];
};

static struct contents list_arrays(unzFile zip)
{
	struct contents contents = { 0 };

	for (int err = unzGoToFirstFile(zip); !err; err = unzGoToNextFile(zip)) {
		char name[sizeof(contents.last)] = "", *dot;

		unzGetCurrentFileInfo64(zip, NULL, name, sizeof(name) - 1, NULL, 0, NULL, 0);
		dot = strrchr(name, '.');
		if (!dot || strcmp(dot, EXTENSION) != 0)
			continue;
		*dot = '\0';
		memcpy(contents.last, name, sizeof(name));
		append(contents.list, sizeof(contents.list), "%s'%s'", contents.count++ ? ", " : "",
		       name);
	}
	return contents;
}

/* The member's name, to be freed, or NULL. */
static char *find_member(unzFile zip, const struct npz_request *request,
			 const struct contents *contents)
{
	char unnamed[32];
	const char *names[] = { request->input->signature_name, request->input->name, unnamed,
				request->is_alone && contents->count == 1 ? contents->last : NULL };

	snprintf(unnamed, sizeof(unnamed), "arr_%zu", request->position);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		char *member = names[i] ? format_text("%s" EXTENSION, names[i]) : NULL;

		if (member && !unzLocateFile(zip, member, ZIP_CASE_SENSITIVE))
			return member;
		free(member);
	}
	return NULL;
}

static int read_member(const struct file *archive, unzFile zip, const struct npz_request *request,
		       struct file *array, char **path)
{
	const struct contents contents = list_arrays(zip);
	char *member = find_member(zip, request, &contents);
	const char *cause;

	if (!member)
		return fail("%s: no array for input '%s'; it holds %s", archive->path,
			    tensor_name(request->input), contents.count ? contents.list : "none");
	*path = format_text("%s:%s", archive->path, member);
	cause = zip_read(zip, member, request->limit, array);
	free(member);
	array->path = *path;
	return cause ? fail("%s is %s", *path, cause) : 0;
}

int npz_read(const struct file *archive, const struct npz_request *request, struct file *array,
	     char **path)
{
	unzFile zip = zip_open(archive);
	int err;

	if (!zip)
		return fail("%s: the .npz file is damaged or truncated", archive->path);
	err = read_member(archive, zip, request, array, path);
	unzClose(zip);
	return err;
}
