// SPDX-License-Identifier: MIT
#include "kernels/ref/view.h"

#include <stdbool.h>
#include <string.h>

#include "kernels/macros.h"

/* One side of a copy of rows by columns of runs. Strides count bytes. */
struct plane {
	char *first;
	ptrdiff_t row, column;
};

static void make_dense(struct view *view)
{
	size_t stride = 1;

	view->offset = 0;
	for (uint32_t i = view->rank; i--;) {
		view->strides[i] = (ptrdiff_t)stride;
		stride *= view->dims[i];
	}
}

struct view view_dense(uint32_t rank, const int32_t *dims)
{
	struct view view = { .rank = rank };

	for (uint32_t i = 0; i < rank; i++)
		view.dims[i] = (size_t)dims[i];
	make_dense(&view);
	return view;
}

struct view view_packed(const struct view *view)
{
	struct view dense = *view;

	make_dense(&dense);
	return dense;
}

size_t view_span(const struct view *view, uint32_t rank)
{
	size_t elements = 1;

	for (uint32_t i = 0; i < rank; i++)
		elements *= view->dims[i];
	return elements;
}

void view_append(struct view *view, size_t dim, ptrdiff_t stride)
{
	view->dims[view->rank] = dim;
	view->strides[view->rank++] = stride;
}

void view_narrow(struct view *view, uint32_t axis, ptrdiff_t first, size_t count, ptrdiff_t step)
{
	view->offset += first * view->strides[axis];
	view->dims[axis] = count;
	/* A step that is never taken may be of any size. */
	if (count > 1)
		view->strides[axis] *= step;
}

struct view view_permute(const struct view *view, const uint32_t *order)
{
	struct view result = { .offset = view->offset };

	for (uint32_t i = 0; i < view->rank; i++)
		view_append(&result, view->dims[order[i]], view->strides[order[i]]);
	return result;
}

struct view view_broadcast(const struct view *view, const struct view *like)
{
	struct view result = { .offset = view->offset };
	uint32_t added = like->rank - view->rank;

	for (uint32_t i = 0; i < like->rank; i++) {
		bool repeats = i < added || view->dims[i - added] == 1;

		view_append(&result, like->dims[i], repeats ? 0 : view->strides[i - added]);
	}
	return result;
}

static bool axes_join(const struct view *views, size_t count, uint32_t outer, uint32_t inner)
{
	for (const struct view *view = views; view < views + count; view++)
		if (view->strides[outer] != view->strides[inner] * (ptrdiff_t)view->dims[inner])
			return false;
	return true;
}

static void extend_rank(struct view *view, uint32_t rank)
{
	for (; view->rank < rank; view->rank++) {
		memmove(view->dims + 1, view->dims, view->rank * sizeof(view->dims[0]));
		memmove(view->strides + 1, view->strides, view->rank * sizeof(view->strides[0]));
		view->dims[0] = 1;
		view->strides[0] = 0;
	}
}

void views_merge(struct view *views, size_t count, uint32_t min_rank)
{
	uint32_t kept = 0;

	for (uint32_t axis = 0; axis < views->rank; axis++) {
		size_t dim = views->dims[axis];

		if (dim == 1)
			continue;
		if (kept && axes_join(views, count, kept - 1, axis))
			dim *= views->dims[--kept];
		for (size_t i = 0; i < count; i++) {
			views[i].dims[kept] = dim;
			views[i].strides[kept] = views[i].strides[axis];
		}
		kept++;
	}
	for (size_t i = 0; i < count; i++) {
		views[i].rank = kept;
		extend_rank(&views[i], min_rank);
	}
}

ALWAYS_INLINE void copy_runs(struct plane to, struct plane from, size_t rows, size_t columns,
			     size_t bytes)
{
	for (ptrdiff_t y = 0; y < (ptrdiff_t)rows; y++)
		for (ptrdiff_t x = 0; x < (ptrdiff_t)columns; x++)
			memcpy(to.first + y * to.row + x * to.column,
			       from.first + y * from.row + x * from.column, bytes);
}

/* Each row is one run over and over, so what has been written doubles with every copy. */
static void repeat_runs(struct plane to, struct plane from, size_t rows, size_t columns,
			size_t bytes)
{
	size_t total = columns * bytes;

	for (ptrdiff_t y = 0; y < (ptrdiff_t)rows; y++) {
		char *row = to.first + y * to.row;

		memcpy(row, from.first + y * from.row, bytes);
		for (size_t done = bytes; done < total; done *= 2)
			memcpy(row + done, row, MIN(done, total - done));
	}
}

static void copy_plane(struct plane to, struct plane from, size_t rows, size_t columns,
		       size_t bytes)
{
	if (!from.column && to.column == (ptrdiff_t)bytes && columns > 32)
		repeat_runs(to, from, rows, columns, bytes);
	else
		SPECIALISE_BY_SIZE(bytes, copy_runs(to, from, rows, columns, SIZE));
}

static struct plane plane_at(const void *data, const struct view *view,
			     const struct view_cursor *cursor, ptrdiff_t element_bytes)
{
	return (struct plane){
		.first = (char *)data + (view->offset + cursor->offset) * element_bytes,
		.row = view->strides[view->rank - 2] * element_bytes,
		.column = view->strides[view->rank - 1] * element_bytes,
	};
}

void view_copy(void *to, const struct view *to_view, const void *from, const struct view *from_view,
	       size_t element_bytes)
{
	struct view views[] = { *to_view, *from_view };
	struct view_cursor cursors[2] = { 0 };
	size_t run_bytes = element_bytes;
	uint32_t outer;

	if (!view_span(to_view, to_view->rank))
		return;
	views_merge(views, 2, 3);
	outer = views[0].rank - 2;
	if (views[0].strides[outer + 1] == 1 && views[1].strides[outer + 1] == 1) {
		run_bytes *= views[0].dims[outer + 1];
		views[0].rank--;
		views[1].rank--;
		outer--;
	}
	for (size_t left = view_span(&views[0], outer); left; left--) {
		copy_plane(plane_at(to, &views[0], &cursors[0], (ptrdiff_t)element_bytes),
			   plane_at(from, &views[1], &cursors[1], (ptrdiff_t)element_bytes),
			   views[0].dims[outer], views[0].dims[outer + 1], run_bytes);
		view_step(&views[0], outer, &cursors[0]);
		view_step(&views[1], outer, &cursors[1]);
	}
}

void view_pack(void *to, const void *from, const struct view *from_view, size_t element_bytes)
{
	const struct view dense = view_packed(from_view);

	view_copy(to, &dense, from, from_view, element_bytes);
}

void view_fill(void *to, const struct view *to_view, const void *element, size_t element_bytes)
{
	struct view repeated = view_broadcast(&(struct view){ 0 }, to_view);

	view_copy(to, to_view, element, &repeated, element_bytes);
}
