/* SPDX-License-Identifier: MIT */
/*
 * YOLO heads that are one table, with a row for each candidate:
 *   yolov5   [1,N,C]  centre, size, objectness, each class's score. Also v6, v7 and YOLOX
 *   yolov8   [1,C,N]  centre, size, each class's score. Also v9 and 11
 *   yolov10  [1,N,C]  corners, score, class: already the best. Also any export with NMS inside
 * Keypoints or the weights of a mask may follow, whose prototypes are then another output.
 */
#include <math.h>
#include <stdlib.h>

#include "command.h"
#include "head.h"
#include "metadata.h"
#include "report.h"

#define BOX_COLUMNS 4
#define ANCHORS_A_CELL 3
#define PROTOTYPE_STRIDE 4
/* Quantisation can take a score a little past 0 or 1. */
#define SCORE_SLACK 0.02

/* A grid's stride doubles from the first to the last. */
static const struct pyramid {
	uint32_t first, last;
} pyramids[] = { { 8, 32 }, { 8, 64 }, { 4, 32 }, { 16, 32 } };

struct table {
	const struct tensor_view *output;
	size_t rows, columns;
	bool is_transposed;
	const struct pyramid *pyramid; /* if each cell of it has one row */

	size_t first_class, first_extra; /* columns */
	size_t keypoints, keypoint_columns;
	const struct tensor_view *prototypes;
	size_t prototype_count;
	bool has_planar_prototypes;
};

/* How coordinates become shares of the input. */
struct unit {
	double x, y;
};

static size_t cell_index(const struct table *table, size_t row, size_t column)
{
	return table->is_transposed ? column * table->rows + row : row * table->columns + column;
}

static double cell(const struct table *table, size_t row, size_t column)
{
	return view_get(table->output, cell_index(table, row, column));
}

static const struct pyramid *find_pyramid(const struct frame *frame, size_t rows, size_t anchors)
{
	for (size_t i = 0; i < ARRAY_SIZE(pyramids); i++) {
		size_t cells = 0;

		for (uint32_t stride = pyramids[i].first; stride <= pyramids[i].last; stride *= 2)
			cells += cells_along(frame->input_width, stride) *
				 cells_along(frame->input_height, stride);
		if (cells * anchors == rows)
			return &pyramids[i];
	}
	return NULL;
}

static bool is_prototype_grid(const struct frame *frame, const int32_t *dims)
{
	return (size_t)dims[0] == cells_along(frame->input_height, PROTOTYPE_STRIDE) &&
	       (size_t)dims[1] == cells_along(frame->input_width, PROTOTYPE_STRIDE);
}

/* The table is the one output of rank 3. */
static bool find_outputs(const struct decoding *decoding, struct table *table)
{
	*table = (struct table){ 0 };
	for (size_t k = 0; k < decoding->output_count; k++) {
		const struct tensor_view *output = &decoding->outputs[k];
		const int32_t *dims = output->info.shape.dims;

		if (is_one_item(output, 3)) {
			if (table->output)
				return false;
			table->output = output;
			table->rows = dims[1];
			table->columns = dims[2];
		} else if (is_one_item(output, 4)) {
			bool is_planar = !is_prototype_grid(decoding->frame, dims + 1);

			if (!is_prototype_grid(decoding->frame, dims + 1 + is_planar))
				continue;
			table->prototypes = output;
			table->prototype_count = dims[is_planar ? 1 : 3];
			table->has_planar_prototypes = is_planar;
		}
	}
	return table->output && tensor_is_real(&table->output->info);
}

