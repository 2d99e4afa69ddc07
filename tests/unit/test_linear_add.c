// SPDX-License-Identifier: MIT
/* The fit of a linear sum tries few pairs of bytes, so this tries them all. */
#include <math.h>
#include <string.h>

#include "support/sweep.h"

#define BYTE_VALUES 256
#define PAIRS ((size_t)BYTE_VALUES * BYTE_VALUES)

/* Powers of two and simple fractions put many sums on a half, or just beside one. */
static float random_scale(void)
{
	switch (random_int(0, 4)) {
	case 0:
		return ldexpf(1, random_int(-8, -4));
	case 1:
		return 0.01f * (float)random_int(1, 6);
	case 2:
		return exp2f(random_float(-12, 0));
	default:
		return random_float(0.01f, 0.05f);
	}
}

static const void *run_on_all_pairs(struct net *net, const char *backend)
{
	uint8_t bytes[BYTE_VALUES];

	for (size_t i = 0; i < BYTE_VALUES; i++)
		bytes[i] = (uint8_t)i;
	net_plan(net, &NPU_INIT(npu_plan_options, .backends = backend, .threads = 1));
	memcpy(npu_runner_input(net->runner, 1), bytes, sizeof(bytes));
	return net_run(net, bytes);
}

static void every_pair_has_the_exact_result(void **state)
{
	static uint8_t expected[PAIRS];
	int linear_count = 0;

	for (int i = 0; i < cases(200); i++) {
		const enum npu_type type = random_pick(NPU_TYPE_UINT8, NPU_TYPE_INT8);
		struct npu_workload_info info = NPU_INIT(npu_workload_info);
		struct net *net = net_create();
		const int a =
			net_input(net, random_tensor(type, SHAPE(BYTE_VALUES, 1), random_scale()));
		const int b =
			net_input(net, random_tensor(type, SHAPE(BYTE_VALUES), random_scale()));

		net_output(net, net_op(net, i % 2 ? "SUB" : "ADD", LIST(a, b),
				       random_tensor(type, SHAPE(), random_scale()),
				       PARAMS({ "float_scaling", i % 3 == 0 },
					      { "activation", random_pick(NPU_ACTIVATION_NONE,
									  NPU_ACTIVATION_RELU) })));
		memcpy(expected, run_on_all_pairs(net, "ref"), PAIRS);
		assert_elements_match(run_on_all_pairs(net, "cpu"), expected, type, PAIRS,
				      "the sum");
		assert_ok(npu_plan_workload_info(net->plan, 0, &info));
		linear_count += strstr(info.kernel, "linear_add") != NULL;
		net_destroy(net);
	}
	if (cpu_has_isa("avx2") || cpu_has_isa("neon"))
		assert_true(linear_count >= cases(200) / 4);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_pair_has_the_exact_result),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
