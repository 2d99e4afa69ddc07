// SPDX-License-Identifier: MIT
#include "runtime/frame.h"

#include <stdlib.h>
#include <string.h>

#include "kernels/macros.h"
#include "runtime/deferred.h"
#include "runtime/failover.h"

static const struct candidate *find_allocator(const struct npu_plan *plan)
{
	for (uint32_t i = 0; i < plan->step_count; i++)
		if (plan->steps[i].backend->alloc)
			return plan->steps[i].candidate;
	return NULL;
}

static void place_intermediates(struct frame *frame, char *base)
{
	const struct npu_plan *plan = frame->plan;

	for (uint32_t id = 0; id < plan->network.tensor_count; id++) {
		const struct slot *owner = &plan->slots[plan->slots[id].owner];

		if (owner->region == REGION_WORKSPACE)
			frame->run.data[id] = base + owner->offset;
	}
}

static size_t host_tensor_bytes(const struct frame *frame)
{
	return frame->device_tensors ? 0 : frame->plan->workspace_bytes;
}

void frame_follow_workspace(struct frame *frame)
{
	char *base = frame->workspace->block->data;

	if (frame->laid_out_at == base)
		return;
	frame->laid_out_at = base;
	if (!frame->device_tensors)
		place_intermediates(frame, base);
	frame->run.scratch = base + host_tensor_bytes(frame);
}

/* Under ASan each tensor is a block of its own, so that an overrun into the next one is seen. */
static int scatter_intermediates(struct frame *frame)
{
#ifdef NPU_SANITIZE
	const struct npu_plan *plan = frame->plan;

	for (uint32_t id = 0; !frame->device_tensors && id < plan->network.tensor_count; id++) {
		void *data;

		if (plan->slots[id].region != REGION_WORKSPACE || plan->slots[id].owner != id)
			continue;
		data = arena_alloc(&frame->arena, tensor_bytes(plan->network.tensors[id]), 1);
		if (!data)
			return -ENOMEM;
		frame_move_tensor(frame, id, data);
	}
	frame->run.scratch = arena_alloc(&frame->arena, MAX(plan->scratch_bytes, CACHE_LINE), 1);
	return frame->run.scratch ? 0 : -ENOMEM;
#else
	return 0;
#endif
}

static int take_workspace(struct frame *frame, const struct frame *old,
			  const struct candidate *allocator)
{
	const struct npu_plan *plan = frame->plan;
	const bool is_first_use = !frame->workspace->block;
	int err;

	if (allocator && plan->workspace_bytes) {
		frame->device_tensors = block_reserve(old ? old->device_tensors : NULL, allocator,
						      plan->workspace_bytes);
		if (!frame->device_tensors)
			return -ENOMEM;
		place_intermediates(frame, frame->device_tensors->data);
	}
	err = workspace_reserve(frame->workspace,
				host_tensor_bytes(frame) + MAX(plan->scratch_bytes, CACHE_LINE));
	if (err)
		return err;
	frame_follow_workspace(frame);
	return is_first_use ? scatter_intermediates(frame) : 0;
}

/* old is the port that it replaces, or NULL. */
static int take_port(const struct frame *frame, struct frame_port *port,
		     const struct frame_port *old, const struct tensor *tensor,
		     const struct candidate *allocator)
{
	const size_t bytes = frame->plan->slots[tensor->id].is_lent ? 0 : tensor_bytes(tensor);
	const bool is_unchanged = old && !tensor->is_dynamic && old->own->bytes >= bytes &&
				  shape_equal(&old->shape, &tensor->shape);

	if (is_unchanged)
		port->own = block_get(old->own);
	else
		port->own = block_reserve(old ? old->own : NULL, allocator, bytes);
	if (!port->own)
		return -ENOMEM;
	port->address = is_unchanged ? old->address : port->own->data;
	port->shape = tensor->shape;
	return 0;
}

/* A nested frame's inputs are always bound, and which it has can change with its shapes. */
static int take_ports(struct frame *frame, const struct frame *old,
		      const struct candidate *allocator)
{
	const struct graph *graph = plan_entry(frame->plan);
	int err = 0;

	for (uint32_t i = 0; !err && !frame->is_nested && i < graph->input_count; i++) {
		struct frame_port *port = &frame->inputs[i];

		err = take_port(frame, port, old ? &old->inputs[i] : NULL, graph->inputs[i],
				allocator);
		frame_move_tensor(frame, graph->inputs[i]->id, port->address);
	}
	for (uint32_t i = 0; !err && i < graph->output_count; i++) {
		const bool has_old = old && !plan_entry(old->plan)->outputs[i]->is_dynamic;
		struct frame_port *port = &frame->outputs[i];

		err = take_port(frame, port, has_old ? &old->outputs[i] : NULL, graph->outputs[i],
				allocator);
		if (err)
			return err;
		err = frame_bind_output(frame, i, port->address);
	}
	return err;
}

/* A nested plan has all the state of the one around it, whether it uses it or not. */
static bool holds(const struct frame *frame, const struct tensor *tensor)
{
	return tensor->is_state && (!frame->is_nested || tensor->reader_count);
}

