// SPDX-License-Identifier: MIT
/* Hands what the importer makes of LiteRT's nodes to the library's builder. */
#include "delegate/translation.h"

#include "delegate/message.h"

static struct translation *translation_of(struct importer *importer)
{
	return (struct translation *)importer;
}

static int read_tensor(struct importer *importer, uint32_t number, struct source_tensor *source)
{
	return litert_read_tensor(translation_of(importer)->context, number, source);
}

static int read_sparsity(struct importer *importer, uint32_t number,
			 struct source_sparsity *sparsity)
{
	litert_read_sparsity(&translation_of(importer)->context->tensors[number], sparsity);
	return 0;
}

/* The tensor that is kept has the builder's number as its id. */
static int add_tensor(struct importer *importer, const struct tensor *like, struct tensor **added)
{
	struct npu_tensor_info info;
	int number;

	tensor_describe(like, &info);
	/* The weight cache knows what is borrowed by its address, and outlives the arena. */
	if (like->shared_data)
		info.flags |= NPU_TENSOR_BORROWED;
	number = npu_builder_add_tensor(translation_of(importer)->builder, &info, like->data);
	if (number < 0)
		return from_library(number);
	*added = arena_copy(importer->arena, like, sizeof(*like));
	if (!*added)
		return -ENOMEM;
	(*added)->id = (uint32_t)number;
	return 0;
}

static int32_t *numbers_of(struct arena *arena, struct tensor *const *tensors, uint32_t count)
{
	int32_t *numbers = arena_new(arena, int32_t, count);

	for (uint32_t i = 0; numbers && i < count; i++)
		numbers[i] = tensors[i] ? (int32_t)tensors[i]->id : NPU_NO_TENSOR;
	return numbers;
}

static int add_operator(struct importer *importer, const struct imported_operator *imported)
{
	struct npu_operator_info info = {
		.size = sizeof(info),
		.name = imported->name,
		.inputs = numbers_of(importer->arena, imported->inputs, imported->input_count),
		.input_count = imported->input_count,
		.outputs = numbers_of(importer->arena, imported->outputs, imported->output_count),
		.output_count = imported->output_count,
		.params = imported->params,
		.param_count = imported->param_count,
		.options = imported->custom_options,
		.options_bytes = imported->custom_options_bytes,
	};

	if (!info.inputs || !info.outputs)
		return -ENOMEM;
	return from_library(npu_builder_add_operator(translation_of(importer)->builder, &info));
}

static int list_append(struct translation *translation, struct tensor_list *list, uint32_t number)
{
	return arena_append(&translation->arena, list->numbers, list->count, (int)number);
}

static void fill_empty_dims(struct translation *translation, struct tensor *tensor)
{
	/* An empty list that the model does not leave open is one of axes or sizes. */
	if (tensor->shape.rank == 1 && !tensor->unknown_dims)
		return;
	for (uint32_t i = 0; i < tensor->shape.rank; i++) {
		if (tensor->shape.dims[i])
			continue;
		translation->has_empty_input = true;
		tensor->shape.dims[i] = translation->empty_size;
	}
}

/* An open batch size of 1 suits every operator, and an image of one pixel does not. */
static void fill_open_dims(struct translation *translation, struct tensor *tensor)
{
	for (uint32_t i = tensor->shape.rank > 1; i < tensor->shape.rank; i++) {
		if (!(tensor->unknown_dims >> i & 1) || tensor->shape.dims[i] != 1)
			continue;
		translation->has_placeholders = true;
		tensor->shape.dims[i] = translation->open_size ?: 1;
	}
}

/*
 * LiteRT resets state without telling a delegate, so each run starts from LiteRT's copy. That
 * is the input which comes in, and the state takes its place.
 */
static int add_state(struct translation *translation, uint32_t number, struct tensor **tensor)
{
	struct tensor like = **tensor, *operands[2] = { [1] = *tensor };
	struct imported_operator assign = {
		.name = "ASSIGN_VARIABLE",
		.inputs = operands,
		.input_count = 2,
	};
	int err;

	like.is_state = true;
	err = add_tensor(&translation->importer, &like, &operands[0]);
	if (err)
		return err;
	err = add_operator(&translation->importer, &assign);
	if (err)
		return err;
	*tensor = operands[0];
	return list_append(translation, &translation->state, number);
}

static int add_input(struct importer *importer, uint32_t number, struct tensor *like,
		     struct tensor **added)
{
	struct translation *translation = translation_of(importer);
	const struct litert_tensor *given = &translation->context->tensors[number];
	struct dependency dependency = { .tensor = (int)number, .shape = tensor_shape(given) };
	int err;

	if (arena_append(&translation->arena, translation->dependencies,
			 translation->dependency_count, dependency))
		return -ENOMEM;
	like->is_state = false;
	fill_empty_dims(translation, like);
	tensor_fill_if_empty(like);
	if (like->data)
		return add_tensor(importer, like, added);
	fill_open_dims(translation, like);
	err = add_tensor(importer, like, added);
	if (err)
		return err;
	err = from_library(npu_builder_add_input(translation->builder, (int32_t)(*added)->id));
	if (err)
		return err;
	err = list_append(translation, &translation->inputs, number);
	if (err)
		return err;
	return given->is_variable ? add_state(translation, number, added) : 0;
}

