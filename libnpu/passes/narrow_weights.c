// SPDX-License-Identifier: MIT
/*
 * Has float layers read the integers behind their dequantised weights, so that no float copy is
 * folded. Kernels count each integer from the middle of its range. What other zero points add to a
 * dense layer is a second, small one: the sums of the input's blocks, times an offset for each.
 */
#include "kernels/ref/real.h"
#include "ops/convert.h"
#include "ops/matmul.h"
#include "ops/operand.h"
#include "ops/quant.h"
#include "ops/weighted.h"
#include "passes/rewrite.h"
#include "passes/twins.h"

struct offsets {
	struct weight_cache *cache;
	const struct tensor *weights;
	const struct tensor *zeros; /* of blocks; else NULL */
	size_t channels, blocks;
};

static float offset_at(const struct offsets *self, size_t channel, size_t block)
{
	const struct quant *quant = &self->weights->quant;
	const float middle = (float)type_middle(self->weights->type);

	if (!self->zeros)
		return (middle - (float)quant->zero_points[channel % quant->count]) *
		       quant->scales[channel % quant->count];
	return (middle - (float)real_load(operand_type(self->zeros), self->zeros->data,
					  channel * tensor_channels(self->zeros) + block)) *
	       (float)real_load((enum number_type)quant->block_scale_type, quant->block_scales,
				channel * self->blocks + block);
}

/* What the cache holds if every offset is 0. */
static const float no_offsets;

static int list_offsets(const struct offsets *self, struct arena *arena, const void **entry)
{
	float *offsets = NULL;

	for (size_t channel = 0; channel < self->channels; channel++) {
		for (size_t block = 0; block < self->blocks; block++) {
			const float offset = offset_at(self, channel, block);

			if (offset == 0)
				continue;
			offsets = offsets ?: arena_new(arena, float, self->channels * self->blocks);
			if (!offsets)
				return -ENOMEM;
			offsets[channel * self->blocks + block] = offset;
		}
	}
	*entry = offsets ?: &no_offsets;
	return 0;
}

static int make_offsets(void *user, struct arena *arena, const void **entry)
{
	const struct offsets *self = user;
	struct tensor scales = {
		.type = self->weights->quant.block_scale_type,
		.data = self->weights->quant.block_scales,
		.shape = { .rank = 1, .dims = { (int32_t)tensor_block_count(self->weights) } }
	};
	struct tensor *inputs[] = { &scales, (struct tensor *)self->zeros };
	const struct node reader = { .inputs = inputs, .input_count = ARRAY_SIZE(inputs) };
	int err = node_pin_constants(self->cache, &reader);

	if (err)
		return err;
	err = list_offsets(self, arena, entry);
	node_unpin_constants(self->cache, &reader);
	return err;
}

static struct tensor *offsets_of(struct twins *twins, struct offsets *self)
{
	const struct tensor like = {
		.name = self->weights->name,
		.type = NPU_TYPE_FLOAT32,
		.shape = { .rank = 2, .dims = { (int32_t)self->channels, (int32_t)self->blocks } },
	};
	struct weight_key key;

	weight_key_init(&key, make_offsets);
	weight_key_add(&key, self->channels);
	weight_key_add(&key, self->blocks);
	weight_key_add_constant(&key, self->zeros);
	weight_key_add_format(&key, self->weights);
	key.is_private |= self->zeros && !self->weights->shared_data;
	return twins_constant(twins, &like, &key, make_offsets, self);
}

static int make_last_axis(void *user, struct arena *arena, const void **entry)
{
	static const int32_t last_axis = -1;

	*entry = &last_axis;
	return 0;
}

/* What the offsets add to the layer's output. */
static struct tensor *offset_product(struct twins *twins, const struct node *layer,
				     struct tensor *offsets)
{
	const struct tensor *out = layer->outputs[0];
	const struct tensor axis = { .name = "axis", .type = NPU_TYPE_INT32 };
	const int32_t rows = (int32_t)(tensor_elements(out) / tensor_channels(out));
	const int32_t blocks = (int32_t)tensor_channels(offsets);
	const struct npu_shape in_blocks = {
		.rank = 3, .dims = { rows, blocks, (int32_t)node_matmul(layer).depth / blocks }
	};
	struct tensor *inputs[2];
	struct weight_key key;
	struct node *product;

	weight_key_init(&key, make_last_axis);
	inputs[0] = twins_view(twins, layer, layer->inputs[0], &in_blocks,
			       twins_tensor(twins, out, out));
	inputs[1] = twins_constant(twins, &axis, &key, make_last_axis, NULL);
	inputs[0] = twins_append(
		twins, twins_node(twins, layer, OP_SUM, inputs, 2, twins_tensor(twins, out, out)));
	inputs[1] = offsets;
	product = twins_node(twins, layer, OP_FULLY_CONNECTED, inputs, 2,
			     twins_tensor(twins, out, out));
	if (product) {
		param_store(op_param(product->op, "weights_by_depth"), product->params, false);
		param_store(op_param(product->op, "quantize_input"), product->params, false);
	}
	inputs[0] = twins_append(twins, product);
	return twins_view(twins, layer, inputs[0], &out->shape, twins_tensor(twins, out, out));
}

