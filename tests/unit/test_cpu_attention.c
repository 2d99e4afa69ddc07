// SPDX-License-Identifier: MIT
/* Attention, as exporters write it with plain operators, against those operators on ref. */
#include <errno.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/macros.h"
#include "support/floats.h"

enum layout {
	TOKENS_FIRST, /* [batch, tokens, heads, depth] */
	HEADS_FIRST,
	TOKENS_LAST, /* [batch, heads, depth, tokens] */
	HEADS_LAST,
	LAYOUTS,
};

enum masking {
	UNMASKED,
	RANDOM_BIAS,
	RANDOM_TRUTHS,
	PADDING, /* one row for all the queries */
	CAUSAL,
	WINDOW, /* the first key and the latest, with a hole between */
	HIDDEN_ROWS,
	MASKINGS,
};

enum flaw {
	NO_FLAW,
	WEIGHTS_ARE_OUTPUT,
	SCORES_ARE_OUTPUT,
	SOFTMAX_OVER_QUERIES,
	MASK_IS_SCALED,
	SCORES_ARE_CLAMPED,
	WEIGHTS_ARE_SCALED,
	NAN_BECOMES_ONE,
	FLAWS,
};

struct form {
	int32_t batch, heads, group, queries, keys, depth, value_depth;
	enum layout query_layout, key_layout, value_layout;
	enum masking masking;
	float hidden; /* what the mask has for a hidden key */
	float cap;
	bool folds_group; /* into the queries, and does not repeat the keys */
	bool selects; /* with truth values, and does not add */
	bool has_half_caches;
	bool guards_nan; /* with zeros, after the softmax */
	enum flaw flaw;
};

/* An input in that layout, as [batch, heads, tokens, depth]. */
static int operand(struct net *net, enum layout layout, int32_t batch, int32_t heads,
		   int32_t tokens, int32_t depth, bool is_half)
{
	static const int32_t orders[LAYOUTS][4] = {
		[TOKENS_FIRST] = { 0, 2, 1, 3 },
		[HEADS_FIRST] = { 0, 1, 2, 3 },
		[TOKENS_LAST] = { 0, 1, 3, 2 },
		[HEADS_LAST] = { 0, 3, 1, 2 },
	};
	const int32_t wanted[] = { batch, heads, tokens, depth };
	int32_t dims[4];
	int x;

	for (size_t i = 0; i < 4; i++)
		dims[orders[layout][i]] = wanted[i];
	if (is_half)
		x = net_op(
			net, "CAST",
			LIST(net_input(net, TENSOR(FLOAT16, dims[0], dims[1], dims[2], dims[3]))),
			TENSOR(FLOAT32), NULL);
	else
		x = float_input(net, (struct int_list){ dims, 4 });
	return float_with_list(net, "TRANSPOSE", x, (struct int_list){ orders[layout], 4 });
}

static int cache(struct net *net, const struct form *form, enum layout layout, int32_t depth)
{
	const int32_t batch = form->batch, heads = form->heads, keys = form->keys;
	int x = operand(net, layout, batch, heads, keys, depth,
			form->has_half_caches && random_int(0, 3));

	if (form->folds_group)
		return x;
	x = float_with_list(net, "RESHAPE", x, LIST(batch, heads, 1, keys, depth));
	if (random_int(0, 1))
		x = float_with_list(net, "TILE", x, LIST(1, 1, form->group, 1, 1));
	else
		x = float_with_list(net, "BROADCAST_TO", x,
				    LIST(batch, heads, form->group, keys, depth));
	return float_with_list(net, "RESHAPE", x, LIST(batch, heads * form->group, keys, depth));
}

static bool is_hidden(const struct form *form, int32_t query, int32_t key)
{
	const int32_t position = form->keys * 2 / 3 - form->queries / 2 + query;

	switch (form->masking) {
	case PADDING:
		return key < form->keys / 4 || key > form->keys / 2;
	case WINDOW:
		return key && (key > position || key < position - 9);
	case HIDDEN_ROWS:
		return query % 5 == 0 || key > position;
	default:
		return key > MAX(position, 0);
	}
}

