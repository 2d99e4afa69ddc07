/* SPDX-License-Identifier: MIT */
#include <stdlib.h>
#include <string.h>

#include <webp/demux.h>

#include "image.h"
#include "report.h"

static int fail_damaged(const struct file *file)
{
	return fail("%s: cannot decode the WebP: the file is damaged or truncated", file->path);
}

static int read_first_frame(WebPAnimDecoder *decoder, const struct file *file, struct image *image)
{
	size_t pixels = (size_t)image->stored_width * image->stored_height;
	WebPChunkIterator exif;
	uint8_t *rgba;
	int timestamp;

	if (!WebPAnimDecoderGetNext(decoder, &rgba, &timestamp))
		return fail_damaged(file);
	image->width = image->stored_width;
	image->height = image->stored_height;
	image->pixels = allocate(pixels, IMAGE_RGBA_CHANNELS);
	memcpy(image->pixels, rgba, pixels * IMAGE_RGBA_CHANNELS);
	if (image_flatten(image, file))
		return -1;
	if (WebPDemuxGetChunk(WebPAnimDecoderGetDemuxer(decoder), "EXIF", 1, &exif))
		image_apply_exif(image, exif.chunk.bytes, exif.chunk.size);
	WebPDemuxReleaseChunkIterator(&exif);
	return 0;
}

/* To the decoder of animations, a still picture is one frame. */
int image_decode_webp(const struct file *file, uint32_t min_side, struct image *image)
{
	const WebPData data = { .bytes = file->data, .size = file->bytes };
	WebPAnimDecoder *decoder;
	int width, height, err;

	if (!WebPGetInfo(file->data, file->bytes, &width, &height))
		return fail_damaged(file);
	if (image_set_stored_size(image, file, width, height))
		return -1;
	decoder = WebPAnimDecoderNew(&data, NULL);
	if (!decoder)
		return fail_damaged(file);
	err = read_first_frame(decoder, file, image);
	WebPAnimDecoderDelete(decoder);
	return err;
}
