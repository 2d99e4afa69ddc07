/* SPDX-License-Identifier: MIT */
/* The formats of input files. */
#ifndef CLI_FORMAT_H
#define CLI_FORMAT_H

#include "image.h"

#define FORMAT_NAMES ".npy, .npz, JPEG, PNG, WebP, BMP, GIF, PPM, WAV or FLAC"
/* The start of a file that tells its format. */
#define FORMAT_MAGIC_BYTES 12

enum content {
	CONTENT_RAW,
	CONTENT_ARRAY,
	CONTENT_ARCHIVE,
	CONTENT_IMAGE,
	CONTENT_AUDIO,
};

struct format {
	const char *name;
	enum content content;
	const char *magics[5]; /* ? is any byte, and _ a zero */
	const char *extensions[4];
	image_decode_fn *decode;
};

/* Each gives NULL if it knows none. */
const struct format *format_by_name(const char *path);
const struct format *format_by_content(const struct file *file);

bool has_extension(const char *path, const char *extension);

#endif
