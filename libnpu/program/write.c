// SPDX-License-Identifier: MIT
/* Serialises a workload. The stream is walked twice: to measure it, and to fill it. */
#include <stdlib.h>
#include <string.h>

#include "graph/weight_cache.h"
#include "kernels/macros.h"
#include "program/program.h"

/* Smaller constants are left out only if a layer packs them with its weights. */
#define MIN_SHARED_BYTES 1024

struct writer {
	const struct interface *interface;
	struct network used; /* lists that point to the plan's graphs and tensors */
	struct graph entry;
	uint32_t flags;
	uint64_t max_iterations;
	uint32_t next_graph;
	uint8_t *data; /* NULL while measuring */
	size_t at;
	struct weight_cache *weights;
	uint64_t weight_set;
	struct shared_constant *shared; /* in the order of the tensors */
	uint32_t shared_count, next_shared;
	int error;
};

static int use_tensors(struct writer *writer, struct tensor *const *tensors, uint32_t count)
{
	struct network *used = &writer->used;

	for (uint32_t i = 0; i < count; i++)
		if (tensors[i] &&
		    arena_append(&used->arena, used->tensors, used->tensor_count, tensors[i]))
			return -ENOMEM;
	return 0;
}

static int use_graph(struct writer *writer, const struct graph *graph, struct graph *const *graphs)
{
	struct network *used = &writer->used;

	if (use_tensors(writer, graph->inputs, graph->input_count) ||
	    use_tensors(writer, graph->outputs, graph->output_count))
		return -ENOMEM;
	for (uint32_t i = 0; i < graph->node_count; i++) {
		const struct node *node = graph->nodes[i];

		if (use_tensors(writer, node->inputs, node->input_count) ||
		    use_tensors(writer, node->outputs, node->output_count))
			return -ENOMEM;
		for (uint32_t k = 0; k < node->op->subgraphs; k++)
			if (arena_append(&used->arena, used->graphs, used->graph_count,
					 graphs[node_subgraphs(node)[k]]))
				return -ENOMEM;
	}
	return 0;
}

static int compare_ids(const void *a, const void *b)
{
	uint32_t first = (*(struct tensor *const *)a)->id,
		 second = (*(struct tensor *const *)b)->id;

	return (first > second) - (first < second);
}

static void drop_repeated_tensors(struct network *used)
{
	uint32_t count = used->tensor_count;

	if (!count)
		return;
	qsort(used->tensors, count, sizeof(struct tensor *), compare_ids);
	used->tensor_count = 1;
	for (uint32_t i = 1; i < count; i++)
		if (used->tensors[i] != used->tensors[i - 1])
			used->tensors[used->tensor_count++] = used->tensors[i];
}

static int make_entry(struct writer *writer, const struct graph *part)
{
	struct graph *entry = &writer->entry;

	entry->nodes = part->nodes;
	entry->node_count = part->node_count;
	for (uint32_t i = 0; i < writer->interface->port_count; i++) {
		const struct port *port = &writer->interface->ports[i];
		struct tensor *tensor = (struct tensor *)port->tensor;
		int error;

		if (tensor->is_state)
			error = use_tensors(writer, &tensor, 1);
		else if (port->is_written)
			error = graph_add_output(&writer->used, entry, tensor);
		else
			error = graph_add_input(&writer->used, entry, tensor);
		if (error)
			return error;
	}
	return 0;
}

/* In a plan each subgraph has one caller, so they are numbered in the order of the calls. */
static int collect(struct writer *writer, const struct graph *part, struct graph *const *graphs)
{
	struct network *used = &writer->used;

	if (make_entry(writer, part) ||
	    arena_append(&used->arena, used->graphs, used->graph_count, &writer->entry))
		return -ENOMEM;
	for (uint32_t i = 0; i < used->graph_count; i++)
		if (use_graph(writer, used->graphs[i], graphs))
			return -ENOMEM;
	drop_repeated_tensors(used);
	return 0;
}

static uint32_t number_of(const struct writer *writer, struct tensor *tensor)
{
	const struct network *used = &writer->used;
	struct tensor **place = bsearch(&tensor, used->tensors, used->tensor_count,
					sizeof(struct tensor *), compare_ids);

	return (uint32_t)(place - used->tensors);
}

static void mark_if_weighted(const struct writer *writer, const struct node *node, bool *marks)
{
	bool has_weights = false;

	for (uint32_t i = 0; i < node->input_count; i++)
		has_weights |= node_has_weights_at(node, i);
	for (uint32_t i = 0; has_weights && i < node->input_count; i++)
		if (node->inputs[i])
			marks[number_of(writer, node->inputs[i])] = true;
}

