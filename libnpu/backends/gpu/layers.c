// SPDX-License-Identifier: MIT
/* Pools, reductions, softmax, resizing and searches. */
#include "backends/gpu/lower.h"
#include "kernels/ref/softmax.h"
#include "ops/movement.h"
#include "ops/operand.h"
#include "ops/quant.h"
#include "ops/reduce.h"
#include "ops/window.h"

#define MAX_UNROLLED_TAPS 64
#define SEQUENCE_TEAM 64
/* So that a sum of int16 elements fits 32 bits. */
#define MAX_POOL_TAPS (1 << 15)
#define MAX_SOFTMAX_DEPTH (1 << 24)

static void define_extremes(struct codegen *codegen, const struct tensor *tensor, bool is_infinite)
{
	const char *largest = is_infinite ? "INFINITY" : "FLT_MAX";
	const char *lowest = is_infinite ? "-INFINITY" : "-FLT_MAX";

	if (!is_float(tensor)) {
		largest = tensor->type == NPU_TYPE_INT64 ? "LONG_MAX" : "INT_MAX";
		lowest = tensor->type == NPU_TYPE_INT64 ? "LONG_MIN" : "INT_MIN";
	}
	codegen_define(codegen, "LOWEST", lowest);
	codegen_define(codegen, "HIGHEST", largest);
}

/* With sequences either count may be a length, so neither decides. */
static struct team team_for(const struct lowering *lowering, size_t results, size_t inputs,
			    bool reads_along)
{
	const struct gpu_traits *traits = lowering->traits;
	const size_t wanted = (size_t)traits->compute_units * (reads_along ? 8192 : 512);
	struct team team = { .size = 1, .reads_along = reads_along };

	if (traits->specialises && lowering->has_sequences) {
		team.size = reads_along ? MIN(SEQUENCE_TEAM, traits->group_size) : 8;
		return team;
	}
	while (traits->specialises && team.size < traits->group_size &&
	       inputs > (size_t)team.size * MAX_UNROLLED_TAPS && results * team.size < wanted)
		team.size = MIN(team.size * 16, traits->group_size);
	return team;
}

static void describe_unrolling(struct codegen *codegen, size_t inputs, struct team team)
{
	const bool is_fixed = team.size == 1 && !codegen->lowering->has_sequences;
	const size_t turns = is_fixed ? inputs : 8;

	codegen_switches(codegen,
			 SETTINGS({ "UNROLLED_TAPS",
				    codegen_unrolling(codegen, turns, MAX_UNROLLED_TAPS) }));
}

static void describe_clamp(struct codegen *codegen, const struct node *node)
{
	int32_t min, max;
	float low, high;

	if (is_float(node->outputs[0])) {
		node_clamp_float(node, &low, &high);
		min = float_bits(low);
		max = float_bits(high);
	} else {
		node_clamp_int(node, &min, &max);
	}
	codegen_numbers(codegen, SETTINGS({ "OUT_MIN", min }, { "OUT_MAX", max }));
}

int pool_validate(const struct validation *validation, const struct node *node)
{
	struct window window = node_window(node);

	if ((int64_t)window.y.size * window.x.size > MAX_POOL_TAPS)
		return fail(-ENOTSUP, "the window has more than %d taps", MAX_POOL_TAPS);
	if (node_has_float_scaling(node) && !validation->traits->divides_exactly)
		return fail(-ENOTSUP, "%s needs correctly rounded division",
			    node_operator_name(node));
	return window_validate(&window);
}

int pool_lower(struct lowering *lowering, const struct node *node)
{
	const struct tensor *out = node->outputs[0];
	struct window window = window_of(lowering, node);
	size_t taps = (size_t)window.y.size * window.x.size;
	const uint32_t lanes = usual_lanes(tensor_channels(out));
	const size_t results = tensor_elements(out) / lanes;
	/* Float scaling promises the reference's order of additions. */
	const struct team team = node_has_float_scaling(node) ?
					 (struct team){ .size = 1 } :
					 team_for(lowering, results, taps, false);
	struct codegen codegen;

	codegen_start(&codegen, lowering, node, "pool", lanes);
	window_describe(&codegen, node, &window);
	describe_clamp(&codegen, node);
	define_extremes(&codegen, out, false);
	codegen_numbers(&codegen, SETTINGS({ "IS_MAX", node->op->code == OP_MAX_POOL_2D },
					   { "IS_L2", node->op->code == OP_L2_POOL_2D },
					   { "COUNTS_PADDING", !!lowering->pad }));
	codegen_switches(&codegen, SETTINGS({ "FLOAT_SCALING", node_has_float_scaling(node) }));
	if (node_has_float_scaling(node))
		codegen_numbers(&codegen,
				SETTINGS({ "IN_SCALE", float_bits(tensor_scale(node->inputs[0])) },
					 { "OUT_SCALE", float_bits(tensor_scale(out)) },
					 { "OUT_ZERO", tensor_zero_point(out) }));
	describe_unrolling(&codegen, taps, team);
	codegen_epilogue(&codegen, out);
	return codegen_end_teams(&codegen, TEXTS(opencl_window, opencl_team, opencl_pool), results,
				 team);
}

