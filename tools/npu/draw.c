/* SPDX-License-Identifier: MIT */
#include <math.h>
#include <stdlib.h>

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-function"
#include <stb_easy_font.h>
#pragma GCC diagnostic pop

#include "command.h"
#include "draw.h"
#include "report.h"

/* A line is one pixel wider, and text one size larger, for each so many pixels of the photo. */
#define PIXELS_A_PEN 450
#define TEXT_HEIGHT 12
#define TEXT_MARGIN 2
#define MAX_CAPTION 48
#define MAX_CAPTION_STROKES 1024
#define MIN_KEYPOINT_SCORE 0.2
#define DENSE_KEYPOINTS 100
#define SOLID 1.0
#define TINT 0.5

struct canvas {
	struct image *photo;
	const struct frame *frame;
	int pen;
};

/* What stb_easy_font writes: the corners of a stroke, clockwise from its top left. */
struct stroke {
	struct {
		float x, y, z;
		uint8_t colour[4];
	} corners[4];
};

/* Light enough for black text. */
static const uint8_t palette[][IMAGE_CHANNELS] = {
	{ 255, 214, 0 },  { 0, 224, 255 },   { 255, 112, 200 }, { 96, 240, 96 },
	{ 255, 144, 48 }, { 176, 152, 255 }, { 0, 232, 176 },	{ 255, 104, 104 },
	{ 200, 255, 64 }, { 104, 176, 255 }, { 240, 200, 160 },
};

/* From the nose over eyes and ears to the limbs. */
static const uint8_t coco_bones[][2] = {
	{ 0, 1 },  { 0, 2 },  { 1, 3 },	 { 2, 4 },   { 5, 6 },	 { 5, 7 },   { 7, 9 },	 { 6, 8 },
	{ 8, 10 }, { 5, 11 }, { 6, 12 }, { 11, 12 }, { 11, 13 }, { 13, 15 }, { 12, 14 }, { 14, 16 },
};

static const uint8_t *colour_of(size_t number)
{
	return palette[number == NO_CLASS ? 0 : number % ARRAY_SIZE(palette)];
}

static void blend(const struct canvas *canvas, uint32_t x, uint32_t y, const uint8_t *colour,
		  double opacity)
{
	uint8_t *pixel = image_pixel(canvas->photo, x, y);

	for (size_t c = 0; c < IMAGE_CHANNELS; c++)
		pixel[c] = (uint8_t)lround(pixel[c] + (colour[c] - pixel[c]) * opacity);
}

static uint32_t clamp_place(double place, uint32_t limit)
{
	return (uint32_t)fmin(fmax(round(place), 0), limit);
}

/* The whole pixels of a box that are in the photo. */
struct area {
	uint32_t left, top, right, bottom;
};

static struct area area_of(const struct canvas *canvas, struct box box)
{
	const struct image *photo = canvas->photo;

	return (struct area){ .left = clamp_place(box.left, photo->width),
			      .top = clamp_place(box.top, photo->height),
			      .right = clamp_place(box.right, photo->width),
			      .bottom = clamp_place(box.bottom, photo->height) };
}

static void fill(const struct canvas *canvas, struct box box, const uint8_t *colour)
{
	const struct area area = area_of(canvas, box);

	for (uint32_t y = area.top; y < area.bottom; y++)
		for (uint32_t x = area.left; x < area.right; x++)
			blend(canvas, x, y, colour, SOLID);
}

/* With round ends and soft edges. From a point to itself it is a dot. */
static void draw_line(const struct canvas *canvas, const struct keypoint *a,
		      const struct keypoint *b, double radius, const uint8_t *colour)
{
	const struct box start = box_around(a->x, a->y, 2 * radius + 2, 2 * radius + 2);
	const struct box end = box_around(b->x, b->y, 2 * radius + 2, 2 * radius + 2);
	const struct area area = area_of(canvas, box_union(&start, &end));
	const double dx = b->x - a->x, dy = b->y - a->y, square = fmax(dx * dx + dy * dy, 1e-9);

	for (uint32_t y = area.top; y < area.bottom; y++) {
		for (uint32_t x = area.left; x < area.right; x++) {
			double u = x + 0.5 - a->x, v = y + 0.5 - a->y;
			double along = fmin(fmax((u * dx + v * dy) / square, 0), 1);
			double cover = radius + 0.5 - hypot(u - along * dx, v - along * dy);

			if (cover > 0)
				blend(canvas, x, y, colour, fmin(cover, 1));
		}
	}
}

