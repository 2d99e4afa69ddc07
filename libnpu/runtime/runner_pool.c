// SPDX-License-Identifier: MIT
/* Lends runners to threads. The lock is never held while one is made, resized or run. */
#include <npu/runner_pool.h>
#include <pthread.h>
#include <stdlib.h>
#include <time.h>

#include "runtime/runner.h"
#include "util/fork.h"
#include "util/sized.h"

#define NS_PER_SECOND 1000000000
/* How often a thread that waits asks should_stop(). */
#define WAIT_SLICE_NS 20000000

struct entry {
	struct npu_runner *runner; /* NULL until its first taker has made it */
	bool is_taken;
	pthread_t taker;
	LIST_ENTRY(entry) link;
};

struct waiter {
	TAILQ_ENTRY(waiter) link;
};

struct npu_runner_pool {
	struct npu_model *model;
	struct npu_plan_options options;
	struct arena arena; /* of the options' texts */
	struct fork_handler at_fork;

	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct npu_plan *plan;
	struct entry keeper; /* its taker makes the plan, and its runner has the state */
	LIST_HEAD(, entry) entries; /* the last to be given back comes first */
	TAILQ_HEAD(, waiter) waiters; /* for the keeper */
	bool has_state; /* in any signature that has been used */
	bool has_lost_state;
};

/* The child has one thread, and what the others had taken is in the middle of a call. */
static void forget_other_threads(struct npu_runner_pool *pool)
{
	for (struct entry *entry = LIST_FIRST(&pool->entries); entry;
	     entry = LIST_NEXT(entry, link)) {
		if (!entry->is_taken || pthread_equal(entry->taker, pthread_self()))
			continue;
		if (entry == &pool->keeper && pool->has_state)
			pool->has_lost_state = true;
		entry->runner = NULL;
		entry->is_taken = false;
	}
	TAILQ_INIT(&pool->waiters);
	pthread_cond_init(&pool->changed, NULL);
}

static void lock_across_fork(void *object, enum fork_phase phase)
{
	struct npu_runner_pool *pool = object;

	if (phase == FORK_PREPARE) {
		pthread_mutex_lock(&pool->lock);
		return;
	}
	if (phase == FORK_CHILD)
		forget_other_threads(pool);
	pthread_mutex_unlock(&pool->lock);
}

/* A plan of nothing still opens the back ends and the scheduler. */
static int check_options(const struct npu_plan_options *options)
{
	struct npu_plan *plan = NULL;
	struct npu_model *empty;
	struct graph *graph;
	int err = model_create(&empty);

	if (!err)
		err = network_add_graph(&empty->network, &graph);
	if (!err)
		err = npu_plan_create(empty, options, &plan);
	npu_plan_destroy(plan);
	npu_model_destroy(empty);
	return err;
}

static int keep_options(struct npu_runner_pool *pool, const struct npu_plan_options *given)
{
	int err = plan_options_copy(&pool->options, given, &pool->arena);

	if (err)
		return err;
	if (pool->options.shape_count)
		return fail(-EINVAL, "a pool gets its shapes when a runner is taken");
	return check_options(&pool->options);
}

int npu_runner_pool_create(struct npu_model *model, const struct npu_plan_options *options,
			   struct npu_runner_pool **made)
{
	struct npu_runner_pool *pool = calloc(1, sizeof(*pool));
	int err;

	*made = NULL;
	if (!pool)
		return fail_no_memory();
	pool->model = model_get(model);
	pthread_mutex_init(&pool->lock, NULL);
	pthread_cond_init(&pool->changed, NULL);
	TAILQ_INIT(&pool->waiters);
	LIST_INSERT_HEAD(&pool->entries, &pool->keeper, link);
	fork_handler_add(&pool->at_fork, lock_across_fork, pool);
	err = keep_options(pool, options);
	if (err)
		npu_runner_pool_destroy(pool);
	else
		*made = pool;
	return err;
}

