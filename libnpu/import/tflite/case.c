// SPDX-License-Identifier: MIT
/*
 * STABLEHLO_CASE is a tree of IFs, each of which halves the branches that are left. Every graph of
 * the tree takes the index and the operands, and a leaf holds the operators of its branch.
 */
#include "import/expansion.h"
#include "import/tflite/reader.h"

struct branch_range {
	struct source_array subgraphs;
	uint32_t first, end;
};

static int add_choice(struct expansion *expansion, struct branch_range branches);

/* Tensors like those of an operator, for a graph of its own. */
static struct tensor **mirror(struct expansion *expansion, struct tensor *const *tensors,
			      uint32_t count)
{
	struct tensor **own = arena_new(expansion->importer->arena, struct tensor *, count);

	if (!expansion->err)
		expansion->err =
			own ? reader_spend(reader_of(expansion->importer), count) : -ENOMEM;
	for (uint32_t i = 0; !expansion->err && i < count; i++) {
		if (tensors[i])
			own[i] = expansion_temporary(expansion, tensors[i]);
		else
			expansion->err = fail(-EINVAL, "input %u is left out", i);
	}
	return own;
}

/* NOLINTNEXTLINE(misc-no-recursion): the branches halve */
static int fill_graph(struct expansion *expansion, struct branch_range branches)
{
	struct reader *reader = reader_of(expansion->importer);
	const struct imported_operator *edges = expansion->from;
	int err = 0;

	for (uint32_t i = 0; !err && i < edges->input_count; i++)
		err = graph_add_input(reader->network, reader->graph, edges->inputs[i]);
	if (!err)
		err = add_choice(expansion, branches);
	for (uint32_t i = 0; !err && i < edges->output_count; i++)
		err = graph_add_output(reader->network, reader->graph, edges->outputs[i]);
	return err;
}

/* Gives the number of a new graph that chooses among the branches. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static int add_graph(struct expansion *outer, struct branch_range branches, double *number)
{
	struct reader *reader = reader_of(outer->importer);
	struct graph *const outer_graph = reader->graph;
	struct imported_operator edges = *outer->from;
	struct expansion inner = { .importer = outer->importer, .from = &edges };
	int err;

	edges.inputs = mirror(outer, edges.inputs, edges.input_count);
	edges.outputs = mirror(outer, edges.outputs, edges.output_count);
	if (outer->err)
		return outer->err;
	*number = reader->network->graph_count;
	err = network_add_graph(reader->network, &reader->graph);
	if (!err)
		err = fill_graph(&inner, branches);
	reader->graph = outer_graph;
	return err;
}

/* Whether the index is one of the first count. Any that is out of range means the last branch. */
static struct tensor *is_among_first(struct expansion *expansion, uint32_t count)
{
	struct tensor *index = expansion_input(expansion, 0);
	struct tensor *end = expansion_ints(expansion, LISTED(int32_t, (int32_t)count));
	struct tensor *zero = expansion_ints(expansion, LISTED(int32_t, 0));
	struct tensor *is_below = expansion_temporary_of(expansion, NPU_TYPE_BOOL);
	struct tensor *is_natural = expansion_temporary_of(expansion, NPU_TYPE_BOOL);

	expansion_add(expansion, "LESS", is_below, OPERANDS(index, end), NO_PARAMS);
	expansion_add(expansion, "GREATER_EQUAL", is_natural, OPERANDS(index, zero), NO_PARAMS);
	return expansion_add(expansion, "LOGICAL_AND", NULL, OPERANDS(is_below, is_natural),
			     NO_PARAMS);
}

static int add_leaf(const struct expansion *expansion, int32_t subgraph)
{
	struct imported_operator call = *expansion->from;

	call.inputs++;
	call.input_count--;
	return reader_read_decomposition(reader_of(expansion->importer), &call, subgraph);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static int add_choice(struct expansion *expansion, struct branch_range branches)
{
	const struct imported_operator *from = expansion->from;
	const uint32_t middle = (branches.first + branches.end) / 2;
	struct npu_param params[] = { { .name = "then_subgraph_index" },
				      { .name = "else_subgraph_index" } };
	struct branch_range lower = branches, upper = branches;
	struct tensor **inputs;
	int err;

	if (middle == branches.first)
		return add_leaf(expansion, source_int(branches.subgraphs, middle));
	lower.end = middle;
	upper.first = middle;
	err = add_graph(expansion, lower, &params[0].value);
	if (err)
		return err;
	err = add_graph(expansion, upper, &params[1].value);
	if (err)
		return err;
	inputs = arena_new(expansion->importer->arena, struct tensor *, from->input_count + 1);
	if (!inputs)
		return -ENOMEM;
	inputs[0] = is_among_first(expansion, middle);
	memcpy(inputs + 1, from->inputs, from->input_count * sizeof(struct tensor *));
	expansion_add_with_outputs(expansion, "IF", from->outputs, from->output_count, inputs,
				   from->input_count + 1, params, ARRAY_SIZE(params));
	return expansion->err;
}

int reader_add_case(struct importer *importer, const struct imported_operator *imported,
		    struct source_array subgraphs)
{
	struct expansion expansion = { .importer = importer, .from = imported };
	int err = expansion_check(&expansion, 1, imported->input_count, imported->output_count);

	if (err)
		return err;
	if (!subgraphs.count)
		return fail(-EINVAL, "it has no branches");
	return add_choice(&expansion,
			  (struct branch_range){ .subgraphs = subgraphs, .end = subgraphs.count });
}
