/* SPDX-License-Identifier: MIT */
#include <stdlib.h>
#include <string.h>

#include "draw.h"
#include "metadata.h"
#include "output.h"
#include "progress.h"
#include "report.h"
#include "result.h"
#include "show.h"

#define NOTE "note: "
#define MAX_LISTED_OUTPUTS 6

static void on_message(void *user, const char *message)
{
	struct json_object *line = user;

	progress_hide();
	if (!line)
		return;
	if (!strncmp(message, NOTE, strlen(NOTE)))
		json_add_text(json_object_object_get(line, "notes") ?:
								      json_add_array(line, "notes"),
			      NULL, message + strlen(NOTE));
	else if (!json_object_object_get(line, "error"))
		json_add_text(line, "error", message);
}

void record_messages(struct json_object *line)
{
	report_listen(on_message, line);
}

static int fail_no_head(const struct decoding *decoding)
{
	const struct head_options *options = decoding->options;
	char list[1024] = "";

	if (!decoding->output_count)
		return fail("the model has no output");
	for (size_t k = 0; k < decoding->output_count && k < MAX_LISTED_OUTPUTS; k++)
		append(list, sizeof(list), "%soutput %zu is %s", k ? ", " : "", k,
		       tensor_describe_planned(&decoding->outputs[k].info).text);
	if (!decoding->frame &&
	    (options->wants_places || (options->head && options->head != &head_classes)))
		return fail("boxes, masks and keypoints need an input that is one image");
	if (options->head)
		return fail("--head %s does not fit the model: %s", options->head->name, list);
	if (options->wants_places)
		return fail(
			"the outputs are no boxes, masks or keypoints in a known layout: %s; use -o",
			list);
	return fail(
		"--labels and --top need a classifier, a segmenter or a detector in a known layout, and %s; use -o",
		list);
}

/* Scores are right without names, so a fault in the model's own labels is told and passed over. */
static void read_model_labels(struct labels *labels, const struct decoding *decoding)
{
	char *text;

	record_messages(NULL);
	if (metadata_labels(decoding->inference, decoding->scores - decoding->outputs, &text) > 0 &&
	    labels_take(labels, text, decoding->inference->path, decoding->classes))
		labels_release(labels);
}

static int find_labels(struct results *results, const struct decoding *decoding)
{
	if (!decoding->scores ||
	    (results->has_sought_labels && results->labelled.count == decoding->classes.count))
		return 0;
	labels_release(&results->labels);
	results->has_sought_labels = true;
	results->labelled = decoding->classes;
	if (results->labels_path)
		return labels_read(&results->labels, results->labels_path, decoding->classes) ?
			       FAILED_FOR_ALL :
			       0;
	read_model_labels(&results->labels, decoding);
	return 0;
}

static void note_once(struct results *results, const char *text)
{
	if (!results->has_noted_head)
		report(NOTE "%s", text);
	results->has_noted_head = true;
}

/* Unless findings were asked for, the outputs themselves are a result. */
static int report_problem(struct results *results, const struct decoding *decoding)
{
	if (is_requested(decoding))
		return fail("%s", decoding->problem);
	note_once(results, decoding->problem);
	return 0;
}

static int decode(struct results *results, struct decoding *decoding, struct findings *findings,
		  struct json_object *line)
{
	const struct head *head = head_find(decoding);
	int err;

	if (!head && !is_requested(decoding))
		return 0;
	if (!head) {
		fail_no_head(decoding);
		/* If an earlier file had one, the fault is in this file's size or values. */
		return results->has_found_head ? -1 : FAILED_FOR_ALL;
	}
	results->has_found_head = true;
	if (*decoding->problem)
		return report_problem(results, decoding) ? FAILED_FOR_ALL : 0;
	err = find_labels(results, decoding);
	record_messages(line);
	/* A list of numbers may as well be an embedding. */
	if (err ||
	    (head->kind == FINDINGS_CLASSES && !is_requested(decoding) && !results->labels.names))
		return err;
	if (decoding->assumption)
		note_once(results, decoding->assumption);
	head->decode(decoding, findings);
	if (*decoding->problem)
		return report_problem(results, decoding);
	findings->kind = head->kind;
	return 0;
}

static int draw(const struct results *results, struct job *job, const struct source *source,
		const struct findings *findings, const char *path)
{
	struct image photo = { 0 };
	int err;

	if (!source)
		return fail("--draw needs an image file among the inputs");
	/* The model's picture was shrunk. */
	err = source->decode(&source->file, UINT32_MAX, &photo);
	if (!err) {
		draw_findings(&photo, &source->picture.frame, findings, &results->labels);
		err = make_folders_above(path) ?: image_write_png(&photo, path);
	}
	if (!err)
		job_use_file(job, "result", path);
	free(photo.pixels);
	return err;
}

