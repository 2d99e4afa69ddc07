// SPDX-License-Identifier: MIT
/*
 * Tilings and fused chains against ref, on seeded random shapes: gpu_kernels [FIRST END [FAMILY]].
 * Cases take turns at the ways in which a device can run, so that any sees the kernels of all.
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backends/gpu/lower.h"
#include "backends/gpu/tune.h"
#include "lower/linear_add.h"
#include "emulate.h"
#include "families.h"
#include "kernels/macros.h"
#include "runtime/plan.h"

#define MAX_CHANNELS 300
/* The local memory that emulated tensor cores take. */
#define EMULATION_BYTES 6144

struct gpu_device *device;
struct gpu_traits own_traits;
bool is_simulated;
char kernels_of_last_check[128];
uint32_t launches_of_last_check;

static long first_case, end_case = 1;
static bool wanders, float_scaling;
static size_t linear_sums;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names. */
__typeof__(tiling_pick) __real_tiling_pick, __wrap_tiling_pick;
__typeof__(linear_add_find) __real_linear_add_find, __wrap_linear_add_find;

/* Any sizes that a search could reach must be right too. */
union tiling __wrap_tiling_pick(struct lowering *lowering, const struct tunable *tunable,
				union tiling by_rule)
{
	for (int i = 0; wanders && i < 30; i++) {
		union tiling next = by_rule;
		uint32_t *size = &next.sizes[random_int(0, TILING_SIZES - 1)];

		*size = random_int(0, 2) ? *size * 2 : *size / 2;
		/* The emulation of tensor cores takes local memory too. */
		if (is_simulated && next.slices > 1 &&
		    next.rows * next.columns * tiling_tiles(&next) > 4096)
			continue;
		if (*size && tunable->fits(tunable->layer, &next))
			by_rule = next;
	}
	return __real_tiling_pick(lowering, tunable, by_rule);
}

int __wrap_linear_add_find(struct weight_cache *cache, const struct node *node, int32_t shift,
			   const struct linear_add **linear)
{
	int err = __real_linear_add_find(cache, node, shift, linear);

	linear_sums += *linear != NULL;
	return err;
}
/* NOLINTEND(bugprone-reserved-identifier) */

enum npu_type start_case(long number)
{
	static const enum npu_type types[] = { NPU_TYPE_UINT8, NPU_TYPE_INT8, NPU_TYPE_FLOAT32 };
	static const enum gpu_dot dots[] = { GPU_DOT_ARM, GPU_DOT_PTX,	GPU_DOT_KHRONOS,
					     GPU_DOT_PTX, GPU_DOT_NONE, GPU_DOT_PTX,
					     GPU_DOT_PTX };
	struct gpu_traits *traits = &device->traits;

	*traits = own_traits;
	/* Oclgrind and llvmpipe divide as the host does, and do not say so. */
	traits->divides_exactly |= is_simulated || device->is_cpu;
	traits->specialises = number % 5 != 4;
	traits->dot = dots[number % 7];
	/* PoCL takes minutes to compile the barriers of emulated tensor cores. */
	traits->has_mma = number % 7 % 2 && (own_traits.has_mma || is_simulated);
	traits->has_relays = false;
	traits->has_wgmma &= traits->has_mma && number % 2;
	if (!traits->has_wgmma)
		traits->local_bytes = is_simulated ? LEAST_LOCAL_BYTES - EMULATION_BYTES : 48 << 10;
	/* A small device gives small layers the tiles of large ones. */
	traits->compute_units = number % 2 ? 1 : (uint32_t)random_pick(4, 132);
	wanders = random_int(0, 1);
	float_scaling = number % 4 == 1;
	return types[number % 3];
}

/* A simulator is some thousand times slower. */
int32_t random_size(int32_t most)
{
	return random_int(1, is_simulated ? most / 3 + 1 : most);
}

void check_with(struct net *net, uint32_t flags, const char *kernel)
{
	const struct workload *workload;

	net_compare(net, &NPU_INIT(npu_plan_options, .backends = "gpu",
				   .flags = NPU_PLAN_STRICT | flags));
	workload = &net->plan->steps->workload;
	snprintf(kernels_of_last_check, sizeof(kernels_of_last_check), "%s", workload->kernel);
	launches_of_last_check = ((const struct gpu_workload *)workload->private)->launch_count;
	if (kernel)
		assert_string_equal(workload->kernel, kernel);
	net_destroy(net);
}

