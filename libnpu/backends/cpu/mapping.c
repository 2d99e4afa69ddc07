// SPDX-License-Identifier: MIT
#include "backends/cpu/mapping.h"

#include <math.h>

#include "kernels/macros.h"
#include "kernels/ref/multiplier.h"
#include "kernels/simd/transformer.h"
#include "lower/linear_add.h"
#include "lower/table.h"
#include "ops/transformer.h"

/* Proving a linear sum exact costs as much as 65,536 elements do. */
#define MIN_LINEAR_ELEMENTS 256
/* Keeps the zero point, shifted up, within 32 bits. */
#define MAX_LINEAR_SHIFT 20

static const struct {
	enum op_code code;
	enum float_op by_main[2];
} float_ops[] = {
	{ OP_ADD, { FLOAT_ADD, FLOAT_ADD } },
	{ OP_SUB, { FLOAT_SUB, FLOAT_SUB_FROM } },
	{ OP_MUL, { FLOAT_MUL, FLOAT_MUL } },
	{ OP_DIV, { FLOAT_DIV, FLOAT_DIV_INTO } },
	/* With NaN or zeros of both signs, the order of their operands matters. */
	{ OP_MINIMUM, { FLOAT_MINIMUM, FLOAT_OP_COUNT } },
	{ OP_MAXIMUM, { FLOAT_MAXIMUM, FLOAT_OP_COUNT } },
	{ OP_SQUARED_DIFFERENCE, { FLOAT_SQUARED_DIFFERENCE, FLOAT_SQUARED_DIFFERENCE } },
	{ OP_PRELU, { FLOAT_PRELU, FLOAT_OP_COUNT } },
};

static const struct {
	enum op_code code;
	struct float_params range;
} float_clamps[] = {
	{ OP_RELU, { 0, __builtin_inff() } },
	{ OP_RELU6, { 0, 6 } },
	{ OP_RELU_N1_TO_1, { -1, 1 } },
	{ OP_RELU_0_TO_1, { 0, 1 } },
};

static bool is_table(const struct node *node, uint32_t main)
{
	return is_byte_type(node->outputs[0]->type) && node_is_table(node, main);
}

static int get_table(const struct cpu *cpu, const struct mapping_request *request,
		     union table *table)
{
	if (request->inner)
		return table_get_of_pair(cpu->weights, request->inner, request->node, request->main,
					 table);
	return table_get(cpu->weights, request->node, request->main, table);
}

const struct tensor *mapping_other(const struct node *node, uint32_t main)
{
	return is_table(node, main) ? NULL : node_input(node, !main);
}

/* The kernel's function, from any build of the kernels; NULL if there is none. */
static pointwise_fn find_float(const struct pointwise_kernels *kernels,
			       const struct mapping_request *request, struct float_params *params)
{
	const struct node *node = request->node;

	node_clamp_float(node, &params->min, &params->max);
	for (size_t i = 0; i < ARRAY_SIZE(float_ops); i++) {
		enum float_op op = float_ops[i].by_main[request->main];

		if (float_ops[i].code == node->op->code && op != FLOAT_OP_COUNT)
			return kernels->binary[op][request->one_per_row];
	}
	for (size_t i = 0; i < ARRAY_SIZE(float_clamps); i++) {
		if (float_clamps[i].code == node->op->code) {
			*params = float_clamps[i].range;
			return kernels->clamp;
		}
	}
	if (node->op->code == OP_LEAKY_RELU) {
		params->slope = *(const float *)node_param(node, "alpha");
		return kernels->leaky_relu;
	}
	return node->op->code == OP_HARD_SWISH ? kernels->hard_swish : NULL;
}

static bool is_gate(const struct node *node)
{
	return node->op->code == OP_GELU || node->op->code == OP_GATED_ACTIVATION;
}

static bool is_scaled_int16(const struct node *node)
{
	const struct tensor *tensors[] = { node->inputs[0], node->inputs[1], node->outputs[0] };

	for (size_t i = 0; i < ARRAY_SIZE(tensors); i++)
		if (!tensors[i] || tensors[i]->type != NPU_TYPE_INT16 || !tensors[i]->quant.count ||
		    tensor_zero_point(tensors[i]))
			return false;
	return !node_has_float_scaling(node);
}

