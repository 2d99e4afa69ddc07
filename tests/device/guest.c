// SPDX-License-Identifier: MIT
/* libnpu in a guest: placement, fences and buffers. */
#include <fcntl.h>
#include <linux/udmabuf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/fsuid.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "ioctl_count.h"
#include "kernels/macros.h"
#include "pair.h"

#define NOBODY 65534

static void a_network_is_one_workload_and_two_ioctls(void **state)
{
	for (size_t i = 0; i < ARRAY_SIZE(samples); i++) {
		struct pair pair = pair_create(samples[i](), &strict);
		unsigned long before = ioctl_count;

		assert_int_equal(npu_plan_workload_count(pair.net->plan), 1);
		assert_string_equal(workload_of(pair.net, 0).backend, "npu");
		for (int run = 0; run < 3; run++)
			pair_check(pair);
		assert_int_equal(ioctl_count - before, 3 * 2);
		assert_ok(npu_runner_reset(pair.runner));
		assert_ok(npu_runner_reset(pair.twin));
		pair_check(pair);
		pair_destroy(pair);
	}
}

static void a_run_shows_the_device_no_weights(void **state)
{
	struct pair pair = pair_create(sample_convolution(), &strict);
	unsigned long before = ioctl_device_bytes;

	pair_check(pair);
	assert_int_equal(ioctl_device_bytes - before, 2 * CONVOLUTION_BYTES);
	pair_destroy(pair);
}

static void a_models_plans_share_its_weights(void **state)
{
	const size_t weight_bytes = 1500 * 1500 * sizeof(float);
	unsigned long before = ioctl_buffer_bytes;
	struct pair pair = pair_create(sample_dense(1, 1500), &strict);
	const uint64_t charged = program_bytes_of(pair.net->plan);
	struct npu_plan *second;

	assert_in_range(ioctl_buffer_bytes - before, weight_bytes, weight_bytes * 11 / 10);
	assert_in_range(charged, weight_bytes, weight_bytes * 3 / 2);
	before = ioctl_buffer_bytes + ioctl_device_bytes;
	assert_ok(npu_plan_create(pair.net->model, &strict, &second));
	assert_true(ioctl_buffer_bytes + ioctl_device_bytes - before < 1024);
	assert_ptr_equal(plan_device(second), plan_device(pair.net->plan));
	assert_in_range(program_bytes_of(second), charged + 1, charged + weight_bytes / 8);
	npu_plan_destroy(second);
	pair_check(pair);
	pair_destroy(pair);
}

static void only_bound_memory_gets_staging(void **state)
{
	struct net *net = sample_hungry(1);
	unsigned long before = ioctl_buffer_bytes;
	void *input = calloc(1, 1 << 20);

	net_plan(net, &strict);
	assert_ok(npu_runner_run(net->runner));
	assert_int_equal((ioctl_buffer_bytes - before) >> 20, 2);
	assert_ok(npu_runner_bind_input(net->runner, 0, input, 1 << 20));
	for (int run = 0; run < 2; run++)
		assert_ok(npu_runner_run(net->runner));
	assert_int_equal((ioctl_buffer_bytes - before) >> 20, 3);
	net_destroy(net);
	free(input);
}

static void ordinary_memory_can_be_bound(void **state)
{
	struct net *net = sample_convolution();

	net_compare(net, &strict);
	net_destroy(net);
}

static void a_bad_index_fails_only_its_run(void **state)
{
	struct pair pair = pair_create(sample_gather(), &lenient);

	*(int32_t *)npu_runner_input(pair.runner, 0) = SAMPLE_TABLE_ROWS;
	assert_refused(npu_runner_run(pair.runner), -EINVAL, "GATHER");
	pair_check(pair);
	assert_null(npu_runner_fallback(pair.runner));
	pair_destroy(pair);
}

