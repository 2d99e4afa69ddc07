// SPDX-License-Identifier: MIT
/*
 * Widens 4- and 2-bit weights to int8, for every back end's int8 kernels. Dense layers on floats,
 * which hold a transformer's weights, keep their width.
 */
#include "graph/weight_cache.h"
#include "kernels/ref/convert.h"
#include "ops/operand.h"
#include "passes/pattern.h"

struct widening {
	struct weight_cache *cache;
	const struct tensor *weights;
};

static bool needs_bytes(const struct node *node)
{
	const struct tensor *weights = node->inputs[1];

	if (!tensor_has_type(weights, TYPES_SUB_BYTE) || weights->quant.block_length ||
	    !weights->data)
		return false;
	return node->op->code != OP_FULLY_CONNECTED || node->inputs[0]->type != NPU_TYPE_FLOAT32;
}

static const struct pattern_node sub_byte_layer[] = {
	{ OPS(OP_CONV_2D, OP_DEPTHWISE_CONV_2D, OP_TRANSPOSE_CONV, OP_FULLY_CONNECTED,
	      OP_BATCH_MATMUL),
	  .where = needs_bytes },
};

static int widen(void *user, struct arena *arena, const void **entry)
{
	const struct widening *widening = user;
	const struct tensor *weights = widening->weights;
	const int32_t middle = type_middle(weights->type);
	int8_t *bytes = arena_new(arena, int8_t, tensor_elements(weights));
	int err = bytes ? weights_pin(widening->cache, weights) : -ENOMEM;

	if (err)
		return err;
	ref_cast(operand_type(weights), NUMBER_INT8, false, weights->data, bytes,
		 tensor_elements(weights));
	weights_unpin(widening->cache, weights);
	for (size_t i = 0, count = middle ? tensor_elements(weights) : 0; i < count; i++)
		bytes[i] = (int8_t)(bytes[i] - middle);
	*entry = bytes;
	return 0;
}

static int read_bytes(struct network *network, struct node *const *nodes)
{
	struct tensor **weights = &nodes[0]->inputs[1], wide = **weights;
	struct widening widening = { .cache = network->weights, .weights = *weights };
	struct weight_key key;
	int err;

	weight_key_init(&key, widen);
	weight_key_add_constant(&key, *weights);
	weight_key_add(&key, tensor_elements(*weights));
	err = weight_cache_use(network->weights, &key, &network->arena, widen, &widening,
			       &wide.data);
	if (err)
		return err;
	if (type_middle(wide.type))
		wide.quant.zero_points = arena_new(&network->arena, int32_t, wide.quant.count);
	if (!wide.quant.zero_points)
		return -ENOMEM;
	wide.type = NPU_TYPE_INT8;
	wide.shared_data = key.is_private ? NULL : wide.data;
	err = network_add_tensor(network, &wide, weights);
	if (err)
		return err;
	(*weights)->reader_count = 1;
	return 0;
}

const struct fusion widen_sub_byte_weights = { PATTERN(sub_byte_layer), .rewrite = read_bytes };
