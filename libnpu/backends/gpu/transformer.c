// SPDX-License-Identifier: MIT
/* Norms and rotations. */
#include "ops/transformer.h"

#include "backends/gpu/lower.h"

/* What a member of a norm's team reads in a pass, if there are members enough. */
#define PACKS_OF_MEMBER 4

int norm_lower(struct lowering *lowering, const struct node *node)
{
	const struct tensor *scales = node_input(node, NORM_SCALES);
	const struct tensor *offsets = node_input(node, NORM_OFFSETS);
	const struct norm norm = node_norm(node);
	const size_t count = norm.rows * norm.length;
	const uint32_t lanes = usual_lanes(norm.length);
	struct team team = { .size = 1, .reads_along = true };
	struct codegen codegen;

	if (matvec_takes_norm(lowering, node))
		return matvec_lower(lowering, node);
	if (lowering->traits->specialises)
		team.size = power_reaching(count / lanes / PACKS_OF_MEMBER,
					   lowering->traits->group_size);
	codegen_start(&codegen, lowering, node, "norm", lanes);
	codegen_read(&codegen, "in", node->inputs[NORM_INPUT]);
	if (scales)
		codegen_read(&codegen, "scales", scales);
	if (offsets)
		codegen_read(&codegen, "offsets", offsets);
	codegen_switches(
		&codegen,
		SETTINGS({ "HAS_SCALES", !!scales }, { "HAS_OFFSETS", !!offsets },
			 { "SUBTRACTS_MEAN", norm.subtracts_mean },
			 { "UNROLLED_STEPS",
			   codegen_unrolling(&codegen, DIV_ROUND_UP(count / lanes, team.size),
					     2 * PACKS_OF_MEMBER) }));
	codegen_numbers(&codegen, SETTINGS({ "HEIGHT", norm.rows }, { "LENGTH", norm.length },
					   { "CHANNELS", norm.groups * norm.length },
					   { "EPSILON", float_bits(norm.epsilon) }));
	offer_rounded_copy(&codegen, codegen_epilogue(&codegen, node->outputs[0]));
	return codegen_end_teams(&codegen, TEXTS(opencl_team, opencl_norm),
				 tensor_elements(node->outputs[0]) / count, team);
}

static void describe_pairs(struct codegen *codegen, const struct nest *nest, uint32_t operand,
			   const char *name)
{
	struct view view = { .offset = nest->operands[operand].offset };

	for (uint32_t axis = ROPE_AXES; axis < (uint32_t)nest->loops.count; axis++)
		view_append(&view, (size_t)nest->loops.values[axis],
			    (ptrdiff_t)nest_stride(nest, operand, axis));
	view_append(&view, (size_t)nest->loops.values[ROPE_PAIRS],
		    (ptrdiff_t)nest_stride(nest, operand, ROPE_PAIRS));
	views_merge(&view, 1, 1);
	codegen_define(codegen, codegen_text(codegen, "%s_AT(at)", name),
		       codegen_index(codegen, &view));
	codegen_numbers(codegen, SETTINGS({ codegen_text(codegen, "%s_SECOND", name),
					    nest_stride(nest, operand, ROPE_SECOND) }));
}

int rope_lower(struct lowering *lowering, const struct node *node)
{
	static const char *const names[] = {
		[ROPE_INPUT] = "in", [ROPE_COS] = "cosines", [ROPE_SIN] = "sines"
	};
	struct codegen codegen;

	codegen_start(&codegen, lowering, node, "rope", 1);
	for (uint32_t i = 0; i < ARRAY_SIZE(names); i++) {
		codegen_read(&codegen, names[i], node->inputs[i]);
		describe_pairs(&codegen, node->params, i, names[i]);
	}
	codegen_write(&codegen, "out", node->outputs[0]);
	describe_pairs(&codegen, node->params, NEST_OUTPUT, "out");
	return codegen_end_link(&codegen, TEXTS(opencl_rope),
				tensor_elements(node->outputs[0]) / 2);
}
