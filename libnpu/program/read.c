// SPDX-License-Identifier: MIT
/* Reads a program that anyone may have written. No count is believed before its bytes are seen. */
#include <string.h>

#include "kernels/macros.h"
#include "program/program.h"

#define malformed(...) fail(-ENOEXEC, __VA_ARGS__)

/* Keeps the end of every binding far from overflow. */
#define MAX_BINDING_OFFSET (UINT64_C(1) << 48)

#define HEADER_FLAGS (NPU_PROGRAM_FP16 | NPU_PROGRAM_WEIGHT_SET | NPU_PROGRAM_DECODER)
#define CONSTANT_FLAGS (NPU_PROGRAM_TENSOR_BLOCKS | NPU_PROGRAM_TENSOR_SHARED)

struct reader {
	const uint8_t *data;
	size_t bytes;
	size_t at;
	struct network *network;
	const struct shared_weights *weights; /* NULL unless the program has a weight set */
};

static bool is_zero(const void *data, size_t bytes)
{
	for (size_t i = 0; i < bytes; i++)
		if (((const uint8_t *)data)[i])
			return false;
	return true;
}

static const void *take_bytes(struct reader *reader, size_t bytes)
{
	const void *start = reader->data + reader->at;

	if (bytes > reader->bytes - reader->at) {
		error_set("it is cut short");
		return NULL;
	}
	reader->at += bytes;
	return start;
}

static bool align(struct reader *reader, size_t alignment)
{
	size_t bytes = -reader->at % alignment;
	const void *padding = take_bytes(reader, bytes);

	if (!padding || is_zero(padding, bytes))
		return padding;
	error_set("the padding before byte %zu is not zero", reader->at);
	return false;
}

/* NULL, with the message set, if the bytes or their padding are not there. */
static const void *take(struct reader *reader, size_t bytes)
{
	const void *start = take_bytes(reader, bytes);

	return start && align(reader, NPU_PROGRAM_ALIGN) ? start : NULL;
}

static const char *take_name(struct reader *reader, uint32_t size)
{
	const char *name = take(reader, size);

	if (!name || strnlen(name, size) + 1 == size)
		return name;
	error_set("a name does not end at its first NUL");
	return NULL;
}

/* As take(), for elements that are in the weights' ranges. */
static const void *take_shared(struct reader *reader, size_t bytes, enum npu_type type)
{
	const struct npu_program_binding *place = take(reader, sizeof(*place));
	const struct shared_weights *weights = reader->weights;
	size_t room;

	if (!place)
		return NULL;
	if (place->reserved || !weights || place->range >= weights->range_count) {
		error_set("there is no range %u of weights", place->range);
		return NULL;
	}
	room = weights->ranges[place->range].bytes;
	if (place->offset >= room || bytes > room - place->offset ||
	    place->offset % MAX(npu_type_size(type), 1)) {
		error_set("%zu bytes at %llu are not aligned, or not within range %u of weights",
			  bytes, place->offset, place->range);
		return NULL;
	}
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): one range may be this whole process */
	return (const void *)(weights->ranges[place->range].start + (uintptr_t)place->offset);
}

static int read_elements(struct reader *reader, struct tensor *tensor, bool is_shared)
{
	int error = tensor_check_shape(tensor);

	if (error)
		return error;
	if (is_shared)
		tensor->data = tensor->shared_data =
			take_shared(reader, tensor_bytes(tensor), tensor->type);
	else if (align(reader, NPU_PROGRAM_DATA_ALIGN))
		tensor->data = take(reader, tensor_bytes(tensor));
	return tensor->data ? 0 : -ENOEXEC;
}

static int read_blocks(struct reader *reader, struct tensor *tensor)
{
	const struct npu_program_blocks *record = take(reader, sizeof(*record));

	if (!record)
		return -ENOEXEC;
	if (!record->length)
		return malformed("its blocks are empty");
	tensor->quant.block_length = record->length;
	tensor->quant.block_scale_type = record->scale_type;
	if (tensor->shared_data)
		tensor->quant.block_scales =
			take_shared(reader, tensor_block_scale_bytes(tensor), record->scale_type);
	else
		tensor->quant.block_scales = take(reader, tensor_block_scale_bytes(tensor));
	return tensor->quant.block_scales ? 0 : -ENOEXEC;
}

static int read_tensor_parts(struct reader *reader, const struct npu_program_tensor *record,
			     struct tensor *tensor)
{
	int error;

