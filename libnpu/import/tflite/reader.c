// SPDX-License-Identifier: MIT
/* Reads the file's root: its signatures and subgraphs. */
#include "import/tflite/reader.h"

#include "import/root.h"
#include "import/tflite/tflite.h"

#define SCHEMA_VERSION 3

/* A file that shares nothing needs 1. */
#define WORK_PER_BYTE 8

int reader_spend(struct reader *reader, size_t bytes)
{
	if (bytes > reader->work_left)
		return fail(-E2BIG, "the file's tables unfold to over %d times its size",
			    WORK_PER_BYTE);
	reader->work_left -= bytes;
	return 0;
}

int reader_graph(struct reader *reader, int64_t subgraph, int32_t *graph)
{
	if ((uint64_t)subgraph >= reader->subgraphs.count)
		return fail(-EINVAL, "there is no subgraph %d", (int)subgraph);
	if (!reader->graph_numbers[subgraph]) {
		struct graph *added;
		int err = network_add_graph(reader->network, &added);

		if (err)
			return err;
		reader->graph_numbers[subgraph] = reader->network->graph_count;
		reader->reached[reader->reached_count++] = (uint32_t)subgraph;
	}
	*graph = (int32_t)reader->graph_numbers[subgraph] - 1;
	return 0;
}

/* Reads the graph's inputs, which are given, or its outputs, which are read. */
static int read_edge(struct reader *reader, struct source_array numbers, enum tensor_use use)
{
	int err = reader_spend(reader, numbers.count * sizeof(int32_t));

	if (err)
		return err;
	for (uint32_t i = 0; i < numbers.count; i++) {
		struct tensor *tensor;

		err = import_tensor(&reader->importer, source_int(numbers, i), use, &tensor);
		if (!err && use == TENSOR_GIVEN)
			err = graph_add_input(reader->network, reader->graph, tensor);
		else if (!err)
			err = graph_add_output(reader->network, reader->graph, tensor);
		if (reader_go_on(reader, err))
			return err;
	}
	return 0;
}

static int check_count(uint32_t count, uint32_t limit, const char *things)
{
	if (count > limit)
		return fail(-E2BIG, "the model has %u %s, and the limit is %u", count, things,
			    limit);
	return 0;
}

static int check_size(struct reader *reader, struct fb_vector operators, struct fb_vector tensors)
{
	int err = check_count(operators.count, NPU_MAX_OPERATORS, "operators");

	if (err)
		return err;
	err = check_count(tensors.count, NPU_MAX_TENSORS, "tensors");
	if (err)
		return err;
	return reader_spend(reader, 4 * ((size_t)tensors.count + operators.count));
}

static int read_operators(struct importer *importer, const void *vector)
{
	const struct fb_vector *operators = vector;
	struct reader *reader = reader_of(importer);

	for (uint32_t i = 0; i < operators->count && !reader->file.is_damaged; i++) {
		int err;

		reader->operator_index = i;
		err = reader_import_operator(reader, fb_table_at(*operators, i));
		if (err)
			return err;
	}
	reader->operator_index = operators->count;
	return 0;
}

int reader_read_decomposition(struct reader *reader, const struct imported_operator *composite,
			      int64_t subgraph)
{
	const struct fb_vector outer_tensors = reader->tensor_tables;
	const uint32_t outer_subgraph = reader->subgraph, outer_index = reader->operator_index;
	struct fb_vector operators, tensors;
	struct source_decomposition body;
	struct fb_table table;
	int err;

	if ((uint64_t)subgraph >= reader->subgraphs.count)
		return fail(-EINVAL, "there is no subgraph %d", (int)subgraph);
	table = fb_table_at(reader->subgraphs, (uint32_t)subgraph);
	operators = fb_tables(table, SUBGRAPH_OPERATORS);
	tensors = fb_tables(table, SUBGRAPH_TENSORS);
	err = check_size(reader, operators, tensors);
	if (err)
		return err;
	body = (struct source_decomposition){
		.tensor_count = tensors.count,
		.inputs = fb_array(table, SUBGRAPH_INPUTS, sizeof(int32_t)),
		.outputs = fb_array(table, SUBGRAPH_OUTPUTS, sizeof(int32_t)),
		.operators = &operators,
		.import_operators = read_operators,
	};
	reader->tensor_tables = tensors;
	reader->subgraph = (uint32_t)subgraph;
	reader->operator_index = 0;
	err = import_decomposition(&reader->importer, composite, &body);
	reader->tensor_tables = outer_tensors;
	reader->subgraph = outer_subgraph;
	reader->operator_index = outer_index;
	return err;
}

