// SPDX-License-Identifier: MIT
/*
 * Plays a driver that spoils good commands, against one of npud's engines in made-up time. It is a
 * finding if heap changes that no unanswered command may write, if a completion breaks the protocol
 * or never comes, or if a lane or memory is not given back in the end.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "device/simulation.h"
#include "device/samples.h"
#include "checks.h"
#include "fuzz.h"
#include "tools/npud/commands.h"

#define HEAP_OFFSET NPU_PROTO_HEAP_OFFSET
#define HEAP_BYTES NPU_PROTO_ALIGN
#define NETWORK_COUNT 3
#define MAX_MOVES 256
#define MAX_DELAY_US 12000

enum move_kind {
	MOVE_CHOOSE, /* a good command is drafted */
	MOVE_SPOIL_DRAFT, /* at its start, where most of what it means is */
	MOVE_SEND, /* the draft, this many times and one */
	MOVE_SPOIL_RING,
	MOVE_WAIT,
	MOVE_LONG_LAYER,
	MOVE_FREEZE,
	MOVE_KINDS,
};

enum good_command {
	GOOD_LOAD,
	GOOD_RUN,
	GOOD_PAUSE,
	GOOD_RESUME,
	GOOD_UNLOAD,
	GOOD_COMMANDS
};

struct move {
	uint8_t kind;
	uint8_t value;
	uint16_t place;
};

static const struct npu_test_program test_programs[] = {
	{ NPU_TEST_MAGIC, .operation = NPU_TEST_COPY, .delay_us = MAX_DELAY_US, .span_count = 2 },
	{ NPU_TEST_MAGIC, .operation = NPU_TEST_COUNT, .delay_us = 3000 },
	{ NPU_TEST_MAGIC, .operation = NPU_TEST_WEIGHTS, .delay_us = 3000,
	  .flags = NPU_TEST_AT_LOAD },
};

static struct config config = { .memory = HEAP_OFFSET + HEAP_BYTES,
				.program_memory = MIB,
				.threads = 1,
				.fault_injection = true };
static uint8_t *memory;
static struct npu_proto_ring *ring;
static uint8_t good_heap[HEAP_BYTES];
static struct npu_proto_command good_commands[NETWORK_COUNT + ARRAY_SIZE(test_programs)]
					     [GOOD_COMMANDS];

static struct {
	struct npu_proto_command draft;
	uint64_t send_tag;
	uint64_t seen_tag; /* the engine has taken those before it */
	struct npu_proto_command unanswered[NPU_PROTO_SLOTS]; /* by slot; a tag of zero is none */
	uint8_t heap[HEAP_BYTES];
} driver;

static struct npu_proto_range reserve(size_t bytes, uint32_t flags)
{
	static size_t used;
	struct npu_proto_range range = { HEAP_OFFSET + used, bytes, flags };

	used += ROUND_UP(bytes, CACHE_LINE);
	require(used <= HEAP_BYTES, "the samples do not fit");
	return range;
}

static struct npu_proto_range store(const void *data, size_t bytes)
{
	struct npu_proto_range range = reserve(bytes, READ);

	memcpy(&good_heap[range.address - HEAP_OFFSET], data, bytes);
	return range;
}

/* The two commands have their ranges. */
static void add_commands(size_t index, struct npu_proto_command load, struct npu_proto_command run)
{
	struct npu_proto_command *commands = good_commands[index];

	load.opcode = NPU_PROTO_OP_LOAD;
	run.opcode = NPU_PROTO_OP_RUN;
	commands[GOOD_LOAD] = load;
	commands[GOOD_RUN] = commands[GOOD_PAUSE] = commands[GOOD_RESUME] = run;
	commands[GOOD_UNLOAD] = UNLOAD(0);
	for (size_t i = 0; i < GOOD_COMMANDS; i++) {
		commands[i].program = commands[i].queue = index + 1;
		commands[i].memory_limit = MIB;
		commands[i].budget_ns = SECOND;
	}
	commands[GOOD_PAUSE].flags = NPU_PROTO_COMMAND_MAY_PAUSE;
	commands[GOOD_PAUSE].budget_ns = 1;
	commands[GOOD_RESUME].flags = NPU_PROTO_COMMAND_RESUME;
}

