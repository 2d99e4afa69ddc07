// SPDX-License-Identifier: MIT
#include "kernels/ref/sampling.h"

#include <math.h>
#include <string.h>

#include "kernels/macros.h"
#include "kernels/ref/scaled_sum.h"

/* Further out than any image reaches, and safe to count in integers. */
#define FAR 0x1p40f

/* The elements along an axis that a sample is made of. */
struct taps {
	uint32_t count;
	size_t at[4];
	float weight[4];
};

static void add_tap(struct taps *taps, int64_t at, float weight)
{
	taps->at[taps->count] = (size_t)at;
	taps->weight[taps->count++] = weight;
}

/* NaN gives the lower bound. */
static float held(float value, float min, float max)
{
	return value > min ? MIN(value, max) : min;
}

double cubic_weight(double a, double distance)
{
	const double d = fabs(distance);

	if (d <= 1)
		return ((a + 2) * d - (a + 3)) * d * d + 1;
	return d < 2 ? (((d - 5) * d + 8) * d - 4) * a : 0;
}

static int64_t padded_index(const struct grid_sampling *s, int64_t at, int64_t size)
{
	const int64_t period = MAX(2 * (size - s->align_corners), 1);

	if (s->padding == SAMPLING_BORDER)
		return CLAMP(at, 0, size - 1);
	if (s->padding == SAMPLING_ZEROS)
		return at;
	at = (at % period + period) % period;
	return at < size ? at : period - at - !s->align_corners;
}

static float pixel_position(const struct grid_sampling *s, const float *point, uint32_t axis)
{
	const float size = (float)s->sizes[axis], unit = point[s->axes - 1 - axis];

	if (s->in_pixels)
		return point[axis];
	return s->align_corners ? (unit + 1) / 2 * (size - 1) : ((unit + 1) * size - 1) / 2;
}

static void find_taps(const struct grid_sampling *s, float position, int64_t size,
		      struct taps *taps)
{
	const int64_t count = (int64_t[]){ 2, 1, 4 }[s->filter];
	const float at = held(position, -FAR, FAR);
	const float whole = s->filter == SAMPLING_NEAREST ? rintf(at) : floorf(at);

	taps->count = 0;
	for (int64_t i = -(count - 1) / 2; i <= count / 2; i++) {
		const int64_t index = padded_index(s, (int64_t)whole + i, size);
		const float distance = at - whole - (float)i;

		if (index < 0 || index >= size)
			continue;
		if (s->filter == SAMPLING_CUBIC)
			add_tap(taps, index, (float)cubic_weight(-0.75, distance));
		else
			add_tap(taps, index,
				s->filter == SAMPLING_LINEAR ? 1 - fabsf(distance) : 1);
	}
}

/* NOLINTNEXTLINE(misc-no-recursion): up to SAMPLING_MAX_AXES */
static void add_taps(const struct grid_sampling *s, const struct taps *taps, uint32_t axis,
		     const float *in, size_t pixel, float weight, float *out)
{
	for (uint32_t i = 0; i < taps[axis].count; i++) {
		const size_t at = pixel * (size_t)s->sizes[axis] + taps[axis].at[i];
		const float share = weight * taps[axis].weight[i];

		if (axis + 1 < s->axes)
			add_taps(s, taps, axis + 1, in, at, share, out);
		else
			add_scaled(out, in + at * s->channels, share, s->channels);
	}
}

void ref_grid_sample(const struct grid_sampling *s, const float *in, const float *grid, float *out)
{
	struct taps taps[SAMPLING_MAX_AXES] = {};

	memset(out, 0, s->images * s->points * s->channels * sizeof(float));
	for (size_t i = 0; i < s->images * s->points; i++) {
		for (uint32_t axis = 0; axis < s->axes; axis++)
			find_taps(s, pixel_position(s, grid + i * s->axes, axis), s->sizes[axis],
				  &taps[axis]);
		add_taps(s, taps, 0, in, i / s->points, 1, out + i * s->channels);
	}
}

struct region_axis {
	int32_t size;
	float start, bin, samples;
};

static struct region_axis aligned_axis(const struct region_pooling *p, const float *corners,
				       int32_t size, int32_t bins)
{
	const float offset = p->half_pixel ? 0.5f : 0, start = corners[0] * p->scale - offset;
	const float length = corners[2] * p->scale - offset - start;
	const float bin = (p->half_pixel ? length : fmaxf(length, 1)) / (float)bins;

	return (struct region_axis){
		.size = size,
		.start = start,
		.bin = bin,
		.samples = p->samples ? (float)p->samples : held(ceilf(bin), 0, FAR),
	};
}

