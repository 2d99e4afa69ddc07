// SPDX-License-Identifier: MIT
/* Slices with constant bounds, and the other operators whose output is a view of an input. */
#include "backends/cpu/copies.h"
#include "ops/movement.h"

static const struct source {
	enum op_code code;
	struct view (*view)(const struct node *node);
} sources[] = {
	{ .code = OP_SLICE, .view = node_slice_view },
	{ .code = OP_STRIDED_SLICE, .view = node_slice_view },
	{ .code = OP_DEPTH_TO_SPACE, .view = node_depth_view },
	{ .code = OP_SPACE_TO_DEPTH, .view = node_depth_view },
	{ .code = OP_REVERSE_V2, .view = node_reverse_view },
	{ .code = OP_TILE, .view = node_tile_view },
	{ .code = OP_BROADCAST_TO, .view = node_broadcast_view },
	{ .code = OP_FILL, .view = node_broadcast_view },
};

static const struct source *find_source(const struct node *node)
{
	for (size_t i = 0; i < ARRAY_SIZE(sources); i++)
		if (sources[i].code == node->op->code)
			return &sources[i];
	return NULL;
}

static bool slice_supports(const struct cpu *cpu, const struct node *node)
{
	const struct source *source = find_source(node);

	if (source && source->view == node_slice_view)
		return node->inputs[1]->data && node->inputs[2]->data;
	return source;
}

static int slice_create(const struct cpu *cpu, struct workload *workload, const void **layer)
{
	const struct node *node = workload->nodes[0];
	const struct view from = find_source(node)->view(node), to = view_packed(&from);
	struct copies *copies = copies_create(cpu, 1);

	if (!copies || copies_add(copies, cpu, node->outputs[0], &to,
				  node->inputs[node->op->typed_input], &from))
		return -ENOMEM;
	workload->kernel = "copy_runs";
	return copies_finish(copies, cpu, workload, layer);
}

const struct cpu_layer slice_layer = {
	.supports = slice_supports,
	.create = slice_create,
	.execute = copies_execute,
};