void npu_runner_pool_destroy(struct npu_runner_pool *pool)
{
	if (!pool)
		return;
	fork_handler_remove(&pool->at_fork);
	for (struct entry *entry = LIST_FIRST(&pool->entries), *next; entry; entry = next) {
		next = LIST_NEXT(entry, link);
		npu_runner_destroy(entry->runner);
		if (entry != &pool->keeper)
			free(entry);
	}
	npu_plan_destroy(pool->plan);
	npu_model_destroy(pool->model);
	pthread_cond_destroy(&pool->changed);
	pthread_mutex_destroy(&pool->lock);
	arena_free(&pool->arena);
	free(pool);
}

static bool needs_keeper(const struct npu_runner_pool *pool)
{
	return !pool->plan || pool->has_state;
}

static bool is_ready(const struct entry *entry, const struct npu_take_options *options)
{
	const struct frame *frame;
	const struct graph *graph;

	if (entry->is_taken || !entry->runner)
		return false;
	frame = runner_find_frame(entry->runner, options->signature);
	if (!frame)
		return false;
	graph = plan_entry(frame->plan);
	for (size_t i = 0; i < options->shape_count; i++) {
		const struct npu_input_shape *wanted = &options->shapes[i];

		if (wanted->input >= graph->input_count ||
		    !shape_equal(&graph->inputs[wanted->input]->shape, &wanted->shape))
			return false;
	}
	return true;
}

static struct entry *find_ready(struct npu_runner_pool *pool,
				const struct npu_take_options *options)
{
	struct entry *entry = LIST_FIRST(&pool->entries);

	if (needs_keeper(pool))
		return TAILQ_EMPTY(&pool->waiters) && is_ready(&pool->keeper, options) ?
			       &pool->keeper :
			       NULL;
	while (entry && !is_ready(entry, options))
		entry = LIST_NEXT(entry, link);
	return entry;
}

static int wait_a_while(struct npu_runner_pool *pool)
{
	struct timespec end;
	int err;

	clock_gettime(CLOCK_MONOTONIC, &end);
	end.tv_nsec += WAIT_SLICE_NS;
	end.tv_sec += end.tv_nsec / NS_PER_SECOND;
	end.tv_nsec %= NS_PER_SECOND;
	pthread_cond_clockwait(&pool->changed, &pool->lock, CLOCK_MONOTONIC, &end);
	pthread_mutex_unlock(&pool->lock);
	err = plan_options_check_stop(&pool->options);
	pthread_mutex_lock(&pool->lock);
	return err;
}

/* In the order of arrival, or a thread that calls in a loop would starve the others. */
static int wait_for_keeper(struct npu_runner_pool *pool)
{
	const struct entry *keeper = &pool->keeper;
	struct waiter self;
	int err = 0;

	if (needs_keeper(pool) && keeper->is_taken && pthread_equal(keeper->taker, pthread_self()))
		return fail(-EDEADLK, "the model has state, which this thread is already using");
	TAILQ_INSERT_TAIL(&pool->waiters, &self, link);
	while (!err && needs_keeper(pool) &&
	       (keeper->is_taken || TAILQ_FIRST(&pool->waiters) != &self))
		err = wait_a_while(pool);
	TAILQ_REMOVE(&pool->waiters, &self, link);
	pthread_cond_broadcast(&pool->changed);
	return err;
}

static int find_idle(struct npu_runner_pool *pool, struct entry **found)
{
	struct entry *entry;
	int err = wait_for_keeper(pool);

	if (err)
		return err;
	entry = needs_keeper(pool) ? &pool->keeper : LIST_FIRST(&pool->entries);
	while (entry && entry->is_taken)
		entry = LIST_NEXT(entry, link);
	if (!entry) {
		entry = calloc(1, sizeof(*entry));
		if (!entry)
			return fail_no_memory();
		LIST_INSERT_HEAD(&pool->entries, entry, link);
	}
	*found = entry;
	return 0;
}

static void claim(struct entry *entry)
{
	entry->is_taken = true;
	entry->taker = pthread_self();
}

static void release(struct npu_runner_pool *pool, struct entry *entry)
{
	entry->is_taken = false;
	LIST_REMOVE(entry, link);
	LIST_INSERT_HEAD(&pool->entries, entry, link);
	pthread_cond_broadcast(&pool->changed);
}

static int make_runner(const struct npu_runner_pool *pool, const struct npu_take_options *options,
		       struct npu_plan **plan, struct npu_runner **runner)
{
	struct npu_plan_options first = pool->options;
	int err;

