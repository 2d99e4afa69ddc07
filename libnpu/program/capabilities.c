// SPDX-License-Identifier: MIT
#include "program/program.h"

/* Planning has turned variables into state. One made on the device would get lost in a reset. */
static bool can_be_sent(const struct op *op)
{
	return op->code != OP_CALL_ONCE && op->code != OP_VAR_HANDLE && op->code != OP_CUSTOM &&
	       op->code < NPU_PROGRAM_OPERATOR_CODES;
}

void capabilities_add(struct npu_program_capabilities *capabilities, const struct op *op)
{
	if (can_be_sent(op))
		capabilities->operators[op->code / 8] |= (uint8_t)(1u << op->code % 8);
}

bool capabilities_have(const struct npu_program_capabilities *capabilities, const struct op *op)
{
	return can_be_sent(op) && (capabilities->operators[op->code / 8] >> op->code % 8 & 1);
}

void capabilities_init(struct npu_program_capabilities *capabilities)
{
	*capabilities = (struct npu_program_capabilities){
		.oldest_version = NPU_PROGRAM_VERSION,
		.newest_version = NPU_PROGRAM_VERSION,
	};
	for (enum npu_type type = NPU_TYPE_FLOAT32; npu_type_name(type); type++)
		if (!((TYPE_BIT(RESOURCE) | TYPES_SUB_BYTE) >> type & 1))
			capabilities->types |= 1u << type;
	for (size_t i = 0; op_at(i); i++)
		capabilities_add(capabilities, op_at(i));
}

static int check_types(uint32_t types, struct tensor *const *tensors, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++)
		if (tensors[i] && !tensors[i]->data && !(types >> tensors[i]->type & 1))
			return fail(-ENOTSUP, "the device does not compute in %s",
				    npu_type_name(tensors[i]->type));
	return 0;
}

int capabilities_check(const struct npu_program_capabilities *capabilities, const struct node *node)
{
	int err;

	if (node->op->code == OP_CUSTOM)
		return fail(-ENOTSUP, "the application's own operators run on the CPU");
	if (!capabilities_have(capabilities, node->op))
		return fail(-ENOTSUP, "the device has no %s", node_operator_name(node));
	err = check_types(capabilities->types, node->inputs, node->input_count);
	if (err)
		return err;
	return check_types(capabilities->types, node->outputs, node->output_count);
}