static void add_json(struct results *results, const struct decoding *decoding,
		     const struct findings *findings, const struct destination *destination)
{
	struct json_object *line = destination->line;

	if (decoding->frame) {
		json_add_integer(line, "width", decoding->frame->width);
		json_add_integer(line, "height", decoding->frame->height);
	}
	if (findings->kind != FINDINGS_NONE) {
		add_findings_json(line, findings, &results->labels, decoding->frame);
		return;
	}
	if (add_outputs_json(line, decoding->outputs, decoding->output_count,
			     !destination->folder) ||
	    destination->folder)
		return;
	if (!results->has_noted_size)
		report(NOTE
		       "JSON has no values that are complex, or of an output with more than %d; use -o",
		       MAX_JSON_VALUES);
	results->has_noted_size = true;
}

static const struct frame *find_frame(const struct job *job, const struct sample *sample,
				      size_t rows, struct frame *own)
{
	const struct source *photo = sample_photo(sample);

	if (photo)
		return &photo->picture.frame;
	for (size_t i = 0; job->has_files && i < job->input_count; i++) {
		const struct npu_tensor_info info =
			tensor_row(inference_input(&job->inference, i), rows);

		if (preprocess_own_frame(&job->options.image, &info, own))
			return own;
	}
	return NULL;
}

int results_check(const struct job *job, const struct destination *destination)
{
	if (destination->folder && output_check(job, destination->folder))
		return -1;
	return destination->picture ? job_check_unused(job, "--draw", destination->picture) : 0;
}

/* A model with its batch built in may read only the first row, or join the rows. */
static int check_rows(const struct source *source, size_t input, const struct decoding *decoding)
{
	const struct npu_tensor_info info = inference_declared_input(decoding->inference, input);
	const int32_t rows = source->shape.dims[0];

	if (source->content != CONTENT_ARRAY || info.shape.rank < 2 || info.unknown_dims & 1 ||
	    rows == info.shape.dims[0])
		return 0;
	for (size_t k = 0; k < decoding->output_count; k++) {
		const struct npu_shape *shape = &decoding->outputs[k].info.shape;

		if (!shape->rank || shape->dims[0] != rows)
			return fail(
				"the array for input '%s' has %d rows where the model has %d, and output %zu has no row for each; save the parts as files of their own, or give the shape with --shape",
				tensor_name(&info), rows, info.shape.dims[0], k);
	}
	return 0;
}

static int deliver(struct results *results, struct job *job, const struct sample *sample,
		   struct decoding *decoding, struct findings *findings,
		   const struct destination *destination)
{
	const bool is_quiet = destination->folder && !destination->line && !is_requested(decoding);
	int err = results_check(job, destination);

	for (size_t i = 0; i < sample->count && !err; i++)
		err = check_rows(&sample->sources[i], i, decoding);
	if (!err && !is_quiet)
		err = decode(results, decoding, findings, destination->line);
	if (err)
		return err;
	if (destination->line) {
		add_json(results, decoding, findings, destination);
	} else if (!is_quiet) {
		if (!is_requested(decoding))
			print_outputs(decoding->outputs, decoding->output_count);
		print_findings(findings, &results->labels);
	}

	if (destination->picture &&
	    draw(results, job, sample_photo(sample), findings, destination->picture))
		return -1;
	if (destination->picture && destination->line)
		json_add_text(destination->line, "picture", destination->picture);
	if (destination->folder && output_write(job, destination->folder, decoding->outputs))
		return -1;
	if (destination->folder && destination->line)
		json_add_text(destination->line, "folder", destination->folder);
	return 0;
}

int results_take(struct results *results, struct job *job, const struct sample *sample, size_t row,
		 size_t rows, const struct destination *destination)
{
	const struct inference *inference = &job->inference;
	const size_t count = npu_plan_output_count(inference->plan);
	struct tensor_view *outputs = allocate(count, sizeof(*outputs));
	struct findings findings = { 0 };
	struct frame own_frame;
	struct decoding decoding = { .options = &results->heads,
				     .inference = inference,
				     .outputs = outputs,
				     .output_count = count,
				     .frame = find_frame(job, sample, rows, &own_frame) };
	int err;

	for (size_t k = 0; k < count; k++) {
		outputs[k].info = tensor_row(inference_output(inference, k), rows);
		outputs[k].data = npu_runner_output(inference->runner, k);
		if (row)
			outputs[k].data =
				(const uint8_t *)outputs[k].data + row * outputs[k].info.bytes;
	}
	err = deliver(results, job, sample, &decoding, &findings, destination);
	findings_release(&findings);
	free(outputs);
	return err;
}

void results_release(struct results *results)
{
	labels_release(&results->labels);
}
