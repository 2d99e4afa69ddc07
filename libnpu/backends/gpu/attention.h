/* SPDX-License-Identifier: MIT */
/* What the kernels for attention share. */
#ifndef BACKENDS_GPU_ATTENTION_H
#define BACKENDS_GPU_ATTENTION_H

#include "backends/gpu/lower.h"
#include "ops/transformer.h"

/* The most queries that a group of attention.cl takes at once. */
#define MAX_LOT 8

/* A run is the queries along one axis, which have the same keys and values. */
struct runs {
	const struct node *node;
	const struct nest *nest;
	struct attention attention;
	uint32_t axis;
	size_t count, queries;
};

struct runs attention_runs(const struct node *node);

/* How many elements along an operand's depth can be one access. */
uint32_t attention_lanes(const struct runs *runs, uint32_t operand, uint32_t most);

void attention_describe_operand(struct codegen *codegen, const struct runs *runs, uint32_t operand,
				uint32_t lanes);
/* What scores.cl needs, the mask included. */
void attention_describe_scores(struct codegen *codegen, const struct runs *runs);

bool flash_takes(const struct lowering *lowering, const struct node *node);
int flash_lower(struct lowering *lowering, const struct runs *runs);

#endif
