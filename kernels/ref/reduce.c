// SPDX-License-Identifier: MIT
#include "kernels/ref/reduce.h"

#include <float.h>
#include <math.h>

#include "kernels/ref/real.h"

/* The innermost reduced axis, at one place. */
struct row {
	const void *data;
	ptrdiff_t first, stride;
	ptrdiff_t count;
};

union total {
	double real;
	int64_t whole;
};

static union total empty_total(const struct reduction *r)
{
	const double finite = r->type == NUMBER_FLOAT32 ? FLT_MAX : DBL_MAX;
	const double largest = r->from_infinity ? INFINITY : finite;
	const bool real = number_is_float(r->type);

	switch (r->kind) {
	case REDUCE_PRODUCT:
	case REDUCE_ALL:
		return real ? (union total){ .real = 1 } : (union total){ .whole = 1 };
	case REDUCE_MAX:
		return real ? (union total){ .real = -largest } :
			      (union total){ .whole = number_lowest(r->type) };
	case REDUCE_MIN:
		return real ? (union total){ .real = largest } :
			      (union total){ .whole = number_highest(r->type) };
	default:
		return (union total){ .whole = 0 };
	}
}

#define DEFINE_ADD_ROW(real)                                                            \
	static real add_##real##_row(enum reduce_kind kind, real total, struct row row) \
	{                                                                               \
		for (ptrdiff_t i = 0; i < row.count; i++) {                             \
			real x = ((const real *)row.data)[row.first + i * row.stride];  \
                                                                                        \
			if (kind == REDUCE_SUM || kind == REDUCE_MEAN)                  \
				total += x;                                             \
			else if (kind == REDUCE_MAX)                                    \
				total = MAX(x, total);                                  \
			else if (kind == REDUCE_MIN)                                    \
				total = MIN(x, total);                                  \
			else                                                            \
				total *= x;                                             \
		}                                                                       \
		return total;                                                           \
	}

DEFINE_ADD_ROW(float)
DEFINE_ADD_ROW(double)

/* Sums and products wrap. */
static int64_t add_whole(const struct reduction *r, int64_t total, int64_t x, bool is_first)
{
	switch (r->kind) {
	case REDUCE_PRODUCT:
		total = (int64_t)((uint64_t)total * (uint64_t)x);
		return r->quantised && !is_first ? scale_int64(total, r->scale) : total;
	case REDUCE_MAX:
		return number_key(r->type, x) > number_key(r->type, total) ? x : total;
	case REDUCE_MIN:
		return number_key(r->type, x) < number_key(r->type, total) ? x : total;
	case REDUCE_ANY:
		return total || x;
	case REDUCE_ALL:
		return total && x;
	default:
		return (int64_t)((uint64_t)total + (uint64_t)x);
	}
}

ALWAYS_INLINE int64_t sum_row(enum number_type type, struct row row)
{
	uint64_t sum = 0;

	for (ptrdiff_t i = 0; i < row.count; i++)
		sum += (uint64_t)number_load(type, row.data, (size_t)(row.first + i * row.stride));
	return (int64_t)sum;
}

/* Whether any truth value is the wanted one. */
static bool row_holds(struct row row, bool wanted)
{
	for (ptrdiff_t i = 0; i < row.count; i++)
		if (!((const uint8_t *)row.data)[row.first + i * row.stride] != wanted)
			return true;
	return false;
}

static int64_t add_whole_row(const struct reduction *r, int64_t total, struct row row,
			     bool is_first)
{
	const bool is_plain_sum = (r->kind == REDUCE_SUM || r->kind == REDUCE_MEAN) && !r->in_zero;

	if (is_plain_sum && r->type == NUMBER_INT32)
		return add_whole(r, total, sum_row(NUMBER_INT32, row), false);
	if (is_plain_sum && r->type == NUMBER_INT64)
		return add_whole(r, total, sum_row(NUMBER_INT64, row), false);
	if (r->type == NUMBER_BOOL && r->kind == REDUCE_ANY)
		return total || row_holds(row, true);
	if (r->type == NUMBER_BOOL && r->kind == REDUCE_ALL)
		return total && !row_holds(row, false);
	for (ptrdiff_t i = 0; i < row.count; i++) {
		int64_t x = number_load(r->type, row.data, (size_t)(row.first + i * row.stride));

		total = add_whole(r, total, x - r->in_zero, is_first && !i);
	}
	return total;
}

static int64_t finish_whole(const struct reduction *r, int64_t total, size_t count)
{
	int64_t scaled;

	if (r->type == NUMBER_UINT64 && r->kind == REDUCE_MEAN && count)
		return (int64_t)((uint64_t)total / count);
	if (!r->quantised)
		return r->kind == REDUCE_MEAN && count ? total / (int64_t)count : total;
	if (!count)
		return 0;
	if (r->kind == REDUCE_PRODUCT)
		scaled = scale_int64(total, r->scale);
	else if (r->float_scaling)
		scaled = scale_in_float((int32_t)total, r->scale.factor);
	else
		scaled = scale_int32((int32_t)total, r->scale);
	scaled += r->out_zero;
	return CLAMP(scaled, number_lowest(r->type), number_highest(r->type));
}

void ref_reduce(const struct reduction *r, const void *in, void *out)
{
	uint32_t last = r->reduced.rank - 1;
	size_t outputs = view_span(&r->kept, r->kept.rank);
	size_t count = view_span(&r->reduced, r->reduced.rank);
	size_t rows = count ? view_span(&r->reduced, last) : 0;
	struct row row = { .data = in,
			   .first = 0,
			   .stride = r->reduced.strides[last],
			   .count = (ptrdiff_t)r->reduced.dims[last] };
	struct view_cursor kept = { 0 }, reduced = { 0 };

	for (size_t i = 0; i < outputs; i++) {
		union total total = empty_total(r);

		for (size_t k = 0; k < rows; k++) {
			row.first = kept.offset + reduced.offset;
			if (r->type == NUMBER_FLOAT32)
				total.real = add_float_row(r->kind, (float)total.real, row);
			else if (r->type == NUMBER_FLOAT64)
				total.real = add_double_row(r->kind, total.real, row);
			else
				total.whole = add_whole_row(r, total.whole, row, !k);
			view_step(&r->reduced, last, &reduced);
		}
		if (!number_is_float(r->type))
			number_store(r->type, out, i, finish_whole(r, total.whole, count));
		else if (r->kind == REDUCE_MEAN)
			real_store(r->type, out, i,
				   total.real / real_round(r->type, (double)count));
		else
			real_store(r->type, out, i, total.real);
		view_step(&r->kept, r->kept.rank, &kept);
	}
}
