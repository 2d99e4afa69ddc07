// SPDX-License-Identifier: MIT
/*
 * Scales and zero points that no converter writes. Each operator refuses them, or else computes
 * without undefined behaviour, and the same integers on cpu as on ref.
 */
#include <math.h>
#include <string.h>

#include "kernels/macros.h"
#include "ops/quant.h"
#include "support/single.h"

#define ROUNDS 150

static float wild_scale(void)
{
	int reach = random_int(0, 7) ? 14 : 120;

	return ldexpf(random_int(0, 2) ? random_float(1, 2) : 1, random_int(-reach, reach));
}

static struct single_tensor wild(enum npu_type type, struct single_tensor tensor)
{
	struct int_range range = type_range(type);
	const int32_t zeros[] = { range.min, range.max, 0, random_int(range.min, range.max) };

	tensor.type = type;
	tensor.scale = wild_scale();
	tensor.zero_point = type == NPU_TYPE_INT16 ? 0 : zeros[random_int(0, 3)];
	return tensor;
}

static void add_param(struct single *single, const char *name, double value)
{
	struct npu_param *slot = single->params;

	while (slot->name)
		slot++;
	for (const struct param *param = op_by_name(single->name)->params; param && param->name;
	     param++)
		if (!strcmp(param->name, name))
			*slot = (struct npu_param){ name, value };
}

static void add_weights(struct single *single, enum npu_type type)
{
	static int64_t weights[64], bias[8];
	bool is_dense = !strcmp(single->name, "FULLY_CONNECTED");
	bool is_depthwise = !strcmp(single->name, "DEPTHWISE_CONV_2D");
	struct single_tensor filter = { .dims = { is_depthwise ? 1 : 8, 2, 3, 8 }, weights };

	if (is_dense)
		filter = (struct single_tensor){ .dims = { 8, 8 }, weights };
	random_fill(weights, NPU_TYPE_INT8, sizeof(weights));
	random_fill(bias, random_int(0, 1) ? NPU_TYPE_INT8 : NPU_TYPE_INT64, ARRAY_SIZE(bias));
	single->in[1] = wild(type == NPU_TYPE_UINT8 ? type : NPU_TYPE_INT8, filter);
	if (type != NPU_TYPE_UINT8)
		single->in[1].zero_point = 0;
	single->in[2] =
		(struct single_tensor){ type == NPU_TYPE_INT16 ? NPU_TYPE_INT64 : NPU_TYPE_INT32,
					.dims = { 8 }, bias };
}

/* Some operators fix the quantisation of their output, and comparisons its type. */
static struct single_tensor output_for(enum op_code code, enum npu_type type)
{
	struct int_range range = type_range(type);
	bool is_wide = type == NPU_TYPE_INT16;

	if (code == OP_LESS || code == OP_EQUAL)
		return (struct single_tensor){ TRUTH() };
	if (is_wide && (code == OP_SOFTMAX || code == OP_TANH || code == OP_LOGISTIC))
		return (struct single_tensor){ I16(0x1p-15f, 0) };
	if (code == OP_SOFTMAX)
		return (struct single_tensor){ type, 0x1p-8f, range.min };
	if (code == OP_LOG_SOFTMAX)
		return (struct single_tensor){ type, 0x1p-4f, range.max };
	if (code == OP_L2_NORMALIZATION)
		return (struct single_tensor){ type, 0x1p-7f, range.min + 128 };
	return wild(type, (struct single_tensor){ 0 });
}

static struct single wild_model(const struct op *op, enum npu_type type)
{
	static int16_t divisors[8];
	struct single single = {
		op->name,
		{ wild(type, (struct single_tensor){ .dims = { 1, 4, 8, 8 } }) },
		output_for(op->code, type),
	};

	if (op->max_inputs == 3)
		add_weights(&single, type);
	else if (op->max_inputs == 2)
		single.in[1] = wild(type, (struct single_tensor){ .dims = { 1, 4, 8, 8 } });
	if (op->code == OP_DIV) {
		memset(divisors, single.in[1].zero_point + random_int(1, 255), sizeof(divisors));
		single.in[1] = (struct single_tensor){
			type, wild_scale(), single.in[1].zero_point, { 8 }, divisors
		};
	}
	if (op->code != OP_L2_NORMALIZATION)
		add_param(&single, "activation", random_int(0, 3));
	add_param(&single, "alpha", wild_scale() * (float)random_int(-1, 1));
	add_param(&single, "beta", wild_scale());
	add_param(&single, "stride_h", 1);
	add_param(&single, "stride_w", 2);
	add_param(&single, "filter_h", 3);
	add_param(&single, "filter_w", 2);
	return single;
}

static void survives_wild_scales(void **state)
{
	const struct op *op = op_by_name(*state);
	int accepted = 0;

	for (int round = 0; round < ROUNDS; round++) {
		enum npu_type type = NPU_TYPE_UINT8 + round % 3;
		struct single single;
		struct net *net;

		if (!(op->types >> type & 1))
			continue;
		random_seed(round);
		single = wild_model(op, type);
		if (single_try_plan(&single, "ref", &net) >= 0) {
			net_compare(net,
				    &NPU_INIT(npu_plan_options, .backends = "cpu", .threads = 1));
			accepted++;
		}
		net_destroy(net);
	}
	assert_true(accepted >= ROUNDS / 10);
}

#define WILD(name)                                                  \
	{                                                           \
#name, survives_wild_scales, .initial_state = #name \
	}

int main(void)
{
	const struct CMUnitTest tests[] = {
		WILD(ABS),
		WILD(ADD),
		WILD(AVERAGE_POOL_2D),
		WILD(BATCH_MATMUL),
		WILD(CONV_2D),
		WILD(DEPTHWISE_CONV_2D),
		WILD(DIV),
		WILD(ELU),
		WILD(EQUAL),
		WILD(EXP),
		WILD(FULLY_CONNECTED),
		WILD(GELU),
		WILD(HARD_SWISH),
		WILD(L2_NORMALIZATION),
		WILD(LEAKY_RELU),
		WILD(LESS),
		WILD(LOG),
		WILD(LOGISTIC),
		WILD(LOG_SOFTMAX),
		WILD(MAX_POOL_2D),
		WILD(MUL),
		WILD(PRELU),
		WILD(QUANTIZE),
		WILD(RELU),
		WILD(RELU6),
		WILD(RELU_N1_TO_1),
		WILD(RSQRT),
		WILD(SQRT),
		WILD(SOFTMAX),
		WILD(SQUARED_DIFFERENCE),
		WILD(SUB),
		WILD(TANH),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
