// SPDX-License-Identifier: MIT
/* Sliding windows for window.cl, and the PAD that one can stand in for. */
#include "ops/window.h"

#include "backends/gpu/lower.h"
#include "ops/movement.h"

/* Kernels find a tap's place in 32 bits. */
#define MAX_PLACE (1 << 28)

static int64_t last_place(const struct window_axis *axis)
{
	return (int64_t)(axis->out - 1) * axis->stride + (int64_t)(axis->size - 1) * axis->dilation;
}

static bool leaves_input(const struct window_axis *axis)
{
	return axis->pad || last_place(axis) >= axis->in;
}

static bool has_padding(const struct window *window)
{
	return leaves_input(&window->y) || leaves_input(&window->x);
}

int window_validate(const struct window *window)
{
	if (MAX(last_place(&window->y), last_place(&window->x)) > MAX_PLACE ||
	    MAX(window->y.pad, window->x.pad) > MAX_PLACE)
		return fail(-ENOTSUP, "the window reaches too far");
	return 0;
}

bool window_takes_pad(const struct node *pad, const struct node *reader)
{
	const struct tensor *padded = pad->outputs[0];
	struct paddings paddings;
	struct window window;

	if (pad->op->code != OP_PAD || node_input(pad, 2) || !tensor_is_transient(padded) ||
	    reader->op->code != OP_MAX_POOL_2D || reader->inputs[0] != padded)
		return false;
	paddings = node_paddings(pad);
	window = node_window(reader);
	/* A pool's own padding counts for nothing, and so is not like the PAD's. */
	return !paddings.before[0] && !paddings.after[0] && !paddings.before[3] &&
	       !paddings.after[3] && !has_padding(&window);
}

struct window window_of(const struct lowering *lowering, const struct node *node)
{
	struct window window = node_window(node);

	if (lowering->pad) {
		struct paddings paddings = node_paddings(lowering->pad);

		window.y.in = lowering->pad->inputs[0]->shape.dims[1];
		window.x.in = lowering->pad->inputs[0]->shape.dims[2];
		window.y.pad += paddings.before[1];
		window.x.pad += paddings.before[2];
	}
	return window;
}

void window_describe(struct codegen *codegen, const struct node *node, const struct window *window)
{
	const struct node *pad = codegen->lowering->pad;
	const struct tensor *in = node->inputs[node->op->typed_input];

	codegen_read(codegen, "in", pad ? pad->inputs[0] : in);
	window_describe_numbers(codegen, in, window);
}

void window_describe_numbers(struct codegen *codegen, const struct tensor *in,
			     const struct window *window)
{
	const struct window_axis *y = &window->y, *x = &window->x;

	codegen_numbers(codegen,
			SETTINGS({ "IN_H", y->in }, { "IN_W", x->in },
				 { "IN_C", window->in_channels }, { "OUT_H", y->out },
				 { "OUT_W", x->out }, { "OUT_C", window->out_channels },
				 { "WINDOW_H", y->size }, { "WINDOW_W", x->size },
				 { "STRIDE_H", y->stride }, { "STRIDE_W", x->stride },
				 { "DILATION_H", y->dilation }, { "DILATION_W", x->dilation },
				 { "PAD_TOP", y->pad }, { "PAD_LEFT", x->pad },
				 { "HAS_PADDING", has_padding(window) },
				 { "IS_POINTWISE", window_is_pointwise(window) },
				 { "IN_ZERO", is_float(in) ? 0 : tensor_zero_point(in) }));
}
