// SPDX-License-Identifier: MIT
/* Convolutions, elementwise operators and their chains, against ref on seeded random shapes. */
#include <math.h>
#include <string.h>

#include "kernels/macros.h"
#include "support/chain.h"

static bool uses_kernel(const struct net *net, const char *name)
{
	struct npu_workload_info workload = NPU_INIT(npu_workload_info);

	assert_ok(npu_plan_workload_info(net->plan, 0, &workload));
	return strstr(workload.kernel, name);
}

static void convolutions(void **state)
{
	for (int i = cases(120); i; i--) {
		int32_t groups = one_in(6) ? random_int(2, 4) : 1;
		struct chain chain = chain_start(12, groups * random_channels(36 / groups));

		add_convolution(&chain, one_in(3) ? pointwise : random_filter(),
				groups * random_channels(136 / groups), groups);
		maybe_add_elementwise(&chain);
		chain_check(&chain);
	}
}

/* Few channels or one pixel, at depths where dot products and half vectors pay. */
static void narrow_convolutions(void **state)
{
	for (int i = cases(120); i; i--) {
		struct chain chain = chain_without_int16(one_in(4) ? 1 : 9,
							 random_channels(one_in(2) ? 40 : 200));

		add_convolution(&chain, one_in(2) ? pointwise : random_filter(),
				random_int(1, one_in(2) ? 8 : 44), 1);
		chain_check(&chain);
	}
}

/* As in atrous pyramids, where most taps fall on padding. */
static void widely_dilated_convolutions(void **state)
{
	for (int i = cases(40); i; i--) {
		const struct filter filter = { 3, random_pick(1, 3, 3), one_in(5) ? 2 : 1,
					       random_int(2, 12), random_int(0, 2) };
		struct chain chain =
			chain_without_int16(11, 24 + random_channels(one_in(4) ? 240 : 40));

		add_convolution(&chain, filter, random_channels(72), 1);
		if (one_in(2))
			add_convolution(&chain, filter, chain.channels, 0);
		chain_check(&chain);
	}
}

static void add_residual(struct chain *chain, enum npu_activation activation)
{
	const int other = net_input(chain->net, activations(chain, chain_shape(chain), NULL));

	chain_apply(chain, "ADD",
		    one_in(2) ? LIST(other, chain->tensor) : LIST(chain->tensor, other),
		    PARAMS({ "activation", activation }));
}

/* The float GEMMs apply these themselves, in every shape of tile. */
static void residuals_and_slopes(void **state)
{
	for (int i = cases(80); i;) {
		struct chain chain =
			chain_start(one_in(4) ? 1 : 7, random_channels(one_in(4) ? 240 : 24));
		const int32_t form = random_int(0, 3);

		if (chain.type != NPU_TYPE_FLOAT32) {
			net_destroy(chain.net);
			continue;
		}
		add_convolution(&chain, one_in(3) ? random_filter() : pointwise,
				random_channels(one_in(2) ? 40 : 200), 1);
		if (!form || one_in(2))
			add_residual(&chain, random_int(0, 3));
		if (form == 1)
			chain_apply(&chain, "LEAKY_RELU", LIST(chain.tensor),
				    PARAMS({ "alpha", random_float(-1, 2) }));
		else if (form)
			chain_apply(
				&chain, "PRELU",
				LIST(chain.tensor,
				     net_constant(chain.net,
						  TENSOR(FLOAT32, form == 2 ? chain.channels : 1),
						  NULL)),
				NULL);
		if (one_in(3))
			add_convolution(&chain, random_filter(), chain.channels, 0);
		chain_check(&chain);
		i--;
	}
}

