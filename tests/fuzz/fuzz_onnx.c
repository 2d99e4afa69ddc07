// SPDX-License-Identifier: MIT
/*
 * ONNX files. A change of size ruins the lengths of the messages around it, so the seeds write
 * their numbers in all ten bytes of a varint, and any value fits there.
 */
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "fuzz.h"
#include "kernels/macros.h"
#include "run_model.h"

#define VARINT_BYTES 10

static bool is_long_varint(const uint8_t *data)
{
	for (size_t i = 0; i + 1 < VARINT_BYTES; i++)
		if (data[i] < 0x80)
			return false;
	return data[VARINT_BYTES - 1] <= 1;
}

static uint64_t pick_value(unsigned int *seed)
{
	static const int64_t edges[] = { 255,	    1024,      1 << 16,		 1 << 24,
					 INT32_MAX, INT32_MIN, INT64_C(1) << 32, INT64_MAX,
					 INT64_MIN };

	if (rand_r(seed) % 4)
		return (uint64_t)(rand_r(seed) % 14 - 4);
	return (uint64_t)edges[(size_t)rand_r(seed) % ARRAY_SIZE(edges)];
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t bytes, size_t max_bytes, unsigned int seed)
{
	uint8_t *chosen = NULL;
	uint64_t value = pick_value(&seed);

	for (size_t at = 0, found = 0; at + VARINT_BYTES <= bytes; at++)
		if (is_long_varint(data + at) && (size_t)rand_r(&seed) % ++found == 0)
			chosen = data + at;
	if (!chosen || rand_r(&seed) % 4 == 0)
		return LLVMFuzzerMutate(data, bytes, rand_r(&seed) % 4 ? MAX(bytes, 1) : max_bytes);
	for (size_t i = 0; i < VARINT_BYTES; i++, value >>= 7)
		chosen[i] = (uint8_t)((value & 0x7f) | (i + 1 < VARINT_BYTES ? 0x80 : 0));
	return bytes;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
	run_model(data, bytes);
	return 0;
}
