// SPDX-License-Identifier: MIT
/* Non-maximum suppression, as ONNX has it. */
#include "kernels/ref/boxes.h"

#include <string.h>

#include "ops/geometry.h"

enum {
	BOXES,
	SCORES,
	IOU_THRESHOLD,
	SCORE_THRESHOLD,
};

struct selection_params {
	int32_t max_per_class, is_centered;
};

static const struct param selection_params[] = {
	PARAM(selection_params, max_per_class, INT, 0),
	PARAM(selection_params, is_centered, BOOL, 0),
	{},
};

static struct box_selection selection_of(const struct node *node)
{
	const struct selection_params *params = node->params;
	const int32_t *dims = node->inputs[SCORES]->shape.dims;

	return (struct box_selection){
		.images = (size_t)dims[0],
		.classes = (size_t)dims[1],
		.boxes = (size_t)dims[2],
		.max_per_class = (size_t)CLAMP(params->max_per_class, 0, dims[2]),
		.is_centered = params->is_centered,
	};
}

static int check_types(const struct node *node)
{
	int err = 0;

	for (uint32_t i = 0; !err && i < node->input_count; i++)
		err = node->inputs[i] ? check_type(node->inputs[i], TYPE_BIT(FLOAT32)) : 0;
	for (uint32_t i = 0; !err && i < node->output_count; i++)
		err = check_type(node->outputs[i], TYPE_BIT(INT64));
	return err;
}

static int selection_infer(struct node *node)
{
	const int32_t *dims = node->inputs[SCORES]->shape.dims;
	const struct box_selection selection = selection_of(node);
	const size_t most = selection.images * selection.classes * selection.max_per_class;
	int err = check_rank(node->inputs[SCORES], 3, 3);

	if (err)
		return err;
	err = check_shape(node->inputs[BOXES],
			  &(struct npu_shape){ .rank = 3, .dims = { dims[0], dims[2], 4 } });
	for (uint32_t i = IOU_THRESHOLD; !err && i < node->input_count; i++)
		err = node->inputs[i] ? check_elements(node->inputs[i], 1) : 0;
	if (err)
		return err;
	node->outputs[0]->shape = (struct npu_shape){ .rank = 2, .dims = { (int32_t)most, 3 } };
	node->outputs[1]->shape = (struct npu_shape){};
	return check_types(node);
}

static int selection_prepare(const struct node *node, struct arena *arena,
			     struct op_prepared *prepared)
{
	const struct box_selection selection = selection_of(node);

	prepared->scratch_bytes = box_selection_scratch_bytes(&selection);
	return 0;
}

static int selection_run(const struct op_call *call)
{
	struct box_selection selection = selection_of(call->node);
	const float *overlap = call->in[IOU_THRESHOLD];

	selection.overlap_threshold = overlap ? *overlap : 0;
	selection.score_threshold = call->in[SCORE_THRESHOLD];
	if (tensor_elements(call->node->outputs[0]))
		memset(call->out[0], 0, tensor_bytes(call->node->outputs[0]));
	*(int64_t *)call->out[1] = (int64_t)ref_select_boxes(
		&selection, call->in[BOXES], call->in[SCORES], call->out[0], call->scratch);
	return 0;
}

static const struct op rows[] = {
	{ OP_NAMED(SELECT_BOXES), .min_inputs = 2, .max_inputs = 4, .outputs = 2,
	  OP_PARAMS(selection_params, selection_params), .types = TYPE_BIT(FLOAT32),
	  .infer = selection_infer, .prepare = selection_prepare, .run = selection_run,
	  .note = "Not in TFLite. ONNX's NonMaxSuppression of boxes, scores and its two thresholds. Gives the rows, padded with 0, and their count." },
};

OP_FAMILY(boxes, rows);