/* As in a SiLU, where both operands follow from one byte. */
static void a_byte_and_its_function_are_one_table(void **state)
{
	for (int i = cases(30); i;) {
		struct chain chain = chain_start(6, random_channels(24));
		const bool is_read_again = one_in(4);
		int sum;

		if (!is_8_bit(&chain)) {
			net_destroy(chain.net);
			continue;
		}
		add_convolution(&chain, pointwise, random_channels(40), 1);
		sum = chain.tensor;
		chain_apply(&chain, one_in(2) ? "HARD_SWISH" : "LEAKY_RELU", LIST(sum), NULL);
		if (is_read_again)
			net_output(chain.net, one_in(2) ? sum : chain.tensor);
		chain_apply(&chain, one_in(2) ? "MUL" : "SUB",
			    one_in(2) ? LIST(sum, chain.tensor) : LIST(chain.tensor, sum),
			    PARAMS({ "activation", random_int(0, 3) }, SCALING(&chain)));
		if (one_in(2))
			add_convolution(&chain, random_filter(), chain.channels, 0);
		net_output(chain.net, chain.tensor);
		net_plan(chain.net, &NPU_INIT(npu_plan_options, .backends = "cpu"));
		assert_int_equal(uses_kernel(chain.net, "+table"), !is_read_again);
		chain_compare(&chain);
		i--;
	}
}

/* Their panels overflow the cache on every instruction set, and go through in slabs. */
static void very_deep_convolutions(void **state)
{
	for (int32_t dilation = 1; dilation <= 2; dilation++) {
		struct chain chain = { .net = net_create(),
				       .type = NPU_TYPE_FLOAT32,
				       .batches = 1,
				       .height = 3,
				       .width = 7,
				       .channels = 2100 };

		chain.tensor = net_input(chain.net,
					 activations(&chain, chain_shape(&chain), &chain.scale));
		add_convolution(&chain, (struct filter){ 3, 3, 1, dilation, NPU_PADDING_SAME }, 61,
				1);
		add_residual(&chain, NPU_ACTIVATION_RELU);
		chain_check(&chain);
	}
}

/* The portable kernels show that it was chosen, since 8-bit layers prefer dot products. */
static void winograd_convolutions(void **state)
{
	for (int i = cases(30); i; i--) {
		struct filter filter = { 3, 3, 1, one_in(5) ? 2 : 1, random_int(0, 2) };
		struct chain chain = { net_create(), one_in(2) ? NPU_TYPE_FLOAT32 :
						     one_in(2) ? NPU_TYPE_INT8 :
								 NPU_TYPE_UINT8 };

		chain.batches = one_in(5) ? 2 : 1;
		chain.height = random_int(10, 13) * filter.dilation + one_in(2);
		chain.width = random_int(10, filter.dilation > 1 ? 10 : 21) * filter.dilation;
		chain.channels = 16 + random_channels(24);
		chain.is_extreme = one_in(4);
		chain.float_scaling = is_8_bit(&chain) && one_in(3);
		chain.tensor = net_input(chain.net,
					 activations(&chain, chain_shape(&chain), &chain.scale));
		add_convolution(&chain, filter, 16 + random_channels(one_in(3) ? 128 : 24), 1);
		maybe_add_elementwise(&chain);
		net_output(chain.net, chain.tensor);
		net_plan(chain.net,
			 &NPU_INIT(npu_plan_options, .backends = "cpu", .isa = "portable"));
		assert_true(uses_kernel(chain.net, "winograd"));
		chain_compare(&chain);
	}
}

