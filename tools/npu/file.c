/* SPDX-License-Identifier: MIT */
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "file.h"
#include "report.h"

static int fail_too_large(const struct file *file, size_t limit)
{
	return fail("%s: larger than the limit of %zu bytes", file->path, limit);
}

static int read_stream(struct file *file, int fd, size_t limit)
{
	size_t capacity = 0;

	while (file->bytes <= limit) {
		ssize_t got;

		if (file->bytes == capacity) {
			capacity = capacity > limit / 2 ? limit + 1 : capacity * 2 + 4096;
			file->data = must_have(realloc(file->data, capacity));
		}
		got = read(fd, file->data + file->bytes, capacity - file->bytes);
		if (got < 0)
			return fail("%s: %s", file->path, strerror(errno));
		if (got == 0)
			return 0;
		file->bytes += got;
	}
	return fail_too_large(file, limit);
}

static int read_descriptor(struct file *file, int fd, size_t limit)
{
	struct stat status;
	void *data;

	if (fstat(fd, &status) || !S_ISREG(status.st_mode))
		return read_stream(file, fd, limit);
	if ((size_t)status.st_size > limit)
		return fail_too_large(file, limit);
	data = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (data == MAP_FAILED)
		return read_stream(file, fd, limit);
	file->data = data;
	file->bytes = status.st_size;
	file->mapped = true;
	return 0;
}

int file_read(struct file *file, const char *path, size_t limit)
{
	bool is_stdin = !strcmp(path, "-");
	int fd = is_stdin ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
	int err;

	*file = (struct file){ .path = is_stdin ? "standard input" : path };
	if (fd < 0)
		return fail("%s: %s", file->path, strerror(errno));
	err = read_descriptor(file, fd, limit);
	close(fd);
	if (err)
		file_release(file);
	return err;
}

void file_release(struct file *file)
{
	if (file->mapped)
		munmap(file->data, file->bytes);
	else
		free(file->data);
	*file = (struct file){ 0 };
}

bool file_starts_with(const struct file *file, const char *magic)
{
	return file->bytes >= strlen(magic) && !memcmp(file->data, magic, strlen(magic));
}

bool is_one_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

bool file_is_same(const char *output, const char *input)
{
	struct stat written, source;

	if (stat(output, &written) || !S_ISREG(written.st_mode))
		return false;
	if (!strcmp(input, "-") && !fstat(STDIN_FILENO, &source) && is_one_file(&written, &source))
		return true;
	return !stat(input, &source) && is_one_file(&written, &source);
}

FILE *file_stream(const struct file *file)
{
	return must_have(fmemopen(file->data, file->bytes, "r"));
}

static bool write_file(const char *path, file_write_fn *write_content, const void *content)
{
	FILE *stream = fopen(path, "we");
	bool failed;

	if (!stream)
		return false;
	failed = !write_content(stream, content) || ferror(stream);
	return !fclose(stream) && !failed;
}

int file_replace(const char *path, file_write_fn *write_content, const void *content)
{
	char *partial = format_text("%s.%d.part", path, getpid());
	int err = 0;

	if (!write_file(partial, write_content, content) || rename(partial, path)) {
		err = fail("cannot write %s: %s", path, strerror(errno));
		unlink(partial);
	}
	free(partial);
	return err;
}

bool is_folder(const char *path)
{
	struct stat status;

	return !stat(path, &status) && S_ISDIR(status.st_mode);
}

int make_folders(const char *path)
{
	char *folder = must_have(strdup(path));
	size_t length = strlen(path);
	int err = 0;

	for (size_t end = 1; end <= length && !err; end++) {
		if (path[end] && path[end] != '/')
			continue;
		folder[end] = '\0';
		if (mkdir(folder, 0777) && errno != EEXIST)
			err = fail("cannot make the folder %s: %s", folder, strerror(errno));
		folder[end] = path[end];
	}
	free(folder);
	return err;
}

int make_folders_above(const char *path)
{
	char *copy = must_have(strdup(path));
	int err = make_folders(dirname(copy));

	free(copy);
	return err;
}
