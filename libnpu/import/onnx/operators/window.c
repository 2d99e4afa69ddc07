// SPDX-License-Identifier: MIT
#include "import/onnx/operators/window.h"

/* It keeps every product of two values in an int64_t, and their sums too. */
#define MAX_VALUE (1 << 24)

static int64_t window_value(struct expansion *x, const char *name, uint32_t index, uint32_t count,
			    int64_t least)
{
	const struct ints values = ints_attribute(x, name);

	if (!values.count ||
	    !require(x, values.count == count, "%s has %u values, not %u", name, values.count,
		     count) ||
	    !expansion_note(x, check_range(name, values.at[index], least, MAX_VALUE)))
		return least;
	return values.at[index];
}

struct sliding read_sliding(struct expansion *x, const struct tensor *image,
			    const struct tensor *filter)
{
	struct sliding sliding = {
		.auto_pad = choice_attribute(
			x, "auto_pad", CHOICES("NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER")),
	};

	if (rank_of(image) > 2 + MAX_WINDOW_AXES)
		refuse(x, "a window of more than %d axes", MAX_WINDOW_AXES);
	if (require_rank(x, image, 3, NPU_MAX_RANK))
		sliding.count = rank_of(image) - 2;
	if (filter)
		require_rank(x, filter, rank_of(image), rank_of(image));
	else
		require(x, has_attribute(x, "kernel_shape"), "it has no kernel_shape");
	for (uint32_t i = 0; i < MAX_WINDOW_AXES; i++) {
		struct sliding_axis *axis = &sliding.axes[i];

		*axis = (struct sliding_axis){ .in = 1, .size = 1, .stride = 1, .dilation = 1 };
		if (i >= sliding.count)
			continue;
		axis->in = dim_of(image, 2 + i);
		axis->size = filter ? dim_of(filter, 2 + i) :
				      window_value(x, "kernel_shape", i, sliding.count, 1);
		axis->stride = window_value(x, "strides", i, sliding.count, 1);
		axis->dilation = window_value(x, "dilations", i, sliding.count, 1);
		if (sliding.auto_pad != AUTO_PAD_NOTSET)
			continue;
		axis->before = window_value(x, "pads", i, 2 * sliding.count, 0);
		axis->after = window_value(x, "pads", sliding.count + i, 2 * sliding.count, 0);
	}
	return sliding;
}

void split_padding(struct sliding_axis *axis, enum auto_pad auto_pad, int64_t total)
{
	axis->before = auto_pad == AUTO_PAD_SAME_UPPER ? total / 2 : total - total / 2;
	axis->after = total - axis->before;
}

struct sliding read_forward_sliding(struct expansion *x, const struct tensor *image,
				    const struct tensor *filter)
{
	struct sliding sliding = read_sliding(x, image, filter);

	for (uint32_t i = 0; sliding.auto_pad >= AUTO_PAD_SAME_UPPER && i < sliding.count; i++) {
		struct sliding_axis *axis = &sliding.axes[i];
		const int64_t last = (DIV_ROUND_UP(axis->in, axis->stride) - 1) * axis->stride;

		split_padding(axis, sliding.auto_pad,
			      MAX(last + sliding_reach(axis) - axis->in, 0));
	}
	return sliding;
}

struct tensor *apply_padding(struct expansion *x, struct tensor *image, struct sliding *sliding,
			     struct tensor *value)
{
	int64_t amounts[NPU_MAX_RANK][2] = {};

	for (uint32_t i = 0; i < sliding->count; i++) {
		struct sliding_axis *axis = &sliding->axes[i];

		amounts[2 + i][0] = axis->before;
		amounts[2 + i][1] = axis->after;
		axis->in += axis->before + axis->after;
		axis->before = axis->after = 0;
	}
	return emit_pad(x, image, amounts, value);
}
