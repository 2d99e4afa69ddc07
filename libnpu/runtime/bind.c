// SPDX-License-Identifier: MIT
/*
 * Binds inputs and outputs to the application's memory. An output may have an input's address: it
 * is then written in place if the input is done with by then, and else copied there after the run.
 */
#include <string.h>

#include "runtime/frame.h"

static const struct slot *owner_slot(const struct npu_plan *plan, const struct tensor *tensor)
{
	return &plan->slots[plan->slots[tensor->id].owner];
}

/* A device says so for each output of its workload. */
static const struct tensor *updated_input(const struct npu_plan *plan, const struct step *step,
					  const struct tensor *output)
{
	const struct workload *workload = &step->workload;

	for (uint32_t i = 0; workload->updated_inputs && i < workload->output_count; i++)
		if (workload->outputs[i] == output)
			return workload->updated_inputs[i];
	return plan_updated_input(plan, step);
}

static bool may_overwrite(const struct npu_plan *plan, const struct tensor *output,
			  const struct tensor *input)
{
	const struct slot *written = owner_slot(plan, output), *read = owner_slot(plan, input);
	const struct tensor *updated;

	if (read->last_use != written->first_write)
		return read->last_use < written->first_write;
	updated = updated_input(plan, &plan->steps[written->first_write], output);
	return updated && owner_slot(plan, updated) == read;
}

static bool needs_staging(const struct frame *frame, uint32_t index, const void *address)
{
	const struct graph *graph = plan_entry(frame->plan);

	for (uint32_t i = 0; tensor_bytes(graph->outputs[index]) && i < graph->input_count; i++)
		if (frame->inputs[i].address == address && tensor_bytes(graph->inputs[i]) &&
		    !may_overwrite(frame->plan, graph->outputs[index], graph->inputs[i]))
			return true;
	return false;
}

static bool is_staged(const struct frame *frame, uint32_t index)
{
	const void *written = frame->run.data[plan_entry(frame->plan)->outputs[index]->id];

	return written && written != frame->outputs[index].address;
}

int frame_bind_output(struct frame *frame, uint32_t index, void *address)
{
	const struct tensor *tensor = plan_entry(frame->plan)->outputs[index];
	struct frame_port *port = &frame->outputs[index];
	void *written;

	if (!address)
		address = port->own->data;
	written = address;
	if (!frame->is_nested && needs_staging(frame, index, address)) {
		if (!port->staging)
			port->staging = block_reserve(NULL, NULL, tensor_bytes(tensor));
		if (!port->staging)
			return -ENOMEM;
		written = port->staging->data;
	}
	frame->staged_outputs -= is_staged(frame, index);
	port->address = address;
	frame_move_tensor(frame, tensor->id, written);
	frame->staged_outputs += is_staged(frame, index);
	return 0;
}

static int rebind_outputs_at(struct frame *frame, void *address)
{
	int err = 0;

	for (uint32_t i = 0; !err && i < plan_entry(frame->plan)->output_count; i++)
		if (frame->outputs[i].address == address)
			err = frame_bind_output(frame, i, address);
	return err;
}

int frame_bind_input(struct frame *frame, uint32_t index, void *address)
{
	struct frame_port *port = &frame->inputs[index];
	void *old = port->address;
	int err;

	port->address = address ?: port->own->data;
	if (port->address == old)
		return 0;
	err = frame->is_nested ? 0 : rebind_outputs_at(frame, port->address);
	if (err) {
		port->address = old;
		return err;
	}
	frame_move_tensor(frame, plan_entry(frame->plan)->inputs[index]->id, port->address);
	return frame->staged_outputs ? rebind_outputs_at(frame, old) : 0;
}

void frame_move_input(struct frame *frame, uint32_t index, void *address)
{
	struct frame_port *port = &frame->inputs[index];

	port->address = address ?: port->own->data;
	frame_move_tensor(frame, plan_entry(frame->plan)->inputs[index]->id, port->address);
}

void frame_unbind(struct frame *frame)
{
	const struct graph *graph = plan_entry(frame->plan);

	for (uint32_t i = 0; i < graph->input_count; i++)
		frame_move_input(frame, i, NULL);
	for (uint32_t i = 0; i < graph->output_count; i++) {
		if (graph->outputs[i]->is_dynamic)
			continue;
		frame->outputs[i].address = frame->outputs[i].own->data;
		frame_move_tensor(frame, graph->outputs[i]->id, frame->outputs[i].address);
	}
	frame->staged_outputs = 0;
}

void frame_deliver_outputs(const struct frame *frame)
{
	const struct graph *graph = plan_entry(frame->plan);

	for (uint32_t i = 0; frame->staged_outputs && i < graph->output_count; i++)
		if (is_staged(frame, i))
			memcpy(frame->outputs[i].address, frame->run.data[graph->outputs[i]->id],
			       tensor_bytes(graph->outputs[i]));
}
