// SPDX-License-Identifier: MIT
/* A file's signatures: its entry points, and their names for inputs and outputs. */
#include "import/tflite/reader.h"

enum {
	SIGNATURE_INPUTS,
	SIGNATURE_OUTPUTS,
	SIGNATURE_KEY,
	SIGNATURE_SUBGRAPH = 4,
};

enum {
	TENSOR_MAP_NAME,
	TENSOR_MAP_INDEX,
};

int64_t signature_subgraph(struct fb_table signature)
{
	return fb_int(signature, SIGNATURE_SUBGRAPH, 4, 0);
}

int reader_find_signature(struct reader *reader, struct fb_vector signatures, const char *wanted,
			  struct fb_table *found)
{
	struct network *network = reader->network;
	struct refusals names = {};

	for (uint32_t i = 0; i < signatures.count; i++) {
		struct fb_table table = fb_table_at(signatures, i);
		const char *name = fb_string(table, SIGNATURE_KEY);

		if (arena_append(&network->arena, network->signatures, network->signature_count,
				 name))
			return -ENOMEM;
		refusals_add(&names, "%.80s", name);
		if (!found->fields &&
		    (wanted ? !strcmp(name, wanted) : !signature_subgraph(table))) {
			*found = table;
			network->signature = name;
		}
	}
	if (!wanted || found->fields)
		return 0;
	if (!names.length)
		return fail(-ENOENT, "the model has no signature '%s'; it has none", wanted);
	return fail(-ENOENT, "the model has no signature '%s'; it has %.*s", wanted,
		    (int)names.length - 2, names.text);
}

/* NULL if the graph does not use the tensor that the entry names. */
static struct tensor *tensor_of(const struct reader *reader, struct fb_table entry)
{
	uint32_t number = (uint32_t)fb_int(entry, TENSOR_MAP_INDEX, 4, 0);

	return number < reader->importer.tensor_count ? reader->importer.tensors[number] : NULL;
}

/* A tensor has one name, so an output that needs another becomes a copy. */
static int rename_output(struct reader *reader, struct tensor **output, const char *name)
{
	struct tensor **operands = arena_new(&reader->network->arena, struct tensor *, 2);
	struct tensor like = {
		.name = (*output)->name,
		.type = (*output)->type,
		.shape = (*output)->shape,
		.unknown_dims = (*output)->unknown_dims,
		.quant = (*output)->quant,
		.signature_name = name,
		.file_index = (*output)->file_index,
	};
	int err;

	if (!operands)
		return -ENOMEM;
	err = reader_add_tensor(&reader->importer, &like, &operands[1]);
	if (err)
		return err;
	operands[0] = *output;
	*output = operands[1];
	return reader_add_operator(&reader->importer, &(struct imported_operator){
							      .name = "COPY",
							      .inputs = &operands[0],
							      .input_count = 1,
							      .outputs = &operands[1],
							      .output_count = 1,
						      });
}

/*
 * The Nth name of a tensor goes to the Nth output that is that tensor. These are the outputs that
 * still have none, as a list for each tensor. A place is an output's number plus 1, and 0 ends it.
 */
struct unnamed_outputs {
	uint32_t *first; /* by tensor id */
	uint32_t *next; /* by output */
};

static int name_output(struct reader *reader, struct unnamed_outputs unnamed, struct tensor *tensor,
		       const char *name)
{
	struct graph *graph = reader->graph;
	uint32_t place = unnamed.first[tensor->id];

	if (place)
		unnamed.first[tensor->id] = unnamed.next[place - 1];
	if (!tensor->signature_name) {
		tensor->signature_name = name;
		return 0;
	}
	if (!place) {
		int err = graph_add_output(reader->network, graph, tensor);

		if (err)
			return err;
		place = graph->output_count;
	}
	return rename_output(reader, &graph->outputs[place - 1], name);
}

static int name_outputs(struct reader *reader, struct fb_vector map)
{
	const struct graph *graph = reader->graph;
	struct unnamed_outputs unnamed = {
		.first = arena_new(&reader->arena, uint32_t, reader->network->tensor_count),
		.next = arena_new(&reader->arena, uint32_t, graph->output_count),
	};

	if (!unnamed.first || !unnamed.next)
		return -ENOMEM;
	for (uint32_t place = graph->output_count; place; place--) {
		uint32_t *first = &unnamed.first[graph->outputs[place - 1]->id];

		unnamed.next[place - 1] = *first;
		*first = place;
	}
	for (uint32_t i = 0; i < map.count; i++) {
		struct fb_table entry = fb_table_at(map, i);
		struct tensor *tensor = tensor_of(reader, entry);
		int err;

		if (!tensor)
			continue;
		err = name_output(reader, unnamed, tensor, fb_string(entry, TENSOR_MAP_NAME));
		if (err)
			return err;
	}
	return 0;
}

int reader_apply_signature(struct reader *reader, struct fb_table signature)
{
	struct fb_vector inputs = fb_tables(signature, SIGNATURE_INPUTS);

	for (uint32_t i = 0; i < inputs.count; i++) {
		struct fb_table entry = fb_table_at(inputs, i);
		struct tensor *tensor = tensor_of(reader, entry);

		if (tensor)
			tensor->signature_name = fb_string(entry, TENSOR_MAP_NAME);
	}
	return name_outputs(reader, fb_tables(signature, SIGNATURE_OUTPUTS));
}
