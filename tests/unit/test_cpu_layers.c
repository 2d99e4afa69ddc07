// SPDX-License-Identifier: MIT
/* The cpu back end's pools, reductions, softmax, conversions and LSTM, against ref. */
#include <float.h>
#include <math.h>
#include <string.h>

#include "kernels/macros.h"
#include "kernels/ref/lstm.h"
#include "support/sweep.h"

#define INTEGER_TYPE random_pick(NPU_TYPE_UINT8, NPU_TYPE_INT8, NPU_TYPE_INT16)
#define REAL_TYPE (random_int(0, 3) ? INTEGER_TYPE : NPU_TYPE_FLOAT32)
#define SAMPLES 4000

static const char *const functions[] = { "ABS", "NEG", "SQUARE",   "SQRT", "RSQRT",
					 "EXP", "ELU", "LOGISTIC", "TANH", "GELU" };

static int32_t random_channels(void)
{
	return random_int(1, random_pick(3, 20, 80, 300));
}

static void pools(void **state)
{
	for (int round = 0; round < 300; round++) {
		int32_t height = random_int(1, 20), width = random_int(1, 20),
			same = random_int(0, 1);
		int32_t rows = random_int(1, MIN(height, 5) + 3 * same),
			columns = random_int(1, MIN(width, 5) + 3 * same);
		struct npu_tensor_info info = random_tensor(
			REAL_TYPE, SHAPE(random_int(1, 2), height, width, random_channels()),
			0.05f);
		struct net *net = net_create();
		int y;

		if (round % 5 == 0) {
			rows = same ? 2 : height;
			columns = same ? 2 : width;
		}
		y = net_op(net, round % 2 ? "MAX_POOL_2D" : "AVERAGE_POOL_2D",
			   LIST(net_input(net, info)), info,
			   PARAMS({ "padding", same ? NPU_PADDING_SAME : NPU_PADDING_VALID },
				  { "filter_h", rows }, { "filter_w", columns },
				  { "stride_h", random_int(1, 3) },
				  { "stride_w", random_int(1, 3) },
				  { "activation", random_pick(0, 0, 1, 2, 3) }));
		net_sweep(net, y, "pool");
	}
}

static void reductions(void **state)
{
	for (int round = 0; round < 200; round++) {
		const char *name =
			(const char *[]){ "MEAN", "MEAN", "SUM", "REDUCE_MAX" }[round % 4];
		struct npu_shape shape =
			SHAPE(random_int(1, random_pick(1, 20)), random_int(1, 9),
			      random_int(2, 30), round % 3 ? random_channels() : 1);
		struct npu_tensor_info in = random_tensor(REAL_TYPE, shape, 0.1f);
		struct npu_tensor_info out =
			round % 4 == 3 ? in :
					 random_tensor(in.type, shape, random_float(0.005f, 1));
		struct net *net = net_create();
		int x = net_input(net, in), axes = net_ints(net, round % 5 ? LIST(1, 2) : LIST(2));

		net_sweep(net, net_op(net, name, LIST(x, axes), out, NULL), "pool");
	}
}

static void softmaxes(void **state)
{
	for (int round = 0; round < 120; round++) {
		struct npu_shape shape =
			SHAPE(random_int(1, round % 10 ? 40 : 2),
			      round % 10 ? random_channels() : random_int(1000, 20000));
		enum npu_type type = random_pick(NPU_TYPE_FLOAT32, NPU_TYPE_UINT8, NPU_TYPE_INT8);
		struct npu_tensor_info out = type == NPU_TYPE_INT8 ?
						     QUANT(INT8, 0x1p-8f, -128) :
						     random_tensor(type, shape, 0x1p-8f);
		struct net *net = net_create();
		int x = net_input(net, random_tensor(type, shape, expf(random_float(-9, 1))));

		x = net_op(net, "SOFTMAX", LIST(x),
			   type == NPU_TYPE_FLOAT32 || round % 4 ?
				   out :
				   QUANT(INT16, 0x1p-16f, INT16_MIN),
			   PARAMS({ "beta", expf(random_float(-1, 4)) }));
		net_sweep(net, x, "softmax");
	}
}

static void extremes_of_long_rows(void **state)
{
	for (int round = 0; round < 60; round++) {
		const struct npu_tensor_info info = random_tensor(
			REAL_TYPE,
			SHAPE(random_int(1, 5), random_int(64, random_pick(70, 300, 2000))), 0.1f);
		struct net *net = net_create();
		const int x = net_input(net, info);

		net_sweep(net,
			  net_op(net, round % 2 ? "REDUCE_MIN" : "REDUCE_MAX",
				 LIST(x, net_ints(net, LIST(1))), info, NULL),
			  "max_pool");
	}
}

