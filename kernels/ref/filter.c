// SPDX-License-Identifier: MIT
#include "kernels/ref/filter.h"

#include "kernels/half.h"

struct sum {
	float real;
	int64_t integer;
};

/* Elements at, at + step, and so on. */
struct walk {
	size_t at, step;
};

#define DENSE(first) ((struct walk){ .at = (first), .step = 1 })

/* Compilers vectorise a loop of fixed length even at -O2. */
#define BLOCK 16

#define DEFINE_DOT(name, in_type, weight_type, block_type)                                        \
	static int64_t name(const struct ref_filter *filter, struct walk in, struct walk weights, \
			    size_t count)                                                         \
	{                                                                                         \
		const in_type *x = (const in_type *)filter->in + in.at;                           \
		const weight_type *w = (const weight_type *)filter->weights + weights.at;         \
		int16_t x_zero = (int16_t)filter->in_format.zero;                                 \
		int16_t w_zero = (int16_t)filter->weights_format.zero;                            \
		int64_t sum = 0;                                                                  \
		size_t i = 0;                                                                     \
                                                                                                  \
		for (; in.step == 1 && weights.step == 1 && i + BLOCK <= count; i += BLOCK) {     \
			block_type block = 0;                                                     \
                                                                                                  \
			for (size_t k = 0; k < BLOCK; k++)                                        \
				block += (int16_t)(x[i + k] - x_zero) *                           \
					 (int16_t)(w[i + k] - w_zero);                            \
			sum += block;                                                             \
		}                                                                                 \
		for (; i < count; i++)                                                            \
			sum += (int64_t)(x[i * in.step] - x_zero) *                               \
			       (w[i * weights.step] - w_zero);                                    \
		return sum;                                                                       \
	}

DEFINE_DOT(dot_uint8, uint8_t, uint8_t, int32_t)
DEFINE_DOT(dot_int8, int8_t, int8_t, int32_t)
DEFINE_DOT(dot_uint8_int8, uint8_t, int8_t, int32_t)
DEFINE_DOT(dot_int8_uint8, int8_t, uint8_t, int32_t)
DEFINE_DOT(dot_int16_int8, int16_t, int8_t, int32_t)
DEFINE_DOT(dot_int16, int16_t, int16_t, int64_t)

static int64_t dot_sub_bytes(const struct ref_filter *filter, struct walk in, struct walk weights,
			     size_t count)
{
	int64_t sum = 0;

	for (size_t i = 0; i < count; i++)
		sum += (int64_t)steps_load(&filter->in_format, filter->in, in.at + i * in.step) *
		       steps_load(&filter->weights_format, filter->weights,
				  weights.at + i * weights.step);
	return sum;
}

static float add_packed_products(const struct ref_filter *filter, float sum, struct walk in,
				 struct walk weights, size_t count)
{
	const float *x = (const float *)filter->in + in.at;
	float w[256];

	for (size_t i = 0, length; i < count; i += length) {
		length = weights.step == 1 ? MIN(count - i, ARRAY_SIZE(w)) : 1;
		ref_dequantize(&filter->packed, filter->weights, weights.at + i * weights.step,
			       length, w);
		for (size_t k = 0; k < length; k++)
			sum += x[(i + k) * in.step] * w[k];
	}
	return sum;
}

static float add_float_products(const struct ref_filter *filter, float sum, struct walk in,
				struct walk weights, size_t count)
{
	const float *x = (const float *)filter->in + in.at;

	if (filter->weight_scales) {
		const int8_t *w = (const int8_t *)filter->weights + weights.at;

		for (size_t i = 0; i < count; i++)
			sum += x[i * in.step] * (float)w[i * weights.step];
	} else if (filter->weights_format.type == NUMBER_FLOAT16) {
		const uint16_t *w = (const uint16_t *)filter->weights + weights.at;

		for (size_t i = 0; i < count; i++)
			sum += x[i * in.step] * half_to_float(w[i * weights.step]);
	} else {
		const float *w = (const float *)filter->weights + weights.at;

		for (size_t i = 0; i < count; i++)
			sum += x[i * in.step] * w[i * weights.step];
	}
	return sum;
}

