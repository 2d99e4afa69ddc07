// SPDX-License-Identifier: MIT
/* Operators that make a tensor from a shape and a few numbers. */
#include <math.h>

#include "import/onnx/operator.h"

static const struct tensor *fill_value(const struct node *node)
{
	const struct onnx_attribute *value = node_attribute(node, "value");

	return value && value->t ? value->t->imported : NULL;
}

static enum npu_type gives_fill_type(const struct node *node, uint32_t output)
{
	return fill_value(node) ? fill_value(node)->type : NPU_TYPE_FLOAT32;
}

static void expand_constant_of_shape(struct expansion *x)
{
	const struct npu_shape shape = checked_shape(x, known_ints(x, x->in[0]));
	const struct tensor *value = fill_value(x->node);
	struct tensor *element = emit_number(x, x->node->outputs[0], 0);

	if (value && require(x, tensor_elements(value) == 1, "its value is not one element"))
		element = emit_constant(x, value->type, (struct npu_shape){}, value->data, true);
	x->out[0] = emit_broadcast(x, emit_cast(x, element, x->node->outputs[0]->type), shape);
}

static void expand_range(struct expansion *x)
{
	struct tensor *start = x->in[0], *delta = x->in[2];
	const double distance = known_number(x, x->in[1]) - known_number(x, start);
	double count = distance / known_number(x, delta);

	/* It is counted in the operands' precision. */
	count = ceil(start->type == NPU_TYPE_FLOAT32 ? (float)count : count);
	if (!require(x, count <= INT32_MAX, "delta does not lead to the limit in under 2^31 steps"))
		return;
	x->out[0] = emit_iota(x, start->type, (int64_t)MAX(count, 0));
	if (known_number(x, delta) != 1)
		x->out[0] = emit_mul(x, x->out[0], delta);
	if (known_number(x, start) != 0)
		x->out[0] = emit_add(x, x->out[0], start);
}

static enum npu_type gives_dtype(const struct node *node, uint32_t output)
{
	return node_type_attribute(node, "dtype",
				   node->input_count ? node->inputs[0]->type : NPU_TYPE_FLOAT32);
}

static void expand_eye_like(struct expansion *x)
{
	struct tensor *lines = emit_iota(x, NPU_TYPE_INT64, dim_of(x->in[0], 0));
	struct tensor *columns = emit_iota(x, NPU_TYPE_INT64, dim_of(x->in[0], 1));

	require_rank(x, x->in[0], 2, 2);
	lines = emit_add(x, lines, emit_number(x, lines, (double)int_attribute(x, "k", 0)));
	x->out[0] =
		emit_cast(x, emit_compare(x, OP_EQUAL, emit_unsqueeze(x, lines, 1 << 1), columns),
			  x->node->outputs[0]->type);
}

static struct tensor *emit_noise(struct expansion *x, struct npu_shape shape, bool is_normal)
{
	const struct npu_param params[] = {
		{ .name = "shape", .list = shape.dims, .list_count = shape.rank },
		SET(is_normal, is_normal),
		SET(has_seed, has_attribute(x, "seed")),
		SET(seed, float_attribute(x, "seed", 0)),
		{},
	};

	return emit(x, OP_NOISE, OF_TYPE(NPU_TYPE_FLOAT32), (struct operands){}, params);
}

static void expand_bernoulli(struct expansion *x)
{
	struct tensor *in = x->in[0], *noise = emit_noise(x, in->shape, false);

	x->out[0] = emit_cast(x, emit_compare(x, OP_LESS, emit_cast(x, noise, in->type), in),
			      x->node->outputs[0]->type);
}

static enum npu_type gives_index_type(const struct node *node, uint32_t output)
{
	return node_type_attribute(node, "dtype", NPU_TYPE_INT32);
}

/* A draw is the number of classes whose running sums it has reached. */
static void expand_multinomial(struct expansion *x)
{
	struct tensor *in = emit_cast(x, x->in[0], NPU_TYPE_FLOAT32), *sums, *draws;
	const int64_t classes = dim_of(in, 1);

	require_rank(x, in, 2, 2);
	in = emit_unsqueeze(x, emit_softmax(x, OP_SOFTMAX, in, 1), 1 << 1);
	sums = emit(x, OP_CUMSUM, in, OPERANDS(in, emit_scalar(x, NPU_TYPE_INT32, 2)), NULL);
	draws = emit_noise(x, SHAPE(x, dim_of(in, 0), int_attribute(x, "sample_size", 1), 1),
			   false);
	draws = emit_mul(x, draws, emit_slice(x, sums, 2, classes - 1, classes));
	draws = emit_cast(x, emit_compare(x, OP_LESS_EQUAL, sums, draws),
			  x->node->outputs[0]->type);
	x->out[0] = emit_reduce(x, OP_SUM, draws, 1 << 2, false);
}

/* The variant says whether it is normal, and else it is uniform. */
static void expand_random(struct expansion *x)
{
	const struct npu_shape shape = x->node->input_count ?
					       x->in[0]->shape :
					       checked_shape(x, ints_attribute(x, "shape"));
	const float offset = float_attribute(x, x->variant ? "mean" : "low", 0);
	const float scale = x->variant ? float_attribute(x, "scale", 1) :
					 float_attribute(x, "high", 1) - offset;
	struct tensor *noise = emit_noise(x, shape, x->variant);

	noise = emit_scaled(x, noise, scale);
	if (offset != 0)
		noise = emit_add(x, noise, emit_number(x, noise, offset));
	x->out[0] = emit_cast(x, noise, x->node->outputs[0]->type);
}

#define RANDOM(id, inputs, is_normal, names)                                                      \
	{                                                                                         \
		ONNX_OP(id, inputs, inputs), .expand = expand_random, .output_type = gives_dtype, \
					     .variant = (is_normal),                              \
					     .attributes = "dtype seed " names                    \
	}

static const struct onnx_operator rows[] = {
	{ ONNX_OP(ConstantOfShape, 1, 1), .expand = expand_constant_of_shape,
	  .output_type = gives_fill_type, .attributes = "value" },
	{ ONNX_OP(Range, 3, 3), .expand = expand_range, .attributes = "stash_type" },
	{ ONNX_OP(EyeLike, 1, 1), .expand = expand_eye_like, .output_type = gives_dtype,
	  .attributes = "dtype k" },
	{ ONNX_OP(Bernoulli, 1, 1), .expand = expand_bernoulli, .output_type = gives_dtype,
	  .attributes = "dtype seed" },
	{ ONNX_OP(Multinomial, 1, 1), .expand = expand_multinomial, .output_type = gives_index_type,
	  .attributes = "dtype sample_size seed" },
	RANDOM(RandomNormal, 0, true, "mean scale shape"),
	RANDOM(RandomNormalLike, 1, true, "mean scale"),
	RANDOM(RandomUniform, 0, false, "low high shape"),
	RANDOM(RandomUniformLike, 1, false, "low high"),
};

ONNX_FAMILY(generate, rows);
