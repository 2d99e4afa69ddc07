// SPDX-License-Identifier: MIT
/* Where a file has its operators and their options. */
#include "import/tflite/reader.h"
#include "import/root.h"
#include "kernels/macros.h"
#include "ops/custom.h"
#include "util/guid.h"

/* LiteRT does not read the fields that are not here, or only for operators that we lack. */
enum {
	OPERATOR_CODE,
	OPERATOR_INPUTS,
	OPERATOR_OUTPUTS,
	OPERATOR_OPTIONS_TYPE,
	OPERATOR_OPTIONS,
	OPERATOR_CUSTOM_OPTIONS,
	OPERATOR_INTERMEDIATES = 8,
	OPERATOR_LARGE_OPTIONS_OFFSET,
	OPERATOR_OPTIONS_2_TYPE = 11,
	OPERATOR_OPTIONS_2,
};

#define COMPOSITE_OPTIONS 21 /* in the BuiltinOptions2 union */
#define COMPOSITE_SUBGRAPH 1

enum {
	CODE_BYTE,
	CODE_CUSTOM,
	CODE_VERSION,
	CODE_WORD,
};

/* Files name a variable, and nodes number it. */
static int read_variable(struct reader *reader, struct fb_table options, int field, double *number)
{
	struct variable_name wanted = {
		.container = fb_string(options, field),
		.name = fb_string(options, field + 1),
	};
	int err = reader_spend(reader, strlen(wanted.container) + strlen(wanted.name));
	struct network *network = reader->network;
	const char *name;
	uint32_t i = 0;

	if (err)
		return err;
	wanted.hash = guid_within(guid_within(0, wanted.container), wanted.name);
	while (i < reader->variable_count &&
	       (reader->variables[i].hash != wanted.hash ||
		strcmp(reader->variables[i].name, wanted.name) != 0 ||
		strcmp(reader->variables[i].container, wanted.container) != 0))
		i++;
	if (i == NPU_MAX_VARIABLES)
		return fail(-E2BIG, "the model has more than the limit of %d variables",
			    NPU_MAX_VARIABLES);
	*number = i;
	if (i < reader->variable_count)
		return 0;
	name = arena_printf(&network->arena, "%zu:%s%s", strlen(wanted.container), wanted.container,
			    wanted.name);
	if (!name ||
	    arena_append(&network->arena, network->variable_names, network->variable_count, name))
		return -ENOMEM;
	return arena_append(&reader->arena, reader->variables, reader->variable_count, wanted);
}

static int read_subgraph(struct reader *reader, struct fb_table options, int field, double *number)
{
	int32_t graph = 0;
	int err = reader_graph(reader, fb_int(options, field, 4, 0), &graph);

	*number = graph;
	return err;
}

static int find_code(struct reader *reader, struct fb_table table, struct fb_table *code)
{
	uint32_t number = (uint32_t)fb_int(table, OPERATOR_CODE, 4, 0);

	if (number >= reader->codes.count)
		return fail(-EINVAL, "operator %u has the code number %u, which is not there",
			    reader->operator_index, number);
	*code = fb_table_at(reader->codes, number);
	return 0;
}

/* Old files have only the byte, and new ones put 127 there for larger codes. */
static int32_t builtin_code(struct fb_table code)
{
	return (int32_t)MAX(fb_int(code, CODE_BYTE, 1, 0), fb_int(code, CODE_WORD, 4, 0));
}

static int read_region(struct reader *reader, int64_t subgraph, struct source_region *region)
{
	struct fb_vector operators;
	struct fb_table code;
	int err;

	if ((uint64_t)subgraph >= reader->subgraphs.count)
		return fail(-EINVAL, "there is no subgraph %d", (int)subgraph);
	operators =
		fb_tables(fb_table_at(reader->subgraphs, (uint32_t)subgraph), SUBGRAPH_OPERATORS);
	region->operator_count = operators.count;
	if (!operators.count)
		return 0;
	err = find_code(reader, fb_table_at(operators, 0), &code);
	if (!err)
		region->code = builtin_code(code);
	return err;
}

