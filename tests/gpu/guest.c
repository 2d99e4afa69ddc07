// SPDX-License-Identifier: MIT
/* In a guest: one client on each engine, with a dma-buf and a fence between them. */
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "device/pair.h"
#include "twins.h"

static const struct npu_plan_options on_gpu = { sizeof(on_gpu), "npu:gpu",
						.flags = NPU_PLAN_STRICT };

/* Whether npu top has a client with jobs on the engine. */
static bool top_shows_jobs(const char *engine)
{
	char command[1024];
	FILE *output;

	snprintf(
		command, sizeof(command),
		NPU
		" top --json --iterations 1 --interval 1 | tr -d ' \\n' | grep -q '\"%s\":{[^}]*\"jobs\":[1-9]'",
		engine);
	output = popen(command, "r"); /* NOLINT(cert-env33-c): the command is fixed */
	assert_non_null(output);
	return !pclose(output);
}

static void the_gpu_engine_waits_for_the_npu_engine(void **state)
{
	struct pair first = pair_create(sample_convolution(), &strict), second;
	struct npu_buffer *made, *imported;
	int dmabuf, between, done;

	assert_false(top_shows_jobs("gpu"));
	second = pair_create(sample_convolution(), &on_gpu);
	assert_string_equal(workload_of(second.net, 0).backend, "npu:gpu");
	assert_ok(npu_buffer_create(first.net->plan, CONVOLUTION_BYTES, &made));
	dmabuf = assert_ok(npu_buffer_export(made));
	assert_ok(npu_buffer_import(second.net->plan, dmabuf, &imported));
	assert_ok(
		npu_runner_bind_output(first.runner, 0, npu_buffer_data(made), CONVOLUTION_BYTES));
	assert_ok(npu_runner_bind_input(second.runner, 0, npu_buffer_data(imported),
					CONVOLUTION_BYTES));
	pair_fill(first);
	memcpy(npu_runner_input(second.twin, 0), npu_runner_output(first.twin, 0),
	       CONVOLUTION_BYTES);
	assert_ok(npu_runner_run(second.twin));

	/* The first job is held up, so a gpu job that did not wait would read zeros. */
	hold_up(first.net->plan, 500 * 1000);
	assert_ok(npu_runner_submit(first.runner, NULL, &between));
	assert_ok(npu_runner_submit(second.runner, AFTER(between), &done));
	assert_ok(npu_runner_wait(second.runner));
	assert_int_equal(poll(&(struct pollfd){ between, POLLIN }, 1, 0), 1);
	assert_ok(npu_runner_wait(first.runner));
	pair_compare(second);
	assert_true(top_shows_jobs("npu"));
	assert_true(top_shows_jobs("gpu"));

	pair_destroy(second);
	pair_destroy(first);
	npu_buffer_destroy(imported);
	npu_buffer_destroy(made);
	close(dmabuf);
	close(between);
	close(done);
}

static void what_the_gpu_lacks_goes_to_the_next_engine(void **state)
{
	struct net *net = net_create();
	int x = net_input(net, TENSOR(FLOAT32, 5));

	net_output(net, net_op(net, "ATAN2", LIST(x, x), TENSOR(FLOAT32), NULL));
	net_plan(net, &NPU_INIT(npu_plan_options, .backends = "npu:gpu,npu"));
	assert_string_equal(workload_of(net, 0).backend, "npu");
	assert_string_equal(workload_of(net, 0).reason, "npu:gpu: no kernel for ATAN2 of float32");
	net_destroy(net);
}

static void the_gpu_engine_generates_the_cpus_tokens(void **state)
{
	static float table[ROWS * VOCABULARY];
	const float *logits, *expected;
	struct twins twins;

	random_fill(table, NPU_TYPE_FLOAT32, sizeof(table) / sizeof(*table));
	twins = twins_create(table, "npu:gpu", NPU_PLAN_STRICT);
	assert_same_tokens(twins, 3);
	for (uint32_t k = 0; k < 10; k += 5) {
		twins_set_sampling(twins, (struct npu_sampling){ .temperature = 1, .top_k = k });
		assert_same_tokens(twins, 3);
	}
	assert_ok(npu_generator_logits(twins.gpu, &logits));
	assert_ok(npu_generator_logits(twins.cpu, &expected));
	assert_memory_equal(logits, expected, VOCABULARY * sizeof(float));
	twins_destroy(twins);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_gpu_engine_waits_for_the_npu_engine),
		cmocka_unit_test(what_the_gpu_lacks_goes_to_the_next_engine),
		cmocka_unit_test(the_gpu_engine_generates_the_cpus_tokens),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
