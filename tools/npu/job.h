/* SPDX-License-Identifier: MIT */
/* What the commands that run a model share: its plan, and its inputs from files. */
#ifndef CLI_JOB_H
#define CLI_JOB_H

#include "sample.h"

struct job {
	struct inference inference;
	struct sample_options options;
	char **files; /* FILE, or INPUT=FILE until the inputs have taken those */
	size_t file_count;
	const char **paths; /* each input's, or NULL */
	size_t input_count;
	bool has_files;
	struct sample sample;
	struct timeline *profile;
	void *used_files; /* a tree */
};

/* The options of a job, also as a command's only child. Its input is a zeroed struct job. */
extern const struct argp job_argp;
extern const struct argp_child job_children[];

void job_add_file(struct job *job, char *argument);

/* Does the next four. */
int job_start(struct job *job);
int job_load(struct job *job);
/* Takes the INPUT=FILE arguments out of the files. Returns how many inputs are left. */
int job_assign_named(struct job *job);
/* Gives those the other files in order, and reads all into the job's sample. */
int job_read_files(struct job *job);
/* Makes the plan and the runner, for the shapes of a sample's files. */
int job_plan(struct job *job, const struct sample *sample);

/* The parts of those that a run of many files needs too. A lone file stays among the files. */
int job_assign_in_order(struct job *job);
void job_use_inputs(struct job *job);
/* After a failure to plan. Returns whether any file has asked for a new shape. */
bool job_report_file_shapes(const struct job *job, const struct sample *sample);

/* With no files at all, the inputs get the same pseudo-random values on every run. */
int job_fill_inputs(struct job *job);

/* Notes an existing file that no output may replace. The job notes its model, inputs and profile
 * itself. */
void job_use_file(struct job *job, const char *role, const char *path);
/* The same for a model's file and its external data. */
void job_use_model(struct job *job, const char *role, const char *path,
		   const struct npu_model *model);
int job_check_unused(const struct job *job, const char *option, const char *path);

/* Records the runs between these two in a trace file. Without a path they do nothing. */
int job_start_profile(struct job *job, const char *path);
int job_finish_profile(struct job *job);
/* Tells the profile of a plan that was made or resized since it started. */
void job_follow_plan(struct job *job);

void job_close(struct job *job);

#endif
