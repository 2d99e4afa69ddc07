// SPDX-License-Identifier: MIT
/* Lending runners to threads, and stopping runs. */
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "support/support.h"

#define THREADS 4
#define TURNS 200
#define MAX_LENGTH 5

struct crowd {
	struct npu_runner_pool *pool;
	atomic_uint turns, failures;
};

static int apply(struct net *net, const char *name, struct int_list inputs)
{
	return net_op(net, name, inputs, TENSOR(INT32), NULL);
}

static struct net *finish(struct net *net, int output)
{
	net_output(net, output);
	net_plan(net, NULL);
	return net;
}

/* Twice the square, in two workloads. */
static struct net *polynomial(void)
{
	struct net *net = net_create();
	const int x = net_input(net, TENSOR(INT32, 1));

	return finish(net, apply(net, "MUL", LIST(apply(net, "ADD", LIST(x, x)), x)));
}

static struct net *accumulator(void)
{
	struct net *net = net_create();
	const int x = net_input(net, TENSOR(INT32, 1));
	const int handle =
		net_op(net, "VAR_HANDLE", LIST(), TENSOR(RESOURCE), PARAMS({ "variable", 0 }));
	const int before = net_op(net, "READ_VARIABLE", LIST(handle), TENSOR(INT32, 1), NULL);
	const int total = apply(net, "ADD", LIST(before, x));

	assert_ok(net_try_op(net, "ASSIGN_VARIABLE", LIST(handle, total), LIST(), NULL));
	return finish(net, total);
}

static struct npu_runner_pool *pool_of(struct net *net, npu_stop_fn should_stop, void *user)
{
	struct npu_runner_pool *pool;

	assert_ok(npu_runner_pool_create(net->model,
					 &NPU_INIT(npu_plan_options, .backends = "ref",
						   .should_stop = should_stop, .stop_user = user),
					 &pool));
	net_destroy(net);
	return pool;
}

static int take(struct npu_runner_pool *pool, int32_t length, uint32_t flags,
		struct npu_runner **runner)
{
	const struct npu_input_shape shape = { .shape = { .rank = 1, .dims = { length } } };

	return npu_runner_pool_take(
		pool,
		&NPU_INIT(npu_take_options, .shapes = &shape, .shape_count = 1, .flags = flags),
		runner);
}

/* The last element of the output, for an input that is all that value; or an error. */
static int call(struct npu_runner_pool *pool, int32_t length, int32_t value)
{
	int32_t in[MAX_LENGTH], out[MAX_LENGTH];
	const size_t bytes = (size_t)length * sizeof(*in);
	struct npu_runner *runner;
	int err = take(pool, length, 0, &runner);

	if (err)
		return err;
	for (int32_t i = 0; i < length; i++)
		in[i] = value;
	err = npu_runner_bind_input(runner, 0, in, bytes);
	if (!err)
		err = npu_runner_bind_output(runner, 0, out, bytes);
	if (!err)
		err = npu_runner_run(runner);
	npu_runner_pool_give(pool, runner);
	return err ?: out[length - 1];
}

