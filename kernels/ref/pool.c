// SPDX-License-Identifier: MIT
#include "kernels/ref/pool.h"

#include <float.h>
#include <math.h>

/* The elements of one channel under a window. */
struct area {
	size_t start, rows, columns, row_step, column_step;
};

static float pool_floats(enum ref_pool_kind kind, const float *in, const struct area *area)
{
	float result = kind == REF_POOL_MAX ? -FLT_MAX : 0;

	for (size_t y = 0; y < area->rows; y++) {
		for (size_t x = 0; x < area->columns; x++) {
			float value = in[area->start + y * area->row_step + x * area->column_step];

			if (kind == REF_POOL_MAX)
				result = MAX(value, result);
			else
				result += kind == REF_POOL_L2 ? value * value : value;
		}
	}
	if (kind != REF_POOL_MAX)
		result /= (float)(area->rows * area->columns);
	return kind == REF_POOL_L2 ? sqrtf(result) : result;
}

static int64_t pool_integers(const struct ref_pool *pool, const void *in, const struct area *area)
{
	int64_t count = (int64_t)(area->rows * area->columns), sum = 0, max = INT64_MIN;

	for (size_t y = 0; y < area->rows; y++) {
		for (size_t x = 0; x < area->columns; x++) {
			size_t at = area->start + y * area->row_step + x * area->column_step;
			int64_t value = number_load(pool->format.type, in, at);

			sum += value;
			max = MAX(max, value);
		}
	}
	if (pool->kind == REF_POOL_MAX || !count)
		return max;
	return (sum > 0 ? sum + count / 2 : sum - count / 2) / count;
}

static float average_reals(const struct number_format *format, const void *in,
			   const struct area *area)
{
	float sum = 0;

	for (size_t y = 0; y < area->rows; y++)
		for (size_t x = 0; x < area->columns; x++)
			sum += scaled_load(format, in,
					   area->start + y * area->row_step +
						   x * area->column_step);
	return sum / (float)(area->rows * area->columns);
}

void ref_pool(const struct ref_pool *pool, const void *in, void *out)
{
	const struct window *window = &pool->window;
	const struct number_format *format = &pool->format;
	size_t channels = window->in_channels, at = 0;

	for (size_t pixel = 0; pixel < window_output_pixels(window); pixel++) {
		struct window_patch patch = window_patch(window, pixel);
		struct area area = { .start = patch.pixel * channels,
				     .rows = patch.y.count,
				     .columns = patch.x.count,
				     .row_step = window->x.in * channels,
				     .column_step = channels };

		for (size_t channel = 0; channel < channels; channel++, area.start++, at++) {
			if (format->type == NUMBER_FLOAT32) {
				float value = pool_floats(pool->kind, in, &area);

				((float *)out)[at] = clamp_float(value, pool->min, pool->max);
			} else if (pool->float_scaling) {
				scaled_store(format, out, at,
					     average_reals(&pool->in_format, in, &area));
			} else {
				steps_store(format, out, at,
					    pool_integers(pool, in, &area) - format->zero);
			}
		}
	}
}