bool mapping_supports(const struct cpu *cpu, const struct mapping_request *request)
{
	const struct node *node = request->node;
	const struct tensor *out = node->outputs[0];
	enum op_code code = node->op->code;
	struct float_params range;
	union table table;

	if (!(node->op->flags & OP_ELEMENTWISE) || node->input_count > 2 ||
	    request->main >= node->input_count)
		return false;
	if (request->inner || is_table(node, request->main))
		return !get_table(cpu, request, &table);
	for (uint32_t i = 0; i < node->input_count; i++)
		if (node->inputs[i] && node->inputs[i]->type != out->type)
			return false;
	if (out->type == NPU_TYPE_FLOAT32)
		return is_gate(node) || find_float(&pointwise_kernels_portable, request, &range);
	if (!out->quant.count || request->one_per_row)
		return false;
	if (code == OP_ADD || (code == OP_SUB && !request->main) || code == OP_MUL)
		return is_byte_type(out->type) || is_scaled_int16(node);
	if (code == OP_PRELU && (request->main || node_has_float_scaling(node)))
		return false;
	return is_byte_type(out->type) && (code == OP_SQUARED_DIFFERENCE || code == OP_PRELU);
}

/* The kernel takes unsigned bytes, and each number in two halves. */
static struct linear_params split_linear_add(const struct linear_add *linear,
					     const struct quantized_params *exact, uint32_t main)
{
	const int64_t a = linear->factors[main], b = linear->factors[!main], flip = exact->a.flip;
	const int64_t start = linear->offset - flip * (a + b) + (flip << linear->shift);
	const int64_t low_mask = (1 << LINEAR_LOW_BITS) - 1;

	return (struct linear_params){
		.a_flip = exact->a.flip,
		.b_flip = exact->b.flip,
		.out = exact->out,
		.low = { (int16_t)(a & low_mask), (int16_t)(b & low_mask) },
		.high = { (int16_t)(a >> LINEAR_LOW_BITS), (int16_t)(b >> LINEAR_LOW_BITS) },
		.low_start = (int32_t)(start & low_mask),
		.high_start = (int32_t)(start >> LINEAR_LOW_BITS),
		.shift = linear->shift - LINEAR_LOW_BITS,
	};
}

/* With as many bits as the upper halves of the factors have room for. */
static int find_linear_add(const struct cpu *cpu, const struct node *node,
			   const struct linear_add **linear)
{
	int exponent;

	frexp(fmax(add_slope(node, 0), add_slope(node, 1)) * 1.001, &exponent);
	if (exponent > 8 || tensor_elements(node->outputs[0]) < MIN_LINEAR_ELEMENTS)
		return 0;
	return linear_add_find(cpu->weights, node,
			       MIN(15 - exponent, MAX_LINEAR_SHIFT) + LINEAR_LOW_BITS, linear);
}

static int set_kernel(const struct cpu *cpu, struct mapping *mapping, const char *name,
		      pointwise_fn run, const void *params, size_t params_bytes)
{
	mapping->name = name;
	mapping->run = run;
	mapping->params = arena_copy(cpu->arena, params, params_bytes);
	return mapping->params ? 0 : -ENOMEM;
}

static int create_add(const struct cpu *cpu, const struct pointwise_kernels *kernels,
		      const struct mapping_request *request, struct mapping *mapping)
{
	const struct quantized_params exact =
		add_params_of(request->node, request->main, request->extra_flip);
	const struct linear_add *linear = NULL;
	struct linear_params halves;
	int err = kernels->add_linear ? find_linear_add(cpu, request->node, &linear) : 0;

	if (err)
		return err;
	if (!linear)
		return set_kernel(cpu, mapping, "add", add_kernel_of(kernels, request->node),
				  &exact, sizeof(exact));
	halves = split_linear_add(linear, &exact, request->main);
	return set_kernel(cpu, mapping, "linear_add", kernels->add_linear, &halves, sizeof(halves));
}

