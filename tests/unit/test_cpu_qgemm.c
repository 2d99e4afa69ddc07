// SPDX-License-Identifier: MIT
/* Float layers with quantised weights, dynamic and weight-only, against ref. */
#include <errno.h>
#include <math.h>
#include <string.h>

#include "graph/types.h"
#include "kernels/half.h"
#include "kernels/macros.h"
#include "support/sweep.h"

#define MAX_CHANNELS 200
#define MAX_DEPTH 1200
#define FLOATS(...) TENSOR(FLOAT32, __VA_ARGS__)

static bool one_in(int32_t odds)
{
	return !random_int(0, odds - 1);
}

static int weights_of(struct net *net, enum npu_type type, struct npu_shape shape, uint32_t axis,
		      uint32_t block_length, bool has_float_scales)
{
	static uint8_t bytes[MAX_CHANNELS * MAX_DEPTH];
	static uint16_t halves[MAX_CHANNELS * MAX_DEPTH / 16];
	static float floats[ARRAY_SIZE(halves)];
	static int32_t zeros[MAX_CHANNELS];
	static float scales[MAX_CHANNELS];
	struct npu_tensor_info info = NPU_INIT(npu_tensor_info, .type = type, .shape = shape);
	size_t elements = 1;

	for (uint32_t i = 0; i < shape.rank; i++)
		elements *= (size_t)shape.dims[i];
	info.bytes = type_bytes(type, elements);
	random_fill(bytes, NPU_TYPE_UINT8, info.bytes);
	/* The largest sums that a kernel must hold. In all channels they could cancel at once. */
	if (one_in(8))
		memset(bytes,
		       type == NPU_TYPE_INT8 ? random_pick(0x80, 0x7f) : random_pick(0x88, 0x77),
		       info.bytes / 2);
	for (size_t i = 0; i < MAX_CHANNELS; i++) {
		scales[i] = random_float(0.001f, 0.01f);
		zeros[i] = type_middle(type);
	}
	/* Powers of two, so that a weight times its scale fits bfloat16. */
	for (size_t i = 0; block_length && i < elements / block_length; i++) {
		floats[i] = ldexpf(one_in(2) ? 1 : -1, random_pick(-6, -7, -8, -17));
		halves[i] = half_from_float(floats[i]);
	}
	if (block_length) {
		info.block_length = block_length;
		info.block_scale_type = has_float_scales ? NPU_TYPE_FLOAT32 : NPU_TYPE_FLOAT16;
		info.block_scales = has_float_scales ? (const void *)floats : halves;
	} else {
		info = quantized(info, one_in(4) ? 1 : (uint32_t)shape.dims[axis], axis, scales,
				 zeros);
	}
	return assert_ok(npu_builder_add_tensor(net->builder, &info, bytes));
}

static int random_weights(struct net *net, enum npu_type type, struct npu_shape shape,
			  uint32_t axis, uint32_t block_length)
{
	return weights_of(net, type, shape, axis, block_length, false);
}

static enum npu_type random_type(void)
{
	return random_pick(NPU_TYPE_INT8, NPU_TYPE_INT4, NPU_TYPE_INT2, NPU_TYPE_UINT8,
			   NPU_TYPE_UINT4, NPU_TYPE_UINT2);
}

/* Integers, with both ends of int8's range among each 16 channels: rounding changes none. */
static int whole_numbers(struct net *net, struct npu_shape shape)
{
	const int32_t depth = shape.dims[shape.rank - 1];
	struct npu_tensor_info info = FLOATS(1);
	float factors[MAX_DEPTH], ends[MAX_DEPTH];
	const float bias = one_in(4) ? 127 : 0;
	int x;

	for (int32_t i = 0; i < depth; i++) {
		factors[i] = i % 16 < 2 || bias ? 0 : 127;
		ends[i] = i % 16 < 2 ? (float)(127 - i % 16 * 254) : bias;
	}
	info.shape = shape;
	x = net_input(net, info);
	x = net_op(net, "MUL", LIST(x, net_constant(net, FLOATS(depth), factors)), info, NULL);
	x = net_op(net, "ADD", LIST(x, net_constant(net, FLOATS(depth), ends)), info, NULL);
	return net_op(net, "ROUND", LIST(x), info, NULL);
}

