// SPDX-License-Identifier: MIT
/* A generator on the GPU: the CPU's tokens, few bytes on the bus, and a device that fails. */
#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "backends/gpu/device.h"
#include "kernels/macros.h"
#include "twins.h"

static struct gpu_device *device;
static struct opencl real;
static float table[ROWS][VOCABULARY];
static struct {
	size_t uploads, downloads, bytes, waits;
} bus;

static const char *fallback_of(const struct npu_generator *generator)
{
	struct npu_generator_signature decode = NPU_INIT(npu_generator_signature);

	assert_ok(npu_generator_signature_info(generator, 0, &decode));
	return decode.fallback;
}

static int set_up(void **state)
{
	opencl = real;
	random_fill(table, NPU_TYPE_FLOAT32, sizeof(table) / sizeof(float));
	return 0;
}

static cl_int count_write(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset,
			  size_t bytes, const void *data, cl_uint wait_count, const cl_event *waits,
			  cl_event *event)
{
	bus.uploads++;
	bus.bytes += bytes;
	bus.waits += blocks;
	return real.EnqueueWriteBuffer(queue, buffer, blocks, offset, bytes, data, 0, NULL, NULL);
}

static cl_int count_read(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset,
			 size_t bytes, void *data, cl_uint wait_count, const cl_event *waits,
			 cl_event *event)
{
	bus.downloads++;
	bus.bytes += bytes;
	bus.waits += blocks;
	return real.EnqueueReadBuffer(queue, buffer, blocks, offset, bytes, data, 0, NULL, NULL);
}

static cl_int refuse_copy(cl_command_queue queue, cl_mem from, cl_mem to, const size_t *from_origin,
			  const size_t *to_origin, const size_t *region, size_t from_row,
			  size_t from_slice, size_t to_row, size_t to_slice, cl_uint wait_count,
			  const cl_event *waits, cl_event *event)
{
	return CL_INVALID_OPERATION;
}

static cl_int count_wait(cl_command_queue queue)
{
	bus.waits++;
	return real.Finish(queue);
}

static void test_only_the_likeliest_tokens_cross_the_bus(void **state)
{
	const struct twins twins = twins_create(*table, "gpu", NPU_PLAN_STRICT);
	const float *logits, *expected;

	assert_same_tokens(twins, 1);
	opencl.EnqueueWriteBuffer = count_write;
	opencl.EnqueueReadBuffer = count_read;
	opencl.EnqueueCopyBufferRect = refuse_copy;
	opencl.Finish = count_wait;
	for (uint32_t k = 1; k < 128; k *= 11) {
		twins_set_sampling(twins, (struct npu_sampling){ .temperature = 1, .top_k = k });
		memset(&bus, 0, sizeof(bus));
		assert_same_tokens(twins, 1);
		assert_true(bus.uploads == 1 && bus.downloads == 1 && bus.waits == 1);
		assert_in_range(bus.bytes, 1, 96 + 8 * k);
	}
	assert_ok(npu_generator_logits(twins.gpu, &logits));
	assert_ok(npu_generator_logits(twins.cpu, &expected));
	assert_memory_equal(logits, expected, sizeof(table[0]));
	assert_same_tokens(twins, 2);
	twins_destroy(twins);
}

/* Ties, zeros of both signs, a crowd at the top, and what is no number. */
static float odd_logit(int kind, int id, float random)
{
	switch (kind) {
	case 0:
		return roundf(3 * random);
	case 1:
		return random > 0.5f ? -1e-44f : copysignf(0, random);
	case 2:
		return id % 300 ? -INFINITY : random;
	case 3:
		return (float)(id % 1024) / -64;
	case 4:
		return id == 700 ? -NAN : random;
	default:
		return id ? random : NAN;
	}
}

static void test_every_rule_gives_the_cpus_tokens(void **state)
{
	static const struct npu_sampling rules[] = {
		{ .temperature = 0 },
		{ .temperature = 2, .top_k = 9, .seed = 1 },
		{ .temperature = 0.5f, .top_k = 128, .top_p = 0.7f, .seed = 2 },
		{ .temperature = 1, .top_k = 129, .seed = 3 },
		{ .temperature = 1, .top_p = 0.3f, .seed = 4 },
	};

	for (int kind = 0; kind < 6; kind++) {
		struct twins twins;

		for (int i = 0; i < ROWS * VOCABULARY; i++)
			table[i / VOCABULARY][i % VOCABULARY] =
				odd_logit(kind, i % VOCABULARY, random_float(-1, 1));
		twins = twins_create(*table, "gpu", NPU_PLAN_STRICT);
		for (size_t i = 0; i < ARRAY_SIZE(rules); i++) {
			twins_set_sampling(twins, rules[i]);
			assert_same_tokens(twins, 2);
		}
		twins_destroy(twins);
	}
}