static void draw_outline(const struct canvas *canvas, struct box box, const uint8_t *colour)
{
	const double width = canvas->pen + 1;
	struct box sides[] = { box, box, box, box };

	sides[0].right = box.left + width;
	sides[1].bottom = box.top + width;
	sides[2].left = box.right - width;
	sides[3].top = box.bottom - width;
	for (size_t i = 0; i < ARRAY_SIZE(sides); i++)
		fill(canvas, sides[i], colour);
}

static bool is_in_font(const char *text)
{
	for (; *text; text++)
		if (*text < ' ' || *text > '~')
			return false;
	return true;
}

static int caption_height(const struct canvas *canvas)
{
	return TEXT_HEIGHT * canvas->pen;
}

/* Its top left is at x and y, or as near as keeps it in the photo. */
static void draw_caption(const struct canvas *canvas, double x, double y, char *text,
			 const uint8_t *colour)
{
	static const uint8_t black[IMAGE_CHANNELS];
	const int pen = canvas->pen, width = (stb_easy_font_width(text) + 2 * TEXT_MARGIN) * pen;
	struct stroke *strokes = allocate(MAX_CAPTION_STROKES, sizeof(*strokes));
	int count = stb_easy_font_print(TEXT_MARGIN, TEXT_MARGIN, text, NULL, strokes,
					MAX_CAPTION_STROKES * sizeof(*strokes));

	x = round(fmax(fmin(x, (double)canvas->photo->width - width), 0));
	y = round(fmax(y, 0));
	fill(canvas,
	     (struct box){ .left = x,
			   .top = y,
			   .right = x + width,
			   .bottom = y + caption_height(canvas) },
	     colour);
	for (int i = 0; i < count; i++)
		fill(canvas,
		     (struct box){ .left = x + strokes[i].corners[0].x * pen,
				   .top = y + strokes[i].corners[0].y * pen,
				   .right = x + strokes[i].corners[2].x * pen,
				   .bottom = y + strokes[i].corners[2].y * pen },
		     black);
	free(strokes);
}

/* The font has only ASCII, so another label gives way to the class's number. */
static void name_class(char *caption, const struct labels *labels, size_t number)
{
	const char *name = labels_name(labels, number);

	if (name && is_in_font(name))
		append(caption, MAX_CAPTION, "%.32s ", name);
	else if (number != NO_CLASS)
		append(caption, MAX_CAPTION, "class %zu ", number);
}

/* Where the middle of a pixel lies in a grid over the input, in cells. */
static double grid_place(uint32_t pixel, double start, double end, uint32_t cells)
{
	return (pixel + 0.5 - start) / (end - start) * cells;
}

/* Bilinear. */
static double mask_value(const struct findings *findings, const float *mask, double u, double v)
{
	const size_t width = findings->grid_width, height = findings->grid_height;
	const double x = fmin(fmax(u - 0.5, 0), (double)width - 1),
		     y = fmin(fmax(v - 0.5, 0), (double)height - 1);
	const float *upper = mask + (size_t)y * width, *lower = mask + (size_t)ceil(y) * width;
	const size_t left = (size_t)x, right = (size_t)ceil(x);
	const double across = x - floor(x), down = y - floor(y);

	return (upper[left] * (1 - across) + upper[right] * across) * (1 - down) +
	       (lower[left] * (1 - across) + lower[right] * across) * down;
}

