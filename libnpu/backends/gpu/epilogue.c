// SPDX-License-Identifier: MIT
/*
 * Elementwise operators, as steps at the end of the kernel that computes their input. A step is an
 * expression of a and b. Its result is a float, or an integer that holds an element as it is
 * stored.
 */
#include <math.h>
#include <stdlib.h>

#include "backends/gpu/lengths.h"
#include "backends/gpu/lower.h"
#include "kernels/ref/binary.h"
#include "kernels/ref/unary.h"
#include "lower/linear_add.h"
#include "lower/table.h"
#include "ops/geometry.h"
#include "ops/quant.h"
#include "ops/transformer.h"

/* What one step may add to a launch. */
#define STEP_NUMBERS (2 * 3 * NPU_MAX_RANK + 16)
#define MAX_STEPS 6
#define BUSY_ELEMENTS 1024 /* for each compute unit */

#define TYPES_IN_TABLES (TYPES_REAL | TYPE_BIT(INT32) | TYPE_BIT(BOOL))

enum formula_flag {
	DIVIDES = 1 << 0, /* it is exact only with correctly rounded division and square root */
	TAKES_INTEGERS = 1 << 1, /* as they are stored */
	TAKES_STEPS = 1 << 2, /* quantised tensors, with steps_formula() */
	TAKES_INDICES = 1 << 3, /* int32 and int64, which wrap */
	COMPARES = 1 << 4, /* any type but 8 bits, which compare by their real values */
	TAKES_DIVISOR = 1 << 5, /* integers, by a positive constant */
	NO_FLOATS = 1 << 6,
};

static const struct formula {
	enum op_code code;
	const char *text;
	uint32_t flags;
} formulas[] = {
	{ .code = OP_ADD, .text = "a + b", .flags = TAKES_STEPS | TAKES_INDICES },
	{ .code = OP_SUB, .text = "a - b", .flags = TAKES_STEPS | TAKES_INDICES },
	{ .code = OP_MUL, .text = "a * b", .flags = TAKES_STEPS | TAKES_INDICES },
	{ .code = OP_DIV, .text = "a / b", .flags = DIVIDES | TAKES_DIVISOR },
	{ .code = OP_FLOOR_DIV,
	  .text = "floor_quotient(a, b)",
	  .flags = TAKES_DIVISOR | NO_FLOATS },
	{ .code = OP_FLOOR_MOD,
	  .text = "a % b + (a % b < 0 ? b : 0)",
	  .flags = TAKES_DIVISOR | NO_FLOATS },
	{ .code = OP_POW, .text = "pow(a, b)" },
	{ .code = OP_EQUAL, .text = "a == b", .flags = COMPARES },
	{ .code = OP_NOT_EQUAL, .text = "a != b", .flags = COMPARES },
	{ .code = OP_LESS, .text = "a < b", .flags = COMPARES },
	{ .code = OP_LESS_EQUAL, .text = "a <= b", .flags = COMPARES },
	{ .code = OP_GREATER, .text = "a > b", .flags = COMPARES },
	{ .code = OP_GREATER_EQUAL, .text = "a >= b", .flags = COMPARES },
	{ .code = OP_LOGICAL_AND, .text = "a & b", .flags = TAKES_INTEGERS },
	{ .code = OP_LOGICAL_OR, .text = "a | b", .flags = TAKES_INTEGERS },
	{ .code = OP_LOGICAL_NOT, .text = "!a", .flags = TAKES_INTEGERS },
	{ .code = OP_IS_NAN, .text = "isnan(a)" },
	{ .code = OP_ERF, .text = "erf(a)" },
	{ .code = OP_MAXIMUM, .text = "a > b ? a : b", .flags = TAKES_INTEGERS },
	{ .code = OP_MINIMUM, .text = "a < b ? a : b", .flags = TAKES_INTEGERS },
	{ .code = OP_SQUARED_DIFFERENCE, .text = "(a - b) * (a - b)", .flags = TAKES_STEPS },
	{ .code = OP_PRELU, .text = "a >= 0 ? a : a * b", .flags = TAKES_STEPS },
	{ .code = OP_ABS, .text = "fabs(a)" },
	{ .code = OP_NEG, .text = "-a" },
	{ .code = OP_SQUARE, .text = "a * a" },
	{ .code = OP_SQRT, .text = "sqrt(a)", .flags = DIVIDES },
	{ .code = OP_RSQRT, .text = "1 / sqrt(a)", .flags = DIVIDES },
	{ .code = OP_EXP, .text = "exp(a)" },
	{ .code = OP_LOG, .text = "log(a)" },
	{ .code = OP_SIN, .text = "sin(a)" },
	{ .code = OP_COS, .text = "cos(a)" },
	{ .code = OP_CEIL, .text = "ceil(a)" },
	{ .code = OP_FLOOR, .text = "floor(a)" },
	{ .code = OP_ROUND, .text = "rint(a)" },
	{ .code = OP_RELU, .text = "a < 0 ? 0 : a" },
	{ .code = OP_RELU6, .text = "clamp_float(a, 0, 6)" },
	{ .code = OP_RELU_0_TO_1, .text = "clamp_float(a, 0, 1)" },
	{ .code = OP_RELU_N1_TO_1, .text = "clamp_float(a, -1, 1)" },
	{ .code = OP_LEAKY_RELU, .text = "a > 0 ? a : a * b" },
	{ .code = OP_ELU, .text = "a < 0 ? expm1(a) : a" },
	{ .code = OP_GELU },
	{ .code = OP_HARD_SWISH, .text = "a * clamp_float(a + 3, 0, 6) / 6" },
	{ .code = OP_LOGISTIC, .text = "1 / (1 + exp(-a))" },
	{ .code = OP_TANH, .text = "tanh(a)" },
	{ .code = OP_QUANTIZE, .flags = DIVIDES },
	{ .code = OP_DEQUANTIZE },
	{ .code = OP_CAST },
	{ .code = OP_GATED_ACTIVATION },
};

