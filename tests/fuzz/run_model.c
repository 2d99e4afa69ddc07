// SPDX-License-Identifier: MIT
/*
 * Reads a model, plans it for ref and for cpu, and runs both plans. Beside what the
 * sanitizers see, it is a finding if a run with fixed shapes allocates, if the two disagree on a
 * model that has no floats, or if a resized runner differs from one of a new plan.
 */
#include <npu/npu.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "checks.h"
#include "kernels/macros.h"
#include "run_model.h"
#include "runtime/plan.h"

/* The sanitizers' own; GCC has no header for it. */
int install_hooks(void (*on_malloc)(const volatile void *, size_t),
		  void (*on_free)(const volatile void
					  *)) __asm__("__sanitizer_install_malloc_and_free_hooks");

static _Thread_local volatile size_t heap_calls;

static void count_malloc(const volatile void *block, size_t bytes)
{
	heap_calls++;
}

static void count_free(const volatile void *block)
{
	heap_calls++;
}

static __attribute__((constructor)) void watch_heap(void)
{
	require(install_hooks(count_malloc, count_free), "the heap cannot be watched");
}

static bool has_floats(const struct npu_plan *plan)
{
	for (uint32_t i = 0; i < plan->network.tensor_count; i++)
		if (plan->network.tensors[i]->type == NPU_TYPE_FLOAT32)
			return true;
	return false;
}

/* Any bits, or else modest values, with which indices and divisors get further. */
static void fill(void *data, const struct npu_tensor_info *info, unsigned int *seed)
{
	size_t size = npu_type_size(info->type);
	bool is_modest = rand_r(seed) % 4 && size >= sizeof(int32_t);

	for (size_t i = 0; i < info->bytes; i++)
		((uint8_t *)data)[i] = (uint8_t)(rand_r(seed) >> 8) & (!is_modest ? 0xff :
								       i % size	  ? 0 :
										    3);
	for (size_t i = 0; is_modest && info->type == NPU_TYPE_FLOAT32 && i < info->bytes / size;
	     i++)
		((float *)data)[i] = (float)(rand_r(seed) % 2001 - 1000) / 500;
}

/* Gives a hash of the outputs, or 0 if the run fails. */
static uint64_t run(struct npu_runner *runner, unsigned int seed)
{
	struct npu_tensor_info info = NPU_INIT(npu_tensor_info);
	uint64_t hash;

	for (size_t i = 0; !npu_runner_input_info(runner, i, &info); i++)
		fill(npu_runner_input(runner, i), &info, &seed);
	heap_calls = 0;
	hash = succeeded(npu_runner_run(runner));
	require(!heap_calls || npu_runner_plan(runner)->network.deferred, "a run allocates");
	for (size_t i = 0; hash && !npu_runner_output_info(runner, i, &info); i++) {
		hash = XXH3_64bits_withSeed(info.shape.dims, info.shape.rank * sizeof(int32_t),
					    hash);
		hash = XXH3_64bits_withSeed(npu_runner_output(runner, i), info.bytes, hash);
	}
	return hash;
}

/* The second run has other inputs, and so may have other shapes. */
static uint64_t run_plan(struct npu_plan *plan, const struct npu_input_shape *resized,
			 unsigned int seed)
{
	struct npu_runner *runner;
	uint64_t hash;

	require(!npu_runner_create(plan, NULL, &runner), "a small plan gets no runner");
	require(!resized || !npu_runner_resize(runner, resized, 1),
		"a runner refuses a shape that a plan takes");
	hash = run(runner, seed);
	if (hash && npu_runner_plan(runner)->network.deferred)
		hash += run(runner, seed + 1);
	npu_runner_destroy(runner);
	return hash;
}

static void compare_resized(struct npu_model *model, struct npu_plan_options options,
			    uint64_t expected, unsigned int seed)
{
	struct npu_plan *plan;

	options.shape_count = 0;
	if (succeeded(npu_plan_create(model, &options, &plan)) && is_quick(plan))
		require(run_plan(plan, options.shapes, seed) == expected,
			"a resize differs from a new plan");
	npu_plan_destroy(plan);
}

/* Work is divided as for threads, and a finding still repeats. */
static void run_in_turn(void *user, npu_worker_fn work, void *job, uint32_t workers)
{
	while (workers--)
		work(job, workers);
}

static const char *pick_isa(unsigned int *seed)
{
	size_t count = 1;

	while (npu_isa_name(count))
		count++;
	return npu_isa_name((size_t)rand_r(seed) % count);
}

static bool pick_shape(const struct npu_model *model, struct npu_input_shape *wanted,
		       unsigned int *seed)
{
	struct npu_tensor_info info = NPU_INIT(npu_tensor_info);

	if (rand_r(seed) % 4 || npu_model_input_info(model, 0, &info) || !info.shape.rank)
		return false;
	*wanted = (struct npu_input_shape){ 0, info.shape };
	wanted->shape.dims[(uint32_t)rand_r(seed) % info.shape.rank] = rand_r(seed) % 20;
	return true;
}

static void compare_backends(struct npu_model *model, unsigned int seed)
{
	struct npu_input_shape shape;
	struct npu_plan_options options =
		NPU_INIT(npu_plan_options, .backends = "ref", .threads = 1, .shapes = &shape,
			 .max_tensor_memory = MAX_MEMORY, .max_iterations = MAX_ITERATIONS);
	struct npu_plan *reference, *fast;

	options.shape_count = pick_shape(model, &shape, &seed);
	if (!succeeded(npu_plan_create(model, &options, &reference)))
		return;
	options.backends = "cpu";
	options.isa = pick_isa(&seed);
	options.threads = (uint32_t)rand_r(&seed) % 4 + 1;
	options.schedule = run_in_turn;
	if (succeeded(npu_plan_create(model, &options, &fast)) && is_quick(reference)) {
		const uint64_t hash = run_plan(fast, NULL, seed);

		require(run_plan(reference, NULL, seed) == hash || has_floats(reference),
			"cpu differs from ref");
		if (options.shape_count && !has_floats(reference))
			compare_resized(model, options, hash, seed);
	}
	npu_plan_destroy(fast);
	npu_plan_destroy(reference);
}

void run_model(const uint8_t *data, size_t bytes)
{
	struct npu_model *model;

	if (succeeded(npu_model_load_memory(data, bytes, NULL, &model)))
		compare_backends(model, (unsigned int)XXH3_64bits(data, bytes));
	npu_model_destroy(model);
}
