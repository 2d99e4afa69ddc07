// SPDX-License-Identifier: MIT
/* What the arithmetic operators refuse, and the words that tell the user why. */
#include <errno.h>
#include <math.h>
#include <string.h>

#include "kernels/macros.h"
#include "support/single.h"

#define STRIDES               \
	{ "stride_h", 1 },    \
	{                     \
		"stride_w", 1 \
	}
#define VALID                                \
	{                                    \
		"padding", NPU_PADDING_VALID \
	}
#define EXPLICIT                                \
	{                                       \
		"padding", NPU_PADDING_EXPLICIT \
	}
#define POOL(h, w)                  \
	STRIDES, { "filter_h", h }, \
	{                           \
		"filter_w", w       \
	}
#define IMAGE                   \
	{                       \
		F32(1, 4, 4, 2) \
	}
#define FILTER                  \
	{                       \
		F32(3, 3, 3, 2) \
	}
#define BYTE_IMAGE                   \
	{                            \
		I8(1, 0, 1, 4, 4, 2) \
	}
#define BYTE_FILTER                  \
	{                            \
		I8(1, 0, 3, 3, 3, 2) \
	}
#define WANTED(...)                               \
	{                                         \
		I32(4), .data = INTS(__VA_ARGS__) \
	}
#define REAL          \
	{             \
		F32() \
	}

struct refusal {
	const char *text;
	struct single single;
};

