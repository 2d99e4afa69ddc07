// SPDX-License-Identifier: MIT
/* The layers of transformers, written with plain operators. */
#include <math.h>
#include <string.h>

#include "families.h"
#include "graph/types.h"
#include "kernels/macros.h"

#define MAX_SCALES 8192
#define ROUNDED_TOLERANCE 2e-2f

struct weight_form {
	enum npu_type type;
	uint32_t block_length;
};

static const struct weight_form forms[] = {
	{ NPU_TYPE_INT4, 32 },	 { NPU_TYPE_INT8, 0 },	{ NPU_TYPE_FLOAT16, 0 },
	{ NPU_TYPE_UINT4, 16 },	 { NPU_TYPE_INT4, 0 },	{ NPU_TYPE_INT2, 8 },
	{ NPU_TYPE_FLOAT32, 0 }, { NPU_TYPE_INT8, 64 },
};

static int add_float(struct net *net, const char *name, struct int_list inputs)
{
	return net_op(net, name, inputs, TENSOR(FLOAT32), NULL);
}

static int add_scalar(struct net *net, float value)
{
	return net_constant(net, TENSOR(FLOAT32, 1), &value);
}

static int add_dense(struct net *net, int in, struct weight_form form, int32_t columns,
		     int32_t depth, bool may_round)
{
	struct npu_tensor_info info = TENSOR(FLOAT32, columns, depth);
	static uint16_t halves[2 * MAX_SCALES];
	static float scales[MAX_SCALES];

	for (size_t i = 0; i < MAX_SCALES; i++) {
		halves[i] = (uint16_t)(random_int(0x2000, 0x27ff) | random_int(0, 1) << 15);
		halves[MAX_SCALES + i] = halves[i];
		scales[i] = random_float(0.001f, 0.002f);
	}
	if (form.block_length)
		assert_in_range(columns * DIV_ROUND_UP(depth, (int32_t)form.block_length), 1,
				ARRAY_SIZE(halves));
	info.type = form.type;
	if (form.block_length)
		info = in_blocks(info, form.block_length, halves);
	else if (form.type != NPU_TYPE_FLOAT16 && form.type != NPU_TYPE_FLOAT32)
		info = quantized(info, (uint32_t)columns, 0, scales, NULL);
	return net_op(net, "FULLY_CONNECTED",
		      LIST(in, net_constant(net, info, NULL),
			   net_constant(net, TENSOR(FLOAT32, columns), NULL)),
		      TENSOR(FLOAT32), PARAMS({ "quantize_input", may_round }));
}

/* The second layer's rows may be halves. */
void narrow_weights(long number)
{
	const struct weight_form form = forms[number % ARRAY_SIZE(forms)];
	const int32_t depth = random_pick(37, 64), inner = random_pick(9, 32);
	const bool may_round = random_int(0, 1), is_halved = !random_int(0, 2);
	struct net *net = net_create();
	int x = net_input(net, TENSOR(FLOAT32, 4 + random_size(30), depth));

	start_case(number);
	x = add_dense(net, x, form, inner, depth, may_round);
	net_output(net, add_dense(net, x, form, random_size(70), inner, may_round));
	if (is_halved || (may_round && device->traits.has_mma))
		net->tolerance = ROUNDED_TOLERANCE;
	check_with(net, is_halved ? NPU_PLAN_FP16 : 0, device->traits.has_mma ? "mma" : "gemm");
}

/* Products of the same rows are one launch. On tensor cores, long rows pass through stages. */
void projections(long number)
{
	const struct weight_form form = forms[number % ARRAY_SIZE(forms)];
	const bool may_round = number % 3 == 1 && !type_traits(form.type)->is_float;
	const bool is_halved = number % 3 == 2;
	/* Only stages need the size, which costs a simulator dearly. */
	const bool is_large = !is_simulated || number % 7 % 2;
	const int32_t depth =
		(is_halved || may_round ? 32 : 16) * (is_large ? random_int(8, 10) : 1);
	const int32_t columns = is_simulated ? (is_large ? 64 : 12) : random_pick(100, 128, 400);
	const bool has_lines = !(form.block_length % 32);
	const bool is_staged = is_halved || may_round ? has_lines : form.type == NPU_TYPE_FLOAT32;
	const char *kernels = "map+gemm";
	struct net *net = net_create();
	int x = net_input(net, TENSOR(FLOAT32, 7 + random_size(is_simulated ? 20 : 300), depth));

	start_case(number);
	device->traits.specialises = true;
	device->traits.compute_units = 1;
	x = add_float(net, "NEG", LIST(x));
	/* Emulated tensor cores are slow. */
	for (long i = is_simulated && device->traits.has_mma; i < 2 + number % 4 / 2; i++)
		net_output(net, add_dense(net, x, form, columns, depth, may_round));
	if (is_halved || (may_round && device->traits.has_mma))
		net->tolerance = ROUNDED_TOLERANCE;
	if (device->traits.has_mma)
		kernels = is_staged ? "map+staged" : "map+mma";
	check_with(net, is_halved ? NPU_PLAN_FP16 : 0, kernels);
	assert_int_equal(launches_of_last_check, 2);
}