/* Its sums are four times the reference's, so the deepest layer that it takes fills 31 bits. */
static void winograd_stops_before_its_sums_overflow(void **state)
{
	enum {
		SIDE = 10,
		DEEPEST = 917,
		CHANNELS = 16
	};
	static uint8_t full[CHANNELS * 9 * (DEEPEST + 1)];
	static const float one = 1, step = 0x1p22f;

	memset(full, 255, sizeof(full));
	for (int32_t depth = DEEPEST; depth <= DEEPEST + 1; depth++) {
		struct net *net = net_create();
		int x = net_input(net,
				  quantized(TENSOR(UINT8, 1, SIDE, SIDE, depth), 1, 0, &one, NULL));
		int weights = net_constant(
			net, quantized(TENSOR(UINT8, CHANNELS, 3, 3, depth), 1, 0, &one, NULL),
			full);

		net_output(net, net_op(net, "CONV_2D", LIST(x, weights, NPU_NO_TENSOR),
				       quantized(TENSOR(UINT8), 1, 0, &step, NULL),
				       PARAMS({ "padding", NPU_PADDING_VALID }, { "stride_h", 1 },
					      { "stride_w", 1 })));
		net_plan(net, &NPU_INIT(npu_plan_options, .backends = "cpu", .isa = "portable"));
		assert_int_equal(uses_kernel(net, "winograd"), depth == DEEPEST);
		assert_int_equal(*(const uint8_t *)net_run(net, full), 128);
		net_destroy(net);
	}
}

/* Deep enough for tiles to pay. The first has weights that overflow the cache. */
static void amx_convolutions(void **state)
{
	if (!cpu_has_isa("amx"))
		skip();
	for (int i = 0; i < cases(60);) {
		const int32_t groups = i && one_in(6) ? 2 : 1;
		const struct filter large = { 5, 5, 1, 1, NPU_PADDING_SAME };
		/* Tiles read pixels of whole cache lines where they lie. */
		const int32_t depth = i % 2 ? 128 : 120 + random_channels(40);
		struct chain chain = chain_start(i % 4 == 1 ? 20 : 11, groups * (i ? depth : 200));
		struct filter filter = !i ? large : one_in(2) ? pointwise : random_filter();

		if (!is_8_bit(&chain)) {
			net_destroy(chain.net);
			continue;
		}
		add_convolution(&chain, filter, groups * (i ? 40 + random_channels(64) : 231),
				groups);
		maybe_add_elementwise(&chain);
		net_output(chain.net, chain.tensor);
		if (chain.height * chain.width < 48) {
			net_destroy(chain.net);
			continue;
		}
		net_plan(chain.net, &NPU_INIT(npu_plan_options, .backends = "cpu"));
		assert_true(uses_kernel(chain.net, "amx"));
		chain_compare(&chain);
		i++;
	}
}

/* Of every type that it takes, with the tiles in each arrangement. Smaller layers go elsewhere. */
static void sme_convolutions(void **state)
{
	if (!cpu_has_isa("sme2"))
		skip();
	for (int i = cases(240); i;) {
		const int32_t groups = one_in(8) ? 2 : 1;
		const bool is_deep = one_in(5);
		struct chain chain =
			chain_start(is_deep ? 6 : 11, groups * random_channels(is_deep ? 300 : 16));
		const int input = chain.tensor;

		if (!is_deep || !one_in(3))
			add_convolution(&chain, is_deep || one_in(2) ? pointwise : random_filter(),
					groups * random_channels(one_in(2) ? 32 : 104), groups);
		if (chain.tensor == input || one_in(5))
			add_convolution(&chain, random_filter(), chain.channels, 0);
		net_output(chain.net, chain.tensor);
		net_plan(chain.net, &NPU_INIT(npu_plan_options, .backends = "cpu"));
		if (uses_kernel(chain.net, "sme2")) {
			net_compare(chain.net, &NPU_INIT(npu_plan_options, .backends = "cpu",
							 .threads = (uint32_t)random_int(1, 3)));
			i--;
		}
		net_destroy(chain.net);
	}
}

static void depthwise_convolutions(void **state)
{
	for (int i = cases(160); i; i--) {
		int32_t multiplier = one_in(6) ? random_int(2, 32) : 1;
		struct chain chain = chain_start(
			20, multiplier > 1 && one_in(3) ?
				    1 :
				    random_channels(MAX((i % 4 ? 80 : 200) / multiplier, 8)));
		struct filter filter = random_filter();

		if (one_in(8))
			filter.width = random_int(7, 9);
		add_convolution(&chain, filter, chain.channels * multiplier, 0);
		maybe_add_elementwise(&chain);
		chain_check(&chain);
	}
}

