// SPDX-License-Identifier: MIT
/* Makes compound nodes of a graph's nodes, and puts the bodies of functions in their place. */
#include "import/onnx/reader.h"

/* Both lists are searched for each node. */
#define MAX_ATTRIBUTES 256
#define MAX_OPSETS 256

static const char *domain_name(const char *domain)
{
	return !domain || !strcmp(domain, "ai.onnx") ? "" : domain;
}

int64_t opset_version(struct onnx_opsets opsets, const char *domain)
{
	for (uint32_t i = 0; i < MIN(opsets.count, MAX_OPSETS); i++)
		if (!strcmp(domain_name(opsets.at[i]->domain), domain))
			return opsets.at[i]->version;
	return 0;
}

const char *function_key(struct arena *arena, const char *domain, const char *name,
			 const char *overload)
{
	return arena_printf(arena, "%.256s\n%.256s\n%.256s", domain_name(domain),
			    text_or_empty(name), text_or_empty(overload));
}

int spend_work(struct onnx_reader *reader, size_t work)
{
	if (work > reader->work_left)
		return fail(-E2BIG, "the functions unfold to over the limit of nodes and operands");
	reader->work_left -= work;
	return 0;
}

int scope_add_node(struct scope *scope, struct node *node)
{
	struct network *network = scope->reader->network;
	int err = node_add_layer(network, node, scope->graph_number, scope->node_index);

	if (err)
		return err;
	for (uint32_t i = 0; i < node->output_count; i++)
		node->outputs[i]->producer = node;
	if (scope->node) {
		struct layer *layer = (struct layer *)node->layers[0];

		layer->operator_name = scope->node->op_type;
		if (*text_or_empty(scope->node->name))
			layer->name = scope->node->name;
	}
	return graph_add_node(network, scope->graph, node);
}

static bool lists_word(const char *words, const char *word)
{
	const size_t length = strlen(word);

	for (const char *at = text_or_empty(words); *at; at += strspn(at, " ")) {
		const size_t own = strcspn(at, " ");

		if (own == length && !memcmp(at, word, length))
			return true;
		at += own;
	}
	return false;
}

static int read_attribute(struct onnx_reader *reader, const struct onnx_operator *row,
			  const struct onnx_attribute *attribute)
{
	const char *name = text_or_empty(attribute->name);
	struct tensor *tensor;
	int err;

	if (!lists_word(row->attributes, name)) {
		refusals_add(&reader->refusals, "%s with the attribute '%.40s'", row->op.name,
			     name);
		return -ENOTSUP;
	}
	if (!attribute->t)
		return 0;
	err = read_constant(reader, attribute->t, name, &tensor);
	return !err && tensor == &reader->refused ? -ENOTSUP : err;
}

static const char *output_name(const struct scope *scope, uint32_t index)
{
	if (!scope->node || index >= scope->node->output.count)
		return "";
	return scope->node->output.at[index];
}

static int add_compound(struct scope *scope, const struct onnx_operator *row,
			struct node_source *source)
{
	struct onnx_reader *reader = scope->reader;
	struct node *node = node_create(&reader->network->arena, &row->op, 0, 0);
	int err = node ? 0 : -ENOMEM;

	for (uint32_t i = 0; !err && i < source->attributes.count; i++)
		err = read_attribute(reader, row, source->attributes.at[i]);
	if (err)
		return err;
	*(struct onnx_params *)node->params =
		(struct onnx_params){ .attributes = source->attributes, .opset = source->opset };
	node->inputs = source->inputs;
	node->input_count = source->input_count;
	node->outputs = source->outputs;
	node->output_count = source->output_count;
	err = node_check(node);
	if (err)
		return err;
	if (!node->output_count)
		return fail(-EINVAL, "it has no output");
	for (uint32_t i = 0; !err && i < node->output_count; i++) {
		enum npu_type type =
			row->output_type ? row->output_type(node, i) : node->inputs[0]->type;

		if (type >= ONNX_LACKING_TYPE || !type) {
			reader_type(reader, type ? type - ONNX_LACKING_TYPE : 0);
			return -ENOTSUP;
		}
		err = scope_add_tensor(scope, output_name(scope, i), type, &node->outputs[i]);
	}
	if (err)
		return err;
	return scope_add_node(scope, node);
}

