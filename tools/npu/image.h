/* SPDX-License-Identifier: MIT */
/* Decodes image files. */
#ifndef CLI_IMAGE_H
#define CLI_IMAGE_H

#include "file.h"

#define IMAGE_CHANNELS 3
#define IMAGE_RGBA_CHANNELS 4
#define IMAGE_MAX_PIXELS (1u << 28)

/* A stored image is shown by flipping it, and then transposing it. */
struct turn {
	bool transpose;
	bool flip_x;
	bool flip_y;
};

/* 8-bit RGB, in rows from the top. */
struct image {
	uint32_t width;
	uint32_t height;
	uint8_t *pixels;

	/* Of the file, before any shrinking and turning. */
	uint32_t stored_width;
	uint32_t stored_height;
	struct turn turn;
	const char *background; /* what transparent parts were read on, or NULL */
};

/*
 * Each gives the picture the way up that a viewer shows it, and leaves pixels for the caller to
 * free even if it fails. A decoder may shrink it as long as both sides stay at least min_side.
 */
typedef int image_decode_fn(const struct file *file, uint32_t min_side, struct image *image);

image_decode_fn image_decode_bmp;
image_decode_fn image_decode_gif;
image_decode_fn image_decode_jpeg;
image_decode_fn image_decode_png;
image_decode_fn image_decode_pnm;
image_decode_fn image_decode_webp;

int image_write_png(const struct image *image, const char *path);

/* For the decoders. */
int image_set_stored_size(struct image *image, const struct file *file, uint32_t width,
			  uint32_t height);
void image_allocate(struct image *image, uint32_t width, uint32_t height);

/* Makes RGB of pixels that were decoded as RGBA, on a background that the picture shows against. */
int image_flatten(struct image *image, const struct file *file);

/* Turns the image as an EXIF block says, with or without its "Exif" header. */
void image_apply_exif(struct image *image, const uint8_t *exif, size_t bytes);

static inline uint8_t *image_pixel(const struct image *image, size_t x, size_t y)
{
	return image->pixels + (y * image->width + x) * IMAGE_CHANNELS;
}

/* BT.601, as JPEG has it. */
static inline uint8_t image_luma(const uint8_t *rgb)
{
	return (rgb[0] * 299 + rgb[1] * 587 + rgb[2] * 114 + 500) / 1000;
}

#endif