	tensor->name = take_name(reader, record->name_size);
	if (!tensor->name)
		return -ENOEXEC;
	tensor->quant.scales = take(reader, record->quant_count * sizeof(float));
	tensor->quant.zero_points = take(reader, record->quant_count * sizeof(int32_t));
	if (!tensor->quant.scales || !tensor->quant.zero_points)
		return -ENOEXEC;
	if (record->flags & NPU_PROGRAM_TENSOR_CONSTANT) {
		error = read_elements(reader, tensor, record->flags & NPU_PROGRAM_TENSOR_SHARED);
		if (error)
			return error;
	}
	if (record->flags & NPU_PROGRAM_TENSOR_BLOCKS) {
		error = read_blocks(reader, tensor);
		if (error)
			return error;
	}
	return tensor_check(tensor);
}

static int read_tensor(struct reader *reader)
{
	const struct npu_program_tensor *record = take(reader, sizeof(*record));
	struct tensor tensor, *added;
	int error;

	if (!record)
		return -ENOEXEC;
	if (record->flags > NPU_PROGRAM_TENSOR_STATE &&
	    (record->flags & ~CONSTANT_FLAGS) != NPU_PROGRAM_TENSOR_CONSTANT)
		return malformed("its flags are %#x", record->flags);
	if (record->rank > NPU_MAX_RANK ||
	    !is_zero(record->dims + record->rank, (NPU_MAX_RANK - record->rank) * sizeof(int32_t)))
		return malformed("its dimensions do not match its rank");
	if (!npu_type_name(record->type) || record->type == NPU_TYPE_RESOURCE)
		return fail(-ENOTSUP, "type %u is not known", record->type);
	tensor = (struct tensor){
		.type = record->type,
		.shape.rank = record->rank,
		.quant = { .count = record->quant_count, .axis = record->quant_axis },
		.is_state = record->flags == NPU_PROGRAM_TENSOR_STATE,
	};
	memcpy(tensor.shape.dims, record->dims, sizeof(record->dims));
	error = read_tensor_parts(reader, record, &tensor);
	if (error)
		return error;
	return network_add_tensor(reader->network, &tensor, &added);
}

/* Reads tensor numbers into a new list. */
static int read_tensors(struct reader *reader, uint32_t count, bool may_be_absent,
			struct tensor ***tensors)
{
	const uint32_t *numbers = take(reader, count * sizeof(*numbers));
	struct network *network = reader->network;

	if (!numbers)
		return -ENOEXEC;
	*tensors = arena_new(&network->arena, struct tensor *, count);
	if (!*tensors)
		return -ENOMEM;
	for (uint32_t i = 0; i < count; i++) {
		if (numbers[i] < network->tensor_count)
			(*tensors)[i] = network->tensors[numbers[i]];
		else if (numbers[i] != NPU_PROGRAM_NO_TENSOR || !may_be_absent)
			return malformed("there is no tensor %u", numbers[i]);
	}
	return 0;
}

static int read_layers(struct reader *reader, struct node *node, uint32_t count)
{
	const struct npu_program_layer *records = take(reader, count * sizeof(*records));
	struct arena *arena = &reader->network->arena;
	struct layer *layers;

	if (!records)
		return -ENOEXEC;
	layers = arena_new(arena, struct layer, count);
	node->layers = arena_new(arena, const struct layer *, count);
	if (!layers || !node->layers)
		return -ENOMEM;
	node->layer_count = count;
	for (uint32_t i = 0; i < count; i++) {
		layers[i] = (struct layer){
			.guid = records[i].guid,
			.name = node->output_count ? node->outputs[0]->name : "",
			.operator_name = node->op->name,
			.subgraph = records[i].subgraph,
			.index = records[i].index,
		};
		node->layers[i] = &layers[i];
	}
	return 0;
}

/* Operators may count on getting no value that a file could not hold. */
static bool param_takes(const struct param *param, const int32_t *values, uint32_t count)
{
	if (param->kind == PARAM_LIST)
		return count <= NPU_MAX_RANK;
	if (count != 1)
		return false;
	switch (param->kind) {
	case PARAM_BOOL:
		return values[0] == 0 || values[0] == 1;
	case PARAM_ENUM:
		return values[0] >= INT8_MIN && values[0] <= UINT8_MAX;
	case PARAM_TYPE:
		return !values[0] || npu_type_name((enum npu_type)values[0]);
	default:
		return true;
	}
}

