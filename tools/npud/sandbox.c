// SPDX-License-Identifier: MIT
/* What a worker may still do once it takes a guest's commands. */
#include <err.h>
#include <seccomp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "kernels/macros.h"
#include "npud.h"
#include "util/error.h"

/* For what a load takes only while it compiles, and for the allocator's waste. */
#define WORKING_MEMORY (64 * MIB)

#ifdef NPU_SANITIZE
/* Sanitizers map terabytes, and report on standard error. */
static const bool sanitized = true;
#else
static const bool sanitized;
#endif

/* clang-format off */
static const int allowed[] = {
	SCMP_SYS(brk), SCMP_SYS(mremap), SCMP_SYS(munmap),
	SCMP_SYS(futex), SCMP_SYS(poll), SCMP_SYS(ppoll), SCMP_SYS(sched_yield),
	SCMP_SYS(clock_gettime), SCMP_SYS(clock_nanosleep), SCMP_SYS(getrandom),
	SCMP_SYS(getpid), SCMP_SYS(gettid), SCMP_SYS(exit_group),
	SCMP_SYS(restart_syscall), SCMP_SYS(rt_sigprocmask), SCMP_SYS(rt_sigreturn),
	/* Pool threads may still be starting. */
	SCMP_SYS(rseq), SCMP_SYS(set_robust_list),
};
/* clang-format on */

/* Libraries try these for facts that they can do without. */
static const int refused[] = { SCMP_SYS(open), SCMP_SYS(openat), SCMP_SYS(arch_prctl) };

struct rule {
	int call;
	unsigned int count;
	struct scmp_arg_cmp conditions[2];
};

static int cap_memory(const struct config *config)
{
	FILE *statm = fopen("/proc/self/statm", "re");
	char text[64] = "";
	struct rlimit limit;
	bool known;

	if (!statm)
		return fail(-errno, "/proc/self/statm: %m");
	known = fgets(text, sizeof(text), statm);
	fclose(statm);
	if (!known)
		return fail(-EIO, "/proc/self/statm is empty");
	if (getrlimit(RLIMIT_AS, &limit))
		return fail(-errno, "getrlimit: %m");
	limit.rlim_cur = MIN(limit.rlim_cur, strtoull(text, NULL, 10) * (uint64_t)getpagesize() +
						     config->program_memory + WORKING_MEMORY);
	limit.rlim_max = limit.rlim_cur;
	if (setrlimit(RLIMIT_AS, &limit) || setrlimit(RLIMIT_CORE, &(struct rlimit){}))
		return fail(-errno, "setrlimit: %m");
	return 0;
}

/* Private memory that cannot be executed, and no process but its own. */
static int add_conditional_rules(scmp_filter_ctx filter)
{
	struct scmp_arg_cmp data_only = SCMP_A2(SCMP_CMP_MASKED_EQ, PROT_EXEC, 0);
	struct scmp_arg_cmp private =
		SCMP_A3(SCMP_CMP_MASKED_EQ, MAP_SHARED | MAP_ANONYMOUS, MAP_ANONYMOUS);
	const struct rule rules[] = {
		{ SCMP_SYS(mmap), 2, { data_only, private } },
		{ SCMP_SYS(mprotect), 1, { data_only } },
		{ SCMP_SYS(madvise), 1, { SCMP_A2(SCMP_CMP_EQ, MADV_DONTNEED) } },
		{ SCMP_SYS(madvise), 1, { SCMP_A2(SCMP_CMP_EQ, MADV_HUGEPAGE) } },
		{ SCMP_SYS(madvise), 1, { SCMP_A2(SCMP_CMP_EQ, MADV_NOHUGEPAGE) } },
		{ SCMP_SYS(madvise), 1, { SCMP_A2(SCMP_CMP_EQ, MADV_POPULATE_WRITE) } },
		{ SCMP_SYS(prctl), 1, { SCMP_A0(SCMP_CMP_EQ, PR_SET_NAME) } },
		{ SCMP_SYS(tgkill), 1, { SCMP_A0(SCMP_CMP_EQ, getpid()) } },
	};
	int error = 0;

	for (size_t i = 0; !error && i < ARRAY_SIZE(rules); i++)
		error = seccomp_rule_add_array(filter, SCMP_ACT_ALLOW, rules[i].call,
					       rules[i].count, rules[i].conditions);
	return error;
}

static int allow_on(scmp_filter_ctx filter, int call, int fd)
{
	return seccomp_rule_add(filter, SCMP_ACT_ALLOW, call, 1, SCMP_A0(SCMP_CMP_EQ, fd));
}

static int add_rules(scmp_filter_ctx filter, const struct config *config)
{
	int error = add_conditional_rules(filter);

	for (size_t i = 0; !error && i < ARRAY_SIZE(allowed); i++)
		error = seccomp_rule_add(filter, SCMP_ACT_ALLOW, allowed[i], 0);
	for (size_t i = 0; !error && i < ARRAY_SIZE(refused); i++)
		error = seccomp_rule_add(filter, SCMP_ACT_ERRNO(EACCES), refused[i], 0);
	for (int i = 0; !error && i < NPU_PROTO_ENGINES; i++)
		error = allow_on(filter, SCMP_SYS(read), WORKER_FD_DOORBELLS + i) ?:
				allow_on(filter, SCMP_SYS(write), WORKER_FD_INTERRUPTS + i);
	if (!error)
		error = allow_on(filter, SCMP_SYS(write), WORKER_FD_NOTES);
	if (!error && config->fault_injection)
		error = seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(setitimer), 0);
	if (!error && sanitized)
		error = allow_on(filter, SCMP_SYS(write), STDERR_FILENO);
	return error;
}

/* An OpenCL driver opens files, maps code and may start a linker. No useful filter allows that. */
static int stay_unfiltered(void)
{
	warnx("with the gpu engine, the worker has no system call filter and no cap on its memory");
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || setrlimit(RLIMIT_CORE, &(struct rlimit){}))
		return fail(-errno, "cannot give up privileges: %m");
	return 0;
}

int sandbox_enter(const struct config *config)
{
	scmp_filter_ctx filter;
	int error;

	for (uint32_t i = 0; i < NPU_PROTO_ENGINES; i++)
		if (config_has_engine(config, i) && engine_kinds[i].uses_opencl)
			return stay_unfiltered();
	error = sanitized ? 0 : cap_memory(config);
	if (error)
		return error;
	/* A trap, so that the crash handler can name the guilty command. */
	filter = seccomp_init(sanitized ? SCMP_ACT_ERRNO(EPERM) : SCMP_ACT_TRAP);
	if (!filter)
		return fail_no_memory();
	error = seccomp_attr_set(filter, SCMP_FLTATR_CTL_TSYNC, 1);
	error = error ?: seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS);
	error = error ?: add_rules(filter, config);
	error = error ?: seccomp_load(filter);
	seccomp_release(filter);
	return error ? fail(error, "seccomp: %s", strerror(-error)) : 0;
}
