// SPDX-License-Identifier: MIT
/*
 * Makes an IF or a WHILE of If, Loop and Scan. Their subgraphs may name any tensor of the graphs
 * around them, and get those as further inputs.
 */
#include "import/onnx/reader.h"

struct tensor_list {
	struct tensor **at;
	uint32_t count;
};

/* A subgraph that is being read. The first error sticks, and a step then gives reader->refused. */
struct body {
	struct scope scope;
	const struct onnx_graph *source;
	int *err;
};

static bool note(int *err, int result)
{
	if (!*err)
		*err = result;
	return !*err;
}

static void append(struct scope *scope, int *err, struct tensor_list *list, struct tensor *tensor)
{
	if (!*err)
		*err = arena_append(&scope->reader->network->arena, list->at, list->count, tensor);
}

static struct tensor *apply(struct scope *scope, int *err, const char *name, struct operands in)
{
	struct tensor *result = NULL;

	if (*err || !note(err, scope_apply(scope, name, in.at, in.count, &result)))
		return &scope->reader->refused;
	return result;
}

static struct tensor *constant(struct scope *scope, int *err, enum npu_type type, int64_t value,
			       uint32_t rank)
{
	struct network *network = scope->reader->network;
	const struct tensor like = { .name = "",
				     .type = type,
				     .shape.rank = rank,
				     .data = arena_copy(&network->arena, &value, sizeof(value)) };
	struct tensor *tensor = NULL;

	if (*err || !note(err, like.data ? network_add_tensor(network, &like, &tensor) : -ENOMEM))
		return &scope->reader->refused;
	return tensor;
}

static struct tensor *integer(struct scope *scope, int *err, int64_t value)
{
	return constant(scope, err, NPU_TYPE_INT64, value, 0);
}

static const struct onnx_graph *graph_attribute(const struct node_source *source, int *err,
						const char *name)
{
	static const struct onnx_graph empty;
	const struct onnx_attribute *attribute = onnx_find_attribute(source->attributes, name);

	if (attribute && attribute->g)
		return attribute->g;
	if (!*err)
		*err = fail(-EINVAL, "it has no %s", name);
	return &empty;
}

/* Its nodes go to a new graph, or with is_inline to the outer one. */
static struct body open_body(struct scope *outer, int *err, const struct onnx_graph *source,
			     bool is_inline)
{
	struct network *network = outer->reader->network;
	struct body body = { .scope = *outer, .source = source, .err = err };

	body.scope.outer = outer;
	body.scope.order = NULL;
	body.scope.names = (struct name_table){};
	body.scope.captures.at = NULL;
	body.scope.captures.count = 0;
	if (++body.scope.depth > NPU_MAX_NESTING && !*err)
		*err = fail(-E2BIG, "subgraphs nest deeper than the limit of %d", NPU_MAX_NESTING);
	if (is_inline || *err)
		return body;
	body.scope.graph_number = network->graph_count;
	*err = network_add_graph(network, &body.scope.graph);
	return body;
}

static void add_input(struct body *body, struct tensor *input)
{
	if (!*body->err)
		*body->err = graph_add_input(body->scope.reader->network, body->scope.graph, input);
}

static void add_output(struct body *body, struct tensor *output)
{
	if (!*body->err)
		*body->err =
			graph_add_output(body->scope.reader->network, body->scope.graph, output);
}

static struct tensor *new_input(struct body *body, const struct tensor *like)
{
	struct tensor *input = &body->scope.reader->refused;

	if (!*body->err)
		*body->err = scope_add_tensor(&body->scope, like->name, like->type, &input);
	add_input(body, input);
	return *body->err ? &body->scope.reader->refused : input;
}

/* Reads the subgraph on these inputs, and gives its outputs, of which it must have that many. */
static struct tensor_list read_body(struct body *body, struct tensor_list inputs, uint32_t outputs)
{
	const struct onnx_graph *source = body->source;
	const struct scope before = body->scope;
	struct scope *scope = &body->scope;
	struct tensor_list results = {};
	int *err = body->err;

