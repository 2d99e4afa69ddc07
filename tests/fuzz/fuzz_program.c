// SPDX-License-Identifier: MIT
/*
 * Loads a program as npud does, and runs it on ranges that have no byte to spare. If it names a
 * weight set, the bytes after it are its weights.
 */
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "checks.h"
#include "fuzz.h"
#include "kernels/macros.h"
#include "runtime/executor.h"
#include "util/file_image.h"

#define STEPS 8
#define MAX_STATE_BYTES 4096

static unsigned int seed;

static uint32_t random_below(uint32_t end)
{
	return (uint32_t)rand_r(&seed) % end;
}

/* Its memory is skewed, and starts a byte earlier if the address is odd. */
static struct job_range new_range(size_t bytes, size_t skew, uint8_t mask)
{
	uint8_t *data = malloc(MAX(skew + bytes, 1));

	require(data, "there is no memory for a range");
	for (size_t k = 0; k < skew + bytes; k++)
		data[k] = (uint8_t)(rand_r(&seed) >> 8) & mask;
	return (struct job_range){
		.data = data + skew, .bytes = bytes, .can_read = true, .can_write = true
	};
}

static void free_ranges(const struct job_range *ranges, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++)
		free(ranges[i].data - (uintptr_t)ranges[i].data % 2);
}

/* Near to what the first cache needs, so that most steps get past the checks. */
static struct npu_program_step random_step(const struct npu_plan *plan)
{
	const struct npu_program_cache *cache = plan->decoding->caches;
	const float temperature = (float)random_below(3), top_p = (float)random_below(4) / 3;
	struct npu_program_step step = {
		.random = seed,
		.first = random_below(5),
		.id_count = random_below(3),
		.capacity = !random_below(4),
		.padding = random_below(3) / 2,
		.answer = random_below(3),
		.top_k = random_below(4),
	};

	if (plan->decoding->ports.cache_count)
		step.capacity += tensor_bytes(plan_entry(plan)->inputs[cache->input]) /
				 cache->heads / cache->row_size;
	memcpy(&step.temperature, &temperature, sizeof(float));
	memcpy(&step.top_p, &top_p, sizeof(float));
	return step;
}

static void run_step(struct executor *executor, struct job_range *ranges, uint32_t count)
{
	const struct npu_plan *plan = executor_plan(executor);
	const struct decoding *decoding = plan->decoding;
	const struct npu_program_step step = random_step(plan);
	const size_t vocabulary = decoding_vocabulary(decoding, plan_entry(plan));
	struct npu_state_program holder = { .magic = NPU_STATE_MAGIC };
	struct program_state state;

	if (decoding->ports.cache_count) {
		const struct npu_program_cache *last =
			&decoding->caches[decoding->ports.cache_count - 1];

		holder.size = (last->start + last->heads * last->row_size) * step.capacity;
		holder.size = MIN(holder.size - !random_below(8), MAX_STATE_BYTES);
	}
	require(!program_state_init(&state, &holder, sizeof(holder)), "there is no state");
	ranges[count] =
		new_range(sizeof(step) + step.id_count * sizeof(int32_t), random_below(2), 0);
	ranges[count + 1] = new_range(decoding_answer_bytes(&step, vocabulary), random_below(2), 0);
	memcpy(ranges[count].data, &step, sizeof(step));
	succeeded(executor_run(executor,
			       &(struct executor_job){ .ranges = ranges,
						       .range_count = count + DECODING_RANGES,
						       .state = &state }));
	free_ranges(ranges + count, DECODING_RANGES);
	program_state_free(&state);
}

static void run(struct executor *executor, const struct interface *interface)
{
	const uint32_t count = interface->range_count, skew = random_below(2);
	const uint8_t mask = random_below(2) ? 0xff : 0;
	struct job_range ranges[NPU_PROGRAM_MAX_RANGES];

	for (uint32_t i = 0; i < count; i++)
		ranges[i] = new_range(interface->range_bytes[i], skew, mask);
	for (int i = 0; interface->decoding && i < STEPS; i++)
		run_step(executor, ranges, count);
	if (!interface->decoding)
		succeeded(executor_run(executor, &(struct executor_job){ .ranges = ranges,
									 .range_count = count }));
	free_ranges(ranges, count);
}