static const char *const gates[GATE_COUNT] = {
	[GATE_SILU] = "logistic_gate(a, a)",
	[GATE_GELU] = "a * normal_below(a)",
	[GATE_GELU_TANH] = "logistic_gate(a, 1.5957691216f * (a + 0.044715f * a * a * a))",
	[GATE_GELU_LOGISTIC] = "logistic_gate(a, 1.702f * a)",
};

struct epilogue {
	struct codegen *codegen;
	const char *loads, *steps;
	uint32_t length;
	const struct tensor *result;
};

static struct weight_cache *cache_of(const struct lowering *lowering)
{
	return lowering->work->gpu->config->weights;
}

static const struct formula *formula_of(const struct node *node)
{
	for (size_t i = 0; i < ARRAY_SIZE(formulas); i++)
		if (formulas[i].code == node->op->code)
			return &formulas[i];
	return NULL;
}

static bool find_table(struct weight_cache *cache, const struct node *node, uint32_t main,
		       union table *table)
{
	return tensor_has_type(node->outputs[0], TYPES_IN_TABLES) && node_is_table(node, main) &&
	       !table_get(cache, node, main, table);
}

static bool is_conversion(const struct node *node)
{
	return node->op->code == OP_QUANTIZE || node->op->code == OP_DEQUANTIZE;
}

static bool is_positive_scalar(const struct tensor *tensor)
{
	return tensor->data && tensor_elements(tensor) == 1 && operand_at(tensor, 0) > 0;
}

static bool takes_type(const struct formula *formula, const struct node *node,
		       const struct tensor *in)
{
	const bool is_plain =
		tensor_has_type(in, TYPES_INDEX) && node_activation(node) == NPU_ACTIVATION_NONE;

	if (in->type == NPU_TYPE_FLOAT16 || node->outputs[0]->type == NPU_TYPE_FLOAT16)
		return false;
	if (is_float(in))
		return !(formula->flags & NO_FLOATS);
	if (is_conversion(node))
		return in->type != NPU_TYPE_INT64 && node->outputs[0]->type != NPU_TYPE_INT64;
	if (formula->flags & COMPARES)
		return !tensor_has_type(in, TYPES_8_BIT);
	if (formula->flags & TAKES_DIVISOR)
		return is_plain && is_positive_scalar(node->inputs[1]);
	if (formula->flags & TAKES_INDICES && is_plain)
		return true;
	return formula->flags & TAKES_INTEGERS ||
	       (formula->flags & TAKES_STEPS && tensor_has_type(in, TYPES_QUANTIZED) &&
		in->quant.count);
}

