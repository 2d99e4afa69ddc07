// SPDX-License-Identifier: MIT
/* npud as a server and as a device: its socket, rings, resets, faults and sandbox. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "kernels/macros.h"
#include "player.h"
#include "sched/cpus.h"
#include "tools/npud/sandbox.h"
#include "tools/npud/waiting.h"

#define ENGINE_VECTOR NPU_PROTO_VECTOR_ENGINE(0)

static struct server server;
static struct player guest;

static int start(void **state)
{
	server_start(&server, OPTIONS("--fault-injection", "--engines", "npu,gpu", "--memory", "16",
				      "--program-memory", "8", "--max-guests", "2"));
	return !player_connect(&guest, &server);
}

static int start_plainly(void **state)
{
	server_start(&server, OPTIONS("--memory", "16"));
	return !player_connect(&guest, &server);
}

static int stop(void **state)
{
	player_disconnect(&guest);
	server_stop(&server);
	return 0;
}

static const struct npu_proto_completion *try_load(uint64_t name, struct npu_test_program text,
						   uint64_t limit)
{
	return player_load(&guest, name, &text, sizeof(text), limit);
}

static void load(uint64_t name, struct npu_test_program text)
{
	assert_status(try_load(name, text, UINT64_MAX), OK, "");
}

static uint64_t inject(enum npu_test_fault fault, uint32_t argument, uint32_t value)
{
	uint64_t name = 100 + fault;

	load(name, TEST_PROGRAM(.fault = fault, .fault_argument = argument, .fault_value = value));
	return player_send(&guest, RUN(name, .queue = 1));
}

static void await_stop(void)
{
	assert_true(player_interrupted(&guest, NPU_PROTO_VECTOR_CONTROL, PATIENCE_MS));
	assert_true(guest.header->stopped);
}

static void each_engine_computes_around_its_ring(void **state)
{
	for (guest.engine = 0; guest.engine < 2; guest.engine++) {
		struct npu_proto_range sum = player_range(&guest, "\0\0\0", 3, READ | WRITE);
		struct npu_proto_range step = player_range(&guest, "\1\2\3", 3, READ);

		assert_status(player_call(&guest, RUN(1)), BAD_PROGRAM, "not loaded");
		load(1, TEST_PROGRAM(.operation = NPU_TEST_ADD));
		for (int i = 0; i < 40; i++)
			assert_status(player_call(&guest, RUN(1, .range_count = 3,
							      .ranges = { sum, step, sum })),
				      OK, "");
		assert_memory_equal(guest.memory + sum.address, "\x28\x50\x78", 3);
	}
}

static void answers_a_ping(void **state)
{
	player_ring(&guest)->ping = 77;
	player_kick(&guest);
	assert_true(player_interrupted(&guest, ENGINE_VECTOR, PATIENCE_MS));
	assert_int_equal(player_ring(&guest)->pong, 77);
}

static void refuses_malformed_commands(void **state)
{
	uint64_t heap = NPU_PROTO_HEAP_OFFSET;
	const struct {
		struct npu_proto_command command;
		const char *text;
	} cases[] = {
		{ { .opcode = 9, .program = 1 }, "opcode 9" },
		{ NOP(.flags = 8), "unknown flags" },
		{ NOP(.slot = NPU_PROTO_SLOTS), "no slot 32" },
		{ RUN(1, .priority = 3), "priority 3" },
		{ RUN(0), "no program" },
		{ RUN(1, .range_count = NPU_PROTO_MAX_RANGES + 1), "too many" },
		{ RUN(1, .range_count = 1, .ranges = { { heap, 1, 4 } }), "unknown flags" },
		{ RUN(1, .range_count = 2, .ranges = { { heap, 1, READ }, { heap, 1, READ } }),
		  "access" },
		{ { .opcode = NPU_PROTO_OP_LOAD, .program = 2 }, "at least one range" },
		{ { .opcode = NPU_PROTO_OP_LOAD, .program = 2, .range_count = 1 }, "not readable" },
	};

	load(1, TEST_PROGRAM(.operation = NPU_TEST_COPY));
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_status(player_call(&guest, cases[i].command), INVALID, cases[i].text);
	assert_status(try_load(1, TEST_PROGRAM(), 1), INVALID, "already loaded");
	assert_status(try_load(2, TEST_PROGRAM(.fault = 99), 1), BAD_PROGRAM, "malformed");
}

static void a_range_outside_the_heap_is_a_fault(void **state)
{
	uint64_t heap = NPU_PROTO_HEAP_OFFSET, end = guest.memory_bytes;
	const struct npu_proto_range ranges[] = {
		{ heap - 1, 1, READ }, { end, 1, READ }, { heap, -heap, READ }, { -1, 2, READ }
	};

	/* The device goes by its own idea of where the heap is. */
	guest.header->memory = UINT64_MAX / 2;
	load(1, TEST_PROGRAM());
	for (size_t i = 0; i < ARRAY_SIZE(ranges); i++)
		assert_status(
			player_call(&guest, RUN(1, .range_count = 1, .ranges = { ranges[i] })),
			FAULT, "outside");
	load(2, TEST_PROGRAM(.operation = NPU_TEST_STRAY, .fault_argument = 1));
	assert_status(
		player_call(&guest, RUN(2, .range_count = 1, .ranges = { { end - 1, 1, READ } })),
		FAULT, "outside");
}

