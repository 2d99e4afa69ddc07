// SPDX-License-Identifier: MIT
#include "sandbox_files.h"

#include <err.h>
#include <fcntl.h>
#include <glob.h>
#include <linux/landlock.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "backends/gpu/cache.h"
#include "kernels/macros.h"
#include "util/error.h"

/* Before it, no file could move between two folders, as in a driver's cache. Linux 5.19. */
#define LEAST_VERSION 2

/* What later versions add. Older headers lack them. */
#define ACCESS_TRUNCATE (UINT64_C(1) << 14) /* version 3 */
#define ACCESS_IOCTL (UINT64_C(1) << 15) /* version 5 */
#define SCOPE_SOCKETS_AND_SIGNALS UINT64_C(3) /* version 6 */

struct ruleset_attributes {
	uint64_t files;
	uint64_t network;
	uint64_t scoped;
};

#define ACCESS_OF_VERSION_2 ((LANDLOCK_ACCESS_FS_REFER << 1) - 1)
#define ACCESS_OF_A_FILE                                             \
	(LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_FILE | \
	 LANDLOCK_ACCESS_FS_WRITE_FILE | ACCESS_TRUNCATE | ACCESS_IOCTL)

#define READ (LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR)
#define WRITE (READ | LANDLOCK_ACCESS_FS_WRITE_FILE | ACCESS_TRUNCATE)
#define DRIVE (WRITE | ACCESS_IOCTL)
#define EXECUTE (READ | LANDLOCK_ACCESS_FS_EXECUTE)
#define MANAGE                                                               \
	(WRITE | LANDLOCK_ACCESS_FS_MAKE_REG | LANDLOCK_ACCESS_FS_MAKE_DIR | \
	 LANDLOCK_ACCESS_FS_REMOVE_FILE | LANDLOCK_ACCESS_FS_REMOVE_DIR |    \
	 LANDLOCK_ACCESS_FS_REFER)

static const struct {
	uint64_t access;
	const char *pattern;
} system_paths[] = {
	/* The nodes for computing, and not those for displays. */
	{ DRIVE, "/dev/{dri/renderD*,nvidiactl,nvidia[0-9]*,nvidia-uvm,kfd,mali[0-9]*}" },
	{ WRITE, "/dev/null" },
	{ READ, "/dev/{zero,urandom}" },
	{ LANDLOCK_ACCESS_FS_READ_DIR, "/dev/dri" },

	{ READ, "/{lib,lib64,usr/lib,usr/lib64,usr/share}" },
	{ READ, "/usr/local/{lib,lib64,share,nvidia,cuda}" },
	{ READ, "/opt/{rocm*,amdgpu*,intel}" },
	{ READ, "/etc/{ld.so.cache,OpenCL}" },

	{ READ, "/proc/{cpuinfo,meminfo,devices,driver/nvidia*,sys/vm/mmap_min_addr}" },
	{ READ, "/sys/devices/{system,pci*,platform,virtual/kfd}" },
	{ READ, "/sys/{bus/pci/devices,class/drm,module/nvidia*}" },
	{ READ, "/proc/self" },
	/* NVIDIA's driver gives up if it cannot name its threads there. */
	{ WRITE, "/proc/self/task" },
};

/* The linker, and the loader that starts it. */
static const char linker_paths[] = "{/usr/bin/{,*-}ld{,.*},/lib{,64}/ld-linux*}";

/* Lists of further places that the operator has libraries in. */
static const char *const library_variables[] = { "LD_LIBRARY_PATH", "OCL_ICD_VENDORS",
						 "OCL_ICD_FILENAMES" };

/* Where drivers keep what they compile. Each gets a folder in libnpu's cache, unless it is set. */
static const struct {
	const char *variable;
	const char *folder;
} driver_caches[] = {
	{ "POCL_CACHE_DIR", "pocl" },
	{ "CUDA_CACHE_PATH", "cuda" },
	{ "MESA_SHADER_CACHE_DIR", "mesa" },
	{ "NEO_CACHE_DIR", "neo" },
	{ "TMPDIR", "tmp" },
};

struct ruleset {
	int fd;
	uint64_t handled;
	int error; /* the first */
};

static int landlock_version(void)
{
	int version =
		(int)syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);

	if (version < LEAST_VERSION)
		return fail(
			-ENOTSUP,
			"the gpu engine cannot be confined: it needs the Landlock of Linux 5.19 "
			"or later, with landlock among the kernel's lsm= (%s)",
			version < 0 ? strerror(errno) : "this one is older");
	return version;
}

