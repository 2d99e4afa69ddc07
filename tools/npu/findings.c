/* SPDX-License-Identifier: MIT */
#include <math.h>
#include <stdlib.h>

#include "findings.h"
#include "report.h"

struct finding *findings_add(struct findings *findings, struct finding finding)
{
	if (findings->count == findings->capacity) {
		findings->capacity = findings->capacity * 2 + 16;
		findings->items = must_have(
			reallocarray(findings->items, findings->capacity, sizeof(finding)));
	}
	findings->items[findings->count] = finding;
	return &findings->items[findings->count++];
}

static int compare_findings(const void *left, const void *right)
{
	const struct finding *a = left, *b = right;

	if (!isnan(a->score) != !isnan(b->score))
		return isnan(a->score) ? 1 : -1;
	if (islessgreater(a->score, b->score))
		return a->score > b->score ? -1 : 1;
	if (a->class_number != b->class_number)
		return a->class_number < b->class_number ? -1 : 1;
	return a->row < b->row ? -1 : 1;
}

void findings_sort(struct findings *findings, size_t first)
{
	if (findings->count > first)
		qsort(findings->items + first, findings->count - first, sizeof(*findings->items),
		      compare_findings);
}

void findings_cut(struct findings *findings, size_t count)
{
	for (; findings->count > count; findings->count--) {
		free(findings->items[findings->count - 1].keypoints);
		free(findings->items[findings->count - 1].mask);
	}
}

/* Their intersection over their union. */
static double overlap(const struct box *a, const struct box *b)
{
	const struct box both = box_intersection(a, b);

	return box_area(&both) / (box_area(a) + box_area(b) - box_area(&both));
}

void findings_suppress(struct findings *findings, double max_overlap, size_t count)
{
	struct finding *items = findings->items;
	size_t kept = 0;

	findings_sort(findings, 0);
	for (size_t i = 0; i < findings->count && kept < count; i++) {
		const struct finding candidate = items[i];
		bool is_hidden = false;

		for (size_t k = 0; k < kept && !is_hidden; k++)
			is_hidden = items[k].class_number == candidate.class_number &&
				    overlap(&items[k].box, &candidate.box) > max_overlap;
		if (is_hidden)
			continue;
		items[i] = items[kept];
		items[kept++] = candidate;
	}
	findings_cut(findings, kept);
}

void findings_release(struct findings *findings)
{
	findings_cut(findings, 0);
	free(findings->items);
	free(findings->class_map);
	*findings = (struct findings){ 0 };
}