static int place_weights(struct writer *writer, struct weight_placer *placer)
{
	struct network *used = &writer->used;
	bool *is_weighted = arena_new(&used->arena, bool, used->tensor_count);
	int error;

	writer->shared = arena_new(&used->arena, struct shared_constant, used->tensor_count);
	if (!is_weighted || !writer->shared)
		return -ENOMEM;
	for (uint32_t g = 0; g < used->graph_count; g++)
		for (uint32_t i = 0; i < used->graphs[g]->node_count; i++)
			mark_if_weighted(writer, used->graphs[g]->nodes[i], is_weighted);
	for (uint32_t i = 0; i < used->tensor_count; i++) {
		const struct tensor *tensor = used->tensors[i];

		if (tensor->data && tensor->data == tensor->shared_data &&
		    tensor_bytes(tensor) >= (is_weighted[i] ? 1 : MIN_SHARED_BYTES))
			writer->shared[writer->shared_count++].tensor = tensor;
	}
	if (!writer->shared_count)
		return 0;
	error = placer->place(placer, writer->shared, writer->shared_count);
	writer->weight_set = placer->set;
	writer->flags |= NPU_PROGRAM_WEIGHT_SET;
	return error;
}

static void put_more(struct writer *writer, const void *data, size_t bytes)
{
	if (writer->data && bytes)
		memcpy(writer->data + writer->at, data, bytes);
	writer->at += bytes;
}

static void align(struct writer *writer, size_t alignment)
{
	static const uint8_t zeros[NPU_PROGRAM_DATA_ALIGN];

	put_more(writer, zeros, -writer->at % alignment);
}

static void put(struct writer *writer, const void *data, size_t bytes)
{
	put_more(writer, data, bytes);
	align(writer, NPU_PROGRAM_ALIGN);
}

static void put_blocks(struct writer *writer, const struct tensor *tensor)
{
	const struct npu_program_blocks record = { .length = tensor->quant.block_length,
						   .scale_type = tensor->quant.block_scale_type };

	put(writer, &record, sizeof(record));
}

static void put_elements(struct writer *writer, const struct tensor *tensor)
{
	const bool is_read = writer->data;

	if (is_read && !writer->error)
		writer->error = weights_pin(writer->weights, tensor);
	if (writer->error)
		return;
	align(writer, NPU_PROGRAM_DATA_ALIGN);
	put(writer, tensor->data, tensor_bytes(tensor));
	if (tensor->quant.block_length) {
		put_blocks(writer, tensor);
		put(writer, tensor->quant.block_scales, tensor_block_scale_bytes(tensor));
	}
	if (is_read)
		weights_unpin(writer->weights, tensor);
}

static void put_places(struct writer *writer, const struct shared_constant *shared)
{
	put(writer, &shared->elements, sizeof(shared->elements));
	if (shared->tensor->quant.block_length) {
		put_blocks(writer, shared->tensor);
		put(writer, &shared->scales, sizeof(shared->scales));
	}
}

/* For each tensor in turn. NULL for one that the program itself has. */
static const struct shared_constant *take_place(struct writer *writer, const struct tensor *tensor)
{
	const struct shared_constant *shared;

	if (writer->next_shared == writer->shared_count ||
	    writer->shared[writer->next_shared].tensor != tensor)
		return NULL;
	shared = &writer->shared[writer->next_shared++];
	return shared->is_placed ? shared : NULL;
}

static void put_tensor(struct writer *writer, const struct tensor *tensor)
{
	const struct shared_constant *shared = take_place(writer, tensor);
	struct npu_program_tensor record = {
		.type = tensor->type,
		.flags = (tensor->data ? NPU_PROGRAM_TENSOR_CONSTANT : 0) |
			 (tensor->is_state ? NPU_PROGRAM_TENSOR_STATE : 0) |
			 (tensor->quant.block_length ? NPU_PROGRAM_TENSOR_BLOCKS : 0) |
			 (shared ? NPU_PROGRAM_TENSOR_SHARED : 0),
		.name_size = (uint32_t)strlen(tensor->name) + 1,
		.quant_count = tensor->quant.count,
		.quant_axis = tensor->quant.axis,
		.rank = tensor->shape.rank,
	};

	memcpy(record.dims, tensor->shape.dims, record.rank * sizeof(record.dims[0]));
	put(writer, &record, sizeof(record));
	put(writer, tensor->name, record.name_size);
	put(writer, tensor->quant.scales, record.quant_count * sizeof(float));
	put(writer, tensor->quant.zero_points, record.quant_count * sizeof(int32_t));
	if (shared)
		put_places(writer, shared);
	else if (tensor->data)
		put_elements(writer, tensor);
}

static void put_numbers(struct writer *writer, struct tensor *const *tensors, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++) {
		uint32_t number =
			tensors[i] ? number_of(writer, tensors[i]) : NPU_PROGRAM_NO_TENSOR;

		put_more(writer, &number, sizeof(number));
	}
	align(writer, NPU_PROGRAM_ALIGN);
}

/* Defaults are left out, so that a device which lacks a newer parameter refuses only its users. */
static bool is_sent(const struct node *node, uint32_t index)
{
	const struct param *param = &node->op->params[index];
	const void *value = (const char *)node->params + param->offset;

	if (index < node->op->subgraphs)
		return true;
	if (param->kind == PARAM_LIST)
		return ((const struct param_list *)value)->count;
	if (param->kind == PARAM_FLOAT)
		return *(const float *)value != (float)param->default_value;
	return *(const int32_t *)value != param->default_value;
}

