// SPDX-License-Identifier: MIT
/* Arithmetic, comparisons and logic on two broadcast inputs. */
#include "kernels/ref/binary.h"

#include <math.h>

#include "ops/check.h"
#include "ops/family.h"
#include "ops/operand.h"
#include "ops/quant.h"

struct binary_params {
	int32_t activation;
	int32_t pot_scale_int16;
	int32_t float_scaling;
};

static const struct {
	enum ref_binary_kind kind;
	uint32_t scaled_types; /* in which quantisation counts; the rest is taken as stored */
	uint32_t true_for;
} meanings[] = {
	[OP_ADD] = { REF_ADD, TYPES_QUANTIZED },
	[OP_SUB] = { REF_SUB, TYPES_QUANTIZED },
	[OP_MUL] = { REF_MUL, TYPES_QUANTIZED },
	[OP_DIV] = { REF_DIV, TYPES_QUANTIZED },
	[OP_SQUARED_DIFFERENCE] = { REF_SQUARED_DIFFERENCE, TYPES_QUANTIZED },
	[OP_PRELU] = { REF_PRELU, TYPES_QUANTIZED },
	[OP_FLOOR_DIV] = { REF_FLOOR_DIV },
	[OP_FLOOR_MOD] = { REF_FLOOR_MOD },
	[OP_POW] = { REF_POW },
	[OP_MAXIMUM] = { REF_MAXIMUM },
	[OP_MINIMUM] = { REF_MINIMUM },
	[OP_REMAINDER] = { REF_REMAINDER },
	[OP_ATAN2] = { REF_ATAN2 },
	[OP_BITWISE_AND] = { REF_AND },
	[OP_BITWISE_OR] = { REF_OR },
	[OP_BITWISE_XOR] = { REF_XOR },
	[OP_LEFT_SHIFT] = { REF_LEFT_SHIFT },
	[OP_RIGHT_SHIFT] = { REF_RIGHT_SHIFT },
	[OP_LOGICAL_OR] = { REF_MAXIMUM },
	[OP_LOGICAL_AND] = { REF_MINIMUM },
	[OP_EQUAL] = { REF_COMPARE, TYPES_8_BIT, REF_SAME },
	[OP_NOT_EQUAL] = { REF_COMPARE, TYPES_8_BIT, REF_BELOW | REF_ABOVE | REF_UNORDERED },
	[OP_LESS] = { REF_COMPARE, TYPES_8_BIT, REF_BELOW },
	[OP_LESS_EQUAL] = { REF_COMPARE, TYPES_8_BIT, REF_BELOW | REF_SAME },
	[OP_GREATER] = { REF_COMPARE, TYPES_8_BIT, REF_ABOVE },
	[OP_GREATER_EQUAL] = { REF_COMPARE, TYPES_8_BIT, REF_ABOVE | REF_SAME },
};

static enum ref_binary_kind kind_of(const struct node *node)
{
	return meanings[node->op->code].kind;
}

/* Integers that have no scale are plain ones, but for PRELU. */
static bool is_quantized(const struct node *node)
{
	const struct tensor *a = node->inputs[0];

	if (!tensor_has_type(a, meanings[node->op->code].scaled_types))
		return false;
	if (a->quant.count || node->inputs[1]->quant.count || kind_of(node) == REF_PRELU)
		return true;
	return tensor_has_type(node->outputs[0], TYPES_8_BIT) && node->outputs[0]->quant.count;
}

