// SPDX-License-Identifier: MIT
#include "passes/formula.h"

#include <math.h>
#include <npu/builder.h>

#include "ops/quant.h"

/* The constants are floats, such as the inverse of a length. */
#define TOLERANCE 1e-6

bool node_is_plain_float(const struct node *node)
{
	return node->outputs[0]->type == NPU_TYPE_FLOAT32 && tensor_elements(node->outputs[0]) &&
	       node_activation(node) == NPU_ACTIVATION_NONE && !node_reads_state(node);
}

static bool is_arithmetic(const struct node *node, bool with_functions)
{
	float exponent;

	if (!node || node->outputs[0]->type != NPU_TYPE_FLOAT32 || node_reads_state(node))
		return false;
	switch (node->op->code) {
	case OP_ADD:
	case OP_SUB:
	case OP_MUL:
	case OP_DIV:
	case OP_NEG:
	case OP_SQUARE:
	case OP_SQUARED_DIFFERENCE:
		return with_functions || node_activation(node) == NPU_ACTIVATION_NONE;
	case OP_POW:
		return tensor_is_uniform(node->inputs[1], &exponent) &&
		       (exponent == 2 || exponent == 3);
	case OP_ABS:
	case OP_EXP:
	case OP_ERF:
	case OP_LOGISTIC:
	case OP_TANH:
	case OP_MINIMUM:
	case OP_MAXIMUM:
	case OP_RELU6:
	case OP_RELU_0_TO_1:
		return with_functions;
	default:
		return false;
	}
}

static double compute(enum op_code code, double a, double b)
{
	switch (code) {
	case OP_ADD:
		return a + b;
	case OP_SUB:
		return a - b;
	case OP_MUL:
		return a * b;
	case OP_DIV:
		return a / b;
	case OP_NEG:
		return -a;
	case OP_SQUARE:
		return a * a;
	case OP_SQUARED_DIFFERENCE:
		return (a - b) * (a - b);
	case OP_POW:
		return pow(a, b);
	case OP_ABS:
		return fabs(a);
	case OP_EXP:
		return exp(a);
	case OP_ERF:
		return erf(a);
	case OP_LOGISTIC:
		return 1 / (1 + exp(-a));
	case OP_TANH:
		return tanh(a);
	case OP_RELU6:
		return CLAMP(a, 0, 6);
	case OP_RELU_0_TO_1:
		return CLAMP(a, 0, 1);
	case OP_MINIMUM:
		return MIN(a, b);
	default:
		return MAX(a, b);
	}
}

static bool is_stop(const struct formula *formula, const struct tensor *tensor)
{
	return tensor == formula->rules.stops[0] || tensor == formula->rules.stops[1];
}

/* Whether the tensor that the access ends at may be taken apart. */
static bool trace(const struct formula *formula, struct access *access, bool is_result)
{
	bool is_own = is_result || has_one_use(access->tensor);
	struct axis_split split;

	for (uint32_t step = 0; step < MAX_ACCESS_STEPS; step++) {
		if (is_stop(formula, access->tensor) || !access_step_back(access, &split))
			break;
		is_own &= has_one_use(access->tensor);
	}
	return !is_stop(formula, access->tensor) && (is_own || !formula->rules.stops_at_shared);
}

static bool find_operands(const struct access *result, struct access operands[2])
{
	const struct node *node = result->tensor->producer;
	struct axis_split split;

	for (uint32_t i = 0; i < node->input_count; i++) {
		const struct view map = broadcast_map(node, i);

		operands[i] = (struct access){ .tensor = node->inputs[i], .view = result->view };
		if (!view_through(&operands[i].view, &map, &split))
			return false;
	}
	return true;
}