void check(struct net *net, int output, const char *kernel)
{
	net_output(net, output);
	check_with(net, 0, kernel);
}

static const char *product_kernel(void)
{
	return device->traits.has_mma ? "mma" : "gemm";
}

static struct npu_tensor_info activations(enum npu_type type, struct npu_shape shape)
{
	/* Powers of two make ties, where rounding rules differ. */
	return random_tensor(type, shape, random_int(0, 2) ? random_float(0.01f, 0.03f) : 0x1p-6f);
}

/* With the case's rule for integers. */
static int add_scaled(struct net *net, const char *name, struct int_list inputs,
		      struct npu_tensor_info output, const struct npu_param *params)
{
	struct npu_param all[8] = { { "float_scaling", float_scaling } };

	for (size_t i = 0; params && params[i].name; i++)
		all[i + 1] = params[i];
	return net_op(net, name, inputs, output, all);
}

/* The output's shape is for TRANSPOSE_CONV, and else NULL. */
static int add_filter(struct net *net, const char *name, enum npu_type type, int in,
		      struct npu_shape shape, uint32_t axis, const int32_t *output_shape,
		      const struct npu_param *params)
{
	int32_t channels = shape.dims[axis], taps = 1;
	struct npu_tensor_info info = random_tensor(type, shape, 1);
	bool is_wild = !random_int(0, 4);
	float scales[MAX_CHANNELS];
	int weights, bias;

	for (uint32_t i = 0; i < shape.rank; i++)
		taps *= i == axis ? 1 : shape.dims[i];
	for (int32_t c = 0; c < channels; c++)
		scales[c] =
			ldexpf(random_int(0, 2) ? random_float(1, 2) / sqrtf((float)taps) : 0.125f,
			       is_wild ? random_int(-30, 4) : -8);
	if (float_scaling && type != NPU_TYPE_FLOAT32)
		info = random_tensor(random_pick(NPU_TYPE_UINT8, NPU_TYPE_INT8), shape, 1);
	if (info.type == NPU_TYPE_INT8)
		info = quantized(info, (uint32_t)channels, axis, scales, NULL);
	else if (info.type == NPU_TYPE_UINT8)
		info.scales = scales;
	weights = net_constant(net, info, NULL);
	bias = net_constant(
		net, type == NPU_TYPE_FLOAT32 ? TENSOR(FLOAT32, channels) : TENSOR(INT32, channels),
		NULL);
	if (output_shape)
		return add_scaled(net, name,
				  LIST(net_ints(net, (struct int_list){ output_shape, 4 }), weights,
				       in, bias),
				  activations(type, SHAPE()), params);
	return add_scaled(net, name, LIST(in, weights, bias), activations(type, SHAPE()), params);
}

static int add_windowed(struct net *net, const char *name, enum npu_type type, int in,
			struct npu_shape shape, uint32_t axis)
{
	return add_filter(
		net, name, type, in, shape, axis, NULL,
		PARAMS({ "padding", NPU_PADDING_SAME }, { "stride_h", random_pick(1, 1, 2) },
		       { "stride_w", random_pick(1, 1, 3) }, { "dilation_h", random_pick(1, 1, 2) },
		       { "activation", random_pick(NPU_ACTIVATION_NONE, NPU_ACTIVATION_RELU) }));
}

static int add_image(struct net *net, enum npu_type type, int32_t channels)
{
	return net_input(net, activations(type, SHAPE(random_int(1, 2), random_size(13),
						      random_size(13), channels)));
}

static void convolution(long number)
{
	enum npu_type type = start_case(number);
	int32_t inputs = random_pick(3, 6, 20, 24, 48, 64, 128);
	int32_t size = is_simulated && inputs > 24 ? 1 : random_pick(1, 3);
	int32_t outputs = random_pick(1, 10, 24, 64, 68, 129);
	struct net *net = net_create();
	int in = add_image(net, type, inputs);

	check(net, add_windowed(net, "CONV_2D", type, in, SHAPE(outputs, size, size, inputs), 0),
	      product_kernel());
}

