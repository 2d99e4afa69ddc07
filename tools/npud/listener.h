/* SPDX-License-Identifier: MIT */
/* The sockets that QEMUs connect to. These exit if they fail. */
#ifndef NPUD_LISTENER_H
#define NPUD_LISTENER_H

#include <stdbool.h>
#include <sys/types.h>

/* For the owner, and for the group unless that is NO_GROUP. */
int listener_create(const char *path, gid_t group);
/* Whether a predecessor's socket is still the one at the path. If so, it is now the group's. */
bool listener_take_over(int fd, const char *path, gid_t group);

#endif