static bool covers(const struct findings *findings, const struct finding *item, double u, double v)
{
	if (item->mask)
		return mask_value(findings, item->mask, u, v) > 0;
	return findings->class_map[(size_t)clamp_place(floor(v), findings->grid_height - 1) *
					   findings->grid_width +
				   clamp_place(floor(u), findings->grid_width - 1)] ==
	       item->class_number;
}

static void draw_mask(const struct canvas *canvas, const struct findings *findings,
		      const struct finding *item)
{
	const struct area area = area_of(canvas, item->box);
	const struct box *input = &canvas->frame->input;

	for (uint32_t y = area.top; y < area.bottom; y++) {
		double v = grid_place(y, input->top, input->bottom, findings->grid_height);

		for (uint32_t x = area.left; x < area.right; x++)
			if (covers(findings, item,
				   grid_place(x, input->left, input->right, findings->grid_width),
				   v))
				blend(canvas, x, y, colour_of(item->class_number), TINT);
	}
}

static bool is_shown(const struct keypoint *point)
{
	return !(point->score < MIN_KEYPOINT_SCORE) && isfinite(point->x + point->y);
}

static void draw_keypoints(const struct canvas *canvas, const struct finding *item)
{
	const double radius =
		item->keypoint_count > DENSE_KEYPOINTS ? canvas->pen : 2.0 * canvas->pen + 1;
	const struct keypoint *points = item->keypoints;

	for (size_t i = 0; item->keypoint_count == COCO_KEYPOINTS && i < ARRAY_SIZE(coco_bones);
	     i++) {
		const struct keypoint *a = &points[coco_bones[i][0]],
				      *b = &points[coco_bones[i][1]];

		if (is_shown(a) && is_shown(b))
			draw_line(canvas, a, b, canvas->pen, colour_of(1));
	}
	for (size_t k = 0; k < item->keypoint_count; k++)
		if (is_shown(&points[k]))
			draw_line(canvas, &points[k], &points[k], radius, colour_of(3));
}

/* Class 0 is the background. The others are named in a legend. */
static void draw_segments(const struct canvas *canvas, const struct findings *findings,
			  const struct labels *labels)
{
	double y = 0;

	for (size_t i = 0; i < findings->count; i++)
		if (findings->items[i].class_number)
			draw_mask(canvas, findings, &findings->items[i]);
	for (size_t i = 0; i < findings->count; i++) {
		const struct finding *item = &findings->items[i];
		char caption[MAX_CAPTION] = "";

		if (!item->class_number)
			continue;
		name_class(caption, labels, item->class_number);
		append(caption, sizeof(caption), "%.1f%%", item->score * 100);
		draw_caption(canvas, 0, y, caption, colour_of(item->class_number));
		y += caption_height(canvas);
	}
}

/* Captions come last, and the best on top. */
static void draw_detections(const struct canvas *canvas, const struct findings *findings,
			    const struct labels *labels)
{
	for (size_t i = findings->count; i-- > 0;) {
		const struct finding *item = &findings->items[i];

		if (item->mask)
			draw_mask(canvas, findings, item);
		if (item->class_number != NO_CLASS)
			draw_outline(canvas, item->box, colour_of(item->class_number));
		draw_keypoints(canvas, item);
	}
	for (size_t i = findings->count; i-- > 0;) {
		const struct finding *item = &findings->items[i];
		char caption[MAX_CAPTION] = "";

		if (item->class_number == NO_CLASS)
			continue;
		name_class(caption, labels, item->class_number);
		append(caption, sizeof(caption), "%.2f", item->score);
		draw_caption(canvas, item->box.left, item->box.top - caption_height(canvas),
			     caption, colour_of(item->class_number));
	}
}

void draw_findings(struct image *photo, const struct frame *frame, const struct findings *findings,
		   const struct labels *labels)
{
	const struct canvas canvas = { .photo = photo,
				       .frame = frame,
				       .pen = (int)ceil(sqrt((double)photo->width * photo->height) /
							PIXELS_A_PEN) };

	if (findings->kind == FINDINGS_SEGMENTS)
		draw_segments(&canvas, findings, labels);
	else
		draw_detections(&canvas, findings, labels);
}