	if (!*err && (source->input.count != inputs.count || source->output.count < outputs))
		*err = fail(-EINVAL, "its subgraph has %u inputs and %u outputs, not %u and %u",
			    source->input.count, source->output.count, inputs.count, outputs);
	for (uint32_t i = 0; !*err && i < inputs.count; i++)
		*err = scope_define(scope, text_or_empty(source->input.at[i]->name), inputs.at[i]);
	if (!*err)
		*err = scope_read_graph(scope, source);
	for (uint32_t i = 0; !*err && i < outputs; i++) {
		struct tensor *result = NULL;

		*err = scope_require(scope, source->output.at[i]->name, &result);
		append(scope, err, &results, result);
	}
	name_table_free(&scope->names);
	scope->node = before.node;
	scope->node_index = before.node_index;
	if (scope->reader->refusals.length)
		note(err, -ENOTSUP);
	return *err ? (struct tensor_list){} : results;
}

/* Adds the node, with an output like each of likes, and gives those. */
static struct tensor_list add_control(struct scope *scope, int *err, enum op_code code,
				      const struct body bodies[2], struct tensor_list inputs,
				      struct tensor_list likes)
{
	struct node *node =
		node_create(&scope->reader->network->arena, op_by_code(code), 0, likes.count);

	if (!note(err, node ? 0 : -ENOMEM))
		return (struct tensor_list){};
	node->inputs = inputs.at;
	node->input_count = inputs.count;
	for (uint32_t i = 0; i < 2; i++)
		node_subgraphs(node)[i] = (int32_t)bodies[i].scope.graph_number;
	for (uint32_t i = 0; !*err && i < likes.count; i++)
		*err = scope_add_tensor(scope, likes.at[i]->name, likes.at[i]->type,
					&node->outputs[i]);
	if (*err || !note(err, scope_add_node(scope, node)))
		return (struct tensor_list){};
	return (struct tensor_list){ .at = node->outputs, .count = likes.count };
}

static void name_output(struct scope *scope, struct node_source *source, uint32_t index,
			struct tensor *tensor)
{
	if (index >= source->output_count)
		return;
	source->outputs[index] = tensor;
	tensor->name = scope->node->output.at[index];
}

int read_if(struct scope *scope, struct node_source *source)
{
	static const char *const names[] = { "then_branch", "else_branch" };
	struct tensor_list inputs = {}, results = {};
	struct body branches[2];
	int err = 0;

	if (source->input_count != 1)
		return fail(-EINVAL, "it has %u inputs and needs 1", source->input_count);
	append(scope, &err, &inputs, source->inputs[0]);
	for (uint32_t b = 0; b < 2; b++) {
		branches[b] =
			open_body(scope, &err, graph_attribute(source, &err, names[b]), false);
		results = read_body(&branches[b], (struct tensor_list){}, source->output_count);
		for (uint32_t i = 0; i < results.count; i++)
			add_output(&branches[b], results.at[i]);
	}
	for (uint32_t b = 0; b < 2; b++) {
		for (uint32_t i = 0; i < branches[b].scope.captures.count; i++) {
			const struct capture *capture = &branches[b].scope.captures.at[i];

			append(scope, &err, &inputs, capture->outer);
			add_input(&branches[b], capture->inner);
			new_input(&branches[!b], capture->outer);
		}
	}
	results = add_control(scope, &err, OP_IF, branches, inputs, results);
	for (uint32_t i = 0; i < results.count; i++)
		name_output(scope, source, i, results.at[i]);
	return err;
}

enum {
	CONDITION,
	BODY,
};

/* The first variables of every loop. */
enum {
	ITERATION,
	TRIP_COUNT,
	GOES_ON,
	COUNTERS,
};

struct loop {
	struct scope *scope;
	struct body graphs[2];
	struct tensor_list initial; /* by variable */
	int err;
};

/* Gives the body's input for it. Its next value is added to the body's outputs later. */
static struct tensor *add_variable(struct loop *loop, struct tensor *initial)
{
	append(loop->scope, &loop->err, &loop->initial, initial);
	return new_input(&loop->graphs[BODY], initial);
}

