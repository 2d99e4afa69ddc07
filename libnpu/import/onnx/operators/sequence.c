// SPDX-License-Identifier: MIT
/*
 * Sequences whose length is known while planning. A marker that lists the elements stands in for
 * one. An optional is its value, or else a marker that says that there is none.
 *
 * A loop may append to a sequence. Two variables then gather the new elements' values, and their
 * shapes, each as its rank and its dimensions.
 */
#include <inttypes.h>

#include "import/onnx/operator.h"

#define MAX_LENGTH (1 << 16)

static struct tensor *emit_marker(struct expansion *x, struct sequence sequence)
{
	struct tensor *marker = emit_tensor(x, x->node->outputs[0]);
	struct sequence *copy = expansion_new(x, struct sequence, 1);

	for (uint32_t i = 0; !x->err && i < sequence.count; i++)
		expansion_note(x, check_same_type(sequence.at[i], marker));
	if (x->err)
		return &x->failed;
	*copy = sequence;
	marker->sequence = copy;
	return marker;
}

/* Its elements are still to be set. Empty after an error. */
static struct sequence new_sequence(struct expansion *x, int64_t count)
{
	struct tensor **at;

	if (count > MAX_LENGTH)
		expansion_fail(x, -E2BIG, "a sequence is over the limit of %d tensors", MAX_LENGTH);
	at = expansion_new(x, struct tensor *, count);
	return (struct sequence){ .at = at, .count = at ? (uint32_t)count : 0 };
}

/* In a loop, it has only what this iteration has appended. */
static struct sequence given_tail(struct expansion *x)
{
	const struct sequence *sequence = x->in[0]->sequence;

	if (!require(x, sequence && !sequence->is_absent, "'%s' is no sequence", x->in[0]->name))
		return (struct sequence){};
	return *sequence;
}

static struct sequence given_sequence(struct expansion *x)
{
	const struct sequence sequence = given_tail(x);

	if (sequence.earlier)
		refuse(x, "a loop that does more to a sequence than append to it");
	return x->err ? (struct sequence){} : sequence;
}

/* From 0 to last, which is also the default. A negative one counts from the length. */
static uint32_t given_position(struct expansion *x, uint32_t input, int64_t length, int64_t last)
{
	const int64_t position = optional_input(x, input) ? known_int(x, x->in[input]) : last;

	if (!require(x, position >= -length && position <= last,
		     "position %" PRId64 " is outside a sequence of %" PRId64, position, length))
		return 0;
	return (uint32_t)(position < 0 ? position + length : position);
}

static void expand_construct(struct expansion *x)
{
	const struct sequence sequence = new_sequence(x, x->node->input_count);

	for (uint32_t i = 0; i < sequence.count; i++)
		sequence.at[i] = x->in[i];
	x->out[0] = emit_marker(x, sequence);
}

/* NOLINTBEGIN(clang-analyzer-core.NullDereference): after an error, no loop has a turn */
static void expand_insert(struct expansion *x)
{
	const struct sequence old = optional_input(x, 2) ? given_sequence(x) : given_tail(x);
	const uint32_t position = given_position(x, 2, old.count, old.count);
	struct sequence sequence = new_sequence(x, old.count + 1);

	sequence.earlier = old.earlier;
	for (uint32_t i = 0; i < sequence.count; i++)
		sequence.at[i] = i == position ? x->in[1] : old.at[i - (i > position)];
	x->out[0] = emit_marker(x, sequence);
}

static void expand_erase(struct expansion *x)
{
	const struct sequence old = given_sequence(x);
	const uint32_t position = given_position(x, 1, old.count, (int64_t)old.count - 1);
	const struct sequence sequence = new_sequence(x, (int64_t)old.count - 1);

	for (uint32_t i = 0; i < sequence.count; i++)
		sequence.at[i] = old.at[i + (i >= position)];
	x->out[0] = emit_marker(x, sequence);
}

static void expand_at(struct expansion *x)
{
	const struct sequence sequence = given_sequence(x);
	const uint32_t position = given_position(x, 1, sequence.count, (int64_t)sequence.count - 1);

	if (!x->err)
		x->out[0] = sequence.at[position];
}

static void expand_length(struct expansion *x)
{
	x->out[0] = emit_scalar(x, NPU_TYPE_INT64, given_sequence(x).count);
}

struct pieces {
	uint32_t axis;
	bool drops_axis;
	struct ints sizes; /* if they are listed */
	int64_t even, length, count;
};

static int64_t piece_size(const struct pieces *pieces, int64_t index)
{
	if (pieces->sizes.count)
		return CLAMP(pieces->sizes.at[index], -1, INT32_MAX);
	return MIN(pieces->even, pieces->length - index * pieces->even);
}

