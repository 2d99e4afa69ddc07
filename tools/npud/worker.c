// SPDX-License-Identifier: MIT
/* The process that runs a guest's commands. Its threads all start before the sandbox closes. */
#include "worker.h"

#include <err.h>
#include <errno.h>
#include <malloc.h>
#include <npu/plan.h>
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "commands.h"
#include "dispatcher.h"
#include "kernels/isa.h"
#include "npud.h"
#include "sandbox.h"
#include "sched/cpus.h"

#define SIGNAL_STACK_SIZE (64 * 1024)

struct engine_threads {
	struct dispatcher dispatcher;
	int epoll; /* in which idle lanes wait, so that a doorbell wakes only one */
};

static struct engine_threads engines[NPU_PROTO_ENGINES];
static uint32_t engine_count;
static struct guest_turns guests;
static sem_t thread_is_ready;

void worker_send_note(enum worker_note note)
{
	uint8_t byte = note;

	if (write(WORKER_FD_NOTES, &byte, 1) != 1)
		_exit(EXIT_FAILURE);
}

void worker_freeze(uint64_t ns)
{
	for (uint32_t i = 0; i < engine_count; i++)
		pthread_mutex_lock(&engines[i].dispatcher.lock);
	device_sleep(ns);
	for (uint32_t i = 0; i < engine_count; i++)
		pthread_mutex_unlock(&engines[i].dispatcher.lock);
}

static void blame_and_exit(int number)
{
	if (current_job)
		store_shared(current_job->engine->ring->fault_tag, current_job->command.tag);
	_exit(128 + number);
}

static void catch_crashes(void)
{
	static const int crashes[] = { SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP, SIGSYS };
	struct sigaction action = { .sa_handler = blame_and_exit, .sa_flags = SA_ONSTACK };

	for (size_t i = 0; i < ARRAY_SIZE(crashes); i++)
		sigaction(crashes[i], &action, NULL);
}

static void *lane_main(void *argument)
{
	struct engine_threads *engine = argument;
	char signal_stack[SIGNAL_STACK_SIZE];
	struct epoll_event event;

	sigaltstack(&(stack_t){ .ss_sp = signal_stack, .ss_size = sizeof(signal_stack) }, NULL);
	sem_post(&thread_is_ready);
	for (;;)
		if (epoll_wait(engine->epoll, &event, 1, -1) > 0)
			dispatcher_serve(&engine->dispatcher);
	return NULL;
}

static void *ticker_main(void *argument)
{
	struct dispatcher *dispatcher = &((struct engine_threads *)argument)->dispatcher;

	sem_post(&thread_is_ready);
	for (;;) {
		wait_while_equal(&dispatcher->ticking, false);
		device_sleep(TICK);
		dispatcher_tick(dispatcher);
	}
	return NULL;
}

static void start_threads(struct engine_threads *engine, void *(*main)(void *), uint32_t count)
{
	pthread_t id;

	for (uint32_t i = 0; i < count; i++) {
		errno = pthread_create(&id, NULL, main, engine);
		if (errno)
			err(EXIT_FAILURE, "cannot start the threads of the %s engine",
			    engine->dispatcher.engine.kind->name);
	}
	while (count)
		count -= !sem_wait(&thread_is_ready);
}

static void create_engine(const struct config *config, uint32_t number, struct npu_proto_ring *ring)
{
	struct engine_threads *threads = &engines[engine_count++];
	struct engine engine = { .config = config,
				 .kind = &engine_kinds[number],
				 .ring = ring,
				 .interrupt = WORKER_FD_INTERRUPTS + (int)number };
	int doorbell = WORKER_FD_DOORBELLS + (int)number;
	/* Each write is an edge, so the count never has to be read. */
	struct epoll_event event = { .events = EPOLLIN | EPOLLET };

	if (config->threads > 1 && pool_reserve(config->threads, &engine.pool))
		warnx("%s", npu_last_error());
	dispatcher_init(&threads->dispatcher, &engine, doorbell,
			engine.kind->uses_opencl ? NULL : &guests);
	threads->epoll = epoll_create1(EPOLL_CLOEXEC);
	if (threads->epoll < 0 || epoll_ctl(threads->epoll, EPOLL_CTL_ADD, doorbell, &event))
		err(EXIT_FAILURE, "cannot watch the doorbell of the %s engine", engine.kind->name);
	start_threads(threads, lane_main, LANES);
	start_threads(threads, ticker_main, 1);
}

static void join_other_guests(const struct config *config)
{
	uint32_t at_once = cpus_available() / config->threads;

	if (guest_turns_join(&guests, WORKER_FD_GUEST_TABLE, MAX(at_once, 1)))
		errx(EXIT_FAILURE, "cannot use the table of guests: %s", npu_last_error());
	close(WORKER_FD_GUEST_TABLE);
}

int worker_main(const struct config *config)
{
	struct npu_proto_ring *rings;

	prctl(PR_SET_NAME, "npud-worker");
	/* Each further malloc arena would reserve address space, which is what is capped. */
	mallopt(M_ARENA_MAX, 1);
	catch_crashes();
	isa_enable(ISAS_ALL, true); /* while the system may still be asked */
	join_other_guests(config);
	if (sandbox_prepare(config))
		errx(EXIT_FAILURE, "cannot prepare the sandbox: %s", npu_last_error());
	rings = job_memory_init(config);
	if (!rings)
		errx(EXIT_FAILURE, "cannot reach the guest's memory: %s", npu_last_error());

	sem_init(&thread_is_ready, 0, 0);
	for (uint32_t i = 0; i < NPU_PROTO_ENGINES; i++)
		if (config_has_engine(config, i))
			create_engine(config, i, &rings[i]);
	close(STDIN_FILENO); /* not earlier: libseccomp takes a listener with number 0 for none */
	if (sandbox_enter(config))
		errx(EXIT_FAILURE, "cannot enter the sandbox: %s", npu_last_error());
	worker_send_note(NOTE_READY);
	for (uint32_t i = 0; i < engine_count; i++)
		dispatcher_start(&engines[i].dispatcher);
	for (;;)
		poll(NULL, 0, -1);
}
