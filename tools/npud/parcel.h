/* SPDX-License-Identifier: MIT */
/*
 * A guest's descriptors, kept in flight in a socket pair. Whoever has the holder keeps them all
 * open, with one descriptor that stays the same while the contents change.
 */
#ifndef NPUD_PARCEL_H
#define NPUD_PARCEL_H

#include <stdint.h>

#include "message.h"

struct parcel {
	int holder;
	int sender; /* travels in the parcel */
};

/* No version may change this, so that each can tell a guest that it cannot take it over. */
struct parcel_label {
	uint32_t format;
	uint32_t protocol;
	uint32_t state_size;
	uint32_t life_offset; /* in the BAR */
};

/* Errors are negative errno values. */
int parcel_create(struct parcel *parcel);
/* Replaces the contents. After an error there are none. */
int parcel_pack(const struct parcel *parcel, const struct parcel_label *label,
		const struct message_fds *contents);
/* Needs only the holder. Gives copies of the contents, which stay inside. -ENODATA for none. */
int parcel_open(struct parcel *parcel, struct parcel_label *label, struct message_fds *contents);
void parcel_empty(const struct parcel *parcel);
/* Ends the connection that it holds, for a guest that nobody will serve again. */
void parcel_hang_up(int holder);

#endif
