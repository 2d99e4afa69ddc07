// SPDX-License-Identifier: MIT
/* MediaPipe's Convolution2DTransposeBias is a TRANSPOSE_CONV that is not told its output's shape.
 */
#include "import/expansion.h"

enum {
	INPUT,
	WEIGHTS,
	BIAS
};

/*
 * How much longer than stride times the input the output is. Runtimes differ on odd sizes with
 * SAME padding, so the shapes that the model states decide, where they can be right.
 */
static int32_t excess_along(const struct expansion *expansion, uint32_t axis, int32_t stride)
{
	const struct npu_shape *in = &expansion_input(expansion, INPUT)->shape;
	const struct npu_shape *out = &expansion->from->outputs[0]->shape;
	const int64_t stated = out->dims[axis] - (int64_t)in->dims[axis] * stride;
	const bool is_valid = expansion_param(expansion, "padding", 0).value == NPU_PADDING_VALID;
	const int32_t filter = expansion_input(expansion, WEIGHTS)->shape.dims[axis];

	if (is_valid)
		return filter - stride;
	return in->rank == 4 && out->rank == 4 && stated > -stride && stated < 0 ? (int32_t)stated :
										   0;
}

/* It is worked out from the input's, so that it follows a resize. */
static struct tensor *output_shape(struct expansion *expansion, int32_t stride_h, int32_t stride_w)
{
	const int32_t channels = expansion_input(expansion, WEIGHTS)->shape.dims[0];
	struct tensor *shape = expansion_temporary_of(expansion, NPU_TYPE_INT32);
	struct tensor *factors =
		expansion_ints(expansion, LISTED(int32_t, 1, stride_h, stride_w, 0));
	struct tensor *terms =
		expansion_ints(expansion, LISTED(int32_t, 0, excess_along(expansion, 1, stride_h),
						 excess_along(expansion, 2, stride_w), channels));

	expansion_add(expansion, "SHAPE", shape, OPERANDS(expansion_input(expansion, INPUT)),
		      NO_PARAMS);
	shape = expansion_add(expansion, "MUL", NULL, OPERANDS(shape, factors), NO_PARAMS);
	return expansion_add(expansion, "ADD", NULL, OPERANDS(shape, terms), NO_PARAMS);
}

int expand_transpose_conv_bias(struct expansion *expansion)
{
	const struct imported_operator *from = expansion->from;
	const int32_t stride_h = (int32_t)expansion_param(expansion, "stride_h", 0).value;
	const int32_t stride_w = (int32_t)expansion_param(expansion, "stride_w", 0).value;
	int err = expansion_check(expansion, 1 << INPUT | 1 << WEIGHTS, 3, 1);
	struct tensor *shape;

	if (err)
		return err;
	if (stride_h < 1 || stride_w < 1)
		return fail(-EINVAL, "its strides are %d and %d", stride_h, stride_w);
	if (from->inputs[WEIGHTS]->shape.rank != 4)
		return fail(-EINVAL, "its filter '%s' has rank %u, not 4",
			    from->inputs[WEIGHTS]->name, from->inputs[WEIGHTS]->shape.rank);
	shape = output_shape(expansion, stride_h, stride_w);
	expansion_add(expansion, "TRANSPOSE_CONV", from->outputs[0],
		      OPERANDS(shape, from->inputs[WEIGHTS], from->inputs[INPUT],
			       expansion_input(expansion, BIAS)),
		      from->params, from->param_count);
	return expansion->err;
}
