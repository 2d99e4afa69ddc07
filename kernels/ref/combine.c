// SPDX-License-Identifier: MIT
#include "kernels/ref/combine.h"

#include "kernels/ref/real.h"

/* A double holds enough of a float's sum or product that rounding it again does no harm. */
static double combine_reals(enum combiner combiner, double total, double value)
{
	switch (combiner) {
	case COMBINE_ADD:
		return total + value;
	case COMBINE_MUL:
		return total * value;
	case COMBINE_MAX:
		return total < value ? value : total;
	case COMBINE_MIN:
		return value < total ? value : total;
	default:
		return value;
	}
}

static int64_t combine_integers(enum combiner combiner, enum number_type type, int64_t total,
				int64_t value)
{
	switch (combiner) {
	case COMBINE_ADD:
		return (int64_t)((uint64_t)total + (uint64_t)value);
	case COMBINE_MUL:
		return (int64_t)((uint64_t)total * (uint64_t)value);
	case COMBINE_MAX:
		return number_key(type, total) < number_key(type, value) ? value : total;
	case COMBINE_MIN:
		return number_key(type, value) < number_key(type, total) ? value : total;
	default:
		return value;
	}
}

void ref_combine(enum combiner combiner, enum number_type type, void *totals, const void *values,
		 size_t count)
{
	if (number_is_float(type)) {
		for (size_t i = 0; i < count; i++)
			real_store(type, totals, i,
				   combine_reals(combiner, real_load(type, totals, i),
						 real_load(type, values, i)));
		return;
	}
	for (size_t i = 0; i < count; i++)
		number_store(type, totals, i,
			     combine_integers(combiner, type, number_load(type, totals, i),
					      number_load(type, values, i)));
}

void ref_combine_windows(enum combiner combiner, enum number_type type, size_t element_bytes,
			 const struct view *starts, const struct view *window, const void *in,
			 void *totals)
{
	struct view_cursor start = {}, tap = {};
	struct view runs = *starts;
	size_t run = 1;

	views_merge(&runs, 1, 1);
	if (runs.strides[runs.rank - 1] == 1)
		run = runs.dims[--runs.rank];
	for (size_t i = 0; i < view_span(&runs, runs.rank); i++) {
		for (size_t taps = view_span(window, window->rank); taps; taps--) {
			size_t first = (size_t)(start.offset + tap.offset);

			ref_combine(combiner, type, (char *)totals + i * run * element_bytes,
				    (const char *)in + first * element_bytes, run);
			view_step(window, window->rank, &tap);
		}
		view_step(&runs, runs.rank, &start);
	}
}