static int constant_mask(struct net *net, const struct form *form, bool hides)
{
	const int32_t rows = form->masking == PADDING ? 1 : form->queries;
	float *biases = calloc((size_t)rows * form->keys, sizeof(float));
	int mask;

	assert_non_null(biases);
	for (int32_t i = 0; i < rows * form->keys; i++) {
		const bool hidden = is_hidden(form, i / form->keys, i % form->keys);

		if (form->selects)
			((uint8_t *)biases)[i] = hidden == hides;
		else
			biases[i] = hidden ? form->hidden : 0;
	}
	mask = net_constant(net,
			    form->selects ? TENSOR(BOOL, rows, form->keys) :
					    TENSOR(FLOAT32, rows, form->keys),
			    biases);
	free(biases);
	return mask;
}

static int apply_mask(struct net *net, const struct form *form, int scores)
{
	const bool swaps = random_int(0, 1);
	int mask, fill;

	if (form->masking == UNMASKED)
		return scores;
	if (form->masking == RANDOM_BIAS)
		mask = float_input(net,
				   LIST(form->batch, random_pick(1, form->heads * form->group),
					form->queries, random_pick(1, form->keys, form->keys)));
	else if (form->masking == RANDOM_TRUTHS)
		mask = net_input(net, TENSOR(BOOL, form->queries, random_pick(1, form->keys)));
	else
		mask = constant_mask(net, form, swaps);
	if (!form->selects)
		return float_binary(net, "ADD", swaps ? mask : scores, swaps ? scores : mask);
	fill = float_scalar(net, form->hidden);
	return net_op(net, "SELECT_V2", LIST(mask, swaps ? fill : scores, swaps ? scores : fill),
		      TENSOR(FLOAT32), NULL);
}

static int multiply(struct net *net, int a, int b, bool adj_x, bool adj_y)
{
	return net_op(net, "BATCH_MATMUL", LIST(a, b), TENSOR(FLOAT32),
		      PARAMS({ "adj_x", adj_x }, { "adj_y", adj_y }));
}

static int swap_last_axes(struct net *net, int x)
{
	return float_with_list(net, "TRANSPOSE", x, LIST(0, 1, 3, 2));
}

static int fold_group(struct net *net, const struct form *form, int x)
{
	if (!form->folds_group)
		return x;
	return float_with_list(net, "RESHAPE", x,
			       LIST(form->batch, form->heads, form->group * form->queries, -1));
}

static int unfold_group(struct net *net, const struct form *form, int x)
{
	return float_with_list(net, "RESHAPE", x,
			       LIST(form->batch, form->heads * form->group, form->queries, -1));
}

static int scores_of(struct net *net, const struct form *form)
{
	int query = operand(net, form->query_layout, form->batch, form->heads * form->group,
			    form->queries, form->depth, false);
	int key = cache(net, form, form->key_layout, form->depth), scores;

	query = fold_group(net, form, float_with_scalar(net, "MUL", query, 1.5f));
	if (random_int(0, 1))
		scores = multiply(net, query, key, false, true);
	else if (random_int(0, 1))
		scores = multiply(net, query,
				  swap_last_axes(net, float_with_scalar(net, "MUL", key, 0.7f)),
				  false, false);
	else
		scores = swap_last_axes(net, multiply(net, key, query, false, true));
	scores = float_with_scalar(net, "DIV", unfold_group(net, form, scores),
				   sqrtf((float)form->depth) / 4);
	if (form->cap != 0)
		scores = float_with_scalar(net, "MUL", float_unary(net, "TANH", scores), form->cap);
	return scores;
}

