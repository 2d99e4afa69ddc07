/* SPDX-License-Identifier: MIT */
/* Where a model's input lies in the photo that it was made from. */
#ifndef CLI_FRAME_H
#define CLI_FRAME_H

#include "image.h"

struct box {
	double left, top, right, bottom;
};

/* Boxes are in the pixels of the upright photo, at its full size. */
struct frame {
	uint32_t width, height;
	struct turn turn;
	uint32_t input_width, input_height;
	struct box input; /* with padding, it reaches past the photo */
	struct box seen; /* what the input shows of the photo */
};

static inline double box_width(const struct box *box)
{
	return box->right - box->left;
}

static inline double box_height(const struct box *box)
{
	return box->bottom - box->top;
}

static inline struct box box_around(double x, double y, double width, double height)
{
	return (struct box){ .left = x - width / 2,
			     .top = y - height / 2,
			     .right = x + width / 2,
			     .bottom = y + height / 2 };
}

/* From a share of the input's width or height. */
static inline double frame_x(const struct frame *frame, double share)
{
	return frame->input.left + share * box_width(&frame->input);
}

static inline double frame_y(const struct frame *frame, double share)
{
	return frame->input.top + share * box_height(&frame->input);
}

/* Its width or height is 0 or less if they do not meet. */
struct box box_intersection(const struct box *a, const struct box *b);
struct box box_union(const struct box *a, const struct box *b);
double box_area(const struct box *box);

/* From shares of the input's size, and cut to what it shows of the photo. */
struct box frame_box(const struct frame *frame, struct box shares);

/* In the pixels as the file stores them, for programs that ignore EXIF. */
struct box frame_stored_box(const struct frame *frame, struct box box);

#endif
