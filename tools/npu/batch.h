/* SPDX-License-Identifier: MIT */
/* Gives a runner the shapes of several samples, one after another along the first axis. */
#ifndef CLI_BATCH_H
#define CLI_BATCH_H

#include "job.h"

#define MAX_BATCH 1024

struct batch {
	size_t capacity; /* the most samples in a run */
	size_t rows; /* that the runner has now */
	bool is_fixed; /* the model takes no other number of rows */
};

/* Plans the job for its first sample. A wanted size of 0 leaves it to the model. */
int batch_start(struct batch *batch, struct job *job, const struct sample *sample, size_t wanted);

/* Whether they can be in one run. */
bool batch_can_join(const struct sample *a, const struct sample *b);

/*
 * Makes room for so many samples like this one, and perhaps more. Returns 1 if they have to run one
 * at a time instead.
 */
int batch_shape(struct batch *batch, struct job *job, const struct sample *sample, size_t count);

/* Fills the rows from this one on with the first, so that they hold nothing that a run refuses. */
void batch_pad(const struct batch *batch, const struct job *job, size_t row);

#endif
