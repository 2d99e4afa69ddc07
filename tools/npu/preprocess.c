/* SPDX-License-Identifier: MIT */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <stb_image_resize.h>

#include "command.h"
#include "preprocess.h"
#include "report.h"
#include "tensor.h"

/* A decoder's own shrinking is coarse, so it leaves this much to the resize filter. */
#define DECODE_MARGIN 2

enum {
	OPTION_RESIZE = 256,
	OPTION_MEAN,
	OPTION_STD,
	OPTION_LAYOUT,
	OPTION_BGR
};

/* The picture that an input takes. */
struct geometry {
	uint32_t width;
	uint32_t height;
	uint32_t channels;
	bool planar;
	uint32_t height_axis; /* that of the width follows it */
};

struct window {
	uint32_t x;
	uint32_t y;
	uint32_t width;
	uint32_t height;
};

static void parse_channels(const struct argp_state *state, const char *option, const char *text,
			   float *values)
{
	const char *next = text;
	size_t count = 0;
	char *end;

	do {
		values[count] = strtof(next, &end);
		if (end == next || !isfinite(values[count]))
			usage_error(state, "%s takes numbers, not '%s'", option, text);
		next = end + 1;
	} while (++count < IMAGE_CHANNELS && *end == ',');
	if (*end || count == 2)
		usage_error(state, "%s takes one number or three with commas, not '%s'", option,
			    text);
	for (; count < IMAGE_CHANNELS; count++)
		values[count] = values[0];
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	static const char *const resizes[] = { "stretch", "crop", "pad", "none", NULL };
	static const char *const layouts[] = { "auto", "nhwc", "nchw", NULL };
	struct preprocess_options *options = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		*options = (struct preprocess_options){ .normalisation.std = { 1, 1, 1 } };
		return 0;
	case OPTION_RESIZE:
		options->resize = parse_choice(state, "--resize", arg, resizes);
		return 0;
	case OPTION_LAYOUT:
		options->layout = parse_choice(state, "--layout", arg, layouts);
		return 0;
	case OPTION_BGR:
		options->bgr = true;
		return 0;
	case OPTION_MEAN:
		parse_channels(state, "--mean", arg, options->normalisation.mean);
		options->normalise = true;
		return 0;
	case OPTION_STD:
		parse_channels(state, "--std", arg, options->normalisation.std);
		if (!normalisation_is_valid(&options->normalisation))
			usage_error(state, "--std must be above zero, not '%s'", arg);
		options->normalise = true;
		if (options->normalisation.std[0] < 1)
			report("note: --mean and --std are for pixels from 0 to 255; multiply values for pixels from 0 to 1 by 255");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

const struct argp preprocess_argp = {
	.parser = parse_option,
	.options =
		(const struct argp_option[]){
			{ "resize", OPTION_RESIZE, "MODE", 0,
			  "stretch (the default), crop to the centre, pad with black, or none" },
			{ "mean", OPTION_MEAN, "M[,M,M]", 0,
			  "the input is (pixel - M) / S, with pixels from 0 to 255. With neither option, the model's metadata or the input's quantisation has to tell them" },
			{ "std", OPTION_STD, "S[,S,S]", 0, "see --mean" },
			{ "layout", OPTION_LAYOUT, "ORDER", 0,
			  "nhwc or nchw, where the input's shape leaves it open" },
			{ "bgr", OPTION_BGR, NULL, 0, "the model takes blue first" },
			{ 0 } },
};

static bool is_channel_count(int32_t dim)
{
	return dim == 1 || dim == IMAGE_CHANNELS;
}

static bool is_open(const struct npu_tensor_info *info, uint32_t axis)
{
	return info->unknown_dims >> axis & 1;
}

static bool find_geometry(const struct npu_tensor_info *info, enum layout layout,
			  struct geometry *geometry)
{
	const uint32_t first = info->shape.rank == 4 && info->shape.dims[0] == 1;
	const int32_t *dims = info->shape.dims;
	uint32_t axis;
	bool planar;

	if (info->shape.rank != first + 3)
		return false;
	planar = layout == LAYOUT_NCHW;
	/* The 1 of an open dimension is no count of channels. */
	if (layout == LAYOUT_AUTO)
		planar = !is_channel_count(dims[first + 2]) ||
			 (is_open(info, first + 2) && dims[first + 2] == 1 &&
			  is_channel_count(dims[first]));
	axis = first + planar;
	*geometry = (struct geometry){ .width = dims[axis + 1],
				       .height = dims[axis],
				       .channels = dims[planar ? first : first + 2],
				       .planar = planar,
				       .height_axis = axis };
	return is_channel_count((int32_t)geometry->channels) && info->bytes &&
	       (uint64_t)geometry->width * geometry->height <= IMAGE_MAX_PIXELS;
}

/* The largest window at the centre of an image that has the proportions of another. */
static struct window centre_window(const struct image *image, const struct image *like)
{
	double scale =
		fmin((double)image->width / like->width, (double)image->height / like->height);
	uint32_t width = (uint32_t)fmax(round(like->width * scale), 1);
	uint32_t height = (uint32_t)fmax(round(like->height * scale), 1);

	return (struct window){ (image->width - width) / 2, (image->height - height) / 2, width,
				height };
}

static struct frame frame_of(const struct image *source, struct window from,
			     const struct image *resized, struct window to)
{
	const bool transpose = source->turn.transpose;
	struct frame frame = { .width = transpose ? source->stored_height : source->stored_width,
			       .height = transpose ? source->stored_width : source->stored_height,
			       .turn = source->turn,
			       .input_width = resized->width,
			       .input_height = resized->height };
	/* The decoder may have shrunk the photo. */
	double across = (double)frame.width / source->width,
	       down = (double)frame.height / source->height;

	frame.seen = (struct box){ .left = from.x * across,
				   .top = from.y * down,
				   .right = (from.x + from.width) * across,
				   .bottom = (from.y + from.height) * down };
	across = box_width(&frame.seen) / to.width;
	down = box_height(&frame.seen) / to.height;
	frame.input.left = frame.seen.left - to.x * across;
	frame.input.top = frame.seen.top - to.y * down;
	frame.input.right = frame.input.left + resized->width * across;
	frame.input.bottom = frame.input.top + resized->height * down;
	return frame;
}

static struct frame whole_frame(const struct image *image)
{
	const struct window all = { .width = image->width, .height = image->height };

	return frame_of(image, all, image, all);
}

/* Bilinear, and when it shrinks, over all the pixels that a new one covers. */
static int resize_image(struct picture *picture, enum resize mode, const struct geometry *geometry)
{
	struct image *image = &picture->image, source = *image;
	struct window from, to;
	int done;

	image_allocate(image, geometry->width, geometry->height);
	from = centre_window(&source, mode == RESIZE_CROP ? image : &source);
	to = centre_window(image, mode == RESIZE_PAD ? &source : image);
	picture->frame = frame_of(&source, from, image, to);
	done = stbir_resize_uint8_generic(
		image_pixel(&source, from.x, from.y), (int)from.width, (int)from.height,
		(int)source.width * IMAGE_CHANNELS, image_pixel(image, to.x, to.y), (int)to.width,
		(int)to.height, (int)image->width * IMAGE_CHANNELS, IMAGE_CHANNELS,
		STBIR_ALPHA_CHANNEL_NONE, 0, STBIR_EDGE_CLAMP, STBIR_FILTER_TRIANGLE,
		STBIR_COLORSPACE_LINEAR, NULL);
	free(source.pixels);
	return done ? 0 : fail("out of memory for resizing the image");
}

/* Unless the model has a size of its own to suggest. */
static bool follows_image(const struct npu_tensor_info *info, uint32_t axis)
{
	return is_open(info, axis) && info->shape.dims[axis] == 1;
}

static void take_open_sizes(const struct image *image, struct geometry *geometry,
			    struct npu_tensor_info *info)
{
	const uint32_t axis = geometry->height_axis;
	struct npu_shape shape = info->shape;

	if (follows_image(info, axis))
		shape.dims[axis] = (int32_t)(geometry->height = image->height);
	if (follows_image(info, axis + 1))
		shape.dims[axis + 1] = (int32_t)(geometry->width = image->width);
	tensor_set_shape(info, &shape);
}

static uint32_t smallest_useful_side(enum resize mode, const struct geometry *geometry,
				     const struct npu_tensor_info *info)
{
	if (mode == RESIZE_NONE || follows_image(info, geometry->height_axis) ||
	    follows_image(info, geometry->height_axis + 1))
		return UINT32_MAX;
	return (geometry->width > geometry->height ? geometry->width : geometry->height) *
	       DECODE_MARGIN;
}

int preprocess_load(struct picture *picture, const struct preprocess_options *options,
		    const struct file *file, image_decode_fn *decode, struct npu_tensor_info *info)
{
	struct image *image = &picture->image;
	struct geometry geometry;

	if (!find_geometry(info, options->layout, &geometry))
		return fail(
			"%s: wrong shape: input '%s' takes %s, which is not one image with 1 or 3 channels",
			file->path, tensor_name(info), tensor_describe(info).text);
	if (decode(file, smallest_useful_side(options->resize, &geometry, info), image))
		return -1;
	if (image->background)
		report("note: %s is partly transparent, and is read on %s", file->path,
		       image->background);
	take_open_sizes(image, &geometry, info);
	picture->channels = geometry.channels;
	picture->planar = geometry.planar;
	picture->frame = whole_frame(image);

	if (image->width == geometry.width && image->height == geometry.height)
		return 0;
	if (options->resize == RESIZE_NONE)
		return fail("%s: wrong shape: the image is %ux%u, and the input takes %ux%u",
			    file->path, image->width, image->height, geometry.width,
			    geometry.height);
	return resize_image(picture, options->resize, &geometry);
}

int preprocess_fill(const struct picture *picture, const struct preprocess_options *options,
		    const struct inference *inference, size_t input, struct npu_tensor_info info,
		    void *data)
{
	const size_t pixels = (size_t)picture->image.width * picture->image.height;
	struct normalisation normalisation = options->normalisation;
	const uint32_t channels = picture->channels;

	if (!options->normalise &&
	    normalisation_find(inference, input, channels, &info, &normalisation))
		return FAILED_FOR_ALL;
	for (size_t i = 0; i < pixels; i++) {
		const uint8_t *rgb = picture->image.pixels + i * IMAGE_CHANNELS;

		for (size_t c = 0; c < channels; c++) {
			size_t index = picture->planar ? c * pixels + i : i * channels + c;
			size_t source = options->bgr ? 2 - c : c;
			float pixel = channels == 1 ? image_luma(rgb) : rgb[source];

			tensor_set(&info, data, index,
				   (pixel - normalisation.mean[c]) / normalisation.std[c]);
		}
	}
	return 0;
}

bool preprocess_own_frame(const struct preprocess_options *options,
			  const struct npu_tensor_info *info, struct frame *frame)
{
	struct geometry geometry;

	if (info->shape.rank != 4 || !find_geometry(info, options->layout, &geometry))
		return false;
	*frame = whole_frame(&(struct image){ .width = geometry.width,
					      .height = geometry.height,
					      .stored_width = geometry.width,
					      .stored_height = geometry.height });
	return true;
}
