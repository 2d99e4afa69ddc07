// SPDX-License-Identifier: MIT
/* What the SME2 kernels owe their callers: any vector length, and what the ABI promises. */
#include <fenv.h>
#include <math.h>
#include <string.h>
#include <sys/prctl.h>

#include "kernels/macros.h"
#include "support/support.h"

#ifdef __aarch64__
#define SHORTEST_VECTOR 16
#define LONGEST_VECTOR 256
#define PIXELS 123
#define DEPTH 160
#define MAX_CHANNELS 90

#define SME(text) ".arch_extension sme\n\t" text

enum product {
	PRODUCT_FLOAT,
	PRODUCT_HALF,
	PRODUCT_UINT8,
	PRODUCT_DYNAMIC,
	PRODUCTS,
};

static float input[PIXELS * DEPTH];
static bool needs_every_length;

static int add_weights(struct net *net, enum product product, int32_t channels)
{
	static uint16_t halves[MAX_CHANNELS * DEPTH / 32];

	if (product == PRODUCT_UINT8)
		return net_constant(net, QUANT(UINT8, 0.001f, 117, channels, DEPTH), NULL);
	if (product != PRODUCT_DYNAMIC)
		return net_constant(net, TENSOR(FLOAT32, channels, DEPTH), NULL);
	for (size_t i = 0; i < ARRAY_SIZE(halves); i++)
		halves[i] = (uint16_t)random_int(1, 0x7bff);
	return net_constant(net, in_blocks(TENSOR(INT8, channels, DEPTH), 32, halves), NULL);
}

static void plan_on_unit(struct net *net, uint32_t flags)
{
	struct npu_workload_info workload = NPU_INIT(npu_workload_info);

	net_plan(net, &NPU_INIT(npu_plan_options, .backends = "cpu", .threads = 1, .flags = flags));
	assert_ok(npu_plan_workload_info(net->plan, 0, &workload));
	assert_non_null(strstr(workload.kernel, "sme2"));
	assert_int_equal(strstr(workload.kernel, "f16") != NULL, flags == NPU_PLAN_FP16);
}

static struct net *dense_layer(enum product product, int32_t channels)
{
	const struct npu_tensor_info floats = TENSOR(FLOAT32, PIXELS, DEPTH);
	const struct npu_tensor_info bytes = QUANT(UINT8, 0.01f, 100, PIXELS, DEPTH);
	const struct npu_tensor_info info = product == PRODUCT_UINT8 ? bytes : floats;
	struct net *net = net_create();
	const int x = net_input(net, info);

	net_output(net, net_op(net, "FULLY_CONNECTED", LIST(x, add_weights(net, product, channels)),
			       info, PARAMS({ "quantize_input", product == PRODUCT_DYNAMIC })));
	plan_on_unit(net, product == PRODUCT_HALF ? NPU_PLAN_FP16 : 0);
	random_fill(input, info.type, ARRAY_SIZE(input));
	return net;
}

/* Linux rounds a length to one that the core has. */
static void set_length(int bytes)
{
	const int given = prctl(PR_SME_SET_VL, bytes, 0, 0, 0);

	assert_true(given > 0);
	if (needs_every_length)
		assert_int_equal(given & PR_SME_VL_LEN_MASK, bytes);
}

static void the_length_may_change_after_planning(void **state)
{
	static const int32_t widths[] = { 16, 29, 50, MAX_CHANNELS };
	static float first[PIXELS * MAX_CHANNELS];
	const int own = prctl(PR_SME_GET_VL, 0, 0, 0, 0);

	if (!cpu_has_isa("sme2"))
		skip();
	for (size_t i = 0; i < PRODUCTS * ARRAY_SIZE(widths); i++) {
		struct net *net = dense_layer(i % PRODUCTS, widths[i / PRODUCTS]);
		struct npu_tensor_info out = NPU_INIT(npu_tensor_info);

		assert_ok(npu_plan_output_info(net->plan, 0, &out));
		memcpy(first, net_run(net, input), out.bytes);
		for (int bytes = SHORTEST_VECTOR; bytes <= LONGEST_VECTOR; bytes *= 2) {
			set_length(bytes);
			memset((void *)npu_runner_output(net->runner, 0), 0, out.bytes);
			assert_memory_equal(net_run(net, input), first, out.bytes);
		}
		assert_int_equal(prctl(PR_SME_SET_VL, own, 0, 0, 0), own);
		net_destroy(net);
	}
}

enum {
	ROWS = 24,
	BLOCK = 32,
	CHANNELS = 7,
};

/*
 * Every weight is the most negative one. The first block's scale has all its bits set, and the
 * second's is as far below as halves can hold in full.
 */
static struct net *extreme_layer(enum npu_type type, int bits, float scales[CHANNELS][2])
{
	static const int exponents[CHANNELS] = { -60, -24, -9, 0, 7, 15, 40 };
	struct npu_tensor_info info = in_blocks(TENSOR(INT8, CHANNELS, 2 * BLOCK), BLOCK, NULL);
	struct net *net = net_create();
	const int x = net_input(net, TENSOR(FLOAT32, ROWS, 2 * BLOCK));
	uint8_t weights[CHANNELS * 2 * BLOCK];

