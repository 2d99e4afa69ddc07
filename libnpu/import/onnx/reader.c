// SPDX-License-Identifier: MIT
/* Reads the model's main graph: its constants, inputs and outputs. */
#include "import/onnx/reader.h"

#include <inttypes.h>
#include <npu/model.h>

#include "graph/weight_cache.h"

#define NEWEST_OPSET 29

/* The nodes and operands that functions may unfold to. A file without them needs under 1. */
#define BASE_WORK (1 << 17)
#define WORK_PER_BYTE 8

/* A protobuf's first byte is a field's number and its wire type. */
#define KEY(number, wire_type) ((number) << 3 | (wire_type))

bool onnx_is_likely(const uint8_t *data, size_t bytes)
{
	/* ir_version comes first from every writer that orders its fields. */
	static const uint8_t keys[] = { KEY(1, 0), KEY(2, 2), KEY(7, 2), KEY(8, 2) };

	return bytes && memchr(keys, data[0], sizeof(keys));
}

static int define_constants(struct scope *scope, const struct onnx_graph *graph)
{
	struct tensor *tensor;

	for (uint32_t i = 0; i < graph->initializer.count; i++) {
		const char *name = text_or_empty(graph->initializer.at[i]->name);
		int err = read_constant(scope->reader, graph->initializer.at[i], name, &tensor);

		if (err)
			return err;
		err = scope_define(scope, name, tensor);
		if (err)
			return err;
	}
	for (uint32_t i = 0; i < graph->sparse_initializer.count; i++) {
		const struct onnx_sparse_tensor *sparse = graph->sparse_initializer.at[i];
		const char *name = text_or_empty(sparse->values ? sparse->values->name : NULL);
		int err = read_sparse_constant(scope->reader, sparse, name, &tensor);

		if (err)
			return err;
		err = scope_define(scope, name, tensor);
		if (err)
			return err;
	}
	return 0;
}

int scope_read_graph(struct scope *scope, const struct onnx_graph *graph)
{
	int err = define_constants(scope, graph);

	if (err)
		return err;
	return scope_read_nodes(scope, graph->node);
}

static const char *kind_name(const struct onnx_type *type)
{
	if (type->sequence_type.data)
		return "sequence";
	if (type->map_type.data)
		return "map";
	return type->optional_type.data ? "optional" : "sparse or opaque";
}

static int read_stated_shape(struct arena *arena, const struct onnx_shape *stated,
			     struct tensor *tensor)
{
	const char **names = arena_new(arena, const char *, NPU_MAX_RANK);

	if (!names)
		return -ENOMEM;
	tensor->dim_names = names;
	if (stated->dim.count > NPU_MAX_RANK)
		return fail(-E2BIG, "tensor '%s' has rank %u, and the limit is %d", tensor->name,
			    stated->dim.count, NPU_MAX_RANK);
	tensor->shape.rank = stated->dim.count;
	for (uint32_t i = 0; i < stated->dim.count; i++) {
		const struct onnx_dimension *dim = stated->dim.at[i];
		const bool is_open = !dim->has_dim_value || dim->dim_value < 0;

		if (dim->dim_value > INT32_MAX)
			return fail(-E2BIG, "tensor '%s' has a dimension of %" PRId64, tensor->name,
				    dim->dim_value);
		tensor->shape.dims[i] = is_open ? 1 : (int32_t)dim->dim_value;
		tensor->unknown_dims |= (uint32_t)is_open << i;
		if (is_open && *text_or_empty(dim->dim_param))
			names[i] = dim->dim_param;
	}
	return 0;
}

/* Its type is 0 if the library lacks that, or the file leaves it out. */
static int describe(struct onnx_reader *reader, const struct onnx_value_info *info,
		    struct tensor *like)
{
	const struct onnx_tensor_type *type = info->type ? info->type->tensor_type : NULL;

	*like = (struct tensor){ .name = text_or_empty(info->name) };
	if (!*like->name)
		return fail(-EINVAL, "an input or output has no name");
	if (info->type && !type)
		refusals_add(&reader->refusals, "%s inputs or outputs", kind_name(info->type));
	if (!type || !type->elem_type)
		return 0;
	like->type = reader_type(reader, type->elem_type);
	like->unknown_dims = !type->shape;
	return type->shape ? read_stated_shape(&reader->network->arena, type->shape, like) : 0;
}

static int read_input(struct scope *scope, const struct onnx_value_info *info)
{
	struct onnx_reader *reader = scope->reader;
	struct tensor like, *input = name_table_find(&scope->names, text_or_empty(info->name));
	int err;

	/* Older files list their constants as inputs too. */
	if (input && (input->data || input == &reader->refused))
		return 0;
	err = describe(reader, info, &like);
	if (err)
		return err;
	if (!like.type && !reader->refusals.length)
		return fail(-EINVAL, "input '%s' has no type", like.name);
	if (!like.type)
		return scope_define(scope, like.name, &reader->refused);
	err = network_add_tensor(reader->network, &like, &input);
	if (err)
		return err;
	err = graph_add_input(reader->network, scope->graph, input);
	if (err)
		return err;
	return scope_define(scope, like.name, input);
}