static int add_mean(struct net *net, int x, struct int_list axes)
{
	return net_op(net, "MEAN", LIST(x, net_ints(net, axes)), TENSOR(FLOAT32),
		      PARAMS({ "keep_dims", 1 }));
}

static int add_norm(struct net *net, int x, struct int_list axes, bool subtracts_mean)
{
	int squares;

	if (subtracts_mean)
		x = add_float(net, "SUB", LIST(x, add_mean(net, x, axes)));
	squares = add_mean(net, add_float(net, "MUL", LIST(x, x)), axes);
	squares = add_float(net, "ADD", LIST(squares, add_scalar(net, 1e-5f)));
	return add_float(net, "MUL", LIST(x, add_float(net, "RSQRT", LIST(squares))));
}

static int add_channel_step(struct net *net, const char *name, int x, int32_t channels)
{
	return add_float(net, name, LIST(x, net_constant(net, TENSOR(FLOAT32, channels), NULL)));
}

/* A norm's result goes to a product that rounds, and as it is to a residual sum. */
void rounded_copies(long number)
{
	const int32_t width = random_pick(32, 50), rows = 4 + random_size(30);
	struct net *net = net_create();
	int x = add_norm(net, net_input(net, TENSOR(FLOAT32, rows, width)), LIST(1), true), y;

	start_case(number);
	y = add_dense(net, x, forms[1], width, width, true);
	/* The product adds so little that a rounded residual would show. */
	y = add_float(net, "MUL", LIST(y, add_scalar(net, 0.01f)));
	net_output(net, add_float(net, "ADD", LIST(x, y)));
	net->tolerance = 1e-4f;
	check_with(net, 0, device->traits.has_mma ? "norm+mma" : "norm+gemm");
}

/* Split in two for tensor cores, an infinite weight or input must not become NaN. */
void infinite_factors(long number)
{
	enum {
		ROWS = 8,
		DEPTH = 128,
		COLUMNS = 64
	};
	static float in[ROWS * DEPTH], weights[COLUMNS * DEPTH];
	const int32_t columns = number % 2 ? COLUMNS : 4;
	struct net *net = net_create();
	int x = net_input(net, TENSOR(FLOAT32, ROWS, DEPTH));
	const float *out;

	start_case(number);
	for (size_t i = 0; i < ARRAY_SIZE(weights); i++)
		weights[i] = in[i % ARRAY_SIZE(in)] = 2;
	weights[DEPTH + random_int(0, DEPTH - 1)] = INFINITY;
	in[2 * DEPTH + random_int(0, DEPTH - 1)] = INFINITY;
	net_output(net,
		   add_float(net, "FULLY_CONNECTED",
			     LIST(x, net_constant(net, TENSOR(FLOAT32, columns, DEPTH), weights))));
	net_plan(net, &NPU_INIT(npu_plan_options, .backends = "gpu", .flags = NPU_PLAN_STRICT));
	out = net_run(net, in);
	for (int32_t i = 0; i < ROWS * columns; i++)
		assert_true(out[i] ==
			    (i / columns == 2 || i % columns == 1 ? INFINITY : 4 * DEPTH));
	net_destroy(net);
}

/* A gated MLP with its norm and its residual sum, and then three projections, are three launches.
 */
void few_rows(long number)
{
	const struct weight_form form = forms[number % ARRAY_SIZE(forms)];
	const int32_t width = random_pick(21, 64, 96), inner = random_pick(7, 40, 290);
	struct net *net = net_create();
	int in = net_input(net, TENSOR(FLOAT32, random_pick(1, 1, 3, 4), width)), x, gate;

	start_case(number);
	/* Idle work-items cost a simulator as much as others. */
	if (is_simulated)
		device->traits.group_size = MIN_GROUP_SIZE;
	x = add_channel_step(net, "MUL", add_norm(net, in, LIST(1), false), width);
	gate = add_dense(net, x, form, inner, width, false);
	gate = add_float(net, "MUL", LIST(gate, add_float(net, "LOGISTIC", LIST(gate))));
	x = add_float(net, "MUL", LIST(gate, add_dense(net, x, form, inner, width, false)));
	x = add_float(net, "ADD", LIST(in, add_dense(net, x, form, width, inner, false)));
	for (int i = 0; i < 3; i++)
		net_output(net, add_dense(net, x, form, random_size(30), width, false));
	check_with(net, 0, "matvec");
	assert_int_equal(launches_of_last_check, 3);
}

