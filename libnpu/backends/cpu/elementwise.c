// SPDX-License-Identifier: MIT
/* Elementwise nodes that follow no convolution, and have long rows. */
#include "backends/cpu/mapping.h"
#include "backends/cpu/split.h"

/* Shorter rows are faster in broadcast.c, unless they are whole vectors. */
#define MIN_ROW_BYTES 256

enum {
	COUNT,
	ROWS,
	PLANES,
	AXES
};

/* The output's shape as three axes, along each of which the other operand moves or stands still. */
struct elementwise {
	struct mapping_request request;
	struct mapping mapping;
	size_t sizes[AXES];
	size_t other_steps[AXES]; /* in elements */
	size_t element_bytes;
	size_t tasks;
};

struct elementwise_call {
	const struct elementwise *self;
	struct span whole;
};

static bool collapse(const struct npu_shape *out, const struct npu_shape *other,
		     struct elementwise *self)
{
	size_t step = 1;
	int axis = -1;

	for (int i = 0; i < AXES; i++)
		self->sizes[i] = 1;
	self->other_steps[COUNT] = 1;
	for (uint32_t i = 1; i <= out->rank; i++) {
		size_t size = (size_t)out->dims[out->rank - i];
		bool moves = i <= other->rank && other->dims[other->rank - i] != 1;

		if (size == 1)
			continue;
		if (axis < 0 || moves != !!self->other_steps[axis]) {
			if (++axis == AXES)
				return false;
			self->other_steps[axis] = moves ? step : 0;
		}
		self->sizes[axis] *= size;
		step *= moves ? size : 1;
	}
	return true;
}

/* Threads divide the rows, so there must be no fewer of them than of planes. */
static bool has_long_rows(const struct elementwise *self)
{
	const size_t bytes = self->sizes[COUNT] * self->element_bytes;

	return self->sizes[ROWS] == 1 || (self->sizes[ROWS] >= self->sizes[PLANES] &&
					  (bytes >= MIN_ROW_BYTES || bytes % CACHE_LINE == 0));
}

static bool describe(const struct cpu *cpu, const struct node *node, struct elementwise *self)
{
	const struct tensor *out = node->outputs[0];

	if (!(node->op->flags & OP_ELEMENTWISE))
		return false;
	for (uint32_t main = 0; main < MIN(node->input_count, 2); main++) {
		const struct tensor *other = mapping_other(node, main) ?: out;

		*self = (struct elementwise){ .element_bytes = npu_type_size(out->type) };
		if (tensor_elements(node->inputs[main]) != tensor_elements(out) ||
		    !collapse(&out->shape, &other->shape, self) || !has_long_rows(self))
			continue;
		self->request = (struct mapping_request){
			.node = node, .main = main, .one_per_row = !self->other_steps[COUNT]
		};
		if (mapping_supports(cpu, &self->request))
			return true;
	}
	return false;
}

static bool elementwise_supports(const struct cpu *cpu, const struct node *node)
{
	struct elementwise self;

	return describe(cpu, node, &self);
}

static int elementwise_create(const struct cpu *cpu, struct workload *workload, const void **layer)
{
	const struct node *node = workload->nodes[0];
	struct elementwise *self = arena_new(cpu->arena, struct elementwise, 1);
	int ret;

	if (!self)
		return -ENOMEM;
	describe(cpu, node, self);
	ret = mapping_create(cpu, &self->request, &self->mapping);
	if (ret)
		return ret;
	self->tasks = cpu_task_count(cpu, cycles_to_move(tensor_bytes(node->outputs[0])),
				     self->sizes[ROWS] > 1 ? self->sizes[ROWS] : SIZE_MAX);
	*layer = self;
	workload->kernel = arena_printf(cpu->arena, "%s_%s", self->mapping.name,
					SIMD_PICK(pointwise_kernels, cpu->isas)->isa);
	return workload->kernel ? 0 : -ENOMEM;
}

/* A task is a share of each plane's rows, or of the one row. */
static void run_task(void *data, size_t task, uint32_t worker)
{
	const struct elementwise_call *call = data;
	const struct elementwise *self = call->self;
	const int axis = self->sizes[ROWS] > 1 ? ROWS : COUNT;
	const size_t first = share_start(self->sizes[axis], task, self->tasks);
	const size_t end = share_start(self->sizes[axis], task + 1, self->tasks);
	const size_t start = axis == ROWS ? first * self->sizes[COUNT] : first;
	struct span span = call->whole;

	*(axis == ROWS ? &span.rows : &span.count) = end - first;
	for (size_t plane = 0; plane < self->sizes[PLANES]; plane++) {
		size_t at = plane * self->sizes[ROWS] * self->sizes[COUNT] + start;
		size_t other_at =
			plane * self->other_steps[PLANES] + first * self->other_steps[axis];

		span.out = call->whole.out + at * self->element_bytes;
		span.a = call->whole.a + at * self->element_bytes;
		if (span.b)
			span.b = call->whole.b + other_at * self->element_bytes;
		self->mapping.run(&span, self->mapping.params);
	}
}

static int elementwise_execute(const struct cpu *cpu, const void *layer, const struct run *run)
{
	const struct elementwise *self = layer;
	const struct node *node = self->request.node;
	const size_t row_bytes = self->sizes[COUNT] * self->element_bytes;
	struct elementwise_call call = {
		.self = self,
		.whole = {
			.out = run->data[node->outputs[0]->id],
			.a = run->data[node->inputs[self->request.main]->id],
			.b = self->mapping.other ? run->data[self->mapping.other->id] : NULL,
			.count = self->sizes[COUNT],
			.rows = self->sizes[ROWS],
			.out_stride = row_bytes,
			.a_stride = row_bytes,
			.b_stride = self->other_steps[ROWS] * self->element_bytes,
		},
	};

	scheduler_run(cpu->scheduler, run_task, &call, self->tasks);
	return 0;
}

const struct cpu_layer elementwise_layer = {
	.supports = elementwise_supports,
	.create = elementwise_create,
	.execute = elementwise_execute,
};
