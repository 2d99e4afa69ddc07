/* SPDX-License-Identifier: MIT */
/* What TFLite_Detection_PostProcess gives: boxes [1,N,4], classes and scores [1,N], a count [1]. */
#include <math.h>

#include "head.h"

struct ssd {
	const struct tensor_view *boxes, *classes, *scores, *count;
	size_t rows;
};

static bool has_whole_numbers(const struct tensor_view *list)
{
	for (size_t i = 0; i < tensor_elements(&list->info); i++) {
		double value = view_get(list, i);

		if (!(value >= 0 && value <= INT32_MAX) || value != floor(value))
			return false;
	}
	return true;
}

static bool has_shares(const struct tensor_view *list)
{
	for (size_t i = 0; i < tensor_elements(&list->info); i++)
		if (view_get(list, i) > 1)
			return false;
	return true;
}

/* The values tell the two lists apart, and where they do not, the order that converters use. */
static bool choose_lists(struct ssd *ssd, const struct tensor_view *const *lists, bool scores_first)
{
	for (int attempt = 0; attempt < 2; attempt++, scores_first = !scores_first) {
		ssd->scores = lists[!scores_first];
		ssd->classes = lists[scores_first];
		if (has_whole_numbers(ssd->classes) && has_shares(ssd->scores))
			return true;
	}
	return false;
}

static bool find_outputs(const struct decoding *decoding, struct ssd *ssd)
{
	const struct tensor_view *lists[2];
	size_t list_count = 0;

	*ssd = (struct ssd){ 0 };
	if (decoding->output_count != 4)
		return false;
	for (size_t k = 0; k < decoding->output_count; k++) {
		const struct tensor_view *output = &decoding->outputs[k];

		if (is_one_item(output, 3) && output->info.shape.dims[2] == 4)
			ssd->boxes = output;
		else if (is_one_item(output, 2) && list_count < 2)
			lists[list_count++] = output;
		else if (is_one_item(output, 1))
			ssd->count = output;
	}
	if (!ssd->boxes || !ssd->count || list_count != 2)
		return false;
	ssd->rows = ssd->boxes->info.shape.dims[1];
	return tensor_elements(&lists[0]->info) == ssd->rows &&
	       tensor_elements(&lists[1]->info) == ssd->rows &&
	       choose_lists(ssd, lists, ssd->boxes != decoding->outputs);
}

static bool matches(struct decoding *decoding)
{
	struct ssd ssd;

	if (!find_outputs(decoding, &ssd))
		return false;
	decoding->scores = ssd.classes;
	decoding->classes = (struct classes){ .skip_background = true };
	return true;
}

static void decode(struct decoding *decoding, struct findings *findings)
{
	struct ssd ssd;

	if (!find_outputs(decoding, &ssd))
		return;
	for (size_t row = 0; row < ssd.rows && (double)row < view_get(ssd.count, 0); row++) {
		const struct finding detection = {
			.class_number = (size_t)view_get(ssd.classes, row),
			.score = view_get(ssd.scores, row),
			.row = row,
			.box = { .top = view_get(ssd.boxes, row * 4),
				 .left = view_get(ssd.boxes, row * 4 + 1),
				 .bottom = view_get(ssd.boxes, row * 4 + 2),
				 .right = view_get(ssd.boxes, row * 4 + 3) },
		};

		if (detection.score >= min_score(decoding, USUAL_SSD_SCORE))
			add_detection(decoding, findings, detection);
	}
	findings_sort(findings, 0);
	findings_cut(findings, max_detections(decoding));
}

const struct head head_ssd = {
	.name = "ssd", .kind = FINDINGS_DETECTIONS, .matches = matches, .decode = decode
};
