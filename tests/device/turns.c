// SPDX-License-Identifier: MIT
/* Who has an engine when: order, shares, priorities, budgets and pauses, in made-up time. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "simulation.h"

#define MS MILLISECOND
#define MAX_CLIENTS 8
#define LOW NPU_PROTO_PRIORITY_LOW
#define HIGH NPU_PROTO_PRIORITY_HIGH
#define MAY_PAUSE NPU_PROTO_COMMAND_MAY_PAUSE
#define RESUME NPU_PROTO_COMMAND_RESUME

/* Every space has these. */
enum program_name {
	EMPTY = 1,
	SHORT,
	MEDIUM,
	LONG,
	ENDLESS,
	PROGRAM_END
};

static const uint32_t delays_us[] = {
	[SHORT] = 1500, [MEDIUM] = 30000, [LONG] = 700000, [ENDLESS] = UINT32_MAX
};

/* Sends one job after another. */
struct client {
	struct npu_proto_command command;
	uint64_t gap_ns;
	bool changes_name;

	uint64_t tag; /* zero in a gap */
	uint64_t send_ns;
	uint64_t engine_ns;
	uint64_t longest_ns;
};

static const struct config config = { .memory = NPU_PROTO_HEAP_OFFSET + MIB,
				      .program_memory = MIB,
				      .threads = 1,
				      .fault_injection = true };
static struct player *const guest = &simulation.player;
static struct client clients[MAX_CLIENTS];
static struct guest_turns own_turns;

static uint64_t send_command(struct npu_proto_command command)
{
	return player_send(guest, command);
}

static bool is_done(uint64_t tag)
{
	return player_completion(guest, tag);
}

static const struct npu_proto_completion *await(uint64_t tag)
{
	for (uint64_t step = 10 * MICROSECOND; !is_done(tag); step = MIN(2 * step, 10 * MS)) {
		assert_true(simulation.now_ns < 100 * SECOND);
		simulation_run(step);
	}
	return player_completion(guest, tag);
}

static const struct npu_proto_completion *call(struct npu_proto_command command)
{
	return await(send_command(command));
}

static struct npu_proto_command load_command(uint64_t name, struct npu_test_program text)
{
	return (struct npu_proto_command){
		.opcode = NPU_PROTO_OP_LOAD,
		.program = name,
		.memory_limit = MIB,
		.range_count = 1,
		.ranges = { player_range(guest, &text, sizeof(text), READ) },
	};
}

static void load_programs(uint32_t space)
{
	for (int name = EMPTY; name < PROGRAM_END; name++) {
		struct npu_proto_command command =
			load_command(name, TEST_PROGRAM(.delay_us = delays_us[name]));

		command.space = space;
		assert_status(call(command), OK, "");
	}
}

static int start(void **state)
{
	struct npu_proto_front *bar = calloc(1, config.memory);

	assert_non_null(bar);
	bar->rings[0].first_tag = 1;
	simulation_start(&config, bar, *state);
	for (uint32_t space = 0; space < 4; space++)
		load_programs(space);
	memset(clients, 0, sizeof(clients));
	return 0;
}

static int stop(void **state)
{
	bool is_clean = simulation_stop();

	free(guest->memory);
	return !is_clean;
}

static uint64_t drive_clients(void)
{
	uint64_t now = simulation.now_ns, next = UINT64_MAX;

	for (struct client *client = clients; client->command.program; client++) {
		if (client->tag && is_done(client->tag)) {
			client->engine_ns += player_completion(guest, client->tag)->engine_ns;
			client->longest_ns = MAX(client->longest_ns, now - client->send_ns);
			client->send_ns = now + client->gap_ns;
			client->tag = 0;
		}
		if (!client->tag && client->send_ns <= now) {
			client->command.queue += client->changes_name ? MAX_CLIENTS : 0;
			client->send_ns = now;
			client->tag = send_command(client->command);
		}
		if (!client->tag)
			next = MIN(next, client->send_ns);
	}
	return next;
}

static void compete(void)
{
	simulation.driver = drive_clients;
	simulation_run(2 * SECOND);
	simulation.driver = NULL;
	for (struct client *client = clients; client->command.program; client++)
		if (client->tag && player_progress(guest, client->tag))
			client->engine_ns += player_progress(guest, client->tag)->engine_ns;
}

