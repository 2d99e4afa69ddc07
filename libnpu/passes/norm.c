// SPDX-License-Identifier: MIT
/* Finds norms: (x - mean) / sqrt(variance + epsilon) * scale + offset, in any arrangement. */
#include <string.h>

#include "ops/transformer.h"
#include "passes/formula.h"
#include "passes/pattern.h"

/* The arguments of the formulas. */
enum {
	ELEMENT,
	MEAN,
	FACTOR,
	SCALE,
	OFFSET,
};

static const double defaults[MAX_VARIABLES] = { [SCALE] = 1 };

/* Over samples, rows, groups and a group's elements. */
struct loops {
	size_t samples, rows, groups, length;
};

struct match {
	struct loops loops;
	struct tensor *inputs[NORM_INPUTS];
	bool subtracts_mean;
	float epsilon;

	/* As the reductions have them, which may be in another layout. */
	struct loops reduced;
	const struct tensor *reduced_input;
	const struct tensor *root; /* of the variance, or its inverse */
	bool is_root_inverse;
};

static double squared_distance(const double *arguments)
{
	return (arguments[ELEMENT] - arguments[MEAN]) * (arguments[ELEMENT] - arguments[MEAN]);
}

static double normalised(const double *arguments)
{
	return (arguments[ELEMENT] - arguments[MEAN]) * arguments[FACTOR] * arguments[SCALE] +
	       arguments[OFFSET];
}

static struct view view_in_loops(const struct match *match, size_t sample, size_t row, size_t group,
				 size_t element)
{
	const struct loops *loops = &match->loops;

	return (struct view){
		.rank = 4,
		.dims = { loops->samples, loops->rows, loops->groups, loops->length },
		.strides = { (ptrdiff_t)sample, (ptrdiff_t)row, (ptrdiff_t)group,
			     (ptrdiff_t)element },
	};
}

static struct view view_of_elements(const struct match *match)
{
	const size_t channels = match->loops.groups * match->loops.length;

	return view_in_loops(match, match->loops.rows * channels, channels, match->loops.length, 1);
}

static struct view view_of_groups(const struct match *match)
{
	return view_in_loops(match, match->loops.groups, 0, 1, 0);
}

static bool is_viewed_as(const struct access *access, struct view view)
{
	return views_equal(&access->view, &view);
}

static bool is_by_channel(const struct match *match, const struct access *access)
{
	return is_viewed_as(access, view_in_loops(match, 0, 0, match->loops.length, 1)) &&
	       tensor_elements(access->tensor) == match->loops.groups * match->loops.length;
}

/* Sets the loops from a MEAN or SUM, unless its axes alternate too often. */
static bool find_loops(const struct node *node, struct loops *loops)
{
	size_t runs[4] = { 1, 1, 1, 1 }, run = 0;
	const struct tensor *in;
	uint32_t reduced;

	if (!node || (node->op->code != OP_MEAN && node->op->code != OP_SUM) ||
	    !node_is_plain_float(node))
		return false;
	in = node->inputs[0];
	reduced = in->shape.rank ? operand_axis_mask(node->inputs[1], in) : 0;
	for (uint32_t axis = in->shape.rank; axis--;) {
		if (in->shape.dims[axis] == 1)
			continue;
		run += (reduced >> axis & 1) == run % 2;
		if (run == ARRAY_SIZE(runs))
			return false;
		runs[run] *= (size_t)in->shape.dims[axis];
	}
	*loops = (struct loops){ .samples = runs[1], .rows = 1, .groups = 1, .length = runs[0] };
	if (runs[2] > 1)
		*loops = (struct loops){
			.samples = runs[3], .rows = runs[2], .groups = runs[1], .length = runs[0]
		};
	return runs[0] * runs[2] > 1 && tensor_elements(in);
}

/* What the variable is times the mean of each group of the tensor, or 0 if it is something else. */
static double weight_of_mean(const struct match *match, const struct access *access,
			     struct tensor **of)
{
	const struct node *node = access->tensor->producer;
	struct loops own;

	if (!find_loops(node, &own) || memcmp(&own, &match->reduced, sizeof(own)) != 0 ||
	    !is_viewed_as(access, view_of_groups(match)))
		return 0;
	*of = tensor_before_views(node->inputs[0]);
	return node->op->code == OP_SUM ? (double)(own.rows * own.length) : 1;
}

/* Says what each variable stands for, and gives the bits of those arguments, or 0. */
static uint32_t name_variables(struct match *match, struct formula *formula)
{
	uint32_t named = 0;

	for (uint32_t i = 0; i < formula->variable_count; i++) {
		struct variable *variable = &formula->variables[i];
		const struct access *access = variable->access;
		struct tensor *averaged = NULL;
		const double weight = weight_of_mean(match, access, &averaged);

		if (access->tensor == match->inputs[NORM_INPUT] &&
		    is_viewed_as(access, view_of_elements(match))) {
			variable->argument = ELEMENT;
		} else if (averaged == match->reduced_input) {
			variable->argument = MEAN;
			variable->weight = weight;
		} else if (access->tensor == match->root &&
			   is_viewed_as(access, view_of_groups(match))) {
			variable->argument = FACTOR;
			variable->is_inverse = !match->is_root_inverse;
		} else if (is_by_channel(match, access) && !(named & 1u << OFFSET)) {
			variable->argument = named & 1u << SCALE ? OFFSET : SCALE;
		} else {
			return 0;
		}
		named |= 1u << variable->argument;
	}
	return named;
}