/* Those of a sample outside the image have no weight. */
static struct taps sample_taps(const struct region_axis *axis, int32_t bin, int64_t sample)
{
	const float at = axis->start + (float)bin * axis->bin +
			 ((float)sample + 0.5f) * axis->bin / axis->samples;
	const float inside = held(at, 0, (float)(axis->size - 1));
	const float share = at >= -1 && at <= (float)axis->size, fraction = inside - floorf(inside);
	struct taps taps = {};

	add_tap(&taps, MIN((int64_t)inside, axis->size - 1), share * (1 - fraction));
	add_tap(&taps, MIN((int64_t)inside + 1, axis->size - 1), share * fraction);
	return taps;
}

static void keep_larger(float *out, const float *in, float weight, size_t count)
{
	for (size_t i = 0; i < count; i++)
		out[i] = MAX(out[i], weight * in[i]);
}

static void fill(float *out, float value, size_t count)
{
	for (size_t i = 0; i < count; i++)
		out[i] = value;
}

static void align_bin(const struct region_pooling *p, const struct region_axis axes[2],
		      const float *image, int32_t y, int32_t x, float *out)
{
	const int64_t across = (int64_t)axes[1].samples, count = (int64_t)axes[0].samples * across;

	fill(out, p->takes_max && count ? -INFINITY : 0, p->channels);
	for (int64_t i = 0; i < count; i++) {
		const struct taps rows = sample_taps(&axes[0], y, i / across);
		const struct taps columns = sample_taps(&axes[1], x, i % across);

		for (uint32_t k = 0; k < 4; k++) {
			const size_t pixel = rows.at[k / 2] * (size_t)p->width + columns.at[k % 2];
			const float weight = rows.weight[k / 2] * columns.weight[k % 2];

			if (p->takes_max)
				keep_larger(out, image + pixel * p->channels, weight, p->channels);
			else
				add_scaled(out, image + pixel * p->channels, weight / (float)count,
					   p->channels);
		}
	}
}

bool ref_region_align(const struct region_pooling *p, const float *image, const float *corners,
		      float *out)
{
	const struct region_axis axes[] = { aligned_axis(p, corners + 1, p->height, p->bins_down),
					    aligned_axis(p, corners, p->width, p->bins_across) };

	for (size_t i = 0; i < ARRAY_SIZE(axes); i++)
		if (axes[i].samples > (float)axes[i].size + REGION_MAX_SAMPLES)
			return false;
	for (int32_t y = 0; y < p->bins_down; y++)
		for (int32_t x = 0; x < p->bins_across; x++, out += p->channels)
			align_bin(p, axes, image, y, x, out);
	return true;
}

struct span {
	size_t first, end;
};

static struct span bin_span(const float *corners, float scale, int32_t size, int32_t bins,
			    int32_t bin)
{
	const float start = roundf(corners[0] * scale);
	const float step = fmaxf(roundf(corners[2] * scale) - start + 1, 1) / (float)bins;
	const float first = held(start + floorf((float)bin * step), 0, FAR);
	const float end = held(start + ceilf((float)(bin + 1) * step), 0, FAR);

	return (struct span){ .first = (size_t)first, .end = MIN((size_t)end, (size_t)size) };
}

static void max_pool_bin(const struct region_pooling *p, const float *image, struct span rows,
			 struct span columns, float *out)
{
	fill(out, rows.first < rows.end && columns.first < columns.end ? -INFINITY : 0,
	     p->channels);
	for (size_t y = rows.first; y < rows.end; y++)
		for (size_t x = columns.first; x < columns.end; x++)
			keep_larger(out, image + (y * (size_t)p->width + x) * p->channels, 1,
				    p->channels);
}

void ref_region_max_pool(const struct region_pooling *p, const float *image, const float *corners,
			 float *out)
{
	for (int32_t y = 0; y < p->bins_down; y++)
		for (int32_t x = 0; x < p->bins_across; x++, out += p->channels)
			max_pool_bin(p, image,
				     bin_span(corners + 1, p->scale, p->height, p->bins_down, y),
				     bin_span(corners, p->scale, p->width, p->bins_across, x), out);
}
