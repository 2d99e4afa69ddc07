// SPDX-License-Identifier: MIT
/* Looks up rows of a table, and dequantises only those. */
#include "ops/embedding.h"

#include <inttypes.h>
#include <string.h>

#include "ops/convert.h"
#include "ops/geometry.h"
#include "ops/operand.h"

static uint32_t output_types(const struct tensor *table)
{
	if (tensor_is_packed(table))
		return TYPE_BIT(FLOAT32);
	if (tensor_has_type(table, TYPE_BIT(INT16) | TYPE_BIT(INT32)))
		return 1u << table->type;
	return TYPE_BIT(FLOAT32) | 1u << table->type;
}

static int lookup_infer(struct node *node)
{
	const struct tensor *ids = node->inputs[0], *table = node->inputs[1];
	struct tensor *out = node->outputs[0];
	int err = check_type(ids, TYPES_INDEX);

	if (err)
		return err;
	err = check_rank(table, 2, NPU_MAX_RANK);
	if (err)
		return err;
	err = check_type(out, output_types(table));
	if (err)
		return err;
	if (out->type != table->type && !type_traits(table->type)->is_float) {
		err = check_has_scales(table);
		if (err)
			return err;
	}
	out->shape = ids->shape;
	return shape_append_span(&out->shape, &table->shape, 1, table->shape.rank);
}

/* Old converters stored symmetric tables as uint8, and TFLite reads their bytes as int8. */
static int lookup_prepare(const struct node *node, struct arena *arena,
			  struct op_prepared *prepared)
{
	struct tensor table = *node->inputs[1];

	if (table.type == NPU_TYPE_UINT8 && table.quant.count && tensor_is_symmetric(&table))
		table.type = NPU_TYPE_INT8;
	return keep_prepared(arena, prepared, &table, sizeof(table));
}

int lookup_row(const struct node *node, const void *ids, size_t index, size_t *row)
{
	const struct tensor *list = node->inputs[0], *table = node->inputs[1];
	const int64_t id = number_load(operand_type(list), ids, index);

	if (id < 0 || id >= table->shape.dims[0])
		return fail(-EINVAL,
			    "id %" PRId64 ", element %zu of '%s', is outside the %d rows of '%s'",
			    id, index, list->name, table->shape.dims[0], table->name);
	*row = (size_t)id;
	return 0;
}

static int lookup_run(const struct op_call *call)
{
	const struct tensor *ids = call->node->inputs[0], *table = call->node->inputs[1];
	const enum npu_type type = call->node->outputs[0]->type;
	const size_t length = shape_span(&table->shape, 1, table->shape.rank);
	const size_t row_bytes = type_bytes(type, length);

	for (size_t i = 0; i < tensor_elements(ids); i++) {
		void *row = (char *)call->out[0] + i * row_bytes;
		size_t id;
		int err = lookup_row(call->node, call->in[0], i, &id);

		if (err)
			return err;
		if (type == table->type)
			memcpy(row, (const char *)call->in[1] + id * row_bytes, row_bytes);
		else
			tensor_read_reals(call->prepared, call->in[1], id * length, length, row);
	}
	return 0;
}

static const struct op rows[] = {
	{
		OP_NAMED(EMBEDDING_LOOKUP),
		OP_INPUTS(2, 2),
		.flags = OP_BLOCKWISE,
		.types = TYPE_BIT(FLOAT32) | TYPE_BIT(FLOAT16) | TYPES_QUANTIZED | TYPE_BIT(INT32) |
			 TYPES_SUB_BYTE,
		.typed_input = 1,
		.weight_inputs = 1 << 1,
		.infer = lookup_infer,
		.prepare = lookup_prepare,
		.run = lookup_run,
		.note = "The output has the table's type, or unless that is int16 or int32 is float32. The table may be quantised per tensor, per axis or in blocks. As in TFLite, a uint8 table whose zero points are 0 is dequantised as int8. An id outside it fails the run.",
	},
};

OP_FAMILY(embedding, rows);