/* clang-format off */
static const struct refusal refusals[] = {
	{ "'in00' has rank 3, not 4", { "CONV_2D", { { F32(4, 4, 2) }, FILTER }, REAL, { STRIDES } } },
	{ "'in01' has rank 2, not 4", { "CONV_2D", { IMAGE, { F32(3, 2) } }, REAL, { STRIDES } } },
	{ "'in02' has 2 elements, not 3", { "CONV_2D", { IMAGE, FILTER, { F32(2) } }, REAL, { STRIDES } } },
	{ "'in02' has type int32", { "CONV_2D", { IMAGE, FILTER, { I32(3) } }, REAL, { STRIDES } } },
	{ "'out' has type int8", { "CONV_2D", { IMAGE, FILTER }, { I8(1, 0) }, { STRIDES } } },
	{ "does not suit the 2 channels", { "CONV_2D", { IMAGE, { F32(3, 1, 1, 4) } }, REAL, { STRIDES } } },
	{ "does not suit the 2 channels", { "CONV_2D", { IMAGE, { F32(3, 1, 1, 1) } }, REAL, { STRIDES } } },
	{ "stride_w is 0", { "CONV_2D", { IMAGE, FILTER }, REAL, { { "stride_h", 1 } } } },
	{ "dilation_h is -1", { "CONV_2D", { IMAGE, FILTER }, REAL, { STRIDES, { "dilation_h", -1 } } } },
	{ "dilated filter_w", { "CONV_2D", { IMAGE, FILTER }, REAL, { STRIDES, { "dilation_w", 1 << 24 } } } },
	{ "filter_h spans 5", { "CONV_2D", { IMAGE, FILTER }, REAL, { STRIDES, VALID, { "dilation_h", 2 } } } },
	{ "padding is 3", { "CONV_2D", { IMAGE, FILTER }, REAL, { STRIDES, { "padding", 3 } } } },
	{ "pad_left is -1", { "CONV_2D", { IMAGE, FILTER }, REAL, { STRIDES, EXPLICIT, { "pad_left", -1 } } } },
	{ "activation is 4", { "CONV_2D", { IMAGE, FILTER }, REAL, { STRIDES, { "activation", 4 } } } },
	{ "'in01' has type float32", { "CONV_2D", { BYTE_IMAGE, FILTER }, { I8(1, 0) }, { STRIDES } } },
	{ "'in01' has no scale", { "CONV_2D", { IMAGE, { I8(0, 0, 3, 3, 3, 2) } }, REAL, { STRIDES } } },
	{ "'in01' has zero point 1", { "CONV_2D", { BYTE_IMAGE, { I8(1, 1, 3, 3, 3, 2) } }, { I8(1, 0) }, { STRIDES } } },
	{ "'out' has no scale", { "CONV_2D", { BYTE_IMAGE, BYTE_FILTER }, { I8(0, 0) }, { STRIDES } } },
	{ "'in00' has zero point 5", { "CONV_2D", { { I16(1, 5, 1, 4, 4, 2) }, BYTE_FILTER }, { I16(1, 0) }, { STRIDES } } },
	{ "does not suit", { "DEPTHWISE_CONV_2D", { IMAGE, { F32(1, 3, 3, 3) } }, REAL, { STRIDES } } },
	{ "does not suit", { "DEPTHWISE_CONV_2D", { IMAGE, FILTER }, REAL, { STRIDES } } },
	{ "'in02' has 2 elements, not 4", { "DEPTHWISE_CONV_2D", { IMAGE, { F32(1, 3, 3, 4) }, { F32(2) } }, REAL, { STRIDES } } },
	{ "'in03' has 2 elements, not 3", { "TRANSPOSE_CONV", { WANTED(1, 4, 4, 3), FILTER, IMAGE, { F32(2) } }, REAL, { STRIDES } } },
	{ "'in03' has 4 elements, not 3", { "TRANSPOSE_CONV", { WANTED(1, 4, 4, 3), BYTE_FILTER, BYTE_IMAGE, { I32(4) } }, { I8(1, 0) }, { STRIDES } } },
	{ "'in00' asks for shape [1,4,4,2]", { "TRANSPOSE_CONV", { WANTED(1, 4, 4, 2), FILTER, IMAGE }, REAL, { STRIDES } } },
	{ "'in00' asks for shape [1,-4,4,3]", { "TRANSPOSE_CONV", { WANTED(1, -4, 4, 3), FILTER, IMAGE }, REAL, { STRIDES } } },
	{ "the padding is 9", { "TRANSPOSE_CONV", { WANTED(1, 4, 4, 3), FILTER, IMAGE }, REAL, { STRIDES, EXPLICIT, { "pad_top", 9 } } } },
	{ "stride_d is 0", { "CONV_3D", { { F32(1, 2, 2, 2, 2) }, { F32(1, 1, 1, 2, 3) } }, REAL, { STRIDES } } },
	{ "does not suit", { "CONV_3D", { { F32(1, 2, 2, 2, 2) }, { F32(1, 1, 1, 3, 2) } }, REAL, { STRIDES, { "stride_d", 1 } } } },
	{ "cannot be multiplied", { "FULLY_CONNECTED", { { F32(7) }, { F32(2, 3) } }, REAL } },
	{ "cannot be multiplied", { "FULLY_CONNECTED", { { F32(3, 2) }, { F32(2, 3) } }, REAL, { { "keep_num_dims", 1 } } } },
	{ "'in02' has 3 elements, not 2", { "FULLY_CONNECTED", { { F32(3) }, { F32(2, 3) }, { F32(3) } }, REAL } },
	{ "weights_format is 1", { "FULLY_CONNECTED", { { F32(3) }, { F32(2, 3) } }, REAL, { { "weights_format", 1 } } } },
	{ "'in01' has rank 1", { "BATCH_MATMUL", { { F32(2, 3) }, { F32(3) } }, REAL } },
	{ "cannot be multiplied", { "BATCH_MATMUL", { { F32(2, 3) }, { F32(3, 4) } }, REAL, { { "adj_y", 1 } } } },
	{ "cannot be multiplied", { "BATCH_MATMUL", { { F32(2, 2, 3) }, { F32(3, 3, 4) } }, REAL } },
	{ "filter_w is 0", { "MAX_POOL_2D", { IMAGE }, REAL, { POOL(2, 0) } } },
	{ "filter_h spans 5", { "L2_POOL_2D", { IMAGE }, REAL, { POOL(5, 2), VALID } } },
	{ "filter_h * filter_w", { "AVERAGE_POOL_2D", { IMAGE }, REAL, { POOL(4096, 4096) } } },
	{ "pad_top is 2", { "AVERAGE_POOL_2D", { IMAGE }, REAL, { POOL(2, 2), EXPLICIT, { "pad_top", 2 } } } },
	{ "'out' has type int8", { "MAX_POOL_2D", { IMAGE }, { I8(1, 0) }, { POOL(2, 2) } } },
	{ "'in00' has rank 0", { "SOFTMAX", { REAL }, REAL } },
	{ "beta is inf", { "SOFTMAX", { IMAGE }, REAL, { { "beta", INFINITY } } } },
	{ "beta is -1", { "SOFTMAX", { BYTE_IMAGE }, { I8(0x1p-8f, -128) }, { { "beta", -1 } } } },
	{ "not 0.00390625 and -128", { "SOFTMAX", { BYTE_IMAGE }, { I8(0x1p-8f, 0) } } },
	{ "not 0.0625 and 127", { "LOG_SOFTMAX", { BYTE_IMAGE }, { I8(1, 127) } } },
	{ "activation is 1", { "L2_NORMALIZATION", { IMAGE }, REAL, { { "activation", 1 } } } },
	{ "rows of 33026", { "L2_NORMALIZATION", { { I8(1, 0, 33026) } }, { I8(0x1p-7f, 0) } } },
	{ "not 0.0078125 and 128", { "L2_NORMALIZATION", { { U8(1, 0, 4) } }, { U8(0x1p-7f, 0) } } },
	{ "radius is -1", { "LOCAL_RESPONSE_NORMALIZATION", { IMAGE }, REAL, { { "radius", -1 } } } },
	{ "'out' has no scale", { "QUANTIZE", { IMAGE }, { I8(0, 0) } } },
	{ "'in00' has no scale", { "DEQUANTIZE", { { I8(0, 0, 4) } }, REAL } },
	{ "'out' has type resource", { "CAST", { IMAGE }, { NPU_TYPE_RESOURCE } } },
	{ "[2,3] and [2] do not broadcast", { "ADD", { { F32(2, 3) }, { F32(2) } }, REAL } },
	{ "'in01' has type int32", { "SUB", { { F32(2) }, { I32(2) } }, REAL } },
	{ "'in01' has no scale", { "ADD", { { I16(1, 0, 2) }, { I16(0, 0, 2) } }, { I16(1, 0) } } },
	{ "activation is 9", { "DIV", { IMAGE, IMAGE }, REAL, { { "activation", 9 } } } },
	{ "'out' has type float32, not bool", { "LESS", { IMAGE, IMAGE }, REAL } },
	{ "'in01' has no scale", { "PRELU", { BYTE_IMAGE, { I8(0, 0, 2) } }, { I8(1, 0) } } },
	{ "float32", { "LOGICAL_AND", { IMAGE, IMAGE }, REAL } },
	{ "int8", { "SIN", { BYTE_IMAGE }, { I8(1, 0) } } },
	{ "'out' has type int32", { "ABS", { IMAGE }, { I32() } } },
	{ "'in00' has no scale", { "RELU", { { I8(0, 0, 2) } }, { I8(1, 0) } } },
	{ "alpha is inf", { "LEAKY_RELU", { BYTE_IMAGE }, { I8(1, 0) }, { { "alpha", INFINITY } } } },
	{ "not 3.05176e-05 and 0", { "TANH", { { I16(1, 0, 2) } }, { I16(1, 0) } } },
};

