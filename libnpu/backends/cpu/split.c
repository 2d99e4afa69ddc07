// SPDX-License-Identifier: MIT
#include "backends/cpu/split.h"

struct split_call {
	const struct split *split;
	const struct run *run;
	size_t scratch_stride;
};

int split_finish(struct split *split, const struct cpu *cpu, struct workload *workload,
		 const void **layer)
{
	split->in = workload->nodes[0]->inputs[0]->id;
	split->out = workload->nodes[workload->node_count - 1]->outputs[0]->id;
	split->tasks = cpu_long_task_count(cpu, split->cycles, split->items);
	split->scratch_bytes = ROUND_UP(split->scratch_bytes, CACHE_LINE);
	workload->scratch_bytes = split->scratch_bytes * MIN(split->tasks, cpu->threads);
	*layer = split;
	return 0;
}

static void run_part(void *opaque, size_t task, uint32_t worker)
{
	const struct split_call *call = opaque;
	const struct split *split = call->split;
	struct part part = {
		.run = call->run,
		.in = call->run->data[split->in],
		.out = call->run->data[split->out],
		.first = share_start(split->items, task, split->tasks),
		.end = share_start(split->items, task + 1, split->tasks),
	};

	if (split->scratch_bytes)
		part.scratch = (char *)call->run->scratch + worker * call->scratch_stride;
	split->work(split, &part);
}

int split_execute(const struct cpu *cpu, const void *layer, const struct run *run)
{
	const struct split *split = layer;
	struct split_call call = { .split = split,
				   .run = run,
				   .scratch_stride =
					   cpu_scratch_stride(cpu, split->scratch_bytes) };

	/* Most workloads of a small model end before the scheduler would have read its list. */
	if (split->tasks == 1) {
		split->work(split,
			    &(struct part){ .run = run,
					    .in = run->data[split->in],
					    .out = run->data[split->out],
					    .scratch = split->scratch_bytes ? run->scratch : NULL,
					    .end = split->items });
		return 0;
	}
	return cpu_run_tasks(cpu, run,
			     &(struct task_list){ .run = run_part,
						  .context = &call,
						  .count = split->tasks,
						  .workers = cpu->threads },
			     split->cycles / cpu->threads);
}