static int64_t piece_start(const struct pieces *pieces, int64_t index)
{
	int64_t first = 0;

	if (!pieces->sizes.count)
		return MIN(index * pieces->even, pieces->length);
	for (int64_t i = 0; i < index; i++)
		first += piece_size(pieces, i);
	return first;
}

/* There are none after an error. */
static struct pieces read_pieces(struct expansion *x)
{
	struct tensor *in = x->in[0], *split = optional_input(x, 1);
	const bool is_listed = split && rank_of(split);
	struct pieces pieces = {
		.axis = checked_axis(x, int_attribute(x, "axis", 0), rank_of(in)),
		.drops_axis = !split && !int_attribute(x, "keepdims", 1),
		.sizes = is_listed ? known_ints(x, split) : (struct ints){},
	};
	const int64_t even = split && !is_listed ? known_int(x, split) : 1;
	int64_t total;

	if (!require(x, even > 0, "split is not positive"))
		return (struct pieces){};
	pieces.even = MIN(even, INT32_MAX);
	pieces.length = dim_of(in, pieces.axis);
	pieces.count = is_listed ? pieces.sizes.count : DIV_ROUND_UP(pieces.length, pieces.even);
	total = piece_start(&pieces, pieces.count);
	if (!require(x, total == pieces.length, "its sizes add up to %" PRId64 ", not %" PRId64,
		     total, pieces.length))
		return (struct pieces){};
	return pieces;
}

static struct tensor *cut_piece(struct expansion *x, const struct pieces *pieces, int64_t index,
				int64_t first)
{
	struct tensor *piece =
		emit_slice(x, x->in[0], pieces->axis, first, first + piece_size(pieces, index));

	return emit_squeeze(x, piece, (uint32_t)pieces->drops_axis << pieces->axis);
}

static void expand_split(struct expansion *x)
{
	const struct pieces pieces = read_pieces(x);
	const struct sequence sequence = new_sequence(x, pieces.count);
	int64_t first = 0;

	for (uint32_t i = 0; !x->err && i < sequence.count; i++) {
		sequence.at[i] = cut_piece(x, &pieces, i, first);
		first += piece_size(&pieces, i);
	}
	x->out[0] = emit_marker(x, sequence);
}

/* The piece that input 2 names. */
static void expand_split_at(struct expansion *x)
{
	const struct pieces pieces = read_pieces(x);
	const uint32_t position = given_position(x, 2, pieces.count, pieces.count - 1);

	if (!x->err)
		x->out[0] = cut_piece(x, &pieces, position, piece_start(&pieces, position));
}

static void expand_concat(struct expansion *x)
{
	const struct sequence given = given_sequence(x), parts = new_sequence(x, given.count);
	const bool stacks = int_attribute(x, "new_axis", 0);
	uint32_t axis;

	if (!require(x, given.count, "the sequence is empty"))
		return;
	axis = checked_axis(x, int_attribute(x, "axis", 0), rank_of(given.at[0]) + stacks);
	for (uint32_t i = 0; i < parts.count; i++)
		parts.at[i] = emit_unsqueeze(x, given.at[i], (uint32_t)stacks << axis);
	x->out[0] = emit_concat(x, (struct operands){ .at = parts.at, .count = parts.count }, axis);
}

static void expand_tail(struct expansion *x)
{
	x->out[0] = emit_marker(x, (struct sequence){ .earlier = x->in[0] });
}

static struct tensor *shape_record(struct expansion *x, const struct tensor *element)
{
	int64_t record[1 + NPU_MAX_RANK] = { rank_of(element) };

	for (uint32_t i = 0; i < rank_of(element); i++)
		record[1 + i] = dim_of(element, i);
	return emit_ints(x, NPU_TYPE_INT64,
			 (struct ints){ .at = record, .count = 1 + rank_of(element) });
}

/* Input 1 has the values so far. With the variant, input 2 has the shapes, and those grow. */
static void expand_gather(struct expansion *x)
{
	const struct sequence tail = given_tail(x), parts = new_sequence(x, tail.count + 1);

	if (!x->err && tail.earlier != x->in[1])
		refuse(x, "a loop that does more to a sequence than append to it");
	if (x->err)
		return;
	parts.at[0] = x->in[1 + x->variant];
	for (uint32_t i = 0; i < tail.count; i++) {
		struct tensor *element = tail.at[i];

		parts.at[1 + i] = x->variant ?
					  shape_record(x, element) :
					  emit_reshape(x, element,
						       SHAPE(x, (int64_t)tensor_elements(element)));
	}
	x->out[0] = emit_concat(x, (struct operands){ .at = parts.at, .count = parts.count }, 0);
}

