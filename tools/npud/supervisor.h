/* SPDX-License-Identifier: MIT */
/*
 * The process that serves one guest. SIGUSR1 and SIGUSR2 make it leave the device to a successor.
 * After the other signals that end it, the guest knows that nobody serves the device.
 */
#ifndef NPUD_SUPERVISOR_H
#define NPUD_SUPERVISOR_H

#include "config.h"
#include "parcel.h"

/* The exit status when the guest is still there, in its parcel. */
#define EXIT_GUEST_WAITS 3

/* Both return the process's exit status. */
int supervise_new_guest(const struct config *config, int guest_table, enum transport_kind transport,
			int connection, struct parcel parcel);
int supervise_saved_guest(const struct config *config, int guest_table, int parcel_holder);

#endif
