// SPDX-License-Identifier: MIT
/* Test programs and the faults that they inject. Reached only with --fault-injection. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

#include "commands.h"
#include "npud.h"
#include "util/error.h"
#include "worker.h"

#define LAYER MILLISECOND
#define MAX_IGNORED_RESETS 255

struct test_program {
	struct program base;
	struct npu_test_program text;
	atomic_uint counter;
	size_t weights_size;
	uint8_t weights[];
};

static int run(struct program *program, struct job *job);

static int delay(struct job *job, uint32_t microseconds)
{
	uint64_t left = microseconds == UINT32_MAX ? UINT64_MAX : microseconds * 1000ULL;

	while (left) {
		uint64_t start = device_clock_ns(), slept;
		int error;

		device_sleep(MIN(left, LAYER));
		slept = device_clock_ns() - start;
		left -= MIN(left, MIN(slept, LONGEST_AWAKE_STEP));
		error = left ? job_checkpoint(job) : 0;
		if (error)
			return error;
	}
	return 0;
}

static int arm_fault(struct job *job, const struct npu_test_program *text)
{
	if (text->fault == NPU_TEST_FAULT_FAIL)
		return fail(-EIO, NPU_TEST_FAIL_MESSAGE);
	job->injected = *text;
	return 0;
}

/* The operands are followed by the result, if there is one. */
static int check_ranges(const struct job *job, uint32_t operands, uint32_t results)
{
	const struct range *ranges = job->memory.ranges;

	if (job->command.range_count != operands + results)
		return fail(-EINVAL, "the program takes %u ranges", operands + results);
	for (uint32_t i = 0; i < operands + results; i++) {
		uint32_t needed = i < operands ? NPU_PROTO_RANGE_READ : NPU_PROTO_RANGE_WRITE;

		if (!ranges[i].size || ranges[i].size != ranges[0].size ||
		    !(ranges[i].flags & needed))
			return fail(-EINVAL, "range %u has the wrong size or access", i);
	}
	return 0;
}

static int copy(const struct test_program *test, struct job *job, const struct range *ranges)
{
	memmove(ranges[1].data, ranges[0].data, ranges[0].size);
	return 0;
}

static int add(const struct test_program *test, struct job *job, const struct range *ranges)
{
	for (size_t i = 0; i < ranges[0].size; i++)
		ranges[2].data[i] = (uint8_t)(ranges[0].data[i] + ranges[1].data[i]);
	return 0;
}

static int echo(const struct test_program *test, struct job *job, const struct range *ranges)
{
	store_shared(ranges[1].data[0], 1);
	while (!load_shared(ranges[0].data[0])) {
		int error;

		device_sleep(LAYER);
		error = job_checkpoint(job);
		if (error)
			return error;
	}
	return copy(test, job, ranges);
}

static int count(const struct test_program *test, struct job *job, const struct range *ranges)
{
	if (!job->state || job->state->run != run)
		return fail(-EINVAL, "the program needs a test program as its state");
	memset(ranges[0].data, (uint8_t)++((struct test_program *)job->state)->counter,
	       ranges[0].size);
	return 0;
}

static int show_weights(const struct test_program *test, struct job *job,
			const struct range *ranges)
{
	if (ranges[0].size != test->weights_size)
		return fail(-EINVAL, "range 0 has not the size of the weights");
	memcpy(ranges[0].data, test->weights, test->weights_size);
	return 0;
}

static int stray(const struct test_program *test, struct job *job, const struct range *ranges)
{
	uint64_t address =
		job->command.ranges[0].address + test->text.fault_argument * NPU_PTE_PAGE_SIZE;
	uint8_t byte;

	return job_memory_read(job->command.space, address, &byte, 1);
}

static const struct operation {
	int (*compute)(const struct test_program *test, struct job *job,
		       const struct range *ranges);
	uint32_t operands;
	uint32_t results;
} operations[] = {
	[NPU_TEST_COPY] = { .compute = copy, .operands = 1, .results = 1 },
	[NPU_TEST_ADD] = { .compute = add, .operands = 2, .results = 1 },
	[NPU_TEST_ECHO] = { .compute = echo, .operands = 1, .results = 1 },
	[NPU_TEST_COUNT] = { .compute = count, .results = 1 },
	[NPU_TEST_WEIGHTS] = { .compute = show_weights, .results = 1 },
	[NPU_TEST_STRAY] = { .compute = stray, .operands = 1 },
};

static int compute(const struct test_program *test, struct job *job)
{
	const struct operation *operation = &operations[test->text.operation];
	int error;

	if (!operation->compute)
		return 0;
	error = check_ranges(job, operation->operands, operation->results);
	return error ?: operation->compute(test, job, job->memory.ranges);
}

static void add_spans(struct job *job, uint32_t spans)
{
	uint64_t start = job->completion.start_ns;
	uint64_t length = spans ? (device_clock_ns() - start) / spans : 0;

	for (uint32_t i = 0; i < MIN(spans, NPU_PROTO_MAX_SPANS); i++)
		job_add_span(job, i + 1, start + i * length, start + (i + 1) * length);
}