static void dense_layers(void **state)
{
	for (int i = cases(60); i; i--) {
		struct chain chain = chain_start(one_in(3) ? 1 : 4, random_channels(MAX_CHANNELS));
		int32_t units = i % 8 ? random_channels(MAX_CHANNELS) : random_int(2040, MAX_UNITS);
		int weights = add_weights(&chain, SHAPE(units, chain.channels), 0, chain.channels);

		chain_apply(&chain, "FULLY_CONNECTED",
			    LIST(chain.tensor, weights, add_bias(&chain, units)),
			    PARAMS(SCALING(&chain), { "activation", random_int(0, 3) }));
		chain_check(&chain);
	}
}

static void transposed_convolutions(void **state)
{
	for (int i = cases(60); i; i--) {
		struct chain chain = chain_without_int16(9, random_channels(24));
		int32_t channels = random_channels(24), padding = random_int(0, 1);
		int32_t in[] = { chain.height, chain.width }, size[2], stride[2], out[2];
		int weights;

		for (size_t k = 0; k < 2; k++) {
			size[k] = random_int(2, 5);
			stride[k] = random_int(1, 3);
			out[k] = (in[k] - 1) * stride[k] + random_int(0, stride[k] - 1) +
				 (padding == NPU_PADDING_SAME ? 1 : size[k]);
		}
		weights = add_weights(&chain, SHAPE(channels, size[0], size[1], chain.channels), 0,
				      4 * chain.channels);
		chain_apply(&chain, "TRANSPOSE_CONV",
			    LIST(net_ints(chain.net, LIST(chain.batches, out[0], out[1], channels)),
				 weights, chain.tensor, add_bias(&chain, channels)),
			    PARAMS({ "padding", padding }, SCALING(&chain),
				   { "stride_h", stride[0] }, { "stride_w", stride[1] },
				   { "activation", random_int(0, 3) }));
		chain_check(&chain);
	}
}

/* With weights that are constant or an input, and broadcast over the batches or not. */
static void matrix_products(void **state)
{
	for (int i = cases(80); i; i--) {
		struct chain chain = chain_without_int16(one_in(4) ? 40 : 6, random_channels(80));
		int32_t adj_x = one_in(3), adj_y = one_in(2), columns = random_channels(80);
		int32_t depth = adj_x ? chain.width : chain.channels;
		struct npu_tensor_info info;
		float scale;

		info = activations(&chain,
				   SHAPE(one_in(3) ? 2 : 1, one_in(2) ? chain.height : 1,
					 adj_y ? columns : depth, adj_y ? depth : columns),
				   &scale);
		scale /= sqrtf((float)depth);
		chain_apply(&chain, "BATCH_MATMUL",
			    LIST(chain.tensor, one_in(3) ? net_constant(chain.net, info, NULL) :
							   net_input(chain.net, info)),
			    PARAMS({ "adj_x", adj_x }, SCALING(&chain), { "adj_y", adj_y }));
		chain_check(&chain);
	}
}

/* Some are large enough for several bands, and for threads that split rows or channels. */
static void chains(void **state)
{
	for (int i = cases(80); i; i--) {
		bool is_large = one_in(4);
		struct chain chain =
			chain_start(is_large ? 48 : 14, random_channels(is_large ? 8 : 24));

		if (!one_in(4)) {
			add_convolution(&chain, one_in(3) ? random_filter() : pointwise,
					random_channels(is_large ? 72 : 200), 1);
			maybe_add_elementwise(&chain);
		}
		add_convolution(&chain, random_filter(), chain.channels, 0);
		maybe_add_elementwise(&chain);
		if (!one_in(4)) {
			add_convolution(&chain, pointwise, random_channels(24), 1);
			maybe_add_elementwise(&chain);
		}
		chain_check(&chain);
	}
}

