// SPDX-License-Identifier: MIT
/* The end of a single-shot detector, for candidates.cl and suppress.cl. */
#include "ops/detection.h"

#include "backends/gpu/lower.h"

#define BOX_FLOATS 4

/* What is suppressed: an anchor by its best class, or each class of each anchor. */
static size_t candidate_count(const struct detection *detection)
{
	return detection->anchor_count * (detection->by_class ? detection->class_count : 1);
}

static size_t sheet_words(const struct detection *detection)
{
	return detection->anchor_count * BOX_FLOATS + candidate_count(detection) +
	       detection->max_detections;
}

int detection_validate(const struct validation *validation, const struct node *node)
{
	const struct detection detection = node_detection(node);

	if (!validation->traits->divides_exactly)
		return fail(-ENOTSUP, "%s needs correctly rounded division",
			    node_operator_name(node));
	if (sheet_words(&detection) > MAX_ELEMENTS)
		return fail(-ENOTSUP, "it has too many anchors");
	return 0;
}

static void read_table(struct codegen *codegen, const char *name, const struct tensor *tensor)
{
	const char *element = codegen_text(codegen, "%s[(row) * %s + (column)]", name,
					   codegen_int(codegen, (int64_t)tensor_channels(tensor)));

	if (!is_float(tensor)) {
		const char *zero = codegen_int(codegen, tensor_zero_point(tensor));

		element = codegen_text(codegen, "((%s - %s) * %s)", element, zero,
				       codegen_float(codegen, tensor_scale(tensor)));
	}
	codegen_read(codegen, name, tensor);
	codegen_define(codegen, codegen_text(codegen, "%s_AT(row, column)", name), element);
}

static void start(struct codegen *codegen, struct lowering *lowering, const struct node *node,
		  const char *kernel, const struct tensor *sheet)
{
	const struct detection detection = node_detection(node);

	codegen_start(codegen, lowering, node, kernel, 1);
	read_table(codegen, "scores", node->inputs[DETECTION_SCORES]);
	codegen_write(codegen, "sheet", sheet);
	codegen_switches(codegen, SETTINGS({ "BY_CLASS", detection.by_class }));
	codegen_numbers(codegen, SETTINGS({ "ANCHORS", detection.anchor_count },
					  { "CLASSES", detection.class_count },
					  { "FIRST_CLASS",
					    detection.scores.width - detection.class_count }));
}

static int add_candidates(struct lowering *lowering, const struct node *node,
			  const struct tensor *sheet)
{
	const struct detection detection = node_detection(node);
	struct codegen codegen;

	start(&codegen, lowering, node, "candidates", sheet);
	read_table(&codegen, "encodings", node->inputs[DETECTION_ENCODINGS]);
	read_table(&codegen, "anchors", node->inputs[DETECTION_ANCHORS]);
	codegen_vectors(&codegen, "scales", "float", detection.scales, sizeof(detection.scales));
	codegen_numbers(&codegen,
			SETTINGS({ "LEAST_SCORE", float_bits(detection.score_threshold) }));
	return codegen_end_items(&codegen, TEXTS(opencl_candidates), detection.anchor_count);
}

static int add_suppression(struct lowering *lowering, const struct node *node,
			   const struct tensor *sheet)
{
	static const char *const names[] = { "out_boxes", "out_classes", "out_scores",
					     "out_count" };
	const struct detection detection = node_detection(node);
	const uint32_t items =
		power_reaching(candidate_count(&detection), lowering->traits->group_size);
	struct codegen codegen;

	start(&codegen, lowering, node, "suppress", sheet);
	for (uint32_t i = 0; i < ARRAY_SIZE(names); i++)
		codegen_write(&codegen, names[i], node->outputs[i]);
	codegen_switches(&codegen, SETTINGS({ "TEAM", items }, { "TEAM_STEP", 1 }));
	codegen_numbers(&codegen,
			SETTINGS({ "CANDIDATES", candidate_count(&detection) },
				 { "MOST_KEPT", detection.max_detections },
				 { "MOST_OF_CLASS", detection.max_per_class },
				 { "MOST_CLASSES", detection.by_class ? 1 : detection.max_classes },
				 { "SLOTS", tensor_elements(node->outputs[1]) },
				 { "MOST_OVERLAP", float_bits(detection.overlap_threshold) }));
	return codegen_end(&codegen, TEXTS(opencl_team, opencl_suppress), 1, items);
}

int detection_lower(struct lowering *lowering, const struct node *node)
{
	const struct detection detection = node_detection(node);
	const struct tensor like = {
		.name = "candidates",
		.id = node->outputs[0]->id,
		.type = NPU_TYPE_FLOAT32,
		.shape = { .rank = 1, .dims = { (int32_t)sheet_words(&detection) } },
	};
	const struct tensor *sheet = lowering_add_tensor(lowering, &like);
	int err = sheet ? add_candidates(lowering, node, sheet) : -ENOMEM;

	if (err)
		return err;
	return add_suppression(lowering, node, sheet);
}
