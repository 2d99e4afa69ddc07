// SPDX-License-Identifier: MIT
/* Decides which tensors are the same memory: views, updates in place, and variables' values. */
#include <stdlib.h>

#include "kernels/macros.h"
#include "runtime/plan.h"

#define NO_STEP UINT32_MAX

static struct slot *owner_of(const struct npu_plan *plan, const struct tensor *tensor)
{
	return &plan->slots[plan->slots[tensor->id].owner];
}

/* All that share the one tensor's memory now share the other's. */
static void share(struct npu_plan *plan, const struct tensor *tensor, const struct tensor *with)
{
	struct slot *slots = plan->slots;
	const uint32_t from = slots[tensor->id].owner, to = slots[with->id].owner;
	uint32_t id = from, next = slots[to].next_sharer;

	do {
		slots[id].owner = to;
		id = slots[id].next_sharer;
	} while (id != from);
	slots[to].next_sharer = slots[from].next_sharer;
	slots[from].next_sharer = next;
	slots[to].last_use = MAX(slots[to].last_use, slots[from].last_use);
	slots[to].is_kept |= slots[from].is_kept;
	if (slots[from].region != REGION_NONE && slots[from].region != REGION_WORKSPACE)
		slots[to].region = slots[from].region;
}

/* Those of the entry point can be bound one by one, so no two ports of a graph share memory. */
static void keep_ports(struct npu_plan *plan, struct tensor *const *tensors, uint32_t count,
		       enum region region)
{
	for (uint32_t i = 0; i < count; i++) {
		struct slot *owner = owner_of(plan, tensors[i]);

		owner->is_kept = true;
		owner->region = region;
	}
}

static void share_view(struct npu_plan *plan, struct step *step)
{
	const struct node *node = step->workload.nodes[0];
	const struct tensor *from = node->inputs[0], *to = node->outputs[0];

	if (from->data || from->is_state || (to->is_output && owner_of(plan, from)->is_kept))
		return;
	share(plan, to, from);
	step->kind = STEP_VIEW;
}

static void note_uses(struct npu_plan *plan, struct step_range range)
{
	for (uint32_t s = range.first; s < range.end; s++) {
		struct step *step = &plan->steps[s];
		const struct workload *workload = &step->workload;

		for (uint32_t i = 0; i < workload->output_count; i++) {
			struct slot *slot = owner_of(plan, workload->outputs[i]);

			if (slot->region == REGION_NONE)
				slot->region = REGION_WORKSPACE;
			slot->first_write = MIN(slot->first_write, s);
			slot->last_use = s;
		}
		for (uint32_t i = 0; i < workload->input_count; i++)
			owner_of(plan, workload->inputs[i])->last_use = s;
		if (step->kind == STEP_COPY)
			share_view(plan, step);
	}
}

const struct tensor *plan_updated_input(const struct npu_plan *plan, const struct step *step)
{
	const struct node *node = step->workload.nodes[0];

	if (step->backend->is_device || step->workload.node_count > 1 ||
	    !(node->op->flags & OP_IN_PLACE) || node->inputs[0]->data || node->inputs[0]->is_state)
		return NULL;
	for (uint32_t i = 1; i < node->input_count; i++)
		if (node->inputs[i] &&
		    owner_of(plan, node->inputs[i]) == owner_of(plan, node->inputs[0]))
			return NULL;
	return node->inputs[0];
}

static void share_updates(struct npu_plan *plan, struct step_range range)
{
	for (uint32_t s = range.first; s < range.end; s++) {
		const struct tensor *input = plan_updated_input(plan, &plan->steps[s]);
		struct slot *owner = input ? owner_of(plan, input) : NULL;

		if (!owner || owner->is_kept || owner->last_use != s)
			continue;
		share(plan, plan->steps[s].workload.nodes[0]->outputs[0], input);
		owner->last_update = s;
	}
}

/* A loop updates its variables in place, or a list would take time quadratic in its steps. */
static void share_loop_variables(struct npu_plan *plan, const struct graph *body)
{
	for (uint32_t i = 0; i < body->input_count; i++) {
		const struct node *node = body->outputs[i]->producer;

		if (node && node->op->flags & OP_IN_PLACE && node->inputs[0] == body->inputs[i] &&
		    body->inputs[i]->reader_count == 1)
			share(plan, body->outputs[i], body->inputs[i]);
	}
}

static bool is_operator(const struct step *step, enum op_code code)
{
	return !step->backend->is_device && step->workload.nodes[0]->op->code == code;
}

/* For each step that reads or assigns a variable, the next one that has anything to do with it. */
static void find_next_uses(const struct npu_plan *plan, uint32_t *by_step, uint32_t *by_tensor)
{
	for (uint32_t id = 0; id < plan->network.tensor_count; id++)
		by_tensor[id] = NO_STEP;
	for (uint32_t s = plan->ranges[0].end; s--;) {
		const struct step *step = &plan->steps[s];

		if (is_operator(step, OP_READ_VARIABLE) || is_operator(step, OP_ASSIGN_VARIABLE))
			by_step[s] = by_tensor[step->workload.nodes[0]->inputs[0]->id];
		for (uint32_t i = 0; i < step->workload.input_count; i++)
			by_tensor[step->workload.inputs[i]->id] = s;
	}
}