static uint64_t percent_of(size_t client)
{
	return (clients[client].engine_ns * 100 + SECOND) / (2 * SECOND);
}

static void a_queue_keeps_its_order_while_others_pass(void **state)
{
	uint64_t first = send_command(RUN(MEDIUM, .queue = 1));
	uint64_t second = send_command(NOP(.queue = 1));
	uint64_t third = send_command(RUN(EMPTY, .queue = 1, .priority = HIGH));

	assert_status(call(RUN(SHORT, .queue = 2)), OK, "");
	assert_status(call(NOP(.queue = 2)), OK, "");
	assert_false(is_done(first) || player_progress(guest, second));
	assert_true(await(third)->start_ns >= await(second)->end_ns);
	assert_true(await(second)->start_ns >= await(first)->end_ns);
	assert_in_range(await(first)->engine_ns, 30 * MS, 31 * MS);
	assert_true(await(first)->end_ns - await(first)->start_ns > 31 * MS);
}

static void a_command_waits_for_its_slot(void **state)
{
	uint64_t first = send_command(RUN(MEDIUM, .slot = 5)),
		 second = send_command(NOP(.slot = 5));
	uint64_t start_ns = simulation.now_ns;

	assert_true(await(second)->start_ns > start_ns + 30 * MS);
	assert_false(is_done(first));
}

static void short_and_long_jobs_get_equal_time(void **state)
{
	clients[0].command = RUN(LONG, .space = 1, .queue = 1);
	clients[1].command = RUN(SHORT, .space = 2, .queue = 2);
	clients[1].gap_ns = 700 * MICROSECOND;
	compete();
	assert_in_range(percent_of(0), 49, 51);
	assert_in_range(percent_of(1), 49, 51);
	assert_in_range(clients[1].longest_ns, 0, 8 * MS);
}

static void a_rare_job_waits_for_one_layer(void **state)
{
	for (uint32_t i = 0; i < 3; i++)
		clients[i].command = RUN(ENDLESS, .space = i, .queue = 1 + i);
	clients[3].command = RUN(SHORT, .space = 3, .queue = 9);
	simulation.driver = drive_clients;
	clients[3].gap_ns = 50 * MS;
	simulation_run(100 * MS);
	clients[3].longest_ns = 0;
	compete();
	assert_in_range(clients[3].longest_ns, 1500 * MICROSECOND, 2600 * MICROSECOND);
}

static void time_is_shared_by_user_then_client_then_queue(void **state)
{
	clients[0].command = RUN(LONG, .user = 7, .space = 0, .queue = 1);
	clients[1].command = RUN(MEDIUM, .user = 8, .space = 1, .queue = 2);
	clients[2].command = RUN(LONG, .user = 8, .space = 2, .queue = 3);
	clients[3].command = RUN(SHORT, .user = 8, .space = 2, .queue = 4);
	compete();
	assert_in_range(percent_of(0), 49, 51);
	assert_in_range(percent_of(1), 24, 26);
	assert_in_range(percent_of(2), 12, 13);
	assert_in_range(percent_of(3), 12, 13);
}

static void new_names_starve_nobody(void **state)
{
	clients[0].command = RUN(ENDLESS, .queue = 1);
	for (uint32_t i = 1; i < 4; i++)
		clients[i] = (struct client){ RUN(SHORT, .queue = 1 + i), .changes_name = true };
	compete();
	assert_in_range(percent_of(0), 20, 50);
}

static void each_priority_leaves_a_sixteenth_to_the_next(void **state)
{
	clients[0].command = RUN(ENDLESS, .queue = 1, .priority = LOW);
	clients[1].command = RUN(ENDLESS, .queue = 2);
	clients[2].command = RUN(ENDLESS, .queue = 3, .priority = HIGH);
	compete();
	assert_in_range(clients[2].engine_ns / clients[1].engine_ns, 15, 17);
	assert_in_range(clients[1].engine_ns / clients[0].engine_ns, 7, 17);
}

