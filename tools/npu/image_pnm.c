/* SPDX-License-Identifier: MIT */
/* Netpbm's PPM and PGM, binary and plain. */
#include <ctype.h>

#include "image.h"
#include "report.h"

struct reader {
	const uint8_t *next;
	const uint8_t *end;
	bool plain;
	uint32_t max_value;
};

static void skip_blanks_and_comments(struct reader *reader)
{
	bool in_comment = false;

	for (; reader->next < reader->end; reader->next++) {
		if (*reader->next == '#')
			in_comment = true;
		else if (*reader->next == '\n' || *reader->next == '\r')
			in_comment = false;
		else if (!in_comment && !isspace(*reader->next))
			return;
	}
}

static bool read_number(struct reader *reader, uint32_t *value)
{
	const uint8_t *start;

	skip_blanks_and_comments(reader);
	start = reader->next;
	for (*value = 0; reader->next < reader->end && isdigit(*reader->next); reader->next++) {
		if (*value >= UINT32_MAX / 10)
			return false;
		*value = *value * 10 + (*reader->next - '0');
	}
	return reader->next != start;
}

static size_t sample_bytes(const struct reader *reader)
{
	return !reader->plain && reader->max_value > UINT8_MAX ? 2 : 1;
}

/* The caller has checked that a binary file has all of its samples. */
static bool read_sample(struct reader *reader, uint8_t *sample)
{
	uint32_t value = 0;

	if (!reader->plain)
		for (size_t i = 0; i < sample_bytes(reader); i++)
			value = value << 8 | *reader->next++;
	else if (!read_number(reader, &value))
		return false;
	*sample = (value * UINT8_MAX + reader->max_value / 2) / reader->max_value;
	return value <= reader->max_value;
}

int image_decode_pnm(const struct file *file, uint32_t min_side, struct image *image)
{
	struct reader reader = { file->data + 2, file->data + file->bytes, file->data[1] < '4' };
	size_t channels = file->data[1] == '3' || file->data[1] == '6' ? IMAGE_CHANNELS : 1;
	uint32_t width, height;
	size_t pixels, bytes;

	if (!read_number(&reader, &width) || !read_number(&reader, &height) ||
	    !read_number(&reader, &reader.max_value) || !reader.max_value ||
	    reader.max_value > UINT16_MAX || reader.next == reader.end)
		return fail("%s: the PPM header has no valid width, height and maximum",
			    file->path);
	if (image_set_stored_size(image, file, width, height))
		return -1;
	pixels = (size_t)width * height;
	bytes = pixels * channels * sample_bytes(&reader);

	/* One blank ends the header, but programs on Windows write CRLF there. */
	if (*reader.next++ == '\r' && (size_t)(reader.end - reader.next) == bytes + 1 &&
	    *reader.next == '\n')
		reader.next++;
	if ((size_t)(reader.end - reader.next) < bytes)
		return fail("%s: truncated: too short for %ux%u pixels", file->path, width, height);

	image_allocate(image, width, height);
	for (size_t i = 0; i < pixels * IMAGE_CHANNELS; i++) {
		if (i % IMAGE_CHANNELS >= channels)
			image->pixels[i] = image->pixels[i - 1];
		else if (!read_sample(&reader, &image->pixels[i]))
			return fail("%s: pixel %zu is missing or above the maximum of %u",
				    file->path, i / IMAGE_CHANNELS, reader.max_value);
	}
	return 0;
}
