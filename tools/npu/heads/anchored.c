/* SPDX-License-Identifier: MIT */
/*
 * Single-shot detectors without their post-process. For each anchor, one output [1,N,V] has offsets
 * from it, and another [1,N,C] has scores. N tells which grids the anchors lie on.
 *   ssd-raw    TensorFlow's: y, x, height and width, and class 0 is the background
 *   mediapipe  x, y, width, height and keypoints in pixels, and one logit
 */
#include <math.h>

#include "command.h"
#include "head.h"
#include "report.h"

#define BOX_VALUES 4
#define MAX_LEVELS 6

/* The defaults of TensorFlow's Object Detection API. */
#define SSD_SMALLEST 0.1
#define SSD_MIN_SCALE 0.2
#define SSD_MAX_SCALE 0.95
#define SSD_CENTRE_STEPS 10
#define SSD_SIZE_STEPS 5

/* The anchors in a cell of each grid. A grid's stride is twice that of the one before. */
struct levels {
	uint32_t first_stride;
	uint32_t anchors[MAX_LEVELS];
};

static const struct levels ssd_levels = { .first_stride = 16, .anchors = { 3, 6, 6, 6, 6, 6 } };
static const struct levels mediapipe_levels[] = {
	{ .first_stride = 8, .anchors = { 2, 6 } },
	{ .first_stride = 16, .anchors = { 2, 6 } },
	{ .first_stride = 8, .anchors = { 2, 2, 6 } },
	{ .first_stride = 4, .anchors = { 1 } },
};

struct pair {
	const struct tensor_view *offsets, *scores;
	size_t rows, values, classes;
	const struct levels *levels;
};

/* An anchor's centre as shares of the input, and which of all grids' anchors it is. */
struct place {
	double x, y;
	size_t level, in_cell, number;
};

static size_t level_cells(const struct frame *frame, const struct levels *levels, size_t level,
			  size_t *across)
{
	*across = cells_along(frame->input_width, levels->first_stride << level);
	return *across * cells_along(frame->input_height, levels->first_stride << level);
}

static size_t count_rows(const struct frame *frame, const struct levels *levels)
{
	size_t rows = 0, across;

	for (size_t level = 0; level < MAX_LEVELS; level++)
		rows += level_cells(frame, levels, level, &across) * levels->anchors[level];
	return rows;
}

static struct place find_place(const struct frame *frame, const struct levels *levels, size_t row)
{
	struct place place = { 0 };

	for (;; place.level++) {
		const size_t anchors = levels->anchors[place.level];
		size_t across, cells = level_cells(frame, levels, place.level, &across);

		if (row < cells * anchors) {
			const size_t column = row / anchors % across, line = row / anchors / across;

			place.x = ((double)column + 0.5) / (double)across;
			place.y = ((double)line + 0.5) * (double)across / (double)cells;
			place.in_cell = row % anchors;
			place.number += place.in_cell;
			return place;
		}
		row -= cells * anchors;
		place.number += anchors;
	}
}

static bool find_pair(const struct decoding *decoding, size_t first, struct pair *pair)
{
	if (decoding->output_count != 2 || !is_one_item(&decoding->outputs[0], 3) ||
	    !is_one_item(&decoding->outputs[1], 3))
		return false;
	*pair = (struct pair){ .offsets = &decoding->outputs[first],
			       .scores = &decoding->outputs[!first] };
	pair->rows = pair->offsets->info.shape.dims[1];
	pair->values = pair->offsets->info.shape.dims[2];
	pair->classes = pair->scores->info.shape.dims[2];
	return (size_t)pair->scores->info.shape.dims[1] == pair->rows;
}

static bool has_logits(const struct tensor_view *scores)
{
	for (size_t i = 0, count = tensor_elements(&scores->info); i < count; i++)
		if (view_get(scores, i) < 0)
			return true;
	return false;
}

/* With three classes and the background, only their range tells scores from offsets. */
static bool find_ssd(const struct decoding *decoding, struct pair *pair)
{
	for (size_t first = 0; first < 2; first++) {
		if (!find_pair(decoding, first, pair) || pair->values != BOX_VALUES ||
		    pair->classes < 2 || (pair->classes == BOX_VALUES && has_logits(pair->scores)))
			continue;
		pair->levels = &ssd_levels;
		return pair->rows == count_rows(decoding->frame, &ssd_levels);
	}
	return false;
}

static bool matches_ssd(struct decoding *decoding)
{
	const size_t given = decoding->options->anchor_count;
	size_t anchors = 0;
	struct pair pair;

	if (!is_requested(decoding) || !find_ssd(decoding, &pair))
		return false;
	for (size_t level = 0; level < MAX_LEVELS; level++)
		anchors += ssd_levels.anchors[level];
	if (given && given != anchors)
		set_problem(decoding, "%zu anchors do not fit an SSD with %zu", given, anchors);
	if (!given)
		decoding->assumption =
			"the SSD's anchors are not in the file, so they are TensorFlow's defaults; --anchors gives others";
	decoding->scores = pair.scores;
	decoding->classes = (struct classes){ .skip_background = true };
	return true;
}

static double ssd_scale(size_t level)
{
	return level < MAX_LEVELS ? SSD_MIN_SCALE + (SSD_MAX_SCALE - SSD_MIN_SCALE) *
							    (double)level / (MAX_LEVELS - 1) :
				    1;
}

