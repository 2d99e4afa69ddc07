// SPDX-License-Identifier: MIT
#include "backends/gpu/cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "kernels/macros.h"
#include "util/arena.h"
#include "util/error.h"

#define CACHE_VERSION 1
#define MAX_CACHE_BYTES (256 << 20)
#define BLOCK_BYTES 4096
#define KEY_DIGITS 32
#define TEMPORARY_SUFFIX ".XXXXXX"
#define MAX_ENTRY_BYTES (64 << 20)

/* The data follows. */
struct header {
	char magic[4];
	uint32_t version;
	XXH128_hash_t key;
	uint64_t bytes;
	uint64_t checksum;
};

struct entry {
	char name[KEY_DIGITS + sizeof(TEMPORARY_SUFFIX)];
	time_t used;
	off_t bytes;
};

XXH128_hash_t gpu_cache_key(const struct gpu_device *device, const void *data, size_t bytes)
{
	const char *texts[] = { device->platform, device->name, device->driver_version,
				device->options };
	XXH64_hash_t seed = 0;

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		seed = XXH3_64bits_withSeed(texts[i], strlen(texts[i]), seed);
	return XXH3_128bits_withSeed(data, bytes, seed);
}

static struct header header_of(XXH128_hash_t key, const void *data, size_t bytes)
{
	return (struct header){ .magic = "NPUG",
				.version = CACHE_VERSION,
				.key = key,
				.bytes = bytes,
				.checksum = XXH3_64bits(data, bytes) };
}

bool gpu_cache_folder(char path[PATH_MAX])
{
	static const struct {
		const char *variable, *below;
	} places[] = {
		{ "NPU_CACHE_DIR", "" },
		{ "XDG_CACHE_HOME", "/npu" },
		{ "HOME", "/.cache/npu" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		const char *folder = secure_getenv(places[i].variable);

		if (folder && *folder)
			return snprintf(path, PATH_MAX, "%s%s/opencl", folder, places[i].below) <
			       PATH_MAX;
	}
	return false;
}

static bool find_path(char path[PATH_MAX], XXH128_hash_t key, const char *suffix)
{
	char folder[PATH_MAX];

	return gpu_cache_folder(folder) &&
	       snprintf(path, PATH_MAX, "%s/%016" PRIx64 "%016" PRIx64 "%s", folder, key.high64,
			key.low64, suffix) < PATH_MAX;
}

static void *read_entry(int fd, XXH128_hash_t key, size_t *bytes)
{
	struct header header, expected;
	struct stat status;
	void *data;

	/* An entry is code, so another user's is not run. */
	if (fstat(fd, &status) || status.st_uid != geteuid() ||
	    read(fd, &header, sizeof(header)) != sizeof(header) || !header.bytes ||
	    header.bytes > MAX_ENTRY_BYTES)
		return NULL;
	*bytes = header.bytes;
	data = malloc(*bytes);
	if (data && read(fd, data, *bytes) == (ssize_t)*bytes) {
		expected = header_of(key, data, *bytes);
		if (!memcmp(&header, &expected, sizeof(header)))
			return data;
	}
	free(data);
	return NULL;
}

void *gpu_cache_read(XXH128_hash_t key, size_t *bytes)
{
	char path[PATH_MAX];
	int fd = find_path(path, key, "") ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
	void *data;

	if (fd < 0)
		return NULL;
	data = read_entry(fd, key, bytes);
	if (data)
		futimens(fd, NULL);
	close(fd);
	return data;
}

void gpu_cache_make_parents(char *path)
{
	for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		mkdir(path, 0700);
		*slash = '/';
	}
}

static int fail_write(char *path, int cause)
{
	errno = cause;
	return fail(-cause, "kernels cannot be cached in %s: %m", dirname(path));
}

int gpu_cache_write(XXH128_hash_t key, const void *data, size_t bytes)
{
	struct header header = header_of(key, data, bytes);
	struct iovec parts[] = { { &header, sizeof(header) }, { (void *)data, bytes } };
	char path[PATH_MAX], temporary[PATH_MAX];
	bool is_whole;
	int fd, cause;

	if (!find_path(path, key, "") || !find_path(temporary, key, TEMPORARY_SUFFIX))
		return fail(-ENOENT, "kernels cannot be cached: NPU_CACHE_DIR names no folder");
	gpu_cache_make_parents(path);
	fd = mkostemp(temporary, O_CLOEXEC);
	if (fd < 0)
		return fail_write(path, errno);
	/* A short write sets no cause. */
	errno = ENOSPC;
	is_whole = writev(fd, parts, 2) == (ssize_t)(sizeof(header) + bytes);
	if (!close(fd) && is_whole && !rename(temporary, path))
		return 0;
	cause = errno;
	unlink(temporary);
	return fail_write(path, cause);
}

/* A writer that was killed leaves a temporary file, which counts too. */
static bool is_entry_name(const char *name)
{
	return strspn(name, "0123456789abcdef") == KEY_DIGITS &&
	       (!name[KEY_DIGITS] ||
		(name[KEY_DIGITS] == '.' && strlen(name + KEY_DIGITS) == strlen(TEMPORARY_SUFFIX)));
}

static int newest_first(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;

	return (a->used < b->used) - (a->used > b->used);
}

static void trim_folder(DIR *folder, struct arena *arena)
{
	struct entry *entries = NULL;
	uint32_t count = 0;
	off_t kept = 0;

	for (const struct dirent *file; (file = readdir(folder));) {
		struct entry entry;
		struct stat status;

		if (!is_entry_name(file->d_name) ||
		    fstatat(dirfd(folder), file->d_name, &status, AT_SYMLINK_NOFOLLOW))
			continue;
		entry = (struct entry){ .name = "",
					.used = status.st_mtime,
					.bytes = ROUND_UP(status.st_size + 1, BLOCK_BYTES) };
		memcpy(entry.name, file->d_name, strlen(file->d_name));
		if (arena_append(arena, entries, count, entry))
			return;
	}
	if (entries)
		qsort(entries, count, sizeof(*entries), newest_first);
	for (uint32_t i = 0; i < count; i++) {
		kept += entries[i].bytes;
		if (kept > MAX_CACHE_BYTES)
			unlinkat(dirfd(folder), entries[i].name, 0);
	}
}

void gpu_cache_trim(void)
{
	struct arena arena = {};
	char path[PATH_MAX];
	DIR *folder;

	if (!gpu_cache_folder(path))
		return;
	folder = opendir(path);
	if (!folder)
		return;
	trim_folder(folder, &arena);
	arena_free(&arena);
	closedir(folder);
}
