// SPDX-License-Identifier: MIT
/* The cpu back end's integer arithmetic, comparisons, casts and spectra, against ref. */
#include <errno.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/macros.h"
#include "kernels/ref/real.h"
#include "support/sweep.h"

static const char *const comparisons[] = { "EQUAL",	 "NOT_EQUAL", "LESS",
					   "LESS_EQUAL", "GREATER",   "GREATER_EQUAL" };

/* Each type takes what it can hold of them. */
static const double edges[] = {
	0,	   -0.0,	 1,	     -1,      2,       -2,	 3,
	7,	   -7,		 10,	     0.5,     -0.5,    1.5,	 2.5,
	-2.5,	   0.1,		 0.9999,     1.0001,  127,     128,	 -128,
	-129,	   255,		 255.5,	     256,     32767,   32768,	 -32769,
	16777217,  0x1p31 - 128, 0x1p31 - 1, 0x1p31,  -0x1p31, 0x1p32,	 0x1p53 + 0x1p29 + 2,
	0x1p63,	   -0x1p63,	 1e-40,	     FLT_MIN, FLT_MAX, -FLT_MAX, INFINITY,
	-INFINITY, NAN,
};

#define EDGES ((int32_t)ARRAY_SIZE(edges))

static struct npu_tensor_info plain(enum npu_type type, struct npu_shape shape)
{
	return NPU_INIT(npu_tensor_info, .type = type, .shape = shape);
}

static void run_on_edges(struct net *net, enum npu_type type, bool needs_positive)
{
	for (size_t i = 0; i < npu_plan_input_count(net->plan); i++) {
		struct npu_tensor_info info = NPU_INIT(npu_tensor_info);

		assert_ok(npu_runner_input_info(net->runner, i, &info));
		for (size_t at = 0; at < info.bytes / npu_type_size(type); at++) {
			const double value = edges[at % EDGES];

			real_store((enum number_type)type, npu_runner_input(net->runner, i), at,
				   i && needs_positive ? fmax(fabs(value), 1) : value);
		}
	}
	assert_ok(npu_runner_run(net->runner));
}

/* Every bit must be ref's, but for a NaN's. */
static void check_edges(struct net *net, int output, enum npu_type type, bool needs_positive)
{
	struct npu_tensor_info info = NPU_INIT(npu_tensor_info);
	size_t size;
	char *wanted;

	net_output(net, output);
	net_plan(net, NULL);
	run_on_edges(net, type, needs_positive);
	assert_ok(npu_runner_output_info(net->runner, 0, &info));
	size = npu_type_size(info.type);
	wanted = malloc(info.bytes);
	assert_non_null(wanted);
	memcpy(wanted, npu_runner_output(net->runner, 0), info.bytes);
	for (size_t isa = 0; npu_isa_name(isa); isa++) {
		const char *got;

		net_plan(net, &NPU_INIT(npu_plan_options, .backends = "cpu", .threads = 1,
					.isa = npu_isa_name(isa)));
		run_on_edges(net, type, needs_positive);
		got = npu_runner_output(net->runner, 0);
		for (size_t at = 0; at < info.bytes / size; at++) {
			const double a = real_load((enum number_type)info.type, got, at);
			const double b = real_load((enum number_type)info.type, wanted, at);

			if (memcmp(got + at * size, wanted + at * size, size) != 0 &&
			    !(isnan(a) && isnan(b)))
				fail_msg("%s of %s on %s: element %zu is %a, not %a",
					 net_workloads(net), npu_type_name(type), npu_isa_name(isa),
					 at, a, b);
		}
	}
	free(wanted);
	net_destroy(net);
}

static void check_pairs(const char *name, enum npu_type type, enum npu_type out,
			bool needs_positive)
{
	struct net *net = net_create();
	const int a = net_input(net, plain(type, SHAPE(EDGES, 1)));
	const int b = net_input(net, plain(type, SHAPE(EDGES)));

	check_edges(net, net_op(net, name, LIST(a, b), plain(out, SHAPE()), NULL), type,
		    needs_positive);
}

static void check_singles(const char *name, enum npu_type type, enum npu_type out)
{
	struct net *net = net_create();
	const int x = net_input(net, plain(type, SHAPE(5 * EDGES)));

	check_edges(net, net_op(net, name, LIST(x), plain(out, SHAPE()), NULL), type, false);
}