static struct tensor *variable(struct loop *loop, uint32_t index)
{
	return loop->err ? &loop->scope->reader->refused :
			   loop->graphs[BODY].scope.graph->inputs[index];
}

static void open_loop(struct loop *loop, const struct node_source *source,
		      struct tensor *trip_count, struct tensor *condition)
{
	struct scope *scope = loop->scope;
	int *err = &loop->err;

	loop->graphs[CONDITION] = open_body(scope, err, NULL, false);
	loop->graphs[BODY] = open_body(scope, err, graph_attribute(source, err, "body"), false);
	add_variable(loop, integer(scope, err, 0));
	add_variable(loop, trip_count ? apply(scope, err, "LoopScalar", OPERANDS(trip_count)) :
					integer(scope, err, INT64_MAX));
	add_variable(loop, condition ? apply(scope, err, "LoopScalar", OPERANDS(condition)) :
				       constant(scope, err, NPU_TYPE_BOOL, true, 0));
}

/* condition may be NULL. */
static void count_iteration(struct loop *loop, struct tensor *condition)
{
	struct body *body = &loop->graphs[BODY];
	struct scope *scope = &body->scope;
	int *err = &loop->err;

	add_output(body, apply(scope, err, "Add",
			       OPERANDS(variable(loop, ITERATION), integer(scope, err, 1))));
	add_output(body, variable(loop, TRIP_COUNT));
	add_output(body, condition ? apply(scope, err, "LoopScalar", OPERANDS(condition)) :
				     variable(loop, GOES_ON));
}

/* Gives the variables' last values. */
static struct tensor_list close_loop(struct loop *loop)
{
	struct body *body = &loop->graphs[BODY], *test = &loop->graphs[CONDITION];
	struct tensor *counters[COUNTERS], *is_within;
	int *err = &loop->err;

	for (uint32_t i = 0; i < body->scope.captures.count; i++) {
		const struct capture *capture = &body->scope.captures.at[i];

		append(loop->scope, err, &loop->initial, capture->outer);
		add_input(body, capture->inner);
		add_output(body, capture->inner);
	}
	if (*err)
		return (struct tensor_list){};
	for (uint32_t i = 0; i < COUNTERS; i++)
		counters[i] = new_input(test, loop->initial.at[i]);
	for (uint32_t i = COUNTERS; i < loop->initial.count; i++)
		new_input(test, loop->initial.at[i]);
	is_within = apply(&test->scope, err, "Less",
			  OPERANDS(counters[ITERATION], counters[TRIP_COUNT]));
	add_output(test, apply(&test->scope, err, "And", OPERANDS(is_within, counters[GOES_ON])));
	return add_control(loop->scope, err, OP_WHILE, loop->graphs, loop->initial, loop->initial);
}

static int check_present(const struct node_source *source, uint32_t first)
{
	for (uint32_t i = first; i < source->input_count; i++)
		if (!source->inputs[i])
			return fail(-EINVAL, "input %u is left out", i);
	return 0;
}

/* What a loop that never iterates gives for an output of its body. */
static struct tensor *no_results(struct loop *loop, uint32_t output, enum npu_type type)
{
	const struct onnx_type *stated = loop->graphs[BODY].source->output.at[output]->type;
	const struct onnx_shape *shape =
		stated && stated->tensor_type ? stated->tensor_type->shape : NULL;
	const uint32_t rank = shape ? MIN(shape->dim.count, NPU_MAX_RANK - 1) : 0;
	struct tensor *empty = constant(loop->scope, &loop->err, type, 0, 1 + rank);

	for (uint32_t i = 0; !loop->err && i < rank; i++)
		empty->shape.dims[1 + i] =
			(int32_t)CLAMP(shape->dim.at[i]->dim_value, 0, INT32_MAX);
	return empty;
}

static struct tensor *empty_vector(struct loop *loop, enum npu_type type)
{
	return constant(loop->scope, &loop->err, type, 0, 1);
}

