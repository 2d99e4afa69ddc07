// SPDX-License-Identifier: MIT
/* Pack and Unpack, as changes of radix along the last axis. The lowest digit comes first. */
#include "import/onnx/operator.h"

/* So many digits of that radix make a number. */
struct digits {
	int64_t radix, count;
};

static struct tensor *place_values(struct expansion *x, struct digits digits)
{
	int64_t values[64] = { 1 };

	for (int64_t i = 1; i < digits.count; i++)
		values[i] = values[i - 1] * digits.radix;
	return emit_constant(x, NPU_TYPE_INT64, SHAPE(x, digits.count), values, true);
}

/* Of a matrix. The last number is filled up with zeros. */
static struct tensor *to_numbers(struct expansion *x, struct tensor *in, struct digits digits)
{
	const int64_t count = DIV_ROUND_UP(dim_of(in, 1), digits.count);
	const int64_t amounts[2][2] = { {}, { 0, count * digits.count - dim_of(in, 1) } };

	if (x->err)
		return in;
	in = emit_reshape(x, emit_pad(x, in, amounts, NULL),
			  SHAPE(x, dim_of(in, 0), count, digits.count));
	return emit_reduce(x, OP_SUM, emit_mul(x, in, place_values(x, digits)), 1 << 2, false);
}

static struct tensor *to_digits(struct expansion *x, struct tensor *in, struct digits digits)
{
	const struct npu_shape shape = SHAPE(x, dim_of(in, 0), dim_of(in, 1) * digits.count);

	in = emit_binary(x, OP_FLOOR_DIV, emit_unsqueeze(x, in, 1 << 2), place_values(x, digits));
	in = emit_binary(x, OP_FLOOR_MOD, in, emit_number(x, in, (double)digits.radix));
	return emit_reshape(x, in, shape);
}

struct packing {
	struct digits codes, bits; /* of a group */
	struct digits word;
};

static struct packing read_packing(struct expansion *x, enum npu_type word_type)
{
	struct digits codes = { .radix = int_attribute(x, "radix", 0),
				.count = int_attribute(x, "group_size", 0) };
	int64_t span = 1;

	if (has_attribute(x, "bits"))
		codes = (struct digits){ .radix = 1 << CLAMP(int_attribute(x, "bits", 0), 0, 9),
					 .count = 1 };
	require(x, word_type == NPU_TYPE_UINT8 || word_type == NPU_TYPE_UINT32,
		"its words are not uint8 or uint32");
	require(x, codes.radix >= 2 && codes.radix <= 256 && codes.count > 0,
		"bits, radix or group_size is out of range");
	for (int64_t i = 0; !x->err && i < codes.count; i++)
		require(x, !__builtin_mul_overflow(span, codes.radix, &span),
			"a group has over 63 bits");
	if (x->err)
		return (struct packing){};
	return (struct packing){
		.codes = codes,
		.bits = { .radix = 2, .count = 64 - __builtin_clzll((uint64_t)span - 1) },
		.word = { .radix = 2, .count = 8 * (int64_t)npu_type_size(word_type) },
	};
}

static struct tensor *pack_rows(struct expansion *x, struct tensor *rows)
{
	const struct packing packing = read_packing(x, x->node->outputs[0]->type);

	if (x->err)
		return rows;
	rows = to_digits(x, to_numbers(x, rows, packing.codes), packing.bits);
	return to_numbers(x, rows, packing.word);
}

static struct tensor *unpack_rows(struct expansion *x, struct tensor *rows)
{
	const struct packing packing = read_packing(x, x->in[0]->type);
	const int64_t count = SHAPE(x, known_int(x, x->in[1])).dims[0];

	if (!packing.codes.count)
		return rows;
	rows = emit_slice(x, to_digits(x, rows, packing.word), 1, 0,
			  DIV_ROUND_UP(count, packing.codes.count) * packing.bits.count);
	rows = to_digits(x, to_numbers(x, rows, packing.bits), packing.codes);
	return emit_slice(x, rows, 1, 0, count);
}

/* The variant says whether it packs. */
static void expand_packing(struct expansion *x)
{
	struct tensor *in = x->in[0];
	const uint32_t axis = checked_axis(x, int_attribute(x, "axis", -1), rank_of(in));
	const uint32_t last = MAX(rank_of(in), 1) - 1;
	struct npu_shape shape;

	in = emit_cast(x, emit_move_axis(x, in, axis, last), NPU_TYPE_INT64);
	shape = in->shape;
	in = emit_reshape(x, in, SHAPE(x, (int64_t)shape_span(&shape, 0, last), dim_of(in, last)));
	in = emit_cast(x, (x->variant ? pack_rows : unpack_rows)(x, in), x->node->outputs[0]->type);
	shape.dims[last] = (int32_t)dim_of(in, 1);
	x->out[0] = emit_move_axis(x, emit_reshape(x, in, shape), last, axis);
}

static enum npu_type gives_output_type(const struct node *node, uint32_t output)
{
	return node_type_attribute(node, "output_type", NPU_TYPE_UINT8);
}

static const struct onnx_operator rows[] = {
	{ ONNX_OP(Pack, 1, 1), .expand = expand_packing, .output_type = gives_output_type,
	  .variant = true, .attributes = "axis bits group_size output_type radix" },
	{ ONNX_OP(Unpack, 2, 2), .expand = expand_packing, .output_type = gives_output_type,
	  .attributes = "axis bits group_size radix" },
};

ONNX_FAMILY(packing, rows);
