// SPDX-License-Identifier: MIT
/* Weights that have a scale for each block. They are read where the file has them. */
#include <inttypes.h>

#include "graph/weight_cache.h"
#include "import/onnx/operators/quantize.h"
#include "ops/operand.h"

#define MAX_BLOCK (1 << 20)

/* A constant's bytes as another type and shape. */
static struct tensor *emit_reinterpreted(struct expansion *x, const struct tensor *constant,
					 enum npu_type type, struct npu_shape shape)
{
	struct tensor *view = emit_tensor(x, OF_TYPE(type));

	if (x->err)
		return view;
	view->name = constant->name;
	view->shape = shape;
	view->data = constant->data;
	view->shared_data = constant->shared_data;
	if (!expansion_note(x, tensor_check_shape(view)) ||
	    !require(x, tensor_bytes(view) == tensor_bytes(constant),
		     "'%s' %s does not hold %s elements of %s", constant->name,
		     shape_text(&constant->shape).text, shape_text(&shape).text,
		     npu_type_name(type)))
		return &x->failed;
	return view;
}

/* Their zero points, if any, are a matrix whose rows may be longer than the blocks need. */
static struct tensor *dequantize_rows(struct expansion *x, const struct tensor *rows,
				      struct coding coding)
{
	struct tensor *blocks = emit_reinterpreted(x, rows, rows->type, rows->shape);
	struct tensor *out = emit_tensor(x, OF_TYPE(NPU_TYPE_FLOAT32));

	if (x->err)
		return &x->failed;
	blocks->quant = (struct quant){ .block_length = (uint32_t)coding.block,
					.block_scale_type = coding.scale->type,
					.block_scales = coding.scale->data };
	if (!expansion_note(x, tensor_check(blocks)) ||
	    !expansion_note(x, check_elements(coding.scale, tensor_block_count(blocks))))
		return &x->failed;
	if (coding.scale->data != coding.scale->shared_data)
		blocks->shared_data = NULL;
	if (coding.zero)
		emit_node(x, OP_DEQUANTIZE_BLOCKS, OPERANDS(blocks, coding.zero), OPERANDS(out),
			  NULL, false);
	else
		emit_node(x, OP_DEQUANTIZE, OPERANDS(blocks), OPERANDS(out), NULL, false);
	return x->err ? &x->failed : out;
}

struct transposition {
	struct weight_cache *cache;
	const struct tensor *matrix;
};

/* Inlined for each width. */
static inline void transpose_fields(const uint8_t *in, uint8_t *out, size_t rows, size_t columns,
				    const size_t bits)
{
	const size_t per_byte = 8 / bits;

	for (size_t left = 0; left < columns; left += CACHE_LINE) {
		for (size_t row = 0; row < rows; row++) {
			for (size_t column = left; column < MIN(left + CACHE_LINE, columns);
			     column++) {
				const size_t from = row * columns + column,
					     to = column * rows + row;
				const unsigned int field =
					in[from / per_byte] >> from % per_byte * bits;

				out[to / per_byte] |= (field & ((1u << bits) - 1))
						      << to % per_byte * bits;
			}
		}
	}
}

static int transpose_packed(void *user, struct arena *arena, const void **entry)
{
	const struct transposition *self = user;
	const struct tensor *matrix = self->matrix;
	const size_t rows = (size_t)dim_of(matrix, 0), columns = (size_t)dim_of(matrix, 1);
	uint8_t *out = arena_alloc(arena, tensor_bytes(matrix), 1);
	int err = out ? weights_pin(self->cache, matrix) : -ENOMEM;

	if (err)
		return err;
	if (type_traits(matrix->type)->bits == 4)
		transpose_fields(matrix->data, out, rows, columns, 4);
	else
		transpose_fields(matrix->data, out, rows, columns, 2);
	weights_unpin(self->cache, matrix);
	*entry = out;
	return 0;
}

static struct tensor *transposed_constant(struct expansion *x, struct tensor *matrix)
{
	struct transposition self = { .cache = x->expander->network->weights, .matrix = matrix };
	struct tensor *result = emit_tensor(x, matrix);
	struct weight_key key;

