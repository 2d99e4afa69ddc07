/* SPDX-License-Identifier: MIT */
/* Makes a model's input from an image. */
#ifndef CLI_PREPROCESS_H
#define CLI_PREPROCESS_H

#include <argp.h>

#include <npu/npu.h>

#include "frame.h"
#include "normalisation.h"

enum resize {
	RESIZE_STRETCH,
	RESIZE_CROP,
	RESIZE_PAD,
	RESIZE_NONE
};
enum layout {
	LAYOUT_AUTO,
	LAYOUT_NHWC,
	LAYOUT_NCHW
};

struct preprocess_options {
	enum resize resize;
	enum layout layout;
	bool bgr;
	bool normalise; /* the user gave the mean or the standard deviation */
	struct normalisation normalisation;
};

/* Its input is a struct preprocess_options. */
extern const struct argp preprocess_argp;

/* An image in the size of an input. */
struct picture {
	struct image image;
	struct frame frame;
	uint32_t channels;
	bool planar;
};

/*
 * Decodes and resizes for an input. If its width or height is open, it gets the image's. The pixels
 * are to be freed even after a failure.
 */
int preprocess_load(struct picture *picture, const struct preprocess_options *options,
		    const struct file *file, image_decode_fn *decode, struct npu_tensor_info *info);

/* Fills that input, which has this number in the model. */
int preprocess_fill(const struct picture *picture, const struct preprocess_options *options,
		    const struct inference *inference, size_t input, struct npu_tensor_info info,
		    void *data);

/* For an input that was given as an array: itself as the photo. False if it is no batch of images.
 */
bool preprocess_own_frame(const struct preprocess_options *options,
			  const struct npu_tensor_info *info, struct frame *frame);

#endif