/* On tensor cores, four pixels of few channels are read as one. */
static void first_layer(long number)
{
	enum npu_type type = start_case(number + 1);
	int32_t inputs = random_int(1, 3);
	struct net *net = net_create();
	int in = net_input(net,
			   activations(type, SHAPE(2, random_size(7), 4 * random_size(5), inputs)));

	check(net,
	      add_filter(net, "CONV_2D", type, in,
			 SHAPE(random_pick(5, 8), random_int(1, 3), random_int(2, 11), inputs), 0,
			 NULL,
			 PARAMS({ "stride_h", random_int(1, 2) },
				{ "stride_w", random_pick(1, 2, 4) })),
	      product_kernel());
}

static void depthwise(long number)
{
	enum npu_type type = start_case(number);
	int32_t inputs = random_pick(5, 8, 36), multiplier = random_pick(1, 1, 1, 2);
	struct npu_shape shape = SHAPE(1, random_int(1, 5), random_int(1, 5), inputs * multiplier);
	struct net *net = net_create();
	int in = add_image(net, type, inputs);

	check(net, add_windowed(net, "DEPTHWISE_CONV_2D", type, in, shape, 3),
	      multiplier > 1 ? "direct" : "depthwise");
}

/* A small depthwise convolution is part of the pointwise one after it. */
static void separable(long number)
{
	enum npu_type type = start_case(number);
	int32_t channels = random_pick(16, 48, 144, 272), outputs = random_pick(3, 24, 40);
	struct net *net = net_create();
	int x = add_image(net, type, channels);

	device->traits.specialises = true;
	device->traits.compute_units = 400;
	x = add_windowed(net, "DEPTHWISE_CONV_2D", type, x, SHAPE(1, 3, random_int(1, 3), channels),
			 3);
	check(net,
	      add_filter(net, "CONV_2D", type, x, SHAPE(outputs, 1, 1, channels), 0, NULL,
			 PARAMS({ "stride_h", 1 }, { "stride_w", 1 })),
	      type == NPU_TYPE_FLOAT32 ? "gemm" : product_kernel());
}

static void transposed_convolution(long number)
{
	enum npu_type type = start_case(number + 3);
	int32_t inputs = random_pick(3, 16), outputs = random_pick(1, 6, 8), sizes[2], strides[2];
	struct npu_shape in = SHAPE(2, 0, 0, inputs), out = SHAPE(2, 0, 0, outputs);
	bool is_same = random_int(0, 1), is_tiled = true;
	struct net *net = net_create();
	int x;

	for (int i = 0; i < 2; i++) {
		sizes[i] = random_int(1, 6);
		strides[i] = random_int(1, 3);
		in.dims[i + 1] = random_size(6);
		out.dims[i + 1] = (in.dims[i + 1] - 1) * strides[i] + (is_same ? 1 : sizes[i]) +
				  random_int(0, strides[i] - 1);
		is_tiled &= strides[i] <= sizes[i];
	}
	x = net_input(net, activations(type, in));
	check(net,
	      add_filter(net, "TRANSPOSE_CONV", type, x, SHAPE(outputs, sizes[0], sizes[1], inputs),
			 0, out.dims,
			 PARAMS({ "padding", is_same ? NPU_PADDING_SAME : NPU_PADDING_VALID },
				{ "stride_h", strides[0] }, { "stride_w", strides[1] })),
	      is_tiled ? product_kernel() : "direct");
}