static void run_crowd(struct crowd *crowd, void *(*work)(void *))
{
	pthread_t threads[THREADS];

	for (size_t i = 0; i < THREADS; i++)
		assert_int_equal(pthread_create(&threads[i], NULL, work, crowd), 0);
	for (size_t i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	assert_int_equal(crowd->failures, 0);
}

static void *square_many(void *opaque)
{
	struct crowd *crowd = opaque;

	for (int i = 0; i < TURNS; i++) {
		const int32_t turn = (int32_t)crowd->turns++;

		crowd->failures +=
			call(crowd->pool, 1 + turn % MAX_LENGTH, turn) != 2 * turn * turn;
	}
	return NULL;
}

static void threads_get_their_own_shapes(void **state)
{
	struct crowd crowd = { .pool = pool_of(polynomial(), NULL, NULL) };

	run_crowd(&crowd, square_many);
	npu_runner_pool_destroy(crowd.pool);
}

static void *add_many(void *opaque)
{
	struct crowd *crowd = opaque;

	for (int i = 0; i < TURNS; i++)
		crowd->failures += call(crowd->pool, 1, 1) < 1;
	return NULL;
}

static void threads_share_one_state(void **state)
{
	struct crowd crowd = { .pool = pool_of(accumulator(), NULL, NULL) };
	struct npu_runner *runner, *second;

	run_crowd(&crowd, add_many);
	assert_int_equal(call(crowd.pool, 1, 0), THREADS * TURNS);
	assert_ok(npu_runner_pool_reset(crowd.pool));
	assert_int_equal(call(crowd.pool, 1, 3), 3);

	assert_ok(take(crowd.pool, 1, 0, &runner));
	assert_refused(take(crowd.pool, 1, 0, &second), -EDEADLK, "already using");
	npu_runner_pool_give(crowd.pool, runner);
	npu_runner_pool_destroy(crowd.pool);
}

static void a_runner_is_used_again_and_comes_unbound(void **state)
{
	struct npu_runner_pool *pool = pool_of(polynomial(), NULL, NULL);
	struct npu_runner *two, *three, *again;
	int32_t memory[2];

	assert_refused(take(pool, 2, NPU_TAKE_READY, &two), -EAGAIN, "no runner is ready");
	assert_ok(take(pool, 2, 0, &two));
	assert_ok(take(pool, 3, 0, &three));
	assert_ok(npu_runner_bind_input(two, 0, memory, sizeof(memory)));
	assert_ok(npu_runner_bind_output(two, 0, memory, sizeof(memory)));
	npu_runner_pool_give(pool, two);
	npu_runner_pool_give(pool, three);

	assert_ok(take(pool, 2, NPU_TAKE_READY, &again));
	assert_ptr_equal(again, two);
	assert_ptr_not_equal(npu_runner_input(again, 0), memory);
	assert_ptr_not_equal(npu_runner_output(again, 0), memory);
	memcpy(npu_runner_input(again, 0), INTS(2, 3), sizeof(memory));
	assert_ok(npu_runner_run(again));
	assert_memory_equal(npu_runner_output(again, 0), INTS(8, 18), sizeof(memory));
	npu_runner_pool_give(pool, again);

	assert_refused(take(pool, -1, 0, &again), -EINVAL, "dimension");
	assert_ok(take(pool, 4, 0, &again));
	assert_true(again == two || again == three);
	npu_runner_pool_give(pool, again);
	npu_runner_pool_destroy(pool);
}

static void options_are_checked_before_any_plan(void **state)
{
	struct net *net = polynomial();
	struct npu_runner_pool *pool;

	assert_refused(npu_runner_pool_create(
			       net->model, &NPU_INIT(npu_plan_options, .backends = "tpu"), &pool),
		       -EINVAL, "unknown back end 'tpu'");
	assert_null(pool);
	net_destroy(net);
}

static bool counts_down(void *left)
{
	return !(*(int *)left)--;
}

static void a_run_stops_before_any_workload_and_can_be_repeated(void **state)
{
	int left;
	struct npu_runner_pool *pool = pool_of(polynomial(), counts_down, &left);

	for (int workloads = 0; workloads < 2; workloads++) {
		left = workloads;
		assert_refused(call(pool, 1, 3), -EINTR, "has stopped the run");
		assert_int_equal(call(pool, 1, 3), 18);
	}
	npu_runner_pool_destroy(pool);
}

static bool always(void *unused)
{
	return true;
}

static void *wait_in_vain(void *opaque)
{
	struct crowd *crowd = opaque;
	struct npu_runner *runner;

	crowd->failures += take(crowd->pool, 1, 0, &runner) != -EINTR;
	return NULL;
}

static void a_wait_for_the_state_can_be_stopped(void **state)
{
	struct crowd crowd = { .pool = pool_of(accumulator(), always, NULL) };
	struct npu_runner *runner;

	assert_ok(take(crowd.pool, 1, 0, &runner));
	run_crowd(&crowd, wait_in_vain);
	npu_runner_pool_give(crowd.pool, runner);
	assert_ok(take(crowd.pool, 1, NPU_TAKE_READY, &runner));
	npu_runner_pool_give(crowd.pool, runner);
	npu_runner_pool_destroy(crowd.pool);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(threads_get_their_own_shapes),
		cmocka_unit_test(threads_share_one_state),
		cmocka_unit_test(a_runner_is_used_again_and_comes_unbound),
		cmocka_unit_test(options_are_checked_before_any_plan),
		cmocka_unit_test(a_run_stops_before_any_workload_and_can_be_repeated),
		cmocka_unit_test(a_wait_for_the_state_can_be_stopped),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
