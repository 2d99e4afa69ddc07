/* SPDX-License-Identifier: MIT */
/* The folder of a run's outputs, which holds output_K.npy for each output K and for no other K. */
#ifndef CLI_OUTPUT_H
#define CLI_OUTPUT_H

#include "job.h"
#include "tensor.h"

/* Fails if output_write() would replace or remove a file that the job uses. */
int output_check(const struct job *job, const char *folder);
int output_write(struct job *job, const char *folder, const struct tensor_view *outputs);

#endif
