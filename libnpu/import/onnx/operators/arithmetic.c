// SPDX-License-Identifier: MIT
/* Elementwise arithmetic, logic and changes of type. */
#include <math.h>

#include "import/onnx/operator.h"

static void expand_unary(struct expansion *x)
{
	x->out[0] = emit_unary(x, x->variant, x->in[0]);
}

/* Of any number of inputs. */
static void expand_binary(struct expansion *x)
{
	x->out[0] = x->in[0];
	for (uint32_t i = 1; i < x->node->input_count; i++)
		x->out[0] = emit_binary(x, x->variant, x->out[0], x->in[i]);
}

static void expand_comparison(struct expansion *x)
{
	x->out[0] = emit_compare(x, x->variant, x->in[0], x->in[1]);
}

static void expand_mean(struct expansion *x)
{
	expand_binary(x);
	x->out[0] = emit_div(x, x->out[0], emit_number(x, x->in[0], x->node->input_count));
}

static void expand_reciprocal(struct expansion *x)
{
	const struct node *root = made_by(x->in[0], OP_SQRT);

	if (root)
		x->out[0] = emit_unary(x, OP_RSQRT, root->inputs[0]);
	else
		x->out[0] = emit_div(x, emit_number(x, x->in[0], 1), x->in[0]);
}

static void expand_pow(struct expansion *x)
{
	struct tensor *base = x->in[0], *exponent = x->in[1];
	enum npu_type type = base->type;
	double value;

	if (rank_of(exponent) <= rank_of(base) && is_known_number(x, exponent, &value) &&
	    (value == 2 || value == 3)) {
		x->out[0] = emit_mul(x, base, base);
		if (value == 3)
			x->out[0] = emit_mul(x, x->out[0], base);
		return;
	}
	if (!is_float(base) && is_float(exponent))
		type = NPU_TYPE_FLOAT64;
	x->out[0] = emit_binary(x, OP_POW, emit_cast(x, base, type), emit_cast(x, exponent, type));
	x->out[0] = emit_cast(x, x->out[0], base->type);
}

static void expand_mod(struct expansion *x)
{
	x->out[0] = emit_binary(x, int_attribute(x, "fmod", 0) ? OP_REMAINDER : OP_FLOOR_MOD,
				x->in[0], x->in[1]);
}

static void expand_shift(struct expansion *x)
{
	const bool is_right = choice_attribute(x, "direction", CHOICES("LEFT", "RIGHT"));
	struct tensor *in = x->in[0], *count = x->in[1], *rest;
	struct tensor *most = emit_number(x, count, 8 * (double)npu_type_size(in->type) - 1);

	x->out[0] = emit_binary(x, is_right ? OP_RIGHT_SHIFT : OP_LEFT_SHIFT, in, count);
	if (!is_right)
		return;
	/* RIGHT_SHIFT holds the count to the width. Here any other count leaves only the sign. */
	rest = emit_binary(x, OP_RIGHT_SHIFT, emit_binary(x, OP_RIGHT_SHIFT, in, most), most);
	x->out[0] = emit_select(
		x, emit_compare(x, OP_EQUAL, emit_binary(x, OP_BITWISE_AND, count, most), count),
		x->out[0], rest);
}

static void expand_is_nan(struct expansion *x)
{
	x->out[0] =
		emit_elementwise(x, OP_IS_NAN, OF_TYPE(NPU_TYPE_BOOL), OPERANDS(x->in[0]), NULL);
}

static void expand_is_inf(struct expansion *x)
{
	struct tensor *in = x->in[0];
	/* Nothing equals a NaN. */
	const double high = int_attribute(x, "detect_positive", 1) ? INFINITY : NAN;
	const double low = int_attribute(x, "detect_negative", 1) ? -INFINITY : NAN;

	if (in->type != NPU_TYPE_FLOAT64)
		in = emit_cast(x, in, NPU_TYPE_FLOAT32);
	x->out[0] = emit_binary(x, OP_LOGICAL_OR,
				emit_compare(x, OP_EQUAL, in, emit_number(x, in, high)),
				emit_compare(x, OP_EQUAL, in, emit_number(x, in, low)));
}

static void expand_where(struct expansion *x)
{
	x->out[0] = emit_select(x, x->in[0], x->in[1], x->in[2]);
}

static enum npu_type gives_type_to(const struct node *node, uint32_t output)
{
	return node_type_attribute(node, "to", 0);
}

static void expand_cast(struct expansion *x)
{
	const enum npu_type type = x->node->outputs[0]->type;

	if (int_attribute(x, "saturate", 1) || type == x->in[0]->type)
		x->out[0] = emit_cast(x, x->in[0], type);
	else
		x->out[0] = emit_elementwise(x, OP_CAST, OF_TYPE(type), OPERANDS(x->in[0]),
					     PARAMS(SET(saturate, false)));
}