/* In the input's pixels. */
static struct anchor ssd_anchor(const struct decoding *decoding, struct place place)
{
	static const double ratios[] = { 1, 2, 1.0 / 2, 3, 1.0 / 3, 1 };
	const struct frame *frame = decoding->frame;
	double scale = ssd_scale(place.level);

	if (decoding->options->anchor_count)
		return decoding->options->anchors[place.number];
	if (!place.number)
		scale = SSD_SMALLEST;
	if (place.in_cell == ARRAY_SIZE(ratios) - 1)
		scale = sqrt(scale * ssd_scale(place.level + 1));
	scale *= fmin(frame->input_width, frame->input_height);
	return (struct anchor){ .width = scale * sqrt(ratios[place.in_cell]),
				.height = scale / sqrt(ratios[place.in_cell]) };
}

static double offset(const struct pair *pair, size_t row, size_t index)
{
	return view_get(pair->offsets, row * pair->values + index);
}

static struct box ssd_box(const struct decoding *decoding, const struct pair *pair, size_t row)
{
	const struct place place = find_place(decoding->frame, pair->levels, row);
	const struct anchor anchor = ssd_anchor(decoding, place);
	const double width = anchor.width / decoding->frame->input_width,
		     height = anchor.height / decoding->frame->input_height;

	return box_around(place.x + offset(pair, row, 1) / SSD_CENTRE_STEPS * width,
			  place.y + offset(pair, row, 0) / SSD_CENTRE_STEPS * height,
			  exp(offset(pair, row, 3) / SSD_SIZE_STEPS) * width,
			  exp(offset(pair, row, 2) / SSD_SIZE_STEPS) * height);
}

static void decode_ssd(struct decoding *decoding, struct findings *findings)
{
	struct pair pair;
	bool is_logit;

	if (!find_ssd(decoding, &pair))
		return;
	is_logit = has_logits(pair.scores);
	for (size_t row = 0; row < pair.rows; row++) {
		struct finding detection =
			best_class(pair.scores, row * pair.classes + 1, 1, pair.classes - 1);

		if (is_logit)
			detection.score = logistic(detection.score);
		if (!(detection.score >= min_score(decoding, USUAL_SSD_SCORE)))
			continue;
		detection.row = row;
		detection.box = ssd_box(decoding, &pair, row);
		add_detection(decoding, findings, detection);
	}
	findings_suppress(findings, decoding->options->max_overlap, max_detections(decoding));
}

static bool find_mediapipe(const struct decoding *decoding, struct pair *pair)
{
	if (!find_pair(decoding, 0, pair) || (pair->classes != 1 && !find_pair(decoding, 1, pair)))
		return false;
	if (pair->classes != 1 || pair->values <= BOX_VALUES || pair->values % 2)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(mediapipe_levels); i++) {
		pair->levels = &mediapipe_levels[i];
		if (pair->rows == count_rows(decoding->frame, pair->levels))
			return true;
	}
	return false;
}

static bool matches_mediapipe(struct decoding *decoding)
{
	struct pair pair;

	if (!find_mediapipe(decoding, &pair))
		return false;
	decoding->scores = pair.scores;
	decoding->classes.count = 1;
	return true;
}

/* As shares of the input. */
static struct keypoint mediapipe_point(const struct frame *frame, const struct pair *pair,
				       size_t row, size_t index)
{
	const struct place place = find_place(frame, pair->levels, row);

	return (struct keypoint){ .x = place.x + offset(pair, row, index) / frame->input_width,
				  .y = place.y +
				       offset(pair, row, index + 1) / frame->input_height };
}

static void add_keypoints(const struct frame *frame, const struct pair *pair, struct finding *item)
{
	item->keypoint_count = (pair->values - BOX_VALUES) / 2;
	item->keypoints = allocate(item->keypoint_count, sizeof(*item->keypoints));
	for (size_t k = 0; k < item->keypoint_count; k++) {
		const struct keypoint point =
			mediapipe_point(frame, pair, item->row, BOX_VALUES + 2 * k);

		item->keypoints[k] = (struct keypoint){ .x = frame_x(frame, point.x),
							.y = frame_y(frame, point.y),
							.score = NAN };
	}
}

static void decode_mediapipe(struct decoding *decoding, struct findings *findings)
{
	const struct frame *frame = decoding->frame;
	struct pair pair;

	if (!find_mediapipe(decoding, &pair))
		return;
	for (size_t row = 0; row < pair.rows; row++) {
		const struct keypoint centre = mediapipe_point(frame, &pair, row, 0);
		const struct finding detection = {
			.score = logistic(view_get(pair.scores, row)),
			.row = row,
			.box = box_around(centre.x, centre.y,
					  offset(&pair, row, 2) / frame->input_width,
					  offset(&pair, row, 3) / frame->input_height),
		};

		if (detection.score >= min_score(decoding, USUAL_SSD_SCORE))
			add_detection(decoding, findings, detection);
	}
	findings_suppress(findings, decoding->options->max_overlap, max_detections(decoding));
	for (size_t i = 0; i < findings->count; i++)
		add_keypoints(frame, &pair, &findings->items[i]);
}

const struct head head_ssd_raw = {
	.name = "ssd-raw", .kind = FINDINGS_DETECTIONS, .matches = matches_ssd, .decode = decode_ssd
};
const struct head head_mediapipe = { .name = "mediapipe",
				     .kind = FINDINGS_DETECTIONS,
				     .matches = matches_mediapipe,
				     .decode = decode_mediapipe };