static int find_variables(struct frame *frame)
{
	const struct network *network = &frame->plan->network;
	struct npu_runner *runner = frame->runner;
	const bool is_only_user = runner->frame_count <= 1 && !frame->is_nested;

	for (uint32_t id = 0; id < network->tensor_count; id++) {
		const struct tensor *tensor = network->tensors[id];
		struct block *block;
		int err;

		if (!holds(frame, tensor))
			continue;
		/* State that has no handle is one operator's own. */
		err = variables_find(&runner->variables, runner->variables.count, tensor,
				     is_only_user || !tensor->handle, &block);
		if (err)
			return err;
		if (arena_append(&frame->arena, frame->variables, frame->variable_count, block)) {
			block_put(block);
			return -ENOMEM;
		}
		frame_move_tensor(frame, id, block->data);
	}
	return 0;
}

static int keep_variables(const struct frame *frame)
{
	const struct network *network = &frame->plan->network;
	struct variables *variables = &frame->runner->variables;
	const uint32_t known = variables->count;
	struct block *const *next = frame->variables;
	int err = 0;

	for (uint32_t id = 0; !err && id < network->tensor_count; id++)
		if (holds(frame, network->tensors[id]))
			err = variables_keep(variables, known, network->tensors[id], *next++);
	return err;
}

static int attach_workloads(struct frame *frame)
{
	for (uint32_t i = 0; i < frame->plan->step_count; i++) {
		const struct step *step = &frame->plan->steps[i];
		int err = 0;

		if (step->backend->attach)
			err = step->backend->attach(&step->workload, &frame->run,
						    &frame->steps[i].state);
		frame->steps[i].is_attached = !err;
		if (err)
			err = failover_replace(frame, i, err);
		if (err)
			return fail_within(err, "back end %s", step->candidate->name);
	}
	return 0;
}

static int check_stop(void *options)
{
	return plan_options_check_stop(options);
}

static int set_up(struct frame *frame, const struct frame_options *options)
{
	const struct npu_plan *plan = frame->plan;
	const struct candidate *allocator = find_allocator(plan);
	struct arena *arena = &frame->arena;
	int err;

	frame->workspace = workspace_get(options->workspace);
	frame->run.data = arena_new(arena, void *, plan->network.tensor_count);
	frame->steps = arena_new(arena, struct frame_step, plan->step_count);
	frame->inputs = arena_new(arena, struct frame_port, plan_entry(plan)->input_count);
	frame->outputs = arena_new(arena, struct frame_port, plan_entry(plan)->output_count);
	if (!frame->workspace || !frame->run.data || !frame->steps || !frame->inputs ||
	    !frame->outputs)
		return -ENOMEM;
	for (uint32_t id = 0; id < plan->network.tensor_count; id++)
		frame->run.data[id] = (void *)plan->network.tensors[id]->data;
	err = take_workspace(frame, options->old, allocator);
	if (!err)
		err = take_ports(frame, options->old, allocator);
	if (!err)
		err = find_variables(frame);
	if (!err)
		err = attach_workloads(frame);
	if (err)
		return err;
	return keep_variables(frame);
}

int frame_create(struct npu_runner *runner, const struct frame_options *options,
		 struct frame **made)
{
	struct frame *frame = calloc(1, sizeof(*frame));
	int err;

	if (!frame)
		return fail_no_memory();
	frame->runner = runner;
	frame->plan = plan_get(options->plan);
	frame->is_nested = options->is_nested;
	if (frame->plan->options.should_stop) {
		frame->run.checkpoint = check_stop;
		frame->run.checkpoint_user = &frame->plan->options;
	}
	err = set_up(frame, options);
	if (err)
		frame_destroy(frame);
	else
		*made = frame;
	return err;
}

void frame_detach(struct frame *frame, uint32_t index)
{
	const struct step *step = &frame->plan->steps[index];
	struct frame_step *own = &frame->steps[index];

	if (!own->is_attached)
		return;
	own->is_attached = false;
	if (step->backend->detach)
		step->backend->detach(&step->workload, own->state);
}

static void evacuate(const struct block *block, const struct backend *device, int *last_error)
{
	const int err = block && block->device == device ? device->evacuate(block->handle) : 0;

	if (err)
		*last_error = err;
}

/* All of it must leave, even if some is lost. */
int frame_evacuate(const struct frame *frame, const struct backend *device)
{
	const struct graph *graph = plan_entry(frame->plan);
	int err = 0;

	evacuate(frame->device_tensors, device, &err);
	for (uint32_t i = 0; i < graph->input_count; i++)
		evacuate(frame->inputs[i].own, device, &err);
	for (uint32_t i = 0; i < graph->output_count; i++)
		evacuate(frame->outputs[i].own, device, &err);
	return err;
}

static void put_ports(struct frame_port *ports, uint32_t count)
{
	for (uint32_t i = 0; ports && i < count; i++) {
		block_put(ports[i].own);
		block_put(ports[i].staging);
	}
}

void frame_destroy(struct frame *frame)
{
	if (!frame)
		return;
	deferred_frames_destroy(frame->deferred);
	for (uint32_t i = 0; frame->steps && i < frame->plan->step_count; i++) {
		frame_detach(frame, i);
		replacement_destroy(frame->steps[i].replacement);
	}
	put_ports(frame->inputs, plan_entry(frame->plan)->input_count);
	put_ports(frame->outputs, plan_entry(frame->plan)->output_count);
	for (uint32_t i = 0; i < frame->variable_count; i++)
		block_put(frame->variables[i]);
	block_put(frame->device_tensors);
	workspace_put(frame->workspace);
	arena_free(&frame->arena);
	npu_plan_destroy(frame->plan);
	free(frame);
}