static void conversions(void **state)
{
	for (int round = 0; round < 90; round++) {
		struct npu_shape shape = SHAPE(random_int(1, random_pick(70, 70000)));
		struct npu_tensor_info whole =
			random_tensor(INTEGER_TYPE, shape, expf(random_float(-12, -3)));
		struct npu_tensor_info real = random_tensor(NPU_TYPE_FLOAT32, shape, 0);
		const char *name = (const char *[]){ "QUANTIZE", "DEQUANTIZE", "CAST" }[round % 3];
		struct net *net = net_create();
		int x = net_input(net, round % 3 ? whole : real);

		net_sweep(net, net_op(net, name, LIST(x), round % 3 ? real : whole, NULL),
			  "convert");
	}
}

static void float_functions(void **state)
{
	for (size_t round = 0; round < 6 * ARRAY_SIZE(functions); round++) {
		struct net *net = net_create();
		int x = net_input(net, TENSOR(FLOAT32, random_int(1, random_pick(70, 30000))));

		if (round % 6 == 1)
			x = net_op(net, "GELU", LIST(x), TENSOR(FLOAT32),
				   PARAMS({ "approximate", 1 }));
		else if (round % 6 == 2)
			x = net_op(net, "LEAKY_RELU", LIST(x), TENSOR(FLOAT32),
				   PARAMS({ "alpha", random_float(-2, 2) }));
		else
			x = net_op(net, functions[round / 6], LIST(x), TENSOR(FLOAT32), NULL);
		net_sweep(net, x, round % 6 == 2 ? "f32_map" : "f32_function");
	}
}

/* Runs ref and each instruction set on one input. Floats are compared one by one. */
static void check_on(struct net *net, int output, const float *input)
{
	struct npu_tensor_info info = NPU_INIT(npu_tensor_info);
	float expected[SAMPLES];

	net_output(net, output);
	net_plan(net, NULL);
	assert_ok(npu_plan_output_info(net->plan, 0, &info));
	memcpy(expected, net_run(net, input), info.bytes);
	for (size_t isa = 0; npu_isa_name(isa); isa++) {
		const float *actual;

		net_plan(net, &NPU_INIT(npu_plan_options, .backends = "cpu",
					.isa = npu_isa_name(isa), .threads = 1));
		actual = net_run(net, input);
		if (info.type != NPU_TYPE_FLOAT32) {
			assert_memory_equal(actual, expected, info.bytes);
			continue;
		}
		for (size_t i = 0; i < info.bytes / sizeof(float); i++) {
			float error = fabsf(actual[i] - expected[i]);

			if (isnan(expected[i]) ?
				    !isnan(actual[i]) :
				    actual[i] != expected[i] &&
					    !(error / (fabsf(expected[i]) + 1e-30f) < 3e-5f))
				fail_msg("%s, element %zu (%g): %g, not %g", net_workloads(net), i,
					 input[i], actual[i], expected[i]);
		}
	}
	net_destroy(net);
}

/* Floats of every size, halves that round either way, and those that are no numbers. */
static void fill_awkward(float *values)
{
	static const float special[] = { NAN,	-NAN,	  INFINITY,    -INFINITY, 0.0f, -0.0f,
					 1e30f, -FLT_MAX, 0.49999997f, 88.7f,	  -103 };

	for (size_t i = 0; i < SAMPLES; i++) {
		if (i % 7 == 0)
			values[i] = special[random_int(0, ARRAY_SIZE(special) - 1)];
		else if (i % 7 == 1)
			values[i] = (float)random_int(-300, 300) / 2;
		else
			values[i] = random_float(-1, 1) * expf(random_float(-20, 6));
	}
}

static void awkward_floats(void **state)
{
	float in[SAMPLES];
	struct net *net;
	int x;

	fill_awkward(in);
	for (size_t i = 0; i < ARRAY_SIZE(functions); i++) {
		net = net_create();
		x = net_input(net, TENSOR(FLOAT32, SAMPLES));
		check_on(net, net_op(net, functions[i], LIST(x), TENSOR(FLOAT32), NULL), in);
	}
	for (int i = 0; i < 8; i++) {
		net = net_create();
		x = net_input(net, TENSOR(FLOAT32, SAMPLES));
		check_on(net,
			 net_op(net, "QUANTIZE", LIST(x), random_tensor(INTEGER_TYPE, SHAPE(), 1),
				NULL),
			 in);
		net = net_create();
		x = net_input(net, TENSOR(FLOAT32, SAMPLES / 20, 20));
		check_on(net,
			 net_op(net, i % 2 ? "ARG_MAX" : "ARG_MIN",
				LIST(x, net_ints(net, LIST(i / 2 % 2))), TENSOR(INT32), NULL),
			 in);
		net = net_create();
		x = net_input(net, TENSOR(FLOAT32, SAMPLES / 20, 4, 5));
		check_on(net,
			 net_op(net, i % 2 ? "REDUCE_MAX" : "MEAN", LIST(x, net_ints(net, LIST(1))),
				TENSOR(FLOAT32), NULL),
			 in);
		net = net_create();
		x = net_input(net, TENSOR(FLOAT32, SAMPLES / 80, 80));
		for (size_t k = 0; k < SAMPLES / 2; k++)
			in[k] = k < 80 ? NAN : isinf(in[k]) ? 0 : in[k];
		check_on(net,
			 net_op(net, i % 2 ? "REDUCE_MAX" : "REDUCE_MIN",
				LIST(x, net_ints(net, LIST(1))), TENSOR(FLOAT32), NULL),
			 in);
		fill_awkward(in);
	}
}

