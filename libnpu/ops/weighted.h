/* SPDX-License-Identifier: MIT */
/* What convolutions and matrix products share: an input, weights in input 1, and a bias. */
#ifndef OPS_WEIGHTED_H
#define OPS_WEIGHTED_H

#include "kernels/ref/filter.h"
#include "ops/op.h"

uint32_t weighted_bias_index(const struct node *node);

/* The axis that counts output channels, if the node had these weights. */
uint32_t weighted_channel_axis(const struct node *node, const struct tensor *weights);

/* Checks types, scales, bias and activation, once the rank of the weights is known to be right. */
int weighted_check(const struct node *node);

/*
 * Whether a back end may round the node's float input to 8 bits, to multiply it by the quantised
 * weights in integers. The reference never does. False for a node of any other operator.
 */
bool node_may_quantize_input(const struct node *node);

int weighted_prepare(const struct node *node, struct arena *arena, struct op_prepared *prepared);

/* What weighted_prepare() worked out, with the call's tensors. */
struct ref_filter weighted_filter(const struct op_call *call);

#define WEIGHTED_NOTE \
	"A float32 input may have float16 weights, or integers of 8, 4 or 2 bits; see [dynamic range](models.md#dynamic-range)."

#endif
