// SPDX-License-Identifier: MIT
#include "kernels/ref/cumsum.h"

#include <math.h>

#include "kernels/ref/real.h"

static double combined(enum running kind, double so_far, double next)
{
	if (kind == RUNNING_SUM)
		return so_far + next;
	if (kind == RUNNING_PRODUCT)
		return so_far * next;
	/* Equal infinities have no difference. */
	return MAX(so_far, next) + log1p(exp(so_far == next ? 0 : -fabs(so_far - next)));
}

static void sum_line(const struct cumsum *cumsum, const void *in, void *out, size_t first)
{
	const bool multiplies = cumsum->kind == RUNNING_PRODUCT;
	uint64_t integers = multiplies;
	double floats = cumsum->kind == RUNNING_LOG_SUM_EXP ? -INFINITY : (double)multiplies;

	for (size_t i = 0; i < cumsum->length; i++) {
		const size_t at =
			first + (cumsum->is_reversed ? cumsum->length - 1 - i : i) * cumsum->inner;

		if (number_is_float(cumsum->type)) {
			const double before = floats;

			floats =
				real_round(cumsum->type, combined(cumsum->kind, floats,
								  real_load(cumsum->type, in, at)));
			real_store(cumsum->type, out, at, cumsum->is_exclusive ? before : floats);
		} else {
			const uint64_t before = integers;
			const uint64_t next = (uint64_t)number_load(cumsum->type, in, at);

			integers = multiplies ? integers * next : integers + next;
			number_store(cumsum->type, out, at,
				     (int64_t)(cumsum->is_exclusive ? before : integers));
		}
	}
}

/* The usual case, with nothing to decide for each element, and in the order of memory. */
#define DEFINE_RUNNING_SUM(name, type)                                                \
	static void name(const struct cumsum *cumsum, const type *in, type *out)      \
	{                                                                             \
		const size_t inner = cumsum->inner, span = cumsum->length * inner;    \
                                                                                      \
		for (size_t first = 0; first < cumsum->outer * span; first += span) { \
			type sum = 0;                                                 \
                                                                                      \
			if (inner == 1) {                                             \
				for (size_t at = first; at < first + span; at++)      \
					out[at] = sum += in[at];                      \
				continue;                                             \
			}                                                             \
			for (size_t at = first; at < first + inner; at++)             \
				out[at] = sum + in[at];                               \
			for (size_t at = first + inner; at < first + span; at++)      \
				out[at] = out[at - inner] + in[at];                   \
		}                                                                     \
	}

DEFINE_RUNNING_SUM(add_floats, float)
DEFINE_RUNNING_SUM(add_words, uint32_t)
DEFINE_RUNNING_SUM(add_longs, uint64_t)

static void sum_lines(const struct cumsum *cumsum, const void *in, void *out)
{
	for (size_t outer = 0; cumsum->length && outer < cumsum->outer; outer++)
		for (size_t inner = 0; inner < cumsum->inner; inner++)
			sum_line(cumsum, in, out, outer * cumsum->length * cumsum->inner + inner);
}

void ref_cumsum(const struct cumsum *cumsum, const void *in, void *out)
{
	const bool is_usual =
		cumsum->kind == RUNNING_SUM && !cumsum->is_exclusive && !cumsum->is_reversed;

	if (is_usual && cumsum->type == NUMBER_FLOAT32)
		add_floats(cumsum, in, out);
	else if (is_usual && cumsum->type == NUMBER_INT32)
		add_words(cumsum, in, out);
	else if (is_usual && cumsum->type == NUMBER_INT64)
		add_longs(cumsum, in, out);
	else
		sum_lines(cumsum, in, out);
}