/* NOLINTNEXTLINE(misc-no-recursion): up to MAX_TERMS deep */
static bool read_term(struct formula *formula, const struct access *access, uint32_t depth,
		      uint32_t *number)
{
	struct term term = { .access = *access, .variable = -1 };
	const bool may_expand = trace(formula, &term.access, !depth);
	const struct node *node = term.access.tensor->producer;
	struct access operands[2];

	for (*number = 0; *number < formula->term_count; ++*number)
		if (formula->terms[*number].access.tensor == term.access.tensor &&
		    views_equal(&formula->terms[*number].access.view, &term.access.view))
			return true;
	if (may_expand && is_arithmetic(node, formula->rules.has_functions) &&
	    find_operands(&term.access, operands)) {
		term.node = node;
		for (uint32_t i = 0; i < node->input_count; i++)
			if (depth == MAX_TERMS ||
			    !read_term(formula, &operands[i], depth + 1, &term.operands[i]))
				return false;
	} else if (!tensor_is_uniform(term.access.tensor, &term.constant)) {
		term.variable = (int32_t)formula->variable_count;
	}
	if (formula->term_count == MAX_TERMS || term.variable == MAX_VARIABLES)
		return false;
	*number = formula->term_count++;
	formula->terms[*number] = term;
	if (term.variable >= 0)
		formula->variables[formula->variable_count++] =
			(struct variable){ .access = &formula->terms[*number].access, .weight = 1 };
	return true;
}

bool formula_read(struct formula *formula, const struct access *result, struct formula_rules rules)
{
	uint32_t number;

	formula->rules = rules;
	formula->term_count = 0;
	formula->variable_count = 0;
	return read_term(formula, result, 0, &number);
}

double formula_at(const struct formula *formula, const double *variables)
{
	double values[MAX_TERMS], value = 0;

	for (uint32_t i = 0; i < formula->term_count; i++) {
		const struct term *term = &formula->terms[i];
		float min, max;

		value = term->variable >= 0 ? variables[term->variable] : term->constant;
		if (term->node) {
			value = compute(term->node->op->code, values[term->operands[0]],
					values[term->operands[1]]);
			node_clamp_float(term->node, &min, &max);
			if (value < min || value > max)
				value = CLAMP(value, min, max);
		}
		values[i] = value;
	}
	return value;
}

/* Rational functions that differ agree almost nowhere, and so not at points as odd as these. */
bool formula_means(const struct formula *formula, double (*function)(const double *arguments),
		   const double defaults[MAX_VARIABLES])
{
	static const double points[][MAX_VARIABLES] = {
		{ 0.73105858, 1.37742991, 2.11325107, 0.41942244, 1.90211303, 0.56714329 },
		{ -171.41253, 13.0384048, 0.00932117, -7.2801099, 0.03162781, 311.127531 },
		{ 0.00314713, -0.0012247, 977.315401, 23.1406926, -0.0066932, -1.6180339 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(points); i++) {
		double arguments[MAX_VARIABLES], values[MAX_VARIABLES] = {}, expected;

		for (uint32_t k = 0; k < MAX_VARIABLES; k++)
			arguments[k] = defaults[k];
		for (uint32_t k = 0; k < formula->variable_count; k++) {
			const struct variable *variable = &formula->variables[k];
			const double value = points[i][variable->argument];

			arguments[variable->argument] = value;
			values[k] = variable->is_inverse ? 1 / value : value * variable->weight;
		}
		expected = function(arguments);
		if (!(fabs(formula_at(formula, values) - expected) <= TOLERANCE * fabs(expected)))
			return false;
	}
	return true;
}

static bool is_listed(struct tensor *const *tensors, uint32_t count, const struct tensor *tensor)
{
	for (uint32_t i = 0; i < count; i++)
		if (tensors[i] == tensor)
			return true;
	return false;
}

/* How many of its producer's inputs a formula would read. */
static uint32_t count_operands(const struct tensor *tensor)
{
	const struct node *node = tensor->producer;

	if (node && (node->op->flags & OP_VIEW || node->op->code == OP_BROADCAST_TO))
		return !node_reads_state(node);
	return is_arithmetic(node, true) ? node->input_count : 0;
}

bool formula_ends_at(const struct tensor *source)
{
	return !count_operands(source);
}

uint32_t formula_sources(struct tensor *result, struct tensor *sources[MAX_SOURCES])
{
	uint32_t count = 1;

	sources[0] = result;
	for (uint32_t next = 0; next < count; next++) {
		const struct node *node = sources[next]->producer;
		const uint32_t inputs = count_operands(sources[next]);

		for (uint32_t i = 0; i < inputs && count < MAX_SOURCES; i++)
			if (!node->inputs[i]->data && !is_listed(sources, count, node->inputs[i]))
				sources[count++] = node->inputs[i];
	}
	return count;
}