	if (!options->signature) {
		first.shapes = options->shapes;
		first.shape_count = options->shape_count;
	}
	err = *plan ? 0 : npu_plan_create(pool->model, &first, plan);
	if (err)
		return err;
	return npu_runner_create(*plan, NULL, runner);
}

/* Gives the claimed entry a runner as the options ask. It lets go of the lock meanwhile. */
static int prepare(struct npu_runner_pool *pool, struct entry *entry,
		   const struct npu_take_options *options)
{
	struct npu_runner *runner = entry->runner;
	struct npu_plan *plan = pool->plan;
	int err = 0;

	pthread_mutex_unlock(&pool->lock);
	if (!runner)
		err = make_runner(pool, options, &plan, &runner);
	if (!err)
		err = npu_runner_use_signature(runner, options->signature);
	if (!err)
		err = npu_runner_resize(runner, options->shapes, options->shape_count);
	pthread_mutex_lock(&pool->lock);
	entry->runner = runner;
	pool->plan = plan;
	if (runner && runner->variables.count)
		pool->has_state = true;
	pthread_cond_broadcast(&pool->changed);
	return err;
}

static int take_unready(struct npu_runner_pool *pool, const struct npu_take_options *options,
			struct entry **entry)
{
	for (;;) {
		int err = find_idle(pool, entry);

		if (err)
			return err;
		claim(*entry);
		err = prepare(pool, *entry, options);
		if (!err && (*entry == &pool->keeper || !pool->has_state))
			return 0;
		/* Only planning shows that a signature has state. */
		release(pool, *entry);
		if (err)
			return err;
	}
}

static int take(struct npu_runner_pool *pool, const struct npu_take_options *options,
		struct entry **entry)
{
	if (pool->has_lost_state)
		return fail(-ENODATA,
			    "another thread was using the model's state at fork(); reset it");
	*entry = find_ready(pool, options);
	if (*entry) {
		claim(*entry);
		return npu_runner_use_signature((*entry)->runner, options->signature);
	}
	if (options->flags & NPU_TAKE_READY)
		return fail(-EAGAIN, "no runner is ready");
	return take_unready(pool, options, entry);
}

int npu_runner_pool_take(struct npu_runner_pool *pool, const struct npu_take_options *given,
			 struct npu_runner **runner)
{
	struct npu_take_options options;
	struct entry *entry;
	int err = sized_read(&options, given);

	*runner = NULL;
	if (err)
		return err;
	if (options.flags & ~NPU_TAKE_READY)
		return fail(-EINVAL, "unknown flags %#x for taking a runner", options.flags);
	if (options.reserved)
		return fail(-EINVAL, "the options' reserved field is not zero");
	pthread_mutex_lock(&pool->lock);
	err = take(pool, &options, &entry);
	if (!err)
		*runner = entry->runner;
	pthread_mutex_unlock(&pool->lock);
	return err;
}

void npu_runner_pool_give(struct npu_runner_pool *pool, struct npu_runner *runner)
{
	struct entry *entry;

	frame_unbind(runner->frame);
	npu_runner_observe(runner, NULL, NULL);
	pthread_mutex_lock(&pool->lock);
	entry = LIST_FIRST(&pool->entries);
	while (entry->runner != runner)
		entry = LIST_NEXT(entry, link);
	release(pool, entry);
	pthread_mutex_unlock(&pool->lock);
}

static int reset_keeper(struct npu_runner_pool *pool)
{
	struct entry *keeper = &pool->keeper;
	int err = wait_for_keeper(pool);

	if (err)
		return err;
	pool->has_lost_state = false;
	if (!keeper->runner)
		return 0;
	claim(keeper);
	pthread_mutex_unlock(&pool->lock);
	err = npu_runner_reset(keeper->runner);
	pthread_mutex_lock(&pool->lock);
	release(pool, keeper);
	return err;
}

int npu_runner_pool_reset(struct npu_runner_pool *pool)
{
	int err;

	pthread_mutex_lock(&pool->lock);
	err = pool->has_state ? reset_keeper(pool) : 0;
	pthread_mutex_unlock(&pool->lock);
	return err;
}
