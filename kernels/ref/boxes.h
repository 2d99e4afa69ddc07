/* SPDX-License-Identifier: MIT */
/* Non-maximum suppression of each class of each image. */
#ifndef KERNELS_REF_BOXES_H
#define KERNELS_REF_BOXES_H

#include "kernels/ref/detection.h"

struct box_selection {
	size_t images, classes, boxes;
	size_t max_per_class; /* no more than there are boxes */
	bool is_centered; /* a box is x, y, width and height, and else two opposite corners */
	float overlap_threshold;
	const float *score_threshold; /* NULL for none */
};

size_t box_selection_scratch_bytes(const struct box_selection *selection);

/* Writes the image, class and box of each that is kept, and returns how many those are. */
size_t ref_select_boxes(const struct box_selection *selection, const float *boxes,
			const float *scores, int64_t (*selected)[3], void *scratch);

#endif
