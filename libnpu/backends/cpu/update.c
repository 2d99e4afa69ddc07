// SPDX-License-Identifier: MIT
/* DYNAMIC_UPDATE_SLICE. A decoder runs many small ones for each token. */
#include <string.h>

#include "backends/cpu/cpu.h"
#include "ops/geometry.h"

/* The part is dense, and in the whole it is rows of columns of runs. Strides count bytes. */
struct slice {
	size_t rows, columns, run_bytes;
	ptrdiff_t row_stride, column_stride;
	uint32_t in, out;
	uint32_t update, start, rank;
	enum number_type start_type;
	size_t whole_bytes;
	struct {
		int32_t last_start, stride;
	} axes[NPU_MAX_RANK];
};

static struct view part_of_whole(const struct node *node)
{
	struct view view = tensor_view(node->inputs[0]);

	for (uint32_t i = 0; i < view.rank; i++)
		view.dims[i] = (size_t)node->inputs[1]->shape.dims[i];
	return view;
}

static bool find_runs(const struct node *node, struct slice *self)
{
	const ptrdiff_t size = (ptrdiff_t)npu_type_size(node->outputs[0]->type);
	struct view view = part_of_whole(node);

	views_merge(&view, 1, 3);
	self->run_bytes = (size_t)size;
	if (view.strides[view.rank - 1] == 1)
		self->run_bytes *= view.dims[--view.rank];
	self->rows = view.dims[view.rank - 2];
	self->row_stride = view.strides[view.rank - 2] * size;
	self->columns = view.dims[view.rank - 1];
	self->column_stride = view.strides[view.rank - 1] * size;
	return view_span(&view, view.rank - 2) == 1;
}

static bool update_supports(const struct cpu *cpu, const struct node *node)
{
	struct slice self;

	return node->op->code == OP_DYNAMIC_UPDATE_SLICE && find_runs(node, &self);
}

static void describe_update(const struct node *node, struct slice *self)
{
	const struct tensor *whole = node->inputs[0], *update = node->inputs[1];
	const struct view view = tensor_view(whole);

	self->update = update->id;
	self->start = node->inputs[2]->id;
	self->start_type = operand_type(node->inputs[2]);
	self->rank = view.rank;
	self->whole_bytes = tensor_bytes(whole);
	for (uint32_t i = 0; i < view.rank; i++) {
		self->axes[i].last_start = whole->shape.dims[i] - update->shape.dims[i];
		self->axes[i].stride = (int32_t)type_bytes(whole->type, (size_t)view.strides[i]);
	}
}

static int update_create(const struct cpu *cpu, struct workload *workload, const void **layer)
{
	struct slice *self = arena_new(cpu->arena, struct slice, 1);
	const struct node *node = workload->nodes[0];

	if (!self)
		return -ENOMEM;
	find_runs(node, self);
	self->in = node->inputs[0]->id;
	self->out = node->outputs[0]->id;
	describe_update(node, self);
	workload->kernel = "copy_runs";
	*layer = self;
	return 0;
}

ALWAYS_INLINE void copy_runs(const struct slice *self, char *whole, const char *part,
			     const size_t bytes)
{
	const struct slice slice = *self;

	for (ptrdiff_t row = 0; row < (ptrdiff_t)slice.rows; row++) {
		for (ptrdiff_t column = 0; column < (ptrdiff_t)slice.columns; column++) {
			char *run = whole + row * slice.row_stride + column * slice.column_stride;

			/* Stores alone would wait for their lines one after another. */
			__builtin_prefetch(run, 1);
			memcpy(run, part, bytes);
			part += bytes;
		}
	}
}

static char *place_update(const struct slice *self, void *const *data)
{
	char *at = data[self->out];

	if (at != data[self->in])
		memcpy(at, data[self->in], self->whole_bytes);
	for (uint32_t i = 0; i < self->rank; i++) {
		const int64_t start = number_load(self->start_type, data[self->start], i);

		at += CLAMP(start, 0, self->axes[i].last_start) * self->axes[i].stride;
	}
	return at;
}

static int update_execute(const struct cpu *cpu, const void *layer, const struct run *run)
{
	const struct slice *self = layer;
	const char *part = run->data[self->update];
	char *whole = place_update(self, run->data);

	SPECIALISE_BY_SIZE(self->run_bytes, copy_runs(self, whole, part, SIZE));
	return 0;
}

const struct cpu_layer update_layer = {
	.supports = update_supports,
	.create = update_create,
	.execute = update_execute,
};