	if (x->err)
		return result;
	if (!tensor_is_packed(matrix)) {
		struct tensor *order = emit_constant(x, NPU_TYPE_INT32, SHAPE(x, 2),
						     (const int32_t[]){ 1, 0 }, true);

		return emit(x, OP_TRANSPOSE, matrix, OPERANDS(matrix, order), NULL);
	}
	weight_key_init(&key, transpose_packed);
	weight_key_add(&key, (uint64_t)dim_of(matrix, 0) << 32 | (uint64_t)dim_of(matrix, 1));
	weight_key_add_constant(&key, matrix);
	expansion_note(x, weight_cache_use(self.cache, &key, x->arena, transpose_packed, &self,
					   &result->data));
	result->shape = SHAPE(x, dim_of(matrix, 1), dim_of(matrix, 0));
	result->shared_data = key.is_private ? NULL : result->data;
	return x->err ? &x->failed : result;
}

static bool is_block_matrix(const struct tensor *in, const struct coding *coding, uint32_t axis)
{
	const struct tensor *scale = coding->scale, *zero = coding->zero;

	if (coding->block < 1 || coding->block > MAX_BLOCK || rank_of(in) != 2 || axis >= 2 ||
	    !tensor_has_type(in, TYPES_NARROW) || !in->data || !tensor_elements(in))
		return false;
	if (!scale->data || !tensor_has_type(scale, TYPES_BLOCK_SCALE) || rank_of(scale) != 2 ||
	    dim_of(scale, !axis) != dim_of(in, !axis))
		return false;
	return !zero || (zero->data && shape_equal(&zero->shape, &scale->shape));
}

struct tensor *emit_dequantize_blocks(struct expansion *x, struct tensor *in, struct coding coding)
{
	const uint32_t axis = axis_resolve(coding.axis, 2);

	if (!is_block_matrix(in, &coding, axis))
		return NULL;
	if (!axis) {
		in = transposed_constant(x, in);
		coding.scale = transposed_constant(x, coding.scale);
		coding.zero = coding.zero ? transposed_constant(x, coding.zero) : NULL;
	}
	/* Our unsigned blocks count from their middle, and these from 0. */
	if (!coding.zero && type_middle(in->type) && !x->err) {
		const struct npu_shape shape = coding.scale->shape;
		const void *zeros = arena_alloc(x->arena, tensor_elements(coding.scale), 1);

		if (expansion_note(x, zeros ? 0 : -ENOMEM))
			coding.zero = emit_constant(x, NPU_TYPE_UINT8, shape, zeros, true);
	}
	in = dequantize_rows(x, in, coding);
	return axis ? in : emit_matrix_transpose(x, in);
}

static enum npu_type unsigned_type(struct expansion *x)
{
	const int64_t bits = int_attribute(x, "bits", 4);

	if (bits == 2)
		return NPU_TYPE_UINT2;
	if (bits != 4 && bits != 8)
		refuse(x, "a width of %" PRId64 " bits", bits);
	return bits == 4 ? NPU_TYPE_UINT4 : NPU_TYPE_UINT8;
}

static int64_t fields_in_byte(enum npu_type type)
{
	return 8 / type_traits(type)->bits;
}

static int64_t checked_size(struct expansion *x, const char *name, int64_t fallback, int64_t most)
{
	const int64_t size = int_attribute(x, name, fallback);

	return !x->err && expansion_note(x, check_range(name, size, 1, most)) ? size : 1;
}

/* Zero points in bytes are packed as the weights are, with whole bytes for each row. */
static struct tensor *zero_point_rows(struct expansion *x, struct tensor *zeros, enum npu_type type,
				      int64_t rows, int64_t blocks)
{
	if (!zeros)
		return NULL;
	if (zeros->type != NPU_TYPE_UINT8)
		return emit_reshape(x, zeros, SHAPE(x, rows, blocks));
	return emit_reinterpreted(x, zeros, type,
				  SHAPE(x, rows, ROUND_UP(blocks, fields_in_byte(type))));
}

