/* SPDX-License-Identifier: MIT */
#include <setjmp.h>
#include <stdio.h>
#include <string.h>

#include <jpeglib.h>

#include <jerror.h>

#include "image.h"
#include "report.h"

#define EXIF_MARKER (JPEG_APP0 + 1)
#define MAX_SHRINK 8

struct decoder {
	struct jpeg_decompress_struct jpeg;
	struct jpeg_error_mgr errors;
	jmp_buf escape;
	const char *path;
};

static void on_error(j_common_ptr jpeg)
{
	struct decoder *decoder = (struct decoder *)jpeg;
	char message[JMSG_LENGTH_MAX];

	jpeg->err->format_message(jpeg, message);
	report("%s: cannot decode the JPEG: %s", decoder->path, message);
	longjmp(decoder->escape, 1);
}

/* After most warnings libjpeg makes pixels up. These few lose nothing, and cameras cause them. */
static void on_message(j_common_ptr jpeg, int level)
{
	int code = jpeg->err->msg_code;

	if (level < 0 && code != JWRN_EXTRANEOUS_DATA && code != JWRN_JFIF_MAJOR &&
	    code != JWRN_NOT_SEQUENTIAL && code != JWRN_ADOBE_XFORM)
		on_error(jpeg);
}

/* JPEG files hold CMYK inverted, as Adobe's programs first wrote it. */
static void read_cmyk_rows(struct jpeg_decompress_struct *jpeg, struct image *image)
{
	JSAMPARRAY row =
		jpeg->mem->alloc_sarray((j_common_ptr)jpeg, JPOOL_IMAGE, image->width * 4, 1);

	for (uint32_t y = 0; y < image->height; y++) {
		jpeg_read_scanlines(jpeg, row, 1);
		for (size_t x = 0; x < image->width; x++)
			for (size_t c = 0; c < IMAGE_CHANNELS; c++)
				image_pixel(image, x, y)[c] =
					(row[0][x * 4 + c] * row[0][x * 4 + 3] + 127) / 255;
	}
}

static void read_rgb_rows(struct jpeg_decompress_struct *jpeg, struct image *image)
{
	for (uint32_t y = 0; y < image->height; y++) {
		JSAMPROW row = image_pixel(image, 0, y);

		jpeg_read_scanlines(jpeg, &row, 1);
	}
}

static int decode(struct jpeg_decompress_struct *jpeg, const struct file *file, uint32_t min_side,
		  struct image *image)
{
	uint32_t side;

	jpeg_create_decompress(jpeg);
	jpeg_mem_src(jpeg, file->data, file->bytes);
	jpeg_save_markers(jpeg, EXIF_MARKER, UINT16_MAX);
	jpeg_read_header(jpeg, TRUE);
	if (image_set_stored_size(image, file, jpeg->image_width, jpeg->image_height))
		return -1;

	/* Shrinking while decoding spares a camera's photo tens of megabytes. */
	side = jpeg->image_width < jpeg->image_height ? jpeg->image_width : jpeg->image_height;
	while (jpeg->scale_denom < MAX_SHRINK && side / (jpeg->scale_denom * 2) >= min_side)
		jpeg->scale_denom *= 2;
	if (jpeg->out_color_space != JCS_CMYK)
		jpeg->out_color_space = JCS_RGB;

	jpeg_start_decompress(jpeg);
	image_allocate(image, jpeg->output_width, jpeg->output_height);
	if (jpeg->out_color_space == JCS_CMYK)
		read_cmyk_rows(jpeg, image);
	else
		read_rgb_rows(jpeg, image);

	for (jpeg_saved_marker_ptr marker = jpeg->marker_list; marker; marker = marker->next) {
		if (marker->data_length > 4 && !memcmp(marker->data, "Exif", 4)) {
			image_apply_exif(image, marker->data, marker->data_length);
			break;
		}
	}
	return 0;
}

int image_decode_jpeg(const struct file *file, uint32_t min_side, struct image *image)
{
	struct decoder decoder = { .path = file->path };
	volatile int err = -1;

	decoder.jpeg.err = jpeg_std_error(&decoder.errors);
	decoder.errors.error_exit = on_error;
	decoder.errors.emit_message = on_message;
	if (!setjmp(decoder.escape))
		err = decode(&decoder.jpeg, file, min_side, image);
	jpeg_destroy_decompress(&decoder.jpeg);
	return err;
}
