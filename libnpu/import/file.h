/* SPDX-License-Identifier: MIT */
#ifndef IMPORT_FILE_H
#define IMPORT_FILE_H

#include <stddef.h>
#include <stdint.h>

/* The bytes that a model is read from. */
struct model_file {
	const uint8_t *data;
	size_t bytes;
	/* Both NULL if the bytes are the application's. */
	struct file_image *image;
	const char *path;
};

#endif
