// SPDX-License-Identifier: MIT
#include "kernels/ref/matvec.h"

void ref_matvec(float *sums, const float *matrix, const float *vector, size_t rows, size_t depth)
{
	for (size_t row = 0; row < rows; row++) {
		float sum = 0;

		for (size_t i = 0; i < depth; i++)
			sum += matrix[row * depth + i] * vector[i];
		sums[row] += sum;
	}
}

void sums_start(float *sums, const float *bias, size_t count)
{
	for (size_t i = 0; i < count; i++)
		sums[i] = bias ? bias[i] : 0;
}

void sums_activate(float *sums, const struct float_activation *activation, size_t count)
{
	for (size_t i = 0; i < count; i++)
		sums[i] = activation->is_tanh ?
				  tanhf(sums[i]) :
				  clamp_float(sums[i], activation->min, activation->max);
}