/* One input is infinite. Blocks have more taps than the filter, and those must not spread it. */
static void spread_infinity(long number)
{
	enum {
		SIDE = 4,
		INPUTS = SIDE * SIDE * 4,
		OUTPUTS = 4 * SIDE * SIDE * 4
	};
	static float in[INPUTS], expected[OUTPUTS];
	struct net *net = net_create();
	int x = net_input(net, TENSOR(FLOAT32, 1, SIDE, SIDE, 4));
	const float *out;

	start_case(number);
	net_output(net,
		   add_filter(net, "TRANSPOSE_CONV", NPU_TYPE_FLOAT32, x,
			      SHAPE(4, random_pick(3, 5), 3, 4), 0, INTS(1, 2 * SIDE, 2 * SIDE, 4),
			      PARAMS({ "stride_h", 2 }, { "stride_w", 2 })));
	random_fill(in, NPU_TYPE_FLOAT32, INPUTS);
	in[random_int(20, 27)] = number % 2 ? INFINITY : NAN;
	net_plan(net, NULL);
	memcpy(expected, net_run(net, in), sizeof(expected));
	net_plan(net, &NPU_INIT(npu_plan_options, .backends = "gpu", .flags = NPU_PLAN_STRICT));
	out = net_run(net, in);
	for (size_t i = 0; i < OUTPUTS; i++)
		assert_true(isnan(expected[i]) ?
				    isnan(out[i]) :
				    out[i] == expected[i] || fabsf(out[i] - expected[i]) < 1e-4f);
	net_destroy(net);
}

static void batch_product(long number)
{
	enum npu_type type =
		start_case(number) == NPU_TYPE_FLOAT32 ? NPU_TYPE_FLOAT32 : NPU_TYPE_INT8;
	int32_t rows = random_size(100), depth = random_size(60), columns = random_size(150);
	bool turns_left = random_int(0, 1), turns_right = random_int(0, 1);
	struct net *net = net_create();
	int left = net_input(net,
			     activations(type, SHAPE(random_int(1, 2), 1, turns_left ? depth : rows,
						     turns_left ? rows : depth)));
	int right = net_input(
		net, activations(type, SHAPE(random_int(1, 2), turns_right ? columns : depth,
					     turns_right ? depth : columns)));

	check(net,
	      add_scaled(net, "BATCH_MATMUL", LIST(left, right), random_tensor(type, SHAPE(), 0.3f),
			 PARAMS({ "adj_x", turns_left }, { "adj_y", turns_right })),
	      "matmul");
}

/* Most scales have a short formula, so a few attempts meet one. */
static void quantised_sum(long number)
{
	size_t before = linear_sums;

	for (int attempt = 0; attempt < 8 && linear_sums == before; attempt++) {
		enum npu_type type = number % 2 ? NPU_TYPE_INT8 : NPU_TYPE_UINT8;
		int32_t side = is_simulated ? 64 : 512;
		struct net *net = net_create();
		int a = net_input(net, activations(type, SHAPE(side, 1)));
		int b = net_input(net, activations(type, SHAPE(side)));

		start_case(number);
		device->traits.specialises = true;
		device->traits.compute_units = 1;
		check(net,
		      add_scaled(net, random_int(0, 1) ? "ADD" : "SUB", LIST(a, b),
				 activations(type, SHAPE()),
				 PARAMS({ "activation",
					  random_pick(NPU_ACTIVATION_NONE, NPU_ACTIVATION_RELU) })),
		      "map");
	}
	assert_true(linear_sums > before);
}

/* The elementwise operators after a dense layer are part of its kernel. */
static void chain(long number)
{
	static const char *const binaries[] = { "ADD", "SUB", "MUL", "PRELU" };
	enum npu_type type = start_case(number + 1);
	int32_t rows = 4 + random_size(66), depth = random_pick(7, 256),
		columns = random_pick(9, 32);
	struct net *net = net_create();
	int x = net_input(net, activations(type, SHAPE(rows, depth)));

	x = add_filter(net, "FULLY_CONNECTED", type, x, SHAPE(columns, depth), 0, NULL, NULL);
	for (int i = 0; i < 2; i++) {
		struct npu_shape shape = SHAPE(i ? random_pick(1, rows) : rows, i ? 1 : columns);
		int other = net_input(net, activations(type, shape));

		x = net_op(net, binaries[random_int(0, 3)],
			   random_int(0, 1) ? LIST(x, other) : LIST(other, x),
			   activations(type, SHAPE()), NULL);
	}
	check(net, net_op(net, "HARD_SWISH", LIST(x), activations(type, SHAPE()), NULL),
	      product_kernel());
}

