// SPDX-License-Identifier: MIT
/* EMBEDDING_LOOKUP_SPARSE: weighted sums of a table's rows, one for each bag of ids. */
#include <math.h>

#include "ops/lookup.h"

enum {
	IDS,
	INDICES,
	DENSE_SHAPE,
	WEIGHTS,
	TABLE,
	INPUT_COUNT
};

enum bag_combiner {
	BAG_SUM,
	BAG_MEAN,
	BAG_ROOT_OF_SQUARES,
};

struct bag_params {
	int32_t combiner;
};

static const struct param params[] = { PARAM(bag_params, combiner, ENUM, 0), {} };

struct bag {
	float divisor;
	bool is_used;
};

static int32_t combiner_of(const struct node *node)
{
	return ((const struct bag_params *)node->params)->combiner;
}

static int check_operands(const struct node *node)
{
	const struct tensor *table = node->inputs[TABLE], *weights = node->inputs[WEIGHTS];
	const size_t count = tensor_elements(weights);
	int err = check_range("combiner", combiner_of(node), BAG_SUM, BAG_ROOT_OF_SQUARES);

	if (err)
		return err;
	err = check_same_type(node->outputs[0], table);
	if (err)
		return err;
	err = check_same_type(weights, table);
	if (err)
		return err;
	err = check_rank(table, 2, NPU_MAX_RANK);
	if (err)
		return err;
	err = check_not_empty(node->inputs[DENSE_SHAPE]);
	if (err)
		return err;
	err = operand_indices(node->inputs[IDS], "ids", count);
	if (err)
		return err;
	return operand_indices(node->inputs[INDICES], "indices",
			       count * tensor_elements(node->inputs[DENSE_SHAPE]));
}

/* The last axis of the sparse tensor runs within a bag. */
static uint32_t bag_rank(const struct node *node)
{
	return (uint32_t)tensor_elements(node->inputs[DENSE_SHAPE]) - 1;
}

static size_t row_length(const struct node *node)
{
	const struct npu_shape *table = &node->inputs[TABLE]->shape;

	return shape_span(table, 1, table->rank);
}

static size_t bag_count(const struct node *node)
{
	return row_length(node) ? tensor_elements(node->outputs[0]) / row_length(node) : 0;
}

static int bags_infer(struct node *node)
{
	const struct npu_shape *table = &node->inputs[TABLE]->shape;
	struct npu_shape *shape = &node->outputs[0]->shape;
	int err = check_operands(node);

	if (err)
		return err;
	err = operand_shape(node->inputs[DENSE_SHAPE], false, shape);
	if (err)
		return err;
	shape->rank--;
	return shape_append_span(shape, table, 1, table->rank);
}

static int bags_prepare(const struct node *node, struct arena *arena, struct op_prepared *prepared)
{
	prepared->scratch_bytes = bag_count(node) * sizeof(struct bag);
	return 0;
}

static int find_bag(const struct op_call *call, size_t entry, size_t *bag)
{
	const struct tensor *out = call->node->outputs[0];
	const uint32_t rank = bag_rank(call->node);

	*bag = 0;
	for (uint32_t axis = 0; axis < rank; axis++) {
		const size_t place = entry * (rank + 1) + axis;
		const int64_t index = call_operand_at(call, INDICES, place);

		if (index < 0 || index >= out->shape.dims[axis])
			return fail_index(call, INDICES, place, out);
		*bag = *bag * (size_t)out->shape.dims[axis] + (size_t)index;
	}
	return 0;
}

static int add_entry(const struct op_call *call, size_t entry)
{
	const struct tensor *table = call->node->inputs[TABLE];
	const float weight = ((const float *)call->in[WEIGHTS])[entry], *rows = call->in[TABLE];
	const int64_t id = call_operand_at(call, IDS, entry);
	const size_t length = row_length(call->node);
	struct bag *bags = call->scratch;
	float *sums = call->out[0];
	size_t bag;
	int err = find_bag(call, entry, &bag);

	if (err)
		return err;
	if (id < 0 || id >= table->shape.dims[0])
		return fail_index(call, IDS, entry, table);
	for (size_t i = 0; i < length; i++)
		sums[bag * length + i] += rows[(size_t)id * length + i] * weight;
	bags[bag].divisor += combiner_of(call->node) == BAG_MEAN ? weight : weight * weight;
	bags[bag].is_used = true;
	return 0;
}

static int bags_run(const struct op_call *call)
{
	const struct node *node = call->node;
	const size_t length = row_length(node), count = bag_count(node);
	struct bag *bags = call->scratch;
	float *sums = call->out[0];
	int err = call_fill(call, &(float){ 0 });

	memset(bags, 0, count * sizeof(*bags));
	for (size_t i = 0; !err && count && i < tensor_elements(node->inputs[IDS]); i++)
		err = add_entry(call, i);
	if (err || combiner_of(node) == BAG_SUM)
		return err;
	for (size_t bag = 0; bag < count; bag++) {
		float divisor = bags[bag].divisor;

		if (combiner_of(node) == BAG_ROOT_OF_SQUARES)
			divisor = sqrtf(divisor);
		for (size_t i = 0; bags[bag].is_used && i < length; i++)
			sums[bag * length + i] /= divisor;
	}
	return 0;
}

static uint64_t multiply_adds(const struct node *node)
{
	return tensor_elements(node->inputs[IDS]) * row_length(node);
}

static const struct op rows[] = {
	{ OP_NAMED(EMBEDDING_LOOKUP_SPARSE), OP_INPUTS(INPUT_COUNT, INPUT_COUNT),
	  OP_PARAMS(bag_params, params), .types = TYPE_BIT(FLOAT32), .typed_input = TABLE,
	  .infer = bags_infer, .prepare = bags_prepare, .run = bags_run,
	  .multiply_adds = multiply_adds,
	  .note = "combiner is 0 (sum), 1 (mean) or 2 (over the root of the squared weights). The indices may come in any order; TFLite needs them sorted." },
};

OP_FAMILY(sparse_embedding, rows);