/* Ultralytics' ONNX files state them as "[17, 3]". Returns whether anything does. */
static bool find_keypoints(const struct decoding *decoding, struct table *table)
{
	const char *shape = metadata_property(decoding->inference, "kpt_shape");
	char *end;

	table->keypoint_columns = 3;
	if (decoding->options->keypoints >= 0) {
		table->keypoints = decoding->options->keypoints;
		return true;
	}
	if (!shape || !*shape)
		return metadata_property(decoding->inference, "names") != NULL;
	table->keypoints = (uint16_t)strtoul(shape + 1, &end, 10);
	if (*end == ',' && strtoul(end + 1, NULL, 10) == 2)
		table->keypoint_columns = 2;
	return true;
}

static size_t extra_columns(const struct table *table)
{
	return table->prototype_count + table->keypoints * table->keypoint_columns;
}

/* The classes have the columns that nothing else has. */
static bool find_classes(struct decoding *decoding, struct table *table, size_t first_class)
{
	const bool knows_keypoints = find_keypoints(decoding, table);

	if (table->columns <= first_class + extra_columns(table))
		return false;
	table->first_class = first_class;
	table->first_extra = table->columns - extra_columns(table);
	decoding->scores = table->output;
	decoding->classes.count = table->first_extra - first_class;
	if (!knows_keypoints && decoding->classes.count == 1 + COCO_KEYPOINTS * 3)
		set_problem(
			decoding,
			"the YOLO head has either %zu classes, or one with %d keypoints; give --keypoints 0 or --keypoints %d",
			decoding->classes.count, COCO_KEYPOINTS, COCO_KEYPOINTS);
	return true;
}

static bool find_yolov5(struct decoding *decoding, struct table *table)
{
	if (!find_outputs(decoding, table))
		return false;
	table->pyramid = find_pyramid(decoding->frame, table->rows, 1);
	if (!table->pyramid && !find_pyramid(decoding->frame, table->rows, ANCHORS_A_CELL) &&
	    !decoding->options->head)
		return false;
	return find_classes(decoding, table, BOX_COLUMNS + 1);
}

/* With its rows first it looks like yolov5, so that takes --head. */
static bool find_yolov8(struct decoding *decoding, struct table *table)
{
	if (!find_outputs(decoding, table))
		return false;
	if (find_pyramid(decoding->frame, table->columns, 1))
		table->is_transposed = true;
	else if (decoding->options->head)
		table->is_transposed = !find_pyramid(decoding->frame, table->rows, 1) &&
				       table->columns > table->rows;
	else
		return false;
	if (table->is_transposed) {
		table->rows = table->output->info.shape.dims[2];
		table->columns = table->output->info.shape.dims[1];
	}
	return find_classes(decoding, table, BOX_COLUMNS);
}

static bool is_score(double value)
{
	return value >= -SCORE_SLACK && value <= 1 + SCORE_SLACK;
}

static bool find_yolov10(struct decoding *decoding, struct table *table)
{
	if (!find_outputs(decoding, table) ||
	    decoding->output_count != 1u + (table->prototypes != NULL))
		return false;
	table->first_extra = BOX_COLUMNS + 2;
	if (!find_keypoints(decoding, table) && !table->prototypes &&
	    table->columns > table->first_extra)
		table->keypoints = (table->columns - table->first_extra) / table->keypoint_columns;
	if (table->columns != table->first_extra + extra_columns(table))
		return false;
	for (size_t row = 0; row < table->rows; row++) {
		double number = cell(table, row, BOX_COLUMNS + 1);

		if (!is_score(cell(table, row, BOX_COLUMNS)) ||
		    !(number >= 0 && number <= INT32_MAX) || number != floor(number))
			return false;
	}
	decoding->scores = table->output;
	decoding->classes.count = 0;
	return true;
}

/* ONNX exports have pixels, and TFLite exports shares, but not always in both boxes and keypoints.
 */
static struct unit find_unit(const struct decoding *decoding, const struct table *table,
			     size_t column)
{
	double sum = 0, count = 0;

	/* Rows of zeros fill up a table of the best. */
	for (size_t row = 0; row < table->rows; row++) {
		sum += cell(table, row, column);
		count += cell(table, row, column) != 0;
	}
	if (sum > count * MAX_SHARE)
		return (struct unit){ .x = 1.0 / decoding->frame->input_width,
				      .y = 1.0 / decoding->frame->input_height };
	return (struct unit){ .x = 1, .y = 1 };
}

