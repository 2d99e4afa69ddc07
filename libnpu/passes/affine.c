// SPDX-License-Identifier: MIT
/* Moves a constant factor or offset for each channel into the float layer before it. */
#include "graph/weight_cache.h"
#include "ops/quant.h"
#include "ops/weighted.h"
#include "passes/pattern.h"
#include "passes/rewrite.h"

enum {
	STEP,
	LAYER,
};

static bool is_linear_float(const struct node *layer)
{
	const struct tensor *bias = node_input(layer, weighted_bias_index(layer));

	return layer->outputs[0]->type == NPU_TYPE_FLOAT32 && !node_activation(layer) &&
	       (!bias || bias->data);
}

static struct tensor *other_operand(struct node *const *nodes)
{
	return nodes[STEP]->inputs[nodes[STEP]->inputs[0] == nodes[LAYER]->outputs[0]];
}

static bool is_by_channel(struct node *const *nodes)
{
	const struct tensor *vector = other_operand(nodes), *out = nodes[LAYER]->outputs[0];

	return vector->data && vector->shape.rank <= out->shape.rank &&
	       tensor_channels(vector) == tensor_channels(out) &&
	       tensor_elements(vector) == tensor_channels(out);
}

/* A constant times or plus a vector, in which each element meets the one of its channel. */
struct combination {
	struct weight_cache *cache;
	const struct tensor *constant, *vector;
	size_t run; /* neighbours that have the same channel */
	bool multiplies;
};

static int combine(void *user, struct arena *arena, const void **entry)
{
	const struct combination *self = user;
	const size_t count = tensor_elements(self->constant);
	const size_t channels = tensor_elements(self->vector);
	const float *in = self->constant->data, *vector = self->vector->data;
	float *out = arena_new(arena, float, count);
	int err = out ? weights_pin(self->cache, self->constant) : -ENOMEM;

	if (err)
		return err;
	for (size_t first = 0; first < count; first += self->run) {
		const float value = vector[first / self->run % channels];

		for (size_t i = first; i < first + self->run; i++)
			out[i] = self->multiplies ? in[i] * value : in[i] + value;
	}
	weights_unpin(self->cache, self->constant);
	*entry = out;
	return 0;
}

static int change_input(struct network *network, struct node *const *nodes, uint32_t slot)
{
	struct node *layer = nodes[LAYER];
	struct tensor like = *layer->inputs[slot];
	struct combination combination = {
		.cache = network->weights,
		.constant = layer->inputs[slot],
		.vector = other_operand(nodes),
		.run = 1,
		.multiplies = nodes[STEP]->op->code == OP_MUL,
	};
	struct weight_key key;
	int err;

	if (slot == 1)
		combination.run = shape_span(&like.shape, weighted_channel_axis(layer, &like) + 1,
					     like.shape.rank);
	weight_key_init(&key, combine);
	weight_key_add(&key, combination.run << 1 | combination.multiplies);
	weight_key_add_constant(&key, combination.constant);
	weight_key_add_constant(&key, combination.vector);
	err = weight_cache_use(network->weights, &key, &network->arena, combine, &combination,
			       &like.data);
	if (err)
		return err;
	like.shared_data = key.is_private ? NULL : like.data;
	return network_add_tensor(network, &like, &layer->inputs[slot]);
}

static int set_bias(struct network *network, struct node *layer, const struct tensor *vector)
{
	struct tensor **inputs =
		arena_new(&network->arena, struct tensor *, weighted_bias_index(layer) + 1);
	struct tensor like = *vector;

	if (!inputs)
		return -ENOMEM;
	for (uint32_t i = 0; i < weighted_bias_index(layer); i++)
		inputs[i] = layer->inputs[i];
	layer->inputs = inputs;
	layer->input_count = weighted_bias_index(layer) + 1;
	like.shape = (struct npu_shape){ .rank = 1, .dims = { (int32_t)tensor_elements(vector) } };
	return network_add_tensor(network, &like, &inputs[weighted_bias_index(layer)]);
}

static int absorb_step(struct network *network, struct node *const *nodes)
{
	struct node *layer = nodes[LAYER];
	const bool multiplies = nodes[STEP]->op->code == OP_MUL;
	int err = multiplies ? change_input(network, nodes, 1) : 0;

	if (err)
		return err;
	if (node_input(layer, weighted_bias_index(layer)))
		err = change_input(network, nodes, weighted_bias_index(layer));
	else if (!multiplies)
		err = set_bias(network, layer, other_operand(nodes));
	if (err)
		return err;
	return node_absorb_reader(network, layer, nodes[STEP]);
}

static bool has_no_activation(const struct node *node)
{
	return !node_activation(node);
}

static bool has_float_filter(const struct node *layer)
{
	return is_linear_float(layer) && layer->inputs[1]->data &&
	       layer->inputs[1]->type == NPU_TYPE_FLOAT32;
}

#define CONVOLUTIONS OP_CONV_2D, OP_DEPTHWISE_CONV_2D, OP_TRANSPOSE_CONV

/* A dense layer's weights are too many to keep twice, and its epilogue costs little. */
static const struct pattern_node scaled_layer[] = {
	[STEP] = { OPS(OP_MUL), .where = has_no_activation },
	[LAYER] = { OPS(CONVOLUTIONS), FEEDS(STEP, ANY_INPUT), .has_one_use = true,
		    .where = has_float_filter },
};

static const struct pattern_node offset_layer[] = {
	[STEP] = { OPS(OP_ADD), .where = has_no_activation },
	[LAYER] = { OPS(CONVOLUTIONS, OP_FULLY_CONNECTED), FEEDS(STEP, ANY_INPUT),
		    .has_one_use = true, .where = is_linear_float },
};

const struct fusion fuse_channel_scale = { PATTERN(scaled_layer), .where = is_by_channel,
					   .rewrite = absorb_step };
const struct fusion fuse_bias = { PATTERN(offset_layer), .where = is_by_channel,
				  .rewrite = absorb_step };
