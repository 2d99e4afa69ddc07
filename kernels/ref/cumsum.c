// SPDX-License-Identifier: MIT
#include "kernels/ref/cumsum.h"

#include "kernels/ref/real.h"

static void sum_line(const struct cumsum *cumsum, const void *in, void *out, size_t first)
{
	uint64_t integers = 0;
	double floats = 0;

	for (size_t i = 0; i < cumsum->length; i++) {
		const size_t at =
			first + (cumsum->is_reversed ? cumsum->length - 1 - i : i) * cumsum->inner;

		if (number_is_float(cumsum->type)) {
			const double before = floats;

			floats = real_round(cumsum->type, floats + real_load(cumsum->type, in, at));
			real_store(cumsum->type, out, at, cumsum->is_exclusive ? before : floats);
		} else {
			const uint64_t before = integers;

			integers += (uint64_t)number_load(cumsum->type, in, at);
			number_store(cumsum->type, out, at,
				     (int64_t)(cumsum->is_exclusive ? before : integers));
		}
	}
}

void ref_cumsum(const struct cumsum *cumsum, const void *in, void *out)
{
	for (size_t outer = 0; cumsum->length && outer < cumsum->outer; outer++)
		for (size_t inner = 0; inner < cumsum->inner; inner++)
			sum_line(cumsum, in, out, outer * cumsum->length * cumsum->inner + inner);
}
