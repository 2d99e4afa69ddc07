// SPDX-License-Identifier: MIT
#include "generate/past_ports.h"

#include <stdlib.h>
#include <string.h>

#include "graph/limits.h"
#include "kernels/macros.h"
#include "util/float_mode.h"

#define PAST_PREFIX "past_key_values."
#define PRESENT_PREFIX "present."
/* Such a file seldom says what it was trained for. */
#define MOST_POSITIONS (1u << 17)
#define GROUP_QUERY_COSINES 7

enum {
	HEADS = 1,
	POSITIONS,
	DEPTH,
};

static const char *after_prefix(const char *name, const char *prefix)
{
	return strncmp(name, prefix, strlen(prefix)) ? NULL : name + strlen(prefix);
}

bool model_has_past(const struct npu_model *model)
{
	const struct graph *graph = model->network.graphs[0];

	for (uint32_t i = 0; i < graph->input_count; i++)
		if (after_prefix(graph->inputs[i]->name, PAST_PREFIX) &&
		    graph->inputs[i]->unknown_dims)
			return true;
	return false;
}

static uint32_t find_output(const struct graph *graph, const char *prefix, const char *rest)
{
	for (uint32_t i = 0; i < graph->output_count; i++) {
		const char *own = after_prefix(graph->outputs[i]->name, prefix);

		if (own && !strcmp(own, rest))
			return i;
	}
	return NO_PORT;
}

static bool is_open(const struct tensor *tensor, uint32_t axis)
{
	return tensor->unknown_dims >> axis & 1;
}

static int add_past(struct past_ports *ports, uint32_t index)
{
	const struct graph *graph = ports->network->graphs[0];
	const struct tensor *input = graph->inputs[index];
	const char *layer = after_prefix(input->name, PAST_PREFIX);
	const struct past past = {
		.ports = { .input = index, .output = find_output(graph, PRESENT_PREFIX, layer) },
		.heads = input->shape.dims[HEADS],
		.depth = input->shape.dims[DEPTH],
	};

	if (input->shape.rank != 4 || !is_open(input, POSITIONS) ||
	    !tensor_has_type(input, TYPE_BIT(FLOAT32) | TYPES_HALF))
		return fail(
			-EINVAL,
			"its input '%s' is not floats of [batch, heads, positions, depth] with open positions",
			input->name);
	if (past.ports.output == NO_PORT || graph->outputs[past.ports.output]->type != input->type)
		return fail(-EINVAL, "it has no output '" PRESENT_PREFIX "%s' of %s", layer,
			    npu_type_name(input->type));
	return arena_append(&ports->arena, ports->pasts, ports->past_count, past);
}

/* NULL for an input that has none of the roles. */
static uint32_t *role_of(struct past_ports *ports, const struct tensor *input)
{
	const uint32_t integers = TYPE_BIT(INT32) | TYPE_BIT(INT64);
	const struct {
		const char *name;
		uint32_t *role;
		uint32_t types;
		bool is_row;
	} roles[] = {
		{ "input_ids", &ports->ids, integers, true },
		{ "attention_mask", &ports->mask, integers | TYPE_BIT(BOOL), true },
		{ "position_ids", &ports->positions, integers, true },
		{ "use_cache_branch", &ports->branch, TYPE_BIT(BOOL), false },
		{ "num_logits_to_keep", &ports->logit_count, TYPE_BIT(INT64), false },
	};

	for (size_t i = 0; i < ARRAY_SIZE(roles); i++)
		if (!strcmp(input->name, roles[i].name) && tensor_has_type(input, roles[i].types) &&
		    (roles[i].is_row ? input->shape.rank == 2 : tensor_elements(input) == 1))
			return roles[i].role;
	return NULL;
}

static int find_inputs(struct past_ports *ports)
{
	const struct graph *graph = ports->network->graphs[0];

	for (uint32_t i = 0; i < graph->input_count; i++) {
		const struct tensor *input = graph->inputs[i];
		uint32_t *role = role_of(ports, input);
		int err;

		if (role && *role == NO_PORT) {
			*role = i;
			continue;
		}
		if (!after_prefix(input->name, PAST_PREFIX))
			return fail(
				-EINVAL,
				"its input '%s', %s%s, is none of input_ids, attention_mask, position_ids, use_cache_branch and the past",
				input->name, npu_type_name(input->type),
				shape_text(&input->shape).text);
		err = add_past(ports, i);
		if (err)
			return err;
	}
	if (ports->ids == NO_PORT)
		return fail(-EINVAL, "it has no input 'input_ids'");
	ports->takes_one_token = !is_open(graph->inputs[ports->ids], 1);
	return 0;
}