static void work_out_scaling(const struct node *node, struct ref_binary *binary)
{
	const struct tensor *a = node->inputs[0], *b = node->inputs[1], *out = node->outputs[0];
	float x = tensor_scale(a), y = tensor_scale(b), z = tensor_scale(out);
	struct add_scaling add;
	int excess;

	switch (kind_of(node)) {
	case REF_COMPARE:
		/* Dividing both sides alike keeps them within 32 bits. */
		excess = MAX(ilogbf(MAX(x, y)) - 14, 0);
		binary->left_shift = 8;
		binary->in_scaling[0] = multiplier_from_real(ldexp(x, -excess));
		binary->in_scaling[1] = multiplier_from_real(ldexp(y, -excess));
		break;
	case REF_MUL:
		binary->out_scaling = node_mul_multiplier(node);
		break;
	case REF_DIV:
		/* TFLite 2.19 has only uint8. LiteRT, which has the rest, works in doubles. */
		binary->out_scaling = multiplier_from_real(
			a->type == NPU_TYPE_UINT8 && isnormal(y * z) ? x / (y * z) :
								       x / ((double)y * z));
		break;
	case REF_PRELU:
		binary->out_scaling = multiplier_from_real(x / z);
		binary->negative_scaling = node_mul_multiplier(node);
		break;
	default:
		add = node_add_scaling(node);
		binary->left_shift = add.left_shift;
		binary->in_scaling[0] = add.in[0];
		binary->in_scaling[1] = add.in[1];
		binary->out_scaling = add.out;
	}
}

static bool has_byte_slopes(const struct node *node)
{
	return kind_of(node) == REF_PRELU && node->inputs[0]->type == NPU_TYPE_INT16 &&
	       node->inputs[1]->type == NPU_TYPE_INT8;
}

static int binary_infer(struct node *node)
{
	const struct tensor *a = node->inputs[0], *b = node->inputs[1];
	struct tensor *out = node->outputs[0];
	bool compares = kind_of(node) == REF_COMPARE;
	int err = has_byte_slopes(node) ? 0 : check_same_type(b, a);

	if (err)
		return err;
	err = compares ? check_type(out, TYPE_BIT(BOOL)) : check_same_type(out, a);
	if (err)
		return err;
	err = check_activation(node);
	if (err)
		return err;
	err = broadcast_shapes(&a->shape, &b->shape, &out->shape);
	if (err || !is_quantized(node))
		return err;
	err = check_real(a);
	if (err)
		return err;
	err = check_real(b);
	if (err)
		return err;
	err = compares ? 0 : check_real(out);
	if (err)
		return err;
	return node_has_float_scaling(node) ? check_float_scaling(node, 2) : 0;
}

static int binary_prepare(const struct node *node, struct arena *arena,
			  struct op_prepared *prepared)
{
	const struct tensor *a = node->inputs[0], *b = node->inputs[1];
	struct ref_binary binary = {
		.kind = kind_of(node),
		.true_for = meanings[node->op->code].true_for,
		.broadcast = operand_broadcast(&a->shape, &b->shape),
		.in = { operand_format(a), operand_format(b) },
		.out = result_format(node),
		.is_quantized = is_quantized(node),
		.float_scaling = node_has_float_scaling(node),
	};

	if (binary.is_quantized && !binary.float_scaling)
		work_out_scaling(node, &binary);
	node_clamp_float(node, &binary.min, &binary.max);
	return keep_prepared(arena, prepared, &binary, sizeof(binary));
}

static int binary_run(const struct op_call *call)
{
	ref_binary(call->prepared, call->in[0], call->in[1], call->out[0]);
	return 0;
}

/* For the operators that have no integer result for some second inputs. */
static int checked_run(const struct op_call *call)
{
	const struct ref_binary *binary = call->prepared;
	const struct tensor *b = call->node->inputs[1];
	size_t count = tensor_has_type(b, TYPES_FLOAT) ? 0 : tensor_elements(b);
	int32_t zero = binary->is_quantized ? tensor_zero_point(b) : 0;

	for (size_t i = 0; i < count; i++) {
		int64_t value = number_load(operand_type(b), call->in[1], i);

		if (binary->kind == REF_POW && value < 0 && b->type != NPU_TYPE_UINT64)
			return fail(-EDOM, "element %zu of tensor '%s' is a negative exponent", i,
				    b->name);
		if (binary->kind != REF_POW && value == zero)
			return fail(-EDOM, "element %zu of tensor '%s' is a zero divisor", i,
				    b->name);
	}
	return binary_run(call);
}

static const struct param sum_params[] = {
	PARAM(binary_params, activation, ENUM, 0),
	PARAM(binary_params, pot_scale_int16, BOOL, 1),
	PARAM(binary_params, float_scaling, BOOL, 0),
	{},
};

static const struct param product_params[] = {
	PARAM(binary_params, activation, ENUM, 0),
	PARAM(binary_params, float_scaling, BOOL, 0),
	{},
};

