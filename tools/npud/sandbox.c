// SPDX-License-Identifier: MIT
#include "sandbox.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "dma_channel.h"
#include "kernels/macros.h"
#include "npud.h"
#include "sandbox_files.h"
#include "sandbox_opencl.h"
#include "util/error.h"

/* For what a load takes only while it compiles, and for the allocator's waste. */
#define WORKING_MEMORY (64 * MIB)
/* Beside its packed weights, a program reserves addresses for the originals, and for alignment. */
#define ADDRESSES_PER_PROGRAM_BYTE 3
/* For an OpenCL driver's compiler and threads. */
#define OPENCL_MEMORY (2048 * MIB)
#define OPENCL_MEMORY_PER_CPU (64 * MIB)

/* The kernel takes a descriptor from the low half of its register. */
#define RAM_FD_MASK (UINT32_MAX & ~(RAM_FD_COUNT - 1))
_Static_assert(RAM_FD_FIRST % RAM_FD_COUNT == 0 && RAM_FD_FIRST >= WORKER_FD_END, "a mask will do");

#ifdef NPU_SANITIZE
/* Sanitizers map terabytes, and report on standard error. */
static const bool sanitized = true;
#else
static const bool sanitized;
#endif

static bool watches_ram;

/* clang-format off */
static const int allowed[] = {
	SCMP_SYS(brk), SCMP_SYS(munmap),
	SCMP_SYS(futex), SCMP_SYS(poll), SCMP_SYS(ppoll), SCMP_SYS(sched_yield),
	SCMP_SYS(epoll_wait), SCMP_SYS(epoll_pwait),
	SCMP_SYS(clock_gettime), SCMP_SYS(clock_nanosleep), SCMP_SYS(getrandom),
	SCMP_SYS(getpid), SCMP_SYS(gettid), SCMP_SYS(getcpu), SCMP_SYS(exit_group),
	SCMP_SYS(restart_syscall), SCMP_SYS(rt_sigprocmask), SCMP_SYS(rt_sigreturn),
	/* Threads may still be starting. */
	SCMP_SYS(rseq), SCMP_SYS(set_robust_list),
};
/* clang-format on */

/* Libraries try these for facts that they can do without. */
static const int refused[] = { SCMP_SYS(open), SCMP_SYS(openat), SCMP_SYS(arch_prctl) };

/* So that nothing else that the worker opens gets one of those numbers. */
static int reserve_ram_fds(void)
{
	for (int fd = RAM_FD_FIRST; fd < RAM_FD_FIRST + RAM_FD_COUNT; fd++)
		if (fcntl(WORKER_FD_DOORBELLS, F_DUPFD_CLOEXEC, fd) != fd)
			return fail(-EMFILE, "descriptor %d cannot be had", fd);
	return 0;
}

int sandbox_watch_ram(void)
{
	struct filter filter = filter_create(SCMP_ACT_ALLOW);
	int result = reserve_ram_fds();

	filter_add_if(&filter, SCMP_ACT_NOTIFY, SCMP_SYS(mmap),
		      SCMP_A4(SCMP_CMP_MASKED_EQ, RAM_FD_MASK, RAM_FD_FIRST));
	if (!result)
		result = filter_load(&filter);
	if (!result)
		result = seccomp_notify_fd(filter.context);
	seccomp_release(filter.context);
	watches_ram = result >= 0;
	return result;
}

/* In bytes: all that is mapped, and the part that is private and writable. */
static int measure_memory(uint64_t *all, uint64_t *data)
{
	FILE *statm = fopen("/proc/self/statm", "re");
	char text[128] = "", *rest = text;
	bool known;

	if (!statm)
		return fail(-errno, "/proc/self/statm: %m");
	known = fgets(text, sizeof(text), statm);
	fclose(statm);
	if (!known)
		return fail(-EIO, "/proc/self/statm is empty");
	*all = strtoull(rest, &rest, 10) * (uint64_t)getpagesize();
	for (int field = 2; field <= 6; field++)
		*data = strtoull(rest, &rest, 10) * (uint64_t)getpagesize();
	return 0;
}

static int lower_limit(int resource, uint64_t value)
{
	struct rlimit limit;

	if (getrlimit(resource, &limit))
		return fail(-errno, "getrlimit: %m");
	limit.rlim_max = limit.rlim_cur = MIN(limit.rlim_cur, value);
	return setrlimit(resource, &limit) ? fail(-errno, "setrlimit: %m") : 0;
}

static int cap_memory(const struct config *config)
{
	/* Copies of the guest's buffers may take this much, and so may views of them. */
	uint64_t buffers = config->has_heap ? 0 : config->memory;
	uint64_t growth =
		ADDRESSES_PER_PROGRAM_BYTE * config->program_memory + WORKING_MEMORY + buffers;
	uint64_t all = 0, data = 0;
	int error = measure_memory(&all, &data);

	if (error)
		return error;
	/* A GPU's driver reserves addresses for all of the card's memory and the host's. */
	if (sandbox_admits_opencl(config))
		return lower_limit(RLIMIT_DATA, data + growth + OPENCL_MEMORY +
							OPENCL_MEMORY_PER_CPU * get_nprocs());
	error = lower_limit(RLIMIT_DATA, data + growth);
	return error ? error : lower_limit(RLIMIT_AS, all + growth + buffers);
}

