/* SPDX-License-Identifier: MIT */
#include <stdlib.h>
#include <string.h>

#include "metadata.h"
#include "npy.h"
#include "npz.h"
#include "report.h"
#include "sample.h"

/* A file may be this much larger than its tensor: room for any photo. */
#define MAX_EXTRA_BYTES (256u << 20)

/* An array may have elements of the widest type. */
static size_t size_limit(const struct npu_tensor_info *info)
{
	return tensor_elements(info) * sizeof(double) + MAX_EXTRA_BYTES;
}

/* Raw bytes can start like any format. */
static bool is_raw(const struct file *file, const struct npu_tensor_info *info)
{
	const struct format *named = format_by_name(file->path);

	if (named && named->content != CONTENT_RAW)
		return false;
	return !format_by_content(file) || (named && file->bytes == info->bytes);
}

static int identify(struct source *source, const struct npu_tensor_info *info)
{
	const struct file *file = &source->file;
	const struct format *format = format_by_content(file);

	if (!file->bytes && info->bytes)
		return fail("%s: the file is empty", file->path);
	if (is_raw(file, info))
		return 0;
	if (!format)
		return fail("%s: not a %s file, whatever its name says", file->path,
			    format_by_name(file->path)->name);
	source->content = format->content;
	source->decode = format->decode;
	return 0;
}

static int open_image(struct source *source, const struct sample_options *options,
		      struct npu_tensor_info *info)
{
	if (options->fills_one_row && info->shape.rank == 4) {
		source->shape.dims[0] = 1;
		tensor_set_shape(info, &source->shape);
	}
	return preprocess_load(&source->picture, &options->image, &source->file, source->decode,
			       info);
}

static int open_audio(struct source *source, const struct inference *inference,
		      const struct sample_options *options, size_t input,
		      struct npu_tensor_info *info)
{
	struct audio_format format = { 0 };

	if (metadata_audio(inference, input, &format))
		return FAILED_FOR_ALL;
	format.rate = options->rate ?: format.rate;
	return audio_load(&source->audio, &source->file, format, info);
}

static int open_array(struct source *source, const struct inference *inference, size_t input,
		      const struct npu_tensor_info *info)
{
	int is_new;

	if (inference_has_given_shape(inference, input))
		return 0;
	is_new = npy_new_shape(&source->file, info, &source->shape);
	source->gives_shape = is_new > 0;
	return is_new < 0 ? -1 : 0;
}

/* Decodes the file, and finds the shape that it needs. */
static int open_source(struct source *source, const struct inference *inference,
		       const struct sample_options *options, size_t input)
{
	struct npu_tensor_info info = inference_declared_input(inference, input);
	int err;

	source->shape = info.shape;
	if (source->content == CONTENT_ARRAY)
		return open_array(source, inference, input, &info);
	if (source->content == CONTENT_RAW)
		return 0;
	if (source->content == CONTENT_IMAGE)
		err = open_image(source, options, &info);
	else
		err = open_audio(source, inference, options, input, &info);
	source->gives_shape = info.unknown_dims != 0;
	source->shape = info.shape;
	return err;
}

static int unpack(struct source *source, const struct file *archive,
		  const struct npu_tensor_info *info, size_t position, bool is_alone)
{
	const struct npz_request request = {
		.input = info, .position = position, .is_alone = is_alone, .limit = size_limit(info)
	};

	if (npz_read(archive, &request, &source->file, &source->array_path))
		return -1;
	source->content = CONTENT_ARRAY;
	if (!file_starts_with(&source->file, NPY_MAGIC))
		return fail("%s: not a .npy file, whatever its name says", source->file.path);
	return 0;
}

static int read_source(struct source *source, const char *path, const struct npu_tensor_info *info,
		       size_t limit)
{
	return file_read(&source->file, path, limit) ?: identify(source, info);
}

/* The archive that fills the inputs which have no file of their own. */
struct shared_archive {
	const char *path; /* until the file is read, which may be of another format */
	struct file file;
	size_t limit;
	size_t inputs;
	size_t filled;
};

