// SPDX-License-Identifier: MIT
#include "kernels/ref/fft.h"

#include <math.h>
#include <string.h>

#include "kernels/ref/real.h"

struct complex_number {
	double real, imaginary;
};

struct workspace {
	size_t period; /* the longer side */
	struct complex_number *roots; /* of unity, clockwise through half a turn */
	struct complex_number *line;
};

static struct complex_number times(struct complex_number a, struct complex_number b)
{
	return (struct complex_number){ .real = a.real * b.real - a.imaginary * b.imaginary,
					.imaginary = a.real * b.imaginary + a.imaginary * b.real };
}

static struct complex_number clockwise(size_t steps, size_t in_a_turn)
{
	const double angle = -2 * M_PI * (double)steps / (double)in_a_turn;

	return (struct complex_number){ .real = cos(angle), .imaginary = sin(angle) };
}

static struct workspace make_workspace(size_t period, struct complex_number *scratch)
{
	for (size_t k = 0; k <= period / 2; k++)
		scratch[k] = clockwise(k, period);
	return (struct workspace){ .period = period,
				   .roots = scratch,
				   .line = scratch + period / 2 + 1 };
}

static void reverse_index_bits(struct complex_number *line, size_t length)
{
	for (size_t i = 1, reversed = 0; i < length; i++) {
		/* Adding one flips the low bits up to the first zero. */
		reversed ^= length - (length >> (__builtin_ctzll(i) + 1));
		if (i < reversed) {
			const struct complex_number held = line[i];

			line[i] = line[reversed];
			line[reversed] = held;
		}
	}
}

static void transform_line(const struct workspace *work, size_t length)
{
	reverse_index_bits(work->line, length);
	for (size_t half = 1; half < length; half *= 2) {
		const size_t stride = work->period / half / 2;

		for (size_t first = 0; first < length; first += 2 * half) {
			struct complex_number *even = work->line + first, *odd = even + half;

			for (size_t k = 0; k < half; k++) {
				const struct complex_number turned =
					times(odd[k], work->roots[k * stride]);

				odd[k].real = even[k].real - turned.real;
				odd[k].imaginary = even[k].imaginary - turned.imaginary;
				even[k].real += turned.real;
				even[k].imaginary += turned.imaginary;
			}
		}
	}
}

/* Neighbouring samples go in as one complex number, and their two spectra are then told apart. */
static void transform_row(const struct workspace *work, const float *in, size_t given, size_t width,
			  float *out)
{
	const size_t half = width / 2, stride = work->period / width;

	if (!half) {
		out[0] = given ? in[0] : 0;
		out[1] = 0;
		return;
	}
	for (size_t i = 0; i < half; i++)
		work->line[i] =
			(struct complex_number){ .real = 2 * i < given ? in[2 * i] : 0,
						 .imaginary =
							 2 * i + 1 < given ? in[2 * i + 1] : 0 };
	transform_line(work, half);
	for (size_t k = 0; k <= half; k++) {
		const struct complex_number a = work->line[k & (half - 1)],
					    b = work->line[(half - k) & (half - 1)];
		const struct complex_number odd = { .real = a.imaginary + b.imaginary,
						    .imaginary = b.real - a.real };
		const struct complex_number turned = times(odd, work->roots[k * stride]);

		out[2 * k] = (float)((a.real + b.real + turned.real) / 2);
		out[2 * k + 1] = (float)((a.imaginary - b.imaginary + turned.imaginary) / 2);
	}
}

static void transform_column(const struct workspace *work, float *column, size_t height,
			     size_t stride)
{
	for (size_t y = 0; y < height; y++)
		work->line[y] = (struct complex_number){ .real = column[y * stride],
							 .imaginary = column[y * stride + 1] };
	transform_line(work, height);
	for (size_t y = 0; y < height; y++) {
		column[y * stride] = (float)work->line[y].real;
		column[y * stride + 1] = (float)work->line[y].imaginary;
	}
}

size_t rfft_scratch_bytes(const struct rfft *rfft)
{
	const size_t period = MAX(rfft->height, rfft->width);

	return (period / 2 + 1 + MAX(rfft->height, rfft->width / 2)) *
	       sizeof(struct complex_number);
}

