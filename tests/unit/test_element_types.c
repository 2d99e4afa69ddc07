// SPDX-License-Identifier: MIT
/* Casts, arithmetic that TFLite lacks, and models in float16 and bfloat16. */
#include <math.h>
#include <string.h>

#include "graph/types.h"
#include "kernels/half.h"
#include "kernels/ref/convert.h"
#include "kernels/ref/real.h"
#include "runtime/plan.h"
#include "support/floats.h"
#include "support/single.h"

#define ARRAY(type, ...) ((const type[]){ __VA_ARGS__ })
#define OF(name, ...) .type = NPU_TYPE_##name, .dims = { __VA_ARGS__ }
#define EXPECT(single, input, type, ...) \
	single_expect(single, input, ARRAY(type, __VA_ARGS__), sizeof(ARRAY(type, __VA_ARGS__)))

static const struct npu_plan_options on_cpu = { .size = sizeof(on_cpu), .backends = "cpu" };

static uint16_t encoded(enum number_type type, double value, bool saturates)
{
	uint16_t bits = 0;

	ref_cast(NUMBER_FLOAT64, type, saturates, &value, &bits, 1);
	return bits;
}

/* Each finite value comes back, and the point between two goes to the even one. */
static void small_floats_round_to_the_nearest_even(void **state)
{
	static const struct {
		enum number_type type;
		uint16_t one, last;
		double smallest, largest;
	} formats[] = {
		{ NUMBER_FLOAT16, 0x3c00, 0x7bff, 0x1p-24, 65504 },
		{ NUMBER_BFLOAT16, 0x3f80, 0x7f7f, 0x1p-133, 0x1.fep127 },
		{ NUMBER_FLOAT8_E4M3FN, 0x38, 0x7e, 0x1p-9, 448 },
		{ NUMBER_FLOAT8_E4M3FNUZ, 0x40, 0x7f, 0x1p-10, 240 },
		{ NUMBER_FLOAT8_E5M2, 0x3c, 0x7b, 0x1p-16, 57344 },
		{ NUMBER_FLOAT8_E5M2FNUZ, 0x40, 0x7f, 0x1p-17, 57344 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		const enum number_type type = formats[i].type;

		assert_true(real_load_any(type, &formats[i].one, 0) == 1);
		assert_true(real_load_any(type, &(uint16_t){ 1 }, 0) == formats[i].smallest);
		assert_true(real_load_any(type, &formats[i].last, 0) == formats[i].largest);
		for (uint16_t bits = 0; bits < formats[i].last; bits++) {
			const double low = real_load_any(type, &bits, 0);
			const double middle =
				(low + real_load_any(type, &(uint16_t){ bits + 1 }, 0)) / 2;

			assert_int_equal(encoded(type, low, false), bits);
			assert_int_equal(encoded(type, nextafter(middle, 0), false), bits);
			assert_int_equal(encoded(type, middle, false), bits + bits % 2);
			assert_int_equal(encoded(type, nextafter(middle, INFINITY), false),
					 bits + 1);
		}
	}
}

static void float8_saturates_unless_told_not_to(void **state)
{
	static const float given[] = { 1e6f, -INFINITY, NAN, -0.0f, -1e-9f };
	static const struct {
		enum npu_type type;
		uint8_t unsaturated[5], saturated[5];
	} cases[] = {
		{ NPU_TYPE_FLOAT8_E4M3FN,
		  { 0x7f, 0xff, 0x7f, 0x80, 0x80 },
		  { 0x7e, 0xfe, 0x7f, 0x80, 0x80 } },
		{ NPU_TYPE_FLOAT8_E4M3FNUZ,
		  { 0x80, 0x80, 0x80, 0, 0 },
		  { 0x7f, 0xff, 0x80, 0, 0 } },
		{ NPU_TYPE_FLOAT8_E5M2,
		  { 0x7c, 0xfc, 0x7e, 0x80, 0x80 },
		  { 0x7b, 0xfb, 0x7e, 0x80, 0x80 } },
		{ NPU_TYPE_FLOAT8_E5M2FNUZ,
		  { 0x80, 0x80, 0x80, 0, 0 },
		  { 0x7f, 0xff, 0x80, 0, 0 } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct single cast = { .name = "CAST",
				       .in = { { F32(5) } },
				       .out = { cases[i].type } };

		single_expect(&cast, given, cases[i].saturated, 5);
		cast.params[0].name = "saturate";
		single_expect(&cast, given, cases[i].unsaturated, 5);
	}
}

static void wide_integers_are_rounded_once(void **state)
{
	const struct single narrow = { .name = "CAST",
				       .in = { { OF(UINT64, 2) } },
				       .out = { F32() } };
	const struct single back = { .name = "CAST",
				     .in = { { OF(FLOAT64, 3) } },
				     .out = { OF(UINT64) } };

	EXPECT(&narrow, ARRAY(uint64_t, (1ull << 63) + (1ull << 39) + 1, UINT64_MAX), float,
	       0x1.000002p63f, 0x1p64f);
	EXPECT(&back, ARRAY(double, -3, 0x1.8p63, 1e30), uint64_t, 0, 3ull << 62, UINT64_MAX);
}

static void halves_convert_alike_on_every_instruction_set(void **state)
{
	enum {
		COUNT = 70001
	};
	static float floats[COUNT];
	static uint16_t halves[COUNT];

	for (size_t i = 0; i < COUNT; i++) {
		const uint32_t bits = (uint32_t)random_bits() & (i % 2 ? ~0u : ~0xfffu);

		memcpy(&floats[i], &bits, sizeof(bits));
		halves[i] = half_from_float(floats[i]);
	}
	for (size_t isa = 0; npu_isa_name(isa); isa++) {
		struct net *net = net_create();
		const int half = net_op(net, "CAST", LIST(float_input(net, LIST(COUNT))),
					TENSOR(FLOAT16), NULL);
		const float *widened;

		net_output(net, half);
		net_output(net, net_op(net, "CAST", LIST(half), TENSOR(FLOAT32), NULL));
		net_plan(net,
			 &NPU_INIT(npu_plan_options, .backends = "cpu", .isa = npu_isa_name(isa)));
		assert_memory_equal(net_run(net, floats), halves, sizeof(halves));
		widened = npu_runner_output(net->runner, 1);
		for (size_t i = 0; i < COUNT; i++)
			assert_int_equal(half_from_float(widened[i]), halves[i]);
		net_destroy(net);
	}
}

static double softplus(double x)
{
	return x > 40 ? x : log1p(exp(x));
}

static void check_function(const char *name, double (*function)(double), const char *isa)
{
	enum {
		COUNT = 4001
	};
	float in[COUNT] = { 0, -0.0f, INFINITY, -INFINITY, NAN, 1, -1, 0x1p-140f, 3e38f };
	struct net *net = net_create();
	const float *out;

	for (size_t i = 9; i < COUNT; i++)
		in[i] = ldexpf(random_float(-1, 1), i % 2 ? random_int(-30, 30) : random_int(0, 4));
	net_output(net, float_unary(net, name, float_input(net, LIST(COUNT))));
	net_plan(net, &NPU_INIT(npu_plan_options, .backends = isa ? "cpu" : "ref", .isa = isa));
	out = net_run(net, in);
	for (size_t i = 0; i < COUNT; i++) {
		const float wanted = (float)function(in[i]);
		/* Near its zeros, a sine is as good as its reduced argument. */
		const float least = function == sin || function == cos ? 1e-3f : 1e-37f;

		if (isnan(wanted) ? !isnan(out[i]) :
				    out[i] != wanted && !(fabsf(out[i] - wanted) <=
							  1e-6f * fmaxf(fabsf(wanted), least)))
			fail_msg("%s(%a) is %a, not %a", name, in[i], out[i], wanted);
	}
	net_destroy(net);
}

static void functions_are_the_c_library_s(void **state)
{
	static const struct {
		const char *name;
		double (*function)(double);
	} functions[] = {
		{ "ERF", erf },		  { "TAN", tan },     { "ASIN", asin },
		{ "ACOS", acos },	  { "ATAN", atan },   { "SINH", sinh },
		{ "COSH", cosh },	  { "ASINH", asinh }, { "ACOSH", acosh },
		{ "ATANH", atanh },	  { "EXPM1", expm1 }, { "LOG1P", log1p },
		{ "SOFTPLUS", softplus }, { "LOG", log },     { "SIN", sin },
		{ "COS", cos },
	};

	for (size_t i = 0; i < ARRAY_SIZE(functions); i++) {
		const double x = functions[i].function == acosh ? 1.3 : 0.3;
		const struct single wide = { .name = functions[i].name,
					     .in = { { OF(FLOAT64, 1) } },
					     .out = { OF(FLOAT64) } };
		size_t isa = 0;

		do
			check_function(functions[i].name, functions[i].function, npu_isa_name(isa));
		while (npu_isa_name(isa++));
		if (functions[i].function != softplus)
			EXPECT(&wide, &x, double, functions[i].function(x));
	}
}

#define BINARY(op, element, c_type, count, ...)                                       \
	(&(const struct single){                                                      \
		.name = (op),                                                         \
		.in = { { OF(element, count) },                                       \
			{ OF(element, count), .data = ARRAY(c_type, __VA_ARGS__) } }, \
		.out = { OF(element) } })

static void bits_and_remainders(void **state)
{
	const struct single complement = { .name = "BITWISE_NOT",
					   .in = { { OF(UINT16, 2) } },
					   .out = { OF(UINT16) } };
	const struct single is_nan = { .name = "IS_NAN",
				       .in = { { OF(FLOAT16, 2) } },
				       .out = { TRUTH() } };

	EXPECT(BINARY("BITWISE_AND", INT8, int8_t, 2, 6, -1), ARRAY(int8_t, 3, -8), int8_t, 2, -8);
	EXPECT(BINARY("BITWISE_OR", BOOL, bool, 3, 0, 1, 0), ARRAY(bool, 1, 0, 0), bool, 1, 1, 0);
	EXPECT(BINARY("LEFT_SHIFT", UINT32, uint32_t, 3, 31, 32, 70), ARRAY(uint32_t, 3, 1, 1),
	       uint32_t, 1u << 31, 0, 0);
	EXPECT(BINARY("REMAINDER", INT64, int64_t, 3, 3, -3, -1), ARRAY(int64_t, -7, 7, INT64_MIN),
	       int64_t, -1, 1, 0);
	EXPECT(BINARY("REMAINDER", UINT64, uint64_t, 1, 10), ARRAY(uint64_t, UINT64_MAX), uint64_t,
	       5);
	EXPECT(BINARY("REMAINDER", FLOAT32, float, 2, 2, -2), ARRAY(float, -4.5f, 4.5f), float,
	       -0.5f, 0.5f);
	EXPECT(&complement, ARRAY(uint16_t, 0, 0xff0f), uint16_t, 0xffff, 0xf0);
	EXPECT(&is_nan, ARRAY(uint16_t, 0x7c00, 0xfc01), bool, false, true);
}

static int typed_op(struct net *net, const char *name, struct int_list inputs, enum npu_type type)
{
	return net_op(net, name, inputs, NPU_INIT(npu_tensor_info, .type = type), NULL);
}

static int typed_constant(struct net *net, enum npu_type type, struct int_list dims,
			  const float *values)
{
	const struct npu_tensor_info info =
		NPU_INIT(npu_tensor_info, .type = type, .shape = shape_of(dims));
	uint64_t stored[4];

	type_traits(type)->from_float(values, stored, 4);
	return net_constant(net, info, stored);
}

static void expect_values(struct net *net, enum npu_type type, const float *in, const float *out)
{
	uint64_t given[4], wanted[4];

	type_traits(type)->from_float(in, given, 4);
	type_traits(type)->from_float(out, wanted, 4);
	net_plan(net, &on_cpu);
	assert_memory_equal(net_run(net, given), wanted, type_bytes(type, 4));
}

static int typed_input(struct net *net, enum npu_type type)
{
	return net_input(net, NPU_INIT(npu_tensor_info, .type = type, .shape = SHAPE(2, 2)));
}

static void every_type_moves(void **state)
{
	for (enum npu_type type = NPU_TYPE_FLOAT32; npu_type_name(type); type++) {
		struct net *net;
		int x;

		if (!type_is_in(type, TYPES_WHOLE_BYTE))
			continue;
		net = net_create();
		x = typed_op(net, "TRANSPOSE",
			     LIST(typed_input(net, type), net_ints(net, LIST(1, 0))), type);
		x = typed_op(net, "CONCATENATION", LIST(x, x), type);
		x = typed_op(net, "PAD",
			     LIST(x, net_constant(net, TENSOR(INT32, 2, 2), INTS(0, 0, 1, 0))),
			     type);
		x = typed_op(net, "SLICE",
			     LIST(x, net_ints(net, LIST(1, 0)), net_ints(net, LIST(2, 2))), type);
		net_output(net, typed_op(net, "GATHER", LIST(x, net_ints(net, LIST(1, 0))), type));
		expect_values(net, type, ARRAY(float, 1, 2, 3, 4), ARRAY(float, 0, 1, 0, 2));
		net_destroy(net);
	}
}

/* Neither type holds 4097. */
static void halves_are_float32_between_operators(void **state)
{
	for (int round = 0; round < 2; round++) {
		const enum npu_type type = round ? NPU_TYPE_BFLOAT16 : NPU_TYPE_FLOAT16;
		struct net *net = net_create();
		const int large =
			typed_constant(net, type, LIST(2, 2), ARRAY(float, 4096, 4096, 4096, 4096));
		const int weights =
			typed_constant(net, type, LIST(2, 2), ARRAY(float, 1, 2, 0, -1));
		const int sum = typed_op(net, "ADD", LIST(typed_input(net, type), large), type);
		int x = typed_op(net, "TRANSPOSE", LIST(sum, net_ints(net, LIST(1, 0))), type);

		x = typed_op(net, "SUB", LIST(x, large), type);
		net_output(net, typed_op(net, "FULLY_CONNECTED", LIST(x, weights), type));
		net_output(net, sum);
		expect_values(net, type, ARRAY(float, 1, 2, 3, 4), ARRAY(float, 7, -3, 10, -4));
		assert_true(real_load((enum number_type)type, npu_runner_output(net->runner, 1),
				      0) == 4096);
		net_destroy(net);
	}
}

static void half_weights_keep_their_width(void **state)
{
	struct net *net = net_create();
	const int x = typed_input(net, NPU_TYPE_FLOAT16),
		  weights = net_constant(net, TENSOR(FLOAT16, 3, 2), NULL);
	const struct graph *graph;

	net_output(net, typed_op(net, "FULLY_CONNECTED", LIST(x, weights), NPU_TYPE_FLOAT16));
	net_plan(net, &on_cpu);
	graph = net->plan->network.graphs[0];
	assert_int_equal(graph->node_count, 3);
	assert_int_equal(graph->nodes[1]->inputs[0]->type, NPU_TYPE_FLOAT32);
	assert_int_equal(graph->nodes[1]->inputs[1]->type, NPU_TYPE_FLOAT16);
	net_destroy(net);
}

static void a_cast_that_the_model_asks_for_rounds(void **state)
{
	struct net *net = net_create();
	int x = typed_op(net, "CAST", LIST(typed_input(net, NPU_TYPE_FLOAT32)), NPU_TYPE_FLOAT16);

	x = typed_op(net, "SQUARE", LIST(x), NPU_TYPE_FLOAT16);
	net_output(net, typed_op(net, "CAST", LIST(x), NPU_TYPE_FLOAT32));
	expect_values(net, NPU_TYPE_FLOAT32, ARRAY(float, 2 + 0x1p-10f, 47, 300, 1),
		      ARRAY(float, 4, 2208, INFINITY, 1));
	net_destroy(net);
}

static void halves_follow_a_shape_that_depends_on_the_data(void **state)
{
	const enum npu_type type = NPU_TYPE_FLOAT16;
	struct net *net = net_create();
	const int size = typed_op(net, "ABS", LIST(typed_input(net, type)), type);
	const int places = typed_op(net, "WHERE", LIST(size), NPU_TYPE_INT64);

	net_output(net, typed_op(net, "SQRT",
				 LIST(typed_op(net, "GATHER_ND", LIST(size, places), type)), type));
	expect_values(net, type, ARRAY(float, -1, 4, -9, 16), ARRAY(float, 1, 2, 3, 4));
	net_destroy(net);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(small_floats_round_to_the_nearest_even),
		cmocka_unit_test(float8_saturates_unless_told_not_to),
		cmocka_unit_test(wide_integers_are_rounded_once),
		cmocka_unit_test(halves_convert_alike_on_every_instruction_set),
		cmocka_unit_test(functions_are_the_c_library_s),
		cmocka_unit_test(bits_and_remainders),
		cmocka_unit_test(every_type_moves),
		cmocka_unit_test(halves_are_float32_between_operators),
		cmocka_unit_test(half_weights_keep_their_width),
		cmocka_unit_test(a_cast_that_the_model_asks_for_rounds),
		cmocka_unit_test(halves_follow_a_shape_that_depends_on_the_data),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
