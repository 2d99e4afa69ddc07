/* SPDX-License-Identifier: MIT */
#include <inttypes.h>
#include <math.h>

#include "kernels/ref/number.h"
#include "show.h"
#include "text.h"

#define SHOWN_VALUES 10
#define SHOWN_KEYPOINTS 40

static void print_largest(const struct npu_tensor_info *info, const void *data)
{
	size_t count = tensor_elements(info), best = 0;

	for (size_t i = 1; i < count; i++)
		if (tensor_get(info, data, i) > tensor_get(info, data, best))
			best = i;
	printf("  ...  (largest: %g, element %zu)", tensor_get(info, data, best), best);
}

/* A double does not hold every integer. */
static void print_value(const struct tensor_view *output, size_t index)
{
	const enum number_type type = (enum number_type)output->info.type;

	if (tensor_is_real(&output->info))
		printf("  %g", view_get(output, index));
	else if (type == NUMBER_UINT64)
		printf("  %" PRIu64, (uint64_t)number_load(type, output->data, index));
	else
		printf("  %" PRId64, number_load(type, output->data, index));
}

void print_outputs(const struct tensor_view *outputs, size_t output_count)
{
	for (size_t k = 0; k < output_count; k++) {
		const struct npu_tensor_info *info = &outputs[k].info;
		size_t count = tensor_elements(info);

		tensor_print("output", k, tensor_describe(info), info);
		for (size_t i = 0; i < count && i < SHOWN_VALUES; i++)
			print_value(&outputs[k], i);
		if (count > SHOWN_VALUES)
			print_largest(info, outputs[k].data);
		putchar('\n');
	}
}

static void end_with_label(const struct labels *labels, const struct finding *item)
{
	const char *name = labels_name(labels, item->class_number);

	if (name) {
		fputs("  ", stdout);
		text_print(stdout, name);
	}
	putchar('\n');
}

static void print_classes(const struct findings *findings, const struct labels *labels)
{
	for (size_t i = 0; i < findings->count; i++) {
		const struct finding *item = &findings->items[i];

		if (i && item->row != item[-1].row)
			putchar('\n');
		printf("%8.4f %5zu", item->score, item->class_number);
		end_with_label(labels, item);
	}
}

static void print_score(double score)
{
	if (isnan(score))
		printf("%8s", "-");
	else
		printf("%8.4f", score);
}

static void print_keypoints(const struct finding *item)
{
	if (item->keypoint_count > SHOWN_KEYPOINTS) {
		printf("  %zu keypoints, which --json lists\n", item->keypoint_count);
		return;
	}
	for (size_t k = 0; k < item->keypoint_count; k++) {
		print_score(item->keypoints[k].score);
		printf(" %5s %6.0f %6.0f %13s  keypoint %zu\n", "", item->keypoints[k].x,
		       item->keypoints[k].y, "", k);
	}
}

static void print_places(const struct findings *findings, const struct labels *labels)
{
	if (!findings->count) {
		puts("no detections; --score sets the lowest score");
		return;
	}
	printf("%8s class   left    top  right bottom\n",
	       findings->kind == FINDINGS_SEGMENTS ? "share" : "score");
	for (size_t i = 0; i < findings->count; i++) {
		const struct finding *item = &findings->items[i];

		print_score(item->score);
		if (item->class_number == NO_CLASS)
			printf(" %5s", "-");
		else
			printf(" %5zu", item->class_number);
		printf(" %6.0f %6.0f %6.0f %6.0f", item->box.left, item->box.top, item->box.right,
		       item->box.bottom);
		end_with_label(labels, item);
		print_keypoints(item);
	}
}

void print_findings(const struct findings *findings, const struct labels *labels)
{
	if (findings->kind == FINDINGS_CLASSES)
		print_classes(findings, labels);
	else if (findings->kind != FINDINGS_NONE)
		print_places(findings, labels);
}

static void add_values(struct json_object *values, const struct tensor_view *output)
{
	const struct npu_tensor_info *info = &output->info;
	const enum number_type type = (enum number_type)info->type;

	for (size_t i = 0, count = tensor_elements(info); i < count; i++) {
		if (info->type == NPU_TYPE_FLOAT64)
			json_add_double(values, NULL, view_get(output, i));
		else if (tensor_is_real(info))
			json_add_real(values, NULL, view_get(output, i));
		else if (type == NUMBER_UINT64)
			json_add_unsigned(values, NULL, number_load(type, output->data, i));
		else
			json_add_integer(values, NULL, number_load(type, output->data, i));
	}
}

bool add_outputs_json(struct json_object *line, const struct tensor_view *outputs, size_t count,
		      bool with_values)
{
	struct json_object *list = json_add_array(line, "outputs");
	bool has_all = true;

	for (size_t k = 0; k < count; k++) {
		struct json_object *entry = json_add_object(list, NULL), *shape;
		const struct npu_tensor_info *info = &outputs[k].info;

		json_add_text(entry, "name", tensor_name(info));
		json_add_text(entry, "type", npu_type_name(info->type));
		shape = json_add_array(entry, "shape");
		for (uint32_t axis = 0; axis < info->shape.rank; axis++)
			json_add_integer(shape, NULL, info->shape.dims[axis]);
		if (with_values && tensor_elements(info) <= MAX_JSON_VALUES &&
		    info->type != NPU_TYPE_COMPLEX64)
			add_values(json_add_array(entry, "values"), &outputs[k]);
		else
			has_all = false;
	}
	return has_all;
}

static void add_place(struct json_object *list, double pixels)
{
	json_add_real(list, NULL, round(pixels * 10) / 10);
}

static void add_box(struct json_object *entry, const char *key, struct box box)
{
	struct json_object *list = json_add_array(entry, key);

	add_place(list, box.left);
	add_place(list, box.top);
	add_place(list, box.right);
	add_place(list, box.bottom);
}

static void add_places(struct json_object *entry, const struct finding *item,
		       const struct frame *frame)
{
	struct json_object *points;

	add_box(entry, "box", item->box);
	if (frame->turn.transpose || frame->turn.flip_x || frame->turn.flip_y)
		add_box(entry, "stored_box", frame_stored_box(frame, item->box));
	if (!item->keypoints)
		return;
	points = json_add_array(entry, "keypoints");
	for (size_t k = 0; k < item->keypoint_count; k++) {
		struct json_object *point = json_add_array(points, NULL);

		add_place(point, item->keypoints[k].x);
		add_place(point, item->keypoints[k].y);
		json_add_real(point, NULL, item->keypoints[k].score);
	}
}

void add_findings_json(struct json_object *line, const struct findings *findings,
		       const struct labels *labels, const struct frame *frame)
{
	static const char *const keys[] = { [FINDINGS_CLASSES] = "classes",
					    [FINDINGS_DETECTIONS] = "detections",
					    [FINDINGS_SEGMENTS] = "segments" };
	struct json_object *list = json_add_array(line, keys[findings->kind]);

	for (size_t i = 0; i < findings->count; i++) {
		const struct finding *item = &findings->items[i];
		const char *name = labels_name(labels, item->class_number);
		struct json_object *entry = json_add_object(list, NULL);

		if (findings->rows > 1)
			json_add_integer(entry, "row", (int64_t)item->row);
		if (item->class_number != NO_CLASS)
			json_add_integer(entry, "class", (int64_t)item->class_number);
		if (name)
			json_add_text(entry, "label", name);
		json_add_real(entry, findings->kind == FINDINGS_SEGMENTS ? "share" : "score",
			      item->score);
		if (findings->kind != FINDINGS_CLASSES)
			add_places(entry, item, frame);
	}
}
