// SPDX-License-Identifier: MIT
/* Loads a program as npud does, and runs it on ranges that have no byte to spare. */
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "checks.h"
#include "fuzz.h"
#include "kernels/macros.h"
#include "runtime/executor.h"

static void run(struct executor *executor, const struct interface *interface, unsigned int seed)
{
	struct job_range ranges[NPU_PROGRAM_MAX_RANGES];
	size_t skew = (size_t)rand_r(&seed) % 2;
	uint8_t mask = rand_r(&seed) % 2 ? 0xff : 0;

	for (uint32_t i = 0; i < interface->range_count; i++) {
		size_t bytes = interface->range_bytes[i];
		uint8_t *data = malloc(MAX(skew + bytes, 1));

		require(data, "there is no memory for a range");
		for (size_t k = 0; k < skew + bytes; k++)
			data[k] = (uint8_t)(rand_r(&seed) >> 8) & mask;
		ranges[i] = (struct job_range){ data + skew, bytes, true, true };
	}
	succeeded(executor_run(
		executor,
		&(struct executor_job){ .ranges = ranges, .range_count = interface->range_count }));
	for (uint32_t i = 0; i < interface->range_count; i++)
		free(ranges[i].data - skew);
}

static bool has_small_ranges(const struct interface *interface)
{
	for (uint32_t i = 0; i < interface->range_count; i++)
		if (interface->range_bytes[i] > MAX_RUN_BYTES)
			return false;
	return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
	struct npu_plan_options options =
		NPU_INIT(npu_plan_options, .backends = "cpu", .threads = 1,
			 .max_tensor_memory = MAX_MEMORY, .max_iterations = MAX_ITERATIONS);
	struct npu_program_capabilities everything;
	struct executor *executor;
	void *copy = NULL;

	require(!posix_memalign(&copy, NPU_PROGRAM_DATA_ALIGN, bytes), "there is no memory");
	memcpy(copy, data, bytes);
	/* Else no input whose length has changed would get past the header. */
	if (bytes >= sizeof(struct npu_program_header))
		((struct npu_program_header *)copy)->size = bytes;
	capabilities_init(&everything);
	if (!succeeded(executor_create(copy, bytes, &everything, &options, &executor)))
		return 0;
	if (is_quick(executor_plan(executor)) && has_small_ranges(executor_interface(executor)))
		run(executor, executor_interface(executor), (unsigned int)XXH3_64bits(data, bytes));
	executor_destroy(executor);
	return 0;
}
