// SPDX-License-Identifier: MIT
/* Elementwise functions and activations. */
#include "kernels/ref/unary.h"

#include <math.h>

#include "ops/check.h"
#include "ops/family.h"
#include "ops/operand.h"
#include "ops/quant.h"

struct unary_params {
	float alpha;
	int32_t approximate;
};

static const struct {
	enum ref_unary_kind kind;
	float min, max;
} meanings[] = {
	[OP_ABS] = { REF_ABS },
	[OP_NEG] = { REF_NEG },
	[OP_LOGICAL_NOT] = { REF_NOT },
	[OP_SQUARE] = { REF_SQUARE },
	[OP_SQRT] = { REF_SQRT },
	[OP_RSQRT] = { REF_RSQRT },
	[OP_EXP] = { REF_EXP },
	[OP_LOG] = { REF_LOG },
	[OP_SIN] = { REF_SIN },
	[OP_COS] = { REF_COS },
	[OP_CEIL] = { REF_CEIL },
	[OP_FLOOR] = { REF_FLOOR },
	[OP_ROUND] = { REF_ROUND },
	[OP_RELU] = { REF_CLAMP, 0, INFINITY },
	[OP_RELU6] = { REF_CLAMP, 0, 6 },
	[OP_RELU_0_TO_1] = { REF_CLAMP, 0, 1 },
	[OP_RELU_N1_TO_1] = { REF_CLAMP, -1, 1 },
	[OP_LEAKY_RELU] = { REF_LEAKY_RELU },
	[OP_ELU] = { REF_ELU },
	[OP_GELU] = { REF_GELU },
	[OP_HARD_SWISH] = { REF_HARD_SWISH },
	[OP_LOGISTIC] = { REF_LOGISTIC },
	[OP_TANH] = { REF_TANH },
	[OP_SIGN] = { REF_SIGN },
	[OP_ERF] = { REF_ERF },
	[OP_TAN] = { REF_TAN },
	[OP_ASIN] = { REF_ASIN },
	[OP_ACOS] = { REF_ACOS },
	[OP_ATAN] = { REF_ATAN },
	[OP_SINH] = { REF_SINH },
	[OP_COSH] = { REF_COSH },
	[OP_ASINH] = { REF_ASINH },
	[OP_ACOSH] = { REF_ACOSH },
	[OP_ATANH] = { REF_ATANH },
	[OP_EXPM1] = { REF_EXPM1 },
	[OP_LOG1P] = { REF_LOG1P },
	[OP_SOFTPLUS] = { REF_SOFTPLUS },
	[OP_IS_NAN] = { REF_IS_NAN },
	[OP_BITWISE_NOT] = { REF_COMPLEMENT },
};

static bool is_quantized(const struct node *node)
{
	const struct tensor *in = node->inputs[0];
	const enum op_code code = node->op->code;

	if (!tensor_has_type(in, TYPES_QUANTIZED) || code == OP_NEG || code == OP_BITWISE_NOT)
		return false;
	/* These also take plain integers. */
	return in->quant.count || (code != OP_ABS && code != OP_SIGN);
}

static bool is_sigmoid16(const struct node *node)
{
	return node->inputs[0]->type == NPU_TYPE_INT16 &&
	       (node->op->code == OP_LOGISTIC || node->op->code == OP_TANH);
}

/* TFLite takes a scale near that of Q3.12, or for TANH of Q4.11, to be exactly that. */
static float input_scale(const struct node *node)
{
	float scale = tensor_scale(node->inputs[0]);
	int exponent;

	if (is_sigmoid16(node) && scale_is_power_of_two(scale, &exponent) &&
	    (exponent == -12 || (exponent == -11 && node->op->code == OP_TANH)))
		return ldexpf(1, exponent);
	return scale;
}

static void describe(const struct node *node, struct ref_unary *unary)
{
	const struct unary_params *params = node->params;
	const struct tensor *out = node->outputs[0];
	enum op_code code = node->op->code;

	*unary = (struct ref_unary){
		.kind = code == OP_GELU && params->approximate ? REF_GELU_BY_TANH :
								 meanings[code].kind,
		.in = operand_format(node->inputs[0]),
		.out = operand_format(out),
		.alpha = code == OP_LEAKY_RELU ? params->alpha : 0,
		.min = meanings[code].min,
		.max = meanings[code].max,
	};
	if (!is_quantized(node))
		return;
	unary->in_scale = input_scale(node);
	unary->out_scale = tensor_scale(out);
	if (unary->kind == REF_CLAMP) {
		unary->out.min = tensor_quantize(out, unary->min);
		unary->out.max = tensor_quantize(out, unary->max);
	}
}

static int check_scales(const struct node *node)
{
	const struct unary_params *params = node->params;
	const struct tensor *out = node->outputs[0];
	int err = check_real(node->inputs[0]);

	if (err)
		return err;
	err = check_real(out);
	if (err)
		return err;
	if (is_sigmoid16(node))
		return check_scale_is(out, 1.0f / 32768, 0);
	return node->op->code == OP_LEAKY_RELU ? check_finite("alpha", params->alpha) : 0;
}