static int read_own_file(struct source *source, const char *path,
			 const struct npu_tensor_info *info, size_t input)
{
	struct file archive;
	int err = read_source(source, path, info, size_limit(info));

	if (err || source->content != CONTENT_ARCHIVE)
		return err;
	archive = source->file;
	source->file = (struct file){ 0 };
	err = unpack(source, &archive, info, input, true);
	file_release(&archive);
	return err;
}

static int read_rest(struct source *source, struct shared_archive *rest,
		     const struct npu_tensor_info *info, size_t input)
{
	if (rest->path) {
		int err = read_source(source, rest->path, info, rest->limit);

		rest->path = NULL;
		if (err || source->content != CONTENT_ARCHIVE)
			return err;
		rest->file = source->file;
		source->file = (struct file){ 0 };
	}
	if (rest->file.data)
		return unpack(source, &rest->file, info, rest->filled++, rest->inputs == 1);
	return fail(
		"no file for input %zu, '%s' %s; give one -i for each input, or an .npz file with all",
		input, tensor_name(info), tensor_describe(info).text);
}

int sample_open(struct sample *sample, const struct inference *inference,
		const struct sample_options *options, const char *const *paths,
		const char *rest_path)
{
	struct shared_archive rest = { .path = rest_path };
	int err = 0;

	sample->count = npu_model_input_count(inference->model);
	sample->sources = allocate(sample->count, sizeof(*sample->sources));
	for (size_t i = 0; i < sample->count; i++) {
		const struct npu_tensor_info info = inference_declared_input(inference, i);

		rest.inputs += !paths[i];
		rest.limit += paths[i] ? 0 : size_limit(&info);
	}
	for (size_t i = 0; i < sample->count && !err; i++) {
		const struct npu_tensor_info info = inference_declared_input(inference, i);
		struct source *source = &sample->sources[i];

		if (paths[i])
			err = read_own_file(source, paths[i], &info, i);
		else
			err = read_rest(source, &rest, &info, i);
		err = err ?: open_source(source, inference, options, i);
	}
	file_release(&rest.file);
	return err;
}

static int fill_raw(const struct file *file, const struct npu_tensor_info *info, void *data)
{
	if (file->bytes != info->bytes)
		return fail(
			"%s: not " FORMAT_NAMES
			", and the wrong size for raw data: %zu bytes, and input '%s' takes %zu for %s",
			file->path, file->bytes, tensor_name(info), info->bytes,
			tensor_describe(info).text);
	memcpy(data, file->data, info->bytes);
	return 0;
}

int sample_fill(const struct sample *sample, const struct inference *inference,
		const struct sample_options *options, size_t row, size_t rows)
{
	int err = 0;

	for (size_t i = 0; i < sample->count && !err; i++) {
		const struct npu_tensor_info info = tensor_row(inference_input(inference, i), rows);
		void *data = (uint8_t *)npu_runner_input(inference->runner, i) + row * info.bytes;
		const struct source *source = &sample->sources[i];

		if (source->content == CONTENT_RAW)
			err = fill_raw(&source->file, &info, data);
		else if (source->content == CONTENT_ARRAY)
			err = npy_read(&source->file, &info, data);
		else if (source->content == CONTENT_IMAGE)
			err = preprocess_fill(&source->picture, &options->image, inference, i, info,
					      data);
		else
			audio_fill(&source->audio, &info, data);
	}
	return err;
}

const struct source *sample_photo(const struct sample *sample)
{
	for (size_t i = 0; i < sample->count; i++)
		if (sample->sources[i].content == CONTENT_IMAGE)
			return &sample->sources[i];
	return NULL;
}

void sample_drop_data(struct sample *sample)
{
	for (size_t i = 0; i < sample->count; i++) {
		struct source *source = &sample->sources[i];

		file_release(&source->file);
		free(source->array_path);
		free(source->picture.image.pixels);
		free(source->audio.samples);
		*source = (struct source){ .content = source->content, .shape = source->shape };
	}
}

void sample_close(struct sample *sample)
{
	sample_drop_data(sample);
	free(sample->sources);
	*sample = (struct sample){ 0 };
}
