// SPDX-License-Identifier: MIT
#include "sched/pool.h"

#include <pthread.h>
#include <string.h>

#include "kernels/macros.h"
#include "sched/cpus.h"
#include "sched/prefetch.h"
#include "sched/spin_wait.h"
#include "util/error.h"
#include "util/signals.h"

#define MAX_WORKERS (NPU_MAX_THREADS - 1)
#define SET_BITS 64
#define SET_WORDS DIV_ROUND_UP(MAX_WORKERS, SET_BITS)

enum worker_state {
	WORKER_IDLE,
	WORKER_OFFERED, /* until the worker accepts, or the caller takes the offer back */
	WORKER_BUSY,
	WORKER_DISMISSED,
};

struct worker {
	_Alignas(2 * CACHE_LINE) npu_worker_fn work;
	void *job;
	uint32_t index;
	struct spin_word state;
	pthread_t thread;
};

static struct pool {
	/* A caller owns the workers whose bits it has cleared. */
	_Alignas(CACHE_LINE) _Atomic uint64_t unclaimed[SET_WORDS];
	atomic_uint callers;
	atomic_uint started;
	atomic_uint capacity; /* threads that can run at once, callers included */

	/* Under the lock. */
	uint32_t reserved; /* workers, by all reservations */
	struct cpu_mask cpus; /* of all that have reserved */
	int refusal; /* why the system allows no more threads, or 0 */

	struct worker workers[MAX_WORKERS];
} pool;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static uint32_t epoch = 1;

static void *worker_main(void *opaque)
{
	struct worker *worker = opaque;

	pthread_setname_np(pthread_self(), "npu-worker");
	for (;;) {
		uint32_t state = spin_wait_while(&worker->state, WORKER_IDLE);

		if (state == WORKER_DISMISSED)
			return NULL;
		if (!atomic_compare_exchange_strong(&worker->state.value, &state, WORKER_BUSY))
			continue;
		worker->work(worker->job, worker->index);
		spin_store_and_wake(&worker->state, WORKER_IDLE);
	}
}

static uint32_t fair_share(uint32_t callers)
{
	const uint32_t threads = MAX(pool.capacity / callers, 1);

	return MIN(threads - 1, DIV_ROUND_UP(pool.started, callers));
}

/* The lowest first, so that a lone caller gives a worker the same rows in every layer. */
static uint64_t claim_workers(_Atomic uint64_t *unclaimed, uint32_t most)
{
	uint64_t free = atomic_load_explicit(unclaimed, memory_order_relaxed), rest;

	do {
		rest = free;
		for (uint32_t i = 0; rest && i < most; i++)
			rest &= rest - 1;
	} while (rest != free && !atomic_compare_exchange_weak(unclaimed, &free, rest));
	return free ^ rest;
}

/* The workers that one caller has claimed. */
struct team {
	uint64_t claimed[SET_WORDS];
	struct worker *members[MAX_WORKERS];
	uint32_t count;
};

static void claim_team(struct team *team, uint32_t most)
{
	team->count = 0;
	for (size_t word = 0; word < SET_WORDS; word++) {
		uint64_t set = team->count < most ?
				       claim_workers(&pool.unclaimed[word], most - team->count) :
				       0;

		for (team->claimed[word] = set; set; set &= set - 1)
			team->members[team->count++] =
				&pool.workers[word * SET_BITS + (size_t)__builtin_ctzll(set)];
	}
}

/* Each step is taken for all, so that their cache lines travel at the same time. */
static void offer(const struct team *team, npu_worker_fn work, void *job)
{
	for (uint32_t i = 0; i < team->count; i++)
		prefetch_to_write(team->members[i]);
	for (uint32_t i = 0; i < team->count; i++) {
		struct worker *worker = team->members[i];

		worker->work = work;
		worker->job = job;
		worker->index = i + 1;
		atomic_store_explicit(&worker->state.value, WORKER_OFFERED, memory_order_release);
	}
	/* A full fence. GCC refuses the standard one under ThreadSanitizer, which needs neither. */
	__sync_synchronize();
	for (uint32_t i = 0; i < team->count; i++)
		spin_wake(&team->members[i]->state);
}

/* A worker that is late holds nobody up. */
static void finish_with(const struct team *team)
{
	bool has_waited = true;

	for (uint32_t i = 0; i < team->count; i++) {
		struct spin_word *word = &team->members[i]->state;
		uint32_t state;

		for (uint32_t k = i + 1; has_waited && k < team->count; k++)
			__builtin_prefetch(team->members[k]);
		state = atomic_load_explicit(&word->value, memory_order_acquire);
		if (state == WORKER_OFFERED)
			atomic_compare_exchange_strong(&word->value, &state, WORKER_IDLE);
		has_waited = state == WORKER_BUSY;
		if (has_waited)
			spin_wait_while(word, WORKER_BUSY);
	}
}