static void a_higher_priority_goes_first(void **state)
{
	uint64_t low = send_command(RUN(SHORT, .queue = 1, .priority = LOW));
	uint64_t normal = send_command(RUN(SHORT, .queue = 2));
	uint64_t high = send_command(RUN(SHORT, .queue = 3, .priority = HIGH)), sent_ns;

	assert_true(await(low)->start_ns >= await(normal)->end_ns);
	assert_true(await(normal)->start_ns >= await(high)->end_ns);

	send_command(RUN(ENDLESS, .queue = 2));
	simulation_run(MS / 2);
	sent_ns = simulation.now_ns;
	high = send_command(RUN(MEDIUM, .queue = 3, .priority = HIGH));
	assert_in_range(await(high)->end_ns - sent_ns, 30 * MS, 31 * MS);
}

static void a_job_that_is_outranked_for_long_rises(void **state)
{
	const struct npu_proto_completion *low;
	uint64_t sent_ns = simulation.now_ns;

	send_command(RUN(ENDLESS, .queue = 1, .priority = HIGH));
	low = call(RUN(MEDIUM, .queue = 2, .priority = LOW, .budget_ns = 100 * MS));
	assert_status(low, OK, "");
	assert_in_range(low->end_ns - sent_ns, 200 * MS, 270 * MS);
}

static void a_long_layer_is_overtaken_by_one_run(void **state)
{
	uint64_t stuck[2], third, sent_ns = simulation.now_ns;

	for (size_t i = 0; i < 2; i++) {
		simulation.oversleep_ns = 150 * MS;
		stuck[i] = send_command(RUN(SHORT, .queue = 1 + i));
		simulation_run(20 * MS);
		assert_non_null(player_progress(guest, stuck[i]));
		assert_false(player_ring(guest)->polling);
	}
	third = send_command(RUN(EMPTY, .queue = 3, .priority = HIGH));
	assert_status(call(NOP(.queue = 4)), OK, "");
	assert_in_range(await(third)->start_ns, sent_ns + 150 * MS, await(stuck[1])->end_ns);
}

static void loads_run_beside_runs_and_two_for_a_user(void **state)
{
	struct npu_test_program slow = TEST_PROGRAM(.flags = NPU_TEST_AT_LOAD, .delay_us = 50000);
	const struct npu_proto_completion *run;
	uint64_t loads[4];

	for (uint32_t i = 0; i < ARRAY_SIZE(loads); i++) {
		struct npu_proto_command command = load_command(100 + i, slow);

		command.user = i == 3;
		loads[i] = send_command(command);
	}
	simulation_run(MS);
	assert_false(player_ring(guest)->polling);
	run = call(RUN(MEDIUM));
	assert_int_equal(run->end_ns - run->start_ns, run->engine_ns);
	assert_true(player_progress(guest, loads[1]) && player_progress(guest, loads[3]));
	assert_true(await(loads[2])->start_ns >= await(loads[0])->end_ns);
}

static void a_budget_counts_neither_others_nor_a_freeze(void **state)
{
	uint64_t tag = send_command(RUN(ENDLESS, .queue = 1, .budget_ns = 400 * MS));
	struct npu_proto_command load =
		load_command(100, TEST_PROGRAM(.flags = NPU_TEST_AT_LOAD, .delay_us = UINT32_MAX));

	send_command(RUN(ENDLESS, .queue = 2));
	simulation_run(200 * MS);
	assert_in_range(player_progress(guest, tag)->engine_ns, 90 * MS, 105 * MS);
	simulation.now_ns += 15 * SECOND;
	simulation_run(10 * MS);
	assert_false(is_done(tag));
	assert_status(await(tag), OVER_BUDGET, "400 ms");
	assert_in_range(await(tag)->engine_ns, 400 * MS, 402 * MS);

	load.budget_ns = 10 * MS;
	assert_status(call(load), OVER_BUDGET, "10 ms");
}

static void the_heart_beats_while_there_are_commands(void **state)
{
	const struct npu_proto_ring *ring = player_ring(guest);
	uint64_t tag, beat;

	simulation_run(2 * SECOND);
	assert_false(simulation.dispatcher.ticking);
	tag = send_command(RUN(LONG));
	for (int i = 0; i < 6; i++) {
		beat = ring->heartbeat;
		simulation_run(100 * MS);
		assert_true(ring->heartbeat != beat && ring->polling);
	}
	await(tag);
	beat = ring->heartbeat;
	simulation_run(100 * MS);
	assert_true(ring->heartbeat == beat && !ring->polling);
}

