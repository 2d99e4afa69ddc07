// SPDX-License-Identifier: MIT
/*
 * Whether TFLite works out a ratio of scales in float or in double differs from operator to
 * operator, and shows in the results. The casts here follow it.
 */
#include "ops/quant.h"

#include <math.h>
#include <npu/builder.h>
#include <string.h>

#include "kernels/macros.h"
#include "ops/check.h"

/* The product of two such 16-bit values is finite. */
#define MAX_FLOAT_SCALE 0x1p47f

static int32_t param_or_zero(const struct node *node, const char *name)
{
	for (const struct param *param = node->op->params; param && param->name; param++)
		if (!strcmp(param->name, name))
			return *(const int32_t *)((const char *)node->params + param->offset);
	return 0;
}

double scale_product(float a, float b, float c)
{
	return isnormal(a * b) ? a * b / c : (double)a * b / c;
}

int32_t node_activation(const struct node *node)
{
	return param_or_zero(node, "activation");
}

bool node_has_float_scaling(const struct node *node)
{
	return node->outputs[0]->quant.count && !type_traits(node->outputs[0]->type)->is_float &&
	       param_or_zero(node, "float_scaling");
}

int check_float_scaling(const struct node *node, uint32_t inputs)
{
	if (!node_has_float_scaling(node))
		return 0;
	for (uint32_t i = 0; i < inputs; i++) {
		const struct tensor *in = node->inputs[i];
		int err = check_quantized(in);

		if (err)
			return err;
		if (tensor_scale(in) > MAX_FLOAT_SCALE)
			return fail(-ENOTSUP, "tensor '%s' has scale %g, and the limit is %g",
				    in->name, tensor_scale(in), MAX_FLOAT_SCALE);
	}
	return check_quantized(node->outputs[0]);
}

void node_clamp_float(const struct node *node, float *min, float *max)
{
	int32_t activation = node_activation(node);

	*min = -INFINITY;
	*max = INFINITY;
	if (activation == NPU_ACTIVATION_RELU || activation == NPU_ACTIVATION_RELU6)
		*min = 0;
	if (activation == NPU_ACTIVATION_RELU6)
		*max = 6;
	if (activation == NPU_ACTIVATION_RELU_N1_TO_1) {
		*min = -1;
		*max = 1;
	}
}

static int32_t quantize(const struct tensor *tensor, float real, float (*rounded)(float))
{
	struct int_range range = type_range(tensor->type);
	double element = real;

	if (tensor->quant.count && npu_type_size(tensor->type) < sizeof(int32_t))
		element = (double)rounded(real / tensor_scale(tensor)) + tensor_zero_point(tensor);
	return (int32_t)fmin(fmax(element, range.min), range.max);
}

int32_t tensor_quantize(const struct tensor *tensor, float real)
{
	return quantize(tensor, real, roundf);
}

void node_clamp_int(const struct node *node, int32_t *min, int32_t *max)
{
	float (*const rounded)(float) = node_has_float_scaling(node) ? rintf : roundf;
	float low, high;

	node_clamp_float(node, &low, &high);
	*min = quantize(node->outputs[0], low, rounded);
	*max = quantize(node->outputs[0], high, rounded);
}

void node_filter_multipliers(const struct node *node, struct multiplier *multipliers)
{
	const enum op_code code = node->op->code;
	const struct tensor *in = node->inputs[code == OP_TRANSPOSE_CONV ? 2 : 0];
	const struct quant *filter = &node->inputs[1]->quant;
	const bool is_dense = code == OP_FULLY_CONNECTED || code == OP_BATCH_MATMUL;
	const bool float_scaling = node_has_float_scaling(node);
	const bool rounds_product = filter->count == 1 && (is_dense || in->type == NPU_TYPE_UINT8);
	const float in_scale = tensor_scale(in), out_scale = tensor_scale(node->outputs[0]);

	for (uint32_t c = 0; c < filter->count; c++) {
		const float product = in_scale * filter->scales[c];

		if (float_scaling)
			multipliers[c] = (struct multiplier){ .factor = fminf(product / out_scale,
									      0x1p30f) };
		else if (rounds_product && isnormal(product))
			multipliers[c] = multiplier_from_real((double)product / out_scale);
		else
			multipliers[c] = multiplier_from_real((double)in_scale * filter->scales[c] /
							      out_scale);
	}
}

bool node_has_wide_sums(const struct node *node)
{
	bool transposed = node->op->code == OP_TRANSPOSE_CONV;
	const struct tensor *bias = node_input(node, transposed ? 3 : 2);

	if (node->inputs[transposed ? 2 : 0]->type != NPU_TYPE_INT16)
		return false;
	if (bias)
		return bias->type == NPU_TYPE_INT64;
	return param_or_zero(node, "quantized_bias_type") != NPU_TYPE_INT32;
}

bool scale_is_power_of_two(float scale, int *exponent)
{
	float exact = logf(scale) * (1 / logf(2));

	*exponent = (int)roundf(exact);
	return fabsf(exact - roundf(exact)) < 1e-3f;
}

/* An int16 sum needs only shifts if its scales are powers of two, and the output has the larger. */
static bool add_by_shifts(const struct node *node, struct add_scaling *scaling)
{
	int a, b, out;

	if (node->outputs[0]->type != NPU_TYPE_INT16 || !param_or_zero(node, "pot_scale_int16") ||
	    !scale_is_power_of_two(tensor_scale(node->inputs[0]), &a) ||
	    !scale_is_power_of_two(tensor_scale(node->inputs[1]), &b) ||
	    !scale_is_power_of_two(tensor_scale(node->outputs[0]), &out) || out != MAX(a, b))
		return false;
	*scaling = (struct add_scaling){
		.left_shift = 1,
		.in = { multiplier_from_real(ldexp(0.5, a - out)),
			multiplier_from_real(ldexp(0.5, b - out)) },
		.out = multiplier_from_real(1),
	};
	return true;
}

struct add_scaling node_add_scaling(const struct node *node)
{
	float a = tensor_scale(node->inputs[0]), b = tensor_scale(node->inputs[1]);
	bool squared = node->op->code == OP_SQUARED_DIFFERENCE;
	double common = 2.0 * MAX(a, b), out;
	struct add_scaling scaling;

	if (add_by_shifts(node, &scaling))
		return scaling;
	scaling.left_shift = node->outputs[0]->type == NPU_TYPE_INT16 ? 15 : 20;
	if (squared)
		scaling.left_shift = 7;
	scaling.in[0] = multiplier_from_real(a / common);
	scaling.in[1] = multiplier_from_real(b / common);
	out = ldexp(common, -scaling.left_shift);
	scaling.out =
		multiplier_from_real((squared ? out * out : out) / tensor_scale(node->outputs[0]));
	return scaling;
}

struct multiplier node_mul_multiplier(const struct node *node)
{
	return multiplier_from_real(scale_product(tensor_scale(node->inputs[0]),
						  tensor_scale(node->inputs[1]),
						  tensor_scale(node->outputs[0])));
}