/* As in TFLite, options of another operator's kind count as absent. */
static struct fb_table find_options(struct fb_table table, uint32_t kind)
{
	const bool is_second = kind >= SECOND_UNION;
	const int kind_field = is_second ? OPERATOR_OPTIONS_2_TYPE : OPERATOR_OPTIONS_TYPE;

	if (kind % SECOND_UNION != (uint8_t)fb_int(table, kind_field, 1, 0))
		return (struct fb_table){ .file = table.file };
	return fb_table(table, is_second ? OPERATOR_OPTIONS_2 : OPERATOR_OPTIONS);
}

static int read_option(struct reader *reader, struct fb_table options, const struct option *option,
		       struct option_value *value)
{
	int field = option->field;

	value->is_present = fb_has(options, field);
	switch (option->kind) {
	case OPTION_SUBGRAPH:
		value->is_present = true;
		return read_subgraph(reader, options, field, &value->number);
	case OPTION_VARIABLE:
		value->is_present = true;
		return read_variable(reader, options, field, &value->number);
	case OPTION_FLOATS:
		value->list = fb_array(options, field, sizeof(float));
		return reader_spend(reader, value->list.count * sizeof(float));
	case OPTION_LIST:
	case OPTION_BRANCHES:
		value->list = fb_array(options, field, sizeof(int32_t));
		return 0;
	case OPTION_LONG_LIST:
	case OPTION_AXIS_LIST:
	case OPTION_PAIR_FIRSTS:
	case OPTION_PAIR_SECONDS:
		value->list = fb_array(options, field, sizeof(int64_t));
		return 0;
	case OPTION_LONG:
		value->number = (double)fb_int(options, field, 8, 0);
		return 0;
	case OPTION_REGION:
		value->is_present = true;
		return read_region(reader, fb_int(options, field, 4, 0), &value->region);
	case OPTION_BYTES:
		value->number = fb_vector(options, field, 1).count;
		return 0;
	case OPTION_FLOAT:
		value->number = fb_float(options, field, 0);
		return 0;
	case OPTION_INT:
		value->number = (double)fb_int(options, field, 4, 0);
		return 0;
	default:
		value->number = (double)fb_int(options, field, 1, 0);
		return 0;
	}
}

/* A field that is newer than the library may change what the operator means. */
static int check_no_fields_from(struct reader *reader, struct fb_table options, uint32_t first,
				const char *name)
{
	int err = reader_spend(reader, options.fields - MIN(first, options.fields));

	if (err)
		return err;
	for (uint32_t field = first; field < options.fields; field++) {
		if (!fb_has(options, (int)field))
			continue;
		refusals_add(&reader->importer.refusals, "%s with option number %u", name, field);
		return fail(-ENOTSUP, "its option number %u is newer than libnpu", field);
	}
	return 0;
}

int reader_read_options(struct importer *importer, const struct source_operator *source,
			const struct operator_schema *schema, struct option_value *values)
{
	const struct fb_table *table = source->options;
	struct reader *reader = reader_of(importer);
	struct fb_table options = find_options(*table, schema->options_table);
	uint32_t known = 0;

	for (const struct option *option = schema->options; option->kind; option++) {
		int err = read_option(reader, options, option, values++);

		if (err)
			return err;
		known = MAX(known, option->field + (option->kind == OPTION_VARIABLE ? 2u : 1u));
	}
	return check_no_fields_from(reader, options, known, source->name);
}

static int set_params(struct reader *reader, struct node *node,
		      const struct imported_operator *imported)
{
	if (op_is_custom(node->op)) {
		size_t bytes = imported->custom_options_bytes;
		int err = reader_spend(reader, node->op->code == OP_CUSTOM ? 0 : bytes);

		if (err)
			return err;
		return custom_options_read(node, imported->custom_options, bytes);
	}
	return node_set_params(node, imported->params, imported->param_count);
}