static void expand_matmul_nbits(struct expansion *x)
{
	const enum npu_type type = unsigned_type(x);
	const int64_t depth = checked_size(x, "K", 0, INT32_MAX),
		      channels = checked_size(x, "N", 0, INT32_MAX);
	struct coding coding = { .scale = x->in[2],
				 .block = checked_size(x, "block_size", 0, MAX_BLOCK) };
	const int64_t blocks = DIV_ROUND_UP(depth, coding.block);
	int64_t amounts[NPU_MAX_RANK][2] = {};
	struct tensor *in = x->in[0], *weights;

	if (optional_input(x, 4))
		refuse(x, "g_idx");
	if (int_attribute(x, "weight_prepacked", 0))
		refuse(x, "weight_prepacked");
	for (uint32_t i = 1; i <= 3; i++)
		if (optional_input(x, i) && !x->in[i]->data)
			refuse(x, "'%s', which is not constant,", x->in[i]->name);
	if (!require_rank(x, in, 1, NPU_MAX_RANK) ||
	    !require(x, dim_of(in, -1) == depth, "'%s' %s does not have rows of K, %" PRId64,
		     in->name, shape_text(&in->shape).text, depth))
		return;
	weights = emit_reinterpreted(x, x->in[1], type, SHAPE(x, channels, blocks * coding.block));
	coding.zero = zero_point_rows(x, optional_input(x, 3), type, channels, blocks);
	weights = dequantize_rows(x, weights, coding);
	amounts[rank_of(in) - 1][1] = blocks * coding.block - depth;
	x->out[0] = emit(x, OP_FULLY_CONNECTED, OF_TYPE(in->type),
			 OPERANDS(emit_pad(x, in, amounts, NULL), weights, optional_input(x, 5)),
			 PARAMS(SET(keep_num_dims, true),
				SET(quantize_input, int_attribute(x, "accuracy_level", 0) == 4)));
}

/* Each byte becomes the floats that it holds, along the last axis. */
static struct tensor *unpack_bytes(struct expansion *x, struct tensor *bytes, enum npu_type type,
				   int64_t length)
{
	uint8_t all[UINT8_MAX + 1];
	struct npu_shape shape = bytes->shape;
	struct tensor *table;

	for (size_t i = 0; i < sizeof(all); i++)
		all[i] = (uint8_t)i;
	table = emit_constant(x, type, SHAPE(x, sizeof(all), fields_in_byte(type)), all, true);
	table = emit_gather(x, emit_cast(x, table, NPU_TYPE_FLOAT32),
			    emit_cast(x, bytes, NPU_TYPE_INT32), 0);
	if (x->err || !expansion_note(x, shape_set_dim(&shape, shape.rank - 1,
						       dim_of(bytes, -1) * fields_in_byte(type))))
		return &x->failed;
	return emit_slice(x, emit_reshape(x, table, shape), shape.rank - 1, 0, length);
}

struct lookup {
	struct tensor *indices; /* a vector, within the table */
	uint32_t axis;
	enum npu_type packed_type; /* of what a uint8 holds */
};

/* As floats, of which the last axis has length. */
static struct tensor *gather_fields(struct expansion *x, const struct lookup *lookup,
				    struct tensor *table, int64_t length)
{
	const enum npu_type type =
		table->type == NPU_TYPE_UINT8 ? lookup->packed_type : table->type;
	const bool cuts_rows = lookup->axis + 1 == rank_of(table);
	struct npu_shape shape = table->shape;

	if (tensor_is_packed(table) && table->data && !cuts_rows &&
	    !(length % fields_in_byte(type))) {
		shape.dims[shape.rank - 1] /= (int32_t)fields_in_byte(type);
		table = emit_reinterpreted(x, table, NPU_TYPE_UINT8, shape);
	} else if (tensor_is_packed(table)) {
		table = emit_cast(x, table, NPU_TYPE_INT8);
	}
	table = emit_gather(x, table, lookup->indices, lookup->axis);
	if (table->type == NPU_TYPE_UINT8 && type != NPU_TYPE_UINT8)
		return unpack_bytes(x, table, type, length);
	return emit_cast(x, table, NPU_TYPE_FLOAT32);
}