int scope_apply(struct scope *scope, const char *name, struct tensor *const *inputs, uint32_t count,
		struct tensor **output)
{
	struct tensor **operands =
		arena_new(&scope->reader->network->arena, struct tensor *, count + 1);
	struct node_source source = { .inputs = operands,
				      .input_count = count,
				      .outputs = operands + count,
				      .output_count = 1,
				      .opset = INT64_MAX };
	int err;

	if (!operands)
		return -ENOMEM;
	for (uint32_t i = 0; i < count; i++)
		operands[i] = inputs[i];
	err = add_compound(scope, onnx_find_operator(ONNX_ANY_DOMAIN, name), &source);
	*output = source.outputs[0];
	return err;
}

static int add_and_trim(struct scope *scope, const struct onnx_operator *row,
			struct node_source *source)
{
	struct node_source padded = *source;
	int err;

	if (source->output_count != 1)
		return fail(-EINVAL, "it has %u outputs and needs 1", source->output_count);
	padded.output_count = 2;
	padded.outputs = arena_new(&scope->reader->network->arena, struct tensor *, 2);
	if (!padded.outputs)
		return -ENOMEM;
	err = add_compound(scope, row, &padded);
	if (err)
		return err;
	return scope_apply(scope, "FirstRows", padded.outputs, 2, source->outputs);
}

static int bind_and_read(struct scope *inner, const struct onnx_function *function,
			 struct node_source *source)
{
	int err = 0;

	if (source->input_count > function->input.count ||
	    source->output_count > function->output.count)
		return fail(-EINVAL, "the function has only %u inputs and %u outputs",
			    function->input.count, function->output.count);
	for (uint32_t i = 0; !err && i < function->input.count; i++) {
		struct tensor *given = i < source->input_count ? source->inputs[i] : NULL;

		err = scope_define(inner, function->input.at[i],
				   given ? given : &inner->reader->absent);
	}
	if (err)
		return err;
	err = scope_read_nodes(inner, function->node);
	for (uint32_t i = 0; !err && i < source->output_count; i++)
		err = scope_require(inner, function->output.at[i], &source->outputs[i]);
	return err;
}

/* NOLINTNEXTLINE(misc-no-recursion): up to NPU_MAX_NESTING */
static int call_function(struct scope *scope, const struct onnx_function *function,
			 struct node_source *source)
{
	struct scope inner = {
		.reader = scope->reader,
		.graph = scope->graph,
		.graph_number = scope->graph_number,
		.depth = scope->depth + 1,
		.opsets = function->opset_import.count ? function->opset_import : scope->opsets,
		.arguments = source->attributes,
		.defaults = function->attribute_proto,
	};
	int err = spend_work(scope->reader, function->input.count);

	if (err)
		return err;
	if (inner.depth > NPU_MAX_NESTING)
		return fail(-E2BIG,
			    "functions call themselves, or nest deeper than the limit of %d",
			    NPU_MAX_NESTING);
	inner.defaults.count = MIN(inner.defaults.count, MAX_ATTRIBUTES);
	err = bind_and_read(&inner, function, source);
	name_table_free(&inner.names);
	return err;
}

/* One that refers to an attribute of its function takes that one's value, or is left out. */
static int resolve_attributes(struct scope *scope, struct onnx_attributes *resolved)
{
	struct arena *arena = &scope->reader->network->arena;
	const struct onnx_attributes given = scope->node->attribute;

	if (given.count > MAX_ATTRIBUTES)
		return fail(-E2BIG, "it has more than the limit of %d attributes", MAX_ATTRIBUTES);
	for (uint32_t i = 0; i < given.count; i++) {
		struct onnx_attribute *attribute = given.at[i];
		const char *referred = text_or_empty(attribute->ref_attr_name);

		if (*referred) {
			attribute = onnx_find_attribute(scope->arguments, referred);
			if (!attribute)
				attribute = onnx_find_attribute(scope->defaults, referred);
			if (!attribute)
				continue;
			attribute = arena_copy(arena, attribute, sizeof(*attribute));
			if (!attribute)
				return -ENOMEM;
			attribute->name = given.at[i]->name;
		}
		if (arena_append(arena, resolved->at, resolved->count, attribute))
			return -ENOMEM;
	}
	return 0;
}