/* Finds the input, of which these are the squares, or those of its distances from its mean. */
static bool match_squares(struct match *match, struct tensor *squares, bool subtracts_mean)
{
	const struct access access = { .tensor = squares, .view = view_of_elements(match) };
	const uint32_t wanted = 1u << ELEMENT | (uint32_t)subtracts_mean << MEAN;
	struct tensor *sources[MAX_SOURCES];
	const uint32_t count = formula_sources(squares, sources);
	struct formula formula;

	match->subtracts_mean = subtracts_mean;
	for (uint32_t i = 1; i < count; i++) {
		struct tensor *input = tensor_before_views(sources[i]);

		match->inputs[NORM_INPUT] = input;
		match->reduced_input = input;
		if (tensor_elements(input) == tensor_elements(squares) &&
		    formula_read(&formula, &access, (struct formula_rules){ .stops = { input } }) &&
		    name_variables(match, &formula) == wanted &&
		    formula_means(&formula, squared_distance, defaults))
			return true;
		if (formula_ends_at(sources[i]) &&
		    !find_loops(sources[i]->producer, &(struct loops){}))
			break;
	}
	return false;
}

static double variance_and_epsilon(const double *arguments)
{
	return arguments[ELEMENT] + arguments[OFFSET];
}

/* Gives the tensor whose mean, with epsilon, this is. */
static struct tensor *match_variance(struct match *match, struct tensor *variance)
{
	struct tensor *sources[MAX_SOURCES], *squares = NULL;
	const uint32_t count = formula_sources(variance, sources);
	double epsilon[MAX_VARIABLES] = {};
	struct formula formula;
	struct access access;
	uint32_t i = 0;

	while (i < count && !find_loops(sources[i]->producer, &match->reduced))
		i++;
	if (i == count || tensor_elements(variance) != tensor_elements(sources[i]))
		return NULL;
	match->loops = match->reduced;
	access = (struct access){ .tensor = variance, .view = view_of_groups(match) };
	if (!formula_read(&formula, &access, (struct formula_rules){}) ||
	    formula.variable_count != 1)
		return NULL;
	formula.variables[0].weight = weight_of_mean(match, formula.variables[0].access, &squares);
	epsilon[OFFSET] = formula_at(&formula, epsilon);
	match->epsilon = (float)epsilon[OFFSET];
	return formula_means(&formula, variance_and_epsilon, epsilon) ? squares : NULL;
}

static bool is_root(struct match *match, const struct tensor *tensor)
{
	const struct node *node = tensor->producer;
	float exponent = 0;

	if (!node || node_reads_state(node))
		return false;
	if (node->op->code == OP_POW)
		tensor_is_uniform(node->inputs[1], &exponent);
	match->root = tensor;
	match->is_root_inverse = node->op->code == OP_RSQRT || exponent == -0.5f;
	return match->is_root_inverse || node->op->code == OP_SQRT || exponent == 0.5f;
}

static bool match_result(struct match *match, struct tensor *result)
{
	const struct access access = { .tensor = result, .view = view_of_elements(match) };
	const struct formula_rules rules = { .stops = { match->inputs[NORM_INPUT], match->root } };
	const uint32_t wanted =
		1u << ELEMENT | 1u << FACTOR | (uint32_t)match->subtracts_mean << MEAN;
	struct formula formula;

	if (tensor_elements(result) != tensor_elements(match->inputs[NORM_INPUT]) ||
	    !formula_read(&formula, &access, rules) ||
	    (name_variables(match, &formula) & ~(1u << SCALE | 1u << OFFSET)) != wanted)
		return false;
	/* Only the formula tells a scale from an offset. */
	for (uint32_t swaps = 0; swaps < 2; swaps++) {
		const bool fits = formula_means(&formula, normalised, defaults);

		for (uint32_t i = 0; i < formula.variable_count; i++) {
			struct variable *variable = &formula.variables[i];

			if (variable->argument < SCALE)
				continue;
			if (fits)
				match->inputs[NORM_SCALES + variable->argument - SCALE] =
					variable->access->tensor;
			variable->argument = SCALE + OFFSET - variable->argument;
		}
		if (fits)
			return true;
	}
	return false;
}

/*
 * Where the input is a transpose of a tensor that has its channels last, as the result has, and a
 * group is some whole channels: makes that tensor the input.
 */