static void find_padding(struct past_ports *ports)
{
	const struct network *network = ports->network;

	if (ports->mask == NO_PORT)
		return;
	if (ports->positions != NO_PORT)
		ports->padding = PADDING_BEFORE;
	for (uint32_t g = 0; g < network->graph_count; g++) {
		for (uint32_t n = 0; n < network->graphs[g]->node_count; n++) {
			const struct node *node = network->graphs[g]->nodes[n];
			const struct tensor *cosines = node_input(node, GROUP_QUERY_COSINES);

			if (strcmp(node->op->name, "GroupQueryAttention") != 0)
				continue;
			ports->padding = PADDING_AFTER;
			if (cosines && cosines->data && cosines->shape.rank == 2)
				ports->most_positions = CLAMP((uint32_t)cosines->shape.dims[0], 1,
							      ports->most_positions);
		}
	}
}

struct argument *past_arguments(const struct past_ports *ports, struct run_shape shape)
{
	static const bool truths[] = { false, true };
	static const int64_t one = 1;
	const struct graph *graph = ports->network->graphs[0];
	const bool is_shared = shape.is_padded && ports->padding == PADDING_AFTER;
	const int32_t length = (int32_t)(is_shared ? shape.width : shape.width - shape.tokens);
	struct argument *arguments = calloc(graph->input_count, sizeof(*arguments));

	for (uint32_t i = 0; arguments && i < graph->input_count; i++) {
		const uint32_t count = i == ports->mask ? shape.width : shape.tokens;

		arguments[i].shape = (struct npu_shape){ .rank = 2, .dims = { 1, (int32_t)count } };
		if (i == ports->branch)
			arguments[i].data = &truths[!shape.ignores_past];
		if (i == ports->logit_count)
			arguments[i].data = &one;
		if (arguments[i].data)
			arguments[i].shape = graph->inputs[i]->shape;
	}
	for (uint32_t i = 0; arguments && i < ports->past_count; i++) {
		const struct past *past = &ports->pasts[i];

		arguments[past->ports.input] = (struct argument){
			.shape = { .rank = 4, .dims = { 1, past->heads, length, past->depth } },
			.may_have_room = shape.is_padded,
		};
	}
	return arguments;
}

/* What follows from an empty past shows the sizes that the file leaves open. */
static int find_open_sizes(struct past_ports *ports)
{
	struct argument *arguments = past_arguments(
		ports, (struct run_shape){ .tokens = 1, .width = 1, .ignores_past = true });
	const uint64_t memory = default_max_tensor_memory(ports->network, 0);
	struct network resolved = {};
	struct float_mode callers;
	int err;

	if (!arguments)
		return fail_no_memory();
	callers = float_mode_enter();
	err = passes_resolve(&(struct pass_context){
		.call = &(struct graph_call){ .network = ports->network, .arguments = arguments },
		.network = &resolved,
		.memory_limit = memory,
		.memory_left = memory,
	});
	float_mode_leave(callers);
	for (struct past *past = ports->pasts; !err && past < ports->pasts + ports->past_count;
	     past++) {
		const struct tensor *present = resolved.graphs[0]->outputs[past->ports.output];

		past->heads = present->shape.rank == 4 ? present->shape.dims[HEADS] : 0;
		past->depth = present->shape.rank == 4 ? present->shape.dims[DEPTH] : 0;
	}
	arena_free(&resolved.arena);
	free(arguments);
	return err;
}

static int find_sizes(struct past_ports *ports)
{
	struct tensor *const *inputs = ports->network->graphs[0]->inputs;
	uint32_t open = 0;
	int err;

	for (uint32_t i = 0; i < ports->past_count; i++)
		open |= inputs[ports->pasts[i].ports.input]->unknown_dims;
	err = open & (1 << HEADS | 1 << DEPTH) ? find_open_sizes(ports) : 0;
	if (err)
		return err;
	for (struct past *past = ports->pasts; past < ports->pasts + ports->past_count; past++) {
		const struct tensor *input = inputs[past->ports.input];

		if (!past->heads || !past->depth)
			return fail(-EINVAL, "its input '%s' has no fixed heads and depth",
				    input->name);
		past->row_bytes = (size_t)past->depth * npu_type_size(input->type);
		past->start = ports->position_bytes + past->row_bytes;
		ports->position_bytes = past->start + (size_t)past->heads * past->row_bytes;
	}
	return 0;
}

static int find_roles(struct past_ports *ports)
{
	const struct graph *graph = ports->network->graphs[0];
	int err = find_inputs(ports);

	if (err)
		return err;
	ports->logits = find_output(graph, "logits", "");
	if (ports->logits == NO_PORT ||
	    !tensor_has_type(graph->outputs[ports->logits], TYPE_BIT(FLOAT32) | TYPES_HALF))
		return fail(-EINVAL, "it has no output 'logits' of floats");
	find_padding(ports);
	return find_sizes(ports);
}

int past_ports_find(const struct npu_model *model, struct past_ports *ports)
{
	int err;

	*ports = (struct past_ports){
		.network = &model->network,
		.ids = NO_PORT,
		.mask = NO_PORT,
		.positions = NO_PORT,
		.branch = NO_PORT,
		.logit_count = NO_PORT,
		.most_positions = MOST_POSITIONS,
	};
	err = find_roles(ports);
	return err == -EINVAL ? fail_within(err, "not a language model that can generate") : err;
}