static void elementwise_operators(void **state)
{
	for (int i = cases(150); i; i--) {
		struct chain chain = chain_start(one_in(8) ? 50 : 6, random_channels(80));

		add_binary(&chain);
		maybe_add_elementwise(&chain);
		chain_check(&chain);
	}
}

static void broadcasts_of_both_operands(void **state)
{
	for (int i = cases(100); i; i--) {
		struct chain chain = { net_create(), one_in(2) ? NPU_TYPE_INT8 : NPU_TYPE_FLOAT32 };
		struct npu_shape shapes[2] = { { NPU_MAX_RANK }, { NPU_MAX_RANK } };
		uint32_t long_axis = (uint32_t)random_int(0, NPU_MAX_RANK - 1);
		int inputs[2];

		for (uint32_t axis = 0; axis < NPU_MAX_RANK; axis++) {
			int32_t size = random_int(1, axis == long_axis ? 2500 : 2 + one_in(3));
			int32_t still = random_int(0, 3);

			shapes[0].dims[axis] = still == 0 && axis != long_axis ? 1 : size;
			shapes[1].dims[axis] = still == 1 ? 1 : size;
		}
		for (size_t k = 0; k < 2; k++)
			inputs[k] =
				net_input(chain.net, activations(&chain, shapes[k], &chain.scale));
		chain_apply(&chain, one_in(2) ? "SUB" : "MUL",
			    one_in(2) ? LIST(inputs[0], inputs[1]) : LIST(inputs[1], inputs[0]),
			    NULL);
		chain_check(&chain);
	}
}

static void minimum_and_maximum_keep_their_order(void **state)
{
	static const float zero, in[] = { NAN, -0.f, 1, -1 };

	for (int i = 0; i < 4; i++) {
		struct net *net = net_create();
		int x = net_input(net, TENSOR(FLOAT32, 4));
		int constant = net_constant(net, TENSOR(FLOAT32, 1), &zero);
		char expected[sizeof(in)];

		net_output(net, net_op(net, i % 2 ? "MINIMUM" : "MAXIMUM",
				       i / 2 ? LIST(constant, x) : LIST(x, constant),
				       TENSOR(FLOAT32), NULL));
		net_plan(net, NULL);
		memcpy(expected, net_run(net, in), sizeof(in));
		net_plan(net, &NPU_INIT(npu_plan_options, .backends = "cpu"));
		assert_memory_equal(net_run(net, in), expected, sizeof(in));
		net_destroy(net);
	}
}

/* Floats too, whose sums would show any change of order. */
static void threads_change_no_byte(void **state)
{
	static const char *const schedulers[] = { "single", "pool", "openmp", "pool" };
	static const uint32_t threads[] = { 1, 3, 5, 16 };
	static float in[2 * 24 * 24 * 32], first[ARRAY_SIZE(in)];

	for (int i = cases(10); i; i--) {
		struct chain chain = chain_start(24, 32);

		add_convolution(&chain, (struct filter){ 3, 3, 1, 1 + i % 2, NPU_PADDING_SAME },
				136, 1);
		add_convolution(&chain, (struct filter){ 3, 3, 1, 1, NPU_PADDING_SAME }, 136, 0);
		add_convolution(&chain, pointwise, 32, 1);
		net_output(chain.net, chain.tensor);
		random_fill(in, chain.type, ARRAY_SIZE(in));
		for (uint32_t k = 0; k < ARRAY_SIZE(schedulers); k++) {
			struct npu_tensor_info out = NPU_INIT(npu_tensor_info);

			net_plan(chain.net,
				 &NPU_INIT(npu_plan_options, .backends = "cpu",
					   .scheduler = schedulers[k], .threads = threads[k]));
			assert_ok(npu_plan_output_info(chain.net->plan, 0, &out));
			if (k)
				assert_memory_equal(net_run(chain.net, in), first, out.bytes);
			else
				memcpy(first, net_run(chain.net, in), out.bytes);
		}
		net_destroy(chain.net);
	}
}