	memset(weights, UINT8_MAX / ((1 << bits) - 1) << (bits - 1), sizeof(weights));
	for (size_t c = 0; c < CHANNELS; c++) {
		scales[c][0] = ldexpf(0x1.ffcp0f, exponents[c]);
		scales[c][1] = ldexpf(0x1.554p0f, exponents[c] - (30 - bits));
	}
	info.type = type;
	info.block_scale_type = NPU_TYPE_FLOAT32;
	info.block_scales = scales;
	net_output(net, net_op(net, "FULLY_CONNECTED", LIST(x, net_constant(net, info, weights)),
			       TENSOR(FLOAT32), PARAMS({ "quantize_input", 1 })));
	plan_on_unit(net, 0);
	return net;
}

/* Each row meets one block. Its elements have 11 bits, as the scales do, so nothing is rounded. */
static void check_extremes(enum npu_type type, int bits)
{
	float scales[CHANNELS][2], in[ROWS][2 * BLOCK] = {}, values[ROWS];
	struct net *net = extreme_layer(type, bits, scales);
	const float(*out)[CHANNELS];

	for (int row = 0; row < ROWS; row++) {
		values[row] = ldexpf(0x1.ffcp0f, row / 2 * 24 - 138);
		in[row][row % 2 * BLOCK + row] = values[row];
	}
	in[ROWS / 2][1] = values[ROWS / 2] = NAN;
	out = net_run(net, in);
	for (size_t i = 0; i < ROWS * CHANNELS; i++) {
		const size_t row = i / CHANNELS, c = i % CHANNELS;
		const float exact =
			(float)-ldexp((double)values[row] * scales[c][row % 2], bits - 1);

		if (isnan(exact) ? !isnan(out[row][c]) : out[row][c] != exact)
			fail_msg("%d bits, row %zu, channel %zu: %a, not %a", bits, row, c,
				 out[row][c], exact);
	}
	net_destroy(net);
}

static void halves_hold_rows_and_scales_of_any_size(void **state)
{
	if (!cpu_has_isa("sme2"))
		skip();
	check_extremes(NPU_TYPE_INT8, 8);
	check_extremes(NPU_TYPE_INT4, 4);
	check_extremes(NPU_TYPE_INT2, 2);
}

static uint64_t modes(void)
{
	uint64_t svcr;

	__asm__ volatile(SME("mrs %0, svcr") : "=r"(svcr));
	return svcr;
}

static void registers_and_flags_survive(void **state)
{
	if (!cpu_has_isa("sme2"))
		skip();
	struct net *net = dense_layer(PRODUCT_UINT8, MAX_CHANNELS);
	register double first __asm__("d8") = 8, last __asm__("d15") = 15;

	feclearexcept(FE_ALL_EXCEPT);
	__asm__ volatile("" : "+w"(first), "+w"(last));
	net_run(net, input);
	__asm__ volatile("" : "+w"(first), "+w"(last));
	assert_true(first == 8 && last == 15);
	assert_false(fetestexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW));
	assert_int_equal(modes(), 0);
	net_destroy(net);
}

static void a_callers_dormant_tiles_are_saved(void **state)
{
	static uint8_t tiles[LONGEST_VECTOR * LONGEST_VECTOR], saved[sizeof(tiles)];
	_Alignas(16) struct {
		void *buffer;
		uint64_t slices;
	} lazy_save = { .buffer = saved };
	struct net *net;
	void *pending;

	if (!cpu_has_isa("sme2"))
		skip();
	net = dense_layer(PRODUCT_FLOAT, MAX_CHANNELS);
	lazy_save.slices = (uint64_t)prctl(PR_SME_GET_VL, 0, 0, 0, 0) & PR_SME_VL_LEN_MASK;
	random_fill(tiles, NPU_TYPE_UINT8, sizeof(tiles));
	__asm__ volatile(SME("smstart za"));
	for (size_t slice = 0; slice < lazy_save.slices; slice++)
		__asm__ volatile(SME("mov x12, %0\n\tldr za[w12, 0], [%1]")
				 :
				 : "r"(slice), "r"(tiles + slice * lazy_save.slices)
				 : "x12", "memory");
	__asm__ volatile(SME("msr tpidr2_el0, %0") : : "r"(&lazy_save) : "memory");
	net_run(net, input);
	__asm__ volatile(SME("mrs %0, tpidr2_el0") : "=r"(pending) : : "memory");
	assert_null(pending);
	assert_int_equal(modes(), 0);
	assert_memory_equal(saved, tiles, lazy_save.slices * lazy_save.slices);
	net_destroy(net);
}

/* --every-length is for an emulator: a real core has only one or two. */
int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_length_may_change_after_planning),
		cmocka_unit_test(halves_hold_rows_and_scales_of_any_size),
		cmocka_unit_test(registers_and_flags_survive),
		cmocka_unit_test(a_callers_dormant_tiles_are_saved),
	};

	needs_every_length = argc > 1 && !strcmp(argv[1], "--every-length");
	return cmocka_run_group_tests(tests, NULL, NULL);
}
#else
int main(void)
{
	print_message("Skipped: SME2 is Arm's.\n");
	return 0;
}
#endif