static void add_products(const struct ref_filter *filter, struct sum *sum, struct walk in,
			 struct walk weights, size_t count)
{
	if (filter->packed.runs)
		sum->real = add_packed_products(filter, sum->real, in, weights, count);
	else if (filter->in_format.type == NUMBER_FLOAT32)
		sum->real = add_float_products(filter, sum->real, in, weights, count);
	else if (filter->weights_format.type == NUMBER_INT4 ||
		 filter->weights_format.type == NUMBER_INT2)
		sum->integer += dot_sub_bytes(filter, in, weights, count);
	else if (filter->in_format.type == NUMBER_UINT8 &&
		 filter->weights_format.type == NUMBER_INT8)
		sum->integer += dot_uint8_int8(filter, in, weights, count);
	else if (filter->in_format.type == NUMBER_INT8 &&
		 filter->weights_format.type == NUMBER_UINT8)
		sum->integer += dot_int8_uint8(filter, in, weights, count);
	else if (filter->in_format.type == NUMBER_UINT8)
		sum->integer += dot_uint8(filter, in, weights, count);
	else if (filter->in_format.type == NUMBER_INT8)
		sum->integer += dot_int8(filter, in, weights, count);
	else if (filter->weights_format.type == NUMBER_INT8)
		sum->integer += dot_int16_int8(filter, in, weights, count);
	else
		sum->integer += dot_int16(filter, in, weights, count);
}

static void store_sum(const struct ref_filter *filter, struct sum sum, size_t channel, size_t at)
{
	size_t scale = filter->per_channel ? channel : 0;
	uint64_t total = sum.integer;
	int32_t steps;

	if (filter->in_format.type == NUMBER_FLOAT32) {
		if (filter->weight_scales)
			sum.real *= filter->weight_scales[scale];
		if (filter->bias)
			sum.real += ((const float *)filter->bias)[channel];
		((float *)filter->out)[at] = clamp_float(sum.real, filter->min, filter->max);
		return;
	}
	if (filter->bias)
		total += number_load(filter->bias_type, filter->bias, channel);
	if (!filter->multipliers)
		steps = (int32_t)total;
	else if (filter->float_scaling)
		steps = scale_in_float((int32_t)total, filter->multipliers[scale].factor);
	else if (filter->wide_sums)
		steps = scale_int64((int64_t)total, filter->multipliers[scale]);
	else
		steps = scale_int32((int32_t)total, filter->multipliers[scale]);
	steps_store(&filter->out_format, filter->out, at, steps);
}

/* The input pixel under the patch's tap (y, x), and that tap's number in the whole window. */
static size_t patch_pixel(const struct window *window, const struct window_patch *patch, size_t y,
			  size_t x)
{
	return patch->pixel + y * window->y.dilation * window->x.in + x * window->x.dilation;
}

static size_t patch_tap(const struct window *window, const struct window_patch *patch, size_t y,
			size_t x)
{
	return (patch->y.first + y) * window->x.size + patch->x.first + x;
}

/* Each tap is channels long; in and weights say where it would be for pixel 0 and tap 0. */
static void add_patch(const struct ref_filter *filter, struct sum *sum, const struct window *window,
		      const struct window_patch *patch, size_t in, struct walk weights,
		      size_t channels)
{
	bool adjacent = window->x.dilation == 1 && channels == (size_t)window->in_channels;
	size_t taps = adjacent ? patch->x.count : 1;

	for (size_t y = 0; y < patch->y.count; y++) {
		for (size_t x = 0; x < patch->x.count; x += taps) {
			size_t pixel = patch_pixel(window, patch, y, x);
			struct walk tap = weights;

			tap.at += patch_tap(window, patch, y, x) * channels * weights.step;
			add_products(filter, sum, DENSE(in + pixel * window->in_channels), tap,
				     taps * channels);
		}
	}
}

void ref_conv_2d(const struct ref_filter *filter, const struct window *window,
		 size_t group_channels)
{
	size_t outputs = window->out_channels;
	size_t group_outputs = outputs / (window->in_channels / group_channels);
	size_t depth = group_channels * window->y.size * window->x.size;

	for (size_t pixel = 0; pixel < window_output_pixels(window); pixel++) {
		struct window_patch patch = window_patch(window, pixel);

		for (size_t channel = 0; channel < outputs; channel++) {
			struct sum sum = { 0 };

			add_patch(filter, &sum, window, &patch,
				  channel / group_outputs * group_channels, DENSE(channel * depth),
				  group_channels);
			store_sum(filter, sum, channel, pixel * outputs + channel);
		}
	}
}

void ref_depthwise_conv_2d(const struct ref_filter *filter, const struct window *window)
{
	size_t inputs = window->in_channels, outputs = window->out_channels;
	size_t multiplier = outputs / inputs;

	for (size_t pixel = 0; pixel < window_output_pixels(window); pixel++) {
		struct window_patch patch = window_patch(window, pixel);

		for (size_t channel = 0; channel < outputs; channel++) {
			struct walk in = { .step = inputs * window->x.dilation };
			struct walk weights = { .step = outputs };
			size_t source = channel / multiplier;
			struct sum sum = { 0 };

			for (size_t y = 0; y < patch.y.count; y++) {
				in.at = patch_pixel(window, &patch, y, 0) * inputs + source;
				weights.at = patch_tap(window, &patch, y, 0) * outputs + channel;
				add_products(filter, &sum, in, weights, patch.x.count);
			}
			store_sum(filter, sum, channel, pixel * outputs + channel);
		}
	}
}