static int create_multiply(const struct cpu *cpu, const struct pointwise_kernels *kernels,
			   const struct mapping_request *request, struct mapping *mapping)
{
	const struct node *node = request->node;
	struct quantized_params params = {
		.a = byte_source_of(node->inputs[request->main]),
		.b = byte_source_of(mapping->other),
		.out = byte_coding_of(node, request->extra_flip),
		.out_scale = node_mul_multiplier(node),
	};

	if (node->op->code == OP_MUL)
		return set_kernel(cpu, mapping, "multiply", kernels->multiply, &params,
				  sizeof(params));
	params.a_scale = multiplier_from_real(tensor_scale(node->inputs[0]) /
					      tensor_scale(node->outputs[0]));
	return set_kernel(cpu, mapping, "prelu", kernels->prelu, &params, sizeof(params));
}

static int create_int16(const struct cpu *cpu, const struct pointwise_kernels *kernels,
			const struct mapping_request *request, struct mapping *mapping)
{
	const struct node *node = request->node;
	const bool multiplies = node->op->code == OP_MUL;
	struct quantized_params params = {};

	if (multiplies)
		params.out_scale = node_mul_multiplier(node);
	else
		params = add_params_of(node, request->main, 0);
	node_clamp_int(node, &params.min, &params.max);
	return set_kernel(cpu, mapping, multiplies ? "multiply" : "add",
			  multiplies ? kernels->multiply_int16 : kernels->add_int16, &params,
			  sizeof(params));
}

static int create_table(const struct cpu *cpu, const struct pointwise_kernels *kernels,
			const struct mapping_request *request, struct mapping *mapping)
{
	union table table;
	int err = get_table(cpu, request, &table);

	if (err)
		return err;
	for (size_t i = 0; i < TABLE_ENTRIES; i++)
		table.bytes[i] ^= request->extra_flip;
	return set_kernel(cpu, mapping, "table", kernels->look_up, table.bytes,
			  sizeof(table.bytes));
}

int mapping_create(const struct cpu *cpu, const struct mapping_request *request,
		   struct mapping *mapping)
{
	const struct pointwise_kernels *kernels = SIMD_PICK(pointwise_kernels, cpu->isas);
	const struct node *node = request->node;

	mapping->other = request->inner ? NULL : mapping_other(node, request->main);
	if (request->inner || is_table(node, request->main))
		return create_table(cpu, kernels, request, mapping);
	if (is_gate(node)) {
		const struct gate_rule rule = { .function = node_gate_function(node),
						.activates_b = request->main };

		return set_kernel(cpu, mapping, "gate",
				  SIMD_PICK(transformer_kernels, cpu->isas)->gate, &rule,
				  sizeof(rule));
	}
	if (node->op->code == OP_SQUARED_DIFFERENCE && is_byte_type(node->outputs[0]->type)) {
		const struct quantized_params params =
			add_params_of(node, request->main, request->extra_flip);

		return set_kernel(cpu, mapping, "squared_difference", kernels->squared_difference,
				  &params, sizeof(params));
	}
	if (node->outputs[0]->type == NPU_TYPE_FLOAT32) {
		struct float_params range = {};
		const pointwise_fn run = find_float(kernels, request, &range);

		return set_kernel(cpu, mapping, "f32_map", run, &range, sizeof(range));
	}
	if (node->outputs[0]->type == NPU_TYPE_INT16)
		return create_int16(cpu, kernels, request, mapping);
	if (node->op->code == OP_MUL && node_has_float_scaling(node)) {
		const struct quantized_params params =
			add_params_of(node, request->main, request->extra_flip);

		return set_kernel(cpu, mapping, "multiply", kernels->multiply_in_float, &params,
				  sizeof(params));
	}
	if (node->op->code == OP_MUL || node->op->code == OP_PRELU)
		return create_multiply(cpu, kernels, request, mapping);
	return create_add(cpu, kernels, request, mapping);
}
