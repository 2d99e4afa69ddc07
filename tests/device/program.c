// SPDX-License-Identifier: MIT
/* The program format: what the reader refuses, and that it reads all that the writer says. */
#include <stdlib.h>
#include <string.h>

#include "graph/limits.h"
#include "kernels/macros.h"
#include "model/model.h"
#include "runtime/executor.h"
#include "samples.h"

static const struct npu_plan_options on_ref = { sizeof(on_ref), .backends = "ref", .threads = 1 };

static struct net *net;
static struct blob blob;

static int make_blob(void **state)
{
	net = sample_convolution();
	net_plan(net, &on_ref);
	blob = blob_of_plan(net->plan);
	return 0;
}

static int free_blob(void **state)
{
	free(blob.data);
	net_destroy(net);
	return 0;
}

/* Compiles the blob's first bytes, with one 32-bit word changed. */
static int compile_changed(size_t bytes, size_t offset, uint32_t word)
{
	struct npu_program_capabilities all;
	struct executor *executor = NULL;
	void *copy = NULL;
	int error;

	assert_int_equal(posix_memalign(&copy, NPU_PROGRAM_DATA_ALIGN, bytes), 0);
	memcpy(copy, blob.data, bytes);
	if (offset + sizeof(word) <= bytes)
		memcpy((char *)copy + offset, &word, sizeof(word));
	capabilities_init(&all);
	error = executor_create(&(struct executor_source){ .data = copy, .bytes = bytes }, &all,
				&on_ref, &executor);
	executor_destroy(executor);
	return error;
}

#define HEADER(field) offsetof(struct npu_program_header, field)
#define FIRST_TENSOR(field) \
	(sizeof(struct npu_program_header) + offsetof(struct npu_program_tensor, field))
#define LAST_BINDING(field)                                \
	(blob.bytes - sizeof(struct npu_program_binding) + \
	 offsetof(struct npu_program_binding, field))

static size_t offset_of_text(const char *text)
{
	const char *found = memmem(blob.data, blob.bytes, text, strlen(text));

	assert_non_null(found);
	return (size_t)(found - (char *)blob.data);
}

static void refusals_name_the_cause(void **state)
{
	size_t stride = offset_of_text("stride_h");
	const struct {
		size_t offset;
		uint32_t word;
		int error;
		const char *text;
	} cases[] = {
		{ HEADER(magic), 0, -ENOEXEC, "does not start" },
		{ HEADER(version), 2, -ENOTSUP, "version is 2" },
		{ HEADER(flags), 8, -ENOEXEC, "reserved" },
		{ HEADER(reserved[6]), 1, -ENOEXEC, "reserved" },
		{ HEADER(size), 8, -ENOEXEC, "claims" },
		{ HEADER(graph_count), 0, -ENOEXEC, "no graph" },
		{ HEADER(range_count), 65, -ENOEXEC, "too many" },
		{ FIRST_TENSOR(type), 99, -ENOTSUP, "tensor 0: type 99" },
		{ FIRST_TENSOR(flags), 3, -ENOEXEC, "flags" },
		{ FIRST_TENSOR(flags), NPU_PROGRAM_TENSOR_SHARED, -ENOEXEC, "flags" },
		{ FIRST_TENSOR(flags), NPU_PROGRAM_TENSOR_SHARED | NPU_PROGRAM_TENSOR_CONSTANT,
		  -ENOEXEC, "no range" },
		{ FIRST_TENSOR(rank), 9, -ENOEXEC, "rank" },
		{ FIRST_TENSOR(dims[7]), 1, -ENOEXEC, "rank" },
		{ FIRST_TENSOR(name_size), 0, -ENOEXEC, "NUL" },
		{ FIRST_TENSOR(quant_count), UINT32_MAX, -ENOEXEC, "cut short" },
		{ FIRST_TENSOR(dims[3]), 5, -EINVAL, "CONV_2D" },
		{ stride, 0x41414141, -ENOTSUP, "no parameter 'AAAAde_h'" },
		{ stride + 12, 1, -ENOEXEC, "padding" },
		{ stride + 16, 0, -EINVAL, "stride" },
		{ LAST_BINDING(range), 2, -ENOEXEC, "out of range" },
		{ LAST_BINDING(range), 0, -ENOEXEC, "overlaps" },
	};

	assert_ok(compile_changed(blob.bytes, HEADER(version), NPU_PROGRAM_VERSION));
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_refused(compile_changed(blob.bytes, cases[i].offset, cases[i].word),
			       cases[i].error, cases[i].text);
}

static void every_truncation_is_refused(void **state)
{
	for (size_t bytes = 1; bytes < blob.bytes; bytes++)
		assert_int_equal(compile_changed(bytes, HEADER(size), (uint32_t)bytes), -ENOEXEC);
}

static void reading_and_writing_again_changes_nothing(void **state)
{
	for (size_t i = 0; i < ARRAY_SIZE(samples); i++) {
		struct net *sample = samples[i]();
		struct blob first, second;
		struct parsed_program program;
		struct npu_model *model;
		struct npu_plan *plan;

		net_plan(sample, &on_ref);
		first = blob_of_plan(sample->plan);
		assert_ok(model_create(&model));
		assert_ok(program_read(first.data, first.bytes, NULL, &model->network, &program));
		assert_ok(model_finish(model));
		assert_ok(npu_plan_create(model, &on_ref, &plan));
		second = blob_of_plan(plan);
		assert_int_equal(first.bytes, second.bytes);
		assert_memory_equal(first.data, second.data, first.bytes);
		npu_plan_destroy(plan);
		npu_model_destroy(model);
		net_destroy(sample);
		free(first.data);
		free(second.data);
	}
}

/* Runs sample_loop() up to 11, from a program whose header has that limit. */
static int run_limited(uint32_t limit)
{
	struct net *loop = sample_loop();
	struct npu_program_capabilities all;
	const struct interface *interface;
	struct executor *executor;
	struct job_range ranges[4];
	int32_t memory[4][16] = { { 11 } };
	struct blob program;
	int error;

	net_plan(loop, &on_ref);
	program = blob_of_plan(loop->plan);
	net_destroy(loop);
	assert_int_equal(((struct npu_program_header *)program.data)->max_iterations, 1 << 22);
	((struct npu_program_header *)program.data)->max_iterations = limit;
	capabilities_init(&all);
	assert_ok(executor_create(
		&(struct executor_source){ .data = program.data, .bytes = program.bytes }, &all,
		&on_ref, &executor));
	interface = executor_interface(executor);
	assert_in_range(interface->range_count, 2, ARRAY_SIZE(ranges));
	for (uint32_t i = 0; i < interface->range_count; i++)
		ranges[i] = (struct job_range){ .data = (uint8_t *)memory[i],
						.bytes = sizeof(memory[i]),
						.can_read = true,
						.can_write = true };
	error = executor_run(
		executor,
		&(struct executor_job){ .ranges = ranges, .range_count = interface->range_count });
	executor_destroy(executor);
	return error;
}

static void the_limit_on_iterations_travels(void **state)
{
	assert_ok(run_limited(0));
	assert_ok(run_limited(11));
	assert_int_equal(run_limited(10), -ETIME);
	assert_true(is_iteration_limit(npu_last_error()));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(refusals_name_the_cause),
		cmocka_unit_test(the_limit_on_iterations_travels),
		cmocka_unit_test(every_truncation_is_refused),
		cmocka_unit_test(reading_and_writing_again_changes_nothing),
	};

	return cmocka_run_group_tests_name("program", tests, make_blob, free_blob);
}