/* YOLOX counts a centre from its own cell, so the centres do not grow across the finest grid. */
static bool counts_from_cells(const struct frame *frame, const struct table *table)
{
	size_t across, down;
	double growth = 0;

	if (!table->pyramid)
		return false;
	across = cells_along(frame->input_width, table->pyramid->first);
	down = cells_along(frame->input_height, table->pyramid->first);
	for (size_t y = 0; y < down; y++)
		growth += cell(table, (y + 1) * across - 1, 0) - cell(table, y * across, 0);
	return growth < (double)down / 2;
}

static struct box centred_box(double x, double y, double width, double height, struct unit unit)
{
	return box_around(x * unit.x, y * unit.y, width * unit.x, height * unit.y);
}

static struct box box_from_cell(const struct frame *frame, const struct table *table, size_t row)
{
	size_t index = row;

	for (uint32_t stride = table->pyramid->first;; stride *= 2) {
		const size_t across = cells_along(frame->input_width, stride), y = index / across;
		const size_t down = cells_along(frame->input_height, stride);

		if (y < down)
			return centred_box(
				cell(table, row, 0) + (double)(index % across),
				cell(table, row, 1) + (double)y, exp(cell(table, row, 2)),
				exp(cell(table, row, 3)),
				(struct unit){ .x = (double)stride / frame->input_width,
					       .y = (double)stride / frame->input_height });
		index -= across * down;
	}
}

static void add_keypoints(const struct decoding *decoding, const struct table *table,
			  struct findings *findings)
{
	const size_t first = table->first_extra + table->prototype_count;
	const struct unit unit = find_unit(decoding, table, first);

	for (size_t i = 0; i < findings->count; i++) {
		struct finding *item = &findings->items[i];

		item->keypoint_count = table->keypoints;
		item->keypoints = allocate(table->keypoints, sizeof(*item->keypoints));
		for (size_t k = 0, column = first; k < table->keypoints;
		     k++, column += table->keypoint_columns)
			item->keypoints[k] = (struct keypoint){
				.x = frame_x(decoding->frame,
					     cell(table, item->row, column) * unit.x),
				.y = frame_y(decoding->frame,
					     cell(table, item->row, column + 1) * unit.y),
				.score = table->keypoint_columns == 3 ?
						 cell(table, item->row, column + 2) :
						 NAN
			};
	}
}

/* A mask is a weighted sum of the prototypes. */
static void add_masks(const struct decoding *decoding, const struct table *table,
		      struct findings *findings)
{
	const size_t count = table->prototype_count,
		     cells = tensor_elements(&table->prototypes->info) / count;
	float *prototype = allocate(cells, sizeof(*prototype));

	findings->grid_width = cells_along(decoding->frame->input_width, PROTOTYPE_STRIDE);
	findings->grid_height = cells_along(decoding->frame->input_height, PROTOTYPE_STRIDE);
	for (size_t i = 0; i < findings->count; i++)
		findings->items[i].mask = allocate(cells, sizeof(float));
	for (size_t k = 0; k < count && findings->count; k++) {
		for (size_t at = 0; at < cells; at++)
			prototype[at] = (float)view_get(
				table->prototypes,
				table->has_planar_prototypes ? k * cells + at : at * count + k);
		for (size_t i = 0; i < findings->count; i++) {
			const struct finding *item = &findings->items[i];
			const float weight = (float)cell(table, item->row, table->first_extra + k);

			for (size_t at = 0; at < cells; at++)
				item->mask[at] += weight * prototype[at];
		}
	}
	free(prototype);
}

static void add_extras(const struct decoding *decoding, const struct table *table,
		       struct findings *findings)
{
	if (table->keypoints)
		add_keypoints(decoding, table, findings);
	if (table->prototypes)
		add_masks(decoding, table, findings);
}