static void what_the_device_lacks_runs_on_the_cpu(void **state)
{
	struct net *net = net_create();
	int x = net_input(net, QUANT(INT8, 0.5f, 0, 64));
	struct pair pair;

	x = net_op(net, "ADD", LIST(x, x), QUANT(INT8, 1.5f, 0), NULL);
	x = net_op(net, "ABS", LIST(x), QUANT(INT8, 1.5f, 0), NULL);
	x = net_op(net, "ADD", LIST(x, x), QUANT(INT8, 2.5f, 0), NULL);
	net_output(net, net_op(net, "QUANTIZE", LIST(x), QUANT(UINT8, 2, 9), NULL));
	assert_refused(net_try_plan(net, &strict), -ENOTSUP, "the device has no ABS");
	pair = pair_create(net, &lenient);
	assert_string_equal(net_workloads(net), "ADD ABS ADD QUANTIZE");
	assert_string_equal(workload_of(net, 2).backend, "npu");
	assert_non_null(strstr(workload_of(net, 1).reason, "the device has no ABS"));
	assert_non_null(strstr(workload_of(net, 3).reason, "does not compute in uint8"));
	pair_fill(pair);
	assert_ok(npu_runner_submit(pair.runner, NULL, NULL));
	assert_ok(npu_runner_wait(pair.runner));
	pair_compare(pair);
	pair_destroy(pair);
}

static void a_limit_on_iterations_holds(void **state)
{
	struct pair pair =
		pair_create(sample_loop(), &NPU_INIT(npu_plan_options, .max_iterations = 10));

	assert_int_equal(npu_plan_workload_count(pair.net->plan), 1);
	assert_string_equal(workload_of(pair.net, 0).backend, "npu");
	assert_int_equal(*(const int32_t *)net_run(pair.net, INTS(4)), 106);
	assert_int_equal(*(const int32_t *)net_run(pair.net, INTS(3)), 109);
	*(int32_t *)npu_runner_input(pair.runner, 0) = 11;
	assert_refused(npu_runner_run(pair.runner), -ETIME, "10 iterations");
	pair_destroy(pair);
}

static void a_program_past_the_quota_runs_on_the_cpu(void **state)
{
	struct net *net = sample_hungry(200);

	assert_refused(net_try_plan(net, &strict), -ENOSPC, "limit");
	net_plan(net, &lenient);
	assert_string_not_equal(workload_of(net, 0).backend, "npu");
	assert_non_null(strstr(workload_of(net, 0).reason, "limit"));
	net_destroy(net);
}

/* Leaves less than a page of the client's quota, and returns the count of buffers. */
static size_t use_up_quota(struct npu_plan *plan, struct npu_buffer **buffers, size_t most)
{
	size_t count = 0;

	for (size_t bytes = (size_t)1 << 30; bytes >= 4096; bytes /= 2)
		while (count < most && !npu_buffer_create(plan, bytes, &buffers[count]))
			count++;
	return count;
}

static void a_runner_past_the_quota_runs_on_the_cpu(void **state)
{
	for (int is_strict = 0; is_strict < 2; is_strict++) {
		struct pair pair = pair_create(sample_lstm(), is_strict ? &strict : &lenient);
		struct npu_buffer *buffers[64];
		size_t count = use_up_quota(pair.net->plan, buffers, ARRAY_SIZE(buffers));
		int error = npu_runner_create(pair.net->plan, NULL, &pair.runner);

		if (is_strict) {
			assert_refused(error, -ENOSPC, "quota");
		} else {
			assert_ok(error);
			assert_non_null(strstr(npu_runner_fallback(pair.runner), "quota"));
			pair_check(pair);
			pair_check(pair);
		}
		npu_runner_destroy(pair.runner);
		while (count)
			npu_buffer_destroy(buffers[--count]);
		pair_destroy(pair);
	}
}

/* A letter for each run: d on the device, c on the CPU. The first fails. */
static void fail_a_chain(const char *places)
{
	size_t count = strlen(places);
	struct pair pairs[4] = {};
	int fences[4];

	for (size_t i = 0; i < count; i++)
		pairs[i] = pair_create(i ? sample_lstm() : sample_gather(),
				       places[i] == 'd' ? &lenient : &on_cpu);
	*(int32_t *)npu_runner_input(pairs[0].runner, 0) = SAMPLE_TABLE_ROWS;
	hold_up(pairs[0].net->plan, 300 * 1000);
	for (size_t i = 0; i < count; i++)
		assert_ok(npu_runner_submit(pairs[i].runner, i ? AFTER(fences[i - 1]) : NULL,
					    &fences[i]));
	for (size_t i = count - 1; i; i--) {
		assert_refused(npu_runner_wait(pairs[i].runner), -ECANCELED, "in-fence failed");
		assert_null(npu_runner_fallback(pairs[i].runner));
		pair_check(pairs[i]); /* its state has not moved */
	}
	assert_refused(npu_runner_wait(pairs[0].runner), -EINVAL, "GATHER");
	for (size_t i = 0; i < count; i++) {
		close(fences[i]);
		pair_destroy(pairs[i]);
	}
}