static bool put_channels_last(struct match *match, const struct tensor *result)
{
	const size_t channels = tensor_channels(result),
		     samples = shape_span(&result->shape, 0, result->shape.rank > 2);
	const size_t rows = tensor_elements(result) / samples / channels;
	const size_t length = match->reduced.length / rows;
	struct access input = { .tensor = match->inputs[NORM_INPUT] };
	struct axis_split split;

	if (match->reduced.rows > 1 || rows < 2 || match->reduced.length % rows ||
	    channels % length || tensor_elements(input.tensor) != tensor_elements(result))
		return false;
	match->loops = (struct loops){
		.samples = samples, .rows = rows, .groups = channels / length, .length = length
	};
	input.view = view_in_loops(match, channels * rows, 1, length * rows, rows);
	if (!access_step_back(&input, &split) || !is_viewed_as(&input, view_of_elements(match)))
		return false;
	match->inputs[NORM_INPUT] = tensor_before_views(input.tensor);
	return true;
}

static int replace(struct network *network, struct node *node, const struct match *match)
{
	const struct loops *loops = &match->loops;
	enum op_code code = match->subtracts_mean ? OP_LAYER_NORM : OP_RMS_NORM;
	int err;

	if (loops->rows > 1 && !match->subtracts_mean)
		return 0;
	if (loops->rows > 1)
		code = OP_GROUP_NORM;
	err = node_replace(network, node, code, match->inputs, NORM_INPUTS);
	if (err)
		return err;
	*(struct norm_params *)node->params = (struct norm_params){
		.epsilon = match->epsilon,
		.length = (int32_t)loops->length,
		.groups = (int32_t)loops->groups,
		.rows = (int32_t)loops->rows,
		.shape = shape_as_param(&node->outputs[0]->shape),
	};
	return 0;
}

static int make_norm(struct network *network, struct node *const *nodes)
{
	struct tensor *sources[MAX_SOURCES], *result = nodes[0]->outputs[0];
	const bool is_transposed = nodes[0]->op->code == OP_TRANSPOSE;
	const uint32_t count =
		formula_sources(is_transposed ? nodes[0]->inputs[0] : result, sources);

	for (uint32_t i = 1; i < count; i++) {
		struct match match = {};
		struct tensor *squares;

		if (!is_root(&match, sources[i]))
			continue;
		squares = match_variance(&match, sources[i]->producer->inputs[0]);
		if (squares &&
		    (match_squares(&match, squares, true) ||
		     match_squares(&match, squares, false)) &&
		    (!is_transposed || put_channels_last(&match, result)) &&
		    match_result(&match, result))
			return replace(network, nodes[0], &match);
	}
	return 0;
}

static const struct pattern_node last_step[] = {
	{ OPS(OP_ADD, OP_SUB, OP_MUL, OP_DIV, OP_TRANSPOSE), .where = node_is_plain_float },
};

const struct fusion fuse_norm = { PATTERN(last_step), .rewrite = make_norm };

/* The norm whose result this is, under any shape, if nothing else reads that. */
static const struct node *own_norm(const struct tensor *tensor)
{
	for (uint32_t step = 0; step < MAX_ACCESS_STEPS && has_one_use(tensor); step++) {
		const struct node *node = tensor->producer;

		if (!node || node_reads_state(node))
			return NULL;
		if (node->op->code == OP_LAYER_NORM || node->op->code == OP_RMS_NORM ||
		    node->op->code == OP_GROUP_NORM)
			return node;
		if (!(node->op->flags & OP_VIEW))
			return NULL;
		tensor = node->inputs[0];
	}
	return NULL;
}

static bool match_affine(struct match *match, const struct node *node, uint32_t main)
{
	const uint32_t slot = node->op->code == OP_MUL ? NORM_SCALES : NORM_OFFSETS;
	const struct node *norm = own_norm(node->inputs[main]);
	const struct view map = broadcast_map(node, !main);
	const size_t elements = tensor_elements(node->outputs[0]);
	struct axis_split split;
	struct access other;
	struct norm rule;

	if (!norm || node_input(norm, slot) || node_input(norm, NORM_OFFSETS) ||
	    elements != tensor_elements(norm->outputs[0]))
		return false;
	rule = node_norm(norm);
	*match = (struct match){
		.loops = { .samples = elements / (rule.rows * rule.groups * rule.length),
			   .rows = rule.rows,
			   .groups = rule.groups,
			   .length = rule.length },
		.subtracts_mean = rule.subtracts_mean,
		.epsilon = rule.epsilon,
	};
	for (uint32_t i = 0; i < NORM_INPUTS; i++)
		match->inputs[i] = i == slot ? node->inputs[!main] : node_input(norm, i);
	other = (struct access){ .tensor = node->inputs[!main], .view = view_of_elements(match) };
	return view_through(&other.view, &map, &split) && is_by_channel(match, &other);
}

static int absorb_affine(struct network *network, struct node *const *nodes)
{
	struct match match;

	if (!match_affine(&match, nodes[0], 0) && !match_affine(&match, nodes[0], 1))
		return 0;
	return replace(network, nodes[0], &match);
}

static const struct pattern_node affine_step[] = {
	{ OPS(OP_ADD, OP_MUL), .where = node_is_plain_float },
};

const struct fusion fuse_norm_affine = { PATTERN(affine_step), .rewrite = absorb_affine };