static const char *last_kernel(const struct net *net)
{
	struct npu_workload_info info = NPU_INIT(npu_workload_info);

	assert_ok(npu_plan_workload_info(net->plan, npu_plan_workload_count(net->plan) - 1, &info));
	return info.kernel;
}

/* Returns on how many instruction sets the kernel's name held the text. */
static size_t compare_everywhere(struct net *net, int output, const char *kernel)
{
	size_t matches = 0;

	net_output(net, output);
	for (size_t isa = 0; npu_isa_name(isa); isa++) {
		net_compare(net, &NPU_INIT(npu_plan_options, .backends = "cpu",
					   .flags = NPU_PLAN_STRICT, .isa = npu_isa_name(isa),
					   .threads = (uint32_t)random_pick(1, 2, 5)));
		matches += strstr(last_kernel(net), kernel) != NULL;
	}
	net_destroy(net);
	return matches;
}

static size_t isa_count(void)
{
	size_t count = 0;

	while (npu_isa_name(count))
		count++;
	return count;
}

static int add_epilogue(struct net *net, int x, int32_t rows, int32_t channels)
{
	if (one_in(3))
		x = net_op(net, "MUL", LIST(net_constant(net, FLOATS(channels), NULL), x),
			   FLOATS(1), NULL);
	if (one_in(3))
		x = net_op(net, "SUB", LIST(x, net_input(net, FLOATS(rows, channels))), FLOATS(1),
			   NULL);
	return x;
}

static void dense_layers(void **state)
{
	for (int i = 0; i < 150; i++) {
		const enum npu_type type = random_type();
		const int32_t block = one_in(3) ? 0 : random_pick(16, 32, 32, 64, 96, 256);
		const int32_t depth =
			block ? block * random_int(1, block > 96 ? 2 : 4) : 4 * random_int(9, 80);
		const int32_t rows = one_in(3) ? 1 : random_int(2, one_in(8) ? 300 : 40);
		const int32_t channels = random_int(1, rows > 40 ? 70 : MAX_CHANNELS);
		const bool is_dynamic = !one_in(3);
		struct net *net = net_create();
		int x = whole_numbers(net, SHAPE(rows, depth));
		const int weights = weights_of(net, type, SHAPE(channels, depth), 0,
					       (uint32_t)block, one_in(2));
		const int bias =
			one_in(2) ? net_constant(net, FLOATS(channels), NULL) : NPU_NO_TENSOR;

		x = net_op(net, "FULLY_CONNECTED", LIST(x, weights, bias), FLOATS(1),
			   PARAMS({ "quantize_input", is_dynamic },
				  { "activation", one_in(4) ? NPU_ACTIVATION_RELU : 0 }));
		x = add_epilogue(net, x, rows, channels);
		/* Plain C has no dynamic kernel. */
		assert_int_equal(compare_everywhere(net, x, is_dynamic ? "dynamic" : "weight_only"),
				 isa_count() - is_dynamic);
	}
}

static void shallow_dense_layers_stay_in_floats(void **state)
{
	for (int i = 0; i < 10; i++) {
		const int32_t depth = 4 * random_int(1, 2), channels = random_int(1, 100);
		struct net *net = net_create();
		int x = whole_numbers(net, SHAPE(random_int(1, 9), depth));
		const int weights =
			random_weights(net, NPU_TYPE_INT8, SHAPE(channels, depth), 0, 0);

		x = net_op(net, "FULLY_CONNECTED", LIST(x, weights), FLOATS(1),
			   PARAMS({ "quantize_input", 1 }));
		assert_int_equal(compare_everywhere(net, x, "f32_"), isa_count() - 1);
	}
}

