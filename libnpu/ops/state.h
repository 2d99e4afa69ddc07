/* SPDX-License-Identifier: MIT */
/* The state of recurrent layers. */
#ifndef OPS_STATE_H
#define OPS_STATE_H

#include "ops/op.h"

/*
 * It is state, has one of the types, and holds width elements for each batch. If it is one node's
 * alone and starts from zeros, it is first given that many batches.
 */
int infer_state(struct tensor *state, uint32_t types, size_t batches, size_t width);

#endif
