/* SPDX-License-Identifier: MIT */
#include <stdlib.h>
#include <string.h>

#include "batch.h"
#include "npy.h"
#include "report.h"
#include "tensor.h"
#include "workload.h"

#define DEFAULT_BATCH 8
#define MAX_DEFAULT_INPUT_BYTES (16u << 20)

static bool has_rows(const struct npu_tensor_info *info, size_t rows)
{
	return info->shape.rank && (size_t)info->shape.dims[0] == rows &&
	       !(info->flags & NPU_TENSOR_DYNAMIC) && !tensor_field_bits(info);
}

static bool outputs_have_rows(const struct inference *inference, size_t rows)
{
	for (size_t k = 0; k < npu_plan_output_count(inference->plan); k++) {
		const struct npu_tensor_info info = inference_output(inference, k);

		if (!has_rows(&info, rows))
			return false;
	}
	return true;
}

/* These ONNX operators take one scale from a whole batch, so a file's result would not be its own.
 */
static bool quantises_across_rows(const struct npu_plan *plan)
{
	for (size_t workload = 0; workload < npu_plan_workload_count(plan); workload++)
		for (size_t layer = 0; layer < workload_get(plan, workload).layer_count; layer++)
			if (strstr(workload_layer(plan, workload, layer).operator_name,
				   "DynamicQuantize"))
				return true;
	return false;
}

/* An open first axis may count something else, such as time, and the model then mixes its rows. */
static bool counts_files(const struct npu_tensor_info *input, const struct source *source)
{
	if (!(input->unknown_dims & 1))
		return false;
	if (input->dim_names && input->dim_names[0] && strcasestr(input->dim_names[0], "batch"))
		return true;
	if (source->content == CONTENT_ARRAY)
		return input->shape.rank > 1 && npy_rank(&source->file) < (int)input->shape.rank;
	return source->content != CONTENT_RAW && input->shape.rank > 1;
}

static size_t default_capacity(const struct job *job, const struct sample *sample)
{
	size_t bytes = 0, capacity = DEFAULT_BATCH;

	for (size_t i = 0; i < job->input_count; i++) {
		const struct npu_tensor_info input = inference_declared_input(&job->inference, i);

		if (!counts_files(&input, &sample->sources[i]))
			return 1;
		bytes += inference_input(&job->inference, i).bytes;
	}
	while (capacity > 1 && capacity * bytes > MAX_DEFAULT_INPUT_BYTES)
		capacity /= 2;
	return quantises_across_rows(job->inference.plan) ? 1 : capacity;
}

static void give_up(struct batch *batch, const char *reason)
{
	report("note: the files run one at a time: %s", reason);
	batch->capacity = 1;
}

/* Of images, for a model that was made for several at once. */
static size_t fixed_rows(const struct job *job, const struct sample *sample)
{
	const struct npu_shape shape = inference_declared_input(&job->inference, 0).shape;

	return sample->count == 1 && sample_photo(sample) && shape.rank == 4 ? shape.dims[0] : 1;
}

int batch_start(struct batch *batch, struct job *job, const struct sample *sample, size_t wanted)
{
	int err = job_plan(job, sample);

	if (err)
		return err;
	job_follow_plan(job);
	*batch = (struct batch){ .capacity = fixed_rows(job, sample), .rows = 1 };
	batch->is_fixed = batch->capacity > 1;
	if (batch->is_fixed)
		return 0;
	batch->capacity = wanted ?: default_capacity(job, sample);
	if (batch->capacity == 1 || outputs_have_rows(&job->inference, 1))
		return 0;
	if (wanted)
		give_up(batch, "the outputs have no row for each");
	batch->capacity = 1;
	return 0;
}

bool batch_can_join(const struct sample *a, const struct sample *b)
{
	for (size_t i = 0; i < a->count; i++) {
		const struct npu_shape *shape = &a->sources[i].shape;

		if (!shape->rank || shape->dims[0] != 1 ||
		    !shapes_equal(shape, &b->sources[i].shape))
			return false;
	}
	return true;
}

static struct npu_shape shape_with_rows(const struct source *source, size_t rows)
{
	struct npu_shape shape = source->shape;

	if (rows > 1)
		shape.dims[0] = (int32_t)rows;
	return shape;
}

static bool has_shapes(const struct job *job, const struct sample *sample, size_t rows)
{
	for (size_t i = 0; i < sample->count; i++) {
		const struct npu_tensor_info info = inference_input(&job->inference, i);
		const struct npu_shape shape = shape_with_rows(&sample->sources[i], rows);

		if (!shapes_equal(&info.shape, &shape))
			return false;
	}
	return true;
}

static int resize(struct batch *batch, struct job *job, const struct sample *sample, size_t rows)
{
	struct npu_input_shape *shapes = allocate(sample->count, sizeof(*shapes));
	int err = 0;

	for (size_t i = 0; i < sample->count; i++)
		shapes[i] = (struct npu_input_shape){
			.input = i, .shape = shape_with_rows(&sample->sources[i], rows)
		};
	if (!has_shapes(job, sample, rows)) {
		err = npu_runner_resize(job->inference.runner, shapes, sample->count);
		if (!err)
			job_follow_plan(job);
	}
	if (!err)
		batch->rows = rows;
	free(shapes);
	return err;
}

static bool inputs_have_rows(const struct job *job, size_t rows)
{
	for (size_t i = 0; i < job->input_count; i++) {
		const struct npu_tensor_info info = inference_input(&job->inference, i);

		if (!has_rows(&info, rows))
			return false;
	}
	return true;
}

static int shape_several(struct batch *batch, struct job *job, const struct sample *sample,
			 size_t count)
{
	const bool is_known_good = has_shapes(job, sample, batch->rows);

	if (resize(batch, job, sample, count)) {
		if (is_known_good)
			give_up(batch, npu_last_error());
		return 1;
	}
	if (inputs_have_rows(job, count) && outputs_have_rows(&job->inference, count))
		return 0;
	give_up(batch, "the outputs have no row for each");
	return 1;
}

int batch_shape(struct batch *batch, struct job *job, const struct sample *sample, size_t count)
{
	const bool is_one_row = batch_can_join(sample, sample);
	const size_t rows = batch->is_fixed && is_one_row ? batch->capacity : 1;

	/* A few rows to spare cost less than a new plan, which a GPU would compile. */
	if (is_one_row && count <= batch->rows && batch->rows <= batch->capacity &&
	    has_shapes(job, sample, batch->rows) && (!batch->is_fixed || batch->rows == rows))
		return 0;
	if (count > 1 && !batch->is_fixed)
		return shape_several(batch, job, sample, count);
	if (check_npu(resize(batch, job, sample, rows))) {
		job_report_file_shapes(job, sample);
		return -1;
	}
	if (rows == 1 || outputs_have_rows(&job->inference, rows))
		return 0;
	report("the model takes %zu images at once, and its outputs have no row for each", rows);
	return FAILED_FOR_ALL;
}

void batch_pad(const struct batch *batch, const struct job *job, size_t row)
{
	for (size_t i = 0; i < job->input_count; i++) {
		const size_t bytes = inference_input(&job->inference, i).bytes / batch->rows;
		uint8_t *data = npu_runner_input(job->inference.runner, i);

		for (size_t spare = row; spare < batch->rows; spare++)
			memcpy(data + spare * bytes, data, bytes);
	}
}