/* The rows of the table, for a vector of indices. One that is outside it gives zeros. */
static struct tensor *gather_blocks(struct expansion *x, struct tensor *indices, uint32_t axis)
{
	struct tensor *table = x->in[0], *zeros = optional_input(x, 3), *values, *inside;
	const bool is_bytes = table->type == NPU_TYPE_UINT8;
	const double size = (double)dim_of(table, axis);
	struct lookup lookup = { .axis = axis,
				 .packed_type = is_bytes ? unsigned_type(x) : NPU_TYPE_UINT8 };
	struct lookup by_block;
	struct coding coding = { .axis = checked_axis(x, int_attribute(x, "quantize_axis", 1),
						      rank_of(table)),
				 .block = checked_size(x, "block_size", 128, MAX_BLOCK) };

	lookup.indices = emit_binary(x, OP_MINIMUM, indices, emit_number(x, indices, size - 1));
	lookup.indices = emit_binary(x, OP_MAXIMUM, lookup.indices, emit_number(x, indices, -size));
	inside = emit_cast(x, emit_compare(x, OP_EQUAL, indices, lookup.indices), NPU_TYPE_FLOAT32);
	by_block = lookup;
	if (coding.axis == axis) {
		by_block.indices =
			emit_binary(x, OP_FLOOR_MOD, lookup.indices, emit_number(x, indices, size));
		by_block.indices = emit_div(x, by_block.indices,
					    emit_number(x, indices, (double)coding.block));
		coding.block = 0;
	}
	values = gather_fields(x, &lookup, table,
			       dim_of(table, -1) * fields_in_byte(lookup.packed_type));
	coding.scale = emit_gather(x, x->in[2], by_block.indices, axis);
	coding.scale = emit_mul(x, coding.scale,
				emit_unsqueeze(x, inside, axis_bits(1, rank_of(table) - axis)));
	if (zeros)
		coding.zero = gather_fields(x, &by_block, zeros, dim_of(x->in[2], -1));
	else if (is_bytes)
		coding.zero = emit_number(x, values, type_middle(lookup.packed_type));
	return emit_dequantize(x, values, coding);
}

static void expand_gather_blocks(struct expansion *x)
{
	const uint32_t axis =
		checked_axis(x, int_attribute(x, "gather_axis", 0), rank_of(x->in[0]));
	struct tensor *indices = x->in[1], *rows;
	struct npu_shape shape = {};

	for (uint32_t i = 2; i <= 3; i++)
		if (optional_input(x, i))
			require_rank(x, x->in[i], rank_of(x->in[0]), rank_of(x->in[0]));
	if (x->err)
		return;
	rows = gather_blocks(
		x, emit_reshape(x, indices, SHAPE(x, (int64_t)tensor_elements(indices))), axis);
	if (!x->err && expansion_note(x, shape_append_span(&shape, &rows->shape, 0, axis)) &&
	    expansion_note(x, shape_append_span(&shape, &indices->shape, 0, rank_of(indices))) &&
	    expansion_note(x, shape_append_span(&shape, &rows->shape, axis + 1, rank_of(rows))))
		x->out[0] = emit_reshape(x, rows, shape);
}

static const struct onnx_operator rows[] = {
	{ ONNX_OP(MatMulNBits, 3, 6), .domain = ONNX_MICROSOFT,
	  .op.weight_inputs = 1 << 1 | 1 << 2 | 1 << 3, .expand = expand_matmul_nbits,
	  .attributes = "K N accuracy_level bits block_size weight_prepacked" },
	{ ONNX_OP(GatherBlockQuantized, 3, 4), .domain = ONNX_MICROSOFT, .op.weight_inputs = 1 << 0,
	  .expand = expand_gather_blocks, .output_type = gives_type_of_input_2,
	  .attributes = "bits block_size gather_axis quantize_axis" },
};

ONNX_FAMILY(blockwise, rows);
