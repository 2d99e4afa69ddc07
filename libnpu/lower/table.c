// SPDX-License-Identifier: MIT
#include "lower/table.h"

#include <string.h>

#include "lower/coding.h"
#include "ops/codes.h"

struct tabulation {
	const struct node *node;
	uint32_t main;
};

/* What the cache holds for an operator that refuses some byte. */
static const char outside_domain;

bool node_is_table(const struct node *node, uint32_t main)
{
	const struct tensor *in = node->inputs[main], *out = node->outputs[0];
	const struct tensor *other = node_input(node, !main);

	if (node->op->code == OP_TABLE)
		return !main;
	return node->input_count <= 2 && is_byte_type(in->type) && in->quant.count <= 1 &&
	       !in->quant.block_length && out->quant.count <= 1 &&
	       npu_type_size(out->type) <= sizeof(int32_t) &&
	       (!other || (other->data && tensor_elements(other) == 1));
}

/* The other operand that goes with byte K is others[K], or without those a constant. */
static int evaluate(const struct node *node, uint32_t main, const uint8_t *others, void *table)
{
	struct tensor operands[2], result = *node->outputs[0];
	struct tensor *inputs[2] = {}, *output = &result;
	struct node on_every_byte = *node;
	uint8_t bytes[TABLE_ENTRIES];
	void *in[2] = {};
	int err;

	for (size_t i = 0; i < TABLE_ENTRIES; i++)
		bytes[i] = (uint8_t)i;
	result.shape = (struct npu_shape){ .rank = 1, .dims = { TABLE_ENTRIES } };
	for (uint32_t i = 0; i < node->input_count; i++) {
		operands[i] = *node->inputs[i];
		operands[i].shape = i == main || others ? result.shape : (struct npu_shape){};
		inputs[i] = &operands[i];
		in[i] = i == main ? bytes : (void *)(others ?: (const void *)operands[i].data);
	}
	on_every_byte.inputs = inputs;
	on_every_byte.outputs = &output;
	err = node_evaluate(&on_every_byte, in, &table);
	return err && err != -ENOMEM ? -EDOM : err;
}

static size_t table_bytes(const struct node *node)
{
	return type_bytes(node->outputs[0]->type, TABLE_ENTRIES);
}

static int tabulate(void *user, struct arena *arena, const void **entry)
{
	const struct tabulation *tabulation = user;
	union table table;
	int err = evaluate(tabulation->node, tabulation->main, NULL, &table);

	*entry = &outside_domain;
	if (err)
		return err == -EDOM ? 0 : err;
	*entry = arena_copy(arena, &table, table_bytes(tabulation->node));
	return *entry ? 0 : -ENOMEM;
}

int table_get(struct weight_cache *cache, const struct node *node, uint32_t main,
	      union table *table)
{
	struct tabulation tabulation = { .node = node, .main = main };
	const struct tensor *other = node_input(node, !main);
	struct weight_key key;
	const void *entry;
	int err;

	if (!cache)
		return evaluate(node, main, NULL, table);
	weight_key_init(&key, &outside_domain);
	weight_key_add(&key, (uint64_t)node->op->code << 1 | main);
	weight_key_add_bytes(&key, node->params, node->op->params_bytes);
	weight_key_add_format(&key, node->inputs[main]);
	weight_key_add_format(&key, node->outputs[0]);
	if (other) {
		weight_key_add_format(&key, other);
		weight_key_add_bytes(&key, other->data, tensor_bytes(other));
	}
	err = weight_cache_use(cache, &key, NULL, tabulate, &tabulation, &entry);
	if (err)
		return err;
	if (entry == &outside_domain)
		return -EDOM;
	memcpy(table, entry, table_bytes(node));
	return 0;
}

bool nodes_are_table(const struct node *inner, const struct node *node, uint32_t *main)
{
	const struct tensor *in = node_input(inner, 0), *between = inner->outputs[0];

	*main = node_input(node, 0) != in;
	return in && inner->op->flags & node->op->flags & OP_ELEMENTWISE &&
	       node_is_table(inner, 0) && node->input_count == 2 && node->inputs[*main] == in &&
	       node->inputs[!*main] == between && is_byte_type(between->type) &&
	       is_byte_type(node->outputs[0]->type) && node->outputs[0]->quant.count <= 1 &&
	       shape_equal(&in->shape, &between->shape);
}

int table_get_of_pair(struct weight_cache *cache, const struct node *inner, const struct node *node,
		      uint32_t main, union table *table)
{
	union table others;
	int err = table_get(cache, inner, 0, &others);

	return err ? err : evaluate(node, main, others.bytes, table);
}
