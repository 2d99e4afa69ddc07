// SPDX-License-Identifier: MIT
/*
 * Networks on npud's npu engine. Model files named as arguments are run too. With "--socket PATH"
 * instead, a few run on an npud that is there already.
 */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "kernels/macros.h"
#include "remote.h"
#include "runtime/runner.h"

static const struct npu_plan_options on_cpu = { sizeof(on_cpu), .backends = "cpu", .threads = 1 };

static char **model_files;

static void samples_give_the_same_bytes_at_any_alignment(void **state)
{
	for (size_t i = 0; i < ARRAY_SIZE(samples); i++) {
		struct remote remote = remote_create(samples[i]());

		for (int run = 0; run < 3; run++) {
			remote_check(&remote);
			for (uint32_t k = 0; k < remote.command.range_count; k++)
				remote.command.ranges[k].address++;
		}
		remote_destroy(&remote);
	}
}

/* False for a model that libnpu refuses or defers, or whose random inputs it refuses. */
static bool compare_file(const char *path)
{
	const struct npu_proto_completion *completion;
	struct net *net = net_create();
	struct remote remote;
	bool ran;

	if (npu_model_load_file(path, NULL, &net->model) || net_try_plan(net, &on_cpu) ||
	    net->plan->network.deferred) {
		net_destroy(net);
		return false;
	}
	guest.heap_used = 0;
	remote = remote_create(net);
	remote_fill(&remote);
	completion = player_call(&guest, remote.command);
	remote_compare(&remote, completion);
	ran = completion->status == NPU_PROTO_STATUS_OK;
	remote_destroy(&remote);
	return ran;
}

static void model_files_give_the_same_bytes(void **state)
{
	size_t count = 0, ran = 0;

	if (!*model_files)
		skip();
	for (; *model_files; model_files++, count++)
		ran += compare_file(*model_files);
	print_message("%zu of %zu models ran on both sides\n", ran, count);
	assert_true(ran > count * 3 / 4);
}

static int name_failed_file(void **state)
{
	if (*model_files)
		print_error("The model was %s\n", *model_files);
	return remote_stop(state);
}

static void state_carries_on_across_a_reset(void **state)
{
	struct net *stateful[] = { sample_lstm(), sample_loop() };

	for (size_t i = 0; i < ARRAY_SIZE(stateful); i++) {
		struct remote remote = remote_create(stateful[i]);

		remote_check(&remote);
		player_reset(&guest);
		assert_status(remote_load(&remote, NO_LIMIT), OK, "");
		remote_check(&remote);
		remote_destroy(&remote);
	}
}

static void a_loaded_program_is_the_devices_own_copy(void **state)
{
	struct remote remote = remote_create(sample_convolution());

	memset(guest.memory + NPU_PROTO_HEAP_OFFSET, 0xa5, guest.heap_used);
	remote_check(&remote);
	remote_destroy(&remote);
}

static void spans_name_the_workloads(void **state)
{
	struct remote remote = remote_create(sample_convolution());
	const struct npu_proto_completion *done;
	const struct npu_proto_span *spans;
	uint64_t time;

	assert_int_equal(remote_check(&remote)->span_count, 0);
	remote.command.flags = NPU_PROTO_COMMAND_PROFILE;
	done = remote_check(&remote);
	spans = player_ring(&guest)->spans[done->tag % NPU_PROTO_SLOTS];
	assert_int_equal(done->span_count, npu_plan_workload_count(remote.net->plan));
	time = done->start_ns;
	for (uint32_t i = 0; i < done->span_count; i++) {
		struct npu_layer_info info = NPU_INIT(npu_layer_info);

		assert_ok(npu_plan_layer_info(remote.net->plan, i, 0, &info));
		assert_int_equal(spans[i].guid, info.guid.value);
		assert_in_range(spans[i].start_ns, time, spans[i].end_ns);
		time = spans[i].end_ns;
	}
	assert_true(time <= done->end_ns);
	remote_destroy(&remote);
}

static void ranges_must_suit_the_program(void **state)
{
	struct remote remote = remote_create(sample_convolution());
	struct npu_proto_command command = remote.command;

	command.range_count--;
	assert_status(player_call(&guest, command), INVALID, "takes 2 ranges");
	command = remote.command;
	command.ranges[1].size--;
	assert_status(player_call(&guest, command), INVALID, "needs 256");
	command = remote.command;
	command.ranges[1].flags = READ;
	assert_status(player_call(&guest, command), INVALID, "writable");
	command = remote.command;
	command.ranges[1].address = command.ranges[0].address + 255;
	assert_status(player_call(&guest, command), INVALID, "overlaps");
	remote_destroy(&remote);
}

static atomic_bool keep_flipping;

