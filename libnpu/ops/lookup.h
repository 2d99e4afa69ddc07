/* SPDX-License-Identifier: MIT */
/* The ways in which indices name places in a table. Each has a gather and a scatter. */
#ifndef OPS_LOOKUP_H
#define OPS_LOOKUP_H

#include "kernels/ref/lookup.h"
#include "ops/geometry.h"

#define TYPES_COMBINABLE (TYPES_ARITHMETIC | TYPE_BIT(BOOL))

/* By slices: the table's axes [first, end) are indexed by the indices' [batch, lookup_end). */
struct slice_axes {
	uint32_t first, end;
	uint32_t batch, lookup_end;
};

/* The last axis of the indices is a vector of them, for the table's axes after the batches. */
int check_index_vectors(const struct tensor *table, const struct tensor *indices, int32_t batch);
struct slice_axes index_vector_axes(const struct tensor *indices, uint32_t batch);

/* Checks the indices' type and batches, and gives the shape of the values. */
int slices_shape(const struct tensor *table, const struct tensor *indices, struct slice_axes axes,
		 struct npu_shape *values);
struct lookup slices_lookup(const struct tensor *table, const struct tensor *indices,
			    struct slice_axes axes);

/* By elements: each value has an index for one axis, and its own place along the others. */
int check_element_indices(const struct tensor *table, const struct tensor *indices, int32_t axis);
struct lookup elements_lookup(const struct tensor *table, const struct tensor *indices,
			      int32_t axis);

/* By windows, as in StableHLO. */
struct window_axes {
	const struct param_list *in_values; /* the axes that walk a window */
	const struct param_list *collapsed; /* the table's axes that have none of those */
	const struct param_list *indexed; /* the table's axis for each index of a vector */
	int32_t vector_axis; /* of the indices; their rank if a vector is one index */
};

/* Gives the shape of the values, for a window with a dimension for each axis of the table. */
int windows_shape(const struct tensor *table, const struct tensor *indices,
		  const struct window_axes *axes, const int32_t *window, struct npu_shape *values);
/* The window that values of this shape imply. */
int window_of_values(const struct tensor *table, const struct tensor *values,
		     const struct window_axes *axes, int32_t *window);
struct lookup windows_lookup(const struct tensor *table, const struct tensor *indices,
			     const struct window_axes *axes, const struct tensor *values);

/* Of an inferred GATHER, GATHER_ND or GATHER_ELEMENTS. */
struct lookup node_gather_lookup(const struct node *node);

/* A lookup with no axes yet. */
struct lookup lookup_of(const struct tensor *table, const struct tensor *indices);

/* The error of a run whose input holds a bad index at that place. */
int fail_index(const struct op_call *call, uint32_t input, size_t place,
	       const struct tensor *table);

/* From input 0 to the output, by the indices in input 1. */
int call_gather(const struct op_call *call, const struct lookup *lookup);
/* Into the output as it is, from the inputs of these numbers. */
int call_scatter(const struct op_call *call, const struct lookup *lookup, uint32_t indices,
		 uint32_t values);

/* It is an enum combiner that the tensor's type has. */
int check_reduction(const struct tensor *tensor, int32_t reduction);

#endif