static int check_step(const struct validation *validation, const struct node *node, uint32_t main)
{
	const struct tensor *in = node->inputs[main], *out = node->outputs[0];
	const struct formula *formula = formula_of(node);
	union table table;

	if (node->op->code == OP_CAST || find_table(validation->cache, node, main, &table))
		return 0;
	if (!formula || !takes_type(formula, node, in))
		return fail(-ENOTSUP, "no kernel for %s of %s", node_operator_name(node),
			    npu_type_name(in->type));
	if (in->quant.count > 1 || out->quant.count > 1)
		return fail(-ENOTSUP, "no kernel for %s per axis", node_operator_name(node));
	if (((is_float(in) && formula->flags & DIVIDES) || node_has_float_scaling(node)) &&
	    !validation->traits->divides_exactly)
		return fail(-ENOTSUP, "%s needs correctly rounded division",
			    node_operator_name(node));
	return 0;
}

/* The input that the epilogue carries: one that is computed, and if possible not broadcast. */
static uint32_t main_input(const struct node *node)
{
	const struct tensor *a = node->inputs[0], *b = node_input(node, 1);

	return b && !b->data && (a->data || tensor_elements(a) < tensor_elements(b));
}

int map_validate(const struct validation *validation, const struct node *node)
{
	return check_step(validation, node, main_input(node));
}

static const char *scaled(struct codegen *codegen, const char *function, const char *value,
			  struct multiplier by)
{
	return codegen_text(codegen, "%s(%s, %s, %s)", function, value,
			    codegen_int(codegen, by.value), codegen_int(codegen, by.shift));
}

static const char *placed(struct codegen *codegen, const char *steps, struct number_format format)
{
	const char *zero = codegen_int(codegen, format.zero),
		   *min = codegen_int(codegen, format.min);

	/* An int32 has no room for the zero point. */
	if (format.type == NUMBER_INT32)
		return codegen_text(codegen, "add_sat(%s, %s)", steps, zero);
	return codegen_text(codegen, "place_steps(%s, %s, %s, %s)", steps, zero, min,
			    codegen_int(codegen, format.max));
}

static const char *steps_of(struct codegen *codegen, const char *element, int32_t zero)
{
	return codegen_text(codegen, "(int)((uint)%s - %s)", element, codegen_int(codegen, zero));
}

static const char *real_of(struct codegen *codegen, const char *element,
			   struct number_format format)
{
	const char *scale = codegen_float(codegen, format.scale);

	return codegen_text(codegen, "(%s * %s)", scale, steps_of(codegen, element, format.zero));
}

/* Float scaling's element for a real value. */
static const char *nearest_element(struct codegen *codegen, const char *real,
				   struct number_format format)
{
	return placed(codegen,
		      codegen_text(codegen, "nearest_steps((%s) / %s)", real,
				   codegen_float(codegen, format.scale)),
		      format);
}

static const char *conversion_formula(struct codegen *codegen, const struct node *node)
{
	const struct tensor *in = node->inputs[0], *out = node->outputs[0];
	const char *steps;

	if (node_has_float_scaling(node))
		return nearest_element(
			codegen, is_float(in) ? "a" : real_of(codegen, "a", operand_format(in)),
			operand_format(out));
	if (is_float(out))
		return real_of(codegen, "a", operand_format(in));
	if (is_float(in)) {
		steps = codegen_text(codegen, "quantize(a, %s)",
				     codegen_float(codegen, tensor_scale(out)));
		return placed(codegen, steps, operand_format(out));
	}
	steps = steps_of(codegen, "a", tensor_zero_point(in));
	steps = scaled(codegen, "scale_int32", steps,
		       multiplier_from_real((double)tensor_scale(in) / tensor_scale(out)));
	return placed(codegen, steps, operand_format(out));
}