/* What the body gets for a carried value. A sequence's variable gathers the values appended. */
static struct tensor *carry(struct loop *loop, struct tensor *initial)
{
	if (!is_sequence(initial))
		return add_variable(loop, initial);
	return apply(&loop->graphs[BODY].scope, &loop->err, "LoopTail",
		     OPERANDS(add_variable(loop, empty_vector(loop, initial->type))));
}

/* The next value of the variable for an output of the Loop. */
static struct tensor *next_value(struct loop *loop, const struct node_source *source,
				 uint32_t output, struct tensor *result)
{
	struct scope *scope = &loop->graphs[BODY].scope;
	struct tensor *so_far;

	if (2 + output >= source->input_count) {
		so_far = add_variable(loop, no_results(loop, 1 + output, result->type));
		return apply(scope, &loop->err, "LoopAppend", OPERANDS(so_far, result));
	}
	if (!is_sequence(source->inputs[2 + output]))
		return result;
	return apply(scope, &loop->err, "LoopValues",
		     OPERANDS(result, variable(loop, COUNTERS + output)));
}

static void gather_shapes(struct loop *loop, uint32_t output, struct tensor *result)
{
	struct tensor *so_far = add_variable(loop, empty_vector(loop, NPU_TYPE_INT64));
	struct body *body = &loop->graphs[BODY];

	add_output(body, apply(&body->scope, &loop->err, "LoopShapes",
			       OPERANDS(result, variable(loop, COUNTERS + output), so_far)));
}

/* Its gathered results grow, so such a loop is planned in each iteration. */
int read_loop(struct scope *scope, struct node_source *source)
{
	const uint32_t carried = MAX(source->input_count, 2) - 2;
	const uint32_t outputs = MAX(carried, source->output_count);
	struct tensor *condition = source->input_count > 1 ? source->inputs[1] : NULL;
	struct loop loop = { .scope = scope, .err = check_present(source, 2) };
	struct body *body = &loop.graphs[BODY];
	struct tensor_list inputs = {}, results;

	open_loop(&loop, source, source->input_count ? source->inputs[0] : NULL, condition);
	append(scope, &loop.err, &inputs, variable(&loop, ITERATION));
	append(scope, &loop.err, &inputs, variable(&loop, GOES_ON));
	for (uint32_t i = 0; !loop.err && i < carried; i++)
		append(scope, &loop.err, &inputs, carry(&loop, source->inputs[2 + i]));
	results = read_body(body, inputs, 1 + outputs);
	if (!results.count)
		return loop.err;
	count_iteration(&loop, results.at[0]);
	for (uint32_t i = 0; i < outputs; i++)
		add_output(body, next_value(&loop, source, i, results.at[1 + i]));
	for (uint32_t i = 0; i < carried; i++)
		if (is_sequence(source->inputs[2 + i]))
			gather_shapes(&loop, i, results.at[1 + i]);
	results = close_loop(&loop);
	for (uint32_t i = 0, shapes = COUNTERS + outputs; !loop.err && i < outputs; i++) {
		struct tensor *result = results.at[COUNTERS + i];

		if (i < carried && is_sequence(source->inputs[2 + i]))
			result = apply(
				scope, &loop.err, "LoopExtend",
				OPERANDS(source->inputs[2 + i], result, results.at[shapes++]));
		if (!loop.err)
			name_output(scope, source, i, result);
	}
	return loop.err;
}

static struct tensor *listed_integer(struct loop *loop, const struct node_source *source,
				     const char *name, uint32_t index)
{
	const struct onnx_attribute *list = onnx_find_attribute(source->attributes, name);

	return integer(loop->scope, &loop->err,
		       list && index < list->ints.count ? list->ints.at[index] : 0);
}

/* The body's results on the first step, read once more only for their shapes. */
static struct tensor_list first_results(struct loop *loop, const struct node_source *source,
					struct tensor_list scanned, uint32_t outputs)
{
	struct body first = open_body(loop->scope, &loop->err, loop->graphs[BODY].source, true);
	struct tensor_list inputs = {};