/* What is read can be the variable itself, if it stays as it is or is updated and assigned back. */
static void share_variable(struct npu_plan *plan, uint32_t read, const uint32_t *next_use)
{
	const struct node *node = plan->steps[read].workload.nodes[0];
	const struct slot *value = owner_of(plan, node->outputs[0]);
	const uint32_t next = next_use[read];

	if (value->is_kept || plan->steps[value->last_use].kind == STEP_DEFERRED)
		return;
	if (next <= value->last_use) {
		struct step *assign = &plan->steps[next];

		if (!is_operator(assign, OP_ASSIGN_VARIABLE) || next < value->last_update ||
		    owner_of(plan, assign->workload.nodes[0]->inputs[1]) != value ||
		    next_use[next] <= value->last_use)
			return;
		assign->kind = STEP_VIEW;
	} else if (value->last_update) {
		return;
	}
	share(plan, node->outputs[0], node->inputs[0]);
	plan->steps[read].kind = STEP_VIEW;
}

/* Such a step does not fail once it has begun to write, which would spoil a variable. */
static bool writes_all_or_nothing(const struct step *step)
{
	const struct op *op = step->workload.nodes[0]->op;

	if (step->kind != STEP_WORKLOAD || step->backend->is_device)
		return false;
	return op->flags & OP_ELEMENTWISE || op->code == OP_SLICE || op->code == OP_STRIDED_SLICE ||
	       op->code == OP_CONCATENATION;
}

/* A value that is made just before it is assigned can be made in the variable, if it stays so. */
static void share_assigned(struct npu_plan *plan, uint32_t assign, const uint32_t *next_use)
{
	const struct node *node = plan->steps[assign].workload.nodes[0];
	const struct slot *value = owner_of(plan, node->inputs[1]);
	const struct step *writer;

	if (value->region != REGION_WORKSPACE || value->last_update ||
	    next_use[assign] <= value->last_use ||
	    plan->steps[value->last_use].kind == STEP_DEFERRED)
		return;
	writer = &plan->steps[value->first_write];
	if (!writes_all_or_nothing(writer))
		return;
	for (uint32_t s = assign - 1; s > value->first_write; s--)
		if (plan->steps[s].kind != STEP_VIEW)
			return;
	for (uint32_t i = 0; i < writer->workload.input_count; i++)
		if (owner_of(plan, writer->workload.inputs[i]) == owner_of(plan, node->inputs[0]))
			return;
	share(plan, node->inputs[1], node->inputs[0]);
	plan->steps[assign].kind = STEP_VIEW;
}

static int share_variables(struct npu_plan *plan)
{
	const uint32_t steps = plan->ranges[0].end;
	uint32_t *next_use = NULL;

	for (uint32_t s = 0; s < steps; s++) {
		if (!is_operator(&plan->steps[s], OP_READ_VARIABLE))
			continue;
		if (!next_use) {
			next_use = calloc(steps + plan->network.tensor_count, sizeof(*next_use));
			if (!next_use)
				return fail_no_memory();
			find_next_uses(plan, next_use, next_use + steps);
		}
		share_variable(plan, s, next_use);
	}
	for (uint32_t s = 0; next_use && s < steps; s++)
		if (is_operator(&plan->steps[s], OP_ASSIGN_VARIABLE))
			share_assigned(plan, s, next_use);
	free(next_use);
	return 0;
}

static void find_in_graph(struct npu_plan *plan, uint32_t number)
{
	const struct graph *graph = plan->network.graphs[number];
	const enum region region = number ? REGION_WORKSPACE : REGION_PORT;

	keep_ports(plan, graph->inputs, graph->input_count, region);
	keep_ports(plan, graph->outputs, graph->output_count, region);
	note_uses(plan, plan->ranges[number]);
	share_updates(plan, plan->ranges[number]);
}

int plan_find_aliases(struct npu_plan *plan)
{
	const struct network *network = &plan->network;

	plan->slots = arena_new(&plan->network.arena, struct slot, network->tensor_count);
	if (!plan->slots)
		return -ENOMEM;
	for (uint32_t id = 0; id < network->tensor_count; id++)
		plan->slots[id] = (struct slot){
			.region = network->tensors[id]->is_state ? REGION_VARIABLE : REGION_NONE,
			.owner = id,
			.next_sharer = id,
			.first_write = NO_STEP,
			.is_kept = network->tensors[id]->is_state,
		};
	find_in_graph(plan, 0);
	for (uint32_t s = 0; s < plan->step_count; s++) {
		const struct step *step = &plan->steps[s];
		const struct node *node = step->workload.nodes[0];

		if (step->kind == STEP_LOOP)
			share_loop_variables(plan, network->graphs[node_subgraphs(node)[1]]);
		for (uint32_t i = 0; i < step_subgraph_count(step); i++)
			find_in_graph(plan, (uint32_t)node_subgraphs(node)[i]);
	}
	return share_variables(plan);
}
