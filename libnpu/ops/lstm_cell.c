// SPDX-License-Identifier: MIT
/* LSTM_CELL: what follows the dense layer in the basic form of TFLite's LSTM. */
#include "kernels/ref/lstm_cell.h"

#include "ops/geometry.h"

enum {
	GATES,
	CELL
};
enum {
	OUTPUT,
	NEW_CELL
};

static int check_fixed_point(const struct node *node)
{
	int err = check_type(node->outputs[OUTPUT], TYPE_BIT(UINT8));

	if (err)
		return err;
	err = check_scale_is(node->inputs[GATES], 0x1p-12f, 0);
	if (err)
		return err;
	return check_scale_is(node->outputs[NEW_CELL], 0x1p-11f, 0);
}

static int cell_infer(struct node *node)
{
	const struct tensor *gates = node->inputs[GATES], *cell = node->inputs[CELL];
	int err = check_same_type(cell, gates);

	if (err)
		return err;
	err = check_same_type(node->outputs[NEW_CELL], gates);
	if (err)
		return err;
	if (tensor_channels(gates) != 4 * tensor_channels(cell) ||
	    tensor_elements(gates) != 4 * tensor_elements(cell))
		return fail(-EINVAL, "'%s' %s is not four gates for '%s' %s", gates->name,
			    shape_text(&gates->shape).text, cell->name,
			    shape_text(&cell->shape).text);
	node->outputs[OUTPUT]->shape = cell->shape;
	node->outputs[NEW_CELL]->shape = cell->shape;
	if (gates->type == NPU_TYPE_FLOAT32)
		return check_same_type(node->outputs[OUTPUT], gates);
	return check_fixed_point(node);
}

static int cell_run(const struct op_call *call)
{
	const struct tensor *cell = call->node->inputs[CELL];
	const size_t count = tensor_elements(cell), width = tensor_channels(cell);

	if (cell->type == NPU_TYPE_FLOAT32)
		ref_lstm_cell(count, width, call->in[GATES], call->in[CELL], call->out[OUTPUT],
			      call->out[NEW_CELL]);
	else
		ref_integer_lstm_cell(count, width, call->in[GATES], call->in[CELL],
				      call->out[OUTPUT], call->out[NEW_CELL]);
	return 0;
}

static const struct op rows[] = {
	{ OP_NAMED(LSTM_CELL), .min_inputs = 2, .max_inputs = 2, .outputs = 2,
	  .types = TYPE_BIT(FLOAT32) | TYPE_BIT(INT16), .infer = cell_infer, .run = cell_run },
};

OP_FAMILY(lstm_cell, rows);