/* Private memory that cannot be executed, and what the supervisor allows of the guest's. */
static void allow_memory(struct filter *filter)
{
	static const int advice[] = { MADV_DONTNEED, MADV_HUGEPAGE, MADV_NOHUGEPAGE,
				      MADV_POPULATE_WRITE };
	struct scmp_arg_cmp data_only = SCMP_A2(SCMP_CMP_MASKED_EQ, PROT_EXEC, 0);

	allow_if(filter, mmap, data_only,
		 SCMP_A3(SCMP_CMP_MASKED_EQ, MAP_SHARED | MAP_ANONYMOUS, MAP_ANONYMOUS));
	if (watches_ram)
		allow_if(filter, mmap, SCMP_A4(SCMP_CMP_MASKED_EQ, RAM_FD_MASK, RAM_FD_FIRST));
	allow_if(filter, mprotect, data_only);
	for (size_t i = 0; i < ARRAY_SIZE(advice); i++)
		allow_if(filter, madvise, SCMP_A2(SCMP_CMP_EQ, advice[i]));
}

static void allow_read_write(struct filter *filter, int fd)
{
	allow_if(filter, read, SCMP_A0(SCMP_CMP_EQ, fd));
	allow_if(filter, write, SCMP_A0(SCMP_CMP_EQ, fd));
}

static void allow_descriptors(struct filter *filter)
{
	for (int i = 0; i < NPU_PROTO_ENGINES; i++) {
		allow_read_write(filter, WORKER_FD_DOORBELLS + i);
		allow_if(filter, write, SCMP_A0(SCMP_CMP_EQ, WORKER_FD_INTERRUPTS + i));
	}
	allow_if(filter, write, SCMP_A0(SCMP_CMP_EQ, WORKER_FD_NOTES));
	allow_read_write(filter, WORKER_FD_DMA + DMA_FD_REQUESTS);
	allow_read_write(filter, WORKER_FD_DMA + DMA_FD_UNMAPS);
	if (sanitized)
		allow_if(filter, write, SCMP_A0(SCMP_CMP_EQ, STDERR_FILENO));
}

/* A service has none, and may not even call capset(). */
static int drop_capabilities(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct held[_LINUX_CAPABILITY_U32S_3] = {};
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {};

	if (!syscall(SYS_capget, &header, held) && !memcmp(held, none, sizeof(none)))
		return 0;
	if (syscall(SYS_capset, &header, none))
		return fail(-errno, "cannot give up capabilities: %m");
	return 0;
}

int sandbox_check(const struct config *config)
{
	return sandbox_admits_opencl(config) ? sandbox_files_check() : 0;
}

int sandbox_prepare(const struct config *config)
{
	int error = lower_limit(RLIMIT_CORE, 0);

	if (!error)
		error = drop_capabilities();
	if (error)
		return error;
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
		return fail(-errno, "cannot give up privileges: %m");
	if (!sandbox_admits_opencl(config))
		return 0;
	/* A group that its children cannot leave, so that they are killed with it. */
	if (setsid() < 0)
		return fail(-errno, "setsid: %m");
	return sandbox_files_restrict(sandbox_opencl_needs_linker());
}

/* The filter lets it write to any descriptor that it has, and those two lead to the host's log. */
static int close_log(void)
{
	int null = open("/dev/null", O_RDWR | O_CLOEXEC);

	if (null < 0 || dup2(null, STDOUT_FILENO) < 0 || dup2(null, STDERR_FILENO) < 0)
		return fail(-errno, "/dev/null: %m");
	close(null);
	return 0;
}

int sandbox_enter(const struct config *config)
{
	bool opencl = sandbox_admits_opencl(config);
	/* A trap lets the crash handler name the guilty command. A driver may try other ways. */
	uint32_t otherwise = opencl ? SCMP_ACT_ERRNO(ENOSYS) : SCMP_ACT_TRAP;
	struct filter filter;
	int error = sanitized ? 0 : cap_memory(config);

	if (error)
		return error;
	filter = filter_create(sanitized && !opencl ? SCMP_ACT_ERRNO(EPERM) : otherwise);
	filter_set(&filter, SCMP_FLTATR_CTL_TSYNC, 1);
	filter_add_calls(&filter, SCMP_ACT_ALLOW, allowed, ARRAY_SIZE(allowed));
	/* A shared mapping could grow over the rest of its file. realloc() can do without. */
	filter_add(&filter, SCMP_ACT_ERRNO(EACCES), SCMP_SYS(mremap), NULL, 0);
	allow_if(&filter, prctl, SCMP_A0(SCMP_CMP_EQ, PR_SET_NAME));
	allow_if(&filter, tgkill, SCMP_A0(SCMP_CMP_EQ, getpid()));
	if (config->fault_injection)
		filter_add(&filter, SCMP_ACT_ALLOW, SCMP_SYS(setitimer), NULL, 0);
	if (opencl) {
		sandbox_allow_opencl(&filter);
	} else {
		filter_add_calls(&filter, SCMP_ACT_ERRNO(EACCES), refused, ARRAY_SIZE(refused));
		allow_memory(&filter);
		allow_descriptors(&filter);
	}
	error = filter_load(&filter);
	seccomp_release(filter.context);
	return !error && opencl && !sanitized ? close_log() : error;
}
