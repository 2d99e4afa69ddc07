// SPDX-License-Identifier: MIT
#include "kernels/ref/multiplier.h"

#include <string.h>

/* This runs for every channel of a model, so it reads the double's fields, without libm. */
struct multiplier multiplier_from_real(double real)
{
	const uint64_t one = 1ull << 52;
	uint64_t bits;
	int64_t value;
	int32_t shift;

	memcpy(&bits, &real, sizeof(bits));
	shift = (int32_t)(bits >> 52 & 0x7ff) - 1022;
	value = (int64_t)((one + (bits & (one - 1)) + (1 << 21)) >> 22);
	if (real < 0) {
		value = -value;
	} else if (value > INT32_MAX) {
		value /= 2;
		shift++;
	}
	if (shift < -31)
		return (struct multiplier){ .value = 0, .shift = 0 };
	if (shift > 30)
		return (struct multiplier){ .value = real < 0 ? -INT32_MAX : INT32_MAX,
					    .shift = 30 };
	return (struct multiplier){ .value = (int32_t)value, .shift = shift };
}