static int add_node(struct reader *reader, const struct op *op,
		    const struct imported_operator *imported)
{
	struct node *node = node_create(&reader->network->arena, op, 0, 0);
	int err;

	if (!node)
		return -ENOMEM;
	node->inputs = imported->inputs;
	node->input_count = imported->input_count;
	node->outputs = imported->outputs;
	node->output_count = imported->output_count;
	err = set_params(reader, node, imported);
	if (err)
		return err;
	refusals_check_type(&reader->importer.refusals, node);
	err = node_add_layer(reader->network, node, reader->subgraph, reader->operator_index);
	if (err)
		return err;
	return graph_add_node(reader->network, reader->graph, node);
}

int reader_add_operator(struct importer *importer, const struct imported_operator *imported)
{
	struct reader *reader = reader_of(importer);

	if (imported->is_custom)
		return add_node(reader, network_find_op(reader->network, imported->name), imported);
	return add_node(reader, op_by_name(imported->name), imported);
}

int reader_add_composite(struct importer *importer, const struct source_operator *source,
			 const struct imported_operator *composite)
{
	const struct fb_table *table = source->options;
	struct fb_table options = fb_table(*table, OPERATOR_OPTIONS_2);

	if (fb_int(*table, OPERATOR_OPTIONS_2_TYPE, 1, 0) != COMPOSITE_OPTIONS)
		return fail(-EINVAL, "it names no decomposition");
	return reader_read_decomposition(reader_of(importer), composite,
					 fb_int(options, COMPOSITE_SUBGRAPH, 4, 0));
}

static int read_custom(struct reader *reader, struct fb_table code, struct fb_table table,
		       struct source_operator *source)
{
	const struct op *op;

	source->name = fb_string(code, CODE_CUSTOM);
	op = network_find_op(reader->network, source->name);
	source->is_registered = op && op->code == OP_CUSTOM;
	if (!source->is_registered && !custom_operator_schema(source->name)) {
		refusals_add(&reader->importer.refusals, "custom operator '%.80s'", source->name);
		return -ENOTSUP;
	}
	return reader_bytes(reader, table, OPERATOR_CUSTOM_OPTIONS, OPERATOR_LARGE_OPTIONS_OFFSET,
			    &source->custom_options, &source->custom_options_bytes);
}

static int import_source(struct reader *reader, struct fb_table code, struct fb_table table,
			 struct source_operator *source)
{
	size_t operands =
		(size_t)source->inputs.count + source->outputs.count + source->intermediates.count;
	int err = reader_spend(reader, operands * sizeof(int32_t));

	if (err)
		return err;
	if (source->code == OP_CUSTOM) {
		err = read_custom(reader, code, table, source);
		if (err)
			return err;
	}
	return import_operator(&reader->importer, source);
}

int reader_import_operator(struct reader *reader, struct fb_table table)
{
	struct source_operator source = {
		.inputs = fb_array(table, OPERATOR_INPUTS, sizeof(int32_t)),
		.outputs = fb_array(table, OPERATOR_OUTPUTS, sizeof(int32_t)),
		.intermediates = fb_array(table, OPERATOR_INTERMEDIATES, sizeof(int32_t)),
		.options = &table,
	};
	struct fb_table code;
	int err = find_code(reader, table, &code);

	if (err)
		return err;
	source.code = builtin_code(code);
	source.version = (int32_t)fb_int(code, CODE_VERSION, 4, 1);
	source.name = builtin_operator_name(source.code) ?: "UNKNOWN";
	err = reader_go_on(reader, import_source(reader, code, table, &source));
	if (err)
		return fail_within(err, "%s (operator %u)", source.name, reader->operator_index);
	return 0;
}
