/* SPDX-License-Identifier: MIT */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "command.h"
#include "job.h"
#include "npy.h"
#include "report.h"
#include "tensor.h"
#include "timeline.h"

/* A file may be this much larger than its tensor: room for any photo. */
#define MAX_EXTRA_BYTES (256u << 20)

static const struct format {
	const char *name;
	const char *magics[5];
	const char *extensions[4];
	image_decode_fn *decode; /* NULL: not an image */
} formats[] = {
	{ ".npy", { NPY_MAGIC }, { ".npy" } },
	{ "JPEG", { "\xff\xd8\xff" }, { ".jpg", ".jpeg" }, image_decode_jpeg },
	{ "PNG", { "\x89PNG" }, { ".png" }, image_decode_png },
	{ "PPM", { "P2", "P3", "P5", "P6" }, { ".ppm", ".pgm", ".pnm" }, image_decode_pnm },
};

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct job *job = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &job->preprocess;
		state->child_inputs[1] = &job->inference;
		job->files = allocate(state->argc, sizeof(*job->files));
		return 0;
	case ARGP_KEY_SUCCESS:
		job_use_file(job, "model", job->inference.path);
		return 0;
	case 'i':
		job->files[job->file_count++] = arg;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp job_argp = {
	.parser = parse_option,
	.options =
		(const struct argp_option[]){
			{ "input", 'i', "[K=]FILE", 0,
			  "the next input, or the one with the number or name K: .npy, JPEG, PNG, PPM or raw bytes; - is standard input" },
			{ 0 } },
	.children = (const struct argp_child[]){ { &preprocess_argp, 0, "Images:", 1 },
						 { &inference_argp, 0, "Plan:", 2 },
						 { 0 } },
};

const struct argp_child job_children[] = { { &job_argp }, { 0 } };

static bool has_extension(const char *path, const char *const *extensions)
{
	const char *dot = strrchr(path, '.');

	for (; dot && *extensions; extensions++)
		if (!strcasecmp(dot, *extensions))
			return true;
	return false;
}

static const struct format *format_by_name(const char *path)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		if (has_extension(path, formats[i].extensions))
			return &formats[i];
	return NULL;
}

static const struct format *format_by_content(const struct file *file)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		for (const char *const *magic = formats[i].magics; *magic; magic++)
			if (file_starts_with(file, *magic))
				return &formats[i];
	return NULL;
}

/* Raw bytes can start like any format. */
static bool is_raw(const struct file *file, const struct npu_tensor_info *info)
{
	static const char *const raw_extensions[] = { ".raw", ".bin", NULL };

	return file->bytes == info->bytes && !format_by_name(file->path) &&
	       (!format_by_content(file) || has_extension(file->path, raw_extensions));
}

static int fill_from(const struct job *job, const struct file *file,
		     const struct npu_tensor_info *info, size_t index)
{
	const struct format *named = format_by_name(file->path);
	const struct format *format = format_by_content(file);
	void *data = npu_runner_input(job->inference.runner, index);

	if (is_raw(file, info)) {
		memcpy(data, file->data, info->bytes);
		return 0;
	}
	if (format && format->decode)
		return preprocess_image(&job->preprocess, file, format->decode, &job->inference,
					index);
	if (format)
		return npy_read(file, info, data);
	if (!file->bytes)
		return fail("%s: the file is empty", file->path);
	if (named)
		return fail("%s: not a %s file, whatever its name says", file->path, named->name);
	return fail(
		"%s: not .npy, JPEG, PNG or PPM, and the wrong size for raw data: %zu bytes, and input '%s' takes %zu for %s",
		file->path, file->bytes, tensor_name(info), info->bytes,
		tensor_describe(info).text);
}

static int read_file(struct job *job, size_t index)
{
	struct npu_tensor_info info = inference_input(&job->inference, index);
	struct job_input *input = &job->inputs[index];
	int is_new;

	if (!input->path)
		return fail("no file for input %zu, '%s' %s; give one -i for each input", index,
			    tensor_name(&info), tensor_describe(&info).text);
	if (file_read(&input->file, input->path, info.bytes + MAX_EXTRA_BYTES))
		return -1;
	job_use_file(job, "input", input->path);
	if (is_raw(&input->file, &info) || !file_starts_with(&input->file, NPY_MAGIC))
		return 0;
	is_new = npy_new_shape(&input->file, &info, &input->shape);
	input->gives_shape =
		is_new > 0 && inference_offer_shape(&job->inference, index, input->shape);
	return is_new < 0 ? -1 : 0;
}