int reduce_validate(const struct validation *validation, const struct node *node)
{
	if (tensor_has_type(node->inputs[0], TYPES_QUANTIZED) && !node_reduction(node).quantised)
		return fail(-ENOTSUP, "no kernel for %s of plain integers",
			    node_operator_name(node));
	return 0;
}

int reduce_lower(struct lowering *lowering, const struct node *node)
{
	const struct tensor *out = node->outputs[0];
	struct reduction r = node_reduction(node);
	size_t count = view_span(&r.reduced, r.reduced.rank);
	const struct team team = team_for(lowering, tensor_elements(out), count,
					  r.reduced.strides[r.reduced.rank - 1] == 1);
	const bool is_max = r.kind == REDUCE_MAX || r.kind == REDUCE_ANY;
	const bool is_min = r.kind == REDUCE_MIN || r.kind == REDUCE_ALL;
	struct codegen codegen;

	codegen_start(&codegen, lowering, node, "reduce", 1);
	codegen_read(&codegen, "in", node->inputs[0]);
	describe_clamp(&codegen, node);
	define_extremes(&codegen, out, r.from_infinity);
	codegen_define(&codegen, "KEPT(at)", codegen_index(&codegen, &r.kept));
	codegen_define(&codegen, "REDUCED(at)", codegen_index(&codegen, &r.reduced));
	codegen_lengths(&codegen, SETTINGS({ "COUNT", count }));
	codegen_numbers(&codegen,
			SETTINGS({ "IS_MAX", is_max }, { "IS_MIN", is_min },
				 { "IS_SCALED", r.quantised && !is_max && !is_min },
				 { "IS_MEAN", r.kind == REDUCE_MEAN }, { "IN_ZERO", r.in_zero },
				 { "OUT_ZERO", r.out_zero }, { "MULTIPLIER", r.scale.value },
				 { "SHIFT", r.scale.shift }, { "FLOAT_SCALING", r.float_scaling }));
	describe_unrolling(&codegen, count, team);
	codegen_epilogue(&codegen, out);
	return codegen_end_teams(&codegen, TEXTS(opencl_team, opencl_reduce), tensor_elements(out),
				 team);
}

int softmax_validate(const struct validation *validation, const struct node *node)
{
	if (tensor_channels(node->inputs[0]) > MAX_SOFTMAX_DEPTH)
		return fail(-ENOTSUP, "a row has more than %d elements", MAX_SOFTMAX_DEPTH);
	return 0;
}

/* For a kernel with a group for each row. */
static int end_rows(struct codegen *codegen, const struct node *node, const char *text,
		    size_t depth)
{
	const struct gpu_traits *traits = codegen->lowering->traits;
	const size_t usual = codegen->lowering->has_sequences ? ITEMS_IN_GROUP : depth;
	const uint32_t items = power_reaching(usual, traits->specialises ? traits->group_size : 2);

	codegen_read(codegen, "in", node->inputs[0]);
	codegen_lengths(codegen, SETTINGS({ "DEPTH", depth }));
	codegen_switches(codegen, SETTINGS({ "TEAM", items }, { "TEAM_STEP", 1 }));
	codegen_epilogue(codegen, node->outputs[0]);
	return codegen_end(codegen, TEXTS(opencl_team, text),
			   tensor_elements(node->inputs[0]) / depth, items);
}

static void describe_curves(struct codegen *codegen, const struct ref_softmax *softmax)
{
	codegen_vectors(codegen, "exponentials", "short", &softmax->exp, sizeof(softmax->exp));
	codegen_vectors(codegen, "reciprocals", "short", &softmax->reciprocal,
			sizeof(softmax->reciprocal));
	codegen_numbers(codegen, SETTINGS({ "MULTIPLIER", softmax->exponent.value },
					  { "SHIFT", softmax->exponent.shift },
					  { "MAX_GAP", softmax->max_gap }));
}

