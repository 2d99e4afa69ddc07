// SPDX-License-Identifier: MIT
#include "handover.h"

#include <err.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include "process.h"

_Static_assert(HANDOVER_FIRST_FD == SD_LISTEN_FDS_START, "systemd passes them from there on");

int handover_receive(void)
{
	int count = sd_listen_fds(true);

	if (count < 0)
		errx(EXIT_FAILURE, "LISTEN_FDS: %s", strerror(-count));
	return count;
}

bool handover_is_parcel(int fd)
{
	return sd_is_socket(fd, AF_UNIX, SOCK_SEQPACKET, false) > 0;
}

bool handover_has_store(void)
{
	return getenv("NOTIFY_SOCKET");
}

/* A socket's inode names it, in this server and in the next. */
static void tell_store(const char *order, int fd, unsigned int fds_to_send)
{
	struct stat status = {};
	char text[64];
	int result;

	fstat(fd, &status);
	snprintf(text, sizeof(text), "%s=1\nFDNAME=socket-%ju", order, (uintmax_t)status.st_ino);
	result = sd_pid_notify_with_fds(0, false, text, &fd, fds_to_send);
	if (result < 0)
		warnx("cannot reach the descriptor store, so a restart will end guests' devices: %s",
		      strerror(-result));
}

void handover_store(int fd)
{
	tell_store("FDSTORE", fd, 1);
}

void handover_discard(int fd)
{
	tell_store("FDSTOREREMOVE", fd, 0);
	close(fd);
}

static int set_number(const char *variable, size_t number)
{
	char text[24];

	snprintf(text, sizeof(text), "%zu", number);
	return setenv(variable, text, true);
}

/* Where npud was started from. The link has a suffix once an upgrade has replaced the file. */
static void find_program(char path[PATH_MAX])
{
	static const char suffix[] = " (deleted)";
	ssize_t length = readlink(RUNNING_PROGRAM, path, PATH_MAX - 1);
	const ssize_t stem = length - (ssize_t)strlen(suffix);

	path[length < 0 ? 0 : length] = '\0';
	if (stem > 0 && !strcmp(path + stem, suffix))
		path[stem] = '\0';
}

void handover_exec(char **argv, int *fds, size_t count)
{
	char path[PATH_MAX];

	find_program(path);
	if (place_descriptors(fds, count) || set_number("LISTEN_PID", (size_t)getpid()) ||
	    (count && set_number("LISTEN_FDS", count)))
		err(EXIT_FAILURE, "cannot hand over");
	execv(path, argv);
	warn("the old version goes on: %s", path);
	execv(RUNNING_PROGRAM, argv);
	err(EXIT_FAILURE, "cannot start again");
}