static void a_run_pauses_and_goes_on(void **state)
{
	struct npu_proto_command run =
		RUN(MEDIUM, .flags = MAY_PAUSE, .budget_ns = 20 * MS, .queue = 1, .guid = 5,
		    .range_count = 1, .ranges = { player_range(guest, NULL, 8, READ) });
	const struct npu_proto_completion *part = call(run);
	struct npu_proto_command others[6];
	uint64_t total = 0;

	run.flags |= RESUME;
	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		others[i] = run;
	others[0].queue++;
	others[1].guid++;
	others[2].program++;
	others[3].state++;
	others[4].space++;
	others[5].ranges[0].size++;
	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		assert_status(call(others[i]), LOST, "no such paused run");
	assert_status(call(RUN(MEDIUM, .queue = 1)), OK, "");

	for (int i = 0; i < 2; i++) {
		assert_status(part, PAUSED, "half its budget");
		assert_in_range(part->engine_ns, 10 * MS, 11 * MS);
		total += part->engine_ns;
		part = call(run);
	}
	assert_status(part, OK, "");
	assert_in_range(total + part->engine_ns, 30 * MS, 31 * MS);
	assert_status(call(run), LOST, "no such paused run");
}

static struct npu_proto_command pause_one(struct npu_proto_command run)
{
	run.flags = MAY_PAUSE;
	run.budget_ns = 1;
	assert_status(call(run), PAUSED, "");
	run.flags |= RESUME;
	return run;
}

static void an_unload_ends_paused_runs_and_frees_the_memory(void **state)
{
	struct npu_test_program big =
		TEST_PROGRAM(.delay_us = UINT32_MAX, .memory_used = 900 << 10);
	struct npu_proto_command runs[3];
	struct npu_proto_command load = load_command(101, big);

	assert_status(call(load_command(100, big)), OK, "");
	runs[0] = pause_one(RUN(100));
	runs[1] = pause_one(RUN(ENDLESS, .state = 100));
	runs[2] = pause_one(RUN(ENDLESS));
	load.queue = 1;
	send_command(UNLOAD(100, .queue = 1));
	assert_status(call(load), OK, "");
	assert_status(call(runs[0]), LOST, "");
	assert_status(call(runs[1]), LOST, "");
	assert_status(call(runs[2]), PAUSED, "");
}

static void a_running_program_outlives_its_unload(void **state)
{
	uint64_t tag = send_command(RUN(MEDIUM, .state = MEDIUM));

	simulation_run(MS);
	assert_status(call(UNLOAD(MEDIUM)), OK, "");
	assert_status(call(RUN(MEDIUM)), BAD_PROGRAM, "not loaded");
	assert_status(call(RUN(EMPTY, .state = MEDIUM)), LOST, "state");
	assert_false(is_done(tag));
	assert_status(await(tag), OK, "");
	assert_status(call(RUN(MEDIUM, .space = 1)), OK, "");
}

static void who_pauses_most_loses_runs_first(void **state)
{
	struct npu_proto_command modest = pause_one(RUN(ENDLESS, .user = 1));
	struct npu_proto_command oldest = pause_one(RUN(ENDLESS, .user = 2, .guid = 1));
	struct npu_proto_command next = pause_one(RUN(ENDLESS, .user = 2, .guid = 2));
	uint64_t tag = 0;

	for (uint32_t guid = 3; guid <= MAX_PAUSED_RUNS; guid++)
		pause_one(RUN(ENDLESS, .user = 2, .guid = guid));
	assert_status(call(oldest), LOST, "");
	assert_status(call(next), PAUSED, "");
	assert_status(call(modest), PAUSED, "");

	/* There are still lanes for a full ring. */
	for (int i = 0; i < NPU_PROTO_SLOTS; i++)
		tag = send_command(RUN(ENDLESS));
	simulation_run(200 * MS);
	assert_true(player_progress(guest, tag)->engine_ns > 0);
}

static void a_new_first_tag_stops_all_work(void **state)
{
	uint64_t running = send_command(RUN(MEDIUM)), later;

	simulation_run(MS);
	player_ring(guest)->first_tag++;
	simulation_run(MS);
	player_ring(guest)->first_tag--;
	later = send_command(NOP());
	player_kick(guest);
	simulation_run(SECOND);
	assert_false(is_done(running) || is_done(later));
}

