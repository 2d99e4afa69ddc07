/* SPDX-License-Identifier: MIT */
/* The resolved geometry of inferred nodes that move data, for passes and back ends. */
#ifndef OPS_MOVEMENT_H
#define OPS_MOVEMENT_H

#include "kernels/ref/order.h"
#include "kernels/ref/resize.h"
#include "kernels/ref/view.h"
#include "ops/op.h"

/* None is negative. */
struct paddings {
	int32_t before[NPU_MAX_RANK];
	int32_t after[NPU_MAX_RANK];
};

/*
 * Of PAD, PADV2 and MIRROR_PAD. The first two fill with input 2's one element if they have it, and
 * else with the output's zero point. The output's scale need not be the input's: bytes are copied.
 */
struct paddings node_paddings(const struct node *node);

/* Axis K of the output is axis order[K] of the input. */
struct permutation {
	uint32_t order[NPU_MAX_RANK];
};

/* Of TRANSPOSE, whose input 1 lists it. */
struct permutation node_permutation(const struct node *node);

/* The axis of the whole along which CONCATENATION, PACK, SPLIT, SPLIT_V or UNPACK has its pieces.
 */
uint32_t node_joined_axis(const struct node *node);

/* The whole and each piece are so many rows, and a row of the whole is one row of every piece. */
struct joint {
	const struct tensor *whole;
	struct tensor *const *pieces;
	uint32_t count;
	size_t rows;
	bool joins; /* or else it takes apart */
};

/* Of CONCATENATION, PACK, SPLIT, SPLIT_V or UNPACK. */
struct joint node_joint(const struct node *node);

/* A piece by itself, and within the whole from start on. Returns the next one's start. */
size_t joint_views(const struct joint *joint, uint32_t piece, size_t start, struct view *own,
		   struct view *part);

/* Whether a CONCATENATION changes the scale of a (uint8) input; if so, fills the table. */
bool node_concat_table(const struct node *node, uint32_t input, uint8_t table[256]);

/* The part of input 0 that a SLICE or STRIDED_SLICE with constant bounds takes. */
struct view node_slice_view(const struct node *node);

/*
 * Where the input has the output's elements, in their order: for DEPTH_TO_SPACE and SPACE_TO_DEPTH,
 * for REVERSE_V2, for TILE, and for BROADCAST_TO and FILL.
 */
struct view node_depth_view(const struct node *node);
struct view node_reverse_view(const struct node *node);
struct view node_tile_view(const struct node *node);
struct view node_broadcast_view(const struct node *node);

/* Where an input of SELECT or SELECT_V2 has the output's elements. */
struct view node_select_view(const struct node *node, uint32_t input);

/* Of ARG_MAX and ARG_MIN. */
struct search node_search(const struct node *node);

/* Of both resizes, which work on the stored elements, whatever their scale. */
struct resize node_resize(const struct node *node);

#endif