/* Statements that replace a and b, and then the result's steps. */
static const char *steps_formula(struct codegen *codegen, const struct ref_binary *binary,
				 const char *combined)
{
	static const char *const names[] = { "a", "b" };
	bool aligns = binary->kind != REF_MUL && binary->kind != REF_PRELU;
	const char *text = "", *last;

	for (int i = 0; i < 2; i++) {
		const char *steps = steps_of(codegen, names[i], binary->in[i].zero);

		if (aligns)
			steps = scaled(codegen, "scale_int32",
				       codegen_text(codegen, "%s * %s", steps,
						    codegen_int(codegen, 1 << binary->left_shift)),
				       binary->in_scaling[i]);
		text = codegen_text(codegen, "%s%s = %s, ", text, names[i], steps);
	}
	last = scaled(codegen, "scale_int32", combined, binary->out_scaling);
	if (binary->kind == REF_PRELU)
		last = codegen_text(
			codegen, "a >= 0 ? %s : %s", last,
			scaled(codegen, "scale_int32", "a * b", binary->negative_scaling));
	return codegen_text(codegen, "(%s%s)", text, placed(codegen, last, binary->out));
}

/* The formula is "a", an operator and "b". */
static const char *reals_formula(struct codegen *codegen, const struct ref_binary *binary,
				 const char *text)
{
	const char *a = real_of(codegen, "a", binary->in[0]);
	const char *b = real_of(codegen, "b", binary->in[1]);

	return nearest_element(codegen, codegen_text(codegen, "%s %c %s", a, text[2], b),
			       binary->out);
}

/* The largest with which the result, before it is clamped, fits 32 bits; negative if none does. */
static int32_t linear_shift(const struct node *node)
{
	double reach = abs(tensor_zero_point(node->outputs[0])) + 2;

	for (uint32_t i = 0; i < 2; i++) {
		const int32_t zero = byte_source_of(node->inputs[i]).zero;

		reach += add_slope(node, i) * MAX(zero, 256 - zero);
	}
	return reach < 0x1p20 ? 30 - ilogb(reach) : -1;
}

static bool fits_32_bits(const struct linear_add *linear, enum npu_type type)
{
	const struct int_range range = type_range(type);
	int64_t least = linear->offset, most = linear->offset;

	for (size_t i = 0; i < ARRAY_SIZE(linear->factors); i++) {
		least += MIN(linear->factors[i] * range.min, linear->factors[i] * range.max);
		most += MAX(linear->factors[i] * range.min, linear->factors[i] * range.max);
	}
	return least >= INT32_MIN && most <= INT32_MAX;
}

/* Two 32-bit products in place of three of 64 bits, for tensors that keep the device busy. */
static const char *linear_formula(struct codegen *codegen, const struct node *node,
				  const struct ref_binary *binary)
{
	const struct gpu_traits *traits = codegen->lowering->traits;
	const struct tensor *out = node->outputs[0];
	const struct linear_add *linear;

	if (!traits->specialises || (binary->kind != REF_ADD && binary->kind != REF_SUB) ||
	    !tensor_has_type(out, TYPES_8_BIT) ||
	    tensor_elements(out) < (size_t)traits->compute_units * BUSY_ELEMENTS ||
	    linear_shift(node) < 0)
		return NULL;
	codegen->err =
		linear_add_find(cache_of(codegen->lowering), node, linear_shift(node), &linear);
	if (!linear || !fits_32_bits(linear, out->type))
		return NULL;
	return codegen_text(codegen, "linear_sum(a, b, %d, %d, %d, %d, %d, %d)",
			    (int32_t)linear->factors[0], (int32_t)linear->factors[1],
			    (int32_t)linear->offset, linear->shift, binary->out.min,
			    binary->out.max);
}

static const char *binary_formula(struct codegen *codegen, const struct node *node,
				  const char *text)
{
	const struct ref_binary *binary = codegen_prepared(codegen, node);
	const char *min;

	if (binary && binary->float_scaling)
		return linear_formula(codegen, node, binary) ?:
							       reals_formula(codegen, binary, text);
	if (binary && binary->is_quantized)
		return linear_formula(codegen, node, binary) ?:
							       steps_formula(codegen, binary, text);
	if (formula_of(node)->flags & TAKES_INDICES && !is_float(node->outputs[0]))
		return codegen_text(codegen, "(ulong)%s", text);
	if (!binary || !is_float(node->outputs[0]))
		return text;
	min = codegen_float(codegen, binary->min);
	return codegen_text(codegen, "clamp_float(%s, %s, %s)", text, min,
			    codegen_float(codegen, binary->max));
}

static const char *unary_formula(struct codegen *codegen, const struct node *node, const char *text)
{
	const struct ref_unary *unary = codegen_prepared(codegen, node);

	if (unary && unary->kind == REF_LEAKY_RELU)
		return codegen_text(codegen, "(b = %s, %s)", codegen_float(codegen, unary->alpha),
				    text);
	return text;
}

