/* SPDX-License-Identifier: MIT */
/* Strided views of dense arrays, and the one copy between two of them. */
#ifndef KERNELS_REF_VIEW_H
#define KERNELS_REF_VIEW_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "kernels/macros.h"

/* Room for every axis of a tensor to be split in two. */
#define VIEW_MAX_RANK 16

/* Offset and strides count elements. A stride may be zero or negative. */
struct view {
	uint32_t rank;
	ptrdiff_t offset;
	size_t dims[VIEW_MAX_RANK];
	ptrdiff_t strides[VIEW_MAX_RANK];
};

/* A place in a view; all zero is the first. Its offset is from the view's own. */
struct view_cursor {
	ptrdiff_t offset;
	size_t index[VIEW_MAX_RANK];
};

struct view view_dense(uint32_t rank, const int32_t *dims);

/* Of the same dimensions. */
struct view view_packed(const struct view *view);

/* The product of the first rank dimensions. */
size_t view_span(const struct view *view, uint32_t rank);

/* Adds an innermost axis. */
void view_append(struct view *view, size_t dim, ptrdiff_t stride);

/* Keeps count elements of an axis: first, first + step, and so on. */
void view_narrow(struct view *view, uint32_t axis, ptrdiff_t first, size_t count, ptrdiff_t step);

/* Axis K of the result is axis order[K] of the view. */
struct view view_permute(const struct view *view, const uint32_t *order);

/* Repeats the view along its axes of one element, and along new outer axes. */
struct view view_broadcast(const struct view *view, const struct view *like);

/*
 * Gives views of equal dimensions the fewest axes that visit the same elements in the same order,
 * but no fewer than min_rank.
 */
void views_merge(struct view *views, size_t count, uint32_t min_rank);

/* Steps through the first rank axes in C order, and from the last place back to the first. */
static inline void view_step(const struct view *view, uint32_t rank, struct view_cursor *cursor)
{
	while (rank--) {
		cursor->offset += view->strides[rank];
		if (++cursor->index[rank] < view->dims[rank])
			return;
		cursor->offset -= view->strides[rank] * (ptrdiff_t)view->dims[rank];
		cursor->index[rank] = 0;
	}
}

/* Spares a call for the commonest sizes. */
ALWAYS_INLINE void copy_item(void *to, const void *from, size_t bytes)
{
	if (bytes == 1)
		memcpy(to, from, 1);
	else if (bytes == 4)
		memcpy(to, from, 4);
	else
		memcpy(to, from, bytes);
}

/* Runs the call, in which SIZE is that many bytes, and a constant where they are few. */
#define CASE_OF_SIZE(label, bytes, ...) \
label : {                               \
	const size_t SIZE = bytes;      \
	__VA_ARGS__;                    \
	break;                          \
}
#define SPECIALISE_BY_SIZE(bytes, ...)                    \
	switch (bytes) {                                  \
		CASE_OF_SIZE(case 1, 1, __VA_ARGS__)      \
		CASE_OF_SIZE(case 2, 2, __VA_ARGS__)      \
		CASE_OF_SIZE(case 4, 4, __VA_ARGS__)      \
		CASE_OF_SIZE(case 8, 8, __VA_ARGS__)      \
		CASE_OF_SIZE(case 16, 16, __VA_ARGS__)    \
		CASE_OF_SIZE(case 32, 32, __VA_ARGS__)    \
		CASE_OF_SIZE(case 64, 64, __VA_ARGS__)    \
		CASE_OF_SIZE(default, bytes, __VA_ARGS__) \
	}

/* The views have equal dimensions and share no element. */
void view_copy(void *to, const struct view *to_view, const void *from, const struct view *from_view,
	       size_t element_bytes);

/* Copies a view to a dense array. */
void view_pack(void *to, const void *from, const struct view *from_view, size_t element_bytes);

void view_fill(void *to, const struct view *to_view, const void *element, size_t element_bytes);

#endif
