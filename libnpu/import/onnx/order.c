// SPDX-License-Identifier: MIT
/*
 * Reads a graph's nodes in the file's order, and sooner if another needs their results. ONNX asks
 * for sorted nodes, but ONNX Runtime does not, and its own tools add theirs at the end.
 */
#include "import/onnx/reader.h"

enum progress {
	UNREAD,
	STARTED,
	READ,
};

struct node_order {
	struct onnx_nodes nodes;
	uint8_t *progress; /* by node */
	struct name_table writers; /* gives a node's progress; made when it is first needed */
};

struct waiting_node {
	uint32_t index;
	struct waiting_node *below;
};

static int list_writers(struct node_order *order, struct arena *arena)
{
	for (uint32_t i = 0; i < order->nodes.count; i++) {
		const struct onnx_node *node = order->nodes.at[i];

		for (uint32_t k = 0; k < node->output.count; k++) {
			int err = name_table_add(&order->writers, arena, node->output.at[k],
						 &order->progress[i]);

			if (err && err != -EEXIST)
				return err;
		}
	}
	return 0;
}

static int push_writer(struct scope *scope, const char *name, struct waiting_node **top)
{
	const struct node_order *order = scope->order;
	const uint8_t *progress = *name ? name_table_find(&order->writers, name) : NULL;
	struct waiting_node *waiting;

	if (!progress || *progress != UNREAD)
		return 0;
	waiting = arena_new(&scope->reader->arena, struct waiting_node, 1);
	if (!waiting)
		return -ENOMEM;
	*waiting = (struct waiting_node){ .index = (uint32_t)(progress - order->progress),
					  .below = *top };
	*top = waiting;
	return 0;
}

static int read_once(struct scope *scope, uint32_t index)
{
	struct node_order *order = scope->order;
	int err;

	if (order->progress[index] == READ)
		return 0;
	order->progress[index] = STARTED;
	err = scope_read_node(scope, order->nodes.at[index], index);
	order->progress[index] = READ;
	return err;
}

/* A node is met twice: to put the writers of its inputs above it, and then to be read. */
static int read_waiting(struct scope *scope, struct waiting_node *top)
{
	struct node_order *order = scope->order;
	int err = 0;

	while (!err && top) {
		const uint32_t index = top->index;
		const struct onnx_node *node = order->nodes.at[index];

		if (order->progress[index] != UNREAD) {
			err = read_once(scope, index);
			top = top->below;
			continue;
		}
		order->progress[index] = STARTED;
		for (uint32_t i = 0; !err && i < node->input.count; i++)
			err = push_writer(scope, node->input.at[i], &top);
	}
	return err;
}

int scope_read_writer(struct scope *scope, const char *name)
{
	struct onnx_reader *reader = scope->reader;
	struct waiting_node *top = NULL;
	int err;

	if (!scope->order)
		return 0;
	err = scope->order->writers.root ? 0 : list_writers(scope->order, &reader->arena);
	if (err)
		return err;
	err = push_writer(scope, name, &top);
	if (err || !top)
		return err;
	if (reader->early_depth == NPU_MAX_NESTING)
		return fail(-E2BIG, "over %d subgraphs in a row come before what they read",
			    NPU_MAX_NESTING);
	reader->early_depth++;
	err = read_waiting(scope, top);
	reader->early_depth--;
	return err;
}

int scope_read_nodes(struct scope *scope, struct onnx_nodes nodes)
{
	struct node_order order = {
		.nodes = nodes,
		.progress = arena_new(&scope->reader->arena, uint8_t, nodes.count),
	};
	int err = order.progress ? 0 : -ENOMEM;

	scope->order = &order;
	for (uint32_t i = 0; !err && i < nodes.count; i++)
		err = read_once(scope, i);
	name_table_free(&order.writers);
	scope->order = NULL;
	scope->node = NULL;
	scope->node_index = nodes.count;
	return err;
}
