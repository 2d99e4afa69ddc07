// SPDX-License-Identifier: MIT
/* RECURRENCE on vector kernels. Threads share its directions and sequences. */
#include "ops/recurrence.h"

#include "backends/cpu/cpu.h"
#include "kernels/simd/matvec.h"
#include "kernels/simd/squash.h"

struct recurrent_layer {
	const struct node *node;
	matvec_fn matvec;
	squash_fn squash;
	size_t items, tasks, scratch_bytes;
};

struct recurrent_job {
	const struct recurrent_layer *self;
	struct recurrence recurrence;
	char *scratch;
};

static bool recurrence_supports(const struct cpu *cpu, const struct node *node)
{
	return node->op->code == OP_RECURRENCE;
}

static int recurrence_create(const struct cpu *cpu, struct workload *workload, const void **layer)
{
	const struct matvec_kernel *kernel = SIMD_PICK(matvec_kernel, cpu->isas);
	const struct node *node = workload->nodes[0];
	const struct recurrence recurrence = node_recurrence(node);
	struct recurrent_layer self = {
		.node = node,
		.matvec = kernel->run,
		.squash = SIMD_PICK(squash_kernel, cpu->isas)->run,
		.items = recurrence.directions * recurrence.batches,
		.scratch_bytes = ROUND_UP(recurrence_scratch_bytes(&recurrence), CACHE_LINE),
	};

	self.tasks = cpu_task_count(cpu, node->op->multiply_adds(node) / kernel->lanes, self.items);
	workload->kernel = kernel->name;
	workload->scratch_bytes = self.scratch_bytes * self.tasks;
	*layer = arena_copy(cpu->arena, &self, sizeof(self));
	return *layer ? 0 : -ENOMEM;
}

static void sequences_task(void *opaque, size_t task, uint32_t worker)
{
	const struct recurrent_job *job = opaque;
	const struct recurrent_layer *self = job->self;

	recurrence_run(
		&job->recurrence,
		&(struct matvec_share){ .matvec = self->matvec,
					.first = share_start(self->items, task, self->tasks),
					.end = share_start(self->items, task + 1, self->tasks) },
		self->squash, (float *)(job->scratch + task * self->scratch_bytes));
}

static int recurrence_execute(const struct cpu *cpu, const void *layer, const struct run *run)
{
	struct recurrent_job job = { .self = layer, .scratch = run->scratch };
	const struct node *node = job.self->node;
	void *in[RECURRENCE_INPUTS] = {}, *out[RECURRENCE_OUTPUTS];
	int err;

	for (uint32_t i = 0; i < node->input_count; i++)
		in[i] = node->inputs[i] ? run->data[node->inputs[i]->id] : NULL;
	for (uint32_t i = 0; i < RECURRENCE_OUTPUTS; i++)
		out[i] = run->data[node->outputs[i]->id];
	err = call_recurrence(&(struct op_call){ .node = node, .in = in, .out = out },
			      &job.recurrence);
	if (err)
		return err;
	scheduler_run(cpu->scheduler, sequences_task, &job, job.self->tasks);
	return 0;
}

const struct cpu_layer recurrence_layer = {
	.supports = recurrence_supports,
	.create = recurrence_create,
	.execute = recurrence_execute,
};
