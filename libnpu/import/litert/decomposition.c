// SPDX-License-Identifier: MIT
/*
 * Finds the subgraphs of composites and regions. LiteRT gives its nodes and tensors, but not the
 * order of its inputs and outputs, which therefore comes from the model's file.
 */
#include "import/litert/source.h"
#include "util/flatbuffer.h"
#include "import/root.h"

struct finder {
	struct arena *arena;
	struct flatbuffer file;
	uint32_t operation_count;
};

/* Each constant knows the file that it lies in. */
static void find_file(struct finder *finder, const struct litert_context *context, const char *name)
{
	for (size_t i = 0; !finder->file.data && i < context->tensor_count; i++) {
		const struct litert_allocation *allocation = context->tensors[i].allocation;
		struct flatbuffer file = {};

		if (!tensor_is_constant(&context->tensors[i]) || !allocation)
			continue;
		file.data = allocation->methods->base(allocation);
		file.bytes = allocation->methods->bytes(allocation);
		if ((uintptr_t)name - (uintptr_t)file.data < file.bytes)
			finder->file = file;
	}
}

static struct source_array numbers_in(struct fb_table subgraph, int field)
{
	struct fb_vector vector = fb_vector(subgraph, field, sizeof(int32_t));

	return (struct source_array){
		.data = vector.data,
		.count = vector.count,
	};
}

static int read_subgraph(struct finder *finder, struct litert_context *context, uint32_t index,
			 struct decomposition *body)
{
	struct fb_vector subgraphs = fb_tables(fb_root(&finder->file), MODEL_SUBGRAPHS);
	struct fb_table subgraph;
	int err = 0;

	if (index >= subgraphs.count)
		return fail(-EINVAL, "there is no subgraph %u", index);
	subgraph = fb_table_at(subgraphs, index);
	body->context = context;
	body->inputs = numbers_in(subgraph, SUBGRAPH_INPUTS);
	body->outputs = numbers_in(subgraph, SUBGRAPH_OUTPUTS);
	body->operation_count = fb_tables(subgraph, SUBGRAPH_OPERATORS).count;
	finder->operation_count += body->operation_count;
	if (finder->operation_count > NPU_MAX_OPERATORS)
		return fail(-E2BIG, "it unfolds to more than the limit of %d operators",
			    NPU_MAX_OPERATORS);
	body->operations = arena_new(finder->arena, struct operation, body->operation_count);
	if (!body->operations)
		return -ENOMEM;
	/* The file's nodes keep their numbers, even once a delegate has taken them. */
	for (uint32_t i = 0; !err && i < body->operation_count; i++)
		err = operation_get(context, (int)i, &body->operations[i]);
	return err;
}

static int describe_region(struct litert_context *context, struct source_region *region)
{
	const struct litert_ints *plan;
	struct operation first;
	int err;

	if (context->get_execution_plan(context, &plan))
		return fail(-EINVAL, "LiteRT does not give the nodes of its region");
	region->operator_count = (uint32_t)plan->count;
	if (!plan->count)
		return 0;
	err = operation_get(context, plan->values[0], &first);
	if (!err)
		region->code = first.code;
	return err;
}

static int read_region(struct litert_context *context, int subgraph, struct source_region *region)
{
	struct litert_context *inner;
	int err;

	if (context->acquire_subgraph(context, subgraph, &inner))
		return fail(-EINVAL, "LiteRT does not give its region");
	err = describe_region(inner, region);
	if (inner != context)
		context->release_subgraph(context, subgraph);
	return err;
}

bool subgraph_may_be_region(struct litert_context *context)
{
	struct litert_context *primary;
	struct source_region region;

	if (describe_region(context, &region) || region.operator_count != 1)
		return false;
	if (region.code < OP_STABLEHLO_LOGISTIC || region_reduction(region.code) < 0)
		return false;
	for (size_t i = 0; i < context->tensor_count; i++)
		if (context->tensors[i].bytes > sizeof(int64_t))
			return false;
	if (context->acquire_subgraph(context, 0, &primary) || primary == context)
		return false;
	context->release_subgraph(context, 0);
	return true;
}

/* NOLINTNEXTLINE(misc-no-recursion): up to NPU_MAX_NESTING */
static int decompose(struct finder *finder, struct litert_context *context,
		     struct operation *operation, uint32_t depth)
{
	const struct litert_composite *options = operation->node.builtin_options;
	struct litert_context *inner;
	struct decomposition *body;
	int region, err;

	if (operation_names_region(operation, &region))
		return read_region(context, region, &operation->region);
	if (operation->code != OP_STABLEHLO_COMPOSITE)
		return 0;
	if (depth == NPU_MAX_NESTING)
		return fail_composite_depth();
	body = arena_new(finder->arena, struct decomposition, 1);
	if (!body)
		return -ENOMEM;
	if (!options || context->acquire_subgraph(context, options->subgraph, &inner))
		return fail(-EINVAL, "LiteRT does not give its decomposition");
	find_file(finder, inner, options->name);
	find_file(finder, context, options->name);
	if (finder->file.data)
		err = read_subgraph(finder, inner, (uint32_t)options->subgraph, body);
	else
		err = fail(-ENOTSUP, "LiteRT does not give the order of its operands");
	if (inner != context)
		context->release_subgraph(context, options->subgraph);
	for (uint32_t i = 0; !err && i < body->operation_count; i++)
		err = decompose(finder, context, &body->operations[i], depth + 1);
	operation->decomposition = err ? NULL : body;
	return err;
}

int operation_decompose(struct litert_context *context, struct arena *arena,
			struct operation *operation)
{
	struct finder finder = { .arena = arena };

	return decompose(&finder, context, operation, 0);
}