static void *flip_indices(void *argument)
{
	volatile int32_t *indices = argument;

	for (uint32_t i = 0; keep_flipping; i++) {
		indices[i % SAMPLE_INDICES] = INT32_MAX;
		indices[i % SAMPLE_INDICES] = 0;
	}
	return NULL;
}

static void indices_may_change_during_a_run(void **state)
{
	struct remote remote = remote_create(sample_gather());
	int32_t *indices = remote_port(&remote, remote.blob.interface.ports);
	pthread_t flipper;

	indices[5] = SAMPLE_TABLE_ROWS;
	assert_status(player_call(&guest, remote.command), INVALID, "GATHER");
	keep_flipping = true;
	pthread_create(&flipper, NULL, flip_indices, indices);
	for (int i = 0; i < 200; i++)
		assert_in_range(player_call(&guest, remote.command)->status, NPU_PROTO_STATUS_OK,
				NPU_PROTO_STATUS_INVALID);
	keep_flipping = false;
	pthread_join(flipper, NULL);
	remote_check(&remote);
	remote_destroy(&remote);
}

static void programs_are_charged_what_they_take(void **state)
{
	struct remote remote;

#ifdef NPU_SANITIZE
	skip(); /* a runner has each tensor twice there */
#endif
	remote_start_with(OPTIONS("--program-memory", "48"));
	remote = remote_prepare(sample_hungry(16), NULL);
	assert_status(remote_load(&remote, 100), OVER_LIMIT, "a limit of 100");
	assert_status(remote_load(&remote, 15 << 20), OVER_LIMIT, "quota");
	for (int i = 0; i < 2; i++)
		assert_in_range(remote_load(&remote, 24 << 20)->memory_used, 16 << 20, 20 << 20);
	assert_status(remote_load(&remote, 24 << 20), NO_MEMORY, "no room");
	remote_destroy(&remote);
	remote_stop(state);
}

static void weights_may_be_in_the_program(void **state)
{
	for (size_t i = 0; i < ARRAY_SIZE(samples); i++) {
		struct remote remote = remote_prepare(samples[i](), NULL);
		const struct npu_proto_completion *loaded;

		free(remote.blob.data);
		remote.blob = blob_of_plan(remote.net->plan);
		remote.weights.size = 0;
		loaded = remote_load(&remote, NO_LIMIT);
		assert_status(loaded, OK, "");
		assert_int_equal(loaded->shared_memory, 0);
		remote_check(&remote);
		remote_destroy(&remote);
	}
}

#define SIDE 2048
#define WEIGHT_BYTES (SIDE * SIDE * sizeof(float))
#define SMALL_BYTES (3 << 20)

static uint64_t *weight_set_of(const struct remote *remote)
{
	return (uint64_t *)((struct npu_program_header *)remote->blob.data + 1);
}

/* The same layer for so many rows, on the first one's weights. */
static struct remote reshaped(const struct remote *first, int32_t rows)
{
	struct npu_plan_options options = on_cpu;
	struct net *net = net_create();
	struct remote remote;

	options.shapes = &(struct npu_input_shape){ .shape = SHAPE(rows, SIDE) };
	options.shape_count = 1;
	net->model = model_get(first->net->model);
	net_plan(net, &options);
	remote = remote_prepare(net, NULL);
	remote.weights = first->weights;
	*weight_set_of(&remote) = *weight_set_of(first);
	return remote;
}

static void weights_are_charged_once_for_all_shapes(void **state)
{
	struct remote first = remote_prepare(sample_dense(12, SIDE), NULL);
	struct remote second = reshaped(&first, 20), stranger = reshaped(&first, 12);
	const struct npu_proto_completion *done = remote_load(&first, WEIGHT_BYTES * 3 / 2);
	const uint64_t shared = done->shared_memory;

	assert_status(done, OK, "");
	assert_true(first.blob.bytes < 1024);
	assert_true(done->memory_used < SMALL_BYTES);
	assert_in_range(shared, WEIGHT_BYTES, WEIGHT_BYTES + SMALL_BYTES);

	stranger.command.space = 1;
	assert_status(remote_load(&stranger, SMALL_BYTES), OVER_LIMIT, "quota");

	/* They are not even read again. */
	memset(guest.memory + first.weights.address, 0, first.weights.size);
	done = remote_load(&second, SMALL_BYTES);
	assert_status(done, OK, "");
	assert_int_equal(done->shared_memory, shared);
	remote_check(&first);
	remote_destroy(&first);
	remote_check(&second);
	done = player_call(&guest, UNLOAD(second.command.program));
	assert_int_equal(done->shared_memory, 0);
	remote_destroy(&second);
	remote_destroy(&stranger);
}