	for (uint32_t i = 0; i < source->input_count - scanned.count; i++)
		append(loop->scope, &loop->err, &inputs, source->inputs[i]);
	for (uint32_t i = 0; i < scanned.count; i++)
		append(loop->scope, &loop->err, &inputs,
		       apply(loop->scope, &loop->err, "Gather",
			     OPERANDS(scanned.at[i], integer(loop->scope, &loop->err, 0))));
	return read_body(&first, inputs, outputs);
}

/* Its variables are the counters, the states, the scanned inputs and the gathered results. */
static void read_scan_body(struct loop *loop, const struct node_source *source,
			   struct tensor_list scanned)
{
	const uint32_t states = source->input_count - scanned.count;
	const uint32_t outputs = MAX(states, source->output_count);
	struct body *body = &loop->graphs[BODY];
	struct tensor_list inputs = {}, results, first = {};
	int *err = &loop->err;

	for (uint32_t i = 0; i < source->input_count; i++) {
		struct tensor *input =
			add_variable(loop, i < states ? source->inputs[i] : scanned.at[i - states]);

		if (i >= states)
			input = apply(&body->scope, err, "Gather",
				      OPERANDS(input, variable(loop, ITERATION)));
		append(loop->scope, err, &inputs, input);
	}
	results = read_body(body, inputs, outputs);
	if (outputs > states)
		first = first_results(loop, source, scanned, outputs);
	count_iteration(loop, NULL);
	for (uint32_t i = 0; !*err && i < source->input_count; i++)
		add_output(body, i < states ? results.at[i] : variable(loop, COUNTERS + i));
	for (uint32_t i = states; !*err && i < outputs; i++) {
		struct tensor *room = apply(loop->scope, err, "ScanReserve",
					    OPERANDS(first.at[i], loop->initial.at[TRIP_COUNT]));

		room = add_variable(loop, room);
		add_output(body, apply(&body->scope, err, "ScanStore",
				       OPERANDS(room, results.at[i], variable(loop, ITERATION))));
	}
}

int read_scan(struct scope *scope, struct node_source *source)
{
	const struct onnx_attribute *count =
		onnx_find_attribute(source->attributes, "num_scan_inputs");
	struct loop loop = { .scope = scope };
	struct tensor_list scanned = {}, results;
	uint32_t states;

	if (source->opset < 9) {
		refusals_add(&scope->reader->refusals, "Scan before opset 9");
		return -ENOTSUP;
	}
	if (!count || count->i < 1 || count->i > source->input_count)
		return fail(-EINVAL, "num_scan_inputs does not suit its %u inputs",
			    source->input_count);
	states = source->input_count - (uint32_t)count->i;
	loop.err = check_present(source, 0);
	for (uint32_t i = 0; i < count->i; i++)
		append(scope, &loop.err, &scanned,
		       apply(scope, &loop.err, "ScanInput",
			     OPERANDS(source->inputs[states + i],
				      listed_integer(&loop, source, "scan_input_axes", i),
				      listed_integer(&loop, source, "scan_input_directions", i))));
	open_loop(&loop, source,
		  apply(scope, &loop.err, "ScanLength",
			(struct operands){ .at = scanned.at, .count = scanned.count }),
		  NULL);
	if (loop.err)
		return loop.err;
	read_scan_body(&loop, source, scanned);
	results = close_loop(&loop);
	for (uint32_t i = 0; !loop.err && i < source->output_count; i++) {
		struct tensor *result = results.at[COUNTERS + i + (i < states ? 0 : scanned.count)];

		if (i >= states)
			result = apply(
				scope, &loop.err, "ScanOutput",
				OPERANDS(result,
					 listed_integer(&loop, source, "scan_output_axes",
							i - states),
					 listed_integer(&loop, source, "scan_output_directions",
							i - states)));
		if (!loop.err)
			name_output(scope, source, i, result);
	}
	return loop.err;
}
