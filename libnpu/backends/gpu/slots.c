// SPDX-License-Identifier: MIT
/* Tensors whose lives do not overlap share a buffer. */
#include "backends/gpu/gpu.h"
#include "kernels/macros.h"

#define FOREVER UINT32_MAX

/* Time counts launches from 1. The parts of a chain or a relay are at one time. */
struct life {
	uint32_t end;
	uint32_t slot;
	bool has_slot;
};

struct assigner {
	struct gpu_workload *work;
	struct life *lives; /* by tensor id */
	uint32_t *busy_until; /* by slot */
};

/* The free slot that is nearest in size, or a new one. */
static uint32_t pick_slot(const struct assigner *assigner, size_t bytes, uint32_t now)
{
	struct gpu_workload *work = assigner->work;
	size_t least = SIZE_MAX;
	uint32_t best = work->slot_count;

	for (uint32_t slot = 0; slot < work->slot_count; slot++) {
		size_t size = work->slot_bytes[slot], gap = MAX(size, bytes) - MIN(size, bytes);

		if (assigner->busy_until[slot] < now && gap < least) {
			least = gap;
			best = slot;
		}
	}
	work->slot_count = MAX(work->slot_count, best + 1);
	return best;
}

static void place(struct assigner *assigner, struct launch_operand *operands, uint32_t count,
		  uint32_t now)
{
	size_t *slot_bytes = assigner->work->slot_bytes;

	for (struct launch_operand *operand = operands; operand < operands + count; operand++) {
		struct life *life = &assigner->lives[operand->tensor->id];

		if (operand->cell)
			continue;
		if (!life->has_slot) {
			size_t bytes = operand->bytes;

			life->slot = pick_slot(assigner, bytes, now);
			life->has_slot = true;
			slot_bytes[life->slot] = MAX(slot_bytes[life->slot], bytes);
			assigner->busy_until[life->slot] = life->end;
		}
		operand->slot = life->slot;
	}
}

static void keep_until(struct assigner *assigner, const struct launch_operand *operands,
		       uint32_t count, uint32_t end)
{
	for (uint32_t i = 0; i < count; i++)
		assigner->lives[operands[i].tensor->id].end = end;
}

static size_t count_operands(const struct gpu_workload *work)
{
	size_t operands = 0;

	for (uint32_t i = 0, count; i < work->launch_count; i++)
		for (const struct launch *part = launch_parts(&work->launches[i], &count); count--;
		     part++)
			operands += part->operand_count;
	return operands;
}

int gpu_assign_slots(struct gpu_workload *work, const struct workload *workload,
		     struct arena *scratch)
{
	size_t most = count_operands(work) + workload->input_count;
	struct assigner assigner = {
		.work = work,
		.lives = arena_new(scratch, struct life, workload_tensor_ids(workload) + 1),
		.busy_until = arena_new(scratch, uint32_t, most),
	};
	const uint32_t reports = work->report.bytes != 0;
	uint32_t count;

	work->slot_bytes = arena_new(work->gpu->config->arena, size_t, most);
	if (!assigner.lives || !assigner.busy_until || !work->slot_bytes)
		return -ENOMEM;
	for (uint32_t i = 0; i < work->launch_count; i++)
		for (struct launch *part = launch_parts(&work->launches[i], &count); count--;
		     part++)
			keep_until(&assigner, part->operands, part->operand_count, i + 1);
	keep_until(&assigner, &work->report, reports, FOREVER);
	keep_until(&assigner, work->inputs, workload->input_count, FOREVER);
	keep_until(&assigner, work->outputs, workload->output_count, FOREVER);

	place(&assigner, work->inputs, workload->input_count, 0);
	place(&assigner, &work->report, reports, 0);
	for (uint32_t i = 0; i < work->launch_count; i++)
		for (struct launch *part = launch_parts(&work->launches[i], &count); count--;
		     part++)
			place(&assigner, part->operands, part->operand_count, i + 1);
	place(&assigner, work->outputs, workload->output_count, FOREVER);
	return 0;
}
