// SPDX-License-Identifier: MIT
/* Elementwise operators that are others of ours under another name. */
#include "import/expansion.h"

int expand_add_n(struct expansion *expansion)
{
	const struct imported_operator *from = expansion->from;
	struct tensor *sum = expansion_input(expansion, 0);
	int err = expansion_check(expansion, 0x3, UINT32_MAX, 1);

	if (err)
		return err;
	for (uint32_t i = 1; !expansion->err && i < from->input_count; i++) {
		struct tensor *out = i + 1 < from->input_count ? NULL : from->outputs[0];

		sum = expansion_add(expansion, "ADD", out, OPERANDS(sum, from->inputs[i]),
				    NO_PARAMS);
	}
	return expansion->err;
}

int expand_stablehlo_binary(struct expansion *expansion)
{
	static const struct {
		enum op_code code;
		const char *on_numbers, *on_bools;
	} aliases[] = {
		{ .code = OP_STABLEHLO_ADD, .on_numbers = "ADD", .on_bools = "LOGICAL_OR" },
		{ .code = OP_STABLEHLO_MULTIPLY, .on_numbers = "MUL", .on_bools = "LOGICAL_AND" },
		{ .code = OP_STABLEHLO_MAXIMUM, .on_numbers = "MAXIMUM", .on_bools = "LOGICAL_OR" },
		{ .code = OP_STABLEHLO_MINIMUM,
		  .on_numbers = "MINIMUM",
		  .on_bools = "LOGICAL_AND" },
		{ .code = OP_STABLEHLO_AND,
		  .on_numbers = "BITWISE_AND",
		  .on_bools = "LOGICAL_AND" },
		{ .code = OP_STABLEHLO_SHIFT_LEFT,
		  .on_numbers = "LEFT_SHIFT",
		  .on_bools = "LEFT_SHIFT" },
	};
	const struct imported_operator *from = expansion->from;
	int err = expansion_check(expansion, 0x3, 2, 1);
	size_t i = 0;

	if (err)
		return err;
	while ((int32_t)aliases[i].code != expansion->source->code)
		i++;
	expansion_add(expansion,
		      from->inputs[0]->type == NPU_TYPE_BOOL ? aliases[i].on_bools :
							       aliases[i].on_numbers,
		      from->outputs[0], from->inputs, 2, NO_PARAMS);
	return expansion->err;
}
