/* SPDX-License-Identifier: MIT */
/* One step of count LSTM cells in rows of width. A row's gates are: input, cell, forget, output. */
#ifndef KERNELS_REF_LSTM_CELL_H
#define KERNELS_REF_LSTM_CELL_H

#include <stddef.h>
#include <stdint.h>

void ref_lstm_cell(size_t count, size_t width, const float *gates, const float *cell, float *out,
		   float *new_cell);

/* Gates are Q3.12 and cells Q4.11. The output has scale 1/128 and zero point 128. */
void ref_integer_lstm_cell(size_t count, size_t width, const int16_t *gates, const int16_t *cell,
			   uint8_t *out, int16_t *new_cell);

#endif