static void keeps_state_and_weights(void **state)
{
	struct npu_test_program text = TEST_PROGRAM(.operation = NPU_TEST_WEIGHTS);
	struct npu_proto_range weights = player_range(&guest, "abc", 3, READ);
	struct npu_proto_range result = player_range(&guest, NULL, 3, WRITE);
	struct npu_proto_command count = RUN(2, .state = 1, .range_count = 1, .ranges = { result });
	struct npu_proto_command load_weights = {
		.opcode = NPU_PROTO_OP_LOAD,
		.program = 1,
		.memory_limit = MIB,
		.range_count = 2,
		.ranges = { player_range(&guest, &text, sizeof(text), READ), weights },
	};

	assert_int_equal(player_call(&guest, load_weights)->memory_used, 3);
	guest.memory[weights.address] = 0;
	player_call(&guest, RUN(1, .range_count = 1, .ranges = { result }));
	assert_memory_equal(guest.memory + result.address, "abc", 3);

	load(2, TEST_PROGRAM(.operation = NPU_TEST_COUNT));
	player_call(&guest, count);
	player_call(&guest, count);
	assert_memory_equal(guest.memory + result.address, "\2\2\2", 3);
	player_call(&guest, UNLOAD(1));
	assert_status(player_call(&guest, count), LOST, "state");
}

/* It runs until its gate, the first range, is opened. */
static struct npu_proto_command echo_command(struct player *player)
{
	struct npu_test_program text = TEST_PROGRAM(.operation = NPU_TEST_ECHO);

	assert_status(player_load(player, 50, &text, sizeof(text), MIB), OK, "");
	return RUN(50, .queue = 50, .range_count = 2,
		   .ranges = { player_range(player, "\0a", 2, READ),
			       player_range(player, NULL, 2, WRITE) });
}

static void finish_echo(struct player *player, const struct npu_proto_command *echo, uint64_t tag)
{
	assert_null(player_completion(player, tag));
	player->memory[echo->ranges[0].address] = 7;
	assert_status(player_await(player, tag), OK, "");
	assert_memory_equal(player->memory + echo->ranges[1].address, "\7a", 2);
}

static void runs_take_turns_pause_and_run_out(void **state)
{
	struct npu_proto_command echo = echo_command(&guest);
	uint64_t tag;

	echo.flags = NPU_PROTO_COMMAND_MAY_PAUSE;
	echo.budget_ns = 4 * MILLISECOND;
	assert_status(player_call(&guest, echo), PAUSED, "");
	assert_int_equal(guest.memory[echo.ranges[1].address], 1);
	echo.flags = NPU_PROTO_COMMAND_RESUME;
	echo.budget_ns = 0;
	tag = player_send(&guest, echo);

	load(1, TEST_PROGRAM());
	for (int i = 0; i < 2 * NPU_PROTO_SLOTS; i++)
		assert_status(player_call(&guest, RUN(1, .queue = 1)), OK, "");
	load(2, TEST_PROGRAM(.delay_us = UINT32_MAX));
	assert_status(player_call(&guest, RUN(2, .budget_ns = 5 * MILLISECOND)), OVER_BUDGET, "");
	finish_echo(&guest, &echo, tag);
}