/* Rows that may be rounded keep 16 bits. The weights have one scale for a block or a column. */
void rounded_rows(long number)
{
	const struct weight_form form = forms[number % 2 * 4];
	const int32_t depth = random_pick(512, 533, 1100);
	struct net *net = net_create();
	int x = net_input(net, TENSOR(FLOAT32, random_int(1, 2), depth));

	start_case(number);
	device->traits.specialises = true;
	device->traits.group_size = MIN_GROUP_SIZE;
	net_output(net, add_dense(net, x, form, random_pick(7, 16), depth, true));
	net->tolerance = 2e-4f;
	check_with(net, 0, "matvec");
}

static int add_mask(struct net *net, int scores, int32_t queries, int32_t keys)
{
	static float added[64 * 700];
	const float hidden = random_int(0, 1) ? -INFINITY : -3e38f;

	if (random_int(0, 1))
		return add_float(net, "SELECT_V2",
				 LIST(net_input(net, TENSOR(BOOL, queries, keys)), scores,
				      add_scalar(net, -1e9f)));
	for (int32_t i = 0; i < queries * keys; i++)
		added[i] = i % keys > keys / 3 + i / keys ? hidden : random_float(-1, 1);
	return add_float(net, "ADD",
			 LIST(scores, net_constant(net, TENSOR(FLOAT32, queries, keys), added)));
}

/* Query heads share keys in groups, and either cache may be transposed. */
void attention(long number)
{
	const bool suits_flash = number % 7 % 2, is_decoding = number % 3 == 2;
	const bool is_halved = suits_flash && number % 4 != 3;
	const int32_t queries = is_decoding ? 1 : 8 + random_size(30);
	const int32_t keys =
		1 + (is_decoding ? random_int(1, 690) : random_size(suits_flash ? 100 : 690));
	const int32_t heads = random_size(2);
	const int32_t depth = suits_flash ? random_pick(16, 32, 48, 64) : random_pick(6, 8, 16);
	const int32_t value_depth = suits_flash ? random_pick(16, 32, 64) : random_pick(3, 8, 20);
	const char *kernel = "attention";
	const bool turns_keys = random_int(0, 3), turns_values = !random_int(0, 3);
	struct net *net = net_create();
	int x = net_input(net, TENSOR(FLOAT32, heads, random_size(3), queries, depth));
	int k = net_input(net, TENSOR(FLOAT32, heads, 1, turns_keys ? keys : depth,
				      turns_keys ? depth : keys));
	int v = net_input(net, TENSOR(FLOAT32, heads, 1, turns_values ? value_depth : keys,
				      turns_values ? keys : value_depth));

	start_case(number);
	if (is_decoding && device->traits.specialises) {
		device->traits.compute_units = 132;
		kernel = "query";
	} else if (!is_decoding && device->traits.has_mma) {
		kernel = "flash";
	}
	/* What a launch computes may be stored as halves. */
	if (random_int(0, 1)) {
		k = add_float(net, "NEG", LIST(k));
		v = add_float(net, "NEG", LIST(v));
	}
	x = net_op(net, "BATCH_MATMUL", LIST(x, k), TENSOR(FLOAT32),
		   PARAMS({ "adj_y", turns_keys }));
	if (!random_int(0, 3))
		x = add_float(net, "MUL",
			      LIST(add_float(net, "TANH", LIST(x)), add_scalar(net, 3)));
	if (random_int(0, 3))
		x = add_mask(net, x, queries, keys);
	x = net_op(net, "SOFTMAX", LIST(x), TENSOR(FLOAT32), PARAMS({ "beta", 1 }));
	net_output(net, net_op(net, "BATCH_MATMUL", LIST(x, v), TENSOR(FLOAT32),
			       PARAMS({ "adj_y", turns_values })));
	if (is_halved)
		net->tolerance = 3e-3f;
	check_with(net, is_halved ? NPU_PLAN_FP16 : 0, NULL);
	assert_non_null(strstr(kernels_of_last_check, kernel));
}

