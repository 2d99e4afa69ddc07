// SPDX-License-Identifier: MIT
/* Attention, for attention.cl and query.cl, and the operands that flash.cl has too. */
#include "backends/gpu/attention.h"

/* With the shares of a group, these fit the local memory that every device has. */
#define STAGED_FLOATS 2048
#define WEIGHT_FLOATS 4096
/* What a work-item of query.cl holds: of each key's values, of a key, and of a round's keys. */
#define QUERY_RESULTS 4
#define KEY_ELEMENTS 16
#define ROUND_ELEMENTS 64
#define NO_AXIS NPU_MAX_RANK

static const char *const names[NEST_OPERANDS] = {
	[ATTENTION_QUERY] = "queries", [ATTENTION_KEY] = "keys", [ATTENTION_VALUE] = "values",
	[ATTENTION_MASK] = "mask",     [NEST_OUTPUT] = "out",
};

int attention_validate(const struct validation *validation, const struct node *node)
{
	if (node_attention(node).depth > STAGED_FLOATS)
		return fail(-ENOTSUP, "a head has more than %d elements", STAGED_FLOATS);
	return 0;
}

/* Takes the longest such axis. */
struct runs attention_runs(const struct node *node)
{
	const struct nest *nest = node->params;
	struct runs runs = { .node = node,
			     .nest = nest,
			     .attention = node_attention(node),
			     .axis = NO_AXIS,
			     .queries = 1 };

	for (uint32_t axis = ATTENTION_AXES; axis < (uint32_t)nest->loops.count; axis++) {
		if (nest_stride(nest, ATTENTION_KEY, axis) ||
		    nest_stride(nest, ATTENTION_VALUE, axis) ||
		    (size_t)nest->loops.values[axis] <= runs.queries)
			continue;
		runs.axis = axis;
		runs.queries = (size_t)nest->loops.values[axis];
	}
	runs.count = nest_rows(nest, ATTENTION_AXES) / runs.queries;
	return runs;
}

static uint32_t depth_axis(uint32_t operand)
{
	return operand <= ATTENTION_KEY ? ATTENTION_DEPTH : ATTENTION_VALUE_DEPTH;
}

uint32_t attention_lanes(const struct runs *runs, uint32_t operand, uint32_t most)
{
	const struct nest *nest = runs->nest;
	size_t all = (size_t)nest->operands[operand].offset;

	for (uint32_t axis = 0; axis < (uint32_t)nest->loops.count; axis++)
		if (axis == depth_axis(operand))
			all |= (size_t)nest->loops.values[axis];
		else if (nest->loops.values[axis] > 1)
			all |= nest_stride(nest, operand, axis);
	return nest_stride(nest, operand, depth_axis(operand)) == 1 ? power_dividing(all, most) : 1;
}

void attention_describe_operand(struct codegen *codegen, const struct runs *runs, uint32_t operand,
				uint32_t lanes)
{
	const struct nest *nest = runs->nest;
	const char *name = names[operand];
	const size_t depth_step = nest_stride(nest, operand, depth_axis(operand));
	struct view view = { .offset = nest->operands[operand].offset };

	for (uint32_t axis = ATTENTION_AXES; axis < (uint32_t)nest->loops.count; axis++)
		if (axis != runs->axis)
			view_append(&view, (size_t)nest->loops.values[axis],
				    (ptrdiff_t)nest_stride(nest, operand, axis));
	views_merge(&view, 1, 1);
	codegen->lanes = lanes;
	if (operand == NEST_OUTPUT)
		codegen_write(codegen, name, runs->node->outputs[0]);
	else
		codegen_read(codegen, name, runs->node->inputs[operand]);
	codegen_define(codegen, codegen_text(codegen, "%s_AT(at)", name),
		       codegen_index(codegen, &view));
	codegen_define(codegen, codegen_text(codegen, "%s_DEPTH", name),
		       depth_step == 1 ? "1" : codegen_length(codegen, (int64_t)depth_step));
	codegen_lengths(
		codegen,
		SETTINGS({ codegen_text(codegen, "%s_KEY", name),
			   nest_stride(nest, operand, ATTENTION_KEYS) },
			 { codegen_text(codegen, "%s_QUERY", name),
			   runs->axis == NO_AXIS ? 0 : nest_stride(nest, operand, runs->axis) }));
}

void attention_describe_scores(struct codegen *codegen, const struct runs *runs)
{
	const struct attention *attention = &runs->attention;

	if (attention->mask != MASK_NONE)
		attention_describe_operand(codegen, runs, ATTENTION_MASK, 1);
	codegen_switches(codegen, SETTINGS({ "HAS_MASK", attention->mask != MASK_NONE },
					   { "MASK_IS_ADDED", attention->mask == MASK_ADDED },
					   { "MASK_KEEPS", attention->mask == MASK_KEEPS },
					   { "HAS_CAP", attention->logit_cap != 0 },
					   { "ZEROES_NAN_ROWS", attention->zeroes_nan_rows },
					   { "DEPTH", attention->depth },
					   { "VALUE_DEPTH", attention->value_depth }));
	codegen_numbers(codegen, SETTINGS({ "SCALE", float_bits(attention->scale) },
					  { "CAP", float_bits(attention->logit_cap) },
					  { "MASKED_SCORE", float_bits(attention->masked_score) }));
	codegen_lengths(codegen, SETTINGS({ "KEYS", attention->keys }, { "RUNS", runs->count },
					  { "RUN_QUERIES", runs->queries }));
}

