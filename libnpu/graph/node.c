// SPDX-License-Identifier: MIT
/* What every node has in common, whatever its operator. */
#include <math.h>
#include <npu/builder.h>
#include <string.h>

#include "graph/op.h"

const struct param *op_param(const struct op *op, const char *name)
{
	for (const struct param *param = op->params; param && param->name; param++)
		if (!strcmp(param->name, name))
			return param;
	return NULL;
}

void param_store(const struct param *param, void *params, double value)
{
	void *field = (char *)params + param->offset;

	if (param->kind == PARAM_FLOAT)
		*(float *)field = (float)value;
	else
		*(int32_t *)field = (int32_t)value;
}

static int set_list(struct param_list *list, const struct npu_param *given)
{
	if (given->list_count > NPU_MAX_RANK)
		return fail(-E2BIG, "parameter '%s' has %zu values, and the limit is %d",
			    given->name, given->list_count, NPU_MAX_RANK);
	list->count = (int32_t)given->list_count;
	for (size_t i = 0; i < given->list_count; i++)
		list->values[i] = given->list[i];
	return 0;
}

static int set_param(struct node *node, const struct npu_param *given)
{
	const struct param *param = given->name ? op_param(node->op, given->name) : NULL;
	double value = given->value;

	if (!param)
		return fail(-EINVAL, "there is no parameter '%s'", given->name ?: "");
	if (param->kind == PARAM_LIST)
		return set_list((void *)((char *)node->params + param->offset), given);
	if (param->kind != PARAM_FLOAT &&
	    (value != trunc(value) || value < INT32_MIN || value > INT32_MAX))
		return fail(-EINVAL, "parameter '%s' is %g, which is no 32-bit integer",
			    given->name, value);
	param_store(param, node->params, param->kind == PARAM_BOOL ? value != 0 : value);
	return 0;
}

int node_set_params(struct node *node, const struct npu_param *params, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		int err = set_param(node, &params[i]);

		if (err)
			return err;
	}
	return 0;
}

struct node *node_create(struct arena *arena, const struct op *op, uint32_t inputs,
			 uint32_t outputs)
{
	struct node *node = arena_new(arena, struct node, 1);

	if (!node)
		return NULL;
	*node = (struct node){
		.op = op,
		.params = arena_alloc(arena, op->params_bytes, 1),
		.inputs = arena_new(arena, struct tensor *, inputs),
		.outputs = arena_new(arena, struct tensor *, outputs),
		.input_count = inputs,
		.output_count = outputs,
	};
	if (!node->params || !node->inputs || !node->outputs)
		return NULL;
	for (const struct param *param = op->params; param && param->name; param++)
		param_store(param, node->params, param->default_value);
	return node;
}

int node_blame(const struct node *node, int code)
{
	const struct layer *layer = node->layer_count ? node->layers[0] : NULL;

	if (!layer)
		return fail_within(code, "%s", node->op->name);
	if (layer->subgraph)
		return fail_within(code, "%s '%s' (operator %u of subgraph %u)",
				   layer->operator_name, layer->name, layer->index,
				   layer->subgraph);
	return fail_within(code, "%s '%s' (operator %u)", layer->operator_name, layer->name,
			   layer->index);
}

static int check_counts(const struct node *node)
{
	const struct op *op = node->op;

	if (node->input_count < op->min_inputs)
		return fail(-EINVAL, "it has %u inputs and needs %u", node->input_count,
			    op->min_inputs);
	if (op->max_inputs != OP_ANY_COUNT && node->input_count > op->max_inputs)
		return fail(-EINVAL, "it has %u inputs and takes at most %u", node->input_count,
			    op->max_inputs);
	if (op->outputs != OP_ANY_COUNT && node->output_count != op->outputs)
		return fail(-EINVAL, "it has %u outputs and needs %u", node->output_count,
			    op->outputs);
	return 0;
}

/* In a list of any length, every input counts. */
static bool may_leave_out(const struct op *op, uint32_t input)
{
	if (input < 32 && op->optional_inputs >> input & 1)
		return true;
	return input >= op->min_inputs && op->max_inputs != OP_ANY_COUNT;
}

int node_check(const struct node *node)
{
	const struct op *op = node->op;
	const struct tensor *typed = node_input(node, op->typed_input);
	int err = check_counts(node);

	if (err)
		return err;
	for (uint32_t i = 0; i < node->input_count; i++) {
		const struct tensor *input = node->inputs[i];

		if (!input && !may_leave_out(op, i))
			return fail(-EINVAL, "input %u is left out", i);
		if (input && input->quant.block_length &&
		    !(op->flags & OP_BLOCKWISE && node_has_weights_at(node, i)))
			return fail(-ENOTSUP, "tensor '%s' is quantised in blocks", input->name);
	}
	if (typed && !op_takes_type(op, typed->type))
		return fail(-ENOTSUP, "the type %s is not supported", npu_type_name(typed->type));
	return 0;
}

int node_infer(struct node *node)
{
	int err = node_check(node);

	if (err)
		return err;
	err = node->op->infer(node);
	for (uint32_t i = 0; !err && i < node->output_count; i++)
		err = tensor_check_shape(node->outputs[i]);
	return err;
}

int node_evaluate(const struct node *node, void *const *in, void *const *out)
{
	struct op_call call = { .node = node, .in = in, .out = out };
	struct op_prepared prepared = {};
	struct arena arena = {};
	int err = node->op->prepare ? node->op->prepare(node, &arena, &prepared) : 0;

	if (!err) {
		call.prepared = prepared.data;
		call.scratch = arena_alloc(&arena, prepared.scratch_bytes, 1);
		err = call.scratch ? node->op->run(&call) : -ENOMEM;
	}
	arena_free(&arena);
	return err;
}
