/* SPDX-License-Identifier: MIT */
#include <math.h>

#include "frame.h"

struct box box_intersection(const struct box *a, const struct box *b)
{
	return (struct box){ .left = fmax(a->left, b->left),
			     .top = fmax(a->top, b->top),
			     .right = fmin(a->right, b->right),
			     .bottom = fmin(a->bottom, b->bottom) };
}

struct box box_union(const struct box *a, const struct box *b)
{
	return (struct box){ .left = fmin(a->left, b->left),
			     .top = fmin(a->top, b->top),
			     .right = fmax(a->right, b->right),
			     .bottom = fmax(a->bottom, b->bottom) };
}

double box_area(const struct box *box)
{
	return fmax(box_width(box), 0) * fmax(box_height(box), 0);
}

struct box frame_box(const struct frame *frame, struct box shares)
{
	const struct box box = { .left = frame_x(frame, shares.left),
				 .top = frame_y(frame, shares.top),
				 .right = frame_x(frame, shares.right),
				 .bottom = frame_y(frame, shares.bottom) };

	if (isnan(box.left + box.top + box.right + box.bottom))
		return (struct box){ 0 };
	return box_intersection(&box, &frame->seen);
}

static void mirror(double *low, double *high, double size)
{
	const double old_low = *low;

	*low = size - *high;
	*high = size - old_low;
}

struct box frame_stored_box(const struct frame *frame, struct box box)
{
	const struct turn turn = frame->turn;

	if (turn.transpose)
		box = (struct box){
			.left = box.top, .top = box.left, .right = box.bottom, .bottom = box.right
		};
	if (turn.flip_x)
		mirror(&box.left, &box.right, turn.transpose ? frame->height : frame->width);
	if (turn.flip_y)
		mirror(&box.top, &box.bottom, turn.transpose ? frame->width : frame->height);
	return box;
}