void ref_rfft2d(const struct rfft *rfft, const float *in, float *out, void *scratch)
{
	const size_t period = MAX(rfft->height, rfft->width), row = 2 * (rfft->width / 2 + 1);
	const struct workspace work = make_workspace(period, scratch);

	for (size_t plane = 0; plane < rfft->planes; plane++) {
		for (size_t y = 0; y < rfft->height; y++)
			transform_row(&work, in + MIN(y, rfft->in_height) * rfft->in_width,
				      y < rfft->in_height ? rfft->in_width : 0, rfft->width,
				      out + y * row);
		for (size_t x = 0; rfft->height > 1 && x < row; x += 2)
			transform_column(&work, out + x, rfft->height, row);
		in += rfft->in_height * rfft->in_width;
		out += rfft->height * row;
	}
}

/* Any other length is a convolution with a chirp, by Bluestein's method. */
static size_t dft_period(const struct dft *dft)
{
	size_t period = 1;

	while (period < dft->length)
		period *= 2;
	return period == dft->length ? period : 2 * period;
}

size_t dft_scratch_bytes(const struct dft *dft)
{
	const size_t period = dft_period(dft);

	return (period / 2 + 1 + period + (period == dft->length ? 0 : period + dft->length)) *
	       sizeof(struct complex_number);
}

static struct complex_number conjugate(struct complex_number a)
{
	return (struct complex_number){ .real = a.real, .imaginary = -a.imaginary };
}

/* The chirp, and after it the spectrum of its conjugate. */
static void make_chirp(const struct workspace *work, size_t length, struct complex_number *chirp)
{
	memset(work->line, 0, work->period * sizeof(*chirp));
	for (size_t k = 0; k < length; k++) {
		chirp[k] = clockwise(k * k % (2 * length), 2 * length);
		work->line[k] = work->line[(work->period - k) % work->period] = conjugate(chirp[k]);
	}
	transform_line(work, work->period);
	memcpy(chirp + length, work->line, work->period * sizeof(*chirp));
}

static void transform_by_chirp(const struct workspace *work, size_t length,
			       const struct complex_number *chirp)
{
	const struct complex_number share = { .real = 1 / (double)work->period };
	struct complex_number *line = work->line;

	for (size_t k = 0; k < work->period; k++)
		line[k] = k < length ? times(line[k], chirp[k]) : (struct complex_number){};
	transform_line(work, work->period);
	for (size_t k = 0; k < work->period; k++)
		line[k] = conjugate(times(line[k], chirp[length + k]));
	transform_line(work, work->period);
	for (size_t k = 0; k < length; k++)
		line[k] = times(times(conjugate(line[k]), chirp[k]), share);
}

/* The inverse is the conjugate of the conjugate's transform. */
static struct complex_number load_sample(const struct dft *dft, const void *in, size_t line,
					 size_t k)
{
	const bool is_mirrored = dft->is_inverse && dft->is_onesided && 2 * k > dft->length;
	const size_t index = is_mirrored ? dft->length - k : k;
	const size_t at = (line * dft->given + index) * dft->parts;
	struct complex_number sample = {};

	if (index >= dft->given)
		return sample;
	sample.real = real_load(dft->type, in, at);
	sample.imaginary = dft->parts > 1 ? real_load(dft->type, in, at + 1) : 0;
	return dft->is_inverse && !is_mirrored ? conjugate(sample) : sample;
}

static void store_line(const struct dft *dft, const struct complex_number *values, void *out,
		       size_t line)
{
	const size_t count = dft_results(dft), parts = dft_result_parts(dft);
	const double scale = dft->is_inverse ? 1 / (double)dft->length : 1;

	for (size_t k = 0, at = line * count * parts; k < count; k++, at += parts) {
		real_store(dft->type, out, at, values[k].real * scale);
		if (parts > 1)
			real_store(dft->type, out, at + 1,
				   values[k].imaginary * (dft->is_inverse ? -scale : scale));
	}
}

void ref_dft(const struct dft *dft, const void *in, void *out, void *scratch)
{
	const struct workspace work = make_workspace(dft_period(dft), scratch);
	struct complex_number *chirp = work.period == dft->length ? NULL : work.line + work.period;

	if (chirp)
		make_chirp(&work, dft->length, chirp);
	for (size_t line = 0; line < dft->lines; line++) {
		for (size_t k = 0; k < dft->length; k++)
			work.line[k] = load_sample(dft, in, line, k);
		if (chirp)
			transform_by_chirp(&work, dft->length, chirp);
		else
			transform_line(&work, dft->length);
		store_line(dft, work.line, out, line);
	}
}