/* The same elements, as if every zero point were the middle. */
static struct tensor *centred(struct twins *twins, const struct node *layer, struct tensor *weights)
{
	struct tensor like = *weights;
	int32_t *middles;

	if (tensor_is_centred(weights))
		return weights;
	middles = arena_new(&twins->network->arena, int32_t, like.quant.count);
	if (!middles) {
		twins->err = -ENOMEM;
		return NULL;
	}
	for (uint32_t i = 0; i < like.quant.count; i++)
		middles[i] = type_middle(like.type);
	like.quant.zero_points = middles;
	return twins_view(twins, layer, weights, &weights->shape,
			  twins_tensor(twins, &like, weights));
}

/* Appends the layer with other weights, and has it write out. */
static struct tensor *reweighted(struct twins *twins, const struct node *layer,
				 struct tensor *weights, struct tensor *out)
{
	struct node *twin =
		twins_node(twins, layer, layer->op->code, layer->inputs, layer->input_count, out);

	if (twin)
		twin->inputs[1] = weights;
	return twins_append(twins, twin);
}

static struct tensor *dense_with_zeros(struct twins *twins, const struct node *layer,
				       struct tensor *weights, const struct tensor *zeros)
{
	struct tensor *out = layer->outputs[0], *offsets, *terms[2];
	struct offsets self = { .cache = twins->network->weights,
				.weights = weights,
				.zeros = zeros,
				.channels = tensor_channels(out),
				.blocks = zeros ? tensor_row_blocks(weights) : 1 };

	if (layer->op->code != OP_FULLY_CONNECTED || node_activation(layer) ||
	    !tensor_elements(out) ||
	    (zeros && tensor_channels(weights) % weights->quant.block_length) ||
	    ((zeros || weights->quant.count > 1) &&
	     weights->quant.axis != weighted_channel_axis(layer, weights)))
		return NULL;
	offsets = offsets_of(twins, &self);
	weights = centred(twins, layer, weights);
	if (!offsets || !weights)
		return NULL;
	if (offsets->data == &no_offsets)
		return reweighted(twins, layer, weights, out);
	terms[1] = offset_product(twins, layer, offsets);
	terms[0] = reweighted(twins, layer, weights, twins_tensor(twins, out, out));
	return twins_append(twins, twins_node(twins, layer, OP_ADD, terms, 2, out));
}

/* Whether only moves lie between it and a constant, so that it will be folded. */
static bool will_be_constant(const struct tensor *tensor)
{
	while (!tensor->data && tensor->producer &&
	       (tensor->producer->op->code == OP_RESHAPE ||
		tensor->producer->op->code == OP_TRANSPOSE))
		tensor = tensor->producer->inputs[0];
	return tensor->data;
}

static struct tensor *narrow_layer(struct twins *twins, const struct node *layer)
{
	const struct node *blocks = producer_of(layer->inputs[1], OP_DEQUANTIZE_BLOCKS);
	struct tensor *weights = integers_of(twins, layer->inputs[1]);

	if (blocks)
		return dense_with_zeros(twins, layer, blocks->inputs[0], blocks->inputs[1]);
	if (!weights || !will_be_constant(weights))
		return NULL;
	if (!tensor_is_centred(weights))
		return dense_with_zeros(twins, layer, weights, NULL);
	return reweighted(twins, layer, weights, layer->outputs[0]);
}

/* An embedding dequantises only the rows that it has gathered. */
static struct tensor *narrow_lookup(struct twins *twins, const struct node *gather)
{
	struct tensor *rows = integers_of(twins, gather->outputs[0]);

	if (!rows || !will_be_constant(integers_of(twins, gather->inputs[0])))
		return NULL;
	return twins_append(twins,
			    twins_node(twins, gather, OP_DEQUANTIZE, &rows, 1, gather->outputs[0]));
}

static bool replace(struct twins *twins, const struct node *node)
{
	if (node->op->code == OP_GATHER)
		return narrow_lookup(twins, node);
	return node_is_product(node) && node->outputs[0]->type == NPU_TYPE_FLOAT32 &&
	       narrow_layer(twins, node);
}

static void visit(struct twins *twins, struct node *node)
{
	if (replace(twins, node))
		node->op = NULL;
}

int pass_narrow_weights(struct pass_context *context)
{
	return twins_rebuild(context->network, visit, NULL);
}
