// SPDX-License-Identifier: MIT
#include "import/expansion.h"

int expansion_check(const struct expansion *expansion, uint32_t needed_inputs, uint32_t max_inputs,
		    uint32_t outputs)
{
	const struct imported_operator *from = expansion->from;

	if (from->input_count > max_inputs)
		return fail(-EINVAL, "it has %u inputs and takes at most %u", from->input_count,
			    max_inputs);
	if (from->output_count != outputs)
		return fail(-EINVAL, "it has %u outputs and needs %u", from->output_count, outputs);
	for (uint32_t i = 0; i < 32; i++)
		if (needed_inputs >> i & 1 && !expansion_input(expansion, i))
			return fail(-EINVAL, "input %u is left out", i);
	return 0;
}

struct tensor *expansion_input(const struct expansion *expansion, uint32_t index)
{
	return index < expansion->from->input_count ? expansion->from->inputs[index] : NULL;
}

struct npu_param expansion_param(const struct expansion *expansion, const char *name, double absent)
{
	const struct imported_operator *from = expansion->from;

	for (size_t i = 0; i < from->param_count; i++)
		if (!strcmp(from->params[i].name, name))
			return from->params[i];
	return (struct npu_param){ .name = name, .value = absent };
}

static void *keep(struct expansion *expansion, const void *data, size_t bytes)
{
	void *copy;

	if (expansion->err || !bytes)
		return NULL;
	copy = arena_copy(expansion->importer->arena, data, bytes);
	if (!copy)
		expansion->err = -ENOMEM;
	return copy;
}

struct tensor *expansion_tensor(struct expansion *expansion, const struct tensor *like)
{
	struct importer *importer = expansion->importer;
	struct tensor *added = NULL;

	if (!expansion->err)
		expansion->err = importer->ops->add_tensor(importer, like, &added);
	return expansion->err ? NULL : added;
}

/* Messages then lead to the operator's own output. */
static const char *part_name(struct expansion *expansion)
{
	const struct imported_operator *from = expansion->from;
	const char *whole = from->output_count ? from->outputs[0]->name : from->name;
	const char *name = arena_printf(expansion->importer->arena, "%.60s/part", whole);

	if (!name && !expansion->err)
		expansion->err = -ENOMEM;
	return name;
}

struct tensor *expansion_ints(struct expansion *expansion, const int32_t *values, size_t count)
{
	const struct tensor like = {
		.name = part_name(expansion),
		.type = NPU_TYPE_INT32,
		.shape = { .rank = 1, .dims = { (int32_t)count } },
		.data = keep(expansion, values, count * sizeof(*values)),
	};

	return expansion_tensor(expansion, &like);
}

struct tensor *expansion_temporary(struct expansion *expansion, const struct tensor *like)
{
	struct tensor temporary = { .name = part_name(expansion) };

	if (expansion->err)
		return NULL;
	temporary.type = like->type;
	if (like->quant.count == 1)
		temporary.quant = like->quant;
	return expansion_tensor(expansion, &temporary);
}

struct tensor *expansion_temporary_of(struct expansion *expansion, enum npu_type type)
{
	return expansion_temporary(expansion, &(struct tensor){ .type = type });
}

struct tensor *expansion_signed_weights(struct expansion *expansion, struct tensor *weights)
{
	struct tensor like;

	if (!weights || weights->type != NPU_TYPE_UINT8 || !weights->data ||
	    !tensor_is_symmetric(weights))
		return weights;
	like = *weights;
	like.type = NPU_TYPE_INT8;
	return expansion_tensor(expansion, &like);
}

void expansion_add_with_outputs(struct expansion *expansion, const char *name,
				struct tensor *const *outputs, size_t output_count,
				struct tensor *const *inputs, size_t input_count,
				const struct npu_param *params, size_t param_count)
{
	const struct imported_operator added = {
		.name = name,
		.inputs = keep(expansion, inputs, input_count * sizeof(struct tensor *)),
		.input_count = (uint32_t)input_count,
		.outputs = keep(expansion, outputs, output_count * sizeof(struct tensor *)),
		.output_count = (uint32_t)output_count,
		.params = params,
		.param_count = param_count,
	};

	if (!expansion->err)
		expansion->err =
			expansion->importer->ops->add_operator(expansion->importer, &added);
}

struct tensor *expansion_add(struct expansion *expansion, const char *name, struct tensor *out,
			     struct tensor *const *inputs, size_t input_count,
			     const struct npu_param *params, size_t param_count)
{
	if (!out)
		out = expansion_temporary(expansion, inputs[0]);
	expansion_add_with_outputs(expansion, name, &out, 1, inputs, input_count, params,
				   param_count);
	return expansion->err ? NULL : out;
}