static void a_frozen_worker_spends_no_budget(void **state)
{
	pid_t worker = first_child(first_child(server.pid));
	struct npu_proto_command echo = echo_command(&guest);
	const uint64_t frozen = 3 * LONGEST_AWAKE_STEP;
	const struct npu_proto_completion *completion;
	uint64_t tag = player_send(&guest, echo), beat;
	char path[32], text[128] = "";
	int fd;

	assert_eventually(player_progress(&guest, tag) && player_progress(&guest, tag)->engine_ns);
	snprintf(path, sizeof(path), "/proc/%d/stat", worker);
	fd = open(path, O_RDONLY);
	kill(worker, SIGSTOP);
	assert_eventually(pread(fd, text, sizeof(text) - 1, 0) > 0 && strstr(text, ") T "));
	close(fd);
	device_sleep(frozen);
	beat = player_ring(&guest)->heartbeat;
	kill(worker, SIGCONT);
	assert_eventually(player_ring(&guest)->heartbeat != beat);
	finish_echo(&guest, &echo, tag);
	completion = player_await(&guest, tag);
	assert_true(completion->end_ns - completion->start_ns - completion->engine_ns >
		    LONGEST_AWAKE_STEP);
}

/* Alone on its engine, a run has all the time from its start to its end. */
static bool is_held_back(void)
{
	const struct npu_proto_completion *completion = player_call(&guest, RUN(1));

	return completion->engine_ns < completion->end_ns - completion->start_ns;
}

static void guests_take_turns_on_the_cores(void **state)
{
	struct npu_proto_command echo;
	struct player rival;
	char cores[16];
	uint64_t tag;

	snprintf(cores, sizeof(cores), "%u", MIN(cpus_available(), NPU_MAX_THREADS));
	server_start(&server, OPTIONS("--fault-injection", "--memory", "16", "--threads", cores));
	assert_true(player_connect(&guest, &server) && player_connect(&rival, &server));
	load(1, TEST_PROGRAM(.delay_us = 10000));
	echo = echo_command(&rival);
	tag = player_send(&rival, echo);
	assert_eventually(is_held_back());
	finish_echo(&rival, &echo, tag);
	assert_eventually(!is_held_back());
	player_disconnect(&rival);
	stop(state);
}

static void charges_programs(void **state)
{
	struct npu_test_program big = TEST_PROGRAM(.memory_used = 5 * MIB);

	assert_status(try_load(1, big, 4 * MIB), OVER_LIMIT, "5242880");
	assert_int_equal(try_load(1, big, 5 * MIB)->memory_used, 5 * MIB);
	guest.engine = 1;
	assert_status(try_load(2, big, 5 * MIB), NO_MEMORY, "no room");
	guest.engine = 0;
	player_call(&guest, UNLOAD(1));
	assert_status(try_load(2, big, 5 * MIB), OK, "");
}

static void a_hang_stops_one_queue_until_a_reset(void **state)
{
	uint64_t queued;

	load(1, TEST_PROGRAM());
	inject(NPU_TEST_FAULT_HANG, 0, 0);
	assert_status(player_call(&guest, RUN(1, .queue = 2)), OK, "");
	queued = player_send(&guest, RUN(1, .queue = 1));
	usleep(SILENCE_MS * 1000);
	assert_null(player_completion(&guest, queued));

	guest.next_tags[0] = queued;
	player_reset(&guest);
	assert_status(player_await(&guest, queued), BAD_PROGRAM, "not loaded");
}

static void only_a_crash_names_its_command(void **state)
{
	uint64_t tag;

	inject(NPU_TEST_FAULT_DIE, 0, 0);
	await_stop();
	player_reset(&guest);
	assert_status(player_await(&guest, inject(NPU_TEST_FAULT_KILL_WORKER, 1000, 0)), OK, "");
	await_stop();
	assert_int_equal(player_ring(&guest)->fault_tag, 0);
	player_reset(&guest);
	player_send(&guest, echo_command(&guest));
	tag = inject(NPU_TEST_FAULT_CRASH, 0, 0);
	await_stop();
	assert_int_equal(player_ring(&guest)->fault_tag, tag);
}