static int read_param(struct reader *reader, struct node *node)
{
	const struct npu_program_param *record = take(reader, sizeof(*record));
	const char *name = record ? take_name(reader, record->name_size) : NULL;
	const int32_t *values = name ? take(reader, record->value_count * sizeof(*values)) : NULL;
	const struct param *param;
	void *place;

	if (!values)
		return -ENOEXEC;
	param = op_param(node->op, name);
	if (!param)
		return fail(-ENOTSUP, "%s has no parameter '%s'", node->op->name, name);
	if (!param_takes(param, values, record->value_count))
		return malformed("%s cannot have that %s", node->op->name, name);
	place = (char *)node->params + param->offset;
	if (param->kind == PARAM_LIST) {
		struct param_list *list = place;

		list->count = (int32_t)record->value_count;
		place = list->values;
	}
	memcpy(place, values, record->value_count * sizeof(*values));
	return 0;
}

static int read_node(struct reader *reader, struct graph *graph)
{
	const struct npu_program_node *record = take(reader, sizeof(*record));
	const struct op *op;
	struct node *node;
	int error;

	if (!record)
		return -ENOEXEC;
	op = record->code < NPU_PROGRAM_OPERATOR_CODES ? op_by_code(record->code) : NULL;
	if (!op)
		return fail(-ENOTSUP, "operator %u is not known", record->code);
	if (record->reserved)
		return malformed("a reserved field is set");
	node = node_create(&reader->network->arena, op, 0, 0);
	if (!node)
		return -ENOMEM;
	node->input_count = record->input_count;
	node->output_count = record->output_count;
	error = read_tensors(reader, node->input_count, true, &node->inputs);
	if (!error)
		error = read_tensors(reader, node->output_count, false, &node->outputs);
	if (!error)
		error = read_layers(reader, node, record->layer_count);
	for (uint32_t i = 0; !error && i < record->param_count; i++)
		error = read_param(reader, node);
	if (error)
		return error;
	return graph_add_node(reader->network, graph, node);
}

static int read_edge(struct reader *reader, struct graph *graph, uint32_t count,
		     int (*add)(struct network *, struct graph *, struct tensor *))
{
	struct tensor **tensors;
	int error = read_tensors(reader, count, false, &tensors);

	for (uint32_t i = 0; !error && i < count; i++)
		error = add(reader->network, graph, tensors[i]);
	return error;
}

static int read_graph(struct reader *reader)
{
	const struct npu_program_graph *record = take(reader, sizeof(*record));
	struct graph *graph;
	int error;

	if (!record)
		return -ENOEXEC;
	if (record->reserved)
		return malformed("a reserved field is set");
	error = network_add_graph(reader->network, &graph);
	if (!error)
		error = read_edge(reader, graph, record->input_count, graph_add_input);
	if (!error)
		error = read_edge(reader, graph, record->output_count, graph_add_output);
	for (uint32_t i = 0; !error && i < record->node_count; i++) {
		error = read_node(reader, graph);
		if (error)
			error_prefix("node %u", i);
	}
	return error;
}

static int read_decoding(struct reader *reader, struct interface *interface)
{
	const struct npu_program_decoder *record = take(reader, sizeof(*record));
	struct decoding *decoding;

	if (!record)
		return -ENOEXEC;
	decoding = arena_new(&reader->network->arena, struct decoding, 1);
	if (!decoding)
		return -ENOMEM;
	decoding->ports = *record;
	decoding->caches = take(reader, record->cache_count * sizeof(*decoding->caches));
	if (!decoding->caches)
		return -ENOEXEC;
	interface->decoding = decoding;
	return decoding_check(decoding, reader->network->graphs[0]);
}

static int read_binding(struct reader *reader, struct interface *interface, uint32_t number)
{
	const struct npu_program_binding *binding = take(reader, sizeof(*binding));
	struct port *port = &interface->ports[number];
	size_t *used;

	if (!binding)
		return -ENOEXEC;
	if (binding->reserved || binding->range >= interface->range_count ||
	    binding->offset > MAX_BINDING_OFFSET)
		return malformed("binding %u is out of range", number);
	used = &interface->range_bytes[binding->range];
	if (binding->offset < *used)
		return malformed("binding %u overlaps an earlier one", number);
	if (port->is_written ? *used && !range_is_written(interface, binding->range) :
			       range_is_written(interface, binding->range))
		return malformed("range %u is both read and written", binding->range);
	*used = binding->offset + tensor_bytes(port->tensor);
	interface->written_ranges |= (uint64_t)port->is_written << binding->range;
	port->range = binding->range;
	port->offset = binding->offset;
	return 0;
}

static int add_port(struct reader *reader, struct interface *interface, const struct tensor *tensor,
		    bool is_written)
{
	const struct port port = { .tensor = tensor, .is_written = is_written };

	return arena_append(&reader->network->arena, interface->ports, interface->port_count, port);
}

