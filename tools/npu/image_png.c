/* SPDX-License-Identifier: MIT */
#include <string.h>

#include <png.h>

#include "image.h"
#include "report.h"

static void on_error(png_structp png, const char *message)
{
	const struct file *file = png_get_error_ptr(png);

	report("%s: cannot decode the PNG: %s", file->path, message);
	png_longjmp(png, 1);
}

/* Warnings are about colour profiles and the like, which a model's input leaves out. */
static void on_warning(png_structp png, const char *message)
{
}

static void on_read(png_structp png, uint8_t *data, size_t bytes)
{
	struct file *rest = png_get_io_ptr(png);

	if (bytes > rest->bytes)
		png_error(png, "the file is truncated");
	memcpy(data, rest->data, bytes);
	rest->data += bytes;
	rest->bytes -= bytes;
}

static int decode(png_structp png, png_infop info, const struct file *file, struct image *image)
{
	png_uint_32 exif_bytes;
	size_t row_bytes;
	uint8_t *exif;
	int passes;

	png_read_info(png, info);
	if (image_set_stored_size(image, file, png_get_image_width(png, info),
				  png_get_image_height(png, info)))
		return -1;
	png_set_expand(png);
	png_set_scale_16(png);
	png_set_gray_to_rgb(png);
	passes = png_set_interlace_handling(png);
	png_read_update_info(png, info);

	image->width = png_get_image_width(png, info);
	image->height = png_get_image_height(png, info);
	row_bytes = png_get_rowbytes(png, info);
	image->pixels = allocate(image->height, row_bytes);
	for (int pass = 0; pass < passes; pass++)
		for (uint32_t y = 0; y < image->height; y++)
			png_read_row(png, image->pixels + y * row_bytes, NULL);
	png_read_end(png, info);
	if (png_get_channels(png, info) == IMAGE_RGBA_CHANNELS && image_flatten(image, file))
		return -1;
	if (png_get_eXIf_1(png, info, &exif_bytes, &exif))
		image_apply_exif(image, exif, exif_bytes);
	return 0;
}

int image_decode_png(const struct file *file, uint32_t min_side, struct image *image)
{
	struct file rest = *file;
	png_structp png =
		png_create_read_struct(PNG_LIBPNG_VER_STRING, &rest, on_error, on_warning);
	png_infop info = must_have(png_create_info_struct(png));
	volatile int err = -1;

	png_set_read_fn(png, &rest, on_read);
	if (!setjmp(png_jmpbuf(png)))
		err = decode(png, info, file, image);
	png_destroy_read_struct(&png, &info, NULL);
	return err;
}

static bool write_png(FILE *stream, const void *content)
{
	const struct image *image = content;
	png_image png = { .version = PNG_IMAGE_VERSION,
			  .width = image->width,
			  .height = image->height,
			  .format = PNG_FORMAT_RGB,
			  .flags = PNG_IMAGE_FLAG_FAST };

	return png_image_write_to_stdio(&png, stream, 0, image->pixels, 0, NULL);
}

int image_write_png(const struct image *image, const char *path)
{
	return file_replace(path, write_png, image);
}