static void sme_dense_layers(void **state)
{
	if (!cpu_has_isa("sme2"))
		skip();
	for (int i = cases(96); i; i--) {
		const int32_t block = one_in(3) ? 0 : random_pick(16, 32, 32, 64);
		const int32_t depth =
			block ? block * random_int(1, one_in(4) ? 11 : 3) : 4 * random_int(3, 40);
		const int32_t rows = random_int(24, 50);
		const int32_t channels = random_int(1, depth > 128 ? 20 : 90);
		struct net *net = net_create();
		const int x = whole_numbers(net, SHAPE(rows, depth));
		const int weights = weights_of(net, random_type(), SHAPE(channels, depth), 0,
					       (uint32_t)block, one_in(2));
		const int bias =
			one_in(2) ? net_constant(net, FLOATS(channels), NULL) : NPU_NO_TENSOR;
		const int y = net_op(net, "FULLY_CONNECTED", LIST(x, weights, bias), FLOATS(1),
				     PARAMS({ "quantize_input", 1 },
					    { "activation", one_in(4) ? NPU_ACTIVATION_RELU : 0 }));

		net_output(net, add_epilogue(net, y, rows, channels));
		net_compare(net, &NPU_INIT(npu_plan_options, .backends = "cpu",
					   .threads = (uint32_t)random_int(1, 3)));
		assert_non_null(strstr(last_kernel(net), "dynamic_gemm_sme2"));
		net_destroy(net);
	}
}

/* Among whole numbers, a row's outliers are all that rounding could spoil. */
static void outliers_are_not_rounded(void **state)
{
	for (int i = 0; i < 30; i++) {
		const enum npu_type type = random_pick(NPU_TYPE_INT8, NPU_TYPE_INT4, NPU_TYPE_INT2);
		const int32_t block = one_in(2) ? random_pick(32, 64) : 0;
		const int32_t depth = block ? 64 * random_int(6, 9) : 4 * random_int(96, 150);
		/* Fewer rows than AMX takes in bfloat16, whose large values keep only 8 bits. */
		const int32_t rows = random_int(2, 23), channels = random_int(1, 100);
		struct net *net = net_create();
		int x = whole_numbers(net, SHAPE(rows, depth));
		float spikes[MAX_DEPTH] = {};

		for (int32_t count = random_int(1, 7); count; count--)
			spikes[random_int(0, depth / 4 - 1) * 4 + random_int(2, 3)] =
				random_float(9000, 12000) * (one_in(2) ? 1.0f : -1.0f);
		x = net_op(net, "ADD", LIST(x, net_constant(net, FLOATS(depth), spikes)), FLOATS(1),
			   NULL);
		x = net_op(net, "FULLY_CONNECTED",
			   LIST(x, random_weights(net, type, SHAPE(channels, depth), 0,
						  (uint32_t)block)),
			   FLOATS(1), PARAMS({ "quantize_input", 1 }));
		net_output(net, x);
		for (size_t isa = 0; npu_isa_name(isa); isa++) {
			/* AVX2 has 16 bits for such rows, and takes nothing out. */
			net->tolerance = strcmp(npu_isa_name(isa), "avx2") ? 1e-4f : 2e-3f;
			net_compare(net, &NPU_INIT(npu_plan_options, .backends = "cpu",
						   .isa = npu_isa_name(isa),
						   .threads = (uint32_t)random_pick(1, 3)));
		}
		net_destroy(net);
	}
}

static void products_with_a_constant_matrix(void **state)
{
	for (int i = 0; i < 12; i++) {
		const int32_t depth = random_int(2, 150), channels = random_int(1, 90);
		const bool is_by_channel = one_in(2);
		struct net *net = net_create();
		const int x = whole_numbers(net, SHAPE(2, random_int(1, 9), depth));
		const int weights = random_weights(net, random_pick(NPU_TYPE_INT8, NPU_TYPE_UINT8),
						   is_by_channel ? SHAPE(channels, depth) :
								   SHAPE(depth, channels),
						   !is_by_channel, 0);
		const int y = net_op(net, "BATCH_MATMUL", LIST(x, weights), FLOATS(1),
				     PARAMS({ "adj_y", is_by_channel }, { "quantize_input", 1 }));

		assert_int_equal(compare_everywhere(net, y, "dynamic"), isa_count() - 1);
	}
}

