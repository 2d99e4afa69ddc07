// SPDX-License-Identifier: MIT
#include "sandbox.h"

#include <err.h>
#include <fcntl.h>
#include <seccomp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "dma_channel.h"
#include "kernels/macros.h"
#include "npud.h"
#include "util/error.h"

/* For what a load takes only while it compiles, and for the allocator's waste. */
#define WORKING_MEMORY (64 * MIB)
/* Beside its packed weights, a program reserves addresses for the originals, and for alignment. */
#define ADDRESSES_PER_PROGRAM_BYTE 3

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
	SCMP_SYS(getpid), SCMP_SYS(gettid), SCMP_SYS(exit_group),
	SCMP_SYS(restart_syscall), SCMP_SYS(rt_sigprocmask), SCMP_SYS(rt_sigreturn),
	/* Threads may still be starting. */
	SCMP_SYS(rseq), SCMP_SYS(set_robust_list),
};
/* clang-format on */

/*
 * Libraries try these and can do without. With mremap(), a shared mapping could grow over the rest
 * of its file.
 */
static const int refused[] = { SCMP_SYS(open), SCMP_SYS(openat), SCMP_SYS(arch_prctl),
			       SCMP_SYS(mremap) };

/* Keeps the first error, so that rules can be added with no check between. */
struct filter {
	scmp_filter_ctx context;
	int error;
};

#define add_rule(filter, action, call, ...)                                          \
	add_rule_array(filter, action, call, (struct scmp_arg_cmp[]){ __VA_ARGS__ }, \
		       ARRAY_SIZE(((struct scmp_arg_cmp[]){ __VA_ARGS__ })))
#define allow_if(filter, name, ...) add_rule(filter, SCMP_ACT_ALLOW, SCMP_SYS(name), __VA_ARGS__)

static void add_rule_array(struct filter *filter, uint32_t action, int call,
			   const struct scmp_arg_cmp *conditions, unsigned int count)
{
	if (!filter->error)
		filter->error =
			seccomp_rule_add_array(filter->context, action, call, count, conditions);
}

static void add_calls(struct filter *filter, uint32_t action, const int *calls, size_t count)
{
	for (size_t i = 0; i < count; i++)
		add_rule_array(filter, action, calls[i], NULL, 0);
}

static void set_attribute(struct filter *filter, enum scmp_filter_attr attribute, uint32_t value)
{
	if (!filter->error)
		filter->error = seccomp_attr_set(filter->context, attribute, value);
}

static struct filter new_filter(uint32_t otherwise)
{
	struct filter filter = { .context = seccomp_init(otherwise) };

	if (!filter.context)
		filter.error = -ENOMEM;
	set_attribute(&filter, SCMP_FLTATR_API_SYSRAWRC, 1);
	set_attribute(&filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS);
	return filter;
}

static int load_filter(struct filter *filter)
{
	int error = filter->error ? filter->error : seccomp_load(filter->context);

	return error ? fail(error, "seccomp: %s", strerror(-error)) : 0;
}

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
	struct filter filter = new_filter(SCMP_ACT_ALLOW);
	int result = reserve_ram_fds();

	add_rule(&filter, SCMP_ACT_NOTIFY, SCMP_SYS(mmap),
		 SCMP_A4(SCMP_CMP_MASKED_EQ, RAM_FD_MASK, RAM_FD_FIRST));
	if (!result)
		result = load_filter(&filter);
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

	if (!error)
		error = lower_limit(RLIMIT_DATA, data + growth);
	if (!error)
		error = lower_limit(RLIMIT_AS, all + growth + buffers);
	return error;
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

/* An OpenCL driver opens files, maps code and may start a linker. No useful filter allows that. */
static int stay_unfiltered(void)
{
	warnx("with the gpu engine, the worker has no system call filter and no cap on its memory");
	return 0;
}

int sandbox_prepare(const struct config *config)
{
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
		return fail(-errno, "cannot give up privileges: %m");
	return lower_limit(RLIMIT_CORE, 0);
}

int sandbox_enter(const struct config *config)
{
	struct filter filter;
	int error;

	if (sandbox_admits_opencl(config))
		return stay_unfiltered();
	error = sanitized ? 0 : cap_memory(config);
	if (error)
		return error;
	/* A trap, so that the crash handler can name the guilty command. */
	filter = new_filter(sanitized ? SCMP_ACT_ERRNO(EPERM) : SCMP_ACT_TRAP);
	set_attribute(&filter, SCMP_FLTATR_CTL_TSYNC, 1);
	add_calls(&filter, SCMP_ACT_ALLOW, allowed, ARRAY_SIZE(allowed));
	add_calls(&filter, SCMP_ACT_ERRNO(EACCES), refused, ARRAY_SIZE(refused));
	allow_memory(&filter);
	allow_descriptors(&filter);
	allow_if(&filter, prctl, SCMP_A0(SCMP_CMP_EQ, PR_SET_NAME));
	allow_if(&filter, tgkill, SCMP_A0(SCMP_CMP_EQ, getpid()));
	if (config->fault_injection)
		add_rule_array(&filter, SCMP_ACT_ALLOW, SCMP_SYS(setitimer), NULL, 0);
	error = load_filter(&filter);
	seccomp_release(filter.context);
	return error;
}
