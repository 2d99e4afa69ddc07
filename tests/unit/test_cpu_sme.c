// SPDX-License-Identifier: MIT
/* What the SME2 kernels owe their callers: any vector length, and what the ABI promises. */
#include <fenv.h>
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

/* A dense layer, planned on the unit. */
static struct net *dense_layer(enum product product, int32_t channels)
{
	const struct npu_tensor_info floats = TENSOR(FLOAT32, PIXELS, DEPTH);
	const struct npu_tensor_info bytes = QUANT(UINT8, 0.01f, 100, PIXELS, DEPTH);
	const struct npu_tensor_info info = product == PRODUCT_UINT8 ? bytes : floats;
	struct npu_workload_info workload = NPU_INIT(npu_workload_info);
	struct net *net = net_create();
	const int x = net_input(net, info);

	net_output(net, net_op(net, "FULLY_CONNECTED", LIST(x, add_weights(net, product, channels)),
			       info, PARAMS({ "quantize_input", product == PRODUCT_DYNAMIC })));
	net_plan(net, &NPU_INIT(npu_plan_options, .backends = "cpu", .threads = 1,
				.flags = product == PRODUCT_HALF ? NPU_PLAN_FP16 : 0));
	assert_ok(npu_plan_workload_info(net->plan, 0, &workload));
	assert_non_null(strstr(workload.kernel, "sme2"));
	assert_int_equal(strstr(workload.kernel, "f16") != NULL, product == PRODUCT_HALF);
	random_fill(input, info.type, ARRAY_SIZE(input));
	return net;
}

/* Linux rounds a length to one that the core has. */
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
			assert_true(prctl(PR_SME_SET_VL, bytes, 0, 0, 0) > 0);
			memset((void *)npu_runner_output(net->runner, 0), 0, out.bytes);
			assert_memory_equal(net_run(net, input), first, out.bytes);
		}
		assert_int_equal(prctl(PR_SME_SET_VL, own, 0, 0, 0), own);
		net_destroy(net);
	}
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

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_length_may_change_after_planning),
		cmocka_unit_test(registers_and_flags_survive),
		cmocka_unit_test(a_callers_dormant_tiles_are_saved),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
#else
int main(void)
{
	print_message("Skipped: SME2 is Arm's.\n");
	return 0;
}
#endif
