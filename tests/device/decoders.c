// SPDX-License-Identifier: MIT
/* Decoders and state programs on npud's npu engine. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/macros.h"
#include "remote.h"
#include "runtime/sampler.h"

#define STATE_BYTES (SAMPLE_CAPACITY * SAMPLE_ROW_BYTES)

struct request {
	struct npu_program_step step;
	int32_t id;
};

static uint64_t load_state(uint64_t bytes)
{
	const struct npu_state_program program = { .magic = NPU_STATE_MAGIC, .size = bytes };
	const uint64_t name = remote_new_name();
	const struct npu_proto_completion *done =
		player_load(&guest, name, &program, sizeof(program), NO_LIMIT);

	assert_status(done, OK, "");
	assert_in_range(done->memory_used, bytes, bytes + (64 << 10));
	return name;
}

static struct remote start_decoder(void)
{
	struct remote remote = remote_prepare(sample_decoder(), &sample_decoding);

	assert_int_equal(remote.command.range_count, 0);
	assert_status(remote_load(&remote, NO_LIMIT), OK, "");
	remote.command.state = load_state(STATE_BYTES);
	remote.command.range_count = DECODING_RANGES;
	return remote;
}

static struct request request_for(uint32_t position, int32_t id)
{
	return (struct request){ .step = { .serial = position,
					   .first = position,
					   .id_count = 1,
					   .capacity = SAMPLE_CAPACITY },
				 .id = id };
}

static const struct npu_proto_completion *send_step(struct remote *remote, struct request request)
{
	remote->command.ranges[0] = player_range(&guest, &request, sizeof(request), READ);
	remote->command.ranges[1] = player_range(
		&guest, NULL, decoding_answer_bytes(&request.step, SAMPLE_TABLE_ROWS), WRITE);
	return player_call(&guest, remote->command);
}

static const void *answer_of(const struct remote *remote)
{
	return guest.memory + remote->command.ranges[1].address;
}

/* As an application would. The cache stays in the input. */
static const float *step_here(struct npu_runner *runner, uint32_t position, int32_t id)
{
	*(int32_t *)npu_runner_input(runner, 0) = id;
	*(int32_t *)npu_runner_input(runner, 1) = (int32_t)position;
	for (uint32_t i = 0; i < SAMPLE_CAPACITY; i++)
		((float *)npu_runner_input(runner, 2))[i] = i <= position ? 0 : -INFINITY;
	assert_ok(npu_runner_run(runner));
	memcpy(npu_runner_input(runner, 3), npu_runner_output(runner, 0), STATE_BYTES);
	return npu_runner_output(runner, 1);
}

static void steps_give_the_logits_and_tokens_of_this_side(void **state)
{
	struct remote remote = start_decoder();
	struct sampler sampler;

	assert_ok(sampler_init(&sampler, SAMPLE_TABLE_ROWS, isa_detect()));
	assert_ok(sampler_set(&sampler, &NPU_INIT(npu_sampling, .temperature = 9, .seed = 5)));
	for (uint32_t position = 0; position < SAMPLE_CAPACITY; position++) {
		struct request request =
			request_for(position, random_int(0, SAMPLE_TABLE_ROWS - 1));
		const float *logits = step_here(remote.net->runner, position, request.id);

		if (position % 2)
			sampler_ask(&sampler, &request.step);
		else
			request.step.answer = NPU_PROGRAM_ANSWER_LOGITS;
		assert_status(send_step(&remote, request), OK, "");
		if (position % 2)
			assert_int_equal(*(const int32_t *)answer_of(&remote),
					 sampler_choose(&sampler, logits));
		else
			assert_memory_equal(answer_of(&remote), logits,
					    SAMPLE_TABLE_ROWS * sizeof(float));
	}
	sampler_free(&sampler);
	remote_destroy(&remote);
}

static void a_step_needs_the_state_that_it_was_written_for(void **state)
{
	struct remote remote = start_decoder();

	assert_status(send_step(&remote, request_for(0, 1)), OK, "");
	assert_status(send_step(&remote, request_for(0, 1)), LOST, "has had 1 jobs, not 0");
	assert_status(send_step(&remote, request_for(1, SAMPLE_TABLE_ROWS)), INVALID, "LOOKUP");
	assert_status(send_step(&remote, request_for(1, 2)), OK, "");
	remote.command.state = load_state(STATE_BYTES);
	assert_status(send_step(&remote, request_for(2, 1)), LOST, "has had 0 jobs");
	remote.command.state = load_state(STATE_BYTES - 1);
	assert_status(send_step(&remote, request_for(0, 1)), INVALID, "not within the state");
	remote.command.state = remote.command.program;
	assert_status(send_step(&remote, request_for(0, 1)), INVALID, "no state program");
	remote.command.state = 0;
	assert_status(send_step(&remote, request_for(0, 1)), INVALID, "must name a state");
	remote_destroy(&remote);
}