/* Wider integers and booleans stay zero, since they are mostly indices, counts and masks. */
static void generate_input(const struct npu_tensor_info *info, uint8_t *data)
{
	unsigned short seed[3] = { 1, 2, 3 };

	if (tensor_is_float(info)) {
		for (size_t i = 0; i < tensor_elements(info); i++)
			tensor_set(info, data, i, (float)erand48(seed));
	} else if (info->type != NPU_TYPE_BOOL && npu_type_size(info->type) <= sizeof(int16_t)) {
		for (size_t i = 0; i < info->bytes; i++)
			data[i] = nrand48(seed) >> 8;
	} else {
		memset(data, 0, info->bytes);
	}
}

/* Takes the INPUT=FILE arguments. One that is the path of a file is only that. */
static int assign_named(struct job *job)
{
	for (size_t i = 0; i < job->file_count; i++) {
		char *name = job->files[i], *equals = strchr(name, '=');
		int index;

		if (!equals || !access(name, F_OK))
			continue;
		*equals = '\0';
		index = inference_find_input(&job->inference, name);
		if (index < 0)
			return inference_fail_no_input(&job->inference, name);
		if (job->inputs[index].path)
			return fail("input '%s' is given twice", name);
		job->inputs[index].path = equals + 1;
		job->files[i] = NULL;
	}
	return 0;
}

static int assign_in_order(const struct job *job)
{
	const size_t count = job->input_count;
	size_t next = 0;

	for (size_t i = 0; i < job->file_count; i++) {
		if (!job->files[i])
			continue;
		while (next < count && job->inputs[next].path)
			next++;
		if (next == count)
			return fail("too many inputs: %zu files, and the model takes %zu",
				    job->file_count, count);
		job->inputs[next].path = job->files[i];
	}
	return 0;
}

int job_read_files(struct job *job)
{
	job->input_count = npu_model_input_count(job->inference.model);
	job->inputs = allocate(job->input_count, sizeof(*job->inputs));
	if (assign_named(job) || assign_in_order(job))
		return -1;
	for (size_t i = 0; job->file_count && i < job->input_count; i++)
		if (read_file(job, i))
			return -1;
	return 0;
}

static void report_file_shapes(const struct job *job)
{
	for (size_t i = 0; i < job->input_count; i++) {
		const struct job_input *input = &job->inputs[i];
		struct npu_tensor_info info = NPU_INIT(npu_tensor_info);

		if (!input->gives_shape)
			continue;
		npu_model_input_info(job->inference.model, i, &info);
		if (!memcmp(&info.shape, &input->shape, sizeof(info.shape)))
			continue;
		report("%s: the model was planned for the file's shape, %s, and not for its own: input '%s' is %s",
		       input->file.path, describe_type("", &input->shape).text, tensor_name(&info),
		       tensor_describe(&info).text);
	}
}

int job_plan(struct job *job)
{
	struct inference *inference = &job->inference;

	if (inference_plan(inference)) {
		report_file_shapes(job);
		return -1;
	}
	return check_npu(npu_runner_create(inference->plan, NULL, &inference->runner));
}

int job_start(struct job *job)
{
	if (inference_load(&job->inference) || job_read_files(job))
		return -1;
	return job_plan(job);
}

int job_fill_inputs(struct job *job)
{
	for (size_t i = 0; i < job->input_count; i++) {
		struct npu_tensor_info info = inference_input(&job->inference, i);
		struct file *file = &job->inputs[i].file;

		if (!job->file_count)
			generate_input(&info, npu_runner_input(job->inference.runner, i));
		else if (fill_from(job, file, &info, i))
			return -1;
		file_release(file);
	}
	return 0;
}

void job_use_file(struct job *job, const char *role, const char *path)
{
	job->used = must_have(reallocarray(job->used, job->used_count + 1, sizeof(*job->used)));
	job->used[job->used_count++] = (struct used_file){ .role = role, .path = path };
}

int job_check_unused(const struct job *job, const char *option, const char *path)
{
	for (size_t i = 0; i < job->used_count; i++)
		if (file_is_same(path, job->used[i].path))
			return fail("%s would destroy %s, which is the %s '%s'; name another place",
				    option, path, job->used[i].role, job->used[i].path);
	return 0;
}

int job_start_profile(struct job *job, const char *path)
{
	if (!path)
		return 0;
	if (job_check_unused(job, "--profile", path))
		return -1;
	job_use_file(job, "profile", path);
	job->profile = timeline_create(path);
	if (!job->profile)
		return -1;
	timeline_follow(job->profile, job->inference.plan, job->inference.runner);
	return 0;
}

int job_finish_profile(struct job *job)
{
	return job->profile ? timeline_finish(job->profile, 0) : 0;
}

void job_close(struct job *job)
{
	timeline_destroy(job->profile);
	for (size_t i = 0; i < job->input_count; i++)
		file_release(&job->inputs[i].file);
	free(job->inputs);
	inference_close(&job->inference);
	free(job->files);
	free(job->used);
}