/* They would stay with the set, where the driver could not charge them. */
static void new_ranges_of_a_set_must_fit_the_limit(void **state)
{
	struct remote first = remote_prepare(sample_dense(12, SIDE), NULL);
	struct remote second = reshaped(&first, 12);
	const uint64_t shared = remote_load(&first, NO_LIMIT)->shared_memory;
	const struct npu_proto_completion *done;

	/* Even a program that is refused leaves its ranges behind. */
	((struct npu_program_header *)second.blob.data)->tensor_count = 0;
	second.weights.size = 2 * shared;
	done = remote_load(&second, SMALL_BYTES);
	assert_int_equal(done->shared_memory, shared);
	assert_status(done, OVER_LIMIT, "quota");
	remote_check(&first);
	remote_destroy(&first);
	remote_destroy(&second);
}

static void weights_that_change_or_are_not_there_are_refused(void **state)
{
	struct remote first = remote_create(sample_dense(1, SIDE)), second;
	struct net *net = net_create();
	int ids = net_input(net, TENSOR(INT32, 3));
	int table = net_constant(net, TENSOR(FLOAT32, SIDE, SIDE), NULL);

	/* It takes the layer's packed weights for a plain table, so they are read again. */
	net_output(net, net_op(net, "GATHER", LIST(table, ids), TENSOR(FLOAT32), NULL));
	second = remote_prepare(net, NULL);
	*weight_set_of(&second) = *weight_set_of(&first);
	second.weights = first.weights;
	guest.memory[first.weights.address + WEIGHT_BYTES / 2] ^= 1;
	assert_status(remote_load(&second, NO_LIMIT), BAD_PROGRAM, "weights have changed");

	second.weights.size = WEIGHT_BYTES - 1;
	assert_status(remote_load(&second, NO_LIMIT), BAD_PROGRAM, "not within range 0");
	second.weights.size = 0;
	assert_status(remote_load(&second, NO_LIMIT), BAD_PROGRAM, "no range 0");
	second.weights = first.weights;
	second.weights.address = guest.memory_bytes;
	assert_status(remote_load(&second, NO_LIMIT), FAULT, "");
	remote_check(&first);
	remote_destroy(&first);
	remote_destroy(&second);
}

static void ports_take_memory_only_for_an_unaligned_run(void **state)
{
	struct net *net = net_create();
	int x = net_input(net, TENSOR(FLOAT32, 1 << 20));
	struct remote remote;

	net_output(net, net_op(net, "ADD", LIST(x, x), TENSOR(FLOAT32), NULL));
	remote = remote_prepare(net, NULL);
	assert_status(remote_load(&remote, 1 << 20), OK, "");
	remote.command.memory_limit = 0;
	remote_check(&remote);
	remote.command.ranges[0].address++;
	assert_status(player_call(&guest, remote.command), OVER_LIMIT, "quota");
	remote.command.memory_limit = 5 << 20;
	remote_check(&remote);
	remote_destroy(&remote);
}

/* The client's own limit may be higher than libnpu's default, and does not travel. */
static void only_the_quota_limits_a_programs_tensors(void **state)
{
	struct npu_plan_options options = on_cpu;
	struct net *net = net_create();
	struct remote remote = { .net = net };
	int x = net_input(net, TENSOR(FLOAT32, 1 << 28));

	for (int i = 0; i < 4; i++)
		net_output(net, x = net_op(net, "ADD", LIST(x, x), TENSOR(FLOAT32), NULL));
	options.max_tensor_memory = NPU_NO_LIMIT;
	/* With no runner, which would take all that memory. */
	assert_ok(npu_builder_finish(net->builder, &net->model));
	assert_ok(npu_plan_create(net->model, &options, &net->plan));
	remote.blob = blob_of_plan(net->plan);
	assert_status(remote_load(&remote, 8 << 20), OK, "");
	remote_destroy(&remote);
}

#define BRIEF_NS 1000

/* At its first checkpoint. Returns the command that resumes it. */
static struct npu_proto_command start_and_pause(struct remote *remote, uint64_t guid)
{
	struct npu_proto_command command = remote->command;

	command.flags = NPU_PROTO_COMMAND_MAY_PAUSE;
	command.queue = command.guid = guid;
	command.budget_ns = BRIEF_NS;
	assert_status(player_call(&guest, command), PAUSED, "");
	command.flags |= NPU_PROTO_COMMAND_RESUME;
	command.budget_ns = 0;
	return command;
}