static int add_edge_ports(struct reader *reader, struct interface *interface,
			  struct tensor *const *tensors, uint32_t count, bool is_written)
{
	int error = 0;

	for (uint32_t i = 0; !error && i < count; i++)
		error = tensors[i]->is_state ?
				malformed("state cannot be the entry graph's input or output") :
				add_port(reader, interface, tensors[i], is_written);
	return error;
}

static int list_ports(struct reader *reader, struct interface *interface)
{
	const struct network *network = reader->network;
	const struct graph *entry = network->graphs[0];
	int error = add_edge_ports(reader, interface, entry->inputs, entry->input_count, false);

	if (!error)
		error = add_edge_ports(reader, interface, entry->outputs, entry->output_count,
				       true);
	for (uint32_t i = 0; !error && i < network->tensor_count; i++)
		if (network->tensors[i]->is_state &&
		    (add_port(reader, interface, network->tensors[i], false) ||
		     add_port(reader, interface, network->tensors[i], true)))
			error = -ENOMEM;
	return error;
}

static int read_interface(struct reader *reader, struct interface *interface)
{
	size_t count = 0;
	int error = list_ports(reader, interface);

	if (error)
		return error;
	if (interface->decoding)
		interface_mark_inner_ports(interface);
	for (uint32_t i = 0; i < interface->port_count; i++)
		count += !interface->ports[i].is_inner;
	if (reader->bytes - reader->at != count * sizeof(struct npu_program_binding))
		return malformed("it must end with %zu bindings", count);
	for (uint32_t i = 0; !error && i < interface->port_count; i++)
		if (!interface->ports[i].is_inner)
			error = read_binding(reader, interface, i);
	return error;
}

static int check_header(const struct npu_program_header *header, size_t bytes)
{
	if (!header || header->magic != NPU_PROGRAM_MAGIC)
		return malformed("it does not start as a program does");
	if (header->version != NPU_PROGRAM_VERSION)
		return fail(-ENOTSUP, "its version is %u, not %u", header->version,
			    NPU_PROGRAM_VERSION);
	if (header->size != bytes)
		return malformed("it has %zu bytes, not the %llu that it claims", bytes,
				 header->size);
	if ((header->flags & ~HEADER_FLAGS) ||
	    !is_zero(header->reserved + 1,
		     sizeof(header->reserved) - sizeof(header->max_iterations)))
		return malformed("a reserved field is set");
	if (!header->graph_count)
		return malformed("it has no graph");
	if (header->range_count >
	    NPU_PROGRAM_MAX_RANGES - (header->flags & NPU_PROGRAM_DECODER ? DECODING_RANGES : 0))
		return malformed("%u ranges are too many", header->range_count);
	return 0;
}

static int read_all(struct reader *reader, struct parsed_program *program)
{
	const struct npu_program_header *header = take(reader, sizeof(*header));
	int error = check_header(header, reader->bytes);

	if (error)
		return error;
	if (!(header->flags & NPU_PROGRAM_WEIGHT_SET))
		reader->weights = NULL;
	else if (!take(reader, sizeof(struct npu_program_weight_set)))
		return -ENOEXEC;
	for (uint32_t i = 0; i < header->tensor_count; i++) {
		error = read_tensor(reader);
		if (error)
			return fail_within(error, "tensor %u", i);
	}
	for (uint32_t i = 0; i < header->graph_count; i++) {
		error = read_graph(reader);
		if (error)
			return fail_within(error, "graph %u", i);
	}
	if (header->flags & NPU_PROGRAM_DECODER)
		error = read_decoding(reader, &program->interface);
	if (error)
		return error;
	program->plan_flags = header->flags & NPU_PROGRAM_FP16 ? NPU_PLAN_FP16 : 0;
	program->max_iterations = header->max_iterations ?: NPU_NO_LIMIT;
	program->interface.range_count = header->range_count;
	return read_interface(reader, &program->interface);
}

bool program_find_weight_set(const void *data, size_t bytes, uint64_t *id)
{
	const struct npu_program_header *header = data;

	if (bytes < sizeof(*header) + sizeof(struct npu_program_weight_set) ||
	    check_header(header, bytes) || !(header->flags & NPU_PROGRAM_WEIGHT_SET))
		return false;
	*id = ((const struct npu_program_weight_set *)(header + 1))->id;
	return true;
}

int program_read(const void *data, size_t bytes, const struct shared_weights *weights,
		 struct network *network, struct parsed_program *program)
{
	struct reader reader = {
		.data = data, .bytes = bytes, .network = network, .weights = weights
	};

	*program = (struct parsed_program){};
	return read_all(&reader, program);
}
