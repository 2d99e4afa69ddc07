/* SPDX-License-Identifier: MIT */
/* Reductions, worked out once for every back end. */
#ifndef OPS_REDUCE_H
#define OPS_REDUCE_H

#include "kernels/ref/reduce.h"
#include "ops/op.h"

/* The geometry and arithmetic of an inferred node. */
struct reduction node_reduction(const struct node *node);

#endif