/* They are far below float16's range. A dynamic kernel keeps 11 of their bits, and others all. */
static void float32_block_scales(void **state)
{
	static float scales[40 * 8];

	for (size_t i = 0; i < ARRAY_SIZE(scales); i++)
		scales[i] = random_float(-1e-12f, 1e-12f);
	for (int is_dynamic = 0; is_dynamic < 2; is_dynamic++) {
		struct npu_tensor_info info = in_blocks(TENSOR(UINT8, 40, 256), 32, NULL);
		struct net *net = net_create();
		const int x = whole_numbers(net, SHAPE(5, 256));

		info.block_scale_type = NPU_TYPE_FLOAT32;
		info.block_scales = scales;
		/* Each block is off by up to 2^-11, and their sum may be smaller than they are. */
		net->tolerance = is_dynamic ? 2e-3f : 2e-6f;
		assert_int_equal(
			compare_everywhere(net,
					   net_op(net, "FULLY_CONNECTED",
						  LIST(x, net_constant(net, info, NULL)), FLOATS(1),
						  PARAMS({ "quantize_input", is_dynamic })),
					   is_dynamic ? "dynamic" : "weight_only"),
			isa_count() - (size_t)is_dynamic);
	}
}

static void convolutions(void **state)
{
	size_t dynamic = 0;

	for (int i = 0; i < 16; i++) {
		const int32_t inputs = 32 * random_int(2, 4),
			      channels = random_int(100, MAX_CHANNELS);
		const int32_t height = random_int(1, 3), width = random_int(1, 3);
		struct net *net = net_create();
		const int x = whole_numbers(
			net, SHAPE(random_int(1, 2), random_int(1, 4), random_int(1, 5), inputs));
		const int weights = random_weights(net, random_type(),
						   SHAPE(channels, height, width, inputs), 0, 0);
		const int y = net_op(
			net, "CONV_2D", LIST(x, weights), FLOATS(1),
			PARAMS({ "stride_h", random_int(1, 2) }, { "stride_w", random_int(1, 2) },
			       { "dilation_w", random_int(1, 2) }, { "quantize_input", 1 }));

		dynamic += compare_everywhere(net, y, "dynamic");
	}
	assert_true(dynamic >= 8);
}

/* Halves, quarters and so on of whole numbers: each image is exact only on a grid of its own. */
static void rounded_convolutions(void **state)
{
	size_t rounded = 0;

	for (int i = 0; i < 24; i++) {
		const int32_t images = random_int(1, 3), groups = random_pick(1, 1, 1, 2);
		const int32_t inputs = 16 * random_int(2, 4), channels = groups * random_int(1, 50);
		struct net *net = net_create();
		int x = whole_numbers(
			net, SHAPE(images, random_int(3, 12), random_int(3, 12), groups * inputs));

		x = net_op(net, "MUL",
			   LIST(x, net_constant(net, FLOATS(images, 1, 1, 1),
						(float[]){ 1, 0.5f, 0.25f })),
			   FLOATS(1), NULL);
		x = net_op(net, "CONV_2D",
			   LIST(x,
				random_weights(net, NPU_TYPE_INT8,
					       SHAPE(channels, 3, random_int(1, 3), inputs), 0, 0),
				net_constant(net, FLOATS(channels), NULL)),
			   FLOATS(1),
			   PARAMS({ "padding", random_int(0, 1) }, { "stride_h", random_int(1, 2) },
				  { "stride_w", 1 }, { "activation", random_int(0, 1) },
				  { "quantize_input", 1 }));
		rounded += compare_everywhere(net, x, "dynamic_round");
	}
	/* Arm's int16 products seldom beat the other ways. */
	assert_true(rounded >= 8 || !cpu_has_isa("avx2"));
}

/* A byte's steps would be 4 / 254 here, and lose these small inputs altogether. */
static void rounded_convolutions_keep_more_than_a_byte(void **state)
{
	enum {
		SIDE = 12,
		CHANNELS = 64
	};
	static float in[SIDE * SIDE * CHANNELS];
	static int8_t ones[CHANNELS * 3 * 3 * CHANNELS];
	struct net *net = net_create();
	const int x = net_input(net, FLOATS(1, SIDE, SIDE, CHANNELS));
	const int weights = net_constant(net, QUANT(INT8, 1, 0, CHANNELS, 3, 3, CHANNELS),
					 memset(ones, 1, sizeof(ones)));
	const float *out;

	net_output(net, net_op(net, "CONV_2D", LIST(x, weights), FLOATS(1),
			       PARAMS({ "padding", NPU_PADDING_VALID }, { "stride_h", 1 },
				      { "stride_w", 1 }, { "quantize_input", 1 })));
	for (size_t i = 0; i < ARRAY_SIZE(in); i++)
		in[i] = i + 1 < ARRAY_SIZE(in) ? 0.007f : 4;
	net_plan(net, &NPU_INIT(npu_plan_options, .backends = "cpu"));
	out = net_run(net, in);
	assert_true(fabsf(out[0] / (9 * CHANNELS * 0.007f) - 1) < 0.1f);
	net_destroy(net);
}