static int unary_infer(struct node *node)
{
	int err = node->op->code == OP_IS_NAN ? check_type(node->outputs[0], TYPE_BIT(BOOL)) :
						check_same_type(node->outputs[0], node->inputs[0]);

	node->outputs[0]->shape = node->inputs[0]->shape;
	return err || !is_quantized(node) ? err : check_scales(node);
}

static int unary_prepare(const struct node *node, struct arena *arena, struct op_prepared *prepared)
{
	struct ref_unary unary;

	describe(node, &unary);
	if (is_quantized(node))
		ref_unary_quantize(&unary);
	return keep_prepared(arena, prepared, &unary, sizeof(unary));
}

static int unary_run(const struct op_call *call)
{
	ref_unary(call->prepared, call->in[0], call->out[0],
		  tensor_elements(call->node->inputs[0]));
	return 0;
}

static const struct param leaky_relu_params[] = {
	PARAM(unary_params, alpha, FLOAT, 0),
	{},
};

static const struct param gelu_params[] = {
	PARAM(unary_params, approximate, BOOL, 0),
	{},
};

#define UNARY(id, type_set)                                                            \
	OP_NAMED(id), OP_INPUTS(1, 1), .flags = OP_ELEMENTWISE, .types = (type_set),   \
				       .infer = unary_infer, .prepare = unary_prepare, \
				       .run = unary_run

#define REALS (TYPES_FLOAT | TYPES_QUANTIZED)
#define SIGNED_REALS (REALS & ~TYPE_BIT(UINT8))
#define OWN "Not in TFLite."
#define SIGMOID_NOTE "An int16 output has scale 1/32768."

static const struct op rows[] = {
	{ UNARY(ABS, TYPES_ARITHMETIC) },
	{ UNARY(NEG, TYPES_ARITHMETIC), .note = "As in LiteRT, integers are negated as stored." },
	{ UNARY(LOGICAL_NOT, TYPE_BIT(BOOL)) },
	{ UNARY(SQUARE, TYPES_FLOAT) },
	{ UNARY(SQRT, SIGNED_REALS),
	  .note = "As in LiteRT, an integer result is rounded down. A negative integer input, on which LiteRT stops, gives 0." },
	{ UNARY(RSQRT, SIGNED_REALS),
	  .note = "A negative integer input, on which TFLite stops, gives the largest output, as 0 does." },
	{ UNARY(EXP, SIGNED_REALS), .note = "Integer results of any size saturate." },
	{ UNARY(LOG, SIGNED_REALS),
	  .note = "An integer input of 0 or less gives the lowest output." },
	{ UNARY(SIN, TYPES_FLOAT) },
	{ UNARY(COS, TYPES_FLOAT) },
	{ UNARY(CEIL, TYPES_FLOAT) },
	{ UNARY(FLOOR, TYPES_FLOAT) },
	{ UNARY(ROUND, TYPES_FLOAT), .note = "Halves go to the even neighbour." },
	{ UNARY(RELU, REALS) },
	{ UNARY(RELU6, REALS) },
	{ UNARY(RELU_0_TO_1, REALS), .note = "int16, which TFLite lacks, follows RELU6." },
	{ UNARY(RELU_N1_TO_1, REALS), .note = "int16, which TFLite lacks, follows RELU6." },
	{ UNARY(LEAKY_RELU, REALS), OP_PARAMS(unary_params, leaky_relu_params) },
	{ UNARY(ELU, TYPES_FLOAT | TYPE_BIT(INT8)) },
	{ UNARY(GELU, REALS), OP_PARAMS(unary_params, gelu_params) },
	{ UNARY(HARD_SWISH, TYPES_FLOAT | TYPES_8_BIT) },
	{ UNARY(LOGISTIC, REALS), .note = SIGMOID_NOTE },
	{ UNARY(TANH, REALS), .note = SIGMOID_NOTE },
	{ UNARY(SIGN, TYPES_ARITHMETIC), .note = "NaN gives 0." },
	{ UNARY(ERF, TYPES_FLOAT), .note = OWN },
	{ UNARY(TAN, TYPES_FLOAT), .note = OWN },
	{ UNARY(ASIN, TYPES_FLOAT), .note = OWN },
	{ UNARY(ACOS, TYPES_FLOAT), .note = OWN },
	{ UNARY(ATAN, TYPES_FLOAT), .note = OWN },
	{ UNARY(SINH, TYPES_FLOAT), .note = OWN },
	{ UNARY(COSH, TYPES_FLOAT), .note = OWN },
	{ UNARY(ASINH, TYPES_FLOAT), .note = OWN },
	{ UNARY(ACOSH, TYPES_FLOAT), .note = OWN },
	{ UNARY(ATANH, TYPES_FLOAT), .note = OWN },
	{ UNARY(EXPM1, TYPES_FLOAT), .note = OWN },
	{ UNARY(LOG1P, TYPES_FLOAT), .note = OWN },
	{ UNARY(SOFTPLUS, TYPES_FLOAT), .note = OWN },
	{ UNARY(IS_NAN, TYPES_FLOAT), .note = OWN " The output is bool." },
	{ UNARY(BITWISE_NOT, TYPES_INTEGER), .note = OWN },
};

OP_FAMILY(unary, rows);