const char *gate_formula(struct codegen *codegen, const struct node *node)
{
	return codegen_text(codegen, "%s%s", gates[node_gate_function(node)],
			    node_input(node, 1) ? " * b" : "");
}

static bool holds_reals(const struct tensor *tensor)
{
	return type_traits(tensor->type)->is_float;
}

static const char *cast_formula(struct codegen *codegen, const struct node *node)
{
	const enum npu_type to = node->outputs[0]->type;

	if (to == NPU_TYPE_BOOL)
		return "a != 0";
	if (to == NPU_TYPE_FLOAT16)
		return "from_half(to_half(a))";
	if (to == NPU_TYPE_FLOAT32 || !holds_reals(node->inputs[0]))
		return codegen_text(codegen, "(%s)a", opencl_type_name(to));
	return codegen_text(codegen, "isnan(a) ? %s : convert_%s_sat(a)",
			    to == NPU_TYPE_INT32 ? "INT_MAX" : "0", opencl_type_name(to));
}

/* Where an input of a node that broadcasts has the output's elements. */
static struct view broadcast_view(const struct node *node, uint32_t input)
{
	struct broadcast broadcast =
		operand_broadcast(&node->inputs[0]->shape, &node->inputs[1]->shape);

	return view_of_broadcast(&broadcast, input);
}

static bool is_broadcast(const struct node *node, uint32_t input)
{
	return tensor_elements(node->inputs[input]) != tensor_elements(node->outputs[0]);
}

static const char *read_other(struct epilogue *epilogue, const struct node *node, uint32_t input,
			      const char *name)
{
	struct codegen *codegen = epilogue->codegen;
	const char *index = "at";

	codegen_read(codegen, name, node->inputs[input]);
	if (is_broadcast(node, input)) {
		const struct view view = broadcast_view(node, input);

		index = codegen_index(codegen, &view);
		if (!view.rank || lanes_within(&view, codegen->lanes) < codegen->lanes)
			return codegen_text(codegen, "%s_value(%s[%s])", name, name, index);
	}
	epilogue->loads = codegen_text(codegen, "%s %s_pack %s_here = LOAD_PACK(%s, %s);",
				       epilogue->loads, name, name, name, index);
	return codegen_text(codegen, "%s_value(%s_here.lanes[lane])", name, name);
}

static const char *value_type(const struct tensor *tensor)
{
	if (holds_reals(tensor))
		return "float";
	return tensor->type == NPU_TYPE_INT64 ? "long" : "int";
}

static const char *step_formula(struct codegen *codegen, const struct node *node)
{
	if (node->op->code == OP_CAST)
		return cast_formula(codegen, node);
	if (node->op->code == OP_GELU || node->op->code == OP_GATED_ACTIVATION)
		return gate_formula(codegen, node);
	if (is_conversion(node))
		return conversion_formula(codegen, node);
	if (node->input_count == 1)
		return unary_formula(codegen, node, formula_of(node)->text);
	return binary_formula(codegen, node, formula_of(node)->text);
}

static void add_step(struct epilogue *epilogue, const struct node *node, uint32_t main)
{
	struct codegen *codegen = epilogue->codegen;
	struct weight_cache *cache = cache_of(codegen->lowering);
	const struct tensor *out = node->outputs[0];
	const char *name = codegen_text(codegen, "operand%u", epilogue->length), *formula;
	const char *operands[2] = { codegen_text(codegen, "x%u", epilogue->length), "0" };
	union table table;

	if (find_table(cache, node, main, &table)) {
		codegen_array(codegen, name, out->type, &table, TABLE_ENTRIES);
		formula = codegen_text(codegen, "%s[(uchar)a]", name);
	} else {
		if (node_input(node, 1)) {
			operands[main] = operands[0];
			operands[!main] = read_other(epilogue, node, !main, name);
		}
		formula = step_formula(codegen, node);
	}
	epilogue->length++;
	epilogue->steps = codegen_text(codegen, "%s %s x%u; { %s a = %s, b = %s; x%u = %s; }",
				       epilogue->steps, value_type(out), epilogue->length,
				       value_type(node->inputs[main]), operands[0], operands[1],
				       epilogue->length, formula);
	epilogue->result = out;
}

