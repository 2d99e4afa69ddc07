/* SPDX-License-Identifier: MIT */
/* TFLite_Detection_PostProcess. */
#ifndef OPS_DETECTION_H
#define OPS_DETECTION_H

#include "kernels/ref/detection.h"
#include "ops/op.h"

enum detection_input {
	DETECTION_ENCODINGS,
	DETECTION_SCORES,
	DETECTION_ANCHORS,
	DETECTION_INPUTS,
};

/* Its tables have no data yet. */
struct detection node_detection(const struct node *node);

#endif
