// SPDX-License-Identifier: MIT
/*
 * Which float tensors are stored in 16 bits. With NPU_PLAN_FP16 it is what a product reads: other
 * tensors, such as variances, may need the range. Without, it is what every reader would round to
 * bfloat16 anyway, so no result changes. If only some would, a norm writes them a rounded copy.
 */
#include "backends/gpu/attention.h"
#include "backends/gpu/narrow.h"
#include "ops/weighted.h"

static bool is_multiplied(const struct node *node, uint32_t input)
{
	if (node->op->code == OP_ATTENTION)
		return input < ATTENTION_MASK;
	return node->op->multiply_adds && input == node->op->typed_input;
}

static bool rounds_factors(const struct lowering *lowering, const struct node *node)
{
	if (node->op->code == OP_ATTENTION)
		return node_is_rounded_attention(node) && flash_takes(lowering, node);
	if (!lowering->traits->has_mma || !node_may_quantize_input(node))
		return false;
	if (node->op->code == OP_CONV_2D)
		return convolution_is_one_matrix(node);
	return has_one_matrix(node) && !matvec_takes(lowering, node);
}

static bool gains(const struct lowering *lowering, const struct node *node, uint32_t input)
{
	return is_multiplied(node, input) &&
	       (may_halve(lowering) || rounds_factors(lowering, node));
}

static bool tolerates(const struct lowering *lowering, const struct node *node, uint32_t input)
{
	if (!node_takes_halves(node))
		return false;
	if (may_halve(lowering))
		return node->op->code != OP_ATTENTION || input != ATTENTION_MASK;
	return is_view(node) || gains(lowering, node, input);
}

/* Views of one memory have one type, which goes by the tensor that they come from. */
static void set_type(const struct lowering *lowering, uint32_t ids, const struct tensor *tensor,
		     enum npu_type type)
{
	if (tensor && is_float(tensor) && !tensor->data && viewed_by(tensor)->id < ids)
		lowering->short_types[viewed_by(tensor)->id] = type;
}

static void keep_types(const struct lowering *lowering, uint32_t ids, struct tensor *const *tensors,
		       uint32_t count)
{
	for (uint32_t i = 0; i < count; i++)
		set_type(lowering, ids, tensors[i], 0);
}

void choose_short_types(const struct lowering *lowering, uint32_t ids)
{
	const enum npu_type type = may_halve(lowering) ? NPU_TYPE_FLOAT16 : NPU_TYPE_BFLOAT16;
	const struct workload *workload = lowering->workload;
	struct node *const *nodes = workload->nodes, *const *end = nodes + workload->node_count;

	for (struct node *const *node = nodes; node < end; node++)
		for (uint32_t i = 0; i < (*node)->input_count; i++)
			if (gains(lowering, *node, i))
				set_type(lowering, ids, (*node)->inputs[i], type);
	for (uint32_t id = 0; type == NPU_TYPE_BFLOAT16 && id < ids; id++)
		lowering->rounded_copies[id] =
			lowering->short_types[id] ? ROUNDED_COPY_WANTED : ROUNDED_COPY_NONE;
	for (struct node *const *node = nodes; node < end; node++) {
		for (uint32_t i = 0; i < (*node)->input_count; i++)
			if (!tolerates(lowering, *node, i))
				set_type(lowering, ids, (*node)->inputs[i], 0);
		if (!node_takes_halves(*node))
			keep_types(lowering, ids, (*node)->outputs, (*node)->output_count);
	}
	keep_types(lowering, ids, workload->inputs, workload->input_count);
	keep_types(lowering, ids, workload->outputs, workload->output_count);
	for (struct node *const *node = nodes; node < end; node++)
		if (is_view(*node))
			lowering->short_types[(*node)->outputs[0]->id] =
				lowering->short_types[(*node)->inputs[0]->id];
}

void offer_rounded_copy(struct codegen *codegen, const struct tensor *result)
{
	enum rounded_copy *copy = &codegen->lowering->rounded_copies[result->id];

	if (*copy == ROUNDED_COPY_NONE ||
	    stored_type(codegen->lowering, result) != NPU_TYPE_FLOAT32)
		return;
	codegen_write_rounded(codegen, result);
	*copy = ROUNDED_COPY_MADE;
}

bool has_rounded_copy(const struct lowering *lowering, const struct tensor *tensor)
{
	/* A view that another workload has made is a tensor of its own here. */
	while (lowering->homes[tensor->id] && is_view(tensor->producer))
		tensor = tensor->producer->inputs[0];
	return lowering->rounded_copies[tensor->id] == ROUNDED_COPY_MADE;
}
