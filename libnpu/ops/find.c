// SPDX-License-Identifier: MIT
/* Operators whose result is as long as what they find in the data. */
#include "kernels/ref/find.h"

#include <stdlib.h>

#include "ops/geometry.h"

static struct elements elements_of(const struct tensor *tensor, const void *data)
{
	return (struct elements){ .data = data,
				  .type = operand_type(tensor),
				  .count = tensor_elements(tensor) };
}

static int where_infer(struct node *node)
{
	const struct tensor *in = node->inputs[0];
	const struct elements elements = elements_of(in, in->data);
	int err = check_rank(in, 1, NPU_MAX_RANK);

	if (err)
		return err;
	err = check_type(node->outputs[0], TYPE_BIT(INT64));
	if (err)
		return err;
	err = check_known(in);
	if (err)
		return err;
	node->outputs[0]->shape = (struct npu_shape){
		.rank = 2,
		.dims = { (int32_t)count_nonzero(&elements), (int32_t)in->shape.rank },
	};
	return 0;
}

static int where_run(const struct op_call *call)
{
	const struct tensor *in = call->node->inputs[0];
	const struct elements elements = elements_of(in, call->in[0]);

	ref_where(&elements, in->shape.rank, in->shape.dims, call->out[0]);
	return 0;
}

static int unique_infer(struct node *node)
{
	const struct tensor *in = node->inputs[0];
	const struct elements elements = elements_of(in, in->data);
	struct tensor *values = node->outputs[0], *indices = node->outputs[1];
	struct ranked *heap;
	int err = check_rank(in, 1, 1);

	if (err)
		return err;
	err = check_same_type(values, in);
	if (err)
		return err;
	err = check_type(indices, TYPES_INDEX);
	if (err)
		return err;
	err = check_known(in);
	if (err)
		return err;
	heap = calloc(MAX(elements.count, 1), sizeof(*heap));
	if (!heap)
		return -ENOMEM;
	indices->shape = in->shape;
	values->shape = in->shape;
	values->shape.dims[0] = (int32_t)count_distinct(&elements, heap);
	free(heap);
	return 0;
}

static int unique_prepare(const struct node *node, struct arena *arena,
			  struct op_prepared *prepared)
{
	prepared->scratch_bytes = tensor_elements(node->inputs[0]) * sizeof(struct ranked);
	return 0;
}

static int unique_run(const struct op_call *call)
{
	const struct elements elements = elements_of(call->node->inputs[0], call->in[0]);

	ref_unique(&elements, call->out[0], operand_type(call->node->outputs[1]), call->out[1],
		   call->scratch);
	return 0;
}

static const struct op rows[] = {
	{ OP_NAMED(WHERE), OP_INPUTS(1, 1), .types = TYPES_ARITHMETIC | TYPE_BIT(BOOL),
	  .infer = where_infer, .run = where_run,
	  .note = "The int64 coordinates of each element that is not 0, whatever the zero point." },
	{ OP_NAMED(UNIQUE), .min_inputs = 1, .max_inputs = 1, .outputs = 2,
	  .types = TYPES_ARITHMETIC, .infer = unique_infer, .prepare = unique_prepare,
	  .run = unique_run, .note = "Of a vector. A NaN equals only one with the same bits." },
};

OP_FAMILY(find, rows);
