// SPDX-License-Identifier: MIT
/*
 * Neighbouring samples go in as one complex number. Those are a matrix with a vector in each row.
 * Its columns are transformed, turned, transposed and transformed again, so no step mixes lanes.
 */
#include "kernels/simd/fft.h"

#include <math.h>

#include "kernels/simd/shuffle.h"

/* Complex numbers, with their parts apart. */
struct line {
	float *real, *imaginary;
};

struct roots {
	struct line split; /* for telling the two halves' spectra apart */
	struct line turns; /* for each element of the matrix */
	struct line column; /* a column's length of them make a whole turn */
};

struct vector {
	vf32 real, imaginary;
};

static struct roots roots_at(const float *table, size_t count)
{
	float *at = (float *)table;

	return (struct roots){
		.split = { .real = at, .imaginary = at + count },
		.turns = { .real = at + 2 * count, .imaginary = at + 3 * count },
		.column = { .real = at + 4 * count, .imaginary = at + 5 * count },
	};
}

ALWAYS_INLINE size_t reverse_bits(size_t index, size_t length)
{
	size_t reversed = 0;

	for (size_t bit = 1; bit < length; bit *= 2, index /= 2)
		reversed = 2 * reversed + index % 2;
	return reversed;
}

/* The one of a whole turn, from those of its first half. */
static void copy_root(struct line to, size_t at, struct line half, size_t count, size_t steps)
{
	const float sign = steps < count ? 1 : -1;

	to.real[at] = sign * half.real[steps & (count - 1)];
	to.imaginary[at] = sign * half.imaginary[steps & (count - 1)];
}

static void make_roots(float *table, size_t width)
{
	const size_t count = width / 2, rows = count / LANES;
	const struct roots roots = roots_at(table, count);

	for (size_t k = 0; k <= count / 2; k++) {
		const float cosine = (float)sin(M_PI * (double)(count / 2 - k) / (double)count);

		roots.split.real[(count - k) % count] = -cosine;
		roots.split.real[k] = cosine;
		roots.split.imaginary[count / 2 - k] = -cosine;
		roots.split.imaginary[(count / 2 + k) % count] = -cosine;
	}
	for (size_t row = 0; row < rows; row++) {
		copy_root(roots.column, row, roots.split, count, 2 * row * LANES);
		for (size_t lane = 0; lane < LANES; lane++)
			copy_root(roots.turns, row * LANES + lane, roots.split, count,
				  2 * row * lane);
	}
}

ALWAYS_INLINE struct vector load(struct line line, size_t at)
{
	return (struct vector){ .real = f32_load(line.real + at),
				.imaginary = f32_load(line.imaginary + at) };
}

ALWAYS_INLINE void store(struct line line, size_t at, struct vector value)
{
	f32_store(line.real + at, value.real);
	f32_store(line.imaginary + at, value.imaginary);
}

ALWAYS_INLINE struct vector splat(struct line line, size_t at)
{
	return (struct vector){ .real = f32_splat(line.real[at]),
				.imaginary = f32_splat(line.imaginary[at]) };
}

ALWAYS_INLINE struct vector plus(struct vector a, struct vector b)
{
	return (struct vector){ .real = a.real + b.real, .imaginary = a.imaginary + b.imaginary };
}

ALWAYS_INLINE struct vector minus(struct vector a, struct vector b)
{
	return (struct vector){ .real = a.real - b.real, .imaginary = a.imaginary - b.imaginary };
}

ALWAYS_INLINE struct vector times(struct vector a, struct vector b)
{
	return (struct vector){
		.real = f32_fma(a.real, b.real, -(a.imaginary * b.imaginary)),
		.imaginary = f32_fma(a.real, b.imaginary, a.imaginary * b.real),
	};
}

/* Two halvings at once, of the four vectors that are gap apart. */
ALWAYS_INLINE void butterfly(struct line line, size_t at, size_t gap, struct line roots,
			     size_t root)
{
	const struct vector a = load(line, at), b = load(line, at + gap);
	const struct vector c = load(line, at + 2 * gap), d = load(line, at + 3 * gap);
	const struct vector even = plus(a, c), odd = plus(b, d), ac = minus(a, c), bd = minus(b, d);
	const struct vector turned = { .real = bd.imaginary, .imaginary = -bd.real };

	store(line, at, plus(even, odd));
	store(line, at + gap, times(minus(even, odd), splat(roots, 2 * root)));
	store(line, at + 2 * gap, times(plus(ac, turned), splat(roots, root)));
	store(line, at + 3 * gap, times(minus(ac, turned), splat(roots, 3 * root)));
}

