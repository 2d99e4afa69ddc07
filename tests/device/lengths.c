// SPDX-License-Identifier: MIT
/*
 * lengths MODEL LENGTH...: an encoder, whose inputs are integers of [batch, length], follows the
 * lengths on the device, which gets its weights only once.
 */
#include <stdlib.h>
#include <sys/stat.h>

#include "ioctl_count.h"
#include "pair.h"

static char **arguments;

static void give_length(struct npu_runner *runner, int32_t length)
{
	const size_t count = npu_plan_input_count(npu_runner_plan(runner));

	assert_ok(npu_runner_resize(runner, &(struct npu_input_shape){ .shape = SHAPE(1, length) },
				    1));
	for (size_t i = 0; i < count; i++)
		for (int32_t k = 0; k < length; k++)
			((int64_t *)npu_runner_input(runner, i))[k] = i ? 1 : 7 * k + length;
}

static void new_lengths_load_no_weights(void **state)
{
	struct net *net = net_create();
	uint64_t charged;
	struct stat file;
	struct pair pair;

	assert_int_equal(stat(arguments[0], &file), 0);
	assert_ok(npu_model_load_file(arguments[0], NULL, &net->model));
	pair = pair_create(net, &strict);
	charged = program_bytes_of(net->plan);
	for (char **length = arguments + 1; *length; length++) {
		unsigned long sent = ioctl_buffer_bytes + ioctl_device_bytes;

		give_length(pair.runner, (int32_t)strtol(*length, NULL, 10));
		give_length(pair.twin, (int32_t)strtol(*length, NULL, 10));
		assert_ok(npu_runner_run(pair.runner));
		assert_ok(npu_runner_run(pair.twin));
		assert_same_outputs((struct npu_plan *)npu_runner_plan(pair.runner), pair.runner,
				    pair.twin);
		sent = ioctl_buffer_bytes + ioctl_device_bytes - sent;
		print_message("length %s: %lu KiB sent, %llu KiB in the device\n", *length,
			      sent >> 10, (unsigned long long)program_bytes_of(net->plan) >> 10);
		assert_true(sent < (size_t)file.st_size / 8);
		assert_true(program_bytes_of(net->plan) < charged + (size_t)file.st_size / 2);
	}
	pair_destroy(pair);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(new_lengths_load_no_weights) };

	if (argc < 3)
		return 2;
	arguments = argv + 1;
	return cmocka_run_group_tests_name("lengths", tests, NULL, NULL);
}
