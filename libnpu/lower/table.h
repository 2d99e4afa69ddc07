/* SPDX-License-Identifier: MIT */
/* An elementwise operator on one byte, and perhaps a constant, has 256 possible results. */
#ifndef LOWER_TABLE_H
#define LOWER_TABLE_H

#include "graph/weight_cache.h"
#include "ops/op.h"

#define TABLE_ENTRIES 256

/* Elements of the node's output, by the bits of its input. */
union table {
	uint8_t bytes[TABLE_ENTRIES];
	int32_t words[TABLE_ENTRIES];
};

/* Whether an elementwise node depends on nothing but one byte of input number main. */
bool node_is_table(const struct node *node, uint32_t main);

/*
 * Gives such a node's table. The reference fills it, once for the cache, which may be NULL.
 * -EDOM if some byte is outside the operator's domain.
 */
int table_get(struct weight_cache *cache, const struct node *node, uint32_t main,
	      union table *table);

/* Whether a node of bytes combines inner's table with its input, which is then its own number main.
 */
bool nodes_are_table(const struct node *inner, const struct node *node, uint32_t *main);
int table_get_of_pair(struct weight_cache *cache, const struct node *inner, const struct node *node,
		      uint32_t main, union table *table);

#endif