static int weights_of(struct net *net, const struct form *form)
{
	int x = scores_of(net, form);

	if (form->flaw == SCORES_ARE_OUTPUT)
		net_output(net, x);
	if (form->flaw == SCORES_ARE_CLAMPED)
		x = float_unary(net, "RELU", x);
	x = apply_mask(net, form, x);
	if (form->flaw == MASK_IS_SCALED)
		x = float_with_scalar(net, "MUL", x, 2);
	if (form->flaw == SOFTMAX_OVER_QUERIES)
		x = swap_last_axes(net, x);
	x = net_op(net, "SOFTMAX", LIST(x), TENSOR(FLOAT32),
		   PARAMS({ "beta", form->masking == UNMASKED ? 0.5 : 1 }));
	if (form->flaw == SOFTMAX_OVER_QUERIES)
		x = swap_last_axes(net, x);
	if (form->flaw == WEIGHTS_ARE_OUTPUT)
		net_output(net, x);
	if (form->guards_nan || form->flaw == NAN_BECOMES_ONE)
		x = net_op(net, "SELECT_V2",
			   LIST(net_op(net, "IS_NAN", LIST(x), TENSOR(BOOL), NULL),
				float_scalar(net, form->flaw == NAN_BECOMES_ONE), x),
			   TENSOR(FLOAT32), NULL);
	return form->flaw == WEIGHTS_ARE_SCALED ? float_with_scalar(net, "MUL", x, 2) : x;
}

static int attention(struct net *net, const struct form *form)
{
	const int weights = fold_group(net, form, weights_of(net, form));
	const int values = cache(net, form, form->value_layout, form->value_depth);
	int x;

	if (random_int(0, 3))
		x = multiply(net, weights, values, false, false);
	else
		x = swap_last_axes(net, multiply(net, values, weights, true, true));
	x = unfold_group(net, form, x);
	return float_with_list(net, "TRANSPOSE", x,
			       random_int(0, 3) ? LIST(0, 2, 1, 3) : LIST(0, 3, 1, 2));
}

static struct form random_form(int32_t queries)
{
	static const float hidden[] = { -INFINITY, -FLT_MAX, -1e30f, -1e9f, -100 };
	struct form form = {
		.batch = random_pick(1, 1, 2),
		.heads = random_int(1, 2),
		.group = random_int(1, 4),
		.queries = queries,
		.keys = random_int(2, random_pick(20, 150, 450)),
		.depth = random_pick(random_int(1, 70), 16, 64),
		.value_depth = random_pick(random_int(1, 70), 32, 64),
		.query_layout = random_int(0, LAYOUTS - 1),
		.key_layout = random_int(0, HEADS_LAST - 1),
		.value_layout = random_int(0, HEADS_LAST - 1),
		.masking = random_int(0, MASKINGS - 1),
		.hidden = hidden[random_int(0, ARRAY_SIZE(hidden) - 1)],
		.cap = random_int(0, 3) ? 0 : 3,
		.folds_group = random_int(0, 1),
		.has_half_caches = !random_int(0, 3),
		.guards_nan = random_int(0, 1),
	};

	form.selects =
		form.masking == RANDOM_TRUTHS || (form.masking > RANDOM_TRUTHS && random_int(0, 1));
	return form;
}

static void check_form(const struct form *form, const char *kernel)
{
	struct net *net = net_create();

	expect_fused(net, attention(net, form), kernel);
}

static void few_queries(void **state)
{
	for (int round = 0; round < cases(200); round++) {
		struct form form = random_form(random_int(1, 2));

		check_form(&form, "decode_attention");
	}
}

static void many_queries(void **state)
{
	for (int round = 0; round < cases(80); round++) {
		struct form form = random_form(random_int(9, random_pick(20, 20, 110)));

		form.keys = MIN(form.keys, 8000 / form.queries);
		check_form(&form, "flash_attention");
	}
}

static void guarded_rows_that_see_nothing_give_zeros(void **state)
{
	for (int round = 0; round < cases(20); round++) {
		struct form form = random_form(round % 2 ? 2 : 21);

		form.masking = HIDDEN_ROWS;
		form.hidden = -INFINITY;
		form.guards_nan = true;
		check_form(&form, round % 2 ? "decode_attention" : "flash_attention");
	}
}

