// SPDX-License-Identifier: MIT
#include "listener.h"

#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include "config.h"

#define DRAFT_SUFFIX "~"

static mode_t socket_mode(gid_t group)
{
	return group == NO_GROUP ? 0600 : 0660;
}

static struct sockaddr_un socket_address(const char *path, const char *suffix)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	size_t room = sizeof(address.sun_path);

	if ((size_t)snprintf(address.sun_path, room, "%s%s", path, suffix) >= room)
		errx(EXIT_FAILURE, "%s: the path is too long for a socket", path);
	return address;
}

static int new_socket(void)
{
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (fd < 0)
		err(EXIT_FAILURE, "socket");
	return fd;
}

/* Clears away a socket that nobody listens on, and nothing else. */
static void remove_stale(const struct sockaddr_un *address)
{
	const char *path = address->sun_path;
	struct stat status;
	int probe;

	if (lstat(path, &status))
		return;
	if (!S_ISSOCK(status.st_mode))
		errx(EXIT_FAILURE, "%s exists and is not a socket", path);
	probe = new_socket();
	if (!connect(probe, (const struct sockaddr *)address, sizeof(*address)) || errno == EAGAIN)
		errx(EXIT_FAILURE, "%s is in use by another server", path);
	if (errno != ECONNREFUSED || unlink(path))
		err(EXIT_FAILURE, "%s", path);
	close(probe);
}

/* The socket gets its name last, so whoever sees the name can connect. */
int listener_create(const char *path, gid_t group)
{
	struct sockaddr_un final = socket_address(path, "");
	struct sockaddr_un draft = socket_address(path, DRAFT_SUFFIX);
	int fd = new_socket(), error = 0;
	mode_t old_mask;

	remove_stale(&final);
	remove_stale(&draft);
	old_mask = umask(0777 & ~socket_mode(group));
	if (bind(fd, (struct sockaddr *)&draft, sizeof(draft)))
		err(EXIT_FAILURE, "%s", path);
	umask(old_mask);
	if (lchown(draft.sun_path, (uid_t)-1, group) || listen(fd, SOMAXCONN) ||
	    link(draft.sun_path, final.sun_path))
		error = errno;
	unlink(draft.sun_path);
	errno = error;
	if (error)
		err(EXIT_FAILURE, "%s", path);
	return fd;
}

bool listener_take_over(int fd, const char *path, gid_t group)
{
	/* A socket remembers the name that it was bound to. */
	struct sockaddr_un draft = socket_address(path, DRAFT_SUFFIX);
	struct stat status;

	if (sd_is_socket_unix(fd, SOCK_STREAM, true, draft.sun_path, 0) <= 0 ||
	    lstat(path, &status) || !S_ISSOCK(status.st_mode))
		return false;
	if (lchown(path, (uid_t)-1, group) || chmod(path, socket_mode(group)))
		err(EXIT_FAILURE, "%s", path);
	return true;
}
