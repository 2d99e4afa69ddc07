// SPDX-License-Identifier: MIT
/* Sub-byte weights, blocks and tables of embeddings, as a builder gives them. */
#include <errno.h>

#include "ops/weighted.h"
#include "runtime/plan.h"
#include "support/support.h"

#define FLOATS(...) ((const float[]){ __VA_ARGS__ })
#define BYTES(...) ((const uint8_t[]){ __VA_ARGS__ })
#define CPU (&NPU_INIT(npu_plan_options, .backends = "cpu"))

/* 1, -2, 7; -8, 3, -1. The second row starts within a byte. */
static const uint8_t nibbles[] = { 0xe1, 0x87, 0xf3 };
/* 0.5, 2; -1, 0.25 */
static const uint16_t block_scales[] = { 0x3800, 0x4000, 0xbc00, 0x3400 };

static int blockwise_weights(struct net *net)
{
	return net_constant(net, in_blocks(TENSOR(INT4, 2, 3), 2, block_scales), nibbles);
}

static void expect_floats(struct net *net, const void *input, const float *expected, size_t count)
{
	for (int on_cpu = 0; on_cpu < 2; on_cpu++) {
		net_plan(net, on_cpu ? CPU : NULL);
		assert_elements_match(net_run(net, input), expected, NPU_TYPE_FLOAT32, count, "y");
	}
}

static const struct node *only_node(const struct net *net)
{
	assert_int_equal(net->plan->network.graphs[0]->node_count, 1);
	return net->plan->network.graphs[0]->nodes[0];
}

static void each_block_has_its_scale(void **state)
{
	struct net *net = net_create();
	int x = net_input(net, TENSOR(FLOAT32, 1, 3));

	net_output(net, net_op(net, "FULLY_CONNECTED", LIST(x, blockwise_weights(net)),
			       TENSOR(FLOAT32), NULL));
	expect_floats(net, FLOATS(1, 10, 100), FLOATS(1390.5f, -47), 2);
	net_destroy(net);
}

static void a_batch_product_has_blocks_along_its_last_axis(void **state)
{
	struct net *net = net_create();
	int x = net_input(net, TENSOR(FLOAT32, 1, 2));

	net_output(net, net_op(net, "BATCH_MATMUL", LIST(x, blockwise_weights(net)),
			       TENSOR(FLOAT32), NULL));
	net_plan(net, NULL);
	assert_memory_equal(net_run(net, FLOATS(1, 10)), FLOATS(80.5f, -31, 11.5f), 12);
	net_destroy(net);
}

static void a_byte_holds_four_int2_from_its_low_bits(void **state)
{
	struct net *net = net_create();
	int ids = net_input(net, TENSOR(INT32, 2));
	int table = net_constant(net, QUANT(INT2, 3, 0, 2, 2), BYTES(0xe4));

	net_output(net, net_op(net, "EMBEDDING_LOOKUP", LIST(ids, table), TENSOR(FLOAT32), NULL));
	expect_floats(net, INTS(1, 0), FLOATS(-6, -3, 0, 3), 4);
	net_destroy(net);
}

static void a_uint8_table_is_signed_unless_it_has_a_zero_point(void **state)
{
	for (int32_t zero = 0; zero <= 128; zero += 128) {
		struct net *net = net_create();
		int ids = net_input(net, TENSOR(INT32, 1));
		int table = net_constant(net, QUANT(UINT8, 2, zero, 1, 2), BYTES(255, 1));

		net_output(net, net_op(net, "EMBEDDING_LOOKUP", LIST(ids, table), TENSOR(FLOAT32),
				       NULL));
		expect_floats(net, INTS(0), zero ? FLOATS(254, -254) : FLOATS(-2, 2), 2);
		net_destroy(net);
	}
}

static void an_id_outside_the_table_fails_the_run(void **state)
{
	struct net *net = net_create();
	int ids = net_input(net, TENSOR(INT32, 1, 2));
	int32_t *given;

	net_output(net, net_op(net, "EMBEDDING_LOOKUP", LIST(ids, blockwise_weights(net)),
			       TENSOR(FLOAT32), NULL));
	expect_floats(net, INTS(1, 0), FLOATS(8, -3, -0.25f, 0.5f, -1, 14), 6);
	given = npu_runner_input(net->runner, 0);
	given[1] = 2;
	assert_refused(npu_runner_run(net->runner), -EINVAL, "id 2, element 1");
	given[1] = -1;
	assert_refused(npu_runner_run(net->runner), -EINVAL, "outside the 2 rows");
	net_destroy(net);
}

