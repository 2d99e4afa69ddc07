/* SPDX-License-Identifier: MIT */
/* A classifier: output 0 has a score for each class and each item of the batch. */
#include "head.h"

#define DEFAULT_TOP 5

/* The classes of a [batch, classes] tensor, dimensions of 1 aside; 0 for any other. */
static size_t class_count(const struct npu_tensor_info *info)
{
	size_t classes = 1;

	if (info->flags & NPU_TENSOR_DYNAMIC)
		return 0;
	for (uint32_t axis = info->shape.rank > 1; axis < info->shape.rank; axis++) {
		if (classes != 1 && info->shape.dims[axis] != 1)
			return 0;
		classes *= info->shape.dims[axis];
	}
	return classes;
}

static bool matches(struct decoding *decoding)
{
	decoding->scores = &decoding->outputs[0];
	decoding->classes.count = class_count(&decoding->scores->info);
	return decoding->classes.count && !decoding->options->wants_places;
}

static void decode(struct decoding *decoding, struct findings *findings)
{
	const size_t classes = decoding->classes.count;

	findings->rows = tensor_elements(&decoding->scores->info) / classes;
	for (size_t row = 0; row < findings->rows; row++) {
		const size_t first = findings->count;

		for (size_t i = 0; i < classes; i++)
			findings_add(findings,
				     (struct finding){ .class_number = i,
						       .row = row,
						       .score = view_get(decoding->scores,
									 row * classes + i) });
		findings_sort(findings, first);
		findings_cut(findings, first + (decoding->options->top ?: DEFAULT_TOP));
	}
}

const struct head head_classes = {
	.name = "classes", .kind = FINDINGS_CLASSES, .matches = matches, .decode = decode
};
