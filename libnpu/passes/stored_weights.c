// SPDX-License-Identifier: MIT
/* A layer reads float16 or quantised weights itself, so that no float32 copy of them is folded. */
#include "ops/weighted.h"
#include "passes/pattern.h"

enum {
	LAYER,
	WIDENING,
};

static bool widens_constant(const struct node *node)
{
	const struct tensor *in = node_input(node, 0);

	return node->input_count == 1 && node->output_count == 1 && in && in->data &&
	       tensor_has_type(in, TYPE_BIT(FLOAT16) | TYPE_BIT(INT8) | TYPES_SIGNED_SUB_BYTE) &&
	       node->outputs[0]->type == NPU_TYPE_FLOAT32;
}

static const struct pattern_node widened_weights[] = {
	[LAYER] = { OPS(OP_CONV_2D, OP_DEPTHWISE_CONV_2D, OP_FULLY_CONNECTED, OP_BATCH_MATMUL,
			OP_TRANSPOSE_CONV, OP_EMBEDDING_LOOKUP) },
	[WIDENING] = { OPS(OP_DEQUANTIZE), FEEDS(LAYER, 1), .where = widens_constant },
};

static bool takes_stored_weights(struct node *const *nodes)
{
	const struct node *layer = nodes[LAYER];
	const struct tensor *weights = nodes[WIDENING]->inputs[0];
	const struct tensor *in = node_input(layer, layer->op->typed_input);

	if (layer->op->code == OP_EMBEDDING_LOOKUP)
		return layer->output_count == 1 && layer->outputs[0]->type == NPU_TYPE_FLOAT32;
	if (!in || in->type != NPU_TYPE_FLOAT32)
		return false;
	if (weights->quant.block_length)
		return layer->op->code == OP_FULLY_CONNECTED &&
		       !weighted_channel_axis(layer, weights);
	if (weights->quant.count > 1 &&
	    weights->quant.axis != weighted_channel_axis(layer, weights))
		return false;
	return tensor_is_symmetric(weights);
}

/* Like any folded node, the DEQUANTIZE is in no workload. */
static int read_stored_weights(struct network *network, struct node *const *nodes)
{
	struct tensor *stored = nodes[WIDENING]->inputs[0], *floats = nodes[WIDENING]->outputs[0];
	const struct param *quantize_input = op_param(nodes[LAYER]->op, "quantize_input");

	nodes[LAYER]->inputs[1] = stored;
	stored->reader_count++;
	if (quantize_input)
		param_store(quantize_input, nodes[LAYER]->params, false);
	if (!--floats->reader_count && !floats->is_output)
		nodes[WIDENING]->op = NULL;
	return 0;
}

const struct fusion fuse_stored_weights = { PATTERN(widened_weights), .where = takes_stored_weights,
					    .rewrite = read_stored_weights };