/* In place, by every step-th root. The results are in the order of their indices' reversed bits. */
static void transform_columns(struct line line, size_t length, struct line roots, size_t step)
{
	size_t span = length;

	for (; span >= 4; span /= 4, step *= 4)
		for (size_t first = 0; first < length; first += span)
			for (size_t k = 0; k < span / 4; k++)
				butterfly(line, (first + k) * LANES, span / 4 * LANES, roots,
					  k * step);
	for (size_t at = 0; span == 2 && at < length * LANES; at += 2 * LANES) {
		const struct vector a = load(line, at), b = load(line, at + LANES);

		store(line, at, plus(a, b));
		store(line, at + LANES, minus(a, b));
	}
}

ALWAYS_INLINE void transpose_square(float *to, const float *from)
{
	const size_t side = BLOCK_BYTES / sizeof(float);

	for (size_t column = 0; column < LANES; column += side) {
		vu8 lines[BLOCK_BYTES];

		load_transposed(lines, (const uint8_t *)(from + column), SIMD_BYTES, sizeof(float));
		UNROLL
		for (size_t i = 0; i < side; i++)
			u8_store(to + (column + i) * LANES, lines[i]);
	}
}

/* The second half of the work, for a square of the matrix. Its rows lie in reversed order. */
static void finish_square(const struct roots *roots, struct line matrix, size_t rows, size_t first,
			  struct line spectrum)
{
	_Alignas(SIMD_BYTES) float memory[4][LANES * LANES];
	const struct line square = { .real = memory[0], .imaginary = memory[1] };
	const struct line flipped = { .real = memory[2], .imaginary = memory[3] };
	const size_t low = reverse_bits(first, rows);

	UNROLL
	for (size_t i = 0; i < LANES; i++)
		store(square, i * LANES,
		      times(load(matrix, low * LANES + reverse_bits(i, LANES) * rows),
			    load(roots->turns, (first + i) * LANES)));
	transpose_square(flipped.real, square.real);
	transpose_square(flipped.imaginary, square.imaginary);
	transform_columns(flipped, LANES, roots->column, rows / LANES);
	UNROLL
	for (size_t i = 0; i < LANES; i++)
		store(spectrum, reverse_bits(i, LANES) * rows + first, load(flipped, i * LANES));
}

static void take_samples(float *restrict even, float *restrict odd, const float *in, size_t given,
			 size_t count)
{
	const size_t pairs = MIN(given / 2, count);

	for (size_t i = 0; i < pairs; i++) {
		even[i] = in[2 * i];
		odd[i] = in[2 * i + 1];
	}
	for (size_t i = pairs; i < count; i++) {
		even[i] = 2 * i < given ? in[2 * i] : 0;
		odd[i] = 0;
	}
}

/* The spectrum's first number also follows its last. */
static void split_spectra(float *restrict out, struct line spectrum, struct line roots,
			  size_t count)
{
	const float *real = spectrum.real, *imaginary = spectrum.imaginary;

	for (size_t k = 0; k < count; k++) {
		const float odd_real = imaginary[k] + imaginary[count - k];
		const float odd_imaginary = real[count - k] - real[k];

		out[2 * k] = (real[k] + real[count - k] +
			      (odd_real * roots.real[k] - odd_imaginary * roots.imaginary[k])) /
			     2;
		out[2 * k + 1] = (imaginary[k] - imaginary[count - k] +
				  (odd_real * roots.imaginary[k] + odd_imaginary * roots.real[k])) /
				 2;
	}
	out[2 * count] = real[0] - imaginary[0];
	out[2 * count + 1] = 0;
}

static void transform(const struct fft *fft, const float *in, float *out, float *scratch)
{
	const size_t count = fft->width / 2, rows = count / LANES;
	const struct roots roots = roots_at(fft->roots, count);
	const struct line matrix = { .real = scratch, .imaginary = scratch + count };
	const struct line spectrum = { .real = scratch + 2 * count,
				       .imaginary = scratch + 3 * count + LANES };

	take_samples(matrix.real, matrix.imaginary, in, fft->given, count);
	transform_columns(matrix, rows, roots.column, 1);
	for (size_t first = 0; first < rows; first += LANES)
		finish_square(&roots, matrix, rows, first, spectrum);
	spectrum.real[count] = spectrum.real[0];
	spectrum.imaginary[count] = spectrum.imaginary[0];
	split_spectra(out, spectrum, roots.split, count);
}

const struct fft_kernels SIMD_SYMBOL(fft_kernels) = {
	.name = SIMD_NAME("fft"),
	.min_width = 2 * LANES * LANES,
	.make_roots = make_roots,
	.transform = transform,
};
