// SPDX-License-Identifier: MIT
#include "simulation.h"

#include <semaphore.h>
#include <stdlib.h>
#include <sys/eventfd.h>

#include "tools/npud/commands.h"

#define NEVER UINT64_MAX
/* So that time passes in programs that never sleep. */
#define CLOCK_READING_NS 100

struct actor {
	sem_t baton;
	uint64_t wake_ns;
	const void *awaits;
};

struct simulation simulation;

/* The lanes, which start as they are needed, and last the main thread. */
static struct actor actors[LANES + 1];
static struct actor *const main_actor = &actors[LANES];
static size_t lane_count;
static __thread struct actor *self = &actors[LANES];

static int doorbell;
static uint64_t tick_ns;

static void *lane_main(void *actor);

uint64_t device_clock_ns(void)
{
	return simulation.now_ns += CLOCK_READING_NS;
}

static struct actor *waiter_for(const void *what)
{
	for (size_t i = 0; i < lane_count; i++)
		if (actors[i].awaits == what)
			return &actors[i];
	return NULL;
}

static void wake(struct actor *actor)
{
	actor->awaits = NULL;
	actor->wake_ns = simulation.now_ns;
}

static void ring_doorbell(const struct player *player, uint32_t vector)
{
	eventfd_write(doorbell, 1);
}

static void hear_doorbell(void)
{
	struct actor *lane = waiter_for(&doorbell);
	eventfd_t rings;
	pthread_t id;

	if ((!lane && lane_count == LANES) || eventfd_read(doorbell, &rings))
		return;
	if (!lane) {
		lane = &actors[lane_count++];
		if (sem_init(&lane->baton, 0, 0) || pthread_create(&id, NULL, lane_main, lane))
			abort();
	}
	wake(lane);
}

static struct actor *next_actor(void)
{
	for (;;) {
		uint64_t next = simulation.driver ? simulation.driver() : NEVER;
		struct actor *first = main_actor;

		hear_doorbell();
		for (size_t i = 0; i < lane_count; i++)
			if (actors[i].wake_ns < first->wake_ns)
				first = &actors[i];
		if (simulation.dispatcher.ticking && tick_ns == NEVER)
			tick_ns = simulation.now_ns + TICK;
		if (tick_ns <= simulation.now_ns) {
			tick_ns = NEVER;
			dispatcher_tick(&simulation.dispatcher);
		} else if (first->wake_ns <= simulation.now_ns) {
			return first;
		} else {
			simulation.now_ns = MIN(MIN(next, tick_ns), first->wake_ns);
		}
	}
}

static void take_baton(void)
{
	while (sem_wait(&self->baton))
		continue;
}

static void wait_for(const void *what, uint64_t wake_ns)
{
	struct actor *next;

	self->awaits = what;
	self->wake_ns = wake_ns;
	next = next_actor();
	if (next == self)
		return;
	sem_post(&next->baton);
	take_baton();
}

static void *lane_main(void *actor)
{
	self = actor;
	take_baton();
	for (;;) {
		dispatcher_serve(&simulation.dispatcher);
		wait_for(&doorbell, NEVER);
	}
	return NULL;
}

void device_sleep(uint64_t ns)
{
	ns += simulation.oversleep_ns;
	simulation.oversleep_ns = 0;
	wait_for(NULL, simulation.now_ns + ns);
}

void wait_while_equal(atomic_uint *word, unsigned int value)
{
	if (*word == value)
		wait_for(word, NEVER);
}

void store_and_wake(atomic_uint *word, unsigned int value)
{
	struct actor *waiter = waiter_for(word);

	*word = value;
	if (waiter)
		wake(waiter);
}

void simulation_run(uint64_t ns)
{
	wait_for(NULL, simulation.now_ns + ns);
}

void simulation_start(const struct config *config, void *bar, struct guest_turns *guests)
{
	struct npu_proto_ring *ring = ((struct npu_proto_front *)bar)->rings;
	struct engine engine = {
		.config = config, .kind = engine_kinds, .ring = ring, .interrupt = -1
	};

	doorbell = eventfd(0, EFD_NONBLOCK);
	if (doorbell < 0 || sem_init(&main_actor->baton, 0, 0))
		abort();
	tick_ns = NEVER;
	simulation.now_ns = SECOND;
	simulation.oversleep_ns = 0;
	simulation.player = (struct player){ .memory = bar,
					     .memory_bytes = config->memory,
					     .ring_doorbell = ring_doorbell,
					     .next_tags = { ring->first_tag } };
	job_memory_use_heap(config, bar);
	dispatcher_init(&simulation.dispatcher, &engine, doorbell, guests);
	dispatcher_start(&simulation.dispatcher);
}

static bool lanes_are_idle(void)
{
	for (size_t i = 0; i < lane_count; i++)
		if (actors[i].awaits != &doorbell)
			return false;
	return true;
}

bool simulation_stop(void)
{
	struct engine *engine = &simulation.dispatcher.engine;
	uint64_t all = engine->config->program_memory;

	simulation.driver = NULL;
	engine->ring->first_tag = ~simulation.dispatcher.first_tag;
	player_kick(&simulation.player);
	simulation_run(SECOND);
	close(doorbell);
	sem_destroy(&main_actor->baton);
	if (!lanes_are_idle())
		return false;
	programs_unload_all(engine);
	if (device_memory_charge(engine->config, all))
		return false;
	device_memory_uncharge(all);
	return true;
}