static uint32_t query_team(const struct runs *runs)
{
	return power_reaching(DIV_ROUND_UP(runs->attention.depth, KEY_ELEMENTS), MIN_GROUP_SIZE);
}

static size_t query_parts(const struct runs *runs)
{
	return DIV_ROUND_UP(runs->attention.value_depth, (size_t)query_team(runs) * QUERY_RESULTS);
}

static size_t query_groups(const struct runs *runs)
{
	return runs->count * runs->queries * query_parts(runs);
}

/* Its groups repeat each other's work, which is free only while the device has room for them. */
static bool suits_query(const struct gpu_traits *traits, const struct runs *runs)
{
	return traits->specialises && runs->queries <= MAX_LOT &&
	       query_groups(runs) <= 4 * (size_t)traits->compute_units;
}

static int query_lower(struct lowering *lowering, const struct runs *runs)
{
	const uint32_t team = query_team(runs), key_lanes = attention_lanes(runs, ATTENTION_KEY, 4);
	const size_t elements = MAX(DIV_ROUND_UP(runs->attention.depth, team), KEY_ELEMENTS);
	struct codegen codegen;

	codegen_start(&codegen, lowering, runs->node, "query", 1);
	attention_describe_operand(&codegen, runs, ATTENTION_QUERY,
				   attention_lanes(runs, ATTENTION_QUERY, key_lanes));
	attention_describe_operand(&codegen, runs, ATTENTION_KEY, key_lanes);
	attention_describe_operand(&codegen, runs, ATTENTION_VALUE,
				   attention_lanes(runs, ATTENTION_VALUE, QUERY_RESULTS));
	attention_describe_operand(&codegen, runs, NEST_OUTPUT, 1);
	attention_describe_scores(&codegen, runs);
	codegen_switches(&codegen, SETTINGS({ "TEAM", team }, { "RESULTS", QUERY_RESULTS },
					    { "STEPS", DIV_ROUND_UP(ROUND_ELEMENTS, elements) },
					    { "PARTS", query_parts(runs) }));
	return codegen_end_leg(&codegen, TEXTS(opencl_scores, opencl_query), query_groups(runs),
			       lowering->traits->group_size);
}

/* Queries share their reads of the keys where there are enough to keep the device busy. */
static uint32_t lot_size(const struct runs *runs)
{
	uint32_t lot = runs->queries > MAX_LOT ? MAX_LOT : 1;

	while (lot * runs->attention.depth > STAGED_FLOATS)
		lot /= 2;
	return lot;
}

int attention_lower(struct lowering *lowering, const struct node *node)
{
	const struct gpu_traits *traits = lowering->traits;
	const struct runs runs = attention_runs(node);
	const uint32_t lot = lot_size(&runs), lanes = attention_lanes(&runs, ATTENTION_VALUE, 4);
	const uint32_t most_items = lot == 1 ? traits->group_size : ITEMS_IN_GROUP;
	const uint32_t items = traits->specialises ? MIN(traits->group_size, most_items) : 4;
	const size_t packs = runs.attention.value_depth / lanes;
	const uint32_t across = power_reaching(packs, items);
	const size_t parts = DIV_ROUND_UP(packs, across);
	struct codegen codegen;

	if (flash_takes(lowering, node))
		return flash_lower(lowering, &runs);
	if (suits_query(traits, &runs))
		return query_lower(lowering, &runs);
	codegen_start(&codegen, lowering, node, "attention", 1);
	attention_describe_operand(&codegen, &runs, ATTENTION_QUERY, 1);
	attention_describe_operand(&codegen, &runs, ATTENTION_KEY,
				   attention_lanes(&runs, ATTENTION_KEY, 4));
	attention_describe_operand(&codegen, &runs, ATTENTION_VALUE, lanes);
	attention_describe_operand(&codegen, &runs, NEST_OUTPUT, 1);
	attention_describe_scores(&codegen, &runs);
	codegen_define(&codegen, "lot_t",
		       lot == 1 ? "float" : codegen_text(&codegen, "float%u", lot));
	codegen_switches(&codegen,
			 SETTINGS({ "QUERIES", lot }, { "BLOCK", WEIGHT_FLOATS / lot },
				  { "ACROSS", across }, { "PARTS", parts }, { "TEAM", items },
				  { "TEAM_STEP", 1 },
				  { "UNROLLED_STEPS",
				    codegen_unrolling(&codegen, SIZE_MAX, lot == 1 ? 16 : 4) }));
	return codegen_end(&codegen, TEXTS(opencl_team, opencl_scores, opencl_attention),
			   runs.count * DIV_ROUND_UP(runs.queries, lot) * parts, items);
}