static cl_int finish_lost(cl_command_queue queue)
{
	real.Finish(queue);
	return CL_OUT_OF_RESOURCES;
}

static void test_the_cpu_goes_on_after_a_lost_device(void **state)
{
	const struct twins twins = twins_create(*table, "gpu", 0);

	twins_set_sampling(twins, (struct npu_sampling){ .temperature = 1, .top_k = 5 });
	assert_same_tokens(twins, 2);
	assert_null(fallback_of(twins.gpu));
	opencl.Finish = finish_lost;
	assert_same_tokens(twins, 4);
	assert_non_null(strstr(fallback_of(twins.gpu), "or lost"));
	twins_destroy(twins);
}

static cl_mem last_buffer;
static size_t last_bytes;

static cl_mem note_buffer(cl_context context, cl_mem_flags flags, size_t bytes, void *data,
			  cl_int *status)
{
	last_bytes = bytes;
	return last_buffer = real.CreateBuffer(context, flags, bytes, data, status);
}

static cl_int spoil_cache(cl_command_queue queue, cl_kernel kernel, cl_uint rank,
			  const size_t *offset, const size_t *items, const size_t *group,
			  cl_uint wait_count, const cl_event *waits, cl_event *event)
{
	real.EnqueueFillBuffer(queue, last_buffer, "\1", 1, 0, last_bytes, 0, NULL, NULL);
	return CL_OUT_OF_RESOURCES;
}

static void test_a_strict_generator_makes_its_cache_again(void **state)
{
	struct twins twins;
	int32_t token;

	/* The cache is the last that it takes. */
	opencl.CreateBuffer = note_buffer;
	twins = twins_create(*table, "gpu", NPU_PLAN_STRICT);
	assert_same_tokens(twins, 2);
	opencl.EnqueueNDRangeKernel = spoil_cache;
	assert_refused(npu_generator_next(twins.gpu, &token), -EIO, "or lost");
	opencl = real;
	assert_same_tokens(twins, 4);
	assert_null(fallback_of(twins.gpu));
	twins_destroy(twins);
}

static cl_int fill_nothing(cl_command_queue queue, cl_mem buffer, const void *pattern,
			   size_t pattern_bytes, size_t offset, size_t bytes, cl_uint wait_count,
			   const cl_event *waits, cl_event *event)
{
	return CL_MEM_OBJECT_ALLOCATION_FAILURE;
}

static void test_no_room_for_the_cache_is_reported(void **state)
{
	struct twins twins;

	opencl.EnqueueFillBuffer = fill_nothing;
	twins = twins_create(*table, "gpu", 0);
	assert_same_tokens(twins, 2);
	assert_non_null(strstr(fallback_of(twins.gpu), "a cache of 192 bytes: cannot hold it"));
	twins_destroy(twins);
}

static void test_a_child_reads_the_conversation_again(void **state)
{
	const struct twins twins = twins_create(*table, "gpu", 0);
	int status;
	pid_t child;

	assert_same_tokens(twins, 2);
	child = fork();
	if (!child) {
		int32_t token, expected;
		const bool is_right = !npu_generator_next(twins.gpu, &token) &&
				      !npu_generator_next(twins.cpu, &expected) &&
				      token == expected && fallback_of(twins.gpu);

		twins_destroy(twins);
		_exit(!is_right);
	}
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
	assert_same_tokens(twins, 2);
	twins_destroy(twins);
}

#define TEST(name) cmocka_unit_test_setup(name, set_up)

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(test_only_the_likeliest_tokens_cross_the_bus),
		TEST(test_every_rule_gives_the_cpus_tokens),
		TEST(test_the_cpu_goes_on_after_a_lost_device),
		TEST(test_a_strict_generator_makes_its_cache_again),
		TEST(test_no_room_for_the_cache_is_reported),
		TEST(test_a_child_reads_the_conversation_again),
	};

	if (argc == 2)
		cmocka_set_test_filter(argv[1]);
	assert_ok(gpu_device_open(0, &device));
	real = opencl;
	return cmocka_run_group_tests(tests, NULL, NULL);
}