/* Threads divide the channels of a small image, and the depthwise layer's window with them. */
static void shares_of_channels_change_no_byte(void **state)
{
	static float in[2 * 6 * 6 * 64], first[2 * 16 * 16 * MAX_CHANNELS];

	for (int i = cases(16); i; i--) {
		struct chain chain = chain_start(6, 64);
		struct npu_tensor_info out = NPU_INIT(npu_tensor_info);

		chain.is_dynamic = chain.type == NPU_TYPE_FLOAT32 && !one_in(4);
		add_convolution(&chain, (struct filter){ 3, 3, 1, 1, NPU_PADDING_SAME },
				128 + random_channels(MAX_CHANNELS - 128), 1);
		add_convolution(&chain, random_filter(), chain.channels, 0);
		net_output(chain.net, chain.tensor);
		random_fill(in, chain.type, ARRAY_SIZE(in));
		for (size_t isa = 0; npu_isa_name(isa); isa++) {
			struct npu_plan_options options =
				NPU_INIT(npu_plan_options, .backends = "cpu",
					 .isa = npu_isa_name(isa), .threads = 1);

			net_plan(chain.net, &options);
			assert_ok(npu_plan_output_info(chain.net->plan, 0, &out));
			memcpy(first, net_run(chain.net, in), out.bytes);
			options.threads = (uint32_t)random_pick(2, 5, 16);
			net_plan(chain.net, &options);
			assert_memory_equal(net_run(chain.net, in), first, out.bytes);
		}
		net_destroy(chain.net);
	}
}

static void an_inverted_residual_block_is_one_workload(void **state)
{
	struct chain chain = chain_start(14, 16);
	int input = chain.tensor;

	chain.is_extreme = false;
	add_convolution(&chain, pointwise, 96, 1);
	add_convolution(&chain, (struct filter){ 3, 3, 1, 1, NPU_PADDING_SAME }, 96, 0);
	add_convolution(&chain, pointwise, 16, 1);
	if (chain.type != NPU_TYPE_INT16)
		chain_apply(&chain, "ADD", LIST(input, chain.tensor), NULL);
	net_output(chain.net, chain.tensor);
	net_compare(chain.net, &NPU_INIT(npu_plan_options, .backends = "cpu", .threads = 1));
	assert_int_equal(npu_plan_workload_count(chain.net->plan), 1);
	net_destroy(chain.net);
}

/* An argument is a pattern for the tests to run. */
int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(convolutions),
		cmocka_unit_test(narrow_convolutions),
		cmocka_unit_test(residuals_and_slopes),
		cmocka_unit_test(a_byte_and_its_function_are_one_table),
		cmocka_unit_test(very_deep_convolutions),
		cmocka_unit_test(widely_dilated_convolutions),
		cmocka_unit_test(winograd_convolutions),
		cmocka_unit_test(winograd_stops_before_its_sums_overflow),
		cmocka_unit_test(amx_convolutions),
		cmocka_unit_test(sme_convolutions),
		cmocka_unit_test(depthwise_convolutions),
		cmocka_unit_test(dense_layers),
		cmocka_unit_test(transposed_convolutions),
		cmocka_unit_test(matrix_products),
		cmocka_unit_test(chains),
		cmocka_unit_test(elementwise_operators),
		cmocka_unit_test(broadcasts_of_both_operands),
		cmocka_unit_test(minimum_and_maximum_keep_their_order),
		cmocka_unit_test(threads_change_no_byte),
		cmocka_unit_test(shares_of_channels_change_no_byte),
		cmocka_unit_test(an_inverted_residual_block_is_one_workload),
	};

	cmocka_set_test_filter(argv[1]);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