static int add_operations(struct importer *importer, const void *operations)
{
	const struct decomposition *body = operations;

	for (uint32_t i = 0; i < body->operation_count; i++) {
		int err = translation_add(translation_of(importer), &body->operations[i]);

		if (err)
			return fail_within(err, "%s", body->operations[i].name);
	}
	return 0;
}

static int add_composite(struct importer *importer, const struct source_operator *source,
			 const struct imported_operator *composite)
{
	struct translation *translation = translation_of(importer);
	const struct litert_context *outer = translation->context;
	const struct decomposition *found = source->options;
	const struct source_decomposition body = {
		.tensor_count = (uint32_t)found->context->tensor_count,
		.inputs = found->inputs,
		.outputs = found->outputs,
		.operators = found,
		.import_operators = add_operations,
	};
	int err;

	translation->context = found->context;
	err = import_decomposition(importer, composite, &body);
	translation->context = outer;
	return err;
}

int translation_begin(struct translation *translation, const struct litert_context *context)
{
	static const struct importer_ops ops = {
		.read_tensor = read_tensor,
		.read_sparsity = read_sparsity,
		.read_options = litert_read_options,
		.add_tensor = add_tensor,
		.add_input = add_input,
		.add_operator = add_operator,
		.add_composite = add_composite,
	};
	struct importer *importer = &translation->importer;

	*translation = (struct translation){ .context = context };
	importer->ops = &ops;
	importer->arena = &translation->arena;
	importer->tensor_count = (uint32_t)context->tensor_count;
	importer->tensors = arena_new(&translation->arena, struct tensor *, context->tensor_count);
	if (!importer->tensors)
		return -ENOMEM;
	return from_library(npu_builder_create(&translation->builder));
}

void translation_end(struct translation *translation)
{
	npu_builder_destroy(translation->builder);
	arena_free(&translation->arena);
	*translation = (struct translation){};
}

static bool writes_fixed_tensor(const struct litert_context *context,
				const struct litert_node *node)
{
	for (int i = 0; i < node->outputs->count; i++) {
		int number = node->outputs->values[i];

		if (number != LITERT_NO_TENSOR && (context->tensors[number].is_variable ||
						   tensor_is_constant(&context->tensors[number])))
			return true;
	}
	return false;
}

int translation_add(struct translation *translation, const struct operation *operation)
{
	struct source_operator source = operation_source(operation);

	if (operation->code == OP_DELEGATE)
		return fail(-ENOTSUP, "an earlier delegate has it");
	/* Those of other names are the application's, whatever ours are called. */
	if (operation->code == OP_CUSTOM && !custom_operator_schema(operation->name))
		return fail(-ENOTSUP, "it is a custom operator");
	if (writes_fixed_tensor(translation->context, &operation->node))
		return fail(-ENOTSUP, "it writes to a variable or a constant");
	return import_operator(&translation->importer, &source);
}

static int add_output(struct translation *translation, const struct tensor *tensor)
{
	return from_library(npu_builder_add_output(translation->builder, (int32_t)tensor->id));
}

int translation_add_output(struct translation *translation, int tensor)
{
	if (!translation->importer.tensors[tensor])
		return fail(-EINVAL, "no operator of the partition writes tensor %d", tensor);
	return add_output(translation, translation->importer.tensors[tensor]);
}

static int hand_state_back(struct translation *translation, struct tensor *state)
{
	struct tensor like = *state, *value;
	struct imported_operator read = {
		.name = "READ_VARIABLE",
		.inputs = &state,
		.input_count = 1,
		.outputs = &value,
		.output_count = 1,
	};
	int err;

	like.is_state = false;
	err = add_tensor(&translation->importer, &like, &value);
	if (err)
		return err;
	err = add_operator(&translation->importer, &read);
	if (err)
		return err;
	return add_output(translation, value);
}

/* An operator is checked with its shapes, and in a run it is too late to leave it to LiteRT. */
static int check_fixed_shapes(const struct npu_model *model)
{
	struct npu_tensor_info info = NPU_INIT(npu_tensor_info);

	for (size_t i = 0; i < npu_model_output_count(model); i++)
		if (!npu_model_output_info(model, i, &info) && info.flags & NPU_TENSOR_DYNAMIC)
			return fail(-ENOTSUP, "the shape of '%s' depends on the data", info.name);
	return 0;
}

int translation_finish(struct translation *translation, struct npu_model **model)
{
	*model = NULL;
	for (uint32_t i = 0; i < translation->state.count; i++) {
		struct tensor *state = translation->importer.tensors[translation->state.numbers[i]];
		int err = hand_state_back(translation, state);

		if (err)
			return err;
	}
	return from_library(npu_builder_finish(translation->builder, model)) ?:
		       check_fixed_shapes(*model);
}
