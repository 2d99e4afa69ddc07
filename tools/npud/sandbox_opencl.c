// SPDX-License-Identifier: MIT
/*
 * Landlock does not judge a file's mode or owner, nor, in older kernels, signals and truncation.
 * So the calls and arguments that would reach those are left out here.
 */
#include "sandbox_opencl.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>

/* clang-format off */
static const int allowed[] = {
	SCMP_SYS(mmap), SCMP_SYS(mprotect), SCMP_SYS(madvise), SCMP_SYS(memfd_create),
	SCMP_SYS(get_mempolicy),

	SCMP_SYS(read), SCMP_SYS(readv), SCMP_SYS(pread64), SCMP_SYS(write), SCMP_SYS(writev),
	SCMP_SYS(pwrite64), SCMP_SYS(lseek), SCMP_SYS(close), SCMP_SYS(dup), SCMP_SYS(dup2),
	SCMP_SYS(dup3), SCMP_SYS(ftruncate), SCMP_SYS(fsync), SCMP_SYS(fdatasync),
	SCMP_SYS(getdents64), SCMP_SYS(pipe2), SCMP_SYS(eventfd2), SCMP_SYS(pselect6),

	SCMP_SYS(stat), SCMP_SYS(lstat), SCMP_SYS(fstat), SCMP_SYS(newfstatat), SCMP_SYS(statx),
	SCMP_SYS(statfs), SCMP_SYS(fstatfs), SCMP_SYS(access), SCMP_SYS(faccessat),
	SCMP_SYS(faccessat2), SCMP_SYS(readlink), SCMP_SYS(readlinkat), SCMP_SYS(getcwd),

	SCMP_SYS(mkdir), SCMP_SYS(mkdirat), SCMP_SYS(rmdir), SCMP_SYS(unlink), SCMP_SYS(unlinkat),
	SCMP_SYS(rename), SCMP_SYS(renameat), SCMP_SYS(renameat2), SCMP_SYS(umask),

	SCMP_SYS(exit), SCMP_SYS(rt_sigaction), SCMP_SYS(sigaltstack), SCMP_SYS(nanosleep),
	SCMP_SYS(clock_getres), SCMP_SYS(gettimeofday), SCMP_SYS(getrusage), SCMP_SYS(times),
	SCMP_SYS(getuid), SCMP_SYS(geteuid), SCMP_SYS(getgid), SCMP_SYS(getegid), SCMP_SYS(uname),
	SCMP_SYS(sysinfo), SCMP_SYS(sched_getaffinity),
	SCMP_SYS(sched_get_priority_max), SCMP_SYS(sched_get_priority_min),
};

static const int for_a_linker[] = {
	SCMP_SYS(vfork), SCMP_SYS(execve), SCMP_SYS(wait4), SCMP_SYS(arch_prctl),
	SCMP_SYS(set_tid_address),
};
/* clang-format on */

/* The second byte of a request names the driver. Those of terminals, sockets and files are out. */
static const uint8_t ioctl_types[] = {
	'd', /* DRM */
	'F', /* NVIDIA */
	0x00, /* NVIDIA's unified memory */
	'K', /* AMD's compute */
	0x80, /* Arm's Mali */
};

/* Not F_SETOWN, which aims signals. NVIDIA's driver locks its cache. */
static const int fcntl_commands[] = { F_DUPFD, F_DUPFD_CLOEXEC, F_GETFD, F_SETFD,
				      F_GETFL, F_SETFL,		F_SETLK };

/* PoCL, which runs kernels on the CPU, is the driver that does not link them itself. */
bool sandbox_opencl_needs_linker(void)
{
	static const char *const variables[] = { "OCL_ICD_FILENAMES", "OCL_ICD_VENDORS" };
	glob_t found;

	for (size_t i = 0; i < ARRAY_SIZE(variables); i++) {
		const char *drivers = getenv(variables[i]);

		if (drivers && strstr(drivers, "pocl"))
			return true;
	}
	if (glob("/etc/OpenCL/vendors/*pocl*", 0, NULL, &found))
		return false;
	globfree(&found);
	return true;
}

static void allow_files(struct filter *filter)
{
	/* O_TRUNC would empty a file that is opened only to be read. */
	allow_if(filter, openat, SCMP_A2(SCMP_CMP_MASKED_EQ, O_TRUNC, 0));
	allow_if(filter, openat, SCMP_A2(SCMP_CMP_MASKED_EQ, O_ACCMODE, O_WRONLY));
	allow_if(filter, openat, SCMP_A2(SCMP_CMP_MASKED_EQ, O_ACCMODE, O_RDWR));
	/* Only an open file, and to the present. */
	allow_if(filter, utimensat, SCMP_A1(SCMP_CMP_EQ, 0), SCMP_A2(SCMP_CMP_EQ, 0));
	for (size_t i = 0; i < ARRAY_SIZE(ioctl_types); i++)
		allow_if(filter, ioctl, SCMP_A1(SCMP_CMP_MASKED_EQ, 0xff00, ioctl_types[i] << 8));
	for (size_t i = 0; i < ARRAY_SIZE(fcntl_commands); i++)
		allow_if(filter, fcntl, SCMP_A1(SCMP_CMP_EQ, fcntl_commands[i]));
}

/* The C library falls back on clone() from clone3(), whose flags a filter cannot see. */
static void allow_clone(struct filter *filter, uint32_t required, uint32_t optional)
{
	allow_if(filter, clone, SCMP_A0(SCMP_CMP_MASKED_EQ, ~(uint64_t)optional, required));
}

void sandbox_allow_opencl(struct filter *filter)
{
	filter_add_calls(filter, SCMP_ACT_ALLOW, allowed, ARRAY_SIZE(allowed));
	allow_files(filter);
	allow_if(filter, prlimit64, SCMP_A0(SCMP_CMP_EQ, 0));
	allow_if(filter, prctl, SCMP_A0(SCMP_CMP_EQ, PR_GET_NAME));
	allow_clone(filter, CLONE_VM | CLONE_SIGHAND | CLONE_THREAD,
		    CLONE_FS | CLONE_FILES | CLONE_SYSVSEM | CLONE_SETTLS | CLONE_PARENT_SETTID |
			    CLONE_CHILD_CLEARTID);
	if (!sandbox_opencl_needs_linker())
		return;
	filter_add_calls(filter, SCMP_ACT_ALLOW, for_a_linker, ARRAY_SIZE(for_a_linker));
	allow_clone(filter, CLONE_VM | CLONE_VFORK | SIGCHLD, 0);
}