static bool has_small_ranges(const struct interface *interface)
{
	for (uint32_t i = 0; i < interface->range_count; i++)
		if (interface->range_bytes[i] > MAX_RUN_BYTES)
			return false;
	return true;
}

/* NULL if it is refused. */
static struct executor *load(const uint8_t *data, size_t bytes,
			     const struct shared_weights *weights)
{
	struct npu_plan_options options =
		NPU_INIT(npu_plan_options, .backends = "cpu", .threads = 1,
			 .max_tensor_memory = MAX_MEMORY, .max_iterations = MAX_ITERATIONS);
	struct executor_source source = { .bytes = bytes, .weights = weights };
	struct npu_program_capabilities everything;
	struct executor *executor;

	require(!posix_memalign(&source.data, NPU_PROGRAM_DATA_ALIGN, bytes), "there is no memory");
	memcpy(source.data, data, bytes);
	/* Else no input whose length has changed would get past the header. */
	if (bytes >= sizeof(struct npu_program_header))
		((struct npu_program_header *)source.data)->size = bytes;
	capabilities_init(&everything);
	return succeeded(executor_create(&source, &everything, &options, &executor)) ? executor :
										       NULL;
}

static void run_and_destroy(struct executor *executor)
{
	if (executor && is_quick(executor_plan(executor)) &&
	    has_small_ranges(executor_interface(executor)))
		run(executor, executor_interface(executor));
	executor_destroy(executor);
}

static int read_weights(void *weights, uint64_t address, void *to, size_t bytes)
{
	memcpy(to, (const char *)weights + address, bytes);
	return 0;
}

/* The second program runs on what the first has left in the cache. */
static void share_weights(const uint8_t *data, size_t program_bytes, size_t bytes)
{
	const struct image_source source = { .read = read_weights,
					     .user = (void *)data,
					     .address = program_bytes,
					     .bytes = bytes - program_bytes };
	struct shared_weights weights = { .cache = weight_cache_create(),
					  .ranges[0].bytes = source.bytes,
					  .range_count = 1 };
	struct executor *first, *second;
	const uint8_t *mirror = NULL;

	require(weights.cache && !weight_cache_mirror(weights.cache, &source, &mirror),
		"there is no memory");
	weights.ranges[0].start = (uintptr_t)mirror;
	first = load(data, program_bytes, &weights);
	second = load(data, program_bytes, &weights);
	executor_destroy(first);
	run_and_destroy(second);
	weight_cache_put(weights.cache);
}

static void transfer_state(const uint8_t *data, size_t bytes)
{
	const struct npu_state_transfer transfer = { .offset = random_below(200) };
	struct npu_state_program holder = {};
	struct program_state state;
	struct job_range ranges[2];

	memcpy(&holder, data, MIN(bytes, sizeof(holder)));
	if (holder.size > MAX_MEMORY || !succeeded(program_state_init(&state, data, bytes)))
		return;
	ranges[0] = new_range(sizeof(transfer), random_below(2), 0);
	ranges[1] = new_range(random_below(200), random_below(2), 0xff);
	ranges[1].can_write = random_below(2);
	memcpy(ranges[0].data, &transfer, sizeof(transfer));
	succeeded(program_state_transfer(&state, ranges, ARRAY_SIZE(ranges)));
	free_ranges(ranges, ARRAY_SIZE(ranges));
	program_state_free(&state);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
	struct npu_program_header header = {};

	seed = (unsigned int)XXH3_64bits(data, bytes);
	memcpy(&header, data, MIN(bytes, sizeof(header)));
	if (is_state_program(data, bytes))
		transfer_state(data, bytes);
	else if (header.flags & NPU_PROGRAM_WEIGHT_SET && header.size < bytes)
		share_weights(data, header.size, bytes);
	else
		run_and_destroy(load(data, bytes, NULL));
	return 0;
}
