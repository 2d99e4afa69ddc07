// SPDX-License-Identifier: MIT
/*
 * A dynamically quantised layer is five nodes: the input is quantised, multiplied in integers, and
 * cast, and the result is multiplied by the product of the two scales. They become one node on the
 * floats, which leaves the rounding to the back end.
 */
#include "import/onnx/reader.h"

static struct node *producer_named(const struct tensor *tensor, const char *name)
{
	struct node *node = tensor ? tensor->producer : NULL;

	return node && node->op == &onnx_find_operator("", name)->op ? node : NULL;
}

/* The node that quantises that operand of the product, and also gives its zero point. */
static struct node *quantizer_of(const struct node *product, uint32_t operand)
{
	struct node *node = producer_named(product->inputs[operand], "DynamicQuantizeLinear");

	if (!node || node->output_count != 3 || node->outputs[0] != product->inputs[operand] ||
	    node->outputs[2] != node_input(product, operand + 2))
		return NULL;
	return node;
}

/* The factor of a Mul beside this one; NULL if it does not have this one. */
static struct tensor *other_factor(const struct node *mul, const struct tensor *factor)
{
	if (!mul || (mul->inputs[0] != factor && mul->inputs[1] != factor))
		return NULL;
	return mul->inputs[mul->inputs[0] == factor];
}

static int become(struct network *network, struct node *node, const struct node *product,
		  const struct onnx_operator *row, struct operands in)
{
	node->inputs = arena_copy(&network->arena, in.at, in.count * sizeof(struct tensor *));
	if (!node->inputs)
		return -ENOMEM;
	node->input_count = in.count;
	node->op = &row->op;
	node->params = product->params;
	node->layers[0] = product->layers[0];
	return 0;
}

/* Whether the weights are constant, with one scale or one for each column of a matrix. */
static bool has_plain_weights(const struct node *product, const struct tensor *scale,
			      bool is_matmul)
{
	const struct tensor *weights = product->inputs[1];

	if (!weights->data || !tensor_has_type(weights, TYPES_8_BIT) || !scale->data ||
	    rank_of(scale) > 1)
		return false;
	return tensor_elements(scale) == 1 ||
	       (is_matmul && rank_of(weights) >= 2 && dim_of(scale, 0) == dim_of(weights, -1));
}

static struct node *input_named(const struct node *node, uint32_t input, const char *name)
{
	return node ? producer_named(node->inputs[input], name) : NULL;
}

static bool lies_along_channels(const struct tensor *shape, const struct tensor *filter)
{
	const int64_t *dims = shape ? shape->data : NULL;

	if (!dims || shape->type != NPU_TYPE_INT64 || tensor_elements(shape) != rank_of(filter))
		return false;
	for (uint32_t i = 0; i < rank_of(filter); i++)
		if (dims[i] != (i == 1 ? -1 : 1))
			return false;
	return true;
}

/* Some quantisers turn a convolution's bias into steps of its sums, and add those. Gives the bias.
 */
static struct tensor *stepped_bias(const struct node *add, const struct tensor *step)
{
	const struct node *product = input_named(add, 0, "ConvInteger");
	const struct node *reshape = input_named(add, 1, "Reshape");
	const struct node *floor = input_named(input_named(reshape, 0, "Cast"), 0, "Floor");
	const struct node *div = input_named(floor, 0, "Div");
	struct tensor *bias;

	if (!product || !div || div->inputs[1] != step ||
	    !lies_along_channels(node_input(reshape, 1), product->inputs[1]))
		return NULL;
	bias = div->inputs[0];
	if (!bias->data || rank_of(bias) != 1 || dim_of(bias, 0) != dim_of(product->inputs[1], 0))
		return NULL;
	return bias;
}

static int merge_at(struct network *network, struct node *node, uint32_t side)
{
	const struct node *cast = producer_named(node->inputs[side], "Cast"), *matmul, *product,
			  *left, *right;
	const struct node *add = input_named(cast, 0, "Add");
	struct tensor *scale, *bias = stepped_bias(add, node->inputs[!side]);

	if (!cast || cast->outputs[0]->type != NPU_TYPE_FLOAT32)
		return 0;
	matmul = producer_named(cast->inputs[0], "MatMulInteger");
	product = matmul ?: input_named(bias ? add : cast, 0, "ConvInteger");
	left = product ? quantizer_of(product, 0) : NULL;
	scale = left ? other_factor(producer_named(node->inputs[!side], "Mul"), left->outputs[1]) :
		       NULL;
	if (!scale)
		return 0;
	right = quantizer_of(product, 1);
	if (matmul && right && right->outputs[1] == scale)
		return become(network, node, product, onnx_find_operator("", "MatMul"),
			      OPERANDS(left->inputs[0], right->inputs[0]));
	if (!has_plain_weights(product, scale, matmul))
		return 0;
	return become(
		network, node, product,
		matmul ? onnx_find_operator(ONNX_MICROSOFT, "DynamicQuantizeMatMul") :
			 onnx_find_operator(ONNX_OWN_DOMAIN, "DynamicQuantizeConv"),
		OPERANDS(left->inputs[0], product->inputs[1], scale, node_input(product, 3), bias));
}

static bool has_quantizer(const struct graph *graph)
{
	const struct op *op = &onnx_find_operator("", "DynamicQuantizeLinear")->op;

	for (uint32_t i = 0; i < graph->node_count; i++)
		if (graph->nodes[i]->op == op)
			return true;
	return false;
}

static int merge_in_graph(struct network *network, const struct graph *graph)
{
	const struct op *mul = &onnx_find_operator("", "Mul")->op;
	int err = 0;

	for (uint32_t i = 0; !err && i < graph->node_count; i++)
		for (uint32_t side = 0; !err && side < 2 && graph->nodes[i]->op == mul; side++)
			err = merge_at(network, graph->nodes[i], side);
	return err;
}

int merge_dynamic_range_layers(struct network *network)
{
	bool has_any = false;
	int err = 0;

	for (uint32_t i = 0; i < network->graph_count; i++)
		has_any |= has_quantizer(network->graphs[i]);
	if (!has_any)
		return 0;
	network_link(network);
	for (uint32_t i = 0; !err && i < network->graph_count; i++)
		err = merge_in_graph(network, network->graphs[i]);
	network_link(network);
	network_remove_dead_nodes(network);
	return err;
}
