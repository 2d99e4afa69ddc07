/* SPDX-License-Identifier: MIT */
/* Reads or writes a table at the places that indices name: every gather and every scatter. */
#ifndef KERNELS_REF_LOOKUP_H
#define KERNELS_REF_LOOKUP_H

#include "kernels/ref/combine.h"
#include "kernels/ref/view.h"

#define LOOKUP_MAX_DEPTH 8

enum out_of_range {
	OUT_OF_RANGE_FAILS,
	OUT_OF_RANGE_SKIPPED, /* only by a scatter, and element by element */
	OUT_OF_RANGE_CLAMPED, /* so that the whole window fits */
};

/* An axis of the table along which an index moves. */
struct indexed_axis {
	int64_t length;
	ptrdiff_t stride;
	bool has_window; /* the index is the first of several places, which window_axis walks */
	uint32_t window_axis;
};

/*
 * The values are what a gather gives or a scatter takes, and are walked in C order. The two views
 * have their dimensions. One says where a value's vector of indices begins, and the other where
 * the value would be in the table if those were all 0.
 */
struct lookup {
	struct view indices, table;
	enum number_type index_type;
	uint32_t depth; /* of a vector of indices */
	ptrdiff_t index_stride; /* within one */
	struct indexed_axis axes[LOOKUP_MAX_DEPTH];
	bool counts_from_end; /* if an index is negative */
	enum out_of_range below, above;
	size_t element_bytes;

	/* Of a scatter. */
	enum number_type type;
	enum combiner combiner;
	bool has_one_value;
};

/* Adds an innermost axis to the walk. */
void lookup_walk(struct lookup *lookup, size_t dim, ptrdiff_t index_stride, ptrdiff_t table_stride);

/* Adds an index to the vector. */
void lookup_index(struct lookup *lookup, const struct view *table, uint32_t axis);

/* False at the first index that fails, whose place among the indices is then in *bad. */
bool ref_gather(const struct lookup *lookup, const void *table, const void *indices, void *values,
		size_t *bad);
bool ref_scatter(const struct lookup *lookup, void *table, const void *indices, const void *values,
		 size_t *bad);

#endif