#define GATES(first, ...) \
	[first] = { __VA_ARGS__ }, { __VA_ARGS__ }, { __VA_ARGS__ }, { __VA_ARGS__ }

/* Two inputs and three cells. */
static const struct single lstm = {
	"UNIDIRECTIONAL_SEQUENCE_LSTM",
	{
		{ I8(0.1f, 0, 1, 5, 2) }, GATES(1, I8(0.01f, 0, 3, 2)), GATES(5, I8(0.01f, 0, 3, 3)),
		GATES(12, I32(3)), [18] = { I8(0.01f, 0, 1, 3), .is_state = true },
		{ I16(0x1p-11f, 0, 1, 3), .is_state = true }, [28] = { I8(0.01f, 0), .data = "" },
	},
	{ I8(0.01f, 0) },
};

static const struct {
	const char *text;
	int index;
	struct single_tensor replacement;
} lstm_faults[] = {
	{ "'in00' has rank 2", 0, { I8(0.1f, 0, 5, 2) } },
	{ "input 5, 'in05', lacks", 1, { 0 } },
	{ "'in02' has shape [3,3], not [3,2]", 2, { I8(0.01f, 0, 3, 3) } },
	{ "'in03' has type float32", 3, { F32(3, 2) } },
	{ "'in04' has zero point 1", 4, { I8(0.01f, 1, 3, 2) } },
	{ "input 5 is missing", 5, { 0 } },
	{ "input 9 is missing", 11, { I16(1, 0, 3) } },
	{ "'in13' has shape [2], not [3]", 13, { I32(2) } },
	{ "'in16' has shape [2,3], not [3,3]", 16, { I8(1, 0, 2, 3) } },
	{ "input 17, 'in17', lacks", 17, { I32(3) } },
	{ "'in18' must be state", 18, { I8(0.01f, 0, 1, 3) } },
	{ "'in19' has 2 elements, not 3", 19, { I16(0x1p-11f, 0, 2), .is_state = true } },
	{ "not a power of two", 19, { I16(0.0007f, 0, 3), .is_state = true } },
	{ "not a power of two", 19, { I16(0x1p-8f, 0, 3), .is_state = true } },
	{ "input 20 is missing", 21, { I16(1, 0, 3) } },
	{ "input 28 is missing", 28, { 0 } },
	{ "'in28' has zero point 128", 28, { I16(0.01f, 128), .data = "\0" } },
};
/* clang-format on */