static int read_subgraph(struct reader *reader, struct fb_table table)
{
	struct fb_vector operators = fb_tables(table, SUBGRAPH_OPERATORS);
	struct fb_vector tensors = fb_tables(table, SUBGRAPH_TENSORS);
	int err = check_size(reader, operators, tensors);

	if (err)
		return err;
	reader->tensor_tables = tensors;
	reader->importer.tensor_count = tensors.count;
	reader->importer.tensors = arena_new(&reader->arena, struct tensor *, tensors.count);
	if (!reader->importer.tensors)
		return -ENOMEM;
	err = read_edge(reader, fb_array(table, SUBGRAPH_INPUTS, sizeof(int32_t)), TENSOR_GIVEN);
	if (err)
		return err;
	err = read_operators(&reader->importer, &operators);
	if (err)
		return err;
	return read_edge(reader, fb_array(table, SUBGRAPH_OUTPUTS, sizeof(int32_t)), TENSOR_READ);
}

static int read_graph(struct reader *reader, uint32_t number)
{
	int err;

	reader->subgraph = reader->reached[number];
	reader->graph = reader->network->graphs[reader->graph_numbers[reader->subgraph] - 1];
	err = read_subgraph(reader, fb_table_at(reader->subgraphs, reader->subgraph));
	if (err && reader->subgraph)
		return fail_within(err, "subgraph %u", reader->subgraph);
	return err;
}

static int read_entry_point(struct reader *reader, struct fb_table root, const char *wanted)
{
	struct fb_table signature = { .file = &reader->file };
	int32_t graph;
	int err = reader_find_signature(reader, fb_tables(root, MODEL_SIGNATURES), wanted,
					&signature);

	if (err)
		return err;
	err = reader_graph(reader, signature_subgraph(signature), &graph);
	if (err)
		return err;
	err = read_graph(reader, 0);
	if (err)
		return err;
	return reader_apply_signature(reader, signature);
}

static int read_root(struct reader *reader, const char *signature)
{
	struct fb_table root = fb_root(&reader->file);
	int64_t version = fb_int(root, MODEL_VERSION, 4, 0);
	int err;

	if (version != SCHEMA_VERSION)
		return fail(-ENOTSUP, "the file has schema version %d, not %d", (int)version,
			    SCHEMA_VERSION);
	reader->codes = fb_tables(root, MODEL_OPERATOR_CODES);
	reader->buffers = fb_tables(root, MODEL_BUFFERS);
	reader->subgraphs = fb_tables(root, MODEL_SUBGRAPHS);
	err = check_count(reader->subgraphs.count, NPU_MAX_SUBGRAPHS, "subgraphs");
	if (err)
		return err;
	err = check_count(reader->buffers.count, 2 * NPU_MAX_TENSORS, "buffers");
	if (err)
		return err;
	reader->aligned_buffers = arena_new(&reader->arena, const void *, reader->buffers.count);
	reader->graph_numbers = arena_new(&reader->arena, uint32_t, reader->subgraphs.count);
	reader->reached = arena_new(&reader->arena, uint32_t, reader->subgraphs.count);
	if (!reader->aligned_buffers || !reader->graph_numbers || !reader->reached)
		return -ENOMEM;
	err = read_entry_point(reader, root, signature);
	for (uint32_t i = 1; !err && i < reader->reached_count; i++)
		err = read_graph(reader, i);
	return err;
}

/* It follows the root's offset. */
bool tflite_has_identifier(const uint8_t *data, size_t bytes)
{
	return bytes >= 8 && !memcmp(data + 4, "TFL3", 4);
}

int tflite_import(const struct model_file *source, const char *signature, struct network *network)
{
	static const struct importer_ops ops = {
		.read_tensor = reader_read_tensor,
		.read_sparsity = reader_read_sparsity,
		.read_options = reader_read_options,
		.add_tensor = reader_add_tensor,
		.add_operator = reader_add_operator,
		.add_composite = reader_add_composite,
		.add_case = reader_add_case,
	};
	struct reader reader = {
		.importer = { .ops = &ops, .arena = &network->arena },
		.file = { .data = source->data, .bytes = source->bytes },
		.network = network,
		.work_left = WORK_PER_BYTE * source->bytes,
	};
	int err = read_root(&reader, signature);

	arena_free(&reader.arena);
	/* Whatever else went wrong then came of reading nonsense. */
	if (reader.file.is_damaged)
		return fail(-EINVAL,
			    "the file is truncated or damaged: an offset leads outside it");
	if (err)
		return err;
	return refusals_report(&reader.importer.refusals);
}