/* One to a vector, among values that are far from a half. */
static void quantize_rounds_as_a_division_near_halves(void **state)
{
	float in[SAMPLES] = {};

	for (int round = 0; round < cases(60); round++) {
		const float scale = expf(random_float(-12, 3));
		const enum npu_type type = random_pick(NPU_TYPE_UINT8, NPU_TYPE_INT8);
		struct net *net = net_create();
		const int x = net_input(net, TENSOR(FLOAT32, SAMPLES));

		for (size_t i = 0; i < SAMPLES; i += 65)
			in[i] = ((float)random_int(-256, 255) + 0.5f +
				 random_float(-1, 1) * ldexpf(1, -random_int(12, 18))) *
				scale;
		check_on(
			net,
			net_op(net, "QUANTIZE", LIST(x), random_tensor(type, SHAPE(), scale), NULL),
			in);
	}
}

static int add_state(struct net *net, struct npu_tensor_info info)
{
	info.flags = NPU_TENSOR_STATE;
	return net_tensor(net, info);
}

/* Float weights are kept small enough that rounding errors do not grow from step to step. */
static int add_weights(struct net *net, bool is_float, float scale, int32_t rows, int32_t columns)
{
	static float values[300 * 300];

	if (!is_float)
		return net_constant(net, QUANT(INT8, scale, 0, rows, columns), NULL);
	for (int32_t i = 0; i < rows * columns; i++)
		values[i] = random_float(-127, 127) * scale;
	return net_constant(net, TENSOR(FLOAT32, rows, columns), values);
}

static void check_lstm(bool is_integer, bool float_weights, int32_t cells, int32_t steps)
{
	int32_t batches = random_int(1, 3), width = random_int(1, 40),
		time_major = random_int(0, 1);
	enum npu_type type = is_integer ? NPU_TYPE_INT8 : NPU_TYPE_FLOAT32;
	struct npu_tensor_info out =
		random_tensor(type, SHAPE(batches, cells), random_float(0.004f, 0.01f));
	float gain = is_integer ? expf(random_float(-7, -2)) : 0.005f / (float)cells;
	int32_t inputs[LSTM_TENSORS + LSTM_GATES + 1];
	struct net *net = net_create();

	for (size_t i = 0; i < ARRAY_SIZE(inputs); i++)
		inputs[i] = NPU_NO_TENSOR;
	inputs[LSTM_INPUT] =
		net_input(net, random_tensor(type,
					     time_major ? SHAPE(steps, batches, width) :
							  SHAPE(batches, steps, width),
					     0.01f));
	for (int gate = random_int(0, 3) == 0; gate < LSTM_GATES; gate++) {
		inputs[LSTM_INPUT_WEIGHTS + gate] =
			add_weights(net, float_weights, random_float(0.001f, 0.02f), cells, width);
		inputs[LSTM_RECURRENT_WEIGHTS + gate] =
			add_weights(net, float_weights, gain, cells, cells);
		inputs[LSTM_BIASES + gate] = net_constant(
			net, is_integer ? TENSOR(INT32, cells) : TENSOR(FLOAT32, cells), NULL);
	}
	inputs[LSTM_OUTPUT_STATE] = add_state(net, out);
	inputs[LSTM_CELL_STATE] =
		add_state(net, random_tensor(is_integer ? NPU_TYPE_INT16 : type, out.shape,
					     ldexpf(1, random_int(-15, -9))));
	if (is_integer)
		inputs[LSTM_TENSORS + LSTM_GATES] = net_constant(net, out, NULL);
	net_sweep(
		net,
		net_op(net, "UNIDIRECTIONAL_SEQUENCE_LSTM",
		       (struct int_list){ inputs, ARRAY_SIZE(inputs) }, out,
		       PARAMS({ "activation", random_pick(NPU_ACTIVATION_TANH, NPU_ACTIVATION_TANH,
							  NPU_ACTIVATION_RELU6) },
			      { "cell_clip", random_pick(0, 1, 10) },
			      { "time_major", time_major })),
		"lstm");
}

static void lstms(void **state)
{
	for (int round = 0; round < 60; round++)
		check_lstm(round % 2, round % 4 == 0, random_int(1, 50),
			   random_int(1, random_pick(9, 9, 80)));
	check_lstm(true, false, 300, 3);
	check_lstm(false, true, 300, 3);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(pools),
		cmocka_unit_test(reductions),
		cmocka_unit_test(softmaxes),
		cmocka_unit_test(conversions),
		cmocka_unit_test(float_functions),
		cmocka_unit_test(awkward_floats),
		cmocka_unit_test(lstms),
		cmocka_unit_test(extremes_of_long_rows),
		cmocka_unit_test(quantize_rounds_as_a_division_near_halves),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
