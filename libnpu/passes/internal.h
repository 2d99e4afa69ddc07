/* SPDX-License-Identifier: MIT */
/* What the passes share. */
#ifndef PASSES_INTERNAL_H
#define PASSES_INTERNAL_H

#include "passes/passes.h"
#include "passes/rewrite.h"

/* Has float32 operators do the work of float16 and bfloat16 ones. It needs no shapes. */
int pass_widen_halves(struct pass_context *context);

int pass_infer(struct pass_context *context);

/* Folds what expansions left unfolded, and pins the constants that the other nodes read. */
int pass_fold_expanded(struct pass_context *context);

/* Has nodes read an earlier result of the same work. What is left over is dead code. */
int pass_merge_repeats(struct pass_context *context);

/* Whether any node dequantises integers. If not, the next two have nothing to do. */
bool network_dequantizes(const struct network *network);

/* Makes integer operators of float ones between DEQUANTIZE and QUANTIZE. */
int pass_integer_layers(struct pass_context *context);

/* Has the float layers that are left read their weights as integers. */
int pass_narrow_weights(struct pass_context *context);

/* Removes nodes that no output needs. */
int pass_dead_code(struct pass_context *context);

/* See may_have_room of an argument. */
int pass_use_room(struct pass_context *context);

/* Moves a convolution up to its only reader, where the two can be fused. */
int pass_order(struct pass_context *context);

/* Gives each output of a graph a node that writes it, and memory of its own. */
int pass_separate_outputs(struct pass_context *context);

/* Makes an inferred node's outputs constants where that pays: 1 if so, else 0 or an error. */
int fold_node(struct pass_context *context, const struct node *node, bool at_any_cost);

/* node_infer() for a RESHAPE, whose constant shape may have the model's old input built in. */
int infer_reshape(struct pass_context *context, struct node *node);

#endif
