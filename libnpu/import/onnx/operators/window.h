/* SPDX-License-Identifier: MIT */
/* The sliding windows of ONNX's convolutions and pools. */
#ifndef IMPORT_ONNX_OPERATORS_WINDOW_H
#define IMPORT_ONNX_OPERATORS_WINDOW_H

#include "import/onnx/emit.h"

#define MAX_WINDOW_AXES 3
#define WINDOW_ATTRIBUTES "auto_pad dilations kernel_shape pads strides"

enum auto_pad {
	AUTO_PAD_NOTSET,
	AUTO_PAD_VALID,
	AUTO_PAD_SAME_UPPER,
	AUTO_PAD_SAME_LOWER,
};

struct sliding_axis {
	int64_t in, size, stride, dilation, before, after;
};

/* Axes past count are 1 long and do nothing, as to_channels_last() has them. */
struct sliding {
	uint32_t count;
	enum auto_pad auto_pad;
	struct sliding_axis axes[MAX_WINDOW_AXES];
};

static inline int64_t sliding_reach(const struct sliding_axis *axis)
{
	return (axis->size - 1) * axis->dilation + 1;
}

/* From the attributes, with the sizes of the filter if there is one. The padding is that of pads.
 */
struct sliding read_sliding(struct expansion *x, const struct tensor *image,
			    const struct tensor *filter);

/* Divides so much padding between the ends, as auto_pad says. */
void split_padding(struct sliding_axis *axis, enum auto_pad auto_pad, int64_t total);

/* The same, with auto_pad applied. */
struct sliding read_forward_sliding(struct expansion *x, const struct tensor *image,
				    const struct tensor *filter);

/* Pads the image, and leaves the window no padding. value may be NULL for 0. */
struct tensor *apply_padding(struct expansion *x, struct tensor *image, struct sliding *sliding,
			     struct tensor *value);

#define SLIDING_PARAMS(y, x)                                                           \
	SET(padding, NPU_PADDING_EXPLICIT), SET(stride_h, (double)(y)->stride),        \
		SET(stride_w, (double)(x)->stride), SET(pad_top, (double)(y)->before), \
		SET(pad_left, (double)(x)->before)
#define TRAILING_PAD_PARAMS(y, x) \
	SET(pad_bottom, (double)(y)->after), SET(pad_right, (double)(x)->after)

/* Conv of these operands, by the node's attributes. bias may be NULL. */
struct tensor *emit_convolution(struct expansion *x, struct tensor *image, struct tensor *filter,
				struct tensor *bias);

#endif
