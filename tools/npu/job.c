/* SPDX-License-Identifier: MIT */
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "command.h"
#include "job.h"
#include "report.h"
#include "tensor.h"
#include "timeline.h"

enum {
	OPTION_RATE = 256
};

struct used_file {
	dev_t device;
	ino_t inode;
	const char *role;
	char path[];
};

void job_add_file(struct job *job, char *argument)
{
	job->files[job->file_count++] = argument;
	job->has_files = true;
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct job *job = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &job->options.image;
		state->child_inputs[1] = &job->inference;
		job->files = allocate(state->argc, sizeof(*job->files));
		return 0;
	case 'i':
		job_add_file(job, arg);
		return 0;
	case OPTION_RATE:
		job->options.rate = parse_count(state, "--rate", arg, 1, AUDIO_MAX_RATE);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

const struct argp job_argp = {
	.parser = parse_option,
	.options =
		(const struct argp_option[]){
			{ "input", 'i', "[K=]FILE", 0,
			  "the next input, or the one with the number or name K: raw bytes, " FORMAT_NAMES
			  "; - is standard input" },
			{ "rate", OPTION_RATE, "HZ", 0,
			  "resample sound to this rate (the one that the model states)" },
			{ 0 } },
	.children = (const struct argp_child[]){ { &preprocess_argp, 0, "Images:", 1 },
						 { &inference_argp, 0, "Plan:", 2 },
						 { 0 } },
};

const struct argp_child job_children[] = { { &job_argp }, { 0 } };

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

/* An argument that is the path of a file is only that. Returns 1 if it names an input. */
static int assign_named(struct job *job, char *name)
{
	char *equals = strchr(name, '=');
	int index;

	if (!equals || !access(name, F_OK))
		return 0;
	*equals = '\0';
	index = inference_find_input(&job->inference, name);
	if (index < 0)
		return inference_fail_no_input(&job->inference, name);
	if (job->paths[index])
		return fail("input '%s' is given twice", name);
	job->paths[index] = equals + 1;
	return 1;
}

int job_assign_named(struct job *job)
{
	const size_t arguments = job->file_count;

	job->input_count = npu_model_input_count(job->inference.model);
	job->paths = allocate(job->input_count, sizeof(*job->paths));
	job->file_count = 0;
	for (size_t i = 0; i < arguments; i++) {
		int is_named = assign_named(job, job->files[i]);

		if (is_named < 0)
			return -1;
		if (!is_named)
			job->files[job->file_count++] = job->files[i];
	}
	return (int)(job->input_count - (arguments - job->file_count));
}

int job_assign_in_order(struct job *job)
{
	size_t named = 0, next = 0;

	for (size_t i = 0; i < job->input_count; i++)
		named += job->paths[i] != NULL;
	if (named + job->file_count > job->input_count)
		return fail("too many inputs: %zu files, and the model takes %zu",
			    named + job->file_count, job->input_count);
	/* A lone file may be an archive, for several inputs. */
	if (job->file_count == 1)
		return 0;
	for (size_t i = 0; i < job->input_count && next < job->file_count; i++)
		if (!job->paths[i])
			job->paths[i] = job->files[next++];
	job->file_count = 0;
	return 0;
}

void job_use_inputs(struct job *job)
{
	for (size_t i = 0; i < job->input_count; i++)
		if (job->paths[i])
			job_use_file(job, "input", job->paths[i]);
	for (size_t i = 0; i < job->file_count; i++)
		job_use_file(job, "input", job->files[i]);
}

int job_read_files(struct job *job)
{
	if (!job->has_files)
		return 0;
	if (job_assign_in_order(job))
		return -1;
	job_use_inputs(job);
	return sample_open(&job->sample, &job->inference, &job->options, job->paths,
			   job->file_count ? job->files[0] : NULL) ?
		       -1 :
		       0;
}

bool job_report_file_shapes(const struct job *job, const struct sample *sample)
{
	bool has_any = false;

	for (size_t i = 0; i < sample->count; i++) {
		const struct npu_tensor_info info = inference_declared_input(&job->inference, i);
		const struct source *source = &sample->sources[i];

		if (!source->gives_shape || shapes_equal(&info.shape, &source->shape))
			continue;
		report("%s: the model was planned for the file's shape, %s, and not for its own: input '%s' is %s",
		       source->file.path, describe_type("", &source->shape).text,
		       tensor_name(&info), tensor_describe(&info).text);
		has_any = true;
	}
	return has_any;
}

int job_plan(struct job *job, const struct sample *sample)
{
	struct inference *inference = &job->inference;

	for (size_t i = 0; i < sample->count; i++)
		if (sample->sources[i].gives_shape)
			inference_add_shape(inference, i, sample->sources[i].shape);
	if (inference_plan(inference))
		return job_report_file_shapes(job, sample) ? -1 : FAILED_FOR_ALL;
	if (check_npu(npu_runner_create(inference->plan, NULL, &inference->runner)))
		return FAILED_FOR_ALL;
	return 0;
}

int job_load(struct job *job)
{
	if (inference_load(&job->inference))
		return -1;
	job_use_model(job, "model", job->inference.path, job->inference.model);
	return 0;
}

int job_start(struct job *job)
{
	if (job_load(job) || job_assign_named(job) < 0 || job_read_files(job))
		return -1;
	return job_plan(job, &job->sample);
}

int job_fill_inputs(struct job *job)
{
	if (job->has_files) {
		int err = sample_fill(&job->sample, &job->inference, &job->options, 0, 1);

		/* A photo may still be drawn on. */
		if (!sample_photo(&job->sample))
			sample_drop_data(&job->sample);
		return err;
	}
	for (size_t i = 0; i < job->input_count; i++) {
		struct npu_tensor_info info = inference_input(&job->inference, i);

		generate_input(&info, npu_runner_input(job->inference.runner, i));
	}
	return 0;
}

static int compare_files(const void *left, const void *right)
{
	const struct used_file *a = left, *b = right;

	if (a->device != b->device)
		return a->device < b->device ? -1 : 1;
	return (a->inode > b->inode) - (a->inode < b->inode);
}

static void note_file(struct job *job, const char *role, const char *path,
		      const struct stat *status)
{
	struct used_file *file = allocate(1, sizeof(*file) + strlen(path) + 1), **node;

	*file = (struct used_file){ .device = status->st_dev,
				    .inode = status->st_ino,
				    .role = role };
	memcpy(file->path, path, strlen(path));
	node = must_have(tsearch(file, &job->used_files, compare_files));
	if (*node != file)
		free(file);
}

void job_use_file(struct job *job, const char *role, const char *path)
{
	struct stat status;

	if (!strcmp(path, "-") && !fstat(STDIN_FILENO, &status))
		note_file(job, role, path, &status);
	if (!stat(path, &status))
		note_file(job, role, path, &status);
}

void job_use_model(struct job *job, const char *role, const char *path,
		   const struct npu_model *model)
{
	struct npu_model_info info = NPU_INIT(npu_model_info);

	job_use_file(job, role, path);
	npu_model_query(model, &info);
	for (size_t i = 0; i < info.external_file_count; i++)
		job_use_file(job, "external data", info.external_files[i]);
}

int job_check_unused(const struct job *job, const char *option, const char *path)
{
	struct used_file **node;
	struct stat status;

	if (stat(path, &status) || !S_ISREG(status.st_mode))
		return 0;
	node = tfind(&(struct used_file){ .device = status.st_dev, .inode = status.st_ino },
		     &job->used_files, compare_files);
	if (node)
		return fail("%s would destroy %s, which is the %s '%s'; name another place", option,
			    path, (*node)->role, (*node)->path);
	return 0;
}

int job_start_profile(struct job *job, const char *path)
{
	if (!path)
		return 0;
	if (job_check_unused(job, "--profile", path))
		return -1;
	job->profile = timeline_create(path);
	if (!job->profile)
		return -1;
	job_use_file(job, "profile", path);
	job_follow_plan(job);
	return 0;
}

void job_follow_plan(struct job *job)
{
	struct npu_runner *runner = job->inference.runner;

	if (job->profile && runner)
		timeline_follow(job->profile, npu_runner_plan(runner), runner);
}

int job_finish_profile(struct job *job)
{
	return job->profile ? timeline_finish(job->profile, 0) : 0;
}

void job_close(struct job *job)
{
	timeline_destroy(job->profile);
	sample_close(&job->sample);
	free(job->paths);
	inference_close(&job->inference);
	free(job->files);
	tdestroy(job->used_files, free);
}
