// SPDX-License-Identifier: MIT
#include "kernels/ref/choose.h"

void ref_select(const struct view views[3], void *const in[3], void *out, size_t element_bytes)
{
	struct view merged[] = { views[0], views[1], views[2] };
	struct view_cursor cursors[3] = { 0 };
	const uint8_t *condition = in[0];
	char *to = out;
	uint32_t last;

	views_merge(merged, 3, 1);
	last = merged[0].rank - 1;
	for (size_t rows = view_span(merged, last); rows; rows--) {
		for (ptrdiff_t x = 0; x < (ptrdiff_t)merged[0].dims[last]; x++) {
			int side =
				condition[cursors[0].offset + x * merged[0].strides[last]] ? 1 : 2;
			ptrdiff_t at = cursors[side].offset + x * merged[side].strides[last];

			copy_item(to, (char *)in[side] + (size_t)at * element_bytes, element_bytes);
			to += element_bytes;
		}
		for (int i = 0; i < 3; i++)
			view_step(&merged[i], last, &cursors[i]);
	}
}