/* What lies between the convolutions of an ONNX model. */
static void float_scaled_layers(long number)
{
	const enum npu_type type = number % 2 ? NPU_TYPE_INT8 : NPU_TYPE_UINT8;
	struct net *net = net_create();
	int x = add_image(net, NPU_TYPE_FLOAT32, random_pick(3, 8)), mean;

	start_case(number);
	float_scaling = true;
	x = add_scaled(net, "QUANTIZE", LIST(x), activations(type, SHAPE()), NULL);
	x = add_scaled(
		net, "AVERAGE_POOL_2D", LIST(x), activations(type, SHAPE()),
		PARAMS({ "filter_h", 2 }, { "filter_w", 2 }, { "stride_h", 1 }, { "stride_w", 1 }));
	mean = add_scaled(net, "MEAN", LIST(x, net_ints(net, LIST(1, 2))),
			  activations(type, SHAPE()), PARAMS({ "keep_dims", 1 }));
	x = add_scaled(net, "SUB", LIST(x, mean), activations(type, SHAPE()), NULL);
	x = add_scaled(net, "MUL", LIST(x, x), activations(type, SHAPE()), NULL);
	net_output(net, net_op(net, "TABLE", LIST(x, net_constant(net, TENSOR(UINT8, 256), NULL)),
			       TENSOR(UINT8), NULL));
	net_compare(net, &NPU_INIT(npu_plan_options, .backends = "gpu", .flags = NPU_PLAN_STRICT));
	net_destroy(net);
}

static void padded_maximum(long number)
{
	enum npu_type type = start_case(number + 2);
	struct npu_tensor_info info =
		activations(type, SHAPE(2, random_int(3, 9), random_int(3, 9), random_pick(3, 8)));
	struct net *net = net_create();
	int in = net_input(net, info);
	int amounts = net_constant(net, TENSOR(INT32, 4, 2),
				   INTS(0, 0, random_int(0, 4), 1, 1, random_int(0, 4), 0, 0));
	int padded = net_op(net, "PAD", LIST(in, amounts), info, NULL);

	check(net,
	      net_op(net, "MAX_POOL_2D", LIST(padded), info,
		     PARAMS({ "padding", NPU_PADDING_VALID }, { "filter_h", 3 }, { "filter_w", 2 },
			    { "stride_h", 2 }, { "stride_w", 1 })),
	      "pool");
}

/* Larger than a tile along one axis or both. */
static void transpose(long number)
{
	static const int32_t orders[][3] = { { 0, 2, 1 }, { 2, 1, 0 }, { 2, 0, 1 }, { 1, 2, 0 } };
	enum npu_type type = start_case(number);
	struct npu_tensor_info info = activations(
		type, SHAPE(random_int(2, 3), random_pick(3, 64, 70), random_pick(2, 67, 150)));
	struct net *net = net_create();
	int in = net_input(net, info),
	    order = net_constant(net, TENSOR(INT32, 3), orders[number % 4]);

	check(net, net_op(net, "TRANSPOSE", LIST(in, order), info, NULL), "transpose");
}

/* Whole numbers up to 2,048 are exact in half precision, and the next odd one is not. */
static void half_precision(long number)
{
	int32_t rows = random_size(70), depth = random_pick(3, 40, 256), columns = random_size(70);
	static float in[70 * 256], weights[70 * 256];
	struct net *net = net_create();
	const float *out;
	int x, w;

	start_case(number);
	for (size_t i = 0; i < ARRAY_SIZE(in); i++) {
		in[i] = i ? (float)random_int(-2048, 2048) : 2049;
		weights[i] = (float)random_int(-4, 4);
	}
	x = net_input(net, TENSOR(FLOAT32, rows, depth));
	w = net_constant(net, TENSOR(FLOAT32, columns, depth), weights);
	net_output(net, net_op(net, "FULLY_CONNECTED", LIST(x, w), TENSOR(FLOAT32), NULL));
	net_plan(net, &NPU_INIT(npu_plan_options, .backends = "gpu",
				.flags = NPU_PLAN_STRICT | NPU_PLAN_FP16));
	out = net_run(net, in);
	in[0] = device->traits.has_mma && rows > 4 ? 2048 : 2049;
	for (int32_t i = 0; i < rows * columns; i++) {
		float sum = 0;

		for (int32_t k = 0; k < depth; k++)
			sum += in[i / columns * depth + k] * weights[i % columns * depth + k];
		assert_true(out[i] == sum);
	}
	net_destroy(net);
}