static const struct param quotient_params[] = {
	PARAM(binary_params, activation, ENUM, 0),
	{},
};

#define BINARY(id, type_set, runner)                                                     \
	OP_NAMED(id), OP_INPUTS(2, 2), .flags = OP_ELEMENTWISE, .types = (type_set),     \
				       .infer = binary_infer, .prepare = binary_prepare, \
				       .run = (runner)

#define SUM(id) BINARY(id, TYPES_ARITHMETIC, binary_run), OP_PARAMS(binary_params, sum_params)

#define COMPARISON(id, more_types)                               \
	BINARY(id, TYPES_ARITHMETIC | (more_types), binary_run), \
		.note = "8-bit inputs compare by real value, even with no scale or one of 1 or more, where TFLite goes wrong. int16 compares as stored."

#define TYPES_OF_BITS (TYPES_INTEGER | TYPE_BIT(BOOL))
#define OWN "Not in TFLite."
#define ZERO_DIVISOR "An integer divisor of zero is an error."
#define NOT_RESCALED "As in TFLite, integers are not rescaled."

static const struct op rows[] = {
	{ SUM(ADD) },
	{ SUM(SUB) },
	{ BINARY(MUL, TYPES_ARITHMETIC | TYPE_BIT(COMPLEX64), binary_run),
	  OP_PARAMS(binary_params, product_params) },
	{ BINARY(DIV, TYPES_ARITHMETIC, checked_run), OP_PARAMS(binary_params, quotient_params),
	  .note = ZERO_DIVISOR
	  " A quotient under half a step is zero, also where TFLite shifts by more than 31 bits and goes wrong." },
	{ BINARY(FLOOR_DIV, TYPES_ARITHMETIC, checked_run), .note = ZERO_DIVISOR },
	{ BINARY(FLOOR_MOD, TYPES_ARITHMETIC, checked_run), .note = ZERO_DIVISOR },
	{ BINARY(POW, TYPES_ARITHMETIC, checked_run),
	  .note = "A negative integer exponent is an error." },
	{ BINARY(MAXIMUM, TYPES_ARITHMETIC, binary_run), .note = NOT_RESCALED },
	{ BINARY(MINIMUM, TYPES_ARITHMETIC, binary_run), .note = NOT_RESCALED },
	{ BINARY(SQUARED_DIFFERENCE, TYPES_FLOAT | TYPE_BIT(INT32) | TYPE_BIT(INT8), binary_run) },
	{ BINARY(PRELU, TYPES_FLOAT | TYPES_QUANTIZED, binary_run),
	  .note = "The slopes of int16 may be int8." },
	{ BINARY(REMAINDER, TYPES_ARITHMETIC, checked_run),
	  .note = OWN " It has the sign of the dividend. " ZERO_DIVISOR },
	{ BINARY(ATAN2, TYPES_FLOAT, binary_run) },
	{ BINARY(BITWISE_AND, TYPES_OF_BITS, binary_run), .note = OWN },
	{ BINARY(BITWISE_OR, TYPES_OF_BITS, binary_run), .note = OWN },
	{ BINARY(BITWISE_XOR, TYPES_OF_BITS, binary_run) },
	{ BINARY(LEFT_SHIFT, TYPES_INTEGER, binary_run),
	  .note = OWN " A count that is negative, or the width or more, gives 0." },
	{ BINARY(RIGHT_SHIFT, TYPES_INTEGER, binary_run),
	  .note = "The count is held between 0 and the width less one." },
	{ BINARY(LOGICAL_AND, TYPE_BIT(BOOL), binary_run) },
	{ BINARY(LOGICAL_OR, TYPE_BIT(BOOL), binary_run) },
	{ COMPARISON(EQUAL, TYPE_BIT(BOOL)) },
	{ COMPARISON(NOT_EQUAL, TYPE_BIT(BOOL)) },
	{ COMPARISON(LESS, 0) },
	{ COMPARISON(LESS_EQUAL, 0) },
	{ COMPARISON(GREATER, 0) },
	{ COMPARISON(GREATER_EQUAL, 0) },
};

OP_FAMILY(binary, rows);
