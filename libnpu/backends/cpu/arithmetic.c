// SPDX-License-Identifier: MIT
/* Arithmetic on plain integers, comparisons and powers, under any broadcast. */
#include "kernels/simd/arithmetic.h"

#include <math.h>

#include "backends/cpu/split.h"
#include "kernels/ref/binary.h"
#include "ops/check.h"
#include "ops/geometry.h"
#include "ops/quant.h"

#define DIVISION_CYCLES 4

struct arithmetic {
	struct split split;
	binary_fn kernel;
	struct broadcast broadcast;
	uint32_t in[2];
	size_t in_size, out_size;
	int32_t (*keys)[256];
	const struct node *node;
	const struct ref_binary *reference;
	size_t divisors; /* of an integer division */
};

static const struct choice {
	enum op_code code;
	enum arithmetic_op op;
	bool swaps;
} choices[] = {
	{ .code = OP_ADD, .op = ARITHMETIC_ADD },
	{ .code = OP_SUB, .op = ARITHMETIC_SUB },
	{ .code = OP_MUL, .op = ARITHMETIC_MUL },
	{ .code = OP_MINIMUM, .op = ARITHMETIC_MINIMUM },
	{ .code = OP_MAXIMUM, .op = ARITHMETIC_MAXIMUM },
	{ .code = OP_DIV, .op = ARITHMETIC_DIV },
	{ .code = OP_FLOOR_DIV, .op = ARITHMETIC_FLOOR_DIV },
	{ .code = OP_FLOOR_MOD, .op = ARITHMETIC_FLOOR_MOD },
	{ .code = OP_POW, .op = ARITHMETIC_POW },
	{ .code = OP_EQUAL, .op = ARITHMETIC_EQUAL },
	{ .code = OP_NOT_EQUAL, .op = ARITHMETIC_NOT_EQUAL },
	{ .code = OP_LESS, .op = ARITHMETIC_LESS },
	{ .code = OP_LESS_EQUAL, .op = ARITHMETIC_LESS_EQUAL },
	{ .code = OP_GREATER, .op = ARITHMETIC_LESS, .swaps = true },
	{ .code = OP_GREATER_EQUAL, .op = ARITHMETIC_LESS_EQUAL, .swaps = true },
};

static const struct choice *find_choice(const struct node *node)
{
	for (size_t i = 0; i < ARRAY_SIZE(choices); i++)
		if (choices[i].code == node->op->code)
			return &choices[i];
	return NULL;
}

static bool divides(enum arithmetic_op op)
{
	return op == ARITHMETIC_DIV || op == ARITHMETIC_FLOOR_DIV || op == ARITHMETIC_FLOOR_MOD;
}

static bool compares_keys(const struct node *node)
{
	return node->outputs[0]->type == NPU_TYPE_BOOL &&
	       tensor_has_type(node->inputs[0], TYPES_8_BIT);
}

static binary_fn find_kernel(const struct cpu *cpu, const struct node *node, enum arithmetic_op op)
{
	const struct arithmetic_kernels *kernels = SIMD_PICK(arithmetic_kernels, cpu->isas);

	if (compares_keys(node))
		return kernels->compare_keys(op);
	return kernels->binary(op, operand_type(node->inputs[0]));
}

static bool arithmetic_supports(const struct cpu *cpu, const struct node *node)
{
	const struct choice *choice = find_choice(node);
	float min, max;

	if (!choice || node_has_float_scaling(node) || !find_kernel(cpu, node, choice->op))
		return false;
	node_clamp_float(node, &min, &max);
	return isinf(min) && isinf(max);
}

