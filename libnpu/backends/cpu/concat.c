// SPDX-License-Identifier: MIT
/* CONCATENATION and PACK, and their inverses: SPLIT, SPLIT_V and UNPACK. */
#include "backends/cpu/copies.h"
#include "ops/movement.h"

static bool concat_supports(const struct cpu *cpu, const struct node *node)
{
	const enum op_code code = node->op->code;
	uint8_t table[256];

	if (code != OP_CONCATENATION)
		return code == OP_PACK || code == OP_SPLIT || code == OP_SPLIT_V ||
		       code == OP_UNPACK;
	for (uint32_t i = 0; i < node->input_count; i++)
		if (node_concat_table(node, i, table))
			return false;
	return true;
}

static int concat_create(const struct cpu *cpu, struct workload *workload, const void **layer)
{
	const struct joint joint = node_joint(workload->nodes[0]);
	struct copies *copies = copies_create(cpu, joint.count);
	size_t start = 0;

	if (!copies)
		return -ENOMEM;
	for (uint32_t i = 0; i < joint.count; i++) {
		const struct tensor *piece = joint.pieces[i];
		struct view own, part;
		int err;

		start = joint_views(&joint, i, start, &own, &part);
		if (joint.joins)
			err = copies_add(copies, cpu, joint.whole, &part, piece, &own);
		else
			err = copies_add(copies, cpu, piece, &own, joint.whole, &part);
		if (err)
			return err;
	}
	workload->kernel = copies->kernels->name;
	return copies_finish(copies, cpu, workload, layer);
}

const struct cpu_layer concat_layer = {
	.supports = concat_supports,
	.create = concat_create,
	.execute = copies_execute,
};
