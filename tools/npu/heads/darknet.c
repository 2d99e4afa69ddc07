/* SPDX-License-Identifier: MIT */
/*
 * Darknet's YOLO layers, as in v3 and its tiny forms: each output is a grid, whose cells have
 * logits for each of some anchors. The anchors' sizes are in Darknet's .cfg file, and not in the
 * model.
 */
#include <math.h>

#include "head.h"

#define USUAL_ANCHORS_A_CELL 3
#define MIN_STRIDE 4
#define MAX_GRIDS 4

enum {
	CENTRE_X,
	CENTRE_Y,
	WIDTH,
	HEIGHT,
	OBJECTNESS,
	FIRST_CLASS
};

struct grid {
	const struct tensor_view *output;
	size_t across, down, channels;
	bool is_planar;
};

static bool find_grid(const struct frame *frame, const struct tensor_view *output,
		      struct grid *grid)
{
	const int32_t *dims = output->info.shape.dims;

	if (!is_one_item(output, 4) || !tensor_is_real(&output->info))
		return false;
	for (int planar = 0; planar < 2; planar++) {
		size_t stride = frame->input_width / dims[2 + planar];

		*grid = (struct grid){ .output = output,
				       .across = dims[2 + planar],
				       .down = dims[1 + planar],
				       .channels = dims[planar ? 1 : 3],
				       .is_planar = planar };
		if (stride >= MIN_STRIDE && !(stride & (stride - 1)) &&
		    stride * grid->across == frame->input_width &&
		    stride * grid->down == frame->input_height)
			return true;
	}
	return false;
}

/* They have equal channels, and sizes of their own. */
static bool find_grids(const struct decoding *decoding, struct grid *grids)
{
	if (decoding->output_count > MAX_GRIDS)
		return false;
	for (size_t k = 0; k < decoding->output_count; k++) {
		if (!find_grid(decoding->frame, &decoding->outputs[k], &grids[k]))
			return false;
		for (size_t other = 0; other < k; other++)
			if (grids[other].channels != grids[k].channels ||
			    grids[other].across == grids[k].across)
				return false;
	}
	return true;
}

static bool matches(struct decoding *decoding)
{
	const size_t given = decoding->options->anchor_count, count = decoding->output_count;
	struct grid grids[MAX_GRIDS] = { 0 };
	size_t anchors;

	/* One grid alone is more often a map of segments or features. */
	if (!find_grids(decoding, grids) || (count == 1 && !given && !decoding->options->head))
		return false;
	anchors = given ? given / count : USUAL_ANCHORS_A_CELL;
	if (given % count || !anchors || grids[0].channels % anchors ||
	    grids[0].channels / anchors <= FIRST_CLASS) {
		if (given)
			set_problem(decoding, "%zu anchors do not fit %zu grids of %zu channels",
				    given, count, grids[0].channels);
		return given;
	}
	decoding->scores = decoding->outputs;
	decoding->classes.count = grids[0].channels / anchors - FIRST_CLASS;
	if (!given)
		set_problem(
			decoding,
			"the outputs are the grids of a Darknet YOLO, whose anchors are not in the file; give the %zu of its .cfg file as --anchors W,H,...",
			anchors * count);
	return true;
}

static size_t channel_index(const struct grid *grid, size_t cell, size_t index)
{
	return grid->is_planar ? index * grid->across * grid->down + cell :
				 cell * grid->channels + index;
}

static double channel(const struct grid *grid, size_t cell, size_t index)
{
	return view_get(grid->output, channel_index(grid, cell, index));
}

static void decode_anchor(const struct decoding *decoding, const struct grid *grid, size_t cell,
			  size_t first, struct anchor anchor, struct findings *findings)
{
	const double objectness = logistic(channel(grid, cell, first + OBJECTNESS));
	const size_t column = cell % grid->across, line = cell / grid->across;
	struct finding detection =
		best_class(grid->output, channel_index(grid, cell, first + FIRST_CLASS),
			   channel_index(grid, 0, 1), decoding->classes.count);
	double x, y, width, height;

	detection.row = findings->count;
	detection.score = objectness * logistic(detection.score);
	if (!(detection.score >= min_score(decoding, USUAL_SCORE)))
		return;
	x = ((double)column + logistic(channel(grid, cell, first + CENTRE_X))) /
	    (double)grid->across;
	y = ((double)line + logistic(channel(grid, cell, first + CENTRE_Y))) / (double)grid->down;
	width = anchor.width * exp(channel(grid, cell, first + WIDTH)) /
		decoding->frame->input_width;
	height = anchor.height * exp(channel(grid, cell, first + HEIGHT)) /
		 decoding->frame->input_height;
	detection.box = box_around(x, y, width, height);
	add_detection(decoding, findings, detection);
}

static void decode(struct decoding *decoding, struct findings *findings)
{
	const size_t count = decoding->output_count,
		     anchors = decoding->options->anchor_count / count;
	struct grid grids[MAX_GRIDS];

	if (!find_grids(decoding, grids))
		return;
	for (size_t k = 0; k < count; k++) {
		const struct anchor *sizes = decoding->options->anchors;
		const struct grid *grid = &grids[k];

		/* The finest grid has the smallest anchors. */
		for (size_t other = 0; other < count; other++)
			sizes += grids[other].across > grid->across ? anchors : 0;
		for (size_t cell = 0; cell < grid->across * grid->down; cell++)
			for (size_t i = 0; i < anchors; i++)
				decode_anchor(decoding, grid, cell, i * grid->channels / anchors,
					      sizes[i], findings);
	}
	findings_suppress(findings, decoding->options->max_overlap, max_detections(decoding));
}

const struct head head_darknet = {
	.name = "darknet", .kind = FINDINGS_DETECTIONS, .matches = matches, .decode = decode
};
