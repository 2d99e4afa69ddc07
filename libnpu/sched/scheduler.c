// SPDX-License-Identifier: MIT
#include "sched/scheduler.h"

#include <dlfcn.h>
#include <omp.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "sched/cpus.h"
#include "sched/pool.h"
#include "util/error.h"
#include "util/fork.h"

enum pool_use {
	POOL_UNUSED,
	POOL_WANTED,
	POOL_STARTING,
	POOL_RESERVED,
};

struct scheduler {
	npu_schedule_fn schedule;
	void *user;
	_Atomic enum pool_use pool_use;
	struct pool_reservation reservation;
	char shortfall[128];
	uint32_t threads;
	bool is_lent; /* the threads are the application's, and so is their fate after fork() */
	unsigned int generation; /* of the process that made it */
};

/* One more than the generation of the process that first used OpenMP, whose threads no child has.
 */
static atomic_uint openmp_owner;

static void openmp_run(void *user, npu_worker_fn work, void *job, uint32_t workers)
{
	/* A team of constant size is one that the runtime keeps. It may still grant fewer. */
#pragma omp parallel num_threads(scheduler_threads(user))
	if ((uint32_t)omp_get_thread_num() < workers)
		work(job, (uint32_t)omp_get_thread_num());
}

/* Its threads go on running its code after dlclose() has let go of this library. */
static void keep_openmp_loaded(void)
{
	Dl_info library;

	if (dladdr((void *)omp_get_thread_num, &library))
		dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

static int use_openmp(struct scheduler *scheduler)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	const unsigned int self = fork_generation() + 1;
	unsigned int owner = 0;

	if (!atomic_compare_exchange_strong(&openmp_owner, &owner, self) && owner != self)
		return fail(
			-ENOTSUP,
			"OpenMP was in use before fork(), which it does not survive; use the pool");
	pthread_once(&once, keep_openmp_loaded);
	scheduler->schedule = openmp_run;
	scheduler->user = scheduler;
	return 0;
}

static void run_on_pool(void *user, npu_worker_fn work, void *job, uint32_t workers)
{
	const struct scheduler *scheduler = user;

	if (scheduler->pool_use == POOL_RESERVED)
		pool_run(&scheduler->reservation, work, job, workers);
	else
		work(job, 0);
}

static int use_pool(struct scheduler *scheduler)
{
	scheduler->pool_use = scheduler->threads > 1 ? POOL_WANTED : POOL_UNUSED;
	scheduler->schedule = run_on_pool;
	scheduler->user = scheduler;
	return 0;
}

static int choose(struct scheduler *scheduler, const struct npu_plan_options *options)
{
	const char *name = options->scheduler;

	if (options->schedule) {
		if (name)
			return fail(-EINVAL, "both scheduler '%s' and a callback are given", name);
		scheduler->schedule = options->schedule;
		scheduler->user = options->schedule_user;
		scheduler->is_lent = true;
		return 0;
	}
	if (!name || !strcmp(name, "pool"))
		return use_pool(scheduler);
	if (!strcmp(name, "openmp"))
		return use_openmp(scheduler);
	if (strcmp(name, "single") != 0)
		return fail(-EINVAL, "unknown scheduler '%s'; there are single, pool and openmp",
			    name);
	scheduler->threads = 1;
	return 0;
}

int scheduler_create(const struct npu_plan_options *options, struct scheduler **created)
{
	const uint32_t threads = options->threads ?: cpus_available();
	struct scheduler *scheduler;
	int err;

	if (options->threads > NPU_MAX_THREADS)
		return fail(-E2BIG, "%u threads are more than the limit of %d", options->threads,
			    NPU_MAX_THREADS);
	scheduler = calloc(1, sizeof(*scheduler));
	if (!scheduler)
		return fail_no_memory();
	scheduler->generation = fork_generation();
	scheduler->threads = MIN(threads, NPU_MAX_THREADS);
	err = choose(scheduler, options);
	if (err) {
		free(scheduler);
		return err;
	}
	*created = scheduler;
	return 0;
}

static bool has_threads(const struct scheduler *scheduler)
{
	return scheduler->is_lent || scheduler->generation == fork_generation();
}

void scheduler_destroy(struct scheduler *scheduler)
{
	if (scheduler)
		pool_release(&scheduler->reservation);
	free(scheduler);
}

void scheduler_start(struct scheduler *scheduler)
{
	enum pool_use wanted = POOL_WANTED;

	if (scheduler->pool_use != wanted || !has_threads(scheduler) ||
	    !atomic_compare_exchange_strong(&scheduler->pool_use, &wanted, POOL_STARTING))
		return;
	if (pool_reserve(scheduler->threads, &scheduler->reservation))
		snprintf(scheduler->shortfall, sizeof(scheduler->shortfall), "%s",
			 npu_last_error());
	scheduler->pool_use = POOL_RESERVED;
}

const char *scheduler_shortfall(const struct scheduler *scheduler)
{
	if (scheduler->pool_use != POOL_RESERVED || !*scheduler->shortfall)
		return NULL;
	return scheduler->shortfall;
}

uint32_t scheduler_threads(const struct scheduler *scheduler)
{
	return scheduler->threads;
}

static void run_on_threads(struct scheduler *scheduler, const struct task_list *list)
{
	struct tasks tasks;

	tasks_init(&tasks, list);
	scheduler->schedule(scheduler->user, tasks_work, &tasks, list->workers);
}

void scheduler_run_list(struct scheduler *scheduler, const struct task_list *list)
{
	if (list->workers > 1 && list->count > 1 && scheduler->threads > 1 &&
	    has_threads(scheduler)) {
		struct task_list dealt = *list;

		dealt.workers = (uint32_t)MIN(MIN(list->count, list->workers), scheduler->threads);
		run_on_threads(scheduler, &dealt);
		return;
	}
	if (list->begin)
		list->begin(list->context, 0);
	for (size_t task = 0; task < list->count; task++)
		list->run(list->context, task, 0);
}

void scheduler_run(struct scheduler *scheduler, task_fn run, void *context, size_t count)
{
	scheduler_run_list(scheduler, &(struct task_list){ .run = run,
							   .context = context,
							   .count = count,
							   .workers = scheduler->threads });
}
