// SPDX-License-Identifier: MIT
#include "process.h"

#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "kernels/macros.h"

#define FIRST_FD (STDERR_FILENO + 1)

pid_t fork_dependant(void)
{
	pid_t parent = getpid(), child = fork();

	if (!child && (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != parent))
		_exit(EXIT_FAILURE);
	return child;
}

int place_descriptors(int *fds, size_t count)
{
	const int end = FIRST_FD + (int)count;

	/* Out of the way first, as one may sit in another's place. */
	for (size_t i = 0; i < count; i++) {
		if (fds[i] < 0)
			continue;
		fds[i] = fcntl(fds[i], F_DUPFD, end);
		if (fds[i] < 0)
			return -1;
	}
	for (size_t i = 0; i < count; i++) {
		if (fds[i] < 0)
			close(FIRST_FD + (int)i);
		else if (dup2(fds[i], FIRST_FD + (int)i) < 0)
			return -1;
	}
	closefrom(end);
	return 0;
}

int catch_signals(void)
{
	static const int caught[] = { SIGCHLD, SIGHUP, SIGINT, SIGTERM, SIGUSR1, SIGUSR2 };
	sigset_t set;
	int fd;

	signal(SIGCHLD, SIG_DFL);
	sigemptyset(&set);
	for (size_t i = 0; i < ARRAY_SIZE(caught); i++)
		sigaddset(&set, caught[i]);
	sigprocmask(SIG_BLOCK, &set, NULL);
	fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
	if (fd < 0)
		err(EXIT_FAILURE, "signalfd");
	return fd;
}

int take_signal(int signals)
{
	struct signalfd_siginfo info;

	return read(signals, &info, sizeof(info)) == sizeof(info) ? (int)info.ssi_signo : 0;
}
