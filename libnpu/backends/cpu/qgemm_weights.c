// SPDX-License-Identifier: MIT
#include "backends/cpu/qgemm_weights.h"

#include <string.h>

#include "kernels/move.h"

/* The file's weights leave memory as they are packed, this much at a time. */
#define SLICE_BYTES ((size_t)1 << 20)

static bool has_scales_by_channel(const struct tensor *tensor, size_t channels, bool is_transposed)
{
	const struct quant *quant = &tensor->quant;

	if (quant->block_length)
		return !is_transposed &&
		       (quant->block_length % QGEMM_CHUNK == 0 ||
			quant->block_length == QGEMM_CHUNK / 2) &&
		       tensor_channels(tensor) % quant->block_length == 0;
	if (!tensor_is_centred(tensor))
		return false;
	return quant->count == 1 ||
	       (quant->count == channels &&
		(is_transposed || shape_span(&tensor->shape, 0, quant->axis) == 1));
}

bool qgemm_weights_describe(const struct cpu *cpu, const struct tensor *tensor, size_t channels,
			    bool is_transposed, struct qgemm_weights *weights)
{
	if (!tensor->data || !tensor_has_type(tensor, TYPES_NARROW) ||
	    !has_scales_by_channel(tensor, channels, is_transposed))
		return false;
	*weights = (struct qgemm_weights){
		.tensor = tensor,
		.is_transposed = is_transposed,
		.layout = SIMD_PICK(qgemm_layout, cpu->isas),
		.shape = { .channels = channels,
			   .depth = tensor_elements(tensor) / channels,
			   .bits = type_traits(tensor->type)->bits,
			   .block_length = tensor->quant.block_length },
		.is_spread = tensor->quant.block_length == QGEMM_CHUNK / 2,
	};
	if (weights->is_spread) {
		weights->shape.depth *= 2;
		weights->shape.block_length *= 2;
	}
	return weights->shape.bits == 8 ||
	       (!is_transposed && weights->shape.depth * weights->shape.bits % 8 == 0);
}

void qgemm_spread(void *to, const void *from, size_t pieces, size_t bytes, uint8_t filling)
{
	memset(to, filling, 2 * pieces * bytes);
	for (size_t i = 0; i < pieces; i++)
		memcpy((char *)to + 2 * i * bytes, (const char *)from + i * bytes, bytes);
}

static uint8_t byte_of_zeros(const struct tensor *tensor)
{
	return (uint8_t)(UINT8_MAX / ((1 << type_traits(tensor->type)->bits) - 1) *
			 type_middle(tensor->type));
}

struct packing {
	struct weight_cache *cache;
	const struct move_kernels *move;
	const struct qgemm_weights *weights;
};

/* Channels [first, first + count), whose elements are at rows. */
static void pack_channels(const struct qgemm_weights *weights, size_t first, size_t count,
			  const void *rows, char *packed)
{
	const struct quant *quant = &weights->tensor->quant;
	const struct qgemm_shape *shape = &weights->shape;
	struct qgemm_source source = {
		.weights = rows,
		.zeros = byte_of_zeros(weights->tensor),
		.has_float_scales = tensor_has_float_block_scales(weights->tensor),
		.stride = shape->depth * shape->bits / 8,
		.scale_step = quant->count > 1,
		.channels = count,
	};

	if (shape->block_length)
		source.block_scales = (const char *)quant->block_scales +
				      type_bytes(quant->block_scale_type,
						 first * (shape->depth / shape->block_length));
	else
		source.scales = quant->scales + first * source.scale_step;
	weights->layout->pack(shape, &source,
			      packed + first / weights->layout->lanes *
					       weights->layout->column_bytes(shape));
}

static int pack_in_slices(const struct packing *packing, char *packed)
{
	const struct qgemm_weights *weights = packing->weights;
	const size_t channels = weights->shape.channels;
	const size_t stride = weights->shape.depth * weights->shape.bits / 8;
	const size_t slice = ROUND_UP(DIV_ROUND_UP(SLICE_BYTES, stride), weights->layout->lanes);

	for (size_t first = 0; first < channels; first += slice) {
		const size_t end = MIN(first + slice, channels);
		int err = weights_pin_part(packing->cache, weights->tensor, first * stride,
					   end * stride);

		if (err)
			return err;
		pack_channels(weights, first, end - first,
			      (const char *)weights->tensor->data + first * stride, packed);
		weights_unpin_part(packing->cache, weights->tensor, first * stride, end * stride);
	}
	return 0;
}

/* Channels [first, first + count) as pack() takes them. */
static void rearrange(const struct packing *packing, size_t first, size_t count, uint8_t *rows)
{
	const struct qgemm_weights *weights = packing->weights;
	const struct qgemm_shape *shape = &weights->shape;
	const size_t blocks = shape->depth / QGEMM_CHUNK, bytes = QGEMM_CHUNK / 2 * shape->bits / 8;
	const uint8_t *stored = weights->tensor->data;

	if (weights->is_spread)
		qgemm_spread(rows, stored + first * blocks * bytes, count * blocks, bytes,
			     byte_of_zeros(weights->tensor));
	else
		packing->move->transpose(&(struct matrix_move){ .to = rows,
								.from = stored + first,
								.to_stride = shape->depth,
								.from_stride = shape->channels,
								.rows = shape->depth,
								.columns = count,
								.size = 1 });
}

static int pack_rearranged(const struct packing *packing, char *packed)
{
	const struct qgemm_weights *weights = packing->weights;
	const size_t channels = weights->shape.channels;
	struct arena temporary = {};
	void *rows = arena_alloc(&temporary, MIN(CACHE_LINE, channels), weights->shape.depth);
	int err = rows ? weights_pin(packing->cache, weights->tensor) : -ENOMEM;

	for (size_t first = 0; !err && first < channels; first += CACHE_LINE) {
		const size_t count = MIN(CACHE_LINE, channels - first);

		rearrange(packing, first, count, rows);
		pack_channels(weights, first, count, rows, packed);
	}
	if (!err)
		weights_unpin(packing->cache, weights->tensor);
	arena_free(&temporary);
	return err;
}

static int pack(void *user, struct arena *arena, const void **entry)
{
	const struct packing *packing = user;
	char *packed = arena_alloc(arena, qgemm_weights_bytes(packing->weights), 1);

	if (!packed)
		return -ENOMEM;
	*entry = packed;
	if (packing->weights->is_transposed || packing->weights->is_spread)
		return pack_rearranged(packing, packed);
	return pack_in_slices(packing, packed);
}

/* Without the bias or the operator, so that an embedding and an output layer can be one. */
static void make_key(const struct qgemm_weights *weights, struct weight_key *key)
{
	weight_key_init(key, weights->layout);
	weight_key_add(key, weights->shape.channels << 2 | weights->shape.has_float_scales << 1 |
				    weights->is_transposed);
	weight_key_add_constant(key, weights->tensor);
}

const void *qgemm_weights_find(const struct cpu *cpu, const struct qgemm_weights *weights)
{
	struct weight_key key;

	make_key(weights, &key);
	return weight_cache_find(cpu->weights, &key);
}

int qgemm_weights_pack(const struct cpu *cpu, const struct qgemm_weights *weights,
		       const void **packed)
{
	struct packing packing = { .cache = cpu->weights,
				   .move = SIMD_PICK(move_kernels, cpu->isas),
				   .weights = weights };
	struct weight_key key;

	make_key(weights, &key);
	return weight_cache_use(cpu->weights, &key, cpu->arena, pack, &packing, packed);
}
