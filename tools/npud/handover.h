/* SPDX-License-Identifier: MIT */
/*
 * How listeners and parcels reach the next server: through systemd's descriptor store, or through
 * an exec. Either way they arrive by LISTEN_FDS.
 */
#ifndef NPUD_HANDOVER_H
#define NPUD_HANDOVER_H

#include <stdbool.h>
#include <stddef.h>

/* Returns how many descriptors a predecessor left, from number HANDOVER_FIRST_FD on. */
#define HANDOVER_FIRST_FD 3
int handover_receive(void);
bool handover_is_parcel(int fd);

/* Whether there is a service manager. Without one, the next two do nothing. */
bool handover_has_store(void);
void handover_store(int fd);
/* Takes it out of the store, and closes it. */
void handover_discard(int fd);

/* Becomes the program now at npud's path, or failing that this one anew. Overwrites @fds. */
_Noreturn void handover_exec(char **argv, int *fds, size_t count);

#endif
