// SPDX-License-Identifier: MIT
/* ONNX's rule for integers: results at ties, and the cpu's kernels that other sweeps leave out. */
#include <math.h>

#include "kernels/macros.h"
#include "support/single.h"
#include "support/sweep.h"

#define IN_FLOAT                   \
	{                          \
		"float_scaling", 1 \
	}
#define STRIDES               \
	{ "stride_h", 1 },    \
	{                     \
		"stride_w", 1 \
	}

#define EXPECT(type, input, ...)                                     \
	single_expect(&single, input, (const type[]){ __VA_ARGS__ }, \
		      sizeof((const type[]){ __VA_ARGS__ }))

/* Halved, they are -2.5, -1.5, -0.5, 0.5, 1.5 and 2.5. */
static const int8_t odd[] = { -5, -3, -1, 1, 3, 5 };
static const int8_t one = 1;

/* The zero point is odd, and comes after the rounding. */
static void layers_round_halves_to_even(void **state)
{
	const struct single_tensor image = { I8(1, 0, 1, 2, 3, 1) }, column = { I8(1, 0, 6, 1) };
	const struct single_tensor filter = { I8(1, 0, 1, 1, 1, 1), &one };
	const struct single_tensor matrix = { I8(1, 0, 1, 1), &one }, out = { I8(2, 1) };
	const struct single layers[] = {
		{ "CONV_2D", { image, filter }, out, { IN_FLOAT, STRIDES } },
		{ "DEPTHWISE_CONV_2D", { image, filter }, out, { IN_FLOAT, STRIDES } },
		{ "TRANSPOSE_CONV",
		  { { I32(4), .data = INTS(1, 2, 3, 1) }, filter, image },
		  out,
		  { IN_FLOAT, STRIDES } },
		{ "FULLY_CONNECTED", { column, matrix }, out, { IN_FLOAT } },
		{ "BATCH_MATMUL", { column, matrix }, out, { IN_FLOAT } },
		{ "MUL", { column, matrix }, out, { IN_FLOAT } },
		{ "ADD", { column, { I8(1, 1, 1), &one } }, out, { IN_FLOAT } },
		{ "SUB", { column, { I8(1, 1, 1), &one } }, out, { IN_FLOAT } },
		{ "QUANTIZE", { column }, out, { IN_FLOAT } },
		{ "MEAN", { column, { I32(1), .data = INTS(1) } }, out, { IN_FLOAT } },
		{ "AVERAGE_POOL_2D",
		  { image },
		  out,
		  { IN_FLOAT, STRIDES, { "filter_h", 1 }, { "filter_w", 1 } } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(layers); i++) {
		const struct single single = layers[i];

		EXPECT(int8_t, odd, -1, -1, 1, 1, 3, 3);
	}
}

/* 5 * 2^22 + 1 is above a tie, and as a float32 it is the tie. */
static void a_sum_becomes_a_float_first(void **state)
{
	const struct single single = {
		"FULLY_CONNECTED",
		{ { U8(1, 0, 2, 1) }, { I8(1, 0, 1, 1), &one }, { I32(1), .data = INTS(5 << 22) } },
		{ U8(0x1p23f, 0) },
		{ IN_FLOAT },
	};

	EXPECT(uint8_t, ((const uint8_t[]){ 1, 2 }), 2, 3);
}

static void floats_round_to_even_and_saturate(void **state)
{
	static const float in[] = { -3, -1, 1, 3, 5, 1e30f, -INFINITY, NAN };
	const struct single single = { "QUANTIZE", { { F32(8) } }, { U8(2, 7) }, { IN_FLOAT } };

	EXPECT(uint8_t, in, 5, 7, 7, 9, 9, 255, 0, 7);
}

/* 6 is 2.5 steps. */
static void an_activation_rounds_in_the_same_way(void **state)
{
	const struct single single = {
		"MUL",
		{ { I8(4, 0, 6) }, { I8(1, 0, 1), &one } },
		{ I8(2.4f, 0) },
		{ IN_FLOAT, { "activation", NPU_ACTIVATION_RELU6 } },
	};

	EXPECT(int8_t, odd, 0, 0, 0, 2, 2, 2);
}

static void a_table_is_read_by_the_bits_of_a_byte(void **state)
{
	uint8_t table[256];
	const struct single single = { "TABLE",
				       { { I8(0, 0, 6) }, { U8(0, 0, 256), table } },
				       { U8(0, 0) } };

	for (size_t i = 0; i < ARRAY_SIZE(table); i++)
		table[i] = (uint8_t)(255 - i);
	EXPECT(uint8_t, odd, 4, 2, 0, 254, 252, 250);
}

/* Equal scales make a tie of every few averages, which the order of the additions then decides. */
static void averages_match_on_every_instruction_set(void **state)
{
	for (int i = 0; i < cases(40); i++) {
		const enum npu_type type =
			random_pick(NPU_TYPE_UINT8, NPU_TYPE_INT8, NPU_TYPE_INT16);
		const int32_t height = random_pick(1, 2, 7), width = random_pick(2, 4, 20);
		const float scale = random_float(0.01f, 1);
		struct net *net = net_create();
		const int x = net_input(
			net, random_tensor(type, SHAPE(2, height, 2 * width, random_pick(1, 5, 70)),
					   scale));
		const struct npu_tensor_info out =
			random_tensor(type, SHAPE(), i % 4 < 2 ? scale : random_float(0.01f, 1));

		if (i % 2)
			net_sweep(net,
				  net_op(net, "MEAN", LIST(x, net_ints(net, LIST(1, 2))), out,
					 PARAMS(IN_FLOAT)),
				  "sum_pool");
		else
			net_sweep(net,
				  net_op(net, "AVERAGE_POOL_2D", LIST(x), out,
					 PARAMS(IN_FLOAT, STRIDES, { "filter_h", height },
						{ "filter_w", width })),
				  "sum_pool");
	}
}

/* Broadcasting makes all 65,536 pairs of bytes likely. */
static void sums_and_products_match_on_every_instruction_set(void **state)
{
	static const char *const names[] = { "ADD", "SUB", "MUL" };

	for (int i = 0; i < cases(12); i++) {
		const enum npu_type type = random_pick(NPU_TYPE_UINT8, NPU_TYPE_INT8);
		const float scale = random_float(0.01f, 0.03f);
		struct net *net = net_create();
		const int a = net_input(net, random_tensor(type, SHAPE(300, 1), scale));
		const int b =
			net_input(net, random_tensor(type, SHAPE(300),
						     i % 2 ? scale : random_float(0.01f, 0.03f)));

		net_sweep(net,
			  net_op(net, names[i % 3], LIST(a, b),
				 random_tensor(type, SHAPE(), 2 * scale), PARAMS(IN_FLOAT)),
			  i % 3 < 2 ? "add" : "multiply");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(layers_round_halves_to_even),
		cmocka_unit_test(a_sum_becomes_a_float_first),
		cmocka_unit_test(floats_round_to_even_and_saturate),
		cmocka_unit_test(an_activation_rounds_in_the_same_way),
		cmocka_unit_test(a_table_is_read_by_the_bits_of_a_byte),
		cmocka_unit_test(averages_match_on_every_instruction_set),
		cmocka_unit_test(sums_and_products_match_on_every_instruction_set),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