/* A dynamic-range layer that gives its input back, as it has rounded it. */
static int round_rows(struct net *net, int x, int32_t width)
{
	static int8_t identity[70 * 70];

	for (int32_t i = 0; i < width * width; i++)
		identity[i] = (int8_t)(i % (width + 1) == 0);
	return net_op(net, "FULLY_CONNECTED",
		      LIST(float_with_list(net, "RESHAPE", x, LIST(-1, width)),
			   net_constant(net, QUANT(INT8, 1, 0, width, width), identity)),
		      TENSOR(FLOAT32), PARAMS({ "quantize_input", 1 }));
}

static void what_the_next_layer_rounds_keeps_8_bits(void **state)
{
	size_t on_tiles = 0;
	bool has_tiles = false;

	for (int round = 0; round < cases(40); round++) {
		struct form form = random_form(random_int(9, random_pick(20, 110)));
		struct net *net = net_create();

		form.keys = MIN(form.keys, 8000 / form.queries);
		form.key_layout = random_int(0, LAYOUTS - 1);
		form.value_layout = random_int(0, LAYOUTS - 1);
		/* NaN would spread through the rounded row. */
		form.hidden = -1e9f;
		net->tolerance = 0.015f;
		net_output(net, round_rows(net, attention(net, &form), form.value_depth));
		for (size_t isa = 0; npu_isa_name(isa); isa++) {
			net_compare(net, &NPU_INIT(npu_plan_options, .backends = "cpu",
						   .isa = npu_isa_name(isa)));
			has_tiles |= !strcmp(npu_isa_name(isa), "amx");
			for (size_t i = 0; i < npu_plan_workload_count(net->plan); i++) {
				struct npu_workload_info info = NPU_INIT(npu_workload_info);

				assert_ok(npu_plan_workload_info(net->plan, i, &info));
				on_tiles += !strcmp(info.kernel, "flash_attention_bf16_amx");
			}
		}
		net_destroy(net);
	}
	assert_true(has_tiles ? on_tiles > (size_t)cases(40) / 4 : !on_tiles);
}

static void caches_with_no_contiguous_axis(void **state)
{
	for (int round = 0; round < cases(20); round++) {
		struct form form = random_form(random_int(1, 3));

		form.heads = 2;
		*(round % 2 ? &form.key_layout : &form.value_layout) = HEADS_LAST;
		check_form(&form, "flash_attention");
	}
}

/* One projection holds the queries, keys and values, and the mask is repeated for each head. */
static void operands_in_one_tensor(void **state)
{
	struct net *net = net_create();
	const int all = float_with_list(net, "TRANSPOSE", float_input(net, LIST(2, 19, 3, 4, 8)),
					LIST(2, 0, 3, 1, 4));
	const int mask = float_input(net, LIST(1, 19, 19));
	int parts[3], x;

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		parts[i] = net_tensor(net, TENSOR(FLOAT32));
	assert_ok(net_try_op(net, "UNPACK", LIST(all), (struct int_list){ parts, 3 }, NULL));
	x = float_binary(net, "ADD", multiply(net, parts[0], parts[1], false, true),
			 float_concat(net, LIST(mask, mask, mask, mask), 0));
	x = net_op(net, "SOFTMAX", LIST(x), TENSOR(FLOAT32), PARAMS({ "beta", 1 }));
	expect_fused(net, multiply(net, x, parts[2], false, false), "flash_attention");
}

static void near_misses(void **state)
{
	for (enum flaw flaw = NO_FLAW + 1; flaw < FLAWS; flaw++) {
		struct form form = random_form(12);
		struct net *net = net_create();

		form.keys = form.queries;
		form.masking = RANDOM_BIAS;
		form.selects = false;
		form.flaw = flaw;
		expect_unfused(net, attention(net, &form), "attention");
	}
}

static void other_back_ends_get_the_plain_operators(void **state)
{
	const struct form form = random_form(12);
	struct net *net = net_create();

	net_output(net, attention(net, &form));
	net_plan(net, &NPU_INIT(npu_plan_options, .backends = "ref"));
	assert_non_null(strstr(net_workloads(net), " SOFTMAX "));
	net_plan(net, &NPU_INIT(npu_plan_options, .backends = "npu,cpu", .device = "/dev/null"));
	assert_int_equal(npu_plan_workload_count(net->plan), 1);
	net_destroy(net);
}

