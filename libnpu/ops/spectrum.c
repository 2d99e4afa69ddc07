// SPDX-License-Identifier: MIT
/* The Fourier transform, and the parts of its complex numbers. */
#include <inttypes.h>
#include <math.h>

#include "kernels/ref/fft.h"
#include "ops/geometry.h"

static int check_length(int64_t length)
{
	if (length > 0 && !(length & (length - 1)))
		return 0;
	return fail(-EINVAL, "fft_length holds %" PRId64 ", which is no power of two", length);
}

static int rfft_infer(struct node *node)
{
	const struct tensor *in = node->inputs[0], *lengths = node->inputs[1];
	struct npu_shape *shape = &node->outputs[0]->shape;
	int err = check_rank(in, 2, NPU_MAX_RANK);

	if (err)
		return err;
	err = check_type(node->outputs[0], TYPE_BIT(COMPLEX64));
	if (err)
		return err;
	err = operand_constant(lengths, "fft_length", 2);
	*shape = in->shape;
	for (uint32_t i = 0; !err && i < 2; i++) {
		const int64_t length = operand_at(lengths, i);

		err = check_length(length);
		if (err)
			return err;
		err = shape_set_dim(shape, shape->rank - 2 + i, i ? length / 2 + 1 : length);
	}
	return err;
}

static struct rfft rfft_of(const struct node *node)
{
	const struct npu_shape *in = &node->inputs[0]->shape;

	return (struct rfft){
		.planes = shape_span(in, 0, in->rank - 2),
		.in_height = (size_t)in->dims[in->rank - 2],
		.in_width = (size_t)in->dims[in->rank - 1],
		.height = (size_t)operand_at(node->inputs[1], 0),
		.width = (size_t)operand_at(node->inputs[1], 1),
	};
}

static int rfft_prepare(const struct node *node, struct arena *arena, struct op_prepared *prepared)
{
	const struct rfft rfft = rfft_of(node);

	prepared->scratch_bytes = rfft_scratch_bytes(&rfft);
	return keep_prepared(arena, prepared, &rfft, sizeof(rfft));
}

static int rfft_run(const struct op_call *call)
{
	ref_rfft2d(call->prepared, call->in[0], call->out[0], call->scratch);
	return 0;
}

static int part_infer(struct node *node)
{
	node->outputs[0]->shape = node->inputs[0]->shape;
	return check_type(node->outputs[0], TYPE_BIT(FLOAT32));
}

static int part_run(const struct op_call *call)
{
	const enum op_code code = call->node->op->code;
	const size_t count = tensor_elements(call->node->inputs[0]);
	const float *in = call->in[0];
	float *out = call->out[0];

	/* No float's square overflows a double. */
	for (size_t i = 0; i < count; i++, in += 2)
		out[i] = code == OP_COMPLEX_ABS ?
				 (float)sqrt((double)in[0] * in[0] + (double)in[1] * in[1]) :
				 in[code == OP_IMAG];
	return 0;
}

#define PART_OP(id)                                                                           \
	OP_NAMED(id), OP_INPUTS(1, 1), .flags = OP_ELEMENTWISE, .types = TYPE_BIT(COMPLEX64), \
				       .infer = part_infer, .run = part_run

static const struct op rows[] = {
	{ OP_NAMED(RFFT2D), OP_INPUTS(2, 2), .types = TYPE_BIT(FLOAT32), .infer = rfft_infer,
	  .prepare = rfft_prepare, .run = rfft_run,
	  .note = "Both lengths are powers of two, as in TFLite." },
	{ PART_OP(REAL) },
	{ PART_OP(IMAG) },
	{ PART_OP(COMPLEX_ABS) },
};

OP_FAMILY(spectrum, rows);