/* The next node that is no view, and the result as that node sees it; NULL if others see it too. */
static struct node *const *skip_views(const struct lowering *lowering, const struct tensor **result)
{
	struct node *const *next = lowering->next;

	for (; next < lowering->end && is_view(*next) && !(*next)->inputs[0]->data; next++) {
		if ((*next)->inputs[0] != *result)
			continue;
		if (!tensor_is_transient(*result))
			return NULL;
		*result = (*next)->outputs[0];
	}
	return next < lowering->end ? next : NULL;
}

/*
 * A launch's constants are one buffer, so with one that was folded for this shape, each shape would
 * upload the weights again. The answer must be the same for every tiling and piece.
 */
static bool unshares_weights(const struct codegen *codegen, const struct tensor *operand)
{
	const struct node *node = codegen->launch.node;

	if (!codegen->lowering->has_open_shapes || !codegen->has_weights || !operand ||
	    !operand->data || operand->data == operand->shared_data)
		return false;
	for (uint32_t i = 0; i < node->input_count; i++)
		if (node->inputs[i] && node->inputs[i]->data &&
		    tensor_bytes(node->inputs[i]) > tensor_bytes(operand))
			return true;
	return false;
}

static bool take_next(struct epilogue *epilogue)
{
	const struct launch *launch = &epilogue->codegen->launch;
	struct lowering *lowering = epilogue->codegen->lowering;
	const struct validation validation = { .traits = lowering->traits,
					       .cache = cache_of(lowering) };
	const struct tensor *result = epilogue->result;
	struct node *const *next = skip_views(lowering, &result);
	uint32_t main;

	if (!next || epilogue->length == MAX_STEPS ||
	    launch->number_count + STEP_NUMBERS > MAX_NUMBERS)
		return false;
	if (!epilogue_takes(*next, result, &main) || check_step(&validation, *next, main))
		return false;
	if (unshares_weights(epilogue->codegen, node_input(*next, !main)))
		return false;
	while (lowering->next < next)
		view_lower(lowering, *lowering->next++);
	add_step(epilogue, *lowering->next++, main);
	return true;
}

static void end_epilogue(struct epilogue *epilogue, const struct tensor *first)
{
	struct codegen *codegen = epilogue->codegen;

	while (take_next(epilogue))
		;
	codegen_write(codegen, "out", epilogue->result);
	codegen_switches(codegen, SETTINGS({ "IS_FLOAT", is_float(first) }));
	codegen_define(codegen, "value_t", value_type(first));
	codegen_define(codegen, "EPILOGUE_LOADS", epilogue->loads);
	codegen_define(codegen, "EPILOGUE_STEPS", epilogue->steps);
	codegen_define(codegen, "EPILOGUE_RESULT", codegen_text(codegen, "x%u", epilogue->length));
}

const struct tensor *codegen_epilogue(struct codegen *codegen, const struct tensor *tensor)
{
	struct epilogue epilogue = {
		.codegen = codegen, .loads = "", .steps = "", .result = tensor
	};

	end_epilogue(&epilogue, tensor);
	return epilogue.result;
}

/* How many rows a sequence has must not matter. */
static uint32_t map_lanes(const struct lowering *lowering, const struct tensor *out)
{
	if (!lowering->has_sequences)
		return usual_lanes(tensor_elements(out));
	return steady_lanes(lowering, out, usual_lanes(tensor_channels(out)));
}

int map_lower(struct lowering *lowering, const struct node *node)
{
	size_t elements = tensor_elements(node->outputs[0]);
	uint32_t main = main_input(node);
	struct codegen codegen;
	struct epilogue epilogue = { .codegen = &codegen, .loads = "", .steps = "" };

	codegen_start(&codegen, lowering, node, "map", map_lanes(lowering, node->outputs[0]));
	codegen_read(&codegen, "in", node->inputs[main]);
	if (is_broadcast(node, main)) {
		const struct view view = broadcast_view(node, main);

		codegen_define(&codegen, "SOURCE(at)", codegen_index(&codegen, &view));
	}
	add_step(&epilogue, node, main);
	end_epilogue(&epilogue, node->inputs[main]);
	return codegen_end_link(&codegen, TEXTS(opencl_map), elements);
}