static int run(struct program *program, struct job *job)
{
	const struct test_program *test = (struct test_program *)program;
	const struct npu_test_program *text = &test->text;
	bool strikes = !(text->flags & NPU_TEST_AT_LOAD);
	int error = strikes ? delay(job, text->delay_us) : 0;

	if (!error)
		error = compute(test, job);
	if (error)
		return error;
	add_spans(job, text->span_count);
	return strikes ? arm_fault(job, text) : 0;
}

static void destroy(struct program *program)
{
	free(program);
}

static bool is_valid(const struct npu_test_program *text)
{
	if (text->fault == NPU_TEST_FAULT_CORRUPT_COMPLETION &&
	    text->fault_argument > sizeof(struct npu_proto_completion) - sizeof(text->fault_value))
		return false;
	return text->operation < ARRAY_SIZE(operations) && !(text->flags & ~NPU_TEST_AT_LOAD) &&
	       text->fault <= NPU_TEST_FAULT_RESTART;
}

static int fill(struct job *job, struct test_program *test)
{
	const struct npu_proto_command *command = &job->command;
	int error = 0;

	if (test->weights_size)
		error = job_memory_read(command->space, command->ranges[1].address, test->weights,
					test->weights_size);
	if (error || !(test->text.flags & NPU_TEST_AT_LOAD))
		return error;
	error = delay(job, test->text.delay_us);
	return error ?: arm_fault(job, &test->text);
}

static int size_weights(const struct job *job, uint64_t *size)
{
	if (job->command.range_count < 2)
		return fail(-EINVAL, "the program needs a range of weights");
	*size = job->command.ranges[1].size;
	if (*size > job->command.memory_limit)
		return fail(-ENOSPC, "the weights take more than the client has left");
	if (*size > job->engine->config->program_memory)
		return fail(-ENOMEM, "the device has no room for the weights");
	return 0;
}

int test_program_load(struct job *job, struct program **program)
{
	struct npu_test_program text;
	struct test_program *test;
	uint64_t weights_size = 0;
	int error;

	error = job_memory_read(job->command.space, job->command.ranges[0].address, &text,
				sizeof(text));
	if (error)
		return error;
	if (!is_valid(&text))
		return fail(-ENOEXEC, "the test program is malformed");
	error = text.operation == NPU_TEST_WEIGHTS ? size_weights(job, &weights_size) : 0;
	if (error)
		return error;
	test = malloc(sizeof(*test) + weights_size);
	if (!test)
		return fail_no_memory();
	*test = (struct test_program){
		.base = { .memory_used = MAX(text.memory_used, weights_size),
			  .run = run,
			  .destroy = destroy },
		.text = text,
		.weights_size = weights_size,
	};
	error = fill(job, test);
	if (error) {
		free(test);
		return error;
	}
	*program = &test->base;
	return 0;
}

static _Noreturn void hang(void)
{
	for (;;)
		device_sleep(3600 * SECOND);
}

static void die_after(uint32_t microseconds)
{
	struct itimerval timer = { .it_value = { microseconds / 1000000, microseconds % 1000000 } };

	setitimer(ITIMER_REAL, &timer, NULL);
}

void test_fault_strike(struct job *job)
{
	const struct npu_test_program *text = &job->injected;
	uint32_t slot = slot_of(&job->command);

	switch (text->fault) {
	case NPU_TEST_FAULT_HANG:
		hang();
	case NPU_TEST_FAULT_CRASH:
		raise(SIGSEGV);
		hang();
	case NPU_TEST_FAULT_DIE:
		_exit(EXIT_FAILURE);
	case NPU_TEST_FAULT_KILL_DEVICE:
		worker_send_note(NOTE_KILL_DEVICE);
		hang();
	case NPU_TEST_FAULT_IGNORE_RESET:
		for (uint32_t i = 0; i <= MIN(text->fault_argument, MAX_IGNORED_RESETS - 1); i++)
			worker_send_note(NOTE_IGNORE_RESET);
		hang();
	case NPU_TEST_FAULT_RESTART:
		worker_send_note(NOTE_RESTART);
		hang();
	case NPU_TEST_FAULT_FREEZE:
		worker_freeze((uint64_t)(text->fault_argument * MILLISECOND));
		break;
	case NPU_TEST_FAULT_LOSE_COMPLETION:
		return;
	case NPU_TEST_FAULT_CORRUPT_COMPLETION:
		memcpy((char *)&job->completion + text->fault_argument, &text->fault_value,
		       sizeof(text->fault_value));
		break;
	}

	engine_publish(job->engine, slot, &job->completion);
	if (text->fault != NPU_TEST_FAULT_LOSE_INTERRUPT)
		engine_interrupt(job->engine);
	if (text->fault == NPU_TEST_FAULT_DOUBLE_COMPLETION) {
		engine_publish(job->engine, (slot + 1) % NPU_PROTO_SLOTS, &job->completion);
		engine_interrupt(job->engine);
	}
	if (text->fault == NPU_TEST_FAULT_KILL_WORKER)
		die_after(MAX(text->fault_argument, 1));
}
