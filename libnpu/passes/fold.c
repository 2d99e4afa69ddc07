// SPDX-License-Identifier: MIT
/* Computes nodes while planning. */
#include "graph/limits.h"
#include "graph/weight_cache.h"
#include "passes/internal.h"

/* Weights may grow fourfold, as int8 does to float. What grows more is cheaper to compute. */
#define MAX_GROWTH 4
#define SMALL_BYTES (64 * 1024)

/* Planning must stay quick, and runs can be given threads and vector kernels. */
#define MAX_MULTIPLY_ADDS (1 << 24)
#define MAX_TOTAL_MULTIPLY_ADDS (1 << 28)

static size_t total_bytes(struct tensor *const *tensors, uint32_t count)
{
	size_t bytes = 0;

	for (uint32_t i = 0; i < count; i++)
		bytes += tensors[i] ? tensor_bytes(tensors[i]) : 0;
	return bytes;
}

/* Weights of under a byte count as int8, so that they are dequantised once too. */
static size_t unpacked_bytes(const struct node *node)
{
	size_t bytes = 0;

	for (uint32_t i = 0; i < node->input_count; i++)
		if (node->inputs[i])
			bytes += tensor_elements(node->inputs[i]) *
				 npu_type_size(node->inputs[i]->type);
	return bytes;
}

static bool is_worth_folding(const struct node *node, bool at_any_cost)
{
	const struct op *op = node->op;
	size_t bytes = total_bytes(node->outputs, node->output_count);

	if (op->flags & OP_SHAPE_ONLY)
		return true;
	for (uint32_t i = 0; i < node->input_count; i++)
		if (node->inputs[i] && !node->inputs[i]->data)
			return false;
	if (at_any_cost)
		return true;
	if (op->multiply_adds && op->multiply_adds(node) > MAX_MULTIPLY_ADDS)
		return false;
	return bytes <= SMALL_BYTES || bytes <= MAX_GROWTH * unpacked_bytes(node);
}

struct folding {
	struct weight_cache *cache;
	const struct node *node;
	bool is_empty;
};

/* What the cache holds for a node with a bad value, which is an error only for a run that gets
 * there. */
static void *const has_bad_value[1];

/* The entry is the list of the outputs' addresses. */
static int compute(void *user, struct arena *arena, const void **entry)
{
	const struct folding *folding = user;
	const struct node *node = folding->node;
	void **out = arena_new(arena, void *, node->output_count + node_input_slots(node)), **in;
	int err;

	if (!out)
		return -ENOMEM;
	in = out + node->output_count;
	for (uint32_t i = 0; i < node->input_count; i++)
		in[i] = node->inputs[i] ? (void *)node->inputs[i]->data : NULL;
	for (uint32_t i = 0; i < node->output_count; i++) {
		out[i] = arena_alloc(arena, tensor_bytes(node->outputs[i]), 1);
		if (!out[i])
			return -ENOMEM;
	}
	*entry = out;
	if (folding->is_empty)
		return 0;
	err = node_pin_constants(folding->cache, node);
	if (err)
		return err;
	err = node_evaluate(node, in, out);
	node_unpin_constants(folding->cache, node);
	if (err)
		*entry = has_bad_value;
	return err == -ENOMEM ? err : 0;
}

static void add_shape(struct weight_key *key, const struct tensor *tensor)
{
	if (tensor)
		weight_key_add_bytes(key, tensor->shape.dims, tensor->shape.rank * sizeof(int32_t));
}

static void make_key(const struct node *node, struct weight_key *key)
{
	weight_key_init(key, node->op);
	weight_key_add_bytes(key, node->params, node->op->params_bytes);
	weight_key_add(key, node->input_count);
	for (uint32_t i = 0; !key->is_private && i < node->input_count; i++) {
		weight_key_add_constant(key, node->inputs[i]);
		add_shape(key, node->inputs[i]);
	}
	for (uint32_t i = 0; !key->is_private && i < node->output_count; i++) {
		weight_key_add(key, tensor_bytes(node->outputs[i]));
		weight_key_add_format(key, node->outputs[i]);
	}
}

static int evaluate(struct pass_context *context, const struct node *node, bool is_empty)
{
	struct network *network = context->network;
	struct folding folding = { .cache = network->weights, .node = node, .is_empty = is_empty };
	const size_t bytes = total_bytes(node->outputs, node->output_count);
	struct weight_key key;
	const void *entry;
	int err;

	if (bytes > context->memory_left)
		return fail_memory_limit(context->memory_limit - context->memory_left + bytes,
					 context->memory_limit);
	context->memory_left -= bytes;
	make_key(node, &key);
	err = weight_cache_use(network->weights, &key, &network->arena, compute, &folding, &entry);
	if (err || entry == has_bad_value)
		return err;
	for (uint32_t i = 0; i < node->output_count; i++) {
		node->outputs[i]->data = ((void *const *)entry)[i];
		node->outputs[i]->shared_data = key.is_private ? NULL : node->outputs[i]->data;
	}
	return 1;
}

int fold_node(struct pass_context *context, const struct node *node, bool at_any_cost)
{
	bool is_empty = !total_bytes(node->outputs, node->output_count);
	uint64_t work;

	if (node->op->code == OP_CUSTOM || (node->op->flags & OP_STATEFUL && !is_empty))
		return 0;
	if (node->op->flags & OP_VIEW && node->inputs[0]->data) {
		node->outputs[0]->data = node->inputs[0]->data;
		node->outputs[0]->shared_data = node->inputs[0]->shared_data;
		return 1;
	}
	if (!is_empty && !is_worth_folding(node, at_any_cost))
		return 0;
	work = !is_empty && node->op->multiply_adds ? node->op->multiply_adds(node) : 0;
	if (work > MAX_TOTAL_MULTIPLY_ADDS - context->folded_multiply_adds)
		return at_any_cost ? fail(-E2BIG, "planning would take over 2^28 multiply-adds") :
				     0;
	context->folded_multiply_adds += work;
	return evaluate(context, node, is_empty);
}