/* Jobs of one plan overlap, so the second is on the device before the first has failed. */
static void a_failure_passes_between_a_plans_runners(void **state)
{
	struct pair pair = pair_create(sample_gather(), &strict);
	struct npu_runner *runners[3];
	int fences[3];

	for (size_t i = 0; i < 3; i++)
		assert_ok(npu_runner_create(pair.net->plan, NULL, &runners[i]));
	*(int32_t *)npu_runner_input(runners[0], 0) = SAMPLE_TABLE_ROWS;
	hold_up(pair.net->plan, 300 * 1000);
	for (size_t i = 0; i < 3; i++)
		assert_ok(
			npu_runner_submit(runners[i], i ? AFTER(fences[i - 1]) : NULL, &fences[i]));
	for (size_t i = 0; i < 3; i++) {
		assert_int_equal(npu_runner_wait(runners[i]), i ? -ECANCELED : -EINVAL);
		npu_runner_destroy(runners[i]);
		close(fences[i]);
	}
	pair_destroy(pair);
}

static void a_failure_passes_down_a_chain(void **state)
{
	fail_a_chain("dddc");
	fail_a_chain("dcdc");
	fail_a_chain("cdd");
}

static void plans_chain_through_a_dmabuf_and_a_fence(void **state)
{
	struct pair first = pair_create(sample_convolution(), &strict);
	struct pair second = pair_create(sample_convolution(), &strict);
	struct npu_buffer *made, *imported, *again;
	int dmabuf, between, done;

	assert_ok(npu_buffer_create(first.net->plan, 4096, &made));
	dmabuf = assert_ok(npu_buffer_export(made));
	assert_ok(npu_buffer_import(second.net->plan, dmabuf, &imported));
	assert_ok(npu_buffer_import(second.net->plan, dmabuf, &again));
	npu_buffer_destroy(again);
	close(dmabuf);
	assert_ok(npu_runner_bind_output(first.runner, 0, (char *)npu_buffer_data(made) + 100,
					 CONVOLUTION_BYTES));
	assert_ok(npu_runner_bind_input(second.runner, 0, (char *)npu_buffer_data(imported) + 100,
					CONVOLUTION_BYTES));
	pair_fill(first);
	memcpy(npu_runner_input(second.twin, 0), npu_runner_output(first.twin, 0),
	       CONVOLUTION_BYTES);
	assert_ok(npu_runner_run(second.twin));

	hold_up(first.net->plan, 300 * 1000);
	assert_ok(npu_runner_submit(first.runner, NULL, &between));
	assert_ok(npu_runner_submit(second.runner, AFTER(between), &done));
	assert_true(becomes_readable(done, PATIENCE_MS));
	pair_compare(second); /* before any wait, so the library has copied nothing */
	assert_ok(npu_runner_wait(second.runner));
	assert_ok(npu_runner_wait(first.runner));
	close(between);
	close(done);
	pair_destroy(first);
	pair_destroy(second);
	npu_buffer_destroy(imported);
	npu_buffer_destroy(made);
}

static int make_foreign_dmabuf(void)
{
	int memory = memfd_create("tensors", MFD_ALLOW_SEALING),
	    maker = open("/dev/udmabuf", O_RDWR);
	struct udmabuf_create create = { .memfd = (uint32_t)memory, .size = 65536 };
	int dmabuf;

	assert_int_equal(ftruncate(memory, (off_t)create.size), 0);
	assert_int_equal(fcntl(memory, F_ADD_SEALS, F_SEAL_SHRINK), 0);
	dmabuf = ioctl(maker, UDMABUF_CREATE, &create);
	assert_true(dmabuf >= 0);
	close(maker);
	close(memory);
	return dmabuf;
}

