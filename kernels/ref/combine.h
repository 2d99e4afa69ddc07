/* SPDX-License-Identifier: MIT */
/* Folds elements into others as they are stored, with no scales. Integers wrap. */
#ifndef KERNELS_REF_COMBINE_H
#define KERNELS_REF_COMBINE_H

#include "kernels/ref/number.h"
#include "kernels/ref/view.h"

/* Parameters named "reduction" hold these. For truth values they are OR and AND. */
enum combiner {
	COMBINE_REPLACE,
	COMBINE_ADD,
	COMBINE_MUL,
	COMBINE_MAX,
	COMBINE_MIN,
};

void ref_combine(enum combiner combiner, enum number_type type, void *totals, const void *values,
		 size_t count);

/* Folds a window of the input into each total, in C order. One view has the windows' starts. */
void ref_combine_windows(enum combiner combiner, enum number_type type, size_t element_bytes,
			 const struct view *starts, const struct view *window, const void *in,
			 void *totals);

#endif