static bool make_folder(const char *path)
{
	char inside[PATH_MAX];

	if (snprintf(inside, sizeof(inside), "%s/", path) >= PATH_MAX)
		return false;
	gpu_cache_make_parents(inside);
	return !access(inside, W_OK);
}

int sandbox_files_check(void)
{
	int version = landlock_version();
	char cache[PATH_MAX];

	if (version < 0)
		return version;
	if (!gpu_cache_folder(cache) || !make_folder(cache))
		warnx("the gpu engine has no cache, without which some drivers cannot compile: "
		      "set NPU_CACHE_DIR to a folder that npud can write");
	return 0;
}

/* A path that this host lacks needs no rule. */
static void allow(struct ruleset *ruleset, uint64_t access, const char *path)
{
	struct landlock_path_beneath_attr rule = {
		.allowed_access = access & ruleset->handled,
		.parent_fd = open(path, O_PATH | O_CLOEXEC),
	};
	struct stat status;

	if (rule.parent_fd < 0)
		return;
	if (fstat(rule.parent_fd, &status) || !S_ISDIR(status.st_mode))
		rule.allowed_access &= ACCESS_OF_A_FILE;
	if (syscall(SYS_landlock_add_rule, ruleset->fd, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) &&
	    !ruleset->error)
		ruleset->error = fail(-errno, "Landlock: %s: %m", path);
	/* A rule is tied to an inode, and /proc makes a new one for a name that is not held open.
	 */
	if (strncmp(path, "/proc/", 6) != 0)
		close(rule.parent_fd);
}

static void allow_matches(struct ruleset *ruleset, uint64_t access, const char *pattern)
{
	glob_t found;

	if (glob(pattern, GLOB_BRACE | GLOB_NOSORT, NULL, &found))
		return;
	for (size_t i = 0; i < found.gl_pathc; i++)
		allow(ruleset, access, found.gl_pathv[i]);
	globfree(&found);
}

static void allow_libraries(struct ruleset *ruleset, const char *list)
{
	char *copy = list ? strdup(list) : NULL, *rest = copy;

	while (rest) {
		const char *path = strsep(&rest, ":");

		if (*path == '/')
			allow(ruleset, READ, path);
	}
	free(copy);
}

static void allow_caches(struct ruleset *ruleset)
{
	char cache[PATH_MAX], inside[PATH_MAX + 8];
	bool has_cache = gpu_cache_folder(cache) && make_folder(cache);

	if (has_cache)
		allow(ruleset, MANAGE, cache);
	unsetenv("TMPDIR"); /* which holds others' files */
	for (size_t i = 0; i < ARRAY_SIZE(driver_caches); i++) {
		const char *chosen = getenv(driver_caches[i].variable);

		if (chosen && *chosen) {
			make_folder(chosen);
			allow(ruleset, MANAGE, chosen);
		} else if (has_cache) {
			snprintf(inside, sizeof(inside), "%s/%s", cache, driver_caches[i].folder);
			make_folder(inside);
			setenv(driver_caches[i].variable, inside, true);
		}
	}
}

int sandbox_files_restrict(bool with_linker)
{
	int version = landlock_version();
	struct ruleset_attributes attributes = {
		.files = ACCESS_OF_VERSION_2 | (version >= 3 ? ACCESS_TRUNCATE : 0) |
			 (version >= 5 ? ACCESS_IOCTL : 0),
		.scoped = version >= 6 ? SCOPE_SOCKETS_AND_SIGNALS : 0,
	};
	struct ruleset ruleset = { .handled = attributes.files };

	if (version < 0)
		return version;
	ruleset.fd = (int)syscall(SYS_landlock_create_ruleset, &attributes, sizeof(attributes), 0);
	if (ruleset.fd < 0)
		return fail(-errno, "Landlock: %m");
	for (size_t i = 0; i < ARRAY_SIZE(system_paths); i++)
		allow_matches(&ruleset, system_paths[i].access, system_paths[i].pattern);
	for (size_t i = 0; i < ARRAY_SIZE(library_variables); i++)
		allow_libraries(&ruleset, getenv(library_variables[i]));
	if (with_linker)
		allow_matches(&ruleset, EXECUTE, linker_paths);
	allow_caches(&ruleset);
	if (!ruleset.error && syscall(SYS_landlock_restrict_self, ruleset.fd, 0))
		ruleset.error = fail(-errno, "Landlock: %m");
	close(ruleset.fd);
	return ruleset.error;
}