static void expect_refusal(const struct single *single, const char *text)
{
	struct net *net;
	int err = single_try_plan(single, "ref", &net);

	if ((err != -EINVAL && err != -ENOTSUP) || !strstr(npu_last_error(), text))
		fail_msg("%s gave %d and \"%s\", not \"%s\"", single->name, err, npu_last_error(),
			 text);
	net_destroy(net);
}

static void each_fault_is_named(void **state)
{
	for (size_t i = 0; i < ARRAY_SIZE(refusals); i++)
		expect_refusal(&refusals[i].single, refusals[i].text);
}

static void each_lstm_fault_is_named(void **state)
{
	struct net *net;

	assert_ok(single_try_plan(&lstm, "ref", &net));
	net_destroy(net);
	for (size_t i = 0; i < ARRAY_SIZE(lstm_faults); i++) {
		struct single faulty = lstm;

		faulty.in[lstm_faults[i].index] = lstm_faults[i].replacement;
		expect_refusal(&faulty, lstm_faults[i].text);
	}
}

static void filter_scales_follow_output_channels(void **state)
{
	static const float scales[] = { 1, 2 };
	struct net *net = net_create();
	int image = net_input(net, QUANT(INT8, 1, 0, 1, 4, 4, 2));
	int filter =
		net_constant(net, quantized(TENSOR(INT8, 3, 1, 1, 2), 2, 3, scales, NULL), NULL);

	net_output(net,
		   net_op(net, "CONV_2D", LIST(image, filter), QUANT(INT8, 1, 0), PARAMS(STRIDES)));
	assert_refused(net_try_plan(net, NULL), -ENOTSUP, "scales along axis 3, not 0");
	net_destroy(net);
}

static void a_filter_cannot_be_empty(void **state)
{
	struct net *net = net_create();
	int rows = net_input(net, TENSOR(FLOAT32, 2, 3)),
	    weights = net_input(net, TENSOR(FLOAT32, 4, 0));

	net_output(net, net_op(net, "FULLY_CONNECTED", LIST(rows, weights), TENSOR(FLOAT32), NULL));
	assert_refused(net_try_plan(net, NULL), -ENOTSUP, "is empty");
	net_destroy(net);
}

static void integers_without_a_result_are_errors(void **state)
{
	static const char *const names[] = { "DIV", "FLOOR_DIV", "FLOOR_MOD", "POW" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		bool is_power = !strcmp(names[i], "POW");
		const struct single single = { names[i],
					       { { I32(1), .data = INTS(7) }, { I32(3) } },
					       { I32() } };
		struct net *net;

		assert_ok(single_try_plan(&single, "cpu", &net));
		memcpy(npu_runner_input(net->runner, 0), INTS(1, 0, -1), 3 * sizeof(int32_t));
		assert_refused(npu_runner_run(net->runner), -EDOM,
			       is_power ? "element 2 of tensor 'in01'" :
					  "element 1 of tensor 'in01'");
		net_destroy(net);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_fault_is_named),
		cmocka_unit_test(each_lstm_fault_is_named),
		cmocka_unit_test(filter_scales_follow_output_channels),
		cmocka_unit_test(a_filter_cannot_be_empty),
		cmocka_unit_test(integers_without_a_result_are_errors),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
