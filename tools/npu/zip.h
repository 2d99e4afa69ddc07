/* SPDX-License-Identifier: MIT */
/* Zip archives: .npz files, and what follows a model. */
#ifndef CLI_ZIP_H
#define CLI_ZIP_H

#include <unzip.h>

#include "file.h"

#define ZIP_CASE_SENSITIVE 1

/* NULL if the file holds no archive. To be closed with unzClose() before the file is released. */
unzFile zip_open(const struct file *file);

/*
 * Reads a member of at most limit bytes, and puts a zero after them. Returns NULL, or a cause to
 * follow "is". Reports nothing.
 */
const char *zip_read(unzFile zip, const char *name, size_t limit, struct file *member);

#endif