/* The tensors between these layers are halves, so the result is near the reference's but not it. */
static void half_tensors(long number)
{
	const enum npu_type type = NPU_TYPE_FLOAT32;
	const struct npu_param *plain = PARAMS({ "stride_h", 1 }, { "stride_w", 1 });
	int32_t wide = random_pick(6, 24, 40), narrow = random_pick(3, 8);
	int32_t height = random_size(13), width = random_size(13), count = height * width * narrow;
	static float in[13 * 13 * 8], expected[13 * 13 * 8];
	float largest = 0, error = 0;
	struct net *net = net_create();
	int first = net_input(net, TENSOR(FLOAT32, 1, height, width, narrow)), x;
	const float *out;

	start_case(number);
	first = add_filter(net, "CONV_2D", type, first, SHAPE(wide, 1, 1, narrow), 0, NULL, plain);
	x = add_filter(net, "DEPTHWISE_CONV_2D", type, first, SHAPE(1, 3, 3, wide), 3, NULL, plain);
	x = add_filter(net, "CONV_2D", type, x, SHAPE(wide, 1, 1, wide), 0, NULL, plain);
	x = net_op(net, "ADD", LIST(x, first), TENSOR(FLOAT32), NULL);
	net_output(net,
		   add_filter(net, "CONV_2D", type, x, SHAPE(narrow, 3, 1, wide), 0, NULL, plain));
	random_fill(in, type, count);
	net_plan(net, NULL);
	memcpy(expected, net_run(net, in), count * sizeof(float));
	net_plan(net, &NPU_INIT(npu_plan_options, .backends = "gpu",
				.flags = NPU_PLAN_STRICT | NPU_PLAN_FP16));
	out = net_run(net, in);
	for (int32_t i = 0; i < count; i++) {
		assert_true(isfinite(out[i]));
		largest = fmaxf(largest, fabsf(expected[i]));
		error = fmaxf(error, fabsf(out[i] - expected[i]));
	}
	assert_true(error > 1e-5f * largest && error < 1e-2f * largest);
	net_destroy(net);
}

static void test_family(void **state)
{
	void (*family)(long number) = *state;

	for (long number = first_case; number < end_case; number++) {
		random_seed((uint64_t)number + 1);
		family(number);
	}
}

#define FAMILY(name)                                        \
	{                                                   \
#name, test_family, .initial_state = (name) \
	}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		FAMILY(convolution),
		FAMILY(first_layer),
		FAMILY(depthwise),
		FAMILY(separable),
		FAMILY(chain),
		FAMILY(padded_maximum),
		FAMILY(transpose),
		FAMILY(half_precision),
		FAMILY(half_tensors),
		FAMILY(transposed_convolution),
		FAMILY(batch_product),
		FAMILY(quantised_sum),
		FAMILY(float_scaled_layers),
		FAMILY(spread_infinity),
		FAMILY(narrow_weights),
		FAMILY(projections),
		FAMILY(rounded_copies),
		FAMILY(infinite_factors),
		FAMILY(few_rows),
		FAMILY(attention),
		FAMILY(unused_cache),
		FAMILY(relays),
		FAMILY(rounded_rows),
		FAMILY(norms),
		FAMILY(cache_step),
		FAMILY(lookups),
		FAMILY(masks),
		FAMILY(long_reductions),
		FAMILY(large_tables),
		FAMILY(int16_layers),
		FAMILY(lstms),
		FAMILY(detections),
	};

	if (argc >= 3) {
		first_case = strtol(argv[1], NULL, 10);
		end_case = strtol(argv[2], NULL, 10);
	}
	if (argc == 4)
		cmocka_set_test_filter(argv[3]);
	assert_ok(gpu_device_open(0, &device));
	own_traits = device->traits;
	is_simulated = !strcmp(device->platform, "Oclgrind");
	emulate_fast_paths(own_traits.dot == GPU_DOT_PTX, is_simulated);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
