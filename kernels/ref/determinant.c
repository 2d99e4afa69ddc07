// SPDX-License-Identifier: MIT
#include "kernels/ref/determinant.h"

#include <math.h>

static void swap_rows(double *a, double *b, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		const double held = a[i];

		a[i] = b[i];
		b[i] = held;
	}
}

double ref_determinant(double *matrix, size_t size)
{
	const double *end = matrix + size * size;
	double product = 1;

	for (size_t k = 0; k < size; k++) {
		double *top = matrix + k * size, *pivot = top;

		for (double *row = top + size; row < end; row += size)
			if (fabs(row[k]) > fabs(pivot[k]))
				pivot = row;
		swap_rows(top, pivot, size);
		product *= pivot == top ? top[k] : -top[k];
		for (double *row = top + size; top[k] != 0 && row < end; row += size) {
			const double factor = row[k] / top[k];

			for (size_t i = k + 1; i < size; i++)
				row[i] -= factor * top[i];
		}
	}
	return product;
}