#define WIDTH 256
#define ROWS 24

/* Its output is its input as the kernel has rounded it. */
static struct net *identity_layer(int32_t rows)
{
	static int8_t identity[WIDTH][WIDTH];
	struct net *net = net_create();
	const int x = net_input(net, FLOATS(rows, WIDTH));

	for (size_t i = 0; i < WIDTH; i++)
		identity[i][i] = 1;
	net_output(net,
		   net_op(net, "FULLY_CONNECTED",
			  LIST(x, net_constant(net, QUANT(INT8, 1, 0, WIDTH, WIDTH), identity)),
			  FLOATS(1), PARAMS({ "quantize_input", 1 })));
	return net;
}

static float random_element(int kind, size_t index)
{
	const float x = random_float(-1, 1) + random_float(-1, 1);

	switch (kind) {
	case 0:
		return fmaxf(x, 0);
	case 1:
		return random_float(-1, 0);
	case 2:
		return index % WIDTH == 7 ? 300 : x;
	case 3:
		return x * 1e-25f;
	case 4:
		return x * 1e15f + 5e15f;
	default:
		return x;
	}
}

/* The squared error of 256 even steps over the row's range and zero, which is what LiteRT takes. */
static double error_of_one_grid(const float *row)
{
	double min = 0, max = 0, error = 0, step;

	for (size_t i = 0; i < WIDTH; i++) {
		min = MIN(min, row[i]);
		max = MAX(max, row[i]);
	}
	step = (max - min) / 255;
	for (size_t i = 0; i < WIDTH; i++)
		error += pow(remainder(row[i], step), 2);
	return error;
}

static void rounding_is_no_coarser_than_one_grid_for_each_row(void **state)
{
	static float in[ROWS * WIDTH];
	struct net *net = identity_layer(ROWS);

	for (size_t isa = 0; npu_isa_name(isa); isa++) {
		net_plan(net,
			 &NPU_INIT(npu_plan_options, .backends = "cpu", .isa = npu_isa_name(isa)));
		for (int kind = 0; kind < 6; kind++) {
			double error = 0, allowed = 0;
			const float *out;

			for (size_t i = 0; i < ARRAY_SIZE(in); i++)
				in[i] = random_element(kind, i);
			out = net_run(net, in);
			for (size_t i = 0; i < ARRAY_SIZE(in); i++)
				error += pow((double)out[i] - in[i], 2);
			for (size_t row = 0; row < ROWS; row++)
				allowed += error_of_one_grid(in + row * WIDTH);
			if (!(sqrt(error) <= 1.1 * sqrt(allowed)))
				fail_msg("%s, kind %d: %g times the error", npu_isa_name(isa), kind,
					 sqrt(error / allowed));
		}
	}
	net_destroy(net);
}

static void a_lone_row_keeps_almost_16_bits(void **state)
{
	struct net *net = identity_layer(1);
	float in[WIDTH];

	for (size_t isa = 0; npu_isa_name(isa); isa++) {
		net_plan(net,
			 &NPU_INIT(npu_plan_options, .backends = "cpu", .isa = npu_isa_name(isa)));
		for (int kind = 0; kind < 6; kind++) {
			double error = 0;
			const float *out;

			for (size_t i = 0; i < WIDTH; i++)
				in[i] = random_element(kind, i);
			out = net_run(net, in);
			for (size_t i = 0; i < WIDTH; i++)
				error += pow((double)out[i] - in[i], 2);
			assert_true(sqrt(error) <= sqrt(error_of_one_grid(in)) / 128);
		}
	}
	net_destroy(net);
}

