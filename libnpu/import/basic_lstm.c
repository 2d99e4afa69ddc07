// SPDX-License-Identifier: MIT
/* The basic form of LSTM: a dense layer on the input and the last output, and an LSTM_CELL. */
#include "import/expansion.h"

enum {
	INPUT,
	LAST_OUTPUT,
	WEIGHTS,
	BIAS,
	LAST_CELL,
	INPUT_COUNT
};
enum {
	OUTPUT,
	CELL,
	JOINED,
	GATES,
	OUTPUT_COUNT
};

static struct tensor *value_of(struct expansion *expansion, struct tensor *last)
{
	if (!last->is_state)
		return last;
	return expansion_add(expansion, "READ_VARIABLE", NULL, &last, 1, NO_PARAMS);
}

static void remember(struct expansion *expansion, struct tensor *last, struct tensor *value)
{
	if (last->is_state)
		expansion_add_with_outputs(expansion, "ASSIGN_VARIABLE", NULL, 0,
					   OPERANDS(last, value), NO_PARAMS);
}

/* Integer gates are Q3.12, whatever the model says of that output. */
static struct tensor *new_gates(struct expansion *expansion)
{
	static const float scale = 0x1p-12f;
	static const int32_t zero_point;
	static const struct tensor fixed_point = {
		.type = NPU_TYPE_INT16,
		.quant = { .count = 1, .scales = &scale, .zero_points = &zero_point },
	};
	const struct tensor *in = expansion_input(expansion, INPUT);

	return expansion_temporary(expansion, in->type == NPU_TYPE_UINT8 ? &fixed_point : in);
}

int expand_basic_lstm(struct expansion *expansion)
{
	struct tensor *const *inputs = expansion->from->inputs;
	struct tensor *const *outputs = expansion->from->outputs;
	struct tensor *joined, *gates;
	int err = expansion_check(expansion, (1 << INPUT_COUNT) - 1, INPUT_COUNT, OUTPUT_COUNT);

	if (err)
		return err;
	if (expansion_param(expansion, "kernel_type", 0).value != 1)
		return fail(-EINVAL, "its kernel_type is neither full nor basic");
	joined = expansion_add(expansion, "CONCATENATION", NULL,
			       OPERANDS(inputs[INPUT], value_of(expansion, inputs[LAST_OUTPUT])),
			       PARAMS({ .name = "axis", .value = -1 }));
	gates = expansion_add(expansion, "FULLY_CONNECTED", new_gates(expansion),
			      OPERANDS(joined, inputs[WEIGHTS], inputs[BIAS]), NO_PARAMS);
	expansion_add_with_outputs(expansion, "LSTM_CELL", outputs, 2,
				   OPERANDS(gates, value_of(expansion, inputs[LAST_CELL])),
				   NO_PARAMS);
	expansion_add(expansion, "COPY", outputs[JOINED], &joined, 1, NO_PARAMS);
	expansion_add(expansion, "COPY", outputs[GATES], &gates, 1, NO_PARAMS);
	remember(expansion, inputs[LAST_OUTPUT], outputs[OUTPUT]);
	remember(expansion, inputs[LAST_CELL], outputs[CELL]);
	return expansion->err;
}
