// SPDX-License-Identifier: MIT
/* The custom operator that ends the detectors of TensorFlow's object detection library. */
#include "ops/detection.h"

#include <string.h>

#include "ops/geometry.h"

enum {
	OUT_BOXES,
	OUT_CLASSES,
	OUT_SCORES,
	OUT_COUNT,
	OUTPUT_COUNT
};

#define TABLE_TYPES (TYPE_BIT(FLOAT32) | TYPE_BIT(UINT8))
#define MAX_DETECTIONS 32767

struct detection_params {
	int32_t max_detections, max_classes_per_detection, detections_per_class;
	int32_t use_regular_nms, num_classes;
	float nms_score_threshold, nms_iou_threshold;
	float y_scale, x_scale, h_scale, w_scale;
};

#define KEY(member, kind, value) PARAM(detection_params, member, kind, value)

static const struct param detection_params[] = {
	KEY(max_detections, INT, 0),
	KEY(max_classes_per_detection, INT, 0),
	KEY(detections_per_class, INT, 100),
	KEY(use_regular_nms, BOOL, 0),
	KEY(num_classes, INT, 0),
	KEY(nms_score_threshold, FLOAT, 0),
	KEY(nms_iou_threshold, FLOAT, 0),
	KEY(y_scale, FLOAT, 0),
	KEY(x_scale, FLOAT, 0),
	KEY(h_scale, FLOAT, 0),
	KEY(w_scale, FLOAT, 0),
	{},
};

static struct detection_table table_of(const struct tensor *tensor)
{
	return (struct detection_table){
		.width = tensor_channels(tensor),
		.is_real = tensor->type == NPU_TYPE_FLOAT32,
		.scale = tensor_scale(tensor),
		.zero_point = tensor_zero_point(tensor),
	};
}

struct detection node_detection(const struct node *node)
{
	const struct detection_params *params = node->params;

	return (struct detection){
		.encodings = table_of(node->inputs[DETECTION_ENCODINGS]),
		.scores = table_of(node->inputs[DETECTION_SCORES]),
		.anchors = table_of(node->inputs[DETECTION_ANCHORS]),
		.anchor_count = (size_t)node->inputs[DETECTION_ANCHORS]->shape.dims[0],
		.class_count = (size_t)params->num_classes,
		.max_detections = (size_t)params->max_detections,
		.by_class = params->use_regular_nms,
		.max_per_class = (size_t)params->detections_per_class,
		.max_classes = (size_t)params->max_classes_per_detection,
		.score_threshold = params->nms_score_threshold,
		.overlap_threshold = params->nms_iou_threshold,
		.scales = { params->y_scale, params->x_scale, params->h_scale, params->w_scale },
	};
}

static int check_tables(const struct node *node)
{
	int32_t anchors = node->inputs[DETECTION_ANCHORS]->shape.dims[0];
	int32_t encoded = (int32_t)tensor_channels(node->inputs[DETECTION_ENCODINGS]);
	const struct npu_shape shapes[] = {
		[DETECTION_ENCODINGS] = { 3, { 1, anchors, MAX(encoded, 4) } },
		[DETECTION_SCORES] = { 3,
				       { 1, anchors,
					 (int32_t)tensor_channels(
						 node->inputs[DETECTION_SCORES]) } },
		[DETECTION_ANCHORS] = { 2, { anchors, 4 } },
	};
	int err = 0;

	for (uint32_t i = DETECTION_INPUTS; !err && i--;) {
		const struct tensor *in = node->inputs[i];

		err = check_type(in, TABLE_TYPES);
		if (err)
			return err;
		err = check_real(in);
		if (err)
			return err;
		err = check_shape(in, &shapes[i]);
	}
	return err;
}

static int check_counts(const struct detection_params *params, int64_t columns)
{
	int err = check_range("num_classes", params->num_classes, MAX(columns - 1, 1), columns);

	if (err)
		return err;
	err = check_range("max_detections", params->max_detections, 1, MAX_DETECTIONS);
	if (err)
		return err;
	if (params->use_regular_nms)
		err = check_range("detections_per_class", params->detections_per_class, 1,
				  INT32_MAX);
	if (err)
		return err;
	return check_range("max_classes_per_detection", params->max_classes_per_detection, 1,
			   MAX_DETECTIONS);
}

static int check_reals(const struct detection *detection)
{
	if (!(detection->overlap_threshold > 0 && detection->overlap_threshold <= 1))
		return fail(-EINVAL, "nms_iou_threshold is %g, not above 0 and at most 1",
			    detection->overlap_threshold);
	for (size_t i = 0; i < ARRAY_SIZE(detection->scales); i++)
		if (!(detection->scales[i] > 0))
			return fail(-EINVAL, "%c_scale is %g, not positive", "yxhw"[i],
				    detection -> scales[i]);
	return 0;
}

static int detection_infer(struct node *node)
{
	const struct detection_params *params = node->params;
	struct detection detection = node_detection(node);
	int err = check_tables(node);
	int32_t slots;

	if (err)
		return err;
	err = check_counts(params, (int64_t)detection.scores.width);
	for (uint32_t i = 0; !err && i < OUTPUT_COUNT; i++)
		err = check_type(node->outputs[i], TYPE_BIT(FLOAT32));
	if (err)
		return err;
	slots = params->max_detections * params->max_classes_per_detection;
	node->outputs[OUT_BOXES]->shape = (struct npu_shape){ .rank = 3, .dims = { 1, slots, 4 } };
	node->outputs[OUT_CLASSES]->shape = (struct npu_shape){ .rank = 2, .dims = { 1, slots } };
	node->outputs[OUT_SCORES]->shape = (struct npu_shape){ .rank = 2, .dims = { 1, slots } };
	node->outputs[OUT_COUNT]->shape = (struct npu_shape){ .rank = 1, .dims = { 1 } };
	return check_reals(&detection);
}

static int detection_prepare(const struct node *node, struct arena *arena,
			     struct op_prepared *prepared)
{
	struct detection detection = node_detection(node);

	prepared->scratch_bytes = detection_scratch_bytes(&detection);
	return 0;
}

static int detection_run(const struct op_call *call)
{
	struct detection detection = node_detection(call->node);
	struct detection_results results = { .boxes = call->out[OUT_BOXES],
					     .classes = call->out[OUT_CLASSES],
					     .scores = call->out[OUT_SCORES] };

	detection.encodings.data = call->in[DETECTION_ENCODINGS];
	detection.scores.data = call->in[DETECTION_SCORES];
	detection.anchors.data = call->in[DETECTION_ANCHORS];
	for (uint32_t i = 0; i < OUT_COUNT; i++)
		memset(call->out[i], 0, tensor_bytes(call->node->outputs[i]));
	*(float *)call->out[OUT_COUNT] = (float)ref_detect(&detection, &results, call->scratch);
	return 0;
}

static const struct op rows[] = { {
	.name = "TFLite_Detection_PostProcess",
	.code = OP_DETECTION_POSTPROCESS,
	.types = TABLE_TYPES,
	.min_inputs = DETECTION_INPUTS,
	.max_inputs = DETECTION_INPUTS,
	.outputs = OUTPUT_COUNT,
	OP_PARAMS(detection_params, detection_params),
	.infer = detection_infer,
	.prepare = detection_prepare,
	.run = detection_run,
	.note = "One image, and up to 32767 detections. Unused slots are zero, where TFLite leaves some unwritten. An anchor's classes with equal scores come in their order. An inverted box overlaps nothing; TFLite fails the run.",
} };

OP_FAMILY(detection, rows);
