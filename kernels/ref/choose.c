// SPDX-License-Identifier: MIT
#include "kernels/ref/choose.h"

/* Strides count elements. */
struct row {
	const char *first;
	ptrdiff_t stride;
};

/* By a table and not by a branch, which a mask that follows the data would often mislead. */
ALWAYS_INLINE void select_row(const struct row rows[3], char *out, ptrdiff_t count, ptrdiff_t bytes)
{
	const struct row condition = rows[0], sides[] = { rows[2], rows[1] };

	for (ptrdiff_t x = 0; x < count; x++) {
		const struct row *side = &sides[condition.first[x * condition.stride] != 0];

		memcpy(out + x * bytes, side->first + x * side->stride * bytes, (size_t)bytes);
	}
}

void ref_select(const struct view views[3], void *const in[3], void *out, size_t element_bytes)
{
	const ptrdiff_t bytes = (ptrdiff_t)element_bytes;
	struct view merged[] = { views[0], views[1], views[2] };
	struct view_cursor cursors[3] = { 0 };
	char *to = out;
	ptrdiff_t count;
	uint32_t last;

	views_merge(merged, 3, 1);
	last = merged[0].rank - 1;
	count = (ptrdiff_t)merged[0].dims[last];
	for (size_t left = view_span(merged, last); count && left; left--, to += count * bytes) {
		struct row rows[3];

		for (int i = 0; i < 3; i++) {
			rows[i].first = (const char *)in[i] + cursors[i].offset * (i ? bytes : 1);
			rows[i].stride = merged[i].strides[last];
			view_step(&merged[i], last, &cursors[i]);
		}
		SPECIALISE_BY_SIZE(element_bytes, select_row(rows, to, count, (ptrdiff_t)SIZE));
	}
}
