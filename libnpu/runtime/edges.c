// SPDX-License-Identifier: MIT
/* Finds the tensors that cross the edge of each workload. */
#include <stdlib.h>

#include "runtime/plan.h"

/* What the workload that last met a tensor knows of it. */
struct visit {
	const struct workload *workload;
	uint32_t reads;
};

struct finder {
	struct network *network;
	struct workload *workload;
	struct visit *visits; /* by tensor id */
};

static bool is_first_visit(struct finder *finder, const struct tensor *tensor)
{
	struct visit *visit = &finder->visits[tensor->id];

	if (visit->workload == finder->workload)
		return false;
	*visit = (struct visit){ .workload = finder->workload };
	return true;
}

static int add_output(struct finder *finder, struct tensor *tensor)
{
	struct workload *workload = finder->workload;

	return arena_append(&finder->network->arena, workload->outputs, workload->output_count,
			    tensor);
}

static int note_read(struct finder *finder, struct tensor *tensor)
{
	struct workload *workload = finder->workload;
	int err = 0;

	if (is_first_visit(finder, tensor)) {
		err = arena_append(&finder->network->arena, workload->inputs, workload->input_count,
				   tensor);
		if (!err && tensor->is_state)
			err = add_output(finder, tensor);
	}
	finder->visits[tensor->id].reads++;
	return err;
}

/* Of what subgraphs read, only state comes from outside. */
static int note_reads(struct finder *finder, const struct node *node, bool only_state)
{
	int err = 0;

	for (uint32_t i = 0; !err && i < node->input_count; i++) {
		struct tensor *tensor = node->inputs[i];

		if (tensor && !tensor->data && (tensor->is_state || !only_state))
			err = note_read(finder, tensor);
	}
	for (uint32_t k = 0; k < node->op->subgraphs; k++) {
		const struct graph *graph = finder->network->graphs[node_subgraphs(node)[k]];

		for (uint32_t i = 0; !err && i < graph->node_count; i++)
			err = note_reads(finder, graph->nodes[i], true);
	}
	return err;
}

/* What nothing reads still needs somewhere to go, unless a device keeps it. */
static bool leaves(const struct finder *finder, const struct tensor *tensor, bool is_device)
{
	return tensor->is_output || tensor->reader_count > finder->visits[tensor->id].reads ||
	       (!tensor->reader_count && !is_device);
}

static int find_edge(struct finder *finder, bool is_device)
{
	const struct workload *workload = finder->workload;
	int err = 0;

	for (uint32_t n = 0; !err && n < workload->node_count; n++) {
		const struct node *node = workload->nodes[n];

		err = note_reads(finder, node, false);
		for (uint32_t i = 0; i < node->output_count; i++)
			is_first_visit(finder, node->outputs[i]);
	}
	for (uint32_t n = 0; n < workload->node_count; n++) {
		const struct node *node = workload->nodes[n];

		for (uint32_t i = 0; !err && i < node->output_count; i++)
			if (leaves(finder, node->outputs[i], is_device))
				err = add_output(finder, node->outputs[i]);
	}
	return err;
}

/* The list becomes those ports, in their order, and then the state that it had. */
static int list_ports(struct arena *arena, struct tensor ***list, uint32_t *count,
		      struct tensor *const *ports, uint32_t port_count)
{
	struct tensor **all = arena_new(arena, struct tensor *, (size_t)port_count + *count);
	uint32_t next;

	if (!all)
		return -ENOMEM;
	for (next = 0; next < port_count; next++)
		all[next] = ports[next];
	for (uint32_t i = 0; i < *count; i++)
		if ((*list)[i]->is_state)
			all[next++] = (*list)[i];
	*list = all;
	*count = next;
	return 0;
}

/* A decoding knows the ports by their numbers in the plan. */
static int hand_decoding_to_device(struct npu_plan *plan)
{
	const struct graph *graph = plan_entry(plan);
	struct workload *workload = &plan->steps->workload;
	struct arena *arena = &plan->network.arena;

	if (!plan->decoding->may_move_cache || plan->step_count != 1 ||
	    !plan->steps->backend->states)
		return 0;
	workload->decoding = plan->decoding;
	if (list_ports(arena, &workload->inputs, &workload->input_count, graph->inputs,
		       graph->input_count))
		return -ENOMEM;
	return list_ports(arena, &workload->outputs, &workload->output_count, graph->outputs,
			  graph->output_count);
}

int plan_find_edges(struct npu_plan *plan)
{
	struct finder finder = {
		.network = &plan->network,
		.visits = calloc(plan->network.tensor_count + 1, sizeof(struct visit)),
	};
	int err = finder.visits ? 0 : fail_no_memory();

	for (uint32_t i = 0; !err && i < plan->step_count; i++) {
		finder.workload = &plan->steps[i].workload;
		err = find_edge(&finder, plan->steps[i].backend->is_device);
	}
	free(finder.visits);
	if (!err && plan->decoding)
		err = hand_decoding_to_device(plan);
	return err;
}