static void what_is_not_finite_spoils_its_own_row(void **state)
{
	static float in[ROWS][WIDTH] = { { [200] = NAN }, { [3] = -NAN }, { [9] = -INFINITY } };
	struct net *net = identity_layer(ROWS);

	for (size_t isa = 0; npu_isa_name(isa); isa++) {
		const float(*out)[WIDTH];

		net_plan(net,
			 &NPU_INIT(npu_plan_options, .backends = "cpu", .isa = npu_isa_name(isa)));
		out = net_run(net, in);
		assert_true(isnan(out[0][200]) && isnan(out[1][3]) && !isfinite(out[2][9]));
		for (size_t i = 0; i < WIDTH; i++)
			assert_true(out[3][i] == 0);
	}
	net_destroy(net);
}

static void results_do_not_depend_on_the_thread_count(void **state)
{
	static float in[130 * 320], expected[130 * MAX_CHANNELS];
	struct net *net = net_create();
	const int x = net_input(net, FLOATS(130, 320));

	net_output(net, net_op(net, "FULLY_CONNECTED",
			       LIST(x, random_weights(net, NPU_TYPE_INT4, SHAPE(MAX_CHANNELS, 320),
						      0, 32)),
			       FLOATS(1), PARAMS({ "quantize_input", 1 })));
	random_fill(in, NPU_TYPE_FLOAT32, ARRAY_SIZE(in));
	for (uint32_t threads = 1; threads < 8; threads++) {
		net_plan(net, &NPU_INIT(npu_plan_options, .backends = "cpu", .threads = threads));
		if (threads == 1)
			memcpy(expected, net_run(net, in), sizeof(expected));
		assert_memory_equal(net_run(net, in), expected, sizeof(expected));
	}
	net_destroy(net);
}

static void a_tied_embedding_is_read_from_the_packed_weights(void **state)
{
	for (int i = 0; i < 18; i++) {
		const enum npu_type type = random_type();
		const uint32_t block = i % 2 * 32;
		const int32_t words = random_int(18, MAX_CHANNELS);
		const int32_t depth = block ? 96 : 100, ids[] = { 0, 17, words - 1 };
		struct net *net = net_create();
		const int x = net_input(net, TENSOR(INT32, 3));
		const int table = i % 3 ? random_weights(net, type, SHAPE(words, depth), 0, block) :
					  net_constant(net, FLOATS(words, depth), NULL);
		const int rows = net_op(net, "EMBEDDING_LOOKUP", LIST(x, table), FLOATS(1), NULL);
		struct npu_workload_info info = NPU_INIT(npu_workload_info);
		float expected[3 * 100];

		net_output(net, rows);
		net_output(net, net_op(net, "FULLY_CONNECTED", LIST(rows, table), FLOATS(1), NULL));
		net_plan(net, NULL);
		memcpy(expected, net_run(net, ids), 3 * (size_t)depth * sizeof(float));
		for (size_t isa = 0; npu_isa_name(isa); isa++) {
			net_plan(net, &NPU_INIT(npu_plan_options, .backends = "cpu",
						.isa = npu_isa_name(isa)));
			assert_ok(npu_plan_workload_info(net->plan, 0, &info));
			assert_string_equal(info.kernel, "packed_lookup");
			assert_memory_equal(net_run(net, ids), expected,
					    3 * (size_t)depth * sizeof(float));
		}
		*(int32_t *)npu_runner_input(net->runner, 0) = 500;
		assert_refused(npu_runner_run(net->runner), -EINVAL, "id 500");
		net_destroy(net);
	}
}

/* An argument is a pattern for the tests to run. */
int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(dense_layers),
		cmocka_unit_test(shallow_dense_layers_stay_in_floats),
		cmocka_unit_test(sme_dense_layers),
		cmocka_unit_test(outliers_are_not_rounded),
		cmocka_unit_test(products_with_a_constant_matrix),
		cmocka_unit_test(float32_block_scales),
		cmocka_unit_test(convolutions),
		cmocka_unit_test(rounded_convolutions),
		cmocka_unit_test(rounded_convolutions_keep_more_than_a_byte),
		cmocka_unit_test(rounding_is_no_coarser_than_one_grid_for_each_row),
		cmocka_unit_test(a_lone_row_keeps_almost_16_bits),
		cmocka_unit_test(what_is_not_finite_spoils_its_own_row),
		cmocka_unit_test(results_do_not_depend_on_the_thread_count),
		cmocka_unit_test(a_tied_embedding_is_read_from_the_packed_weights),
	};

	cmocka_set_test_filter(argv[1]);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
