/* SPDX-License-Identifier: MIT */
#include <stdlib.h>

#include "batch.h"
#include "command.h"
#include "many.h"
#include "report.h"

enum {
	OPTION_PROFILE = 256,
	OPTION_DRAW,
	OPTION_JSON,
	OPTION_BATCH,
};

struct run {
	struct job job;
	struct results results;
	const char *profile_path;
	uint32_t batch_size; /* 0: as the model allows */
	bool json;
};

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct run *run = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &run->job;
		state->child_inputs[1] = &run->results.heads;
		return 0;
	case ARGP_KEY_ARG:
		if (!run->job.inference.path)
			return ARGP_ERR_UNKNOWN;
		job_add_file(&run->job, arg);
		return 0;
	case 'o':
		if (!*arg)
			usage_error(state, "-o takes the name of a folder");
		run->results.folder = arg;
		return 0;
	case 'l':
		run->results.labels_path = arg;
		run->results.heads.wants_classes = true;
		return 0;
	case OPTION_DRAW:
		if (!*arg)
			usage_error(
				state,
				"--draw takes the name of a .png file, or of a folder for many");
		run->results.picture = arg;
		run->results.heads.wants_places = true;
		return 0;
	case OPTION_JSON:
		run->json = true;
		return 0;
	case OPTION_BATCH:
		run->batch_size = parse_count(state, "--batch", arg, 1, MAX_BATCH);
		return 0;
	case OPTION_PROFILE:
		run->profile_path = arg;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

/* Only for the usage line, where it follows the model. */
static const struct argp files_argp = { .args_doc = "[FILE...]" };

static const struct argp run_argp = {
	.doc = "Runs a model, and shows its outputs, its best classes or what it has found in a photo. "
	       "A FILE is as -i FILE. Given a folder, or more files than inputs, it prints a line of JSON for each file.",
	.parser = parse_option,
	.children = (const struct argp_child[]){ { &job_argp },
						 { &head_argp, 0, "Results:", 1 },
						 { &files_argp, 0, NULL, 3 },
						 { 0 } },
	.options =
		(const struct argp_option[]){
			{ "output", 'o', "DIR", 0,
			  "write output K to DIR/output_K.npy; of many files, to DIR/FILE/output_K.npy" },
			{ "labels", 'l', "FILE", 0,
			  "show the classes by these names, one a line, and not the model's own" },
			{ "draw", OPTION_DRAW, "PATH", 0,
			  "write the photo with its boxes, masks and keypoints to this .png file; of many files, to PATH/FILE.png" },
			{ "json", OPTION_JSON, NULL, 0,
			  "print one line of JSON, as for each of many files" },
			{ "batch", OPTION_BATCH, "N", 0,
			  "run so many files at once (8 if the model leaves its batch open, else 1)" },
			{ "profile", OPTION_PROFILE, "FILE", 0,
			  "write the run's timeline, for Perfetto" },
			{ 0 } },
};

static int run_once(struct run *run, struct json_object *line)
{
	const struct destination destination = { .folder = run->results.folder,
						 .picture = run->results.picture,
						 .line = line };
	struct job *job = &run->job;
	int err;

	if (destination.picture && !has_extension(destination.picture, ".png"))
		return fail("--draw writes a PNG, so the name %s must end in .png",
			    destination.picture);
	if (job_read_files(job) || job_plan(job, &job->sample) || job_fill_inputs(job) ||
	    results_check(job, &destination))
		return -1;
	if (!job->has_files && job->input_count)
		report("note: without -i the inputs are made up");
	if (job_start_profile(job, run->profile_path) ||
	    check_npu(npu_runner_run(job->inference.runner)))
		return -1;
	err = results_take(&run->results, job, &job->sample, 0, 1, &destination);
	inference_report_fallbacks(&job->inference);
	return err;
}

static int run_once_as_json(struct run *run)
{
	const struct job *job = &run->job;
	struct json_object *line = json_new();
	int err;

	if (job->has_files)
		json_add_text(line, "file", job->file_count ? job->files[0] : job->paths[0] ?: "");
	record_messages(line);
	err = run_once(run, line);
	record_messages(NULL);
	json_print_line(line);
	return err;
}

static int run_files(struct run *run)
{
	struct job *job = &run->job;
	int open_inputs;

	if (job_load(job))
		return -1;
	open_inputs = job_assign_named(job);
	if (open_inputs < 0)
		return -1;
	if (run->results.labels_path)
		job_use_file(job, "list of labels", run->results.labels_path);
	if (has_many_files(job, open_inputs))
		return run_many(job, &run->results, open_inputs, run->batch_size,
				run->profile_path);
	return run->json ? run_once_as_json(run) : run_once(run, NULL);
}

int cmd_run(int argc, char **argv)
{
	struct run run = { 0 };
	int err;

	/* In order, so that -i a b -i c keeps its order. */
	argp_parse(&run_argp, argc, argv, ARGP_IN_ORDER, NULL, &run);
	err = run_files(&run);
	err |= job_finish_profile(&run.job);
	results_release(&run.results);
	job_close(&run.job);
	return err ? EXIT_FAILURE : EXIT_SUCCESS;
}