static void pairs_of_edges(void **state)
{
	static const char *const arithmetic[] = { "ADD", "SUB", "MUL", "MINIMUM", "MAXIMUM" };
	static const char *const divisions[] = { "DIV", "FLOOR_DIV", "FLOOR_MOD" };

	for (enum npu_type type = NPU_TYPE_UINT8; type <= NPU_TYPE_INT64; type++)
		for (size_t i = 0; i < ARRAY_SIZE(arithmetic); i++)
			check_pairs(arithmetic[i], type, type, false);
	for (size_t i = 0; i < ARRAY_SIZE(comparisons); i++) {
		check_pairs(comparisons[i], NPU_TYPE_FLOAT32, NPU_TYPE_BOOL, false);
		for (enum npu_type type = NPU_TYPE_UINT8; type <= NPU_TYPE_INT64; type++)
			check_pairs(comparisons[i], type, NPU_TYPE_BOOL, false);
	}
	for (size_t i = 0; i < ARRAY_SIZE(divisions); i++)
		check_pairs(divisions[i], NPU_TYPE_INT32, NPU_TYPE_INT32, true);
	check_pairs("FLOOR_DIV", NPU_TYPE_FLOAT32, NPU_TYPE_FLOAT32, false);
}

static void single_edges(void **state)
{
	static const enum npu_type types[] = { NPU_TYPE_FLOAT32, NPU_TYPE_UINT8,    NPU_TYPE_INT8,
					       NPU_TYPE_INT16,	 NPU_TYPE_INT32,    NPU_TYPE_INT64,
					       NPU_TYPE_BOOL,	 NPU_TYPE_COMPLEX64 };
	static const char *const roundings[] = { "FLOOR", "CEIL", "ROUND", "SIGN" };
	static const char *const signs[] = { "NEG", "ABS", "SIGN" };

	for (size_t from = 0; from < ARRAY_SIZE(types); from++)
		for (size_t to = 0; to < ARRAY_SIZE(types); to++)
			check_singles("CAST", types[from], types[to]);
	for (size_t i = 0; i < ARRAY_SIZE(roundings); i++)
		check_singles(roundings[i], NPU_TYPE_FLOAT32, NPU_TYPE_FLOAT32);
	for (size_t i = 0; i < ARRAY_SIZE(signs); i++)
		check_singles(signs[i], NPU_TYPE_INT32, NPU_TYPE_INT32);
	check_singles("NEG", NPU_TYPE_INT64, NPU_TYPE_INT64);
	check_singles("LOGICAL_NOT", NPU_TYPE_BOOL, NPU_TYPE_BOOL);
}

static void powers_are_within_one_place(void **state)
{
	struct net *net = net_create();
	const int a = net_input(net, TENSOR(FLOAT32, EDGES, 1));
	const int b = net_input(net, TENSOR(FLOAT32, EDGES));

	net_output(net, net_op(net, "POW", LIST(a, b), TENSOR(FLOAT32), NULL));
	for (size_t isa = 0; npu_isa_name(isa); isa++) {
		net_plan(net,
			 &NPU_INIT(npu_plan_options, .backends = "cpu", .isa = npu_isa_name(isa)));
		run_on_edges(net, NPU_TYPE_FLOAT32, false);
		for (int32_t at = 0; at < EDGES * EDGES; at++) {
			const float x = (float)edges[at / EDGES], y = (float)edges[at % EDGES];
			const float got = ((const float *)npu_runner_output(net->runner, 0))[at];
			const double exact = pow((double)x, (double)y);
			const float near = (float)exact;
			const float other = nextafterf(near, exact > near ? INFINITY : -INFINITY);

			if (got != near && (near == exact || got != other) &&
			    !(isnan(got) && isnan(near)))
				fail_msg("%a to the power of %a is %a, not %a", x, y, got, exact);
		}
	}
	net_destroy(net);
}

static void any_broadcast(void **state)
{
	for (int round = 0; round < cases(150); round++) {
		const bool compares = round % 2;
		const enum npu_type type =
			compares ? random_pick(NPU_TYPE_FLOAT32, NPU_TYPE_INT8, NPU_TYPE_UINT8) :
				   random_pick(NPU_TYPE_INT32, NPU_TYPE_INT64);
		const struct npu_shape whole = SHAPE(random_int(1, 3), random_int(1, 7),
						     random_int(1, 40), random_pick(1, 2, 17, 131));
		struct net *net = net_create();
		int in[2];

		for (size_t k = 0; k < 2; k++) {
			struct npu_shape shape = whole;

			for (uint32_t i = 0; i < shape.rank; i++)
				shape.dims[i] = random_pick(1, shape.dims[i], shape.dims[i]);
			in[k] = net_input(net,
					  random_tensor(type, shape, random_float(0.001f, 0.02f)));
		}
		net_sweep(net,
			  net_op(net, compares ? comparisons[round / 2 % 6] : "SUB",
				 LIST(in[0], in[1]),
				 plain(compares ? NPU_TYPE_BOOL : type, SHAPE()), NULL),
			  "arithmetic");
	}
}