/* The first keys, some in the middle and the last are hidden from all queries, and hold rubbish. */
void unused_cache(long number)
{
	enum {
		QUERIES = 9,
		KEYS = 41,
		DEPTH = 16
	};
	static float mask[QUERIES * KEYS], cache[KEYS * DEPTH], expected[QUERIES * DEPTH];
	const int32_t queries = number % 3 == 2 ? 1 : QUERIES, first = random_int(0, 17);
	const int32_t hole = first + 2, end = random_int(hole + QUERIES + 2, KEYS - 1);
	const float hidden = number / 2 % 2 ? -INFINITY : -3e38f;
	const bool is_halved = number % 4 == 1;
	struct net *net = net_create();
	const int kept = net_input(net, TENSOR(FLOAT32, 1, KEYS, DEPTH));
	int x = net_constant(net, TENSOR(FLOAT32, 1, queries, DEPTH), NULL);

	start_case(number);
	device->traits.compute_units = 132;
	for (int32_t i = 0; i < queries * KEYS; i++) {
		const int32_t key = i % KEYS;

		mask[i] = key < first || key == hole || key > end - queries + i / KEYS ? hidden : 0;
	}
	x = net_op(net, "BATCH_MATMUL", LIST(x, kept), TENSOR(FLOAT32), PARAMS({ "adj_y", 1 }));
	x = add_float(net, "ADD", LIST(x, net_constant(net, TENSOR(FLOAT32, queries, KEYS), mask)));
	x = net_op(net, "SOFTMAX", LIST(x), TENSOR(FLOAT32), PARAMS({ "beta", 1 }));
	net_output(net, add_float(net, "BATCH_MATMUL", LIST(x, kept)));
	random_fill(cache, NPU_TYPE_FLOAT32, ARRAY_SIZE(cache));
	net_plan(net, NULL);
	memcpy(expected, net_run(net, cache), sizeof(float) * queries * DEPTH);

	for (int32_t i = 0; i < KEYS * DEPTH; i++)
		if (mask[(queries - 1) * KEYS + i / DEPTH] < 0 && random_int(0, 1))
			cache[i] = random_int(0, 1) ? NAN : -INFINITY;
	net_plan(net, &NPU_INIT(npu_plan_options, .backends = "gpu",
				.flags = NPU_PLAN_STRICT | (is_halved ? NPU_PLAN_FP16 : 0)));
	assert_floats_match(net_run(net, cache), expected, (size_t)queries * DEPTH,
			    is_halved ? 3e-3f : 1e-4f, "the output");
	net_destroy(net);
}

/* A layer of one token, whose residual sum goes on. */
static int add_layer(struct net *net, int in, int32_t heads, int32_t depth, int32_t keys)
{
	const int32_t width = heads * depth;
	const struct npu_tensor_info real = TENSOR(FLOAT32);
	const int caches[] = { net_input(net, TENSOR(FLOAT32, heads, keys, depth)),
			       net_input(net, TENSOR(FLOAT32, heads, keys, depth)) };
	int x = add_dense(net, add_norm(net, in, LIST(1), false), forms[0], width, width, false);
	int k;

	x = net_op(net, "RESHAPE", LIST(x, net_ints(net, LIST(heads, 1, depth))), real, NULL);
	k = net_op(net, "DYNAMIC_UPDATE_SLICE",
		   LIST(caches[0], x, net_ints(net, LIST(0, keys / 2, 0))), real, NULL);
	x = net_op(net, "BATCH_MATMUL", LIST(add_float(net, "NEG", LIST(x)), k), real,
		   PARAMS({ "adj_y", 1 }));
	x = net_op(net, "SOFTMAX", LIST(x), real, PARAMS({ "beta", 1 }));
	x = add_float(net, "BATCH_MATMUL", LIST(x, caches[1]));
	x = net_op(net, "RESHAPE", LIST(x, net_ints(net, LIST(1, width))), real, NULL);
	return add_float(net, "ADD", LIST(in, add_dense(net, x, forms[0], width, width, false)));
}

/* A launch starts at each attention. */
void relays(long number)
{
	const int32_t heads = random_int(1, 3), depth = random_pick(32, 64);
	const int32_t keys = random_int(2, 600);
	struct net *net;
	int x;

	/* PoCL starts groups in order too. Oclgrind would call every handover a race. */
	if (!own_traits.has_relays && strcmp(device->platform, "Portable Computing Language") != 0)
		skip();
	net = net_create();
	x = net_input(net, TENSOR(FLOAT32, 1, heads * depth));
	start_case(number);
	device->traits.specialises = device->traits.has_relays = true;
	device->traits.compute_units = 8;
	for (int i = 0; i < 2; i++)
		x = add_layer(net, x, heads, depth, keys);
	check(net, x, NULL);
	assert_non_null(strstr(kernels_of_last_check, "relay"));
	assert_int_equal(launches_of_last_check, 3);
}

/* Of rows, or of groups of channels over all rows. */
void norms(long number)
{
	const int32_t length = random_pick(7, 64, 200), rows = random_size(12);
	const bool has_groups = number % 3 == 2;
	struct net *net = net_create();
	int x = net_input(net, TENSOR(FLOAT32, 2, rows, 3, length));

	start_case(number);
	x = has_groups ? add_norm(net, x, LIST(1, 3), true) :
			 add_norm(net, x, LIST(3), number % 3 == 0);
	if (!has_groups)
		x = add_channel_step(net, "ADD", add_channel_step(net, "MUL", x, length), length);
	check(net, x, "norm");
}
