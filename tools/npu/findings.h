/* SPDX-License-Identifier: MIT */
/* What a model's outputs mean: classes, objects, segments or poses. */
#ifndef CLI_FINDINGS_H
#define CLI_FINDINGS_H

#include "frame.h"

#define NO_CLASS SIZE_MAX
/* The joints of a person, as COCO has them. */
#define COCO_KEYPOINTS 17

enum findings_kind {
	FINDINGS_NONE,
	FINDINGS_CLASSES,
	FINDINGS_DETECTIONS,
	FINDINGS_SEGMENTS,
};

struct keypoint {
	double x, y;
	double score; /* NaN if the model gives none */
};

/* Places are in the photo's pixels. */
struct finding {
	size_t class_number; /* or NO_CLASS */
	double score; /* of a segment, its share of the photo. NaN if the model gives none */
	size_t row; /* of the output that it comes from */
	struct box box;
	struct keypoint *keypoints;
	size_t keypoint_count;
	float *mask; /* or NULL. Above 0 on the object, as far as that is within the box */
};

struct findings {
	enum findings_kind kind;
	struct finding *items;
	size_t count, capacity;
	size_t rows; /* of classes: how many items the batch has */

	/* Masks and the map are grids of this size over the whole input. */
	uint32_t grid_width, grid_height;
	uint32_t *class_map; /* of segments */
};

/* Returns the copy, which is valid until the next call. */
struct finding *findings_add(struct findings *findings, struct finding finding);

/* Sorts those from the first on: the best first, NaN last, and equal scores by class and row. */
void findings_sort(struct findings *findings, size_t first);

/* Keeps so many. */
void findings_cut(struct findings *findings, size_t count);

/* Keeps the best, up to a count, but no box that overlaps a better one of its class by more. */
void findings_suppress(struct findings *findings, double max_overlap, size_t count);

void findings_release(struct findings *findings);

#endif
