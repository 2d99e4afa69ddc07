/* SPDX-License-Identifier: MIT */
/* What "npu run" does with the outputs of each inference: decodes, shows, draws and saves them. */
#ifndef CLI_RESULT_H
#define CLI_RESULT_H

#include "heads/head.h"
#include "job.h"
#include "json.h"

struct results {
	/* From the command line. */
	struct head_options heads;
	const char *labels_path;
	const char *folder;
	const char *picture;

	struct labels labels;
	bool has_sought_labels;
	struct classes labelled; /* what they were sought for */
	bool has_found_head, has_noted_head, has_noted_size;
};

/* Where one inference's results go. */
struct destination {
	const char *folder; /* or NULL */
	const char *picture; /* or NULL */
	struct json_object *line; /* NULL: they are printed as text */
};

/* Fails if a file of the destination would replace one that the job uses. */
int results_check(const struct job *job, const struct destination *destination);

/* Takes a row of the runner's outputs, which have that many rows along their first axis. */
int results_take(struct results *results, struct job *job, const struct sample *sample, size_t row,
		 size_t rows, const struct destination *destination);

void results_release(struct results *results);

/* From now on, an error or note is added to the line too. NULL ends that. */
void record_messages(struct json_object *line);

#endif
