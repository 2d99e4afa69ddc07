// SPDX-License-Identifier: MIT
/* Two views in a row are one RESHAPE, and a copy of what nothing else reads is none. */
#include "passes/pattern.h"
#include "passes/rewrite.h"

enum {
	SECOND,
	FIRST
};

/* new_shape cannot say [0], which old converters wrote for a scalar. */
static bool has_elements(const struct node *node)
{
	return tensor_elements(node->outputs[0]);
}

#define VIEWS OPS(OP_RESHAPE, OP_SQUEEZE, OP_EXPAND_DIMS)

static const struct pattern_node view_of_view[] = {
	[SECOND] = { VIEWS, .where = has_elements },
	[FIRST] = { VIEWS, FEEDS(SECOND, 0), .has_one_use = true },
};

static int reshape_once(struct network *network, struct node *const *nodes)
{
	int err = node_become_reshape(network, nodes[SECOND], &nodes[SECOND]->outputs[0]->shape);

	if (err)
		return err;
	return node_read_past(network, nodes[SECOND], 0);
}

const struct fusion merge_views = { PATTERN(view_of_view), .rewrite = reshape_once };

static bool has_plain_output(const struct node *node)
{
	return node->output_count == 1 && !node->op->subgraphs;
}

/* An expansion ends with one where its result is an output of the graph. */
static const struct pattern_node copied_result[] = {
	[SECOND] = { OPS(OP_COPY), .where = node_keeps_quant },
	[FIRST] = { FEEDS(SECOND, 0), .has_one_use = true, .where = has_plain_output },
};

static int write_directly(struct network *network, struct node *const *nodes)
{
	return node_absorb_reader(network, nodes[FIRST], nodes[SECOND]);
}

const struct fusion absorb_copy = { PATTERN(copied_result), .rewrite = write_directly };