static void bad_steps_are_refused(void **state)
{
#define FIELD(name) offsetof(struct npu_program_step, name)
	const struct {
		size_t offset;
		uint32_t word;
		const char *text;
	} cases[] = {
		{ FIELD(first), INT32_MAX, "too great" },
		{ FIELD(id_count), 2, "2 ids" },
		{ FIELD(id_count), UINT32_MAX, "too short" },
		{ FIELD(capacity), 0, "capacity of 0" },
		{ FIELD(capacity), SAMPLE_CAPACITY - 1, "does not suit" },
		{ FIELD(capacity), UINT32_MAX, "not within" },
		{ FIELD(padding), 1, "overlaps" },
		{ FIELD(answer), 3, "answer 3" },
		{ FIELD(temperature), UINT32_MAX, "temperature" },
		{ FIELD(top_p), UINT32_MAX, "top-p" },
	};
	struct remote remote = start_decoder();

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct request request = request_for(0, 1);

		memcpy((char *)&request.step + cases[i].offset, &cases[i].word, sizeof(uint32_t));
		assert_status(send_step(&remote, request), INVALID, cases[i].text);
	}
	assert_status(send_step(&remote, request_for(0, 1)), OK, "");
	remote_destroy(&remote);
}

static void bad_decoders_are_refused(void **state)
{
#define PORT(name) offsetof(struct npu_program_decoder, name)
#define CACHE(name) (sizeof(struct npu_program_decoder) + offsetof(struct npu_program_cache, name))
	const struct {
		size_t offset;
		uint32_t word;
		const char *text;
	} cases[] = {
		{ PORT(tokens), 2, "1 ids for 2 tokens" },
		{ PORT(ids), 9, "absent" },
		{ PORT(positions), 0, "another role" },
		{ PORT(ids), 2, "cannot be float32" },
		{ PORT(mask), 3, "one row for each token" },
		{ PORT(logits), 0, "another role" },
		{ PORT(cache_count), 2, "cut short" },
		{ CACHE(heads), 0, "does not have the shape" },
		{ CACHE(row_size), 20, "does not have the shape" },
		{ CACHE(start), 2, "not aligned" },
	};
	struct remote remote = remote_prepare(sample_decoder(), &sample_decoding);
	char *records = (char *)remote.blob.data + remote.blob.bytes -
			sizeof(struct npu_program_decoder) - sizeof(struct npu_program_cache);

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		uint32_t *word = (uint32_t *)(records + cases[i].offset), good = *word;

		*word = cases[i].word;
		assert_status(remote_load(&remote, NO_LIMIT), BAD_PROGRAM, cases[i].text);
		*word = good;
	}
	remote_destroy(&remote);
}

static const struct npu_proto_completion *transfer(uint64_t name, uint64_t serial, uint64_t offset,
						   struct npu_proto_range bytes)
{
	const struct npu_state_transfer request = { .serial = serial, .offset = offset };

	return player_call(
		&guest,
		RUN(name, .state = name, .range_count = 2,
		    .ranges = { player_range(&guest, &request, sizeof(request), READ), bytes }));
}

static void state_can_be_written_and_read(void **state)
{
	const struct npu_state_program huge = { .magic = NPU_STATE_MAGIC, .size = 1 << 30 };
	const struct npu_proto_range out = player_range(&guest, "......", 6, WRITE);
	const uint64_t name = load_state(1 << 20);

	assert_status(transfer(name, 0, 101, player_range(&guest, "abcd", 4, READ)), OK, "");
	assert_status(transfer(name, 1, 100, out), OK, "");
	assert_memory_equal(guest.memory + out.address, "\0abcd", 6);
	assert_status(transfer(name, 1, 100, out), LOST, "");
	assert_status(transfer(name, 2, (1 << 20) - 5, out), INVALID, "not within");
	assert_status(transfer(name, 2, UINT64_MAX, out), INVALID, "not within");
	assert_status(player_load(&guest, remote_new_name(), &huge, sizeof(huge), 1 << 20),
		      OVER_LIMIT, "quota");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(steps_give_the_logits_and_tokens_of_this_side),
		cmocka_unit_test(a_step_needs_the_state_that_it_was_written_for),
		cmocka_unit_test(bad_steps_are_refused),
		cmocka_unit_test(bad_decoders_are_refused),
		cmocka_unit_test(state_can_be_written_and_read),
	};

	return cmocka_run_group_tests_name("decoders", tests, remote_start, remote_stop);
}
