// SPDX-License-Identifier: MIT
#include "runtime/execution.h"

#include <string.h>

#include "graph/limits.h"
#include "runtime/decode.h"

const struct tensor *planned_tensor(const struct npu_plan *plan, const struct interface *interface,
				    uint32_t port)
{
	const struct graph *entry = plan_entry(plan);

	if (port < entry->input_count)
		return entry->inputs[port];
	if (port < entry->input_count + entry->output_count)
		return entry->outputs[port - entry->input_count];
	return plan->network.tensors[interface->ports[port].tensor->id];
}

static int prepare_decoding(struct execution *execution, const struct npu_plan *plan)
{
	const struct graph *entry = plan_entry(plan);
	const size_t vocabulary = decoding_vocabulary(plan->decoding, entry);
	int error = decode_reserve(execution->runner->frame);

	if (error || !vocabulary)
		return error;
	if (plan_moves_cache(plan) ||
	    entry->outputs[plan->decoding->ports.logits]->type != NPU_TYPE_FLOAT32) {
		execution->logits_room = arena_new(&execution->arena, float, vocabulary);
		if (!execution->logits_room)
			return -ENOMEM;
	}
	return sampler_init(&execution->sampler, (uint32_t)vocabulary,
			    isas_up_to(plan->options.isa));
}

int execution_init(struct execution *execution, struct npu_plan *plan,
		   const struct interface *interface)
{
	struct arena *arena = &execution->arena;
	int error;

	*execution = (struct execution){ .interface = interface };
	execution->port_data = arena_new(arena, uint8_t *, interface->port_count);
	execution->stand_ins = arena_new(arena, struct block *, interface->port_count);
	if (!execution->port_data || !execution->stand_ins)
		return -ENOMEM;
	error = npu_runner_create(plan, NULL, &execution->runner);
	if (error || !plan->decoding)
		return error;
	return prepare_decoding(execution, plan);
}

void execution_free(struct execution *execution)
{
	npu_runner_destroy(execution->runner);
	sampler_free(&execution->sampler);
	arena_free(&execution->arena);
	*execution = (struct execution){};
}

/* The inputs come first, so none meets the address that an output had in the last run. */
static int bind_port(struct execution *execution, uint32_t number, bool has_step)
{
	const struct port *port = &execution->interface->ports[number];
	struct frame *frame = execution->runner->frame;
	const struct tensor *tensor = planned_tensor(frame->plan, execution->interface, number);
	void *data = execution->port_data[number];

	if ((port->is_inner && has_step) || tensor->is_state ||
	    !frame->plan->slots[tensor->id].is_lent)
		return 0;
	if (!data || (uintptr_t)data % npu_type_size(tensor->type)) {
		execution->stand_ins[number] = block_reserve(NULL, NULL, tensor_bytes(tensor));
		if (!execution->stand_ins[number])
			return -ENOMEM;
		data = execution->stand_ins[number]->data;
	}
	if (port->is_written)
		return frame_bind_output(frame, number - plan_entry(frame->plan)->input_count,
					 data);
	frame_move_input(frame, number, data);
	return 0;
}

/* Where the runner has a port's tensor. NULL for state that planning found no use for. */
static void *runner_data(const struct execution *execution, uint32_t number)
{
	const struct frame *frame = execution->runner->frame;
	const struct graph *entry = plan_entry(frame->plan);

	if (number < entry->input_count)
		return frame->inputs[number].address;
	if (number < entry->input_count + entry->output_count)
		return frame->outputs[number - entry->input_count].address;
	return frame->run.data[planned_tensor(frame->plan, execution->interface, number)->id];
}

static void transfer(const struct execution *execution, bool written)
{
	const struct interface *interface = execution->interface;

	for (uint32_t i = 0; i < interface->port_count; i++) {
		const struct port *port = &interface->ports[i];
		void *outside = execution->port_data[i], *inside;
		size_t bytes;

		if (port->is_written != written || port->is_inner || !outside)
			continue;
		inside = runner_data(execution, i);
		bytes = tensor_bytes(port->tensor);
		if (inside == outside || !bytes)
			continue;
		if (written)
			memmove(outside, inside ?: execution->port_data[i - 1], bytes);
		else if (inside)
			memcpy(inside, outside, bytes);
	}
}

static int run_bound(struct execution *execution, struct decoding_step *step, uint64_t guid)
{
	struct npu_runner *runner = execution->runner;
	int error = step ? decode_begin(runner->frame, step) : 0;

	if (error)
		return error;
	transfer(execution, false);
	runner_begin(runner);
	if (guid)
		runner->frame->run.guid = guid;
	error = runner_end(runner, frame_run(runner->frame));
	/* The client knows this failure by its message, so no layer's name goes before it. */
	if (error == -ETIME)
		return fail_iteration_limit(runner->plan->options.max_iterations);
	if (error)
		return error;
	transfer(execution, true);
	if (step)
		decode_end(runner->frame, step);
	return 0;
}

int execution_run(struct execution *execution, struct decoding_step *step, uint64_t guid)
{
	const uint32_t count = execution->interface->port_count;
	int error = 0;

	for (uint32_t i = 0; !error && i < count; i++)
		error = bind_port(execution, i, step);
	if (!error)
		error = run_bound(execution, step, guid);
	for (uint32_t i = 0; i < count; i++) {
		block_put(execution->stand_ins[i]);
		execution->stand_ins[i] = NULL;
	}
	return error;
}
