/* SPDX-License-Identifier: MIT */
/* What back ends need of RECURRENCE. */
#ifndef OPS_RECURRENCE_H
#define OPS_RECURRENCE_H

#include "kernels/ref/recurrence.h"
#include "ops/op.h"

/* See struct recurrence. */
enum recurrence_input {
	RECURRENCE_PRODUCTS,
	RECURRENCE_WEIGHTS,
	RECURRENCE_BIAS,
	RECURRENCE_LENGTHS,
	RECURRENCE_STATE,
	RECURRENCE_MEMORY,
	RECURRENCE_PEEPHOLES,
	RECURRENCE_COEFFICIENTS,
	RECURRENCE_INPUTS,
};

#define RECURRENCE_OUTPUTS 3

/* Without the tensors' addresses. */
struct recurrence node_recurrence(const struct node *node);

/* With them. It fails for a length that is out of range. */
int call_recurrence(const struct op_call *call, struct recurrence *recurrence);

#endif