int softmax_lower(struct lowering *lowering, const struct node *node)
{
	const struct tensor *in = node->inputs[0];
	const struct ref_softmax *softmax;
	struct codegen codegen;

	codegen_start(&codegen, lowering, node, "softmax", 1);
	softmax = codegen_prepared(&codegen, node);
	if (!softmax)
		return codegen.err;
	define_extremes(&codegen, in, false);
	codegen_switches(&codegen, SETTINGS({ "HAS_CURVES", in->type == NPU_TYPE_INT16 }));
	if (in->type == NPU_TYPE_INT16)
		describe_curves(&codegen, softmax);
	else if (!is_float(in))
		codegen_array(&codegen, "exponentials", NPU_TYPE_INT32, softmax->exps, 256);
	codegen_numbers(&codegen,
			SETTINGS({ "BETA", float_bits(softmax->beta) },
				 { "IS_LOG", softmax->is_log }, { "SUM_SHIFT", SOFTMAX_SUM_SHIFT },
				 { "OUT_BITS", softmax->out.type == NUMBER_INT16 ? 16 : 8 },
				 { "OUT_ZERO", softmax->out.zero }, { "OUT_MIN", softmax->out.min },
				 { "OUT_MAX", softmax->out.max }));
	return end_rows(&codegen, node, opencl_softmax, tensor_channels(in));
}

static bool blends_reals(const struct resize *resize)
{
	return resize->type == NUMBER_FLOAT32 || resize->type == NUMBER_UINT8;
}

static void find_taps(const struct resize *resize, const struct resize_axis *axis, bool is_nearest,
		      cl_int4 *taps)
{
	for (int32_t i = 0; i < axis->out; i++) {
		struct resize_tap tap = resize_bilinear_tap(axis, resize->type, i);

		if (is_nearest)
			tap.low = tap.high = resize_nearest_tap(axis, i);
		taps[i] = (cl_int4){ { (cl_int)tap.low, (cl_int)tap.high,
				       blends_reals(resize) ? float_bits(tap.weight) :
							      tap.fraction } };
	}
}

int resize_lower(struct lowering *lowering, const struct node *node)
{
	bool is_nearest = node->op->code == OP_RESIZE_NEAREST_NEIGHBOR;
	struct resize resize = node_resize(node);
	size_t count = (size_t)resize.y.out + resize.x.out;
	struct codegen codegen;
	cl_int4 *taps;

	codegen_start(&codegen, lowering, node, "resize", usual_lanes(resize.channels));
	taps = codegen_room(&codegen, count, sizeof(*taps));
	if (!taps)
		return codegen.err;
	find_taps(&resize, &resize.y, is_nearest, taps);
	find_taps(&resize, &resize.x, is_nearest, taps + resize.y.out);
	codegen_read(&codegen, "in", node->inputs[0]);
	codegen_vectors(&codegen, "taps", "int4", taps, count * sizeof(*taps));
	codegen_switches(&codegen, SETTINGS({ "IS_NEAREST", is_nearest },
					    { "BLENDS_REALS", blends_reals(&resize) },
					    { "FRACTION_BITS", RESIZE_FRACTION_BITS }));
	codegen_numbers(&codegen, SETTINGS({ "IN_H", resize.y.in }, { "IN_W", resize.x.in },
					   { "OUT_H", resize.y.out }, { "OUT_W", resize.x.out },
					   { "OUT_C", resize.channels }));
	codegen_epilogue(&codegen, node->outputs[0]);
	return codegen_end_items(&codegen, TEXTS(opencl_resize), tensor_elements(node->outputs[0]));
}

int search_lower(struct lowering *lowering, const struct node *node)
{
	struct search search = node_search(node);
	const size_t results = search.outer * search.inner;
	struct codegen codegen;

	codegen_start(&codegen, lowering, node, "search", 1);
	codegen_read(&codegen, "in", node->inputs[0]);
	codegen_write(&codegen, "out", node->outputs[0]);
	codegen_lengths(&codegen, SETTINGS({ "LENGTH", search.length }, { "INNER", search.inner }));
	codegen_numbers(&codegen, SETTINGS({ "IS_MIN", node->op->code == OP_ARG_MIN }));
	return codegen_end_teams(&codegen, TEXTS(opencl_team, opencl_search), results,
				 team_for(lowering, results, search.length, search.inner == 1));
}