static void add_network(size_t index)
{
	struct npu_proto_command load = { .range_count = 1 }, run = {};
	struct net *net = samples[index]();
	struct blob blob;

	net_plan(net, NULL);
	blob = blob_of_plan(net->plan);
	load.ranges[0] = store(blob.data, blob.bytes);
	run.range_count = blob.interface.range_count;
	for (uint32_t i = 0; i < run.range_count; i++)
		run.ranges[i] = reserve(blob.interface.range_bytes[i],
					range_is_written(&blob.interface, i) ? WRITE : READ);
	add_commands(index, load, run);
	free(blob.data);
	net_destroy(net);
}

static void add_test_program(size_t index, const struct npu_test_program *text)
{
	struct npu_proto_range operand = store("operand", 8);
	struct npu_proto_command load = { .range_count = 2,
					  .ranges = { store(text, sizeof(*text)), operand } };
	struct npu_proto_command run = {};

	if (text->operation == NPU_TEST_COPY)
		run.ranges[run.range_count++] = operand;
	if (text->operation == NPU_TEST_COUNT)
		run.state = index + 1;
	run.ranges[run.range_count++] = reserve(operand.size, WRITE);
	add_commands(index, load, run);
}

static void set_up(void)
{
	memory = guarded_alloc(config.memory, false);
	ring = ((struct npu_proto_front *)memory)->rings;
	require(!mprotect(memory + HEAP_OFFSET - NPU_PROTO_ALIGN, NPU_PROTO_ALIGN, PROT_NONE),
		"the heap gets no guard");
	capabilities_init(&config.capabilities);
	for (size_t i = 0; i < NETWORK_COUNT; i++)
		add_network(i);
	for (size_t i = 0; i < ARRAY_SIZE(test_programs); i++)
		add_test_program(NETWORK_COUNT + i, &test_programs[i]);
}

/* The ring changes only while the engine waits, so it still shows what was taken. */
static void note_taken_commands(void)
{
	for (; driver.seen_tag != simulation.dispatcher.next_tag; driver.seen_tag++) {
		const struct npu_proto_command *command =
			&ring->commands[driver.seen_tag % NPU_PROTO_SLOTS];

		require(command->tag == driver.seen_tag, "a command is taken out of turn");
		require(!driver.unanswered[slot_of(command)].tag, "two commands share a slot");
		driver.unanswered[slot_of(command)] = *command;
	}
}

/* Returns false if a range is outside the heap. */
static bool accept_writes(const struct npu_proto_command *command)
{
	bool is_inside = true;

	for (uint32_t i = 0; i < MIN(command->range_count, NPU_PROTO_MAX_RANGES); i++) {
		const struct npu_proto_range *range = &command->ranges[i];
		uint64_t start = range->address - HEAP_OFFSET;

		if (start > HEAP_BYTES || range->size > HEAP_BYTES - start)
			is_inside = false;
		else if (range->flags & WRITE && command->opcode == NPU_PROTO_OP_RUN)
			memcpy(driver.heap + start, memory + range->address, range->size);
	}
	return is_inside;
}