static struct net *weight_only_layer(struct npu_tensor_info weights)
{
	struct net *net = net_create();
	int x = net_input(net, TENSOR(FLOAT32, 1, 3));
	int reals = net_op(net, "DEQUANTIZE", LIST(net_constant(net, weights, nibbles)),
			   TENSOR(FLOAT32), NULL);

	net_output(net, net_op(net, "FULLY_CONNECTED", LIST(x, reals), TENSOR(FLOAT32),
			       PARAMS({ "quantize_input", 1 })));
	return net;
}

static void a_weight_only_layer_keeps_its_weights_narrow_and_its_input_exact(void **state)
{
	struct net *net = weight_only_layer(in_blocks(TENSOR(INT4, 2, 3), 2, block_scales));

	expect_floats(net, FLOATS(1, 10, 100), FLOATS(1390.5f, -47), 2);
	assert_int_equal(only_node(net)->inputs[1]->type, NPU_TYPE_INT4);
	assert_false(node_may_quantize_input(only_node(net)));
	net_destroy(net);
}

static void weights_that_no_layer_takes_are_dequantised_while_planning(void **state)
{
	struct net *net = weight_only_layer(QUANT(INT4, 1, 1, 2, 3));

	expect_floats(net, FLOATS(1, 10, 100), FLOATS(570, -189), 2);
	assert_int_equal(only_node(net)->inputs[1]->type, NPU_TYPE_FLOAT32);
	net_destroy(net);

	net = weight_only_layer(quantized(TENSOR(INT4, 2, 3), 3, 1, FLOATS(1, 2, 3), NULL));
	expect_floats(net, FLOATS(1, 10, 100), FLOATS(2061, -248), 2);
	net_destroy(net);
}

static int try_tensor(struct npu_tensor_info info, const void *data)
{
	struct net *net = net_create();
	int result;

	info.bytes = type_bytes(info.type, shape_span(&info.shape, 0, info.shape.rank));
	result = npu_builder_add_tensor(net->builder, &info, data);
	net_destroy(net);
	return result;
}

static void what_cannot_be_weights_is_refused(void **state)
{
	struct npu_tensor_info info = in_blocks(TENSOR(INT4, 2, 3), 2, block_scales);
	struct net *net = net_create();
	int weights = blockwise_weights(net), out = net_tensor(net, TENSOR(FLOAT32));

	assert_refused(try_tensor(QUANT(INT4, 1, 0, 2), NULL), -ENOTSUP, "only a constant");
	assert_refused(try_tensor(in_blocks(TENSOR(INT8, 2), 2, block_scales), NULL), -ENOTSUP,
		       "only a constant");
	assert_refused(try_tensor(in_blocks(TENSOR(INT16, 1), 2, block_scales), nibbles), -ENOTSUP,
		       "blocks of int16");
	assert_refused(try_tensor(in_blocks(info, 2, NULL), nibbles), -EINVAL, "no block_scales");
	assert_refused(try_tensor(quantized(info, 1, 0, FLOATS(1), NULL), nibbles), -EINVAL,
		       "both");
	info.block_scale_type = NPU_TYPE_INT16;
	assert_refused(try_tensor(info, nibbles), -EINVAL, "not float16 or float32");
	assert_refused(net_try_op(net, "FULLY_CONNECTED", LIST(weights, weights), LIST(out), NULL),
		       -ENOTSUP, "is quantised in blocks");
	net_output(net, weights);
	assert_refused(net_try_plan(net, NULL), -ENOTSUP, "has sub-byte elements or blocks");
	net_destroy(net);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_block_has_its_scale),
		cmocka_unit_test(a_batch_product_has_blocks_along_its_last_axis),
		cmocka_unit_test(a_byte_holds_four_int2_from_its_low_bits),
		cmocka_unit_test(a_uint8_table_is_signed_unless_it_has_a_zero_point),
		cmocka_unit_test(an_id_outside_the_table_fails_the_run),
		cmocka_unit_test(a_weight_only_layer_keeps_its_weights_narrow_and_its_input_exact),
		cmocka_unit_test(weights_that_no_layer_takes_are_dequantised_while_planning),
		cmocka_unit_test(what_cannot_be_weights_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
