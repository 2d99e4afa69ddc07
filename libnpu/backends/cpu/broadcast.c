// SPDX-License-Identifier: MIT
/* Binary nodes under any broadcast: operands are spread to the output's shape, block by block. */
#include <string.h>

#include "backends/cpu/mapping.h"
#include "backends/cpu/split.h"

#define BLOCK_BYTES 8192

/* The axes run from the innermost. An item is some indices of axis outer, and all of those within.
 */
struct spread {
	struct split split;
	struct mapping mapping;
	struct mapping_request request;
	const struct pointwise_kernels *kernels;
	struct repeat_params along_rows; /* for an operand that has one element for each */
	size_t element_bytes;
	uint32_t axes, outer;
	size_t sizes[NPU_MAX_RANK];
	size_t out_steps[NPU_MAX_RANK]; /* in bytes */
	size_t steps[2][NPU_MAX_RANK]; /* in bytes; 0 where the operand stands still */
	size_t block_indices, blocks; /* along axis outer */
};

static bool moves(const struct tensor *tensor, uint32_t from_last)
{
	return from_last <= tensor->shape.rank &&
	       tensor->shape.dims[tensor->shape.rank - from_last] != 1;
}

/* Neighbouring axes become one if each operand treats them alike. */
static void collapse(const struct node *node, struct spread *self)
{
	const struct npu_shape *out = &node->outputs[0]->shape;
	size_t steps[2] = { self->element_bytes, self->element_bytes }, out_step = steps[0];

	for (uint32_t i = 1; i <= out->rank; i++) {
		const size_t size = (size_t)out->dims[out->rank - i];
		bool is_new = !self->axes;

		if (size == 1)
			continue;
		for (size_t k = 0; !is_new && k < 2; k++)
			is_new = moves(node->inputs[k], i) != !!self->steps[k][self->axes - 1];
		if (is_new) {
			for (size_t k = 0; k < 2; k++)
				self->steps[k][self->axes] =
					moves(node->inputs[k], i) ? steps[k] : 0;
			self->out_steps[self->axes] = out_step;
			self->sizes[self->axes++] = 1;
		}
		self->sizes[self->axes - 1] *= size;
		out_step *= size;
		for (size_t k = 0; k < 2; k++)
			steps[k] *= moves(node->inputs[k], i) ? size : 1;
	}
}

/* Repeats the first bytes until there are total. */
static void repeat(char *to, size_t bytes, size_t total)
{
	if (bytes == 1) {
		memset(to, *to, total);
		return;
	}
	for (; bytes < total; bytes *= 2)
		memcpy(to + bytes, to, MIN(bytes, total - bytes));
}

/* Writes count indices of an axis, each with all that lies within it. */
static void expand(const struct spread *self, const size_t *steps, uint32_t axis, size_t count,
		   char *to, const char *from)
{
	const size_t out_step = self->out_steps[axis], distinct = steps[axis] ? count : 1;

	if (axis == 1 && !steps[0] && steps[1]) {
		self->kernels->repeat(
			&(struct span){
				.out = to, .a = from, .count = count * steps[1], .rows = 1 },
			&self->along_rows);
		return;
	}
	if (!axis)
		/* NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): inputs have memory */
		memcpy(to, from, distinct * out_step);
	for (size_t i = 0; axis && i < distinct; i++)
		expand(self, steps, axis - 1, self->sizes[axis - 1], to + i * out_step,
		       from + i * steps[axis]);
	if (distinct < count)
		repeat(to, out_step, count * out_step);
}

static size_t item_offset(const struct spread *self, const size_t *steps, size_t item)
{
	size_t offset = item % self->blocks * self->block_indices * steps[self->outer];

	item /= self->blocks;
	for (uint32_t axis = self->outer + 1; axis < self->axes; item /= self->sizes[axis++])
		offset += item % self->sizes[axis] * steps[axis];
	return offset;
}

static void spread_work(const void *layer, const struct part *part)
{
	const struct spread *self = layer;
	const uint32_t outer = self->outer;
	const char *expanded[2] = {};
	size_t expanded_count[2] = {};

	for (size_t item = part->first; item < part->end; item++) {
		const size_t first = item % self->blocks * self->block_indices;
		const size_t count = MIN(self->block_indices, self->sizes[outer] - first);
		const char *in[2];

		for (size_t k = 0; k < 2; k++) {
			const size_t *steps = self->steps[k];
			char *block = (char *)part->scratch + k * BLOCK_BYTES;

			in[k] = (const char *)part->run->data[self->request.node->inputs[k]->id] +
				item_offset(self, steps, item);
			if (steps[outer] == self->out_steps[outer])
				continue;
			if (in[k] != expanded[k] || count > expanded_count[k]) {
				expand(self, steps, outer, count, block, in[k]);
				expanded[k] = in[k];
				expanded_count[k] = count;
			}
			in[k] = block;
		}
		self->mapping.run(
			&(struct span){
				.out = (char *)part->out + item_offset(self, self->out_steps, item),
				.a = in[0],
				.b = in[1],
				.count = count * self->out_steps[outer] / self->element_bytes,
				.rows = 1 },
			self->mapping.params);
	}
}

static bool broadcast_supports(const struct cpu *cpu, const struct node *node)
{
	return node->input_count == 2 && tensor_elements(node->outputs[0]) > 1 &&
	       mapping_supports(cpu, &(struct mapping_request){ .node = node }) &&
	       mapping_other(node, 0);
}

static int broadcast_create(const struct cpu *cpu, struct workload *workload, const void **layer)
{
	const struct node *node = workload->nodes[0];
	struct spread *self = arena_new(cpu->arena, struct spread, 1);
	int ret;

	if (!self)
		return -ENOMEM;
	self->request.node = node;
	ret = mapping_create(cpu, &self->request, &self->mapping);
	if (ret)
		return ret;
	self->element_bytes = npu_type_size(node->outputs[0]->type);
	collapse(node, self);
	self->kernels = SIMD_PICK(pointwise_kernels, cpu->isas);
	repeat_init(&self->along_rows, self->element_bytes, self->sizes[0]);
	while (self->outer + 1 < self->axes && self->out_steps[self->outer + 1] <= BLOCK_BYTES)
		self->outer++;
	self->block_indices = BLOCK_BYTES / self->out_steps[self->outer];
	self->blocks = DIV_ROUND_UP(self->sizes[self->outer], self->block_indices);
	self->split = (struct split){ spread_work, self->blocks,
				      2 * cycles_to_move(tensor_bytes(node->outputs[0])),
				      (size_t)2 * BLOCK_BYTES };
	for (uint32_t axis = self->outer + 1; axis < self->axes; axis++)
		self->split.items *= self->sizes[axis];
	workload->kernel =
		arena_printf(cpu->arena, "broadcast+%s_%s", self->mapping.name, self->kernels->isa);
	return workload->kernel ? split_finish(&self->split, cpu, workload, layer) : -ENOMEM;
}

const struct cpu_layer broadcast_layer = {
	.supports = broadcast_supports,
	.create = broadcast_create,
	.execute = split_execute,
};