/* Appends the elements whose values and shapes a loop has gathered. */
static void expand_extend(struct expansion *x)
{
	const struct sequence old = given_tail(x);
	const struct ints records = known_ints(x, x->in[2]);
	const int64_t *record = records.at;
	int64_t count = old.count, first = 0;
	struct sequence sequence;

	for (uint32_t i = 0; i < records.count; i += 1 + (uint32_t)records.at[i])
		count++;
	sequence = new_sequence(x, count);
	sequence.earlier = old.earlier;
	for (uint32_t i = 0; i < sequence.count; i++) {
		struct npu_shape shape;
		int64_t end;

		if (i < old.count) {
			sequence.at[i] = old.at[i];
			continue;
		}
		shape = checked_shape(
			x, (struct ints){ .at = record + 1, .count = (uint32_t)*record });
		end = first + (int64_t)shape_span(&shape, 0, shape.rank);
		sequence.at[i] = emit_reshape(x, emit_slice(x, x->in[1], 0, first, end), shape);
		first = end;
		record += 1 + *record;
	}
	x->out[0] = emit_marker(x, sequence);
}

/* NOLINTEND(clang-analyzer-core.NullDereference) */

static bool has_value(const struct expansion *x)
{
	const struct tensor *in = optional_input(x, 0);

	return in && !(in->sequence && in->sequence->is_absent);
}

static void expand_optional(struct expansion *x)
{
	x->out[0] =
		has_value(x) ? x->in[0] : emit_marker(x, (struct sequence){ .is_absent = true });
}

static void expand_has_element(struct expansion *x)
{
	x->out[0] = emit_scalar(x, NPU_TYPE_BOOL, has_value(x));
}

static void expand_get_element(struct expansion *x)
{
	require(x, has_value(x), "'%s' has no element", x->in[0]->name);
	x->out[0] = x->in[0];
}

static enum npu_type gives_element_type(const struct node *node, uint32_t output)
{
	if (node->input_count)
		return node->inputs[0]->type;
	return node_type_attribute(node, "dtype", NPU_TYPE_FLOAT32);
}

#define READS_SEQUENCE(id, min, max, function) \
	ONNX_OP(id, min, max), .takes_sequence = true, .expand = expand_##function

static const struct onnx_operator rows[] = {
	{ ONNX_OP(SequenceConstruct, 1, OP_ANY_COUNT), .gives_sequence = true,
	  .expand = expand_construct },
	{ ONNX_OP(SequenceEmpty, 0, 0), .gives_sequence = true, .expand = expand_construct,
	  .output_type = gives_element_type, .attributes = "dtype" },
	{ ONNX_OP(SplitToSequence, 1, 2), .gives_sequence = true, .expand = expand_split,
	  .attributes = "axis keepdims" },
	{ READS_SEQUENCE(SequenceInsert, 2, 3, insert), .gives_sequence = true },
	{ READS_SEQUENCE(SequenceErase, 1, 2, erase), .gives_sequence = true },
	{ READS_SEQUENCE(SequenceAt, 2, 2, at) },
	{ READS_SEQUENCE(SequenceLength, 1, 1, length), .output_type = gives_int64 },
	{ READS_SEQUENCE(ConcatFromSequence, 1, 1, concat), .attributes = "axis new_axis" },
	{ READS_SEQUENCE(Optional, 0, 1, optional), .output_type = gives_element_type,
	  .attributes = "type" },
	{ READS_SEQUENCE(OptionalHasElement, 0, 1, has_element), .output_type = gives_bool },
	{ READS_SEQUENCE(OptionalGetElement, 1, 1, get_element) },
	{ ONNX_OP(SplitAt, 3, 3), .domain = ONNX_OWN_DOMAIN, .op.optional_inputs = 1 << 1,
	  .expand = expand_split_at },
	{ ONNX_OP(LoopTail, 1, 1), .domain = ONNX_OWN_DOMAIN, .gives_sequence = true,
	  .expand = expand_tail },
	{ READS_SEQUENCE(LoopValues, 2, 2, gather), .domain = ONNX_OWN_DOMAIN },
	{ READS_SEQUENCE(LoopShapes, 3, 3, gather), .domain = ONNX_OWN_DOMAIN, .variant = true,
	  .output_type = gives_int64 },
	{ READS_SEQUENCE(LoopExtend, 3, 3, extend), .domain = ONNX_OWN_DOMAIN,
	  .gives_sequence = true },
};

ONNX_FAMILY(sequence, rows);
