// SPDX-License-Identifier: MIT
/* The steps with which Loop and Scan gather their results. */
#include "import/onnx/operator.h"

/* Input 0 holds the results so far, and has no rows at first. */
static void expand_append(struct expansion *x)
{
	struct tensor *row = emit_unsqueeze(x, x->in[1], 1);

	x->out[0] = dim_of(x->in[0], 0) ? emit_concat(x, OPERANDS(x->in[0], row), 0) : row;
}

/* Room for as many results like input 0 as input 1 says. */
static void expand_reserve(struct expansion *x)
{
	struct npu_shape shape = {};

	if (require_known(x, x->in[1]))
		expansion_note(x,
			       shape_insert(&shape, &x->in[0]->shape, 0, known_int(x, x->in[1])));
	x->out[0] = emit_broadcast(x, emit_number(x, x->in[0], 0), shape);
}

/* Input 1 becomes the row of input 0 that input 2 names. */
static void expand_store(struct expansion *x)
{
	const int64_t others[1][2] = { { 0, rank_of(x->in[1]) } };
	struct tensor *start = emit_reshape(x, emit_cast(x, x->in[2], NPU_TYPE_INT32), SHAPE(x, 1));

	if (!tensor_elements(x->in[0])) {
		x->out[0] = x->in[0];
		return;
	}
	x->out[0] = emit(x, OP_DYNAMIC_UPDATE_SLICE, x->in[0],
			 OPERANDS(x->in[0], emit_unsqueeze(x, x->in[1], 1),
				  emit_pad(x, start, others, NULL)),
			 NULL);
}

/* Moves the axis that input 1 names to the front, or with the variant back; input 2 reverses it. */
static void expand_steps_first(struct expansion *x)
{
	struct tensor *in = x->in[0];
	const uint32_t axis = checked_axis(x, known_int(x, x->in[1]), rank_of(in));

	if (!x->variant)
		in = emit_move_axis(x, in, axis, 0);
	if (known_int(x, x->in[2]))
		in = emit(x, OP_REVERSE_V2, in, OPERANDS(in, emit_ints(x, NPU_TYPE_INT32, INTS(0))),
			  NULL);
	x->out[0] = x->variant ? emit_move_axis(x, in, 0, axis) : in;
}

static void expand_step_count(struct expansion *x)
{
	for (uint32_t i = 0; i < x->node->input_count; i++)
		require(x, dim_of(x->in[i], 0) == dim_of(x->in[0], 0),
			"its inputs differ in length");
	x->out[0] = emit_scalar(x, NPU_TYPE_INT64, (double)dim_of(x->in[0], 0));
}

static void expand_scalar(struct expansion *x)
{
	x->out[0] = emit_reshape(x, x->in[0], (struct npu_shape){});
}

#define OWN(id, inputs, function) \
	ONNX_OP(id, inputs, inputs), .domain = ONNX_OWN_DOMAIN, .expand = expand_##function

static const struct onnx_operator rows[] = {
	{ OWN(LoopAppend, 2, append) },
	{ OWN(LoopScalar, 1, scalar) },
	{ OWN(ScanReserve, 2, reserve) },
	{ OWN(ScanStore, 3, store) },
	{ OWN(ScanInput, 3, steps_first) },
	{ OWN(ScanOutput, 3, steps_first), .variant = true },
	{ ONNX_OP(ScanLength, 1, OP_ANY_COUNT), .domain = ONNX_OWN_DOMAIN,
	  .expand = expand_step_count, .output_type = gives_int64 },
};

ONNX_FAMILY(loop, rows);