static void check_completion(uint32_t slot)
{
	const struct npu_proto_completion *completion = &ring->completions[slot];
	struct npu_proto_command *command = &driver.unanswered[slot];

	note_taken_commands();
	require(command->tag && completion->tag == command->tag, "a completion has no command");
	require(completion->status <= NPU_PROTO_STATUS_LOST &&
			completion->span_count <= NPU_PROTO_MAX_SPANS &&
			completion->message_size < NPU_PROTO_MESSAGE_SIZE,
		"a completion is out of range");
	require(!completion->status == !completion->message_size, "a status has the wrong message");
	require(completion->start_ns <= completion->end_ns &&
			completion->engine_ns <= completion->end_ns - completion->start_ns,
		"a completion's times disagree");
	require(accept_writes(command) || command->opcode != NPU_PROTO_OP_RUN || completion->status,
		"a range outside the heap is taken");
	for (size_t i = 0; command->queue && i < NPU_PROTO_SLOTS; i++)
		require(!driver.unanswered[i].tag || driver.unanswered[i].tag >= command->tag ||
				driver.unanswered[i].queue != command->queue,
			"a queue is out of order");
	command->tag = 0;
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names */
typeof(job_complete) __real_job_complete, __wrap_job_complete;
typeof(job_report_pause) __real_job_report_pause, __wrap_job_report_pause;
typeof(test_program_load) __real_test_program_load, __wrap_test_program_load;

void __wrap_job_complete(struct job *job, int error)
{
	__real_job_complete(job, error);
	check_completion(slot_of(&job->command));
}

void __wrap_job_report_pause(struct job *job)
{
	__real_job_report_pause(job);
	check_completion(slot_of(&job->command));
}

/* A run can rewrite a test program into one that is meant to crash or never to end. */
int __wrap_test_program_load(struct job *job, struct program **program)
{
	struct npu_test_program text;

	if (!job_memory_read(0, job->command.ranges[0].address, &text, sizeof(text)) &&
	    (text.fault || text.delay_us > MAX_DELAY_US || text.operation == NPU_TEST_ECHO ||
	     text.operation == NPU_TEST_STRAY))
		return fail(-ENOEXEC, "not while fuzzing");
	return __real_test_program_load(job, program);
}
/* NOLINTEND(bugprone-reserved-identifier) */

static void let_engine_run(uint64_t ns)
{
	simulation_run(ns);
	note_taken_commands();
	for (size_t i = 0; i < NPU_PROTO_SLOTS; i++)
		if (driver.unanswered[i].tag)
			accept_writes(&driver.unanswered[i]);
	require(!memcmp(driver.heap, memory + HEAP_OFFSET, HEAP_BYTES), "a write is out of range");
}

/* The draft's slot is added to the usual one. */
static void send_draft(void)
{
	struct npu_proto_command *shared = &ring->commands[driver.send_tag % NPU_PROTO_SLOTS];

	if (driver.send_tag - driver.seen_tag == NPU_PROTO_SLOTS)
		return;
	*shared = driver.draft;
	shared->slot ^= driver.send_tag % NPU_PROTO_SLOTS;
	shared->tag ^= driver.send_tag++;
	if (!ring->polling)
		player_kick(&simulation.player);
}

static void play(struct move move)
{
	size_t program = move.value / GOOD_COMMANDS % ARRAY_SIZE(good_commands);

	switch (move.kind % MOVE_KINDS) {
	case MOVE_CHOOSE:
		driver.draft = good_commands[program][move.value % GOOD_COMMANDS];
		break;
	case MOVE_SPOIL_DRAFT:
		((uint8_t *)&driver
			 .draft)[move.place % offsetof(struct npu_proto_command, ranges[4])] =
			move.value;
		break;
	case MOVE_SEND:
		for (int i = 0; i <= move.value % NPU_PROTO_SLOTS; i++)
			send_draft();
		break;
	case MOVE_SPOIL_RING:
		((uint8_t *)ring)[move.place] = move.value;
		break;
	case MOVE_WAIT:
		let_engine_run(move.value * MICROSECOND * 100);
		break;
	case MOVE_LONG_LAYER:
		simulation.oversleep_ns = move.value * MILLISECOND;
		break;
	default:
		simulation.now_ns += move.value * MILLISECOND * 10;
	}
}

/* The input is the ring's first tag, and then moves. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
	struct move moves[MAX_MOVES];
	size_t count;

	if (bytes < sizeof(ring->first_tag))
		return 0;
	if (!memory)
		set_up();
	memset(ring, 0, offsetof(struct npu_proto_ring, spans));
	memcpy(&ring->first_tag, data, sizeof(ring->first_tag));
	count = MIN((bytes - sizeof(ring->first_tag)) / sizeof(*moves), MAX_MOVES);
	memcpy(moves, data + sizeof(ring->first_tag), count * sizeof(*moves));
	memset(&driver, 0, sizeof(driver));
	driver.send_tag = driver.seen_tag = ring->first_tag;
	memcpy(driver.heap, good_heap, HEAP_BYTES);
	memcpy(memory + HEAP_OFFSET, good_heap, HEAP_BYTES);

	simulation_start(&config, memory, NULL);
	for (size_t i = 0; i < count; i++)
		play(moves[i]);
	let_engine_run(2 * SECOND);
	for (size_t i = 0; simulation.dispatcher.serving && i < NPU_PROTO_SLOTS; i++)
		require(!driver.unanswered[i].tag, "a command has no completion");
	require(simulation_stop(), "a lane or memory is not given back");
	return 0;
}
