/* SPDX-License-Identifier: MIT */
/*
 * One of npud's engines in this process, in made-up time. It stands in for npud's waiting.c: only
 * one thread runs at a time, and the clock jumps when all wait. So every run is the same.
 */
#ifndef DEVICE_SIMULATION_H
#define DEVICE_SIMULATION_H

#include "player.h"
#include "tools/npud/dispatcher.h"

struct simulation {
	struct dispatcher dispatcher;
	struct player player; /* for all that does not wait */
	uint64_t now_ns; /* to add to it is to freeze the device */
	uint64_t oversleep_ns; /* the next layer is this much longer */
	/* Called whenever a thread waits, on that thread. Returns when to be called at the latest.
	 */
	uint64_t (*driver)(void);
};

extern struct simulation simulation;

/* The BAR has config->memory bytes, and its first_tag is set. */
void simulation_start(const struct config *config, void *bar, struct guest_turns *guests);
void simulation_run(uint64_t ns);
/* Returns false if that leaves a lane busy or memory charged. */
bool simulation_stop(void);

#endif