static void decode_candidates(struct decoding *decoding, const struct table *table,
			      struct findings *findings)
{
	const struct unit unit = find_unit(decoding, table, 0);
	const bool from_cells = counts_from_cells(decoding->frame, table);
	const double least = min_score(decoding, USUAL_SCORE);

	for (size_t row = 0; row < table->rows; row++) {
		const double objectness =
			table->first_class > BOX_COLUMNS ? cell(table, row, BOX_COLUMNS) : 1;
		struct finding detection;

		if (is_score(objectness) && objectness < least)
			continue;
		detection = best_class(table->output, cell_index(table, row, table->first_class),
				       cell_index(table, 0, 1), decoding->classes.count);
		detection.row = row;
		if (!is_score(objectness) || !is_score(detection.score)) {
			set_problem(
				decoding,
				"the YOLO head has a score of %g; if it has keypoints, give --keypoints",
				is_score(objectness) ? detection.score : objectness);
			return;
		}
		detection.score *= objectness;
		if (detection.score < least)
			continue;
		if (from_cells)
			detection.box = box_from_cell(decoding->frame, table, row);
		else
			detection.box = centred_box(cell(table, row, 0), cell(table, row, 1),
						    cell(table, row, 2), cell(table, row, 3), unit);
		add_detection(decoding, findings, detection);
	}
	findings_suppress(findings, decoding->options->max_overlap, max_detections(decoding));
	add_extras(decoding, table, findings);
}

static bool matches_yolov5(struct decoding *decoding)
{
	return find_yolov5(decoding, &(struct table){ 0 });
}

static bool matches_yolov8(struct decoding *decoding)
{
	return find_yolov8(decoding, &(struct table){ 0 });
}

static bool matches_yolov10(struct decoding *decoding)
{
	return find_yolov10(decoding, &(struct table){ 0 });
}

static void decode_yolov5(struct decoding *decoding, struct findings *findings)
{
	struct table table;

	if (find_yolov5(decoding, &table))
		decode_candidates(decoding, &table, findings);
}

static void decode_yolov8(struct decoding *decoding, struct findings *findings)
{
	struct table table;

	if (find_yolov8(decoding, &table))
		decode_candidates(decoding, &table, findings);
}

static void decode_yolov10(struct decoding *decoding, struct findings *findings)
{
	struct table table;
	struct unit unit;

	if (!find_yolov10(decoding, &table))
		return;
	unit = find_unit(decoding, &table, 2);
	for (size_t row = 0; row < table.rows; row++) {
		const struct finding detection = {
			.class_number = (size_t)cell(&table, row, BOX_COLUMNS + 1),
			.score = cell(&table, row, BOX_COLUMNS),
			.row = row,
			.box = { .left = cell(&table, row, 0) * unit.x,
				 .top = cell(&table, row, 1) * unit.y,
				 .right = cell(&table, row, 2) * unit.x,
				 .bottom = cell(&table, row, 3) * unit.y },
		};

		if (detection.score >= min_score(decoding, USUAL_SCORE))
			add_detection(decoding, findings, detection);
	}
	findings_sort(findings, 0);
	findings_cut(findings, max_detections(decoding));
	add_extras(decoding, &table, findings);
}

const struct head head_yolov5 = { .name = "yolov5",
				  .kind = FINDINGS_DETECTIONS,
				  .matches = matches_yolov5,
				  .decode = decode_yolov5 };
const struct head head_yolov8 = { .name = "yolov8",
				  .kind = FINDINGS_DETECTIONS,
				  .matches = matches_yolov8,
				  .decode = decode_yolov8 };
const struct head head_yolov10 = { .name = "yolov10",
				   .kind = FINDINGS_DETECTIONS,
				   .matches = matches_yolov10,
				   .decode = decode_yolov10 };
