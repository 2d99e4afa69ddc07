/* SPDX-License-Identifier: MIT */
#include <stdlib.h>
#include <string.h>

#include <libexif/exif-data.h>

#include "command.h"
#include "image.h"
#include "report.h"

#define ALPHA 3
#define OPAQUE 255
/* A picture whose mean luma is above this would hardly show on white. */
#define LIGHT 192

/* By EXIF orientation. */
static const struct turn turns[] = {
	[2] = { false, true, false }, [3] = { false, true, true }, [4] = { false, false, true },
	[5] = { true, false, false }, [6] = { true, false, true }, [7] = { true, true, true },
	[8] = { true, true, false },
};

int image_set_stored_size(struct image *image, const struct file *file, uint32_t width,
			  uint32_t height)
{
	if (!width || !height || (uint64_t)width * height > IMAGE_MAX_PIXELS)
		return fail("%s: the image is %ux%u; it must have from 1 to %u pixels", file->path,
			    width, height, IMAGE_MAX_PIXELS);
	image->stored_width = width;
	image->stored_height = height;
	return 0;
}

void image_allocate(struct image *image, uint32_t width, uint32_t height)
{
	image->width = width;
	image->height = height;
	image->pixels = allocate((size_t)width * height, IMAGE_CHANNELS);
}

int image_flatten(struct image *image, const struct file *file)
{
	size_t pixels = (size_t)image->width * image->height;
	uint64_t cover = 0, light = 0;
	unsigned int background;

	for (size_t i = 0; i < pixels; i++) {
		const uint8_t *rgba = image->pixels + i * IMAGE_RGBA_CHANNELS;

		cover += rgba[ALPHA];
		light += (uint64_t)rgba[ALPHA] * image_luma(rgba);
	}
	if (!cover)
		return fail("%s: the image is wholly transparent", file->path);
	background = light > cover * LIGHT ? 0 : UINT8_MAX;
	if (cover < pixels * OPAQUE)
		image->background = background ? "white" : "black";

	for (size_t i = 0; i < pixels; i++) {
		const uint8_t *rgba = image->pixels + i * IMAGE_RGBA_CHANNELS;
		unsigned int alpha = rgba[ALPHA];

		for (size_t c = 0; c < IMAGE_CHANNELS; c++)
			image->pixels[i * IMAGE_CHANNELS + c] =
				(rgba[c] * alpha + background * (OPAQUE - alpha) + OPAQUE / 2) /
				OPAQUE;
	}
	return 0;
}

static unsigned int read_orientation(const uint8_t *exif, size_t bytes)
{
	ExifData *data = must_have(exif_data_new_from_data(exif, bytes));
	ExifEntry *entry = exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
	unsigned int orientation = 1;

	if (entry && entry->format == EXIF_FORMAT_SHORT && entry->size >= sizeof(ExifShort))
		orientation = exif_get_short(entry->data, exif_data_get_byte_order(data));
	exif_data_unref(data);
	return orientation;
}

static void apply_turn(struct image *image, struct turn turn)
{
	struct image stored = *image;

	image->turn = turn;
	image_allocate(image, turn.transpose ? stored.height : stored.width,
		       turn.transpose ? stored.width : stored.height);
	for (uint32_t y = 0; y < stored.height; y++) {
		for (uint32_t x = 0; x < stored.width; x++) {
			uint32_t u = turn.flip_x ? stored.width - 1 - x : x;
			uint32_t v = turn.flip_y ? stored.height - 1 - y : y;

			memcpy(turn.transpose ? image_pixel(image, v, u) : image_pixel(image, u, v),
			       image_pixel(&stored, x, y), IMAGE_CHANNELS);
		}
	}
	free(stored.pixels);
}

void image_apply_exif(struct image *image, const uint8_t *exif, size_t bytes)
{
	static const char header[6] = "Exif";
	uint8_t *block = allocate(sizeof(header) + bytes, 1), *end = block;
	unsigned int orientation;

	if (bytes < strlen(header) || memcmp(exif, header, strlen(header)) != 0)
		end = mempcpy(end, header, sizeof(header));
	end = mempcpy(end, exif, bytes);
	orientation = read_orientation(block, end - block);
	free(block);
	if (orientation > 1 && orientation < ARRAY_SIZE(turns))
		apply_turn(image, turns[orientation]);
}
