/* SPDX-License-Identifier: MIT */
/* A head is a layout of outputs. It is recognised by their shapes and types, and read as findings.
 */
#ifndef CLI_HEADS_HEAD_H
#define CLI_HEADS_HEAD_H

#include <argp.h>
#include <math.h>

#include "findings.h"
#include "inference.h"
#include "labels.h"
#include "tensor.h"

#define MAX_ANCHORS 64

struct anchor {
	double width, height; /* in the input's pixels */
};

struct head_options {
	const struct head *head; /* NULL: the first that matches */
	bool wants_classes; /* by --labels or --top */
	bool wants_places; /* by --draw, or an option that only boxes have */
	uint32_t top; /* 0: the head's default */
	double min_score; /* NaN: the head's default */
	double max_overlap;
	int keypoints; /* of each box; negative if not given */
	struct anchor anchors[MAX_ANCHORS];
	size_t anchor_count;
};

/* Its input is a struct head_options. */
extern const struct argp head_argp;

/* The outputs of one inference, on their way to findings. */
struct decoding {
	const struct head_options *options;
	const struct inference *inference;
	const struct tensor_view *outputs;
	size_t output_count;
	const struct frame *frame; /* NULL if no input is an image */

	/* Set by the head that matches. */
	const struct tensor_view *scores; /* or whichever output the labels belong to */
	struct classes classes;
	const char *assumption; /* or NULL: what it has to take for granted */
	char problem[512]; /* why it cannot be decoded all the same */
};

struct head {
	const char *name;
	enum findings_kind kind;
	bool (*matches)(struct decoding *decoding);
	void (*decode)(struct decoding *decoding, struct findings *findings);
};

extern const struct head head_classes, head_darknet, head_landmarks, head_mediapipe, head_movenet,
	head_segments, head_ssd, head_ssd_raw, head_yolov5, head_yolov8, head_yolov10;

/* The head that the outputs have, or NULL. */
const struct head *head_find(struct decoding *decoding);

/* For the heads. */

#define USUAL_SCORE 0.25
#define USUAL_SSD_SCORE 0.5
/* Shares of the input stay well below this, and pixels do not. */
#define MAX_SHARE 4

/* Whether the user has asked for any findings. Some layouts mean other things in other models. */
bool is_requested(const struct decoding *decoding);

void set_problem(struct decoding *decoding, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

double min_score(const struct decoding *decoding, double usual);
size_t max_detections(const struct decoding *decoding);

/* Whether it has this rank, and a batch of one. */
bool is_one_item(const struct tensor_view *output, uint32_t rank);

static inline size_t cells_along(uint32_t pixels, uint32_t stride)
{
	return (pixels + stride - 1) / stride;
}

static inline double logistic(double logit)
{
	return 1 / (1 + exp(-logit));
}

/* The number and score of the best of so many classes, whose scores are a step apart. */
struct finding best_class(const struct tensor_view *scores, size_t first, size_t step,
			  size_t count);

/* Adds a box that is given in shares of the input. NULL if no part of it is in the photo. */
struct finding *add_detection(const struct decoding *decoding, struct findings *findings,
			      struct finding detection);

#endif