static void put_param(struct writer *writer, const struct node *node, uint32_t index)
{
	const struct param *param = &node->op->params[index];
	const void *values = (const char *)node->params + param->offset;
	struct npu_program_param record = { .name_size = (uint32_t)strlen(param->name) + 1,
					    .value_count = 1 };
	uint32_t graph;

	if (index < node->op->subgraphs) {
		graph = writer->next_graph++;
		values = &graph;
	} else if (param->kind == PARAM_LIST) {
		const struct param_list *list = values;

		record.value_count = (uint32_t)list->count;
		values = list->values;
	}
	put(writer, &record, sizeof(record));
	put(writer, param->name, record.name_size);
	put(writer, values, record.value_count * sizeof(int32_t));
}

static void put_node(struct writer *writer, const struct node *node)
{
	const struct param *params = node->op->params;
	struct npu_program_node record = {
		.code = node->op->code,
		.input_count = node->input_count,
		.output_count = node->output_count,
		.layer_count = node->layer_count,
	};

	for (uint32_t i = 0; params && params[i].name; i++)
		record.param_count += is_sent(node, i);
	put(writer, &record, sizeof(record));
	put_numbers(writer, node->inputs, node->input_count);
	put_numbers(writer, node->outputs, node->output_count);
	for (uint32_t i = 0; i < node->layer_count; i++) {
		const struct layer *layer = node->layers[i];
		struct npu_program_layer entry = { .guid = layer->guid,
						   .subgraph = layer->subgraph,
						   .index = layer->index };

		put(writer, &entry, sizeof(entry));
	}
	for (uint32_t i = 0; params && params[i].name; i++)
		if (is_sent(node, i))
			put_param(writer, node, i);
}

static void put_graph(struct writer *writer, const struct graph *graph)
{
	struct npu_program_graph record = { .input_count = graph->input_count,
					    .output_count = graph->output_count,
					    .node_count = graph->node_count };

	put(writer, &record, sizeof(record));
	put_numbers(writer, graph->inputs, graph->input_count);
	put_numbers(writer, graph->outputs, graph->output_count);
	for (uint32_t i = 0; i < graph->node_count; i++)
		put_node(writer, graph->nodes[i]);
}

static void put_decoding(struct writer *writer, const struct decoding *decoding)
{
	put(writer, &decoding->ports, sizeof(decoding->ports));
	put(writer, decoding->caches, decoding->ports.cache_count * sizeof(*decoding->caches));
}

static void put_program(struct writer *writer)
{
	const struct interface *interface = writer->interface;
	struct npu_program_header header = {
		.magic = NPU_PROGRAM_MAGIC,
		.version = NPU_PROGRAM_VERSION,
		.flags = writer->flags | (interface->decoding ? NPU_PROGRAM_DECODER : 0),
		.size = writer->at, /* as measured */
		.tensor_count = writer->used.tensor_count,
		.graph_count = writer->used.graph_count,
		.range_count = interface->range_count,
	};

	/* No job lives to pass a limit that the field cannot hold. */
	if (header.graph_count > 1 && writer->max_iterations <= UINT32_MAX)
		header.max_iterations = (uint32_t)writer->max_iterations;
	writer->at = 0;
	writer->next_graph = 1;
	writer->next_shared = 0;
	put(writer, &header, sizeof(header));
	if (header.flags & NPU_PROGRAM_WEIGHT_SET)
		put(writer, &(struct npu_program_weight_set){ .id = writer->weight_set },
		    sizeof(struct npu_program_weight_set));
	for (uint32_t i = 0; i < header.tensor_count; i++)
		put_tensor(writer, writer->used.tensors[i]);
	for (uint32_t i = 0; i < header.graph_count; i++)
		put_graph(writer, writer->used.graphs[i]);
	if (interface->decoding)
		put_decoding(writer, interface->decoding);
	for (uint32_t i = 0; i < interface->port_count; i++) {
		struct npu_program_binding binding = { .range = interface->ports[i].range,
						       .offset = interface->ports[i].offset };

		if (!interface->ports[i].is_inner)
			put(writer, &binding, sizeof(binding));
	}
}

int program_write(const struct program_source *source, const struct interface *interface,
		  void **data, size_t *bytes)
{
	struct writer writer = {
		.interface = interface,
		.weights = source->weights,
		.flags = source->options->flags & NPU_PLAN_FP16 ? NPU_PROGRAM_FP16 : 0,
		.max_iterations = source->options->max_iterations,
	};
	int error = collect(&writer, &source->part, source->graphs);

	if (!error && source->placer)
		error = place_weights(&writer, source->placer);
	if (!error) {
		put_program(&writer);
		*bytes = writer.at;
		if (posix_memalign(data, NPU_PROGRAM_DATA_ALIGN, *bytes))
			error = fail_no_memory();
	}
	if (!error) {
		writer.data = *data;
		put_program(&writer);
		error = writer.error;
		if (error)
			free(*data);
	}
	arena_free(&writer.used.arena);
	return error;
}
