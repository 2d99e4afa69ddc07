// SPDX-License-Identifier: MIT
#include "kernels/ref/boxes.h"

#include "kernels/ref/order.h"

static struct detection_box read_box(const struct box_selection *s, const float *at)
{
	if (s->is_centered)
		return (struct detection_box){ .top = at[1] - at[3] / 2,
					       .left = at[0] - at[2] / 2,
					       .bottom = at[1] + at[3] / 2,
					       .right = at[0] + at[2] / 2 };
	return (struct detection_box){ .top = MIN(at[0], at[2]),
				       .left = MIN(at[1], at[3]),
				       .bottom = MAX(at[0], at[2]),
				       .right = MAX(at[1], at[3]) };
}

static size_t rank_candidates(const struct box_selection *s, const float *scores,
			      struct ranked *heap)
{
	const float least = s->score_threshold ? *s->score_threshold : 0;
	size_t count = 0;

	for (size_t i = 0; i < s->boxes; i++)
		if (scores[i] > least || !s->score_threshold)
			heap[count++] = (struct ranked){ .key = ranked_key(scores[i]), .index = i };
	heap_make(heap, count);
	return count;
}

static bool is_suppressed(const struct box_selection *s, const struct detection_box *kept,
			  size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (box_overlap(&kept[i], &kept[count]) > s->overlap_threshold)
			return true;
	return false;
}

size_t box_selection_scratch_bytes(const struct box_selection *s)
{
	return s->boxes * sizeof(struct ranked) + s->max_per_class * sizeof(struct detection_box);
}

size_t ref_select_boxes(const struct box_selection *s, const float *boxes, const float *scores,
			int64_t (*selected)[3], void *scratch)
{
	struct ranked *heap = scratch;
	struct detection_box *kept = (struct detection_box *)(heap + s->boxes);
	size_t total = 0;

	for (size_t list = 0; s->max_per_class && list < s->images * s->classes; list++) {
		const size_t image = list / s->classes;
		size_t left = rank_candidates(s, scores + list * s->boxes, heap);

		for (size_t count = 0; left && count < s->max_per_class;) {
			const size_t box = heap_pop(heap, &left);

			kept[count] = read_box(s, boxes + 4 * (image * s->boxes + box));
			if (is_suppressed(s, kept, count))
				continue;
			selected[total][0] = (int64_t)image;
			selected[total][1] = (int64_t)(list % s->classes);
			selected[total++][2] = (int64_t)box;
			count++;
		}
	}
	return total;
}