static int gather_source(struct scope *scope, struct node_source *source)
{
	const struct onnx_node *node = scope->node;
	const size_t operands = (size_t)node->input.count + node->output.count;
	int err = spend_work(scope->reader, 1 + operands + node->attribute.count);

	if (err)
		return err;
	source->inputs = arena_new(&scope->reader->network->arena, struct tensor *, operands);
	if (!source->inputs)
		return -ENOMEM;
	source->outputs = source->inputs + node->input.count;
	source->output_count = node->output.count;
	source->opset = opset_version(scope->opsets, domain_name(node->domain));
	for (uint32_t i = 0; i < node->input.count; i++) {
		err = scope_find(scope, node->input.at[i], &source->inputs[i]);
		if (err)
			return err;
		if (source->inputs[i])
			source->input_count = i + 1;
	}
	return resolve_attributes(scope, &source->attributes);
}

static bool reads_refused(const struct scope *scope, const struct node_source *source)
{
	for (uint32_t i = 0; i < source->input_count; i++)
		if (source->inputs[i] == &scope->reader->refused)
			return true;
	return false;
}

/* Those that are no compound nodes. */
static const struct {
	const char *name;
	int (*read)(struct scope *scope, struct node_source *source);
} special_nodes[] = {
	{ .name = "Constant", .read = read_constant_node },
	{ .name = "If", .read = read_if },
	{ .name = "Loop", .read = read_loop },
	{ .name = "Scan", .read = read_scan },
};

/* NOLINTNEXTLINE(misc-no-recursion): see call_function() */
static int dispatch(struct scope *scope, struct node_source *source)
{
	struct onnx_reader *reader = scope->reader;
	const char *domain = domain_name(scope->node->domain), *name = scope->node->op_type;
	const struct onnx_operator *row = onnx_find_operator(domain, name);
	const struct onnx_function *function = NULL;

	if (reader->functions.root) {
		const char *key = function_key(&reader->arena, domain, name, scope->node->overload);

		if (!key)
			return -ENOMEM;
		function = name_table_find(&reader->functions, key);
	}
	if (function)
		return call_function(scope, function, source);
	for (size_t i = 0; !*domain && i < ARRAY_SIZE(special_nodes); i++)
		if (!strcmp(name, special_nodes[i].name))
			return reads_refused(scope, source) ? -ENOTSUP :
							      special_nodes[i].read(scope, source);
	if (!row) {
		refusals_add(&reader->refusals, "%.40s%s%.80s", domain, *domain ? "." : "", name);
		return -ENOTSUP;
	}
	if (!source->opset)
		return fail(-EINVAL, "the model imports no opset of its domain '%s'", domain);
	if (reads_refused(scope, source))
		return -ENOTSUP;
	return (row->counts_rows ? add_and_trim : add_compound)(scope, row, source);
}

/* NOLINTNEXTLINE(misc-no-recursion): see call_function() */
static int read_node(struct scope *scope)
{
	struct onnx_reader *reader = scope->reader;
	struct node_source source = {};
	int err = gather_source(scope, &source);
	bool is_refused;

	if (err)
		return err;
	err = dispatch(scope, &source);
	is_refused = err == -ENOTSUP && reader->refusals.length;
	if (is_refused)
		err = 0;
	for (uint32_t i = 0; !err && i < source.output_count; i++)
		err = scope_define(scope, scope->node->output.at[i],
				   is_refused ? &reader->refused : source.outputs[i]);
	return err;
}

/* NOLINTNEXTLINE(misc-no-recursion): see call_function() */
int scope_read_node(struct scope *scope, const struct onnx_node *node, uint32_t index)
{
	const struct onnx_node *waiting = scope->node;
	const uint32_t waiting_index = scope->node_index;
	int err;

	if (!node->op_type)
		return fail(-EINVAL, "operator %u has no type", index);
	scope->node = node;
	scope->node_index = index;
	err = read_node(scope);
	if (err)
		return fail_within(err, "%.80s '%.200s' (operator %u)", node->op_type,
				   *text_or_empty(node->name) ? node->name : output_name(scope, 0),
				   index);
	scope->node = waiting;
	scope->node_index = waiting_index;
	return 0;
}
