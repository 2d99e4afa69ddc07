// SPDX-License-Identifier: MIT
/* Conversions between floats and narrow integers, and functions of floats. */
#include "kernels/simd/map.h"

#include "backends/cpu/split.h"
#include "ops/check.h"
#include "ops/operand.h"
#include "ops/quant.h"

struct map {
	struct split split;
	map_fn kernel;
	struct map_rule rule;
	size_t elements, in_size, out_size;
};

struct map_choice {
	enum op_code code;
	enum map_function function;
	uint32_t cycles; /* for an item */
	uint32_t in_types, out_types; /* 0 for float32 */
	float exponent; /* of POW */
};

#define CHOICE(name, how, cost) .code = OP_##name, .function = MAP_##how, .cycles = (cost)

static const struct map_choice choices[] = {
	{ CHOICE(QUANTIZE, QUANTIZE, 32), .out_types = TYPES_QUANTIZED },
	{ CHOICE(DEQUANTIZE, DEQUANTIZE, 12), .in_types = TYPES_QUANTIZED },
	{ CHOICE(DEQUANTIZE, FROM_HALF, 12), .in_types = TYPE_BIT(FLOAT16) },
	{ CHOICE(CAST, DEQUANTIZE, 12), .in_types = TYPES_QUANTIZED },
	{ CHOICE(CAST, FROM_HALF, 12), .in_types = TYPE_BIT(FLOAT16) },
	{ CHOICE(CAST, TO_HALF, 12), .out_types = TYPE_BIT(FLOAT16) },
	{ CHOICE(ABS, ABS, 16) },
	{ CHOICE(NEG, NEG, 16) },
	{ CHOICE(SQUARE, SQUARE, 16) },
	{ CHOICE(SQRT, SQRT, 40) },
	{ CHOICE(RSQRT, RSQRT, 64) },
	{ CHOICE(EXP, EXP, 48) },
	{ CHOICE(ELU, ELU, 48) },
	{ CHOICE(LOGISTIC, LOGISTIC, 64) },
	{ CHOICE(TANH, TANH, 64) },
	{ CHOICE(GELU, GELU, 96) },
	{ CHOICE(ERF, ERF, 112) },
	{ CHOICE(SOFTPLUS, SOFTPLUS, 112) },
	{ CHOICE(LOG, LOG, 80) },
	{ CHOICE(SIN, SIN, 64) },
	{ CHOICE(COS, COS, 64) },
	{ CHOICE(POW, SQUARE, 16), .exponent = 2 },
	{ CHOICE(POW, CUBE, 16), .exponent = 3 },
};

static bool has_exponent(const struct node *node, float exponent)
{
	const struct tensor *given = node->inputs[1];

	return given->data && tensor_elements(given) == 1 &&
	       *(const float *)given->data == exponent;
}

static bool fits(const struct map_choice *choice, const struct node *node)
{
	return choice->code == node->op->code &&
	       tensor_has_type(node->inputs[0], choice->in_types ?: TYPE_BIT(FLOAT32)) &&
	       tensor_has_type(node->outputs[0], choice->out_types ?: TYPE_BIT(FLOAT32)) &&
	       (choice->code != OP_POW || has_exponent(node, choice->exponent));
}

static const struct map_choice *find_choice(const struct node *node)
{
	for (size_t i = 0; i < ARRAY_SIZE(choices); i++)
		if (fits(&choices[i], node))
			return &choices[i];
	return NULL;
}

static bool map_supports(const struct cpu *cpu, const struct node *node)
{
	return find_choice(node) && node->inputs[0]->quant.count <= 1 &&
	       !tensor_is_packed(node->inputs[0]) && node->outputs[0]->quant.count <= 1;
}

static struct map_rule rule_of(const struct node *node)
{
	const struct tensor *integers =
		node->op->code == OP_QUANTIZE ? node->outputs[0] : node->inputs[0];

	if (node->op->code == OP_CAST)
		return (struct map_rule){ .integer_type = operand_type(integers),
					  .zero = 0,
					  .scale = 1 };
	return (struct map_rule){ .integer_type = operand_type(integers),
				  .zero = tensor_zero_point(integers),
				  .scale = tensor_scale(integers),
				  .rounds_to_even = node_has_float_scaling(node) };
}

static void map_work(const void *layer, const struct part *part)
{
	const struct map *map = layer;
	size_t first = part->first * ITEM_ELEMENTS,
	       end = MIN(part->end * ITEM_ELEMENTS, map->elements);

	map->kernel(part->out + first * map->out_size, part->in + first * map->in_size, end - first,
		    &map->rule);
}

static int map_create(const struct cpu *cpu, struct workload *workload, const void **layer)
{
	const struct map_kernels *kernels = SIMD_PICK(map_kernels, cpu->isas);
	const struct node *node = workload->nodes[0];
	const struct map_choice *choice = find_choice(node);
	struct map *map = arena_new(cpu->arena, struct map, 1);
	enum map_function function = choice->function;

	if (!map)
		return -ENOMEM;
	if (function == MAP_GELU && *(const int32_t *)node_param(node, "approximate"))
		function = MAP_GELU_TANH;
	map->kernel = kernels->functions[function];
	map->rule = rule_of(node);
	map->elements = tensor_elements(node->inputs[0]);
	map->in_size = npu_type_size(node->inputs[0]->type);
	map->out_size = npu_type_size(node->outputs[0]->type);
	map->split.work = map_work;
	map->split.items = DIV_ROUND_UP(map->elements, ITEM_ELEMENTS);
	map->split.cycles = map->split.items * choice->cycles;
	workload->kernel = function <= MAP_TO_HALF ? kernels->convert_name : kernels->function_name;
	return split_finish(&map->split, cpu, workload, layer);
}

const struct cpu_layer map_layer = {
	.supports = map_supports,
	.create = map_create,
	.execute = split_execute,
};
