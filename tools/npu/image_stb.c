/* SPDX-License-Identifier: MIT */
/* BMP, and the first frame of a GIF. */
#include <stdlib.h>

#include <stb_image.h>

#include "image.h"
#include "report.h"

struct reader {
	FILE *stream;
	bool is_truncated;
};

/* Past the end, stb makes pixels up and says nothing. */
static int on_read(void *user, char *data, int bytes)
{
	struct reader *reader = user;
	size_t got = fread(data, 1, bytes, reader->stream);

	reader->is_truncated |= !got;
	return (int)got;
}

static void on_skip(void *user, int bytes)
{
	struct reader *reader = user;

	/* Some programs leave out the padding of the last row. */
	if (fseek(reader->stream, bytes, SEEK_CUR))
		fseek(reader->stream, 0, SEEK_END);
}

static int on_eof(void *user)
{
	return ((struct reader *)user)->is_truncated;
}

static int decode(const struct file *file, const char *format, struct image *image)
{
	static const stbi_io_callbacks callbacks = { .read = on_read,
						     .skip = on_skip,
						     .eof = on_eof };
	struct reader reader = { 0 };
	int width, height, channels;

	/* A BMP that starts at the top has a negative height. */
	if (stbi_info_from_memory(file->data, (int)file->bytes, &width, &height, &channels) &&
	    image_set_stored_size(image, file, width, llabs(height)))
		return -1;
	reader.stream = file_stream(file);
	image->pixels = stbi_load_from_callbacks(&callbacks, &reader, &width, &height, &channels,
						 IMAGE_RGBA_CHANNELS);
	fclose(reader.stream);
	if (reader.is_truncated)
		return fail("%s: cannot decode the %s: the file is truncated", file->path, format);
	if (!image->pixels)
		return fail("%s: cannot decode the %s: %s", file->path, format,
			    stbi_failure_reason());
	image->width = width;
	image->height = height;
	return image_set_stored_size(image, file, width, height) ?: image_flatten(image, file);
}

int image_decode_bmp(const struct file *file, uint32_t min_side, struct image *image)
{
	return decode(file, "BMP", image);
}

int image_decode_gif(const struct file *file, uint32_t min_side, struct image *image)
{
	return decode(file, "GIF", image);
}