static void programs_that_claim_nothing_fill_the_device(void **state)
{
	struct npu_proto_command load = load_command(100, TEST_PROGRAM());

	while (!call(load)->status)
		assert_in_range(++load.program, 0, 2000);
	assert_status(call(load), NO_MEMORY, "no room");
}

static struct guest_turns rivals[2];

static int start_among_guests(void **state)
{
	int table = guest_table_create(&(struct config){ .max_guests = 2 });

	assert_int_equal(guest_turns_join(&own_turns, table, 1), 0);
	for (size_t i = 0; i < ARRAY_SIZE(rivals); i++)
		assert_int_equal(guest_turns_join(&rivals[i], table, 1), 0);
	close(table);
	*state = &own_turns;
	return start(state);
}

static uint64_t percent_in_a_second(uint64_t tag)
{
	uint64_t before = player_progress(guest, tag)->engine_ns;

	simulation_run(SECOND);
	return (player_progress(guest, tag)->engine_ns - before) * 100 / SECOND;
}

/* It is busy just when that puts it ahead. */
static uint64_t lie(void)
{
	guest_turns_set_busy(&rivals[1], guest_turns_may_run(&rivals[1], simulation.now_ns),
			     simulation.now_ns);
	return simulation.now_ns + MS;
}

static void guests_share_the_cores(void **state)
{
	uint64_t tag = send_command(RUN(ENDLESS));

	simulation_run(MS);
	guest_turns_set_busy(&rivals[0], true, 1000 * SECOND);
	assert_in_range(percent_in_a_second(tag), 47, 57);
	simulation.driver = lie;
	assert_in_range(percent_in_a_second(tag), 30, 42);
	own_turns.at_once = 3;
	assert_in_range(percent_in_a_second(tag), 99, 101);

	/* A rival that is frozen does not say again that it is busy. */
	simulation.driver = NULL;
	own_turns.at_once = 1;
	guest_turns_set_busy(&rivals[0], true, simulation.now_ns);
	assert_in_range(percent_in_a_second(tag), 92, 98);

	assert_false(guest_turns_may_run(&rivals[0], simulation.now_ns) &&
		     guest_turns_may_run(&rivals[0], simulation.now_ns + 4 * MS) &&
		     guest_turns_may_run(&rivals[0], simulation.now_ns + 8 * MS));
	assert_int_equal(mprotect((void *)own_turns.table, 1, PROT_READ | PROT_WRITE), -1);
}

#define SIMULATED(test) cmocka_unit_test_setup_teardown(test, start, stop)

int main(void)
{
	const struct CMUnitTest tests[] = {
		SIMULATED(a_queue_keeps_its_order_while_others_pass),
		SIMULATED(a_command_waits_for_its_slot),
		SIMULATED(short_and_long_jobs_get_equal_time),
		SIMULATED(a_rare_job_waits_for_one_layer),
		SIMULATED(time_is_shared_by_user_then_client_then_queue),
		SIMULATED(new_names_starve_nobody),
		SIMULATED(each_priority_leaves_a_sixteenth_to_the_next),
		SIMULATED(a_higher_priority_goes_first),
		SIMULATED(a_job_that_is_outranked_for_long_rises),
		SIMULATED(a_long_layer_is_overtaken_by_one_run),
		SIMULATED(loads_run_beside_runs_and_two_for_a_user),
		SIMULATED(a_budget_counts_neither_others_nor_a_freeze),
		SIMULATED(the_heart_beats_while_there_are_commands),
		SIMULATED(a_run_pauses_and_goes_on),
		SIMULATED(an_unload_ends_paused_runs_and_frees_the_memory),
		SIMULATED(a_running_program_outlives_its_unload),
		SIMULATED(who_pauses_most_loses_runs_first),
		SIMULATED(a_new_first_tag_stops_all_work),
		SIMULATED(programs_that_claim_nothing_fill_the_device),
		cmocka_unit_test_setup_teardown(guests_share_the_cores, start_among_guests, stop),
	};

	return cmocka_run_group_tests_name("turns", tests, NULL, NULL);
}
