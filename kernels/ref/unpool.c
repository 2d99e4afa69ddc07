// SPDX-License-Identifier: MIT
#include "kernels/ref/unpool.h"

#include <float.h>
#include <string.h>

#include "kernels/ref/number.h"

static void keep_larger(size_t channels, const float *in, float place, float *out, float *places)
{
	for (size_t c = 0; c < channels; c++) {
		places[c] = in[c] > out[c] ? place : places[c];
		out[c] = in[c] > out[c] ? in[c] : out[c];
	}
}

void ref_argmax_pool(const struct window *window, float min, float max, const float *in, float *out,
		     float *places)
{
	const size_t channels = window->in_channels;

	for (size_t pixel = 0; pixel < window_output_pixels(window); pixel++) {
		const struct window_patch patch = window_patch(window, pixel);

		for (size_t c = 0; c < channels; c++) {
			out[c] = -FLT_MAX;
			places[c] = 0.1f;
		}
		for (size_t y = 0; y < patch.y.count; y++) {
			size_t tap = (patch.y.first + y) * window->x.size + patch.x.first;
			const float *row = in + (patch.pixel + y * window->x.in) * channels;

			for (size_t x = 0; x < patch.x.count; x++)
				keep_larger(channels, row + x * channels, (float)(tap + x) + 0.1f,
					    out, places);
		}
		for (size_t c = 0; c < channels; c++)
			out[c] = clamp_float(out[c], min, max);
		out += channels;
		places += channels;
	}
}

/* Where the tap of a window lies, or -1 if outside. */
static int64_t tap_position(const struct window_axis *axis, size_t window, int32_t tap)
{
	const int64_t position = (int64_t)window * axis->stride - axis->pad + tap;

	return position >= 0 && position < axis->in ? position : -1;
}

void ref_unpool(const struct window *window, const float *in, const float *places, float *out)
{
	const size_t channels = window->in_channels;
	const size_t image = channels * window->y.in * window->x.in;
	const float area = (float)window->y.size * (float)window->x.size;

	memset(out, 0, window->batches * image * sizeof(float));
	for (size_t pixel = 0; pixel < window_output_pixels(window); pixel++) {
		const size_t line = pixel / window->x.out;
		const size_t row = line % window->y.out, column = pixel % window->x.out;
		float *to = out + line / window->y.out * image;

		for (size_t c = 0; c < channels; c++, in++, places++) {
			int64_t y, x;

			if (!(*places >= 0 && *places < area))
				continue;
			y = tap_position(&window->y, row, (int32_t)*places / window->x.size);
			x = tap_position(&window->x, column, (int32_t)*places % window->x.size);
			if (y >= 0 && x >= 0)
				to[(y * window->x.in + x) * channels + c] = *in;
		}
	}
}