static void other_divisors_go_to_the_reference(void **state)
{
	struct net *net = net_create();
	const int divisors = net_input(net, TENSOR(INT32, 3));
	const int dividends = net_ints(net, LIST(7, INT32_MIN, -7));

	net_output(net, net_op(net, "FLOOR_DIV", LIST(dividends, divisors), TENSOR(INT32), NULL));
	net_plan(net, &NPU_INIT(npu_plan_options, .backends = "cpu"));
	assert_memory_equal(net_run(net, INTS(-2, -1, 2)), INTS(-4, INT32_MIN, -4), 12);
	memcpy(npu_runner_input(net->runner, 0), INTS(1, 1, 0), 12);
	assert_refused(npu_runner_run(net->runner), -EDOM, "zero divisor");
	net_destroy(net);
}

static void wide_integers_with_float_scaling(void **state)
{
	static const char *const names[] = { "ADD", "SUB", "MUL" };

	for (size_t i = 0; i < 2 * ARRAY_SIZE(names); i++) {
		const enum npu_type type = i % 2 ? NPU_TYPE_INT64 : NPU_TYPE_INT32;
		const struct npu_tensor_info info = plain(type, SHAPE(20));
		struct net *net = net_create();
		const int a = net_input(net, quantized(info, 1, 0, (const float[]){ 0.5f }, NULL));
		const int b = net_input(net, quantized(info, 1, 0, (const float[]){ 2 }, NULL));

		net_output(net, net_op(net, names[i / 2], LIST(a, b),
				       quantized(info, 1, 0, (const float[]){ 0.25f }, NULL),
				       PARAMS({ "float_scaling", 1 })));
		net_compare(net, &NPU_INIT(npu_plan_options, .backends = "cpu"));
		net_destroy(net);
	}
}

static void long_casts(void **state)
{
	for (int round = 0; round < 6; round++) {
		struct net *net = net_create();
		const int x = net_input(net, TENSOR(INT32, random_int(20000, 40000)));

		net_sweep(net,
			  net_op(net, "CAST", LIST(x), round % 2 ? TENSOR(INT8) : TENSOR(INT64),
				 NULL),
			  "exact");
	}
}

static void spectra(void **state)
{
	for (int round = 0; round < 36; round++) {
		const int32_t width = 32 << round % 9;
		const int32_t given = round < 18 ? width : random_int(1, width + 40);
		struct net *net = net_create();
		int x = net_input(net, TENSOR(FLOAT32, random_int(1, 9), random_int(1, 2), given));

		x = net_op(net, "RFFT2D", LIST(x, net_ints(net, LIST(1, width))), TENSOR(COMPLEX64),
			   NULL);
		net_output(net, net_op(net, "REAL", LIST(x), TENSOR(FLOAT32), NULL));
		net_output(net, net_op(net, "IMAG", LIST(x), TENSOR(FLOAT32), NULL));
		net->tolerance = 2e-6f;
		for (size_t isa = 0; npu_isa_name(isa); isa++) {
			struct npu_workload_info info = NPU_INIT(npu_workload_info);

			net_compare(net,
				    &NPU_INIT(npu_plan_options, .backends = "cpu",
					      .threads = 1 + round % 2, .isa = npu_isa_name(isa)));
			assert_ok(npu_plan_workload_info(net->plan, 0, &info));
			assert_non_null(strstr(info.kernel, "fft"));
		}
		net_destroy(net);
	}
}

static void normalised_rows(void **state)
{
	for (int round = 0; round < cases(60); round++) {
		struct net *net = net_create();
		const int x = net_input(net, TENSOR(FLOAT32, random_int(1, 70),
						    random_int(2, random_pick(5, 40, 700))));

		net_sweep(net,
			  net_op(net, round % 2 ? "LOG_SOFTMAX" : "L2_NORMALIZATION", LIST(x),
				 TENSOR(FLOAT32), NULL),
			  "normalize");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(pairs_of_edges),
		cmocka_unit_test(single_edges),
		cmocka_unit_test(powers_are_within_one_place),
		cmocka_unit_test(any_broadcast),
		cmocka_unit_test(other_divisors_go_to_the_reference),
		cmocka_unit_test(wide_integers_with_float_scaling),
		cmocka_unit_test(long_casts),
		cmocka_unit_test(spectra),
		cmocka_unit_test(normalised_rows),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
