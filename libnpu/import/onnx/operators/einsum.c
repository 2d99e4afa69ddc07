// SPDX-License-Identifier: MIT
/* Einsum, as matrix products of its operands from left to right. */
#include "import/onnx/operator.h"

/* In the order of an output that is left unsaid. The axes of an ellipsis come before them. */
static const char letters[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
#define LABELS (NPU_MAX_RANK + sizeof(letters) - 1)
#define ELLIPSIS_LABELS (((uint64_t)1 << NPU_MAX_RANK) - 1)

struct labels {
	uint8_t at[NPU_MAX_RANK];
	uint32_t count;
};

struct term {
	struct tensor *tensor;
	struct labels labels;
};

struct equation {
	struct term *terms;
	struct labels output;
	int64_t sizes[LABELS];
	uint64_t used, repeated; /* sets of labels */
};

static uint64_t bit(uint32_t label)
{
	return (uint64_t)1 << label;
}

static uint64_t set_of(const struct labels *labels)
{
	uint64_t set = 0;

	for (uint32_t i = 0; i < labels->count; i++)
		set |= bit(labels->at[i]);
	return set;
}

static void append(struct expansion *x, struct labels *labels, uint32_t label)
{
	if (labels->count == NPU_MAX_RANK)
		expansion_fail(x, -E2BIG, "a term has over the limit of %d axes", NPU_MAX_RANK);
	else
		labels->at[labels->count++] = (uint8_t)label;
}

/* Appends those of from that are in the set. */
static void append_among(struct expansion *x, struct labels *labels, const struct labels *from,
			 uint64_t set)
{
	for (uint32_t i = 0; i < from->count; i++)
		if (set & bit(from->at[i]))
			append(x, labels, from->at[i]);
}

static uint32_t place_of(const struct labels *labels, uint32_t label)
{
	uint32_t i = 0;

	while (i < labels->count && labels->at[i] != label)
		i++;
	return i;
}

static uint32_t count_letters(const char *text, size_t length)
{
	uint32_t count = 0;

	for (size_t i = 0; i < length; i++)
		count += strchr(letters, text[i]) != NULL;
	return count;
}

static struct labels parse_term(struct expansion *x, const char *text, size_t length,
				uint32_t ellipsis_axes)
{
	struct labels labels = {};
	bool has_ellipsis = false;

	for (size_t i = 0; !x->err && i < length; i++) {
		const char *letter = strchr(letters, text[i]);

		if (letter) {
			append(x, &labels, NPU_MAX_RANK + (uint32_t)(letter - letters));
		} else if (!has_ellipsis && !strncmp(text + i, "...", 3)) {
			for (uint32_t k = NPU_MAX_RANK - ellipsis_axes; k < NPU_MAX_RANK; k++)
				append(x, &labels, k);
			has_ellipsis = true;
			i += 2;
		} else {
			require(x, text[i] == ' ', "its equation has a stray '%c'", text[i]);
		}
	}
	return labels;
}

static void note_sizes(struct expansion *x, struct equation *equation, const struct term *term)
{
	require_rank(x, term->tensor, term->labels.count, term->labels.count);
	for (uint32_t i = 0; !x->err && i < term->labels.count; i++) {
		const uint32_t label = term->labels.at[i];
		const int64_t size = dim_of(term->tensor, i);

		if (!(equation->used & bit(label)) || equation->sizes[label] == 1)
			equation->sizes[label] = size;
		require(x,
			(size == 1 || size == equation->sizes[label]) &&
				size == dim_of(term->tensor, place_of(&term->labels, label)),
			"axis %u of '%s' %s differs from another of its label", i,
			term->tensor->name, shape_text(&term->tensor->shape).text);
		equation->repeated |= equation->used & bit(label);
		equation->used |= bit(label);
	}
}

static void parse_output(struct expansion *x, struct equation *equation, const char *text)
{
	const uint64_t ellipsis = equation->used & ELLIPSIS_LABELS;
	uint64_t set = ellipsis | (equation->used & ~equation->repeated);

	if (!*text) {
		for (; set; set &= set - 1)
			append(x, &equation->output, (uint32_t)__builtin_ctzll(set));
		return;
	}
	if (!require(x, !strncmp(text, "->", 2), "its equation does not end after its last input"))
		return;
	equation->output =
		parse_term(x, text + 2, strlen(text + 2), (uint32_t)__builtin_popcountll(ellipsis));
	set = set_of(&equation->output);
	require(x,
		!(set & ~equation->used) &&
			(uint32_t)__builtin_popcountll(set) == equation->output.count,
		"its output has a label twice, or one that no input has");
}

static void parse_equation(struct expansion *x, struct equation *equation)
{
	const char *text = string_attribute(x, "equation", "");

	equation->terms = expansion_new(x, struct term, x->node->input_count);
	for (uint32_t i = 0; !x->err && i < x->node->input_count; i++) {
		const uint32_t rank = rank_of(x->in[i]);
		size_t length;

		if (i && !require(x, *text++ == ',', "its equation has no term for input %u", i))
			return;
		length = strcspn(text, ",-");
		equation->terms[i] = (struct term){
			.tensor = x->in[i],
			.labels = parse_term(x, text, length,
					     rank - MIN(count_letters(text, length), rank)),
		};
		note_sizes(x, equation, &equation->terms[i]);
		text += length;
	}
	parse_output(x, equation, text);
}

static struct npu_shape shape_of(struct expansion *x, const struct equation *equation,
				 const struct labels *labels)
{
	int64_t dims[NPU_MAX_RANK];

	for (uint32_t i = 0; i < labels->count; i++)
		dims[i] = equation->sizes[labels->at[i]];
	return checked_shape(x, (struct ints){ .at = dims, .count = labels->count });
}

static struct labels labels_without(const struct labels *labels, uint32_t axes)
{
	struct labels rest = {};

	for (uint32_t i = 0; i < labels->count; i++)
		if (!(axes >> i & 1))
			rest.at[rest.count++] = labels->at[i];
	return rest;
}

/* Of the square that two axes make, the later of which goes. */
static struct term diagonal(struct expansion *x, struct term term, uint32_t first, uint32_t second)
{
	const int64_t size = dim_of(term.tensor, first);
	struct npu_shape shape = shape_without(&term.tensor->shape, 1u << second);
	struct range ranges[NPU_MAX_RANK] = {};

	for (uint32_t i = 0; i < shape.rank; i++)
		ranges[i] = (struct range){ .count = shape.dims[i], .step = 1 };
	ranges[first].step = size + 1;
	shape.dims[first] = (int32_t)(size * size);
	term.tensor = emit_reshape(x, emit_move_axis(x, term.tensor, second, first + 1), shape);
	return (struct term){ .tensor = emit_ranges(x, term.tensor, ranges),
			      .labels = labels_without(&term.labels, 1u << second) };
}

/* Each axis is then longer than 1, which settles broadcasting, and has a label of its own. */
static struct term simplified(struct expansion *x, struct term term)
{
	uint32_t units = 0;

	for (uint32_t i = 0; i < term.labels.count; i++)
		units |= (uint32_t)(dim_of(term.tensor, i) == 1) << i;
	term.tensor = emit_squeeze(x, term.tensor, units);
	term.labels = labels_without(&term.labels, units);
	for (uint32_t i = term.labels.count; !x->err && i--;)
		if (place_of(&term.labels, term.labels.at[i]) != i)
			term = diagonal(x, term, place_of(&term.labels, term.labels.at[i]), i);
	return term;
}

static struct term summed(struct expansion *x, struct term term, uint64_t kept)
{
	uint32_t axes = 0;

	for (uint32_t i = 0; i < term.labels.count; i++)
		axes |= (uint32_t) !(kept & bit(term.labels.at[i])) << i;
	return (struct term){ .tensor = emit_reduce(x, OP_SUM, term.tensor, axes, false),
			      .labels = labels_without(&term.labels, axes) };
}

/* With its axes in that order, which may have more labels than the term. */
static struct tensor *arranged(struct expansion *x, const struct term *term,
			       const struct labels *order)
{
	int64_t axes[NPU_MAX_RANK];
	uint32_t count = 0;

	for (uint32_t i = 0; i < order->count; i++)
		if (set_of(&term->labels) & bit(order->at[i]))
			axes[count++] = place_of(&term->labels, order->at[i]);
	return emit_transpose(x, term->tensor, (struct ints){ .at = axes, .count = count });
}

/* Each of the three groups of labels becomes an axis; the first only if it has any. */
static struct tensor *as_matrices(struct expansion *x, const struct equation *equation,
				  const struct term *term, const struct labels groups[3])
{
	struct labels order = {};
	int64_t dims[3];

	for (uint32_t i = 0; i < 3; i++) {
		const struct npu_shape shape = shape_of(x, equation, &groups[i]);

		dims[i] = (int64_t)shape_span(&shape, 0, shape.rank);
		append_among(x, &order, &groups[i], UINT64_MAX);
	}
	return emit_reshape(x, arranged(x, term, &order),
			    groups[0].count ? SHAPE(x, dims[0], dims[1], dims[2]) :
					      SHAPE(x, dims[1], dims[2]));
}

static struct term product(struct expansion *x, const struct equation *equation, struct term a,
			   struct term b, uint64_t kept)
{
	const uint64_t shared = set_of(&a.labels) & set_of(&b.labels);
	struct labels batch = {}, down = {}, depth = {}, across = {};
	struct tensor *left, *right;
	struct term result = {};

	a = summed(x, a, kept | shared);
	b = summed(x, b, kept | shared);
	append_among(x, &batch, &a.labels, shared & kept);
	append_among(x, &down, &a.labels, ~shared);
	append_among(x, &depth, &a.labels, shared & ~kept);
	append_among(x, &across, &b.labels, ~shared);
	result.labels = batch;
	append_among(x, &result.labels, &down, UINT64_MAX);
	append_among(x, &result.labels, &across, UINT64_MAX);
	left = as_matrices(x, equation, &a, (struct labels[]){ batch, down, depth });
	right = as_matrices(x, equation, &b, (struct labels[]){ batch, depth, across });
	result.tensor = depth.count ? emit_matmul(x, left, right) : emit_mul(x, left, right);
	result.tensor = emit_reshape(x, result.tensor, shape_of(x, equation, &result.labels));
	return result;
}

static void expand_einsum(struct expansion *x)
{
	const uint32_t count = x->node->input_count;
	uint64_t *needed_after = expansion_new(x, uint64_t, count), needed;
	struct equation equation = {};
	struct npu_shape shape;
	struct term result;

	parse_equation(x, &equation);
	shape = shape_of(x, &equation, &equation.output);
	needed = set_of(&equation.output);
	for (uint32_t i = count; !x->err && i--;) {
		if (!tensor_elements(x->in[i])) {
			x->out[0] = emit_zeros(x, x->in[0], shape);
			return;
		}
		equation.terms[i] = simplified(x, equation.terms[i]);
		needed_after[i] = needed;
		needed |= set_of(&equation.terms[i].labels);
	}
	if (x->err)
		return;
	result = summed(x, equation.terms[0], needed_after[0]);
	for (uint32_t i = 1; !x->err && i < count; i++)
		result = product(x, &equation, result, equation.terms[i], needed_after[i]);
	x->out[0] = emit_reshape(x, arranged(x, &result, &equation.output), shape);
}

static const struct onnx_operator rows[] = {
	{ ONNX_OP(Einsum, 1, OP_ANY_COUNT), .expand = expand_einsum, .attributes = "equation" },
};

ONNX_FAMILY(einsum, rows);