static void injects_faults_into_completions(void **state)
{
	const struct npu_proto_completion *slots = player_ring(&guest)->completions;
	size_t field = offsetof(struct npu_proto_completion, span_count);
	uint64_t tag;

	/* First, while no other interrupt can be on its way. */
	tag = inject(NPU_TEST_FAULT_LOSE_INTERRUPT, 0, 0);
	assert_eventually(player_completion(&guest, tag));
	assert_false(player_interrupted(&guest, ENGINE_VECTOR, SILENCE_MS));

	assert_status(player_await(&guest, inject(NPU_TEST_FAULT_FAIL, 0, 0)), FAILED,
		      NPU_TEST_FAIL_MESSAGE);
	tag = inject(NPU_TEST_FAULT_CORRUPT_COMPLETION, field, 12345);
	assert_int_equal(player_await(&guest, tag)->span_count, 12345);

	tag = inject(NPU_TEST_FAULT_LOSE_COMPLETION, 0, 0);
	player_call(&guest, NOP(.queue = 1));
	assert_null(player_completion(&guest, tag));

	assert_status(player_await(&guest, inject(NPU_TEST_FAULT_FREEZE, 10, 0)), OK, "");

	tag = inject(NPU_TEST_FAULT_DOUBLE_COMPLETION, 0, 0);
	assert_eventually(slots[tag].tag == tag && slots[tag + 1].tag == tag);
}

static void guests_are_separate_and_counted(void **state)
{
	struct npu_proto_range secret = player_range(&guest, "secret", 6, READ);
	struct player second, third;

	load(1, TEST_PROGRAM());
	assert_true(player_connect(&second, &server));
	assert_memory_equal(second.memory + secret.address, "\0\0\0\0\0", 6);
	assert_status(player_call(&second, RUN(1)), BAD_PROGRAM, "not loaded");
	assert_false(player_connect(&third, &server));

	inject(NPU_TEST_FAULT_CRASH, 0, 0);
	await_stop();
	assert_status(player_call(&second, NOP()), OK, "");

	/* Nobody can take memory from under the worker, and a guest that leaves makes room. */
	assert_int_equal(ftruncate(second.memory_fd, 0), -1);
	player_disconnect(&second);
	for (int waited = 0; !player_connect(&third, &server); waited += 100) {
		assert_true(waited < PATIENCE_MS);
		usleep(100 * 1000);
	}
	player_disconnect(&third);
}

static void the_socket_is_private_and_not_stolen(void **state)
{
	struct stat status;

	assert_int_equal(stat(server.address.sun_path, &status), 0);
	assert_int_equal(status.st_mode & 0777, 0600);
	assert_int_equal(wait_for_exit(server_spawn(&server, OPTIONS("--memory", "16"))), 1);
	assert_status(player_call(&guest, NOP()), OK, "");
}

static void dies_whole_and_starts_again(void **state)
{
	start(state);
	inject(NPU_TEST_FAULT_KILL_DEVICE, 0, 0);
	assert_int_equal(wait_for_exit(server.pid), 128 + SIGKILL);
	assert_true(becomes_readable(guest.connection, PATIENCE_MS));
	assert_false(guest.header->stopped);
	player_disconnect(&guest);

	/* Over the stale socket, and this time with no test programs. */
	server.pid = server_spawn(&server, OPTIONS("--memory", "16"));
	assert_eventually(player_connect(&guest, &server));
	assert_status(try_load(1, TEST_PROGRAM(), MIB), BAD_PROGRAM, "the program");
	assert_int_equal(guest.header->engines[1].present, 0);
	stop(state);
}

static void refuses_wrong_usage_and_keeps_files(void **state)
{
	static const char *const wrong[][3] = {
		{ "--memory", "48" },	    { "--memory", "-1" },
		{ "--engines", "npu,tpu" }, { "--types", "" },
		{ "--operators", "CONV" },  { "--isa", "z80" },
		{ "--threads", "2 or 3" },  { "surplus" },
	};

	server_prepare(&server);
	for (size_t i = 0; i < ARRAY_SIZE(wrong); i++)
		assert_int_equal(wait_for_exit(server_spawn(&server, wrong[i])), 2);
	close(creat(server.address.sun_path, 0600));
	assert_int_equal(wait_for_exit(server_spawn(&server, OPTIONS("--memory", "16"))), 1);
	assert_int_equal(unlink(server.address.sun_path), 0);
	assert_int_equal(rmdir(server.folder), 0);
}

