// SPDX-License-Identifier: MIT
#include "backends/gpu/narrow.h"

#include <string.h>

#include "ops/matmul.h"
#include "ops/operand.h"

#define HELD_COLUMNS 32
/* The most weights that a kernel scales at once. */
#define BLOCK_MULTIPLE 8

bool has_one_matrix(const struct node *node)
{
	const struct tensor *weights;
	struct ref_matmul matmul;

	if (node->op->code != OP_FULLY_CONNECTED && node->op->code != OP_BATCH_MATMUL)
		return false;
	weights = node->inputs[1];
	matmul = node_matmul(node);
	if (!weights->data || matmul.in_transposed ||
	    tensor_elements(weights) != matmul.depth * matmul.columns)
		return false;
	return !tensor_is_packed(weights) ||
	       (matmul.weights_transposed && !(weights->quant.block_length % BLOCK_MULTIPLE));
}

struct narrow_form narrow_form_of(const struct product *product, enum npu_type type)
{
	const struct quant *quant = &product->weights->quant;
	struct narrow_form form = {
		.type = type,
		.bits = type_traits(type)->bits,
		.scale_type = NPU_TYPE_FLOAT32,
		.blocks = !type_traits(type)->is_float,
	};

	if (quant->block_length) {
		form.scale_type = quant->block_scale_type;
		form.block_length = quant->block_length;
		form.blocks = tensor_row_blocks(product->weights);
	}
	return form;
}

int narrow_reader_init(struct narrow_reader *reader, const struct product *product,
		       struct narrow_form form, size_t line_bytes, struct arena *arena)
{
	*reader = (struct narrow_reader){
		.product = product,
		.form = form,
		.held = arena_alloc(arena, HELD_COLUMNS, channel_room(product)),
		.line = arena_alloc(arena, line_bytes, 1),
		.reals = arena_new(arena, float, product->depth),
	};
	return reader->held && reader->line && reader->reals ? 0 : -ENOMEM;
}

static void read_sub_bytes(const struct narrow_reader *reader, size_t column)
{
	const size_t depth = reader->product->depth, bits = reader->form.bits;
	const char *all = reader->product->weights->data;

	if (!(depth * bits % 8)) {
		memcpy(reader->line, all + column * depth * bits / 8, depth * bits / 8);
		return;
	}
	for (size_t k = 0; k < depth; k++)
		sub_byte_store(reader->line, k, bits, sub_byte_load(all, column * depth + k, bits));
}

static void read_whole_bytes(struct narrow_reader *reader, size_t column)
{
	const struct product *product = reader->product;
	const size_t bytes = type_bytes(product->weights->type, product->depth);
	const void *own;

	if (column < reader->first || column >= reader->end) {
		reader->first = column;
		reader->end = MIN(column + HELD_COLUMNS, (size_t)product->window.out_channels);
		product_read_weights(product, column, reader->end - column, reader->held);
	}
	own = reader->held + (column - reader->first) * bytes;
	if (reader->form.type == product->weights->type) {
		memcpy(reader->line, own, bytes);
		return;
	}
	type_traits(product->weights->type)->to_float(own, reader->reals, product->depth);
	type_traits(reader->form.type)->from_float(reader->reals, reader->line, product->depth);
}

const char *narrow_read(struct narrow_reader *reader, size_t column)
{
	const struct type_traits *traits = type_traits(reader->form.type);
	const size_t bytes = type_bytes(reader->form.type, reader->product->depth);
	uint8_t *line = (uint8_t *)reader->line, sign_bits = 0;

	if (traits->bits < 8)
		read_sub_bytes(reader, column);
	else
		read_whole_bytes(reader, column);
	if (traits->min >= 0)
		return reader->line;
	/* Signed integers then count from the middle, as unsigned ones do. */
	for (uint32_t bit = traits->bits - 1; bit < 8; bit += traits->bits)
		sign_bits |= 1u << bit;
	for (size_t i = 0; i < bytes; i++)
		line[i] ^= sign_bits;
	return reader->line;
}

void narrow_copy_scales(const struct product *product, struct narrow_form form, size_t column,
			void *to, size_t first, size_t step)
{
	const struct quant *quant = &product->weights->quant;
	const size_t size = npu_type_size(form.scale_type);
	const char *from = form.block_length ?
				   (const char *)quant->block_scales + column * form.blocks * size :
				   (const char *)&quant->scales[column % quant->count];

	for (size_t block = 0; block < form.blocks; block++)
		copy_item((char *)to + (first + block * step) * size, from + block * size, size);
}

void narrow_describe(struct codegen *codegen, struct narrow_form form, size_t columns,
		     struct constant scales, uint32_t lanes)
{
	weight_key_add(&codegen->key, form.type);
	codegen_switches(codegen, SETTINGS({ "BITS", form.bits }));
	codegen_numbers(codegen, SETTINGS({ "BLOCKS", (int64_t)MAX(form.blocks, 1) },
					  { "BLOCK_LENGTH", (int64_t)MAX(form.block_length, 1) }));
	if (!form.blocks)
		return;
	scales.bytes = type_bytes(form.scale_type, columns * form.blocks);
	codegen_weights(codegen, "scales", opencl_type_name(form.scale_type), scales);
	codegen_pack(codegen, "scales", form.scale_type, lanes);
}
