/* SPDX-License-Identifier: MIT */
/* Whole files in and out. */
#ifndef CLI_FILE_H
#define CLI_FILE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/stat.h>

struct file {
	const char *path;
	uint8_t *data;
	size_t bytes;
	bool mapped;
};

/* Reads a file or a pipe of at most limit bytes. "-" is standard input. */
int file_read(struct file *file, const char *path, size_t limit);
void file_release(struct file *file);

bool file_starts_with(const struct file *file, const char *magic);

bool is_one_file(const struct stat *a, const struct stat *b);

/* Whether an output's path leads to the regular file that file_read() of an input's would read. */
bool file_is_same(const char *output, const char *input);

/* A stream that reads the file's bytes, to be closed before the file is released. */
FILE *file_stream(const struct file *file);

/* Has the function make the file, and say whether it could. Only a complete one replaces the old.
 */
typedef bool file_write_fn(FILE *stream, const void *content);
int file_replace(const char *path, file_write_fn *write_content, const void *content);

bool is_folder(const char *path);

/* Makes a folder and those above it. */
int make_folders(const char *path);
int make_folders_above(const char *path);

#endif
