// SPDX-License-Identifier: MIT
/* Operators that choose among elements by their values. */
#include <stdlib.h>

#include "import/onnx/operator.h"
#include "kernels/ref/order.h"

/* It reverses the order of all values, and is its own inverse. */
static struct tensor *mirrored(struct expansion *x, struct tensor *in)
{
	return emit_unary(x, is_float(in) ? OP_NEG : OP_BITWISE_NOT, in);
}

static void expand_top_k(struct expansion *x)
{
	struct tensor *in = x->in[0];
	const uint32_t axis = checked_axis(x, int_attribute(x, "axis", -1), rank_of(in));
	const uint32_t last = MAX(rank_of(in), 1) - 1;
	const int64_t k = optional_input(x, 1) ? known_int(x, x->in[1]) : int_attribute(x, "k", -1);
	const bool takes_largest = int_attribute(x, "largest", 1);
	struct tensor *values = emit_tensor(x, in);
	struct tensor *indices = emit_tensor(x, OF_TYPE(NPU_TYPE_INT64));

	in = emit_move_axis(x, takes_largest ? in : mirrored(x, in), axis, last);
	emit_node(x, OP_TOPK_V2, OPERANDS(in, emit_ints(x, NPU_TYPE_INT32, INTS(k))),
		  OPERANDS(values, indices), NULL, true);
	set_output(x, 0,
		   emit_move_axis(x, takes_largest ? values : mirrored(x, values), last, axis));
	set_output(x, 1, emit_move_axis(x, indices, last, axis));
}

static void expand_suppression(struct expansion *x)
{
	const int64_t most = optional_input(x, 2) ? known_int(x, x->in[2]) : 0;

	x->out[0] = emit_tensor(x, OF_TYPE(NPU_TYPE_INT64));
	x->out[1] = emit_tensor(x, OF_TYPE(NPU_TYPE_INT64));
	emit_node(x, OP_SELECT_BOXES,
		  OPERANDS(x->in[0], x->in[1], optional_input(x, 3), optional_input(x, 4)),
		  OPERANDS(x->out[0], x->out[1]),
		  PARAMS(SET(max_per_class, (double)CLAMP(most, 0, INT32_MAX)),
			 SET(is_centered, int_attribute(x, "center_point_box", 0) != 0)),
		  true);
}

static void expand_first_rows(struct expansion *x)
{
	x->out[0] = emit_slice(x, x->in[0], 0, 0, known_int(x, x->in[1]));
}

/* The slices of a constant along its middle axis. */
struct slices {
	const struct tensor *tensor;
	size_t outer, count, inner;
};

static int64_t key_at(const struct slices *slices, size_t at)
{
	return element_key(operand_type(slices->tensor), slices->tensor->data, at);
}

static int compare_slices(const struct slices *slices, int64_t a, int64_t b)
{
	for (size_t i = 0; i < slices->outer * slices->inner; i++) {
		const size_t at =
			i / slices->inner * slices->count * slices->inner + i % slices->inner;
		const int64_t first = key_at(slices, at + (size_t)a * slices->inner);
		const int64_t second = key_at(slices, at + (size_t)b * slices->inner);

		if (first != second)
			return first < second ? -1 : 1;
	}
	return 0;
}

static int compare_places(const void *a, const void *b, void *slices)
{
	const int64_t first = *(const int64_t *)a, second = *(const int64_t *)b;

	return compare_slices(slices, first, second) ?: (first > second) - (first < second);
}

/* Unique's last three outputs, each with room for every slice. */
struct distinct {
	int64_t *firsts, *numbers, *counts;
	int64_t count;
};

static struct distinct find_distinct(struct expansion *x, struct slices slices, bool is_sorted)
{
	const int64_t count = (int64_t)slices.count;
	int64_t *order = expansion_new(x, int64_t, count);
	int64_t *leaders = expansion_new(x, int64_t, count); /* the first that equals each */
	struct distinct found = { .firsts = expansion_new(x, int64_t, count),
				  .numbers = expansion_new(x, int64_t, count),
				  .counts = expansion_new(x, int64_t, count) };

	if (x->err)
		return found;
	for (int64_t i = 0; i < count; i++)
		order[i] = i;
	qsort_r(order, slices.count, sizeof(*order), compare_places, &slices);
	for (int64_t i = 0; i < count; i++)
		leaders[order[i]] = i && !compare_slices(&slices, order[i - 1], order[i]) ?
					    leaders[order[i - 1]] :
					    order[i];
	for (int64_t i = 0; i < count; i++) {
		const int64_t at = is_sorted ? order[i] : i;

		if (leaders[at] == at) {
			found.firsts[found.count] = at;
			found.numbers[at] = found.count++;
		}
		found.numbers[at] = found.numbers[leaders[at]];
		found.counts[found.numbers[at]]++;
	}
	return found;
}

static struct tensor *emit_list(struct expansion *x, const int64_t *list, int64_t count)
{
	return emit_constant(x, NPU_TYPE_INT64, SHAPE(x, count), list, false);
}

static void expand_unique(struct expansion *x)
{
	struct tensor *in = x->in[0], *firsts;
	struct distinct found;
	uint32_t axis;

	if (!tensor_has_type(in, TYPES_ARITHMETIC | TYPE_BIT(BOOL)))
		refuse(x, "the type %s", npu_type_name(in->type));
	if (!require_known(x, in))
		return;
	if (!has_attribute(x, "axis"))
		in = emit_reshape(x, in, SHAPE(x, (int64_t)tensor_elements(in)));
	axis = checked_axis(x, int_attribute(x, "axis", 0), rank_of(in));
	found = find_distinct(
		x,
		(struct slices){ .tensor = x->in[0],
				 .outer = shape_span(&in->shape, 0, axis),
				 .count = (size_t)dim_of(in, axis),
				 .inner = shape_span(&in->shape, axis + 1, rank_of(in)) },
		int_attribute(x, "sorted", 1));
	firsts = emit_list(x, found.firsts, found.count);
	set_output(x, 0, emit_gather(x, in, firsts, axis));
	set_output(x, 1, firsts);
	set_output(x, 2, emit_list(x, found.numbers, dim_of(in, axis)));
	set_output(x, 3, emit_list(x, found.counts, found.count));
}

static const struct onnx_operator rows[] = {
	{ ONNX_OP(TopK, 1, 2), .expand = expand_top_k, .output_type = gives_values_then_int64,
	  .attributes = "axis k largest sorted" },
	{ ONNX_OP(NonMaxSuppression, 2, 5), .expand = expand_suppression,
	  .output_type = gives_int64, .counts_rows = true, .attributes = "center_point_box" },
	{ ONNX_OP(FirstRows, 2, 2), .domain = ONNX_OWN_DOMAIN, .expand = expand_first_rows },
	{ ONNX_OP(Unique, 1, 1), .expand = expand_unique, .output_type = gives_values_then_int64,
	  .attributes = "axis sorted" },
};

ONNX_FAMILY(search, rows);
