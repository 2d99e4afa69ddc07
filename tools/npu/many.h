/* SPDX-License-Identifier: MIT */
/* Runs a model on many files, and prints a line of JSON for each. */
#ifndef CLI_MANY_H
#define CLI_MANY_H

#include "result.h"

/* Whether the job's files, which so many inputs are left for, are for more than one inference. */
bool has_many_files(const struct job *job, size_t open_inputs);

/* Fails if any file does. A batch size of 0 leaves it to the model. */
int run_many(struct job *job, struct results *results, size_t open_inputs, size_t batch_size,
	     const char *profile_path);

#endif
