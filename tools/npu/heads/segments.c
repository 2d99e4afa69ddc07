/* SPDX-License-Identifier: MIT */
/*
 * A segmenter: output 0 is a grid with the input's proportions. Each cell has its class's number, a
 * score for each class, or one score that tells an object from the background.
 */
#include <math.h>
#include <stdlib.h>

#include "head.h"
#include "report.h"

#define MIN_SIDE 4
#define MAX_CLASSES 65536

struct map {
	size_t width, height, channels;
	bool is_planar;
};

static bool has_proportions(const struct frame *frame, const struct map *map)
{
	const double height = (double)map->width * frame->input_height / frame->input_width;

	return map->width >= MIN_SIDE && map->height >= MIN_SIDE &&
	       map->width <= frame->input_width && fabs(height - (double)map->height) <= 1;
}

static bool find_map(const struct decoding *decoding, struct map *map)
{
	const struct tensor_view *output = decoding->outputs;
	const int32_t *dims = output->info.shape.dims;
	struct map planar;

	if (!is_one_item(output, 3) && !is_one_item(output, 4))
		return false;
	*map = (struct map){ .height = dims[1],
			     .width = dims[2],
			     .channels = is_one_item(output, 4) ? dims[3] : 1 };
	if (!is_one_item(output, 4))
		return has_proportions(decoding->frame, map);
	planar = (struct map){
		.channels = dims[1], .height = dims[2], .width = dims[3], .is_planar = true
	};
	if (has_proportions(decoding->frame, &planar) &&
	    (!has_proportions(decoding->frame, map) || planar.channels < map->channels))
		*map = planar;
	return has_proportions(decoding->frame, map);
}

static bool has_numbers(const struct decoding *decoding, const struct map *map)
{
	return map->channels == 1 && !tensor_is_real(&decoding->outputs->info);
}

/* Scores may as well be a picture, depths or features. */
static bool matches(struct decoding *decoding)
{
	struct map map;

	if (!find_map(decoding, &map))
		return false;
	decoding->scores = decoding->outputs;
	if (has_numbers(decoding, &map)) {
		decoding->classes.count = 0;
		return is_requested(decoding) ||
		       npu_type_size(decoding->outputs->info.type) >= sizeof(int32_t);
	}
	decoding->classes.count = map.channels == 1 ? 2 : map.channels;
	return is_requested(decoding);
}

/* A lone score is a probability, unless one of them shows that they are logits. */
static double find_threshold(const struct tensor_view *output, size_t cells)
{
	for (size_t cell = 0; cell < cells; cell++)
		if (view_get(output, cell) < 0)
			return 0;
	return 0.5;
}

static size_t best_channel(const struct tensor_view *output, const struct map *map, size_t cell)
{
	if (map->is_planar)
		return best_class(output, cell, map->width * map->height, map->channels)
			.class_number;
	return best_class(output, cell * map->channels, 1, map->channels).class_number;
}

static bool fill_map(struct decoding *decoding, const struct map *map, uint32_t *numbers)
{
	const struct tensor_view *output = decoding->outputs;
	const size_t cells = map->width * map->height;
	const bool is_binary = map->channels == 1 && !has_numbers(decoding, map);
	const double threshold = is_binary ? find_threshold(output, cells) : 0;

	for (size_t cell = 0; cell < cells; cell++) {
		double number = map->channels > 1 ? (double)best_channel(output, map, cell) :
						    view_get(output, cell);

		if (is_binary)
			number = number > threshold;
		if (number < 0 || number >= MAX_CLASSES) {
			set_problem(decoding,
				    "the map of segments has class %.0f; classes go from 0 to %d",
				    number, MAX_CLASSES - 1);
			return false;
		}
		numbers[cell] = (uint32_t)number;
	}
	return true;
}

/* A segment for each class that the photo has. Cells on the padding do not count. */
static void measure_segments(const struct frame *frame, struct findings *findings)
{
	const double width = findings->grid_width, height = findings->grid_height;
	uint32_t *places = allocate(MAX_CLASSES, sizeof(*places)); /* among the findings, from 1 */

	for (uint32_t y = 0; y < findings->grid_height; y++) {
		for (uint32_t x = 0; x < findings->grid_width; x++) {
			const struct box cell =
				frame_box(frame, (struct box){ .left = x / width,
							       .top = y / height,
							       .right = (x + 1) / width,
							       .bottom = (y + 1) / height });
			const uint32_t number =
				findings->class_map[(size_t)y * findings->grid_width + x];
			struct finding *segment;

			/* Rounding leaves slivers at the padding's edge. */
			if (box_area(&cell) < box_area(&frame->input) / width / height * 1e-6)
				continue;
			if (!places[number]) {
				findings_add(findings, (struct finding){ .class_number = number,
									 .box = cell });
				places[number] = findings->count;
			}
			segment = &findings->items[places[number] - 1];
			segment->box = box_union(&segment->box, &cell);
			segment->score += box_area(&cell) / frame->width / frame->height;
		}
	}
	free(places);
}

static void decode(struct decoding *decoding, struct findings *findings)
{
	struct map map;

	if (!find_map(decoding, &map))
		return;
	findings->grid_width = map.width;
	findings->grid_height = map.height;
	findings->class_map = allocate(map.width * map.height, sizeof(*findings->class_map));
	if (!fill_map(decoding, &map, findings->class_map))
		return;
	measure_segments(decoding->frame, findings);
	findings_sort(findings, 0);
	findings_cut(findings, max_detections(decoding));
}

const struct head head_segments = {
	.name = "segments", .kind = FINDINGS_SEGMENTS, .matches = matches, .decode = decode
};