static void expand_bit_cast(struct expansion *x)
{
	struct tensor *in = x->in[0];
	const enum npu_type type = x->node->outputs[0]->type;
	const enum npu_type stored = type == NPU_TYPE_BOOL ? NPU_TYPE_UINT8 : type;

	require(x, npu_type_size(type) == npu_type_size(in->type), "%s and %s differ in width",
		npu_type_name(in->type), npu_type_name(type));
	if (in->type == NPU_TYPE_BOOL)
		in = emit_cast(x, in, NPU_TYPE_UINT8);
	in = emit_elementwise(x, OP_BITCAST, OF_TYPE(stored), OPERANDS(in), NULL);
	x->out[0] = emit_cast(x, in, type);
}

#define UNARY(id, code)                                                         \
	{                                                                       \
		ONNX_OP(id, 1, 1), .expand = expand_unary, .variant = OP_##code \
	}
#define BINARY(id, code)                                                         \
	{                                                                        \
		ONNX_OP(id, 2, 2), .expand = expand_binary, .variant = OP_##code \
	}
#define VARIADIC(id, code)                                                                  \
	{                                                                                   \
		ONNX_OP(id, 1, OP_ANY_COUNT), .expand = expand_binary, .variant = OP_##code \
	}
#define COMPARISON(id, code)                                                          \
	{                                                                             \
		ONNX_OP(id, 2, 2), .expand = expand_comparison, .variant = OP_##code, \
				   .output_type = gives_bool                          \
	}

static const struct onnx_operator rows[] = {
	UNARY(Abs, ABS),
	UNARY(Acos, ACOS),
	UNARY(Acosh, ACOSH),
	UNARY(Asin, ASIN),
	UNARY(Asinh, ASINH),
	UNARY(Atan, ATAN),
	UNARY(Atanh, ATANH),
	UNARY(Expm1, EXPM1),
	UNARY(Log1p, LOG1P),
	UNARY(BitwiseNot, BITWISE_NOT),
	UNARY(Ceil, CEIL),
	UNARY(Cos, COS),
	UNARY(Cosh, COSH),
	UNARY(Erf, ERF),
	UNARY(Exp, EXP),
	UNARY(Floor, FLOOR),
	UNARY(HardSwish, HARD_SWISH),
	UNARY(Log, LOG),
	UNARY(Neg, NEG),
	UNARY(Not, LOGICAL_NOT),
	UNARY(Round, ROUND),
	UNARY(Sigmoid, LOGISTIC),
	UNARY(Sign, SIGN),
	UNARY(Sin, SIN),
	UNARY(Sinh, SINH),
	UNARY(Softplus, SOFTPLUS),
	UNARY(Sqrt, SQRT),
	UNARY(Tan, TAN),
	UNARY(Tanh, TANH),
	BINARY(Add, ADD),
	BINARY(And, LOGICAL_AND),
	BINARY(BitwiseAnd, BITWISE_AND),
	BINARY(BitwiseOr, BITWISE_OR),
	BINARY(BitwiseXor, BITWISE_XOR),
	BINARY(Div, DIV),
	BINARY(Mul, MUL),
	BINARY(Or, LOGICAL_OR),
	BINARY(Sub, SUB),
	VARIADIC(Max, MAXIMUM),
	VARIADIC(Min, MINIMUM),
	VARIADIC(Sum, ADD),
	COMPARISON(Equal, EQUAL),
	COMPARISON(Greater, GREATER),
	COMPARISON(GreaterOrEqual, GREATER_EQUAL),
	COMPARISON(Less, LESS),
	COMPARISON(LessOrEqual, LESS_EQUAL),
	COMPARISON(Xor, NOT_EQUAL),
	{ ONNX_OP(Mean, 1, OP_ANY_COUNT), .expand = expand_mean, .variant = OP_ADD },
	{ ONNX_OP(Reciprocal, 1, 1), .expand = expand_reciprocal },
	{ ONNX_OP(Pow, 2, 2), .expand = expand_pow },
	{ ONNX_OP(Mod, 2, 2), .expand = expand_mod, .attributes = "fmod" },
	{ ONNX_OP(BitShift, 2, 2), .expand = expand_shift, .attributes = "direction" },
	{ ONNX_OP(IsNaN, 1, 1), .expand = expand_is_nan, .output_type = gives_bool },
	{ ONNX_OP(IsInf, 1, 1), .expand = expand_is_inf, .output_type = gives_bool,
	  .attributes = "detect_negative detect_positive" },
	{ ONNX_OP(Where, 3, 3), .expand = expand_where, .output_type = gives_type_of_input_1 },
	{ ONNX_OP(BitCast, 1, 1), .op.flags = OP_READS_BITS, .expand = expand_bit_cast,
	  .output_type = gives_type_to, .attributes = "to" },
	{ ONNX_OP(Cast, 1, 1), .op.flags = OP_ROUNDS, .expand = expand_cast,
	  .output_type = gives_type_to, .attributes = "to saturate round_mode" },
	{ ONNX_OP(CastLike, 2, 2), .op.flags = OP_ROUNDS, .expand = expand_cast,
	  .output_type = gives_type_of_input_1, .attributes = "saturate round_mode" },
};

ONNX_FAMILY(arithmetic, rows);