/* From that element on: the rest of its row, or whole rows that are evenly spaced. */
static struct operand_rows rows_at(const struct arithmetic *self, const struct part *part,
				   size_t at, size_t end)
{
	const struct broadcast *broadcast = &self->broadcast;
	const size_t length = broadcast->dims[0];
	struct operand_rows rows = { .out = part->out + at * self->out_size,
				     .rows = 1,
				     .count = MIN(length - at % length, end - at),
				     .keys = self->keys };

	if (rows.count == length && broadcast->rank > 1)
		rows.rows = MIN((end - at) / length,
				broadcast->dims[1] - at / length % broadcast->dims[1]);
	for (int i = 0; i < 2; i++) {
		rows.in[i] = (const char *)part->run->data[self->in[i]] +
			     broadcast_source(broadcast, i, at) * self->in_size;
		rows.moves[i] = broadcast->steps[i][0];
		rows.strides[i] = broadcast->steps[i][1];
	}
	return rows;
}

static void arithmetic_work(const void *layer, const struct part *part)
{
	const struct arithmetic *self = layer;
	const size_t end = MIN(part->end * ITEM_ELEMENTS, self->broadcast.elements);

	for (size_t at = part->first * ITEM_ELEMENTS; at < end;) {
		const struct operand_rows rows = rows_at(self, part, at, end);

		self->kernel(&rows);
		at += rows.rows * rows.count;
	}
}

static int make_keys(const struct cpu *cpu, bool swaps, struct arithmetic *self)
{
	self->keys = arena_alloc(cpu->arena, 2, sizeof(*self->keys));
	if (!self->keys)
		return -ENOMEM;
	for (int i = 0; i < 2; i++)
		ref_comparison_keys(self->reference, i ^ swaps, self->keys[i]);
	return 0;
}

static int arithmetic_create(const struct cpu *cpu, struct workload *workload, const void **layer)
{
	const struct node *node = workload->nodes[0];
	const struct choice *choice = find_choice(node);
	const struct tensor *a = node->inputs[choice->swaps], *b = node->inputs[!choice->swaps];
	struct arithmetic *self = arena_new(cpu->arena, struct arithmetic, 1);
	size_t elements;
	struct op_prepared prepared = {};
	int err = self ? node->op->prepare(node, cpu->arena, &prepared) : -ENOMEM;

	if (err)
		return err;
	self->node = node;
	self->reference = prepared.data;
	if (compares_keys(node) && make_keys(cpu, choice->swaps, self))
		return -ENOMEM;
	if (divides(choice->op) && b->type == NPU_TYPE_INT32)
		self->divisors = tensor_elements(b);
	self->kernel = find_kernel(cpu, node, choice->op);
	self->broadcast = operand_broadcast(&a->shape, &b->shape);
	self->in[0] = a->id;
	self->in[1] = b->id;
	self->in_size = npu_type_size(a->type);
	self->out_size = npu_type_size(node->outputs[0]->type);
	elements = self->broadcast.elements;
	self->split.work = arithmetic_work;
	self->split.items = DIV_ROUND_UP(elements, ITEM_ELEMENTS);
	self->split.cycles = cycles_to_move(elements * self->in_size);
	if (divides(choice->op) || choice->op == ARITHMETIC_POW)
		self->split.cycles = elements * DIVISION_CYCLES;
	workload->kernel = SIMD_PICK(arithmetic_kernels, cpu->isas)->name;
	return split_finish(&self->split, cpu, workload, layer);
}

/* The reference divides by negative numbers, and refuses zero. */
static int arithmetic_execute(const struct cpu *cpu, const void *layer, const struct run *run)
{
	const struct arithmetic *self = layer;
	void *in[] = { run->data[self->in[0]], run->data[self->in[1]] };
	void *out = run->data[self->split.out];

	for (size_t i = 0; i < self->divisors; i++)
		if (((const int32_t *)in[1])[i] <= 0)
			return self->node->op->run(&(struct op_call){ .node = self->node,
								      .prepared = self->reference,
								      .in = in,
								      .out = &out });
	return split_execute(cpu, layer, run);
}

const struct cpu_layer arithmetic_layer = {
	.supports = arithmetic_supports,
	.create = arithmetic_create,
	.execute = arithmetic_execute,
};