void pool_run(const struct pool_reservation *reservation, npu_worker_fn work, void *job,
	      uint32_t workers)
{
	struct team team;
	uint32_t share;

	if (reservation->epoch != epoch) {
		work(job, 0);
		return;
	}
	share = fair_share(atomic_fetch_add(&pool.callers, 1) + 1);
	claim_team(&team, MIN(share, workers - 1));
	offer(&team, work, job);
	work(job, 0);
	finish_with(&team);
	for (size_t word = 0; word < SET_WORDS; word++)
		if (team.claimed[word])
			atomic_fetch_or(&pool.unclaimed[word], team.claimed[word]);
	atomic_fetch_sub(&pool.callers, 1);
}

static void dismiss_workers(uint32_t first, uint32_t end)
{
	for (uint32_t i = first; i < end; i++)
		spin_store_and_wake(&pool.workers[i].state, WORKER_DISMISSED);
	for (uint32_t i = first; i < end; i++) {
		pthread_join(pool.workers[i].thread, NULL);
		pool.workers[i].state.value = WORKER_IDLE;
	}
}

static void start_workers(uint32_t wanted)
{
	const uint32_t first = pool.started;
	uint32_t end = first;
	sigset_t old;

	block_signals_but_faults(&old);
	while (!pool.refusal && end < wanted) {
		struct worker *worker = &pool.workers[end];

		pool.refusal = pthread_create(&worker->thread, NULL, worker_main, worker);
		end += !pool.refusal;
	}
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	/* At a limit on threads, the application must still be able to start its own. */
	if (pool.refusal) {
		dismiss_workers((first + end) / 2, end);
		end = (first + end) / 2;
	}
	for (uint32_t i = first; i < end; i++)
		atomic_fetch_or(&pool.unclaimed[i / SET_BITS], UINT64_C(1) << i % SET_BITS);
	pool.started = end;
}

/* Threads that are pinned to CPUs of their own each bring theirs. */
static void spread_workers(uint32_t first, const struct cpu_mask *inherited)
{
	if (!memcmp(inherited, &pool.cpus, sizeof(pool.cpus)))
		return;
	for (uint32_t i = first; i < pool.started; i++)
		pthread_setaffinity_np(pool.workers[i].thread, sizeof(pool.cpus), pool.cpus.sets);
}

static void lock_pool(void)
{
	pthread_mutex_lock(&lock);
}

static void unlock_pool(void)
{
	pthread_mutex_unlock(&lock);
}

static void forget_workers(void)
{
	if (pool.reserved)
		memset(&pool, 0, sizeof(pool));
	epoch++;
	unlock_pool();
}

static __attribute__((constructor)) void watch_forks(void)
{
	pthread_atfork(lock_pool, unlock_pool, forget_workers);
}

int pool_reserve(uint32_t threads, struct pool_reservation *reservation)
{
	const struct cpu_mask own = cpus_of_thread();
	struct cpu_mask before;
	uint32_t started, usable;
	int refusal;

	lock_pool();
	*reservation = (struct pool_reservation){ .workers = threads - 1, .epoch = epoch };
	pool.reserved += reservation->workers;
	before = pool.cpus;
	CPU_OR_S(sizeof(own), pool.cpus.sets, pool.cpus.sets, own.sets);
	spread_workers(0, &before);
	usable = cpus_usable(&pool.cpus);
	pool.capacity = MIN(MAX(MAX(pool.capacity, usable), threads), NPU_MAX_THREADS);
	started = pool.started;
	start_workers(MIN(pool.reserved, pool.capacity - 1));
	spread_workers(started, &own);
	started = pool.started;
	refusal = pool.refusal;
	unlock_pool();
	if (started < reservation->workers)
		return fail(-refusal, "only %u of %u threads run, as no more can start: %s",
			    started + 1, threads, strerror(refusal));
	return 0;
}

void pool_release(struct pool_reservation *reservation)
{
	if (reservation->epoch != epoch || !reservation->workers)
		return;
	lock_pool();
	pool.reserved -= reservation->workers;
	if (!pool.reserved) {
		dismiss_workers(0, pool.started);
		memset(&pool, 0, offsetof(struct pool, workers));
	}
	unlock_pool();
	*reservation = (struct pool_reservation){};
}
