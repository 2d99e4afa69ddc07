/* SPDX-License-Identifier: MIT */
#include <limits.h>

#include "report.h"
#include "zip.h"

static void *open_stream(void *opaque, const void *file, int mode)
{
	return file_stream(file);
}

unzFile zip_open(const struct file *file)
{
	zlib_filefunc64_def functions;

	fill_fopen64_filefunc(&functions);
	functions.zopen64_file = open_stream;
	return unzOpen2_64(file, &functions);
}

const char *zip_read(unzFile zip, const char *name, size_t limit, struct file *member)
{
	unz_file_info64 info;
	int bytes;

	if (unzLocateFile(zip, name, ZIP_CASE_SENSITIVE) ||
	    unzGetCurrentFileInfo64(zip, &info, NULL, 0, NULL, 0, NULL, 0))
		return "not in its archive";
	if (info.uncompressed_size > limit || info.uncompressed_size > INT_MAX)
		return "too large";
	if (unzOpenCurrentFile(zip))
		return "damaged, or compressed in an unknown way";

	*member = (struct file){ .data = allocate(info.uncompressed_size + 1, 1),
				 .bytes = info.uncompressed_size };
	bytes = unzReadCurrentFile(zip, member->data, member->bytes);
	if (unzCloseCurrentFile(zip) || bytes != (int)member->bytes) {
		file_release(member);
		return "damaged";
	}
	return NULL;
}