/* The cache ends, at a page that faults, with the last key that any query sees. */
static void check_short_cache(int32_t queries, const char *isa)
{
	const struct form form = {
		.batch = 1,
		.heads = 1,
		.group = 3,
		.queries = queries,
		.keys = 40,
		.depth = 20,
		.value_depth = 20,
		.masking = PADDING,
		.hidden = -FLT_MAX,
	};
	const size_t row = form.depth * sizeof(float), bytes = (form.keys / 2 + 1) * row;
	float *seen = guarded_alloc(bytes, false);
	struct net *net = net_create();
	const float *out;

	for (size_t i = 0; i < bytes / sizeof(float); i++)
		seen[i] = 0.25f;
	net_output(net, attention(net, &form));
	net_plan(net, &NPU_INIT(npu_plan_options, .backends = "cpu", .isa = isa));
	for (size_t i = 1; i <= 2; i++)
		assert_ok(npu_runner_bind_input(net->runner, i, seen, form.keys * row));
	assert_ok(npu_runner_run(net->runner));
	out = npu_runner_output(net->runner, 0);
	for (int32_t i = 0; i < form.group * queries * form.value_depth; i++)
		assert_float_equal(out[i], 0.25f, 1e-6);
	net_destroy(net);
	guarded_free(seen, bytes);
}

static void hidden_keys_are_not_read(void **state)
{
	for (size_t isa = 0; npu_isa_name(isa); isa++) {
		check_short_cache(1, npu_isa_name(isa));
		check_short_cache(30, npu_isa_name(isa));
	}
}

#define STRIDES(operand, ...)                                 \
	{                                                     \
		.name = (operand), .list = INTS(__VA_ARGS__), \
		.list_count = LIST(__VA_ARGS__).count         \
	}

static void check_refusal(struct npu_param flaw, const char *text)
{
	struct net *net = net_create();
	const int x = float_input(net, LIST(4, 8));

	net_output(net, net_op(net, "ATTENTION", LIST(x, x, x), TENSOR(FLOAT32),
			       PARAMS(STRIDES("loops", 4, 8, 8, 4), STRIDES("shape", 4, 8),
				      STRIDES("query_strides", 0, 1, 0, 8),
				      STRIDES("key_strides", 8, 1, 0, 0),
				      STRIDES("value_strides", 8, 0, 1, 0),
				      STRIDES("output_strides", 0, 0, 1, 8), flaw)));
	assert_refused(net_try_plan(net, NULL), -EINVAL, text);
	net_destroy(net);
}

static void bad_strides_are_refused(void **state)
{
	check_refusal((struct npu_param){ .name = "key_offset", .value = 1 }, "lead outside");
	check_refusal((struct npu_param){ .name = "key_offset", .value = -1 }, "lead outside");
	check_refusal((struct npu_param)STRIDES("key_strides", 8, 1, 0), "3 strides for 4 loops");
	check_refusal((struct npu_param)STRIDES("key_strides", -8, 1, 0, 0), "the stride -8");
	check_refusal((struct npu_param)STRIDES("query_strides", 1, 1, 0, 0), "the stride 1");
	check_refusal((struct npu_param)STRIDES("output_strides", 0, 0, 1, 7), "each element");
	check_refusal((struct npu_param)STRIDES("loops", 4, 8, 8, 0), "a loop's length");
}

/* An argument is a pattern for the tests to run. */
int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(few_queries),
		cmocka_unit_test(many_queries),
		cmocka_unit_test(guarded_rows_that_see_nothing_give_zeros),
		cmocka_unit_test(what_the_next_layer_rounds_keeps_8_bits),
		cmocka_unit_test(caches_with_no_contiguous_axis),
		cmocka_unit_test(operands_in_one_tensor),
		cmocka_unit_test(near_misses),
		cmocka_unit_test(other_back_ends_get_the_plain_operators),
		cmocka_unit_test(hidden_keys_are_not_read),
		cmocka_unit_test(bad_strides_are_refused),
	};

	cmocka_set_test_filter(argv[1]);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
