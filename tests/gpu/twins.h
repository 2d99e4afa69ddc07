/* SPDX-License-Identifier: MIT */
/* Two generators of one small model, whose logits are exact on any back end. */
#ifndef GPU_TWINS_H
#define GPU_TWINS_H

#include "support/support.h"

#define VOCABULARY 1500
#define ROWS 7

struct twins {
	struct net *net;
	struct npu_generator *gpu, *cpu;
};

/* The table has so many rows of logits. Both generators have a prompt. */
struct twins twins_create(const float *table, const char *backend, uint32_t flags);
void twins_destroy(struct twins twins);

void twins_set_sampling(struct twins twins, struct npu_sampling rule);
/* Or the same errors. */
void assert_same_tokens(struct twins twins, int count);

#endif