static void a_paused_run_lets_another_use_its_program(void **state)
{
	struct remote remote = remote_create(sample_loop()), other = remote;
	const struct port *ports = remote.blob.interface.ports;
	struct npu_proto_command resume;

	for (uint32_t i = 0; i < other.command.range_count; i++)
		other.command.ranges[i] = player_range(&guest, NULL, other.command.ranges[i].size,
						       other.command.ranges[i].flags);
	*(int32_t *)remote_port(&remote, &ports[0]) = 10000;
	resume = start_and_pause(&remote, 1);
	remote_check(&other);
	other.command.memory_limit = 0;
	assert_status(player_call(&guest, other.command), OVER_LIMIT, "quota");
	assert_status(player_call(&guest, resume), OK, "");
	assert_int_equal(*(int32_t *)remote_port(&remote, &ports[1]), 10000 * 9999 / 2);
	remote_check(&other);
	remote_destroy(&remote);
}

static void paused_runs_share_their_users_quota(void **state)
{
	struct remote remote = remote_prepare(sample_hungry(8), NULL);

	/* The program has its first run's memory, and this is room for one more. */
	remote.command.memory_limit = remote_load(&remote, NO_LIMIT)->memory_used * 3 / 2;
	start_and_pause(&remote, 1);
	start_and_pause(&remote, 2);
	assert_status(player_call(&guest, remote.command), OVER_LIMIT, "quota");
	remote.command.user = 1;
	remote_check(&remote);
	remote_destroy(&remote);
}

static void a_long_layer_pauses(void **state)
{
	struct remote remote = remote_create(sample_dense(2048, SIDE));

	assert_int_equal(npu_plan_workload_count(remote.net->plan), 1);
	remote_fill(&remote);
	remote_compare(&remote, player_call(&guest, start_and_pause(&remote, 1)));
	start_and_pause(&remote, 1);
	remote_destroy(&remote);
}

static void a_narrowed_engine_says_so_and_refuses_the_rest(void **state)
{
	const struct npu_program_capabilities *capabilities;
	struct remote remote;

	remote_start_with(OPTIONS("--types", "int8", "--operators", "ADD,GATHER"));
	capabilities = (void *)guest.header->engines[0].capabilities;
	assert_int_equal(guest.header->engines[0].capabilities_size, sizeof(*capabilities));
	assert_int_equal(capabilities->types, TYPE_BIT(INT8));
	assert_true(capabilities_have(capabilities, op_by_name("ADD")));
	assert_false(capabilities_have(capabilities, op_by_name("CONV_2D")));

	memset((void *)capabilities, 0xff, sizeof(*capabilities));
	remote = remote_prepare(sample_convolution(), NULL);
	assert_status(remote_load(&remote, NO_LIMIT), UNSUPPORTED, "has no CONV_2D");
	remote_destroy(&remote);
	remote = remote_prepare(sample_gather(), NULL);
	assert_status(remote_load(&remote, NO_LIMIT), UNSUPPORTED, "int32");
	remote_destroy(&remote);
	remote = remote_create(sample_wide());
	remote_check(&remote);
	remote_destroy(&remote);
	remote_stop(state);
}

static int test_running_server(const char *path)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(samples_give_the_same_bytes_at_any_alignment),
		cmocka_unit_test(state_carries_on_across_a_reset),
	};

	server.address.sun_family = AF_UNIX;
	snprintf(server.address.sun_path, sizeof(server.address.sun_path), "%s", path);
	assert_true(player_connect(&guest, &server));
	return cmocka_run_group_tests_name("running server", tests, NULL, NULL);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		WITH_GUEST(samples_give_the_same_bytes_at_any_alignment),
		cmocka_unit_test_setup_teardown(model_files_give_the_same_bytes, remote_start,
						name_failed_file),
		WITH_GUEST(state_carries_on_across_a_reset),
		WITH_GUEST(a_loaded_program_is_the_devices_own_copy),
		WITH_GUEST(spans_name_the_workloads),
		WITH_GUEST(ranges_must_suit_the_program),
		WITH_GUEST(indices_may_change_during_a_run),
		WITH_GUEST(weights_may_be_in_the_program),
		WITH_GUEST(weights_are_charged_once_for_all_shapes),
		WITH_GUEST(new_ranges_of_a_set_must_fit_the_limit),
		WITH_GUEST(weights_that_change_or_are_not_there_are_refused),
		WITH_GUEST(ports_take_memory_only_for_an_unaligned_run),
		WITH_GUEST(only_the_quota_limits_a_programs_tensors),
		WITH_GUEST(a_paused_run_lets_another_use_its_program),
		WITH_GUEST(paused_runs_share_their_users_quota),
		WITH_GUEST(a_long_layer_pauses),
		cmocka_unit_test(programs_are_charged_what_they_take),
		cmocka_unit_test(a_narrowed_engine_says_so_and_refuses_the_rest),
	};

	if (argc == 3 && !strcmp(argv[1], "--socket"))
		return test_running_server(argv[2]);
	model_files = argv + 1;
	return cmocka_run_group_tests_name("networks", tests, NULL, NULL);
}