/* The windows that cover a position: count of them from window in, which has tap first there. */
static struct window_overlap covering_windows(const struct window_axis *axis, size_t position)
{
	size_t padded = position + axis->pad, size = axis->size, stride = axis->stride;
	size_t first = padded < size ? 0 : (padded - size) / stride + 1;
	size_t end = MIN(padded / stride + 1, (size_t)axis->out);

	if (end <= first)
		return (struct window_overlap){ 0 };
	return (struct window_overlap){ .first = padded - first * stride,
					.count = end - first,
					.in = first };
}

static void transpose_conv_pixel(const struct ref_filter *filter, const struct window *window,
				 size_t pixel)
{
	size_t inputs = window->out_channels, outputs = window->in_channels;
	size_t line = pixel / window->x.in, batch = line / window->y.in;
	struct window_overlap rows = covering_windows(&window->y, line % window->y.in);
	struct window_overlap columns = covering_windows(&window->x, pixel % window->x.in);

	for (size_t channel = 0; channel < outputs; channel++) {
		struct sum sum = { 0 };

		for (size_t y = 0; y < rows.count; y++) {
			size_t in_row = batch * window->y.out + rows.in + y;
			size_t tap_row =
				channel * window->y.size + rows.first - y * window->y.stride;
			size_t in = in_row * window->x.out + columns.in;
			size_t tap = tap_row * window->x.size + columns.first;

			for (size_t x = 0; x < columns.count; x++)
				add_products(filter, &sum, DENSE((in + x) * inputs),
					     DENSE((tap - x * window->x.stride) * inputs), inputs);
		}
		store_sum(filter, sum, channel, pixel * outputs + channel);
	}
}

void ref_transpose_conv(const struct ref_filter *filter, const struct window *window)
{
	size_t pixels = (size_t)window->batches * window->y.in * window->x.in;

	for (size_t pixel = 0; pixel < pixels; pixel++)
		transpose_conv_pixel(filter, window, pixel);
}

void ref_conv_3d(const struct ref_filter *filter, const struct window *window,
		 const struct window_axis *z)
{
	size_t inputs = window->in_channels, outputs = window->out_channels;
	size_t in_plane = inputs * window->y.in * window->x.in;
	size_t weights_plane = inputs * outputs * window->y.size * window->x.size;
	size_t pixels = (size_t)window->y.out * window->x.out;

	for (size_t voxel = 0; voxel < window_output_pixels(window) * z->out; voxel++) {
		struct window_patch patch = window_patch(window, voxel % pixels);
		struct window_overlap planes = window_overlap(z, voxel / pixels % z->out);
		size_t first = voxel / pixels / z->out * z->in + planes.in;

		for (size_t channel = 0; channel < outputs; channel++) {
			struct walk weights = { .at = planes.first * weights_plane + channel,
						.step = outputs };
			struct sum sum = { 0 };

			for (size_t k = 0; k < planes.count; k++, weights.at += weights_plane)
				add_patch(filter, &sum, window, &patch,
					  (first + k * z->dilation) * in_plane, weights, inputs);
			store_sum(filter, sum, channel, voxel * outputs + channel);
		}
	}
}

/* One of the lines of a matrix that has that many, each depth long. */
static struct walk matrix_line(size_t matrix, size_t line, size_t lines, size_t depth, bool dense)
{
	size_t start = matrix * lines * depth;

	return dense ? DENSE(start + line * depth) :
		       (struct walk){ .at = start + line, .step = lines };
}

void ref_matmul(const struct ref_filter *filter, const struct ref_matmul *matmul)
{
	size_t rows = matmul->rows, columns = matmul->columns, depth = matmul->depth;

	for (size_t row = 0; row < matmul->batches.elements * rows; row++) {
		size_t left = broadcast_source(&matmul->batches, 0, row / rows);
		size_t right = broadcast_source(&matmul->batches, 1, row / rows);
		struct walk in = matrix_line(left, row % rows, rows, depth, !matmul->in_transposed);

		for (size_t column = 0; column < columns; column++) {
			struct walk weights = matrix_line(right, column, columns, depth,
							  matmul->weights_transposed);
			struct sum sum = { 0 };

			add_products(filter, &sum, in, weights, depth);
			store_sum(filter, sum, column, row * columns + column);
		}
	}
}
