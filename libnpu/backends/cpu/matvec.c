// SPDX-License-Identifier: MIT
/* RNNs, SVDF and CONV_3D_TRANSPOSE: their own loops around a vector product, shared by threads. */
#include "kernels/simd/matvec.h"

#include "backends/cpu/cpu.h"
#include "ops/matvec.h"

struct matvec_layer {
	const struct node *node;
	const struct matvec_op *op;
	matvec_fn matvec;
	size_t items, tasks;
};

struct matvec_job {
	const struct matvec_layer *self;
	struct op_call call;
};

static const struct matvec_op *matvec_op_of(const struct node *node)
{
	switch (node->op->code) {
	case OP_UNIDIRECTIONAL_SEQUENCE_RNN:
		return &rnn_matvec_op;
	case OP_SVDF:
		return &svdf_matvec_op;
	case OP_CONV_3D_TRANSPOSE:
		return &conv_3d_transpose_matvec_op;
	default:
		return NULL;
	}
}

static bool matvec_supports(const struct cpu *cpu, const struct node *node)
{
	return matvec_op_of(node) && node->outputs[0]->type == NPU_TYPE_FLOAT32;
}

static int matvec_create(const struct cpu *cpu, struct workload *workload, const void **layer)
{
	const struct matvec_kernel *kernel = SIMD_PICK(matvec_kernel, cpu->isas);
	struct matvec_layer *self = arena_new(cpu->arena, struct matvec_layer, 1);
	const struct node *node = workload->nodes[0];

	if (!self)
		return -ENOMEM;
	self->node = node;
	self->op = matvec_op_of(node);
	self->matvec = kernel->run;
	self->items = self->op->items(node);
	self->tasks =
		cpu_task_count(cpu, node->op->multiply_adds(node) / kernel->lanes, self->items);
	workload->kernel = kernel->name;
	*layer = self;
	return 0;
}

static void share_task(void *opaque, size_t task, uint32_t worker)
{
	const struct matvec_job *job = opaque;
	const struct matvec_layer *self = job->self;
	const struct matvec_share share = {
		.matvec = self->matvec,
		.first = share_start(self->items, task, self->tasks),
		.end = share_start(self->items, task + 1, self->tasks),
	};

	self->op->run(&job->call, &share);
}

static int matvec_execute(const struct cpu *cpu, const void *layer, const struct run *run)
{
	const struct matvec_layer *self = layer;
	const struct node *node = self->node;
	void *in[MATVEC_MAX_INPUTS] = {}, *out = run->data[node->outputs[0]->id];
	struct matvec_job job = { .self = self, .call = { .node = node, .in = in, .out = &out } };

	for (uint32_t i = 0; i < node->input_count; i++)
		if (node->inputs[i])
			in[i] = run->data[node->inputs[i]->id];
	scheduler_run(cpu->scheduler, share_task, &job, self->tasks);
	return 0;
}

const struct cpu_layer matvec_layer = {
	.supports = matvec_supports,
	.create = matvec_create,
	.execute = matvec_execute,
};
