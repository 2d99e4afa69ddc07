/* SPDX-License-Identifier: MIT */
/*
 * Keypoints without a detector's head:
 *   movenet    [1,1,K,3] of y, x and score; or [1,N,56], with each person's box and score after
 * them landmarks  x, y and depth in one row, and another output that says whether anything is there
 */
#include <math.h>

#include "head.h"
#include "report.h"

#define POINT_VALUES 3
#define MIN_KEYPOINTS 5
#define PERSON_VALUES (COCO_KEYPOINTS * POINT_VALUES + 5)

static bool is_one_person(const struct tensor_view *output)
{
	const int32_t *dims = output->info.shape.dims;

	return is_one_item(output, 4) && dims[1] == 1 && dims[2] >= MIN_KEYPOINTS &&
	       dims[3] == POINT_VALUES;
}

static bool matches_movenet(struct decoding *decoding)
{
	const struct tensor_view *output = decoding->outputs;

	if (decoding->output_count != 1 || !tensor_is_real(&output->info))
		return false;
	if (!is_one_person(output) &&
	    !(is_one_item(output, 3) && output->info.shape.dims[2] == PERSON_VALUES))
		return false;
	for (size_t i = 0; i < tensor_elements(&output->info); i++)
		if (fabs(view_get(output, i)) > MAX_SHARE)
			return false;
	decoding->scores = NULL;
	return true;
}

static void read_joints(const struct decoding *decoding, size_t first, size_t count,
			struct finding *person)
{
	person->keypoint_count = count;
	person->keypoints = allocate(count, sizeof(*person->keypoints));
	for (size_t k = 0, at = first; k < count; k++, at += POINT_VALUES)
		person->keypoints[k] = (struct keypoint){
			.y = frame_y(decoding->frame, view_get(decoding->outputs, at)),
			.x = frame_x(decoding->frame, view_get(decoding->outputs, at + 1)),
			.score = view_get(decoding->outputs, at + 2)
		};
}

/* Its box is that of the points, and its score their mean. */
static void sum_up(const struct decoding *decoding, struct finding *item)
{
	struct box box = {
		.left = INFINITY, .top = INFINITY, .right = -INFINITY, .bottom = -INFINITY
	};

	for (size_t k = 0; k < item->keypoint_count; k++) {
		const struct keypoint *point = &item->keypoints[k];

		box = box_union(&box, &(struct box){ .left = point->x,
						     .top = point->y,
						     .right = point->x,
						     .bottom = point->y });
		item->score += point->score / (double)item->keypoint_count;
	}
	item->box = box_intersection(&box, &decoding->frame->seen);
}

static void decode_people(const struct decoding *decoding, struct findings *findings)
{
	const struct tensor_view *output = decoding->outputs;

	for (size_t row = 0; row < (size_t)output->info.shape.dims[1]; row++) {
		const size_t at = row * PERSON_VALUES + COCO_KEYPOINTS * POINT_VALUES;
		const struct finding person = {
			.class_number = NO_CLASS,
			.score = view_get(output, at + 4),
			.row = row,
			.box = { .top = view_get(output, at),
				 .left = view_get(output, at + 1),
				 .bottom = view_get(output, at + 2),
				 .right = view_get(output, at + 3) },
		};

		if (person.score >= min_score(decoding, USUAL_SCORE) &&
		    add_detection(decoding, findings, person))
			read_joints(decoding, row * PERSON_VALUES, COCO_KEYPOINTS,
				    &findings->items[findings->count - 1]);
	}
	findings_sort(findings, 0);
	findings_cut(findings, max_detections(decoding));
}

static void decode_movenet(struct decoding *decoding, struct findings *findings)
{
	struct finding *person;

	if (!is_one_person(decoding->outputs)) {
		decode_people(decoding, findings);
		return;
	}
	person = findings_add(findings, (struct finding){ .class_number = NO_CLASS });
	read_joints(decoding, 0, decoding->outputs->info.shape.dims[2], person);
	sum_up(decoding, person);
	if (!(person->score >= min_score(decoding, 0)))
		findings_cut(findings, 0);
}

/* A classifier's output can have this shape too, so only a request for places makes it landmarks.
 */
static bool matches_landmarks(struct decoding *decoding)
{
	const struct npu_tensor_info *info = &decoding->outputs->info;
	const size_t count = tensor_elements(info);
	bool has_presence = false;

	for (size_t k = 1; k < decoding->output_count; k++)
		has_presence |= tensor_elements(&decoding->outputs[k].info) == 1;
	decoding->scores = NULL;
	return (decoding->options->head || (decoding->options->wants_places && has_presence)) &&
	       info->shape.rank && count == (size_t)info->shape.dims[info->shape.rank - 1] &&
	       count % POINT_VALUES == 0 && count >= MIN_KEYPOINTS * POINT_VALUES;
}

static void decode_landmarks(struct decoding *decoding, struct findings *findings)
{
	struct finding *item = findings_add(findings, (struct finding){ .class_number = NO_CLASS });
	const struct tensor_view *output = decoding->outputs;
	const struct frame *frame = decoding->frame;
	bool has_pixels = false;

	item->keypoint_count = tensor_elements(&output->info) / POINT_VALUES;
	item->keypoints = allocate(item->keypoint_count, sizeof(*item->keypoints));
	for (size_t k = 0; k < item->keypoint_count; k++)
		has_pixels |= view_get(output, k * POINT_VALUES) > MAX_SHARE;
	for (size_t k = 0; k < item->keypoint_count; k++)
		item->keypoints[k] = (struct keypoint){
			.x = frame_x(frame, view_get(output, k * POINT_VALUES) /
						    (has_pixels ? frame->input_width : 1)),
			.y = frame_y(frame, view_get(output, k * POINT_VALUES + 1) /
						    (has_pixels ? frame->input_height : 1)),
			.score = NAN
		};
	sum_up(decoding, item);
}

const struct head head_movenet = { .name = "movenet",
				   .kind = FINDINGS_DETECTIONS,
				   .matches = matches_movenet,
				   .decode = decode_movenet };
const struct head head_landmarks = { .name = "landmarks",
				     .kind = FINDINGS_DETECTIONS,
				     .matches = matches_landmarks,
				     .decode = decode_landmarks };
