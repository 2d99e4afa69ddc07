// SPDX-License-Identifier: MIT
/* Finds SiLU, GELU and hard swish where they are written out, and the gates made of them. */
#include <math.h>

#include "ops/transformer.h"
#include "passes/formula.h"
#include "passes/pattern.h"

/* Of the input's size, or of 1. The polynomials that exporters write for erf are within it. */
#define TOLERANCE 2e-6
#define NEAR_END 8
#define NEAR_STEPS 64
#define FAR_END 0x1p24

/* Beside enum gate_function. */
enum {
	HARD_SWISH = GATE_COUNT,
	NO_FUNCTION,
};

static double function_at(uint32_t function, double x)
{
	return function == HARD_SWISH ? x * CLAMP(x + 3, 0, 6) / 6 : ref_gate(function, x);
}

static bool agrees_at(const struct formula *formula, uint32_t function, double size)
{
	for (int sign = -1; sign <= 1; sign += 2) {
		const double x = sign * size;

		if (!(fabs(formula_at(formula, &x) - function_at(function, x)) <=
		      TOLERANCE * MAX(size, 1)))
			return false;
	}
	return true;
}

/* They are compared closely where the function bends, and far out for any clamp. */
static bool agrees(const struct formula *formula, uint32_t function)
{
	for (int step = 0; step < NEAR_STEPS; step++)
		if (!agrees_at(formula, function, (double)step * NEAR_END / NEAR_STEPS))
			return false;
	for (int64_t size = NEAR_END; size < FAR_END; size *= 2)
		if (!agrees_at(formula, function, (double)size))
			return false;
	return true;
}

/* NO_FUNCTION if the result is no such function of the input alone. */
static uint32_t find_function(struct tensor *result, const struct tensor *input)
{
	const struct formula_rules rules = { .stops = { input }, .has_functions = true };
	const struct access access = {
		.tensor = result,
		.view = { .rank = 1, .dims = { tensor_elements(result) }, .strides = { 1 } },
	};
	uint32_t function = 0;
	struct formula formula;

	if (input->reader_count < 2 || !shape_equal(&input->shape, &result->shape) ||
	    !formula_read(&formula, &access, rules) || formula.variable_count != 1 ||
	    formula.variables[0].access->tensor != input ||
	    !views_equal(&formula.variables[0].access->view, &access.view))
		return NO_FUNCTION;
	while (function < NO_FUNCTION && !agrees(&formula, function))
		function++;
	return function;
}

static int become_gate(struct network *network, struct node *node, enum gate_function function,
		       struct tensor *input, struct tensor *factors)
{
	struct tensor *inputs[] = { input, factors };
	const bool is_gelu = !factors && (function == GATE_GELU || function == GATE_GELU_TANH);
	int err = node_replace(network, node, is_gelu ? OP_GELU : OP_GATED_ACTIVATION, inputs,
			       factors ? 2 : 1);

	if (err)
		return err;
	if (is_gelu)
		param_store(op_param(node->op, "approximate"), node->params,
			    function == GATE_GELU_TANH);
	else
		((struct gate_params *)node->params)->function = function;
	return 0;
}

static int make_activation(struct network *network, struct node *const *nodes)
{
	struct tensor *sources[MAX_SOURCES], *result = nodes[0]->outputs[0];
	const uint32_t count = formula_sources(result, sources);

	for (uint32_t i = 1; i < count && !formula_ends_at(sources[i - 1]); i++) {
		const uint32_t function = find_function(result, sources[i]);

		if (function == HARD_SWISH)
			return node_replace(network, nodes[0], OP_HARD_SWISH, &sources[i], 1);
		if (function != NO_FUNCTION)
			return become_gate(network, nodes[0], function, sources[i], NULL);
	}
	return 0;
}

static const struct pattern_node last_step[] = {
	{ OPS(OP_MUL, OP_DIV, OP_ADD), .where = node_is_plain_float },
};

const struct fusion fuse_written_activation = { PATTERN(last_step), .rewrite = make_activation };

enum {
	PRODUCT,
	ACTIVATION,
};

static bool has_no_factors(const struct node *node)
{
	return !node_input(node, 1) && node->inputs[0]->type == NPU_TYPE_FLOAT32;
}

static bool multiplies_alike(const struct node *node)
{
	return node_is_plain_float(node) &&
	       shape_equal(&node->inputs[0]->shape, &node->inputs[1]->shape);
}

static const struct pattern_node gated[] = {
	[PRODUCT] = { OPS(OP_MUL), .where = multiplies_alike },
	[ACTIVATION] = { OPS(OP_GELU, OP_GATED_ACTIVATION), FEEDS(PRODUCT, ANY_INPUT),
			 .has_one_use = true, .where = has_no_factors },
};

static int absorb_product(struct network *network, struct node *const *nodes)
{
	const struct node *activation = nodes[ACTIVATION];
	struct node *product = nodes[PRODUCT];

	return become_gate(network, product, node_gate_function(activation), activation->inputs[0],
			   product->inputs[product->inputs[0] == activation->outputs[0]]);
}

const struct fusion fuse_gate = { PATTERN(gated), .rewrite = absorb_product };
