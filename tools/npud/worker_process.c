// SPDX-License-Identifier: MIT
#include "worker_process.h"

#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "process.h"
#include "util/error.h"

/* A new image has new addresses, so that crashing one worker teaches nothing about the next. */
static void exec_worker(const struct config *config, int fds[WORKER_FD_END])
{
	char **old = config->argv, **argv, option[32];
	size_t count = 0;
	sigset_t none;

	while (old[count])
		count++;
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	unsetenv("NOTIFY_SOCKET");
	snprintf(option, sizeof(option), "--worker=%" PRIu64,
		 config->has_heap ? config->memory / MIB : 0);
	argv = calloc(count + 2, sizeof(*argv));
	if (argv && !place_descriptors(fds + WORKER_FD_FIRST, WORKER_FD_END - WORKER_FD_FIRST)) {
		argv[0] = old[0];
		argv[1] = option;
		memcpy(argv + 2, old + 1, (count - 1) * sizeof(*argv));
		execv(RUNNING_PROGRAM, argv);
	}
	warn("cannot start a worker");
	_exit(EXIT_FAILURE);
}

int worker_process_start(struct worker_process *worker, const struct config *config,
			 int fds[WORKER_FD_END])
{
	int ends[2], error = 0;
	pid_t pid;

	if (pipe2(ends, O_CLOEXEC))
		return fail(-errno, "pipe: %m");
	fds[WORKER_FD_NOTES] = ends[1];
	pid = fork_dependant();
	if (!pid)
		exec_worker(config, fds);
	if (pid < 0) {
		error = fail(-errno, "fork: %m");
		close(ends[0]);
	} else {
		*worker = (struct worker_process){ .pid = pid, .notes = ends[0] };
	}
	close(ends[1]);
	return error;
}

int worker_process_stop(struct worker_process *worker)
{
	int status = 0;

	if (worker->notes < 0)
		return 0;
	kill(worker->pid, SIGKILL);
	kill(-worker->pid, SIGKILL); /* what an OpenCL driver has started */
	waitpid(worker->pid, &status, 0);
	close(worker->notes);
	*worker = (struct worker_process){ .notes = -1 };
	return status;
}