static bool is_input(const struct graph *graph, const struct tensor *tensor)
{
	return graph->input_count && tensor->id <= graph->inputs[graph->input_count - 1]->id;
}

static int read_output(struct scope *scope, const struct onnx_value_info *info)
{
	struct onnx_reader *reader = scope->reader;
	struct tensor like, *output;
	int err = describe(reader, info, &like);

	if (err)
		return err;
	err = scope_require(scope, like.name, &output);
	if (err || reader->refusals.length)
		return err;
	if (like.type && like.type != output->type)
		return fail(-EINVAL, "output '%s' is said to be %s, but is %s", like.name,
			    npu_type_name(like.type), npu_type_name(output->type));
	/* A function's result has the name that it had in there. */
	if (strcmp(output->name, like.name) != 0) {
		err = scope_apply(scope, "Identity", &output, 1, &output);
		if (err)
			return err;
		output->name = like.name;
	}
	if (!output->data && !is_input(scope->graph, output)) {
		output->shape = like.shape;
		output->unknown_dims = like.unknown_dims;
		output->dim_names = like.dim_names;
	}
	return graph_add_output(reader->network, scope->graph, output);
}

static int read_main_graph(struct scope *scope, const struct onnx_graph *graph)
{
	int err = network_add_graph(scope->reader->network, &scope->graph);

	if (err)
		return err;
	err = define_constants(scope, graph);
	for (uint32_t i = 0; !err && i < graph->input.count; i++)
		err = read_input(scope, graph->input.at[i]);
	if (err)
		return err;
	err = scope_read_nodes(scope, graph->node);
	for (uint32_t i = 0; !err && i < graph->output.count; i++)
		err = read_output(scope, graph->output.at[i]);
	return err;
}

static int list_functions(struct onnx_reader *reader, const struct onnx_model *model)
{
	for (uint32_t i = 0; i < model->functions.count; i++) {
		struct onnx_function *function = model->functions.at[i];
		const char *key = function_key(&reader->arena, function->domain, function->name,
					       function->overload);
		int err = key ? name_table_add(&reader->functions, &reader->arena, key, function) :
				-ENOMEM;

		if (err == -EEXIST)
			return fail(-EINVAL, "function '%s' is defined twice",
				    text_or_empty(function->name));
		if (err)
			return err;
	}
	return 0;
}

static int read_about(struct onnx_reader *reader, const struct onnx_model *model)
{
	struct network *network = reader->network;
	const uint32_t count = model->metadata_props.count;
	struct npu_property *properties = arena_new(&network->arena, struct npu_property, count);
	const struct npu_model_info about = NPU_INIT(
		npu_model_info, .format = "onnx", .producer = model->producer_name,
		.domain = model->domain, .description = model->doc_string,
		.graph_name = model->graph->name, .graph_description = model->graph->doc_string,
		.version = model->has_model_version ? model->model_version : -1,
		.properties = properties, .property_count = count);

	network->about = reader->about = arena_copy(&network->arena, &about, sizeof(about));
	if (!properties || !network->about)
		return -ENOMEM;
	for (uint32_t i = 0; i < count; i++)
		properties[i] = (struct npu_property){
			.key = text_or_empty(model->metadata_props.at[i]->key),
			.value = text_or_empty(model->metadata_props.at[i]->value),
		};
	return 0;
}

static int read_model(struct scope *scope, const struct onnx_model *model)
{
	int err;

	if (!model->graph || !model->opset_import.count)
		return fail(-EINVAL, "the ONNX file is truncated or damaged: it has no %s",
			    model->graph ? "opset" : "graph");
	scope->opsets = model->opset_import;
	if (opset_version(scope->opsets, "") > NEWEST_OPSET)
		return fail(-ENOTSUP, "opset %" PRId64 " is not supported; the newest is %d",
			    opset_version(scope->opsets, ""), NEWEST_OPSET);
	err = read_about(scope->reader, model);
	if (err)
		return err;
	err = list_functions(scope->reader, model);
	if (err)
		return err;
	return read_main_graph(scope, model->graph);
}

int onnx_import(const struct model_file *source, struct network *network)
{
	struct onnx_reader reader = {
		.source = source,
		.network = network,
		.file_bytes = source->bytes,
		.work_left = MIN(BASE_WORK + WORK_PER_BYTE * source->bytes, ONNX_MAX_PARTS),
		.refused = { .name = "" },
	};
	struct scope scope = { .reader = &reader };
	struct onnx_model model;
	int err = onnx_decode(source->data, source->bytes, &network->arena, &model);

	if (!err)
		err = read_model(&scope, &model);
	name_table_free(&scope.names);
	name_table_free(&reader.functions);
	name_table_free(&reader.external_files);
	arena_free(&reader.arena);
	if (err)
		return err;
	weight_cache_trim_files(network->weights, network->tensors, network->tensor_count);
	err = refusals_report(&reader.refusals);
	if (err)
		return err;
	err = merge_split_lookups(network);
	if (err)
		return err;
	return merge_dynamic_range_layers(network);
}
