/* SPDX-License-Identifier: MIT */
/* Reading float images, whose channels are last, at places that other tensors give. */
#ifndef KERNELS_REF_SAMPLING_H
#define KERNELS_REF_SAMPLING_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SAMPLING_MAX_AXES 6
/* Along an axis of a bin, beyond the length of that axis of the image. */
#define REGION_MAX_SAMPLES 256

enum sampling_filter {
	SAMPLING_LINEAR,
	SAMPLING_NEAREST,
	SAMPLING_CUBIC,
};

enum sampling_padding {
	SAMPLING_ZEROS,
	SAMPLING_BORDER,
	SAMPLING_REFLECTION,
};

/* No axis is empty. */
struct grid_sampling {
	size_t images, points, channels;
	uint32_t axes;
	const int32_t *sizes;
	enum sampling_filter filter;
	enum sampling_padding padding;
	bool align_corners;
	bool in_pixels; /* else the image spans -1 to 1, and the last axis comes first */
};

void ref_grid_sample(const struct grid_sampling *sampling, const float *in, const float *grid,
		     float *out);

struct region_pooling {
	int32_t height, width;
	size_t channels;
	int32_t bins_down, bins_across;
	float scale;
	/* For ref_region_align(). */
	int32_t samples; /* along each axis of a bin; 0 for about one to a pixel */
	bool takes_max, half_pixel;
};

/* corners are left, top, right and bottom. False for a region of too many samples. */
bool ref_region_align(const struct region_pooling *pooling, const float *image,
		      const float *corners, float *out);
void ref_region_max_pool(const struct region_pooling *pooling, const float *image,
			 const float *corners, float *out);

/* The weight of an element at that distance, in Keys' cubic convolution. */
double cubic_weight(double a, double distance);

#endif