static bool maps(size_t bytes, int protection, int flags)
{
	return mmap(NULL, bytes, protection, flags | MAP_ANONYMOUS, -1, 0) != MAP_FAILED;
}

static bool take_some_memory(void)
{
	return maps(MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE);
}

static bool take_too_much_memory(void)
{
	return maps(256 * MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE);
}

static bool map_code(void)
{
	return maps(MIB, PROT_READ | PROT_EXEC, MAP_PRIVATE);
}

static bool open_a_file(void)
{
	return open(NPUD, O_RDONLY) >= 0;
}

static bool make_a_socket(void)
{
	return socket(AF_UNIX, SOCK_STREAM, 0) >= 0;
}

static bool make_a_process(void)
{
	return fork() >= 0;
}

static bool probe_the_parent(void)
{
	return !kill(getppid(), 0);
}

static bool works_in_sandbox(bool (*attempt)(void))
{
	pid_t child = fork();

	if (!child) {
		signal(SIGSYS, SIG_DFL);
		if (sandbox_enter(&(struct config){ .program_memory = 8 * MIB }))
			_exit(2);
		_exit(attempt() ? 0 : 1);
	}
	return wait_for_exit(child) == 0;
}

static void the_sandbox_allows_only_computing(void **state)
{
	assert_true(works_in_sandbox(take_some_memory));
	assert_false(works_in_sandbox(map_code));
	assert_false(works_in_sandbox(open_a_file));
	assert_false(works_in_sandbox(make_a_socket));
	assert_false(works_in_sandbox(make_a_process));
	assert_false(works_in_sandbox(probe_the_parent));
#ifdef NPU_SANITIZE
	assert_true(works_in_sandbox(take_too_much_memory));
#else
	assert_false(works_in_sandbox(take_too_much_memory));
#endif
}

static void the_worker_is_in_the_sandbox(void **state)
{
	char path[64], status[4096] = "";
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/status", first_child(first_child(server.pid)));
	fd = open(path, O_RDONLY);
	assert_true(read(fd, status, sizeof(status) - 1) > 0);
	close(fd);
	assert_non_null(strstr(status, "Name:\tnpud-worker\n"));
	assert_non_null(strstr(status, "Seccomp:\t2\n"));
	assert_non_null(strstr(status, "NoNewPrivs:\t1\n"));
}

#define WITH_GUEST(test) cmocka_unit_test_setup_teardown(test, start, stop)

int main(void)
{
	const struct CMUnitTest tests[] = {
		WITH_GUEST(each_engine_computes_around_its_ring),
		WITH_GUEST(answers_a_ping),
		WITH_GUEST(refuses_malformed_commands),
		WITH_GUEST(charges_programs),
		WITH_GUEST(a_range_outside_the_heap_is_a_fault),
		WITH_GUEST(keeps_state_and_weights),
		WITH_GUEST(runs_take_turns_pause_and_run_out),
		WITH_GUEST(a_frozen_worker_spends_no_budget),
		cmocka_unit_test(guests_take_turns_on_the_cores),
		WITH_GUEST(a_hang_stops_one_queue_until_a_reset),
		WITH_GUEST(only_a_crash_names_its_command),
		WITH_GUEST(injects_faults_into_completions),
		WITH_GUEST(guests_are_separate_and_counted),
		WITH_GUEST(the_socket_is_private_and_not_stolen),
		cmocka_unit_test_setup_teardown(the_worker_is_in_the_sandbox, start_plainly, stop),
		cmocka_unit_test(dies_whole_and_starts_again),
		cmocka_unit_test(refuses_wrong_usage_and_keeps_files),
		cmocka_unit_test(the_sandbox_allows_only_computing),
	};

	return cmocka_run_group_tests_name("npud", tests, NULL, NULL);
}
