// SPDX-License-Identifier: MIT
#include "backends/gpu/pieces.h"

#include "backends/gpu/lower.h"
#include "backends/gpu/narrow.h"
#include "backends/gpu/tune.h"
#include "ops/matmul.h"

/* So that a piece starts on a whole byte, and on a whole access. */
#define ROW_MULTIPLE 16

const struct tensor *cuttable_weights(const struct node *node)
{
	const struct tensor *weights = NULL;

	if (node->op->code == OP_GATHER)
		weights = node->inputs[0];
	else if (node->op->code == OP_EMBEDDING_LOOKUP)
		weights = node->inputs[1];
	else if (has_one_matrix(node) && node_matmul(node).weights_transposed &&
		 node->inputs[1]->shape.rank == 2)
		weights = node->inputs[1];
	return weights && weights->data && weights->shape.rank >= 2 ? weights : NULL;
}

/* A buffer also holds padding, biases and the constants of an epilogue. */
struct pieces pieces_of(const struct gpu_device *device, const struct node *node)
{
	const struct tensor *weights = cuttable_weights(node);
	const struct pieces whole = { .count = 1 };
	uint64_t bytes, rows, fitting;

	if (!weights)
		return whole;
	bytes = tensor_bytes(weights) + tensor_block_scale_bytes(weights);
	if (bytes <= device->largest_buffer / 4 * 3)
		return whole;
	rows = (uint64_t)weights->shape.dims[0];
	fitting = device->largest_buffer / 2 / DIV_ROUND_UP(bytes, rows);
	fitting -= fitting % ROW_MULTIPLE;
	if (!fitting || DIV_ROUND_UP(rows, fitting) > MAX_PIECES)
		return whole;
	return (struct pieces){ .count = (uint32_t)DIV_ROUND_UP(rows, fitting), .rows = fitting };
}

struct tensor *rows_of_constant(const struct lowering *lowering, const struct tensor *whole,
				size_t first, size_t count)
{
	struct tensor *piece = arena_copy(lowering->scratch, whole, sizeof(*whole));
	struct tensor before = *whole;
	struct quant *quant;

	if (!piece)
		return NULL;
	before.shape.dims[0] = (int32_t)first;
	piece->shape.dims[0] = (int32_t)MIN(count, (size_t)whole->shape.dims[0] - first);
	piece->data = (const char *)whole->data + tensor_bytes(&before);
	piece->shared_data = whole->shared_data == whole->data ? piece->data : NULL;
	quant = &piece->quant;
	if (quant->block_length)
		quant->block_scales =
			(const char *)quant->block_scales + tensor_block_scale_bytes(&before);
	if (quant->count > 1 && !quant->axis) {
		quant->count = (uint32_t)piece->shape.dims[0];
		quant->scales += first;
		quant->zero_points += first;
	}
	return piece;
}

/* The same product, for so many of its columns. */
static struct node *product_piece(struct lowering *lowering, const struct node *node, size_t first,
				  size_t count)
{
	struct node *piece = arena_copy(lowering->scratch, node, sizeof(*node));
	struct tensor **tensors =
		arena_new(lowering->scratch, struct tensor *, node->input_count + 1);
	struct tensor out = *node->outputs[0];

	if (!piece || !tensors)
		return NULL;
	piece->inputs = tensors;
	piece->outputs = tensors + node->input_count;
	tensors[0] = node->inputs[0];
	for (uint32_t i = 1; i < node->input_count; i++) {
		struct tensor whole;

		if (!node->inputs[i])
			continue;
		whole = *node->inputs[i];
		/* A bias may have leading axes of 1. */
		if (i > 1)
			whole.shape = (struct npu_shape){ 1, { (int32_t)tensor_elements(&whole) } };
		tensors[i] = rows_of_constant(lowering, &whole, first, count);
		if (!tensors[i])
			return NULL;
	}
	out.shape.dims[out.shape.rank - 1] = tensors[1]->shape.dims[0];
	piece->outputs[0] = lowering_add_tensor(lowering, &out);
	return piece->outputs[0] ? piece : NULL;
}

int product_pieces_lower(struct lowering *lowering, const struct node *node)
{
	const struct pieces pieces = pieces_of(lowering->work->gpu->device, node);
	int err = 0;

	for (size_t i = 0; !err && i < pieces.count; i++) {
		struct node *piece = product_piece(lowering, node, i * pieces.rows, pieces.rows);
		struct lowering alone = *lowering;

		if (!piece)
			return -ENOMEM;
		alone.next = alone.end = &piece + 1;
		/* A search would lower the whole node again. */
		alone.tuning = &(struct tuning){};
		err = matmul_lower(&alone, piece);
		if (!err)
			err = place_columns(lowering, node, piece->outputs[0], i * pieces.rows);
	}
	return err;
}