static void a_foreign_dmabuf_and_fence_serve_too(void **state)
{
	struct pair pair = pair_create(sample_convolution(), &strict);
	int dmabuf = make_foreign_dmabuf(), ready = eventfd(0, 0), done;
	struct npu_buffer *buffer;
	char *data;

	assert_ok(npu_buffer_import(pair.net->plan, dmabuf, &buffer));
	data = npu_buffer_data(buffer);
	assert_ok(npu_runner_bind_input(pair.runner, 0, data, CONVOLUTION_BYTES));
	assert_ok(npu_runner_bind_output(pair.runner, 0, data + 5000, CONVOLUTION_BYTES));
	assert_ok(npu_runner_submit(pair.runner, AFTER(ready), &done));
	assert_false(becomes_readable(done, SILENCE_MS));
	assert_ok(npu_buffer_begin_access(buffer, NPU_ACCESS_WRITE));
	pair_fill(pair);
	assert_ok(npu_buffer_end_access(buffer, NPU_ACCESS_WRITE));
	eventfd_write(ready, 1);
	assert_ok(npu_runner_wait(pair.runner));
	pair_compare(pair);
	pair_destroy(pair);
	npu_buffer_destroy(buffer);
	close(dmabuf);
	close(ready);
	close(done);
}

static void a_late_wait_still_gets_its_own_result(void **state)
{
	struct pair pair = pair_create(sample_gather(), &strict);
	struct npu_runner *failing;

	assert_ok(npu_runner_create(pair.net->plan, NULL, &failing));
	*(int32_t *)npu_runner_input(failing, 0) = -100;
	pair_fill(pair);
	assert_ok(npu_runner_submit(pair.runner, NULL, NULL));
	for (uint32_t i = 0; i < 2 * plan_device(pair.net->plan)->info.queue_depth; i++)
		assert_int_equal(npu_runner_run(failing), -EINVAL);
	assert_ok(npu_runner_wait(pair.runner));
	pair_compare(pair);
	npu_runner_destroy(failing);
	pair_destroy(pair);
}

static void permissions_are_explained(void **state)
{
	struct npu_plan_options options = strict;
	struct net *net = sample_convolution();

	for (options.priority = 0; options.priority <= NPU_PRIORITY_HIGH; options.priority++)
		net_compare(net, &options);
	assert_refused(net_try_plan(net, &options), -EINVAL, "priority 3");

	options.priority = NPU_PRIORITY_HIGH;
	assert_int_equal(seteuid(NOBODY), 0);
	net_plan(net, &lenient);
	assert_non_null(strstr(workload_of(net, 0).reason, "no permission to open /dev/"));
	setfsuid(0);
	assert_refused(net_try_plan(net, &options), -EACCES, "CAP_SYS_NICE");
	assert_int_equal(seteuid(0), 0);
	net_destroy(net);
}

static void top_shows_this_client(void **state)
{
	struct pair pair = pair_create(sample_convolution(), &strict);
	char report[4096] = "", expected[64];
	FILE *top;

	for (int run = 0; run < 7; run++)
		pair_check(pair);
	/* NOLINTNEXTLINE(cert-env33-c): a fixed command */
	top = popen(NPU " top --json --iterations 1 --interval 1 | tr -d ' \\n'", "r");
	assert_non_null(fgets(report, sizeof(report), top));
	assert_int_equal(pclose(top), 0);
	snprintf(expected, sizeof(expected), "\"pid\":%d,\"uid\":0,\"command\":\"guest\"",
		 getpid());
	assert_non_null(strstr(report, expected));
	assert_non_null(strstr(report, "\"jobs\":8}")); /* with the load */
	assert_null(strstr(report, "_bytes\":0"));
	pair_destroy(pair);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_network_is_one_workload_and_two_ioctls),
		cmocka_unit_test(a_run_shows_the_device_no_weights),
		cmocka_unit_test(a_models_plans_share_its_weights),
		cmocka_unit_test(only_bound_memory_gets_staging),
		cmocka_unit_test(ordinary_memory_can_be_bound),
		cmocka_unit_test(a_bad_index_fails_only_its_run),
		cmocka_unit_test(what_the_device_lacks_runs_on_the_cpu),
		cmocka_unit_test(a_limit_on_iterations_holds),
		cmocka_unit_test(a_program_past_the_quota_runs_on_the_cpu),
		cmocka_unit_test(a_runner_past_the_quota_runs_on_the_cpu),
		cmocka_unit_test(a_failure_passes_between_a_plans_runners),
		cmocka_unit_test(a_failure_passes_down_a_chain),
		cmocka_unit_test(plans_chain_through_a_dmabuf_and_a_fence),
		cmocka_unit_test(a_foreign_dmabuf_and_fence_serve_too),
		cmocka_unit_test(a_late_wait_still_gets_its_own_result),
		cmocka_unit_test(permissions_are_explained),
		cmocka_unit_test(top_shows_this_client),
	};

	return cmocka_run_group_tests_name("guest", tests, NULL, NULL);
}
