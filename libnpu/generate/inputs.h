/* SPDX-License-Identifier: MIT */
/* Writes a run's tokens, positions and mask. */
#ifndef GENERATE_INPUTS_H
#define GENERATE_INPUTS_H

#include <npu/runner.h>

#include "generate/split.h"

/* Into an input of int32, int64 or bool. */
void store_integer(struct npu_runner *runner, uint32_t input, uint32_t index, int32_t value);

/*
 * ids are the conversation's, by position. The runner must be using the signature. The embedder
 * is for a signature that takes embeddings.
 */
int inputs_fill(struct npu_runner *runner, const struct signature *signature, struct chunk chunk,
		const int32_t *ids, struct npu_runner *embedder);

#endif
